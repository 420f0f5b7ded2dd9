"""Exact points at irrational ends, poles and peaks, where no rational can land."""

from collections.abc import Callable, Iterator

import mpmath
import sympy as sp
from flint import fmpq

from sharpen_sym.checking.points.marks import marks_along
from sharpen_sym.checking.points.sampling import Sampler
from sharpen_sym.model.expressions import written
from sharpen_sym.precise.values import Point, to_sympy
from sharpen_sym.precise.work import spend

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
