"""Mend a program on the edges of the domain, where formulas often have only a limit."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from operator import and_, or_

import numpy as np

from sharpen_sym.export.error.floats import Mask
from sharpen_sym.export.error.space import Edge
from sharpen_sym.export.error.truth import Probe
from sharpen_sym.export.ir.graph import Op, argument, call, number, replace, walk, where
from sharpen_sym.export.ir.instructions import cost
from sharpen_sym.export.ir.lowering import lower
from sharpen_sym.export.ir.wide import Widener


def mend(
    program: Op,
    probe: Probe,
    edges: Sequence[Edge],
    others: Sequence[Op],
    failing: Callable[[Op], Mask],
) -> Op:
    """`others` are programs for the same formula, which may be right where this one is not."""
    if not edges:
        return program
    masks = np.array([probe.values(edge.test) for edge in edges]).T
    # Faces first, then the corners where they meet.
    for meeting in sorted({tuple(row) for row in masks if row.any()}, key=lambda m: (sum(m), m)):
        only = (masks == meeting).all(axis=1)
        if not (wrong := only & failing(program)).any():
            continue
        active = [edge for edge, meets in zip(edges, meeting, strict=True) if meets]

        def rank(mended: Op, only: Mask = only) -> tuple[int, int, float]:
            failed = failing(mended)
            return int(failed[only].sum()), int(failed.sum()), cost(mended)

        # A constant must hold on the whole edge, or it only fits these points.
        seen = np.unique(probe.truth[only, 0])
        constants = [number(seen[0])] if len(seen) == 1 else []
        best = min(_mended(program, active, [*constants, *others], Widener(probe.values)), key=rank)
        if 2 * rank(best)[0] < wrong.sum():
            program = best
    return program


def _mended(program: Op, edges: list[Edge], others: Sequence[Op], widen: Widener) -> Iterator[Op]:
    test = reduce(and_, (edge.test for edge in edges))
    yield widen(program)
    yield from (where(test, other, program) for other in others)
    yield from (where(test, _absorbing(other), program) for other in others)
    for tiny in (1e-30, 1e-300):
        moves = {
            argument(e.name): where(test, _just_inside(e, tiny), argument(e.name)) for e in edges
        }
        for nearby in (replace(program, moves), widen(replace(program, moves))):
            yield nearby
            yield where(test, nearby * math.inf, nearby)


def _just_inside(edge: Edge, tiny: float) -> Op:
    place, side = lower(edge.place), edge.side or 1
    if place.name == "number":
        return number(
            math.nextafter(place.data[0], side * math.inf) if place.data[0] else side * tiny
        )
    step = call("maximum", abs(place) * 2.0**-52, 5e-324)
    return place + side * where(call("equal", place, 0.0), tiny, step)


def _absorbing(program: Op) -> Op:
    """The program in which zero times an infinity is zero, as in (k - 1) log(x) at k = 1, x = 0."""
    new: dict[Op, Op] = {}
    for op in walk(program):
        new[op] = Op(op.name, args := tuple(new[arg] for arg in op.args), op.data)
        if op.name == "multiply":
            new[op] = where(reduce(or_, (call("equal", x, 0.0) for x in args)), 0.0, new[op])
    return new[program]


def without_values(program: Op, probe: Probe, tests: Sequence[Op]) -> Op:
    """The program with NaN at poles, and wherever else a test finds only points with no value."""
    divisors = (op.args[1] for op in walk(program) if op.name == "divide")
    for test in [*(call("equal", x, 0.0) for x in divisors), *tests]:
        missed, found = ~probe.has_value & ~np.isnan(probe.values(program)), probe.values(test)
        if (found & missed).any() and not (found & probe.has_value).any():
            program = where(test, math.nan, program)
    return program
