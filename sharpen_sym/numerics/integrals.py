"""Definite integrals: split at the integrand's landmarks, and integrate each piece.

Each wave exp(iωt) is integrated straight up into the complex plane, where it decays.
"""

from collections import defaultdict
from collections.abc import Callable
from functools import lru_cache
from itertools import pairwise
from typing import Any

import sympy as sp
from flint import acb, arb, ctx, fmpq, fmpq_poly

from sharpen_sym.numerics.breakpoints import landmarks, rational_function
from sharpen_sym.numerics.closed_forms import confirm_divergence
from sharpen_sym.numerics.evaluate import difference, evaluate, function_of, signs
from sharpen_sym.numerics.quadrature import DivergentAt, Gap, NotConverged, Piece, enclosed_integral
from sharpen_sym.numerics.values import Divergent, Point, Unsettled, Value, ball, rational
from sharpen_sym.symbolic import written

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


MOST_PIECES = 60


@lru_cache(maxsize=10_000)
def is_estimated(expr: sp.Basic) -> bool:
    """Whether the value needs quadrature, an infinite sum or a limit."""
    return any(
        isinstance(node, sp.Integral | sp.Limit)
        or (isinstance(node, sp.Sum | sp.Product) and node.has(sp.oo, -sp.oo))
        for node in written.nodes(expr)
    )


def _extra_digits(expr: sp.Basic) -> Any:
    return ctx.workprec(ctx.prec if is_estimated(expr) else 4 * ctx.prec + 100)


def precise_function(body: sp.Expr, name: str, point: Point) -> Callable[[Value], Value]:
    """`function_of`, with constants precise enough for nodes that need more digits."""
    with _extra_digits(body):
        return function_of(body, name, point)


def integrate(
    body: sp.Expr, variable: sp.Symbol, low: sp.Expr, high: sp.Expr, point: Point
) -> Value:
    """Both ends may be infinite. Raises `Divergent` if any piece diverges."""
    if low is sp.oo or high is -sp.oo:
        return fmpq(0) if low == high else -integrate(body, variable, high, low, point)
    with _extra_digits(sp.Tuple(low, high)):
        start, stop = (
            None if end in (sp.oo, -sp.oo) else evaluate(end, point) for end in (low, high)
        )
    if start is not None and stop is not None:
        if (order := signs(difference(stop, start))) == {0}:
            return fmpq(0)
        if order == {-1}:
            return -integrate(body, variable, high, low, point)
        if order != {1}:
            raise Unsettled("the ends of the integral could not be told apart")
    point.method.estimated = True
    ends: list[Value] = [start, *_cuts(body, variable.name, start, stop, point), stop]
    total, infinite = arb(0), set()
    for left, right in pairwise(ends):
        try:
            if left is None:
                mirrored = written.substitute(body, {variable: written.negate(variable)})
                total += _piece(mirrored, variable, -right, None, point)
            else:
                total += _piece(body, variable, left, right, point)
        except Divergent as failure:
            infinite.add(failure.sign)
    if infinite:
        raise Divergent("the integral diverges", infinite.pop() if len(infinite) == 1 else 0)
    return total


def _cuts(body: sp.Expr, name: str, start: Value, stop: Value, point: Point) -> list[fmpq]:
    low, high = (None if end is None else rational(end) for end in (start, stop))
    cuts = landmarks(body, name, point, (low, high))
    if len(cuts) > MOST_PIECES:
        raise Unsettled("the integrand has too many kinks")
    # An irrational end is found again, rounded, as a landmark.
    for end in (end for end in (start, stop) if type(end) is arb):
        cuts = [x for x in cuts if not abs(end - x) < 2**-40 * abs(end)]
    return cuts or ([fmpq(0)] if low is None and high is None else [])


def _piece(body: sp.Expr, variable: sp.Symbol, low: Value, high: Value | None, point: Point) -> arb:
    f = precise_function(body, variable.name, point)
    second = point.method.second
    if high is None and (wave := wave_tail(body, variable, rational(low), point)):
        start, tail = wave
        # The tail starts beyond every root, so it has no peak to miss.
        point.method.fallible = True
        return _piece(body, variable, low, start, point) + Piece(tail, fmpq(0), None).estimate()
    try:
        if second:
            return enclosed_integral(Piece(f, low, high), body, variable.name, point)
        return _halving(f, low, high, is_estimated(body))
    except DivergentAt as failure:
        # Waves that grow ever faster have a finite integral, however high they are.
        if any(variable.name in written.names(wave) for wave in body.atoms(sp.sin, sp.cos)):
            raise Unsettled("the integrand oscillates and does not decay") from None
        if second:
            confirm_divergence(body, variable, high if failure.upper else low, failure.upper, point)
        raise
    except Gap as gap:
        # A ball of arguments with no value is more than a null set, so the integral has none.
        around = ball(gap.where) * (1 + arb(0, 2**-60))
        evaluate(body, point.where(variable.name, around))
        raise


def _halving(f: Callable[[Value], Value], low: Value, high: Value | None, costly: bool) -> arb:
    """A piece with a peak at each end may converge only in two halves."""
    try:
        return Piece(f, low, high, costly).estimate()
    except NotConverged:
        if high is None or costly:
            raise
    middle = rational((low + high) / 2)
    return Piece(f, low, middle).estimate() + Piece(f, middle, high).estimate()
