"""Modified Bessel functions, scaled by exp(-|x|) and exp(x), and their logs. Portable kernels."""

from math import inf, nan, pi, sin

from sharpen_sym.runtime.primitives import gamma, lgamma, polynomial, rint, sqrt, where
from sharpen_sym.runtime.special.coefficients import DEBYE, GAMMA_EVEN, GAMMA_ODD
from sharpen_sym.runtime.special.exponentials import LN2, exp, expm1, log, log1p, power
from sharpen_sym.runtime.special.portable import exp_rest, maximum, minimum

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
