"""Arguments for a whole domain. Each returns words for the argument, or None."""

from collections.abc import Iterable, Iterator

import sympy as sp
from sympy.core.relational import Relational

from sharpen_sym.checking.facts import follows, has_value, without_cases
from sharpen_sym.checking.symbolic import CALCULUS, carry_out, informed, plain, roots
from sharpen_sym.model import written
from sharpen_sym.model.domain import Domain
from sharpen_sym.precise.landmarks import kinks

_CLOSED = {sp.Gt: sp.Ge, sp.Lt: sp.Le}


def _sides_have_values(relation: sp.Basic, domain: Domain) -> bool:
    return domain.where_defined or has_value(written.subtract(*relation.args), domain)


def _by_cases(relation: Relational, domain: Domain, depth: int) -> bool:
    """By the normal form, on either side of a kink if need be."""
    if follows(relation, domain) and _sides_have_values(relation, domain):
        return True
    for node in written.nodes(without_cases(relation, domain)) if depth else ():
        if isinstance(node, sp.Abs | sp.Max | sp.Min):
            pair = (*node.args, sp.S.Zero)[:2]
            parts = [written.build(head, pair) for head in (sp.Ge, sp.Le)]
        elif isinstance(node, sp.Piecewise) and node.args[0].cond.is_Relational:
            parts = [node.args[0].cond, node.args[0].cond.negated]
        else:
            continue
        # Where the border itself has no value, neither part would cover the point.
        covered = _sides_have_values(parts[0], domain)
        return covered and all(_by_cases(relation, domain.given(part), depth - 1) for part in parts)
    return False


def quick_proof(relation: sp.Basic, domain: Domain) -> str | None:
    """By the normal form alone."""
    if not isinstance(relation, Relational) or relation.has(*CALCULUS, sp.Indexed, sp.oo, -sp.oo):
        return None
    if not _by_cases(relation, domain, 3):
        return None
    argument = (
        "the sides have the same normal form"
        if isinstance(relation, sp.Eq)
        else "the difference has that sign term by term"
    )
    return argument + (" where both are defined" if domain.where_defined else "")


def sympy_proof(relation: sp.Basic, domain: Domain) -> str | None:
    """With SymPy's help. Its results are only candidates, so the claim must be evaluated too."""
    if not isinstance(relation, Relational) or relation.has(sp.Indexed):
        return None
    try:
        relation = without_cases(relation, domain)
        done = written.transform(relation, lambda node: _carried_out(node, relation, domain))
        if done.rhs.is_infinite:
            return (
                "by SymPy's calculus"
                if isinstance(done, sp.Eq) and _same_infinity(done, domain)
                else None
            )
        if done.has(*CALCULUS) or not _sides_have_values(done, domain):
            return None
        if follows(done, domain):
            return "by SymPy's calculus and the normal form"
        if isinstance(done, sp.Eq):
            gap = informed(written.subtract(*done.args), domain)
            return "by SymPy's simplification" if _vanishes(gap) else None
        return (
            "by the sign of the derivative on the whole domain"
            if any(
                _by_slope(form, domain, depth)
                for depth in (1, 2)
                for form in _monotone_forms(done, domain)
            )
            else None
        )
    except Exception:  # SymPy fails in many ways on what it cannot do.
        return None


def _monotone_forms(relation: Relational, domain: Domain) -> Iterator[Relational]:
    """The inequality between the logarithms, if it has one, and then as it stands."""
    if all(follows(sp.Gt(side, 0, evaluate=False), domain) for side in relation.args):
        logs = (plain(sp.expand_log(sp.log(informed(side, domain)))) for side in relation.args)
        yield written.build(relation.func, logs)
    yield relation


def _same_infinity(relation: sp.Eq, domain: Domain) -> bool:
    return bool(informed(relation.lhs, domain) == relation.rhs)


def _vanishes(gap: sp.Expr) -> bool:
    return bool(sp.simplify(gap) == 0 or sp.simplify(sp.expand(gap, func=True)) == 0)


def _carried_out(node: sp.Basic, relation: sp.Basic, domain: Domain) -> sp.Basic:
    # One that depends on a bound variable is done with the integral or sum around it.
    if not isinstance(node, CALCULUS) or not written.names(node) <= written.names(relation):
        return node
    if isinstance(node, sp.Derivative) and not _is_smooth(
        node.expr, map(str, node.variables), domain
    ):
        return node
    return carry_out(node, domain)


def _is_smooth(expr: sp.Expr, along: Iterable[str], domain: Domain) -> bool:
    moving = (written.names(kink) for node in written.nodes(expr) for kink in kinks(node))
    return frozenset().union(*moving).isdisjoint(along) and has_value(expr, domain)


def _by_slope(relation: Relational, domain: Domain, depth: int) -> bool:
    """The gap is least at some centre, as it falls up to there and rises beyond."""
    if follows(relation, domain):
        return True
    if not depth or isinstance(relation, sp.Ne):
        return False
    strict = relation.func in _CLOSED
    rising = sp.Gt if strict else sp.Ge
    gap = plain(informed(written.subtract(relation.gts, relation.lts), domain))
    for name in sorted(written.names(gap)):
        x = sp.Symbol(name)
        slope = plain(written.real(gap).diff(sp.Symbol(name, real=True)))
        along = [c for c in domain.conditions if name in written.names(c)]
        if not all(_is_interval(condition, x) for condition in along):
            continue
        rest = Domain(
            tuple(c for c in domain.conditions if c not in along), domain.integers - {name}
        )
        for centre, inside in _centres(slope, x, along, domain):
            line = rest.given(*inside)
            if not (
                _is_smooth(gap, [name], line) and _is_smooth(slope, [name], rest.given(*along))
            ):
                continue
            least = written.substitute(gap, {x: centre})
            # The gap is strictly positive if it is so at the centre, or leaves it strictly.
            off_centre = strict and follows(sp.Ne(x, centre, evaluate=False), domain)
            if _by_slope(
                (sp.Ge if off_centre else rising)(least, 0, evaluate=False), domain, depth - 1
            ) and all(
                follows(side.negated, domain)
                or _by_slope(
                    (rising if off_centre else sp.Ge)(sign * slope, 0, evaluate=False),
                    rest.given(*along, side),
                    depth - 1,
                )
                for sign, side in (
                    (1, sp.Gt(x, centre, evaluate=False)),
                    (-1, sp.Lt(x, centre, evaluate=False)),
                )
            ):
                return True
    return False


def _is_interval(condition: sp.Basic, x: sp.Symbol) -> bool:
    if not isinstance(condition, Relational) or isinstance(condition, sp.Ne):
        return False
    return (
        x in condition.args and sum(x.name in written.names(side) for side in condition.args) == 1
    )


def _centres(
    slope: sp.Expr, x: sp.Symbol, along: list[sp.Basic], domain: Domain
) -> Iterator[tuple[sp.Expr, list[sp.Basic]]]:
    """Ends and stationary points, each with bounds on x that include it."""
    for end in along:
        closed = [
            written.build(_CLOSED.get(c.func, c.func), c.args) if c is end else c for c in along
        ]
        centre = end.rhs if end.lhs == x else end.lhs
        if all(follows(written.substitute(c, {x: centre}), domain) for c in closed):
            yield centre, closed
    for centre in roots(slope, x, domain):
        inside = (follows(written.substitute(c, {x: centre}), domain) for c in along)
        if has_value(centre, domain) and all(inside):
            yield centre, along
