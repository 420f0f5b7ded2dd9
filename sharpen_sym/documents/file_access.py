"""Opens the files that a document may read, and decodes them.

A document may be someone else's, so a `Store` gives it only the files below one root, and limits
their size and how often they are read. `Repository` is the store on disk; `Archive` is that of a
zip or tar file.

`notebook_source`, between the two, extracts the Markdown of a Jupyter notebook. Every file is
returned as a `Source`: its name, its text, and the line number of each line of that text.
"""

import gzip
import io
import json
import os
import re
import tarfile
import zipfile
import zlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path, PurePosixPath
from typing import IO, Any, NamedTuple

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
            # Two braces deep is a cell: {"cells": [{"source": [...]}]}.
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


# Overleaf's and arXiv's archives. A member is unpacked in memory, and only if it is asked for.

MAX_MEMBERS = 10_000
MAX_UNPACKED_BYTES = 200_000_000  # of a `.gz`, which must be unpacked whole

_READ_ERRORS = (
    zipfile.BadZipFile,
    tarfile.TarError,
    zlib.error,
    EOFError,
    OSError,
    RuntimeError,
    ValueError,
)
_GZIP_MAGIC = b"\x1f\x8b"
_COMMENT = re.compile(rb"(?<!\\)%.*")
_DOCUMENT_CLASS = re.compile(
    rb"\\document(?:class|style)\s*(?:\[[^][]*\])?\s*\{(?!subfiles|standalone)"
)
_TOP_LEVEL_LINE = re.compile(r"^(\S+)[ \t]+toplevelfile\b", re.MULTILINE)
_USUAL_NAMES = ("main", "ms", "paper", "manuscript", "article", "index")


class _Member(NamedTuple):
    name: str
    size: int
    is_file: bool
    open: Callable[[], Any]


@contextmanager
def _as_input_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except _READ_ERRORS as failure:
        raise InputError(f"{path} is not an archive that can be read: {failure}") from None


def _zip_members(file: IO[bytes]) -> Iterator[_Member]:
    archive = zipfile.ZipFile(file)

    def open_member(member: zipfile.ZipInfo) -> IO[bytes]:
        # Python unpacks the other methods without a bound on one read.
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise zipfile.BadZipFile("it is packed by another method than deflate")
        return archive.open(member)

    for member in archive.infolist():
        opener = partial(open_member, member)
        yield _Member(member.filename, member.file_size, not member.is_dir(), opener)


def _tar_members(file: IO[bytes]) -> Iterator[_Member]:
    archive = tarfile.TarFile(fileobj=file)
    for member in archive:
        opener = partial(archive.extractfile, member)
        yield _Member(member.name, member.size, member.isfile(), opener)


def _gzip_members(path: Path, file: IO[bytes], suffixes: Sequence[str]) -> Iterable[_Member]:
    content = gzip.GzipFile(fileobj=file).read(MAX_UNPACKED_BYTES + 1)
    if len(content) > MAX_UNPACKED_BYTES:
        raise InputError(f"{path} unpacks to more than {MAX_UNPACKED_BYTES // 10**6} MB")
    if b"\0" in content[: tarfile.BLOCKSIZE]:  # A tar's header has some, and TeX has none.
        return _tar_members(io.BytesIO(content))
    # arXiv serves a paper of one file without tar, and under its number.
    name = path.stem if path.stem.lower().endswith(tuple(suffixes)) else "main.tex"
    return [_Member(name, len(content), True, partial(io.BytesIO, content))]


def _members(path: Path, file: IO[bytes], suffixes: Sequence[str]) -> Iterable[_Member]:
    """List the members of a zip, tar or gzip file."""
    if path.suffix.lower() == ".zip":
        return _zip_members(file)
    # The name does not tell: browsers unpack a `.tar.gz`, or drop its `.gz`.
    is_gzip = file.read(len(_GZIP_MAGIC)) == _GZIP_MAGIC
    file.seek(0)
    return _gzip_members(path, file, suffixes) if is_gzip else _tar_members(file)


class Archive(Store):
    """The regular files of an archive, except those whose names lead out of it.

    `suffixes` are those of documents, in lower case. `file` must stay open while it is read.
    """

    def __init__(self, path: Path, file: IO[bytes], suffixes: Sequence[str]) -> None:
        super().__init__(self._real(path), "archive")
        self._path, self._suffixes = path, tuple(suffixes)
        self._members: dict[Path, _Member] = {}
        self._unpacked: dict[Path, bytes] = {}
        self._bytes_left = LARGEST_BYTES
        with _as_input_errors(path):
            for count, member in enumerate(_members(path, file, suffixes)):
                if count >= MAX_MEMBERS:
                    raise InputError(f"{path} holds more than {MAX_MEMBERS:,} files")
                name = PurePosixPath(member.name.replace("\\", "/"))
                is_excluded = name.is_absolute() or {"..", "__MACOSX"} & set(name.parts)
                if member.is_file and not is_excluded:
                    self._members[self._real(path / name)] = member._replace(name=str(name))

    def _real(self, path: Path) -> Path:
        return Path(os.path.normpath(path))

    def _exists(self, real: Path) -> bool:
        return real in self._members

    def _bytes(self, path: Path) -> bytes:
        real = self._real(path)
        if real not in self._unpacked:
            member = self._members[real]
            if member.size > self._bytes_left:
                megabytes = LARGEST_BYTES // 10**6
                raise InputError(f"{self._path} holds more than {megabytes} MB of text")
            self._bytes_left -= member.size
            with _as_input_errors(self._path):
                self._unpacked[real] = member.open().read(member.size)
        return self._unpacked[real]

    def main_files(self, tex_suffixes: Sequence[str]) -> list[str]:
        """Return the standalone documents, the likeliest first, or else the likeliest file."""
        members = sorted(self._members.values(), key=_rank)
        documents = [each.name for each in members if each.name.lower().endswith(self._suffixes)]
        standalone = [
            name
            for name in documents
            if name.lower().endswith(tuple(tex_suffixes))
            and _DOCUMENT_CLASS.search(_COMMENT.sub(b"", self._bytes(self._path / name)))
        ]
        return list(dict.fromkeys([*self._top_level(), *standalone])) or documents[:1]

    def _top_level(self) -> list[str]:
        """Return the files that arXiv compiles, if the archive says which."""
        names = _top_level_in_json(self._text("00README.json"))
        names = names or _TOP_LEVEL_LINE.findall(self._text("00README.XXX"))
        found = (self._members.get(self._real(self._path / name)) for name in names)
        return [member.name for member in found if member]

    def _text(self, name: str) -> str:
        path = self._path / name
        return decode(str(path), self._bytes(path)) if self._exists(self._real(path)) else ""


def _top_level_in_json(text: str) -> list[str]:
    """Read arXiv's 00README.json. A source with nothing but its name is at the top level too."""
    try:
        return [
            str(source["filename"])
            for source in json.loads(text)["sources"]
            if source.keys() == {"filename"} or source.get("usage") == "toplevel"
        ]
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        return []


def _rank(member: _Member) -> tuple[object, ...]:
    """Return a sort key that puts the likeliest main file first."""
    path = PurePosixPath(member.name.lower())
    is_secondary = bool(re.match("readme|licen|supp|append|cover|respon|rebut", path.name))
    is_data = path.suffix == ".txt"
    return (
        is_secondary,
        path.stem not in _USUAL_NAMES,
        is_data,
        len(path.parts),
        -member.size,
        member.name,
    )
