"""Enclose the regularised incomplete beta function. Arb's own can take minutes at large a or b."""

from functools import cache
from math import inf

from flint import acb, arb, ctx

_FEWEST_TERMS, _MOST_TERMS_PER_BIT = 4, 40
_NODES, _HUGE_SHAPE = 84, 2**32


def lower_beta(a: arb, b: arb, x: arb) -> arb:
    """I_x(a, b), by a series of positive terms for whichever tail converges first."""
    if not (a > 0 and b > 0 and 0 <= x <= 1):
        return arb.nan()
    if x == 0 or x == 1:
        return x
    if not 0 < x < 1:
        low, high = x.lower().max(0), x.upper().min(1)
        return lower_beta(a, b, low).union(lower_beta(a, b, high))
    y = 1 - x
    front = (a * x.log() + b * (-x).log1p() + (a + b).lgamma() - a.lgamma() - b.lgamma()).exp()
    small = front * (_by_gauss(a, b, x, y) if a * y > b * x else -_by_gauss(b, a, y, x))
    found = [small if a * y > b * x else 1 + small]
    if not (a + b > _HUGE_SHAPE and found[0].is_finite()):
        counts = [_terms_needed(a, b, x), _terms_needed(b, a, y)]
        # The slower series still bounds a tail that is too small for the other to see.
        lower, upper = (n if n == min(counts) < inf else _FEWEST_TERMS for n in counts)
        found += [front * _series(a, b, x, lower), 1 - front * _series(b, a, y, upper)]
    return min((ball for ball in found if ball.is_finite()), key=arb.rad, default=arb.nan())


def _by_gauss(a: arb, b: arb, x: arb, y: arb) -> arb:
    """What `_series` gives, at large shapes: the integral of exp(-a u) (y + x exp(-u))^-(a + b).

    Its logarithm is concave, with this slope and, within 12% for |u| < 1/10, this curvature. So it
    has fallen by 66 at `reach`, and is at most 190 on the ellipse that bounds Gauss's error.
    """
    slope, curvature = a * y - b * x, (a + b) * x * y
    reach = (150 / curvature).sqrt().mid()
    reach = min(reach, (66 / slope).mid()) if slope > 0 else reach
    if not (reach < 0.055 and abs(slope * reach) < 67 and slope * reach > -1):
        return arb.nan()
    total = arb(0, 2.0**-88)
    for node, weight in _gauss_rule():
        u = reach * node
        total += weight * (-a * u - (a + b) * (x * (-u).expm1()).log1p()).exp()
    return reach * total


@cache
def _gauss_rule() -> list[tuple[arb, arb]]:
    """Nodes with more digits than the largest shape can cancel, and weights, on [0, 1]."""
    with ctx.workprec(1_300):
        rule = [arb.legendre_p_root(_NODES, k, weight=True) for k in range(_NODES)]
        return [((1 + node) / 2, weight / 2) for node, weight in rule]


def _terms_needed(a: arb, b: arb, x: arb) -> float:
    """An estimate, from the ratio of two terms in the middle."""
    terms, bits = _FEWEST_TERMS, ctx.prec
    while terms < _MOST_TERMS_PER_BIT * bits:
        ratio = (x * (a + b + terms // 2) / (a + 1 + terms // 2)).mid()
        with ctx.workprec(64):
            if terms * ratio.log() < -0.7 * bits:
                return terms
        terms *= 2
    return inf


def _series(a: arb, b: arb, x: arb, terms: float) -> arb:
    """With `n`, Arb adds that many terms and a bound on the rest."""
    return acb(x).hypgeom([a + b, 1], [a + 1], n=int(terms)).real / a
