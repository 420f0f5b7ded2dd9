"""The incomplete gamma functions, their logarithms and inverses. Portable kernels.

The smaller tail is a density times a ratio of ordinary size. In the logarithm of the variable
that ratio is the integral of a smooth, falling function, which one Gauss rule gives for any shape.
"""

from math import inf, nan

from sharpen_sym.runtime.primitives import gamma, lgamma, sqrt, where
from sharpen_sym.runtime.special.coefficients import BERNOULLI, GAUSS
from sharpen_sym.runtime.special.exponentials import exp, expm1, log, log1p, power
from sharpen_sym.runtime.special.portable import (
    ROOT_TWO_PI,
    erfcinv,
    exp_rest,
    finite,
    lambert,
    lambert_gap,
    log_rest,
    maximum,
    minimum,
    stirling_series,
)

DEPTH = 40.0  # an integrand is negligible once its logarithm has fallen this far
SHIFT = 24  # terms of a series, which leave a tail that falls quickly


def log_ratio(x: float, y: float) -> float:
    """log(x/y), even where x/y leaves the range of floats."""
    return where((x / y > 1e-300) & (x / y < inf), log(x / y), log(x) - log(y))


def deviance(a: float, x: float, excess: float) -> float:
    """a log(a/x) + x - a, given excess = x - a."""
    t = excess / a
    return where(abs(t) < 0.5, excess * t * log_rest(t), excess - a * log_ratio(x, a))


def poisson_mass(a: float, x: float) -> float:
    """x^a exp(-x)/gamma(a + 1)."""
    r = x / a
    # Far from the peak, the exponential of a large logarithm would lose digits.
    fall = where(abs(r - 1) < 0.5, exp(-deviance(a, x, x - a)), power(r * exp(1 - r), a))
    large = fall * exp(-stirling_series(a)) / (ROOT_TWO_PI * sqrt(a))
    return where(a < 1, power(x, a) * exp(-x) / gamma(1 + minimum(a, 1.0)), large)


def log_poisson_mass(a: float, x: float) -> float:
    """The logarithm of x^a exp(-x)/gamma(a + 1)."""
    large = -deviance(a, x, x - a) - stirling_series(a) - log(ROOT_TWO_PI * sqrt(a))
    return where(a < 1, a * log(x) - x - lgamma(1 + a), large)


def gamma_fall(slope: float, x: float, u: float) -> float:
    """slope |u| + x (exp(u) - 1 - u)."""
    return slope * abs(u) + x * u * u * exp_rest(u)


def gamma_integral(slope: float, x: float, side: float) -> float:
    """The integral of exp(-gamma_fall) from 0 to infinity on one side."""
    reach = minimum(DEPTH / slope, sqrt(2 * DEPTH / x))
    reach = where(side > 0, minimum(reach, log1p(reach + DEPTH / x)), reach)
    for _ in range(2):
        miss = gamma_fall(slope, x, side * reach) - DEPTH
        reach = reach - miss / (slope + x * abs(expm1(side * reach)))
    total = 0 * x
    for node, weight in GAUSS:
        total = total + weight * exp(-gamma_fall(slope, x, side * reach * node))
    return reach * total


def gamma_ratio(a: float, x: float) -> float:
    """A tail over poisson_mass. Below max(a, 1) the lower, else the upper, divided by a."""
    lower = x < maximum(a, 1.0)
    slope = where(lower, a - x + SHIFT, x - a)
    integral = gamma_integral(slope, x, where(lower, -1.0, 1.0))
    total = (a + SHIFT) * integral
    for n in range(SHIFT, 0, -1):
        total = 1 + total * (x / (a + n))
    return where(lower, total, integral)


def power_gap(log_x: float, a: float) -> float:
    """(1 - x^a)/a."""
    t = a * log_x
    return where(t > -1, -log_x * (1 + t * exp_rest(t)), -expm1(t) / a)


def small_upper_gamma(a: float, x: float) -> float:
    """gammaincc(a, x)/a for a and x below 1: the tail beyond 1, and a series up to there."""
    total, factor, monomial = 0 * x, 1.0, power(x, a)
    for n in range(1, 19):
        factor, monomial = -factor / n, monomial * x
        total = total + factor * (1 - monomial) / (a + n)
    beyond = gamma_integral(1 - a, 1.0, 1.0) * 0.36787944117144233
    return (power_gap(log(x), a) + total + beyond) / gamma(1 + minimum(a, 1.0))


def gamma_tail(a: float, x: float, side: float) -> float:
    """The share of the gamma law below x if side is -1, and above x if it is 1."""
    lower = x < maximum(a, 1.0)
    near = poisson_mass(a, x) * where(lower, gamma_ratio(a, x), a * gamma_ratio(a, x))
    near = finite(near)
    far = where(lower & (a < 1) & (near > 0.5), a * small_upper_gamma(a, x), 1 - near)
    return where((a > 0) & (x >= 0), where(where(lower, -side, side) > 0, near, far), nan)


def log_gamma_tail(a: float, x: float, side: float) -> float:
    """The logarithm of gamma_tail."""
    lower = x < maximum(a, 1.0)
    near = log_poisson_mass(a, x) + log(gamma_ratio(a, x)) + where(lower, 0.0, log(a))
    far = log(a) + log(small_upper_gamma(a, x))
    small = where(where(lower, -side, side) > 0, where(x > 0, near, -inf), far)
    other = gamma_tail(a, x, -side)
    # At the median of a huge shape the logarithms cancel, so the other tail serves a little beyond.
    return where(other > 0.75, small, log1p(-other))


def gammainc(a: float, x: float) -> float:
    """The regularised lower incomplete gamma function."""
    return gamma_tail(a, x, -1.0)


def gammaincc(a: float, x: float) -> float:
    """The regularised upper incomplete gamma function."""
    return gamma_tail(a, x, 1.0)


def log_gammainc(a: float, x: float) -> float:
    """The logarithm of gammainc."""
    return log_gamma_tail(a, x, -1.0)


def log_gammaincc(a: float, x: float) -> float:
    """The logarithm of gammaincc."""
    return log_gamma_tail(a, x, 1.0)


def gamma_quantile(a: float, p: float, q: float) -> float:
    """The x with the share p below it and q above it, by Newton's method in logarithms."""
    # For a tiny shape only q/a matters.
    lift = where((a < 1e-100) & (q < 1e-90), 2.0**200, 1.0)
    a, q = a * lift, q * lift
    side, depth = where(p < q, -1.0, 1.0), -log(minimum(p, q))
    log_p = where(p < q, -depth, log1p(-q))
    # It starts from the leading term of a tail, or from the normal law of the signed deviance.
    low = exp(log_p / a + where(a < 1e-8, -0.5772156649, lgamma(1 + a) / a))
    low = where(p < q, where(a < 9, power(p, 1 / a) * exp(lgamma(1 + a) / a), low), low)
    eta = side * erfcinv(2 * minimum(p, q)) * sqrt(2 / a)
    far = where(eta > 0, 1 + lambert_gap(eta * eta / 2), -lambert(-exp(-1 - eta * eta / 2)))
    large = (
        a * where(abs(eta) < 0.01, 1 + eta * (1 + eta / 3), far) * exp(-1 / (3 * a + a * eta * eta))
    )
    small = depth - lgamma(1 + a) + log(a)
    small = maximum(small - (1 - a) * log1p(abs(small)), low)
    x = where(low < 0.3, low, where(a < 1, small, large))
    most = 3 / sqrt(a + 1)
    for _ in range(5):
        tail = log_gamma_tail(a, x, side)
        step = finite(side * (tail + depth) * exp(tail - log(a) - log_poisson_mass(a, x)))
        # Close to 0 the start is exact, and a logarithm could only blur it.
        step = where((x < 1e-17) & (side < 0), 0.0, maximum(minimum(step, most), -most))
        x = x + x * expm1(step)
    # A last step without logarithms of the tail, whose rounding would be magnified.
    tail = gamma_tail(a, x, side)
    step = finite(side * (tail - minimum(p, q)) / a / poisson_mass(a, x))
    x = where((abs(step) < 1e-9) & (tail > 1e-300) & (x > 1e-300), x + x * step, x)
    return where((a > 0) & (p >= 0) & (q >= 0), where(q > 0, x, inf), nan)


def gammaincinv(a: float, p: float) -> float:
    """The inverse of gammainc."""
    return gamma_quantile(a, p, 1 - p)


def gammainccinv(a: float, q: float) -> float:
    """The inverse of gammaincc."""
    return gamma_quantile(a, 1 - q, q)


def hurwitz(s: float, x: float) -> float:
    """The sum of (x + k)^-s over k >= 0, for s > 1 and x > 0, by Euler and Maclaurin."""
    y = x + 12
    term, total = s / y, 0.5
    for k, weight in enumerate(BERNOULLI):
        total = total + weight * term
        term = term * ((s + (2 * k + 1)) / y) * ((s + (2 * k + 2)) / y)
    total = finite(power(y, 1 - s) * (1 / (s - 1) + total / y))
    for k in range(11, -1, -1):
        total = total + power(x + k, -s)
    return where((s > 1) & (x > 0), total, nan)
