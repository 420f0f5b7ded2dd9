"""Arithmetic on values, and what it costs.

`operation` gives the function that computes a node from the values of its arguments. A result stays
rational where it can. Where there is no value it is NaN, and nothing is raised. To add a named
function, add a row to `catalog.functions`.
"""

import math
import operator
from collections.abc import Callable
from functools import cache, lru_cache

import sympy as sp
from flint import arb, ctx, fmpq

from sharpen_sym.catalog import inverses, noncentral
from sharpen_sym.catalog.functions import ROWS
from sharpen_sym.catalog.row import Row
from sharpen_sym.numerics.values import Value, ball

# Exact arithmetic stops where numbers would have more bits than this.
EXACT_BITS = 20_000
_HIGHEST_EXACT_ROOT = 12

CONSTANTS: dict[sp.Basic, Callable[[], arb]] = {
    sp.pi: arb.pi,
    sp.E: arb.const_e,
    sp.EulerGamma: arb.const_euler,
    sp.Catalan: arb.const_catalan,
    sp.GoldenRatio: lambda: (1 + arb(5).sqrt()) / 2,
}

# Arb is quick at any magnitude for these; for other special functions, huge arguments take minutes.
QUICK = (sp.gamma, sp.loggamma, sp.beta, sp.factorial, sp.binomial, sp.erf, sp.erfc, sp.LambertW)


def is_special(head: type[sp.Basic]) -> bool:
    """Whether this class of node is a special function, rather than an elementary one."""
    return head in ROWS and ".elementary." not in head.__module__


# What a function costs at 100 bits, beyond the call itself.
_WEIGHTS = {head: 20.0 if is_special(head) else 0.3 for head in ROWS}
_WEIGHTS |= dict.fromkeys(QUICK, 2.0) | {row.head: 5_000.0 for row in inverses.ROWS}
_WEIGHTS |= {row.head: 300.0 for row in noncentral.ROWS}
_WEIGHTS |= {sp.Add: 0.02, sp.Mul: 0.02, sp.Pow: 0.3}


def cost(head: type[sp.Basic]) -> float:
    """The work of one operation at the current precision."""
    return 2 + at_this_precision(weight(head))


def weight(head: type[sp.Basic]) -> float:
    """The work of one operation at 100 bits, beyond the call itself."""
    return _WEIGHTS.get(head, 0)


def at_this_precision(weight: float) -> float:
    """Scale work at 100 bits to the current precision."""
    return weight * math.pow(ctx.prec / 100, 1.5)


class Offset:
    """`origin + shift`, where the shift may be far below the precision of the origin.

    Close to the end of an integral over t, this lets `1 - t` keep all of its digits.
    """

    __slots__ = ("origin", "shift")

    def __init__(self, origin: fmpq, shift: arb) -> None:
        self.origin, self.shift = origin, shift

    def ball(self) -> arb:
        return self.shift + self.origin


def add(*terms: Value) -> Value:
    if Offset not in map(type, terms):
        return sum(terms[1:], terms[0])
    origin, shift = fmpq(0), arb(0)
    for term in terms:
        if type(term) is Offset:
            origin, shift = origin + term.origin, shift + term.shift
        elif type(term) is fmpq:
            origin += term
        else:
            shift += term
    return Offset(origin, shift) if origin else shift


def multiply(*factors: Value) -> Value:
    if Offset not in map(type, factors):
        return math.prod(factors[1:], start=factors[0])
    if arb in map(type, factors):
        return math.prod(map(ball, factors))
    origin, shift = fmpq(1), arb(0)
    for factor in factors:
        if type(factor) is Offset:
            shift = shift * factor.ball() + origin * factor.shift
            origin *= factor.origin
        else:
            origin, shift = origin * factor, shift * factor
    return Offset(origin, shift)


def power(base: Value, exponent: Value) -> Value:
    if type(exponent) is not fmpq:
        return ball(base) ** ball(exponent)
    if type(base) is fmpq and (exact := _exact_power(base, exponent)) is not None:
        return exact
    if type(base) is Offset and exponent in (2, 3, 4):
        return multiply(*[base] * int(exponent.p))
    return _rational_power(ball(base), exponent)


def _rational_power(base: arb, exponent: fmpq) -> arb:
    numerator, denominator = exponent.p, exponent.q
    if denominator != 1:
        return base.sqrt() ** numerator if denominator == 2 else base**exponent
    if numerator <= 0 or not base.contains(0):
        return base**numerator
    # Arb's own power is NaN on a ball around zero.
    size = base.abs_upper() ** numerator
    return arb(0, size.upper()) if numerator % 2 else size.union(arb(0))


def _exact_power(base: fmpq, exponent: fmpq) -> Value | None:
    """The power as a rational, or None if it is irrational or too long. NaN for 1/0."""
    if not base:
        if exponent < 0:
            return arb.nan()
        return fmpq(1 if exponent == 0 else 0)
    if base.height_bits() * abs(exponent.p) > EXACT_BITS:
        return None
    if exponent.q == 1:
        return base ** int(exponent.p)
    if base < 0 or exponent.q > _HIGHEST_EXACT_ROOT:
        return None
    root = fmpq(base.p.root(int(exponent.q)), base.q.root(int(exponent.q)))
    return root ** int(exponent.p) if root ** int(exponent.q) == base else None


def _operation_of(row: Row) -> Callable[..., Value]:
    """The function of a catalogue row, exact at rationals if the row has a rule for that."""

    @lru_cache(maxsize=64)
    def at_rationals(precision: int, *args: fmpq) -> Value:
        exact = row.exact(*args) if row.exact else None
        return row.enclose(*map(arb, args)) if exact is None else exact

    def apply(*args: Value) -> Value:
        if all(type(arg) is fmpq for arg in args):
            return at_rationals(ctx.prec, *args)
        return row.enclose(*[arg if type(arg) is tuple else ball(arg) for arg in args])

    return apply


@cache
def operation(head: type[sp.Basic]) -> Callable[..., Value] | None:
    """The function that computes this class of node from the values of its arguments.

    None for a leaf, and for a node that chooses among its arguments or binds a variable.
    """
    if issubclass(head, sp.Tuple):
        return lambda *args: tuple(map(ball, args))
    basic = {sp.Add: add, sp.Mul: multiply, sp.Pow: power}
    return _operation_of(ROWS[head]) if head in ROWS else basic.get(head)


def on_balls(node: sp.Basic) -> Callable[..., Value] | None:
    """`operation`, but quicker, for arguments that are balls. An exponent may be rational."""
    if node.is_Add:
        return operator.add if len(node.args) == 2 else lambda first, *rest: sum(rest, first)
    if node.is_Mul:
        return operator.mul if len(node.args) == 2 else lambda *factors: math.prod(factors)
    if node.is_Pow:
        return lambda x, y: x**y if type(y) is arb else _rational_power(x, y)
    return ROWS[node.func].enclose if node.func in ROWS else operation(node.func)
