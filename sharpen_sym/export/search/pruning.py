"""Drop the choices that are already made: by the bounds of the arguments, or by a constant."""

import math
from collections.abc import Mapping

import numpy as np

from sharpen_sym.export.accuracy.floats import performed
from sharpen_sym.export.accuracy.space import Space
from sharpen_sym.export.program.graph import Op, number, rebuilt, walk

Span = tuple[float, float]

_ANY, _TRUE, _FALSE = (-math.inf, math.inf), (1.0, 1.0), (0.0, 0.0)


def pruned(program: Op, space: Space) -> Op:
    new: dict[Op, Op] = {}
    spans: dict[Op, Span] = {}
    for op in walk(program):
        args, known = [new[arg] for arg in op.args], [spans[arg] for arg in op.args]
        spans[op] = space.span(op.data) if op.name == "argument" else _span(op, known)
        kept = _decided(op.name, known)
        new[op] = Op(op.name, tuple(args), op.data) if kept is None else args[kept]
    return new[program]


def folded(program: Op, changes: Mapping[Op, Op], *, exactly: bool = False) -> Op:
    """With the changes made, and all worked out that is then constant. A true test is 1.

    Unless `exactly`, 0 - x becomes -x, and the like, which may change the sign of a zero.
    """
    new = dict(changes)
    for op in walk(program, known=changes):
        args = tuple(new[arg] for arg in op.args)
        known = [arg.data[0] for arg in args if arg.name == "number"]
        if op.name == "where" and args[0].name == "number":
            new[op] = args[1 if known[0] else 2]
        elif op.name in ("both", "either") and known:
            constant, other = sorted(args, key=lambda arg: arg.name != "number")
            new[op] = other if bool(known[0]) == (op.name == "both") else constant
        elif args and len(known) == len(args):
            with np.errstate(all="ignore"):
                new[op] = number(performed(op, [np.float64(x) for x in known]))
        else:
            new[op] = Op(op.name, args, op.data) if exactly else rebuilt(op, args)
    return new[program]


def _span(op: Op, known: list[Span]) -> Span:
    """Bounds on the float result. Rounding keeps order, so they need no margin."""
    match op.name, known:
        case "number", []:
            return op.data[0], op.data[0]
        case "negative", [(a, b)]:
            return -b, -a
        case "abs", [(a, b)] if (a, b) != _ANY:
            return max(a, -b, 0), max(-a, b)
        case "add", [(a, b), (c, d)]:
            return a + c, b + d
        case "subtract", [(a, b), (c, d)]:
            return a - d, b - c
        case "divide", [(a, b), (c, d)] if a >= 0 and c > 0 and b < math.inf:
            return a / d, b / c
        case "at_most", [(a, b), (c, d)] if _ANY not in known and (b <= c or a > d):
            return _TRUE if b <= c else _FALSE
        case "both", [first, second] if first == second or _FALSE in known:
            return first if first == second else _FALSE
    return _ANY


def _decided(name: str, known: list[Span]) -> int | None:
    """Which argument the operation always equals."""
    match name, known:
        case "where", [test, _, _] if test in (_TRUE, _FALSE):
            return 1 if test == _TRUE else 2
        case "both", _ if _TRUE in known:
            return 1 - known.index(_TRUE)
        case "abs", [(low, _)] if low >= 0:
            return 0
        case "minimum" | "maximum", [(a, b), (c, d)] if b <= c or d <= a:
            return int((b <= c) == (name == "maximum"))
    return None
