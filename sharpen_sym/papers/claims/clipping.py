"""Move values that break a condition to its boundary, where claims most often fail."""

from collections.abc import Iterator
from typing import NamedTuple

from flint import arb

from sharpen_sym.checking.worlds.frame import Frame
from sharpen_sym.expr import terms as t
from sharpen_sym.expr.terms import Term
from sharpen_sym.papers.claims.situation import Situation
from sharpen_sym.papers.claims.stipulations import Relation

_INSET = 10_000  # A strict bound is met to one part in so many.


class Bound(NamedTuple):
    symbol: Term
    edge: arb
    side: int  # 1 for an upper bound, and -1 for a lower one
    is_strict: bool

    def clipped(self, value: arb) -> arb:
        if self.side * (self.edge - value) > 0:
            return value
        if not self.is_strict:
            return self.edge
        size = arb(1) if self.edge.contains(0) else abs(self.edge)
        return self.edge - self.side * size / _INSET


def bounds(condition: Relation, situation: Situation, root: Frame) -> Iterator[Bound]:
    """On one symbol or its size, such as X ≤ b, |X| ≤ 1 or t < λ/2."""
    left, sign, right = condition
    if sign not in "<≤>≥":
        return
    setting = situation.setting
    small, large = (left, right) if sign in "<≤" else (right, left)
    if small.name == "bars":
        options = [(small.args[0], large, 1), (small.args[0], t.negated(large), -1)]
    else:
        options = [(small, large, 1), (large, small, -1)]
    for symbol, limit, side in options:
        if not situation.is_free_number(symbol) or limit.has(t.Mean, t.Covariance, t.Density):
            continue
        if symbol in limit.walk() or not setting.reach(limit).isdisjoint(setting.random):
            continue
        if isinstance(edge := root.value(limit), arb):
            yield Bound(symbol, edge, side, sign in "<>")
            if small.name != "bars":  # Of a < b, one symbol is enough to move.
                return


def stretched(column: list[arb], limits: list[Bound]) -> list[arb]:
    """The values of a variable, moved so that the least and the largest lie on their bounds."""
    least, largest = min(column, key=arb.mid), max(column, key=arb.mid)
    edges = {bound.side: bound.edge for bound in limits}
    if not largest > least:
        return column
    factor = (edges[1] - edges[-1]) / (largest - least) if len(edges) == 2 else arb(1)
    old, new = (least, edges[-1]) if -1 in edges else (largest, edges[1])
    return [new + factor * (value - old) for value in column]


def shrunk(column: list[arb], masses: list[arb], bound: Bound) -> list[arb]:
    """The values of a variable, drawn toward their mean until they all meet the bound."""
    mean = sum((mass * value for mass, value in zip(masses, column, strict=True)), arb(0))
    farthest = max(column, key=lambda value: bound.side * value.mid())
    if not (bound.side * (farthest - bound.edge) > 0 and bound.side * (bound.edge - mean) > 0):
        return column
    factor = (bound.clipped(farthest) - mean) / (farthest - mean)
    return [mean + factor * (value - mean) for value in column]
