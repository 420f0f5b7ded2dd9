"""Build a program that bounds the rounding error of another as it runs, to first order.

The bound is in units of 2^-53. Exported source calls it a *doubt*. A function with a row in
`_DERIVATIVES` passes errors on by that derivative; any other is run twice, which costs more.
"""

import math
from collections.abc import Callable, Mapping
from functools import cache
from typing import NamedTuple

from sharpen_sym.export.ir.compensated import WHOLE
from sharpen_sym.export.ir.graph import ZERO, Op, call, number, where
from sharpen_sym.runtime.methods import EPSILON

# What underflow can take, and more: an error bound that was itself subnormal would be slow.
_TINY = 1e-289
FLOOR = 1e-282  # a smaller value is judged as if it had this size
ROUNDING, RANGE = "rounding", "range"
Weight = Callable[[Op, str], float]  # how much each of these two errors of an operation counts
# The step of the finite difference in `_through_function`, for each unit of error in an argument.
_STEP = 2.0**-30


class ErrorBound(NamedTuple):
    """A relative error that is known in advance, plus a program for an absolute one."""

    relative: float = 0
    absolute: Op = ZERO

    def of(self, value: Op) -> Op:
        """The whole bound as a program, given the value."""
        return _times(size(value), number(self.relative)) + self.absolute


def size(op: Op) -> Op:
    """A program for the absolute value, without an `abs` where none is needed."""
    match op.name, op.args:
        case "number", _:
            return number(abs(op.data[0]))
        case "negative", (x,):
            return size(x)
        case "multiply", (x, y) if x is y:
            return op
    return op if op.name in ("abs", "exp", "sqrt", "erfc", "erfcx_abs") else abs(op)


def _times(a: Op, b: Op) -> Op:
    return ZERO if ZERO in (a, b) else a * b


def _if_positive(x: Op, derivative: Op) -> Op:
    return where(x > 0, derivative, math.nan)


# Bounds on the size of each function's derivative, from its argument and its value.
_DERIVATIVES: dict[str, Callable[[Op, Op], Op]] = {
    "exp": lambda x, y: y,
    "expm1": lambda x, y: y + 1,
    "log1p": lambda x, y: 1 / (1 + x),
    **dict.fromkeys(["sin", "cos", "sin_near", "cos_near"], lambda x, y: number(1)),
    **dict.fromkeys(["atan", "tanh", "erf"], lambda x, y: 1.5 / (1 + x * x)),
    **dict.fromkeys(["sinh", "cosh"], lambda x, y: abs(y) + 1),
    "erfc": lambda x, y: where(x > 0, y * (2 * x + 1.2), 1.5 / (1 + x * x)),
    "erfcx_abs": lambda x, y: 1.5 * y / (1 + abs(x)),
    "log_ndtr": lambda x, y: where(x < 0, 1 - x, -y * (x + 1.2)),
    "lgamma": lambda x, y: _if_positive(x, (abs(y) + 1) / x + 1),
    "digamma": lambda x, y: _if_positive(x, (1 + 1 / x) / x),
    **dict.fromkeys(["stirling_error", "digamma_gap"], lambda x, y: 2 * y / x),
    "log_rest": lambda x, y: y / (1 + x),
    "exp_rest": lambda x, y: y,
}
# Any other kernel may err as if its arguments had been rounded.
_EXACT_IN_ARGUMENTS = {
    "add",
    "subtract",
    "multiply",
    "divide",
    "sqrt",
    "power",
    "log",
    "log1p",
    "exp",
    "expm1",
}
_UNDERFLOWING = {"multiply", "divide", "power", "exp", "erfc", "log_ndtr"}
_CHOOSING: dict[str, Callable[..., tuple[Op, Op, Op]]] = {
    "where": lambda test, a, b: (test, a, b),
    "maximum": lambda a, b: (a < b, b, a),
    "minimum": lambda a, b: (a < b, a, b),
}


def full_weight(op: Op, kind: str) -> float:
    return 1


def doubt_of(program: Op, uncertain: Mapping[Op, Op], counts: Weight = full_weight) -> Op:
    """The program for the error bound of `program`.

    `uncertain` gives the error bounds of arguments, and `counts` weighs each source of error.
    """

    @cache
    def bound(op: Op) -> ErrorBound:
        name = op.name
        if op in uncertain:
            return ErrorBound(0, uncertain[op])
        if name == "number":
            _, lost_in_rounding = op.data
            weight = counts(op, ROUNDING)
            return ErrorBound(weight if lost_in_rounding else 0)
        if name == "argument" or name in WHOLE:
            return ErrorBound()
        if name in ("negative", "abs"):
            return bound(*op.args)
        if name in _CHOOSING:
            test, a, b = _CHOOSING[name](*op.args)
            return ErrorBound(
                max(bound(a).relative, bound(b).relative),
                where(test, bound(a).absolute, bound(b).absolute),
            )
        bounds, rounds = [bound(arg) for arg in op.args], counts(op, ROUNDING)
        if name not in _EXACT_IN_ARGUMENTS:
            bounds = [ErrorBound(d.relative + rounds, d.absolute) for d in bounds]
        relative, absolute = _ARITHMETIC.get(name, _through_function)(op, *bounds)
        if counts(op, RANGE):
            absolute += _out_of_range(op, bounds)
        return ErrorBound(relative + rounds * _own_rounding(op), absolute)

    return bound(program).of(program)


def _own_rounding(op: Op) -> float:
    """The relative error that the operation itself adds, in units of 2^-53.

    A correctly rounded step adds 1. The 2 and the 4 are allowances for all other steps.
    """
    match op.name, op.args:
        case "multiply", (x, y):
            return 0 if _is_power_of_two(x) or _is_power_of_two(y) else 1
        case "divide", (_, divisor):
            return 0 if _is_power_of_two(divisor) else 1
        case "add" | "subtract" | "sqrt", _:
            return 1
    return 2 if op.name in _DERIVATIVES else 4


def _is_power_of_two(op: Op) -> bool:
    return op.name == "number" and abs(math.frexp(op.data[0])[0]) == 0.5


def _out_of_range(op: Op, bounds: list[ErrorBound]) -> Op:
    """The error from underflow, from a divisor that overflowed, and beyond the first order."""
    first, last = bounds[0].absolute, bounds[-1].absolute
    match op.name, op.args:
        case "multiply", _:
            return _TINY + _times(_times(first, number(EPSILON)), _unless_constant(last))
        case "divide", (_, divisor) if divisor.args:
            return _TINY + Op("multiply", (ZERO, divisor))  # NaN if the divisor is infinite
        case "exp", (x,) if first is not ZERO:
            return where(first * EPSILON < 1 + size(x) / 2, _TINY, math.inf)
    known = op.name in _DERIVATIVES.keys() | _ARITHMETIC.keys()
    return number(_TINY) if op.name in _UNDERFLOWING or not known else ZERO


def _unless_constant(absolute: Op) -> Op:
    return ZERO if absolute.name == "number" else absolute


def _through_sum(op: Op, a: ErrorBound, b: ErrorBound) -> ErrorBound:
    x, y = op.args
    return ErrorBound(0, a.of(x) + b.of(y))


def _through_product(op: Op, a: ErrorBound, b: ErrorBound) -> ErrorBound:
    x, y = map(size, op.args)
    return ErrorBound(a.relative + b.relative, _times(a.absolute, y) + _times(b.absolute, x))


def _through_quotient(op: Op, a: ErrorBound, b: ErrorBound) -> ErrorBound:
    _, divisor = op.args
    absolute = _over(a.absolute + _times(b.absolute, size(op)), divisor)
    return ErrorBound(a.relative + b.relative, absolute)


def _over(absolute: Op, value: Op) -> Op:
    """Divide by a reciprocal, which can leave the loop, and which several bounds can share."""
    return _times(absolute, 1 / size(value))


def _through_root(op: Op, a: ErrorBound) -> ErrorBound:
    return ErrorBound(a.relative / 2, _over(a.absolute, op))


def _through_log(op: Op, a: ErrorBound) -> ErrorBound:
    (x,) = op.args
    return ErrorBound(0, a.relative + _over(a.absolute, x))


def _through_power(op: Op, a: ErrorBound, b: ErrorBound) -> ErrorBound:
    x, y = op.args
    by_base = _times(size(y), a.relative + _over(a.absolute, x))
    by_exponent = _times(b.of(y), where(op > 0, abs(call("log", size(x))), 0.0))
    return ErrorBound(0, _times(size(op), by_base + by_exponent))


def _through_function(op: Op, *bounds: ErrorBound) -> ErrorBound:
    errors = [ZERO if x.name == "number" else d.of(x) for x, d in zip(op.args, bounds, strict=True)]
    if op.name in _DERIVATIVES:
        x, *_ = op.args
        return ErrorBound(0, _times(bounds[0].of(x), _DERIVATIVES[op.name](x, op)))
    # Any other is run again with all arguments moved, unequally so that the effects do not cancel.
    steps = (_times(error, number(_STEP * 2.3**k)) for k, error in enumerate(errors))
    moved = Op(op.name, tuple(x - step for x, step in zip(op.args, steps, strict=True)), op.data)
    return ErrorBound(0, ZERO if moved is op else abs(moved - op) * (1 / _STEP))


_ARITHMETIC: dict[str, Callable[..., ErrorBound]] = {
    "add": _through_sum,
    "subtract": _through_sum,
    "multiply": _through_product,
    "divide": _through_quotient,
    "sqrt": _through_root,
    "log": _through_log,
    "power": _through_power,
}
