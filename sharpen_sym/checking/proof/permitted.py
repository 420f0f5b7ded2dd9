"""Which integrals, sums, limits and derivatives SymPy may carry out within a proof.

SymPy cancels what has no value, and gives a sum whose bounds are reversed a negative sign.
"""

import sympy as sp

from sharpen_sym.checking.proof.known_bounds import follows, has_value, inside, without_cases
from sharpen_sym.checking.proof.slopes import is_smooth
from sharpen_sym.checking.proof.symbolic import CALCULUS, carry_out
from sharpen_sym.model.expressions import written
from sharpen_sym.model.expressions.domain import Domain
from sharpen_sym.model.functions.conditions import at_least, integer
from sharpen_sym.precise.calculus.landmarks import kinks

# SymPy runs a finite sum of these on to infinity, as if the later terms were zero.
_HYPERGEOMETRIC = (sp.binomial, sp.factorial, sp.gamma, sp.RisingFactorial, sp.FallingFactorial)


def carried_out(relation: sp.Basic, domain: Domain) -> sp.Basic:
    bound = {v.name for node in written.nodes(relation) for v in written.bound_variables(node)}
    free = written.names(relation) - bound

    def done(node: sp.Basic) -> sp.Basic:
        # One that depends on a bound variable is done with the integral or sum around it.
        ready = isinstance(node, CALCULUS) and written.names(node) <= free
        return carry_out(node, domain) if ready and _is_regular(node, domain) else node

    return written.transform(without_cases(relation, domain), done)


def _is_regular(node: sp.Basic, domain: Domain) -> bool:
    if not node.has(*CALCULUS):
        return has_value(node, domain)
    if isinstance(node, sp.Derivative):
        orders = (order for _, order in node.variable_count)
        moving = (variable.name for variable, _ in node.variable_count)
        counted = all(follows(c, domain) for n in orders for c in (integer(n), at_least(n)))
        return counted and is_smooth(node.expr, moving, domain)
    if isinstance(node, sp.Limit):
        return _has_regular_limit(node, domain)
    if isinstance(node, sp.Integral | sp.Sum | sp.Product):
        body, *inner, outer = node.args
        body = written.build(node.func, [body, *inner]) if inner else body
        single = written.build(node.func, [body, outer])
        return _has_regular_range(single, domain) and _is_regular(body, inside(single, domain))
    return bool(node.is_Add or node.is_Mul) and all(_is_regular(x, domain) for x in node.args)


def _has_regular_range(node: sp.Expr, domain: Domain) -> bool:
    ((_, *ends),) = node.limits
    finite = [end for end in ends if end not in (sp.oo, -sp.oo)]
    if len(ends) != 2 or not all(has_value(end, domain) for end in finite):
        return False
    if isinstance(node, sp.Integral):
        return True
    low, high = ends
    if len(finite) == 2:
        in_order = follows(at_least(written.add(high, sp.S.One), low), domain)
        in_order &= not node.function.has(*_HYPERGEOMETRIC)
    else:
        in_order = low is not sp.oo and high is not -sp.oo
    return in_order and all(follows(integer(end), domain) for end in finite)


def _has_regular_limit(node: sp.Limit, domain: Domain) -> bool:
    body, variable, target, _ = node.args
    parts = [*written.nodes(body), *([] if target in (sp.oo, -sp.oo) else [target])]
    moving = [part for part in parts if variable.name in written.names(part)]
    fixed = (part for part in parts if isinstance(part, sp.Expr) and part not in moving)
    return (
        not body.has(*CALCULUS)
        and not any(map(kinks, moving))
        and all(has_value(part, domain) for part in fixed)
    )
