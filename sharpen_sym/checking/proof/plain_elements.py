"""Elements of data as plain symbols, each under the conditions that hold for all elements."""

from dataclasses import replace

import sympy as sp

from sharpen_sym.checking.elements import single_elements
from sharpen_sym.model.expressions import written
from sharpen_sym.model.expressions.domain import Domain


def element_symbols(expr: sp.Basic) -> dict[sp.Basic, sp.Symbol]:
    """A symbol for each element whose index is free."""
    return {each: _symbol(each.base.name, each.indices) for each in single_elements(expr)}


def _symbol(data: str, indices: tuple[sp.Expr, ...]) -> sp.Symbol:
    return sp.Symbol(f"{data}{list(indices)}")


def without_elements(expr: sp.Basic, domain: Domain) -> tuple[sp.Basic, Domain]:
    """The domain is in the form that `with_elements` gives."""
    if not expr.has(sp.Indexed):
        return expr, domain
    symbols = element_symbols(sp.Tuple(expr, *domain.conditions))
    conditions = tuple(written.substitute(c, symbols) for c in domain.conditions)
    found = replace(domain, conditions=conditions)
    for indices in dict.fromkeys(element.indices for element in symbols):
        data = {element.base.name for element in symbols if element.indices == indices}
        own = {f"{name}_i": _symbol(name, indices) for name in data}
        renaming = {sp.Symbol(name): symbol for name, symbol in own.items()}
        renaming[sp.Symbol("i")] = indices[0]
        general = (c for c in conditions if written.names(c) & own.keys())
        found &= Domain(
            tuple(written.substitute(condition, renaming) for condition in general),
            frozenset(own[name].name for name in domain.integers & own.keys()),
        )
    return written.substitute(expr, symbols), found
