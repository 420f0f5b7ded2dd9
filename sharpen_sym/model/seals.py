"""Tell our own output from the user's files, by a comment that holds a checksum of the rest."""

import hashlib
import re
import zlib
from enum import Enum, auto

_NOTICE = b"Written by sharpen-sym, which replaces it unless it is edited. Checksum "
_SEAL = re.compile(rb"%b([0-9a-f]{16})" % re.escape(_NOTICE))
_PNG = b"\x89PNG"
_COMMENTS = {
    **dict.fromkeys(["tex", "pdf"], b"%% %b\n"),
    **dict.fromkeys(["html", "md", "qmd"], b"<!-- %b -->\n"),
    **dict.fromkeys(["python", "r", "jax"], b"# %b\n"),
    **dict.fromkeys(["c", "stan"], b"// %b\n"),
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
    OURS = auto()
    EDITED = auto()  # ours, and changed since
    EARLIER = auto()  # of a version that left no checksum
    OTHER = auto()


def sealed(content: str | bytes, kind: str) -> bytes:
    """`kind` is a format such as "tex" or "png", or a language."""
    data = content.encode() if isinstance(content, str) else content
    text = _NOTICE + _checksum(data)
    if kind == "png":
        chunk = b"tEXtComment\0" + text
        seal = (len(chunk) - 4).to_bytes(4) + chunk + zlib.crc32(chunk).to_bytes(4)
        position = data.rindex(b"IEND") - 4
    else:
        seal = _COMMENTS[kind] % text
        # A PDF gives the offset of all that comes before its `startxref`.
        position = data.rindex(b"startxref") if kind == "pdf" else data.index(b"\n") + 1
    return data[:position] + seal + data[position:]


def origin(data: bytes) -> Origin:
    if not (seal := _SEAL.search(data)):
        return Origin.EARLIER if _UNSEALED.match(_with_newlines(data)) else Origin.OTHER
    if data.startswith(_PNG):
        start, end = data.rfind(b"tEXt", 0, seal.start()) - 4, seal.end() + 4
    else:
        start, end = data.rfind(b"\n", 0, seal.start()) + 1, data.find(b"\n", seal.end()) + 1
    return Origin.OURS if _checksum(data[:start] + data[end:]) == seal[1] else Origin.EDITED


def _checksum(data: bytes) -> bytes:
    return hashlib.sha256(_with_newlines(data)).hexdigest()[:16].encode()


def _with_newlines(data: bytes) -> bytes:
    # Git may change the ends of lines, which is no edit.
    return data.replace(b"\r\n", b"\n")
