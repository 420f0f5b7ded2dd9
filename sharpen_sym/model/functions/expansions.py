"""Special functions in terms of those that have code, at poles and negative arguments too."""

import sympy as sp

from sharpen_sym.model.functions import scaled


def _whole(x: sp.Expr) -> sp.Basic:
    return sp.Eq(x, sp.floor(x, evaluate=False), evaluate=False)


def _cases(*cases: tuple[sp.Expr, sp.Basic | bool]) -> sp.Expr:
    return sp.Piecewise(*cases, evaluate=False)


def _is_pole(x: sp.Expr) -> sp.Basic:
    return sp.And(x <= 0, _whole(x))


def rising(x: sp.Expr, k: sp.Expr) -> sp.Expr:
    """Γ(x + k)/Γ(x). Below 0 it is reflected, which takes both away from their poles."""
    return _cases(
        (sp.gamma(x + k) / sp.gamma(x), x > 0),
        ((-1) ** k * sp.gamma(1 - x) / sp.gamma(1 - x - k), sp.And(_whole(k), x + k < 1)),
        (sp.S.Zero, _whole(x)),
        (sp.gamma(x + k) / sp.gamma(x), True),
    )


def binomial(n: sp.Expr, k: sp.Expr) -> sp.Expr:
    if k.is_Integer and 0 <= k <= 8:
        return sp.Mul(*(n - i for i in range(k))) / sp.factorial(k)
    return _cases((sp.S.Zero, _is_pole(k + 1)), (rising(n - k + 1, k) / sp.gamma(k + 1), True))


def polygamma(order: sp.Expr, x: sp.Expr) -> sp.Expr:
    """For a whole order. Below 0, the terms of the series fall on both sides of a pole."""
    if order == 0:
        return sp.digamma(x, evaluate=False)
    s, sign, below = order + 1, (-1) ** (order + 1), sp.floor(x, evaluate=False)
    before = scaled.hurwitz(s, sp.ceiling(x, evaluate=False) - x) - scaled.hurwitz(s, 1 - x)
    return _cases(
        (sp.digamma(x, evaluate=False), sp.Eq(order, 0)),
        (sign * sp.gamma(s) * scaled.hurwitz(s, x), x > 0),
        (sp.gamma(s) * (sign * scaled.hurwitz(s, x - below) + before), True),
    )


def besselk(order: sp.Expr, x: sp.Expr) -> sp.Expr:
    return sp.exp(-x) * scaled.kve(order, x)


def besseli(order: sp.Expr, x: sp.Expr) -> sp.Expr:
    rise = sp.exp(sp.Abs(x, evaluate=False))
    reflected = 2 / sp.pi * sp.sin(sp.pi * order) * besselk(order, x)
    return _cases(
        (rise * scaled.ive(order, x), sp.Or(order > -1, _whole(order))),
        (rise * scaled.ive(-order, x) - reflected, True),
    )
