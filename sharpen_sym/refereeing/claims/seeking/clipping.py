"""Move values that break a condition to its boundary, where claims most often fail."""

from flint import arb

from sharpen_sym.refereeing.claims.framing.situation import Situation
from sharpen_sym.refereeing.claims.framing.stipulations import Relation
from sharpen_sym.refereeing.symbols import terms as t
from sharpen_sym.refereeing.symbols.terms import Term
from sharpen_sym.refereeing.worlds.balls import Quantity
from sharpen_sym.refereeing.worlds.frame import Frame

_INSET = 10_000  # A strict bound is met to one part in so many.


def clip(
    condition: Relation, situation: Situation, root: Frame, fixed: dict[Term, Quantity]
) -> None:
    """For a bound on one symbol or its size, such as X ≤ b, |X| ≤ 1 or t < λ/2."""
    left, sign, right = condition
    if sign not in "<≤>≥":
        return
    setting, table = situation.setting, root.world.draws.table
    small, large = (left, right) if sign in "<≤" else (right, left)
    if small.name == "bars":
        options = [(small.args[0], large, 1), (small.args[0], t.negated(large), -1)]
    else:
        options = [(small, large, 1), (large, small, -1)]
    for symbol, bound, side in options:
        if not situation.is_free_number(symbol) or bound.has(t.Mean, t.Covariance, t.Density):
            continue
        if symbol in bound.walk() or not setting.reach(bound).isdisjoint(setting.random):
            continue
        if not isinstance(edge := root.value(bound), arb):
            continue
        if table and symbol in table.columns:
            table.columns[symbol] = [_clipped(x, edge, side, sign) for x in table.columns[symbol]]
        elif symbol.stem not in setting.random:
            value = root.number(symbol)
            if (moved := _clipped(value, edge, side, sign)) is not value:
                fixed |= root.where(symbol, moved).bound
                return


def _clipped(value: Quantity, edge: arb, side: int, sign: str) -> Quantity:
    """`side` is 1 if the edge is an upper bound, and else -1."""
    if side * (edge - value) > 0:
        return value
    if sign in "≤≥":
        return edge
    return edge - side * (arb(1) if edge.contains(0) else abs(edge)) / _INSET
