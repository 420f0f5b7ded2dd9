"""Compare two values in a world: whether a relation holds, and by how much.

A relation fails only if the gap between its sides is clearly beyond their errors, and holds only if
those errors are small. Otherwise the world has no answer.
"""

from typing import NamedTuple

import numpy as np
from flint import arb, arb_mat

from sharpen_sym.checking.worlds import balls
from sharpen_sym.checking.worlds.balls import Quantity
from sharpen_sym.checking.worlds.frame import Frame
from sharpen_sym.numerics.values import Undefined, Unsupported

# Balls that overlap agree only if they are narrow enough to have shown a difference.
_SHARPNESS = 1e-5  # relative to the sides
_WIDEST_BESIDE_ZERO = 1e-7  # absolute, if one side is exactly 0
_WIDEST_ANYWHERE = 1e-14  # absolute
# Values that come from an iteration or an estimate must differ by this share to count as different.
_CLEAR = 1e-6
_CONVERGED = 1e-4  # An estimate with a larger error may have missed a peak.
_ERRORS = 100  # An estimate's error is itself estimated, so a gap must be so many times as large.


class Margin(NamedTuple):
    holds: bool
    size: float = 1  # relative to the sides; the search makes it smaller


class Tied(Undefined):
    """The sides of a strict relation agree in all their digits, but are not exact."""


class ShapesDiffer(Exception):
    """The two sides of the relation have different shapes."""


class TooWide(Undefined):
    """The balls overlap, but are too wide to show that the values are equal."""


def equal(left: Quantity, right: Quantity) -> bool:
    """Whether two values agree. Raises `TooWide` if the balls are too wide to tell."""
    gap = balls.subtract(left, right)
    if not all(each.contains(0) for each in balls.entries(gap)):
        return False
    scale = balls.magnitude(left) + balls.magnitude(right)
    is_zero = any(all(each.is_zero() for each in balls.entries(side)) for side in (left, right))
    widest = _WIDEST_BESIDE_ZERO if is_zero else _WIDEST_ANYWHERE
    if balls.radius(gap) <= _SHARPNESS * scale or balls.radius(gap) < widest:
        return True
    raise TooWide("the values are too uncertain to compare")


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


def compare(
    frame: Frame, sign: str, left: Quantity, right: Quantity, is_iterative: bool = False
) -> Margin:
    """Compare the values of the sides. Raises `NoValue` if their errors leave it open."""
    gap = _gap(sign, left, right)
    scale = balls.magnitude(left) + balls.magnitude(right)
    if is_iterative:
        is_faint = balls.magnitude(gap) < _CLEAR * (1 + scale)
    else:
        is_faint = frame.world.estimated and not _estimates_differ(left, right, gap)
    is_zero = all(each.is_zero() for each in balls.entries(gap))
    if sign == "=":
        holds, size, surely_fails = equal(left, right), scale, not is_faint
    elif sign == "≠":
        holds, size = not equal(left, right), balls.magnitude(gap)
        surely_fails = is_zero and not is_faint
    else:
        (size,) = balls.entries(gap)
        is_strict = sign in "<>≺≻"
        holds = size > 0 or (not is_strict and size.contains(0) and equal(size + scale, scale))
        surely_fails = (size < 0 and not is_faint) or is_zero
    if not (holds or surely_fails):
        is_tied = not frame.world.estimated and sign in "<>≺≻≠" and equal(left, right)
        failure = Tied if is_tied else Undefined
        raise failure("the sides are too close to tell apart")
    return Margin(bool(holds), _relative(size, scale, frame, left, right))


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


def _relative(size: arb, scale: arb, frame: Frame, *sides: Quantity) -> float:
    if any(isinstance(side, arb) and side.is_zero() for side in sides) or not scale > 0:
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
