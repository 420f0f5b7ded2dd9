"""Opens the files that a document may read, and decodes them.

A document may be someone else's, so a `Store` gives it only the files below one root, and limits
their size and how often they are read. `Repository` is the store on disk; see also `archives`.
"""

import io
import json
import os
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from sharpen_sym.errors import InputError
from sharpen_sym.syntax.source import Source, source_of

LARGEST_BYTES = 50_000_000
MAX_INCLUDE_DEPTH = 30
MAX_REPEATS, MAX_REPEATED_BYTES = 1_000, 1_000_000  # of files that are read again
# Latin-1 takes any bytes, so the result never depends on which detectors are installed.
_ENCODINGS = ["utf-8", "windows-1252", "latin-1"]


class NoSuchFile(InputError):
    """None of the paths that were tried exists."""


def decode(file: str, content: bytes) -> str:
    """Decode a file. This is the one place where a user's bytes become text."""
    from bs4.dammit import UnicodeDammit  # slow to import

    # By lines, for one accent in an older encoding must not garble the formulas of a UTF-8 file.
    lines = (UnicodeDammit(line, _ENCODINGS).unicode_markup for line in io.BytesIO(content))
    text = io.StringIO("".join(map(str, lines)), newline=None).read()
    if "\0" in text:
        raise InputError(f"{file} is not text in UTF-8 or Windows-1252; save it as UTF-8")
    return text


def read_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as stream:
            content = stream.read(LARGEST_BYTES + 1)
    except OSError as failure:
        raise InputError(f"cannot read {path}: {failure.strerror}") from None
    if len(content) > LARGEST_BYTES:
        raise InputError(f"{path} is larger than {LARGEST_BYTES // 10**6} MB")
    return content


class Store(ABC):
    """The files below `root`. `kind` is what messages call it, such as "archive"."""

    def __init__(self, root: Path, kind: str) -> None:
        self.root, self.kind = root, kind
        self.files: dict[Path, str] = {}  # the name under which each was read
        self.sought: set[Path] = set()  # every path that was looked for, found or not
        self._repeats = self._repeated_bytes = 0

    @abstractmethod
    def _real(self, path: Path) -> Path:
        """Return the canonical form of a path."""

    @abstractmethod
    def _exists(self, real: Path) -> bool: ...

    @abstractmethod
    def _bytes(self, path: Path) -> bytes: ...

    def folders(self, file: str) -> list[Path]:
        """Return the file's folder and those above it, up to the root."""
        folders = [Path(file).parent]
        while self.root in self._real(folders[-1]).parents:
            folders.append(self._shortest(folders[-1] / ".."))
        return folders

    def _shortest(self, path: Path) -> Path:
        """Shorten `a/../b` to `b`, unless `a` is a link."""
        short = Path(os.path.normpath(path))
        return short if self._real(short) == self._real(path) else path

    def fetch(self, paths: Iterable[Path], reading: Iterable[str] = ()) -> Source:
        """Open the first path that exists. `reading` has the files that led to this include."""
        outside: list[bool] = []
        for path in paths:
            self.sought.add(path)
            real = self._real(path)
            outside.append(not real.is_relative_to(self.root))
            if outside[-1] or not self._exists(real):
                continue
            chain = set(reading)
            if self.files.get(real) in chain:
                raise InputError("the file includes itself")
            if len(chain) > MAX_INCLUDE_DEPTH:
                raise InputError(f"files include one another more than {MAX_INCLUDE_DEPTH} deep")
            return self.open(self._shortest(path))
        if any(outside[:2]):  # The later ones are only guesses at where else it might be.
            raise InputError(f"the file lies outside the document's {self.kind}")
        raise NoSuchFile("no such file")

    def open(self, path: Path) -> Source:
        """Read a file, without checking that it lies below the root."""
        real = self._real(path)
        again = real in self.files
        if again and (self._repeats >= MAX_REPEATS or self._repeated_bytes > MAX_REPEATED_BYTES):
            raise InputError("files have been read again too often")
        content = self._bytes(path)
        if again:
            self._repeats += 1
            self._repeated_bytes += len(content)
        file = self.files.get(real, str(path))
        text = decode(file, content)
        self.files[real] = file
        is_notebook = path.suffix.lower() == ".ipynb"
        return notebook_source(file, text) if is_notebook else source_of(file, text)


class Repository(Store):
    """Files on disk. The root is the main file's Git repository, or else its folder."""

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
        return read_bytes(path)


_JSON_STRING = re.compile(r'"(?>[^"\\]++|\\.)*+"(?P<key>\s*:)?')


def _source_lines(text: str) -> list[list[int]]:
    """Return the line of each source string of each cell, which `json` does not keep."""
    cells: list[list[int]] = []
    depth, line, position, key = 0, 1, 0, ""
    for string in _JSON_STRING.finditer(text):
        gap = text[position : string.start()]
        position = string.end()
        depth += gap.count("{") - gap.count("}")
        line += gap.count("\n")
        if string["key"]:
            key = string[0].split('"')[1] if depth == 2 else ""
            if key == "source":
                cells.append([])
        elif key == "source":
            cells[-1].append(line)
        line += (string["key"] or "").count("\n")
    return cells


def notebook_source(file: str, text: str) -> Source:
    """Join the Markdown cells of a Jupyter notebook, keeping their lines in the file."""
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
                if starts_line:
                    numbers.append(line)
                numbers += [line] * string[:-1].count("\n")
                starts_line = string.endswith("\n")
                typed.append(string)
    whole = "".join(typed).replace("\r", " ").replace("\0", " ")
    return source_of(file, whole, [*numbers, *(numbers[-1:] or [1])])
