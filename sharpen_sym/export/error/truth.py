"""Compute true values at float points, and the unit in which errors are measured.

The unit is one ulp of the true value, plus the change that one ulp of each argument makes in it.
So a program is not blamed for what rounding its arguments would do anyway. A `Reference` evaluates
the formula in ball arithmetic, takes limits on the edges of the domain, and returns a `TruePoints`:
points with their true values and units.

A *ball* is an interval of Arb's that holds the exact value. It is *settled* once it is narrow
enough. An *edge* is a place where a formula may have only a limit, such as x = 0 in sin(x)/x. A
*spelling* is an equal way to write the formula. The file has three parts: `by_tails` makes the
spellings, `_LimitFinder` takes the limits, and `Reference.probe`, the entry point, uses both.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import sympy as sp
from flint import arb, ctx, fmpq

from sharpen_sym.catalog import scaled, stable
from sharpen_sym.catalog.inverses import gammaincinv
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
from sharpen_sym.export.error.space import LARGEST, Edge, Space
from sharpen_sym.export.ir.exact import ENOUGH_BITS, PRECISIONS, Exact, split, to_float
from sharpen_sym.export.ir.graph import Op
from sharpen_sym.numerics.values import NoValue, Undefined, Unsettled, Unsupported, ball
from sharpen_sym.runtime.special.elementary import SMALLEST_NORMAL
from sharpen_sym.symbolic import written

# Write distribution functions by their tails, so that true values can be found far out.
#
# There, no precision tells a probability from 1. Written as 1 less the other tail, the 1 may cancel
# exactly against the rest of the formula. `side` is 1 if the upper tail is the small one, and -1 if
# the lower is. To cover another function, add it to `_table`.

Call = Callable[..., sp.Expr]


def _erfc(x: sp.Expr, side: int, call: Call) -> sp.Expr:
    square = written.power(x, sp.Integer(2))
    small = call(stable.erfcx, side * x) * call(sp.exp, written.negate(square))
    return small if side > 0 else 2 - small


def _lower_gamma(a: sp.Expr, x: sp.Expr, side: int, call: Call) -> sp.Expr:
    return 1 - call(scaled.gammaincc, a, x) if side > 0 else call(scaled.gammainc, a, x)


def _beta(a: sp.Expr, b: sp.Expr, x: sp.Expr, side: int, call: Call) -> sp.Expr:
    if not x.free_symbols and x in (0, 1):
        return x
    incomplete_beta = sp.betainc_regularized
    return (
        1 - call(incomplete_beta, a, b, x, sp.S.One)
        if side > 0
        else call(incomplete_beta, a, b, sp.S.Zero, x)
    )


def _upper_gamma(a: sp.Expr, x: sp.Expr, side: int, call: Call) -> sp.Expr:
    return 1 - _lower_gamma(a, x, side, call)


def _table(side: int, call: Call) -> dict[type[sp.Basic], Call]:
    """Return the rewrite of each function. `call` builds the calls in it."""
    return {
        sp.erfc: lambda x: _erfc(x, side, call),
        sp.erf: lambda x: 1 - _erfc(x, side, call),
        scaled.gammainc: lambda a, x: _lower_gamma(a, x, side, call),
        scaled.gammaincc: lambda a, x: _upper_gamma(a, x, side, call),
        sp.lowergamma: lambda a, x: call(sp.gamma, a) * _lower_gamma(a, x, side, call),
        sp.uppergamma: lambda a, x: call(sp.gamma, a) * _upper_gamma(a, x, side, call),
        sp.besseli: lambda v, x: call(scaled.ive, v, x) * call(sp.exp, call(sp.Abs, x)),
        sp.besselk: lambda v, x: call(scaled.kve, v, x) * call(sp.exp, -x),
        gammaincinv: lambda a, p: (
            call(scaled.gammainccinv, a, 1 - p) if side > 0 else call(gammaincinv, a, p)
        ),
        sp.betainc_regularized: lambda a, b, low, high: (
            _beta(a, b, high, side, call) - _beta(a, b, low, side, call)
        ),
    }


def by_tails(expr: sp.Expr) -> list[sp.Expr]:
    """Return the formula in upper tails and in lower tails, or nothing if it has no tails."""
    if not expr.has(*_table(1, written.build)):
        return []
    return list(dict.fromkeys(_rewrite(expr, side) for side in (1, -1)))


def _rewrite(expr: sp.Expr, side: int) -> sp.Expr:
    """Rewrite every tail for one side.

    Calls hide behind symbols while the constants of sums add up, so that SymPy leaves them
    alone.
    """
    hidden: dict[sp.Basic, sp.Basic] = {}

    def call(head: type[sp.Basic], *args: sp.Basic) -> sp.Expr:
        node = written.build(head, map(unhide, args))
        return hidden.setdefault(node, sp.Symbol(f"call {len(hidden)}"))

    def unhide(node: sp.Basic) -> sp.Basic:
        return written.substitute(node, {symbol: old for old, symbol in hidden.items()})

    def rewrite_node(node: sp.Basic) -> sp.Basic:
        if rewrite := _table(side, call).get(node.func):
            return rewrite(*node.args)
        if node.is_Add or node.is_Mul or (node.is_Pow and node.exp == -1):
            return node.func(*node.args)
        if node.func in (sp.gamma, sp.factorial):
            (x,) = node.args
            return call(sp.gamma, x + (1 if node.func is sp.factorial else 0))
        if node.func is sp.log and len(node.args) == 1:
            (x,) = node.args
            if x.as_coeff_Add()[0] == 1:
                return call(stable.log1p, x - 1)
        return node

    return unhide(written.transform(expr, rewrite_node))


# Limits and true values.

Truth = tuple[float, float, float]  # the true value as high + low, and the unit of error
Shifts = dict[str, fmpq]  # exact amounts to add to some arguments of a point

SMALLEST_UNIT = 2.0**-1052
_NO_VALUE = (math.nan, 0.0, 1.0)
_SHORT_MANTISSA = 2**36  # a float with no more digits than this was not rounded
_KINK_ULPS = 16  # this close to a jump or a kink, either side is right
_JUST_BEYOND = 1 + 1e-6  # of the largest float: rounding may decide whether this overflows
_NOT_SMOOTH = (sp.Max, sp.Min, sp.Abs, sp.floor, sp.ceiling, sp.frac, sp.Mod, sp.sign, sp.Heaviside)

# A limit is judged from values this many bits from the edge, and twice and four times as many.
# Only 0 allows the deep approach, and only where nothing cancels.
_DEEP, _SHALLOW = 2**40, 750
_MODERATE = 20  # far from 1, another argument could delay the limit beyond that


class _LimitFinder:
    """Estimates the limit at an edge from three values ever closer to it.

    `value_at` gives the value at a point, at the first of some precisions that is enough.
    """

    def __init__(
        self, space: Space, value_at: Callable[[dict[str, arb], Sequence[int]], arb]
    ) -> None:
        self._spans, self._value_at = {name: space.span(name) for name in space.names}, value_at

    def limit(self, point: Mapping[str, fmpq], edges: list[Edge]) -> float | None:
        """Return the limit along each edge's argument that gives one, or else along all at once.

        It is NaN if the limits differ, and None if it is unknown.
        """
        if not edges or not self._are_moderate(point, edges):
            return None
        limits = [limit for edge in edges for limit in self._limits(point, [edge])]
        if not limits and len(edges) > 1:
            limits = self._limits(point, edges)
        if len(set(limits) - {None}) > 1:
            return math.nan
        return limits[0] if limits and None not in limits else None

    def _limits(self, point: Mapping[str, fmpq], moving: list[Edge]) -> list[float | None]:
        """Return the limit from each side, with None where the values show no limit."""
        sides = (1, -1) if any(edge.side == 0 for edge in moving) else (1,)
        depths = []
        if all(point[edge.name] == 0 for edge in moving):
            depths.append(_DEEP)
        if self._are_moderate(point, moving):
            depths.append(_SHALLOW)
        for depth in depths:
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
        """Return the limit from one side, judged by values 2^-depth away and closer."""
        found = []
        for bits in (depth, 2 * depth, 4 * depth):
            with ctx.workprec(8 * _SHALLOW):
                balls = {name: arb(x) for name, x in point.items()}
                for i, edge in enumerate(edges):  # unequal steps, or a tie would stay one
                    balls[edge.name] += (i + 1) * (edge.side or side) * arb(2) ** -bits
            precisions = (
                (128, 400) if depth == _DEEP else (128, bits + 200, 2 * bits + 200, 4 * bits)
            )
            found.append(self._value_at(balls, precisions))
        far, middle, close = found
        value = to_float(close)
        if value == to_float(middle):
            # A value beyond the range of floats must not be on its way back.
            returning = abs(close) > 2 * abs(middle) if value == 0 else 2 * abs(close) < abs(middle)
            return None if returning else value
        if (close - middle) / (middle - far) > 0.99:  # the steps do not shrink
            return math.inf if close > middle else -math.inf
        # The limit is 0 if the values fall by a fifth or more, at a rate that hardly slows.
        return 0.0 if 0 < close / middle < min(0.8, 1.02 * middle / far) else None


@dataclass
class TruePoints:
    """Points, and at each the true value and the unit of error. It can be indexed and added."""

    columns: dict[str, Floats]
    truth: Floats  # a row for each point: high, low, unit. NaN means that it has no value
    undefined: list[dict[str, float]] = field(default_factory=list)
    unsettled: int = 0  # points that no precision resolved

    def __len__(self) -> int:
        return len(self.truth)

    def __getitem__(self, chosen: Any) -> "TruePoints":
        return TruePoints(rows(self.columns, chosen), self.truth[chosen])

    def __add__(self, other: "TruePoints") -> "TruePoints":
        truth = np.concatenate([self.truth, other.truth])
        return TruePoints(
            joined(self.columns, other.columns), truth, [], self.unsettled + other.unsettled
        )

    @cached_property
    def values(self) -> Values:
        return Values(self.columns, len(self))

    @property
    def points(self) -> Floats:
        """The points as a matrix, with a row for each."""
        return np.array([*self.columns.values()]).T.reshape(len(self), len(self.columns))

    def without_subnormals(self) -> "TruePoints":
        """Drop subnormal arguments and units, for a machine that takes them for 0."""
        sizes = abs(self.points)
        kept = self[~((sizes > 0) & (sizes < SMALLEST_NORMAL)).any(axis=1)]
        truth = np.column_stack([kept.truth[:, :2], kept.truth[:, 2].clip(SMALLEST_NORMAL)])
        return TruePoints(kept.columns, truth, [], self.unsettled)

    @property
    def true_values(self) -> Floats:
        """The true values, rounded to floats."""
        return self.truth[:, 0]

    @property
    def has_value(self) -> Mask:
        return ~np.isnan(self.true_values)

    def errors_of(self, got: Floats) -> Floats:
        """Return the error of each computed value, in units.

        An infinity counts as the largest float of its sign. Where there is no value, only NaN is
        right.
        """
        high, low, unit = self.truth.T
        with np.errstate(all="ignore"):
            gap = got.clip(-LARGEST, LARGEST) - high.clip(-LARGEST, LARGEST)
            errors = abs(gap - low) / unit
        both_nan = np.isnan(got) & np.isnan(high)
        return np.where(np.isnan(errors), np.where(both_nan, 0, np.inf), errors)

    def errors(self, program: Op) -> Floats:
        return self.errors_of(self.values(program))


class Reference:
    """Gives the true values of the formula as written, independently of the search."""

    def __init__(self, expr: sp.Expr, space: Space) -> None:
        self.space = space
        self._limit_finder = _LimitFinder(space, self._ball)
        self._spellings = [Exact(spelling) for spelling in (*by_tails(expr), expr)]
        self._has_kinks = expr.has(*_NOT_SMOOTH) or any(
            space.decides(test) is None
            for cases in expr.atoms(sp.Piecewise)
            for _, test in cases.args
        )

    def probe(self, columns: Columns) -> TruePoints:
        """Return the points with their truth, less repeats and those where it is unknown."""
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
                found = self._at_removable_singularity(point, edges, shifts) or self._limit(
                    point, edges, shifts
                )
                if not edges and isinstance(failure, Undefined):
                    undefined.append(point)
                    found = _NO_VALUE
                if not edges and isinstance(failure, Unsettled):
                    unsettled += 1
            if found:
                kept.append(i)
                truth.append(found)
        table = np.array(truth).reshape(-1, 3)
        return TruePoints(rows(columns, np.array(kept, int)), table, undefined, unsettled)

    def value(self, point: dict[str, float]) -> float | None:
        """Return the true value or the limit. NaN if there is neither, None if that is unknown."""
        with suppress(NoValue):
            return to_float(self._ball({n: arb(x) for n, x in point.items()}, PRECISIONS))
        found = self.probe({name: np.array([x]) for name, x in point.items()}).truth
        return float(found[0, 0]) if len(found) else None

    def beside(self, point: dict[str, float], steps: dict[str, int]) -> Truth:
        """Return the truth so many tiny steps from the point, by argument. Raises `NoValue`."""
        return self._at(point, {name: fmpq(k, 2 ** _depth(point)) for name, k in steps.items()})

    def _ball(self, point: dict[str, Any], precisions: Sequence[int]) -> Any:
        _, steps, _ = self._settle(point, precisions)
        return steps[-1]

    def _settle(self, point: dict[str, Any], precisions: Sequence[int]) -> tuple[Exact, Any, int]:
        """Return the first spelling that some precision settles, its steps, and that precision."""
        for bits in precisions:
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
        """Return the truth at a point. Raises `NoValue`.

        Balls are tried first, as they are quicker. Only rationals can land on a jump or a pole.
        """
        at = {name: arb(x) for name, x in point.items()}
        try:
            exact, steps, bits = self._settle(at, () if shifts else PRECISIONS[:2])
        except Unsettled:
            at = _exactly(point, shifts)
            exact, steps, bits = self._settle(at, PRECISIONS[1:])
        true = steps[-1]

        def moved(name: str, ulps: int) -> Any:
            """Return the value with one argument moved towards 0, or `true` if that is unknown."""
            x = point[name]
            # A subnormal input is taken as exact to 53 bits, like any other.
            by = arb(math.nextafter(x, 0) - x) if abs(x) > 2.0**-1022 else arb(x) * -(2.0**-53)
            with suppress(NoValue):
                value = ball(exact.steps(at | {name: at[name] + ulps * by}, steps, name)[-1])
                known = value.rel_accuracy_bits() > ENOUGH_BITS - 10 or value.rad() < SMALLEST_UNIT
                if known or (value - true).rel_accuracy_bits() > 10:
                    return value
            return true

        with ctx.workprec(bits):
            high, low = split(true)
            unit = math.ulp(min(abs(high), LARGEST))
            if math.isfinite(high) or abs(true) < arb(LARGEST) * _JUST_BEYOND:
                for name, x in point.items():
                    unit += self._sensitivity(name, x, true, moved)
            else:
                # An overflow is excused if it may dip into range within an ulp of an argument, as
                # a square does whose root changes sign.
                for name in point:
                    if all(abs(moved(name, ulps)) > 2 * abs(true) for ulps in (2, -2)):
                        unit = LARGEST
        return high, low, min(max(unit, SMALLEST_UNIT), LARGEST)

    def _sensitivity(
        self, name: str, x: float, true: arb, moved: Callable[[str, int], arb]
    ) -> float:
        """Return what one argument adds to the unit: the effect of changing it by an ulp."""

        def change(ulps: int) -> float:
            value = moved(name, ulps)
            return 0.0 if value is true else abs(to_float(value - true))

        is_integer = name in self.space.domain.integers
        if not (is_integer or self._has_kinks):
            return change(1)
        if is_integer or (math.frexp(x)[0] * _SHORT_MANTISSA).is_integer():
            return min(change(1), change(-1))  # x is exact, so a jump excuses nothing
        # Within a few ulps of a jump or a kink, rounding alone picks the side.
        less, more = sorted([change(_KINK_ULPS), change(-_KINK_ULPS)])
        return more if more > 2 * less else more / _KINK_ULPS

    def _at_removable_singularity(
        self, point: dict[str, float], edges: list[Edge], shifts: Shifts
    ) -> Truth | None:
        """Return the value that both sides have very close to an inner edge, if they agree."""
        if len(edges) != 1 or edges[0].side:
            return None
        name, depth = edges[0].name, _depth(point)
        with suppress(NoValue):
            above, below = (
                self._at(point, shifts | {name: shifts.get(name, 0) + step})
                for step in (fmpq(1, 2**depth), fmpq(-1, 2 ** (depth + 20)))
            )
            return above if above[0] == below[0] else None
        return None

    def _limit(self, point: dict[str, float], edges: list[Edge], shifts: Shifts) -> Truth | None:
        if (limit := self._limit_finder.limit(_exactly(point, shifts), edges)) is None:
            return None
        unit = max(math.ulp(min(abs(limit), LARGEST)) * 2, SMALLEST_UNIT)
        return _NO_VALUE if math.isnan(limit) else (limit, 0.0, unit)


def _depth(point: dict[str, float]) -> int:
    """Return a depth for which 2^-depth is tiny beside all that the arguments can make."""
    return 100 + min(2 * sum(abs(math.frexp(x)[1]) for x in point.values()), 1_400)


def _exactly(point: dict[str, float], shifts: Shifts) -> dict[str, fmpq]:
    return {name: fmpq(*x.as_integer_ratio()) + shifts.get(name, 0) for name, x in point.items()}
