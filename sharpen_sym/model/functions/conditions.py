"""Shorthands for the conditions under which a function has a finite real value."""

import sympy as sp

from sharpen_sym.model.expressions import written


def above(x: sp.Expr, low: sp.Expr | int = 0) -> sp.Basic:
    return sp.Gt(x, low, evaluate=False)


def at_least(x: sp.Expr, low: sp.Expr | int = 0) -> sp.Basic:
    return sp.Ge(x, low, evaluate=False)


def nonzero(x: sp.Expr) -> sp.Basic:
    return sp.Ne(x, 0, evaluate=False)


def positive(*args: sp.Expr) -> list[sp.Basic]:
    return [above(x) for x in args]


def between(x: sp.Expr, low: int, high: int) -> list[sp.Basic]:
    return [above(x, low), sp.Lt(x, high, evaluate=False)]


def within(x: sp.Expr, low: int, high: int) -> list[sp.Basic]:
    return [at_least(x, low), sp.Le(x, high, evaluate=False)]


def at_most(x: sp.Expr, high: sp.Expr | int = 0) -> sp.Basic:
    return sp.Le(x, high, evaluate=False)


def equal(x: sp.Expr, value: int) -> sp.Basic:
    return sp.Eq(x, value, evaluate=False)


def one_of(*options: list[sp.Basic]) -> list[sp.Basic]:
    """All the conditions of at least one of these lists."""
    return [written.build(sp.Or, (written.build(sp.And, option) for option in options))]


def integer(x: sp.Expr) -> sp.Basic:
    return sp.Eq(x, sp.floor(x, evaluate=False), evaluate=False)


def fractional(x: sp.Expr) -> sp.Basic:
    return sp.Ne(x, sp.floor(x, evaluate=False), evaluate=False)


def off_poles(x: sp.Expr, shift: int = 0) -> list[sp.Basic]:
    """Where Γ(x + shift) is finite."""
    return [sp.Or(above(x, -shift), fractional(x), evaluate=False)]


def power_defined(base: sp.Expr, exponent: sp.Expr) -> list[sp.Basic]:
    if exponent.is_Rational:
        if exponent.is_Integer:
            return [nonzero(base)] if exponent.p < 0 else []
        return [above(base) if exponent.p < 0 else at_least(base)]
    return [
        sp.Or(at_least(base), integer(exponent), evaluate=False),
        sp.Or(nonzero(base), at_least(exponent), evaluate=False),
    ]
