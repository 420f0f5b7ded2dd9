"""The one cache on disk. It only saves time: a missing, damaged or unwritable entry is no error."""

import hashlib
import os
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path

import platformdirs

LARGEST_BYTES = 200_000_000
_CHECKSUM_BYTES = hashlib.sha256().digest_size


def folder() -> Path:
    root = os.environ.get("SHARPEN_SYM_CACHE") or platformdirs.user_cache_dir("sharpen-sym")
    return Path(root) / "entries"


def read(key: bytes) -> bytes | None:
    """The content stored under this key, or None.

    An entry may hold code, so it counts only if this user wrote it and it is undamaged.
    """
    path = _path(key)
    try:
        with path.open("rb") as file:
            is_own = sys.platform == "win32" or os.fstat(file.fileno()).st_uid == os.getuid()
            checksum, content = file.read(_CHECKSUM_BYTES), file.read()
    except OSError:
        return None
    if not is_own or checksum != _checksum(key, content):
        return None
    with suppress(OSError):
        os.utime(path)  # The entries that have gone unused the longest are dropped first.
    return content


def write(key: bytes, content: bytes) -> None:
    """Store the content, atomically. The key must hold all that the content depends on."""
    path = _path(key)
    scratch = path.with_suffix(f".{os.urandom(8).hex()}")
    with suppress(OSError):
        path.parent.mkdir(0o700, parents=True, exist_ok=True)
        _trim(path.parent)
        try:
            scratch.write_bytes(_checksum(key, content) + content)
            scratch.replace(path)
        finally:
            scratch.unlink(missing_ok=True)


@cache
def source_digest(package: Path, pattern: str = "**/*.py") -> str:
    """A hash of the source files in the folder, for use in keys."""
    sources = map(Path.read_bytes, sorted(package.glob(pattern)))
    return hashlib.sha256(b"".join(sources)).hexdigest()


def _path(key: bytes) -> Path:
    return folder() / hashlib.sha256(key).hexdigest()


def _checksum(key: bytes, content: bytes) -> bytes:
    return hashlib.sha256(hashlib.sha256(key).digest() + content).digest()


@cache
def _trim(entries: Path) -> None:
    """Keep the newest entries, up to the limit. Once in a process is often enough."""
    found = []
    for path in entries.iterdir():
        with suppress(OSError):  # Another process may be trimming too.
            status = path.stat()
            found.append((status.st_mtime, status.st_size, path))
    total = 0
    for _, size, path in sorted(found, reverse=True):
        total += size
        if total > LARGEST_BYTES:
            path.unlink(missing_ok=True)
