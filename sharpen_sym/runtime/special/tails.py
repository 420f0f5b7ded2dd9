"""The incomplete gamma and beta functions, their logarithms, gamma's inverses, and Hurwitz's zeta.

These are portable kernels: export runs them on symbols to print them in other languages, with their
docstrings. So nothing branches on a value: `where(c, a, b)` computes both a and b, and picks one.

A *tail* is the probability below x (`side` is -1) or above it (`side` is 1), and a and b are the
*shapes*. The smaller tail is a density times a ratio of ordinary size. For example, for x below a,
gammainc(a, x) = poisson_mass(a, x) * gamma_ratio(a, x), and gammaincc is 1 minus that.

In the logarithm of the variable that ratio is the integral of a smooth, falling function, which one
Gauss rule gives for any shape. The rule runs from 0 to `reach`, where the integrand's logarithm has
fallen by `DEPTH`. A few steps of Newton's method find that point.

Each beta function takes y = 1 - x too, which holds the digits where x is close to 1.
"""

from math import inf, nan

from sharpen_sym.runtime.primitives import gamma, lgamma, sqrt, where
from sharpen_sym.runtime.special.coefficients import BERNOULLI, GAUSS
from sharpen_sym.runtime.special.elementary import exp, expm1, log, log1p, power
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


# 0.36787944117144233 is 1/e.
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


# The first guess is `low` if that is close to 0, else `small` for a < 1, else `large`.
# -0.5772156649 is the limit of lgamma(1 + a)/a at 0.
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
