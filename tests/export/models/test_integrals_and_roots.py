import math

import mpmath
import numpy as np
import pytest

from sharpen_sym.export.models.parts import Breakdown
from sharpen_sym.export.models.true_values import Truth
from sharpen_sym.expr.to_sympy import read_formula
from sharpen_sym.runtime.methods import bracketing, quadrature
from sharpen_sym.symbolic.domain import Domain

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("models")]


def test_peaks_and_singular_ends_are_found_in_floats(spiked):
    cases = [{"a": a, "m": m} for a in (0.1, 1.0, 7.5) for m in (0.02, 3.0, 900.0)]
    got = spiked._engine(0).in_floats(cases, careful=False)[:, 0, 0]
    np.testing.assert_allclose(got, [math.gamma(case["a"]) + 1 for case in cases], rtol=1e-11)
    assert spiked.certificate.passed


@pytest.mark.parametrize("width", [1e-2, 1e-3, 1e-9])
@pytest.mark.parametrize("in_log", [False, True])
def test_a_zero_at_a_peak_hides_neither_side(width, in_log):
    def integrand(u):
        log = -((u / width) ** 2) / 2
        return (log + np.log(abs(u)), 0.0, 1.0, 0.0) if in_log else (log, 0.0, abs(u), 0.0)

    with np.errstate(all="ignore"):
        mass, _, _, level = quadrature.integrator(integrand, lambda: (0.0, 1.0, math.inf), 1e-13)()
    assert mass * math.exp(level) == pytest.approx(2 * width**2, rel=1e-12, abs=0)


@pytest.mark.parametrize("width", [1e9, 1e20, 1e50])
def test_a_wide_peak_keeps_both_of_its_sides(width):
    def integrand(u):
        return -((u / width) ** 2), 0.0, 1.0, 0.0

    with np.errstate(all="ignore"):
        mass, _, _, level = quadrature.integrator(integrand, lambda: (0.0, math.inf), 1e-13)()
    assert mass * math.exp(level) == pytest.approx(width * math.sqrt(math.pi), rel=1e-12)


def test_a_factor_that_overflows_is_not_taken_for_nothing():
    def integrand(u):
        return -u * u / 2, 0.0, math.inf if u > 1 else 1.0, 0.0

    with np.errstate(all="ignore"):
        _, doubt, size, _ = quadrature.integrator(integrand, lambda: (1.0, math.inf), 1e-13)()
    assert not doubt < 2**22 * size


def test_roots_and_their_slopes(rate):
    means = np.array([1 + 2.0**-40, 1.6, 900.0])
    roots, (slopes,) = rate.value_and_gradient(means)
    with mpmath.workdps(60):
        for m, root, slope in zip(map(mpmath.mpf, means), roots, slopes, strict=True):
            true = m + mpmath.lambertw(-m * mpmath.exp(-m)).real
            assert root == pytest.approx(float(true), rel=1e-12)
            assert slope == pytest.approx(float(true / (m * (1 - m + true))), rel=1e-12)


def test_values_go_into_out(rate):
    means = np.array([1.6, 900.0])
    wanted = rate(means).tolist()
    assert rate(means, out=means) is means and means.tolist() == wanted


def test_outside_the_domain(rate):
    assert np.isnan(rate([2, math.nan])).tolist() == [False, True]
    with pytest.raises(ValueError, match=r"m = 0.5 \(at index 1\) is outside the domain"):
        rate([2, 0.5])


@pytest.mark.parametrize("residual", [lambda x: 1 / (x - 0.3), lambda x: np.sign(x - 0.3) + 0.5])
def test_a_pole_or_a_jump_is_no_root(residual):
    solve = bracketing.solver(lambda x: (residual(x), 0.0), np.sinh)
    with np.errstate(all="ignore"):
        assert np.isnan(solve()[1])


def test_derivatives_pass_through_the_ends_of_an_integral():
    breakdown = Breakdown(read_formula("log(integral(exp(-a*t^2), t, 0, a))"), ["a"])
    truth = Truth(breakdown, [(), ("a",), ("a", "a")], Domain())
    found = truth.values({"a": 1.5}, {0: 0, 1: 0, 2: 0})

    def closed(a):
        return mpmath.log(mpmath.sqrt(mpmath.pi / a) * mpmath.erf(a**1.5) / 2)

    wanted = [float(mpmath.diff(closed, 1.5, order)) for order in range(3)]
    np.testing.assert_allclose([high for high, _ in found], wanted, rtol=1e-12)
