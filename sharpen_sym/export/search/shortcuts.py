"""Spare everyday values the cost of extreme ones: a shortcut gives NaN where it would fail."""

import math
from collections.abc import Iterator
from functools import reduce
from operator import and_, or_

import numpy as np

from sharpen_sym.export.accuracy.floats import Values
from sharpen_sym.export.accuracy.truth import SMALLEST_UNIT
from sharpen_sym.export.program.graph import Op, call, walk, where
from sharpen_sym.export.program.instructions import NEAR
from sharpen_sym.export.program.wide import GROWING
from sharpen_sym.runtime.special import trigonometry


def guarded(plain: Op, wide: Op, values: Values) -> Op:
    """`plain`, behind the few tests of range that catch each point at which `wide` differs."""
    got, wanted = values(plain), values(wide)
    with np.errstate(invalid="ignore"):
        agrees = (got == wanted) | (
            abs(got - wanted) <= abs(got).clip(max=1e308) * 1e-15 + SMALLEST_UNIT
        )
    differs = ~agrees & ~np.isnan(got)
    tests, kept = list(_in_range(plain)), []
    while tests:
        caught = [(differs & ~values(test)).sum() for test in tests]
        if not max(caught):
            break
        kept.append(tests.pop(int(np.argmax(caught))))
        differs &= values(kept[-1])
    return where(reduce(and_, kept), plain, math.nan) if kept else plain


def with_near_kernels(program: Op) -> Op:
    """The program with the quick sines and cosines, where their arguments allow it."""
    new: dict[Op, Op] = {}
    for op in walk(program):
        new[op] = Op(NEAR.get(op.name, op.name), tuple(new[arg] for arg in op.args), op.data)
    tests = [abs(new[op.args[0]]) < trigonometry.NEAR for op in new if op.name in NEAR]
    return where(reduce(and_, tests), new[program], math.nan) if tests else program


def _in_range(program: Op) -> Iterator[Op]:
    for op in walk(program):
        if op.name in GROWING | {"add", "subtract", "scale"}:
            yield abs(op) < 1e300
        if op.name in GROWING | {"scale"}:
            factors = {"multiply": op.args, "divide": op.args[:1]}.get(op.name, ())
            zeros = (call("equal", x, 0.0) for x in factors if x.name != "number")
            yield reduce(or_, zeros, abs(op) > 1e-300)
