"""Other spellings of a formula, for the far tails in which no precision tells a share from 1."""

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
    share = sp.betainc_regularized
    return 1 - call(share, a, b, x, sp.S.One) if side > 0 else call(share, a, b, sp.S.Zero, x)


def _upper_gamma(a: sp.Expr, x: sp.Expr, side: int, call: Call) -> sp.Expr:
    return 1 - _lower_gamma(a, x, side, call)


def _table(side: int, call: Call) -> dict[type[sp.Basic], Call]:
    """`side` is that of the tail which is small."""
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
    """The formula in upper tails and in lower tails, if it has any."""
    if not expr.has(*_table(1, written.build)):
        return []
    return list(dict.fromkeys(_spelt(expr, side) for side in (1, -1)))


def _spelt(expr: sp.Expr, side: int) -> sp.Expr:
    """Calls hide behind symbols while the constants of sums add up, so SymPy leaves them alone."""
    hidden: dict[sp.Basic, sp.Basic] = {}

    def call(head: type[sp.Basic], *args: sp.Basic) -> sp.Expr:
        node = written.build(head, map(shown, args))
        return hidden.setdefault(node, sp.Symbol(f"call {len(hidden)}"))

    def shown(node: sp.Basic) -> sp.Basic:
        return written.substitute(node, {symbol: old for old, symbol in hidden.items()})

    def respelt(node: sp.Basic) -> sp.Basic:
        if spell := _table(side, call).get(node.func):
            return spell(*node.args)
        if node.is_Add or node.is_Mul or (node.is_Pow and node.exp == -1):
            return node.func(*node.args)
        if node.func in (sp.gamma, sp.factorial):
            return call(sp.gamma, node.args[0] + int(node.func is sp.factorial))
        if node.func is sp.log and len(node.args) == 1 and node.args[0].as_coeff_Add()[0] == 1:
            return call(stable.log1p, node.args[0] - 1)
        return node

    return shown(written.transform(expr, respelt))
