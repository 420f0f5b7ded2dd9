"""Ask SymPy, telling it what the domain says. Its answers are only candidates."""

from collections.abc import Iterator
from contextlib import suppress

import sympy as sp

from sharpen_sym.checking.proof.known_bounds import follows
from sharpen_sym.checking.proof.ratio import TooHard
from sharpen_sym.checking.proof.standard_forms import standard_integral
from sharpen_sym.symbolic import written
from sharpen_sym.symbolic.domain import Domain

CALCULUS = (sp.Integral, sp.Sum, sp.Product, sp.Limit, sp.Derivative, sp.Subs)
# SymPy's assumptions, strongest first, and the relation to 0 that each means.
_SIGNS = {"positive": sp.Gt, "negative": sp.Lt, "nonnegative": sp.Ge, "nonpositive": sp.Le}


def informed(expr: sp.Basic, domain: Domain) -> sp.Basic:
    """Return the expression evaluated by SymPy, in symbols that know their signs on the domain."""
    expr, symbols = written.real(expr), {}
    for name in written.names(expr):
        symbol = sp.Symbol(name)
        known = [
            sign for sign, head in _SIGNS.items() if follows(head(symbol, 0), domain.about([name]))
        ]
        assumptions = {"integer" if name in domain.integers else "real": True}
        if known:
            assumptions[known[0]] = True
        symbols[sp.Symbol(name, real=True)] = sp.Symbol(name, **assumptions)
    return expr.xreplace(symbols)


def plain(expr: sp.Basic) -> sp.Basic:
    """Return the expression as it stands, in symbols without assumptions."""
    return written.transform(expr, lambda node: sp.Symbol(node.name) if node.is_Symbol else node)


def carry_out(expr: sp.Expr, domain: Domain) -> sp.Expr:
    """The result of the integrals, sums, limits and derivatives in an expression."""
    expr = informed(expr, domain)
    if isinstance(expr, sp.Integral):
        # SymPy does far better when it knows that logarithms of positive products split.
        positive = {
            x: sp.Dummy(positive=True)
            for x, low, high in expr.limits
            if low.is_nonnegative and high.is_extended_nonnegative
        }
        body = sp.expand_log(expr.function.xreplace(positive))
        expr = sp.Integral(body, *(limit.xreplace(positive) for limit in expr.limits))
        # SymPy is slow at a single definite integral, or fails, so our own rules go first.
        if [*map(len, expr.limits)] == [3]:
            with suppress(TooHard):
                body, over = plain(expr).args
                expr = informed(standard_integral(body, over, domain), domain)
    return plain(expr.doit())


def roots(expr: sp.Expr, x: sp.Symbol, domain: Domain) -> Iterator[sp.Expr]:
    """SymPy's candidates for the real zeros."""
    known = informed(expr, domain)
    unknown = next((symbol for symbol in known.free_symbols if symbol.name == x.name), x)
    with suppress(NotImplementedError):
        for root in sp.solve(known, unknown, check=False, simplify=False):
            # SymPy gives only the principal branch of Lambert's W.
            lower = root.replace(sp.LambertW, lambda z, *k: sp.LambertW(z, -1))
            for each in dict.fromkeys([root, lower]):
                if not each.has(sp.I, sp.zoo, sp.nan):
                    yield plain(each)
