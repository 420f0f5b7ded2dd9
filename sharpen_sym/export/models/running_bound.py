"""A program that bounds the rounding error of another as it runs, to first order.

The bound is a *doubt*, in units of 2^-53.
"""

import math
from collections.abc import Callable, Mapping
from functools import cache
from typing import NamedTuple

from sharpen_sym.export.ir.compensated import WHOLE
from sharpen_sym.export.ir.graph import ZERO, Op, call, number, where
from sharpen_sym.runtime.methods import EPSILON

# What underflow can take, and more: a doubt that was itself subnormal would be slow.
_TINY = 1e-289
FLOOR = 1e-282  # a smaller value is judged as if it had this size
ROUNDING, RANGE = "rounding", "range"
Weight = Callable[[Op, str], float]  # how much each of these two errors of an operation counts
_NUDGE = 2.0**-30


class Doubt(NamedTuple):
    """`share` of the value's size, and `rest`."""

    share: float = 0
    rest: Op = ZERO

    def of(self, value: Op) -> Op:
        return _times(size(value), number(self.share)) + self.rest


def size(op: Op) -> Op:
    if op.name == "number":
        return number(abs(op.data[0]))
    if op.name == "negative":
        return size(op.args[0])
    is_square = op.name == "multiply" and op.args[0] is op.args[1]
    return op if is_square or op.name in ("abs", "exp", "sqrt", "erfc", "erfcx_abs") else abs(op)


def _times(a: Op, b: Op) -> Op:
    return ZERO if ZERO in (a, b) else a * b


def _if_positive(x: Op, slope: Op) -> Op:
    return where(x > 0, slope, math.nan)


# Bounds on the size of each function's slope, from its argument and its value.
_SLOPES: dict[str, Callable[[Op, Op], Op]] = {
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
_STEADY = {"add", "subtract", "multiply", "divide", "sqrt", "power", "log", "log1p", "exp", "expm1"}
_VANISHING = {"multiply", "divide", "power", "exp", "erfc", "log_ndtr"}
_CHOOSING: dict[str, Callable[..., tuple[Op, Op, Op]]] = {
    "where": lambda test, a, b: (test, a, b),
    "maximum": lambda a, b: (a < b, b, a),
    "minimum": lambda a, b: (a < b, a, b),
}


def in_full(op: Op, kind: str) -> float:
    return 1


def doubt_of(program: Op, uncertain: Mapping[Op, Op], counts: Weight = in_full) -> Op:
    """`uncertain` gives the doubts of arguments."""

    @cache
    def doubt(op: Op) -> Doubt:
        name = op.name
        if op in uncertain:
            return Doubt(0, uncertain[op])
        if name == "number":
            return Doubt(bool(op.data[1]) * counts(op, ROUNDING))
        if name == "argument" or name in WHOLE:
            return Doubt()
        if name in ("negative", "abs"):
            return doubt(op.args[0])
        if name in _CHOOSING:
            test, a, b = _CHOOSING[name](*op.args)
            return Doubt(
                max(doubt(a).share, doubt(b).share), where(test, doubt(a).rest, doubt(b).rest)
            )
        doubts, rounds = [doubt(arg) for arg in op.args], counts(op, ROUNDING)
        if name not in _STEADY:
            doubts = [Doubt(d.share + rounds, d.rest) for d in doubts]
        share, rest = _ARITHMETIC.get(name, _through_function)(op, *doubts)
        if counts(op, RANGE):
            rest += _out_of_range(op, doubts)
        return Doubt(share + rounds * _own_share(op), rest)

    return doubt(program).of(program)


def _own_share(op: Op) -> float:
    if op.name in ("multiply", "divide"):
        factors = op.args[op.name == "divide" :]
        return not any(x.name == "number" and abs(math.frexp(x.data[0])[0]) == 0.5 for x in factors)
    return 1 if op.name in ("add", "subtract", "sqrt") else 2 if op.name in _SLOPES else 4


def _out_of_range(op: Op, doubts: list[Doubt]) -> Op:
    """For underflow, for a divisor that overflowed, and for errors beyond the first order."""
    first, last = doubts[0], doubts[-1]
    if op.name == "multiply":
        return _TINY + _times(_times(first.rest, number(EPSILON)), _large(last.rest))
    if op.name == "divide" and op.args[1].args:
        return _TINY + Op("multiply", (ZERO, op.args[1]))
    if op.name == "exp" and first.rest is not ZERO:
        return where(first.rest * EPSILON < 1 + size(op.args[0]) / 2, _TINY, math.inf)
    known = op.name in _SLOPES.keys() | _ARITHMETIC.keys()
    return number(_TINY) if op.name in _VANISHING or not known else ZERO


def _large(rest: Op) -> Op:
    return ZERO if rest.name == "number" else rest


def _through_sum(op: Op, a: Doubt, b: Doubt) -> Doubt:
    return Doubt(0, a.of(op.args[0]) + b.of(op.args[1]))


def _through_product(op: Op, a: Doubt, b: Doubt) -> Doubt:
    x, y = map(size, op.args)
    return Doubt(a.share + b.share, _times(a.rest, y) + _times(b.rest, x))


def _through_quotient(op: Op, a: Doubt, b: Doubt) -> Doubt:
    return Doubt(a.share + b.share, _over(a.rest + _times(b.rest, size(op)), op.args[1]))


def _over(rest: Op, value: Op) -> Op:
    """By a reciprocal, which can leave the loop, and which several doubts can share."""
    return _times(rest, 1 / size(value))


def _through_root(op: Op, a: Doubt) -> Doubt:
    return Doubt(a.share / 2, _over(a.rest, op))


def _through_log(op: Op, a: Doubt) -> Doubt:
    return Doubt(0, a.share + _over(a.rest, op.args[0]))


def _through_power(op: Op, a: Doubt, b: Doubt) -> Doubt:
    x, y = op.args
    by_base = _times(size(y), a.share + _over(a.rest, x))
    by_exponent = _times(b.of(y), where(op > 0, abs(call("log", size(x))), 0.0))
    return Doubt(0, _times(size(op), by_base + by_exponent))


def _through_function(op: Op, *doubts: Doubt) -> Doubt:
    errors = [ZERO if x.name == "number" else d.of(x) for x, d in zip(op.args, doubts, strict=True)]
    if op.name in _SLOPES:
        return Doubt(0, _times(doubts[0].of(op.args[0]), _SLOPES[op.name](op.args[0], op)))
    # Any other is run again with all arguments nudged, unequally so that the effects do not cancel.
    steps = (_times(error, number(_NUDGE * 2.3**k)) for k, error in enumerate(errors))
    nudged = Op(op.name, tuple(x - step for x, step in zip(op.args, steps, strict=True)), op.data)
    return Doubt(0, ZERO if nudged is op else abs(nudged - op) * (1 / _NUDGE))


_ARITHMETIC: dict[str, Callable[..., Doubt]] = {
    "add": _through_sum,
    "subtract": _through_sum,
    "multiply": _through_product,
    "divide": _through_quotient,
    "sqrt": _through_root,
    "log": _through_log,
    "power": _through_power,
}
