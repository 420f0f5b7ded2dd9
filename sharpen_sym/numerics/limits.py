"""Limits. The first method samples the function ever closer to the point; the second is SymPy."""

import sympy as sp
from flint import arb, ctx, fmpq

from sharpen_sym.numerics import closed_forms
from sharpen_sym.numerics.arithmetic import add
from sharpen_sym.numerics.evaluate import evaluate
from sharpen_sym.numerics.values import (
    Divergent,
    NoValue,
    Point,
    Undefined,
    Unsettled,
    Unsupported,
    Value,
    ball,
)

# At each distance, the function is sampled at several offsets, so that no period fits them all.
_OFFSETS = [fmpq(3, 7), fmpq(18, 11), fmpq(0), fmpq(1), fmpq(2), fmpq(-1, 1009)]


def limit(body: sp.Expr, variable: sp.Symbol, target: sp.Expr, sides: str, point: Point) -> Value:
    """The limit as the variable tends to `target`. `sides` is "+", "-" or "+-", as in SymPy."""
    point.method.estimated = True
    one_sided = closed_forms.limit if point.method.second else _by_approach
    if target in (sp.oo, -sp.oo):
        return one_sided(body, variable, None, 1 if target is sp.oo else -1, point)
    results: list[Value] = []  # balls, and the signs of infinite limits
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
    sign = first if type(first) is int and first == last else 0
    raise Divergent("there is no finite limit", sign)


def _undefined_beside(
    body: sp.Expr, variable: sp.Symbol, end: sp.Expr, side: str, point: Point
) -> bool:
    """Whether the function certainly has no value just to this side of `end`."""
    shift = fmpq(1 if side == "+" else -1, 3**40)
    try:
        evaluate(body, point.where(variable.name, add(evaluate(end, point), shift)))
    except NoValue as failure:
        return not isinstance(failure, Unsettled)
    return False


def _by_approach(
    body: sp.Expr, variable: sp.Symbol, end: sp.Expr | None, side: int, point: Point
) -> arb:
    """Estimate the limit from one side (1 or -1) of `end`, which is None for infinity.

    The function is sampled at three distances of about 2^-k from the end, or at sizes of about 2^k.
    """
    if body.has(sp.Integral, sp.Limit):
        steps, precisions = (20, 40, 80), [ctx.prec]
        offsets = _OFFSETS[:1]
    else:
        steps, precisions = (ctx.prec // 2, ctx.prec, 2 * ctx.prec), [5 * ctx.prec, 20 * ctx.prec]
        offsets = _OFFSETS

    def at(size: Value) -> arb:
        place = side * size if end is None else add(evaluate(end, point), side / size)
        return ball(evaluate(body, point.where(variable.name, place)))

    def near(k: int, offsets: list[fmpq]) -> list[arb]:
        return [at(2**k + offset) for offset in offsets]

    for bits in precisions:
        with ctx.workprec(bits):
            try:
                try:
                    groups = [near(k, offsets) for k in steps]
                except Undefined:  # A sequence, such as (-1)^n, has values only at the integers.
                    groups = [near(k, [x for x in _OFFSETS if x.q == 1]) for k in steps]
                if (found := _extrapolate(*groups)) is None and (end is None or end == 0):
                    # What converges like 1/ln(x) needs sizes of 2^(2^k).
                    found = _extrapolate(*([at(arb((1, 2**k)))] for k in steps))
            except Unsupported:
                raise
            except NoValue:
                continue
        if type(found) is int:
            raise Divergent("the limit is infinite" if found else "there is no limit", found)
        if found is not None:
            return found
    raise Unsettled("the limit could not be found by approaching it")


def _extrapolate(far: list[arb], near: list[arb], nearest: list[arb]) -> arb | int | None:
    """Judge the limit from the samples at three distances.

    Gives a ball for a finite limit, the sign of an infinite one, 0 if there is none, and None if
    that is unclear.
    """
    if all(c / near[0] > 1.4 and b / far[0] > 1.4 for b, c in zip(near, nearest, strict=True)):
        return 1 if nearest[0] > 0 else -1
    value = nearest[0]
    first_spread, spread = (sum(abs(x - group[0]) for x in group[1:]) for group in (far, nearest))
    if 2 * spread > first_spread and spread * 2**20 > abs(value):
        return 0
    before, last = abs(near[0] - far[0]), abs(value - near[0]) + spread
    is_constant = last.contains(0) and (
        value.is_exact() or last < abs(value) * 2**-60 or last.abs_upper() < 2**-300
    )
    return value + arb(0, (2 * last).upper()) if is_constant or last * 2**10 < before else None
