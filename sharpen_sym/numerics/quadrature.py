"""Integrate a function that is smooth between two ends, either of which may be singular.

The range is mapped onto a whole line u on which the distance from an end is about exp(-|u|).
Arb's exponents are unbounded, so mass is found at any scale, and divergence shows as growth.

They reach out to a horizon. What lies beyond it is judged by the trend of the samples.
"""

import heapq
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from itertools import count, groupby, pairwise
from typing import Any

import sympy as sp
from flint import acb, arb, ctx, fmpq

from sharpen_sym.numerics import boxes, intervals
from sharpen_sym.numerics.arithmetic import Offset
from sharpen_sym.numerics.ranges import Unbounded, over_ranges
from sharpen_sym.numerics.values import Divergent, Point, Unsettled, Value, ball
from sharpen_sym.numerics.work import spend

GUARD_BITS = 24
MOST_NODES = 12_000
_REACH = [1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, *(2**k for k in range(6, 260))]
_ALWAYS_TO = 2**11


class DivergentAt(Divergent):
    def __init__(self, sign: int, upper: bool) -> None:
        super().__init__("the integral diverges", sign)
        self.upper = upper


class NotConverged(Unsettled):
    pass


class Gap(Unsettled):
    """The integrand has no value at `where`, inside the range."""

    def __init__(self, where: Value) -> None:
        super().__init__("the integrand could not be enclosed")
        self.where = where


@dataclass
class Piece:
    """`f` from `low` to `high`, which is None for +∞."""

    f: Callable[[Value], Value]
    low: Value
    high: Value | None
    costly: bool = False  # f holds an integral or a series: take its values as they come

    def __post_init__(self) -> None:
        self.bits = ctx.prec - GUARD_BITS * (1 + self.costly)
        self.tolerance = arb(2) ** -self.bits
        self.negligible = arb(0)  # grows with the mass found

    def node(self, u: Any) -> tuple[Value, Any, Any]:
        """The nearer end, the distance from it, and dt/du, at a real or a complex u."""
        spend(12)
        if self.high is None:
            return self.low, (distance := u.exp()), distance
        upper = u.real.mid() > 0
        small = (-u if upper else u).exp()
        distance = small / (1 + small) * (self.high - self.low)
        weight = distance / (1 + small)
        return (self.high, -distance, weight) if upper else (self.low, distance, weight)

    def at(self, u: arb, bits: int | None = None) -> arb:
        """The integrand on the u line, at a higher precision if digits are lost."""
        end, shift, weight = self.node(u)
        value = ball(self.f(shift + end)) * weight
        for extra in (0, 1, 8)[: 1 if self.costly else 3]:
            accurate = value.rel_accuracy_bits() >= (bits or self.bits)
            if accurate or value.rad() * (1 + abs(u)) < self.negligible:
                break
            with ctx.workprec(
                ctx.prec * (1 + extra) + int(abs(u).upper().ceil().fmpz()).bit_length()
            ):
                end, shift, weight = self.node(u)
                exact = type(end) is fmpq and end
                value = ball(self.f(Offset(end, shift) if exact else shift + end)) * weight
        return value

    def survey(self) -> tuple[dict[arb, arb], arb]:
        """The size of the integrand at coarse nodes, and a bound on what lies beyond them."""
        # Not 0, for the middle of a range is a likely place for a removable singularity.
        start = arb(1) / 16
        if not (first := self.at(start, 8)).is_finite():
            end, shift, _ = self.node(start)
            raise Gap(shift + end)
        sizes, beyond = {start: first.abs_upper()}, arb(0)
        for side in (1, -1):
            masses, value = [first.abs_upper()] * 2, first
            for reach in _REACH:
                self.negligible = max(self.negligible, (masses[-1] * self.tolerance).upper())
                # A ball around zero shows no growth, only that exp(-huge) has a loose bound.
                falls = masses[-1] <= masses[-2] or (reach > _ALWAYS_TO and value.contains(0))
                fading = masses[-1] < self.negligible and falls
                if (fading or not masses[-1]) and reach > (8 if self.costly else _ALWAYS_TO):
                    break
                found = self.at(u := arb(side * reach), 8)
                if not (found.rel_accuracy_bits() >= 8 or found.rad() * reach < self.negligible):
                    if reach <= 2 and not found.is_finite():
                        end, shift, _ = self.node(u)
                        raise Gap(shift + end)
                    if reach > 2:
                        break
                value, sizes[u] = found, found.abs_upper()
                masses.append((sizes[u] * reach).upper())
            if (
                len(masses) > 6
                and masses[-1] > 0
                and masses[-3] <= masses[-2] * 1.01
                and masses[-2] <= masses[-1] * 1.01
                and not (fading or value.contains(0))
            ):
                raise DivergentAt(1 if value > 0 else -1, upper=side > 0)
            beyond += masses[-1]
        return sizes, beyond

    def peak(self, sizes: dict[arb, arb]) -> tuple[arb, arb]:
        """The place and the width of the highest peak, whose nodes join `sizes`."""
        for _ in range(200):
            nodes = sorted(sizes)
            top = max(sizes.values())
            best = min((u for u in nodes if sizes[u] * 4 >= top), key=abs)
            index = nodes.index(best)
            steep = [u for u in nodes[max(0, index - 1) : index + 2] if sizes[u] * 64 < top]
            if not steep:
                break
            for u in steep:
                middle = ((u + best) / 2).mid()
                found = self.at(middle, 8)
                sizes[middle] = found.abs_upper() if found.is_finite() else arb(0)
        gaps = [abs(u - best).mid() for u in nodes[max(0, index - 1) : index + 2] if u != best]
        return best, min([arb(1), *gaps])

    def explore(self) -> tuple[dict[arb, arb], arb]:
        """`survey`, with the highest peak found, and what is negligible beside it."""
        sizes, beyond = self.survey()
        if any(size > 0 for size in sizes.values()):
            _, width = self.peak(sizes)
            self.negligible = (max(sizes.values()) * width * self.tolerance).upper()
        return sizes, beyond

    def estimate(self) -> arb:
        sizes, beyond = self.explore()
        nodes, total = sorted(sizes), arb(0)
        for large, run in groupby(
            range(len(nodes)), lambda i: sizes[nodes[i]] * (1 + abs(nodes[i])) > self.negligible
        ):
            if large:
                indices = list(run)
                hump = {u: sizes[u] for u in nodes[max(0, indices[0] - 1) : indices[-1] + 2]}
                centre, width = self.peak(hump)
                total += self._trapezoid(sorted(hump), centre, width)
        if not (total := total + arb(0, (beyond + 16 * self.negligible).upper())).is_finite():
            raise Unsettled("the integrand could not be enclosed")
        return total

    def _trapezoid(self, nodes: list[arb], centre: arb, width: arb) -> arb:
        """The trapezoid rule in v, for u = centre + width sinh(v), halved until it settles."""
        start, stop = (((nodes[i] - centre) / width).asinh().mid() for i in (0, -1))
        count = int(2 * float(stop - start)) + 4
        total = size = previous = arb(0)
        fresh = range(1, count)
        while count < MOST_NODES:
            step = (stop - start) / count
            for k in fresh:
                sinh, cosh = (start + k * step).sinh_cosh()
                term = self.at((centre + width * sinh).mid()) * cosh
                total, size = total + term, size + abs(term)
            estimate = total * step * width
            change = (abs(estimate.mid() - previous.mid()) / (size * step * width)).upper()
            if not change.is_finite():
                break
            # Each halving about doubles the number of right digits.
            if (error := change ** arb(1.5)) < self.tolerance or not change:
                return estimate + arb(0, (size * step * width * (error + self.tolerance)).upper())
            previous, count = estimate, 2 * count
            fresh = range(1, count, 2)
        raise NotConverged("the quadrature did not converge")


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
