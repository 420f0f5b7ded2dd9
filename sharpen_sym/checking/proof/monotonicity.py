"""Prove an inequality from a derivative: the gap falls up to some centre, and rises beyond it."""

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
    moving = (written.names(kink) for node in written.nodes(expr) for kink in kinks(node))
    return frozenset().union(*moving).isdisjoint(along) and has_value(expr, domain)


def follows_from_slope(relation: Relational, domain: Domain) -> bool:
    if isinstance(relation, sp.Ne):
        return False
    sides = [informed(side, domain) for side in (relation.gts, relation.lts)]
    gaps = [sides[0] - sides[1]]
    if all(follows(sp.Gt(side, 0, evaluate=False), domain) for side in relation.args):
        gaps.insert(0, sp.expand_log(sp.log(sides[0]) - sp.log(sides[1])))
    strict = relation.func in _CLOSED
    # A bound on a maximum has its variable on one side only.
    likeliest = sorted(written.names(relation.lhs) - written.names(relation.rhs))
    return any(
        _has_a_floor_along(sp.Symbol(name), plain(gaps[0]), strict, domain, depth)
        for depth in (0, 1)
        for name in likeliest[:1]
    ) or any(_is_above_zero(gap, strict, domain, depth) for depth in (1, 2) for gap in gaps)


def _is_above_zero(gap: sp.Expr, strict: bool, domain: Domain, depth: int) -> bool:
    """`depth` derivatives may be taken."""
    gap = plain(gap)
    if follows((sp.Gt if strict else sp.Ge)(gap, 0, evaluate=False), domain):
        return True
    variables = map(sp.Symbol, sorted(written.names(gap)) if depth else ())
    return any(_has_a_floor_along(x, gap, strict, domain, depth - 1) for x in variables)


def _has_a_floor_along(
    x: sp.Symbol, gap: sp.Expr, strict: bool, domain: Domain, depth: int
) -> bool:
    bounds = [condition for condition in domain.conditions if x.name in written.names(condition)]
    if not all(_is_bound(condition, x) for condition in bounds):
        return False
    rest = domain.without(x.name)
    line = rest.given(*bounds)  # x runs through an interval, even if it is an integer
    slope = plain(written.real(gap).diff(sp.Symbol(x.name, real=True)))
    if not is_smooth(slope, [x.name], line):
        return False
    for centre, reaching in _centres(gap, slope, x, bounds, domain):
        # A strict gap may be zero at a centre outside the domain, if it grows strictly from there.
        outside = strict and follows(sp.Ne(x, centre, evaluate=False), domain)
        halves = {sp.Gt(x, centre, evaluate=False): slope, sp.Lt(x, centre, evaluate=False): -slope}
        if (
            is_smooth(gap, [x.name], rest.given(*reaching))
            and _is_above_zero(
                written.substitute(gap, {x: centre}), strict and not outside, domain, depth
            )
            and all(
                follows(half.negated, line)
                or _is_above_zero(growth, outside, line.given(half), depth)
                for half, growth in halves.items()
            )
        ):
            return True
    return False


def _is_bound(condition: sp.Basic, x: sp.Symbol) -> bool:
    if not isinstance(condition, Relational) or isinstance(condition, sp.Ne):
        return False
    with_x = [side for side in condition.args if x.name in written.names(side)]
    return with_x == [x]


def _centres(
    gap: sp.Expr, slope: sp.Expr, x: sp.Symbol, bounds: list[sp.Basic], domain: Domain
) -> Iterator[tuple[sp.Expr, list[sp.Basic]]]:
    """Ends and stationary points, each with bounds on x that include it."""

    def lies_within(centre: sp.Expr, conditions: list[sp.Basic]) -> bool:
        inside = (follows(written.substitute(c, {x: centre}), domain) for c in conditions)
        return has_value(centre, domain) and all(inside)

    for end in bounds:
        closed = written.build(_CLOSED.get(end.func, end.func), end.args)
        reaching = [closed if bound is end else bound for bound in bounds]
        if lies_within(centre := end.rhs if end.lhs == x else end.lhs, reaching):
            yield centre, reaching
    # A symbol that an equation fixes may stand for a root that has no closed form.
    equations = (written.names(c) for c in domain.conditions if isinstance(c, sp.Eq))
    fixed = map(sp.Symbol, sorted(frozenset().union(*equations) & written.names(gap) - {x.name}))
    for centre in chain(fixed, roots(slope, x, domain)):
        if lies_within(centre, bounds):
            yield centre, bounds
