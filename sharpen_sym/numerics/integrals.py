"""Definite integrals: cut the range at the integrand's landmarks, and integrate each piece.

`quadrature` integrates a piece. An infinite tail that oscillates is first written as a sum of waves
exp(iωt), and each is integrated straight up into the complex plane, where it decays.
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
from sharpen_sym.numerics.quadrature import (
    DivergentAt,
    Gap,
    Piece,
    enclosed_integral,
    estimate,
)
from sharpen_sym.numerics.values import Divergent, Point, Unsettled, Value, ball, rational
from sharpen_sym.symbolic import written

MOST_PIECES = 60

Spectrum = dict[fmpq, acb]  # the coefficient of exp(iωt), by ω
Envelope = list[tuple[fmpq_poly, arb]]  # a product of powers of polynomials


@lru_cache(maxsize=10_000)
def is_estimated(expr: sp.Basic) -> bool:
    """Whether the value needs quadrature, an infinite sum or a limit."""
    return any(
        isinstance(node, sp.Integral | sp.Limit)
        or (isinstance(node, sp.Sum | sp.Product) and node.has(sp.oo, -sp.oo))
        for node in written.nodes(expr)
    )


def _extra_digits(expr: sp.Basic) -> Any:
    """A context with a much higher precision, unless the expression is costly to evaluate."""
    return ctx.workprec(ctx.prec if is_estimated(expr) else 4 * ctx.prec + 100)


def precise_function(body: sp.Expr, name: str, point: Point) -> Callable[[Value], Value]:
    """`function_of`, with constants precise enough for nodes that need more digits."""
    with _extra_digits(body):
        return function_of(body, name, point)


def integrate(
    body: sp.Expr, variable: sp.Symbol, low: sp.Expr, high: sp.Expr, point: Point
) -> Value:
    """The integral from `low` to `high`, either of which may be infinite.

    Raises `Divergent` if any piece diverges.
    """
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
                total += _integrate_piece(mirrored, variable, -right, None, point)
            else:
                total += _integrate_piece(body, variable, left, right, point)
        except Divergent as failure:
            infinite.add(failure.sign)
    if infinite:
        raise Divergent("the integral diverges", infinite.pop() if len(infinite) == 1 else 0)
    return total


def _cuts(body: sp.Expr, name: str, start: Value, stop: Value, point: Point) -> list[fmpq]:
    """Where to cut the range. An end is None if it is infinite."""
    low, high = (None if end is None else rational(end) for end in (start, stop))
    cuts = landmarks(body, name, point, (low, high))
    if len(cuts) > MOST_PIECES:
        raise Unsettled("the integrand has too many kinks")
    # An irrational end is found again, rounded, as a landmark.
    for end in (end for end in (start, stop) if type(end) is arb):
        cuts = [x for x in cuts if not abs(end - x) < 2**-40 * abs(end)]
    return cuts or ([fmpq(0)] if low is None and high is None else [])


def _integrate_piece(
    body: sp.Expr, variable: sp.Symbol, low: Value, high: Value | None, point: Point
) -> arb:
    """Integrate between two neighbouring cuts. `high` is None for +∞."""
    f = precise_function(body, variable.name, point)
    second = point.method.second
    if high is None and (wave := _oscillating_tail(body, variable, rational(low), point)):
        start, tail = wave
        # The tail starts beyond every root, so it has no peak to miss.
        point.method.fallible = True
        return (
            _integrate_piece(body, variable, low, start, point)
            + Piece(tail, fmpq(0), None).estimate()
        )
    try:
        if second:
            return enclosed_integral(Piece(f, low, high), body, variable.name, point)
        return estimate(Piece(f, low, high, is_estimated(body)))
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


def _oscillating_tail(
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
        if (parts := _split_term(term, variable.name, point)) is None:
            return None
        terms.append(parts)
    polynomials = [p for _, envelope in terms for p, _ in envelope]
    # So far beyond every root, no power meets its branch cut.
    reach = [2 * p.degree() * abs(z) for p in polynomials for z, _ in p.complex_roots()]
    margin = 2 if point.method.second else 1  # so that the two methods cut at different places
    start = fmpq(max([low, fmpq(0), *map(rational, reach)]).ceil() + margin)
    for spectrum, envelope in terms:
        if any(spectrum) and not sum((p.degree() * e for p, e in envelope), arb(0)) < 0:
            # Several terms might cancel each other.
            failure = Unsettled if len(terms) > 1 else Divergent
            raise failure("the integrand oscillates and does not decay")

    def tail(s: Value) -> arb:
        along, up = acb(ball(s) + start), acb(start, ball(s))
        total = acb(0)
        for spectrum, envelope in terms:
            # The body is real, so the waves with ω < 0 are the conjugates of those with ω > 0.
            # Hence the factor 2 below; its i is dt/ds. A wave damped by exp(-2^40) is dropped.
            waves = sum(
                c * (1j * up * w).exp()
                for w, c in spectrum.items()
                if w > 0 and ball(s) * w < 2**40
            )
            total += 2j * waves * _envelope_at(envelope, up)
            total += spectrum.get(fmpq(0), 0) * _envelope_at(envelope, along)
        return total.real

    return start, tail


def _envelope_at(envelope: Envelope, t: acb) -> acb:
    value = acb(1)
    for polynomial, exponent in envelope:
        degree = polynomial.degree()
        near_constant = sum(c * t ** (k - degree) for k, c in enumerate(polynomial.coeffs()))
        value *= near_constant**exponent * t ** (degree * exponent)
    return value


def _split_term(term: sp.Expr, name: str, point: Point) -> tuple[Spectrum, Envelope] | None:
    """Split a product into its waves and its envelope; None if it has any other factor."""
    spectrum: Spectrum = {fmpq(0): acb(1)}
    envelope: Envelope = []
    for factor in sp.Mul.make_args(term):
        base, exponent = factor.as_base_exp()
        if name not in written.names(factor):
            spectrum = _multiply_spectra(spectrum, {fmpq(0): acb(ball(evaluate(factor, point)))})
        elif name in written.names(exponent):
            return None
        elif (ratio := rational_function(base, name, point)) is not None:
            top, bottom = ratio
            power = ball(evaluate(exponent, point))
            envelope += [(top, power), (bottom, -power)]
        elif isinstance(base, sp.sin | sp.cos) and exponent.is_Integer and 0 < exponent < 30:
            if (wave := _spectrum_of(base, name, point)) is None:
                return None
            for _ in range(exponent):
                spectrum = _multiply_spectra(spectrum, wave)
        else:
            return None
    return spectrum, envelope


def _spectrum_of(wave: sp.sin | sp.cos, name: str, point: Point) -> Spectrum | None:
    """The spectrum of a sine or cosine, or None if its argument is not linear in the variable."""
    (angle,) = wave.args
    if (ratio := rational_function(angle, name, point)) is None:
        return None
    top, bottom = ratio
    if top.degree() > 1 or bottom.degree() > 0:
        return None
    line = top / bottom[0]
    phase, frequency = line[0], line[1]
    half = acb(0, phase).exp() / (2j if isinstance(wave, sp.sin) else 2)
    if not frequency:
        return {fmpq(0): acb(2 * half.real)}
    return {frequency: half, -frequency: half.conjugate()}


def _multiply_spectra(first: Spectrum, second: Spectrum) -> Spectrum:
    product: Spectrum = defaultdict(acb)
    for w, a in first.items():
        for v, b in second.items():
            product[w + v] += a * b
    return dict(product)
