"""The inverse incomplete gamma and beta functions, which most quantiles need and SymPy lacks."""

from collections.abc import Callable
from functools import lru_cache

import sympy as sp
from flint import arb, ctx

from sharpen_sym.catalog.enclosures import gamma_quantile, lower_beta
from sharpen_sym.catalog.row import Row, between, library, portable, positive


class gammaincinv(sp.Function):  # type: ignore[misc]
    """`gammaincinv(a, p)` is the x with lowergamma(a, x) = p gamma(a)."""

    nargs = 2
    is_positive = True

    def fdiff(self, argindex: int = 2) -> sp.Expr:
        a, _ = self.args
        if argindex == 2:
            return sp.gamma(a) * sp.exp(self) * self ** (1 - a)
        return super().fdiff(argindex)


class betaincinv(sp.Function):  # type: ignore[misc]
    """`betaincinv(a, b, p)` is the x with betainc_regularized(a, b, 0, x) = p."""

    nargs = 3
    is_positive = True

    def fdiff(self, argindex: int = 3) -> sp.Expr:
        a, b, _ = self.args
        if argindex == 3:
            return sp.beta(a, b) * self ** (1 - a) * (1 - self) ** (1 - b)
        return super().fdiff(argindex)


def _invert(cdf: Callable[[arb], arb], p: arb, warp: Callable[[arb], arb]) -> arb:
    """Enclose the x with cdf(x) = p. `warp` maps the real line onto the support, rising."""
    if not 0 < p < 1:
        return arb.nan()

    def miss(u: arb) -> arb:
        return cdf(warp(u)) - p

    low, high = arb(-1), arb(1)
    for _ in range(40):
        if (left := miss(low) < 0) & (right := miss(high) > 0):
            break
        low, high = low if left else 2 * low, high if right else 2 * high
    for _ in range(60):
        middle = ((low + high) / 2).mid()
        low, high = (middle, high) if miss(middle) < 0 else (low, middle)
    before = miss(low)
    for _ in range(12):
        now = miss(high)
        if not (step := now * (high - low) / (now - before)).is_finite():
            break
        low, high, before = high, (high - step).mid(), now
    for share in (0.95, 0.8, 0.5, 0.2):
        margin = (1 + abs(high)) * arb(2) ** -int(share * ctx.prec)
        if miss(high - margin) < 0 < miss(high + margin):
            return warp(high - margin).union(warp(high + margin))
    return arb.nan()


@lru_cache(maxsize=16)
def _beta_quantile(precision: int, *balls: tuple[arb, arb]) -> arb:
    """A quantile of t or F names the same one several times."""
    a, b, p = (arb(*ball) for ball in balls)
    return _invert(lambda x: lower_beta(a, b, x), p, lambda u: 1 / (1 + (-u).exp()))


ROWS = [
    Row(
        gammaincinv,
        "gammaincinv",
        lambda a, p: gamma_quantile(a, p, 1 - p),
        defined=lambda a, p: [*positive(a), *between(p, 0, 1)],
        code=portable("gammaincinv", 30_000),
    ),
    Row(
        betaincinv,
        "betaincinv",
        lambda a, b, p: _beta_quantile(ctx.prec, *((x.mid(), x.rad()) for x in (a, b, p))),
        defined=lambda a, b, p: [*positive(a, b), *between(p, 0, 1)],
        code=library("special.betaincinv", "qbeta(#3, #1, #2)"),
    ),
]
