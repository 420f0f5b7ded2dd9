"""Judge a formula's limit on an edge of its domain, from values ever closer to it."""

import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress

from flint import arb, ctx, fmpq

from sharpen_sym.export.accuracy.space import Edge, Space
from sharpen_sym.export.program.exact import to_float
from sharpen_sym.precise.values import NoValue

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
