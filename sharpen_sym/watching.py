"""Notice when the files of a check change. Polling works on every system and every kind of disk."""

import os
import time
from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from sharpen_sym import interrupts, sources
from sharpen_sym.derivation.running import Progress
from sharpen_sym.papers import referee
from sharpen_sym.results.report import CheckedDocument, Report
from sharpen_sym.symbolic.domain import Domain


class _Stamp(NamedTuple):
    """What changes when a file does."""

    size: int
    modified: int
    changed: int
    inode: int


Stamps = dict[Path, _Stamp | None]  # None, if the file is not there

_UNKNOWN = _Stamp(0, 0, 0, -1)  # no file has it
_POLL_SECONDS = 0.03
_REST_RATIO = 20  # the pause after a poll is at least this many times the processor time it took
_GRACE_SECONDS = 0.5  # for a file that is gone or empty, as it is while some editors save it
_MOST_NEIGHBOURS = 5_000  # in each folder, with those below it


def _stamp(path: Path) -> _Stamp | None:
    try:
        status = path.stat()
    except (OSError, ValueError):
        return None
    return _Stamp(status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino)


def _stamps(paths: Iterable[Path]) -> Stamps:
    return {path: _stamp(path) for path in paths}


class Watch:
    """Waits for a change in the files that these paths name."""

    def __init__(self, paths: Sequence[Path]) -> None:
        self.paths = tuple(paths)
        self._seen: Stamps = {}  # each as it was before it was read

    def _files(self) -> Iterable[Path]:
        return sources.candidates(self.paths)

    def _poll(self) -> Stamps:
        interrupts.raise_if_lost()
        start = time.process_time()
        found = _stamps({*self._seen, *self._files()})
        time.sleep(max(_POLL_SECONDS, _REST_RATIO * (time.process_time() - start)))
        return found

    def wait(self) -> None:
        """Block until a file has changed, and has then stopped changing."""
        while (now := self._poll()) == self._seen:
            pass
        deadline = time.monotonic() + _GRACE_SECONDS
        had_text = [path for path, stamp in self._seen.items() if stamp and stamp.size]
        while time.monotonic() < deadline:
            before, now = now, _stamps(now)  # A poll ends with a pause.
            if now == before and all(stamp and stamp.size for stamp in map(now.get, had_text)):
                return
            time.sleep(_POLL_SECONDS)


class PaperWatch(Watch):
    """Checks papers in this process, and again only those whose files have changed."""

    def __init__(self, paths: Sequence[Path], assume: Domain, strict: bool) -> None:
        super().__init__(paths)
        self.assume, self.strict = assume, strict
        self._papers: dict[Path, tuple[Stamps, CheckedDocument]] = {}

    def check(self, on_progress: Progress) -> Report:
        """Return the report, as `sources.checked` does, and with the same errors."""
        self._seen = _stamps(self._files())
        return sources.checked(self.paths, self.assume, self.strict, on_progress, self._referee)

    def _referee(
        self, papers: Sequence[Path], assume: Domain, on_progress: Progress
    ) -> list[CheckedDocument]:
        """Check the papers whose files have changed, and reuse the results of the others."""
        on_progress(0, len(papers))
        for done, path in enumerate(papers, 1):
            stamps, document = self._papers.get(path, ({}, None))
            current = _stamps([path, *stamps])
            if current != stamps or document is None:
                (document,) = referee.check_documents([path], assume, lambda *_: None)
                read = {os.path.realpath(file) for file in document.files}
                # A file that was read for the first time may have changed since.
                stamps = {
                    each: current.get(each, _UNKNOWN if os.path.realpath(each) in read else None)
                    for each in (path, *(document.sought or stamps))
                }
            self._papers[path] = stamps, document
            for file, stamp in stamps.items():
                self._seen.setdefault(file, stamp)
            on_progress(done, len(papers))
        return referee.outermost({path: self._papers[path][1] for path in papers})


class DerivationWatch(Watch):
    """A derivation may import or open anything, so all the files around it are watched."""

    def _files(self) -> Iterable[Path]:
        named = (path if path.is_dir() else path.parent for path in self.paths)
        for folder in {Path.cwd(), *(each.resolve() for each in named)}:
            yield from islice(sources.walk(folder, ask_git=False), _MOST_NEIGHBOURS)

    def before_run(self) -> None:
        """Note the state of the inputs and of all Python files."""
        inputs = (path.resolve() for path in sources.candidates(self.paths))
        self._seen = _stamps([*inputs, *(path for path in self._files() if path.suffix == ".py")])

    def after_run(self) -> None:
        """Note the other files. Any earlier, one that the run writes would start another run."""
        self._seen = _stamps(self._files()) | self._seen
