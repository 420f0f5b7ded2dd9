"""Write distribution functions by their tails, so that true values can be found far out.

There, no precision tells a probability from 1. Written as 1 less the other tail, the 1 may cancel
exactly against the rest of the formula. `side` is 1 if the upper tail is the small one, and -1 if
the lower is. To cover another function, add it to `_table`.
"""

from collections.abc import Callable

import sympy as sp

from sharpen_sym.catalog import scaled, stable
from sharpen_sym.catalog.inverses import gammaincinv
from sharpen_sym.symbolic import written

Call = Callable[..., sp.Expr]


def _erfc(x: sp.Expr, side: int, call: Call) -> sp.Expr:
    square = written.power(x, sp.Integer(2))
    small = call(stable.erfcx, side * x) * call(sp.exp, written.negate(square))
    return small if side > 0 else 2 - small


def _lower_gamma(a: sp.Expr, x: sp.Expr, side: int, call: Call) -> sp.Expr:
    return 1 - call(scaled.gammaincc, a, x) if side > 0 else call(scaled.gammainc, a, x)


def _beta(a: sp.Expr, b: sp.Expr, x: sp.Expr, side: int, call: Call) -> sp.Expr:
    if not x.free_symbols and x in (0, 1):
        return x
    incomplete_beta = sp.betainc_regularized
    return (
        1 - call(incomplete_beta, a, b, x, sp.S.One)
        if side > 0
        else call(incomplete_beta, a, b, sp.S.Zero, x)
    )


def _upper_gamma(a: sp.Expr, x: sp.Expr, side: int, call: Call) -> sp.Expr:
    return 1 - _lower_gamma(a, x, side, call)


def _table(side: int, call: Call) -> dict[type[sp.Basic], Call]:
    """Return the rewrite of each function. `call` builds the calls in it."""
    return {
        sp.erfc: lambda x: _erfc(x, side, call),
        sp.erf: lambda x: 1 - _erfc(x, side, call),
        scaled.gammainc: lambda a, x: _lower_gamma(a, x, side, call),
        scaled.gammaincc: lambda a, x: _upper_gamma(a, x, side, call),
        sp.lowergamma: lambda a, x: call(sp.gamma, a) * _lower_gamma(a, x, side, call),
        sp.uppergamma: lambda a, x: call(sp.gamma, a) * _upper_gamma(a, x, side, call),
        sp.besseli: lambda v, x: call(scaled.ive, v, x) * call(sp.exp, call(sp.Abs, x)),
        sp.besselk: lambda v, x: call(scaled.kve, v, x) * call(sp.exp, -x),
        gammaincinv: lambda a, p: (
            call(scaled.gammainccinv, a, 1 - p) if side > 0 else call(gammaincinv, a, p)
        ),
        sp.betainc_regularized: lambda a, b, low, high: (
            _beta(a, b, high, side, call) - _beta(a, b, low, side, call)
        ),
    }


def by_tails(expr: sp.Expr) -> list[sp.Expr]:
    """Return the formula in upper tails and in lower tails, or nothing if it has no tails."""
    if not expr.has(*_table(1, written.build)):
        return []
    return list(dict.fromkeys(_rewrite(expr, side) for side in (1, -1)))


def _rewrite(expr: sp.Expr, side: int) -> sp.Expr:
    """Rewrite every tail for one side.

    Calls hide behind symbols while the constants of sums add up, so that SymPy leaves them
    alone.
    """
    hidden: dict[sp.Basic, sp.Basic] = {}

    def call(head: type[sp.Basic], *args: sp.Basic) -> sp.Expr:
        node = written.build(head, map(unhide, args))
        return hidden.setdefault(node, sp.Symbol(f"call {len(hidden)}"))

    def unhide(node: sp.Basic) -> sp.Basic:
        return written.substitute(node, {symbol: old for old, symbol in hidden.items()})

    def rewrite_node(node: sp.Basic) -> sp.Basic:
        if rewrite := _table(side, call).get(node.func):
            return rewrite(*node.args)
        if node.is_Add or node.is_Mul or (node.is_Pow and node.exp == -1):
            return node.func(*node.args)
        if node.func in (sp.gamma, sp.factorial):
            (x,) = node.args
            return call(sp.gamma, x + (1 if node.func is sp.factorial else 0))
        if node.func is sp.log and len(node.args) == 1:
            (x,) = node.args
            if x.as_coeff_Add()[0] == 1:
                return call(stable.log1p, x - 1)
        return node

    return unhide(written.transform(expr, rewrite_node))
