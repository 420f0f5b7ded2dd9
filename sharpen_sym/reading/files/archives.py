"""Overleaf's and arXiv's archives, unpacked in memory."""

import gzip
import io
import re
import tarfile
import zipfile
import zlib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path, PurePosixPath
from typing import IO

from sharpen_sym.model.errors import InputError
from sharpen_sym.reading.files.shelves import LARGEST_BYTES, bytes_of
from sharpen_sym.reading.tex.environments import listed

MOST_MEMBERS = 10_000
LARGEST_UNPACKED = 200_000_000  # of a `.tar.gz`, whose pictures must be unpacked to be passed

_PICTURES = listed(".pdf .png .jpg .jpeg .gif .eps .ps .svg .tif .tiff .mp4 .zip .gz")
_FAULTS = (zipfile.BadZipFile, tarfile.TarError, zlib.error, EOFError, OSError, RuntimeError)
_COMMENT = re.compile(rb"(?<!\\)%.*")
_CLASS = re.compile(rb"\\document(?:class|style)\s*(?:\[[^][]*\])?\s*\{(?!subfiles|standalone)")
_USUAL_NAMES = ("main", "ms", "paper", "manuscript", "article", "index")


def _zipped(content: bytes) -> Iterator[tuple[str, IO[bytes] | None]]:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        for member in archive.infolist():
            # Python unpacks the other methods without a bound on one read.
            if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise zipfile.BadZipFile("it is packed by another method than deflate")
            yield member.filename, None if member.is_dir() else archive.open(member)


def _tarred(path: Path, content: bytes) -> Iterator[tuple[str, IO[bytes] | None]]:
    unpacked = gzip.GzipFile(fileobj=io.BytesIO(content)).read(LARGEST_UNPACKED + 1)
    if len(unpacked) > LARGEST_UNPACKED:
        raise InputError(f"{path} unpacks to more than {LARGEST_UNPACKED // 10**6} MB")
    if unpacked[257:262] != b"ustar":  # arXiv serves a paper of one file without tar.
        yield "main.tex", io.BytesIO(unpacked)
        return
    with tarfile.open(fileobj=io.BytesIO(unpacked), mode="r:") as archive:
        for member in archive:
            yield member.name, archive.extractfile(member) if member.isfile() else None


def unpack(path: Path) -> dict[str, bytes]:
    """Its plain files, without pictures and without those whose names lead out of it."""
    content = bytes_of(path)
    entries = _zipped(content) if path.suffix.lower() == ".zip" else _tarred(path, content)
    members: dict[str, bytes] = {}
    room = LARGEST_BYTES
    try:
        for count, (name, stream) in enumerate(entries):
            if count >= MOST_MEMBERS:
                raise InputError(f"{path} holds more than {MOST_MEMBERS:,} files")
            member = PurePosixPath(name.replace("\\", "/"))
            strays = member.is_absolute() or {"..", "__MACOSX"} & set(member.parts)
            if stream and not strays and member.suffix.lower() not in _PICTURES:
                members[str(member)] = stream.read(room + 1)
                if (room := room - len(members[str(member)])) < 0:
                    raise InputError(f"{path} holds more than {LARGEST_BYTES // 10**6} MB of text")
    except (*_FAULTS, UnicodeError) as failure:
        raise InputError(f"{path} is not an archive that can be read: {failure}") from None
    return members


def main_files(members: Mapping[str, bytes], suffixes: Sequence[str]) -> list[str]:
    """The documents that stand alone, the likeliest main file first; or else the likeliest file."""
    documents = [name for name in members if name.lower().endswith(tuple(suffixes))]
    texts = {name: _COMMENT.sub(b"", members[name]) for name in documents}

    def rank(name: str) -> tuple[object, ...]:
        path = PurePosixPath(name.lower())
        aside = bool(re.match("readme|licen|supp|append|cover|respon|rebut", path.name))
        return aside, path.stem not in _USUAL_NAMES, len(path.parts), -len(texts[name]), name

    whole = [name for name in documents if _CLASS.search(texts[name])]
    return sorted(whole, key=rank) or sorted(documents, key=rank)[:1]
