"""Put a claim into the form that is evaluated.

In the result, `y_i` stands for every element of y, and `y[n]` for that one element.
"""

from collections.abc import Collection, Mapping
from dataclasses import replace

import sympy as sp
from sympy.functions.elementary.trigonometric import TrigonometricFunction

from sharpen_sym.catalog.row import at_least, at_most, integer
from sharpen_sym.numerics.breakpoints import kinks
from sharpen_sym.results.claim import Claim
from sharpen_sym.symbolic import written
from sharpen_sym.symbolic.definition import unfold
from sharpen_sym.symbolic.domain import Domain, ForAll, declared_by
from sharpen_sym.symbolic.moments import as_integrals
from sharpen_sym.symbolic.nodes import as_typed

_INDEX_LETTERS = frozenset("ijklt")
_I = sp.Symbol("i")


def with_elements(expr: sp.Basic, domain: Domain) -> tuple[sp.Basic, Domain]:
    """Beside a sum of y_i, the symbols y_1, y_j and y_n are elements too, but y_max is not."""
    whole = sp.Tuple(expr, *domain.conditions)
    ranks = {each.base.name: len(each.indices) for each in whole.atoms(sp.Indexed)}
    domain = _for_numbered_symbols(domain, written.names(expr), ranks)
    if not ranks:
        return expr, domain
    ranges = [limit for node in expr.atoms(sp.Sum, sp.Product) for limit in node.limits]
    has_lag = any(index.is_Add for each in expr.atoms(sp.Indexed) for index in each.indices)
    first = 0 if has_lag or any(limit[1] == 0 for limit in ranges) else 1
    expr = _joined(expr, ranks, written.names(expr) | set("ijk"), first)

    free = written.names(expr)
    bound = {limit[0].name for limit in ranges}
    running = {"i"} | (bound & _INDEX_LETTERS) | ((bound | _INDEX_LETTERS) - free)
    found = replace(domain, conditions=(), integers=frozenset())
    for condition in domain.conditions:
        found &= _as_domain(_joined(condition, ranks, running | free, first, free), running)
    for name in sorted(domain.integers):
        element = _joined(sp.Symbol(name), ranks, running | free, first, free)
        if element.is_Symbol:
            found &= Domain(integers=frozenset([name]))
        elif written.names(element) & running:
            found &= Domain(integers=frozenset([f"{element.base.name}_i"]))
        else:
            found = found.given(integer(element))
    return expr, found


def single_elements(expr: sp.Basic) -> list[sp.Indexed]:
    """The elements whose indices no sum binds."""
    if isinstance(expr, sp.Indexed):
        return [expr]
    bound = {variable.name for variable in written.bound_variables(expr)}
    found = (each for arg in expr.args for each in single_elements(arg))
    return [each for each in dict.fromkeys(found) if not written.names(each) & bound]


def _joined(
    expr: sp.Basic,
    ranks: Mapping[str, int],
    letters: Collection[str],
    first: int,
    scalars: Collection[str] = (),
) -> sp.Basic:
    """With an element for each symbol whose subscripts are `letters`, or numbers from `first`."""
    elements = {}
    for name in written.names(expr).difference(scalars):
        stem, _, subscript = name.rpartition("_")
        parts = [subscript] if ranks.get(stem) == 1 else list(subscript)
        is_index = [p in letters or (p.isdecimal() and int(p) >= first) for p in parts]
        if ranks.get(stem) == len(parts) and all(is_index):
            indices = tuple(sp.Integer(int(p)) if p.isdecimal() else sp.Symbol(p) for p in parts)
            elements[sp.Symbol(name)] = sp.IndexedBase(stem)[indices]
    return written.substitute(expr, elements) if elements else expr


def _as_domain(condition: sp.Basic, running: Collection[str]) -> Domain:
    general = [e for e in single_elements(condition) if written.names(e).intersection(running)]
    if not general:
        return Domain((condition,))
    indices = general[0].indices
    letters = sorted(written.names(sp.Tuple(*general)).intersection(running))
    in_symbols = written.substitute(condition, {e: sp.Symbol(f"{e.base.name}_i") for e in general})
    # Beside the elements, only a single index can be spoken of, and it is then named i.
    others = {"i", *letters} - {str(indices[0])} if len(indices) == 1 else {"i", *letters}
    if (
        all(each.indices == indices for each in general)
        and sorted(map(str, indices)) == letters
        and not written.names(in_symbols) & others
        and not in_symbols.has(sp.Sum, sp.Product)
    ):
        return Domain((written.substitute(in_symbols, {indices[0]: _I}),))
    return Domain(between_elements=(ForAll(tuple(letters), condition),))


def _for_numbered_symbols(domain: Domain, free: frozenset[str], data: Collection[str]) -> Domain:
    """Where no sum makes x data, `x_i > 0` still speaks of x_1 and x_2."""
    numbered = [name.rpartition("_")[::2] for name in sorted(free)]
    found = domain
    for letter in "ijk":
        stems = {name[:-2] for name in domain.names - free if name.endswith(f"_{letter}")}
        stems = stems.difference(data)
        for number in sorted({k for stem, k in numbered if stem in stems and k.isdecimal()}):
            new = {f"{stem}_{letter}": f"{stem}_{number}" for stem in stems}
            changes = {sp.Symbol(old): sp.Symbol(name) for old, name in new.items()}
            changes[sp.Symbol(letter)] = sp.Integer(int(number))
            about_them = (c for c in domain.conditions if written.names(c) & new.keys())
            found &= Domain(
                tuple(written.substitute(condition, changes) for condition in about_them),
                frozenset(new[name] for name in domain.integers & new.keys()),
            )
    return found


def has_order_statistics(expr: sp.Basic) -> bool:
    """LaTeX's y_{(1)} is read as y_order[1], which is drawn as any other data is."""
    bases = (base.name for base in expr.atoms(sp.IndexedBase))
    return any(name.endswith("_order") for name in bases) or any(
        "_order_" in name for name in written.names(expr)
    )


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
