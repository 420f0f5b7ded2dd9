"""Where results are kept that can be made again."""

import os
from pathlib import Path

import platformdirs


def cache_folder() -> Path:
    return Path(os.environ.get("SHARPEN_SYM_CACHE") or platformdirs.user_cache_dir("sharpen-sym"))
