"""Check files again whenever they change. Polling works on every system and every kind of disk."""

import inspect
import linecache
import os
import site
import sys
import sysconfig
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from sharpen_sym import refereeing, sources
from sharpen_sym.authoring.running import Progress
from sharpen_sym.model import interrupts
from sharpen_sym.model.errors import InputError
from sharpen_sym.model.expressions.domain import Domain
from sharpen_sym.model.findings import CheckedDocument
from sharpen_sym.model.report import Report

Stamps = dict[Path, tuple[int, ...] | None]  # None, if the file is not there

_UNKNOWN = ()  # a stamp that no file has
_POLL_SECONDS = 0.03
_GRACE_SECONDS = 0.5  # for a file that is gone or empty, as it is while some editors save it
_INSTALLED = [sysconfig.get_path("stdlib"), site.getusersitepackages(), *site.getsitepackages()]
_LIBRARIES = [*map(Path, _INSTALLED), Path(__file__).parent]


def _stamp(path: Path) -> tuple[int, ...] | None:
    try:
        status = path.stat()
    except (OSError, ValueError):
        return None
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino


def _stamps(paths: Iterable[Path]) -> Stamps:
    return {path: _stamp(path) for path in paths}


class Watch:
    def __init__(self, paths: Sequence[Path], assume: Domain, strict: bool) -> None:
        self.paths, self.assume, self.strict = tuple(paths), assume, strict
        self._seen: Stamps = {}  # each as it was before it was read
        self._papers: dict[Path, tuple[Stamps, CheckedDocument]] = {}

    def check(self, on_progress: Progress) -> Report:
        """As `sources.checked`, whose errors it raises."""
        self._seen = _stamps(sources.candidates(self.paths))
        with _noting_reads(self._seen, [path for path in self.paths if path.suffix == ".py"]):
            return sources.checked(self.paths, self.assume, self.strict, on_progress, self._referee)

    def _referee(
        self, papers: Sequence[Path], assume: Domain, on_progress: Progress
    ) -> list[CheckedDocument]:
        # One after another, so that all go to the one worker that remembers them.
        on_progress(0, len(papers))
        for done, path in enumerate(papers, 1):
            then, document = self._papers.get(path, ({}, None))
            if (now := _stamps([path, *then])) != then or document is None:
                document, sought = refereeing.recheck(path, assume)
                read = {os.path.realpath(file) for file in document.files}
                # A file that was read for the first time may have changed since.
                then = {
                    each: now.get(each, _UNKNOWN if os.path.realpath(each) in read else None)
                    for each in (path, *(sought or then))
                }
            self._papers[path] = then, document
            self._seen |= then | self._seen
            on_progress(done, len(papers))
        return refereeing.outermost({path: self._papers[path][1] for path in papers})

    def _poll(self) -> Stamps:
        interrupts.raise_if_lost()
        start = time.process_time()
        found = _stamps({*self._seen, *sources.candidates(self.paths)})
        time.sleep(max(_POLL_SECONDS, 20 * (time.process_time() - start)))
        return found

    def wait(self) -> None:
        """Until a file has changed, and has come to rest."""
        refereeing.tidy_up()
        while (now := self._poll()) == self._seen:
            pass
        deadline = time.monotonic() + _GRACE_SECONDS
        had_text = [path for path, stamp in self._seen.items() if stamp and stamp[0]]
        while time.monotonic() < deadline:
            before, now = now, _stamps(now)  # A poll ends with a pause.
            if now == before and all(stamp and stamp[0] for stamp in map(now.get, had_text)):
                return
            time.sleep(_POLL_SECONDS)


_listeners: list[Callable[[Path, int], None]] = []


@cache
def _listen() -> None:
    """An audit hook cannot be removed, so there is one for all."""

    def heard(event: str, args: tuple[Any, ...]) -> None:
        if _listeners and event == "open" and not isinstance(args[0], int):
            _listeners[-1](Path(os.fsdecode(args[0])).absolute(), args[2])

    sys.addaudithook(heard)


@contextmanager
def _noting_reads(seen: Stamps, derivations: Sequence[Path]) -> Iterator[None]:
    """Add the modules that derivations import and the data that they read, even if they fail."""
    if not derivations:
        yield
        return
    folders = [Path.cwd(), *(path.resolve().parent for path in derivations)]
    read: Stamps = {}
    written: set[Path] = set()

    def opened(path: Path, flags: int) -> None:
        if path.parent.name == "__pycache__":
            path = path.parents[1] / f"{path.name.partition('.')[0]}.py"
        is_near = path.suffix == ".py" or any(map(path.is_relative_to, folders))
        if flags & (os.O_WRONLY | os.O_RDWR):
            written.add(path)
        elif is_near and not any(map(path.is_relative_to, _LIBRARIES)) and not path.is_dir():
            read.setdefault(path, _stamp(path))

    _listen()
    linecache.clearcache()
    modules, search_path = set(sys.modules), list(sys.path)
    _listeners.append(opened)
    try:
        yield
    except InputError as failure:
        # A module that was missing may appear beside them.
        if isinstance(failure.__cause__, ImportError):
            read |= _stamps(folders[1:])
        raise
    finally:
        _listeners.pop()
        seen |= {path: stamp for path, stamp in read.items() if path not in {*written, *seen}}
        sys.path[:] = search_path
        for name in set(sys.modules) - modules:
            file = inspect.getattr_static(sys.modules[name], "__file__", None)
            if isinstance(file, str) and Path(file).absolute() in read:
                del sys.modules[name]
