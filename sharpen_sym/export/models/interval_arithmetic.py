"""Interval arithmetic as programs: what a quantity can do on a cell, a short stretch of the line.

A step of a formula is *steep* on a cell if nodes could pass over its whole rise or fall, as they
can for exp(z) where z moves by 100. All that a steep step can do counts as unseen.

A bound that overflows may be NaN, which means that nothing is known.

Quadrature sees an integrand only at its *nodes*. integrand_bounds.py uses this file to bound what
lies *unseen* between them. Each function here takes the `Range` of its operands and gives that of
the result. The fields are *programs* (`Op`), which compute the numbers later. For example, x on the
cell [0, 1] has low 0, high 1 and bulge 0. Its `square` has the bulge 1/4, the most of x - x^2.
"""

import math
from collections.abc import Callable, Sequence
from functools import reduce
from itertools import pairwise
from typing import NamedTuple

from sharpen_sym.export.ir.graph import ONE, ZERO, Op, call, number, where

STEEP = 7.0  # the change of a logarithm on a cell from which nodes may not follow it
_LEAST_SHARE = 0.01  # of a function's change, in each third of a range on which it is not steep
_SAFETY = 4.0  # on slopes and curvatures that come from differences
_NOISE = 1e-15
_INFINITY = number(math.inf)


class Range(NamedTuple):
    """Programs for what a quantity does on a cell."""

    first: Op  # the value at the start of the cell
    last: Op  # and at its end
    low: Op
    high: Op
    bulge: Op  # the most distance from the straight line between `first` and `last`
    unseen: Op  # the most distance from a function that has no steep step

    @property
    def width(self) -> Op:
        return self.high - self.low

    @property
    def size(self) -> Op:
        return abs(self.low) if self.is_constant else larger(-self.low, self.high)

    @property
    def is_constant(self) -> bool:
        return self.low is self.high


def constant(value: Op) -> Range:
    return Range(value, value, value, value, ZERO, ZERO)


def variable(first: Op, last: Op) -> Range:
    return Range(first, last, smaller(first, last), larger(first, last), ZERO, ZERO)


def smaller(a: Op, b: Op | float) -> Op:
    return call("minimum", a, b)


def larger(a: Op, b: Op | float) -> Op:
    return call("maximum", a, b)


def at_most(limit: Op, bound: Op) -> Op:
    """The bound, or the limit if that is smaller or the bound is NaN."""
    return ZERO if bound is ZERO else where(bound < limit, bound, limit)


def _times(a: Op, b: Op) -> Op:
    return ZERO if ZERO in (a, b) else a * b


def add(terms: Sequence[Range]) -> Range:
    total = Range(*(sum(column, ZERO) for column in zip(*terms, strict=True)))
    if sum(not term.is_constant for term in terms) < 2:
        return total
    # Where one term rises and another falls, the straight line bounds the sum more closely.
    low = smaller(total.first, total.last) - total.bulge
    high = larger(total.first, total.last) + total.bulge
    return total._replace(
        low=where(low > total.low, low, total.low), high=where(high < total.high, high, total.high)
    )


def multiply(a: Range, b: Range) -> Range:
    corners = list(dict.fromkeys(x * y for x in (a.low, a.high) for y in (b.low, b.high)))
    bulge = _times(a.bulge, b.size) + _times(b.bulge, a.size)
    if not (a.is_constant or b.is_constant):
        bulge += 0.25 * a.width * b.width
    unseen = _times(a.unseen, b.size) + _times(b.unseen, a.size)
    low, high = reduce(smaller, corners), reduce(larger, corners)
    return Range(a.first * b.first, a.last * b.last, low, high, bulge, unseen)


def square(a: Range) -> Range:
    least = distance_from(a, 0.0)
    return multiply(a, a)._replace(low=least * least, high=a.size * a.size)


def distance_from(a: Range, point: float) -> Op:
    """The least distance from the range to the point."""
    return larger(larger(a.low - point, point - a.high), 0.0)


def choose(surely: Op, never: Op, chosen: Range, other: Range) -> Range:
    """One of two cases. Where either may hold, all that lies between them is unseen."""
    low, high = smaller(chosen.low, other.low), larger(chosen.high, other.high)
    either = Range(low, low, low, high, high - low, high - low)
    fields = zip(chosen, other, either, strict=True)
    return Range(*(where(surely, a, where(never, b, c)) for a, b, c in fields))


def log_sum(a: Range, b: Range, gap: Range, function: Callable[[Op, Op], Op]) -> Range:
    """log(exp(a) + exp(b)), which `function` computes. `gap` is a - b."""
    low, high = function(a.low, b.low), function(a.high, b.high)
    # The most that each term adds, if it is the smaller on the whole cell.
    from_a = where(gap.high < 0, call("exp", gap.high), _INFINITY)
    from_b = where(gap.low > 0, call("exp", -gap.low), _INFINITY)

    def propagate(of_a: Op, of_b: Op, own: Op) -> Op:
        return reduce(at_most, [high - low, of_a + from_b, of_b + from_a, of_a + of_b + own])

    bulge = propagate(a.bulge, b.bulge, gap.width * gap.width / 32)
    unseen = propagate(a.unseen, b.unseen, where(gap.width < STEEP, ZERO, _INFINITY))
    return Range(function(a.first, b.first), function(a.last, b.last), low, high, bulge, unseen)


def wave(name: str, a: Range) -> Range:
    """sin or cos, whose slope and curvature are at most 1."""
    first, last = call(name, a.first), call(name, a.last)
    bulge = a.bulge + a.width * a.width / 8
    low = -at_most(ONE, bulge - smaller(first, last))
    high = at_most(ONE, bulge + larger(first, last))
    unseen = where(a.width < math.pi, a.unseen, _INFINITY)
    return Range(first, last, low, high, at_most(high - low, bulge), at_most(high - low, unseen))


def monotone(
    function: Callable[..., Op],
    args: Sequence[Range],
    turns: Sequence[Op] = (),
    gentle: Op | None = None,
    falling: Sequence[int] = (),
) -> Range:
    """A function that is monotone between the `turns` of its last argument.

    It moves the same way with each argument, but for those whose places are in `falling`. It is
    steep if it hardly changes on a third of the range, or if the test `gentle` fails.
    """
    paths = [_four_points(a)[::-1] if k in falling else _four_points(a) for k, a in enumerate(args)]
    values = [function(*point) for point in zip(*paths, strict=True)]
    others, last_arg = [a.low for a in args[:-1]], args[-1]
    extremes = [values[0], values[-1]]
    extremes += [function(*others, smaller(larger(t, last_arg.low), last_arg.high)) for t in turns]
    low, high = reduce(smaller, extremes), reduce(larger, extremes)
    width = high - low

    steps = [after - before for before, after in pairwise(values)]
    least, most = (reduce(pick, map(abs, steps)) for pick in (smaller, larger))
    changes_evenly = least + _NOISE * abs(high) >= _LEAST_SHARE * width
    is_gentle = changes_evenly if gentle is None else changes_evenly & gentle

    def propagate(errors: Sequence[Op]) -> Op:
        pairs = zip(errors, args, strict=True)
        shares = (where(e <= 0, ZERO, e / a.width) for e, a in pairs if e is not ZERO)
        return _times(3 * _SAFETY * most, sum(shares, ZERO))

    curve = _SAFETY * larger(abs(steps[1] - steps[0]), abs(steps[2] - steps[1]))
    bulge = curve + propagate([a.bulge for a in args])
    unseen = propagate([a.unseen for a in args])
    return Range(
        function(*(a.first for a in args)),
        function(*(a.last for a in args)),
        low,
        high,
        where(is_gentle, at_most(width, bulge), width),
        where(is_gentle, at_most(width, unseen), width),
    )


def _four_points(a: Range) -> list[Op]:
    """The ends of the range, and the two points that cut it into thirds."""
    if a.is_constant:
        return [a.low] * 4
    third = a.width * (1 / 3)
    return [a.low, a.low + third, a.high - third, a.high]
