"""Compile a loop with Numba, or load it from the cache on disk."""

import os
import pickle
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import llvmlite
import numba
import numpy as np
from numba import types

from sharpen_sym.runtime import cache as disk
from sharpen_sym.runtime import jit, kernels

_VECTOR = types.Array(types.float64, 1, "C")
_TYPES = {"f": types.float64, "i": types.intp, "v": _VECTOR.copy(readonly=True)}
_TYPES |= {"w": _VECTOR, "t": _VECTOR}


def compiled(function: Callable[..., Any], kinds: str, version: str, vectors: int = 4) -> Any:
    """Compile a function that gives a float and never raises. `kinds` has a letter per argument:

        f  a float
        i  an int
        v  a packed vector of float64
        w  such a vector to write to
        t  a vector to write to, whose length is its own

    The caller answers for the lengths.

    The function gets vectors as pointers, and first the length that v and w share, if it has any.
    `version` must change with the function and with all that it calls, the runtime apart. Its
    loops work on `vectors` at a time.
    """
    signature = types.float64(*(_TYPES[kind] for kind in kinds))
    has_vectors = bool(kinds.strip("fi"))
    options = {"error_model": "numpy", "no_cfunc_wrapper": True, "nogil": has_vectors}
    key = repr((function.__qualname__, kinds, version, vectors, _environment())).encode()
    with jit.compiling(vectors):
        entry = _entry(function, kinds)
        dispatcher = None
        with suppress(OSError):  # There may be no room even for a temporary file.
            dispatcher = _through_cache(entry, signature, options, key)
        return dispatcher or numba.njit(signature, **options)(entry)


def kernels_not_inlined(names: Iterable[str]) -> ModuleType:
    """A copy of the module `kernels`, in which these are compiled once and only called.

    Inlining a long kernel at each call takes seconds.
    """
    module = ModuleType(kernels.__name__)
    vars(module).update(vars(kernels), **{name: _compiled_kernel(name) for name in names})
    return module


def version_of(*functions: Callable[..., Any]) -> str:
    """A `version` for `compiled`.

    It changes with the files beside the functions, and with their code, which may be older than
    those.
    """
    codes = [function.__code__ for function in functions]
    constants = [c for code in codes for c in code.co_consts if not isinstance(c, CodeType)]
    steps = [(code.co_qualname, code.co_code, code.co_names) for code in codes]
    return repr((disk.source_digest(Path(codes[0].co_filename).parent, "*.py"), steps, constants))


@cache
def _compiled_kernel(name: str) -> Any:
    kernel = getattr(kernels, name)
    return compiled(kernel, "f" * kernel.__code__.co_argcount, name, vectors=1)


def _entry(function: Callable[..., Any], kinds: str) -> Any:
    """A wrapper that takes arrays, and calls the function with pointers, which need no checks."""
    names = [f"x{k}" for k in range(len(kinds))]
    pairs = list(zip(names, kinds, strict=True))
    length = [f"len({name})" for name, kind in pairs if kind in "vw"][:1]
    args = [name if kind in "fi" else f"pointer({name})" for name, kind in pairs]
    scope = {"__name__": __name__, "function": jit.inlined(function), "pointer": jit.pointer}
    exec(f"def entry({', '.join(names)}): return function({', '.join(length + args)})", scope)
    return scope["entry"]


def _through_cache(entry: Any, signature: Any, options: dict[str, Any], key: bytes) -> Any:
    """Compile through Numba's cache, whose files are stored as one entry of ours.

    Numba's own files have no checksum. It keeps them beside a function's source file, so the
    function is given an empty one in a temporary folder.
    """
    with tempfile.TemporaryDirectory() as temporary:
        source = Path(temporary, "compiled.py")
        source.touch()
        os.utime(source, (0, 0))
        filed = FunctionType(entry.__code__.replace(co_filename=str(source)), entry.__globals__)
        dispatcher = numba.njit(cache=True, **options)(filed)
        folder = Path(dispatcher.stats.cache_path)
        try:
            if stored := disk.read(key):
                for name, content in pickle.loads(stored).items():
                    (folder / name).write_bytes(content)
            dispatcher.compile(signature)
            if not dispatcher.stats.cache_hits:
                files = {path.name: path.read_bytes() for path in folder.iterdir()}
                disk.write(key, pickle.dumps(files))
        finally:
            shutil.rmtree(folder, ignore_errors=True)  # NUMBA_CACHE_DIR may put it elsewhere.
    dispatcher.disable_compile()
    return dispatcher


@cache
def _environment() -> tuple[object, ...]:
    """All that the code depends on, but for its function and the CPU, which Numba sees to."""
    settings = sorted(item for item in os.environ.items() if item[0].startswith("NUMBA_"))
    versions = sys.version, np.__version__, numba.__version__, llvmlite.__version__
    return disk.source_digest(Path(__file__).parent), sys.platform, versions, settings
