"""Integrate in a world, after finding whether the integrand diverges and where it has kinks.

`require_integrable` looks at the ends of the range. A *kink* is a point where the integrand jumps
or bends, and the quadrature is split there. `stated_kinks` reads kinks off the formula, and
`search_kinks` finds them numerically, across the mass of a distribution.

A *world* is a small seeded model that gives values to the symbols of a formula. A *term* is a
node of that formula. `frame.where(x, value).number(term)` evaluates a term with x set to a value.
`setting.reach(term)` holds the *stems* (symbols without indices) on which the term may depend.
The term named "bars" is |x|. Values are balls (`arb`), whose comparisons are true only if certain.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import combinations, pairwise

from flint import arb

from sharpen_sym.checking.worlds.distributions import Law
from sharpen_sym.checking.worlds.evaluation import NotDrawn
from sharpen_sym.checking.worlds.frame import Frame, World
from sharpen_sym.checking.worlds.setting import Setting
from sharpen_sym.expr import terms as t
from sharpen_sym.expr.terms import Term
from sharpen_sym.numerics.quadrature import estimate_between
from sharpen_sym.numerics.values import Divergent, NoValue, Undefined, Unsettled

# An end is approached to these powers of two, in equal steps.
_DEPTHS = (64, 82, 100)
_DEEPEST = 2**120  # where even a slow decay has won, if the arithmetic reaches so far
_SLACK = 1e-14  # 1/x diverges, though its lower-order terms may fall a little
_SPREADS = (0.5, 1, 2, 4, 16, 1e3, 1e9)  # Signs are compared so far to each side of the centre.
_HALVINGS = 80
_BITS, _ROUGH_BITS = 30, 10  # to which an integral is estimated
_STEEP = 8  # If a function's argument changes by more in one spread, its features are narrow.


class NotIntegrable(Divergent):
    """The integrand itself shows a divergence, and not a quadrature that fails to converge."""

    def __init__(self, sign: int) -> None:
        super().__init__("a moment does not exist", sign)


class NoMoment(Divergent):
    """The mean or covariance `moment` does not exist."""

    def __init__(self, moment: Term, sign: int) -> None:
        super().__init__("a moment does not exist", sign)
        self.moment = moment


def require_integrable(f: Callable[[arb], arb], ends: Sequence[tuple[arb, int]]) -> None:
    """Raise `NotIntegrable` if the integral of f diverges at one of the ends.

    Each end comes with the side from which it is approached: 1 from above, -1 from below.
    """
    signs = [sign for end, side in ends if (sign := _divergence(f, end, side)) is not None]
    if signs:
        raise NotIntegrable(signs[0] if len(set(signs)) == 1 else 0)


def _divergence(f: Callable[[arb], arb], end: arb, side: int) -> int | None:
    """The sign of the integral near this end if it is infinite, or 0 if it has none.

    The integral is infinite if each doubling of the approach adds no less than the last.
    `share` measures that. Near 0 it is x f(x): constant for 1/x, which diverges, and falling for
    1/√x, which does not. The result is None if no divergence is seen.
    """

    def share(distance: arb) -> arb:
        if end.is_finite():
            return f(end + side * distance) * distance
        return f(-side / distance) / distance

    shares: list[arb] = []
    for depth in _DEPTHS:
        try:
            shares.append(share(arb(2) ** -depth))
        except NotIntegrable as inner:
            return inner.sign
        except NoValue:
            return None
        if len(shares) > 1 and not _is_no_less(shares[-1], shares[-2]):
            return None
    first, second, third = shares
    # Growth that slows down may still turn into decay.
    diverges = _is_no_less(third / second, second / first)
    with suppress(NoValue):
        # The point is not exact, so that nothing takes it for an integer and writes it out.
        deepest = share(arb(2) ** -_DEEPEST / 3)
        diverges = _is_no_less(deepest, third) or (diverges and not abs(deepest) < abs(third) / 2)
    if not diverges:
        return None
    if first * second < 0 or second * third < 0:
        return 0
    return 1 if first > 0 else -1


def _is_no_less(one: arb, other: arb) -> bool:
    """Whether its absolute value is certainly no less than the other's."""
    return not other.contains(0) and bool(abs(one) > abs(other) * (1 - _SLACK))


def stated_kinks(frame: Frame, body: Term, variable: Term) -> list[arb]:
    """The values that the body compares the variable with, as in x < c, max(x, c) or |x - c|."""
    setting, found = frame.world.setting, list[Term]()
    for part in setting.unfolded(body):
        if (isinstance(part, t.Indicator) and part.name != "∈") or part.name in ("max", "min"):
            if variable in part.args:
                found += part.args
            if t.builtin("bars", variable) in part.args:
                found += [*part.args, *map(t.negated, part.args)]
        elif part.name == "bars" and variable in part.walk():
            found += [t.ZERO, *t.symbols(part)]
    varying = setting.random | {variable.stem}
    values = (frame.value(each) for each in found if setting.reach(each).isdisjoint(varying))
    return [value for value in values if isinstance(value, arb)]


def search_kinks(
    frame: Frame, body: Term, variable: Term, distribution: Law, low: arb, high: arb
) -> list[arb]:
    """The values of the variable at which the body jumps, bends or may have a narrow peak."""
    gaps, watched = _watched_terms(frame.world.setting, body, variable)
    if distribution.discrete or not watched:
        return []
    centre, spread = map(frame.number, distribution.bulk)
    grid = [centre + side * distance * spread for distance in _SPREADS for side in (-1, 1)]
    grid += [centre, arb(0), low + spread * 1e-30, high - spread * 1e-30]
    found: list[arb] = []
    for term in watched:

        def value(x: arb, term: Term = term) -> arb:
            return frame.where(variable, x).number(term)

        points = sorted(x.mid() for x in grid if low < x < high)
        # It may depend on a variable that is drawn later, and is split then.
        with suppress(NotDrawn, NoValue):
            for zero in _zeros(value, points):
                grid.append(zero)
                step = spread if zero + spread < high else (high - zero) / 2
                if term in gaps or abs(value(zero + step)) > _STEEP:
                    found.append(zero)
    return found


def _watched_terms(setting: Setting, body: Term, variable: Term) -> tuple[list[Term], list[Term]]:
    """The terms whose zeros are kinks; and those together with the arguments of functions.

    Inner terms come first: |X - a| < b has its two ends to either side of a.
    """
    parts = [part for part in setting.unfolded(body) if variable.stem in setting.reach(part)]
    gaps = [gap for part in parts for gap in _gaps(part)]
    functions = (part for part in parts if type(part) in (t.Builtin, t.Power))
    arguments = [arg for function in functions for arg in function.args if arg in parts]
    watched = dict.fromkeys([*gaps, *arguments])
    return gaps, sorted(watched, key=lambda term: len([*term.walk()]))


def _gaps(part: Term) -> list[Term]:
    """The terms at whose zeros this part has a kink."""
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


def integrate(
    world: World, f: Callable[[arb], arb], low: arb, high: arb, kinks: Sequence[arb]
) -> arb:
    """Estimate an integral, to the few digits that screen a step."""
    if low > high:
        return -integrate(world, f, high, low, kinks)
    inner = {float(kink): kink for kink in kinks if low < kink < high}
    ends = [low, *(inner[place] for place in sorted(inner)), high]
    try:
        return estimate_between(f, ends, _ROUGH_BITS if world.is_rough else _BITS)
    except Unsettled as failure:
        raise Undefined(str(failure)) from None
