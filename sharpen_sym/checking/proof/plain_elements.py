"""Elements of data as plain symbols, each under the conditions that hold for all elements."""

import sympy as sp

from sharpen_sym.model.expressions import written
from sharpen_sym.model.expressions.domain import Domain


def element_symbols(expr: sp.Basic) -> dict[sp.Basic, sp.Symbol]:
    """A symbol for each element whose index is free."""
    free = written.names(expr)
    elements = (node for node in written.nodes(expr) if isinstance(node, sp.Indexed))
    return {e: _symbol(e.base.name, e.indices) for e in elements if written.names(e) <= free}


def _symbol(data: str, indices: tuple[sp.Expr, ...]) -> sp.Symbol:
    return sp.Symbol(f"{data}{list(indices)}")


def without_elements(expr: sp.Basic, domain: Domain) -> tuple[sp.Basic, Domain]:
    if not expr.has(sp.Indexed):
        return expr, domain
    symbols = element_symbols(expr)
    general = [_in_general(condition) for condition in domain.conditions]
    named = domain.integers.union(*map(written.names, general))
    for indices in dict.fromkeys(element.indices for element in symbols):
        data = {element.base.name for element in symbols if element.indices == indices}
        # `y_i` stands for any element, but not in a condition that speaks of i.
        for letter in sorted({name[-1] for name in named if name[:-2] in data and name[-2] == "_"}):
            own = {f"{d}_{letter}": _symbol(d, indices) for d in data if letter.isalpha()}
            renaming = {sp.Symbol(name): symbol for name, symbol in own.items()}
            conditions = (c for c in general if written.names(c) & own.keys())
            domain &= Domain(
                tuple(
                    written.substitute(c, renaming)
                    for c in conditions
                    if letter not in written.names(c)
                ),
                frozenset(own[name].name for name in domain.integers & own.keys()),
            )
    return written.substitute(expr, symbols), domain


def _in_general(condition: sp.Basic) -> sp.Basic:
    """`y[i] > 0` says the same as `y_i > 0`."""
    simple = (
        e for e in element_symbols(condition) if len(e.indices) == 1 and e.indices[0].is_Symbol
    )
    return written.substitute(
        condition, {e: sp.Symbol(f"{e.base.name}_{e.indices[0]}") for e in simple}
    )
