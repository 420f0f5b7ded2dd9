"""Find a root between two ends, keeping it in a bracket throughout.

`solver` builds a function that gives the root, its error bound (*doubt*; NaN if no root was found)
and its size. Export also prints this function in other languages, with its names and comments. So
it keeps to what `export.models.transpiling` reads, and has `where`, `&` and `|` for
branches.
"""

from collections.abc import Callable
from math import copysign, inf, nan
from typing import Any

from sharpen_sym.runtime.methods import EPSILON
from sharpen_sym.runtime.primitives import sqrt, where

MOST_STEPS = 200


def solver(residual: Callable[..., Any], place: Callable[..., Any]) -> Any:
    """`residual(x, *given)` gives a value and its doubt. `place(u, *given)` maps a line onto x."""

    def root(*given: float) -> tuple[float, ...]:
        """Step outwards until the sign surely changes, and close in by Chandrupatla's method."""
        a, fa, b, fb, found = nan, nan, nan, nan, False
        u, low, f_low, high, f_high = 0.0, nan, nan, nan, nan
        while (abs(u) < 2000) & (not found):
            a = place(where(abs(u) > 700, copysign(700.0, u), u), *given)
            fa, doubt = residual(a, *given)
            b, fb = where(u > 0, high, low), where(u > 0, f_high, f_low)
            sure = abs(fa) > doubt * EPSILON
            found = sure & (((fa < 0) & (fb > 0)) | ((fa > 0) & (fb < 0)))
            rises, falls = sure & ((u > 0) | (b != b)), sure & ((u <= 0) | (b != b))
            high, f_high = where(rises, a, high), where(rises, fa, f_high)
            low, f_low = where(falls, a, low), where(falls, fa, f_low)
            u = where(u > 0, -u, where(u < 0, -2 * u, 1.0))
        # The root lies between a, the newest point, and b. The point before them is c.
        c, fc, steps, closed, rise = nan, nan, 0, not found, abs(fa) + abs(fb)
        while (steps < MOST_STEPS) & (not closed):
            x_share, f_share = (a - b) / (c - b), (fa - fb) / (fc - fb)
            smooth = (f_share * f_share < x_share) & ((1 - f_share) * (1 - f_share) < 1 - x_share)
            t = fa / (fb - fa) * (fc / (fb - fc))
            t = t + (c - a) / (b - a) * (fa / (fc - fa)) * (fb / (fc - fb))
            least = 2 * EPSILON * abs(a / (b - a))
            t = where(t > least, t, least)
            # Halve the decades between the ends, rather than their distance.
            middle = copysign(sqrt(abs(a)) * sqrt(abs(b)), a)
            middle = where(
                (a == 0) | (b == 0), (a + b) / 64, where((a < 0) == (b < 0), middle, 0.0)
            )
            x = a + t * (b - a)
            x = where(smooth & (((a < x) & (x < b)) | ((b < x) & (x < a))), x, middle)
            f, _ = residual(x, *given)
            same = (f < 0) == (fa < 0)
            c, fc = where(same, a, b), where(same, fa, fb)
            b, fb = where(same, b, a), where(same, fb, fa)
            a, fa = x, f
            closed = (abs(b - a) <= 8 * EPSILON * abs(a)) | (f == 0) | (f != f)
            steps = steps + 1
        # The root's doubt is the residual's over its slope. A pole or a jump is no root.
        x = where(a == 0, 1e-300, a * (1 - 1e-8))
        f, doubt = residual(x, *given)
        doubt = where(doubt == 0, 0.0, doubt * abs((x - a) / (f - fa))) + 8 * abs(a)
        passes = abs(fa - fb) <= where(fa == 0, inf, 1e-6 * rise)
        return a, where(found & closed & passes, doubt, nan), abs(a)

    return root
