"""Cache verdicts and computed results on disk. The cache only saves time, and may be deleted.

The key is the pickled question, with a digest of the code that answers it. Places and SymPy dummies
differ from run to run, so they are stored as numbers, in order of first use, and a cached answer
gets those of the run that reads it.
"""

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

_VERSIONED = ("sharpen_sym", "sympy", "mpmath", "builtins")


def _engine() -> bytes:
    package = Path(__file__).parent.parent
    versions = [sys.version, sp.__version__, mpmath.__version__, flint.__version__]
    return hashlib.sha256(repr((versions, cache.source_digest(package))).encode()).digest()


# At import, so that an upgrade does not lend its name to the code that is still running.
_ENGINE = _engine()


class _KeyPickler(written.AsWritten):
    """Pickles the same question to the same bytes, in any process and on any line of a file."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.fast = True  # It does not note which equal parts are one object.
        self.volatile: dict[object, int] = {}  # what differs from run to run, by its first use
        self.is_cacheable = True  # not if it holds the author's code, which may change unseen

    def persistent_id(self, obj: Any) -> Any:
        if isinstance(obj, Place):
            return [self.volatile.setdefault(obj, len(self.volatile))]
        if isinstance(obj, sp.Dummy):
            number = self.volatile.setdefault(obj, len(self.volatile))
            return [number, obj.name, sorted(obj.assumptions0.items())]
        if isinstance(obj, set | frozenset):
            return sorted(obj, key=str)
        if isinstance(obj, type | FunctionType) and obj.__module__:
            self.is_cacheable &= obj.__module__.partition(".")[0] in _VERSIONED
        return None


class Memo:
    """The cache entry for a question, which must hold all that the answer depends on."""

    def __init__(self, *question: object) -> None:
        buffer = io.BytesIO()
        pickler = _KeyPickler(buffer)
        try:
            pickler.dump(question)
        except UNPICKLABLE:
            pickler.is_cacheable = False
        self._volatile = pickler.volatile
        self._key = _ENGINE + buffer.getvalue() if pickler.is_cacheable else None

    def read(self) -> Any:
        """Return the cached answer, or None."""
        if self._key is None or (content := cache.read(self._key)) is None:
            return None
        unpickler = _AnswerUnpickler(io.BytesIO(content))
        unpickler.volatile = list(self._volatile)
        return unpickler.load()

    def write(self, answer: object) -> None:
        if self._key is None:
            return
        buffer = io.BytesIO()
        pickler = _AnswerPickler(buffer)
        pickler.volatile = self._volatile
        pickler.dump(answer)
        cache.write(self._key, buffer.getvalue())


class _AnswerPickler(written.AsWritten):
    volatile: dict[object, int]

    def persistent_id(self, obj: Any) -> int | None:
        return self.volatile.get(obj) if isinstance(obj, Place | sp.Dummy) else None


class _AnswerUnpickler(pickle.Unpickler):
    volatile: list[object]

    def persistent_load(self, number: int) -> object:
        return self.volatile[number]
