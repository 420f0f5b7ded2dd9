"""Keep Ctrl-C from being lost.

Python drops a `KeyboardInterrupt` that is raised in a finaliser or in a callback from C, as Numba
has many, and mpmath drops one in a bare `except`.
"""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType


class _Handler:
    was_called = False

    def __call__(self, number: int, frame: FrameType | None) -> None:
        self.was_called = True
        raise KeyboardInterrupt


def raise_if_lost() -> None:
    """Inside `remembered`, raise again a Ctrl-C that came earlier."""
    handler = signal.getsignal(signal.SIGINT)
    if isinstance(handler, _Handler) and handler.was_called and _in_main_thread():
        raise KeyboardInterrupt


@contextmanager
def remembered() -> Iterator[None]:
    """After Ctrl-C, the block ends in `KeyboardInterrupt`. A handler of the user's is kept."""
    is_usual = signal.getsignal(signal.SIGINT) is signal.default_int_handler
    if not (is_usual and _in_main_thread()):
        yield
        return
    signal.signal(signal.SIGINT, handler := _Handler())
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        if handler.was_called:
            raise KeyboardInterrupt


def _in_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()
