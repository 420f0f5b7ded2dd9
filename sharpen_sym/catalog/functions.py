"""The table of functions: one row holds all that the product knows about one function."""

import sympy as sp

from sharpen_sym.catalog import elementary, inverses, noncentral, scaled, special, stable
from sharpen_sym.catalog.row import Row, power_defined

ROWS: dict[type[sp.Function], Row] = {
    row.head: row
    for module in (elementary, special, inverses, stable, scaled, noncentral)
    for row in module.ROWS
}
BY_NAME: dict[str, Row] = {name: row for row in ROWS.values() for name in row.names.split()}
NOT_SYMPYS = [head for head in ROWS if not head.__module__.startswith("sympy.")]


def row_of(head: type) -> Row | None:
    """Also for a subclass."""
    return next((ROWS[each] for each in head.__mro__ if each in ROWS), None)


def needs(node: sp.Basic) -> list[sp.Basic]:
    """The conditions for this node to have a finite real value, given that its arguments do."""
    if node.is_Pow:
        return power_defined(*node.args)
    return ROWS[node.func].defined(*node.args) if node.func in ROWS else []
