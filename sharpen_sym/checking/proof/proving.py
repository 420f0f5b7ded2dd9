"""The only module that makes proofs. Each is tied to its relation and its domain.

`quick_proof` uses only our own rules. `sympy_proof` lets SymPy do calculus and simplify. But SymPy
cancels what has no value, and gives a sum whose bounds are reversed a negative sign. So it is given
only regular nodes: those whose parts have values, and whose ranges are in order.

The *domain* holds the assumptions on the symbols. The *normal form* is the algebra behind
`follows(condition, domain)`, which is true only if the condition is certain. A *kink* is where
abs, max, min or a case changes its branch: |x| >= x is split into x >= 0 and x <= 0.
`TooHard` means that no rule applies. A result of None says nothing about the relation's truth.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import InitVar, dataclass
from typing import final

import sympy as sp
from sympy.core.relational import Relational

from sharpen_sym.catalog.row import above, at_least, integer
from sharpen_sym.checking.proof.bounds import without_elements
from sharpen_sym.checking.proof.derivatives import expand_derivatives
from sharpen_sym.checking.proof.known_bounds import follows, has_value, inside, without_cases
from sharpen_sym.checking.proof.monotonicity import follows_by_monotonicity, is_smooth
from sharpen_sym.checking.proof.ratio import TooHard
from sharpen_sym.checking.proof.standard_forms import apply_standard_forms
from sharpen_sym.checking.proof.sums import Reduction, Statistics
from sharpen_sym.checking.proof.symbolic import CALCULUS, carry_out, informed
from sharpen_sym.numerics.breakpoints import kinks
from sharpen_sym.numerics.external import ask
from sharpen_sym.symbolic import written
from sharpen_sym.symbolic.domain import Domain
from sharpen_sym.symbolic.nodes import Root

# SymPy runs a finite sum of these on to infinity, as if the later terms were zero.
_HYPERGEOMETRIC = (sp.binomial, sp.factorial, sp.gamma, sp.RisingFactorial, sp.FallingFactorial)


_SEAL = object()  # Only this module has it, so no other can make a `Proof`.
# The name of each kind of rule in the words of a proof, and the nodes that need it.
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
    words: str  # how it was proved, for the user
    seal: InitVar[object]

    def __post_init__(self, seal: object) -> None:
        if seal is not _SEAL:
            raise TypeError("only quick_proof and sympy_proof make proofs")


def quick_proof(relation: sp.Basic, domain: Domain) -> Proof | None:
    """Try to prove the relation by our own rules of calculus, and the normal form."""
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
            claim = apply_standard_forms(without_cases(relation, domain), domain)
        if claim.has(sp.Integral, sp.Limit):
            return None
        if any(_follows_by_cases(*each, depth=3) for each in _scalar_claims(claim, domain)):
            return _proof(relation, domain, words)
    return None


def sympy_proof(relation: sp.Basic, domain: Domain, seconds: float) -> Proof | None:
    """Try to prove the relation with SymPy's help, within these nominal seconds.

    SymPy's results are only candidates, so the claim must be evaluated too.
    """
    if not isinstance(relation, Relational):
        return None

    def prove() -> str | None:
        claim, known = relation, domain
        if relation.has(sp.Indexed, Root):
            claim, known = next(_scalar_claims(relation, domain))
        if claim.has(sp.Indexed):
            return None
        return _prove_after_calculus(_carry_out_regular(claim, known), known)

    with suppress(TooHard):
        if words := ask(seconds, prove):
            return _proof(relation, domain, words)
    return None


def _proof(relation: sp.Basic, domain: Domain, words: str) -> Proof:
    if domain.where_defined:
        words += " wherever the root exists" if relation.has(Root) else " where both are defined"
    return Proof(relation, domain, words, _SEAL)


def _scalar_claims(relation: Relational, domain: Domain) -> Iterator[tuple[Relational, Domain]]:
    """Yield claims without derivatives and finite sums, each of which implies this one."""
    if not relation.has(sp.Derivative, sp.Sum, sp.Product, Root):
        yield without_elements(relation, domain)
        return
    relation = expand_derivatives(without_cases(relation, domain))
    statistics = Statistics(relation, domain)
    yield statistics.expr, statistics.domain
    if not isinstance(relation, sp.Ne) and _sides_have_values(statistics.expr, statistics.domain):
        for gap, known in Reduction(domain).termwise(written.subtract(*relation.args)):
            yield without_elements(written.build(relation.func, [gap, sp.S.Zero]), known)


def _sides_have_values(relation: Relational, domain: Domain) -> bool:
    return domain.where_defined or has_value(written.subtract(*relation.args), domain)


def _follows_by_cases(relation: Relational, domain: Domain, depth: int) -> bool:
    """Prove it by the normal form, splitting the domain at up to `depth` kinks in turn."""
    if relation.has(*CALCULUS, sp.Indexed, sp.oo, -sp.oo):
        return False
    if follows(relation, domain) and _sides_have_values(relation, domain):
        return True
    if depth == 0:
        return False
    for node in written.nodes(without_cases(relation, domain)):
        if parts := _sides_of_kink(node):
            # Where the border itself has no value, neither part would cover the point.
            if not _sides_have_values(parts[0], domain):
                return False
            return all(_follows_by_cases(relation, domain.given(part), depth - 1) for part in parts)
    return False


def _sides_of_kink(node: sp.Basic) -> list[Relational]:
    """Return two conditions that split the domain at this node's kink, or none if it has none."""
    if isinstance(node, sp.Abs | sp.Max | sp.Min):
        pair = (*node.args, sp.S.Zero)[:2]  # The argument of abs is compared with 0.
        return [written.build(head, pair) for head in (sp.Ge, sp.Le)]
    if isinstance(node, sp.Piecewise):
        first, *_ = node.args
        if first.cond.is_Relational:
            return [first.cond, first.cond.negated]
    return []


def _avoids_poles(relation: Relational, domain: Domain) -> bool:
    """Whether each binomial, falling and rising factorial stays clear of the poles of gamma.

    SymPy cancels their gamma functions even at poles: binomial(-1, -1) is 0, not 1.
    """
    needed = {sp.binomial: at_least, sp.FallingFactorial: at_least, sp.RisingFactorial: above}
    for call in relation.atoms(*needed):
        n, _ = call.args
        if not follows(needed[call.func](n), domain):
            return False
    return True


def _prove_after_calculus(relation: Relational, domain: Domain) -> str | None:
    """Return the words of a proof of a relation whose calculus was carried out, or None."""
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
        vanishes = _avoids_poles(relation, domain) and sp.simplify(sp.expand_func(gap)) == 0
        return "by SymPy's simplification" if vanishes else None
    if follows_by_monotonicity(relation, domain):
        return "by the sign of the derivative on the whole domain"
    return None


def _carry_out_regular(relation: sp.Basic, domain: Domain) -> sp.Basic:
    """Have SymPy carry out each regular integral, sum, limit and derivative."""
    bound = {v.name for node in written.nodes(relation) for v in written.bound_variables(node)}
    free = written.names(relation) - bound

    def carry_out_node(node: sp.Basic) -> sp.Basic:
        # One that depends on a bound variable is done with the integral or sum around it.
        ready = isinstance(node, CALCULUS) and written.names(node) <= free
        return carry_out(node, domain) if ready and _is_regular(node, domain) else node

    return written.transform(without_cases(relation, domain), carry_out_node)


def _is_regular(node: sp.Basic, domain: Domain) -> bool:
    """Whether the node is free of the cases that SymPy's calculus gets wrong."""
    if not node.has(*CALCULUS):
        return has_value(node, domain)
    if isinstance(node, sp.Derivative):
        orders = (order for _, order in node.variable_count)
        varying = (variable.name for variable, _ in node.variable_count)
        counted = all(follows(c, domain) for n in orders for c in (integer(n), at_least(n)))
        return counted and is_smooth(node.expr, varying, domain)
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
    varying = [part for part in parts if variable.name in written.names(part)]
    fixed = (part for part in parts if isinstance(part, sp.Expr) and part not in varying)
    return (
        not body.has(*CALCULUS)
        and not any(map(kinks, varying))
        and all(has_value(part, domain) for part in fixed)
    )
