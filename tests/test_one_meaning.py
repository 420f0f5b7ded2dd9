"""A formula gets the same verdict as plain text, as LaTeX, in a document and in a derivation."""

from typing import NamedTuple

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sharpen_sym import Derivation, check, verify

IDLE = ["w > 0", "W is m by m", "U and V independent"]
few = settings(max_examples=settings().max_examples // 4)


class Formula(NamedTuple):
    plain: str
    latex: str

    def of(self, *parts):
        plain, latex = self
        for k, part in enumerate(parts, 1):
            plain, latex = plain.replace(f"#{k}", part.plain), latex.replace(f"#{k}", part.latex)
        return Formula(plain, latex)


def outcome(statuses):
    if len(statuses) != 1:
        return f"{len(statuses)} steps"
    return "holds" if statuses[0].holds else statuses[0].value


def as_plain_text(formula, assume, folder):
    return [verify(formula.plain, assume).status]


def as_latex(formula, assume, folder):
    return [verify(formula.latex, assume, latex=True).status]


def in_a_document(formula, assume, folder):
    (folder / "step.tex").write_text(
        rf"With the standard normal density, \[ {formula.latex} \]", "utf-8"
    )
    return [*check(folder / "step.tex", assume=assume).statuses]


def in_a_derivation(formula, assume, folder):
    d = Derivation("One claim")
    d.claim(formula.plain, where=assume)
    return [*d.check().statuses]


ENTRIES = [as_plain_text, as_latex, in_a_document, in_a_derivation]


@pytest.fixture(scope="module")
def judged(tmp_path_factory):
    folder = tmp_path_factory.mktemp("steps")

    def at(entry, formula, assume):
        try:
            return outcome(entry(formula, assume, folder))
        except ValueError:
            return "refused"

    return at


def combined(templates, *parts):
    return st.builds(Formula.of, st.sampled_from([Formula(*each) for each in templates]), *parts)


# Each of these is positive where its parts are.
LEAVES = [("x", "x"), ("y", "y"), ("theta", r"\theta"), ("3", "3"), ("1/2", r"\frac{1}{2}")]
UNARY = [
    ("sqrt(#1)", r"\sqrt{#1}"),
    ("exp(-(#1))", r"\exp(-(#1))"),
    ("log(1 + #1)", r"\ln(1 + #1)"),
    ("(#1)^2", "(#1)^2"),
    ("Phi(#1)", r"\Phi(#1)"),
]
BINARY = [
    ("(#1 + #2)", "(#1 + #2)"),
    ("(#1)*(#2)", r"(#1) \cdot (#2)"),
    ("(#1)/(#2)", r"\frac{#1}{#2}"),
]
terms = st.recursive(
    combined(LEAVES),
    lambda inner: combined(UNARY, inner) | combined(BINARY, inner, inner),
    max_leaves=3,
)
# With 2 for #3 they are true, and with 3 false.
IDENTITIES = [
    (
        "(#1 + #2)^2 - (#1)^2 = (#2)^2 + #3*(#1)*(#2)",
        r"(#1 + #2)^2 - (#1)^2 = (#2)^2 + #3 \cdot (#1) \cdot (#2)",
    ),
    ("log((#1)^2*(#2)) = #3*log(#1) + log(#2)", r"\ln((#1)^2 \cdot (#2)) = #3 \ln(#1) + \ln(#2)"),
    (
        "integral(#3*t*(#2), t, 0, #1) = (#2)*(#1)^2",
        r"\int_0^{#1} #3 t \cdot (#2) \, dt = (#2) \cdot (#1)^2",
    ),
]
POSITIVE = ["x > 0", "y > 0", "theta > 0"]


@pytest.mark.slow
@few
@given(st.sampled_from(IDENTITIES), terms, terms, st.sampled_from("23"))
def test_every_entry_gives_the_same_verdict(judged, identity, one, other, factor):
    formula = Formula(*identity).of(one, other, Formula(factor, factor))
    wanted = "holds" if factor == "2" else "refuted"
    found = {entry.__name__: judged(entry, formula, POSITIVE) for entry in ENTRIES}
    assert found == dict.fromkeys(found, wanted)


@few
@given(st.sampled_from(IDENTITIES), terms, st.sampled_from("23"), st.sampled_from(IDLE))
def test_an_idle_assumption_reverses_no_verdict(judged, identity, term, factor, idle):
    formula = Formula(*identity).of(term, Formula("y", "y"), Formula(factor, factor))
    opposite = "refuted" if factor == "2" else "holds"
    for entry in (as_plain_text, as_latex):
        assert judged(entry, formula, [*POSITIVE, idle]) not in (opposite, "refused")


# A formula, its assumptions and its verdict.
CASES = {
    "series": (
        ("sum(1/k^2, k, 1, oo) = pi^2/6", r"\sum_{k=1}^\infty \frac{1}{k^2} = \frac{\pi^2}{6}"),
        [],
        "holds",
    ),
    "limit": (("limit(sin(x)/x, x, 0) = 1", r"\lim_{x \to 0} \frac{\sin x}{x} = 1"), [], "holds"),
    "name": (("income = 2*income/2", r"\mathrm{income} = 2 \cdot \mathrm{income}/2"), [], "holds"),
    "root": (("sqrt(x^2) = x", r"\sqrt{x^2} = x"), ["x real"], "refuted"),
    "data": (
        (
            "sum(y_i + c, i, 1, n) = sum(y_i, i, 1, n) + c",
            r"\sum_{i=1}^n (y_i + c) = \sum_{i=1}^n y_i + c",
        ),
        [],
        "refuted",
    ),
    "variance": (("Var(2X) = 4Var(X)", r"\mathrm{Var}(2X) = 4 \mathrm{Var}(X)"), [], "holds"),
    "density": (("E[X]*normal_pdf(0) = 0", r"E[X] \phi(0) = 0"), ["X ~ N(0, 1)"], "holds"),
    "transpose": (("(AB)' = B'A'", r"(AB)^\top = B^\top A^\top"), ["A, B are n by n"], "holds"),
}


@pytest.mark.slow
@pytest.mark.parametrize("idle", ["", "W is m by m"], ids=["", "idle"])
@pytest.mark.parametrize("entry", ENTRIES)
@pytest.mark.parametrize("name", CASES)
def test_a_formula_of_each_kind(judged, name, entry, idle):
    formula, assume, wanted = CASES[name]
    assert judged(entry, Formula(*formula), [*assume, *filter(None, [idle])]) == wanted


def test_an_idle_matrix_does_not_split_a_name():
    assert verify("ab = a*b", ["A is n by n"]).status == "refuted"


def test_a_mean_beside_a_sum_is_that_of_the_data(judged):
    formula = Formula("sum(y_i - y_bar, i, 1, n) = 0", r"\sum_{i=1}^n (y_i - \bar y) = 0")
    assert {judged(entry, formula, []) for entry in (as_plain_text, as_latex)} == {"holds"}


# Each is true with 1 for #1, and false with 2.
ALIASES = {
    "dnorm": ("dnorm(x, 0, 2) = #1*exp(-x^2/8)/sqrt(8*pi)", []),
    "pexp": ("pexp(x, r) = 1 - exp(-#1*r*x)", ["x > 0", "r > 0"]),
    "dgamma": ("dgamma(x, 2, r) = #1*r^2*x*exp(-r*x)", ["x > 0", "r > 0"]),
    "keywords": ("pexp(x, rate = 3, lower.tail = FALSE) = exp(-3*#1*x)", ["x > 0"]),
    "scale": ("dgamma(x, shape = 1, scale = s) = exp(-#1*x/s)/s", ["x > 0", "s > 0"]),
    "log": ("dpois(0, m, log = TRUE) = -#1*m", ["m > 0"]),
    "qlogis": ("qlogis(p) = #1*logit(p)", ["0 < p < 1"]),
    "expit": ("expit(x) + expit(-x) = #1", []),
    "phi": ("phi(0) = #1/sqrt(2*pi)", []),
    "lbeta": ("lbeta(a, 1) = -#1*log(a)", ["a > 0"]),
    "lchoose": ("lchoose(n, 1) = #1*log(n)", ["n integer", "n >= 1"]),
    "binary": ("A^2 = #1*A", ["A is binary"]),
    "F": ("E[X] = #1*10/8", ["X ~ F(3, 10)"]),
    "latex": ("sqrt(x^2) = #1*x", [r"x \in (0, \infty)"]),
}


@pytest.mark.parametrize("entry", [as_plain_text, in_a_derivation])
@pytest.mark.parametrize("name", ALIASES)
def test_the_names_that_statisticians_type(judged, name, entry):
    text, assume = ALIASES[name]
    formulas = [Formula(text.replace("#1", factor), "") for factor in "12"]
    assert [judged(entry, formula, assume) for formula in formulas] == ["holds", "refuted"]


def test_a_document_takes_a_distribution_as_an_assumption(judged):
    formula = Formula("", r"\mathrm{Var}(X) = #1 p (1 - p)")
    found = [
        judged(in_a_document, formula.of(Formula("", factor)), ["X ~ Bernoulli(p)"])
        for factor in ("", "2")
    ]
    assert found == ["holds", "refuted"]


NEVER_REFUTED = [
    ("E[pnorm(X, lower.tail = FALSE)] = 1/2", ["X ~ N(0, 1)"], "holds"),
    ("E[X] = 6", ["X ~ Gamma(shape = 3, scale = 2)"], "refused"),
    ("e*(1 - e) > 0", ["0 < e < 1"], "holds"),
    ("E^2 = E", ["E is binary"], "holds"),
    ("A^T = A", ["0 < A < 2", "T = 1"], "holds"),
    ("integral(dnorm(x), x, -Inf, Inf) = 1", [], "holds"),
    ("pnorm(oo) = 1", [], "undecided"),
    ("qbeta(1, 2, 3) + qchisq(0, 2) = 1", [], "holds"),
]


@pytest.mark.parametrize("entry", [as_plain_text, in_a_derivation])
@pytest.mark.parametrize(("text", "assume", "wanted"), NEVER_REFUTED)
def test_true_claims_in_unusual_notation_are_not_refuted(judged, entry, text, assume, wanted):
    assert judged(entry, Formula(text, ""), assume) == wanted


@pytest.mark.parametrize(
    ("latex", "assume", "opposite"),
    [
        ("E[A^2] = E[A]", "A is binary", "refuted"),
        ("(a + b)^2 = 2a + 2b", "a, b are binary", "holds"),
        ("P(X > 200) = 0", "X ~ Poisson(1)", "holds"),
    ],
)
def test_a_document_keeps_to_its_assumptions(judged, latex, assume, opposite):
    assert judged(in_a_document, Formula("", latex), [assume]) not in (opposite, "refused")
