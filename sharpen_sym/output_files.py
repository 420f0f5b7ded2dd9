"""Write a file so that it is either whole or untouched, and never over the user's own work.

Each output gets a seal: a comment with the checksum of the rest of the file. A later run replaces a
file whose seal still matches, and refuses one that has none or was edited.
"""

import hashlib
import os
import re
import shutil
import zlib
from collections.abc import Iterable
from enum import Enum, auto
from pathlib import Path

from sharpen_sym import interrupts
from sharpen_sym.errors import InputError

_NOTICE = b"Written by sharpen-sym, which replaces it unless it is edited. Checksum "
_SEAL = re.compile(rb"%b([0-9a-f]{16})" % re.escape(_NOTICE))
_PNG = b"\x89PNG"
_COMMENTS = {
    **dict.fromkeys(["tex", "pdf"], b"%% %b\n"),
    **dict.fromkeys(["html", "md", "qmd"], b"<!-- %b -->\n"),
}
# How the output of version 0.1.0, which has no seal, begins.
_UNSEALED = re.compile(
    rb"""(\#|//)\ Generated\ by\ sharpen-sym\.\n
    | %\ Needs\ amsmath\ and\ booktabs.*\n\\begingroup\\allowdisplaybreaks
    | \\documentclass.*\n.*\n%\ A\ text\ block\ that\ suits\ both\ A4(.*\n){7}
        \\begin\{document\}\s*\{\\raggedright\\LARGE
    | <!DOCTYPE\ html>\n(.*\n){9}<body>\n<style>\n\.sharpen\ \{
    | \#\ .*\n\n(Passed|Failed|No\ fault\ found):
        \ (no\ claims|\d+\ (proved|tested|undecided|refuted))[.,;]""",
    re.VERBOSE,
)


class Origin(Enum):
    """Who wrote a file."""

    OURS = auto()
    EDITED = auto()  # ours, and changed since
    EARLIER = auto()  # of a version that left no checksum
    OTHER = auto()


def sealed(content: str | bytes, kind: str) -> bytes:
    """Return the content with its seal. `kind` is a language, or a format such as "png"."""
    data = content.encode() if isinstance(content, str) else content
    text = _NOTICE + _checksum(data)
    if kind == "png":
        # A chunk is the length of its data, a type of 4 bytes, the data, and a CRC of 4 bytes.
        chunk = b"tEXtComment\0" + text
        seal = (len(chunk) - 4).to_bytes(4) + chunk + zlib.crc32(chunk).to_bytes(4)
        position = data.rindex(b"IEND") - 4
    else:
        # Source in any language opens with a comment, whose mark the seal takes.
        seal = _COMMENTS[kind] % text if kind in _COMMENTS else b"%b %b\n" % (data.split()[0], text)
        # A PDF gives the offset of all that comes before its `startxref`.
        position = data.rindex(b"startxref") if kind == "pdf" else data.index(b"\n") + 1
    return data[:position] + seal + data[position:]


def origin(data: bytes) -> Origin:
    """Tell from its seal who wrote this content."""
    if not (seal := _SEAL.search(data)):
        return Origin.EARLIER if _UNSEALED.match(_unix_newlines(data)) else Origin.OTHER
    if data.startswith(_PNG):
        start, end = data.rfind(b"tEXt", 0, seal.start()) - 4, seal.end() + 4
    else:
        start, end = data.rfind(b"\n", 0, seal.start()) + 1, data.find(b"\n", seal.end()) + 1
    return Origin.OURS if _checksum(data[:start] + data[end:]) == seal[1] else Origin.EDITED


def _checksum(data: bytes) -> bytes:
    return hashlib.sha256(_unix_newlines(data)).hexdigest()[:16].encode()


def _unix_newlines(data: bytes) -> bytes:
    # Git may change the ends of lines, which is no edit.
    return data.replace(b"\r\n", b"\n")


_REFUSALS = {
    Origin.EDITED: "was edited after sharpen-sym wrote it",
    Origin.OTHER: "exists, and has no mark of sharpen-sym",
}


def write_atomically(path: Path, content: str | bytes) -> None:
    interrupts.raise_if_lost()
    path = path.resolve()
    scratch = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    try:
        scratch.write_bytes(content.encode() if isinstance(content, str) else content)
        if path.exists():
            shutil.copymode(path, scratch)
        scratch.replace(path)
    except OSError as failure:
        raise InputError(f"cannot write {path}: {failure.strerror}") from None
    finally:
        if scratch.exists():
            scratch.unlink()


def require_output(path: Path, inputs: Iterable[Path], *, force: bool) -> None:
    """Refuse an output that has no folder, is an input or, unless forced, is the user's work.

    Call it before the work, to fail early, and again before writing, when all inputs are known.
    """
    if not path.resolve().parent.is_dir():
        raise InputError(f"cannot write {path}: the folder {path.parent} does not exist")
    if not path.exists():
        return
    if not path.is_file():
        raise InputError(f"cannot write {path}: it is not a regular file")
    if any(each.exists() and path.samefile(each) for each in inputs):
        raise InputError(f"{path} is also an input; choose another name for the output")
    if not force and (data := path.read_bytes()) and (why := _REFUSALS.get(origin(data))):
        raise InputError(
            f"{path} {why}; choose another name, or replace it with --force (force=True in Python)"
        )
