"""An inequality that fails for a series fails for its long sums too, however long they must be."""

from functools import partial

import sympy as sp
from flint import fmpq

from sharpen_sym.checking.comparison import Comparison, disputed, first_look
from sharpen_sym.checking.points.effort import effort_for
from sharpen_sym.checking.points.sampling import Sampler
from sharpen_sym.model.expressions import written
from sharpen_sym.precise.values import Divergent, NoValue, Point

_WITHOUT_BOUND = fmpq(10) ** 1_000


def endless(sampler: Sampler, base: Point) -> Comparison | None:
    """Only a doubt, for it names no count."""
    if sampler.elements or not isinstance(relation := sampler.expr, sp.Lt | sp.Le | sp.Gt | sp.Ge):
        return None
    for name in sorted(sampler.lengths.intersection(sampler.names)):
        series = written.transform(relation, partial(_to_infinity, sp.Symbol(name)))
        if name in written.names(series) or not sampler.admits(base.where(name, _WITHOUT_BOUND)):
            continue
        found = first_look(series, base, effort_for(series).usual, where_defined=False)
        lacking = [side for side in (found.left, found.right) if isinstance(side, NoValue)]
        is_ordered = len(lacking) < 2 and all(isinstance(x, Divergent) and x.sign for x in lacking)
        if found.refutes and is_ordered:
            return disputed(
                base, f"it seems to fail as {name} → ∞, beyond the counts that were tried"
            )
    return None


def _to_infinity(count: sp.Symbol, node: sp.Basic) -> sp.Basic:
    if not isinstance(node, sp.Sum | sp.Product):
        return node
    limits = [(k, low, sp.oo if high == count else high) for k, low, high in node.limits]
    return written.build(node.func, [node.function, *limits])
