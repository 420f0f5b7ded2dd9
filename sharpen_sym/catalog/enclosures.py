"""Compute incomplete beta and gamma functions, gamma quantiles and scaled Bessel functions.

Arb's own are slow or give up on some arguments. Values are balls (`arb`): a midpoint and a radius.
`arb(0, r)` is 0 ± r, and NaN means that no value was found. A comparison of balls is true only if
it is certain. DLMF is NIST's Digital Library of Mathematical Functions.

- `lower_beta` takes the narrowest of a Gauss rule, for large shapes, and a series for each tail.
- `gamma_tail` uses Temme's expansion above `_LARGE_SHAPE`, and else a series or Arb's own.
- `gamma_quantile` takes Newton's steps, and then confirms that two points bracket the answer.
- `scaled_i` and `scaled_k` use Debye's expansion above `_LARGE_ORDER`, and else Arb's own.

Counts of a series' terms, `lost` bits and margins affect only the time and the width of the ball.
The radius of `_by_gauss` rests on `_NODES` and on its limits on `reach`, that of `_uniform_tail` on
`_LARGE_SHAPE` and `_TERMS`, and that of `_debye` on `_LARGE_ORDER` and its count of terms. Change
none of those without deriving the radius again.
"""

from functools import cache
from math import inf

from flint import acb, arb, arb_poly, ctx, fmpq, fmpq_poly

from sharpen_sym.catalog.stable import scaled_erfc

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


_MOST_STEPS, _LARGE_SHAPE, _TERMS = 14, 2_048, 8


def _front(a: arb, x: arb) -> arb:
    """x^a exp(-x) / Γ(a), which is x times the gamma density."""
    return (a * x.log() - x - a.lgamma()).exp()


def gamma_tail(a: arb, x: arb, side: int) -> arb:
    """The mass of Gamma(a, 1) below x if `side` is -1, and above x if it is 1."""
    if not a > 0:
        return arb.nan()
    if a > _LARGE_SHAPE and x > 0:
        return _uniform_tail(a, x, side)
    if not (arb(2) ** -1100 < a < 2 * _LARGE_SHAPE and 0 < x < 2 * a + ctx.prec):
        return (x.gamma_upper if side > 0 else x.gamma_lower)(a, regularized=1)
    # Here Arb's own may fall back on a quadrature that takes minutes.
    lost = 0 if side < 0 else 2 * int(float((x - a).max(arb(0)) - a.min(arb(1)).log()))
    with ctx.workprec(bits := ctx.prec + 30 + lost):
        terms = int(float(2 * x + (2 * bits * x).sqrt() + bits / (2 + 1 / x).log()))
        lower = _front(a, x) / a * acb(x).hypgeom([1], [a + 1], n=terms + 2).real
        return lower if side < 0 else 1 - lower


@cache
def _temme_polynomials() -> list[list[fmpq]]:
    """The part of each c_k that is a polynomial in a/(x - a), by DLMF 8.12.10."""
    w, found, stirling = fmpq_poly([0, 1]), [fmpq_poly([0, 1])], [fmpq(1)]
    for k in range(1, _TERMS):
        steps = (fmpq.bernoulli(j + 1) / (j + 1) * stirling[k - j] for j in range(1, k + 1))
        stirling.append(sum(steps, fmpq(0)) / k)
        found.append((-1) ** k * stirling[k] * w - w * w * (1 + w) * found[-1].derivative())
    return [polynomial.coeffs() for polynomial in found]


def _uniform_tail(a: arb, x: arb, side: int) -> arb:
    """By Temme's expansion (DLMF 8.12). The next term is under a hundredth of the radius."""
    size = int(float(a.log() / arb(2).log()))
    # Each c_k is smooth, but its formula cancels near x = a, so it is taken at an exact point.
    m = ((x - a) / a).mid()
    if abs(m) < (least := arb(2) ** -(size + 80)):
        m = least
    lost = max(0, -int(float(abs(m).log() / arb(2).log())))
    with ctx.workprec(ctx.prec + size + (2 * _TERMS + 1) * (lost + 2)):
        ratio = 1 + m if m > -0.5 else (x / a).mid()
        w, eta = 1 / (ratio - 1), m.sgn() * (2 * (ratio - 1 - ratio.log())).sqrt()
        rest = arb(0, 1) * (a**-_TERMS + abs((x / a / ratio).log())) / ratio.max(arb(1))
        pole = 1 / eta
        for k, coefficients in enumerate(_temme_polynomials()):
            part = arb(0)
            for coefficient in reversed(coefficients):
                part = part * w + coefficient
            rest += (part - pole) / a**k
            pole *= -(2 * k + 1) / (eta * eta)
        gap = (x - a) - a * (x / a).log()
        z = (x - a).sgn() * gap.nonnegative_part().sqrt()
        rest /= (2 * arb.pi() * a).sqrt()
    near = -1 if z < 0 else 1
    with ctx.workprec(ctx.prec + size):
        small = (scaled_erfc(near * z) / 2 + near * rest) * (-gap).exp()
    return small if side == near else 1 - small


def gamma_quantile(a: arb, p: arb, q: arb) -> arb:
    """The x with the share p below it and q = 1 - p above it."""
    from scipy import special

    if not (a > 0 and p > 0 and q > 0):
        return arb.nan()
    side, share = (-1, p) if p < q else (1, q)
    depth = -share.log()
    if (reach := (2 * a * depth).sqrt() + depth) < a * arb(2) ** -70:  # by Chernoff's bound
        return a + reach * arb(0, 1)
    guess = (special.gammaincinv if side < 0 else special.gammainccinv)(float(a), float(share))
    u = arb(guess).log() if guess > 1e-300 else (p.log() + (1 + a).lgamma()) / a
    if u < -ctx.prec and not guess > 1e-300:  # the leading term is all that there is to see
        return u.exp() * (1 + 2 * u.exp() * arb(0, 1))
    # The logarithm of either tail is concave in u, which suits Newton's method.
    margin = arb(2) ** -(ctx.prec * 5 // 8)
    for _ in range(_MOST_STEPS):
        tail = gamma_tail(a, x := u.exp().mid(), side)
        u = (x.log() + (step := side * (tail / share).log() * tail / _front(a, x))).mid()
        if not margin < step.mid() ** 2 * (1 + a + x) < 1e4:
            break
    for reach in (margin, arb(2) ** -72):
        low, high = ((u + way * reach).exp().mid() for way in (-1, 1))
        smaller, larger = (gamma_tail(a, x, side) for x in (high, low)[::side])
        if smaller < share < larger:
            return low.union(high)
    return arb.nan()


_LARGE_ORDER, _TERMS_OF_SCALED_BESSEL = 256, 12


def scaled_i(v: arb, x: arb) -> arb:
    """The Bessel function I_v(x), times exp(-|x|)."""
    if v > _LARGE_ORDER and x > 0:
        return _debye(v, x, 1) / arb.pi()
    return x.bessel_i(v, scaled=True) if x > 0 else x.bessel_i(v) * x.exp()


def scaled_k(v: arb, x: arb) -> arb:
    """The Bessel function K_v(x), times exp(x)."""
    return _debye(abs(v), x, -1) if abs(v) > _LARGE_ORDER and x > 0 else x.bessel_k(v, scaled=True)


@cache
def _polynomials() -> list[fmpq_poly]:
    """The polynomials U_k of Debye's expansion, by DLMF 10.41.9."""
    p, found = fmpq_poly([0, 1]), [fmpq_poly([1])]
    while len(found) < _TERMS_OF_SCALED_BESSEL:
        slope, area = found[-1].derivative(), ((1 - 5 * p * p) * found[-1]).integral()
        found.append(p * p * (1 - p * p) * slope * fmpq(1, 2) + area * fmpq(1, 8))
    return found


def _debye(v: arb, x: arb, side: int) -> arb:
    """Debye's expansion for a large order: of π `scaled_i` if `side` is 1, of `scaled_k` if -1.

    The ball's radius is far above Olver's bound, twice the variation of the next polynomial.
    """
    with ctx.workprec(ctx.prec + 40):
        radius = (v * v + x * x).sqrt()
        total = arb(0, 1_000)
        for polynomial in reversed(_polynomials()):
            total = arb_poly(polynomial)(v / radius) + total * side / v
        exponent = v * (v / (radius + x) - (v / x).asinh())
        return (side * exponent).exp() * (arb.pi() / (2 * radius)).sqrt() * total
