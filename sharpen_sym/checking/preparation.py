"""Put a claim into the form that is evaluated.

`prepare` unfolds definitions, turns moments into integrals and subscripted symbols into elements of
data (arrays such as y), and adds what a sum takes for granted about its bounds. In the resulting
domain, `y_i` stands for every element of y, and `y[n]` for that one element.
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


def prepare(claim: Claim) -> tuple[sp.Basic, Domain, str]:
    """Return the relation, the part of the domain that bears on it, and what was assumed."""
    relation = as_integrals(unfold(claim.relation))
    domain = claim.domain & declared_by(relation)
    conditions = tuple(written.transform(unfold(c), _normalize_node) for c in domain.conditions)
    relation, domain = with_elements(
        written.transform(relation, _normalize_node), replace(domain, conditions=conditions)
    )
    relation = written.transform(relation, lambda node: _limit_through_integers(node, domain))
    lengths = _undeclared_lengths(relation, domain) & _indices_in_range(relation, domain)
    every_element = {f"{base.name}_i" for base in relation.atoms(sp.IndexedBase)}
    of_data = (written.names(c) for c in domain.conditions if c.has(sp.Indexed))
    domain = (domain & lengths).about(written.names(relation).union(every_element, *of_data))
    assumed = [f"{name} integer" for name in sorted(lengths.integers)]
    assumed += map(str, lengths.conditions)
    return relation, domain, f" (assuming {', '.join(assumed)})" if assumed else ""


def _normalize_node(node: sp.Basic) -> sp.Basic:
    """Make floats exact, turn `Subs` into `At`, and drop a symbol's SymPy assumptions."""
    if node.is_Float:
        return as_typed(node)
    if type(node) is sp.Subs:
        return written.At(*node.args)
    return sp.Symbol(node.name) if node.is_Symbol and (node.is_real or node.is_Dummy) else node


def with_elements(expr: sp.Basic, domain: Domain) -> tuple[sp.Basic, Domain]:
    """Turn subscripted symbols into elements of data, in the expression and its domain.

    Beside a sum of y_i, the symbols y_1, y_j and y_n are elements too, but y_max is not.
    """
    whole = sp.Tuple(expr, *domain.conditions)
    # How many indices each array has.
    ranks = {each.base.name: len(each.indices) for each in whole.atoms(sp.Indexed)}
    domain = _extend_to_numbered_symbols(domain, written.names(expr), ranks)
    if not ranks:
        return expr, domain
    ranges = [limit for node in expr.atoms(sp.Sum, sp.Product) for limit in node.limits]
    has_lag = any(index.is_Add for each in expr.atoms(sp.Indexed) for index in each.indices)
    first = 0 if has_lag or any(limit[1] == 0 for limit in ranges) else 1  # the lowest index
    expr = _symbols_to_elements(expr, ranks, written.names(expr) | set("ijk"), first)

    free = written.names(expr)
    bound = {limit[0].name for limit in ranges}
    # The letters that stand for any index when a condition has them as a subscript.
    running = {"i"} | (bound & _INDEX_LETTERS) | ((bound | _INDEX_LETTERS) - free)
    found = replace(domain, conditions=(), integers=frozenset())
    for condition in domain.conditions:
        found &= _condition_as_domain(
            _symbols_to_elements(condition, ranks, running | free, first, free), running
        )
    for name in sorted(domain.integers):
        element = _symbols_to_elements(sp.Symbol(name), ranks, running | free, first, free)
        if element.is_Symbol:
            found &= Domain(integers=frozenset([name]))
        elif written.names(element) & running:
            found &= Domain(integers=frozenset([f"{element.base.name}_i"]))
        else:
            found = found.given(integer(element))
    return expr, found


def single_elements(expr: sp.Basic) -> list[sp.Indexed]:
    """Return the elements of data whose indices no sum binds."""
    if isinstance(expr, sp.Indexed):
        return [expr]
    bound = {variable.name for variable in written.bound_variables(expr)}
    found = (each for arg in expr.args for each in single_elements(arg))
    return [each for each in dict.fromkeys(found) if not written.names(each) & bound]


def _symbols_to_elements(
    expr: sp.Basic,
    ranks: Mapping[str, int],
    letters: Collection[str],
    first: int,
    scalars: Collection[str] = (),
) -> sp.Basic:
    """Turn y_j into y[j], if y is in `ranks` and the name is not among the `scalars`.

    Each subscript must be one of the `letters`, or a number from `first` on.
    """
    elements = {}
    for name in written.names(expr).difference(scalars):
        stem, _, subscript = name.rpartition("_")
        parts = [subscript] if ranks.get(stem) == 1 else list(subscript)
        is_index = [p in letters or (p.isdecimal() and int(p) >= first) for p in parts]
        if ranks.get(stem) == len(parts) and all(is_index):
            indices = tuple(sp.Integer(int(p)) if p.isdecimal() else sp.Symbol(p) for p in parts)
            elements[sp.Symbol(name)] = sp.IndexedBase(stem)[indices]
    return written.substitute(expr, elements) if elements else expr


def _condition_as_domain(condition: sp.Basic, running: Collection[str]) -> Domain:
    """Classify a condition: on scalars, on every element (y_i), or between elements (`ForAll`)."""
    general = [e for e in single_elements(condition) if written.names(e).intersection(running)]
    if not general:
        return Domain((condition,))
    indices = general[0].indices
    letters = sorted(written.names(sp.Tuple(*general)).intersection(running))
    in_symbols = written.substitute(condition, {e: sp.Symbol(f"{e.base.name}_i") for e in general})
    # Beside the elements, only a single index can be spoken of, and it is then named i.
    others = {"i", *letters}
    if len(indices) == 1:
        others.discard(str(indices[0]))
    if (
        all(each.indices == indices for each in general)
        and sorted(map(str, indices)) == letters
        and not written.names(in_symbols) & others
        and not in_symbols.has(sp.Sum, sp.Product)
    ):
        return Domain((written.substitute(in_symbols, {indices[0]: _I}),))
    return Domain(between_elements=(ForAll(tuple(letters), condition),))


def _extend_to_numbered_symbols(
    domain: Domain, free: frozenset[str], data: Collection[str]
) -> Domain:
    """Apply a condition such as `x_i > 0` to x_1 and x_2, where no sum makes x data."""
    split_names = [name.rpartition("_") for name in sorted(free)]
    found = domain
    for letter in "ijk":
        suffix = f"_{letter}"
        stems = {name.removesuffix(suffix) for name in domain.names - free if name.endswith(suffix)}
        stems = stems.difference(data)
        numbers = {k for stem, _, k in split_names if stem in stems and k.isdecimal()}
        for number in sorted(numbers):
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
    """Whether it has y_{(1)} or the like. That is read as y_order[1], and drawn unsorted."""
    bases = (base.name for base in expr.atoms(sp.IndexedBase))
    return any(name.endswith("_order") for name in bases) or any(
        "_order_" in name for name in written.names(expr)
    )


def _limit_through_integers(node: sp.Basic, domain: Domain) -> sp.Basic:
    """Have an integer go to infinity through the integers, if the body may have a period."""
    if not isinstance(node, sp.Limit):
        return node
    body, n, target, direction = node.args
    if target in (sp.oo, -sp.oo):
        periodic = body.has(TrigonometricFunction) or any(map(kinks, written.nodes(body)))
        if periodic and n.name in domain.integers:
            at_integers = written.substitute(body, {n: written.build(sp.floor, [n])})
            return sp.Limit(at_integers, n, target, direction)
    return node


def _undeclared_lengths(relation: sp.Basic, domain: Domain) -> Domain:
    """Assume that undeclared indices and bounds of sums are integers, and the sums not empty."""
    free, found = written.names(relation) - domain.integers, Domain()
    for node in written.nodes(relation):
        if isinstance(node, sp.Indexed):
            found &= Domain(integers=written.names(node) & free)
        if not isinstance(node, sp.Sum | sp.Product):
            continue
        for _, low, high in node.limits:
            # In a bound such as floor(x), x need not be an integer.
            ends = written.transform(
                sp.Tuple(low, high), lambda part: sp.S.One if part.is_Function else part
            )
            if undeclared := written.names(ends) & free:
                found &= Domain(integers=undeclared)
                ordered = sp.Ge(high, low, evaluate=False)
                if not ends.has(sp.oo) and written.names(ordered) <= written.names(relation):
                    found = found.given(ordered)
                elif low.is_Symbol and ends.has(sp.oo):
                    found = found.given(sp.Ge(low, 0, evaluate=False))
    return found


def _indices_in_range(relation: sp.Basic, domain: Domain) -> Domain:
    """Assume that, beside a sum over all of y, an undeclared j in y[j] is in that range."""
    sums = sorted(relation.atoms(sp.Sum, sp.Product), key=str)
    # The range that is summed over, by the name of the array and the position of the index.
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
                low, high = span
                found = found.given(at_least(index, low), at_most(index, high))
    return found


def proportion_as_equation(claim: Claim, variables: list[str]) -> Claim:
    """Restate ∝: the sides' ratio is the same at two points that differ only in the variables."""
    relation, domain, _ = prepare(claim)
    primed = {sp.Symbol(name): sp.Symbol(f"{name}'") for name in variables}
    ratio = written.divide(relation.lhs, relation.rhs)
    primed_domain = Domain(
        tuple(written.substitute(condition, primed) for condition in domain.conditions),
        frozenset(f"{name}'" for name in domain.integers.intersection(variables)),
        where_defined=True,
    )
    equation = sp.Eq(ratio, written.substitute(ratio, primed), evaluate=False)
    if any(map(kinks, written.nodes(relation.rhs))):
        # There is no ratio where the right side is zero, and there the left one must be zero too.
        left, right = (written.substitute(side, primed) for side in (relation.lhs, relation.rhs))
        crosswise = written.multiply(relation.lhs, right), written.multiply(left, relation.rhs)
        equation = sp.And(equation, sp.Eq(*crosswise, evaluate=False), evaluate=False)
    return Claim(equation, domain & primed_domain)
