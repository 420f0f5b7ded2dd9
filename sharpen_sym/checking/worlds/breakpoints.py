"""Where the integrand of a mean jumps or bends, so that its integral can be split there."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import combinations, pairwise

from flint import arb

from sharpen_sym.checking.worlds import named_variables
from sharpen_sym.checking.worlds.evaluation import Needed
from sharpen_sym.checking.worlds.frame import Frame
from sharpen_sym.expr import terms as t
from sharpen_sym.expr.terms import Term
from sharpen_sym.numerics.values import NoValue

_SPREADS = (0.5, 1, 2, 4, 16, 1e3, 1e9)  # Signs are compared so far to each side of the centre.
_HALVINGS = 80
_STEEP = 8  # If a function's argument changes by more in one spread, its features are narrow.


def switches(frame: Frame, body: Term, pdf: Term) -> list[arb]:
    """The values of the law's variable at which the body jumps, bends or may have a narrow peak."""
    setting, variable = frame.world.setting, pdf.args[0]
    law, low, high = named_variables.support(frame, pdf)
    parts = [part for part in setting.unfolded(body) if variable.stem in setting.reach(part)]
    gaps = [gap for part in parts for gap in _gaps(part)]
    arguments = [arg for part in parts if type(part) in (t.Builtin, t.Power) for arg in part.args]
    watched = [each for each in dict.fromkeys([*gaps, *arguments]) if each in gaps or each in parts]
    if law.discrete or not watched:
        return []
    centre, spread = map(frame.number, law.bulk)
    grid = [centre + side * distance * spread for distance in _SPREADS for side in (-1, 1)]
    grid += [centre, arb(0), low + spread * 1e-30, high - spread * 1e-30]
    found: list[arb] = []
    # Inner parts come first: |X - a| < b has its two ends to either side of a.
    for term in sorted(watched, key=lambda each: len([*each.walk()])):

        def value(x: arb, term: Term = term) -> arb:
            return frame.where(variable, x).number(term)

        points = sorted(x.mid() for x in grid if low < x < high)
        # It may depend on a variable that is drawn later, and is split then.
        with suppress(Needed, NoValue):
            for zero in _zeros(value, points):
                grid.append(zero)
                step = spread if zero + spread < high else (high - zero) / 2
                if term in gaps or abs(value(zero + step)) > _STEEP:
                    found.append(zero)
    return found


def _gaps(part: Term) -> list[Term]:
    """The terms at whose zeros it switches."""
    if part.name in ("bars", "sgn"):
        return [*part.args]
    if part.name in ("max", "min") and type(part) is t.Builtin:
        return [t.minus(one, other) for one, other in combinations(part.args, 2)]
    if type(part) is t.Indicator and part.name in "<≤>≥":
        return [t.minus(*part.args)]
    return []


def _is_zero(value: arb) -> bool:
    return bool(abs(value) < 1e-60)


def _zeros(f: Callable[[arb], arb], points: list[arb]) -> Iterator[arb]:
    values = []
    for x in points:
        with suppress(NoValue):
            values.append((x, f(x)))
    for (left, before), (right, after) in pairwise(values):
        if _is_zero(before) != _is_zero(after):
            yield left if _is_zero(before) else right
        elif before * after < 0:
            with suppress(NoValue):
                yield _zero_between(f, left, before, right, after)


def _zero_between(f: Callable[[arb], arb], left: arb, before: arb, right: arb, after: arb) -> arb:
    secant = left + (right - left) * before / (before - after)
    if _is_zero(f(secant)):  # Most are linear.
        return secant.mid()
    for _ in range(_HALVINGS):
        middle = ((left + right) / 2).mid()
        if f(middle) * before > 0:
            left = middle
        else:
            right = middle
    return left
