import contextlib

import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st

from sharpen_sym import verify
from sharpen_sym.errors import FormulaError, InputError
from sharpen_sym.expr.domains import read_domain
from sharpen_sym.expr.to_sympy import read_formula
from sharpen_sym.symbolic import written
from sharpen_sym.symbolic.printing import as_text, domain_as_text

x, y, n, lam, sigma, gamma, S = sp.symbols("x y n lambda sigma gamma S")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2x^2", 2 * x**2),
        ("-x**2", -(x**2)),
        ("2^-x", 2**-x),
        ("x^y^2", x ** (y**2)),
        ("ln(σ²) − λ·x", sp.log(sigma**2) - lam * x),
        ("n(n + 1)/2", n * (n + 1) / 2),
        ("gamma + gamma(x) + S", gamma + sp.gamma(x) + S),
        ("Γ(x)", sp.gamma(x)),
        ("e^x + 1e-3", sp.exp(x) + sp.Rational(1, 1000)),
        ("||x| - y|", abs(abs(x) - y)),
        ("√x n!", sp.sqrt(x) * sp.factorial(n)),
        ("x₁ + x̄", sp.Symbol("x_1") + sp.Symbol("x_bar")),
        ("x\u00a0≤\t[y]", x <= y),
        ("sum(y_n, n = 1, 3)", sp.Sum(sp.IndexedBase("y")[n], (n, 1, 3))),
    ],
)
def test_reads_what_people_type(text, expected):
    assert written.evaluated(read_formula(text)) == expected


@pytest.mark.parametrize(
    ("text", "cause", "column"),
    [
        ("sqr(x)", "did you mean sqrt", 1),
        ("x + * 2", "cannot read *2", 5),
        ("(x + 1", "never closed", 1),
        ("1/2x", "ambiguous", 4),
        ("n!=n(n - 1)!", "ambiguous", 2),
        ("limit(x, x, x)", "what this limit tends to", 1),
        ("f(x + 1)", "unknown function", 1),
        ("1 + ln x", "with brackets", 5),
        ("sin(x, y)", "cannot call sin", 1),
        (r"\frac{1}{2}", "LaTeX", 1),
        ("9^9^9^9", "digits", 3),
        ("(" * 10_000, "nested", 60),
        ("__import__('os')", "cannot read _", 1),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_typo_gets_its_column(text, cause, column):
    with pytest.raises(FormulaError) as raised:
        read_formula(text)
    assert cause in raised.value.problem
    assert f"column {column}" in str(raised.value)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a, b > 0", {"a > 0", "b > 0"}),
        ("p in (0, 1]", {"p > 0", "p <= 1"}),
        ("n is a positive integer", {"n integer", "n > 0"}),
        ("n, m positive integer", {"n integer", "n > 0", "m integer", "m > 0"}),
        ("n, k integers", {"n integer", "k integer"}),
        ("mu real", set()),
        ("x > 0, y != 1", {"x > 0", "y != 1"}),
    ],
)
def test_assumptions(text, expected):
    found = {{"0 < p": "p > 0"}.get(each, each) for each in domain_as_text(read_domain(text))}
    assert found == expected


PIECES = [
    *"xy2()[]+-*/^,|!=<≈∝√²",
    "0.5",
    " ",
    "oo",
    "sin",
    "sum",
    "limit",
    "diff",
    "cases",
    "hyper",
    "max",
    "t_cdf",
    " and ",
    "otherwise",
]


@pytest.mark.slow
@settings(max_examples=1500)
@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join) | st.text(max_size=8))
def test_any_text_is_read_or_refused(text):
    with contextlib.suppress(InputError):
        assert isinstance(read_formula(text), sp.Basic)
    with contextlib.suppress(InputError):
        read_domain(text)


expressions = st.recursive(
    st.sampled_from([x, y, sp.Integer(3), sp.Integer(-2), sp.Rational(2, 3), sp.Rational(1, 20)]),
    lambda inner: st.one_of(
        *(
            st.builds(f, inner, inner)
            for f in (written.add, written.subtract, written.multiply, written.divide)
        ),
        st.builds(
            written.power,
            inner,
            st.sampled_from([y, sp.S.Half, -sp.S.One, sp.Integer(2), sp.Rational(-1, 3)]),
        ),
        st.builds(written.negate, inner),
    ),
    max_leaves=6,
)


@settings(max_examples=200)
@given(expressions)
def test_printed_text_reads_back_to_the_same_value(expr):
    point = {x: sp.Rational(5, 7), y: sp.Rational(11, 13)}
    before, after = (written.evaluated(e).subs(point) for e in (expr, read_formula(as_text(expr))))
    assert before == after or abs(complex(before) - complex(after)) < 1e-9 * abs(complex(before))


@pytest.mark.slow
@pytest.mark.parametrize("opener", ["(", "{", "E[", "exp(", "x^"])
@pytest.mark.parametrize("assume", [[], ["A is n by n"]])
def test_deep_nesting_is_refused(opener, assume):
    with pytest.raises(ValueError, match="nested 60 deep"):
        verify(opener * 1500 + "x = 1", assume)
