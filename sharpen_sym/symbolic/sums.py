"""Let `subs` and `evalf` reach our data and definitions inside SymPy's sums.

A sum never asks its terms, so there is no method of ours to override. Two hooks are set when the
first such term is made, and pass every other sum on to SymPy unchanged.
"""

import sys
from functools import cache
from typing import Any

import sympy as sp
from sympy.concrete.expr_with_limits import ExprWithLimits
from sympy.core.evalf import _create_evalf_table, evalf, evalf_sum

from sharpen_sym.errors import InputError


class Element:
    """Marks an element of data, which `subs` can change throughout a sum."""

    __slots__ = ()


class OwnTerm:
    """Marks data or a definition. A sum that holds one is computed by ball arithmetic."""

    __slots__ = ()


class ByBalls(sp.Expr):  # type: ignore[misc]
    """Marks a part that SymPy must not compute. `numerics.for_sympy` gives it a value and code."""

    is_commutative = True


@cache
def hook_into_sums() -> None:
    sp.Sum._eval_subs = sp.Product._eval_subs = _subs_in_range
    _create_evalf_table()
    sys.modules[evalf.__module__].evalf_table[sp.Sum] = _evalf_of_sum


def _nodes_of_type(expr: sp.Basic, kind: type) -> list[Any]:
    return [node for node in sp.preorder_traversal(expr) if isinstance(node, kind)]


def _subs_in_range(node: sp.Sum | sp.Product, old: sp.Basic, new: sp.Basic) -> sp.Expr:
    """`subs` for sums. SymPy's own silently skips an element whose index the sum binds."""
    elements = _nodes_of_type(node.function, Element) if isinstance(old, Element) else []
    if elements:
        data, *_ = old.args
        summed = [each for each in elements if each.base == data and each.has(*node.variables)]
        if others := sorted(map(str, {*summed} - {old})):
            raise InputError(
                f"a sum runs over {others[0]}, which replacing {old} would miss; "
                f"use one index for {data} throughout, or give {data} a tuple of values"
            )
        if summed:
            return node.func(node.function.subs(old, new), *node.limits)
    return ExprWithLimits._eval_subs(node, old, new)


def _evalf_of_sum(total: sp.Sum, prec: int, options: dict[str, Any]) -> Any:
    """`evalf` for sums. SymPy's own stops at the first tiny term, even of a finite sum."""
    given = total.subs(options.get("subs", {})) if _nodes_of_type(total, OwnTerm) else total
    if not _nodes_of_type(given, OwnTerm) or given.has(sp.Indexed):
        return evalf_sum(total, prec, options)
    value = ByBalls(given)._eval_evalf(prec)
    if value is None:
        value = given.doit()  # It may be complex, or show that the data is too short.
    if value.has(sp.Sum):
        raise NotImplementedError  # which tells SymPy to leave the sum as it is
    return evalf(value, prec, options)
