"""Decide whether a relation holds in one world, and by how much: its *margin*.

A relation fails only if the gap between its sides is clearly beyond their errors. If it is not,
the world has no answer. A side with a moment that does not exist counts as infinite or undefined.
"""

from typing import NamedTuple

import numpy as np
from flint import arb, arb_mat

from sharpen_sym.checking.worlds import balls
from sharpen_sym.checking.worlds.balls import Quantity
from sharpen_sym.checking.worlds.frame import Frame
from sharpen_sym.checking.worlds.integrands import NoMoment, NotIntegrable, require_integrable
from sharpen_sym.expr import terms as t
from sharpen_sym.numerics.values import Divergent, NoValue, Undefined, Unsupported
from sharpen_sym.papers.claims.stipulations import Relation
from sharpen_sym.papers.steps.trials import equal

# Values that come from an iteration or an estimate must differ by this share to count as different.
_CLEAR = 1e-6
_CONVERGED = 1e-4  # An estimate with a larger error may have missed a peak.
_ERRORS = 100  # An estimate's error is itself estimated, so a gap must be so many times as large.
_HUGE = 2.0**200  # stands in for an infinite moment


class Margin(NamedTuple):
    holds: bool
    size: float = 1  # relative to the sides; the search makes it smaller


class Tied(Undefined):
    """The sides of a strict relation agree in all their digits, but are not exact."""


class ShapesDiffer(Exception):
    """The two sides of the relation have different shapes."""


def margin(frame: Frame, relation: Relation, is_iterative: bool = False) -> Margin:
    """Compare the sides, or raise `NoValue` if the world cannot tell."""
    left, right = (side_value(frame, side) for side in (relation.left, relation.right))
    if isinstance(left, Divergent):
        if isinstance(right, Divergent):
            raise left
        return _without_moment(frame, relation, relation.left, left, right)
    if isinstance(right, Divergent):
        return _without_moment(frame, relation, relation.right, right, left)
    return _compare(frame, relation, left, right, is_iterative)


def side_value(frame: Frame, side: t.Term) -> Quantity | Divergent:
    """The value, or else the moment that it lacks."""
    try:
        try:
            return frame.value(side)
        except Undefined:
            _require_integrable_parts(frame, side)
            raise
    except (NoMoment, NotIntegrable) as missing:
        return missing


def _require_integrable_parts(frame: Frame, term: t.Term) -> None:
    """Raise `NotIntegrable` for a missing moment that is written out as an integral or a series."""
    if isinstance(term, t.Plus | t.Times | t.Quotient):
        for arg in term.args:
            _require_integrable_parts(frame, arg)
    elif isinstance(term, t.Binder) and len(term.limits) > 1 and term.name in ("", "∑"):
        if not term.has(t.Density, t.Pdf):
            return
        low, high = map(frame.number, term.limits)
        ends = [(low, 1), (high, -1)] if type(term) is t.Integral else [(high, -1)]
        if low < high and (type(term) is t.Integral or not high.is_finite()):
            require_integrable(lambda x: frame.where(term.variable, x).number(term.body), ends)


def _without_moment(
    frame: Frame, relation: Relation, side: t.Term, missing: Divergent, other: Quantity
) -> Margin:
    """The margin if `side` lacks a moment. An inequality may still hold, as ∞ ≥ 1 does."""
    growth = _growth(frame, side, missing) if isinstance(missing, NoMoment) else None
    if growth is not None and growth.contains(0):  # as in 0·Var(X)
        raise missing
    if isinstance(other, arb) and not other.is_finite():  # as in E[X²] = ∞ and E[X²] < ∞
        if growth is None or not abs(growth) > 1 or not missing.sign:
            raise missing
        if growth * other > 0:
            return Margin(relation.sign in "=≤≥")
    if relation.sign == "=" or not missing.sign:
        return Margin(False)
    # The side may have a finite limit, as 1/Var(X) has.
    if growth is None or not abs(growth) > 1 or relation.sign == "≠":
        raise missing
    is_larger_side = (side is relation.left) == (relation.sign in ">≥≻⪰")
    return Margin(is_larger_side == (growth > 0))


def _growth(frame: Frame, side: t.Term, missing: NoMoment) -> arb | None:
    """How much the side gains as a huge number, put in for the moment, grows further."""
    values = []
    for stand_in in (_HUGE, _HUGE**2):
        world = frame.world.again(frame.world.work)
        world.drawn |= frame.world.drawn
        world.root.memo[missing.moment] = arb((missing.sign or 1) * stand_in)
        try:
            values.append(world.root.number(side))
        except NoValue:
            return None
    return values[1] - values[0]


def _estimates_differ(left: Quantity, right: Quantity, gap: Quantity) -> bool:
    """Whether they differ by more than their errors could explain."""
    sides, size = (left, right), balls.magnitude(gap)
    if any(balls.radius(x) > _CONVERGED * balls.magnitude(x) + _CLEAR / 10 for x in sides):
        return False
    if size < _ERRORS * balls.radius(gap):
        return False
    scale = balls.magnitude(left) + balls.magnitude(right)
    # Two tiny chances can be told apart, if each is known to many digits.
    are_sharp = all(balls.radius(x) < _CLEAR * balls.magnitude(x) for x in sides)
    return bool(size >= _CLEAR * (1 + scale) or (are_sharp and size >= _CONVERGED * scale))


def _compare(
    frame: Frame, relation: Relation, left: Quantity, right: Quantity, is_iterative: bool
) -> Margin:
    gap = _gap(relation.sign, left, right)
    scale = balls.magnitude(left) + balls.magnitude(right)
    if is_iterative:
        is_faint = balls.magnitude(gap) < _CLEAR * (1 + scale)
    else:
        is_faint = frame.world.estimated and not _estimates_differ(left, right, gap)
    is_zero = all(each.is_zero() for each in balls.entries(gap))
    if relation.sign == "=":
        holds, size, surely_fails = equal(left, right), scale, not is_faint
    elif relation.sign == "≠":
        holds, size = not equal(left, right), balls.magnitude(gap)
        surely_fails = is_zero and not is_faint
    else:
        (size,) = balls.entries(gap)
        is_strict = relation.sign in "<>≺≻"
        holds = size > 0 or (not is_strict and size.contains(0) and equal(size + scale, scale))
        surely_fails = (size < 0 and not is_faint) or is_zero
    if not (holds or surely_fails):
        is_tied = not frame.world.estimated and relation.sign in "<>≺≻≠" and equal(left, right)
        failure = Tied if is_tied else Undefined
        raise failure("the sides are too close to tell apart")
    return Margin(bool(holds), _relative(size, scale, frame, relation))


def _gap(sign: str, left: Quantity, right: Quantity) -> Quantity:
    """The difference of the sides. For an inequality it is a number, positive where that holds."""
    larger, smaller = (right, left) if sign in "<≤≺⪯" else (left, right)
    try:
        gap = balls.subtract(larger, smaller)
    except balls.Misfit:
        raise ShapesDiffer("the two sides differ in shape") from None
    if sign in "=≠" or not isinstance(gap, arb_mat):
        return gap
    if sign not in "≺⪯≻⪰":
        raise Unsupported("matrices have two orders: write ⪰ for the one by definiteness")
    return _least_form(balls.square(gap))


def _relative(size: arb, scale: arb, frame: Frame, relation: Relation) -> float:
    if t.ZERO in (relation.left, relation.right) or not scale > 0:
        # Beside zero, only the parts of the other side can say how small it is.
        scale = max(map(balls.magnitude, frame.memo.values()))
    return float(size / scale) if scale > 0 else 1


def _least_form(matrix: arb_mat) -> Quantity:
    """v'Mv for the unit vector v that makes it least, to rounding."""
    if not (largest := balls.magnitude(matrix)) > 0:
        return matrix[0, 0]
    entries = np.array([[float(entry / largest) for entry in row] for row in matrix.tolist()])
    _, eigenvectors = np.linalg.eigh(entries + entries.T)
    v = arb_mat([[float(each)] for each in eigenvectors[:, 0]])
    form = (v.transpose() * matrix * v)[0, 0]
    # In a singular matrix, rounding v leaves a tiny positive form.
    return form if form < 0 or form > largest * 1e-20 else arb(0, largest * 1e-20)
