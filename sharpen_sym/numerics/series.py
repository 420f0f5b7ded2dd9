"""Finite and infinite sums and products.

An infinite sum goes one of three ways. If its terms soon become negligible, they are added up. If
they fall slowly and change sign, they are tapered off. If they fall slowly and smoothly, the tail
is an integral plus Gregory's correction. The second method also bounds the far terms on whole
blocks, out to `_LAST_TERM`, so that no late peak is missed.
"""

from collections.abc import Callable
from contextlib import suppress
from itertools import pairwise

import sympy as sp
from flint import acb, arb, ctx, fmpq, fmpq_series

from sharpen_sym.numerics import boxes, intervals
from sharpen_sym.numerics.arithmetic import add, multiply
from sharpen_sym.numerics.breakpoints import kinks, landmarks, rational_function
from sharpen_sym.numerics.evaluate import Curve, evaluate, function_of
from sharpen_sym.numerics.integrals import integrate, precise_function
from sharpen_sym.numerics.quadrature import GUARD_BITS, SPARE_BITS
from sharpen_sym.numerics.ranges import Unbounded, over_ranges
from sharpen_sym.numerics.values import (
    Divergent,
    NoValue,
    Point,
    Undefined,
    Unsettled,
    Value,
    ball,
    whole,
)
from sharpen_sym.numerics.work import spend
from sharpen_sym.symbolic import written

MOST_TERMS = 20_000
MOST_EXACT_TERMS = 300
_MOST_COSTLY_TERMS = 600
_BLOCKS = 600  # about how many `_in_blocks` takes
_LAST_TERM, _MOST_BLOCKS = 2**40, 4_000  # of `_over_blocks`
# The terms, counted from the first, whose sizes show how quickly a series falls.
_SAMPLED_TERMS = [*(m * 2**j for j in range(3, 17) for m in (2, 3)), 2**24, 2**40, 2**64]


def _terms(body: sp.Expr, index: sp.Symbol, first: int, last: int, point: Point) -> list[Value]:
    if last - first >= MOST_TERMS:
        raise Unsettled(f"there are more than {MOST_TERMS} terms")
    spend(3 * max(last - first, 0))
    number = fmpq if last - first <= MOST_EXACT_TERMS else arb
    return [evaluate(body, point.where(index.name, number(k))) for k in range(first, last + 1)]


def total(body: sp.Expr, index: sp.Symbol, low: sp.Expr, high: sp.Expr, point: Point) -> Value:
    """The sum from `low` to `high`, either of which may be infinite. It is empty if high < low."""
    if low is -sp.oo:
        mirrored = written.substitute(body, {index: written.negate(index)})
        if high is not sp.oo:
            return total(mirrored, index, written.negate(high), sp.oo, point)
        return add(
            total(mirrored, index, sp.S.One, high, point),
            total(body, index, sp.S.Zero, high, point),
        )
    first = whole(evaluate(low, point))
    if high is sp.oo:
        point.method.estimated = True
        return _infinite_sum(body, index, first, point)
    if (last := whole(evaluate(high, point))) - first >= MOST_TERMS:
        return _in_blocks(function_of(body, index.name, point), first, last)
    return add(fmpq(0), *_terms(body, index, first, last, point))


def _in_blocks(term: Curve, first: int, last: int) -> arb:
    """A sum too long to add up, to a digit or so. Blocks grow with their distance from an end."""
    share, total, low = max(2, _BLOCKS // (last - first).bit_length()), arb(0), first
    while low <= last:
        high = low + min(low - first, last - low) // share
        total += ball(term(arb(low).union(arb(high)))) * (high - low + 1)
        if not total.is_finite():
            raise Unsettled(f"there are more than {MOST_TERMS} terms")
        low = high + 1
    return total


def sum_if_quick(term: Callable[[int], arb], first: int) -> arb:
    """Sum costly terms to infinity, to ten digits. They must fall off at least geometrically."""
    total, quiet = arb(0), 0
    for k in range(first, first + _MOST_COSTLY_TERMS):
        value = term(k)
        total += value
        # Stop after five negligible terms in a row. The radius is an estimate, not a bound.
        quiet = quiet + 1 if abs(value) < abs(total) * 1e-13 else 0
        if quiet == 5:
            return total + arb(0, abs(total).upper() * 1e-10)
        if k - first > 30 and abs(value) > 1e30 * (1 + abs(total - value)):
            raise Divergent("a series diverges")
    raise Undefined("a series does not converge quickly")


def product(body: sp.Expr, index: sp.Symbol, low: sp.Expr, high: sp.Expr, point: Point) -> Value:
    """The product from `low` to `high`. An infinite one is found from a sum of logarithms."""
    if low is -sp.oo:
        raise Unsettled("the product has no first factor")
    first = whole(evaluate(low, point))
    if high is not sp.oo:
        return multiply(fmpq(1), *_terms(body, index, first, whole(evaluate(high, point)), point))
    head = multiply(*_terms(body, index, first, first + 99, point))
    try:
        logs = total(sp.log(body, evaluate=False), index, sp.Integer(first + 100), high, point)
        return ball(head) * ball(logs).exp()
    except NoValue as failure:
        raise Unsettled("the infinite product could not be evaluated") from failure


def _infinite_sum(body: sp.Expr, index: sp.Symbol, first: int, point: Point) -> arb:
    term, second = precise_function(body, index.name, point), point.method.second
    tolerance = arb(2) ** (GUARD_BITS - ctx.prec)
    marks = [int(x.ceil()) - first for x in landmarks(body, index.name, point, (fmpq(first), None))]
    sizes = {k: _size_near(term, first + k) for k in (*_SAMPLED_TERMS, *marks)}
    end = _negligible_from(sizes, _size_near(term, first), tolerance)
    # A slow series is added up to beyond its last landmark; the second method goes further.
    count = max(marks, default=0) + ctx.prec * (3 if second else 1)
    last = end if end <= MOST_TERMS else count + ctx.prec
    terms = list(map(ball, _terms(body, index, first, first + last, point)))
    small = (sum(map(abs, terms)) * tolerance).upper()
    # The three ways in turn: add the terms up, taper them off, or integrate the tail.
    if end <= MOST_TERMS:
        start = first + end + 1
        rest = _enclosed_tail(term, body, index.name, start, small, point) if second else 0
        return sum(terms) + rest + arb(0, small)

    point.method.fallible = True
    head, tail = terms[:count], terms[count:]
    if any(a * b < 0 for a, b in pairwise(tail)):
        _require_decay(tail, sizes)
        if second:
            envelope = _without_wave(body, index.name, point)
            small += _roughness(envelope, index.name, first + count, small, point).abs_upper()
        return _tapered_sum(body, index, first, count, point) + arb(0, small)
    rest = _tail_integral(body, index, first + count, point)
    if second:
        rest += _roughness(body, index.name, first + count, small, point)
    return sum(head) + rest + _gregory(tail[: ctx.prec // (2 if second else 4)]) + arb(0, small)


def _negligible_from(sizes: dict[int, arb], first_size: arb, tolerance: arb) -> int:
    """The first sampled term beyond all those that matter, or else the last of those."""
    largest = max(max(sizes.values()), first_size).upper()
    mattering = [k for k, size in sizes.items() if not size * k <= largest * tolerance]
    last = max([16, *mattering])
    return min((k for k in _SAMPLED_TERMS if k > last), default=last)


def _require_decay(tail: list[arb], sizes: dict[int, arb]) -> None:
    """Raise unless the far terms of an oscillating series are seen to fall."""
    if sizes[2**64] < sizes[2**24] / 2:
        return
    alternates = all(a * b < 0 for a, b in pairwise(tail))
    if alternates and sizes[2**64] >= sizes[2**40] >= sizes[2**24]:
        raise Divergent("the terms do not tend to zero")
    raise Unsettled("the series may not converge")


def _tail_integral(body: sp.Expr, index: sp.Symbol, start: int, point: Point) -> Value:
    """The integral of the terms from `start` on. They must be smooth in the index."""
    tests = (kink for node in written.nodes(body) for kink in kinks(node))
    if body.has(sp.sin, sp.cos, sp.tan, sp.Indexed) or any(
        index.name in written.names(test) for test in tests
    ):
        raise Unsettled("the series converges slowly, and its terms are not smooth")
    try:
        return integrate(body, index, sp.Integer(start), sp.oo, point)
    except Divergent as failure:
        raise Divergent("the series diverges", failure.sign) from None
    except NoValue as failure:  # The terms need not make sense between the integers.
        raise Unsettled("the series converges too slowly") from failure


def _without_wave(body: sp.Expr, name: str, point: Point) -> sp.Expr:
    """The body without its one wave, such as (-1)^k or sin(k)."""

    def is_wave(factor: sp.Expr) -> bool:
        if isinstance(factor, sp.sin | sp.cos):
            (angle,) = factor.args
        elif factor.is_Pow and factor.base == -1:
            angle = factor.exp
        else:
            return False
        phase = rational_function(angle, name, point)
        return phase is not None and [part.degree() for part in phase] == [1, 0]

    factors = sp.Mul.make_args(written.evaluated(body))
    if len(rest := [factor for factor in factors if not is_wave(factor)]) != len(factors) - 1:
        raise Unsettled("the series oscillates in no simple way")
    return written.multiply(*rest)


def _size_near(term: Curve, k: int) -> arb:
    """A bound on the size of two terms in a row, since every other one may be zero."""
    with ctx.workprec(ctx.prec + 200):
        size = abs(ball(term(fmpq(k)))) + abs(ball(term(fmpq(k + 1))))
    if size.is_finite():
        return size.abs_upper()
    return arb.pos_inf() if k < 2**20 else arb(0)


def _tapered_sum(body: sp.Expr, index: sp.Symbol, first: int, count: int, point: Point) -> arb:
    """Sum an oscillating series, tapered so smoothly that the error falls like a Gaussian."""
    steepness = 2 * arb(ctx.prec).sqrt()
    tolerance = arb(2) ** (GUARD_BITS - ctx.prec)
    previous = None
    while count <= MOST_TERMS:
        terms = list(map(ball, _terms(body, index, first, first + count - 1, point)))
        estimate: arb = sum(
            term * (steepness * fmpq(2 * k - count, 2 * count)).erfc() / 2
            for k, term in enumerate(terms)
        )
        if previous is not None:
            change = abs(estimate - previous)
            if change < sum(map(abs, terms)) * tolerance:
                return estimate + arb(0, change.upper())
        previous = estimate
        count *= 2
    raise Unsettled("the series converges too slowly")


def _gregory(terms: list[arb]) -> arb:
    """Gregory's correction: the sum from the first of these terms on, less the integral."""
    spend(len(terms) ** 2)
    ctx.cap = len(terms) + 2
    log_ratio = fmpq_series([fmpq((-1) ** k, k + 1) for k in range(ctx.cap)])
    correction, best = arb(0), arb(0, "inf")
    for weight in (1 / log_ratio).coeffs()[1:-1]:
        step = weight * terms[0]
        correction += step
        # The steps need not keep shrinking, so keep the partial sum whose last step is least. Its
        # error is estimated, not bounded, as 1000 times that step.
        if (estimate := correction + arb(0, (1000 * step).abs_upper())).rad() < best.rad():
            best = estimate
        terms = [b - a for a, b in pairwise(terms)]
    return best


def _over_blocks(start: int, block: Callable[[int, int], arb | None]) -> arb:
    """Add up `block(low, high)` from `start` to `_LAST_TERM`, halving where it gives None."""
    ends = [start - 1 + 2**k for k in range(_LAST_TERM.bit_length())]
    total, waiting = arb(0), [(low, high - 1) for low, high in pairwise(ends)]
    for _ in range(_MOST_BLOCKS):
        if not waiting:
            return total
        low, high = waiting.pop()
        with suppress(Unbounded), ctx.workprec(ctx.prec + SPARE_BITS):
            if (found := block(low, high)) is not None:
                total += found
                continue
        if low == high:
            break
        waiting += [(low, (low + high) // 2), ((low + high) // 2 + 1, high)]
    raise Unsettled("the far terms of the series could not be bounded")


def _enclosed_tail(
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


def _roughness(body: sp.Expr, name: str, start: int, small: arb, point: Point) -> arb:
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
