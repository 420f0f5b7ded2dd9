"""Where the special functions with the more intricate domains have a finite real value."""

import sympy as sp

from sharpen_sym.catalog.row import (
    above,
    at_least,
    at_most,
    equal,
    fractional,
    integer,
    nonzero,
    off_poles,
    one_of,
    positive,
    within,
)
from sharpen_sym.symbolic.written import add, divide, subtract

_ONE = sp.S.One


def double_factorial(n: sp.Expr) -> list[sp.Basic]:
    return [integer(n), *one_of([at_least(n)], [fractional(divide(n, sp.S(2)))])]


def binomial(n: sp.Expr, k: sp.Expr) -> list[sp.Basic]:
    return one_of([integer(k)], off_poles(n, 1))


def rising(x: sp.Expr, k: sp.Expr) -> list[sp.Basic]:
    return one_of([integer(k), at_least(k)], [integer(k), at_most(x)], off_poles(add(x, k)))


def falling(x: sp.Expr, k: sp.Expr) -> list[sp.Basic]:
    return rising(add(subtract(x, k), _ONE), k)


def polygamma(order: sp.Expr, x: sp.Expr) -> list[sp.Basic]:
    return one_of([above(x)], [integer(order), at_least(order), fractional(x)])


def _hurwitz(s: sp.Expr, a: sp.Expr) -> list[sp.Basic]:
    return one_of([above(a)], [integer(s), fractional(a)], [integer(s), at_most(s)])


def zeta(s: sp.Expr, a: sp.Expr = _ONE) -> list[sp.Basic]:
    return [nonzero(subtract(s, _ONE)), *_hurwitz(s, a)]


def harmonic(n: sp.Expr, order: sp.Expr = _ONE) -> list[sp.Basic]:
    return _hurwitz(order, add(n, _ONE))


def lower_gamma(a: sp.Expr, x: sp.Expr) -> list[sp.Basic]:
    return one_of([above(a), at_least(x)], [above(a), integer(a)], [fractional(a), above(x)])


def upper_gamma(a: sp.Expr, x: sp.Expr) -> list[sp.Basic]:
    return one_of([above(x)], [above(a), at_least(x)], [above(a), integer(a)])


def regularized_beta(a: sp.Expr, b: sp.Expr, *ends: sp.Expr) -> list[sp.Basic]:
    return [*positive(a, b), *(condition for end in ends for condition in within(end, 0, 1))]


def incomplete_beta(a: sp.Expr, b: sp.Expr, *ends: sp.Expr) -> list[sp.Basic]:
    """A shape may be negative if the range stays away from its end."""
    return [
        *(condition for end in ends for condition in within(end, 0, 1)),
        *one_of(positive(a), positive(*ends)),
        *one_of(positive(b), positive(*(subtract(_ONE, end) for end in ends))),
    ]


def lambert(x: sp.Expr, branch: sp.Expr = sp.S.Zero) -> list[sp.Basic]:
    lower = [equal(branch, -1), sp.Lt(x, 0, evaluate=False)]
    return [at_least(x, -sp.exp(-1)), *(one_of([equal(branch, 0)], lower) if branch != 0 else [])]


def bessel(order: sp.Expr, x: sp.Expr) -> list[sp.Basic]:
    """Of the first kind."""
    return one_of([above(x)], [integer(order)], [at_least(x), above(order)])


def polylog(order: sp.Expr, x: sp.Expr) -> list[sp.Basic]:
    rational = [integer(order), at_most(order), above(x, 1)]
    return one_of([sp.Lt(x, 1, evaluate=False)], [at_most(x, 1), above(order, 1)], rational)


def exponential_integral(order: sp.Expr, x: sp.Expr) -> list[sp.Basic]:
    elementary = [integer(order), at_most(order), nonzero(x)]
    return one_of([above(x)], [at_least(x), above(order, 1)], elementary)
