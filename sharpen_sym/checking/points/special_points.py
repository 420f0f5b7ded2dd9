"""Points where a formula changes its behaviour: kinks, and irrational ends, poles and peaks."""

from collections.abc import Callable, Iterator
from functools import lru_cache

import mpmath
import sympy as sp
from flint import ctx, fmpq

from sharpen_sym.checking.points.sampling import Sampler
from sharpen_sym.numerics.breakpoints import landmarks, steps, switches, zeros
from sharpen_sym.numerics.evaluate import holds
from sharpen_sym.numerics.external import sympy_may_fail
from sharpen_sym.numerics.integrals import is_estimated
from sharpen_sym.numerics.values import Point, to_sympy
from sharpen_sym.numerics.work import spend
from sharpen_sym.symbolic import written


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


_ROUNDED_BITS = 60  # a mark that is this long was rounded
_MOST_MARKS = 4
# What would be a simple fraction, and the number in terms of that fraction.
_FORMS: list[tuple[Callable[[mpmath.mpf], mpmath.mpf], Callable[[sp.Expr], sp.Expr]]] = [
    (lambda x: x / mpmath.pi, lambda q: q * sp.pi),
    (lambda x: x / mpmath.e, lambda q: q * sp.E),
    (lambda x: x * mpmath.e, lambda q: q / sp.E),
    (lambda x: x * abs(x), lambda q: sp.sign(q) * sp.sqrt(abs(q))),
    (lambda x: x**3, lambda q: sp.sign(q) * sp.cbrt(abs(q))),
    (mpmath.exp, sp.log),
    (lambda x: mpmath.log(abs(x)), sp.exp),
]


def irrationals(sampler: Sampler, base: Point) -> Iterator[dict[str, sp.Expr]]:
    """Guesses, which need not lie in the domain."""
    exact = {name: to_sympy(value) for name, value in base.values.items()}
    for name in sorted(written.names(sampler.expr) - sampler.integers):
        marks = [*sampler.ends(name, base.values), *marks_along(sampler, name, base)]
        for mark in [x for x in marks if x.height_bits() > _ROUNDED_BITS][:_MOST_MARKS]:
            if (number := _recognised(mark)) is not None:
                yield exact | {name: number}


def _recognised(mark: fmpq) -> sp.Expr | None:
    spend(2_000)
    with mpmath.workdps(25):
        x, tolerance = mpmath.mpf(int(mark.p)) / int(mark.q), mpmath.mpf(10) ** -17
        if not 1e-6 < abs(x) < 1e6:
            return None
        for simple, build in _FORMS:
            if 1e-6 < abs(y := simple(x)) < 1e6 and (
                found := mpmath.findpoly(y, 1, maxcoeff=10**5, tol=tolerance)
            ):
                return build(sp.Rational(-found[1], found[0]))
        if len(found := mpmath.findpoly(x, 2, maxcoeff=10**4, tol=tolerance) or []) == 3:
            a, b, c = found
            return (-b + int(mpmath.sign(2 * a * x + b)) * sp.sqrt(b * b - 4 * a * c)) / (2 * a)
    return None
