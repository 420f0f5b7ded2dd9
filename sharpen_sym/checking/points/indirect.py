"""Find failures that no sampled point shows: by a change of sign, or by a series' limit."""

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
from sharpen_sym.numerics.values import Divergent, NoValue, Point
from sharpen_sym.symbolic import written

_BISECTION_STEPS, _MOST_PAIRS = 56, 12
_FARTHEST_INTEGER = 2**16
_HUGE_COUNT = fmpq(10) ** 1_000
_CONTINUOUS = (sp.Abs, sp.Max, sp.Min)


def find_crossing(sampler: Sampler, seen: Sequence[Comparison]) -> Comparison | None:
    """Refute a ≠ whose sides are continuous, and in different orders at two points seen."""
    relation = sampler.expr
    jumps = (node for node in written.nodes(relation) if not isinstance(node, _CONTINUOUS))
    if not isinstance(relation, sp.Ne) or sampler.elements or any(map(kinks, jumps)):
        return None
    valued = [c for c in seen if not any(isinstance(x, NoValue) for x in (c.left, c.right))]
    below, above = (
        [c.point for c in valued if signs(difference(c.left, c.right)) == {sign}]
        for sign in (-1, 1)
    )
    integers = sampler.integers.intersection(sampler.names)
    pairs = [
        (p, q) for p in below for q in above if all(p.values[n] == q.values[n] for n in integers)
    ]
    if pairs and is_estimated(relation):
        point, _ = pairs[0]
        return disputed(point, "the sides change their order, and may well cross")

    def distance(pair: tuple[Point, Point]) -> fmpq:
        p, q = pair
        return sum(abs(p.values[name] - q.values[name]) for name in sampler.names)

    pairs.sort(key=distance)
    return next(filter(None, (_bisect(sampler, *pair) for pair in pairs[:_MOST_PAIRS])), None)


def _bisect(sampler: Sampler, below: Point, above: Point) -> Comparison | None:
    """Narrow the two points to a tiny box in which the sides cross, if there is one."""
    gap = written.subtract(*sampler.expr.args)
    for _ in range(_BISECTION_STEPS):
        share = fmpq(10, 21)  # Not a half, which would land on the zero itself, or on a pole.
        middle = Point({n: x + (above.values[n] - x) * share for n, x in below.values.items()})
        value = side_value(gap, middle)
        if isinstance(value, NoValue) or 0 in signs(value):
            break
        if signs(value) == {-1}:
            below = middle
        else:
            above = middle
    ends = {name: (x, above.values[name]) for name, x in below.values.items()}
    box = Point({name: a if a == b else arb(a).union(arb(b)) for name, (a, b) in ends.items()})
    # Finite on the whole box, so there is no pole in it.
    left, right = (side_value(side, box) for side in sampler.expr.args)
    if isinstance(left, NoValue) or isinstance(right, NoValue) or not sampler.is_in_domain(box):
        return None
    return Comparison(Outcome.CROSS, box, left, right)


def integer_crossings(sampler: Sampler, seen: Sequence[Comparison]) -> Iterator[Point]:
    """Yield points where the sides of ≠ may be equal, by bisection along each integer."""
    if not isinstance(sampler.expr, sp.Ne) or is_estimated(sampler.expr):
        return
    gap = written.subtract(*sampler.expr.args)

    def gap_signs(start: Point, name: str, k: int) -> set[int] | None:
        value = side_value(gap, start.where(name, fmpq(k)))
        return None if isinstance(value, NoValue) else signs(value)

    names = sorted(sampler.integers.intersection(sampler.names) - sampler.lengths)
    for each, name, end in product(seen, names, (_FARTHEST_INTEGER, -_FARTHEST_INTEGER)):
        start, near, far = each.point, int(each.point.values[name].p), end
        if not sampler.is_in_domain(start.where(name, fmpq(far))):
            continue
        here = gap_signs(start, name, near)
        if here != gap_signs(start, name, far):
            while abs(far - near) > 1:
                middle = (near + far) // 2
                if gap_signs(start, name, middle) == here:
                    near = middle
                else:
                    far = middle
            if 0 in (gap_signs(start, name, far) or ()):
                yield from filter(None, [sampler.move(start, {name: fmpq(far)})])


def check_infinite_count(sampler: Sampler, base: Point) -> Comparison | None:
    """Dispute an inequality that fails when its finite sums run to infinity.

    This does not refute it, since no finite count is known at which it fails.
    """
    relation = sampler.expr
    if sampler.elements or not isinstance(relation, sp.Lt | sp.Le | sp.Gt | sp.Ge):
        return None
    for name in sorted(sampler.lengths.intersection(sampler.names)):
        series = written.transform(relation, partial(_to_infinity, sp.Symbol(name)))
        if name in written.names(series) or not sampler.is_in_domain(base.where(name, _HUGE_COUNT)):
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
