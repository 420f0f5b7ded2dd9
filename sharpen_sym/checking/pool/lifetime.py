"""End a worker from outside the interpreter, which a hang in C code would not heed."""

import faulthandler
import os
import select
import signal
import sys

POSIX = sys.platform != "win32"
TIMED_OUT = -signal.SIGPROF if POSIX else 1  # the exit status after `end_after`


def end_after(seconds: float | None) -> None:
    """The one timer. It counts processor time, so that a busy machine does not set it off."""
    if POSIX:
        signal.signal(signal.SIGPROF, signal.SIG_DFL)
        signal.setitimer(signal.ITIMER_PROF, seconds or 0)
    elif seconds:
        faulthandler.dump_traceback_later(seconds, exit=True)
    else:
        faulthandler.cancel_dump_traceback_later()


def end_with_parent(lifeline: int) -> None:
    """Have Linux send SIGIO, which is fatal, when the parent's end of this pipe closes.

    Elsewhere a worker ends when its job does, or at its timer.
    """
    if sys.platform == "linux":
        import fcntl

        # The signal's owner belongs to an open file, so each worker opens the pipe anew.
        own = os.open(f"/dev/fd/{lifeline}", os.O_RDONLY | os.O_NONBLOCK)
        signal.signal(signal.SIGIO, signal.SIG_DFL)
        fcntl.fcntl(own, fcntl.F_SETOWN, os.getpid())
        fcntl.fcntl(own, fcntl.F_SETFL, os.O_ASYNC)
        if select.select([lifeline], [], [], 0)[0]:  # It has closed already.
            sys.exit()
