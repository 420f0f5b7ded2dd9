"""Spare everyday values the cost of a wide range: try plain floats, and give NaN if they fail."""

import math
from collections.abc import Iterator
from functools import reduce
from operator import and_, or_

import numpy as np

from sharpen_sym.export.floats import Values
from sharpen_sym.export.graph import Op, call, walk, where
from sharpen_sym.export.reference import SMALLEST_UNIT
from sharpen_sym.export.wide import GROWING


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


def _in_range(program: Op) -> Iterator[Op]:
    for op in walk(program):
        if op.name in GROWING | {"add", "subtract", "scale"}:
            yield abs(op) < 1e300
        if op.name in GROWING | {"scale"}:
            factors = {"multiply": op.args, "divide": op.args[:1]}.get(op.name, ())
            zeros = (call("equal", x, 0.0) for x in factors if x.name != "number")
            yield reduce(or_, zeros, abs(op) > 1e-300)
