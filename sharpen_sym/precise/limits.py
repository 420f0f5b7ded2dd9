"""Limits: first by approaching the point, and second by SymPy at the exact parameters."""

import sympy as sp
from flint import arb, ctx, fmpq

from sharpen_sym.model import written
from sharpen_sym.precise.arithmetic import add
from sharpen_sym.precise.evaluate import evaluate
from sharpen_sym.precise.values import (
    Divergent,
    NoValue,
    Point,
    Unsettled,
    Unsupported,
    Value,
    ball,
    to_sympy,
)


def limit(body: sp.Expr, variable: sp.Symbol, target: sp.Expr, sides: str, point: Point) -> Value:
    """`sides` is "+", "-" or "+-", as in SymPy."""
    point.method.estimated = True
    one_sided = _by_sympy if point.method.second else _by_approach
    if target in (sp.oo, -sp.oo):
        return one_sided(body, variable, None, 1 if target is sp.oo else -1, point)
    results: list[Value] = []
    for side in sides:
        try:
            results.append(ball(one_sided(body, variable, target, 1 if side == "+" else -1, point)))
        except Divergent as failure:
            results.append(failure.sign)
        except Unsettled:
            # A function that lives on one side only has its limit from there.
            if len(sides) == 1 or not _undefined_beside(body, variable, target, side, point):
                raise
    if not results:
        raise Unsettled("the function has no values near the limit point")
    first, last = results[0], results[-1]
    if type(first) is type(last) is arb and first.overlaps(last):
        return first.union(last)
    raise Divergent(
        "there is no finite limit", first if type(first) is int and first == last else 0
    )


def _undefined_beside(
    body: sp.Expr, variable: sp.Symbol, end: sp.Expr, side: str, point: Point
) -> bool:
    shift = fmpq(1 if side == "+" else -1, 3**40)
    try:
        evaluate(body, point.where(variable.name, add(evaluate(end, point), shift)))
    except NoValue as failure:
        return not isinstance(failure, Unsettled)
    return False


def _by_approach(
    body: sp.Expr, variable: sp.Symbol, end: sp.Expr | None, side: int, point: Point
) -> arb:
    if body.has(sp.Integral, sp.Limit):
        steps, precisions = (20, 40, 80), [ctx.prec]
    else:
        steps, precisions = (ctx.prec // 2, ctx.prec, 2 * ctx.prec), [5 * ctx.prec, 20 * ctx.prec]
    # Fractions keep sin(pi*x) from looking constant; a sequence needs integers of either parity.
    fractions = [fmpq(2**k * 3 + 1, 7 + 4 * i) + fmpq(1, 3 + i) for i, k in enumerate(steps)]
    integers = [fmpq(2**k + i) for i, k in enumerate(steps)]
    towers = [arb((1, 2**k)) for k in steps]  # for what converges like 1/ln(x)
    for sizes in [fractions, *[integers] * (end is None), *[towers] * (end is None or end == 0)]:
        for bits in precisions:
            try:
                with ctx.workprec(bits):
                    places = [
                        side * s if end is None else add(evaluate(end, point), side / s)
                        for s in sizes
                    ]
                    far, near, nearest = (
                        ball(evaluate(body, point.where(variable.name, x))) for x in places
                    )
                    return _settled(far, near, nearest)
            except Unsupported:
                raise
            except _Infinite as failure:
                raise Divergent("the limit is infinite", failure.args[0]) from None
            except NoValue:
                continue
    raise Unsettled("the limit could not be found by approaching it")


class _Infinite(Exception):
    pass


def _settled(far: arb, near: arb, nearest: arb) -> arb:
    if nearest / near > 1.4 and near / far > 1.4:
        raise _Infinite(1 if nearest > 0 else -1)
    before, last = abs(near - far), abs(nearest - near)
    still = last.contains(0) and (
        nearest.is_exact() or last < abs(nearest) * 2**-60 or last.abs_upper() < 2**-300
    )
    if still or last * 2**10 < before:
        return nearest + arb(0, (2 * last).upper())
    raise Unsettled("the values do not settle")


def _at_point(expr: sp.Expr, variable: sp.Symbol, point: Point) -> sp.Expr:
    """The expression with exact numbers for its parameters."""
    values = {name: point.values[name] for name in written.names(expr) - {variable.name}}
    if any(type(value) is not fmpq for value in values.values()) or expr.has(sp.Indexed):
        raise Unsettled("no second method applies")
    exact = {sp.Symbol(name, real=True): to_sympy(value) for name, value in values.items()}
    return written.real(expr).subs(exact)


def _sympy_limit(
    body: sp.Expr,
    variable: sp.Symbol,
    end: sp.Expr | None,
    side: int,
    point: Point,
    weight: bool = False,
) -> sp.Expr:
    """The limit of the body, or of the body over the borderline of integrability."""
    s = sp.Dummy(positive=True)
    place = side * s if end is None else _at_point(end, sp.Dummy(), point) + side / s
    along = _at_point(body, variable, point).subs(sp.Symbol(variable.name, real=True), place)
    if weight:
        along *= (s if end is None else 1 / s) * sp.log(s)
    try:
        found = sp.limit(along, s, sp.oo)
    except Exception as failure:  # SymPy fails in many ways on limits that it cannot do.
        raise Unsettled("no second method confirms the result") from failure
    if found.has(sp.Limit, sp.AccumBounds, sp.nan, sp.zoo):
        raise Unsettled("no second method confirms the result")
    return found


def _by_sympy(
    body: sp.Expr, variable: sp.Symbol, end: sp.Expr | None, side: int, point: Point
) -> Value:
    return evaluate(_sympy_limit(body, variable, end, side, point), point)


def confirm_divergence(
    body: sp.Expr, variable: sp.Symbol, end: Value | None, upper: bool, point: Point
) -> None:
    """Raise `Unsettled` unless comparison with 1/(t ln t) shows divergence at this end."""
    if end is not None and type(end) is not fmpq:
        raise Unsettled("no second method confirms the divergence")
    place, side = (None, 1) if end is None else (to_sympy(end), -1 if upper else 1)
    if not _sympy_limit(body, variable, place, side, point, weight=True).is_extended_nonzero:
        raise Unsettled("no second method confirms the divergence")
