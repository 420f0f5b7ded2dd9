"""Compile with Numba, through a cache on disk. Importing this teaches Numba the kernels."""

import hashlib
import inspect
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from types import CellType, FunctionType, ModuleType
from typing import Any

import numba
import platformdirs
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.core.compiler_lock import global_compiler_lock
from numba.core.errors import NumbaError
from numba.extending import intrinsic, overload, register_jitable

from sharpen_sym.runtime import kernels, primitives
from sharpen_sym.runtime.special import beta, exponentials, trigonometry

# No fastmath: a value must be the same in a vector and in the scalar rest of a loop.
OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True}
INLINED = {**OPTIONS, "forceinline": True}
_FOR_PYTHON = partial(numba.njit, **OPTIONS, nogil=True)
_FOR_C = partial(numba.cfunc, error_model="numpy")
_DOUBLE = ir.DoubleType()


def _instruction(primitive: Callable[..., Any], result: Any, emit: Callable[..., Any]) -> None:
    """Compile calls of `primitive` to `emit(builder, *arguments)`."""

    def typer(context: Any, args: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return emit(builder, *(builder.extract_value(values[0], i) for i in range(len(args))))

        return result(args), generate

    packed = intrinsic(typer)
    overload(primitive, jit_options=INLINED)(lambda *args: lambda *args: packed(args))


def _native(builder: Any, name: str, *values: Any, flags: tuple[str, ...] = ()) -> Any:
    kind = ir.FunctionType(_DOUBLE, [_DOUBLE] * len(values))
    function = builder.module.declare_intrinsic(name, [_DOUBLE], kind)
    return builder.call(function, values, fastmath=flags)


def _polynomial(builder: Any, x: Any, coefficients: Any) -> Any:
    def horner(at: Any, terms: list[Any]) -> Any:
        total = terms[-1]
        for term in reversed(terms[:-1]):
            total = _native(builder, "llvm.fmuladd", total, at, term)
        return total

    terms = [builder.extract_value(coefficients, i) for i in range(coefficients.type.count)]
    if len(terms) < 10:
        return horner(x, terms)
    # Four short chains run side by side. The first terms, which decide the rounding, come last.
    square = builder.fmul(x, x)
    chains = [horner(builder.fmul(square, square), terms[2 + i :: 4]) for i in range(4)]
    return horner(x, terms[:2] + chains)


_instruction(primitives.where, types.float64, ir.IRBuilder.select)
_instruction(primitives.fma, types.float64, lambda b, *xs: _native(b, "llvm.fma", *xs))
_instruction(primitives.polynomial, types.float64, _polynomial)
_instruction(primitives.to_bits, types.int64, lambda b, x: b.bitcast(x, ir.IntType(64)))
_instruction(primitives.from_bits, types.float64, lambda b, x: b.bitcast(x, _DOUBLE))
_instruction(primitives.loose_sum, types.float64, lambda b, *xs: b.fadd(*xs, flags=("reassoc",)))
_instruction(
    primitives.larger,
    types.float64,
    lambda b, *xs: _native(b, "llvm.maxnum", *xs, flags=("nnan", "nsz")),
)


@intrinsic(prefer_literal=True)  # type: ignore[untyped-decorator]
def _on_stack(context: Any, size: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return cgutils.alloca_once(builder, _DOUBLE, size=size.literal_value)

    return types.CPointer(types.float64)(size), generate


# Numba itself must inline this, or the room would be gone with the call that made it.
overload(primitives.scratch, inline="always", strict=False, prefer_literal=True)(
    lambda size: lambda size: numba.carray(_on_stack(size), size)
)
# An unsigned index cannot count from the end, which would keep a loop from vectorising.
overload(primitives.each, strict=False, jit_options=INLINED)(
    lambda count: lambda count: range(numba.uint64(count))
)
register_jitable(**INLINED)(primitives.highest)
_KERNELS = {value for value in vars(primitives).values() if inspect.isfunction(value)}
for _module in (exponentials, trigonometry, beta, *kernels.PORTABLE):
    for _kernel in vars(_module).values():
        if inspect.isfunction(_kernel) and _kernel.__module__ == _module.__name__:
            _KERNELS.add(register_jitable(**INLINED)(_kernel))


@cache
def inlined(function: Callable[..., Any]) -> Any:
    """A function of floats, such as a formula, for other compiled code to call."""
    return numba.njit(no_cpython_wrapper=True, **INLINED)(_linked(function))


def _linked(function: Callable[..., Any]) -> Any:
    """The function, with compiled versions of the plain ones that it calls, kernels apart."""

    def compiled(value: Any) -> Any:
        return inlined(value) if inspect.isfunction(value) and value not in _KERNELS else value

    code, scope = function.__code__, function.__globals__
    called = {name: compiled(scope[name]) for name in code.co_names if name in scope}
    cells = tuple(CellType(compiled(cell.cell_contents)) for cell in function.__closure__ or ())
    return FunctionType(code, scope | called, closure=cells)


@cache
def folder_digest(folder: Path) -> str:
    return hashlib.sha256(b"".join(map(Path.read_bytes, sorted(folder.rglob("*.py"))))).hexdigest()


def version_of(*functions: Callable[..., Any]) -> str:
    """It changes with the files beside them, and with their code, which may be older than those."""
    codes = [function.__code__ for function in functions]
    constants = [c for code in codes for c in code.co_consts if not inspect.iscode(c)]
    steps = [(code.co_qualname, code.co_code, code.co_names) for code in codes]
    return repr((folder_digest(Path(codes[0].co_filename).parent), steps, constants))


def cache_folder() -> Path:
    return Path(os.environ.get("SHARPEN_SYM_CACHE") or platformdirs.user_cache_dir("sharpen-sym"))


@contextmanager
def _interleaved(vectors: int) -> Iterator[None]:
    """Work on several vectors at once, as one long formula waits mostly for its own results.

    LLVM's option holds for the whole process, so it is set only while Numba's lock is ours.
    """
    with global_compiler_lock:
        binding.set_option("", f"-force-vector-interleave={vectors}")
        try:
            yield
        finally:
            binding.set_option("", "-force-vector-interleave=0")


def machine_code(
    function: Callable[..., Any],
    signature: str,
    version: str,
    vectors: int = 4,
    compiler: Callable[..., Any] = _FOR_PYTHON,
) -> Any:
    """Compile a function that releases the GIL, or load it from the cache.

    `version` must change with the function and with all that it calls, the runtime apart.
    """
    parts = [
        function.__qualname__,
        signature,
        version,
        vectors,
        folder_digest(Path(__file__).parent),
    ]
    parts += [numba.__version__, binding.get_host_cpu_name()]
    key = hashlib.sha256(repr(parts).encode()).hexdigest()[:32]
    # Numba keeps code beside its source file, in an index that is safe from races only while it
    # has one entry. So each compilation gets an empty file of its own to stand for its source.
    anchor = cache_folder() / f"{key}.py"
    function = _linked(function)
    code = function.__code__.replace(co_filename=str(anchor))
    anchored = FunctionType(code, function.__globals__, closure=function.__closure__)
    with _interleaved(vectors):
        try:
            anchor.parent.mkdir(parents=True, exist_ok=True)
            if not anchor.exists():
                anchor.touch()
            return compiler(signature, cache=True)(anchored)
        except NumbaError:
            raise
        except Exception:  # a cache that is read-only, full or damaged costs only time
            return compiler(signature)(function)


@cache
def _apart(name: str) -> tuple[Any, Any]:
    """A kernel as a function of C's kind, and the machine code that must stay alive for it."""
    count = (kernel := getattr(kernels, name)).__code__.co_argcount
    signature = types.float64(*[types.float64] * count)
    code = machine_code(kernel, f"float64({'float64, ' * count})", name, 1, _FOR_C)
    binding.add_symbol(symbol := f"sharpen_sym_{name}", code.address)
    return types.ExternalFunction(symbol, signature), code


def kernels_apart(names: Iterable[str]) -> ModuleType:
    """The kernels, with these compiled once and only called. A copy at each call takes seconds."""
    module = ModuleType(kernels.__name__)
    vars(module).update(vars(kernels), **{name: _apart(name)[0] for name in names})
    return module


_SINGLE = """
def run({args}):
    if {missing} or check({args}):
        return nan
    value = first({args})
    return value if value == value or not TWO_PASSES else formula({args})
"""
# The second pass is only for blocks in which the first left a NaN.
_LOOP = """
def run(out, {args}):
    broken = 0
    for start in range(0, len(out), BLOCK):
        block, gaps = range(uint64(start), uint64(min(start + BLOCK, len(out)))), 0
        for i in block:
            value = where(({missing}) | (check({args_i}) != 0), nan, first({args_i}))
            out[i] = value
            gaps += value != value
        for i in block if gaps else range(uint64(0), uint64(0)):
            missing = {missing}
            need = check({args_i})
            if TWO_PASSES:
                out[i] = where(missing | (out[i] == out[i]), out[i], formula({args_i}))
            need = where((need == 0) & (out[i] != out[i]), NO_VALUE, need)
            broken = max(broken, int(where(missing, 0.0, need)))
    return broken
"""


def elementwise(
    formula: Callable[..., float],
    check: Callable[..., float],
    shortcut: Callable[..., float] | None,
    arrays: tuple[bool, ...] | None,
    version: str,
    vectors: int,
) -> Any:
    """The fused loop `f(out, *args)`, which returns the largest `check` of any point without NaN.

    A point at which the formula gives NaN counts as `NO_VALUE`.
    `arrays` says which arguments are arrays. With None, the result is `f(*floats)`, which gives
    NaN where the check fails.
    """
    names = [f"x{i}" for i in range(formula.__code__.co_argcount)]
    point = [f"{x}[i]" if arrays and arrays[i] else x for i, x in enumerate(names)]
    missing = " | ".join(f"({x} != {x})" for x in point) or "False"
    if arrays is None:
        template, signature = _SINGLE, f"float64({'float64, ' * len(names)})"
    else:
        kinds = ["Array(float64, 1, 'C', True)" if array else "float64" for array in arrays]
        template, signature = _LOOP, f"int64(float64[::1], {', '.join(kinds)})"
    scope: dict[str, Any] = {"__name__": __name__, "where": primitives.where, "nan": float("nan")}
    scope |= {"uint64": numba.uint64, "BLOCK": 1024, "TWO_PASSES": shortcut is not None}
    scope["NO_VALUE"] = float(primitives.NO_VALUE)
    scope |= {"formula": formula, "check": check, "first": shortcut or formula}
    exec(template.format(args=", ".join(names), args_i=", ".join(point), missing=missing), scope)
    return machine_code(scope["run"], signature, version, vectors)


_POINTS = """
def run(results, points, start, stop):
    for i in range(start, stop):
        {reads}
        missing = {missing}
        results[WIDTH, i] = need = 0.0 if missing else check({args})
        if missing or need:
            for k in range(WIDTH):
                results[k, i] = nan
        else:
            found = formula({args})
            for k in range(WIDTH):
                results[k, i] = found[k]
"""


def pointwise(
    formula: Callable[..., Any], check: Callable[..., Any], width: int, version: str
) -> Any:
    """The loop of `methods.pointwise.Pointwise`."""
    names = [f"x{k}" for k in range(formula.__code__.co_argcount)]
    text = _POINTS.format(
        reads="; ".join(f"{x} = points[{k}, i]" for k, x in enumerate(names)),
        missing=" | ".join(f"({x} != {x})" for x in names) or "False",
        args=", ".join(names),
    )
    scope: dict[str, Any] = {"__name__": __name__, "nan": float("nan"), "WIDTH": width}
    exec(text, scope := scope | {"formula": formula, "check": check})
    return machine_code(scope["run"], "(float64[:, ::1], float64[:, ::1], int64, int64)", version)
