"""Random claims with sums, cases, integers and partial functions, against a dense grid."""

from itertools import product

import pytest
import sympy as sp
from flint import ctx, fmpq
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from sharpen_sym.checking.comparison import compare_by_first_method, side_value
from sharpen_sym.checking.judge import judge
from sharpen_sym.checking.proof.known_bounds import covering_facts, has_value
from sharpen_sym.checking.proof.proving import quick_proof, sympy_proof
from sharpen_sym.expr.domains import read_domain
from sharpen_sym.expr.to_sympy import read_formula
from sharpen_sym.numerics.evaluate import holds, signs
from sharpen_sym.numerics.external import ask
from sharpen_sym.numerics.values import NoValue, Point, Undefined
from sharpen_sym.results.claim import Claim
from sharpen_sym.symbolic import written

few = settings(max_examples=settings().max_examples // 4)
XS = [fmpq(k, 2) for k in (-81, -80, -7, -4, -2, -1, 0, 1, 2, 3, 4, 6, 9, 80, 83)]
NS = [fmpq(k) for k in (-41, -3, -2, -1, 0, 1, 2, 3, 4, 40, 42)]


def listed(text):
    return text.split(";")


def filled(templates, *parts):
    return st.builds(str.format, st.sampled_from(templates), *parts)


UNARY = listed(
    "sqrt({0});ln({0});exp({0});abs({0});sign({0});floor({0});ceil({0});1/({0});({0})^2;({0})^3;"
    "-({0});gamma({0});({0})!;loggamma({0});atan({0});tanh({0});erf({0});erfinv({0});erfcinv({0});"
    "LambertW({0});digamma({0});(({0})^2)^(1/2);(-1)^({0});({0})^(-1/3)"
)
BINARY = listed(
    "({0}) + ({1});({0}) - ({1});({0})*({1});({0})/({1});({0})^({1});max({0}, {1});min({0}, {1});"
    "binomial({0}, {1});beta({0}, {1});mod({0}, {1});log({0}, {1});rf({0}, {1});"
    "cases(({0}, {1} > 0), (0, otherwise));cases((1, {0} >= {1}), (2, otherwise));"
    "cases(({0}, {0} != {1}), ({1}, otherwise));cases(({0}, {1} < 1 or x > 1))"
)
formulas = st.recursive(
    st.sampled_from(["x", "n", "x", "n", "x + 40", "n - 40", "0", "1", "2", "1/2", "-1"]),
    lambda inner: filled(UNARY, inner) | filled(BINARY, inner, inner),
    max_leaves=4,
).filter(lambda text: text.count("(") < 12)
domains = st.builds(
    lambda x, n: read_domain(["n integer", x, n]),
    st.sampled_from(["x real", "x > 0", "x >= 0", "0 <= x <= 1", "x < n", "x != 0", "-1 < x <= n"]),
    st.sampled_from(["n real", "n > 0", "n >= 0", "-2 <= n <= 2", "n < 0"]),
)


def read(text):
    try:
        return read_formula(text)
    except ValueError:  # as for a tower of powers
        assume(False)


def grid(expr, domain):
    used = written.names(expr) | domain.about(written.names(expr)).names
    axes = [values if name in used else values[::3] for name, values in (("x", XS), ("n", NS))]
    points = (Point({"x": x, "n": n}) for x, n in product(*axes))
    return [point for point in points if all(holds(c, point) for c in domain.conditions)]


def assert_no_counterexample(relation, domain):
    for point in grid(relation, domain):
        found = compare_by_first_method(relation, point, (96,), where_defined=False)
        assert not found.refutes, (relation, point.values)


@given(formulas, domains)
def test_facts_are_true_at_every_point(text, domain):
    expr = read(text)
    with ctx.workprec(96):
        total = has_value(expr, domain)
        possible = set().union(*(facts.signs(expr) for facts in covering_facts(domain)))
        for point in grid(expr, domain):
            value = side_value(expr, point)
            assert not (total and isinstance(value, Undefined)), point.values
            assert isinstance(value, NoValue) or signs(value) & possible, point.values


@pytest.mark.slow
@given(formulas, formulas, st.sampled_from(["=", ">=", "<", "!="]), domains)
def test_what_the_normal_form_proves_is_true(left, right, sign, domain):
    relation = read(f"{left} {sign} {right}")
    if quick_proof(relation, domain):
        assert_no_counterexample(relation, domain)


@pytest.mark.slow
@few
@given(formulas, st.sampled_from([sp.simplify, sp.expand_func, sp.powdenest, sp.S]), domains)
def test_sympys_rewriting_is_proved_only_if_it_is_true(text, rewrite, domain):
    expr = read(text)
    other = ask(0.1, lambda: rewrite(written.real(expr)))
    assume(other is not None and not other.has(sp.I, sp.zoo, sp.nan, sp.oo, -sp.oo))
    plain = written.transform(other, lambda x: sp.Symbol(x.name) if x.is_Symbol else x)
    relation = sp.Eq(expr, plain, evaluate=False)
    if quick_proof(relation, domain) or sympy_proof(relation, domain, 0.1):
        assert_no_counterexample(relation, domain)


ENDS = ["0", "1", "n", "n - 1", "40 - n", "-n", "40", "2n"]
TERMS = "1;k;k^2 - x;x^k;2^k;1/(k*(k + 1));(k - 40)/(k - 40);binomial(n, k);k*k!;abs(k);sqrt(k)^2"
calculus = filled(
    ["sum({}, k, {}, {})", "product({}, k, {}, {})", "integral({}, k, {}, {})"],
    st.sampled_from(listed(TERMS)),
    *[st.sampled_from(ENDS)] * 2,
)


@few
@given(calculus, domains)
def test_sympys_calculus_is_proved_only_if_it_is_true(text, domain):
    expr = read(text)
    result = ask(0.2, expr.doit)
    assume(result is not None and not result.has(sp.Sum, sp.Product, sp.Integral, sp.I))
    relation = sp.Eq(expr, result, evaluate=False)
    if sympy_proof(relation, domain, 0.2):
        assert_no_counterexample(relation, domain)


@few
@given(formulas, formulas, st.sampled_from(["=", ">=", "<", "!="]), domains)
def test_a_verdict_fits_the_grid(left, right, sign, domain):
    relation = read(f"{left} {sign} {right}")
    assume(grid(relation, domain))
    verdict = judge(Claim(relation, domain), seconds=2)
    if verdict.status == "proved":
        assert_no_counterexample(relation, domain)
    elif verdict.witness and all(x.is_Rational for x in verdict.witness.point.values()):
        point = Point({name: fmpq(x.p, x.q) for name, x in verdict.witness.point.items()})
        again = compare_by_first_method(relation, point, (2000,), where_defined=False)
        assert again.outcome.name != "CERTAIN", verdict
        bearing = domain.about(written.names(relation)).conditions
        assert all(holds(condition, point) for condition in bearing), verdict


smooth = st.recursive(
    st.sampled_from(["t", "t^2", "1/3", "(t - 2)"]),
    lambda inner: (
        filled(["exp(-({})^2)", "atan({})", "ln(1 + ({})^2)", "sin({})", "Phi({})"], inner)
        | filled(["({})*({})", "({}) + ({})", "({})/(1 + ({})^2)"], inner, inner)
    ),
    max_leaves=3,
)


@few
@given(smooth, st.integers(-4, 0), st.integers(1, 5))
def test_the_fundamental_theorem_is_never_refuted_and_a_slip_in_it_never_passes(text, low, high):
    t, antiderivative = sp.Symbol("t"), written.evaluated(read(text))
    integral = sp.Integral(antiderivative.diff(t), (t, low, high))
    change = antiderivative.subs(t, high) - antiderivative.subs(t, low)
    assert judge(Claim(sp.Eq(integral, change, evaluate=False))).status != "refuted"
    slip = sp.Eq(integral, change + sp.Rational(1, 1000), evaluate=False)
    assert not judge(Claim(slip)).status.holds
