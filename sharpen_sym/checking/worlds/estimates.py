"""Integrals and series of a function of one ball. An estimate of the error is in the radius."""

from collections.abc import Callable, Hashable, Sequence
from functools import cache
from itertools import count, pairwise

from flint import arb

from sharpen_sym.numerics.values import NoValue, Undefined, Unsettled

# It is given a point, and a key by which that point can be known again.
Integrand = Callable[[arb, Hashable], arb]

# By the number of infinite ends: the steps of 1/2 that come within 1e-50 of a finite one.
_REACH = (9, 10, 9)
_LEVELS = 7
_ACCURACY, _ROUGH = 1e-7, 1e-2
_NEGLIGIBLE = 1e-13
_MOST_TERMS = 600
_CELLS = 512


@cache
def _node(infinite_ends: int, u: float) -> tuple[arb, arb]:
    """The double-exponential point and weight on (0, 1), (0, ∞) or the whole line."""
    inner, slope = arb(u).sinh() * arb.pi() / 2, arb(u).cosh() * arb.pi() / 2
    if infinite_ends == 2:
        return inner.sinh().mid(), slope * inner.cosh()
    if infinite_ends == 1:
        return inner.exp().mid(), slope * inner.exp()
    return ((1 + inner.tanh()) / 2).mid(), slope / inner.cosh() ** 2 / 2


def integral(f: Integrand, low: arb, high: arb, kinks: Sequence[arb], is_rough: bool) -> arb:
    if low > high:
        return -integral(f, high, low, kinks, is_rough)
    inner = sorted({float(kink): kink for kink in kinks if low < kink < high}.items())
    ends = [low, *(kink for _, kink in inner), high]
    return sum(
        (_smooth(f, a, b, _ROUGH if is_rough else _ACCURACY) for a, b in pairwise(ends) if a < b),
        arb(0),
    )


def enclosure(f: Integrand, low: arb, high: arb) -> arb:
    """From bounds on equal cells: it has only a digit or two, but misses no peak."""
    width = (high - low) / _CELLS
    cells = (low + width * arb(k + 0.5, 0.5) for k in range(_CELLS))
    return width * sum((f(cell, None) for cell in cells), arb(0))


def stand_in(f: Integrand, low: arb, high: arb) -> arb:
    """Two terms of the integral's sum: linear as it is, and no symmetry makes them cancel."""
    term = _terms(f, low, high)
    return term(-0.5) + term(0.25)


def _infinite_ends(low: arb, high: arb) -> int:
    return [low.is_finite(), high.is_finite()].count(False)


def _terms(f: Integrand, low: arb, high: arb) -> Callable[[float], arb]:
    infinite_ends = _infinite_ends(low, high)
    origin, scale = (high, arb(-1)) if not low.is_finite() else (low, arb(1))
    origin, scale = {0: (low, high - low), 2: (arb(0), arb(1))}.get(infinite_ends, (origin, scale))
    name = tuple(end.mid().man_exp() if end.is_finite() else None for end in (low, high))

    def term(u: float) -> arb:
        point, weight = _node(infinite_ends, u)
        return f(origin + scale * point, (name, u)) * weight * abs(scale)

    return term


def _smooth(f: Integrand, low: arb, high: arb, accuracy: float) -> arb:
    term, infinite_ends = _terms(f, low, high), _infinite_ends(low, high)
    terms = {0.0: term(0.0)}
    for direction in (-0.5, 0.5):
        for u in (k * direction for k in range(1, _REACH[infinite_ends] + 1)):
            try:
                terms[u] = term(u)
            except NoValue:
                # Far out, a term that has become negligible may overflow in its parts.
                if abs(u) < 2:
                    raise
                break
            if (
                abs(u) >= 2
                and abs(terms[u]) < max(abs(each.mid()) for each in terms.values()) * _NEGLIGIBLE**2
            ):
                break
    total, step, error = sum(terms.values(), arb(0)) / 2, 0.5, arb(0)
    for level in range(_LEVELS):
        mass = sum((abs(each.mid()) for each in terms.values()), arb(0))
        if mass.is_zero():
            return total
        if not mass.is_finite():
            raise Undefined("an integral diverges")
        kept = [u for u, each in terms.items() if abs(each.mid()) > mass * _NEGLIGIBLE]
        first, last = max(min(kept) - step, min(terms)), min(max(kept) + step, max(terms))
        if not (tails := abs(terms[min(terms)]) + abs(terms[max(terms)])) < mass * _ACCURACY:
            raise Undefined("an integral diverges")
        new = {
            first + (k + 0.5) * step: term(first + (k + 0.5) * step)
            for k in range(round((last - first) / step))
        }
        terms |= new
        step /= 2
        refined = sum(terms.values(), arb(0)) * step
        error, total = abs(refined - total) + tails + mass * step * _NEGLIGIBLE * 100, refined
        if (level or accuracy == _ROUGH) and error.mid() < mass * step * accuracy:
            break
    else:
        # The samples may all lie on the far flank of a peak, where the error says nothing.
        if not error.mid() < mass * step * _ROUGH:
            raise Unsettled("an integral could not be estimated")
    return total + arb(0, error.upper())


def series(f: Integrand, first: int) -> arb:
    """To infinity, if the terms fall off at least geometrically."""
    total, quiet = arb(0), 0
    for k in count(first):
        term = f(arb(k), k)
        total += term
        quiet = quiet + 1 if abs(term) < abs(total) * _NEGLIGIBLE else 0
        if quiet == 5:
            return total + arb(0, abs(total).upper() * _NEGLIGIBLE * 1000)
        if k - first > 30 and abs(term) > 1e30 * (1 + abs(total - term)):
            raise Undefined("a series diverges")
        if k - first > _MOST_TERMS:
            break
    raise Undefined("a series does not converge quickly")
