"""The incomplete beta function and its logarithm, by the method of `gamma_tails`. Portable kernels.

Each takes y = 1 - x too, which holds the digits where x is close to 1.
"""

from math import inf, nan

from sharpen_sym.runtime.primitives import sqrt, where
from sharpen_sym.runtime.special.coefficients import GAUSS
from sharpen_sym.runtime.special.exponentials import exp, expm1, log, log1p, power
from sharpen_sym.runtime.special.gamma_tails import DEPTH, SHIFT, deviance, log_ratio, power_gap
from sharpen_sym.runtime.special.portable import (
    ROOT_TWO_PI,
    exp_rest,
    finite,
    maximum,
    minimum,
    stirling_series,
)


def log_stirling_ratio(a: float) -> float:
    """The logarithm of gamma(a + 1) exp(a)/(a^a sqrt(max(a, 1))), which is between 0 and 1."""
    small = (a + 0.5) * log1p(a) - a * log(a) - 1 + stirling_series(a + 1)
    return where(a < 1, small, stirling_series(a)) + log(ROOT_TWO_PI)


def beta_peak(a: float, b: float) -> float:
    """The largest value of x^a y^b (a + b)/(a b beta(a, b))."""
    ratios = log_stirling_ratio(a + b) - log_stirling_ratio(a) - log_stirling_ratio(b)
    low, high = maximum(minimum(a, b), 1.0), maximum(maximum(a, b), 1.0)
    return exp(ratios) * sqrt(maximum(a / high + b / high, 1 / high) / low)


def beta_deviance(a: float, b: float, x: float, excess: float) -> float:
    """The deviance of a from (a + b) x, given their difference."""
    mean = a * x + b * x
    lost = (mean < 1e-300) | (mean >= inf)
    ratio = log(x) + where(b / a < inf, log1p(b / a), log(b) - log(a))
    return where(lost & (abs(excess) > a / 2), excess - a * ratio, deviance(a, mean, excess))


def log_beta_fall(a: float, b: float, x: float, y: float) -> float:
    """The logarithm of x^a y^b over its largest value."""
    excess = a * y - b * x
    return -beta_deviance(a, b, x, -excess) - beta_deviance(b, a, y, excess)


def beta_fall(a: float, b: float, x: float, y: float) -> float:
    """x^a y^b over its largest value. A power keeps the digits that a logarithm would lose."""
    share, excess = x * (1 + b / a), a * y - b * x
    far = power(share * exp(excess / a), a) * exp(-beta_deviance(b, a, y, excess))
    return where((share < 0.5) & (share > 1e-300), far, exp(log_beta_fall(a, b, x, y)))


def beta_bend(a: float, b: float, x: float, y: float, u: float) -> float:
    """(a + b) log(x exp(-y u) + y exp(x u)), in which nothing cancels."""
    rest = u * u * (y * exp_rest(-y * u) + x * exp_rest(x * u))
    t = x * y * rest
    return (a * y * x + b * x * y) * rest * where(t < 1e-17, 1.0, log1p(t) / t)


def beta_integral(a: float, b: float, x: float, y: float, slope: float) -> float:
    """The integral of exp(-slope u - beta_bend) over u > 0."""
    spread = a * y * x + b * x * y
    reach = minimum(DEPTH / slope, sqrt(2 * DEPTH / spread))
    reach = minimum(reach, 1 + log1p(reach + DEPTH / spread))
    for _ in range(3):
        miss = slope * reach + beta_bend(a, b, x, y, reach) - DEPTH
        reach = reach - miss / (slope + spread * expm1(reach) / (1 + y * expm1(reach)))
    total = 0 * x
    for node, weight in GAUSS:
        total = total + weight * exp(-slope * reach * node - beta_bend(a, b, x, y, reach * node))
    return reach * total


def beta_ratio(a: float, b: float, x: float, y: float) -> float:
    """I_x(a, b) a beta(a, b)/(x^a y^b), for x up to about the mean."""
    total = (a + SHIFT) * beta_integral(a + SHIFT, b, x, y, a * y - b * x + SHIFT * y)
    for n in range(SHIFT, 0, -1):
        total = 1 + total * ((a + (n - 1)) / (a + n) * x + b * x / (a + n))
    return total


def beta_corner(a: float, b: float, y: float, start: float) -> float:
    """The integral of t^(b - 1) (1 - t)^(a - 1) from y up to a small start, over start^b."""
    total, factor, monomial = 0 * y, 1.0, power(y / start, b)
    for n in range(1, 28):
        factor, monomial = factor * ((n - a) * start / n), monomial * (y / start)
        total = total + factor * (1 - monomial) / (b + n)
    return power_gap(log_ratio(y, start), b) + total


def small_beta_tail(a: float, b: float, x: float, y: float, logarithm: float) -> float:
    """I_x(a, b), or its logarithm, where it is not close to 1."""
    # With b < 1, the last stretch before 1 has a series of its own.
    start = 1 / (a + 4)
    corner = (b < 1) & (y < start)
    u, v = where(corner, 1 - start, x), where(corner, start, y)
    rest = a * beta_corner(a, b, y, start) * exp(-a * log1p(-start))
    ratio = beta_peak(a, b) * (beta_ratio(a, b, u, v) + where(corner, rest, 0.0))
    share = where(a / b < inf, -log1p(a / b), log(b) - log(a))
    weighted = where(a < b, ratio / (1 + a / b), where(a > 1, ratio / a * b, b / a * ratio))
    value = finite(beta_fall(a, b, u, v) * weighted) / where(a < b, 1.0, 1 + b / a)
    far = where(x > 0, log_beta_fall(a, b, u, v) + log(ratio) + share, -inf)
    return where(logarithm > 0, where(value > 1e-290, log(value), far), value)


def beta_side(a: float, b: float, x: float, y: float) -> float:
    """Above 0 where I_x(a, b) is the smaller tail, or not much the larger."""
    # A shape below 1 piles mass at its end, where the tail goes like a power.
    lower = a * log(x * (b + 1)) - log1p(a / b) + 0.7
    upper = b * log(y * (a + 1)) - log1p(b / a) + 0.7
    middle = where(x * (b + 1) < y * (a + 1), 1.0, -1.0)
    return where(middle > 0, where(a < 1, -lower, middle), where(b < 1, upper, middle))


def beta_share(a: float, b: float, x: float, y: float, logarithm: float) -> float:
    """I_x(a, b), or its logarithm if the last argument is 1."""
    direct = beta_side(a, b, x, y) > 0
    small = small_beta_tail(
        where(direct, a, b),
        where(direct, b, a),
        where(direct, x, y),
        where(direct, y, x),
        where(direct, logarithm, 0.0),
    )
    value = where(direct, small, where(logarithm > 0, log1p(-small), 1 - small))
    return where((a > 0) & (b > 0) & (x >= 0) & (y >= 0), value, nan)


def log_beta_tail(a: float, b: float, x: float, y: float) -> float:
    """The logarithm of the regularised incomplete beta function."""
    return beta_share(a, b, x, y, 1.0)
