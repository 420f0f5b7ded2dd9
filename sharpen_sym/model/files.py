"""Write a file so that it is either whole or untouched, and never over the user's own work."""

import os
import shutil
from collections.abc import Iterable
from pathlib import Path

from sharpen_sym.model import interrupts
from sharpen_sym.model.errors import InputError
from sharpen_sym.model.seals import Origin, origin

_OBJECTIONS = {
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
    if not force and (data := path.read_bytes()) and (why := _OBJECTIONS.get(origin(data))):
        raise InputError(
            f"{path} {why}; choose another name, or replace it with --force (force=True in Python)"
        )
