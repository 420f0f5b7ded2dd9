"""Points where the formula itself changes its behaviour."""

from collections.abc import Iterator
from functools import lru_cache

import sympy as sp
from flint import ctx, fmpq

from sharpen_sym.checking.points.sampling import Sampler
from sharpen_sym.model.expressions import written
from sharpen_sym.precise.asking import sympy_may_fail
from sharpen_sym.precise.calculus.integrals import is_estimated
from sharpen_sym.precise.calculus.landmarks import landmarks, steps, switches, zeros
from sharpen_sym.precise.evaluate import holds
from sharpen_sym.precise.values import Point


def marks_along(sampler: Sampler, name: str, base: Point) -> list[fmpq]:
    """Kinks, poles and peaks along this variable, and where an inequality is tightest."""
    if (key := (name, frozenset(base.values.items()), base.data)) not in sampler.known_marks:
        sampler.known_marks[key] = _marks(sampler, name, base)
    return sampler.known_marks[key]


def _marks(sampler: Sampler, name: str, base: Point) -> list[fmpq]:
    others = {other: value for other, value in base.values.items() if other != name}
    rest = Point(others, base.data)
    with ctx.workprec(80):
        moving = any(name in written.names(switch) for switch in switches(sampler.expr))
        marks = landmarks(sampler.expr, name, rest) if moving else []
        marks += [x for step in steps(sampler.expr, base) for x in zeros(step, name, rest)]
        marks += [
            x
            for gap in _gap_and_slope(sampler.expr, name)
            for x in zeros(gap, name, rest, near=marks)
        ]
    conditions = sampler.conditions_on(name, others)
    inside = (x for x in marks if all(holds(c, rest.where(name, x)) for c in conditions))
    return sorted({x for x in inside if name not in sampler.lengths or abs(x) < 30}, key=abs)[:12]


def at_marks(sampler: Sampler, name: str, base: Point) -> Iterator[Point]:
    """Points at the marks, and between them."""
    if marks := marks_along(sampler, name, base):
        between = sampler.around(
            name, sorted({*marks, *sampler.ends(name, base.values)}), fmpq(1, 2)
        )
        yield from sampler.along(name, base, between + marks)


@lru_cache(maxsize=100)
def _gap_and_slope(relation: sp.Basic, name: str) -> list[sp.Expr]:
    if (
        not isinstance(relation, sp.Rel)
        or isinstance(relation, sp.Eq)
        or relation.has(sp.oo, -sp.oo)
    ):
        return []
    if is_estimated(gap := written.subtract(*relation.args)):
        return []
    if not gap.has(sp.Sum, sp.Product):
        with sympy_may_fail():
            slope = written.real(gap).diff(sp.Symbol(name, real=True))
            if not slope.has(sp.Derivative, sp.DiracDelta, sp.meijerg):
                return [gap, slope]
    return [gap]
