"""The regularised incomplete beta function, by a continued fraction.

Its loop depends on the arguments, so it is not portable. `tails` has the portable version.
"""

from math import inf, nan, pi

from sharpen_sym.runtime.primitives import sqrt
from sharpen_sym.runtime.special.elementary import exp, log, log1p, power
from sharpen_sym.runtime.special.portable import stirling_series

MOST_TERMS = 100_000


def _fall(a: float, b: float, x: float, excess: float) -> float:
    """x^a y^b over its largest value, where x is at most a/(a + b)."""
    share, rise = x * ((a + b) / a), b * log1p(excess / b)
    if share < 0.01 and a < 700:  # a large logarithm would lose digits
        root = power(share, a / 2)
        return root * exp(rise) * root
    return exp(a * (log1p(-excess / a) if share > 0.5 else log(share)) + rise)


def _peak(a: float) -> float:
    """sqrt(2 pi) a^a exp(-a)/gamma(a)."""
    if a < 1:
        return a * exp(1 + a * log(a) - (a + 0.5) * log1p(a) - stirling_series(a + 1))
    return sqrt(a) * exp(-stirling_series(a))


def _fraction(a: float, b: float, x: float, y: float, excess: float) -> float:
    """The continued fraction of DiDonato and Morris (1992), in which nothing cancels."""
    right = 1 / (a + 1)
    first = 1 / (a * right * (excess + 1))
    last, bottom, gap, rest = first, 1.0, first, 0.0
    # It is summed as the steps between convergents, which keeps rounding errors small.
    for n in range(1, MOST_TERMS):
        left, right = right, 1 / (a + (2 * n + 1))
        w = n * (b - n) * x * left
        alpha = (a + (n - 1)) * left * (a + b + (n - 1)) * x * w
        beta = n + w + (a + n) * right * (excess + 1 + n * (1 + y))
        last, bottom, gap = bottom, beta * bottom + alpha * last, -alpha * gap
        step = gap / (last * bottom)
        rest += step
        if not abs(step) > 5e-17 * (1 + rest):
            return first * (1 + rest)
        while 1e50 < abs(bottom) < inf:
            last, bottom, gap = last * 2.0**-200, bottom * 2.0**-200, gap * 2.0**-400
    return nan


def beta_tail(a: float, b: float, x: float, y: float) -> float:
    """I_x(a, b), given y = 1 - x too, which holds the digits where x is close to 1."""
    a = max(a, 1e-300)  # no smaller a changes the value
    share, b = min(b / 1e-300, 1.0), max(b, 1e-300)  # and it is proportional to so small a b
    excess = a * y - b * x
    # What depends on a and b alone stays apart, so that a loop over x computes it once.
    front = _peak(a) / _peak(a + b) * _peak(b) / sqrt(2 * pi)
    front *= _fall(a, b, x, excess) if excess > 0 else _fall(b, a, y, -excess)
    if excess < (x - y) / 2:
        return 1 - front * _fraction(b, a, y, x, -excess)
    return front * _fraction(a, b, x, y, excess) * share
