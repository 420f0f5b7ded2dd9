"""Move values that break a condition to its boundary, where claims most often fail."""

from flint import arb

from sharpen_sym.refereeing.claims.framing.stipulations import Relation
from sharpen_sym.refereeing.symbols import terms as t
from sharpen_sym.refereeing.symbols.terms import Sym, Term
from sharpen_sym.refereeing.worlds.balls import Quantity
from sharpen_sym.refereeing.worlds.frame import Frame
from sharpen_sym.refereeing.worlds.tables import JointTable

_INSET = 10_000  # A strict bound is met to one part in so many.


def clip(condition: Relation, root: Frame, table: JointTable, fixed: dict[Term, Quantity]) -> None:
    """For a bound on one symbol or its size, such as X ≤ b, |X| ≤ 1 or t < λ/2."""
    left, sign, right = condition
    if sign not in "<≤>≥":
        return
    setting = root.world.setting
    small, large = (left, right) if sign in "<≤" else (right, left)
    if small.name == "bars":
        options = [(small.args[0], large, 1), (small.args[0], t.negated(large), -1)]
    else:
        options = [(small, large, 1), (large, small, -1)]
    for symbol, bound, side in options:
        is_plain = not bound.has(t.Mean, t.Covariance, t.Density)
        if not (_is_free(symbol, root) and is_plain):
            continue
        if not setting.reach(bound).isdisjoint({symbol.stem, *setting.random}):
            continue
        edge = root.value(bound)
        if not isinstance(edge, arb):
            continue
        if sign in "<>":
            edge -= side * (abs(edge) if not edge.contains(0) else arb(1)) / _INSET
        if symbol in table.columns:
            table.columns[symbol] = [_clipped(x, edge, side) for x in table.columns[symbol]]
        elif symbol.stem not in setting.random and side * (root.number(symbol) - edge) > 0:
            fixed[symbol] = edge
            return


def _is_free(symbol: Term, root: Frame) -> bool:
    """Whether it is a real number that the world draws."""
    setting, stem = root.world.setting, symbol.stem
    is_taken = stem in root.world.draws.wholes or stem in setting.arrays
    is_taken |= stem in setting.shapes.ranks or bool(setting.definitions.get(stem))
    return type(symbol) is Sym and not is_taken


def _clipped(value: Quantity, edge: arb, side: int) -> Quantity:
    return edge if side * (value - edge) > 0 else value
