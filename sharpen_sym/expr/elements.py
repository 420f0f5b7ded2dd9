"""Subscripted symbols that are elements of data, such as `y_i` in a sum over `i`."""

import re
from collections.abc import Collection

import sympy as sp

from sharpen_sym.symbolic import written

INDEX_LETTERS = frozenset("ijklt")
_SIZE_LETTERS = frozenset("mnNKJT")


def as_element(symbol: sp.Symbol, indices: Collection[str]) -> sp.Expr:
    """`y_i` as `y[i]`, `x_ij` as `x[i, j]` and `alpha_0j` as `alpha_0[j]`, if it has an index."""
    stem, *parts = symbol.name.split("_")
    labels, found = [stem], []
    for part in parts:
        pieces = re.findall(r"\d+|\D", part)
        others = [p for p in pieces if p.isalpha() and p not in indices and p not in INDEX_LETTERS]
        if part in indices:
            found.append(part)
        elif set(pieces) & set(indices) and len(others) <= (len(pieces) == 2):
            found += [p for p in pieces if p in indices or p in INDEX_LETTERS]
            labels += [p for p in pieces if p not in found]
        else:
            # The means y_{i.} and y_{.i} are different data.
            labels += ["i"] * (part == "dot" and bool(found) and "i" not in labels) + [part]
    return sp.IndexedBase("_".join(labels))[tuple(map(sp.Symbol, found))] if found else symbol


def join_data(expr: sp.Basic) -> sp.Basic:
    """Where `y[i]` occurs, `y_1`, `y_n` and `y_j` are elements of the same data."""
    ranks = {element.base.name: len(element.indices) for element in expr.atoms(sp.Indexed)}
    if not ranks:
        return expr
    elements = {}
    for name in written.names(expr):
        stem, _, subscript = name.rpartition("_")
        element = as_element(sp.Symbol(name), INDEX_LETTERS)
        if element.is_Indexed and ranks.get(element.base.name) == len(element.indices):
            elements[sp.Symbol(name)] = element
        elif ranks.get(stem) == 1 and subscript.isdecimal() and subscript != "0":
            elements[sp.Symbol(name)] = sp.IndexedBase(stem)[int(subscript)]
        elif ranks.get(stem) == 1 and subscript in _SIZE_LETTERS:
            elements[sp.Symbol(name)] = sp.IndexedBase(stem)[sp.Symbol(subscript)]
    return written.substitute(expr, elements)
