"""Special functions of floats (erf, gamma, digamma, Lambert's W) and helpers for rounding errors.

A *kernel* is a function that a compiled formula may call. These are *portable*: export, which
writes a formula as source code, also prints them in each language that lacks them.

Export runs them on symbols to learn what they compute. So they have no branches or loops that
depend on a value, and call only each other and the operations listed in `export.ir.graph`. It also
copies their docstrings and end-of-line comments. `where(c, a, b)` computes both a and b, and picks
one. `polynomial(x, TABLE)` evaluates a table of `coefficients`, which says what each one fits.
To let formulas call a new kernel, list it in `runtime.kernels`.
"""

from math import copysign, inf, nan, pi, sin, tan

from sharpen_sym.runtime.primitives import floor, fmod, polynomial, rint, sqrt, where
from sharpen_sym.runtime.special.coefficients import (
    DIGAMMA,
    ERF,
    ERFCINV,
    ERFCX,
    EXP_REST,
    LOG_REST,
    STIRLING,
)
from sharpen_sym.runtime.special.elementary import (
    LN2,
    LN2_HIGH,
    LN2_LOW,
    LOG2_E,
    exp,
    expm1,
    exponent,
    log,
    log1p,
    power,
    power_of_two,
    product_error,
)

ROOT_HALF, ROOT_TWO_PI = 0.7071067811865476, 2.5066282746310007


def maximum(a: float, b: float) -> float:
    """The larger, or NaN if either is."""
    return where(a > b, a, where(a <= b, b, nan))


def minimum(a: float, b: float) -> float:
    """The smaller, or NaN if either is."""
    return where(a < b, a, where(a >= b, b, nan))


def sign(x: float) -> float:
    """-1, 0 or 1."""
    return where(x > 0, 1.0, where(x < 0, -1.0, x))


def floored_mod(x: float, y: float) -> float:
    """The remainder that has the sign of y."""
    return where(sign(fmod(x, y)) * y < 0, fmod(x, y) + y, fmod(x, y))


def with_sign(x: float, y: float) -> float:
    """|x| with the sign of y."""
    return where(y < 0, -abs(x), abs(x))


# 134217729 is 2^27 + 1, which splits a float into two halves whose products are exact.
def split_product_error(a: float, b: float) -> float:
    """What rounding takes from a*b, by Dekker's method."""
    a_high = a * 134217729 - (a * 134217729 - a)
    b_high = b * 134217729 - (b * 134217729 - b)
    a_low, b_low = a - a_high, b - b_high
    return a_high * b_high - a * b + a_high * b_low + a_low * b_high + a_low * b_low


def finite(x: float) -> float:
    """x, or 0 in place of an infinity or NaN."""
    return where(abs(x) < inf, x, 0.0)


def scale(x: float, k: float) -> float:
    """x 2^k, for whole k of any size."""
    k = where(k > -3000, where(k < 3000, k, 3000.0), -3000.0)
    third = rint(k * (1 / 3))
    return x * power_of_two(third) * power_of_two(third) * power_of_two(k - 2 * third)


def octaves(x: float) -> float:
    """The whole k for which exp(x)/2^k is close to 1."""
    return rint(where(abs(x) > 1.2e308, copysign(1.2e308, x), x) * LOG2_E)


def octave_rest(x: float) -> float:
    """x - octaves(x) log 2. Where rounding spoils that, one ulp of x is worth more."""
    rest = x - octaves(x) * LN2_HIGH - octaves(x) * LN2_LOW
    return where(abs(rest) > 1, 0.0, rest)


def sum_error(a: float, b: float) -> float:
    """What rounding takes from a + b."""
    part = (a + b) - a
    return (a - ((a + b) - part)) + (b - part)


def log_error(x: float, rough: float) -> float:
    """log(x) - rough, where rough is close to log(x)."""
    k = rint(rough * LOG2_E)
    f = scale(x, -k) - 1
    s = f / (2 + f)
    s_low = ((f - s * (2 + f)) - product_error(s, 2 + f) - s * sum_error(2.0, f)) / (2 + f)
    cube = s * s * s
    term = cube * (2 / 3)
    cube_low = product_error(s * s, s) + s * product_error(s, s)
    term_low = ((2 * cube - 2 * term) - term + 2 * cube_low) / 3
    rest = cube * (s * s) * polynomial(s * s, LOG_REST) + 2 * s_low * (1 + s * s * (1 + s * s))
    return ((k * LN2_HIGH - rough + 2 * s) + term) + (rest + term_low + k * LN2_LOW)


def exp_rest(x: float) -> float:
    """(exp(x) - 1 - x)/x^2."""
    return where(abs(x) < 1, polynomial(x, EXP_REST), (expm1(x) - x) / x / x)


def log_rest(x: float) -> float:
    """(x - log(1 + x))/x^2."""
    s = x / (2 + x)
    near = (1 - s / (2 + x) * (2 / 3 + s * s * polynomial(s * s, LOG_REST))) / (2 + x)
    return where(abs(s) < 0.17, near, (x - log1p(x)) / x / x)


def binary_exponent(x: float) -> float:
    """About floor(log2|x|)."""
    return where(abs(x) <= 0, -inf, floor(log(abs(x)) * LOG2_E))


def significand(x: float) -> float:
    """x over 2 to its binary exponent."""
    return scale(x, -exponent(x))


def exp_square(x: float, factor: float) -> float:
    """exp(factor x^2) for a factor of 1 or -1, without the error of squaring."""
    return exp(factor * (x * x)) * (1 + factor * where(abs(x) < 40, product_error(x, x), 0.0))


def erfcx_abs(x: float) -> float:
    """exp(x^2) erfc(|x|)."""
    return polynomial(1 - 8 / (abs(x) + 4), ERFCX) / (abs(x) + 0.75)


def erfcx(x: float) -> float:
    """exp(x^2) erfc(x)."""
    return where(x < 0, 2 * exp_square(x, 1.0) - erfcx_abs(x), erfcx_abs(x))


def erfc(x: float) -> float:
    """The complementary error function."""
    tail = erfcx_abs(x) * exp_square(x, -1.0)
    return where(abs(x) < 0.5, 1 - x * polynomial(x * x, ERF), where(x < 0, 2 - tail, tail))


def erf(x: float) -> float:
    """The error function."""
    tail = erfcx_abs(x) * exp(-(x * x))
    return where(abs(x) < 1, x * polynomial(x * x, ERF), copysign(1 - tail, x))


def log_ndtr(x: float) -> float:
    """The logarithm of the standard normal distribution function."""
    ratio = erfcx_abs(x * ROOT_HALF) / 2
    return where(x < 0, log(ratio) - x * (x / 2), log1p(-ratio * exp(-(x * (x / 2)))))


def tail_quantile(depth: float) -> float:
    """erfcinv(exp(-depth)), for depth from 0 to 745."""
    s = sqrt(depth + LN2)
    return where(depth > 746, inf, depth / (s + 0.25) * polynomial(1 / (s + 3) - 5 / 32, ERFCINV))


def erfcinv(p: float) -> float:
    """The inverse of erfc."""
    return copysign(tail_quantile(-log(where(p > 1, 2 - p, p))), 1 - p)


def erfinv(x: float) -> float:
    """The inverse of erf."""
    return copysign(tail_quantile(-log1p(-abs(x))), x)


def stirling_series(x: float) -> float:
    """The error of Stirling's formula, for x >= 1."""
    return polynomial(1 / (x + 1) - 0.25, STIRLING) / x


def stirling_error(x: float) -> float:
    """log gamma(x) - (x - 1/2) log x + x - log(2 pi)/2."""
    step = (x + 0.5) * (log1p(x) - log(x)) - 1
    return stirling_series(where(x < 1, x + 1, x)) + where(x < 1, step, 0.0)


def large_gamma(x: float) -> float:
    """gamma(x) for x > 1, in halves that do not overflow."""
    root = power(x, x / 2 - 0.25) * exp(-x / 2)
    return where(x > 172, inf, root * exp(stirling_error(x)) * ROOT_TWO_PI * root)


def any_gamma(x: float) -> float:
    """gamma(x), where the language's own loses digits."""
    large = large_gamma(where(x < 0, 1 - x, where(x < 1, x + 1, x)))
    sine = sin(pi * (x - rint(x))) * (1 - 2 * abs(rint(x) - 2 * rint(rint(x) / 2)))
    return where(x < 0, pi / sine / large, where(x < 1, large / x, large))


# 0.4189385332046727 is (log(2 pi) - 1)/2.
def log_gamma(x: float) -> float:
    """log|gamma(x)|, where the language's own loses digits."""
    stirling = (x - 0.5) * (log(x) - 1) + (stirling_error(x) + 0.4189385332046727)
    return where(x < 8, log(abs(any_gamma(x))), stirling)


def inverse_tanh(x: float) -> float:
    """atanh(x), where the language's own loses digits."""
    return copysign(log1p(2 * abs(x) / (1 - abs(x))) / 2, x)


def digamma_gap(x: float) -> float:
    """log(x) - digamma(x)."""
    large = where(x < 1, x + 1, x)
    step = 1 / x - (log1p(x) - log(x))
    return polynomial(1 / (large + 1) - 0.25, DIGAMMA) / large + where(x < 1, step, 0.0)


def digamma(x: float) -> float:
    """The derivative of log gamma(x)."""
    y = where(x < 0, 1 - x, x)
    return log(y) - digamma_gap(y) - where(x < 0, pi / tan(pi * (x - rint(x))), 0.0)


def lambert_step(u: float, v: float) -> float:
    """One step of Halley's method towards v - log(1 + v) = u."""
    newton = (v - log1p(v) - u) * (1 + 1 / v)
    return v - newton / (1 - newton / v / (2 + 2 * v))


def lambert_gap(u: float) -> float:
    """-1 - W(-exp(-1 - u)) on the lower branch: the v >= 0 with v - log(1 + v) = u."""
    s = sqrt(2 * u)
    near = s * polynomial(s, (1.0, 1 / 3, 1 / 36, -1 / 270, 1 / 4320, 1 / 17010, -139 / 5443200))
    guess = where(u < 3, near, u + log(u) * (1 + 1 / u) + 1.9 / u)
    return where(
        (s < 0.02) | (u > 1e300), where(u < 3, near, u), lambert_step(u, lambert_step(u, guess))
    )


# The branch starts at x = -1/e = -0.3678..., and `near` is the series about that point.
# Elsewhere, three steps of Halley's method refine the first guess.
def lambert(x: float) -> float:
    """The principal branch of Lambert's W."""
    s = sqrt(2 * maximum(2.718281828459045 * x + 1, 0.0))
    near = polynomial(s, (-1.0, 1.0, -1 / 3, 11 / 72, -43 / 540, 769 / 17280, -221 / 8505))
    w = where(x < -0.25, near, log1p(x) * (1 - log1p(log1p(x)) / (2 + log1p(x))))
    for _ in range(3):
        miss = w - x * exp(-w)
        w = w - miss / (w + 1 - (w + 2) * miss / (2 * w + 2))
    return where(x < -0.3678794411714425, nan, where(s < 0.005, near, w))
