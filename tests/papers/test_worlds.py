"""The values of formulas: calculus, probability, and what is true of any input."""

import os
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

pytestmark = pytest.mark.slow

CALCULUS = {
    "sum": r"\[ \sum_{k=1}^n k = \frac{n(n«+→-»1)}{2} \]",
    "series": r"For $0 < r < 1$, \[ \sum_{k=0}^\infty k r^k = \frac{r}{(1 - r)^«2→3»} \]",
    "product": r"\[ \prod_{i=1}^n c e^{-c t_i} = c^n e^{«-→»c \sum_{i=1}^n t_i} \]",
    "integral": r"\[ \int_0^\infty t e^{-at} \, dt = \frac{1}{a^«2→3»} \]",
    "antiderivative": r"\[ \int x \cos x \, dx = x \sin x «+→-» \cos x + C \]",
    "derivative": r"\[ \frac{d}{db} \ln(1 + e^{ab}) = \frac{a e^{ab}}{1 «+→-» e^{ab}} \]",
    "limit": r"\[ \lim_{m \to \infty} (1 - c/m)^m = e^{«-→»c} \]",
    "any function": r"\[ \frac{d}{dt} [f(t) g(t)] = f'(t) g(t) «+→-» f(t) g'(t) \]",
    "proportional": r"\[ p(t|y) = c t^y t^{a-1} \propto t^{y+a«-→+»1} \]",
    "O": r"\[ \ln(1 + h) = h «-→+» \frac{h^2}{2} + O(h^3) \]",
    "O at infinity": r"\[ \frac{n}{n + 1} = 1 «-→+» \frac{1}{n} + O(n^{-2}) \]",
    "Taylor": r"\[ f(x + h) = f(x) + h f'(x) + \frac{h^2}{«2→3»} f''(x) + O(h^3) \]",
}
PROBABILITY = {
    "Bayes": r"\[ p(u \mid w) = \frac{p(w \mid u) p(u)}{p(«w→u»)} \]",
    "chain rule": r"\[ p(u, v \mid w) = p(«u \mid v→v \mid u», w) p(v \mid w) \]",
    "events": r"\[ P(A \cap B^c) = P(A) «-→+» P(A \cap B) \]",
    "variance": r"\[ \Var(X-Y) = \Var(X) «+→-» \Var(Y) - 2\Cov(X,Y) \]",
    "tower": r"\[ E[(Y - E[Y \mid X])^2] = E[Y^2] «-→+» E[E[Y \mid X]^2] \]",
    "entropy": r"\[ H(X, Y) = H(X) «+→-» H(Y \mid X) \]",
    "moment": r"Let $X \sim \mathrm{Exp}(\lambda)$. Then \[ \Var(X) = 1/\lambda^«2→3» \]",
    "uniform": r"Let $U \sim \mathrm{Unif}(0, c)$. Then \[ E[U^2] = \frac{c^2}{«3→2»} \]",
    "independence": r"""Let $U$ and $V$ be independent random variables. Then
        \[ \Var(2U - V) = «4→2» \Var(U) + \Var(V) \]""",
    "sample": r"""Let $Y_1, \dots, Y_m$ be i.i.d. with mean $\theta$ and variance $v$. Then
        \[ E[\bar Y^2] = \theta^2 «+→-» \frac{v}{m} \]""",
    "posterior": r"""Let $k \mid r \sim \mathrm{Poisson}(r)$ and $r \sim \mathrm{Gamma}(a, b)$.
        Then \[ r \mid k \sim \mathrm{Gamma}(a + k, b + «1→2») \]""",
}


@pytest.mark.parametrize("passage", CALCULUS.values(), ids=CALCULUS)
def test_calculus(referee, passage):
    referee.assert_fixed(passage)


@pytest.mark.parametrize("passage", PROBABILITY.values(), ids=PROBABILITY)
def test_probability(referee, passage):
    referee.assert_fixed(passage)


def test_an_error_term_must_be_as_small_as_it_says(referee):
    referee.assert_holds(r"\[ e^h = 1 + h + O(h^2) \]")
    assert referee.outcomes(r"\[ e^h = 1 + h + O(h^3) \]") != ["holds"]


@pytest.mark.parametrize(
    ("words", "outcome"),
    [
        ("Let $U$ and $V$ be independent.", "holds"),
        ("", "undecided"),
        ("Let $U$ and $V$ be any two random variables.", "refuted"),
    ],
)
def test_only_the_stated_independences_hold(referee, words, outcome):
    assert referee.outcomes(words + r" \[ E[UV] = E[U] E[V] \]") == [outcome]


@pytest.mark.parametrize(
    "step",
    [
        r"\max(a, 40) + b = 40 + b",
        r"|a - b| + b = a",
        r"(a + 1)^2 = a^2 + 2a + 1 + 10^{-12}",
        r"\sum_{i=1}^n x_i y_i = n \bar x \bar y",
        r"f(a + b) = f(a) + f(b)",
        r"E[X^2] = E[X]^2",
        r"P(A \mid B) = P(B \mid A)",
        r"P(X \le 1) = 1 - P(X > 2)",
    ],
)
def test_a_lucky_world_passes_nothing(referee, step):
    referee.assert_no_pass(rf"\[ {step} \]")


def formulas(atoms, shapes):
    def grown(parts):
        return st.builds(
            lambda shape, a, b: shape.replace("#1", a).replace("#2", b),
            st.sampled_from(shapes),
            parts,
            parts,
        )

    return st.recursive(st.sampled_from(atoms), grown, max_leaves=4)


POSITIVE = formulas(
    ["a", "b", r"\theta", "x_1", "2", "7"],
    ["(#1 + #2)", r"(#1 \cdot #2)", r"\frac{#1}{#2}", r"\sqrt{#1}", "(#1)^2", r"\ln(1 + #1)"],
)
IDENTITIES = [
    r"(#1 + #2)^2 = (#1)^2 + 2 \cdot #1 \cdot #2 + (#2)^2",
    r"(#1 - #2) \cdot (#1 + #2) = (#1)^2 - (#2)^2",
    r"\frac{1}{#1} + \frac{1}{#2} = \frac{#1 + #2}{#1 \cdot #2}",
    r"\ln(#1 \cdot #2) = \ln(#1) + \ln(#2)",
    r"e^{#1 - #2} = \frac{\exp(#1)}{\exp(#2)}",
    r"\sum_{k=1}^{m} (#1 + k \cdot #2) = m \cdot #1 + \frac{m (m + 1)}{2} \cdot #2",
    r"\int_0^{#1} (u + #2) \, du = \frac{(#1)^2}{2} + #1 \cdot #2",
]
ANYTHING = formulas(
    ["x", "n", "X", "A", "x_i", r"\bar x", r"\pi", "0", "1", "0.5", r"\infty", r"\dots", "", "I"],
    [
        *("#1 + #2", "#1 - #2", "#1 #2", "#1(#2)", "{#1}^{#2}", "{#1}_{#2}", "{#1}'", "#1!"),
        *(r"\frac{#1}{#2}", r"\sqrt{#1}", r"\log #1", "|#1|", r"{#1}^\top", "(#1)^{-1}", "(#1"),
        *(r"\sum_{i=1}^{#1} #2", r"\int_0^{#1} #2 \, dx", r"\lim_{x \to #1} #2", "O(#1)"),
        *(r"\frac{d}{dx} #1", "E[#1]", r"p(#1 \mid #2)", r"\Var(#1)", "N(#1, #2)", "P(#1 > #2)"),
        *(r"\binom{#1}{#2}", r"\begin{pmatrix} #1 & #2 \end{pmatrix}", r"\max(#1, #2)"),
    ],
)
SIGNS = st.sampled_from(["=", "=", "=", r"\approx", r"\le", r"\propto", r"\sim", r"\in"])


@given(st.sampled_from(IDENTITIES), POSITIVE, POSITIVE)
def test_a_true_identity_is_never_refuted(referee, identity, one, other):
    step = identity.replace("#1", one).replace("#2", other)
    referee.assert_no_fault(rf"\[ {step} \]")


@given(st.lists(st.tuples(ANYTHING, SIGNS, ANYTHING), min_size=1, max_size=3))
def test_no_formula_crashes_the_checker(referee, relations):
    lines = [rf"\[ {' '.join(relation)} \]" for relation in relations]
    document = referee.document("\n".join(lines))  # which asserts that nothing crashed
    assert {finding.place.line for finding in document.findings} <= {1, 2, 3}


def test_the_report_is_the_same_in_every_process(referee, tmp_path):
    passages = [CALCULUS["product"], PROBABILITY["chain rule"], PROBABILITY["independence"]]
    passages += [r"\[ (ABC)^\top = C^\top A^\top B^\top \]", r"\[ E[RS] = E[R] E[S] \]"]
    typed = map(referee.typed, passages)
    (tmp_path / "paper.tex").write_text("\n\\section{Next}\n".join(typed), "utf-8")
    first, second = (
        subprocess.run(
            [sys.executable, "-m", "sharpen_sym", "check", tmp_path / "paper.tex", "--json"],
            env=os.environ | {"PYTHONHASHSEED": seed},
            capture_output=True,
            text=True,
        ).stdout
        for seed in ("1", "2")
    )
    assert '"refuted"' in first
    assert first == second
