"""Evaluate the nodes that bind a variable: limits, derivatives, integrals and sums.

Integrals, sums and products are passed on to their own modules. A derivative is found here: by
SymPy's formula if there is one, and otherwise by central differences.
"""

from collections.abc import Callable
from functools import lru_cache
from math import comb

import sympy as sp
from flint import arb, ctx, fmpq

from sharpen_sym.numerics import closed_forms, integrals, series
from sharpen_sym.numerics.arithmetic import add
from sharpen_sym.numerics.breakpoints import kinks
from sharpen_sym.numerics.evaluate import evaluate, evaluate_node, signs
from sharpen_sym.numerics.external import ask, sympy_may_fail
from sharpen_sym.numerics.values import (
    Divergent,
    Method,
    NoValue,
    Point,
    Undefined,
    Unsettled,
    Unsupported,
    Value,
    ball,
    whole,
)
from sharpen_sym.numerics.work import spend, spent
from sharpen_sym.symbolic import written

# Limits. The first method samples the function ever closer to the point; the second is SymPy.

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
    # The thresholds are heuristic: looser ones decide more limits, and misjudge more. The limit is
    # infinite if the samples grow by over 1.4 times at both steps.
    if all(c / near[0] > 1.4 and b / far[0] > 1.4 for b, c in zip(near, nearest, strict=True)):
        return 1 if nearest[0] > 0 else -1
    value = nearest[0]
    first_spread, spread = (sum(abs(x - group[0]) for x in group[1:]) for group in (far, nearest))
    # There is none if the samples at one distance still disagree: their spread has not halved, and
    # is not tiny beside the value.
    if 2 * spread > first_spread and spread * 2**20 > abs(value):
        return 0
    before, last = abs(near[0] - far[0]), abs(value - near[0]) + spread
    # It is finite if the samples no longer change, or the change has shrunk 2^10 times.
    is_constant = last.contains(0) and (
        value.is_exact() or last < abs(value) * 2**-60 or last.abs_upper() < 2**-300
    )
    return value + arb(0, (2 * last).upper()) if is_constant or last * 2**10 < before else None


# Register the nodes that bind a variable with `evaluate`.

_HIGHEST_ORDER = 32
_OVER_A_RANGE: dict[type, Callable[..., Value]] = {
    sp.Integral: integrals.integrate,
    sp.Sum: series.total,
    sp.Product: series.product,
}


@evaluate_node.register(sp.Integral)
@evaluate_node.register(sp.Sum)
@evaluate_node.register(sp.Product)
def _over_a_range(node: sp.Expr, point: Point) -> Value:
    if point.method.by_sympy and integrals.is_estimated(node):
        point.method.estimated = True
        return closed_forms.over_a_range(node, point)
    if written.names(node) or node.has(sp.Indexed) or not integrals.is_estimated(node):
        return _compute(node, point)
    start = spent()
    value, fallible, cost = _cached_constant(node, ctx.prec, point.method.second)
    spend(cost - (spent() - start))  # A cached value costs as much as a fresh one.
    point.method.estimated = True
    point.method.fallible |= fallible
    return value


@lru_cache(maxsize=100)
def _cached_constant(node: sp.Expr, precision: int, second: bool) -> tuple[Value, bool, int]:
    """Compute a node without free names: its value, `Method.fallible`, and the work spent.

    It is cached because a normalising constant tends to recur, in one claim and in the next.
    """
    start, method = spent(), Method(second)
    return _compute(node, Point({}, method=method)), method.fallible, spent() - start


def _compute(node: sp.Expr, point: Point) -> Value:
    """Evaluate the outermost integral, sum or product. Any inner ones become its body."""
    body, *inner, outer = node.args
    if len(outer) != 3:
        raise Unsupported("an integral without limits has no single value")
    body = written.build(node.func, [body, *inner]) if inner else body
    return _OVER_A_RANGE[node.func](body, *outer, point)


@evaluate_node.register
def _limit(node: sp.Limit, point: Point) -> Value:
    body, variable, target, sides = node.args
    return limit(body, variable, target, str(sides), point)


@evaluate_node.register
def _derivative(node: sp.Derivative, point: Point) -> Value:
    if not all(order.is_Integer for _, order in node.variable_count):
        orders = [(v, whole(evaluate(order, point))) for v, order in node.variable_count]
        if any(order < 0 for _, order in orders):
            raise Undefined("the order of a derivative is negative")
        return evaluate(sp.Derivative(node.expr, *orders), point)
    if node.derivative_count > _HIGHEST_ORDER:
        raise Unsettled(f"the order of the derivative is above {_HIGHEST_ORDER}")
    spend(50 * int(node.derivative_count) ** 2)
    evaluate(node.expr, point)  # What has no value has no derivative.
    _require_no_kink(node, point)
    if (formula := derivative_formula(node)) is not None:
        try:
            return evaluate(formula, point)
        except Unsupported:
            pass
        except NoValue as failure:
            # A formula such as x**n * n/x can fail where the derivative itself exists.
            raise Unsettled("the derivative could not be evaluated") from failure
    return _by_differences(node, point)


def _require_no_kink(node: sp.Derivative, point: Point) -> None:
    free = written.names(node.expr)
    variables = {str(variable) for variable, _ in node.variable_count}
    for part in written.nodes(node.expr):
        for kink in kinks(part):
            names = written.names(kink)
            if names & variables and names <= free and 0 in signs(evaluate(kink, point)):
                raise Unsettled("the derivative is taken at a kink")


@lru_cache(maxsize=1_000)
def derivative_formula(node: sp.Derivative) -> sp.Expr | None:
    """SymPy's formula for the derivative, or None if it has none that is safe to use."""
    # Differentiating under an integral or a series is not always valid.
    if integrals.is_estimated(node.expr):
        return None
    formula = None
    with sympy_may_fail():
        formula = (
            _differentiate(node) if node.derivative_count <= 3 else ask(0.5, _differentiate, node)
        )
    return None if formula is None or formula.has(sp.Derivative) else formula


def _differentiate(node: sp.Derivative) -> sp.Expr:
    body = written.real(node.expr).replace(sp.Derivative, sp.diff)
    formula = body.diff(*[(written.real(v), order) for v, order in node.variable_count])
    return formula.replace(sp.DiracDelta, lambda *args: sp.S.Zero)


def _by_differences(node: sp.Derivative, point: Point) -> arb:
    """Estimate the derivative by central differences. Two step sizes give its error."""
    *inner, (variable, order) = node.variable_count
    if not variable.is_Symbol:
        raise Unsupported("this derivative cannot be evaluated")
    body = sp.Derivative(node.expr, *inner) if inner else node.expr
    point.method.estimated = point.method.fallible = True
    n, centre = int(order), point.values[variable.name]

    def central(step: fmpq) -> arb:
        nodes = (
            point.where(variable.name, centre + step * fmpq(n - 2 * k, 2)) for k in range(n + 1)
        )
        return (
            sum((-1) ** k * comb(n, k) * ball(evaluate(body, at)) for k, at in enumerate(nodes))
            / step**n
        )

    bits = ctx.prec // 3
    step = fmpq(1, (5 if point.method.second else 3) * 2**bits)
    try:
        with ctx.workprec(ctx.prec + (n - 1) * bits + 16):
            coarse, fine = central(step), central(step / 2)
    except Unsupported:
        raise
    except NoValue as failure:
        raise Unsettled("the derivative is taken at the edge of the domain") from failure
    return fine + arb(0, (2 * (fine - coarse)).abs_upper())
