"""One formula for each kind of trouble, judged by mpmath at points that export never sees."""

import mpmath as mp
import numpy as np
import pytest
import sympy as sp

from sharpen_sym import numeric
from sharpen_sym.errors import InputError
from sharpen_sym.export.function import BoundMissed

pytestmark = pytest.mark.slow

x, y, n, p = sp.symbols("x y n p")
NORMAL_TAIL = 1 - (1 + sp.erf(x / sp.sqrt(2))) / 2
KINDS = {
    "log1p and expm1": (1 - (1 - p) ** n, "0 < p < 1; n >= 1", [(1e-30, 7), (1e-200, 1e190)]),
    "log-sum-exp": (sp.log(sp.exp(x) + sp.exp(y)), "", [(900, 901), (-900, -900.5)]),
    "normal tail": (sp.log(NORMAL_TAIL), "x > -30", [(-20,), (50,)]),
    "conjugate": (sp.sqrt(x + 2) - sp.sqrt(x), "x > 0", [(1e250,), (1e-9,)]),
    "series at zero": ((x - sp.sin(x)) / x**3, "0 < x < 9", [(1e-90,), (0.9,), (1.1,)]),
    "series at infinity": (sp.log(x) - sp.digamma(x) - 1 / (2 * x), "x > 0", [(1e60,), (7,)]),
    "gamma ratio": (sp.gamma(n + sp.S.Half) / sp.gamma(n), "n > 0", [(1e15,), (1e200,), (0.1,)]),
    "difference": (sp.cos(x + y) - sp.cos(x), "-9 < x < 9; 0 < y < 1", [(2, 1e-100)]),
    "regimes": (sp.sqrt(x**2 + y) - x, "0 < y < 9; -10^9 < x < 10^9", [(1e8, 2), (-1e8, 2)]),
    "wide range": (x**2 / (x**2 + y**2), "x > 0; y > 0", [(1e-200, 3e-200), (1e300, 2e300)]),
    "rounded exponent": (x ** sp.Rational(1, 3), "x > 0", [(1e300,), (7e-300,)]),
    "second order": ((x**y - 1 - y * sp.log(x)) / y**2, "2 < x < 99; 0 < y < 2", [(5, 1e-40)]),
    "saddle point": (
        x**n * sp.exp(-x) / sp.gamma(n + 1),
        "0 < x < 10^9; 0 < n < 10^9",
        [(1e8, 1e8)],
    ),
}


@pytest.mark.parametrize("kind", KINDS)
def test_kind(kind):
    expr, assume, points = KINDS[kind]
    args = [symbol for symbol in (p, x, y, n) if symbol in expr.free_symbols]
    function = numeric(expr, args, assume.split("; ") if assume else [])
    assert function.certificate.naive_error > 16 >= function.certificate.worst.error
    with mp.workdps(700):
        exact = sp.lambdify(args, expr, "mpmath")
        wanted = [float(exact(*map(mp.mpf, point))) for point in points]
    np.testing.assert_allclose(function(*np.array(points, float).T), wanted, rtol=1e-13)


def test_limits_at_the_ends_of_the_domain():
    entropy = numeric(-p * sp.log(p) - (1 - p) * sp.log(1 - p), [p], ["0 <= p <= 1"])
    assert entropy([0, 1]).tolist() == [0, 0]
    logit = numeric(sp.log(p / (1 - p)), [p], ["0 <= p <= 1"])
    assert logit([0, 1]).tolist() == [-np.inf, np.inf]


def test_a_limit_that_no_nearby_float_shows():
    time = numeric(sp.tanh(x * y) / x, [x, y], ["y > 0"])
    assert time(0, [2, 1e305]).tolist() == [2, 1e305]


def test_an_infinite_limit_that_is_slow_to_show():
    odds = numeric(sp.log(p / (1 - p)) - x**4, [p, x], ["0 <= p <= 1", "x >= 1"])
    assert odds([1, 1, 0], [2, 70, 2]).tolist() == [np.inf, np.inf, -np.inf]


def test_a_limit_beyond_a_peak_that_no_float_reaches():
    function = numeric(p * (1 - sp.log(p)) ** n, [p, n], ["0 <= p <= 1", "0 <= n <= 10^4"])
    assert function(0, [0, 3, 5000, 10**4]).tolist() == [0, 0, 0, 0]


def test_a_condition_that_cancels_on_an_edge():
    formula = sp.Piecewise((2, y + sp.log(1 + x) > x / (1 + x)), (1, True))
    function = numeric(formula, [x, y], ["0 < x < 9", "-1 <= y <= 0"])
    assert function([1e-9, 1e-200, 1e-20, 1e-20], [0, 0, -1e-60, -1e-30]).tolist() == [2, 2, 2, 1]


def test_cases_inside_a_condition():
    inner = sp.Piecewise((x, x > 1), (2 * y, True))
    function = numeric(sp.Piecewise((1, inner > 3), (x, True)), [x, y])
    assert function([4, 2, 0, 0], [0, 9, 2, 1]).tolist() == [1, 2, 1, 0]


def test_a_removable_singularity_whose_limit_varies():
    box_cox = numeric((x**y - 1) / y, [x, y], ["x > 0", "-3 <= y <= 3"])
    np.testing.assert_allclose(box_cox([2, 1e9], [0, 0]), np.log([2, 1e9]), rtol=1e-15)


def test_integers_and_relations_between_arguments():
    function = numeric((n - x) * sp.log(n - x), [x, n], ["0 <= x <= n", "n integer", "n <= 99"])
    np.testing.assert_allclose(function([5, 3], [5, 5]), [0, 2 * np.log(2)])
    with pytest.raises(ValueError, match=r"x = 6.0, n = 5.0 .* needs x <= n"):
        function([6], [5])
    with pytest.raises(ValueError, match="n to be an integer"):
        function([1], [2.5])


def test_the_domain_narrows_to_where_the_formula_is_real():
    function = numeric(sp.erfinv(1 - p), [p])
    assert function([1e-30])[0] == pytest.approx(8.148616223169865, rel=1e-15)
    with pytest.raises(ValueError, match="needs p > 0"):
        function([-1])


def test_a_missed_bound_is_refused_with_its_region():
    with pytest.raises(BoundMissed, match=r"misses the bound of 0.01 units at .* <= x <= "):
        numeric(3 * x, [x], ["1 < x < 2"], bound=0.01)
    assert not numeric(3 * x, [x], ["1 < x < 2"], bound=0.01, strict=False).certificate.passed


def test_short_sums_and_derivatives_are_spelt_out():
    function = numeric(sp.Sum(x**n, (n, 0, 3)) + sp.Derivative(x**2, x), [x], ["0 < x < 9"])
    assert function([2]) == [19]


def test_an_argument_may_have_the_name_of_a_constant():
    assert numeric("pi/e", "pi, e", ["0 < e < 1"])(3, 0.25) == 12
    assert numeric("2*pi", assume="0 < pi < 1")(0.25) == 0.5


@pytest.mark.parametrize(
    ("expr", "args", "assume", "message"),
    [
        (x + y, [x], [], "y"),
        (x, [x, x], [], "twice"),
        (x, [x], ["x > 1", "x < 0"], "no point"),
        (sp.Add(*(sp.sin(k * x) for k in range(1, 400))), [x], [], "more than"),
    ],
)
def test_bad_input(expr, args, assume, message):
    with pytest.raises(InputError, match=message):
        numeric(expr, args, assume)
