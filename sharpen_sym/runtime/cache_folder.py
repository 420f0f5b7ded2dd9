"""Where results are kept that can be made again, and which code made them."""

import hashlib
import os
from functools import cache
from pathlib import Path

import platformdirs


def cache_folder() -> Path:
    return Path(os.environ.get("SHARPEN_SYM_CACHE") or platformdirs.user_cache_dir("sharpen-sym"))


@cache
def source_digest(folder: Path, pattern: str = "**/*.py") -> str:
    return hashlib.sha256(b"".join(map(Path.read_bytes, sorted(folder.glob(pattern))))).hexdigest()
