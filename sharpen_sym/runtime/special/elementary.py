"""Elementary functions without branches or calls, so that loops vectorise.

Each of exp, log, sin and atan reduces its argument to a small range, and evaluates a polynomial
from `coefficients` there. For example, exp(x) = 2**k exp(r), with k whole and r = x - k log 2.
`where(c, a, b)` computes both a and b, and picks one. `fma(a, b, c)` is a*b + c, rounded once.

The bit operations use the layout of a float: a sign bit, 11 bits (0x7FF) that hold the exponent
plus 1023, and 52 bits of fraction. A `tiny` (subnormal) number is first scaled by 2**54.
"""

from math import copysign, inf, nan, pi

from sharpen_sym.runtime.primitives import (
    floor,
    fma,
    from_bits,
    polynomial,
    rint,
    sqrt,
    to_bits,
    where,
)
from sharpen_sym.runtime.special.coefficients import ATAN, COS, EXP, LOG, SIN

LN2, LOG2_E = 0.6931471805599453, 1.4426950408889634
# The first has 32 bits, so that its product with an exponent is exact.
LN2_HIGH, LN2_LOW = 0.6931471803691238, 1.9082149292705877e-10
SMALLEST_NORMAL = 2.0**-1022
_ONE_BITS, _ROOT_HALF_BITS, _FRACTION = 1023 << 52, 0x3FE6A09E667F3BCD, 2**52 - 1


def power_of_two(k: float) -> float:
    """For whole k from -1022 to 1023."""
    # Adding 2**52 puts k + 1023 in the lowest bits, which are then shifted to the exponent.
    return from_bits((to_bits(k + (2.0**52 + 1023)) & 0x7FF) << 52)


def _octave(bits: int, tiny: bool) -> float:
    """The exponent in a float's bits. Only the newest CPUs can convert a vector of integers."""
    # The 11 bits become the fraction of 2**52, so `field` is 2**52 plus their value.
    field = from_bits(bits >> 52 & 0x7FF | (1023 + 52) << 52)
    return field - where(tiny, 2.0**52 + 1023 + 54, 2.0**52 + 1023)


def exponent(x: float) -> float:
    """floor(log2|x|)."""
    tiny = abs(x) < SMALLEST_NORMAL
    return where(x == 0, -inf, _octave(to_bits(where(tiny, x * 2.0**54, x)), tiny))


def mantissa(x: float) -> float:
    """x over 2**exponent(x)."""
    bits = to_bits(where(abs(x) < SMALLEST_NORMAL, x * 2.0**54, x))
    return where((x != 0) & (abs(x) < inf), from_bits(bits & ~(0x7FF << 52) | 1023 << 52), x)


def product_error(a: float, b: float) -> float:
    """What rounding takes from a*b."""
    return fma(a, b, -(a * b))


def _reduced_exp(x: float, low: float) -> tuple[float, float]:
    """k and m with exp(x + low) = 2**k (1 + m)."""
    x = where(x < -746, -746.0, where(x > 710, 710.0, x))  # Beyond these, exp is 0 or inf.
    k = rint(x * LOG2_E)
    r = fma(-k, LN2_LOW, fma(-k, LN2_HIGH, x)) + low
    return k, fma(r * r, polynomial(r, EXP), r)


def _exp_of_sum(x: float, low: float) -> float:
    k, m = _reduced_exp(x, low)
    half = rint(k * 0.5)
    return (1 + m) * power_of_two(half) * power_of_two(k - half)


def exp(x: float) -> float:
    return _exp_of_sum(x, -0.0)  # the one number whose addition costs nothing


def expm1(x: float) -> float:
    k, m = _reduced_exp(where(x < -40, -40.0, x), -0.0)
    half = power_of_two(k - 1)
    return where(k == 0, m, 2 * fma(half, m, half - 0.5))


def _reduced_log(x: float) -> tuple[float, float, float]:
    """k, f and a small rest with log(x) = k LN2_HIGH + f + rest, for finite x > 0."""
    tiny = x < SMALLEST_NORMAL
    # Write x = 2**k (1 + f), with 1 + f between sqrt(1/2) and sqrt(2).
    bits = to_bits(where(tiny, x * 2.0**54, x)) + (_ONE_BITS - _ROOT_HALF_BITS)
    k, f = _octave(bits, tiny), from_bits((bits & _FRACTION) + _ROOT_HALF_BITS) - 1
    s = f / (2 + f)
    return k, f, fma(s, fma(s * s, polynomial(s * s, LOG), -f), k * LN2_LOW)


def _at_ends(x: float, logarithm: float) -> float:
    return where(x > 0, where(x < inf, logarithm, inf), where(x == 0, -inf, nan))


def log(x: float) -> float:
    k, f, rest = _reduced_log(x)
    return _at_ends(x, fma(k, LN2_HIGH, f + rest))


def log1p(x: float) -> float:
    u = 1 + x
    k, f, rest = _reduced_log(u)
    return _at_ends(u, fma(k, LN2_HIGH, f + (rest + (x - (u - 1)) / u)))


def power(x: float, y: float) -> float:
    # exp(y log|x|), with the rounding errors of the logarithm and the product carried along.
    k, f, rest = _reduced_log(abs(x))
    high = fma(k, LN2_HIGH, f)
    low = rest + (fma(k, LN2_HIGH, -high) + f)
    logarithm = _at_ends(abs(x), high + low)
    product = where((y == 0) | (x == 1), 0.0, y * logarithm)
    rest = fma(y, (high - logarithm) + low, fma(y, logarithm, -product))
    size = _exp_of_sum(product, where(abs(rest) < 1e-9, rest, 0.0))
    signed = where(rint(y * 0.5) == y * 0.5, size, -size)
    return where(x < 0, where(rint(y) == y, signed, nan), size)


# Circular and hyperbolic functions.

NEAR = 2.0**40  # the functions that end in `_near` are right only below this
# pi/2 as a sum of three floats.
_HALF_PI = (1.5707963267948966, 6.123233995736766e-17, -1.4973849048591698e-33)


def _quadrant(x: float) -> tuple[float, float, float]:
    """k, sin(r) and cos(r), with x = k pi/2 + r."""
    k = rint(x * (2 / pi))
    r = fma(-k, _HALF_PI[2], fma(-k, _HALF_PI[1], fma(-k, _HALF_PI[0], x)))
    return k, fma(r * (r * r), polynomial(r * r, SIN), r), fma(r * r, polynomial(r * r, COS), 1.0)


def _turned(k: float, sine: float, cosine: float) -> float:
    """sin(k pi/2 + r), from sin(r) and cos(r)."""
    half = floor(k * 0.5)
    value = where(half == k * 0.5, sine, cosine)
    return where(floor(half * 0.5) == half * 0.5, value, -value)


def sin_near(x: float) -> float:
    k, sine, cosine = _quadrant(x)
    return _turned(k, sine, cosine)


def cos_near(x: float) -> float:
    k, sine, cosine = _quadrant(x)
    return _turned(k + 1, sine, cosine)


def tan_near(x: float) -> float:
    k, sine, cosine = _quadrant(x)
    even = floor(k * 0.5) == k * 0.5
    return where(even, sine, -cosine) / where(even, cosine, sine)


def atan2(y: float, x: float) -> float:
    steep = abs(y) > abs(x)
    t = where(steep, abs(x), abs(y)) / where(steep, abs(y), abs(x))
    t = where(abs(x) == abs(y), where(x == 0, 0.0, 1.0), t)
    angle = fma(t * (t * t), polynomial(fma(t, t, -0.5), ATAN), t)
    angle = where(steep, _HALF_PI[0] - (angle - _HALF_PI[1]), angle)
    angle = where(x < 0, pi - (angle - 2 * _HALF_PI[1]), angle)
    return where(y < 0, -angle, angle)


def atan(x: float) -> float:
    return atan2(x, 1.0)


def asin(x: float) -> float:
    return atan2(x, sqrt(fma(-x, x, 1.0)))


def acos(x: float) -> float:
    return atan2(sqrt(fma(-x, x, 1.0)), x)


def sinh(x: float) -> float:
    # By the half angle, since exp(x) overflows before sinh(x) does.
    t = expm1(where(abs(x) > 720, 360.0, abs(x) * 0.5))
    fall = 1 / (t + 1)
    return copysign(fma(t, fall, t) * ((t + 1 + fall) * 0.5), x)


def cosh(x: float) -> float:
    root = exp(abs(x) * 0.5)
    return fma(root * 0.5, root, 0.5 / (root * root))


def tanh(x: float) -> float:
    t = expm1(-2 * abs(x))
    return copysign(t / (t + 2), x)


def _log_of_double(x: float, excess: float) -> float:
    """log(1 + excess), where 1 + excess is 2x for large x, and so may overflow."""
    return log1p(where(x > 1e17, x, excess)) + where(x > 1e17, LN2, 0.0)


def asinh(x: float) -> float:
    return copysign(_log_of_double(abs(x), abs(x) + x * x / (1 + sqrt(fma(x, x, 1.0)))), x)


def acosh(x: float) -> float:
    return _log_of_double(x, where(x < 1, nan, (x - 1) + sqrt(fma(x, x, -1.0))))


def atanh(x: float) -> float:
    return copysign(0.5 * log1p(2 * abs(x) / (1 - abs(x))), x)
