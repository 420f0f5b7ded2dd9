"""Share a long job between the cores, safely from any thread and after a fork."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from typing import TypeVar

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
def _pool(process: int) -> ThreadPoolExecutor:
    """A child of a fork has none of its parent's threads, so each process has its own pool."""
    return ThreadPoolExecutor(_cores() - 1, thread_name_prefix="sharpen-sym")


def spread(task: Callable[[int, int], Result], size: int, piece: int = PIECE) -> list[Result]:
    """Run `task(start, stop)` on pieces of `range(size)`; the results come in any order."""
    if size < 2 * piece or _cores() == 1:
        return [task(0, size)]
    step = max(piece, size // (8 * _cores()))
    starts = iter(range(0, size, step))

    def work() -> list[Result]:
        return [task(start, min(start + step, size)) for start in starts]

    helpers = []
    with suppress(RuntimeError):  # no thread starts while Python shuts down
        for _ in range(min(_cores(), size // piece) - 1):
            helpers.append(_pool(os.getpid()).submit(work))
    done = work()
    return done + [
        result for helper in helpers if not helper.cancel() for result in helper.result()
    ]
