"""Compare the sides of a lone claim in one world, where a moment may not exist.

A side with such a moment counts as infinite or undefined. In a document it only has no value, for
there the words may bound the parameters.
"""

from flint import arb

from sharpen_sym.checking.worlds.balls import Quantity
from sharpen_sym.checking.worlds.frame import Frame
from sharpen_sym.checking.worlds.integrands import NoMoment, NotIntegrable, require_integrable
from sharpen_sym.expr import terms as t
from sharpen_sym.numerics.values import Divergent, NoValue, Undefined
from sharpen_sym.papers.steps.comparison import Margin, compare
from sharpen_sym.papers.steps.questions import Question

_HUGE = 2.0**200  # stands in for an infinite moment


def margin(frame: Frame, relation: Question, is_iterative: bool = False) -> Margin:
    """Compare the sides, or raise `NoValue` if the world cannot tell."""
    left, right = (side_value(frame, side) for side in (relation.left, relation.right))
    if isinstance(left, Divergent):
        if isinstance(right, Divergent):
            raise left
        return _without_moment(frame, relation, relation.left, left, right)
    if isinstance(right, Divergent):
        return _without_moment(frame, relation, relation.right, right, left)
    return compare(frame, relation.sign, left, right, is_iterative)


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
    frame: Frame, relation: Question, side: t.Term, missing: Divergent, other: Quantity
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
