"""Derivatives by rules of our own, so that SymPy's result has an independent check."""

import sympy as sp

from sharpen_sym.checking.proof.ratio import TooHard
from sharpen_sym.numerics.work import spend
from sharpen_sym.symbolic import written
from sharpen_sym.symbolic.written import add, multiply, power

_HIGHEST_ORDER = 4
_U = sp.Dummy("u")
_BELL = 2 * sp.exp(-(_U**2)) / sp.sqrt(sp.pi)
# Each function is differentiable wherever it and this formula have values.
SLOPES: dict[type, sp.Expr] = {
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
    sp.erf: _BELL,
    sp.erfc: -_BELL,
    sp.gamma: sp.gamma(_U) * sp.polygamma(0, _U),
    sp.loggamma: sp.polygamma(0, _U),
    sp.factorial: sp.factorial(_U) * sp.polygamma(0, _U + 1),
}


def differentiated(expr: sp.Basic) -> sp.Basic:
    """With its derivatives carried out. Each keeps 0 times its function, which needs a value."""

    def done(node: sp.Basic) -> sp.Basic:
        if isinstance(node, sp.Subs):
            return written.substitute(node.expr, dict(zip(node.variables, node.point, strict=True)))
        if not isinstance(node, sp.Derivative):
            return node
        stages = [node.expr]
        for x, order in node.variable_count:
            if not (x.is_Symbol and order.is_Integer and len(stages) + order <= _HIGHEST_ORDER + 1):
                raise TooHard
            for _ in range(order):
                stages.append(slope(stages[-1], x))
        return add(stages[-1], multiply(sp.S.Zero, *stages[:-1]))

    return written.transform(expr, done)


def slope(expr: sp.Expr, x: sp.Symbol) -> sp.Expr:
    spend(20)
    args = expr.args
    if not _moves(expr, x) or expr.is_Symbol:
        return sp.Integer(_moves(expr, x))
    if expr.is_Add:
        return add(*(slope(term, x) for term in args if _moves(term, x)))
    if expr.is_Mul:
        moving = (k for k, factor in enumerate(args) if _moves(factor, x))
        return add(*(multiply(*args[:k], slope(args[k], x), *args[k + 1 :]) for k in moving))
    if isinstance(expr, sp.log) and len(args) == 1:
        return _growth(args[0], x)
    if isinstance(expr, sp.Product | sp.beta) or (expr.is_Pow and _moves(expr.exp, x)):
        return multiply(expr, _growth(expr, x))
    if expr.is_Pow and expr.exp == 1:
        return slope(expr.base, x)
    if expr.is_Pow:
        return multiply(expr.exp, power(expr.base, expr.exp - 1), slope(expr.base, x))
    if isinstance(expr, sp.Sum):
        return _summed(slope(expr.function, x), expr, x)
    if isinstance(expr, sp.polygamma) and args[0].is_Integer and args[0] >= 0:
        return multiply(written.build(sp.polygamma, [args[0] + 1, args[1]]), slope(args[1], x))
    if expr.func not in SLOPES or len(args) > 1:
        raise TooHard
    return multiply(written.substitute(SLOPES[expr.func], {_U: args[0]}), slope(args[0], x))


def _growth(expr: sp.Expr, x: sp.Symbol) -> sp.Expr:
    """The derivative of ln|expr|, which for a product is far shorter than its own."""
    args = expr.args
    if expr.is_Mul:
        return add(*(_growth(factor, x) for factor in args if _moves(factor, x)))
    if expr.is_Pow and _moves(expr.exp, x):
        return slope(multiply(expr.exp, written.build(sp.log, args[:1])), x)
    if expr.is_Pow:
        return multiply(expr.exp, _growth(expr.base, x))
    if isinstance(expr, sp.exp):
        return slope(args[0], x)
    if isinstance(expr, sp.Product):
        return _summed(_growth(expr.function, x), expr, x)
    if isinstance(expr, sp.beta):
        a, b, both = (written.build(sp.gamma, [u]) for u in (args[0], args[-1], args[0] + args[-1]))
        return _growth(multiply(a, b, power(both, -sp.S.One)), x)
    return written.divide(slope(expr, x), expr)


def _summed(term: sp.Expr, over: sp.Sum | sp.Product, x: sp.Symbol) -> sp.Expr:
    if any(_moves(limit, x) or limit.has(sp.oo, -sp.oo) for limit in over.limits):
        raise TooHard
    return written.build(sp.Sum, [term, *over.limits])


def _moves(expr: sp.Basic, x: sp.Symbol) -> bool:
    return x.name in written.names(expr)
