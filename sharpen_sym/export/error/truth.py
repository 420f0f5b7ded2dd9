"""True values at float points, and the unit in which errors are measured."""

import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import sympy as sp
from flint import arb, ctx, fmpq

from sharpen_sym.export.error.floats import (
    Columns,
    Floats,
    Mask,
    Values,
    joined,
    rows,
    size_of,
    values_at,
)
from sharpen_sym.export.error.respelling import by_tails
from sharpen_sym.export.error.space import LARGEST, Edge, Space
from sharpen_sym.export.ir.exact import ENOUGH_BITS, PRECISIONS, Exact, split, to_float
from sharpen_sym.export.ir.graph import Op
from sharpen_sym.numerics.values import NoValue, Undefined, Unsettled, Unsupported, ball
from sharpen_sym.runtime.special.exponentials import SMALLEST_NORMAL

# A limit is judged from values this many bits from the edge, and twice and four times as many.
# Only 0 allows the deep approach, and only where nothing cancels.
_DEEP, _SHALLOW = 2**40, 750
_MODERATE = 20  # far from 1, another argument could delay the limit beyond that


class Nearing:
    """`value_at` gives the value at a point, at the first of some precisions that is enough."""

    def __init__(
        self, space: Space, value_at: Callable[[dict[str, arb], Sequence[int]], arb]
    ) -> None:
        self._spans, self._value_at = {name: space.span(name) for name in space.names}, value_at

    def limit(self, point: Mapping[str, fmpq], edges: list[Edge]) -> float | None:
        """Along each argument that will do, else along all. NaN if they differ, None if unknown."""
        if not edges or not self._are_moderate(point, edges):
            return None
        limits = [limit for edge in edges for limit in self._limits(point, [edge])]
        if not limits and len(edges) > 1:
            limits = self._limits(point, edges)
        if len(set(limits) - {None}) > 1:
            return math.nan
        return limits[0] if limits and None not in limits else None

    def _limits(self, point: Mapping[str, fmpq], moving: list[Edge]) -> list[float | None]:
        """From each side. None where the values show no limit."""
        sides = (1, -1) if any(edge.side == 0 for edge in moving) else (1,)
        depths = [_DEEP] * all(point[edge.name] == 0 for edge in moving)
        for depth in depths + [_SHALLOW] * self._are_moderate(point, moving):
            with suppress(NoValue):
                return [self._approach(point, moving, side, depth) for side in sides]
        return []

    def _are_moderate(self, point: Mapping[str, fmpq], apart: list[Edge]) -> bool:
        """Whether the other arguments are of ordinary size, as far as their bounds allow."""
        for name in point.keys() - {edge.name for edge in apart}:
            (low, high), size = self._spans[name], abs(float(arb(point[name])))
            least, most = max(low, -high, 0), max(-low, high)
            if size and not min(1, most) / _MODERATE <= size <= max(_MODERATE, 4 * least):
                return False
        return True

    def _approach(
        self, point: Mapping[str, fmpq], edges: list[Edge], side: int, depth: int
    ) -> float | None:
        found = []
        for bits in (depth, 2 * depth, 4 * depth):
            with ctx.workprec(8 * _SHALLOW):
                balls = {name: arb(x) for name, x in point.items()}
                for i, edge in enumerate(edges):  # unequal steps, or a tie would stay one
                    balls[edge.name] += (i + 1) * (edge.side or side) * arb(2) ** -bits
            ladder = (128, 400) if depth == _DEEP else (128, bits + 200, 2 * bits + 200, 4 * bits)
            found.append(self._value_at(balls, ladder))
        far, middle, close = found
        value = to_float(close)
        if value == to_float(middle):
            # A value beyond the range of floats must not be on its way back.
            returning = abs(close) > 2 * abs(middle) if value == 0 else 2 * abs(close) < abs(middle)
            return None if returning else value
        if (close - middle) / (middle - far) > 0.99:  # the steps do not shrink
            return math.inf if close > middle else -math.inf
        return 0.0 if 0 < close / middle < min(0.8, 1.02 * middle / far) else None


SMALLEST_UNIT = 2.0**-1052
_EXACT = 2**36  # a float with no more digits than this was not rounded
_BLUR = 16  # ulps
_JUST_BEYOND = 1 + 1e-6  # of the largest float: rounding may decide whether this overflows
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
    def points(self) -> Floats:
        """A row for each."""
        return np.array([*self.columns.values()]).T.reshape(len(self), len(self.columns))

    def without_subnormals(self) -> "Probe":
        """For a machine that takes them for 0: none as an argument, and no smaller unit."""
        sizes = abs(self.points)
        kept = self[~((sizes > 0) & (sizes < SMALLEST_NORMAL)).any(axis=1)]
        truth = np.column_stack([kept.truth[:, :2], kept.truth[:, 2].clip(SMALLEST_NORMAL)])
        return Probe(kept.columns, truth, [], self.unsettled)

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
        self._approach = Nearing(space, lambda *at: self._settle(*at)[1][-1])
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
                e.name: fmpq(e.place.p, e.place.q) - _exactly(point, {})[e.name]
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

    def value(self, point: dict[str, float]) -> float | None:
        """The true value or the limit. NaN if there is neither, and None if that is unknown."""
        with suppress(NoValue):
            return to_float(self._settle({n: arb(x) for n, x in point.items()}, PRECISIONS)[1][-1])
        found = self.probe({name: np.array([x]) for name, x in point.items()}).truth
        return float(found[0, 0]) if len(found) else None

    def beside(self, point: dict[str, float], steps: dict[str, int]) -> Truth:
        """So many tiny steps from the point, along each of some arguments. Raises `NoValue`."""
        return self._at(point, {name: fmpq(k, 2 ** _depth(point)) for name, k in steps.items()})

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
            at = _exactly(point, shifts)
            exact, steps, bits = self._settle(at, PRECISIONS[1:])
        true = steps[-1]

        def moved(name: str, ulps: int) -> Any:
            x = point[name]
            # A subnormal input is taken as exact to 53 bits, like any other.
            by = arb(math.nextafter(x, 0) - x) if abs(x) > 2.0**-1022 else arb(x) * -(2.0**-53)
            with suppress(NoValue):
                value = ball(exact.steps(at | {name: at[name] + ulps * by}, steps, name)[-1])
                known = value.rel_accuracy_bits() > ENOUGH_BITS - 10 or value.rad() < SMALLEST_UNIT
                if known or (value - true).rel_accuracy_bits() > 10:
                    return value
            return true

        def change(name: str, ulps: int) -> float:
            return 0.0 if (value := moved(name, ulps)) is true else abs(to_float(value - true))

        with ctx.workprec(bits):
            high, low = split(true)
            unit = math.ulp(min(abs(high), LARGEST))
            in_reach = math.isfinite(high) or abs(true) < arb(LARGEST) * _JUST_BEYOND
            # An overflow is excused if it may dip into range within an ulp of an argument, as a
            # square does whose root changes sign.
            for name in () if in_reach else point:
                if all(abs(moved(name, ulps)) > 2 * abs(true) for ulps in (2, -2)):
                    unit = LARGEST
            for name, x in point.items() if in_reach else ():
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
        depth = _depth(point)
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
        if (limit := self._approach.limit(_exactly(point, shifts), edges)) is None:
            return None
        unit = max(math.ulp(min(abs(limit), LARGEST)) * 2, SMALLEST_UNIT)
        return _NO_VALUE if math.isnan(limit) else (limit, 0.0, unit)


def _depth(point: dict[str, float]) -> int:
    """A step of 2^-depth is tiny beside all that the point's arguments can make."""
    return 100 + min(2 * sum(abs(math.frexp(x)[1]) for x in point.values()), 1_400)


def _exactly(point: dict[str, float], shifts: Shifts) -> dict[str, fmpq]:
    return {name: fmpq(*x.as_integer_ratio()) + shifts.get(name, 0) for name, x in point.items()}
