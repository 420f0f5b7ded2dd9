import math
import pickle
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize

from sharpen_sym import numeric
from sharpen_sym.runtime import threads

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("models")]
X, Y = np.array([1.0, 2.0, 4.0]), np.array([0.5, 2.5, 3.0])


def exact(x, y, a, b, s):
    """The value and the gradient of `regression`, with the residuals as fractions."""
    x, (a, b, s) = [*map(Fraction, x)], map(Fraction, (a, b, s))
    misses = [Fraction(v) - a - b * u for u, v in zip(x, y, strict=True)]
    squares = sum(miss**2 for miss in misses)
    value = -len(x) * math.log(s) - float(squares / (2 * s**2) + b**2 / 2)
    by_b = sum(miss * u for miss, u in zip(misses, x, strict=True)) / s**2 - b
    return value, [float(v) for v in (sum(misses) / s**2, by_b, squares / s**3 - len(x) / s)]


@pytest.mark.parametrize(
    ("x", "y", "parameters"),
    [
        (X, Y, (0.3, 0.7, 1.5)),
        (X + 1e9, Y, (-0.7e9, 0.7, 1.5)),  # floats lose the residuals
        (X * 1e-200, Y * 1e-200, (0.0, 0.7, 1e-200)),  # and here their squares
    ],
)
def test_value_and_gradient(regression, x, y, parameters):
    value, gradient = regression.value_and_gradient(x, y, *parameters)
    true_value, true_gradient = exact(x, y, *parameters)
    assert value == pytest.approx(true_value, rel=1e-12)
    np.testing.assert_allclose(gradient, true_gradient, rtol=1e-12)


def test_many_hard_observations_stay_accurate(regression):
    x = np.linspace(1990, 2020, 300)
    y = -4000.3 + 2.1 * x + 1e-3 * np.sin(x * 100)
    gradient = regression.gradient(x, y, -4000.3, 2.1, 1e-3)
    np.testing.assert_allclose(gradient, exact(x, y, -4000.3, 2.1, 1e-3)[1], rtol=1e-10)


def test_hessian_is_the_slope_of_the_gradient(regression):
    point, steps = np.array([0.3, 0.7, 1.5]), 1e-6 * np.eye(3)
    above, below = ([regression.gradient(X, Y, *(point + k * h)) for h in steps] for k in (1, -1))
    slopes = np.subtract(above, below) / 2e-6
    np.testing.assert_allclose(regression.hessian(X, Y, *point), slopes, rtol=1e-7)


def test_any_number_of_threads_gives_the_same_bits(regression, monkeypatch):
    x, y = np.random.default_rng(0).normal(size=(2, 200_000))
    found = set()
    for cores in (1, 2, 5):
        monkeypatch.setattr(threads, "_cores", lambda cores=cores: cores)
        found.add(tuple(np.hstack(regression.value_and_gradient(x, y, 0.3, 0.7, 1.5))))
    assert len(found) == 1


def test_sums_are_exact_and_may_use_each_other():
    skew = numeric("sum((y_i - sum(y_j, j, 1, n)/n)^3, i, 1, n)")
    assert skew([0, 0, 3]) == skew(np.array([0, 0, 3]) + 1e15) == 6


def test_a_product_may_have_a_zero_or_a_negative_factor():
    product = numeric("product(y_i, i, 1, n)")
    assert [product(y) for y in ([2, 0], [2, -3], [])] == [0, -6, 1]
    assert product([1e-200, 1e-200, 1e300]) == pytest.approx(1e-100, rel=1e-12)


def test_calls(regression):
    grid = regression(X, Y, pd.Series([0.0, 0.3], index=["p", "q"]), 0.7, s=1.5)
    assert grid["q"] == regression(list(X), Y, 0.3, 0.7, 1.5)
    assert math.isnan(regression([1, None], [1, 2], 0, 1, 1))
    assert regression([], [], 0, 2, 1) == -2
    copy = pickle.loads(pickle.dumps(regression))
    assert copy.gradient(X, Y, 0, 1, 2).tolist() == regression.gradient(X, Y, 0, 1, 2).tolist()


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ((X, Y[:2], 0, 1, 1), "x has 3 elements, but y has 2"),
        ((X, [1, math.inf, 2], 0, 1, 1), r"y_i = inf \(at index 1\) is outside the domain"),
        ((X, Y, 0, 1, -1.0), "s = -1.0 is outside the domain, which needs s > 0"),
        ((1, Y, 0, 1, 1), "x is data, so it must be a vector"),
        ((pd.Series(X), pd.Series(Y)[::-1], 0, 1, 1), "different indexes"),
    ],
)
def test_bad_calls_name_their_cause(regression, args, message):
    with pytest.raises(ValueError, match=message):
        regression.gradient(*args)


def test_an_objective_makes_up_no_value(regression):
    objective = -regression.objective(X, Y)
    assert objective([0, 1, 1])[0] == -regression(X, Y, 0, 1, 1)
    with pytest.raises(ValueError, match=r"s = -1.0 is outside the domain.*objective.minimize"):
        objective([0, 1, -1])
    with pytest.raises(ValueError, match="the value is -inf"):
        objective([0, 1, 1e-200])
    with pytest.raises(ValueError, match=r"s = -1.0 is outside the domain"):
        objective.minimize([0, 1, -1])
    with pytest.raises(ValueError, match=r"outside the domain, which needs y.* to be finite$"):
        regression.objective(X, [1, 2, math.inf])([0, 1, 1])


GRID = np.linspace(-1, 1, 20)
SMALL = 0.01 * np.cos(40 * GRID)  # so that a first step from s = 1 leaves the domain


@pytest.mark.parametrize("method", ["BFGS", "L-BFGS-B", "TNC", "SLSQP"])
def test_a_minimiser_that_leaves_the_domain_reports_no_success(regression, method):
    with pytest.raises(ValueError, match="outside the domain"):
        minimize(-regression.objective(GRID, SMALL), [0, 0, 1], jac=True, method=method)


def test_an_objective_is_minimised_within_its_domain(regression):
    fit = (-regression.objective(GRID, SMALL)).minimize([0, 0, 1])
    residuals = SMALL - np.polyval(np.polyfit(GRID, SMALL, 1), GRID)
    assert fit.success and fit.x[2] == pytest.approx(residuals.std(), rel=1e-6)


@pytest.mark.parametrize(
    ("formula", "wrt", "message"),
    [
        ("sum(y[i] - y[i - 1], i, 1, n)", "", "not the current element"),
        ("sum(y_i, i, 2, n)", "", "must take all of it"),
        ("sum(i*y_i, i, 1, n)", "", "uses i itself"),
        ("sum(k^2, k, 0, m)", "", "runs over no data"),
        ("root(sum(y_i - m, i, 1, n) = 0, m)", "", "a sum inside a root depends on its m"),
        ("sum(a*y_i, i, 1, n)", "y", "wrt lists y"),
        ("root(x^2 = 1 + a^2, x)", "", "add bounds on x that leave one root"),
        ("root(x^2 = -1 - a^2, x)", "", "no x was found"),
        ("integral(sign(t - a)*exp(-t^2), t, -oo, oo)", "a", "breaks at a place that moves"),
    ],
)
def test_refusals(formula, wrt, message):
    with pytest.raises(ValueError, match=message):
        numeric(formula, wrt=wrt)
