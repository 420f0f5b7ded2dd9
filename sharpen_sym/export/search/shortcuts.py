"""Spare everyday values the cost of extreme ones: a shortcut gives NaN where it would fail."""

import math
from collections.abc import Iterator
from functools import reduce
from operator import add, and_, or_

import numpy as np

from sharpen_sym.export.accuracy.floats import Mask, Values
from sharpen_sym.export.accuracy.truth import SMALLEST_UNIT, Probe
from sharpen_sym.export.program.graph import ZERO, Op, call, walk, where
from sharpen_sym.export.program.instructions import NEAR
from sharpen_sym.export.program.wide import GROWING
from sharpen_sym.export.search.pruning import folded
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
