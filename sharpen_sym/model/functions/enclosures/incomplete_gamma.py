"""Enclose the tails and quantiles of the gamma law, also at shapes where Arb's own give up."""

from functools import cache

from flint import acb, arb, ctx, fmpq, fmpq_poly

from sharpen_sym.model.functions.stable import scaled_erfc

_MOST_STEPS, _LARGE_SHAPE, _TERMS = 14, 2_048, 8


def _front(a: arb, x: arb) -> arb:
    return (a * x.log() - x - a.lgamma()).exp()


def gamma_tail(a: arb, x: arb, side: int) -> arb:
    """The share below x if `side` is -1, and above x if it is 1."""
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
