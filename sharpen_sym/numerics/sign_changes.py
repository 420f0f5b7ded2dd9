"""Enclose the root of an equation, and check that it is the only one.

A `Root` node is evaluated by scanning for a change of sign, closing in on it, and confirming it
with balls. `sign_changes` looks for all changes of sign, with interval bounds to rule out those
that samples would miss. Both work on a whole line u, which `_map_onto` maps onto the range.
"""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from itertools import cycle, pairwise

import sympy as sp
from flint import arb, ctx, fmpq

from sharpen_sym.numerics import intervals
from sharpen_sym.numerics.binding_nodes import derivative_formula
from sharpen_sym.numerics.breakpoints import kinks
from sharpen_sym.numerics.evaluate import Curve, evaluate, evaluate_node, function_of
from sharpen_sym.numerics.intervals import Interval
from sharpen_sym.numerics.ranges import over_ranges
from sharpen_sym.numerics.values import NoValue, Point, SeveralRoots, Unsettled, ball
from sharpen_sym.numerics.work import SECOND, spend, spent
from sharpen_sym.symbolic import written
from sharpen_sym.symbolic.nodes import Root

# Places on the line that `_map_onto` maps onto the range. The far ones are a last resort.
_NEAR = (-8.1, -4.1, -2.1, -1.1, -0.1, 0.9, 1.9, 3.9, 7.9)
_FAR = (-700, -256, -64, -32, -16, *_NEAR, 16, 32, 64, 256, 700)
_MOST_STEPS = 60
_SEARCH_BITS = 96
Piece = tuple[float, float]  # a stretch of that line


@evaluate_node.register
def _root(node: Root, point: Point) -> arb:
    """Evaluate a root. The point caches it, since an estimate recurs in each term of a sum."""
    values = [point.values[name] for name in sorted(written.names(node))]
    exact = [x if type(x) is fmpq else (ball(x).mid(), ball(x).rad()) for x in values]
    key = (node, ctx.prec, *exact)
    if key not in point.method.roots:
        try:
            point.method.roots[key] = _enclose(node, point)
        except NoValue as failure:
            point.method.roots[key] = failure
    if isinstance(found := point.method.roots[key], NoValue):
        raise found.with_traceback(None)
    return found


def _ends_of(node: Root, point: Point) -> tuple[arb | None, arb | None]:
    """The ends of the root's range, with None for an infinite one."""
    ((_, *ends),) = node.limits
    low, high = (None if end in (sp.oo, -sp.oo) else ball(evaluate(end, point)) for end in ends)
    return low, high


def _enclose(node: Root, point: Point) -> arb:
    (x,) = node.variables
    f = function_of(node.function, x.name, point)
    place = _map_onto(*_ends_of(node, point))

    def residual(u: arb) -> arb:
        return ball(f(place(u)))

    left, right = _bracket(residual)
    centre = _refine(residual, left, right)
    # Try ever wider balls, each accurate to this share of the working bits. For soundness, the sign
    # must certainly change across the ball, with no pole or jump inside.
    for share in (0.9, 0.8, 0.7, 0.55, 0.4):
        margin = (1 + abs(centre)) * arb(2) ** -int(share * ctx.prec)
        if residual(centre - margin) * residual(centre + margin) < 0:
            found = place(centre - margin).union(place(centre + margin))
            if ball(f(found)).is_finite() and not _may_jump(node, point.where(x.name, found)):
                return found
    raise Unsettled("the root could not be enclosed")


def _may_jump(node: Root, around: Point) -> bool:
    """Whether the function may jump within the ball. A change of sign at a jump is no root."""
    free = written.names(node.function)
    tests = (test for part in written.nodes(node.function) for test in kinks(part))
    return any(
        not written.names(test) <= free or ball(evaluate(test, around)).contains(0)
        for test in tests
        if node.variables[0].name in written.names(test)
    )


def _map_onto(low: arb | None, high: arb | None) -> Curve:
    """A rising map of the line onto the range."""
    if low is None:
        return arb.sinh if high is None else lambda u: high - (-u).exp()
    if high is None:
        return lambda u: low + u.exp()
    return lambda u: low + (high - low) / (1 + (-u).exp())


def _bracket(residual: Curve) -> tuple[arb, arb]:
    """Places at which the function is negative and positive."""
    at = cache(lambda u: residual(arb(u)))
    for places in (_NEAR, _FAR):
        signed = [u for u in places if at(u) < 0 or at(u) > 0]
        changes = [(u, v) for u, v in pairwise(signed) if at(u) * at(v) < 0]
        if len(changes) > 1:
            raise SeveralRoots("the equation changes sign several times")
        if changes:
            ((u, v),) = changes
            return (arb(u), arb(v)) if at(u) < 0 else (arb(v), arb(u))
    raise Unsettled("no root was found")


def _refine(residual: Curve, below: arb, above: arb) -> arb:
    """Close in on the root by secants. A step that leaves the bracket gives way to bisection."""
    old, f_old = below, residual(below).mid()
    new, f_new = above, residual(above).mid()
    for _ in range(_MOST_STEPS):
        u = (new - f_new * (new - old) / (f_new - f_old)).mid()
        if abs(below - above) > 0.25 or not (u - below) * (u - above) <= 0:
            u = ((below + above) / 2).mid()
        value = residual(u)
        if not (value < 0 or value > 0):
            break
        below, above = (u, above) if value < 0 else (below, u)
        old, f_old = new, f_new
        new, f_new = u, value.mid()
    return u


@dataclass
class SignChanges:
    places: list[arb] = field(default_factory=list)  # each to about ten digits
    is_complete: bool = False  # bounds on the whole range show that there is no other


def has_only_single_roots(expr: sp.Basic, point: Point) -> bool:
    """Whether each root in it is shown to be the only one. Raises `SeveralRoots` if one is not."""
    shown = True
    for root in dict.fromkeys(node for node in written.nodes(expr) if isinstance(node, Root)):
        if root.is_quantile:
            continue
        found = SignChanges()
        if written.names(root) <= point.values.keys():
            found = sign_changes(root, point, seconds=0.1)
        if len(found.places) > 1:
            near = " and ".join(f"{float(place):.6g}" for place in found.places[:2])
            raise SeveralRoots(f"the equation has several roots, near {near}")
        shown = shown and found.is_complete
    return shown


def sign_changes(root: Root, point: Point, seconds: float) -> SignChanges:
    """The changes of sign of the root's function that this much counted work finds."""
    with ctx.workprec(_SEARCH_BITS), suppress(NoValue):
        return _Search(root, point).run(spent() + seconds * SECOND)
    return SignChanges()


def derivative_of(body: sp.Expr, x: sp.Symbol) -> sp.Expr | None:
    """The derivative by x; None if the function may jump, or SymPy has no formula."""
    tests = (test for node in written.nodes(body) for test in kinks(node))
    if any(x.name in written.names(test) for test in tests):
        return None
    return derivative_formula(sp.Derivative(body, x))


class _Search:
    """Halves the pieces of the range until each is free of zeros, or monotone."""

    def __init__(self, root: Root, point: Point) -> None:
        (x,) = root.variables
        self.low, self.high = _ends_of(root, point)
        self.place = cache(self._place)
        function = function_of(root.function, x.name, point)
        self.value = cache(lambda u: ball(function(self.place(u))))
        # Bounds on the function, and on as many of its first two derivatives as have any.
        self.bounds: list[Callable[[Interval], Interval]] = []
        formula = root.function
        with suppress(NoValue):
            while formula is not None and len(self.bounds) < 3:
                self.bounds.append(over_ranges(formula, x.name, point, intervals))
                formula = derivative_of(formula, x) if len(self.bounds) < 3 else None
        self.cuts = set(map(float, _FAR))
        if self.low is not None:
            self.cuts.add(-math.inf)
        if self.high is not None:
            self.cuts.add(math.inf)

    def _place(self, u: float) -> arb:
        if math.isinf(u):
            return self.low if u < 0 else self.high
        return _map_onto(self.low, self.high)(arb(u))

    def run(self, stop: float) -> SignChanges:
        """Search until the work meter reaches `stop`, or every piece is clear."""
        if not self.bounds:
            return SignChanges()
        # The stretches take turns, or one that no bound clears would use up the work.
        stretches = [[piece] for piece in pairwise(sorted(self.cuts)) if not self._is_clear(piece)]
        crossed = [each for each in stretches if self._crosses(each[0])]
        # A stretch across which the sign changes gets four more turns in each round.
        for pieces in cycle(stretches + 4 * crossed):
            if spent() > stop or not any(stretches):
                break
            if pieces:
                piece = min(pieces, key=self._least_size)
                pieces.remove(piece)
                pieces += [half for half in self._halves(piece) if not self._is_clear(half)]
        signed = [u for u in sorted(self.cuts) if not self.value(u).contains(0)]
        places = [self._crossing(piece) for piece in pairwise(signed) if self._crosses(piece)]
        is_finite = self.low is not None and self.high is not None
        return SignChanges(places, is_finite and not any(stretches))

    def _halves(self, piece: Piece) -> list[Piece]:
        spend(20)
        low, high = piece
        middle = _middle(piece)
        self.cuts.add(middle)
        return [(low, middle), (middle, high)]

    def _crosses(self, piece: Piece) -> bool:
        return bool(self.value(piece[0]) * self.value(piece[1]) < 0)

    def _least_size(self, piece: Piece) -> float:
        sizes = [float(abs(self.value(u))) for u in piece]
        return min((size for size in sizes if not math.isnan(size)), default=math.inf)

    def _crossing(self, piece: Piece) -> arb:
        """Where the sign changes in the piece, by bisection."""
        for _ in range(40):
            middle = _middle(piece)
            lower = piece[0], middle
            piece = lower if self._crosses(lower) else (middle, piece[1])
            if self.value(middle).contains(0):
                break
        return self.place(middle)

    def _is_clear(self, piece: Piece) -> bool:
        """Whether the function has no zero on it, or is strictly monotone."""
        with suppress(NoValue):
            whole = intervals.hull(map(self.place, piece))
            if any(0 not in intervals.signs(bound(whole)) for bound in self.bounds[:2]):
                return True
            if len(self.bounds) == 3:
                # Taylor's formula about the centre is far tighter on a short piece.
                centre = intervals.as_ball(whole).mid()
                value, derivative = (
                    intervals.as_ball(b((centre, centre))) for b in self.bounds[:2]
                )
                step = intervals.as_ball(whole) - centre
                bend = intervals.as_ball(self.bounds[2](whole)) * step
                is_monotone = not (derivative + bend).contains(0)
                return is_monotone or not (value + (derivative + bend / 2) * step).contains(0)
        return False


def _middle(piece: Piece) -> float:
    low, high = piece
    if math.isinf(low) or math.isinf(high):
        return 2 * (high if math.isinf(low) else low)
    return (low + high) / 2
