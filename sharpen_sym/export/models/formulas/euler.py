"""Hypergeometric functions, which have no code, as Euler's integrals."""

from collections.abc import Callable

import sympy as sp

from sharpen_sym.export.accuracy.space import space_of
from sharpen_sym.model.expressions import written
from sharpen_sym.model.expressions.domain import Domain

# By the numbers of parameters: what remains without one upper and one lower.
_KERNELS: dict[tuple[int, int], Callable[..., sp.Expr]] = {
    (1, 1): sp.exp,
    (2, 1): lambda z, a: (1 - z) ** -a,
}


def as_integrals(expr: sp.Expr, domain: Domain) -> sp.Expr:
    """Each 1F1 and 2F1 whose lower parameter c and an upper one b have c > b > 0 on the domain."""

    def integral(node: sp.Basic) -> sp.Basic:
        if not isinstance(node, sp.hyper) or (len(node.ap), len(node.bq)) not in _KERNELS:
            return node
        (c,), name = node.bq, "x"
        while name in written.names(expr) | domain.names:
            name += "x"
        x = sp.Symbol(name)
        for k, b in enumerate(map(written.evaluated, node.ap)):
            rest = sp.expand(written.evaluated(c) - b)
            if _is_positive(b, domain) and _is_positive(rest, domain):
                others = (*node.ap[:k], *node.ap[k + 1 :])
                kernel = _KERNELS[len(node.ap), 1](node.argument * x, *others)
                weight = x ** (b - 1) * (1 - x) ** (rest - 1)
                return sp.Integral(weight * kernel, (x, 0, 1)) / sp.beta(b, rest)
        return node

    return written.transform(expr, integral)


def _is_positive(expr: sp.Expr, domain: Domain) -> bool:
    condition = sp.Gt(expr.as_content_primitive()[1], 0, evaluate=False)
    return bool(space_of(written.names(expr), domain).decides(condition))
