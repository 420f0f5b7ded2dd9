"""Two versions of a program for compiled loops: one that vectorises, and one with more digits."""

import math
from collections.abc import Callable

from sharpen_sym.export.models.plans.running_bound import RANGE
from sharpen_sym.export.program.compensated import compensate, inexact
from sharpen_sym.export.program.graph import (
    Op,
    argument,
    call,
    number,
    polynomial,
    replace,
    walk,
    where,
)
from sharpen_sym.export.program.instructions import CONDITIONS, NEAR
from sharpen_sym.runtime.special import trigonometry

_HALF_LOG_TWO_PI = number(0.9189385332046728, -3.8782941580672414e-17)


def _near(name: str) -> Callable[[Op], Op]:
    return lambda x: call(NEAR[name], where(abs(x) < trigonometry.NEAR, x, math.nan))


# Each is NaN where it does not hold. The kernels that they replace call the C library.
_UNROLLED: dict[str, Callable[[Op], Op]] = {
    "lgamma": lambda x: (
        (x - 0.5) * call("log", x) - x + _HALF_LOG_TWO_PI + call("stirling_error", x)
    ),
    "digamma": lambda x: call("log", x) - call("digamma_gap", x),
    **{name: _near(name) for name in NEAR},
}
# Far out these are series, whose first term is plain arithmetic and so can be compensated.
_FAR = 40
_SERIES: dict[str, Callable[[Op, Op], Op]] = {
    "digamma_gap": lambda x, t: (
        0.5 / x + t * polynomial(t, (1 / 12, -1 / 120, 1 / 252, -1 / 240, 1 / 132))
    ),
    "stirling_error": lambda x, t: (
        (1 - t * polynomial(t, (1 / 30, -1 / 105, 1 / 140, -1 / 99))) / (12 * x)
    ),
}
# What is left of each operation's rounding error, once it is compensated.
_LEFT = dict.fromkeys(["number", "add", "subtract", "multiply", "divide", "sqrt"], 2.0**-30)
_LEFT |= dict.fromkeys(["log", "log1p", "exp", "expm1", "power"], 2.0**-11)
_EXACT = {"argument", "negative", "abs", "where", "maximum", "minimum", *CONDITIONS}


def unrolled(program: Op) -> Op:
    new: dict[Op, Op] = {}
    for op in walk(program):
        args = tuple(new[arg] for arg in op.args)
        new[op] = _UNROLLED[op.name](*args) if op.name in _UNROLLED else Op(op.name, args, op.data)
    return new[program]


def far_series(program: Op) -> Op:
    new: dict[Op, Op] = {}
    for op in walk(program):
        new[op] = Op(op.name, args := tuple(new[arg] for arg in op.args), op.data)
        if op.name in _SERIES:
            (x,) = args
            new[op] = where(x > _FAR, _SERIES[op.name](x, 1 / x / x), new[op])
    return new[program]


def refined(program: Op) -> Op:
    """The program with its rounding errors carried along. Other functions take corrected values."""
    calls: dict[Op, Op] = {}
    new: dict[Op, Op] = {}

    def corrected(op: Op) -> Op:
        return replace(compensate(op, set(inexact(op))), calls)

    for op in walk(program):
        new[op] = Op(op.name, args := tuple(new[arg] for arg in op.args), op.data)
        if op.name not in _LEFT.keys() | _EXACT:
            new[op] = argument(f"call {len(calls)}")
            calls[new[op]] = Op(op.name, tuple(map(corrected, args)), op.data)
    return corrected(new[program])


def left_of(op: Op, kind: str) -> float:
    """The weight of an error in the doubt of the refined program."""
    return 1 if kind == RANGE else _LEFT.get(op.name, 1)
