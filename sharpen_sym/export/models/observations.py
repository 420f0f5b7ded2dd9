"""Put a formula over data into plain symbols: `y_i` stands for any one element of `y`.

Throughout, `lengths` maps the name of each of the data to the name of its length, as y to n.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import sympy as sp
from sympy.concrete.expr_with_limits import ExprWithLimits

from sharpen_sym.errors import InputError
from sharpen_sym.symbolic import written
from sharpen_sym.symbolic.domain import Domain
from sharpen_sym.symbolic.nodes import Root
from sharpen_sym.symbolic.printing import as_text

_INDEX = sp.Symbol("i")
_NOUNS = {sp.Sum: "a sum", sp.Product: "a product", sp.Integral: "an integral", Root: "a root"}


def element(data: str) -> str:
    """The name of the symbol for one element of the data."""
    return f"{data}_i"


def elements_of(lengths: Mapping[str, str], length: str) -> list[str]:
    """The names of the elements of all the data that have this length."""
    return [element(name) for name, own in lengths.items() if own == length]


def scalars(arguments: Sequence[str], lengths: Mapping[str, str]) -> list[str]:
    """The arguments, with an element for each of the data, and then the lengths."""
    return [
        *(element(x) if x in lengths else x for x in arguments),
        *dict.fromkeys(lengths.values()),
    ]


def lengths_of(expr: sp.Basic) -> dict[str, str]:
    """For each of the data, the name of its length."""
    found: dict[str, str] = {}
    for node in written.nodes(expr):
        for each in _elements(node):
            length = _length(node)
            if found.setdefault(each.base.name, length) != length:
                raise InputError(
                    f"{each.base} has both {found[each.base.name]} and {length} elements"
                )
    return found


def _elements(node: sp.Basic) -> list[sp.Indexed]:
    """The indexed elements that a sum or product runs over."""
    if not isinstance(node, sp.Sum | sp.Product):
        return []
    index = node.variables[0].name
    own = [each for each in node.function.atoms(sp.Indexed) if index in written.names(each)]
    return sorted(own, key=str)


def _length(node: sp.Sum | sp.Product) -> str:
    """The name of the number of terms. Refuses a sum that does not take all of the data."""
    index, first, last = node.limits[0]
    count = written.evaluated(last) - written.evaluated(first) + 1
    if first not in (0, 1) or not count.is_Symbol:
        raise InputError(
            f"{_NOUNS[node.func]} over data must take all of it, with {index} from 1 to a name "
            f"such as n, and not from {as_text(first)} to {as_text(last)}; pass a slice instead"
        )
    return str(count.name)


def in_symbols(expr: sp.Expr) -> sp.Expr:
    """The formula with plain symbols for its elements. Refuses what has no single loop."""

    def plain(node: sp.Basic) -> sp.Basic:
        if node.is_Symbol:
            return sp.Symbol(node.name)
        if isinstance(node, ExprWithLimits):
            _require_single(node)
        return _over_symbols(node) if isinstance(node, sp.Sum | sp.Product) else node

    for node in written.nodes(expr):
        if isinstance(node, ExprWithLimits):
            _require_unnested(node)
    expr = written.transform(expr, plain)
    if strays := expr.atoms(sp.Indexed):
        stray = min(strays, key=str)
        raise InputError(
            f"{as_text(stray)} is not the current element of a sum over data; "
            "pass it as an argument of its own, such as a shifted copy of the data"
        )
    return expr


def _require_single(node: ExprWithLimits) -> None:
    if len(node.limits) > 1 or len(node.limits[0]) != 3:
        raise InputError(f"{_NOUNS[node.func]} needs one variable and both limits, to be exported")


def _require_unnested(node: ExprWithLimits) -> None:
    for inner in node.function.atoms(ExprWithLimits):
        if bound := sorted(written.names(inner) & {v.name for v in node.variables}):
            raise InputError(
                f"{_NOUNS[inner.func]} inside {_NOUNS[node.func]} depends on its {bound[0]}, "
                "which cannot be exported; export the inner one, and call it on an array"
            )


def _over_symbols(node: sp.Sum | sp.Product) -> sp.Expr:
    """The sum or product with plain symbols for its elements, and i from 1 to the length."""
    index = node.variables[0]
    if not (elements := _elements(node)):
        raise InputError(
            f"there is no float64 code for {as_text(node)}: it runs over no data, such as y_{index}"
        )
    current = {e: sp.Symbol(element(e.base.name)) for e in elements if e.indices == (index,)}
    body = written.substitute(node.function, current)
    if index.name in written.names(body) and not body.has(sp.Indexed):
        raise InputError(f"the term uses {index} itself; pass 1, 2, ... as data instead")
    return written.build(node.func, [body, (_INDEX, 1, sp.Symbol(_length(node)))])


def about_elements(domain: Domain, expr: sp.Expr, data: Mapping[str, str]) -> Domain:
    """Conditions on `y`, `y_j` or `y[k]` as conditions on `y_i`. `data` names their lengths."""
    indices = {"i", *(v.name for node in expr.atoms(sp.Sum, sp.Product) for v in node.variables)}
    names = {f"{y}_{index}": element(y) for y in data for index in indices}
    names |= {y: element(y) for y in data}

    def renamed(node: sp.Basic) -> sp.Basic:
        if isinstance(node, sp.Indexed) and all(index.is_Symbol for index in node.indices):
            return sp.Symbol(element(node.base.name))
        return sp.Symbol(names.get(node.name, node.name))

    conditions = [
        written.substitute(c, {old: renamed(old) for old in _leaves(c)}) if data else c
        for c in domain.conditions
    ]
    for condition in conditions:
        if len({n for y, n in data.items() if element(y) in written.names(condition)}) > 1:
            raise InputError(f"the assumption {as_text(condition)} pairs data of different lengths")
    integers = frozenset(names.get(name, name) for name in domain.integers)
    return replace(domain, conditions=tuple(conditions), integers=integers)


def _leaves(condition: sp.Basic) -> list[sp.Basic]:
    whole = [e for e in condition.atoms(sp.Indexed) if all(i.is_Symbol for i in e.indices)]
    return [*whole, *condition.atoms(sp.Symbol)]
