"""Recompute a printed number with mpmath, as a check that shares no arithmetic with Arb."""

from collections.abc import Callable
from functools import cache
from typing import Any

import mpmath
import sympy as sp
from flint import arb, ctx

from sharpen_sym.catalog.functions import NOT_SYMPYS, ROWS
from sharpen_sym.catalog.stable import Shorthand
from sharpen_sym.numerics.external import ask
from sharpen_sym.symbolic import written

DIGITS = 50
# mpmath does not notice when it loses digits, so it gets more before it is said to disagree.
_WORKING_DIGITS = (80, 400, 2_000)


def _polygamma(order: Any, x: Any) -> Any:
    if not mpmath.isint(order):  # mpmath would round it.
        raise NotImplementedError
    return mpmath.psi(order, x)


def _harmonic(n: Any, order: Any = 1) -> Any:
    if order != 1:  # mpmath has no other.
        raise NotImplementedError
    return mpmath.harmonic(n)


# What `lambdify` lacks or gets wrong.
_OVERRIDES: dict[type, Callable[..., Any]] = {
    sp.Add: lambda *terms: mpmath.fsum(terms),
    sp.Mul: lambda *factors: mpmath.fprod(factors),
    sp.Pow: mpmath.power,
    sp.Tuple: lambda *items: items,
    sp.And: lambda *parts: all(parts),
    sp.Or: lambda *parts: any(parts),
    sp.hyper: mpmath.hyper,
    sp.erfcinv: lambda x: mpmath.erfinv(1 - x),
    sp.betainc_regularized: lambda *args: mpmath.betainc(*args, regularized=True),
    sp.RisingFactorial: mpmath.rf,
    sp.FallingFactorial: mpmath.ff,
    sp.polygamma: _polygamma,
    sp.harmonic: _harmonic,
    sp.beta: lambda *ab: mpmath.beta(ab[0], ab[-1]),
    sp.digamma: mpmath.digamma,
    sp.trigamma: lambda x: mpmath.psi(1, x),
    sp.LambertW: lambda x, branch=0: mpmath.lambertw(x, int(branch)),
}


@cache
def _function(head: type[sp.Basic], count: int) -> Callable[..., Any]:
    args = sp.symbols(f"x:{count}")
    return _OVERRIDES.get(head) or sp.lambdify(args, written.build(head, args), "mpmath")


def _value(node: sp.Basic, values: dict[sp.Basic, Any]) -> Any:
    """The value in mpmath. Raises `NotImplementedError` for a node that it should not compute."""
    if node in values:
        return values[node]
    if node.is_Rational:
        return mpmath.mpf(node.p) / node.q
    if node.is_NumberSymbol:
        return mpmath.mpf(node.evalf(mpmath.mp.dps + 5))
    if isinstance(node, Shorthand):  # mpmath's gammainc, for one, is another function.
        args = sp.symbols(f"x:{len(node.args)}")
        given = {x: _value(arg, values) for x, arg in zip(args, node.args, strict=True)}
        return _value(node.meaning(*args), given)
    if isinstance(node, sp.Piecewise):
        for value, condition in node.args:
            if condition is sp.true or _value(condition, values):
                return _value(value, values)
    if isinstance(node, sp.Sum | sp.Product) and len(node.limits) == 1:
        ((index, *ends),) = node.limits
        low, high = (int(mpmath.nint(_value(end, values))) for end in ends)
        terms = (
            _value(node.function, values | {index: mpmath.mpf(k)}) for k in range(low, high + 1)
        )
        return (mpmath.fsum if isinstance(node, sp.Sum) else mpmath.fprod)(terms)
    if node.func in NOT_SYMPYS:  # `lambdify` would hand it to Arb.
        raise NotImplementedError
    # Its quadrature and its infinite sums are too easily fooled to be asked.
    if not (node.func in _OVERRIDES or node.func in ROWS or node.is_Relational):
        raise NotImplementedError
    return _function(node.func, len(node.args))(*(_value(arg, values) for arg in node.args))


def _try_value(expr: sp.Expr) -> mpmath.mpc | None:
    try:
        return mpmath.mpc(_value(expr, {}))
    except (NameError, NotImplementedError):  # It lacks a function.
        return None


def mpmath_agrees(expr: sp.Expr, value: arb) -> bool | None:
    """Whether mpmath finds this value too; None if it cannot say."""
    agrees = None
    for digits in _WORKING_DIGITS:
        with mpmath.workdps(digits), ctx.workprec(4 * digits):
            if (found := ask(0.15, _try_value, expr)) is None:
                return agrees
            if mpmath.isfinite(found):
                distance = abs(arb(found.real) - value) + abs(arb(found.imag))
                margin = abs(value) / 10**DIGITS if value != 0 else arb(10) ** (-digits // 2)
                if agrees := not distance > margin:
                    break
    return agrees
