"""Enclose a root: scan for a change of sign, close in on it, and confirm it with balls."""

from functools import cache
from itertools import pairwise

import sympy as sp
from flint import arb, ctx, fmpq

from sharpen_sym.numerics.breakpoints import kinks
from sharpen_sym.numerics.evaluate import evaluate, evaluate_node
from sharpen_sym.numerics.univariate import Curve, function_of
from sharpen_sym.numerics.values import NoValue, Point, SeveralRoots, Unsettled, ball
from sharpen_sym.symbolic import written
from sharpen_sym.symbolic.nodes import Root

# Places on the line that `stretched` maps onto the range. The far ones are a last resort.
_NEAR = (-8.1, -4.1, -2.1, -1.1, -0.1, 0.9, 1.9, 3.9, 7.9)
FAR = (-700, -256, -64, -32, -16, *_NEAR, 16, 32, 64, 256, 700)
_MOST_STEPS = 60


@evaluate_node.register
def _root(node: Root, point: Point) -> arb:
    """An estimate recurs in each term of a sum, so a point remembers it."""
    values = [point.values[name] for name in sorted(written.names(node))]
    exact = [x if type(x) is fmpq else (ball(x).mid(), ball(x).rad()) for x in values]
    if (key := (node, ctx.prec, *exact)) not in point.method.roots:
        try:
            point.method.roots[key] = _enclosed(node, point)
        except NoValue as failure:
            point.method.roots[key] = failure
    if isinstance(found := point.method.roots[key], NoValue):
        raise found.with_traceback(None)
    return found


def ends_of(node: Root, point: Point) -> tuple[arb | None, arb | None]:
    """None for an infinite one."""
    ((_, *ends),) = node.limits
    low, high = (None if end in (sp.oo, -sp.oo) else ball(evaluate(end, point)) for end in ends)
    return low, high


def _enclosed(node: Root, point: Point) -> arb:
    (x,) = node.variables
    f = function_of(node.function, x.name, point)
    place = stretched(*ends_of(node, point))

    def miss(u: arb) -> arb:
        return ball(f(place(u)))

    left, right = _bracket(miss)
    centre = _closed_in(miss, left, right)
    for share in (0.9, 0.8, 0.7, 0.55, 0.4):
        margin = (1 + abs(centre)) * arb(2) ** -int(share * ctx.prec)
        if miss(centre - margin) * miss(centre + margin) < 0:
            found = place(centre - margin).union(place(centre + margin))
            if ball(f(found)).is_finite() and not _jumps(node, point.where(x.name, found)):
                return found
    raise Unsettled("the root could not be enclosed")


def _jumps(node: Root, around: Point) -> bool:
    """A change of sign at a jump is no root."""
    free = written.names(node.function)
    tests = (test for part in written.nodes(node.function) for test in kinks(part))
    return any(
        not written.names(test) <= free or ball(evaluate(test, around)).contains(0)
        for test in tests
        if node.variables[0].name in written.names(test)
    )


def stretched(low: arb | None, high: arb | None) -> Curve:
    """A rising map of the line onto the range."""
    if low is None:
        return arb.sinh if high is None else lambda u: high - (-u).exp()
    if high is None:
        return lambda u: low + u.exp()
    return lambda u: low + (high - low) / (1 + (-u).exp())


def _bracket(miss: Curve) -> tuple[arb, arb]:
    """Places at which the function is negative and positive."""
    at = cache(lambda u: miss(arb(u)))
    for places in (_NEAR, FAR):
        signed = [u for u in places if at(u) < 0 or at(u) > 0]
        changes = [(u, v) for u, v in pairwise(signed) if at(u) * at(v) < 0]
        if len(changes) > 1:
            raise SeveralRoots("the equation changes sign several times")
        for u, v in changes:
            return (arb(u), arb(v)) if at(u) < 0 else (arb(v), arb(u))
    raise Unsettled("no root was found")


def _closed_in(miss: Curve, below: arb, above: arb) -> arb:
    """By secants; one that leaves the bracket gives way to its middle."""
    old, new = (below, miss(below).mid()), (above, miss(above).mid())
    for _ in range(_MOST_STEPS):
        u = (new[0] - new[1] * (new[0] - old[0]) / (new[1] - old[1])).mid()
        if abs(below - above) > 0.25 or not (u - below) * (u - above) <= 0:
            u = ((below + above) / 2).mid()
        if not ((value := miss(u)) < 0 or value > 0):
            break
        below, above = (u, above) if value < 0 else (below, u)
        old, new = new, (u, value.mid())
    return u
