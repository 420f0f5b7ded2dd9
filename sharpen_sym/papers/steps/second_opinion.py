"""Put a step to `checking`, which encloses integrals and series and raises its precision.

A world is quick, but its estimates can miss a peak, and its fixed precision can lose a tail.

A *world* is one seeded draw of values for the free symbols. `opinion` translates the sides to SymPy
at those values, and compares them again. For example, 1 + exp(-500) = 1 agrees at a fixed
precision. Here the shared 1 is taken off both sides first, so the difference shows.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import NamedTuple

import sympy as sp
from flint import arb, ctx

from sharpen_sym.checking.comparison import (
    Comparison,
    Outcome,
    compare,
    compare_by_first_method,
    effort_for,
    recheck_agreement,
)
from sharpen_sym.checking.worlds import balls
from sharpen_sym.checking.worlds.frame import World
from sharpen_sym.checking.worlds.translation import RELATIONS, Translation, split_constant
from sharpen_sym.expr.terms import Term
from sharpen_sym.numerics.evaluate import evaluate
from sharpen_sym.numerics.external import sympy_may_fail
from sharpen_sym.numerics.integrals import is_estimated
from sharpen_sym.numerics.values import Divergent, NoValue, Point, Unsettled, Unsupported, ball
from sharpen_sym.numerics.work import TooCostly, attempt
from sharpen_sym.symbolic import written

_SECONDS = 4  # of counted work
# The most bits that are added so that a small term counts beside a large one.
_MOST_EXTRA_BITS = 20_000
_MOST_EXTRA_BITS_OF_ESTIMATES = 200

# Translates the two sides of a relation to SymPy.
Sides = Callable[[Translation], tuple[sp.Expr, sp.Expr]]


class Unconfirmed(Unsupported):
    """The step holds in a world, but that may be only for what the world cannot see."""


class Opinion(NamedTuple):
    holds: bool | None  # None if it cannot tell
    doubt: str = ""  # why an agreement in the world would show nothing
    values: tuple[str, str] | None = None  # of the sides, where they differ
    bits: int | None = None  # to which the sides agree, unless they do so exactly
    lacks_a_value: bool = False  # one side does, and the other has one
    world: World | None = None  # which knows what was drawn and used


def opinion(world: World, sign: str, sides: Sides, *, confirm: bool) -> Opinion:
    """Compare the sides at the world's values. Without `confirm`, one estimate may refute."""
    with suppress(NoValue, TooCostly, RecursionError), sympy_may_fail(), attempt(_SECONDS):
        translation = Translation(world)
        found = _compare_sides(sign, *sides(translation), translation, confirm)
        return found._replace(world=translation.world)
    return Opinion(None)


def as_they_stand(left: Term, right: Term) -> Sides:
    """Return the `Sides` that are just these two terms."""
    return lambda translation: (translation.at_root(left), translation.at_root(right))


def value(world: World, term: Term) -> arb:
    """Return the term's value in the world, at high precision. Raises `NoValue` if it has none."""
    with sympy_may_fail(), attempt(_SECONDS):
        translation = Translation(world)
        expr = translation.at_root(term)
        with ctx.workprec(effort_for(expr).usual[-1]):
            return ball(evaluate(expr, Point(translation.values)))
    raise Unsettled("no value was found")


def _compare_sides(
    sign: str, left: sp.Expr, right: sp.Expr, translation: Translation, confirm: bool
) -> Opinion:
    # Beside a constant that both sides have, a tail would be lost.
    shared, left_rest = split_constant(left)
    other, right_rest = split_constant(right)
    if shared == other:
        left, right = left_rest, right_rest
    else:
        shared = sp.S.Zero
    relation = written.build(RELATIONS[sign], [left, right])
    point = Point(translation.values)
    effort = effort_for(relation)
    is_closed = not translation.world.has_drawn
    extra = max(_spreads(relation, point), default=0)
    most = _MOST_EXTRA_BITS_OF_ESTIMATES if is_estimated(relation) else _MOST_EXTRA_BITS
    precisions = [bits + min(extra, most) for bits in (effort.deep if is_closed else effort.usual)]
    look = compare if confirm else compare_by_first_method
    found = look(relation, point, precisions, where_defined=False)
    if found.agrees and is_closed and found.point.method.estimated:
        with attempt(_SECONDS / 4):
            found = recheck_agreement(relation, found)
    return _interpret(found, relation, shared, lacks_bits=extra > most)


def _interpret(found: Comparison, relation: sp.Basic, shared: sp.Expr, lacks_bits: bool) -> Opinion:
    """Turn a comparison into an opinion. With `lacks_bits`, it could not see the smallest term."""
    if found.outcome is Outcome.DISPUTED:
        return Opinion(None, found.obstacle)
    if isinstance(found.left, NoValue) or isinstance(found.right, NoValue):
        # A side with no value need be no doubt, for a world has customs such as 0 log 0 = 0.
        is_doubtful = _diverges(found) if found.refutes else _has_open_limit(relation, found)
        doubt = "a second method finds no value for a side" if is_doubtful else ""
        return Opinion(None, doubt, lacks_a_value=found.refutes)
    is_exact = found.agrees and found.bits is None
    if lacks_bits and not (found.refutes or is_exact):
        return Opinion(None, "a term is too small to be seen beside the others")
    if found.agrees:
        return Opinion(True, bits=found.bits)
    if not found.refutes:
        return Opinion(None)
    return Opinion(False, values=_format_values(found, shared))


def _has_open_limit(relation: sp.Basic, found: Comparison) -> bool:
    """Two points on the way to a limit, which is all that a world looks at, are not enough."""
    return bool(relation.has(sp.Limit)) and found.outcome is Outcome.UNSETTLED


def _diverges(found: Comparison) -> bool:
    return isinstance(found.left, Divergent) or isinstance(found.right, Divergent)


def _spreads(expr: sp.Basic, point: Point) -> Iterator[int]:
    """Yield, for each sum, by how many bits its largest term exceeds its smallest."""
    if written.bound_variables(expr):
        return
    if expr.is_Add:
        sizes = []
        for term in expr.args:
            with suppress(NoValue):
                size = arb(1) if is_estimated(term) else abs(ball(evaluate(term, point)))
                if size > 0:
                    sizes.append(int(size.log_base(2).mid().floor().unique_fmpz()))
        yield max(sizes, default=0) - min(sizes, default=0)
    for arg in expr.args:
        yield from _spreads(arg, point)


def _format_values(found: Comparison, shared: sp.Expr) -> tuple[str, str]:
    """Format the values of the sides, from both of which `shared` was subtracted.

    That constant stands apart if it would hide their difference.
    """
    constant = arb(shared.p) / shared.q
    left, right = balls.told_apart(ball(found.left) + constant, ball(found.right) + constant)
    if left != right or not shared:
        return left, right
    left, right = balls.told_apart(ball(found.left), ball(found.right))
    return _format_sum(shared, left), _format_sum(shared, right)


def _format_sum(constant: sp.Expr, rest: str) -> str:
    if rest == "0":
        return str(constant)
    return f"{constant} - {rest[1:]}" if rest.startswith("-") else f"{constant} + {rest}"
