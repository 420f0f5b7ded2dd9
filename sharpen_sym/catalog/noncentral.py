"""Distribution functions of the noncentral t, χ² and F laws, under SciPy's names.

Each is a Poisson mixture of central ones, of which each follows from the last by one subtraction.
"""

from collections.abc import Callable, Iterator

import sympy as sp
from flint import arb, ctx

from sharpen_sym.catalog.enclosures import gamma_tail, lower_beta
from sharpen_sym.catalog.row import Row, at_least, library, positive

_MOST_TERMS = 5_000
_HALF = sp.S.Half


def t_density(x: sp.Expr, df: sp.Expr, nc: sp.Expr) -> sp.Expr:
    a, u = (df + 1) / 2, nc * x / sp.sqrt(df + x**2)
    even = sp.gamma(a) * sp.hyper([a], [_HALF], u**2 / 2)
    odd = sp.sqrt(2) * u * sp.gamma(a + _HALF) * sp.hyper([a + _HALF], [3 * _HALF], u**2 / 2)
    front = sp.exp(-(nc**2) / 2) / (sp.gamma(df / 2) * sp.sqrt(sp.pi * df))
    return front * (1 + x**2 / df) ** -a * (even + odd)


class nctdtr(sp.Function):  # type: ignore[misc]
    """`nctdtr(df, nc, x)`, of the noncentral t law."""

    nargs = 3

    def fdiff(self, argindex: int = 3) -> sp.Expr:
        df, nc, x = self.args
        return t_density(x, df, nc) if argindex == 3 else super().fdiff(argindex)


class chndtr(sp.Function):  # type: ignore[misc]
    """`chndtr(x, df, nc)`, of the noncentral χ² law."""

    nargs = 3


class ncfdtr(sp.Function):  # type: ignore[misc]
    """`ncfdtr(df, df2, nc, x)`, of the noncentral F law."""

    nargs = 4


def _falling(first: arb, step: arb, ratio: Callable[[int], arb]) -> Iterator[arb]:
    for j in range(_MOST_TERMS):
        yield first
        first, step = first - step, step * ratio(j)


def _beta_tails(a: arb, b: arb, x: arb, y: arb) -> Iterator[arb]:
    """I_x(a + j, b) for j = 0, 1, ..., where y is 1 - x."""
    step = x**a * y**b * ((a + b).lgamma() - (a + 1).lgamma() - b.lgamma()).exp()
    return _falling(lower_beta(a, b, x), step, lambda j: x * (a + b + j) / (a + j + 1))


def _mixed(tails: Iterator[arb], rate: arb, weight: arb, offset: float = 0) -> arb:
    """The sum of the tails, with weights in the ratios rate/(j + 1 + offset)."""
    total, small = arb(0), arb(2) ** -ctx.prec
    for j, tail in enumerate(tails):
        # From here on the weights at least halve, and the tails fall.
        rest = 2 * abs(weight * tail)
        if 2 * rate < j + 1 and (
            weight.is_zero() or rest.upper() <= (small * abs(total) + total.rad()).upper()
        ):
            return total + arb(0, rest.upper())
        total += weight * tail
        weight *= rate / (j + 1 + offset)
    return arb.nan()


def _t(df: arb, nc: arb, x: arb) -> arb:
    central, rate = (nc / arb(2).sqrt()).erfc() / 2, nc * nc / 2
    if not df > 0:
        return arb.nan()
    if x.contains(0):  # The density is below 1.
        return central + arb(0, x.abs_upper())
    share, rest, first = x * x / (x * x + df), df / (x * x + df), (-rate).exp()
    even = _mixed(_beta_tails(arb(0.5), df / 2, share, rest), rate, first)
    odd = _mixed(_beta_tails(arb(1), df / 2, share, rest), rate, first, 0.5)
    return central + (x.sgn() * even + nc * (2 / arb.pi()).sqrt() * odd) / 2


def _chi2(x: arb, df: arb, nc: arb) -> arb:
    if not (x >= 0 and df > 0 and nc >= 0):
        return arb.nan()
    a, u = df / 2, x / 2
    step = u**a * (-u - (a + 1).lgamma()).exp()
    tails = _falling(gamma_tail(a, u, -1), step, lambda j: u / (a + j + 1))
    return _mixed(tails, nc / 2, (-nc / 2).exp())


def _f(df: arb, df2: arb, nc: arb, x: arb) -> arb:
    if not (x >= 0 and df > 0 and df2 > 0 and nc >= 0):
        return arb.nan()
    tails = _beta_tails(df / 2, df2 / 2, df * x / (df * x + df2), df2 / (df * x + df2))
    return _mixed(tails, nc / 2, (-nc / 2).exp())


ROWS = [
    Row(
        nctdtr,
        "nctdtr",
        _t,
        defined=lambda df, nc, x: positive(df),
        code=library("special.nctdtr"),
    ),
    Row(
        chndtr,
        "chndtr",
        _chi2,
        defined=lambda x, df, nc: [at_least(x), *positive(df), at_least(nc)],
        code=library("special.chndtr"),
    ),
    Row(
        ncfdtr,
        "ncfdtr",
        _f,
        defined=lambda df, df2, nc, x: [*positive(df, df2), at_least(nc), at_least(x)],
        code=library("special.ncfdtr"),
    ),
]
