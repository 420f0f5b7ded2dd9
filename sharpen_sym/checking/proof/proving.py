"""The only module that makes proofs. Each is tied to its relation and its domain."""

from dataclasses import InitVar, dataclass
from typing import final

import sympy as sp
from sympy.core.relational import Relational

from sharpen_sym.checking.proof.calculus import carried_out
from sharpen_sym.checking.proof.facts import follows, has_value, without_cases
from sharpen_sym.checking.proof.slopes import follows_from_slope
from sharpen_sym.checking.proof.symbolic import CALCULUS, informed
from sharpen_sym.model import written
from sharpen_sym.model.domain import Domain
from sharpen_sym.model.functions.conditions import above, at_least
from sharpen_sym.precise.asking import ask

_SEAL = object()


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
    """By the normal form alone."""
    if not isinstance(relation, Relational) or relation.has(*CALCULUS, sp.Indexed, sp.oo, -sp.oo):
        return None
    if not _by_cases(relation, domain, depth=3):
        return None
    words = (
        "the sides have the same normal form"
        if isinstance(relation, sp.Eq)
        else "the difference has that sign term by term"
    )
    return Proof(relation, domain, words + " where both are defined" * domain.where_defined, _SEAL)


def sympy_proof(relation: sp.Basic, domain: Domain, seconds: float) -> Proof | None:
    """With SymPy's help. Its results are only candidates, so the claim must be evaluated too."""
    if not isinstance(relation, Relational) or relation.has(sp.Indexed):
        return None
    words = ask(seconds, lambda: _after_calculus(carried_out(relation, domain), domain))
    return Proof(relation, domain, words, _SEAL) if words else None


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
