"""Enclose exp(-|x|) I_v(x) and exp(x) K_v(x). Arb's own are slow, or give up, at large orders."""

from functools import cache

from flint import arb, arb_poly, ctx, fmpq, fmpq_poly

_LARGE_ORDER, _TERMS = 256, 12


def scaled_i(v: arb, x: arb) -> arb:
    if v > _LARGE_ORDER and x > 0:
        return _debye(v, x, 1) / arb.pi()
    return x.bessel_i(v, scaled=True) if x > 0 else x.bessel_i(v) * x.exp()


def scaled_k(v: arb, x: arb) -> arb:
    return _debye(abs(v), x, -1) if abs(v) > _LARGE_ORDER and x > 0 else x.bessel_k(v, scaled=True)


@cache
def _polynomials() -> list[fmpq_poly]:
    """By DLMF 10.41.9."""
    p, found = fmpq_poly([0, 1]), [fmpq_poly([1])]
    while len(found) < _TERMS:
        slope, area = found[-1].derivative(), ((1 - 5 * p * p) * found[-1]).integral()
        found.append(p * p * (1 - p * p) * slope * fmpq(1, 2) + area * fmpq(1, 8))
    return found


def _debye(v: arb, x: arb, side: int) -> arb:
    """The radius is far above Olver's bound, twice the variation of the next polynomial."""
    with ctx.workprec(ctx.prec + 40):
        radius = (v * v + x * x).sqrt()
        total = arb(0, 1_000)
        for polynomial in reversed(_polynomials()):
            total = arb_poly(polynomial)(v / radius) + total * side / v
        exponent = v * (v / (radius + x) - (v / x).asinh())
        return (side * exponent).exp() * (arb.pi() / (2 * radius)).sqrt() * total
