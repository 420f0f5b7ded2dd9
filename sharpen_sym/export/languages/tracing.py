"""Run a portable kernel on symbols, to learn its program and the words of its author."""

import inspect
import re
from functools import cache, partial
from types import FrameType, FunctionType
from typing import NamedTuple

from sharpen_sym.export.program.graph import Op, argument, call, polynomial, where
from sharpen_sym.runtime import kernels


class Traced(NamedTuple):
    parameters: tuple[str, ...]
    program: Op
    description: str
    names: dict[Op, str]  # of its local variables
    remarks: dict[Op, str]  # the comments at the ends of their lines


def _unpadded(x: Op, coefficients: tuple[float, ...]) -> Op:
    count = max(k + 1 for k, c in enumerate(coefficients) if c)
    return polynomial(x, coefficients[:count])


@cache
def traced(name: str, *, sided: bool) -> Traced:
    """If `sided`, abs is spelt out, so that its slope at 0 is 1, as the kernels take it to be."""
    kernel = next(vars(module)[name] for module in kernels.PORTABLE if name in vars(module))
    frames: list[FrameType] = []

    def called(function: str, *args: Op | float) -> Op:
        frames.append(inspect.currentframe().f_back)  # type: ignore[union-attr, arg-type]
        return call(function, *args)

    scope = {
        key: partial(called, key) if callable(value) else value
        for key, value in kernel.__globals__.items()
        if not key.startswith("__")
    }
    scope |= {"abs": lambda x: where(x < 0, -x, x)} if sided else {}
    parameters = tuple(inspect.signature(kernel).parameters)
    on_symbols = FunctionType(kernel.__code__, scope | {"polynomial": _unpadded})
    program = on_symbols(*map(argument, parameters))
    steps = {k: v for k, v in (frames[0].f_locals if frames else {}).items() if isinstance(v, Op)}
    commented = re.findall(r"^ +(\w+) .*  # (.*)$", inspect.getsource(kernel), re.MULTILINE)
    remarks = {(steps | {"return": program})[word]: text for word, text in commented}
    names = {op: word for word, op in steps.items()}
    return Traced(parameters, program, kernel.__doc__ or name, names, remarks)
