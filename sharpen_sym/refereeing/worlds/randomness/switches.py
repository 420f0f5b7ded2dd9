"""Where the integrand of a mean jumps or bends, so that its integral can be split there."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import combinations, pairwise

from flint import arb

from sharpen_sym.precise.values import NoValue
from sharpen_sym.refereeing.symbols import terms as t
from sharpen_sym.refereeing.symbols.terms import Term
from sharpen_sym.refereeing.worlds.evaluation import Needed
from sharpen_sym.refereeing.worlds.frame import Frame
from sharpen_sym.refereeing.worlds.randomness import named

_SPREADS = (0.5, 1, 2, 4, 16, 1e3, 1e9)  # Signs are compared so far to each side of the centre.
_HALVINGS = 80


def switches(frame: Frame, body: Term, pdf: Term) -> list[arb]:
    """The values of the law's variable at which a condition, |·|, max or min changes sides."""
    setting, variable = frame.world.setting, pdf.args[0]
    law, low, high = named.support(frame, pdf)
    gaps = [gap for part in setting.unfolded(body) for gap in _gaps(part)]
    gaps = [gap for gap in gaps if variable.stem in setting.reach(gap)]
    if law.discrete or not gaps:
        return []
    centre, spread = map(frame.number, law.bulk)
    grid = [centre + side * distance * spread for distance in _SPREADS for side in (-1, 1)]
    grid += [centre, arb(0), low + spread * 1e-30, high - spread * 1e-30]
    found: list[arb] = []
    # Inner parts come first: |X - a| < b has its two ends to either side of a.
    for gap in sorted(gaps, key=lambda each: len([*each.walk()])):

        def value(x: arb, gap: Term = gap) -> arb:
            return frame.where(variable, x).number(gap)

        points = sorted(x.mid() for x in (*grid, *found) if low < x < high)
        with suppress(Needed):  # It depends on a variable that is drawn later, and is split then.
            found += _zeros(value, points)
    return found


def _gaps(part: Term) -> list[Term]:
    if part.name in ("bars", "sgn"):
        return [*part.args]
    if part.name in ("max", "min") and type(part) is t.Builtin:
        return [t.minus(one, other) for one, other in combinations(part.args, 2)]
    if type(part) is t.Test and part.name in "<≤>≥":
        return [t.minus(*part.args)]
    return []


def _zeros(f: Callable[[arb], arb], points: list[arb]) -> Iterator[arb]:
    values = []
    for x in points:
        with suppress(NoValue):
            values.append((x, f(x)))
    for (left, before), (right, after) in pairwise(values):
        if before.contains(0) != after.contains(0):
            yield left if before.contains(0) else right
        elif before * after < 0:
            with suppress(NoValue):
                yield _zero_between(f, left, before, right, after)


def _zero_between(f: Callable[[arb], arb], left: arb, before: arb, right: arb, after: arb) -> arb:
    secant = left + (right - left) * before / (before - after)
    if f(secant).contains(0):  # Most are linear.
        return secant.mid()
    for _ in range(_HALVINGS):
        middle = ((left + right) / 2).mid()
        if f(middle) * before > 0:
            left = middle
        else:
            right = middle
    return left
