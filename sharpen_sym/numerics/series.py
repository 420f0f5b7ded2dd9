"""Finite and infinite sums and products."""

from itertools import pairwise

import sympy as sp
from flint import arb, ctx, fmpq, fmpq_series

from sharpen_sym.numerics.arithmetic import add, multiply
from sharpen_sym.numerics.breakpoints import kinks, landmarks, rational_function
from sharpen_sym.numerics.evaluate import Curve, evaluate, function_of
from sharpen_sym.numerics.integrals import integrate, precise_function
from sharpen_sym.numerics.quadrature import GUARD_BITS, enclosed_tail, roughness
from sharpen_sym.numerics.values import Divergent, NoValue, Point, Unsettled, Value, ball, whole
from sharpen_sym.numerics.work import spend
from sharpen_sym.symbolic import written

MOST_TERMS = 20_000
MOST_EXACT_TERMS = 300
_BLOCKS = 600
_PROBES = [*(m * 2**j for j in range(3, 17) for m in (2, 3)), 2**24, 2**40, 2**64]


def _terms(body: sp.Expr, index: sp.Symbol, first: int, last: int, point: Point) -> list[Value]:
    if last - first >= MOST_TERMS:
        raise Unsettled(f"there are more than {MOST_TERMS} terms")
    spend(3 * max(last - first, 0))
    number = fmpq if last - first <= MOST_EXACT_TERMS else arb
    return [evaluate(body, point.where(index.name, number(k))) for k in range(first, last + 1)]


def total(body: sp.Expr, index: sp.Symbol, low: sp.Expr, high: sp.Expr, point: Point) -> Value:
    """A sum whose upper bound is below its lower one is empty."""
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
        return _series(body, index, first, point)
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


def product(body: sp.Expr, index: sp.Symbol, low: sp.Expr, high: sp.Expr, point: Point) -> Value:
    if low is -sp.oo:
        raise Unsettled("the product has no first factor")
    first = whole(evaluate(low, point))
    if high is not sp.oo:
        return multiply(fmpq(1), *_terms(body, index, first, whole(evaluate(high, point)), point))
    head = multiply(*_terms(body, index, first, first + 99, point))
    try:
        return (
            ball(head)
            * ball(
                total(sp.log(body, evaluate=False), index, sp.Integer(first + 100), high, point)
            ).exp()
        )
    except NoValue as failure:
        raise Unsettled("the infinite product could not be evaluated") from failure


def _series(body: sp.Expr, index: sp.Symbol, first: int, point: Point) -> arb:
    term, second = precise_function(body, index.name, point), point.method.second
    tolerance = arb(2) ** (GUARD_BITS - ctx.prec)
    marks = [int(x.ceil()) - first for x in landmarks(body, index.name, point, (fmpq(first), None))]
    probes = {k: _pair(term, first + k) for k in (*_PROBES, *marks)}
    largest = max(max(probes.values()), _pair(term, first)).upper()
    heavy = max([16, *(k for k, size in probes.items() if not size * k <= largest * tolerance)])
    end = min((k for k in _PROBES if k > heavy), default=heavy)
    # A slow series is added up to beyond its last landmark; the second method goes further.
    count = max(marks, default=0) + ctx.prec * (3 if second else 1)
    last = end if end <= MOST_TERMS else count + ctx.prec
    terms = list(map(ball, _terms(body, index, first, first + last, point)))
    small = (sum(map(abs, terms)) * tolerance).upper()
    if end <= MOST_TERMS:
        rest = enclosed_tail(term, body, index.name, first + end + 1, small, point) if second else 0
        return sum(terms) + rest + arb(0, small)
    point.method.fallible = True
    head, tail = terms[:count], terms[count:]
    if any(a * b < 0 for a, b in pairwise(tail)):
        if probes[2**64] < probes[2**24] / 2:
            if second:
                envelope = _envelope(body, index.name, point)
                small += roughness(envelope, index.name, first + count, small, point).abs_upper()
            return _faded(body, index, first, count, point) + arb(0, small)
        if (
            all(a * b < 0 for a, b in pairwise(tail))
            and probes[2**64] >= probes[2**40] >= probes[2**24]
        ):
            raise Divergent("the terms do not tend to zero")
        raise Unsettled("the series may not converge")
    if body.has(sp.sin, sp.cos, sp.tan, sp.Indexed) or any(
        index.name in written.names(k) for node in written.nodes(body) for k in kinks(node)
    ):
        raise Unsettled("the series converges slowly, and its terms are not smooth")
    try:
        rest = integrate(body, index, sp.Integer(first + count), sp.oo, point)
    except Divergent as failure:
        raise Divergent("the series diverges", failure.sign) from None
    except NoValue as failure:  # The terms need not make sense between the integers.
        raise Unsettled("the series converges too slowly") from failure
    if second:
        rest += roughness(body, index.name, first + count, small, point)
    return sum(head) + rest + _gregory(tail[: ctx.prec // (2 if second else 4)]) + arb(0, small)


def _envelope(body: sp.Expr, name: str, point: Point) -> sp.Expr:
    """The body without its one wave, such as (-1)^k or sin(k)."""

    def is_wave(factor: sp.Expr) -> bool:
        turns = isinstance(factor, sp.sin | sp.cos) or (factor.is_Pow and factor.base == -1)
        phase = rational_function(factor.args[-1], name, point) if turns else None
        return phase is not None and [part.degree() for part in phase] == [1, 0]

    factors = sp.Mul.make_args(written.evaluated(body))
    if len(rest := [factor for factor in factors if not is_wave(factor)]) != len(factors) - 1:
        raise Unsettled("the series oscillates in no simple way")
    return written.multiply(*rest)


def _pair(term: Curve, k: int) -> arb:
    """A bound on the size of two terms in a row, since every other one may be zero."""
    with ctx.workprec(ctx.prec + 200):
        size = abs(ball(term(fmpq(k)))) + abs(ball(term(fmpq(k + 1))))
    return size.abs_upper() if size.is_finite() else arb.pos_inf() if k < 2**20 else arb(0)


def _faded(body: sp.Expr, index: sp.Symbol, first: int, count: int, point: Point) -> arb:
    """An oscillating series, faded out so smoothly that the error falls like a Gaussian."""
    steepness = 2 * arb(ctx.prec).sqrt()
    sums: list[arb] = []
    while count <= MOST_TERMS:
        terms = list(map(ball, _terms(body, index, first, first + count - 1, point)))
        sums.append(
            sum(
                t * (steepness * fmpq(2 * k - count, 2 * count)).erfc() / 2
                for k, t in enumerate(terms)
            )
        )
        if len(sums) > 1 and (change := abs(sums[-1] - sums[-2])) < sum(map(abs, terms)) * arb(
            2
        ) ** (GUARD_BITS - ctx.prec):
            return sums[-1] + arb(0, change.upper())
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
        if (estimate := correction + arb(0, (1000 * step).abs_upper())).rad() < best.rad():
            best = estimate
        terms = [b - a for a, b in pairwise(terms)]
    return best
