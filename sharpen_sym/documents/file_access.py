"""The files that a document may read: those of its repository, or of its archive."""

import io
import json
import os
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Protocol

from sharpen_sym.errors import InputError
from sharpen_sym.syntax.source import Source, source_of

_STRING = re.compile(r'"(?>[^"\\]++|\\.)*+"(?P<key>\s*:)?')


def _source_lines(text: str) -> list[list[int]]:
    """For each cell, the line of each string of its source. JSON's reader keeps no positions."""
    cells: list[list[int]] = []
    depth, line, position, key = 0, 1, 0, ""
    for string in _STRING.finditer(text):
        gap = text[position : string.start()]
        opened = gap.count("{") - gap.count("}")
        depth, position = depth + opened, string.end()
        line += gap.count("\n")
        if string["key"]:
            key = string[0].split('"')[1] if depth == 2 else ""
            cells += [[]] if key == "source" else []
        elif key == "source":
            cells[-1].append(line)
        line += (string["key"] or "").count("\n")
    return cells


def notebook_source(file: str, text: str) -> Source:
    try:
        cells = [cell for cell in json.loads(text)["cells"] if "source" in cell]
        pieces = [[c["source"]] if isinstance(c["source"], str) else c["source"] for c in cells]
        shown = [cell["cell_type"] == "markdown" and "".join(cell["source"]) for cell in cells]
    except (ValueError, KeyError, TypeError, RecursionError) as failure:
        raise InputError(f"{file} is not a Jupyter notebook: {failure}") from None
    typed: list[str] = []
    numbers: list[int] = []
    for markdown, strings, lines in zip(shown, pieces, _source_lines(text), strict=False):
        if not (markdown and lines):
            continue
        starts_line = True
        for string, line in zip([*strings, "\n\n"], [*lines, lines[-1]], strict=False):
            if string:
                numbers += [line] * (starts_line + string[:-1].count("\n"))
                starts_line = string.endswith("\n")
                typed.append(string)
    whole = "".join(typed).replace("\r", " ").replace("\0", " ")
    return source_of(file, whole, [*numbers, *(numbers[-1:] or [1])])


class NoSuchFile(InputError):
    pass


class Shelf(Protocol):
    def folders(self, file: str) -> list[Path]:
        """The file's folder and those above it, as far as files may be read."""

    def fetch(self, paths: Iterable[Path], reading: Iterable[str] = ()) -> Source:
        """The first that exists, unless it is among the files that are being read."""


LARGEST_BYTES = 50_000_000
DEEPEST_INCLUDE = 30
MOST_REPEATS, MOST_REPEATED_BYTES = 1_000, 1_000_000  # of files that are read again
# Latin-1 takes any bytes, so the result never depends on which detectors are installed.
_ENCODINGS = ["utf-8", "windows-1252", "latin-1"]


def text_of(file: str, content: bytes) -> str:
    """The one place where a user's bytes become text."""
    from bs4.dammit import UnicodeDammit  # slow to import

    # By lines, for one accent in an older encoding must not garble the formulas of a UTF-8 file.
    lines = (UnicodeDammit(line, _ENCODINGS).unicode_markup for line in io.BytesIO(content))
    text = io.StringIO("".join(map(str, lines)), newline=None).read()
    if "\0" in text:
        raise InputError(f"{file} is not text in UTF-8 or Windows-1252; save it as UTF-8")
    return text


def bytes_of(path: Path) -> bytes:
    try:
        with path.open("rb") as stream:
            content = stream.read(LARGEST_BYTES + 1)
    except OSError as failure:
        raise InputError(f"cannot read {path}: {failure.strerror}") from None
    if len(content) > LARGEST_BYTES:
        raise InputError(f"{path} is larger than {LARGEST_BYTES // 10**6} MB")
    return content


class Store(ABC):
    def __init__(self, root: Path, kind: str) -> None:
        self.root, self.kind = root, kind
        self.files: dict[Path, str] = {}  # the name under which each was read
        self.sought: set[Path] = set()  # every path that was looked for, found or not
        self._repeats = self._repeated_bytes = 0

    @abstractmethod
    def _real(self, path: Path) -> Path: ...

    @abstractmethod
    def _exists(self, real: Path) -> bool: ...

    @abstractmethod
    def _bytes(self, path: Path) -> bytes: ...

    def folders(self, file: str) -> list[Path]:
        folders = [Path(file).parent]
        while self.root in self._real(folders[-1]).parents:
            folders.append(self._shortest(folders[-1] / ".."))
        return folders

    def _shortest(self, path: Path) -> Path:
        """`a/../b` is `b`, unless `a` is a link."""
        short = Path(os.path.normpath(path))
        return short if self._real(short) == self._real(path) else path

    def fetch(self, paths: Iterable[Path], reading: Iterable[str] = ()) -> Source:
        outside: list[bool] = []
        for path in paths:
            self.sought.add(path)
            real = self._real(path)
            outside.append(not real.is_relative_to(self.root))
            if outside[-1] or not self._exists(real):
                continue
            if self.files.get(real) in (chain := set(reading)):
                raise InputError("the file includes itself")
            if len(chain) > DEEPEST_INCLUDE:
                raise InputError(f"files include one another more than {DEEPEST_INCLUDE} deep")
            return self.open(self._shortest(path))
        if any(outside[:2]):  # The later ones are only guesses at where else it might be.
            raise InputError(f"the file lies outside the document's {self.kind}")
        raise NoSuchFile("no such file")

    def open(self, path: Path) -> Source:
        real = self._real(path)
        again = real in self.files
        if again and (self._repeats >= MOST_REPEATS or self._repeated_bytes > MOST_REPEATED_BYTES):
            raise InputError("files have been read again too often")
        content = self._bytes(path)
        self._repeats += again
        self._repeated_bytes += again * len(content)
        file = self.files.get(real, str(path))
        text = text_of(file, content)
        self.files[real] = file
        is_notebook = path.suffix.lower() == ".ipynb"
        return notebook_source(file, text) if is_notebook else source_of(file, text)


class Repository(Store):
    """The nearest folder with `.git` that holds the main file, or else the main file's own."""

    def __init__(self, main: Path) -> None:
        self._resolve = cache(os.path.realpath)
        folder = self._real(main.parent)
        roots = (each for each in (folder, *folder.parents) if os.path.lexists(each / ".git"))
        root = next(roots, None)
        super().__init__(root or folder, "repository" if root else "folder")

    def _real(self, path: Path) -> Path:
        return Path(self._resolve(path))

    def _exists(self, real: Path) -> bool:
        try:
            return real.is_file()
        except OSError:
            return False

    def _bytes(self, path: Path) -> bytes:
        return bytes_of(path)
