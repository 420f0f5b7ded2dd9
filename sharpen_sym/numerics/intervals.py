"""Arithmetic on real intervals, for `ranges.over_ranges`.

An interval is a pair of ends, since a ball that spans many magnitudes would lose its lower end. A
function in `_MONOTONE` is bounded by its values at the ends. Any other is evaluated on a ball,
which gives a looser bound.
"""

from collections.abc import Iterable
from functools import reduce
from math import inf

import sympy as sp
from flint import arb, ctx

from sharpen_sym.catalog.functions import BY_NAME, ROWS
from sharpen_sym.numerics.arithmetic import cost
from sharpen_sym.numerics.ranges import Unbounded
from sharpen_sym.numerics.work import spend

Interval = tuple[arb, arb]  # the lower and the upper end
_MOST_BITS = 4_000
_LOGARITHMIC = (sp.digamma, sp.trigamma, sp.polygamma)  # slow at many bits, and in no need of them
# Above this value of its last argument, each of these is monotone on either side of zero.
_MONOTONE = {
    BY_NAME[name].head: least
    for least, names in {
        -inf: "exp log atan asin acos sinh cosh tanh sech csch coth asinh acosh atanh abs sign "
        "floor ceil erf erfc erfi erfinv erfcinv erfcx log1p expm1 log_ndtr",
        0: "digamma trigamma lowergamma uppergamma gammainc gammaincc besselk expint",
        2: "gamma loggamma factorial",
    }.items()
    for name in names.split()
}


def hull(values: Iterable[arb]) -> Interval:
    """The smallest interval that holds all the balls."""
    values = list(values)
    if not all(value.is_finite() for value in values):
        raise Unbounded("a part has no bound")
    return min(value.lower() for value in values), max(value.upper() for value in values)


def as_ball(x: Interval) -> arb:
    return x[0].union(x[1])


def constant(value: arb) -> Interval:
    return hull([value])


def signs(x: Interval) -> set[int]:
    low, high = x
    possible = {-1: low < 0, 0: low <= 0 <= high, 1: high > 0}
    return {sign for sign, can in possible.items() if can}


def either(first: Interval, second: Interval) -> Interval:
    return hull([*first, *second])


def apply(head: type[sp.Basic], *args: Interval) -> Interval:
    spend(4 * len(args) + cost(head))
    if head is sp.Add:
        return hull(sum(ends[1:], ends[0]) for ends in zip(*args, strict=True))
    if head is sp.Mul:
        return reduce(lambda x, y: hull(a * b for a in x for b in y), args)
    if head in (sp.Max, sp.Min):
        return hull(ROWS[head].enclose(*ends) for ends in zip(*args, strict=True))
    # Arb takes the exponential of a huge number only with as many bits as it has.
    size = max(end.man_exp()[1] + end.bits() for end in args[-1])
    if head in _LOGARITHMIC:
        size = 0
    with ctx.workprec(ctx.prec + int(min(max(size, 0), _MOST_BITS))):
        return hull(_power(*args) if head is sp.Pow else _call(head, *args))


def _ends_and_zero(x: Interval) -> list[arb]:
    return [*x, arb(0)] if x[0] < 0 < x[1] else [*x]


def _power(base: Interval, exponent: Interval) -> list[arb]:
    """Values whose hull bounds the power."""
    if exponent[0] == exponent[1] and exponent[0].is_integer():
        return [x ** exponent[0] for x in _ends_and_zero(base)]
    if base[1] < 0:  # as in (-1)^k, which has values at the integers
        return [sign * (-x) ** y for x in base for y in exponent for sign in (1, -1)]
    return [x.max(0) ** y for x in base for y in exponent]


def _call(head: type[sp.Basic], *args: Interval) -> list[arb]:
    """Values whose hull bounds the function."""
    enclose = ROWS[head].enclose
    if head is sp.binomial:
        _, chosen, rest = args
        if chosen[0] >= 0 and rest[0] >= 0:
            corners = zip(chosen, rest, strict=True)
            return [(k + m).fac() / (k.fac() * m.fac()) for k, m in corners]
        args = args[:2]
    *others, last = args
    start = _MONOTONE.get(head, inf)
    if head is sp.besseli and min(others[0]) >= 0:  # It rises, unless its order is negative.
        start = 0
    if last[0] > start and not (head is sp.log and others):
        return [enclose(*map(as_ball, others), x) for x in _ends_and_zero(last)]
    return [enclose(*map(as_ball, args))]
