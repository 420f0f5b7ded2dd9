"""floor and ceil that do not mistake a rounding error for a step."""

from sharpen_sym.export.program.compensated import inexact, with_error
from sharpen_sym.export.program.graph import ZERO, Op, call, walk, where

_CLOSE = 2.0**-66  # as far as the error of a logarithm is known


def rounded(name: str, x: Op) -> Op:
    """`name` is "floor" or "ceil"."""
    high, low = with_error(x, set(inexact(x)))
    if low is ZERO:
        return call(name, x)
    nearest = call("rint", high)
    rest = call("finite", (high - nearest) + call("finite", low))
    if any(op.name in ("log", "power") for op in walk(x)):  # as in log(1000)/log(10)
        rest = where(abs(rest) < abs(high) * _CLOSE, 0.0, rest)
    return nearest + call(name, rest)
