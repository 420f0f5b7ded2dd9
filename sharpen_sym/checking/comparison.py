"""Compare the two sides of a relation at one point, raising the precision until it is settled."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import reduce
from itertools import product

import sympy as sp
from flint import arb, ctx, fmpq

from sharpen_sym.checking.budget import attempt
from sharpen_sym.numerics.evaluate import HOLDS_FOR, difference, evaluate, signs
from sharpen_sym.numerics.sign_changes import has_only_single_roots
from sharpen_sym.numerics.values import (
    Divergent,
    Method,
    NoValue,
    Point,
    SeveralRoots,
    Undefined,
    Unsettled,
    Unsupported,
    Value,
    ball,
)
from sharpen_sym.numerics.work import spend
from sharpen_sym.symbolic import written
from sharpen_sym.symbolic.nodes import Approx, Rounded

FEWEST_BITS = 33  # agreement to fewer than ten digits counts for nothing
_CELLS = 64
_SECONDS_TO_CONFIRM = 1.5
_ROUGH = (48,)  # enough bits for the second method to confirm most differences


class Outcome(Enum):
    CERTAIN = auto()  # the relation holds here, by exact or ball arithmetic
    AGREE = auto()  # it holds to the digits computed
    DIFFER = auto()
    CROSS = auto()  # the sides had to differ, and cross within this tiny box
    OUTSIDE = auto()  # neither side has a value
    TOO_CLOSE = auto()  # the sides had to differ, and look equal
    DISPUTED = auto()  # one method finds a difference, and the other cannot confirm it
    UNSETTLED = auto()


@dataclass(frozen=True)
class Comparison:
    outcome: Outcome
    point: Point
    left: Value | NoValue
    right: Value | NoValue
    bits: int | None = None  # of agreement, where the sides are equal but not exactly so

    @property
    def agrees(self) -> bool:
        return self.outcome in (Outcome.CERTAIN, Outcome.AGREE)

    @property
    def refutes(self) -> bool:
        return self.outcome in (Outcome.DIFFER, Outcome.CROSS)

    @property
    def obstacle(self) -> str:
        failures = [side for side in (self.left, self.right) if isinstance(side, NoValue)]
        failures.sort(key=lambda failure: isinstance(failure, Undefined))
        return str(failures[0]) if failures else "the sides could not be told apart or shown equal"


def compare(
    relation: sp.Basic, point: Point, ladder: Sequence[int], where_defined: bool
) -> Comparison:
    """A difference that rests on an estimate counts only if a second method finds it too."""
    first = first_look(relation, point, ladder, where_defined)
    if first.outcome is not Outcome.DIFFER or not first.point.method.estimated:
        return first
    for rungs, by_sympy in ((_ROUGH, False), (ladder, False), (ladder, True)):
        other = Point(point.values, point.data, Method(second=True, by_sympy=by_sympy))
        with attempt(_SECONDS_TO_CONFIRM):
            second = _climb(relation, other, rungs, where_defined)
            if (
                second.refutes
                and _alike(first.left, second.left)
                and _alike(first.right, second.right)
            ):
                return replace(first, point=other)
            # A bound outranks an estimate, which may have missed a peak.
            if second.refutes and not other.method.fallible:
                return second
            if (
                second.agrees
                and rungs is ladder
                and not (other.method.fallible and _is_stark(first))
            ):
                return second
    return disputed(point)


def first_look(
    relation: sp.Basic, point: Point, ladder: Sequence[int], where_defined: bool
) -> Comparison:
    """By the first method alone, so a difference is only a suspicion."""
    found = _climb(relation, Point(point.values, point.data), ladder, where_defined)
    if found.refutes and found.point.method.estimated and not _is_stark(found):
        return _climb(relation, found.point, [bits + 32 for bits in ladder], where_defined)
    return found


def second_look(relation: sp.Basic, agreeing: Comparison) -> Comparison:
    """A false claim may agree with an estimate that has missed the same peak."""
    other = Point(agreeing.point.values, agreeing.point.data, Method(second=True))
    if relation.has(sp.Limit, sp.Derivative):
        return agreeing
    if not (second := _climb(relation, other, _ROUGH, where_defined=True)).refutes:
        return agreeing
    return disputed(other) if other.method.fallible else second


def with_roots_examined(relation: sp.Basic, found: Comparison) -> Comparison:
    """The value of a root is enclosed by one change of sign. This looks for a second."""
    if not (found.agrees or found.refutes):
        return found
    try:
        if has_only_single_roots(relation, found.point):
            return found
    except SeveralRoots as failure:
        return disputed(found.point, str(failure))
    found.point.method.unsure_root = True
    return replace(found, outcome=Outcome.AGREE) if found.agrees else found


def _is_stark(found: Comparison) -> bool:
    """Whether the sides differ by more than an estimate that is too sure of its last digits."""
    if isinstance(found.left, NoValue) or isinstance(found.right, NoValue):
        return True
    left, right = ball(found.left), ball(found.right)
    return not abs(left - right) < (left.rad() + right.rad()) * 2**16


def disputed(
    point: Point, why: str = "one method found a difference that a second did not confirm"
) -> Comparison:
    doubt = Unsettled(why)
    return Comparison(Outcome.DISPUTED, point, doubt, doubt)


def _alike(first: Value | NoValue, second: Value | NoValue) -> bool:
    if isinstance(first, NoValue) or isinstance(second, NoValue):
        return isinstance(first, Undefined) and isinstance(second, Undefined)
    return bool(ball(first).overlaps(ball(second)))


def side_value(side: sp.Expr, point: Point) -> Value | NoValue:
    try:
        return evaluate(side, point)
    except Unsupported:
        raise
    except NoValue as failure:
        return failure


def _climb(
    relation: sp.Basic, point: Point, ladder: Sequence[int], where_defined: bool
) -> Comparison:
    spend(60)
    radii: list[arb] = []
    centred = (
        written.substitute(relation, {n: n.centre for n in relation.atoms(Rounded)})
        if isinstance(relation, Approx)
        else relation
    )
    for precision in ladder:
        with ctx.workprec(precision):
            left, right = (side_value(side, point) for side in centred.args)
            outcome, bits = Outcome.UNSETTLED, None
            if isinstance(left, NoValue) or isinstance(right, NoValue):
                outcome = _without_value(relation, left, right, where_defined)
            elif isinstance(relation, Approx):
                outcome = _as_rounded(relation, point, (left, right))
            elif not (found := signs(gap := difference(left, right))) & HOLDS_FOR[relation.func]:
                outcome = Outcome.DIFFER
            elif found <= HOLDS_FOR[relation.func]:
                outcome = Outcome.AGREE if point.method.estimated else Outcome.CERTAIN
            elif 0 not in HOLDS_FOR[relation.func]:
                outcome = Outcome.TOO_CLOSE
            else:
                radii.append(ball(gap).rad())
                size = max(ball(left).abs_lower(), ball(right).abs_lower())
                last = precision == ladder[-1]
                # Sides that look like zero have no digits, so their balls must shrink instead.
                bits = _bits(
                    size / radii[-1] if size > radii[-1] * 2**8 else radii[0] / radii[-1] * last
                )
                if bits >= (FEWEST_BITS if last else ladder[0] // 2):
                    outcome = Outcome.AGREE
        if outcome not in (Outcome.UNSETTLED, Outcome.TOO_CLOSE):
            break
        if point.method.estimated and (isinstance(left, NoValue) or isinstance(right, NoValue)):
            break
    return Comparison(outcome, point, left, right, bits)


def _bits(ratio: arb) -> int:
    return int(min(float(ratio.mid().log_base(2)), ctx.prec)) if ratio > 1 else 0


def _without_value(
    relation: sp.Basic, left: Value | NoValue, right: Value | NoValue, where_defined: bool
) -> Outcome:
    sides = (left, right)
    if where_defined and any(type(side) is Undefined for side in sides):
        return Outcome.OUTSIDE
    if any(isinstance(side, SeveralRoots) for side in sides) and not where_defined:
        return Outcome.DISPUTED
    if any(isinstance(side, Unsettled) for side in sides):
        return Outcome.UNSETTLED
    infinities = [side.sign if isinstance(side, Divergent) else 0 for side in sides]
    stated = any(side in (sp.oo, -sp.oo) for side in relation.args)
    ordered = all(
        sign or not isinstance(side, NoValue) for side, sign in zip(sides, infinities, strict=True)
    )
    if ordered and not isinstance(relation, Approx):
        if int(sp.sign(infinities[0] - infinities[1])) in HOLDS_FOR[relation.func]:
            # Two integrals that both diverge say nothing about each other.
            return Outcome.AGREE if stated or not all(infinities) else Outcome.OUTSIDE
        return Outcome.DIFFER
    if all(isinstance(side, Undefined) for side in sides):
        return (
            Outcome.DIFFER
            if stated and all(isinstance(x, Divergent) for x in sides)
            else Outcome.OUTSIDE
        )
    return Outcome.OUTSIDE if where_defined and not any(infinities) else Outcome.DIFFER


def _as_rounded(relation: Approx, point: Point, centres: tuple[Value, Value]) -> Outcome:
    """Whether the ranges of the two sides, over all that rounds to their numbers, meet."""

    def values(corners: bool) -> list[list[Value]]:
        pairs = zip(relation.args, centres, strict=True)
        return [[centre, *_over_rounding(side, point, corners)] for side, centre in pairs]

    try:
        gaps = [signs(difference(left, right)) for left, right in product(*values(corners=True))]
        if any(gap <= {0, 1} for gap in gaps) and any(gap <= {-1, 0} for gap in gaps):
            # Between the corners the sides meet, if they are continuous.
            certain = not point.method.estimated and all(
                isinstance(side, Rounded) or not side.has(Rounded) for side in relation.args
            )
            return Outcome.CERTAIN if certain else Outcome.AGREE
        left, right = (reduce(arb.union, map(ball, side)) for side in values(corners=False))
    except NoValue:
        return Outcome.UNSETTLED
    return Outcome.UNSETTLED if left.overlaps(right) else Outcome.DIFFER


def _over_rounding(side: sp.Expr, point: Point, corners: bool) -> Iterator[Value]:
    """The side at the corners of the box of its rounded numbers, or over cells that fill it."""
    if not (numbers := sorted(side.atoms(Rounded), key=str)):
        return
    body = written.substitute(side, {number: sp.Symbol(f"~{number}") for number in numbers})
    if corners:
        shares = [fmpq(-1), fmpq(1)] if len(numbers) <= 8 else [fmpq(0)]
    else:
        count = int(_CELLS ** (1 / max(1, len(numbers))))
        shares = [(2 * k + 1 - count + arb(0, 1)) / count for k in range(count)]
    for chosen in product(shares, repeat=len(numbers)):
        at = point
        for number, share in zip(numbers, chosen, strict=True):
            at = at.where(
                f"~{number}", evaluate(number.centre, at) + share * evaluate(number.radius, at)
            )
        yield evaluate(body, at)
