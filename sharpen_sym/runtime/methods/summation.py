"""Sums that lose no digits, and that are the same for any number of threads.

The terms are cut into chunks of a fixed size. A compiled loop adds up each chunk, and `totals` adds
the chunks exactly. A *fault* is an observation outside the domain.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from sharpen_sym.runtime.special.portable import sum_error
from sharpen_sym.runtime.threads import run_in_threads

BLOCK = 128  # running totals of each sum
CHUNK = 16_384  # terms in one task of a thread


def folded(terms: Any, low: float) -> tuple[float, float]:
    """low plus the terms, as two floats."""
    high = 0.0
    for term in terms:
        high, low = high + term, low + sum_error(high, term)
    return high + low, sum_error(high, low)


def totals(loop: Callable[..., Any], count: int, size: int, args: Sequence[Any]) -> list[float]:
    """The number of faults, and for each of `count` sums its value, its error bound and its size.

    `loop(out, start, stop, *args)` writes these for some terms, with each value as two floats.
    """
    table = np.empty((math.ceil(size / CHUNK), 1 + 4 * count))

    def task(first: int, last: int) -> None:
        for k in range(first, last):
            loop(table[k], k * CHUNK, min((k + 1) * CHUNK, size), *args)

    run_in_threads(task, len(table), 1)
    faults, *columns = table.T.tolist()
    found = [exact_sum(faults)]
    for k in range(0, len(columns), 4):
        high, low, error_bounds, sizes = columns[k : k + 4]
        found += map(exact_sum, (high + low, error_bounds, sizes))
    return found


def exact_sum(values: Sequence[float]) -> float:
    """Rounded once, and so the same in any order."""
    try:
        return math.fsum(values)
    except (OverflowError, ValueError):
        return math.nan
