"""Whether a relation holds in one world, and by how much."""

from typing import NamedTuple

import numpy as np
from flint import arb, arb_mat

from sharpen_sym.precise.values import Undefined, Unsupported
from sharpen_sym.refereeing.claims.framing.stipulations import Relation
from sharpen_sym.refereeing.trying.trials import equal
from sharpen_sym.refereeing.worlds import balls
from sharpen_sym.refereeing.worlds.balls import Quantity
from sharpen_sym.refereeing.worlds.frame import Frame

# Values that come from an iteration or an estimate must differ by this share to count as different.
_CLEAR = 1e-6


class Margin(NamedTuple):
    holds: bool
    size: float = 1  # relative to the sides; a hunt makes it smaller


class Tied(Undefined):
    """The sides of a strict relation agree in all their digits, but are not exact."""


class ShapesDiffer(Exception):
    pass


def margin(frame: Frame, relation: Relation, is_rough: bool = False) -> Margin:
    """Raises `NoValue` if the world cannot tell."""
    left, right = frame.value(relation.left), frame.value(relation.right)
    try:
        gap = (
            balls.subtract(right, left) if relation.sign in "<≤≺⪯" else balls.subtract(left, right)
        )
    except balls.Misfit:
        raise ShapesDiffer("the two sides differ in shape") from None
    scale = balls.magnitude(left) + balls.magnitude(right)
    if relation.sign in "≺⪯≻⪰" and isinstance(gap, arb_mat):
        gap = _least_form(balls.square(gap))
    elif relation.sign not in "=≠" and isinstance(gap, arb_mat):
        raise Unsupported("matrices have two orders: write ⪰ for the one by definiteness")
    is_faint = (is_rough or frame.world.estimated) and balls.magnitude(gap) < _CLEAR * (1 + scale)
    is_zero = all(each.is_zero() for each in balls.entries(gap))
    if relation.sign in "=≠":
        holds = equal(left, right) == (relation.sign == "=")
        size = balls.magnitude(gap) if relation.sign == "≠" else scale
        is_sure = not is_faint and (relation.sign == "=" or is_zero)
    else:
        (size,) = balls.entries(gap)
        is_strict = relation.sign in "<>≺≻"
        holds = size > 0 or (not is_strict and size.contains(0) and equal(size + scale, scale))
        is_sure = (size < 0 and not is_faint) or is_zero
    if not (holds or is_sure):
        is_tied = not frame.world.estimated and relation.sign in "<>≺≻≠" and equal(left, right)
        raise (Tied if is_tied else Undefined)("the sides are too close to tell apart")
    if not (balls.magnitude(left) > 0 and balls.magnitude(right) > 0):
        # Beside zero, only the parts of the other side can say how small it is.
        scale = max(map(balls.magnitude, frame.memo.values()))
    return Margin(bool(holds), float(size / scale) if scale > 0 else 1)


def _least_form(matrix: arb_mat) -> Quantity:
    """v'Mv for the unit vector v that makes it least, to rounding."""
    if not (largest := balls.magnitude(matrix)) > 0:
        return matrix[0, 0]
    entries = np.array([[float(entry / largest) for entry in row] for row in matrix.tolist()])
    least = np.linalg.eigh(entries + entries.T)[1][:, 0]
    v = arb_mat([[float(each)] for each in least])
    form = (v.transpose() * matrix * v)[0, 0]
    # In a singular matrix, rounding v leaves a tiny positive form.
    return form if form < 0 or form > largest * 1e-20 else arb(0, largest * 1e-20)
