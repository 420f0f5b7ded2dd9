"""Register the primitives and the kernels with Numba. That happens on import.

Each function of `primitives` is compiled to the LLVM instructions given here, and each kernel is
inlined where it is called. A new primitive needs a `_compile_as` line; a new module of kernels goes
in the loop that fills `_KERNELS`, or in `kernels.PORTABLE`.
"""

import inspect
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from types import CellType, FunctionType
from typing import Any

import numba
from llvmlite import binding, ir
from numba import types
from numba.extending import intrinsic, overload, register_jitable

from sharpen_sym.runtime import kernels, primitives
from sharpen_sym.runtime.special import beta, elementary

# No fastmath: a value must be the same in a vector and in the scalar rest of a loop.
INLINED = {"error_model": "numpy", "no_cfunc_wrapper": True, "forceinline": True}
_DOUBLE = ir.DoubleType()
_OPTIONS_LOCK = threading.Lock()


def _compile_as(primitive: Callable[..., Any], result: Any, emit: Callable[..., Any]) -> None:
    """Compile calls of `primitive` to `emit(builder, *arguments)`."""

    def typer(context: Any, args: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return emit(builder, *(builder.extract_value(values[0], i) for i in range(len(args))))

        return result(args), generate

    packed = intrinsic(typer)
    overload(primitive, jit_options=INLINED)(lambda *args: lambda *args: packed(args))


def _call_llvm(builder: Any, name: str, *values: Any, flags: tuple[str, ...] = ()) -> Any:
    """Emit a call of an LLVM intrinsic on doubles."""
    kind = ir.FunctionType(_DOUBLE, [_DOUBLE] * len(values))
    function = builder.module.declare_intrinsic(name, [_DOUBLE], kind)
    return builder.call(function, values, fastmath=flags)


def _call_c(name: str, builder: Any, *values: Any) -> Any:
    """Emit a call of the C library. It is marked as pure, so that it can be moved out of a loop."""
    kind = ir.FunctionType(_DOUBLE, [_DOUBLE] * len(values))
    function = builder.module.declare_intrinsic(name, (), kind)
    function.attributes.add("readnone")
    function.attributes.add("nounwind")
    return builder.call(function, values)


def _polynomial(builder: Any, x: Any, coefficients: Any) -> Any:
    terms = [builder.extract_value(coefficients, i) for i in range(coefficients.type.count)]
    return primitives.in_chains(x, terms, partial(_call_llvm, builder, "llvm.fma"), builder.fmul)


_compile_as(primitives.where, types.float64, ir.IRBuilder.select)
_compile_as(primitives.fma, types.float64, lambda b, *xs: _call_llvm(b, "llvm.fma", *xs))
_compile_as(primitives.polynomial, types.float64, _polynomial)
_compile_as(primitives.to_bits, types.int64, lambda b, x: b.bitcast(x, ir.IntType(64)))
_compile_as(primitives.from_bits, types.float64, lambda b, x: b.bitcast(x, _DOUBLE))
_compile_as(primitives.loose_sum, types.float64, lambda b, *xs: b.fadd(*xs, flags=("reassoc",)))
_compile_as(
    primitives.larger,
    types.float64,
    lambda b, *xs: _call_llvm(b, "llvm.maxnum", *xs, flags=("nnan", "nsz")),
)
_compile_as(primitives.gamma, types.float64, partial(_call_c, "tgamma"))
_compile_as(primitives.lgamma, types.float64, partial(_call_c, "lgamma"))
_compile_as(primitives.hypot, types.float64, partial(_call_c, "hypot"))


@intrinsic  # type: ignore[untyped-decorator]
def pointer(context: Any, array: Any) -> Any:
    """To the first element of an array."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        (array_type,) = signature.args
        return context.make_array(array_type)(context, builder, values[0]).data

    return types.CPointer(types.float64)(array), generate


@intrinsic(prefer_literal=True)  # type: ignore[untyped-decorator]
def _on_stack(context: Any, size: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        # At the function's start, or each turn of a loop would take more.
        with builder.goto_entry_block():
            return builder.alloca(_DOUBLE, size=size.literal_value)

    return types.CPointer(types.float64)(size), generate


# Numba itself must inline these, or the room would be gone with the call that made it.
_in_place = partial(overload, inline="always", strict=False, prefer_literal=True)
_in_place(primitives.room)(lambda size: lambda size: _on_stack(size))
_in_place(primitives.scratch)(lambda size: lambda size: numba.carray(_on_stack(size), size))
# An unsigned index cannot count from the end, which would keep a loop from vectorising.
overload(primitives.each, strict=False, jit_options=INLINED)(
    lambda count: lambda count: range(numba.uint64(count))
)
register_jitable(**INLINED)(primitives.highest)
# Every function that Numba now knows as it stands, and that `_linked` must leave alone.
_KERNELS = {value for value in vars(primitives).values() if inspect.isfunction(value)}
for _module in (elementary, beta, *kernels.PORTABLE):
    for _kernel in vars(_module).values():
        if inspect.isfunction(_kernel) and _kernel.__module__ == _module.__name__:
            _KERNELS.add(register_jitable(**INLINED)(_kernel))


@cache
def inlined(function: Callable[..., Any]) -> Any:
    """Compile a function of floats, such as a formula, for other compiled code to call."""
    return numba.njit(no_cpython_wrapper=True, **INLINED)(_linked(function))


def _linked(function: Callable[..., Any]) -> Any:
    """A copy of the function that calls compiled versions of the plain functions that it uses."""

    def compiled(value: Any) -> Any:
        return inlined(value) if inspect.isfunction(value) and value not in _KERNELS else value

    code, scope = function.__code__, function.__globals__
    called = {name: compiled(scope[name]) for name in code.co_names if name in scope}
    cells = tuple(CellType(compiled(cell.cell_contents)) for cell in function.__closure__ or ())
    return FunctionType(code, scope | called, closure=cells)


@contextmanager
def compiling(vectors: int) -> Iterator[None]:
    """Set two options of the whole process, for no longer than we compile.

    Loops work on several `vectors` at once, as one long formula waits mostly for its own results.
    `NUMBA_DISABLE_JIT` is for debugging the user's own code, and our loops need machine code.
    """
    with _OPTIONS_LOCK:
        disabled, numba.config.DISABLE_JIT = numba.config.DISABLE_JIT, 0
        binding.set_option("", f"-force-vector-interleave={vectors}")
        try:
            yield
        finally:
            binding.set_option("", "-force-vector-interleave=0")
            numba.config.DISABLE_JIT = disabled
