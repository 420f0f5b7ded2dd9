"""Refute a claim without one point that shows it: by a change of sign, or by a series' limit."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import product

import sympy as sp
from flint import arb, fmpq

from sharpen_sym.checking.comparison import Comparison, Outcome, disputed, first_look, side_value
from sharpen_sym.checking.points.effort import effort_for
from sharpen_sym.checking.points.sampling import Sampler
from sharpen_sym.numerics.breakpoints import kinks
from sharpen_sym.numerics.evaluate import difference, signs
from sharpen_sym.numerics.integrals import is_estimated
from sharpen_sym.numerics.values import Divergent, NoValue, Point, Unsettled
from sharpen_sym.symbolic import written

_HALVINGS, _MOST_PAIRS = 56, 12
_FAR = 2**16
_CONTINUOUS = (sp.Abs, sp.Max, sp.Min)


def crossing(sampler: Sampler, seen: Sequence[Comparison]) -> Comparison | None:
    relation = sampler.expr
    jumps = (node for node in written.nodes(relation) if not isinstance(node, _CONTINUOUS))
    if not isinstance(relation, sp.Ne) or sampler.elements or any(map(kinks, jumps)):
        return None
    valued = [c for c in seen if not any(isinstance(x, NoValue) for x in (c.left, c.right))]
    below, above = (
        [c.point for c in valued if signs(difference(c.left, c.right)) == {sign}]
        for sign in (-1, 1)
    )
    whole = sampler.integers.intersection(sampler.names)
    pairs = [(p, q) for p in below for q in above if all(p.values[n] == q.values[n] for n in whole)]
    if pairs and is_estimated(relation):
        doubt = Unsettled("the sides change their order, and may well cross")
        return Comparison(Outcome.DISPUTED, pairs[0][0], doubt, doubt)
    pairs.sort(
        key=lambda pair: sum(abs(pair[0].values[n] - pair[1].values[n]) for n in sampler.names)
    )
    return next(filter(None, (_between(sampler, *pair) for pair in pairs[:_MOST_PAIRS])), None)


def whole_crossings(sampler: Sampler, seen: Sequence[Comparison]) -> Iterator[Point]:
    """Where the sides of ≠ change their order along an integer, they may well be equal."""
    if not isinstance(sampler.expr, sp.Ne) or is_estimated(sampler.expr):
        return
    gap = written.subtract(*sampler.expr.args)

    def order(start: Point, name: str, k: int) -> set[int] | None:
        value = side_value(gap, start.where(name, fmpq(k)))
        return None if isinstance(value, NoValue) else signs(value)

    names = sorted(sampler.integers.intersection(sampler.names) - sampler.lengths)
    for each, name, end in product(seen, names, (_FAR, -_FAR)):
        start, near, far = each.point, int(each.point.values[name].p), end
        if not sampler.admits(start.where(name, fmpq(far))):
            continue
        if (here := order(start, name, near)) != order(start, name, far):
            while abs(far - near) > 1:
                middle = (near + far) // 2
                near, far = (middle, far) if order(start, name, middle) == here else (near, middle)
            if 0 in (order(start, name, far) or ()):
                yield from filter(None, [sampler.moved(start, {name: fmpq(far)})])


def _between(sampler: Sampler, below: Point, above: Point) -> Comparison | None:
    gap = written.subtract(*sampler.expr.args)
    for _ in range(_HALVINGS):
        share = fmpq(10, 21)  # Not a half, which would land on the zero itself, or on a pole.
        middle = Point({n: x + (above.values[n] - x) * share for n, x in below.values.items()})
        if isinstance(value := side_value(gap, middle), NoValue) or 0 in signs(value):
            break
        below, above = (middle, above) if signs(value) == {-1} else (below, middle)
    ends = {name: (x, above.values[name]) for name, x in below.values.items()}
    box = Point({name: a if a == b else arb(a).union(arb(b)) for name, (a, b) in ends.items()})
    # Finite on the whole box, so there is no pole in it.
    left, right = (side_value(side, box) for side in sampler.expr.args)
    if isinstance(left, NoValue) or isinstance(right, NoValue) or not sampler.admits(box):
        return None
    return Comparison(Outcome.CROSS, box, left, right)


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
