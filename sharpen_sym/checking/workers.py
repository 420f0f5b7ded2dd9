"""A pool of processes that can be killed, one for each core.

`submit` queues a call, and `result` waits for it. In the parent, one thread for each core takes
jobs from the queue and exchanges pickles with a worker over its stdin and stdout. The worker runs
`serve`. Workers are fresh interpreters: nothing is forked, and the caller's script is not imported.
"""

import atexit
import faulthandler
import gc
import importlib
import os
import pickle
import queue
import select
import signal
import subprocess
import sys
import threading
import traceback
import warnings
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, TypeVar

from sharpen_sym.errors import InputError

POSIX = sys.platform != "win32"
TIMED_OUT = -signal.SIGPROF if POSIX else 1  # the exit status after `end_after`


def end_after(seconds: float | None) -> None:
    """End this process after so many seconds, or cancel the timer if given None.

    It counts processor time, so that a busy machine does not set it off.
    """
    if POSIX:
        signal.signal(signal.SIGPROF, signal.SIG_DFL)
        signal.setitimer(signal.ITIMER_PROF, seconds or 0)
    elif seconds:
        faulthandler.dump_traceback_later(seconds, exit=True)
    else:
        faulthandler.cancel_dump_traceback_later()


def end_with_parent(parent_pipe: int) -> None:
    """Have Linux send SIGIO, which is fatal, when the parent's end of this pipe closes.

    Elsewhere a worker ends when its job does, or at its timer.
    """
    if sys.platform == "linux":
        import fcntl

        # The signal's owner belongs to an open file, so each worker opens the pipe anew.
        own = os.open(f"/dev/fd/{parent_pipe}", os.O_RDONLY | os.O_NONBLOCK)
        signal.signal(signal.SIGIO, signal.SIG_DFL)
        fcntl.fcntl(own, fcntl.F_SETOWN, os.getpid())
        fcntl.fcntl(own, fcntl.F_SETFL, os.O_ASYNC)
        if select.select([parent_pipe], [], [], 0)[0]:  # It has closed already.
            sys.exit()


UNPICKLABLE = (pickle.PicklingError, TypeError, AttributeError)
T = TypeVar("T")
CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class WorkerLost(Exception):
    """The worker ran past its time limit, or died."""


class OutOfTime(WorkerLost):
    pass


def _dumps(value: object) -> bytes:
    from sharpen_sym.symbolic import written

    return written.dumps(value)


def _send(stream: IO[bytes], value: object) -> None:
    pickle.dump(value, stream)
    stream.flush()


def serve(parent_pipe: int) -> None:
    """Run in a worker: read jobs from stdin, and reply (succeeded, result) on stdout."""
    end_with_parent(parent_pipe)
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    gc.set_threshold(50_000)  # Trees and terms are many, and are seldom in a cycle.
    importlib.import_module("sharpen_sym.checking.judge")
    warnings.simplefilter("ignore")
    sys.setrecursionlimit(5_000)
    sys.set_int_max_str_digits(0)
    replies, sys.stdout = sys.stdout.buffer, sys.stderr
    while True:
        timeout, job = pickle.load(sys.stdin.buffer)
        end_after(timeout)
        try:
            folder, function, args = pickle.loads(job)
            os.chdir(folder)  # The caller may have moved since this worker started.
            reply = _dumps((True, function(*args)))
        except Exception as failure:
            if not isinstance(failure, InputError):  # A pickle does not keep the traceback.
                failure.add_note(traceback.format_exc())
            reply = _dumps((False, failure))
        end_after(None)
        _send(replies, reply)


class _Pool:
    def __init__(self) -> None:
        self.jobs: queue.SimpleQueue[tuple[Future[Any], float, bytes]] = queue.SimpleQueue()
        self.idle: list[subprocess.Popen[bytes]] = []
        self.all: set[subprocess.Popen[bytes]] = set()
        # Nothing is written to this pipe. It closes when this process ends, in whatever way.
        self.parent_pipe, self._write_end = os.pipe()
        for _ in range(CORES):
            threading.Thread(target=self._dispatch, daemon=True).start()

    def _worker(self) -> subprocess.Popen[bytes]:
        """Return the worker used last, whose caches are warm, or else a new one."""
        with suppress(IndexError):
            while (worker := self.idle.pop()).poll() is not None:
                self._discard(worker)
            return worker
        return self.start()

    def start(self) -> subprocess.Popen[bytes]:
        paths = os.pathsep.join(str(Path(path).resolve()) for path in sys.path)
        worker = subprocess.Popen(
            [
                sys.executable,
                "-P",
                "-c",
                f"import {__name__} as workers; workers.serve({self.parent_pipe})",
            ],
            pass_fds=[self.parent_pipe] if POSIX else [],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env={**os.environ, "PYTHONPATH": paths, "PYTHONHASHSEED": "0"},
        )
        self.all.add(worker)
        return worker

    def _discard(self, worker: subprocess.Popen[bytes]) -> None:
        self.all.discard(worker)
        worker.kill()
        with suppress(OSError), worker:  # Leaving the block closes its pipes and waits for it.
            pass

    def _dispatch(self) -> None:
        while True:
            future, timeout, job = self.jobs.get()
            if future.set_running_or_notify_cancel():
                try:
                    succeeded, result = pickle.loads(self._run(timeout, job))
                except Exception as failure:
                    succeeded, result = False, failure
                if succeeded:
                    future.set_result(result)
                else:
                    future.set_exception(result)

    def _run(self, timeout: float, job: bytes) -> bytes:
        worker = self._worker()
        assert worker.stdin and worker.stdout
        try:
            _send(worker.stdin, (timeout, job))
            reply: bytes = pickle.load(worker.stdout)
        except (OSError, EOFError, ValueError, pickle.UnpicklingError):
            with suppress(subprocess.TimeoutExpired):
                worker.wait(1)
            status = worker.returncode
            self._discard(worker)
            if status == TIMED_OUT:
                raise OutOfTime("it ran out of time") from None
            raise WorkerLost(f"its worker process died, with status {status}") from None
        self.idle.append(worker)
        return reply

    def stop(self) -> None:
        with suppress(queue.Empty):
            while True:
                future, _, _ = self.jobs.get_nowait()
                future.cancel()
        for worker in list(self.all):
            worker.kill()
            worker.wait()


_pools: dict[int, _Pool] = {}  # by process, since a forked child cannot use its parent's


def _pool() -> _Pool:
    if os.getpid() not in _pools:
        _pools[os.getpid()] = _Pool()
    return _pools[os.getpid()]


def warm_up(count: int = 1) -> None:
    """Have workers import SymPy while the caller does the same."""
    pool = _pool()
    pool.idle += [pool.start() for _ in range(count - len(pool.all))]


def submit(function: Callable[..., T], *args: Any, timeout: float) -> Future[T]:
    """Call a module-level function in a worker. `timeout` is in seconds of processor time."""
    future: Future[T] = Future()
    try:
        _pool().jobs.put((future, min(timeout, 1e6), _dumps((Path.cwd(), function, args))))
    except UNPICKLABLE as failure:
        why = f"a formula holds Python code of your own; write it as a definition ({failure})"
        future.set_exception(InputError(why))
    return future


def result(future: Future[T]) -> T:
    """Wait for a result. Ctrl-C ends all work."""
    try:
        return future.result()
    except KeyboardInterrupt:
        stop()
        raise


@atexit.register
def stop() -> None:
    """Drop the waiting jobs and kill the workers. Later jobs start new ones."""
    if pool := _pools.get(os.getpid()):
        pool.stop()
