"""Register the nodes that bind a variable with `evaluate`.

Integrals, sums, products and limits are passed on to their own modules. A derivative is found here:
by SymPy's formula if there is one, and otherwise by central differences.
"""

from collections.abc import Callable
from functools import lru_cache
from math import comb

import sympy as sp
from flint import arb, ctx, fmpq

from sharpen_sym.numerics import closed_forms, integrals, limits, series
from sharpen_sym.numerics.breakpoints import kinks
from sharpen_sym.numerics.evaluate import evaluate, evaluate_node, signs
from sharpen_sym.numerics.external import ask, sympy_may_fail
from sharpen_sym.numerics.values import (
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
    return limits.limit(body, variable, target, str(sides), point)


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
