"""Gather what is linear in sums into one sum, whose term can be made accurate as a whole."""

from collections import defaultdict
from collections.abc import Iterator

import sympy as sp
from sympy.concrete.expr_with_limits import ExprWithLimits

from sharpen_sym.model.expressions import written


def folded(formula: sp.Expr) -> sp.Expr:
    """Products become sums of logarithms. What has no sum is shared out among the terms."""
    terms: dict[sp.Tuple, list[sp.Expr]] = defaultdict(list)
    outside = []
    for factors, piece in _summands(written.transform(formula, _by_logarithms), ()):
        if isinstance(piece, sp.Sum):
            terms[piece.limits[0]].append(_product(*factors, piece.function))
        else:
            outside.append(_product(*factors, piece))
    for piece in [piece for piece in outside if terms and not piece.has(ExprWithLimits)]:
        limit = max(terms, key=lambda limit: limit[2].name in written.names(piece))
        terms[limit].append(piece / limit[2])
        outside.remove(piece)
    sums = [written.build(sp.Sum, [_total(*some), limit]) for limit, some in terms.items()]
    return _total(*sums, *outside)


def _product(*factors: sp.Expr) -> sp.Expr:
    return written.multiply(*factors) if len(factors) > 1 else factors[0]


def _total(*terms: sp.Expr) -> sp.Expr:
    return written.add(*terms) if len(terms) > 1 else terms[0]


def _log(expr: sp.Expr) -> sp.Expr:
    return written.build(sp.log, [expr])


def _by_logarithms(node: sp.Basic) -> sp.Basic:
    if not isinstance(node, sp.Product):
        return node
    return written.build(sp.exp, [written.build(sp.Sum, [_log(node.function), *node.limits])])


def _summands(
    expr: sp.Expr, factors: tuple[sp.Expr, ...]
) -> Iterator[tuple[tuple[sp.Expr, ...], sp.Expr]]:
    """Each with the factors in front of it."""
    holding = [arg for arg in expr.args if arg.has(ExprWithLimits)]
    inner = expr.args[0] if expr.func is sp.log and len(expr.args) == 1 else sp.S.One
    if not expr.has(sp.Sum):
        yield factors, expr
    elif expr.is_Add:
        for term in expr.args:
            yield from _summands(term, factors)
    elif expr.is_Mul and len(holding) == 1:
        yield from _summands(holding[0], (*factors, *(f for f in expr.args if f not in holding)))
    elif inner.func is sp.exp:
        yield from _summands(inner.args[0], factors)
    elif inner.is_Mul and inner.has(sp.exp):
        for factor in inner.args:
            yield from _summands(_log(factor), factors)
    else:
        yield factors, expr
