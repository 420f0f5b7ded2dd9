"""The rules of integrals, sums and limits, against values that are computed without them."""

import pytest
from flint import ctx, fmpq
from hypothesis import given
from hypothesis import strategies as st

from sharpen_sym.checking.comparison import compare_by_first_method
from sharpen_sym.checking.preparation import prepare
from sharpen_sym.checking.proof.known_bounds import has_value
from sharpen_sym.checking.proof.proving import quick_proof
from sharpen_sym.checking.proof.standard_forms import apply_standard_forms
from sharpen_sym.expr.domains import read_domain
from sharpen_sym.expr.to_sympy import read_formula
from sharpen_sym.numerics.evaluate import holds
from sharpen_sym.numerics.values import Point
from sharpen_sym.results.claim import Claim
from sharpen_sym.symbolic import written
from sharpen_sym.symbolic.nodes import RELATIONS

# A true claim, the domain on which it is proved, and a wider one on which it is false.
CLAIMS = [
    (
        "integral(x ln(x) exp(-a x), x, 0, oo) = (1 - EulerGamma - ln(a))/a^2",
        "a > 0",
        "a != 0",
    ),
    ("integral(x^(-a - 1) exp(-2/x), x, 0, oo) = gamma(a)/2^a", "a > 0", "a > -1"),
    ("integral(x^a (1 - x)^2.5, x, 0, 1) = beta(a + 1, 7/2)", "a > -1", "a > -2"),
    ("integral(1/sqrt(a^2 - x^2), x, 0, a) = pi/2", "a > 0", "a != 0"),
    ("integral((1 + x)^-a, x, 0, oo) = 1/(a - 1)", "a > 1", "a > 0"),
    ("integral(1/(a^2 + x^2), x, -oo, oo) = pi/a", "a > 0", "a != 0"),
    ("integral(x^2 exp(-a abs(x)), x, -oo, oo) = 4/a^3", "a > 0", "a != 0"),
    ("integral(x^3 exp(-a (x - 2)^2), x, -oo, oo) = (8 + 3/a) sqrt(pi/a)", "a > 0", "a != 0"),
    ("sum(k^2 a^k, k, 1, oo) = a(1 + a)/(1 - a)^3", "0 < a < 1", "a < 1"),
    ("sum(a^k/k!, k, 1, oo) = exp(abs(a)) - 1", "a >= 0", "a > -1"),
    ("sum(k binomial(n, k), k, 0, n) = n*2^(n - 1)", "n positive integer", "n integer"),
    ("sum(k^3, k, 1, n) = n^2 (n + 1)^2/4", "n positive integer", "n integer"),
    ("sum(a^k, k, 0, 9) = (1 - a^10)/(1 - a)", "a > 1", "a > 0"),
    ("limit((1 - cos(a x))/(a x^2), x, 0) = a/2", "a > 0", "a >= 0"),
    ("limit((sqrt(a + x) - sqrt(a))/x, x, 0) = 1/(2 sqrt(a))", "a > 0", "a >= 0"),
]


@pytest.mark.parametrize(("text", "domain", "wider"), CLAIMS)
def test_a_rule_holds_only_on_its_domain(text, domain, wider):
    assert quick_proof(read_formula(text), read_domain([domain]))
    assert not quick_proof(read_formula(text), read_domain([wider]))
    assert not quick_proof(read_formula(f"{text} + 1/7"), read_domain([domain]))


def products(*factors):
    chosen = st.lists(st.sampled_from(factors), min_size=1, max_size=3)
    return chosen.map(lambda each: "*".join(f"({factor})" for factor in each))


integrals = st.builds(
    "integral({}*{}, x, {})".format,
    products("x", "1/x", "x^a", "ln(x)", "abs(a x)", "sqrt(x^2)", "x - a", "ln(1 + x)", "a^x"),
    products("exp(-a x)", "exp(-(x - a)^2)", "(1 - x)^a", "(a + x^2)^-2", "exp(-x^a)", "1"),
    st.sampled_from(["0, oo", "-oo, oo", "0, 1", "0, a"]),
)
sums = st.builds(
    "sum({}, k, {})".format,
    products("k", "k^2 - a", "a^k", "2^-k", "1/k!", "binomial(n, k)", "(-1)^k", "1/k", "a^(n - k)"),
    st.sampled_from(["0, oo", "1, oo", "0, n", "1, n", "n, 3"]),
)
limits = st.builds(
    "limit({}/({}), x, {})".format,
    *[products("x", "sin(a x)", "a^x - 1", "sqrt(x)", "abs(x)", "ln(1 + x)", "x - a", "x^a")] * 2,
    st.sampled_from(["0", "a", "0, -1"]),
)


@given(integrals | sums | limits, st.sampled_from(["a > 0", "0 < a < 1", "a > -1", "a < 0"]))
def test_what_is_worked_out_has_that_value(text, condition):
    domain = read_domain([condition, "n integer", "n >= 0"])
    node, _, _ = prepare(Claim(read_formula(text), domain))
    if not has_value(value := apply_standard_forms(node, domain), domain):
        return
    relation = written.build(RELATIONS["="], [node, value])
    for a, n in ((fmpq(3, 2), 4), (fmpq(1, 3), 0), (fmpq(0), 1), (fmpq(-1, 2), 2)):
        point = Point({"a": a, "n": fmpq(n)})
        if all(holds(each, point) for each in domain.conditions):
            with ctx.workprec(80):
                assert not compare_by_first_method(
                    relation, point, [80], where_defined=False
                ).refutes
