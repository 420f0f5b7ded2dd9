"""Bounds on integrals and sums that rest on whole ranges, so that no peak is missed.

They reach out to a horizon. What lies beyond it is judged by the trend of the samples.
"""

import heapq
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from itertools import count, pairwise

import sympy as sp
from flint import acb, arb, ctx, fmpq

from sharpen_sym.numerics import boxes, intervals
from sharpen_sym.numerics.quadrature import Piece
from sharpen_sym.numerics.ranges import Unbounded, over_ranges
from sharpen_sym.numerics.values import Point, Unsettled, Value, ball

_LAST_TERM = 2**40
_MOST_CELLS, _MOST_BLOCKS = 500, 4_000
_SPARE_BITS, _MOST_BITS = 96, 2_000
_RHO = 3  # the sum of the half axes of the ellipse around a cell, in half widths of the cell


def enclosed_integral(piece: Piece, body: sp.Expr, name: str, point: Point) -> arb:
    """The widest cell is halved until all are narrow. If that takes too long, the ball is wide."""
    with ctx.workprec(ctx.prec + _SPARE_BITS):
        real, analytic = (over_ranges(body, name, point, using) for using in (intervals, boxes))
    sizes, beyond = piece.explore()
    large = [abs(u) for u, size in sizes.items() if size * (1 + abs(u)) > piece.negligible]
    horizon = arb(point.method.horizon)
    reach = max([horizon, *(2 * u for u in large)])
    beyond += sum(size * abs(u) for u, size in sizes.items() if abs(u) > reach)
    nodes = {u.mid() for u in (*sizes, horizon, -horizon) if abs(u) <= reach}
    order = count()

    def cell(low: arb, high: arb) -> tuple[arb, int, arb, arb, arb]:
        value, bits = arb(0, "inf"), ctx.prec + _SPARE_BITS
        # This near an end, the distance from it needs bits of its own.
        with ctx.workprec(bits + int(min(1.5 * float(max(abs(low), abs(high))), _MOST_BITS))):
            with suppress(Unbounded):
                start, stop = (end + shift for end, shift, _ in map(piece.node, (low, high)))
                value = intervals.as_ball(real(intervals.hull([start, stop]))) * (stop - start)
            size = None if value.rad() <= piece.negligible else _size(piece, analytic, low, high)
        if size is not None and (found := _gauss(piece, low, high, size)).rad() < value.rad():
            value = found
        return -value.rad(), next(order), low, high, value

    heapq.heapify(cells := [cell(*pair) for pair in pairwise(sorted(nodes))])
    while len(cells) < _MOST_CELLS and -cells[0][0] > 4 * piece.negligible:
        _, _, low, high, _ = heapq.heappop(cells)
        middle = ((low + high) / 2).mid()
        heapq.heappush(cells, cell(low, middle))
        heapq.heappush(cells, cell(middle, high))
    if not (total := sum(each[-1] for each in cells) + arb(0, beyond.upper())).is_finite():
        raise Unsettled("the integrand could not be bounded")
    return total


def _size(piece: Piece, analytic: Callable[[acb], acb], low: arb, high: arb) -> arb | None:
    """A bound of the integrand on the ellipse around the cell, if it is analytic there."""
    across, up = ((high - low) * (_RHO + sign * fmpq(1, _RHO)) / 4 for sign in (1, -1))
    end, shift, weight = piece.node(acb(arb((low + high) / 2, across.upper()), arb(0, up.upper())))
    try:
        return abs(analytic(shift + end) * weight).upper()
    except Unbounded:
        return None


def _gauss(piece: Piece, low: arb, high: arb, size: arb) -> arb:
    """The Gauss-Legendre rule, with Petras's bound on its error."""
    half = (high - low) / 2
    error = half * size * 64 / (15 * (_RHO - 1) * _RHO)
    for order in range(1, 8 + piece.bits // 2):
        if error <= piece.negligible:
            with ctx.workprec(ctx.prec + 32):
                rule = _legendre(order, ctx.prec)
                value = half * sum(w * piece.at(low + half * (1 + x)) for x, w in rule)
            return value + arb(0, error.upper())
        error /= _RHO**2
    return arb(0, "inf")


@cache
def _legendre(order: int, bits: int) -> list[tuple[arb, arb]]:
    with ctx.workprec(bits):
        return [arb.legendre_p_root(order, k, weight=True) for k in range(order)]


def _over_blocks(start: int, block: Callable[[int, int], arb | None]) -> arb:
    """Add up `block(low, high)` from `start` to the horizon, halving where it gives None."""
    ends = [start - 1 + 2**k for k in range(_LAST_TERM.bit_length())]
    total, waiting = arb(0), [(low, high - 1) for low, high in pairwise(ends)]
    for _ in range(_MOST_BLOCKS):
        if not waiting:
            return total
        low, high = waiting.pop()
        with suppress(Unbounded), ctx.workprec(ctx.prec + _SPARE_BITS):
            if (found := block(low, high)) is not None:
                total += found
                continue
        if low == high:
            break
        waiting += [(low, (low + high) // 2), ((low + high) // 2 + 1, high)]
    raise Unsettled("the far terms of the series could not be bounded")


def enclosed_tail(
    term: Callable[[Value], Value], body: sp.Expr, name: str, start: int, small: arb, point: Point
) -> arb:
    """The sum from `start` on. Blocks that add less than `small` are only bounded."""
    real = over_ranges(body, name, point, intervals)

    def block(low: int, high: int) -> arb | None:
        if high - low < 16:
            found = sum((ball(term(fmpq(k))) for k in range(low, high + 1)), arb(0))
            return found if found.is_finite() else None
        bound = intervals.as_ball(real((arb(low), arb(high)))) * (high - low + 1)
        return bound if abs(bound) <= small else None

    return _over_blocks(start, block)


def roughness(body: sp.Expr, name: str, start: int, small: arb, point: Point) -> arb:
    """How far the terms from `start` on may be from those of a smooth function.

    A function that is analytic in a strip of half-width d has no wave of frequency 1 or more
    that is larger than exp(-d) of it.
    """
    analytic, depth = over_ranges(body, name, point, boxes), ctx.prec

    def block(low: int, high: int) -> arb | None:
        box = acb(arb(low).union(arb(high + 1)), arb(0, depth))
        bound = abs(analytic(box)) * (high - low + 1) * arb(-depth).exp()
        return arb(0, bound.upper()) if bound <= small else None

    return _over_blocks(start, block)
