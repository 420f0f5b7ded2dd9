"""Arguments for a whole domain. Each returns words for the argument, or None."""

from contextlib import suppress

import sympy as sp
from sympy.core.relational import Relational

from sharpen_sym.checking.facts import follows, has_value, without_cases
from sharpen_sym.checking.slopes import follows_from_slope, is_smooth
from sharpen_sym.checking.symbolic import CALCULUS, carry_out, informed
from sharpen_sym.model import written
from sharpen_sym.model.domain import Domain


def quick_proof(relation: sp.Basic, domain: Domain) -> str | None:
    """By the normal form alone."""
    if not isinstance(relation, Relational) or relation.has(*CALCULUS, sp.Indexed, sp.oo, -sp.oo):
        return None
    if not _by_cases(relation, domain, depth=3):
        return None
    where = " where both are defined" if domain.where_defined else ""
    if isinstance(relation, sp.Eq):
        return f"the sides have the same normal form{where}"
    return f"the difference has that sign term by term{where}"


def sympy_proof(relation: sp.Basic, domain: Domain) -> str | None:
    """With SymPy's help. Its results are only candidates, so the claim must be evaluated too."""
    if isinstance(relation, Relational) and not relation.has(sp.Indexed):
        with suppress(Exception):  # SymPy fails in many ways on what it cannot do.
            return _after_calculus(_calculus_done(relation, domain), domain)
    return None


def _sides_have_values(relation: Relational, domain: Domain) -> bool:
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


def _calculus_done(relation: Relational, domain: Domain) -> Relational:
    def done(node: sp.Basic) -> sp.Basic:
        # One that depends on a bound variable is done with the integral or sum around it.
        ready = isinstance(node, CALCULUS) and written.names(node) <= written.names(relation)
        if ready and isinstance(node, sp.Derivative):
            ready = is_smooth(node.expr, map(str, node.variables), domain)
        return carry_out(node, domain) if ready else node

    return written.transform(without_cases(relation, domain), done)


def _after_calculus(relation: Relational, domain: Domain) -> str | None:
    is_equation = isinstance(relation, sp.Eq)
    if relation.rhs.is_infinite:
        same = is_equation and informed(relation.lhs, domain) == relation.rhs
        return "by SymPy's calculus" if same else None
    if relation.has(*CALCULUS) or not _sides_have_values(relation, domain):
        return None
    if follows(relation, domain):
        return "by SymPy's calculus and the normal form"
    if is_equation:
        gap = informed(written.subtract(*relation.args), domain)
        vanishes = sp.simplify(sp.expand_func(gap)) == 0
        return "by SymPy's simplification" if vanishes else None
    if follows_from_slope(relation, domain):
        return "by the sign of the derivative on the whole domain"
    return None
