"""Find the points where a formula changes its behaviour, and compare the sides there exactly.

A landmark is a kink, a pole, a peak, or where an inequality is tightest. An irrational one is found
as a long fraction, and its closed form is guessed from the digits. `compare_exactly` then settles
by algebra what no ball can: that sin(π/2) is 1, or that ln(27)/ln(3) is an integer.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache

import mpmath
import sympy as sp
from flint import ctx, fmpq

from sharpen_sym.checking.comparison import Comparison, Outcome, compare, side_value
from sharpen_sym.checking.points.sampling import Sampler
from sharpen_sym.checking.proof.known_bounds import Facts
from sharpen_sym.checking.proof.ratio import TooHard
from sharpen_sym.checking.proof.symbolic import CALCULUS
from sharpen_sym.numerics.breakpoints import landmarks, steps, switches, zeros
from sharpen_sym.numerics.evaluate import HOLDS_FOR, holds
from sharpen_sym.numerics.external import consult, sympy_may_fail
from sharpen_sym.numerics.integrals import is_estimated
from sharpen_sym.numerics.values import NoValue, Point, Undefined, to_sympy
from sharpen_sym.numerics.work import spend
from sharpen_sym.symbolic import written
from sharpen_sym.symbolic.domain import Domain
from sharpen_sym.symbolic.nodes import Approx, Root

_MOST_LANDMARKS = 12
_LENGTH_LIMIT = 30  # A landmark of the length of a sum must be below this.


def _cached_landmarks(sampler: Sampler, name: str, base: Point) -> list[fmpq]:
    """Return the landmarks along this variable, with the others as at the base point."""
    key = (name, frozenset(base.values.items()), base.data)
    if key not in sampler.landmark_cache:
        sampler.landmark_cache[key] = _find_landmarks(sampler, name, base)
    return sampler.landmark_cache[key]


def _find_landmarks(sampler: Sampler, name: str, base: Point) -> list[fmpq]:
    others = {other: value for other, value in base.values.items() if other != name}
    rest = Point(others, base.data)
    with ctx.workprec(80):
        has_switch = any(name in written.names(switch) for switch in switches(sampler.expr))
        marks = landmarks(sampler.expr, name, rest) if has_switch else []
        marks += [x for step in steps(sampler.expr, base) for x in zeros(step, name, rest)]
        marks += [
            x
            for gap in _gap_and_derivative(sampler.expr, name)
            for x in zeros(gap, name, rest, near=marks)
        ]
    conditions = sampler.conditions_on(name, others)
    inside = (x for x in marks if all(holds(c, rest.where(name, x)) for c in conditions))
    affordable = {x for x in inside if name not in sampler.lengths or abs(x) < _LENGTH_LIMIT}
    return sorted(affordable, key=abs)[:_MOST_LANDMARKS]


def points_at_landmarks(sampler: Sampler, name: str, base: Point) -> Iterator[Point]:
    """Yield points at the landmarks along this variable, and between them."""
    if marks := _cached_landmarks(sampler, name, base):
        cuts = sorted({*marks, *sampler.boundary_values(name, base.values)})
        between = sampler.values_between(name, cuts, fmpq(1, 2))
        yield from sampler.points_along(name, base, between + marks)


@lru_cache(maxsize=100)
def _gap_and_derivative(relation: sp.Basic, name: str) -> list[sp.Expr]:
    """Return expressions that are zero where an inequality is tight or turns."""
    if (
        not isinstance(relation, sp.Rel)
        or isinstance(relation, sp.Eq)
        or relation.has(sp.oo, -sp.oo)
    ):
        return []
    gap = written.subtract(*relation.args)
    if is_estimated(gap):
        return []
    if not gap.has(sp.Sum, sp.Product):
        with sympy_may_fail():
            derivative = written.real(gap).diff(sp.Symbol(name, real=True))
            if not derivative.has(sp.Derivative, sp.DiracDelta, sp.meijerg):
                return [gap, derivative]
    return [gap]


_ROUNDED_BITS = 60  # A landmark that is this long was rounded, and may be irrational.
_MOST_GUESSES = 4
# Pairs of a function that may turn the number into a simple fraction, and its inverse.
_CLOSED_FORMS: list[tuple[Callable[[mpmath.mpf], mpmath.mpf], Callable[[sp.Expr], sp.Expr]]] = [
    (lambda x: x / mpmath.pi, lambda q: q * sp.pi),
    (lambda x: x / mpmath.e, lambda q: q * sp.E),
    (lambda x: x * mpmath.e, lambda q: q / sp.E),
    (lambda x: x * abs(x), lambda q: sp.sign(q) * sp.sqrt(abs(q))),
    (lambda x: x**3, lambda q: sp.sign(q) * sp.cbrt(abs(q))),
    (mpmath.exp, sp.log),
    (lambda x: mpmath.log(abs(x)), sp.exp),
]


def irrational_points(sampler: Sampler, base: Point) -> Iterator[dict[str, sp.Expr]]:
    """Yield points with a guessed closed form for a landmark. They may lie outside the domain."""
    exact = {name: to_sympy(value) for name, value in base.values.items()}
    for name in sorted(written.names(sampler.expr) - sampler.integers):
        marks = [
            *sampler.boundary_values(name, base.values),
            *_cached_landmarks(sampler, name, base),
        ]
        for mark in [x for x in marks if x.height_bits() > _ROUNDED_BITS][:_MOST_GUESSES]:
            if (number := _guess_closed_form(mark)) is not None:
                yield exact | {name: number}


def _guess_closed_form(mark: fmpq) -> sp.Expr | None:
    """Return a closed form that matches the digits: one of the table, or a quadratic's root."""
    spend(2_000)
    with mpmath.workdps(25):
        x, tolerance = mpmath.mpf(int(mark.p)) / int(mark.q), mpmath.mpf(10) ** -17
        if not 1e-6 < abs(x) < 1e6:
            return None
        for to_fraction, from_fraction in _CLOSED_FORMS:
            y = to_fraction(x)
            if not 1e-6 < abs(y) < 1e6:
                continue
            if linear := mpmath.findpoly(y, 1, maxcoeff=10**5, tol=tolerance):
                return from_fraction(sp.Rational(-linear[1], linear[0]))
        quadratic = mpmath.findpoly(x, 2, maxcoeff=10**4, tol=tolerance) or []
        if len(quadratic) == 3:
            a, b, c = quadratic
            return (-b + int(mpmath.sign(2 * a * x + b)) * sp.sqrt(b * b - 4 * a * c)) / (2 * a)
    return None


def is_closed_form(relation: sp.Basic) -> bool:
    return not relation.has(*CALCULUS, sp.Indexed, Approx, Root)


def compare_exactly(
    relation: sp.Basic, domain: Domain, values: dict[str, sp.Expr], precisions: tuple[int, ...]
) -> Comparison | None:
    """Compare the sides at exact values, by algebra. None if they may lie outside the domain."""
    parts = [relation, *domain.conditions]
    if not all(map(is_closed_form, parts)):
        return None
    numbers = {x: values[x.name] for part in parts for x in part.atoms(sp.Symbol)}
    whole = written.substitute(sp.Tuple(sp.Tuple(*relation.args), *parts), numbers)
    simplified = consult(written.transform, whole, _simplify_exactly)
    if simplified is None:
        return None
    sides, stated, *conditions = simplified
    if not all(holds(condition, Point({})) for condition in conditions):
        return None
    found = compare(
        written.build(relation.func, sides), Point({}), precisions, domain.where_defined
    )
    has_values = not any(isinstance(side, NoValue) for side in (found.left, found.right))
    if has_values and stated.args == (0, 0):
        allows_equality = 0 in HOLDS_FOR[relation.func]
        found = replace(
            found, outcome=Outcome.CERTAIN if allows_equality else Outcome.DIFFER, bits=None
        )
    return replace(found, point=Point(values))


def _simplify_exactly(node: sp.Basic) -> sp.Basic:
    """Return the rational that the node equals, NaN if it has no value, or else the node.

    A relation whose sides are equal gets 0 for both.
    """
    if node.is_Relational:
        equal = _simplify_exactly(written.subtract(*node.args)) == 0
        return written.build(node.func, [sp.S.Zero] * 2) if equal else node
    if not isinstance(node, sp.Expr) or not node.args or node.has(sp.oo, -sp.oo):
        return node
    value = side_value(node, Point({}))
    if isinstance(value, Undefined):
        return sp.nan
    # Every argument must have a value, for SymPy would cancel one that has none.
    parts = (side_value(arg, Point({})) for arg in node.args if isinstance(arg, sp.Expr))
    if node.has(sp.Piecewise) or any(isinstance(part, NoValue) for part in parts):
        return node
    known = written.evaluated(node)
    if known in (sp.zoo, sp.nan, sp.oo, -sp.oo):
        return sp.nan
    if known.is_Rational:
        return known
    with suppress(TooHard):
        form = Facts(Domain(), {}).form
        if not isinstance(value, NoValue):
            constant = form.merge_exponentials(form(node)).constant
            if constant is not None:
                return to_sympy(constant)
    return node
