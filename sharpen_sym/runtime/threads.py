"""Share a long job between the cores, safely from any thread and after a fork."""

import os
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from itertools import pairwise
from typing import Any, TypeVar

Result = TypeVar("Result")

# Fewer values than this are done before another thread wakes.
PIECE = 24_576


@cache
def _cores() -> int:
    if limit := os.environ.get("SHARPEN_SYM_THREADS"):
        if not limit.isdecimal() or int(limit) < 1:
            raise ValueError(f"SHARPEN_SYM_THREADS must be a number above 0, not {limit!r}")
        return int(limit)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@cache
def _pool(process: int) -> Any:
    """A child of a fork has none of its parent's threads, so each process has its own pool."""
    from concurrent.futures import ThreadPoolExecutor  # slow to import

    return ThreadPoolExecutor(_cores() - 1, thread_name_prefix="sharpen-sym")


def run_in_threads(
    task: Callable[[int, int], Result], size: int, piece: int = PIECE
) -> list[Result]:
    """Run `task(start, stop)` on pieces of `range(size)`; the results come in any order."""
    if size < 2 * piece or _cores() == 1:
        return [task(0, size)]
    count, step = min(_cores(), size // piece), max(piece, size // (8 * _cores()))
    starts = range(0, size, step)
    # Each thread has a stretch of its own, and only then helps with the far end of another's:
    # two threads that first touch the same huge page of the output can stall for milliseconds.
    ends = [len(starts) * k // count for k in range(count + 1)]
    stretches = [deque(starts[low:high]) for low, high in pairwise(ends)]

    def work(own: deque[int]) -> list[Result]:
        results = []
        for take in (own.popleft, *(other.pop for other in stretches)):
            while (start := _take_or_none(take)) is not None:
                results.append(task(start, min(start + step, size)))
        return results

    helpers = []
    with suppress(RuntimeError):  # no thread starts while Python shuts down
        for stretch in stretches[1:]:
            helpers.append(_pool(os.getpid()).submit(work, stretch))
    done = work(stretches[0])
    for helper in helpers:
        if not helper.cancel():  # One that never started has had its stretch done by others.
            done += helper.result()
    return done


def _take_or_none(take: Callable[[], int]) -> int | None:
    try:
        return take()
    except IndexError:
        return None
