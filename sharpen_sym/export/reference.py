"""True values at float points, and the unit in which errors are measured."""

import math
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import sympy as sp
from flint import arb, ctx

from sharpen_sym.export.exact import ENOUGH_BITS, PRECISIONS, Exact, split, to_float
from sharpen_sym.export.floats import Columns, Floats, Values, joined, rows, size_of, values_at
from sharpen_sym.export.graph import Op
from sharpen_sym.export.space import LARGEST, Edge, Space
from sharpen_sym.model import written
from sharpen_sym.precise.values import NoValue, Undefined, Unsettled, Unsupported, ball

SMALLEST_UNIT = 2.0**-1052
# A limit is judged from values this many bits from the edge, and twice and four times as many.
# Only 0 allows the deep approach, and only where nothing cancels.
_DEEP, _SHALLOW = 2**40, 750
_MODERATE = 20  # far from 1, another argument could delay the limit beyond that


@dataclass
class Probe:
    """Points, and at each the true value as two floats and the unit of error."""

    columns: dict[str, Floats]
    truth: Floats  # a row for each point: high, low, unit
    undefined: list[dict[str, float]] = field(default_factory=list)
    unsettled: int = 0  # points that no precision resolved

    def __len__(self) -> int:
        return len(self.truth)

    def __getitem__(self, chosen: Any) -> "Probe":
        return Probe(rows(self.columns, chosen), self.truth[chosen])

    def __add__(self, other: "Probe") -> "Probe":
        truth = np.concatenate([self.truth, other.truth])
        return Probe(
            joined(self.columns, other.columns), truth, [], self.unsettled + other.unsettled
        )

    @cached_property
    def values(self) -> Values:
        return Values(self.columns, len(self))

    def errors_of(self, got: Floats) -> Floats:
        """An infinity counts as the largest float of its sign."""
        high, low, unit = self.truth.T
        with np.errstate(all="ignore"):
            gap = got.clip(-LARGEST, LARGEST) - high.clip(-LARGEST, LARGEST)
            errors = abs(gap - low) / unit
        return np.where(np.isnan(errors), np.inf, errors)

    def errors(self, program: Op) -> Floats:
        return self.errors_of(self.values(program))


class Reference:
    """Evaluates the formula as written, apart from all that the search does to it."""

    def __init__(self, expr: sp.Expr, space: Space) -> None:
        self.space = space
        self._spans = {name: space.span(name) for name in space.names}
        # In far tails, no precision tells erf from ±1.
        spellings = [expr, *(_by_tails(expr, side) for side in (1, -1) if expr.has(sp.erf))]
        self._spellings = [Exact(spelling) for spelling in spellings]

    def probe(self, columns: Columns) -> Probe:
        values = values_at(columns)
        on_edges = [(edge, values(edge.test)) for edge in self.space.edges]
        kept, truth, undefined, unsettled = [], [], [], 0
        seen = set()
        for i in range(size_of(columns)):
            point = {name: float(column[i]) for name, column in columns.items()}
            if (key := tuple(point.values())) in seen:
                continue
            seen.add(key)
            edges = [edge for edge, mask in on_edges if mask[i]]
            found: tuple[float, float, float] | None
            try:
                found = self._at(point)
            except Unsupported:
                raise
            except NoValue as failure:
                found = self._limit(point, edges)
                if not edges and isinstance(failure, Undefined):
                    undefined.append(point)
                unsettled += not edges and isinstance(failure, Unsettled)
            if found:
                kept.append(i)
                truth.append(found)
        table = np.array(truth).reshape(-1, 3)
        return Probe(rows(columns, np.array(kept, int)), table, undefined, unsettled)

    def _settle(self, point: dict[str, arb], ladder: tuple[int, ...]) -> tuple[Exact, Any, int]:
        for precisions in (ladder[:3], ladder[3:]):
            for exact in self._spellings:
                try:
                    return exact, *exact.settle(point, precisions)
                except Unsupported:
                    raise
                except Unsettled:
                    continue
        raise Unsettled("no precision was enough")

    def _at(self, point: dict[str, float]) -> tuple[float, float, float]:
        balls = {name: arb(x) for name, x in point.items()}
        exact, steps, bits = self._settle(balls, PRECISIONS)
        true = steps[-1]

        def change(name: str, step: float) -> float:
            with suppress(NoValue):
                # A subnormal input is taken as exact to 53 bits, like any other.
                by = arb(step) if abs(point[name]) > 2.0**-1022 else balls[name] * -(2.0**-53)
                moved = ball(exact.steps(balls | {name: balls[name] + by}, steps, name)[-1])
                if moved.rel_accuracy_bits() > ENOUGH_BITS - 10 or moved.rad() < SMALLEST_UNIT:
                    return abs(to_float(moved - true))
            return 0.0

        with ctx.workprec(bits):
            high, low = split(true)
            unit = math.ulp(min(abs(high), LARGEST))
            for name, x in point.items() if math.isfinite(high) else ():
                step = math.nextafter(x, 0) - x
                # An integer often sits on a jump, which excuses nothing.
                both = name in self.space.domain.integers
                unit += min(change(name, s) for s in ((step, -step) if both else (step,)))
        return high, low, min(max(unit, SMALLEST_UNIT), LARGEST)

    def _limit(
        self, point: dict[str, float], edges: list[Edge]
    ) -> tuple[float, float, float] | None:
        """The limit from inside the domain: along one argument if that will do, else along all."""
        if not edges or not self._are_moderate(point, edges):
            return None
        for moving in [*([edge] for edge in edges), edges]:
            sides = (1, -1) if any(edge.side == 0 for edge in moving) else (1,)
            depths = [_DEEP] * all(point[edge.name] == 0 for edge in moving)
            for depth in depths + [_SHALLOW] * self._are_moderate(point, moving):
                with suppress(NoValue):
                    limits = [self._approach(point, moving, side, depth) for side in sides]
                    if (limit := limits[0]) is None or limit != limits[-1]:
                        return None
                    return limit, 0.0, max(math.ulp(min(abs(limit), LARGEST)) * 2, SMALLEST_UNIT)
        return None

    def _are_moderate(self, point: dict[str, float], apart: list[Edge]) -> bool:
        """Whether the other arguments are of ordinary size, as far as their bounds allow."""
        for name in point.keys() - {edge.name for edge in apart}:
            (low, high), size = self._spans[name], abs(point[name])
            least, most = max(low, -high, 0), max(-low, high)
            if size and not min(1, most) / _MODERATE <= size <= max(_MODERATE, 4 * least):
                return False
        return True

    def _approach(
        self, point: dict[str, float], edges: list[Edge], side: int, depth: int
    ) -> float | None:
        found = []
        for bits in (depth, 2 * depth, 4 * depth):
            balls = {name: arb(x) for name, x in point.items()}
            with ctx.workprec(8 * _SHALLOW):
                for edge in edges:
                    balls[edge.name] = point[edge.name] + (edge.side or side) * arb(2) ** -bits
            ladder = (128, 400) if depth == _DEEP else (128, bits + 200, 2 * bits + 200, 4 * bits)
            found.append(self._settle(balls, ladder)[1][-1])
        far, middle, close = found
        value = to_float(close)
        if value == to_float(middle):
            # A value beyond the range of floats must not be on its way back.
            returning = abs(close) > 2 * abs(middle) if value == 0 else 2 * abs(close) < abs(middle)
            return None if returning else value
        if (close - middle) / (middle - far) > 0.99:  # the steps do not shrink
            return math.inf if close > middle else -math.inf
        return 0.0 if 0 < close / middle < min(0.8, 1.02 * middle / far) else None


def _by_tails(expr: sp.Expr, side: int) -> sp.Expr:
    """The formula with erf(x) as ±(1 - erfc(±x)), and the constants of its sums added up."""
    tails = {}
    for call in expr.atoms(sp.erf):
        tails[call] = sp.Dummy(), written.build(sp.erfc, [side * call.args[0]])
    marked = written.substitute(expr, {call: side * (1 - t) for call, (t, _) in tails.items()})

    def added(node: sp.Basic) -> sp.Basic:
        return node.func(*node.args) if node.is_Add or node.is_Mul else node

    return written.substitute(written.transform(marked, added), dict(tails.values()))
