"""Modified Bessel functions, helpers for log densities, and the truncated normal and noncentral χ².

These are portable kernels: export runs them on symbols to print them in other languages, with their
docstrings and end-of-line comments. So nothing branches on a value: `where(c, a, b)` computes both
a and b, and picks one.

The Bessel functions of order v and the noncentral density have two methods: `near` for small v and
x, and `far`, by Debye's expansion, from `LARGE` on. Their `log_` forms take the log of the value,
unless it is close to underflow or overflow (1e-290, 1e290). Then they work in logs throughout.

The helpers have few steps, so that the source for a log density is short. The kernels for the
standard normal distribution between a and b take the width b - a too, which holds the digits where
the ends are close. In those, `near` is the distance from 0 to the nearer end, negated if 0 lies
between the ends. `aside` is the result by a Gauss rule from that end, and `across` the closed form.
"""

import math
from math import inf, nan, pi, sin

from sharpen_sym.runtime.primitives import gamma, lgamma, polynomial, rint, sqrt, where
from sharpen_sym.runtime.special.coefficients import DEBYE, GAMMA_EVEN, GAMMA_ODD, GAUSS, GOSPER
from sharpen_sym.runtime.special.elementary import LN2, exp, expm1, log, log1p, power
from sharpen_sym.runtime.special.portable import (
    ROOT_HALF,
    ROOT_TWO_PI,
    erf,
    exp_rest,
    log_rest,
    maximum,
    minimum,
    stirling_series,
    sum_error,
)
from sharpen_sym.runtime.special.tails import DEPTH, log_ratio

# Modified Bessel functions, scaled by exp(-|x|) and exp(x), and their logs.

LARGE = 25.0  # Debye's expansion holds once the order or the argument is this large


def half_radius(v: float, x: float) -> float:
    """sqrt(v^2 + x^2)/2."""
    high = maximum(abs(v), x)
    return high / 2 * sqrt((v / high) * (v / high) + (x / high) * (x / high))


def debye_factor(v: float, x: float, side: float) -> float:
    """What multiplies the exponential: side is 1 for I, and -1 for K."""
    half = half_radius(v, x)
    p, total = v / 2 / half, 0 * x
    for terms in DEBYE:
        total = polynomial(p * p, terms) + total * (side / 2 / half)
    return total / sqrt(half) * where(side > 0, 0.5 / sqrt(pi), 0.5 * sqrt(pi))


def debye_exponent(v: float, x: float) -> float:
    """sqrt(v^2 + x^2) - x - v asinh(v/x), for v >= 0."""
    lead = v / 2 / (half_radius(v, x) + x / 2)
    t = v / x * (1 + lead)
    return v * (lead - where(t < inf, log1p(t), log(v) - log(x) + LN2))


def bessel_series(v: float, x: float) -> float:
    """I_v(x) gamma(v + 1)/(x/2)^v."""
    total = 1 + 0 * x
    for k in range(42, 0, -1):
        total = 1 + total * (x / (2 * k)) * (x / 2 / (v + k))
    return total


def ive(v: float, x: float) -> float:
    """exp(-|x|) I_v(x), for an order that is whole or above -1."""
    v, z = where(abs(v - rint(v)) > 0, v, abs(v)), abs(x)
    order = minimum(maximum(v, -0.5), LARGE)
    factorial = where(
        v < 1, gamma(1 + where(v > -1, minimum(v, 1.0), 0.0)), v * gamma(maximum(order, 1.0))
    )
    root = power(z, v / 2)
    near = root / factorial * power(2.0, -v) * bessel_series(v, z) * exp(-z) * root
    far = exp(debye_exponent(abs(v), z)) * debye_factor(v, z, 1.0)
    size = where(v * v + z * z < LARGE * LARGE, near, far)
    return where(v > -1, size * where(x < 0, power(-1.0, v), 1.0), nan)


def log_ive(v: float, x: float) -> float:
    """The logarithm of ive."""
    value, order = ive(v, x), abs(v)
    near = order * (log(x) - LN2) - lgamma(order + 1)
    far = debye_exponent(order, x) + log(debye_factor(v, x, 1.0))
    return where(value < 1e-290, where(order < LARGE, near, far), log(value))


def temme_series(m: float, x: float, step: float) -> float:
    """(x/2)^step K_(m + step)(x), for |m| <= 1/2, x <= 1 and a step of 0 or 1."""
    odd, even = polynomial(m * m, GAMMA_ODD), polynomial(m * m, GAMMA_EVEN)
    depth, rise = LN2 - log(x), power(x, -m) * power(2.0, m)
    t = m * depth
    spread = where(
        abs(t) < 1, depth * (1 + t * (exp_rest(t) - exp_rest(-t)) / 2), (rise - 1 / rise) / (2 * m)
    )
    f = where(abs(m) < 1e-9, 1.0, pi * m / sin(pi * m)) * (
        odd * (rise + 1 / rise) / 2 + even * spread
    )
    p, q = rise / (2 * (even - m * odd)), 1 / (2 * rise * (even + m * odd))
    weight, total = 1 + 0 * x, where(step > 0, p, f)
    for k in range(1, 11):
        f, p, q = (k * f + p + q) / (k * k - m * m), p / (k - m), q / (k + m)
        weight = weight * x * x / (4 * k)
        total = total + weight * where(step > 0, p - k * f, f)
    return total


def bessel_integral(v: float, x: float) -> float:
    """exp(x) K_v(x), for |v| <= 3/2 and x from 1 to LARGE, by the trapezoid rule."""
    step = 0.15625 / where(x < 9, 1.0, 2.0)
    total = 0 * x
    for k in range(30, 0, -1):
        bend = x * expm1(k * step) * -expm1(-k * step) / 2
        total = total + exp(-bend) * (exp(v * (k * step)) + exp(-v * (k * step)))
    return step * (total + 1) / 2


def kve(v: float, x: float) -> float:
    """exp(x) K_v(x)."""
    v = abs(v)
    m = v - rint(v)
    last = where(x < 1, temme_series(m, x, 0.0) * exp(x), bessel_integral(m, x))
    near = where(x < 1, temme_series(m, x, 1.0) * exp(x) * 2 / x, bessel_integral(m + 1, x))
    for k in range(1, int(LARGE) + 1):
        last, near = where(k <= rint(v), near, last), last + 2 * (m + k) / x * near
    far = exp(-debye_exponent(v, x)) * debye_factor(v, x, -1.0)
    return where(x > 0, where(v * v + x * x < LARGE * LARGE, last, far), nan)


def log_kve(v: float, x: float) -> float:
    """The logarithm of kve."""
    value, order = kve(v, x), abs(v)
    near = lgamma(maximum(order, 0.5)) - LN2 - order * (log(x) - LN2)
    far = log(debye_factor(v, x, -1.0)) - debye_exponent(order, x)
    return where(value > 1e290, where(order < LARGE, near, far), log(value))


# Densities: short helpers, the truncated normal, the noncentral chi-squared.

small_gamma = math.gamma  # up to 10, where R's is accurate too


def stirling_factor(x: float) -> float:
    """x!/(x/e)^x: as defined for small x, and as sqrt(2 pi (x + 1/6 + ...)) for large."""
    series = polynomial(1 / x, GOSPER)
    return where(x < 7, small_gamma(x + 1) * exp(x) / power(x, x), ROOT_TWO_PI * sqrt(x + series))


# 0.08106146679532726 is 1 - log(2 pi)/2.
def stirling_factor_by_series(x: float) -> float:
    """x!/(x/e)^x: 1 at 0, and about sqrt(2 pi x) beyond 1."""
    y = where(x < 1, x + 1, x)  # the series holds from 1 up
    series = stirling_series(y)
    small = where(x > 0, exp((x + 0.5) * log(y) - x * log(x) + (series - 0.08106146679532726)), 1.0)
    return where(x < 1, small, ROOT_TWO_PI * sqrt(x) * exp(series))  # one step down, or directly


def count_deviance(n: float, gap: float, u: float, v: float) -> float:
    """gap - n log(mean/n), for a count n and its mean u v = n + gap."""
    matters, near = gap < 1e290 * n, gap > -0.5 * n
    in_range = u * v > 1e-290 * (1 + n)
    far = where(in_range, log(u * v / n), log(u) - log(n) + log(v))  # the ratio may underflow
    log_ratio = where(near, log1p(gap / n), far)  # near the mode, or the far tail
    return where(matters, n * (gap / n - log_ratio), gap)  # n = 0: the limit


def log1p_exp(x: float) -> float:
    """log(1 + exp(x))."""
    return where(x > 0, x + log1p(exp(-x)), log1p(exp(x)))  # exp(x) may overflow


def log1m_exp(x: float) -> float:
    """log(1 - exp(x))."""
    return where(x > -0.7, log(-expm1(x)), log1p(-exp(x)))  # near 0, or the far tail


def log_sum_exp(a: float, b: float) -> float:
    """log(exp(a) + exp(b))."""
    return where(a > b, a + log1p(exp(b - a)), b + log1p(exp(a - b)))  # from the larger


def normal_reach(a: float, width: float) -> float:
    """How far beyond a >= -1 the density matters, at most the width."""
    depth = DEPTH + 8
    return minimum(width, where(a < 1e9, 2 * depth / (a + sqrt(a * a + 2 * depth)), depth / a))


def normal_moment(a: float, reach: float, centre: float, order: float) -> float:
    """The integral of (t - centre)^order phi(a + reach t)/phi(a) over 0 < t < 1, up to order 2."""
    total = 0 * a
    for node, weight in GAUSS:
        factor = where(order > 0, node - centre, 1.0) * where(order > 1, node - centre, 1.0)
        total = total + weight * factor * exp(-reach * node * (a + reach * node / 2))
    return total


def normal_mass(a: float, b: float, width: float) -> float:
    """(Phi(b) - Phi(a)) exp(m^2/2), where m is the point between a and b that is nearest 0."""
    near = maximum(minimum(a, b), -maximum(a, b))
    reach = normal_reach(near, abs(width))
    aside = reach * normal_moment(near, reach, 0.0, 0.0) / ROOT_TWO_PI
    across = (erf(b * ROOT_HALF) - erf(a * ROOT_HALF)) / 2
    return where(near < 0, across, where(width < 0, -aside, aside))


def normal_mean(a: float, b: float, width: float) -> float:
    """(phi(a) - phi(b))/(Phi(b) - Phi(a))."""
    near, middle = maximum(minimum(a, b), -maximum(a, b)), a / 2 + b / 2
    reach, drop = normal_reach(near, abs(width)), abs(width * middle)
    mass = normal_moment(near, reach, 0.0, 0.0)
    narrow = abs(middle) * (1 - drop * exp_rest(-drop)) / mass
    aside = where((drop < 1) & (reach >= abs(width)), narrow, -expm1(-drop) / mass / reach)
    across = -expm1(-drop) * exp(-near * near / 2)
    size = where(near < -1, across / ROOT_TWO_PI / abs(normal_mass(a, b, width)), aside)
    return where(middle < 0, -size, where(middle > 0, size, 0 * middle))


def normal_variance(a: float, b: float, width: float) -> float:
    """The variance of a standard normal variable that lies between a and b."""
    near = maximum(minimum(a, b), -maximum(a, b))
    reach = normal_reach(near, abs(width))
    mass = normal_moment(near, reach, 0.0, 0.0)
    centre = normal_moment(near, reach, 0.0, 1.0) / mass
    aside = normal_moment(near, reach, centre, 2.0) / mass * reach * reach
    ends = (a * exp(-a * a / 2) - b * exp(-b * b / 2)) / ROOT_TWO_PI / normal_mass(a, b, width)
    mean = normal_mean(a, b, width)
    return where(near < -1, 1 + ends - mean * mean, aside)


def noncentral_exponent(k: float, x: float, lam: float) -> float:
    """The exponent at the saddle point r, as two terms of one sign that vanish at r = 1."""
    v = k / 2 - 1
    quarter = v / 4 + half_radius(v, sqrt(x) * sqrt(lam)) / 2
    high, low = maximum(k, lam), minimum(k, lam)
    excess = ((x - high) / 4 - low / 4) + (sum_error(x, -high) / 4 + 0.5)
    d = excess / (quarter + lam / 4)
    log_r = where(x < 1, log_ratio(x, quarter) - 2 * LN2, log_ratio(x / 4, quarter))
    fall = where(abs(d) < 0.5, v * d * d * log_rest(d), v * (d - log_r))
    return -(lam * d * (d / 2) + fall)


def noncentral_series(k: float, x: float, lam: float) -> float:
    """The Poisson mixture after its first term, over the second."""
    total = 1 + 0 * x
    for j in range(42, 1, -1):
        total = 1 + total * (x / (2 * j)) * (lam / (k + (2 * j - 2)))
    return total


def noncentral_density(k: float, x: float, lam: float) -> float:
    """With k degrees of freedom and noncentrality lam."""
    n, z = minimum(k / 2, 2 * LARGE), sqrt(x) * sqrt(lam)
    rest = lam / 4 * noncentral_series(k, x, lam)
    # Each factor that could leave the range of floats comes in two halves.
    root = power(minimum(x, 9e3), where(n < 1, n, n - 1) / 2) * exp(-x / 4) * exp(-lam / 4)
    small = (k / x / 2 * root + rest * root) * root
    small = where(k / x < inf, small, k * root / sqrt(x) / 2 * (root / sqrt(x)))
    large = (1 + x * rest / n) / gamma(maximum(n, 1.0)) * root * root
    near = where(n < 1, small / gamma(1 + minimum(n, 1.0)), large) * power(2.0, -n)
    far = exp(noncentral_exponent(k, x, lam)) * debye_factor(k / 2 - 1, z, 1.0) / 2
    value = where(
        (k / 2 - 1) * (k / 2 - 1) + z * z < LARGE * LARGE, where(root > 0, near, 0.0), far
    )
    return where((k > 0) & (x > 0) & (lam >= 0), value, nan)


def log_noncentral_density(k: float, x: float, lam: float) -> float:
    """The logarithm of noncentral_density."""
    value, v, z = noncentral_density(k, x, lam), k / 2 - 1, sqrt(x) * sqrt(lam)
    mixture = log(k + z * z / 2 * noncentral_series(k, x, lam)) - lgamma(k / 2 + 1)
    near = v * log(x) - (v + 2) * LN2 - x / 2 - lam / 2 + mixture
    far = noncentral_exponent(k, x, lam) + log(debye_factor(v, z, 1.0) / 2)
    beyond = (value < 1e-290) | (value > 1e290)
    return where(beyond, where(v * v + z * z < LARGE * LARGE, near, far), log(value))
