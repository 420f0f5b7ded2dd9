"""Definite integrals: split at the integrand's landmarks, and integrate each piece."""

from collections.abc import Callable
from functools import lru_cache
from itertools import pairwise
from typing import Any

import sympy as sp
from flint import arb, ctx, fmpq

from sharpen_sym.model.expressions import written
from sharpen_sym.precise.calculus.closed_forms import confirm_divergence
from sharpen_sym.precise.calculus.enclosure import enclosed_integral
from sharpen_sym.precise.calculus.landmarks import landmarks
from sharpen_sym.precise.calculus.smooth_integrals import DivergentAt, Gap, NotConverged, Piece
from sharpen_sym.precise.calculus.waves import wave_tail
from sharpen_sym.precise.curves import function_of
from sharpen_sym.precise.evaluate import difference, evaluate, signs
from sharpen_sym.precise.values import Divergent, Point, Unsettled, Value, ball, rational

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
