"""What earlier runs found for a step, on disk. It saves time alone, and may be deleted."""

import hashlib
import io
import os
import pickle
import sys
from contextlib import suppress
from pathlib import Path
from types import FunctionType
from typing import Any

import flint
import mpmath
import sympy as sp

from sharpen_sym.checking.pool.workers import UNPICKLABLE
from sharpen_sym.model.claim import Place
from sharpen_sym.model.errors import InputError
from sharpen_sym.model.expressions import written
from sharpen_sym.model.files import write_atomically
from sharpen_sym.runtime.cache_folder import cache_folder, source_digest

_JUDGES = ("authoring", "checking", "model", "precise", "reading", "refereeing")
_VERSIONED = ("sharpen_sym", "sympy", "mpmath", "builtins")


def _engine() -> bytes:
    package = Path(__file__).parent.parent
    versions = [sys.version, sp.__version__, mpmath.__version__, flint.__version__]
    sources = [source_digest(package / folder) for folder in _JUDGES]
    return hashlib.sha256(repr((versions, sources)).encode()).digest()


# At import, so that an upgrade does not lend its name to the code that is still running.
_ENGINE = _engine()


class _Asking(written.AsWritten):
    """Gives the same bytes for the same question, in any process and on any line of a file."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.fast = True  # It does not note which equal parts are one object.
        self.passing: dict[object, int] = {}  # what differs from run to run, by its first use
        self.is_whole = True  # no code of the author's, which may change unseen, bears on it

    def persistent_id(self, obj: Any) -> Any:
        if isinstance(obj, Place):
            return [self.passing.setdefault(obj, len(self.passing))]
        if isinstance(obj, sp.Dummy):
            number = self.passing.setdefault(obj, len(self.passing))
            return [number, obj.name, sorted(obj.assumptions0.items())]
        if isinstance(obj, set | frozenset):
            return sorted(obj, key=str)
        if isinstance(obj, type | FunctionType) and obj.__module__:
            self.is_whole &= obj.__module__.partition(".")[0] in _VERSIONED
        return None


class Memo:
    """The answer to a question, which must hold all that the answer depends on."""

    def __init__(self, *question: object) -> None:
        asking = _Asking(buffer := io.BytesIO())
        try:
            asking.dump(question)
        except UNPICKLABLE:
            asking.is_whole = False
        self._passing = asking.passing
        self._key = hashlib.sha256(_ENGINE + buffer.getvalue())
        file = cache_folder() / "steps" / self._key.hexdigest()
        self._file = file if asking.is_whole else None

    def read(self) -> Any:
        """None, unless this user wrote an answer and it is undamaged: a pickle can run code."""
        if self._file is None:
            return None
        try:
            with self._file.open("rb") as file:
                is_own = sys.platform == "win32" or os.fstat(file.fileno()).st_uid == os.getuid()
                seal, content = file.read(self._key.digest_size), file.read()
        except OSError:
            return None
        if not is_own or seal != self._seal(content):
            return None
        unpickler = _Reading(io.BytesIO(content))
        unpickler.passing = list(self._passing)
        return unpickler.load()

    def write(self, answer: object) -> None:
        if self._file is None:
            return
        pickler = _Writing(buffer := io.BytesIO())
        pickler.passing = self._passing
        pickler.dump(answer)
        with suppress(OSError, InputError):  # A folder that is full or read-only costs only time.
            self._file.parent.mkdir(0o700, parents=True, exist_ok=True)
            write_atomically(self._file, self._seal(buffer.getvalue()) + buffer.getvalue())

    def _seal(self, content: bytes) -> bytes:
        return hashlib.sha256(self._key.digest() + content).digest()


class _Writing(written.AsWritten):
    passing: dict[object, int]

    def persistent_id(self, obj: Any) -> int | None:
        return self.passing.get(obj) if isinstance(obj, Place | sp.Dummy) else None


class _Reading(pickle.Unpickler):
    passing: list[object]

    def persistent_load(self, number: int) -> object:
        return self.passing[number]
