"""Which subscripted symbols are elements of data, and which conditions hold for every element.

In the result, `y_i` stands for every element of y, and `y[n]` for that one element.
"""

from collections.abc import Collection, Mapping
from dataclasses import replace

import sympy as sp

from sharpen_sym.model.expressions import written
from sharpen_sym.model.expressions.domain import Domain, ForAll
from sharpen_sym.model.functions.conditions import integer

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
