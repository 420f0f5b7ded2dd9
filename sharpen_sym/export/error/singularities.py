"""Where a formula has no value as written: the parts to leave out, and those that need a limit.

A *gap* is a place inside the domain at which floats give no number, as a = b in x/(a - b). It is
held as an `Edge` with side 0. An edge with side 1 or -1 is an end of the domain.
"""

from collections.abc import Iterator
from itertools import combinations

import numpy as np
import sympy as sp
from flint import arb, ctx

from sharpen_sym.catalog.functions import needs
from sharpen_sym.errors import InputError
from sharpen_sym.export.error import worst_point
from sharpen_sym.export.error.floats import size_of, values_at
from sharpen_sym.export.error.space import MODERATE, Edge, Space
from sharpen_sym.export.error.truth import Reference, TruePoints
from sharpen_sym.export.ir import algebra, forms
from sharpen_sym.export.ir.lowering import lower
from sharpen_sym.numerics.evaluate import holds
from sharpen_sym.numerics.values import Point
from sharpen_sym.symbolic import written

_CLOSED = {sp.Gt: sp.Ge, sp.Lt: sp.Le}


def where_defined(
    expr: sp.Expr, space: Space, count: int, rng: np.random.Generator
) -> tuple[Reference, TruePoints]:
    """Narrow the domain to where the formula has a real value, as to x > 0 for log(x).

    Returns the reference on that domain, and about `count` points with their true values.
    """
    while True:
        space = Space(space.names, space.domain, _gaps(expr, space, rng))
        reference = Reference(expr, space)
        probe = reference.probe(worst_point.typical(space, count, rng))
        failed = [_failed_condition(expr, point) for point in probe.undefined[:20]]
        missing = dict.fromkeys(c for c in failed if c is not None)
        wanted = [_close_if_finite(c, expr, space, rng) for c in missing]
        if (narrowed := space.domain.given(*wanted)) == space.domain:
            break
        space = Space(space.names, narrowed)
    if not probe.has_value.any():
        raise InputError(f"{expr} has no value that can be computed in its domain")
    return reference, probe


def _close_if_finite(
    condition: sp.Basic, expr: sp.Expr, space: Space, rng: np.random.Generator
) -> sp.Basic:
    """Turn > into >= if the formula has a finite limit at that end, as x log(x) has at 0."""
    if condition.func not in _CLOSED:
        return condition
    closed = _CLOSED[condition.func](*condition.args, evaluate=False)
    wider = Space(space.names, space.domain.given(closed))
    added = [edge for edge in wider.edges if edge.side and edge not in space.edges]
    if not added:
        return condition
    on_edge = wider.placed(wider.draw(20, rng, MODERATE), added[0])
    limits = Reference(expr, wider).probe(on_edge).true_values
    return closed if np.isfinite(limits).any() else condition


def _failed_condition(node: sp.Basic, point: dict[str, float]) -> sp.Basic | None:
    """Return the innermost condition for a real value that fails at the point and near it."""
    if isinstance(node, sp.Piecewise):
        return None
    for arg in node.args:
        if (inner := _failed_condition(arg, point)) is not None:
            return inner
    at = Point({name: arb(x) for name, x in point.items()})
    nearby = Point(
        {
            name: arb(x) * (1 + 2**-30 * arb(i + 2).log())
            for i, (name, x) in enumerate(point.items())
        }
    )
    with ctx.workprec(2_400):
        failed = (c for c in needs(node) if holds(c, at) is False and holds(c, nearby) is False)
        return next((_simplify_condition(c) for c in failed if c.func is not sp.Ne), None)


def _simplify_condition(condition: sp.Basic) -> sp.Basic:
    """Write 1 - p < 1 as p > 0, which floats can test."""
    if not condition.is_Relational or condition.has(sp.Function, sp.Pow):
        return condition
    constant, rest = written.evaluated(condition.lhs - condition.rhs).as_coeff_Add()
    return condition.func(rest, -constant, evaluate=False).canonical


def _gaps(expr: sp.Expr, space: Space, rng: np.random.Generator) -> list[Edge]:
    """Find places in the domain at which floats give no number, as a = b in x/(a - b)."""
    program = lower(forms.from_expression(expr, as_written=True), True)
    columns = space.draw(60, rng, MODERATE)
    if not size_of(columns) or not space.names:
        return []
    usual = np.isfinite(values_at(columns)(program)).mean()
    found = []
    for edge in dict.fromkeys(_zeros(forms.from_expression(expr, decide=space.decides))):
        on_edge = space.placed(columns, edge)
        got = values_at(on_edge)(program)
        if size_of(on_edge) and np.isfinite(got).mean() < usual / 2:
            found.append(edge)
    return found


def _zeros(form: sp.Expr) -> Iterator[Edge]:
    """Yield the places where an inner sum or logarithm is zero, or two arguments tie."""
    sums = [a - b for a, b in combinations(sorted(form.free_symbols, key=str)[:6], 2)]
    for node in forms.parts(form):
        if node.is_Add:
            sums += [base for base, _ in algebra.powers_of(algebra.factor_polynomial(node))]
        elif forms.name_of(node) == "log":
            sums.append((forms.operand(node) - 1).as_numer_denom()[0])
    for total in sums:
        for symbol in sorted(total.free_symbols, key=str):
            rest, term = total.as_independent(symbol, as_Add=True)
            coefficient = term / symbol
            if symbol not in coefficient.free_symbols:
                yield Edge(symbol.name, -rest / coefficient, 0)
                break
