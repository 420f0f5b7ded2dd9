"""Overleaf's and arXiv's archives. A member is unpacked in memory, and only if it is asked for."""

import gzip
import io
import json
import os
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any, NamedTuple

from sharpen_sym.documents.file_access import LARGEST_BYTES, Store, text_of
from sharpen_sym.errors import InputError

MOST_MEMBERS = 10_000
LARGEST_UNPACKED = 200_000_000  # of a `.gz`, which must be unpacked whole

_FAULTS = (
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
_CLASS = re.compile(rb"\\document(?:class|style)\s*(?:\[[^][]*\])?\s*\{(?!subfiles|standalone)")
_TOP_LEVEL_LINE = re.compile(r"^(\S+)[ \t]+toplevelfile\b", re.MULTILINE)
_USUAL_NAMES = ("main", "ms", "paper", "manuscript", "article", "index")


class _Member(NamedTuple):
    name: str
    size: int
    is_file: bool
    open: Callable[[], Any]


@contextmanager
def _naming_faults(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except _FAULTS as failure:
        raise InputError(f"{path} is not an archive that can be read: {failure}") from None


def _zipped(file: IO[bytes]) -> Iterator[_Member]:
    archive = zipfile.ZipFile(file)

    def opened(member: zipfile.ZipInfo) -> IO[bytes]:
        # Python unpacks the other methods without a bound on one read.
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise zipfile.BadZipFile("it is packed by another method than deflate")
        return archive.open(member)

    for member in archive.infolist():
        opener = partial(opened, member)
        yield _Member(member.filename, member.file_size, not member.is_dir(), opener)


def _tarred(file: IO[bytes]) -> Iterator[_Member]:
    archive = tarfile.TarFile(fileobj=file)
    for member in archive:
        opener = partial(archive.extractfile, member)
        yield _Member(member.name, member.size, member.isfile(), opener)


def _gzipped(path: Path, file: IO[bytes], suffixes: Sequence[str]) -> Iterable[_Member]:
    content = gzip.GzipFile(fileobj=file).read(LARGEST_UNPACKED + 1)
    if len(content) > LARGEST_UNPACKED:
        raise InputError(f"{path} unpacks to more than {LARGEST_UNPACKED // 10**6} MB")
    if b"\0" in content[: tarfile.BLOCKSIZE]:  # A tar's header has some, and TeX has none.
        return _tarred(io.BytesIO(content))
    # arXiv serves a paper of one file without tar, and under its number.
    name = path.stem if path.stem.lower().endswith(tuple(suffixes)) else "main.tex"
    return [_Member(name, len(content), True, partial(io.BytesIO, content))]


def _members(path: Path, file: IO[bytes], suffixes: Sequence[str]) -> Iterable[_Member]:
    if path.suffix.lower() == ".zip":
        return _zipped(file)
    # The name does not tell: browsers unpack a `.tar.gz`, or drop its `.gz`.
    is_gzip = file.read(len(_GZIP_MAGIC)) == _GZIP_MAGIC
    file.seek(0)
    return _gzipped(path, file, suffixes) if is_gzip else _tarred(file)


class Archive(Store):
    """Its plain files, but for those whose names lead out of it.

    `suffixes` are those of documents, in lower case. `file` must stay open while it is read.
    """

    def __init__(self, path: Path, file: IO[bytes], suffixes: Sequence[str]) -> None:
        super().__init__(self._real(path), "archive")
        self._path, self._suffixes = path, tuple(suffixes)
        self._members: dict[Path, _Member] = {}
        self._unpacked: dict[Path, bytes] = {}
        self._room = LARGEST_BYTES
        with _naming_faults(path):
            for count, member in enumerate(_members(path, file, suffixes)):
                if count >= MOST_MEMBERS:
                    raise InputError(f"{path} holds more than {MOST_MEMBERS:,} files")
                name = PurePosixPath(member.name.replace("\\", "/"))
                strays = name.is_absolute() or {"..", "__MACOSX"} & set(name.parts)
                if member.is_file and not strays:
                    self._members[self._real(path / name)] = member._replace(name=str(name))

    def _real(self, path: Path) -> Path:
        return Path(os.path.normpath(path))

    def _exists(self, real: Path) -> bool:
        return real in self._members

    def _bytes(self, path: Path) -> bytes:
        real = self._real(path)
        if real not in self._unpacked:
            member = self._members[real]
            if member.size > self._room:
                megabytes = LARGEST_BYTES // 10**6
                raise InputError(f"{self._path} holds more than {megabytes} MB of text")
            self._room -= member.size
            with _naming_faults(self._path):
                self._unpacked[real] = member.open().read(member.size)
        return self._unpacked[real]

    def main_files(self, tex_suffixes: Sequence[str]) -> list[str]:
        """The documents that stand alone, the likeliest main file first; or the likeliest file."""
        members = sorted(self._members.values(), key=_rank)
        documents = [each.name for each in members if each.name.lower().endswith(self._suffixes)]
        whole = [
            name
            for name in documents
            if name.lower().endswith(tuple(tex_suffixes))
            and _CLASS.search(_COMMENT.sub(b"", self._bytes(self._path / name)))
        ]
        return list(dict.fromkeys([*self._top_level(), *whole])) or documents[:1]

    def _top_level(self) -> list[str]:
        """The files that arXiv compiles, if the archive says which."""
        names = _top_level_in_json(self._text("00README.json"))
        names = names or _TOP_LEVEL_LINE.findall(self._text("00README.XXX"))
        found = (self._members.get(self._real(self._path / name)) for name in names)
        return [member.name for member in found if member]

    def _text(self, name: str) -> str:
        path = self._path / name
        return text_of(str(path), self._bytes(path)) if self._exists(self._real(path)) else ""


def _top_level_in_json(text: str) -> list[str]:
    """A source with nothing but its name is at the top level too."""
    try:
        return [
            str(source["filename"])
            for source in json.loads(text)["sources"]
            if source.keys() == {"filename"} or source.get("usage") == "toplevel"
        ]
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        return []


def _rank(member: _Member) -> tuple[object, ...]:
    path = PurePosixPath(member.name.lower())
    aside = bool(re.match("readme|licen|supp|append|cover|respon|rebut", path.name))
    is_data = path.suffix == ".txt"
    return aside, path.stem not in _USUAL_NAMES, is_data, len(path.parts), -member.size, member.name
