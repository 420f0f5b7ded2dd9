"""Compare the two sides of a relation at one point, with as many digits as it can afford.

A value is an exact fraction or a ball, an interval that contains it. Integrals, series and limits
are only estimated by the first method, so `compare` confirms a difference by a second one (see
`numerics.values.Method`). `precisions` are the bits to try in turn. With `where_defined`, a point
at which one side is undefined lies outside the claim and does not refute it.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import reduce
from itertools import product, takewhile

import sympy as sp
from flint import arb, ctx, fmpq

from sharpen_sym.numerics.arithmetic import QUICK, is_special
from sharpen_sym.numerics.evaluate import HOLDS_FOR, difference, evaluate, signs
from sharpen_sym.numerics.integrals import is_estimated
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
from sharpen_sym.numerics.work import SECOND, attempt, spend, spent
from sharpen_sym.symbolic import written
from sharpen_sym.symbolic.nodes import Approx, Root, Rounded

FEWEST_BITS = 33  # agreement to fewer than ten digits counts for nothing
_MOST_CELLS = 64  # into which the box of rounded numbers is cut
_MOST_NUMBERS_FOR_CORNERS = 8  # with more rounded numbers, only the centre of the box is used
_SECONDS_TO_CONFIRM = 1.5
_LARGE_DIFFERENCE = 2**16  # times the sum of the sides' radii
_CLEAR_OF_ZERO = 2**8  # A side has digits if it is this many times the radius of the difference.
_ROUGH_PRECISIONS = (48,)  # enough bits for the second method to confirm most differences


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
    """The outcome at one point, and the values of the two sides there."""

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
        """Why the comparison settled nothing, in words for the user."""
        failures = [side for side in (self.left, self.right) if isinstance(side, NoValue)]
        failures.sort(key=lambda failure: isinstance(failure, Undefined))
        return str(failures[0]) if failures else "the sides could not be told apart or shown equal"


def compare(
    relation: sp.Basic, point: Point, precisions: Sequence[int], where_defined: bool
) -> Comparison:
    """Compare the sides. An estimated difference counts only if a second method finds it too."""
    first = compare_by_first_method(relation, point, precisions, where_defined)
    if first.outcome is not Outcome.DIFFER or not first.point.method.estimated:
        return first
    # Try a rough confirmation, then a full one, then SymPy's closed form. A rough one may confirm
    # the difference, but may not overrule it.
    for second_precisions, by_sympy in (
        (_ROUGH_PRECISIONS, False),
        (precisions, False),
        (precisions, True),
    ):
        other = Point(point.values, point.data, Method(second=True, by_sympy=by_sympy))
        with attempt(_SECONDS_TO_CONFIRM):
            second = _compare_until_settled(relation, other, second_precisions, where_defined)
            if (
                second.refutes
                and _are_consistent(first.left, second.left)
                and _are_consistent(first.right, second.right)
            ):
                return replace(first, point=other)
            # A bound outranks an estimate, which may have missed a peak.
            if second.refutes and not other.method.fallible:
                return second
            if (
                second.agrees
                and second_precisions is precisions
                and not (other.method.fallible and _is_large_difference(first))
            ):
                return second
    return disputed(point)


def compare_by_first_method(
    relation: sp.Basic, point: Point, precisions: Sequence[int], where_defined: bool
) -> Comparison:
    """Compare by the first method alone. An estimated difference is not confirmed."""
    found = _compare_until_settled(
        relation, Point(point.values, point.data), precisions, where_defined
    )
    if found.refutes and found.point.method.estimated and not _is_large_difference(found):
        return _compare_until_settled(
            relation, found.point, [bits + 32 for bits in precisions], where_defined
        )
    return found


def recheck_agreement(relation: sp.Basic, agreeing: Comparison) -> Comparison:
    """Check an agreement by the second method, in case the estimate has missed a peak."""
    other = Point(agreeing.point.values, agreeing.point.data, Method(second=True))
    if relation.has(sp.Limit, sp.Derivative):
        return agreeing
    second = _compare_until_settled(relation, other, _ROUGH_PRECISIONS, where_defined=True)
    if not second.refutes:
        return agreeing
    return disputed(other) if other.method.fallible else second


def check_roots(relation: sp.Basic, found: Comparison) -> Comparison:
    """Weaken the comparison if an equation in it has, or may have, a second root.

    The value of a `Root` is enclosed by one change of sign, which does not rule out another.
    """
    if not (found.agrees or found.refutes):
        return found
    try:
        if has_only_single_roots(relation, found.point):
            return found
    except SeveralRoots as failure:
        return disputed(found.point, str(failure))
    found.point.method.unsure_root = True
    return replace(found, outcome=Outcome.AGREE) if found.agrees else found


def _is_large_difference(found: Comparison) -> bool:
    """Whether the sides differ by more than an estimate that is too sure of its last digits."""
    if isinstance(found.left, NoValue) or isinstance(found.right, NoValue):
        return True
    left, right = ball(found.left), ball(found.right)
    return not abs(left - right) < (left.rad() + right.rad()) * _LARGE_DIFFERENCE


def disputed(
    point: Point, why: str = "one method found a difference that a second did not confirm"
) -> Comparison:
    """Return a comparison that neither supports nor refutes the claim, for this reason."""
    failure = Unsettled(why)
    return Comparison(Outcome.DISPUTED, point, failure, failure)


def _are_consistent(first: Value | NoValue, second: Value | NoValue) -> bool:
    """Whether two methods' results for one side overlap, or are both undefined."""
    if isinstance(first, NoValue) or isinstance(second, NoValue):
        return isinstance(first, Undefined) and isinstance(second, Undefined)
    return bool(ball(first).overlaps(ball(second)))


def side_value(side: sp.Expr, point: Point) -> Value | NoValue:
    """Return the value, or the exception that says why there is none. `Unsupported` is raised."""
    try:
        return evaluate(side, point)
    except Unsupported:
        raise
    except NoValue as failure:
        return failure


def _compare_until_settled(
    relation: sp.Basic, point: Point, precisions: Sequence[int], where_defined: bool
) -> Comparison:
    """Compare by the point's own method, at each precision until the outcome is clear."""
    spend(60)
    radii: list[arb] = []  # of the difference of the sides, at each precision so far
    centred = relation
    if isinstance(relation, Approx):
        centred = written.substitute(relation, {n: n.centre for n in relation.atoms(Rounded)})
    for precision in precisions:
        with ctx.workprec(precision):
            left, right = (side_value(side, point) for side in centred.args)
            lacks_value = isinstance(left, NoValue) or isinstance(right, NoValue)
            outcome, bits = Outcome.UNSETTLED, None
            if lacks_value:
                outcome = _outcome_without_value(relation, left, right, where_defined)
            elif isinstance(relation, Approx):
                outcome = _outcome_with_rounding(relation, point, (left, right))
            else:
                gap = difference(left, right)
                possible, allowed = signs(gap), HOLDS_FOR[relation.func]
                if not possible & allowed:
                    outcome = Outcome.DIFFER
                elif possible <= allowed:
                    outcome = Outcome.AGREE if point.method.estimated else Outcome.CERTAIN
                elif 0 not in allowed:
                    outcome = Outcome.TOO_CLOSE
                else:
                    radii.append(ball(gap).rad())
                    is_last = precision == precisions[-1]
                    bits = _bits_of_agreement(left, right, radii, is_last)
                    if bits >= (FEWEST_BITS if is_last else precisions[0] // 2):
                        outcome = Outcome.AGREE
        if outcome not in (Outcome.UNSETTLED, Outcome.TOO_CLOSE):
            break
        if point.method.estimated and lacks_value:
            break
    return Comparison(outcome, point, left, right, bits)


def _bits_of_agreement(left: Value, right: Value, radii: list[arb], is_last: bool) -> int:
    """Return to how many bits the sides agree, given that their difference may be zero."""
    size = max(ball(left).abs_lower(), ball(right).abs_lower())
    if size > radii[-1] * _CLEAR_OF_ZERO:
        return _log2(size / radii[-1])
    # Sides that look like zero have no digits, so their balls must shrink instead.
    return _log2(radii[0] / radii[-1]) if is_last else 0


def _log2(ratio: arb) -> int:
    return int(min(float(ratio.mid().log_base(2)), ctx.prec)) if ratio > 1 else 0


def _outcome_without_value(
    relation: sp.Basic, left: Value | NoValue, right: Value | NoValue, where_defined: bool
) -> Outcome:
    """Return the outcome when at least one side has no finite value."""
    sides = (left, right)
    if where_defined and any(type(side) is Undefined for side in sides):
        return Outcome.OUTSIDE
    if any(isinstance(side, SeveralRoots) for side in sides) and not where_defined:
        return Outcome.DISPUTED
    if any(isinstance(side, Unsettled) for side in sides):
        return Outcome.UNSETTLED
    return _outcome_if_undefined(relation, left, right, where_defined)


def _outcome_if_undefined(
    relation: sp.Basic, left: Value | NoValue, right: Value | NoValue, where_defined: bool
) -> Outcome:
    """Return the outcome when a side is certainly infinite or undefined, and none is unsettled."""
    sides = (left, right)
    infinities = [_sign_of_infinity(side) for side in sides]
    states_infinity = any(side in (sp.oo, -sp.oo) for side in relation.args)
    if all(map(_is_extended_real, sides)) and not isinstance(relation, Approx):
        if int(sp.sign(infinities[0] - infinities[1])) not in HOLDS_FOR[relation.func]:
            return Outcome.DIFFER
        # Two integrals that both diverge say nothing about each other.
        return Outcome.AGREE if states_infinity or not all(infinities) else Outcome.OUTSIDE
    if all(isinstance(side, Undefined) for side in sides):
        both_diverge = isinstance(left, Divergent) and isinstance(right, Divergent)
        return Outcome.DIFFER if states_infinity and both_diverge else Outcome.OUTSIDE
    return Outcome.OUTSIDE if where_defined and not any(infinities) else Outcome.DIFFER


def _sign_of_infinity(side: Value | NoValue) -> int:
    """Return 1 for +∞, -1 for -∞, and 0 for anything else."""
    return side.sign if isinstance(side, Divergent) else 0


def _is_extended_real(side: Value | NoValue) -> bool:
    """Whether it is a number, +∞ or -∞."""
    return _sign_of_infinity(side) != 0 or not isinstance(side, NoValue)


def _outcome_with_rounding(relation: Approx, point: Point, centres: tuple[Value, Value]) -> Outcome:
    """Judge ≈: the sides must meet for some values that round to the printed numbers."""

    def values(corners: bool) -> list[list[Value]]:
        pairs = zip(relation.args, centres, strict=True)
        return [[centre, *_values_over_rounding(side, point, corners)] for side, centre in pairs]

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


def _values_over_rounding(side: sp.Expr, point: Point, corners: bool) -> Iterator[Value]:
    """Evaluate the side at the corners of its rounded numbers' box, or on cells that fill it."""
    numbers = sorted(side.atoms(Rounded), key=str)
    if not numbers:
        return
    body = written.substitute(side, {number: sp.Symbol(f"~{number}") for number in numbers})
    # An offset is in units of the radius, from -1 to 1.
    if corners:
        offsets = [fmpq(-1), fmpq(1)] if len(numbers) <= _MOST_NUMBERS_FOR_CORNERS else [fmpq(0)]
    else:
        count = int(_MOST_CELLS ** (1 / max(1, len(numbers))))
        offsets = [(2 * k + 1 - count + arb(0, 1)) / count for k in range(count)]
    for chosen in product(offsets, repeat=len(numbers)):
        at = point
        for number, offset in zip(numbers, chosen, strict=True):
            value = evaluate(number.centre, at) + offset * evaluate(number.radius, at)
            at = at.where(f"~{number}", value)
        yield evaluate(body, at)


# How many digits and points a claim can afford, by what it costs to evaluate.

_WORK_FOR_HARD_POINTS = 1.5 * SECOND


@dataclass(frozen=True)
class Effort:
    deep: tuple[int, ...]  # the precisions to try in turn at one point, in bits
    usual: tuple[int, ...]  # and at all the others
    points: int  # how many hard points may follow the first three
    edge_exponent: int  # the edge points go up to this power of ten
    search_exponent: int  # and a search goes up to this one


def seconds_per_search(cost_of_a_point: float) -> float:
    """Return the nominal seconds that one of the searches may take."""
    return min(max(20 * cost_of_a_point / SECOND, 0.04), 0.15)


def while_affordable(points: Iterable[Point], cost_of_a_point: float) -> Iterator[Point]:
    """Yield points until the work for them is spent. A point that is begun is never dropped."""
    stop = spent() + _WORK_FOR_HARD_POINTS - 3 * cost_of_a_point
    return takewhile(lambda point: spent() < stop, points)


def effort_for(relation: sp.Basic) -> Effort:
    """Choose by the costliest part: a multiple integral, an estimate or root, or neither."""
    # A claim that spells out many digits may be wrong only in the last of them.
    numbers = [*relation.atoms(sp.Rational), *(n.centre for n in relation.atoms(Rounded))]
    constant_bits = max((max(abs(n.p), n.q).bit_length() for n in numbers), default=0)
    special = [call for call in relation.atoms(sp.Function) if is_special(call.func)]
    quick = all(isinstance(call, QUICK) for call in special)
    # The numbers below trade time against reach. More bits show a smaller difference, and more
    # points or larger exponents find a rarer counterexample.
    integrals = relation.atoms(sp.Integral)
    if any(each.function.has(sp.Integral) or len(each.limits) > 1 for each in integrals):
        return Effort((96, 144), (96, 144), points=1, edge_exponent=2, search_exponent=2)
    if is_estimated(relation) or relation.has(Root):
        usual = 80 + min(constant_bits, 300)
        if isinstance(relation, Approx):
            deep = usual
        elif written.names(relation):
            deep = usual + 56
        else:
            deep = usual + 120
        return Effort(
            (deep, deep + 64),
            (usual, usual + 64),
            points=24,
            edge_exponent=2,
            search_exponent=6 if quick else 3,
        )
    bits = 192 + 2 * min(constant_bits, 4_000)
    exponent = 40 if quick else 3
    return Effort(
        deep=(5 * bits, 20 * bits, 80 * bits) if special else (8_000 + bits, 32_000 + bits),
        usual=(bits, 4 * bits),
        points=400,
        edge_exponent=exponent,
        search_exponent=exponent,
    )
