"""Enclose the regularised incomplete beta function. Arb's own can take minutes at large a or b."""

from math import inf

from flint import acb, arb, ctx

_FEWEST_TERMS, _MOST_TERMS_PER_BIT = 4, 40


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
    counts = [_terms_needed(a, b, x), _terms_needed(b, a, y)]
    # The slower series still bounds a tail that is too small for the other to see.
    lower, upper = (n if n == min(counts) < inf else _FEWEST_TERMS for n in counts)
    found = [front * _series(a, b, x, lower), 1 - front * _series(b, a, y, upper)]
    return min((ball for ball in found if ball.is_finite()), key=arb.rad, default=arb.nan())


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
