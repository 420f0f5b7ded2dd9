"""What earlier runs found for a step, on disk. It saves time alone, and may be deleted."""

import hashlib
import io
import pickle
import sys
from pathlib import Path
from types import FunctionType
from typing import Any

import flint
import mpmath
import sympy as sp

from sharpen_sym.checking.workers import UNPICKLABLE
from sharpen_sym.runtime import cache
from sharpen_sym.symbolic import written
from sharpen_sym.syntax.source import Place

_JUDGES = ("authoring", "checking", "model", "precise", "reading", "refereeing")
_VERSIONED = ("sharpen_sym", "sympy", "mpmath", "builtins")


def _engine() -> bytes:
    package = Path(__file__).parent.parent
    versions = [sys.version, sp.__version__, mpmath.__version__, flint.__version__]
    sources = [cache.source_digest(package / folder) for folder in _JUDGES]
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
        self._key = _ENGINE + buffer.getvalue() if asking.is_whole else None

    def read(self) -> Any:
        if self._key is None or (content := cache.read(self._key)) is None:
            return None
        unpickler = _Reading(io.BytesIO(content))
        unpickler.passing = list(self._passing)
        return unpickler.load()

    def write(self, answer: object) -> None:
        if self._key is None:
            return
        pickler = _Writing(buffer := io.BytesIO())
        pickler.passing = self._passing
        pickler.dump(answer)
        cache.write(self._key, buffer.getvalue())


class _Writing(written.AsWritten):
    passing: dict[object, int]

    def persistent_id(self, obj: Any) -> int | None:
        return self.passing.get(obj) if isinstance(obj, Place | sp.Dummy) else None


class _Reading(pickle.Unpickler):
    passing: list[object]

    def persistent_load(self, number: int) -> object:
        return self.passing[number]
