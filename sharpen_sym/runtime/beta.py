"""The regularised incomplete beta function."""

from math import nan, pi

from numpy import sqrt

from sharpen_sym.runtime.elementary import exp, log, log1p
from sharpen_sym.runtime.portable import stirling_error
from sharpen_sym.runtime.primitives import where

MOST_TERMS = 100_000


def _log_ratio(share: float, gap: float) -> float:
    """log(share), given also share - 1."""
    return log1p(gap) if gap > -0.5 else log(share)


def _fraction(a: float, b: float, x: float, y: float, excess: float) -> float:
    """The continued fraction of DiDonato and Morris (1992), in which nothing cancels."""
    top, bottom = 1.0, a * (excess + 1) / (a + 1)
    last_top, last_bottom = 0.0, 1.0
    gap = 1.0  # between the last two convergents, times their denominators
    for n in range(1, MOST_TERMS):
        left, right = 1 / (a + (2 * n - 1)), 1 / (a + (2 * n + 1))
        w = n * (b - n) * x * left
        alpha = (a + (n - 1)) * left * (a + b + (n - 1)) * x * w
        beta = n + w + (a + n) * right * (excess + 1 + n * (1 + y))
        top, last_top = beta * top + alpha * last_top, top
        bottom, last_bottom = beta * bottom + alpha * last_bottom, bottom
        gap *= alpha
        if not abs(gap) > 1e-16 * abs(top * last_bottom):
            return top / bottom
        if abs(bottom) > 1e50:
            shrink = 1 / bottom
            top, last_top, bottom = top * shrink, last_top * shrink, 1.0
            last_bottom, gap = last_bottom * shrink, gap * shrink * shrink
    return nan


def beta_tail(a: float, b: float, x: float, y: float) -> float:
    """I_x(a, b), given y = 1 - x too, which holds the digits where x is close to 1."""
    if x == 0 or y == 0:
        return where(x == 0, 0.0, 1.0)
    excess = a * y - b * x
    flipped = excess < x - y
    if flipped:
        a, b, x, y, excess = b, a, y, x, -excess
    total = a + b
    logarithm = a * _log_ratio(x * total / a, -excess / a) + b * _log_ratio(
        y * total / b, excess / b
    )
    logarithm += stirling_error(total) - stirling_error(a) - stirling_error(b)
    tail = sqrt(a / total * b / (2 * pi)) * _fraction(a, b, x, y, excess) * exp(logarithm)
    return 1 - tail if flipped else tail
