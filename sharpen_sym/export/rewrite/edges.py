"""Correct a program on the edges of the domain, where formulas often have only a limit.

For each edge, or corner, on which the program is wrong, the best of a few repairs is kept: a wide
range, a constant or another program on the edge, or a step just inside it. See `_repairs`.

An *edge* is where one argument equals an end of the domain, 0, 1 or a singular value
(`error.space.Edge`). A *wide* range avoids overflow by carrying values as m 2^e (ir/wide.py).
"""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from operator import and_, or_

import numpy as np

from sharpen_sym.export.error.floats import Mask
from sharpen_sym.export.error.space import Edge
from sharpen_sym.export.error.truth import TruePoints
from sharpen_sym.export.ir.graph import Op, argument, call, cost, number, replace, walk, where
from sharpen_sym.export.ir.lowering import lower
from sharpen_sym.export.ir.wide import Widener


def repair(
    program: Op,
    probe: TruePoints,
    edges: Sequence[Edge],
    others: Sequence[Op],
    failing: Callable[[Op], Mask],
) -> Op:
    """Return the program, corrected on each edge where a repair fixes over half the failures.

    `others` are programs for the same formula, which may be right where this one is not.
    `failing` marks the points of the probe at which a program is wrong.
    """
    if not edges:
        return program
    masks = np.array([probe.values(edge.test) for edge in edges]).T
    # Faces first, then the corners where they meet.
    for meeting in sorted({tuple(row) for row in masks if row.any()}, key=lambda m: (sum(m), m)):
        only = (masks == meeting).all(axis=1)
        wrong = only & failing(program)
        if not wrong.any():
            continue
        active = [edge for edge, meets in zip(edges, meeting, strict=True) if meets]

        def rank(repaired: Op, only: Mask = only) -> tuple[int, int, float]:
            failed = failing(repaired)
            return int(failed[only].sum()), int(failed.sum()), cost(repaired)

        # A constant must hold on the whole edge, or it only fits these points.
        seen = np.unique(probe.true_values[only])
        constants = [number(seen[0])] if len(seen) == 1 else []
        best = min(
            _repairs(program, active, [*constants, *others], Widener(probe.values)), key=rank
        )
        still_wrong, _, _ = rank(best)
        if 2 * still_wrong < wrong.sum():
            program = best
    return program


def _repairs(program: Op, edges: list[Edge], others: Sequence[Op], widen: Widener) -> Iterator[Op]:
    """Yield variants of the program that may be right where all these edges meet."""
    test = reduce(and_, (edge.test for edge in edges))
    yield widen(program)
    yield from (where(test, other, program) for other in others)
    yield from (where(test, _zero_absorbs(other), program) for other in others)
    for tiny in (1e-30, 1e-300):
        moves = {
            argument(e.name): where(test, _just_inside(e, tiny), argument(e.name)) for e in edges
        }
        for nearby in (replace(program, moves), widen(replace(program, moves))):
            yield nearby
            # For an infinite limit: the value just inside gives its sign.
            yield where(test, nearby * math.inf, nearby)


def _just_inside(edge: Edge, tiny: float) -> Op:
    place, side = lower(edge.place), edge.side or 1
    if place.name == "number":
        value, _ = place.data
        return number(math.nextafter(value, side * math.inf) if value else side * tiny)
    step = call("maximum", abs(place) * 2.0**-52, 5e-324)
    return place + side * where(call("equal", place, 0.0), tiny, step)


def _zero_absorbs(program: Op) -> Op:
    """Make zero times an infinity zero, as in (k - 1) log(x) at k = 1, x = 0."""
    new: dict[Op, Op] = {}
    for op in walk(program):
        args = tuple(new[arg] for arg in op.args)
        new[op] = Op(op.name, args, op.data)
        if op.name == "multiply":
            new[op] = where(reduce(or_, (call("equal", x, 0.0) for x in args)), 0.0, new[op])
    return new[program]


def nan_where_undefined(program: Op, probe: TruePoints, tests: Sequence[Op]) -> Op:
    """Give NaN at poles, and wherever else a test finds only points with no value."""
    quotients = [op.args for op in walk(program) if op.name == "divide"]
    poles = [call("equal", divisor, 0.0) for _, divisor in quotients]
    for test in [*poles, *tests]:
        missed = ~probe.has_value & ~np.isnan(probe.values(program))
        found = probe.values(test)
        if (found & missed).any() and not (found & probe.has_value).any():
            program = where(test, math.nan, program)
    return program
