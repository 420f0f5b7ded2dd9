"""The table of functions: one row holds all that the product knows about one function.

`function_name` and `apply` also know the `formulas`, so they reach every name that can be typed.
"""

from collections.abc import Sequence

import sympy as sp

from sharpen_sym.catalog import elementary, inverses, noncentral, scaled, special, stable
from sharpen_sym.catalog.formulas import formula_named, formula_names
from sharpen_sym.catalog.row import Row, power_defined
from sharpen_sym.symbolic import written

ROWS: dict[type[sp.Function], Row] = {
    row.head: row
    for module in (elementary, special, inverses, stable, scaled, noncentral)
    for row in module.ROWS
}
BY_NAME: dict[str, Row] = {name: row for row in ROWS.values() for name in row.names.split()}
NOT_SYMPYS = [head for head in ROWS if not head.__module__.startswith("sympy.")]


def function_name(word: str) -> str | None:
    """The usual name of the function or formula that this word is an alias of."""
    found = BY_NAME.get(word) or formula_named(word)
    return found.name if found else None


def function_names() -> list[str]:
    return [*BY_NAME, *formula_names()]


def apply(name: str, args: Sequence[sp.Expr]) -> sp.Expr:
    """The call as written. Raises `TypeError` or `ValueError` if the arguments do not fit."""
    if row := BY_NAME.get(name):
        if row.head is sp.beta and len(args) != 2:
            raise TypeError("it takes two arguments; write beta*(...) for a product")
        return written.build(row.head, args)
    formula = formula_named(name)
    if formula is None:
        raise TypeError("it is not a function of numbers")
    if not formula.takes(len(args)):
        raise TypeError(f"its arguments are {formula.parameters.replace(' ', ', ')}")
    return formula.build(*args)


def row_of(head: type) -> Row | None:
    """Also for a subclass."""
    return next((ROWS[each] for each in head.__mro__ if each in ROWS), None)


def needs(node: sp.Basic) -> list[sp.Basic]:
    """The conditions for this node to have a finite real value, given that its arguments do."""
    if node.is_Pow:
        return power_defined(*node.args)
    return ROWS[node.func].defined(*node.args) if node.func in ROWS else []
