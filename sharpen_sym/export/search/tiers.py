"""Spare a point the branches that it does not take, all of which a loop of vectors computes."""

from collections.abc import Iterator
from math import isfinite, nan

import numpy as np

from sharpen_sym.export.accuracy.floats import values_at
from sharpen_sym.export.accuracy.space import Space
from sharpen_sym.export.program.graph import ONE, ZERO, Op, walk, where
from sharpen_sym.export.program.instructions import cost
from sharpen_sym.export.search.pruning import folded

_COSTLY, _CHEAP = 100, 0.25  # below the first, setting points aside takes as long as they do
_POINTS, _WORTHWHILE = 1_000, 0.85
_USUAL = (50, 50, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0)  # draws that are everyday, or close to 1 in size
# Each rises or falls throughout, as a function of one operand.
_MONOTONE = {"add", "subtract", "multiply", "negative", "sqrt", "exp", "expm1", "log", "log1p"}
_MONOTONE |= {"erf", "erfc", "erfcx", "erfinv", "erfcinv", "log_ndtr", "lambert", "lambert_gap"}
_MONOTONE |= {"asin", "acos", "atan", "sinh", "tanh", "asinh", "acosh", "atanh"}


def cheaper_tiers(program: Op, shortcut: Op | None, space: Space) -> dict[str, Op]:
    """The programs that `Compiled` tries first, by its names for them. Each may give NaN.

    An "easy" one is nearly free, as a formula is that is constant beyond a kink.
    """
    tiers = {"shortcut": shortcut} if shortcut else {}
    if cost(usual := shortcut or program) < _COSTLY or not space.names:
        return tiers
    values = values_at(space.draw(_POINTS, np.random.default_rng(0), _USUAL))
    left = ~np.isnan(values(program))

    def time(part: Op, fallback: Op) -> float:
        declined = np.sum(left & np.isnan(values(part))) / max(left.sum(), 1)
        return float(cost(part) + declined * cost(fallback))

    parts = [*_parts(usual, space)]
    others = _parts(program, space) if shortcut else ()  # a shortcut's guards may cost too much
    cheap = [part for part in (*others, *parts) if cost(part) <= _CHEAP * cost(usual)]
    easy = min([usual, *cheap], key=lambda part: time(part, usual))
    if time(easy, usual) < _WORTHWHILE * cost(usual):
        tiers["easy"], left = easy, left & np.isnan(values(easy))
    common = min([usual, *parts], key=lambda part: time(part, program))
    if time(common, program) < _WORTHWHILE * time(usual, program):
        tiers["shortcut"] = common
    return tiers


def _parts(program: Op, space: Space) -> Iterator[Op]:
    """For each outcome of each choice: what is left of the program, behind a test of it."""
    for op in walk(program):
        for test, holds, outcome in _outcomes(op):
            left = folded(program, {op: outcome}, exactly=True)
            yield where(test, left, nan) if holds else where(test, nan, left)
            if sure := _surely(test, holds, space):
                yield where(sure, left, nan)


def _outcomes(op: Op) -> list[tuple[Op, bool, Op]]:
    """A test, whether it holds, and what the operation then is."""
    match op.name, op.args:
        case "less" | "at_most", _:
            return [(op, True, ONE), (op, False, ZERO)]
        case "maximum", (a, b):
            return [(a > b, True, a), (a <= b, True, b)]
        case "minimum", (a, b):
            return [(a < b, True, a), (a >= b, True, b)]
    return []


def _surely(test: Op, holds: bool, space: Space) -> Op | None:
    """A bound on an argument that settles the test, if that is of a monotone function of it."""
    varying = [side for side in test.args if side.name != "number"]
    x = _root(varying[0]) if len(varying) == 1 else None
    if x is None or not isfinite(sum(span := space.span(x.data))):
        return None
    points = np.linspace(*span, _POINTS + 1)
    values = values_at({x.data: points})
    wanted = values(test) == holds
    if np.isnan(values(varying[0])).any() or not 2 < wanted.sum() <= _POINTS:
        return None
    # One point back from the turn, since rounding blurs it.
    inner = points[wanted][-2 if wanted[0] else 1]
    return x < float(inner) if wanted[0] else x > float(inner)


def _root(op: Op) -> Op | None:
    """The argument from which a chain of monotone steps leads to it."""
    varying = [arg for arg in op.args if arg.name != "number"]
    if op.name in _MONOTONE or (op.name == "divide" and op.args[1].name == "number"):
        return _root(varying[0]) if len(varying) == 1 else None
    return op if op.name == "argument" else None
