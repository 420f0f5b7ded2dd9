"""Spare everyday points the cost of extreme ones, and of branches that they do not take."""

import math
from collections.abc import Iterator
from functools import reduce
from math import isfinite, nan
from operator import add, and_, or_

import numpy as np

from sharpen_sym.export.error.floats import Mask, Values, values_at
from sharpen_sym.export.error.space import Space
from sharpen_sym.export.error.truth import SMALLEST_UNIT, Probe
from sharpen_sym.export.ir.graph import ONE, ZERO, Op, call, walk, where
from sharpen_sym.export.ir.instructions import NEAR, cost
from sharpen_sym.export.ir.wide import GROWING
from sharpen_sym.export.rewrite.regimes import folded
from sharpen_sym.runtime.special import trigonometry

_MOST_CANCELLED = 32  # the terms' sizes over that of their sum


def guarded(plain: Op, wide: Op, values: Values) -> Op:
    """`plain`, behind the few tests of range that catch each point at which `wide` differs."""
    got, wanted = values(plain), values(wide)
    with np.errstate(invalid="ignore"):
        agrees = (got == wanted) | (
            abs(got - wanted) <= abs(got).clip(max=1e308) * 1e-15 + SMALLEST_UNIT
        )
    return _behind([*_in_range(plain)], plain, ~agrees & ~np.isnan(got), values)


def uncompensated(program: Op, probe: Probe, allowed: float) -> Op:
    """Without its rounding errors, behind the few tests that no sum cancels which that takes."""
    # Each correction enters by `finite`.
    rough = folded(program, {op: ZERO for op in walk(program) if op.name == "finite"})
    tests = sorted(_uncancelled(rough), key=lambda test: -probe.values(test).sum())
    wrong = (probe.errors(rough) > allowed) & ~np.isnan(probe.values(rough))
    return _behind(tests, rough, wrong, probe.values)


def _behind(tests: list[Op], program: Op, wrong: Mask, values: Values) -> Op:
    kept = []
    while tests:
        caught = [(wrong & ~values(test)).sum() for test in tests]
        if not max(caught):
            break
        kept.append(tests.pop(int(np.argmax(caught))))
        wrong &= values(kept[-1])
    return where(reduce(and_, kept), program, math.nan) if kept else program


def with_near_kernels(program: Op) -> Op:
    """The program with the quick sines and cosines, where their arguments allow it."""
    new: dict[Op, Op] = {}
    for op in walk(program):
        new[op] = Op(NEAR.get(op.name, op.name), tuple(new[arg] for arg in op.args), op.data)
    tests = [abs(new[op.args[0]]) < trigonometry.NEAR for op in new if op.name in NEAR]
    return where(reduce(and_, tests), new[program], math.nan) if tests else program


def _uncancelled(program: Op) -> Iterator[Op]:
    sizes: dict[Op, Op] = {}
    for op in walk(program):
        if op.name in ("add", "subtract"):
            sizes[op] = reduce(add, (sizes.get(term, abs(term)) for term in op.args))
            yield sizes[op] <= _MOST_CANCELLED * abs(op)


def _in_range(program: Op) -> Iterator[Op]:
    for op in walk(program):
        if op.name in GROWING | {"add", "subtract", "scale"}:
            yield abs(op) < 1e300
        if op.name in GROWING | {"scale"}:
            factors = {"multiply": op.args, "divide": op.args[:1]}.get(op.name, ())
            zeros = (call("equal", x, 0.0) for x in factors if x.name != "number")
            yield reduce(or_, zeros, abs(op) > 1e-300)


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
