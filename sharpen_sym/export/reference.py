"""True values at float points, and the unit in which errors are measured."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import sympy as sp
from flint import arb, ctx, fmpq

from sharpen_sym.export.accuracy.spellings import by_tails
from sharpen_sym.export.exact import ENOUGH_BITS, PRECISIONS, Exact, split, to_float
from sharpen_sym.export.floats import (
    Columns,
    Floats,
    Mask,
    Values,
    joined,
    rows,
    size_of,
    values_at,
)
from sharpen_sym.export.graph import Op
from sharpen_sym.export.space import LARGEST, Edge, Space
from sharpen_sym.precise.values import NoValue, Undefined, Unsettled, Unsupported, ball

SMALLEST_UNIT = 2.0**-1052
# A limit is judged from values this many bits from the edge, and twice and four times as many.
# Only 0 allows the deep approach, and only where nothing cancels.
_DEEP, _SHALLOW = 2**40, 750
_MODERATE = 20  # far from 1, another argument could delay the limit beyond that
_EXACT = 2**36  # a float with no more digits than this was not rounded
_BLUR = 16  # ulps
_BREAKING = (sp.Max, sp.Min, sp.Abs, sp.floor, sp.ceiling, sp.frac, sp.Mod, sp.sign, sp.Heaviside)

Truth = tuple[float, float, float]
Shifts = dict[str, fmpq]
_NO_VALUE = (math.nan, 0.0, 1.0)


@dataclass
class Probe:
    """Points, and at each the true value as two floats and the unit of error."""

    columns: dict[str, Floats]
    truth: Floats  # a row for each point: high, low, unit. NaN means that it has no value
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

    @property
    def has_value(self) -> Mask:
        return ~np.isnan(self.truth[:, 0])

    def errors_of(self, got: Floats) -> Floats:
        """An infinity counts as the largest float of its sign. Only NaN is right for no value."""
        high, low, unit = self.truth.T
        with np.errstate(all="ignore"):
            gap = got.clip(-LARGEST, LARGEST) - high.clip(-LARGEST, LARGEST)
            errors = abs(gap - low) / unit
        return np.where(
            np.isnan(errors), np.where(np.isnan(got) & np.isnan(high), 0, np.inf), errors
        )

    def errors(self, program: Op) -> Floats:
        return self.errors_of(self.values(program))


class Reference:
    """Evaluates the formula as written, apart from all that the search does to it."""

    def __init__(self, expr: sp.Expr, space: Space) -> None:
        self.space = space
        self._spans = {name: space.span(name) for name in space.names}
        self._spellings = [Exact(spelling) for spelling in (*by_tails(expr), expr)]
        self._breaks = expr.has(*_BREAKING) or any(
            space.decides(test) is None
            for cases in expr.atoms(sp.Piecewise)
            for _, test in cases.args
        )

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
            # The float nearest to 1/10 stands for it, where the formula is singular there.
            shifts = {
                e.name: fmpq(e.place.p, e.place.q) - _exactly(point[e.name])
                for e in edges
                if not e.side and e.place.is_Rational
            }
            found: Truth | None
            try:
                found = self._at(point, {name: by for name, by in shifts.items() if by})
            except Unsupported:
                raise
            except NoValue as failure:
                found = self._removed(point, edges, shifts) or self._limit(point, edges, shifts)
                if not edges and isinstance(failure, Undefined):
                    undefined.append(point)
                    found = _NO_VALUE
                unsettled += not edges and isinstance(failure, Unsettled)
            if found:
                kept.append(i)
                truth.append(found)
        table = np.array(truth).reshape(-1, 3)
        return Probe(rows(columns, np.array(kept, int)), table, undefined, unsettled)

    def _settle(self, point: dict[str, Any], ladder: Sequence[int]) -> tuple[Exact, Any, int]:
        for bits in ladder:
            for exact in self._spellings:
                try:
                    return exact, *exact.settle(point, (bits,))
                except Unsupported:
                    raise
                except Unsettled:
                    continue
                except Undefined:  # only the formula as written can say so
                    if exact is self._spellings[-1]:
                        raise
        raise Unsettled("no precision was enough")

    def _at(self, point: dict[str, float], shifts: Shifts) -> Truth:
        """Balls are quicker, but only rationals can land on a jump or a pole."""
        at = {name: arb(x) for name, x in point.items()}
        try:
            exact, steps, bits = self._settle(at, () if shifts else PRECISIONS[:2])
        except Unsettled:
            at = {name: _exactly(x) + shifts.get(name, 0) for name, x in point.items()}
            exact, steps, bits = self._settle(at, PRECISIONS[1:])
        true = steps[-1]

        def change(name: str, ulps: int) -> float:
            x = point[name]
            # A subnormal input is taken as exact to 53 bits, like any other.
            by = arb(math.nextafter(x, 0) - x) if abs(x) > 2.0**-1022 else arb(x) * -(2.0**-53)
            with suppress(NoValue):
                moved = ball(exact.steps(at | {name: at[name] + ulps * by}, steps, name)[-1])
                if moved.rel_accuracy_bits() > ENOUGH_BITS - 10 or moved.rad() < SMALLEST_UNIT:
                    return abs(to_float(moved - true))
            return 0.0

        with ctx.workprec(bits):
            high, low = split(true)
            unit = math.ulp(min(abs(high), LARGEST))
            for name, x in point.items() if math.isfinite(high) else ():
                whole = name in self.space.domain.integers
                if not (whole or self._breaks):
                    unit += change(name, 1)
                elif whole or (math.frexp(x)[0] * _EXACT).is_integer():
                    unit += min(change(name, 1), change(name, -1))  # a jump excuses nothing
                else:
                    # Within a few ulps of a jump or a kink, rounding alone picks the side.
                    less, more = sorted(change(name, ulps) for ulps in (_BLUR, -_BLUR))
                    unit += more if more > 2 * less else more / _BLUR
        return high, low, min(max(unit, SMALLEST_UNIT), LARGEST)

    def _removed(self, point: dict[str, float], edges: list[Edge], shifts: Shifts) -> Truth | None:
        """The value at a removable singularity: the one that both sides have, very close to it."""
        depth = 100 + min(2 * sum(abs(math.frexp(x)[1]) for x in point.values()), 1_400)
        for edge in edges if len(edges) == 1 and not edges[0].side else ():
            steps = (fmpq(1, 2**depth), fmpq(-1, 2 ** (depth + 20)))
            with suppress(NoValue):
                above, below = (
                    self._at(point, shifts | {edge.name: shifts.get(edge.name, 0) + step})
                    for step in steps
                )
                return above if above[0] == below[0] else None
        return None

    def _limit(self, point: dict[str, float], edges: list[Edge], shifts: Shifts) -> Truth | None:
        """The limit from inside the domain: along each argument that will do, else along all."""
        if not edges or not self._are_moderate(point, edges):
            return None
        start = {name: _exactly(x) + shifts.get(name, 0) for name, x in point.items()}
        limits = [limit for edge in edges for limit in self._limits(point, start, [edge])]
        if not limits and len(edges) > 1:
            limits = self._limits(point, start, edges)
        known = {limit for limit in limits if limit is not None}
        if len(known) > 1:
            return _NO_VALUE
        if not known or None in limits:
            return None
        (limit,) = known
        return limit, 0.0, max(math.ulp(min(abs(limit), LARGEST)) * 2, SMALLEST_UNIT)

    def _limits(
        self, point: dict[str, float], start: Shifts, moving: list[Edge]
    ) -> list[float | None]:
        """From each side. None where the values show no limit."""
        sides = (1, -1) if any(edge.side == 0 for edge in moving) else (1,)
        depths = [_DEEP] * all(point[edge.name] == 0 for edge in moving)
        for depth in depths + [_SHALLOW] * self._are_moderate(point, moving):
            with suppress(NoValue):
                return [self._approach(start, moving, side, depth) for side in sides]
        return []

    def _are_moderate(self, point: dict[str, float], apart: list[Edge]) -> bool:
        """Whether the other arguments are of ordinary size, as far as their bounds allow."""
        for name in point.keys() - {edge.name for edge in apart}:
            (low, high), size = self._spans[name], abs(point[name])
            least, most = max(low, -high, 0), max(-low, high)
            if size and not min(1, most) / _MODERATE <= size <= max(_MODERATE, 4 * least):
                return False
        return True

    def _approach(self, start: Shifts, edges: list[Edge], side: int, depth: int) -> float | None:
        found = []
        for bits in (depth, 2 * depth, 4 * depth):
            with ctx.workprec(8 * _SHALLOW):
                balls = {name: arb(x) for name, x in start.items()}
                for i, edge in enumerate(edges):  # unequal steps, or a tie would stay one
                    balls[edge.name] += (i + 1) * (edge.side or side) * arb(2) ** -bits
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


def _exactly(x: float) -> fmpq:
    return fmpq(*x.as_integer_ratio())
