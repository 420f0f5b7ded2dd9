"""Build cheaper programs for everyday points, which then skip the cost of the extreme ones.

Each gives NaN where it cannot be trusted, and the caller then falls back on the full program.
A "shortcut" drops the wide range, the compensation or a rare branch. An "easy" program is tried
before even that, and is nearly free.

A *wide* program avoids overflow by carrying values as m 2^e (ir/wide.py), and a *compensated* one
corrects its own rounding (ir/compensated.py). The tests of `guarded` and `uncompensated` are needed
for accuracy. They are chosen on sample points and prove nothing, so the result must be measured.
"""

import math
from collections.abc import Iterator
from functools import reduce
from operator import add, and_, or_

import numpy as np

from sharpen_sym.export.error.floats import Mask, Values, values_at
from sharpen_sym.export.error.space import Mixture, Space
from sharpen_sym.export.error.truth import SMALLEST_UNIT, TruePoints
from sharpen_sym.export.ir.graph import NEAR, ONE, ZERO, Op, call, cost, walk, where
from sharpen_sym.export.ir.wide import GROWING
from sharpen_sym.export.rewrite.regimes import folded
from sharpen_sym.runtime.special import elementary

_MAX_CANCELLATION = 32  # the terms' sizes over that of their sum


def guarded(plain: Op, wide: Op, values: Values) -> Op:
    """Put `plain` behind the few range tests that catch each point at which `wide` differs."""
    got, wanted = values(plain), values(wide)
    with np.errstate(invalid="ignore"):
        tolerance = abs(got).clip(max=1e308) * 1e-15 + SMALLEST_UNIT
        agrees = (got == wanted) | (abs(got - wanted) <= tolerance)
    return _guard([*_range_tests(plain)], plain, ~agrees & ~np.isnan(got), values)


def uncompensated(program: Op, probe: TruePoints, allowed: float) -> Op:
    """Drop the compensation, and add the few tests against cancellation that are then needed."""
    # Each correction enters by `finite`.
    rough = folded(program, {op: ZERO for op in walk(program) if op.name == "finite"})
    tests = sorted(_cancellation_tests(rough), key=lambda test: -probe.values(test).sum())
    wrong = (probe.errors(rough) > allowed) & ~np.isnan(probe.values(rough))
    return _guard(tests, rough, wrong, probe.values)


def _guard(tests: list[Op], program: Op, wrong: Mask, values: Values) -> Op:
    """Make the program give NaN at the `wrong` points, by tests that are chosen greedily."""
    kept = []
    while tests:
        caught = [(wrong & ~values(test)).sum() for test in tests]
        if not max(caught):
            break
        kept.append(tests.pop(int(np.argmax(caught))))
        wrong &= values(kept[-1])
    return where(reduce(and_, kept), program, math.nan) if kept else program


def with_near_kernels(program: Op) -> Op:
    """Use the quick sines and cosines, and give NaN where their arguments are too large."""
    new: dict[Op, Op] = {}
    for op in walk(program):
        new[op] = Op(NEAR.get(op.name, op.name), tuple(new[arg] for arg in op.args), op.data)
    tests = [abs(new[op.operand]) < elementary.NEAR for op in new if op.name in NEAR]
    return where(reduce(and_, tests), new[program], math.nan) if tests else program


def _cancellation_tests(program: Op) -> Iterator[Op]:
    """Yield, for each sum, a test that its terms do not cancel much."""
    sizes: dict[Op, Op] = {}
    for op in walk(program):
        if op.name in ("add", "subtract"):
            sizes[op] = reduce(add, (sizes.get(term, abs(term)) for term in op.args))
            yield sizes[op] <= _MAX_CANCELLATION * abs(op)


def _range_tests(program: Op) -> Iterator[Op]:
    """Yield tests that each step neither overflows nor underflows."""
    for op in walk(program):
        if op.name in GROWING | {"add", "subtract", "scale"}:
            yield abs(op) < 1e300
        if op.name in GROWING | {"scale"}:
            factors = {"multiply": op.args, "divide": op.args[:1]}.get(op.name, ())
            zeros = (call("equal", x, 0.0) for x in factors if x.name != "number")
            yield reduce(or_, zeros, abs(op) > 1e-300)


_COSTLY = 100  # additions: below this, setting points aside takes as long as computing them
_CHEAP = 0.25  # the most that an easy program may cost, as a share of the usual one
_WORTHWHILE = 0.85  # a tier must cut the time to this share
_POINTS = 1_000
_EVERYDAY = Mixture(everyday=50, order_one=50)
# Each rises or falls throughout, as a function of one operand.
_MONOTONE = {"add", "subtract", "multiply", "negative", "sqrt", "exp", "expm1", "log", "log1p"}
_MONOTONE |= {"erf", "erfc", "erfcx", "erfinv", "erfcinv", "log_ndtr", "lambert", "lambert_gap"}
_MONOTONE |= {"asin", "acos", "atan", "sinh", "tanh", "asinh", "acosh", "atanh"}


def cheaper_tiers(program: Op, shortcut: Op | None, space: Space) -> dict[str, Op]:
    """Return the programs that `Compiled` tries first, under the keys "easy" and "shortcut".

    An easy one exists, for example, for a formula that is constant beyond a kink.
    """
    tiers = {"shortcut": shortcut} if shortcut else {}
    if cost(usual := shortcut or program) < _COSTLY or not space.names:
        return tiers
    values = values_at(space.draw(_POINTS, np.random.default_rng(0), _EVERYDAY))
    left = ~np.isnan(values(program))

    def time(part: Op, fallback: Op) -> float:
        """Estimate the mean cost of trying `part`, and `fallback` where that gives NaN."""
        declined = np.sum(left & np.isnan(values(part))) / max(left.sum(), 1)
        return float(cost(part) + declined * cost(fallback))

    parts = [*_specialisations(usual, space)]
    others = (
        _specialisations(program, space) if shortcut else ()
    )  # a shortcut's guards may cost too much
    cheap = [part for part in (*others, *parts) if cost(part) <= _CHEAP * cost(usual)]
    easy = min([usual, *cheap], key=lambda part: time(part, usual))
    if time(easy, usual) < _WORTHWHILE * cost(usual):
        tiers["easy"], left = easy, left & np.isnan(values(easy))
    common = min([usual, *parts], key=lambda part: time(part, program))
    if time(common, program) < _WORTHWHILE * time(usual, program):
        tiers["shortcut"] = common
    return tiers


def _specialisations(program: Op, space: Space) -> Iterator[Op]:
    """Yield, for each outcome of each choice, the rest of the program behind a test of it."""
    for op in walk(program):
        for test, holds, outcome in _outcomes(op):
            left = folded(program, {op: outcome}, exactly=True)
            yield where(test, left, math.nan) if holds else where(test, math.nan, left)
            if bound := _as_bound(test, holds, space):
                yield where(bound, left, math.nan)


def _outcomes(op: Op) -> list[tuple[Op, bool, Op]]:
    """List each outcome as a test, whether it holds, and what the operation then is."""
    match op.name, op.args:
        case "less" | "at_most", _:
            return [(op, True, ONE), (op, False, ZERO)]
        case "maximum", (a, b):
            return [(a > b, True, a), (a <= b, True, b)]
        case "minimum", (a, b):
            return [(a < b, True, a), (a >= b, True, b)]
    return []


def _as_bound(test: Op, holds: bool, space: Space) -> Op | None:
    """Turn a test of a monotone function of an argument into a bound on that argument."""
    varying = [side for side in test.args if side.name != "number"]
    x = _monotone_source(varying[0]) if len(varying) == 1 else None
    if x is None:
        return None
    low, high = space.span(x.data)
    if not math.isfinite(low + high):
        return None
    points = np.linspace(low, high, _POINTS + 1)
    values = values_at({x.data: points})
    wanted = values(test) == holds
    if np.isnan(values(varying[0])).any() or not 2 < wanted.sum() <= _POINTS:
        return None
    # One point back from the turn, since rounding blurs it.
    inner = points[wanted][-2 if wanted[0] else 1]
    return x < float(inner) if wanted[0] else x > float(inner)


def _monotone_source(op: Op) -> Op | None:
    """Return the argument from which a chain of monotone steps leads to `op`, if any."""
    if op.name == "argument":
        return op
    is_monotone = op.name in _MONOTONE
    if op.name == "divide":
        _, divisor = op.args
        is_monotone = divisor.name == "number"
    varying = [arg for arg in op.args if arg.name != "number"]
    return _monotone_source(varying[0]) if is_monotone and len(varying) == 1 else None
