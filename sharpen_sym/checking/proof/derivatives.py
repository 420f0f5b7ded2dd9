"""Derivatives by rules of our own, so that SymPy's result has an independent check.

To cover another function of one argument, add it to `DERIVATIVES`.
"""

import sympy as sp

from sharpen_sym.checking.proof.ratio import TooHard
from sharpen_sym.numerics.work import spend
from sharpen_sym.symbolic import written
from sharpen_sym.symbolic.written import add, multiply, power

_HIGHEST_ORDER = 4
_U = sp.Dummy("u")
_ERF_DERIVATIVE = 2 * sp.exp(-(_U**2)) / sp.sqrt(sp.pi)
# The derivative of each function at _U. A function may be listed only if it is differentiable
# wherever it and this formula both have values.
DERIVATIVES: dict[type, sp.Expr] = {
    sp.exp: sp.exp(_U),
    sp.sin: sp.cos(_U),
    sp.cos: -sp.sin(_U),
    sp.tan: 1 + sp.tan(_U) ** 2,
    sp.atan: 1 / (1 + _U**2),
    sp.asin: 1 / sp.sqrt(1 - _U**2),
    sp.sinh: sp.cosh(_U),
    sp.cosh: sp.sinh(_U),
    sp.tanh: 1 - sp.tanh(_U) ** 2,
    sp.atanh: 1 / (1 - _U**2),
    sp.erf: _ERF_DERIVATIVE,
    sp.erfc: -_ERF_DERIVATIVE,
    sp.gamma: sp.gamma(_U) * sp.polygamma(0, _U),
    sp.loggamma: sp.polygamma(0, _U),
    sp.factorial: sp.factorial(_U) * sp.polygamma(0, _U + 1),
}


def expand_derivatives(expr: sp.Basic) -> sp.Basic:
    """Carry out each `Derivative` and `Subs` in the expression.

    The result keeps the term 0·f·f'·..., so that it has a value only where the function and its
    lower derivatives do.
    """

    def expand(node: sp.Basic) -> sp.Basic:
        if isinstance(node, sp.Subs):
            return written.substitute(node.expr, dict(zip(node.variables, node.point, strict=True)))
        if not isinstance(node, sp.Derivative):
            return node
        stages = [node.expr]
        for x, order in node.variable_count:
            if not (x.is_Symbol and order.is_Integer and len(stages) + order <= _HIGHEST_ORDER + 1):
                raise TooHard
            for _ in range(order):
                stages.append(derivative(stages[-1], x))
        return add(stages[-1], multiply(sp.S.Zero, *stages[:-1]))

    return written.transform(expr, expand)


def derivative(expr: sp.Expr, x: sp.Symbol) -> sp.Expr:
    """Return the derivative in x, unsimplified, or raise `TooHard` if no rule applies."""
    spend(20)
    args = expr.args
    if not _depends_on(expr, x):
        return sp.S.Zero
    if expr.is_Symbol:
        return sp.S.One
    if expr.is_Add:
        return add(*(derivative(term, x) for term in args if _depends_on(term, x)))
    if expr.is_Mul:
        varying = (k for k, factor in enumerate(args) if _depends_on(factor, x))
        return add(*(multiply(*args[:k], derivative(args[k], x), *args[k + 1 :]) for k in varying))
    if isinstance(expr, sp.Product | sp.beta) or (expr.is_Pow and _depends_on(expr.exp, x)):
        return multiply(expr, _log_derivative(expr, x))
    if expr.is_Pow and expr.exp == 1:
        return derivative(expr.base, x)
    if expr.is_Pow:
        return multiply(expr.exp, power(expr.base, expr.exp - 1), derivative(expr.base, x))
    if isinstance(expr, sp.Sum):
        return _sum_over_range(derivative(expr.function, x), expr, x)
    return _chain_rule(expr, x)


def _chain_rule(call: sp.Expr, x: sp.Symbol) -> sp.Expr:
    match call.args:
        case (u,) if isinstance(call, sp.log):
            return _log_derivative(u, x)
        case (order, u) if isinstance(call, sp.polygamma) and order.is_Integer and order >= 0:
            return multiply(written.build(sp.polygamma, [order + 1, u]), derivative(u, x))
        case (u,) if call.func in DERIVATIVES:
            return multiply(written.substitute(DERIVATIVES[call.func], {_U: u}), derivative(u, x))
    raise TooHard


def _log_derivative(expr: sp.Expr, x: sp.Symbol) -> sp.Expr:
    """Return the derivative of ln|expr|, which for a product is far shorter than its own."""
    args = expr.args
    if expr.is_Mul:
        return add(*(_log_derivative(factor, x) for factor in args if _depends_on(factor, x)))
    if expr.is_Pow and _depends_on(expr.exp, x):
        return derivative(multiply(expr.exp, written.build(sp.log, [expr.base])), x)
    if expr.is_Pow:
        return multiply(expr.exp, _log_derivative(expr.base, x))
    if isinstance(expr, sp.exp):
        return derivative(expr.exp, x)
    if isinstance(expr, sp.Product):
        return _sum_over_range(_log_derivative(expr.function, x), expr, x)
    if isinstance(expr, sp.beta):
        first, second = args[0], args[-1]  # beta(u) means beta(u, u).
        a, b, both = (written.build(sp.gamma, [u]) for u in (first, second, first + second))
        return _log_derivative(multiply(a, b, power(both, -sp.S.One)), x)
    return written.divide(derivative(expr, x), expr)


def _sum_over_range(term: sp.Expr, over: sp.Sum | sp.Product, x: sp.Symbol) -> sp.Expr:
    """Sum the term over the limits of `over`, which must be finite and free of x."""
    if any(_depends_on(limit, x) or limit.has(sp.oo, -sp.oo) for limit in over.limits):
        raise TooHard
    return written.build(sp.Sum, [term, *over.limits])


def _depends_on(expr: sp.Basic, x: sp.Symbol) -> bool:
    return x.name in written.names(expr)
