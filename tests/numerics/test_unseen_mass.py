"""Integrals and series with known values, and a peak where no sample is likely to fall."""

import pytest
from flint import arb, ctx
from hypothesis import given, settings
from hypothesis import strategies as st

from sharpen_sym import verify
from sharpen_sym.expr.to_sympy import read_formula
from sharpen_sym.numerics.evaluate import evaluate
from sharpen_sym.numerics.quadrature import estimate_between
from sharpen_sym.numerics.values import Method, Point, Unsettled, ball
from sharpen_sym.symbolic.definition import unfold

few = settings(max_examples=settings().max_examples // 8)
# Each has mass 1 in u.
DENSITIES = [
    "normal_pdf(u)",
    "logistic_pdf(u)",
    "laplace_pdf(u)",
    "t_pdf(u, 3)",
    "sech(u)^2/2",
    "2/(pi*(exp(u) + exp(-u)))",
    "exp(-u - exp(-u))",
    "max(0, 1 - abs(u))",
    "gamma_pdf(u, 5/2)",
    "beta_pdf(u, 1/2, 3)",
]
# Each sums to 1 over the integers j >= 0.
MASSES = [
    "2^(-j - 1)",
    "poisson_pmf(j, 30)",
    "binomial_pmf(j, 40, 1/3)",
    "6/(pi*(j + 1))^2",
    "(-1)^j/((j + 1)*ln(2))",
]


def by_second_method(text):
    """The ball, which is infinite if the method gives up."""
    try:
        with ctx.workprec(48):
            return ball(evaluate(unfold(read_formula(text)), Point({}, method=Method(second=True))))
    except Unsettled:
        return arb(0, "inf")


@few
@given(
    *[st.sampled_from(DENSITIES)] * 2, st.integers(-5000, 5000), st.sampled_from(["1/20", "1", "9"])
)
def test_the_bound_on_a_mixture_holds_its_mass(near, far, centre, rate):
    moved = far.replace("u", f"({rate}*(x - {centre}))")
    assert by_second_method(
        f"integral({near.replace('u', 'x')} + {rate}*{moved}, x, -oo, oo)"
    ).contains(2)


@few
@given(st.sampled_from(MASSES), st.sampled_from(DENSITIES[4:7]), st.integers(100, 3000))
def test_the_bound_on_a_series_holds_a_distant_peak(near, far, centre):
    peak = far.replace("u", f"(k - {centre})")
    with ctx.workprec(80):
        mass = evaluate(
            unfold(read_formula(f"sum({peak}, k, {centre - 60}, {centre + 60})")), Point({})
        )
    assert by_second_method(f"sum({near.replace('j', 'k')} + {peak}, k, 0, oo)").overlaps(1 + mass)


@pytest.mark.parametrize(
    "text",
    [f"integral({each}, u, -oo, oo)" for each in DENSITIES]
    + [f"sum({each}, j, 0, oo)" for each in MASSES],
)
def test_the_bounds_are_narrow_enough_to_refute_a_slip(text):
    found = by_second_method(text)
    assert found.contains(1) and found.rad() < 0.01


@pytest.mark.slow
@pytest.mark.parametrize(
    "claim",
    ["integral(sin(x^2), x, 0, oo) = sqrt(pi/8)", "integral(sin(1/x)/x, x, 0, oo) = pi/2"],
)
def test_quickening_waves_are_not_called_divergent(claim):
    assert verify(claim).status != "refuted"


@pytest.mark.parametrize("rate", [1.28e-4, 3e-3, 0.7, 41])
@pytest.mark.parametrize("shape", [0.2, 1, 7.5])
def test_a_quick_estimate_holds_the_integral(shape, rate):
    a, b = arb(shape), arb(rate)
    with ctx.workprec(256):
        ends = [arb(0), arb.pos_inf()]
        found = estimate_between(lambda x: x ** (a - 1) * (-b * x).exp(), ends, 30)
        assert found.overlaps(a.gamma() / b**a)
        assert found.rel_accuracy_bits() > 20
