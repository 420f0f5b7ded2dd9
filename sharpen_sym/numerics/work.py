"""Count work, so that a verdict is the same on a busy machine and on an idle one.

The unit is a nominal microsecond: about what the step takes on one core of a current computer.
"""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

SECOND = 10**6


class OutOfWork(BaseException):
    """The allowance is used up. It is no `Exception`, so that libraries do not swallow it."""


class _Meter(threading.local):
    used = 0
    stop = sys.maxsize


_meter = _Meter()


def spend(cost: float) -> None:
    """Count this much work, and raise `OutOfWork` if the allowance is used up.

    A cached step must cost what it did at first, or one claim would bear on the next.
    """
    _meter.used = used = _meter.used + int(cost)
    if used > _meter.stop:
        raise OutOfWork


def spent() -> int:
    """All the work of this thread so far."""
    return _meter.used


def exhausted() -> bool:
    return _meter.used > _meter.stop


@contextmanager
def allowance(seconds: float) -> Iterator[None]:
    """Raise `OutOfWork` inside the block once it has done this much. Allowances may nest."""
    outer = _meter.stop
    _meter.stop = int(min(outer, _meter.used + seconds * SECOND))
    try:
        yield
    finally:
        _meter.stop = outer


@contextmanager
def attempt(seconds: float) -> Iterator[None]:
    """Abandon the block after these nominal seconds, and go on unless an outer limit is spent."""
    try:
        with allowance(seconds):
            yield
    except OutOfWork:
        if exhausted():
            raise


class TooCostly(Exception):
    """A `Work` is used up."""


class Work:
    """A budget that is handed on, for jobs that take turns and so cannot nest their allowances.

    Its unit is the evaluation of one node.
    """

    def __init__(self, allowed: int) -> None:
        self.left = allowed

    def spend(self, amount: int) -> None:
        self.left -= amount
        if self.left < 0:
            raise TooCostly
