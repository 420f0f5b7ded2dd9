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

from sharpen_sym.documents.file_access import LARGEST_BYTES, Store, decode
from sharpen_sym.errors import InputError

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
