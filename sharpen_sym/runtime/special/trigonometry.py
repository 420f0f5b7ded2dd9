"""Circular and hyperbolic functions without branches or calls, so that loops vectorise."""

from math import copysign, nan, pi

from sharpen_sym.runtime.primitives import floor, fma, polynomial, rint, sqrt, where
from sharpen_sym.runtime.special.coefficients import ATAN, COS, SIN
from sharpen_sym.runtime.special.exponentials import LN2, exp, expm1, log1p

NEAR = 2.0**40  # the functions that end in `_near` are right only below this
_HALF_PI = (1.5707963267948966, 6.123233995736766e-17, -1.4973849048591698e-33)


def _quadrant(x: float) -> tuple[float, float, float]:
    """k, sin(r) and cos(r), with x = k pi/2 + r."""
    k = rint(x * (2 / pi))
    r = fma(-k, _HALF_PI[2], fma(-k, _HALF_PI[1], fma(-k, _HALF_PI[0], x)))
    return k, fma(r * (r * r), polynomial(r * r, SIN), r), fma(r * r, polynomial(r * r, COS), 1.0)


def _turned(k: float, sine: float, cosine: float) -> float:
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
