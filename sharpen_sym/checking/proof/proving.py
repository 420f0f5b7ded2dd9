"""The only module that makes proofs. Each is tied to its relation and its domain.

SymPy cancels what has no value, and gives a sum whose bounds are reversed a negative sign.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import InitVar, dataclass
from typing import final

import sympy as sp
from sympy.core.relational import Relational

from sharpen_sym.catalog.row import above, at_least, integer
from sharpen_sym.checking.proof.bounds import without_elements
from sharpen_sym.checking.proof.derivatives import differentiated
from sharpen_sym.checking.proof.known_bounds import follows, has_value, inside, without_cases
from sharpen_sym.checking.proof.monotonicity import follows_from_slope, is_smooth
from sharpen_sym.checking.proof.ratio import TooHard
from sharpen_sym.checking.proof.standard_forms import worked_out
from sharpen_sym.checking.proof.statistics import Statistics
from sharpen_sym.checking.proof.sums import Reduction
from sharpen_sym.checking.proof.symbolic import CALCULUS, carry_out, informed
from sharpen_sym.numerics.breakpoints import kinks
from sharpen_sym.numerics.external import ask
from sharpen_sym.symbolic import written
from sharpen_sym.symbolic.domain import Domain
from sharpen_sym.symbolic.nodes import Root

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


_SEAL = object()
_RULES = {
    "differentiation": (sp.Derivative,),
    "integration": (sp.Integral,),
    "sums": (sp.Sum, sp.Product),
    "limits": (sp.Limit,),
}


@final
@dataclass(frozen=True)
class Proof:
    relation: sp.Basic
    domain: Domain
    words: str
    seal: InitVar[object]

    def __post_init__(self, seal: object) -> None:
        if seal is not _SEAL:
            raise TypeError("only quick_proof and sympy_proof make proofs")


def quick_proof(relation: sp.Basic, domain: Domain) -> Proof | None:
    """By our own rules of calculus, and the normal form."""
    if not isinstance(relation, Relational):
        return None
    words = (
        "the sides have the same normal form"
        if isinstance(relation, sp.Eq)
        else "the difference has that sign term by term"
    )
    if used := [name for name, heads in _RULES.items() if relation.has(*heads)]:
        words = f"by the rules of {' and '.join(used)}, {words}"
    with suppress(TooHard):
        claim = relation
        if relation.has(sp.Integral, sp.Limit, sp.Sum) and not relation.has(sp.Indexed):
            claim = worked_out(without_cases(relation, domain), domain)
        if claim.has(sp.Integral, sp.Limit):
            return None
        if any(_by_cases(*each, depth=3) for each in _in_scalars(claim, domain)):
            return _proof(relation, domain, words)
    return None


def sympy_proof(relation: sp.Basic, domain: Domain, seconds: float) -> Proof | None:
    """With SymPy's help. Its results are only candidates, so the claim must be evaluated too."""
    if not isinstance(relation, Relational):
        return None

    def argue() -> str | None:
        claim, known = relation, domain
        if relation.has(sp.Indexed, Root):
            claim, known = next(_in_scalars(relation, domain))
        return None if claim.has(sp.Indexed) else _after_calculus(carried_out(claim, known), known)

    with suppress(TooHard):
        if words := ask(seconds, argue):
            return _proof(relation, domain, words)
    return None


def _proof(relation: sp.Basic, domain: Domain, words: str) -> Proof:
    scope = " wherever the root exists" if relation.has(Root) else " where both are defined"
    return Proof(relation, domain, words + scope * domain.where_defined, _SEAL)


def _in_scalars(relation: Relational, domain: Domain) -> Iterator[tuple[Relational, Domain]]:
    """Claims without derivatives and finite sums, each of which implies this one."""
    if not relation.has(sp.Derivative, sp.Sum, sp.Product, Root):
        yield without_elements(relation, domain)
        return
    relation = differentiated(without_cases(relation, domain))
    statistics = Statistics(relation, domain)
    yield statistics.expr, statistics.domain
    if not isinstance(relation, sp.Ne) and _sides_have_values(statistics.expr, statistics.domain):
        for gap, known in Reduction(domain).termwise(written.subtract(*relation.args)):
            yield without_elements(written.build(relation.func, [gap, sp.S.Zero]), known)


def _sides_have_values(relation: Relational, domain: Domain) -> bool:
    return domain.where_defined or has_value(written.subtract(*relation.args), domain)


def _by_cases(relation: Relational, domain: Domain, depth: int) -> bool:
    """By the normal form, on either side of a kink if need be."""
    if relation.has(*CALCULUS, sp.Indexed, sp.oo, -sp.oo):
        return False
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


def _is_off_the_poles(relation: Relational, domain: Domain) -> bool:
    """SymPy cancels the gamma functions in these even at poles: binomial(-1, -1) is 0, not 1."""
    signs = {sp.binomial: at_least, sp.FallingFactorial: at_least, sp.RisingFactorial: above}
    return all(follows(signs[call.func](call.args[0]), domain) for call in relation.atoms(*signs))


def _after_calculus(relation: Relational, domain: Domain) -> str | None:
    is_equation = isinstance(relation, sp.Eq)
    if relation.rhs in (sp.oo, -sp.oo):
        same = (
            is_equation
            and not relation.has(*CALCULUS)
            and informed(relation.lhs, domain) == relation.rhs
        )
        return "by SymPy's calculus" if same else None
    if relation.has(*CALCULUS) or not _sides_have_values(relation, domain):
        return None
    if follows(relation, domain):
        return "by SymPy's calculus and the normal form"
    if is_equation:
        gap = informed(written.subtract(*relation.args), domain)
        vanishes = _is_off_the_poles(relation, domain) and sp.simplify(sp.expand_func(gap)) == 0
        return "by SymPy's simplification" if vanishes else None
    if follows_from_slope(relation, domain):
        return "by the sign of the derivative on the whole domain"
    return None
