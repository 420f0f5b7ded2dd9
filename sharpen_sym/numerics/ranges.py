"""Bound an expression on a whole range of one variable, so that no peak is missed.

The arithmetic is that of `intervals` for real ranges, or of `boxes` for complex ones.
"""

from collections.abc import Callable
from functools import reduce
from typing import Any, Protocol

import sympy as sp
from flint import arb, fmpq
from sympy.core.relational import Relational

from sharpen_sym.numerics.arithmetic import operation
from sharpen_sym.numerics.evaluate import HOLDS_FOR, evaluate, holds
from sharpen_sym.numerics.values import Point, Undefined, Unsettled, ball, whole
from sharpen_sym.symbolic import written

_MOST_TERMS = 200


class Unbounded(Unsettled):
    """No bound was found on this range. A part of it may have one."""


class Arithmetic(Protocol):
    """A module that computes with ranges. Each function may raise `Unbounded`."""

    def constant(self, value: arb) -> Any:
        """The range of a constant."""

    def apply(self, head: type[sp.Basic], *args: Any) -> Any:
        """The range of an operation on these ranges."""

    def signs(self, value: Any) -> set[int]:
        """The signs that occur in a range."""

    def either(self, first: Any, second: Any) -> Any:
        """The range of a value that may come from either of two cases."""


def over_ranges(expr: sp.Basic, name: str, point: Point, using: Arithmetic) -> Callable[[Any], Any]:
    """A function from a range of the variable to a range that holds the expression.

    Raises `Unsettled` if the expression has a part that cannot be bounded anywhere.
    """
    if name not in written.names(expr):
        try:
            value = using.constant(ball(evaluate(expr, point)))
        except Undefined as failure:  # It may stand in a case that is never chosen.
            raise Unsettled(str(failure)) from None
        return lambda x: value
    if expr.is_Symbol:
        return lambda x: x
    if isinstance(expr, sp.Piecewise):
        return _cases(expr, name, point, using)
    if isinstance(expr, sp.Sum | sp.Product):
        head = sp.Add if isinstance(expr, sp.Sum) else sp.Mul
        parts = [over_ranges(term, name, at, using) for term, at in _terms(expr, name, point)]
    elif operation(head := expr.func) and head is not sp.hyper:
        args = expr.args
        if head is sp.binomial:  # The two lower arguments often move less than the upper one.
            args = (*args, written.evaluated(written.subtract(*args)))
        parts = [over_ranges(arg, name, point, using) for arg in args]
    else:
        raise Unsettled(f"{head.__name__} cannot be bounded")
    return lambda x: using.apply(head, *[part(x) for part in parts])


def _terms(node: sp.Sum | sp.Product, name: str, point: Point) -> list[tuple[sp.Expr, Point]]:
    """The body of a finite sum or product, with the point for each value of its index."""
    body, *inner, (index, *ends) = node.args
    if any(end in (sp.oo, -sp.oo) or name in written.names(end) for end in ends):
        raise Unsettled("a sum of no fixed length cannot be bounded")
    first, last = (whole(evaluate(end, point)) for end in ends)
    if not 0 <= last - first < _MOST_TERMS:
        raise Unsettled("a sum of this length cannot be bounded")
    body = written.build(node.func, [body, *inner]) if inner else body
    return [(body, point.where(index.name, fmpq(k))) for k in range(first, last + 1)]


def _cases(node: sp.Piecewise, name: str, point: Point, using: Arithmetic) -> Callable[[Any], Any]:
    pairs = [
        (over_ranges(value, name, point, using), _truth_values(condition, name, point, using))
        for value, condition in node.args
    ]

    def chosen(x: Any) -> Any:
        possible = []
        for value, test in pairs:
            if True in (outcomes := test(x)):
                possible.append(value(x))
            if outcomes == {True}:
                return reduce(using.either, possible)
        raise Unbounded("none of the cases may apply")

    return chosen


def _truth_values(
    condition: sp.Basic, name: str, point: Point, using: Arithmetic
) -> Callable[[Any], set[bool]]:
    """The truth values that the condition may take on a range."""
    if isinstance(condition, sp.And | sp.Or):
        parts = [_truth_values(part, name, point, using) for part in condition.args]
        join = all if isinstance(condition, sp.And) else any
        return lambda x: reduce(
            lambda a, b: {join((p, q)) for p in a for q in b}, (part(x) for part in parts)
        )
    if name not in written.names(condition) or {sp.oo, -sp.oo} & {*condition.args}:
        known = holds(condition, point.where(name, fmpq(0)))
        return lambda x: {True, False} if known is None else {known}
    if not isinstance(condition, Relational):
        raise Unsettled(f"{condition.func.__name__} cannot be bounded")
    gap = over_ranges(written.subtract(*condition.args), name, point, using)
    return lambda x: {sign in HOLDS_FOR[condition.func] for sign in using.signs(gap(x))}
