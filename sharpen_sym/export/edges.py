"""Mend a program on the edges of the domain, where formulas often have only a limit."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from operator import and_

import numpy as np

from sharpen_sym.export.floats import Mask
from sharpen_sym.export.graph import ZERO, Op, argument, number, replace, where
from sharpen_sym.export.lowering import lower
from sharpen_sym.export.operations import cost
from sharpen_sym.export.reference import Probe
from sharpen_sym.export.space import Edge
from sharpen_sym.export.wide import Widener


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
        seen = set(probe.truth[only, 0].tolist())
        constants = [number(*seen)] if len(seen) == 1 else []
        best = min(_mended(program, active, [*constants, *others], Widener(probe.values)), key=rank)
        if 2 * rank(best)[0] < wrong.sum():
            program = best
    return program


def _mended(program: Op, edges: list[Edge], others: Sequence[Op], widen: Widener) -> Iterator[Op]:
    test = reduce(and_, (edge.test for edge in edges))
    yield widen(program)
    yield from (where(test, other, program) for other in others)
    for tiny in (1e-30, 1e-300):
        moves = {
            argument(e.name): where(test, _just_inside(e, tiny), argument(e.name)) for e in edges
        }
        for nearby in (replace(program, moves), widen(replace(program, moves))):
            yield nearby
            yield where(test, nearby * math.inf, nearby)


def _just_inside(edge: Edge, tiny: float) -> Op:
    place, side = lower(edge.place), edge.side or 1
    return number(side * tiny) if place is ZERO else place + abs(place) * (side * 2.0**-52)
