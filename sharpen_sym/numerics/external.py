"""Call SymPy or mpmath, which may fail or never return.

A trace function counts their Python calls and stops them at a limit, so the outcome does not depend
on the speed of the machine.
"""

import inspect
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any, TypeVar

from sympy.core.cache import clear_cache
from sympy.core.random import seed

from sharpen_sym.numerics.work import SECOND, spend

T = TypeVar("T")
_CALLS_PER_SECOND = 600_000
_GRACE_CALLS = 20_000  # beyond the limit, while waiting for a safe place to stop
_HIGHEST_DEGREE = 1_000_000
# What SymPy does once in a process must not count against the first claim that needs it.
_ONCE = {"_find_and_load", "_create_lookup_table", "add_formulae", "add_meijerg_formulae"}
_WATCHED = {*_ONCE, "dup_from_dict"}


class _TooManyCalls(BaseException):
    pass


def _degree(frame: FrameType) -> int:
    """The degree of the polynomial that `dup_from_dict` is about to list, in one long call."""
    highest = max(frame.f_locals["f"], default=0)
    return int(highest[0] if isinstance(highest, tuple) else highest)


def ask(seconds: float, function: Callable[..., T], *args: Any) -> T | None:
    """The result, or None if SymPy fails or needs more than these nominal seconds."""
    left, debugger = int(seconds * _CALLS_PER_SECOND), sys.gettrace()

    def count(frame: FrameType, event: str, arg: object) -> Any:
        nonlocal left
        left -= 1
        if (code := frame.f_code).co_name not in _WATCHED and left >= 0:
            return None
        if code.co_name in _ONCE:
            # Stop counting until this call returns.
            before, left = left, sys.maxsize

            def resume(frame: FrameType, event: str, arg: object) -> Any:
                nonlocal left
                left = before if event == "return" else left
                return resume

            return resume
        if code.co_name == "dup_from_dict" and _degree(frame) > _HIGHEST_DEGREE:
            raise _TooManyCalls
        # An exception could be lost in a generator, or cut a clean-up short, so it waits a while
        # for a constructor.
        is_overdue = left < -_GRACE_CALLS and not code.co_flags & inspect.CO_GENERATOR
        if is_overdue or (left < 0 and code.co_name == "__new__"):
            raise _TooManyCalls
        return None

    clear_cache()
    seed(0)
    sys.settrace(count)
    try:
        return function(*args)
    except _TooManyCalls:
        spend(seconds * SECOND)
        return None
    except Exception as failure:
        sys.settrace(debugger)
        if not is_sympys(failure):
            raise
        return None
    finally:
        sys.settrace(debugger)


def consult(function: Callable[..., T], *args: Any) -> T | None:
    """`ask` with a fixed limit and a fixed charge, for use inside an evaluation."""
    spend(SECOND / 20)
    return ask(0.8, function, *args)


@contextmanager
def sympy_may_fail() -> Iterator[None]:
    """Abandon the block if SymPy fails in it, as it does on a maximum of what has no value."""
    try:
        yield
    except Exception as failure:
        if not is_sympys(failure):
            raise


def is_sympys(failure: Exception) -> bool:
    """Whether it was raised inside SymPy or mpmath, rather than in code of ours."""
    frames = traceback.walk_tb(failure.__traceback__)
    packages = [frame.f_globals.get("__name__", "").partition(".")[0] for frame, _ in frames]
    known = [name for name in packages if name in ("sympy", "mpmath", "sharpen_sym")]
    return bool(known) and known[-1] != "sharpen_sym"
