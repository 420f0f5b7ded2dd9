"""Prove an inequality from the sign of a derivative.

The gap is the larger side minus the smaller. If it falls along some variable up to a centre and
rises beyond it, it is enough that it is not negative at the centre. The centre is an end of the
variable's range or a stationary point. The sign of the derivative may be proved in the same way.

For example, exp(x) >= 1 + x has the gap exp(x) - 1 - x. That is 0 at the centre x = 0, and its
derivative exp(x) - 1 is negative below the centre and positive above it.
"""

from collections.abc import Iterable, Iterator
from itertools import chain

import sympy as sp
from sympy.core.relational import Relational

from sharpen_sym.checking.proof.known_bounds import follows, has_value
from sharpen_sym.checking.proof.symbolic import informed, plain, roots
from sharpen_sym.numerics.breakpoints import kinks
from sharpen_sym.symbolic import written
from sharpen_sym.symbolic.domain import Domain

_CLOSED = {sp.Gt: sp.Ge, sp.Lt: sp.Le}


def is_smooth(expr: sp.Expr, along: Iterable[str], domain: Domain) -> bool:
    """Whether it has a value on the whole domain, and no kink along these variables."""
    in_kinks = (written.names(kink) for node in written.nodes(expr) for kink in kinks(node))
    return frozenset().union(*in_kinks).isdisjoint(along) and has_value(expr, domain)


def follows_by_monotonicity(relation: Relational, domain: Domain) -> bool:
    if isinstance(relation, sp.Ne):
        return False
    larger, smaller = (informed(side, domain) for side in (relation.gts, relation.lts))
    gaps = [larger - smaller]
    if all(follows(sp.Gt(side, 0, evaluate=False), domain) for side in relation.args):
        gaps.insert(0, sp.expand_log(sp.log(larger) - sp.log(smaller)))
    strict = relation.func in _CLOSED
    # A bound on a maximum has its variable on one side only.
    only_on_left = sorted(written.names(relation.lhs) - written.names(relation.rhs))
    if only_on_left:
        x = sp.Symbol(only_on_left[0])
        for depth in (0, 1):
            if _is_monotone_from_a_centre(x, plain(gaps[0]), strict, domain, depth):
                return True
    return any(_is_above_zero(gap, strict, domain, depth) for depth in (1, 2) for gap in gaps)


def _is_above_zero(gap: sp.Expr, strict: bool, domain: Domain, depth: int) -> bool:
    """Whether gap > 0, or gap >= 0 if not `strict`, by at most `depth` derivatives."""
    gap = plain(gap)
    if follows((sp.Gt if strict else sp.Ge)(gap, 0, evaluate=False), domain):
        return True
    variables = map(sp.Symbol, sorted(written.names(gap)) if depth else ())
    return any(_is_monotone_from_a_centre(x, gap, strict, domain, depth - 1) for x in variables)


def _is_monotone_from_a_centre(
    x: sp.Symbol, gap: sp.Expr, strict: bool, domain: Domain, depth: int
) -> bool:
    """Whether the gap is above zero at some centre along x, and grows away from that."""
    bounds = [condition for condition in domain.conditions if x.name in written.names(condition)]
    if not all(_is_bound(condition, x) for condition in bounds):
        return False
    rest = domain.without(x.name)
    interval = rest.given(*bounds)  # x runs through an interval, even if it is an integer
    derivative = plain(written.real(gap).diff(sp.Symbol(x.name, real=True)))
    if not is_smooth(derivative, [x.name], interval):
        return False
    for centre, with_centre in _centres(gap, derivative, x, bounds, domain):
        # A strict gap may be zero at a centre outside the domain, if it grows strictly from there.
        outside = strict and follows(sp.Ne(x, centre, evaluate=False), domain)
        halves = {
            sp.Gt(x, centre, evaluate=False): derivative,
            sp.Lt(x, centre, evaluate=False): -derivative,
        }
        if (
            is_smooth(gap, [x.name], rest.given(*with_centre))
            and _is_above_zero(
                written.substitute(gap, {x: centre}), strict and not outside, domain, depth
            )
            and all(
                follows(half.negated, interval)
                or _is_above_zero(growth, outside, interval.given(half), depth)
                for half, growth in halves.items()
            )
        ):
            return True
    return False


def _is_bound(condition: sp.Basic, x: sp.Symbol) -> bool:
    """Whether the condition compares x itself with something that is free of x."""
    if not isinstance(condition, Relational) or isinstance(condition, sp.Ne):
        return False
    with_x = [side for side in condition.args if x.name in written.names(side)]
    return with_x == [x]


def _centres(
    gap: sp.Expr, derivative: sp.Expr, x: sp.Symbol, bounds: list[sp.Basic], domain: Domain
) -> Iterator[tuple[sp.Expr, list[sp.Basic]]]:
    """Yield ends and stationary points, each with bounds on x that include it."""

    def lies_within(centre: sp.Expr, conditions: list[sp.Basic]) -> bool:
        inside = (follows(written.substitute(c, {x: centre}), domain) for c in conditions)
        return has_value(centre, domain) and all(inside)

    for end in bounds:
        closed = written.build(_CLOSED.get(end.func, end.func), end.args)
        with_centre = [closed if bound is end else bound for bound in bounds]
        centre = end.rhs if end.lhs == x else end.lhs
        if lies_within(centre, with_centre):
            yield centre, with_centre
    # A symbol that an equation fixes may stand for a root that has no closed form.
    equations = (written.names(c) for c in domain.conditions if isinstance(c, sp.Eq))
    fixed = map(sp.Symbol, sorted(frozenset().union(*equations) & written.names(gap) - {x.name}))
    for centre in chain(fixed, roots(derivative, x, domain)):
        if lies_within(centre, bounds):
            yield centre, bounds
