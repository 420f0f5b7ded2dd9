"""Time limits on Python code. Code that hangs inside a C library needs `workers` as well."""

import ctypes
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

_TICK = 0.02
_local = threading.local()


class OutOfTime(BaseException):
    """Not an `Exception`, so that libraries do not swallow it."""


class _Watch:
    """Interrupts one thread, again and again, while any of its deadlines has passed."""

    def __init__(self) -> None:
        self.deadlines: list[float] = []
        self.owner = threading.current_thread()
        self.lock = threading.Lock()
        self.thread = threading.Thread(target=self._run, daemon=True)
        self.thread.start()

    def _run(self) -> None:
        while self.owner.is_alive():
            time.sleep(_TICK)
            with self.lock:
                if self.expired():
                    owner = ctypes.c_ulong(self.owner.ident or 0)
                    ctypes.pythonapi.PyThreadState_SetAsyncExc(owner, ctypes.py_object(OutOfTime))

    def expired(self) -> bool:
        now = time.monotonic()
        return any(deadline < now for deadline in self.deadlines)


def _watch() -> _Watch:
    # After a fork the watching thread is gone.
    if not (hasattr(_local, "watch") and _local.watch.thread.is_alive()):
        _local.watch = _Watch()
    watch: _Watch = _local.watch
    return watch


@contextmanager
def time_limit(seconds: float) -> Iterator[None]:
    """Raise `OutOfTime` inside the block once the time is up. Limits may nest."""
    watch = _watch()
    depth = len(watch.deadlines)
    try:
        watch.deadlines.append(time.monotonic() + seconds)
        yield
    finally:
        del watch.deadlines[depth:]
        with watch.lock:  # An interruption that is on its way arrives here, not later.
            pass


@contextmanager
def attempt(seconds: float) -> Iterator[None]:
    """Abandon the block once the time is up, and carry on unless an outer limit has passed."""
    try:
        with time_limit(seconds):
            yield
    except OutOfTime:
        if _watch().expired():
            raise
