"""Integrate a function that is smooth between two ends, either of which may be singular.

The range is mapped onto a whole line u, on which the distance from an end is about exp(-|u|). Arb's
exponents are unbounded, so mass is found at any scale, and divergence shows as growth.

The first method, `Piece.estimate`, rests on samples. The second, `enclosed_integral`, bounds whole
ranges, so it misses no peak. It reaches out to `Method.horizon`; what lies beyond that is judged by
the trend of the samples.

A *scan* samples the u line at ever larger distances. The *size* at a node bounds the absolute value
of the integrand there. Its *mass* is the size times |u|, a rough measure of the integral around it.
The integrand *fades* once the masses fall and are below `Piece.negligible`.
"""

import heapq
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from itertools import count, groupby, pairwise
from typing import Any, NamedTuple

import sympy as sp
from flint import acb, arb, ctx, fmpq

from sharpen_sym.numerics import boxes, intervals
from sharpen_sym.numerics.arithmetic import Offset
from sharpen_sym.numerics.ranges import Unbounded, over_ranges
from sharpen_sym.numerics.values import (
    Divergent,
    Point,
    Undefined,
    Unsettled,
    Value,
    ball,
    rational,
)
from sharpen_sym.numerics.work import spend

GUARD_BITS = 24
_NODES_PER_BIT = 100  # of the trapezoid rule, beyond which it has not converged
_SCAN_DISTANCES = [1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, *(2**k for k in range(6, 260))]
_ALWAYS_SCANNED = 2**11  # how far the scan goes on the u line, even if the integrand has faded
# Not 0, for the middle of a range is a likely place for a removable singularity.
_START = arb(1 / 16)
_MOST_CELLS = 500
_SCAN_BITS = 8  # A scan needs only the rough size of the integrand.
SPARE_BITS, _MOST_BITS = 96, 2_000
_RHO = 3  # the sum of the half axes of the ellipse around a cell, in half widths of the cell


class DivergentAt(Divergent):
    """The integral diverges at its upper end, or at its lower one."""

    def __init__(self, sign: int, upper: bool) -> None:
        super().__init__("the integral diverges", sign)
        self.upper = upper


class NotConverged(Unsettled):
    """The trapezoid rule did not settle."""


class Gap(Unsettled):
    """The integrand has no value at `where`, inside the range."""

    def __init__(self, where: Value) -> None:
        super().__init__("the integrand could not be enclosed")
        self.where = where


@dataclass
class Piece:
    """The integral of `f` from `low` to `high`, which is None for +∞."""

    f: Callable[[Value], Value]
    low: Value
    high: Value | None
    costly: bool = False  # f holds an integral or a series: take its values as they come
    bits: int = 0  # that are wanted; by default, as many as the precision allows

    def __post_init__(self) -> None:
        self.bits = self.bits or ctx.prec - GUARD_BITS * (2 if self.costly else 1)
        self.tolerance = arb(2) ** -self.bits
        self.floor = arb(0)  # an error that is harmless beside the other pieces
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
        for factor in (1,) if self.costly else (1, 2, 9):
            accurate = value.rel_accuracy_bits() >= (bits or self.bits)
            if accurate or value.rad() * (1 + abs(u)) < self.negligible:
                break
            bits_of_u = int(abs(u).upper().ceil().fmpz()).bit_length()
            with ctx.workprec(factor * ctx.prec + bits_of_u):
                end, shift, weight = self.node(u)
                exact = type(end) is fmpq and end
                value = ball(self.f(Offset(end, shift) if exact else shift + end)) * weight
        return value

    def scan(self) -> tuple[dict[arb, arb], arb]:
        """The size of the integrand at coarse nodes, and a bound on what lies beyond them."""
        if not (first := self.at(_START, _SCAN_BITS)).is_finite():
            raise self._gap_at(_START)
        sizes, beyond = {_START: first.abs_upper()}, arb(0)
        for side in (1, -1):
            beyond += self._scan_side(side, first, sizes)
        return sizes, beyond

    def _scan_side(self, side: int, first: arb, sizes: dict[arb, arb]) -> arb:
        """Add nodes to `sizes` until the integrand fades, and bound the mass beyond them."""
        masses, value = [first.abs_upper()] * 2, first
        for reach in _SCAN_DISTANCES:
            self.negligible = max(self.negligible, (masses[-1] * self.tolerance).upper())
            # A ball around zero shows no growth, only that exp(-huge) has a loose bound.
            falls = masses[-1] <= masses[-2] or (reach > _ALWAYS_SCANNED and value.contains(0))
            fading = masses[-1] < self.negligible and falls
            is_zero = masses[-1].is_zero()  # as beyond a jump, which says nothing of the rest
            is_settled = fading or is_zero or (self.costly and _keeps_growing(masses))
            if is_settled and reach > _ALWAYS_SCANNED:
                break
            # For speed, a costly integrand stops early. It may then miss a peak further out.
            if fading and not is_zero and self.costly and reach > 8:
                break
            u = arb(side * reach)
            found = self.at(u, _SCAN_BITS)
            if not (
                found.rel_accuracy_bits() >= _SCAN_BITS or found.rad() * reach < self.negligible
            ):
                if reach > 2:
                    break
                if not found.is_finite():
                    raise self._gap_at(u)
            value, sizes[u] = found, found.abs_upper()
            masses.append((sizes[u] * reach).upper())
        if _keeps_growing(masses) and not (fading or value.contains(0)):
            raise DivergentAt(1 if value > 0 else -1, upper=side > 0)
        return masses[-1]

    def _gap_at(self, u: arb) -> Gap:
        end, shift, _ = self.node(u)
        return Gap(shift + end)

    def peak(self, sizes: dict[arb, arb]) -> tuple[arb, arb]:
        """The place and the width of the highest peak.

        The nodes that it tries are added to `sizes`.
        """
        # Of the nodes within a factor 4 of the top, take the one nearest to u = 0. Halve the gaps
        # to its neighbours until neither is below 1/64 of the top.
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
                found = self.at(middle, _SCAN_BITS)
                sizes[middle] = found.abs_upper() if found.is_finite() else arb(0)
        gaps = [abs(u - best).mid() for u in nodes[max(0, index - 1) : index + 2] if u != best]
        return best, min([arb(1), *gaps])

    def scan_with_peak(self) -> tuple[dict[arb, arb], arb]:
        """`scan`, refined around the highest peak, which also sets `negligible`."""
        sizes, beyond = self.scan()
        if any(size > self.floor for size in sizes.values()):
            _, width = self.peak(sizes)
            own = (max(sizes.values()) * width * self.tolerance).upper()
            self.negligible = max(own, self.floor)
        return sizes, beyond

    def estimate(self) -> arb:
        """The integral, by the trapezoid rule on each stretch that has mass."""
        sizes, beyond = self.scan_with_peak()
        nodes, total = sorted(sizes), arb(0)

        def matters(k: int) -> bool:
            return bool(sizes[nodes[k]] * (1 + abs(nodes[k])) > self.negligible)

        for is_large, run in groupby(range(len(nodes)), matters):
            if is_large:
                indices = list(run)
                stretch = {u: sizes[u] for u in nodes[max(0, indices[0] - 1) : indices[-1] + 2]}
                centre, width = self.peak(stretch)
                total += self._trapezoid(sorted(stretch), centre, width)
        total += arb(0, (beyond + 16 * self.negligible).upper())
        if not total.is_finite():
            raise Unsettled("the integrand could not be enclosed")
        return total

    def _trapezoid(self, nodes: list[arb], centre: arb, width: arb) -> arb:
        """The trapezoid rule in v, for u = centre + width sinh(v), halved until it settles."""
        start, stop = (((nodes[i] - centre) / width).asinh().mid() for i in (0, -1))
        count = int(float(stop - start)) + 2
        total = size = previous = arb(0)
        fresh, last_change = range(1, count), arb(1)
        while count < _NODES_PER_BIT * self.bits:
            step = (stop - start) / count
            for k in fresh:
                sinh, cosh = (start + k * step).sinh_cosh()
                term = self.at((centre + width * sinh).mid()) * cosh
                total, size = total + term, size + abs(term)
            estimate, mass = total * step * width, size * step * width
            change = (abs(estimate.mid() - previous.mid()) / mass).upper()
            if not change.is_finite():
                break
            # Each halving about doubles the right digits, but two estimates may agree by chance.
            error = max(change * change.sqrt(), last_change**3).upper()
            if error < self.tolerance or mass * error < self.floor:
                return estimate + arb(0, (mass * (error + self.tolerance)).upper())
            previous, last_change, count = estimate, change, 2 * count
            fresh = range(1, count, 2)
        raise NotConverged("the quadrature did not converge")


def estimate(piece: Piece) -> arb:
    """Estimate a piece whole, or else in two halves, as one with a peak at each end may need."""
    try:
        return piece.estimate()
    except NotConverged:
        if piece.high is None or piece.costly:
            raise
    middle = rational((piece.low + piece.high) / 2)
    return replace(piece, high=middle).estimate() + replace(piece, low=middle).estimate()


def estimate_between(f: Callable[[arb], arb], ends: Sequence[arb], bits: int) -> arb:
    """Integrate a costly function that is smooth between each two of these rising ends.

    The first and the last may be infinite. `f` may raise `Undefined` far out, where it is tiny.
    """

    def value(x: arb) -> arb:
        try:
            return f(x)
        except Undefined:
            return arb.nan()

    def pieces_of(low: arb, high: arb) -> list[Piece]:
        if low.is_finite():
            return [Piece(value, low, high if high.is_finite() else None, True, bits)]
        if high.is_finite():
            return [Piece(lambda x: value(-x), -high, None, True, bits)]
        return pieces_of(low, arb(0)) + pieces_of(arb(0), high)

    pieces = [each for low, high in pairwise(ends) if low < high for each in pieces_of(low, high)]
    # A cut is seldom exactly at a jump, and the sliver beside it is not worth resolving.
    sizes = (piece.at(_START).abs_lower() for piece in pieces)
    floor = max((size for size in sizes if size.is_finite()), default=arb(0)) * 2.0**-bits
    for piece in pieces:
        piece.floor = piece.negligible = floor.upper()
    return sum(map(estimate, pieces), arb(0))


def bound_by_cells(f: Callable[[arb], arb], low: arb, high: arb) -> arb:
    """Integrate from bounds on equal cells. That gives only a digit or two, but misses no peak."""
    width = (high - low) / _MOST_CELLS
    cells = (low + width * arb(k + 0.5, 0.5) for k in range(_MOST_CELLS))
    return width * sum(map(f, cells), arb(0))


def _keeps_growing(masses: list[arb]) -> bool:
    """Whether the last masses of a scan do not fall, beyond a margin of 1%."""
    if len(masses) <= 6:
        return False
    *_, older, old, last = masses
    return bool(last > 0 and older <= old * 1.01 and old <= last * 1.01)


class _Cell(NamedTuple):
    """A stretch of the u line, with its integral. In a heap, the least certain comes first."""

    minus_error: arb
    order: int  # breaks ties
    low: arb
    high: arb
    value: arb


def enclosed_integral(piece: Piece, body: sp.Expr, name: str, point: Point) -> arb:
    """A ball that holds the integral, from bounds on the cells of the u line.

    The cell with the largest error is halved until all errors are small. If that takes too long,
    the ball is wide.
    """
    with ctx.workprec(ctx.prec + SPARE_BITS):
        real, analytic = (over_ranges(body, name, point, using) for using in (intervals, boxes))
    sizes, beyond = piece.scan_with_peak()
    large = [abs(u) for u, size in sizes.items() if size * (1 + abs(u)) > piece.negligible]
    horizon = arb(point.method.horizon)
    reach = max([horizon, *(2 * u for u in large)])
    beyond += sum(size * abs(u) for u, size in sizes.items() if abs(u) > reach)
    nodes = {u.mid() for u in (*sizes, horizon, -horizon) if abs(u) <= reach}
    order = count()

    def cell(low: arb, high: arb) -> _Cell:
        value, bits = arb(0, "inf"), ctx.prec + SPARE_BITS
        # This near an end, the distance from it needs bits of its own.
        with ctx.workprec(bits + int(min(1.5 * float(max(abs(low), abs(high))), _MOST_BITS))):
            with suppress(Unbounded):
                start, stop = (end + shift for end, shift, _ in map(piece.node, (low, high)))
                value = intervals.as_ball(real(intervals.hull([start, stop]))) * (stop - start)
            size = (
                None
                if value.rad() <= piece.negligible
                else _ellipse_bound(piece, analytic, low, high)
            )
        if size is not None and (found := _gauss(piece, low, high, size)).rad() < value.rad():
            value = found
        return _Cell(-value.rad(), next(order), low, high, value)

    cells = [cell(low, high) for low, high in pairwise(sorted(nodes))]
    heapq.heapify(cells)
    while len(cells) < _MOST_CELLS and -cells[0].minus_error > 4 * piece.negligible:
        _, _, low, high, _ = heapq.heappop(cells)
        middle = ((low + high) / 2).mid()
        heapq.heappush(cells, cell(low, middle))
        heapq.heappush(cells, cell(middle, high))
    total = sum(each.value for each in cells) + arb(0, beyond.upper())
    if not total.is_finite():
        raise Unsettled("the integrand could not be bounded")
    return total


def _ellipse_bound(piece: Piece, analytic: Callable[[acb], acb], low: arb, high: arb) -> arb | None:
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
