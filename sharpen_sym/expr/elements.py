"""Subscripted symbols that are elements of data, such as `y_i` in a sum over `i`.

`split_element("x_ij", {"i", "j"})` gives `("x", ["i", "j"])`. Once a formula has the element
`y[i]`, `join_data` turns the symbol `y_1` into `y[1]`. `with_means` reads `y_bar` as their mean.
"""

import re
from collections.abc import Collection
from dataclasses import replace

import sympy as sp

from sharpen_sym.symbolic import written
from sharpen_sym.symbolic.definition import Definition
from sharpen_sym.symbolic.domain import Domain

INDEX_LETTERS = frozenset("ijklt")
_SIZE_LETTERS = frozenset("mnNKJT")


def split_element(name: str, indices: Collection[str]) -> tuple[str, list[str]]:
    """Return the data and the indices of `y_i`, `x_ij` or `alpha_0j`; or else the name alone.

    A name is an element only if its subscript has one of these `indices`.
    """
    stem, *parts = name.split("_")
    labels, found = [stem], []
    for part in parts:
        pieces = [part] if part in indices else re.findall(r"\d+|\D", part)
        if _holds_indices(pieces, indices):
            found += [p for p in pieces if p in indices or p in INDEX_LETTERS]
            labels += [p for p in pieces if p not in found]
        elif part == "dot" and found and "i" not in labels:
            labels += ["i", part]  # The means y_{i.} and y_{.i} are different data.
        else:
            labels.append(part)
    return ("_".join(labels), found) if found else (name, [])


def _holds_indices(pieces: list[str], indices: Collection[str]) -> bool:
    """Whether they are indices, perhaps with one label, and no word such as "min" or "lik"."""
    letters = [piece for piece in pieces if not piece.isdecimal()]
    if not any(letter in indices for letter in letters):
        return False
    if len(pieces) <= 2 or all(letter in indices for letter in letters):
        return True
    return letters == sorted(letters) and all(x in indices or x in INDEX_LETTERS for x in letters)


def join_data(expr: sp.Basic) -> sp.Basic:
    """Where `y[i]` occurs, `y_1`, `y_n` and `y_j` are elements of the same data."""
    # The number of indices of each array of data.
    ranks = {element.base.name: len(element.indices) for element in expr.atoms(sp.Indexed)}
    if not ranks:
        return expr
    elements = {}
    for name in written.names(expr):
        stem, _, subscript = name.rpartition("_")
        base, indices = split_element(name, INDEX_LETTERS)
        if ranks.get(base) == len(indices):  # y_j
            elements[sp.Symbol(name)] = sp.IndexedBase(base)[tuple(map(sp.Symbol, indices))]
        elif ranks.get(stem) == 1 and subscript.isdecimal() and subscript != "0":  # y_1
            elements[sp.Symbol(name)] = sp.IndexedBase(stem)[int(subscript)]
        elif ranks.get(stem) == 1 and subscript in _SIZE_LETTERS:  # y_n
            elements[sp.Symbol(name)] = sp.IndexedBase(stem)[sp.Symbol(subscript)]
    return written.substitute(expr, elements)


def with_means(relation: sp.Basic, domain: Domain) -> tuple[sp.Basic, Domain]:
    """Beside a sum over `y_i`, read `y_bar` as their mean, unless an equation says what it is."""
    equations = (each for each in domain.conditions if isinstance(each, sp.Eq))
    free = written.names(relation).difference(*map(written.names, equations))
    means = {}
    for data, (index, first, last) in _ranges_of_data(relation).items():
        total = written.build(sp.Sum, [sp.IndexedBase(data)[index], (index, first, last)])
        mean = written.divide(total, last - first + 1)
        for name in sorted(free & {f"{data}_bar", f"{data}bar"}):
            means[sp.Symbol(name)] = Definition.of(name, [], mean, None)()
    conditions = tuple(written.substitute(each, means) for each in domain.conditions)
    return written.substitute(relation, means), replace(domain, conditions=conditions)


def _ranges_of_data(expr: sp.Basic) -> dict[str, sp.Tuple]:
    """The index and the ends for each vector of data that is always summed over the same range."""
    ranges: dict[str, list[sp.Tuple]] = {}
    for node in written.nodes(expr):
        for limit in node.limits if isinstance(node, sp.Sum | sp.Product) else ():
            for element in node.function.atoms(sp.Indexed):
                if element.indices == (limit[0],):
                    ranges.setdefault(element.base.name, []).append(limit)
    return {
        data: limits[0]
        for data, limits in ranges.items()
        if len({limit[1:] for limit in limits}) == 1 and not limits[0].has(sp.oo)
    }
