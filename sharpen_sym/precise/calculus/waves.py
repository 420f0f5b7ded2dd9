"""Tails that oscillate and decay slowly, such as sin(t)/t.

Each wave exp(iωt) is integrated straight up into the complex plane, where it decays.
"""

from collections import defaultdict
from collections.abc import Callable

import sympy as sp
from flint import acb, arb, fmpq, fmpq_poly

from sharpen_sym.model.expressions import written
from sharpen_sym.precise.calculus.landmarks import rational_function
from sharpen_sym.precise.evaluate import evaluate
from sharpen_sym.precise.values import Divergent, Point, Unsettled, Value, ball, rational

Spectrum = dict[fmpq, acb]  # the coefficient of exp(iωt), by ω
Envelope = list[tuple[fmpq_poly, arb]]  # a product of powers of polynomials


def wave_tail(
    body: sp.Expr, variable: sp.Symbol, low: fmpq, point: Point
) -> tuple[fmpq, Callable[[Value], arb]] | None:
    """A start beyond `low`, and a function whose integral over (0, ∞) is the tail from there.

    None unless the body is a sum of waves times powers of polynomials.
    """
    if not any(variable.name in written.names(w) for w in body.atoms(sp.sin, sp.cos, sp.sinc)):
        return None
    plain = written.real(body).replace(sp.sinc, lambda x: sp.sin(x) / x)
    terms = []
    for term in sp.Add.make_args(sp.expand_mul(plain, deep=False)):
        if (parts := _separate(term, variable.name, point)) is None:
            return None
        terms.append(parts)
    polynomials = [p for _, envelope in terms for p, _ in envelope]
    # So far beyond every root, no power meets its branch cut.
    reach = [2 * p.degree() * abs(z) for p in polynomials for z, _ in p.complex_roots()]
    start = fmpq(max([low, fmpq(0), *map(rational, reach)]).ceil() + 1 + point.method.second)
    for spectrum, envelope in terms:
        if any(spectrum) and not sum((p.degree() * e for p, e in envelope), arb(0)) < 0:
            # Several terms might cancel each other.
            raise (Unsettled if len(terms) > 1 else Divergent)(
                "the integrand oscillates and does not decay"
            )

    def tail(s: Value) -> arb:
        along, up = acb(ball(s) + start), acb(start, ball(s))
        total = acb(0)
        for spectrum, envelope in terms:
            waves = sum(
                c * (1j * up * w).exp()
                for w, c in spectrum.items()
                if w > 0 and ball(s) * w < 2**40
            )
            total += 2j * waves * _envelope(envelope, up)
            total += spectrum.get(fmpq(0), 0) * _envelope(envelope, along)
        return total.real

    return start, tail


def _envelope(envelope: Envelope, t: acb) -> acb:
    value = acb(1)
    for polynomial, exponent in envelope:
        degree = polynomial.degree()
        near_constant = sum(c * t ** (k - degree) for k, c in enumerate(polynomial.coeffs()))
        value *= near_constant**exponent * t ** (degree * exponent)
    return value


def _separate(term: sp.Expr, name: str, point: Point) -> tuple[Spectrum, Envelope] | None:
    spectrum: Spectrum = {fmpq(0): acb(1)}
    envelope: Envelope = []
    for factor in sp.Mul.make_args(term):
        base, exponent = factor.as_base_exp()
        if name not in written.names(factor):
            spectrum = _product(spectrum, {fmpq(0): acb(ball(evaluate(factor, point)))})
        elif name in written.names(exponent):
            return None
        elif (ratio := rational_function(base, name, point)) is not None:
            power = ball(evaluate(exponent, point))
            envelope += [(ratio[0], power), (ratio[1], -power)]
        elif isinstance(base, sp.sin | sp.cos) and exponent.is_Integer and 0 < exponent < 30:
            phase = rational_function(base.args[0], name, point)
            if phase is None or phase[0].degree() > 1 or phase[1].degree() > 0:
                return None
            line = phase[0] / phase[1][0]
            half = acb(0, line[0]).exp() / (2j if isinstance(base, sp.sin) else 2)
            wave = {line[1]: half, -line[1]: half.conjugate()}
            for _ in range(exponent):
                spectrum = _product(spectrum, wave if line[1] else {fmpq(0): acb(2 * half.real)})
        else:
            return None
    return spectrum, envelope


def _product(first: Spectrum, second: Spectrum) -> Spectrum:
    product: Spectrum = defaultdict(acb)
    for w, a in first.items():
        for v, b in second.items():
            product[w + v] += a * b
    return dict(product)
