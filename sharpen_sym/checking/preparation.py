"""Put a claim into the form that is evaluated."""

from dataclasses import replace

import sympy as sp
from sympy.functions.elementary.trigonometric import TrigonometricFunction

from sharpen_sym.checking.elements import single_elements, with_elements
from sharpen_sym.model.claim import Claim
from sharpen_sym.model.expressions import written
from sharpen_sym.model.expressions.definition import unfold
from sharpen_sym.model.expressions.domain import Domain, declared_by
from sharpen_sym.model.expressions.moments import as_integrals
from sharpen_sym.model.expressions.relations import as_typed
from sharpen_sym.model.functions.conditions import at_least, at_most
from sharpen_sym.precise.calculus.landmarks import kinks


def prepare(claim: Claim) -> tuple[sp.Basic, Domain, str]:
    """The relation, the part of the domain that bears on it, and words for what was assumed."""
    relation = as_integrals(unfold(claim.relation))
    domain = claim.domain & declared_by(relation)
    conditions = tuple(written.transform(unfold(c), _plain) for c in domain.conditions)
    relation, domain = with_elements(
        written.transform(relation, _plain), replace(domain, conditions=conditions)
    )
    relation = written.transform(relation, lambda node: _as_sequence(node, domain))
    lengths = _lengths(relation, domain) & _indices_in_range(relation, domain)
    every_element = {f"{base.name}_i" for base in relation.atoms(sp.IndexedBase)}
    of_data = (written.names(c) for c in domain.conditions if c.has(sp.Indexed))
    domain = (domain & lengths).about(written.names(relation).union(every_element, *of_data))
    assumed = [f"{name} integer" for name in sorted(lengths.integers)] + [
        *map(str, lengths.conditions)
    ]
    return relation, domain, f" (assuming {', '.join(assumed)})" if assumed else ""


def _plain(node: sp.Basic) -> sp.Basic:
    if node.is_Float:
        return as_typed(node)
    if type(node) is sp.Subs:
        return written.At(*node.args)
    return sp.Symbol(node.name) if node.is_Symbol and (node.is_real or node.is_Dummy) else node


def _as_sequence(node: sp.Basic, domain: Domain) -> sp.Basic:
    """An integer goes to infinity through the integers, which matters if the body has a period."""
    if isinstance(node, sp.Limit) and node.args[2] in (sp.oo, -sp.oo):
        body, n, *rest = node.args
        periodic = body.has(TrigonometricFunction) or any(map(kinks, written.nodes(body)))
        if periodic and n.name in domain.integers:
            return sp.Limit(written.substitute(body, {n: written.build(sp.floor, [n])}), n, *rest)
    return node


def _lengths(relation: sp.Basic, domain: Domain) -> Domain:
    """A bound of a sum, or an index, that nobody declared: an integer, with the sum not empty."""
    free, found = written.names(relation) - domain.integers, Domain()
    for node in written.nodes(relation):
        if isinstance(node, sp.Indexed):
            found &= Domain(integers=written.names(node) & free)
        for limit in node.limits if isinstance(node, sp.Sum | sp.Product) else ():
            ends = written.transform(
                sp.Tuple(*limit[1:]), lambda n: sp.S.One if n.is_Function else n
            )
            if undeclared := written.names(ends) & free:
                found &= Domain(integers=undeclared)
                ordered = sp.Ge(limit[2], limit[1], evaluate=False)
                if not ends.has(sp.oo) and written.names(ordered) <= written.names(relation):
                    found = found.given(ordered)
                elif limit[1].is_Symbol and ends.has(sp.oo):
                    found = found.given(sp.Ge(limit[1], 0, evaluate=False))
    return found


def _indices_in_range(relation: sp.Basic, domain: Domain) -> Domain:
    """Beside a sum over all of y, an undeclared j in y[j] names one of those elements."""
    sums = sorted(relation.atoms(sp.Sum, sp.Product), key=str)
    ranges = {
        (element.base.name, place): (low, high)
        for node in sums
        for index, low, high in node.limits
        for element in node.function.atoms(sp.Indexed)
        for place, own in enumerate(element.indices)
        if own == index and written.names(sp.Tuple(low, high)) <= written.names(relation)
    }
    ends = (end for node in sums for limit in node.limits for end in limit[1:])
    declared = domain.integers.union(*map(written.names, ends))
    found = Domain()
    for element in single_elements(relation):
        for place, index in enumerate(element.indices):
            span = ranges.get((element.base.name, place))
            if span and index.is_Symbol and index.name not in declared:
                found = found.given(at_least(index, span[0]), at_most(index, span[1]))
    return found


def proportion_as_equation(claim: Claim, variables: list[str]) -> Claim:
    """The ratio of the sides is the same at two points that differ only in the variables."""
    relation, domain, _ = prepare(claim)
    primed = {sp.Symbol(name): sp.Symbol(f"{name}'") for name in variables}
    ratio = written.divide(relation.lhs, relation.rhs)
    again = Domain(
        tuple(written.substitute(condition, primed) for condition in domain.conditions),
        frozenset(f"{name}'" for name in domain.integers.intersection(variables)),
        where_defined=True,
    )
    same = sp.Eq(ratio, written.substitute(ratio, primed), evaluate=False)
    if any(map(kinks, written.nodes(relation.rhs))):
        # There is no ratio where the right side is zero, and there the left one must be zero too.
        left, right = (written.substitute(side, primed) for side in relation.args[:2])
        crosswise = written.multiply(relation.lhs, right), written.multiply(left, relation.rhs)
        same = sp.And(same, sp.Eq(*crosswise, evaluate=False), evaluate=False)
    return Claim(same, domain & again)
