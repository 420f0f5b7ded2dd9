"""Object code: kept on disk, and loaded by LLVM alone, since Numba takes a second to import."""

import ctypes
import hashlib
import os
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

import llvmlite
import numpy as np
from llvmlite import binding

from sharpen_sym.runtime import kernels
from sharpen_sym.runtime.cache_folder import cache_folder, source_digest
from sharpen_sym.runtime.target import ENTRY, Apart, host, target_machine

_SEAL = hashlib.sha256().digest_size
_FASTCALL = 0x80  # METH_FASTCALL
_ALIVE: list[object] = []  # what machine code rests on, which any thread may be running


class _Method(ctypes.Structure):
    """Python's `PyMethodDef`."""

    _fields_ = (
        ("name", ctypes.c_char_p),
        ("address", ctypes.c_void_p),
        ("flags", ctypes.c_int),
        ("doc", ctypes.c_char_p),
    )


_new_builtin = ctypes.PYFUNCTYPE(
    ctypes.py_object, ctypes.POINTER(_Method), ctypes.py_object, ctypes.c_void_p
)(("PyCFunction_NewEx", ctypes.pythonapi))


class Native:
    """A compiled function, which gives a float. Each argument is of one of the `kinds`:

    f, a float, or an int up to 2^53; i, an int; v, a packed vector of float64; w, such a vector to
    write to; t, a packed array of float64 of any shape, whose size the caller answers for.

    The function gets arrays as pointers, and first the length that its vectors share, if it has
    any. Arrays release the GIL. It must not raise. `version` must change with the function and
    with all that it calls, the runtime apart. Its loops work on `vectors` at a time.
    """

    def __init__(
        self, function: Callable[..., Any], kinds: str, version: str, vectors: int = 4
    ) -> None:
        address = _address(function, kinds, version, vectors, for_python=True)
        _ALIVE.append(method := _Method(b"run", address, _FASTCALL))
        self._kinds = kinds
        # Gives None, and runs nothing, unless the arguments are of the kinds.
        self.attempt: Callable[..., float | None] = _new_builtin(method, np.ndarray, None)

    def __call__(self, *args: Any) -> float:
        if (result := self.attempt(*args)) is None:
            raise TypeError(f"the arguments are not of the kinds {self._kinds!r}")
        return result


def kernels_apart(names: Iterable[str]) -> ModuleType:
    """The kernels, with these compiled once and only called. A copy at each call takes seconds."""
    module = ModuleType(kernels.__name__)
    vars(module).update(vars(kernels), **{name: _apart(name) for name in names})
    return module


@cache
def _apart(name: str) -> Apart:
    kernel = getattr(kernels, name)
    apart = Apart(f"sharpen_sym_{name}", kernel.__code__.co_argcount)
    binding.add_symbol(apart.symbol, _address(kernel, "f" * apart.arity, name, 1, for_python=False))
    return apart


def version_of(*functions: Callable[..., Any]) -> str:
    """It changes with the files beside them, and with their code, which may be older than those."""
    codes = [function.__code__ for function in functions]
    constants = [c for code in codes for c in code.co_consts if not isinstance(c, CodeType)]
    steps = [(code.co_qualname, code.co_code, code.co_names) for code in codes]
    return repr((source_digest(Path(codes[0].co_filename).parent, "*.py"), steps, constants))


def _address(
    function: Callable[..., Any], kinds: str, version: str, vectors: int, *, for_python: bool
) -> int:
    asked = (function.__qualname__, kinds, version, vectors, for_python)
    key = hashlib.sha256(repr((asked, _surroundings())).encode()).hexdigest()[:32]
    path = cache_folder() / f"{key}.code"
    if (code := _read(path)) is None:
        from sharpen_sym.runtime import jit

        code, stands_alone = jit.object_code(function, kinds, vectors, for_python=for_python)
        if stands_alone:
            _write(path, code)
    engine = binding.create_mcjit_compiler(binding.parse_assembly(""), target_machine())
    engine.add_object_file(binding.ObjectFileRef.from_data(code))
    engine.finalize_object()
    _ALIVE.append(engine)
    return int(engine.get_function_address(ENTRY))


@cache
def _surroundings() -> tuple[object, ...]:
    """All that object code depends on, besides its function."""
    settings = sorted(item for item in os.environ.items() if item[0].startswith("NUMBA_"))
    versions = sys.version, np.__version__, llvmlite.__version__
    return source_digest(Path(__file__).parent), host(), sys.platform, versions, settings


def _sealed(path: Path, code: bytes) -> bytes:
    return hashlib.sha256(path.name.encode() + code).digest() + code


def _read(path: Path) -> bytes | None:
    """None if the file is missing or damaged."""
    try:
        data = path.read_bytes()
    except OSError:
        return None
    return data[_SEAL:] if data == _sealed(path, data[_SEAL:]) else None


def _write(path: Path, code: bytes) -> None:
    """A cache that is read-only or full costs only time."""
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        scratch = path.with_suffix(f".{os.urandom(8).hex()}")
        try:
            scratch.write_bytes(_sealed(path, code))
            scratch.replace(path)
        finally:
            scratch.unlink(missing_ok=True)
