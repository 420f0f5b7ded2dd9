"""Where a formula has no value as written: the parts to leave out, and those that need a limit."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np
import sympy as sp
from flint import arb, ctx

from sharpen_sym.catalog.functions import needs
from sharpen_sym.errors import InputError
from sharpen_sym.export.error import test_points
from sharpen_sym.export.error.floats import size_of, values_at
from sharpen_sym.export.error.space import MODERATE, Edge, Space
from sharpen_sym.export.error.truth import Probe, Reference
from sharpen_sym.export.ir import algebra, forms
from sharpen_sym.export.ir.lowering import lower
from sharpen_sym.numerics.evaluate import holds
from sharpen_sym.numerics.values import Point
from sharpen_sym.symbolic import written

_CLOSED = {sp.Gt: sp.Ge, sp.Lt: sp.Le}


def where_defined(
    expr: sp.Expr, space: Space, count: int, rng: np.random.Generator
) -> tuple[Reference, Probe]:
    """Narrow the domain to where the formula has a real value, as to x > 0 for log(x)."""
    while True:
        space = Space(space.names, space.domain, _gaps(expr, space, rng))
        reference = Reference(expr, space)
        probe = reference.probe(test_points.typical(space, count, rng))
        missing = (c for point in probe.undefined[:20] if (c := _broken(expr, point)) is not None)
        wanted = [_with_its_end(c, expr, space, rng) for c in dict.fromkeys(missing)]
        if (narrowed := space.domain.given(*wanted)) == space.domain:
            break
        space = Space(space.names, narrowed)
    if not probe.has_value.any():
        raise InputError(f"{expr} has no value that can be computed in its domain")
    return reference, probe


def _with_its_end(
    condition: sp.Basic, expr: sp.Expr, space: Space, rng: np.random.Generator
) -> sp.Basic:
    """The end stays in the domain if the formula has a finite limit there, as x log(x) has at 0."""
    if condition.func not in _CLOSED:
        return condition
    closed = _CLOSED[condition.func](*condition.args, evaluate=False)
    wider = Space(space.names, space.domain.given(closed))
    for edge in [edge for edge in wider.edges if edge.side and edge not in space.edges][:1]:
        on_it = wider.placed(wider.draw(20, rng, MODERATE), edge)
        limits = Reference(expr, wider).probe(on_it).truth[:, 0]
        return closed if np.isfinite(limits).any() else condition
    return condition


def _broken(node: sp.Basic, point: dict[str, float]) -> sp.Basic | None:
    """The innermost condition for a real value that fails, unless it only bars a few points."""
    if isinstance(node, sp.Piecewise):
        return None
    for arg in node.args:
        if (inner := _broken(arg, point)) is not None:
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
        return next((_plainer(c) for c in failed if c.func is not sp.Ne), None)


def _plainer(condition: sp.Basic) -> sp.Basic:
    """1 - p < 1 as p > 0, which floats can test."""
    if not condition.is_Relational or condition.has(sp.Function, sp.Pow):
        return condition
    constant, rest = written.evaluated(condition.lhs - condition.rhs).as_coeff_Add()
    return condition.func(rest, -constant, evaluate=False).canonical


def _gaps(expr: sp.Expr, space: Space, rng: np.random.Generator) -> list[Edge]:
    """Places inside the domain at which floats give no number, as a = b in a quotient by a - b."""
    program = lower(forms.from_expression(expr, as_written=True), True)
    if not size_of(columns := space.draw(60, rng, MODERATE)) or not space.names:
        return []
    usual = np.isfinite(values_at(columns)(program)).mean()
    found = []
    for edge in dict.fromkeys(_zeros(forms.from_expression(expr, decide=space.decides))):
        got = values_at(on_it := space.placed(columns, edge))(program)
        if size_of(on_it) and np.isfinite(got).mean() < usual / 2:
            found.append(edge)
    return found


def _zeros(form: sp.Expr) -> Iterator[Edge]:
    """Where an inner sum or logarithm is zero, or two arguments tie."""
    sums = [a - b for a, b in combinations(sorted(form.free_symbols, key=str)[:6], 2)]
    for node in forms.parts(form):
        if node.is_Add:
            sums += [f.as_base_exp()[0] for f in sp.Mul.make_args(algebra.factor_polynomial(node))]
        elif forms.name_of(node) == "log":
            sums.append((node.args[0] - 1).as_numer_denom()[0])
    for total in sums:
        for symbol in sorted(total.free_symbols, key=str):
            rest, term = total.as_independent(symbol, as_Add=True)
            if symbol not in (slope := term / symbol).free_symbols:
                yield Edge(symbol.name, -rest / slope, 0)
                break
