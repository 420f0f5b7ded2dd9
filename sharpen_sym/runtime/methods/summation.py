"""Sums that lose no digits, and that are the same for any number of threads."""

import math
from collections.abc import Callable, Sequence
from typing import Any

from sharpen_sym.runtime.portable import sum_error
from sharpen_sym.runtime.threads import spread

BLOCK = 128  # running totals of each sum
CHUNK = 16_384  # terms in one task of a thread


def folded(terms: Any, low: float) -> tuple[float, float]:
    """low plus the terms, as two floats."""
    high = 0.0
    for term in terms:
        high, low = high + term, low + sum_error(high, term)
    return high + low, sum_error(high, low)


def totals(loop: Callable[..., Any], size: int, args: Sequence[Any]) -> Sequence[float]:
    """The number of faults, and four floats for each sum.

    These are the sum, what rounding took from it, its doubt, and the sum of the terms' sizes.
    `loop(start, stop, *args)` gives the same for some terms, with a flag after the faults.
    """
    if size <= CHUNK:
        faults, _, *found = loop(0, size, *args)
        return [faults, *found]

    def task(first: int, last: int) -> list[Any]:
        starts = range(first * CHUNK, last * CHUNK, CHUNK)
        return [loop(start, min(start + CHUNK, size), *args) for start in starts]

    chunks = [row for rows in spread(task, -(-size // CHUNK), 1) for row in rows]
    faults, _, *columns = zip(*chunks, strict=True)
    found = [sum(faults)]
    for k in range(0, len(columns), 4):
        high, low, doubts, sizes = columns[k : k + 4]
        found += [exact_sum(high + low), 0.0, exact_sum(doubts), exact_sum(sizes)]
    return found


def exact_sum(values: Sequence[float]) -> float:
    """Rounded once, and so the same in any order."""
    try:
        return math.fsum(values)
    except (OverflowError, ValueError):
        return math.nan
