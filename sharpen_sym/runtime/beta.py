"""The regularised incomplete beta function."""

from math import inf, nan, pi

from numpy import sqrt

from sharpen_sym.runtime.elementary import exp, log, log1p
from sharpen_sym.runtime.portable import stirling_error

MOST_TERMS = 100_000


def _log_ratio(share: float, gap: float) -> float:
    """log(share), given also share - 1."""
    return log1p(gap) if gap > -0.5 else log(share)


def _peak(a: float) -> float:
    """sqrt(2 pi) a^a exp(-a)/gamma(a)."""
    if a < 1:
        return a * exp(1 + a * log(a) - (a + 0.5) * log1p(a) - stirling_error(a + 1))
    return sqrt(a) * exp(-stirling_error(a))


def _fraction(a: float, b: float, x: float, y: float, excess: float) -> float:
    """The continued fraction of DiDonato and Morris (1992), in which nothing cancels."""
    right = 1 / (a + 1)
    last, bottom = 1.0, a * right * (excess + 1)
    first, rest, gap = 1 / bottom, 0.0, 1.0
    # It is summed as the steps between convergents, which keeps rounding errors small.
    for n in range(1, MOST_TERMS):
        left, right = right, 1 / (a + (2 * n + 1))
        w = n * (b - n) * x * left
        alpha = (a + (n - 1)) * left * (a + b + (n - 1)) * x * w
        beta = n + w + (a + n) * right * (excess + 1 + n * (1 + y))
        last, bottom, gap = bottom, beta * bottom + alpha * last, -alpha * gap
        step = gap / (last * bottom)
        rest += step
        if not abs(step) > 5e-17 * (first + rest):
            return first + rest
        while 1e50 < abs(bottom) < inf:
            last, bottom, gap = last * 2.0**-200, bottom * 2.0**-200, gap * 2.0**-400
    return nan


def beta_tail(a: float, b: float, x: float, y: float) -> float:
    """I_x(a, b), given y = 1 - x too, which holds the digits where x is close to 1."""
    total, excess = a + b, a * y - b * x
    # What depends on a and b alone stays apart, so that a loop over x computes it once.
    front = _peak(a) / _peak(total) * _peak(b) / sqrt(2 * pi)
    first, second = (
        _log_ratio(x * (total / a), -excess / a),
        _log_ratio(y * (total / b), excess / b),
    )
    front *= exp(a * first + b * second)
    if excess < (x - y) / 2:
        return 1 - front * _fraction(b, a, y, x, -excess)
    return front * _fraction(a, b, x, y, excess)
