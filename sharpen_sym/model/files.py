"""Write a file so that it is either whole or untouched."""

import os
from collections.abc import Iterable
from pathlib import Path

from sharpen_sym.model.errors import InputError


def write_atomically(path: Path, content: str | bytes) -> None:
    path = path.resolve()
    scratch = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    try:
        scratch.write_bytes(content.encode() if isinstance(content, str) else content)
        scratch.replace(path)
    except OSError as failure:
        raise InputError(f"cannot write {path}: {failure.strerror}") from None
    finally:
        if scratch.exists():
            scratch.unlink()


def require_output(path: Path, inputs: Iterable[Path]) -> None:
    """Refuse, before the work is done, an output that has no folder or would replace an input."""
    if not path.resolve().parent.is_dir():
        raise InputError(f"cannot write {path}: the folder {path.parent} does not exist")
    if path.exists() and any(each.exists() and path.samefile(each) for each in inputs):
        raise InputError(f"{path} is also an input; choose another name for the output")
