"""The interval over which the variable of a root or an integral runs."""

import sympy as sp

from sharpen_sym.errors import InputError
from sharpen_sym.export.error.space import Space
from sharpen_sym.symbolic import written
from sharpen_sym.symbolic.domain import Domain
from sharpen_sym.symbolic.nodes import Root
from sharpen_sym.symbolic.printing import as_text


def with_ends(expr: sp.Expr, domain: Domain) -> sp.Expr:
    """Narrow the interval of each root to what the assumptions say of its variable."""

    def bounded(node: sp.Basic) -> sp.Basic:
        if not isinstance(node, Root):
            return node
        ((x, low, high),) = node.limits
        if x.name in domain.integers:
            raise InputError(f"a root is a real number, so {x} cannot be an integer")
        ends = {1: [low], -1: [high]}
        for condition in (c for c in domain.conditions if x.name in written.names(c)):
            side, end = _as_bound(condition, x)
            ends[side].append(end)
        low, high = (_extreme(sp.Max, ends[1], -sp.oo), _extreme(sp.Min, ends[-1], sp.oo))
        return Root(node.function, (x, low, high))

    return written.transform(expr, bounded)


def _as_bound(condition: sp.Basic, x: sp.Symbol) -> tuple[int, sp.Expr]:
    """Read a condition as a lower (1) or an upper (-1) bound on x, and give that bound too."""
    if isinstance(condition, sp.Gt | sp.Ge | sp.Lt | sp.Le):
        for side, own, end in (
            (1, condition.gts, condition.lts),
            (-1, condition.lts, condition.gts),
        ):
            if str(own) == x.name and x.name not in written.names(end):
                return side, end
    raise InputError(f"write {as_text(condition)} as a bound on the root, such as {x} < 1")


def _extreme(head: type[sp.Basic], ends: list[sp.Expr], infinite: sp.Expr) -> sp.Expr:
    finite = [end for end in dict.fromkeys(ends) if end is not infinite] or [infinite]
    return finite[0] if len(finite) == 1 else written.build(head, finite)


def inside(x: sp.Symbol, low: sp.Expr, high: sp.Expr, space: Space) -> Domain:
    """The domain, with x between its ends if it is plain which is the lower."""
    bounds = []
    if low is not -sp.oo:
        bounds.append(sp.Gt(x, low, evaluate=False))
    if high is not sp.oo:
        bounds.append(sp.Lt(x, high, evaluate=False))
    if len(bounds) == 2 and not space.decides(sp.Le(low, high, evaluate=False)):
        bounds = []
    return space.domain.without(x.name).given(*bounds)
