"""The common families of distributions, as plain SymPy expressions."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

import sympy as sp
from sympy import Abs, Piecewise, binomial, erfc, exp, factorial, floor, gamma, log, oo, pi, sqrt

from sharpen_sym.catalog.inverses import betaincinv, gammaincinv
from sharpen_sym.catalog.noncentral import chndtr, ncfdtr, nctdtr, t_density
from sharpen_sym.catalog.row import integer
from sharpen_sym.catalog.scaled import noncentral_density
from sharpen_sym.symbolic import written
from sharpen_sym.symbolic.nodes import QUANTILE, Root, expression


@dataclass(frozen=True)
class Family:
    """Formulas in the placeholders `X` (or `P`, for the quantile) and `parameters`."""

    name: str
    parameters: tuple[sp.Symbol, ...]
    valid: tuple[sp.Basic, ...]  # conditions on the parameters
    support: tuple[sp.Expr, sp.Expr]
    density: sp.Expr  # inside the support; the mass function if `discrete`
    distribution: sp.Expr | None = None  # inside the support
    inverse: sp.Expr | None = None
    discrete: bool = False
    defaults: tuple[int, ...] = ()  # of the last parameters
    as_written: bool = False  # leave the formulas unevaluated, so that Γ(10^9) costs nothing

    def completed(self, values: tuple[Any, ...]) -> tuple[Any, ...]:
        """With the defaults of the parameters that were left out."""
        missing = len(self.parameters) - len(values)
        if not 0 <= missing <= len(self.defaults):
            listed = ", ".join(parameter.name for parameter in self.parameters)
            raise TypeError(f"the {self.name} distribution has the parameters {listed}")
        return values + self.defaults[len(self.defaults) - missing :]

    def at(self, formula: sp.Basic, x: Any, *values: Any) -> sp.Basic:
        """`formula`, one of this family's, with its placeholders filled in."""
        given = [expression(value) for value in (x, x, *self.completed(values))]
        filled = dict(zip((X, P, *self.parameters), given, strict=True))
        return written.substitute(formula, filled) if self.as_written else formula.xreplace(filled)

    def pdf(self, x: Any, *values: Any) -> sp.Expr:
        low, high = self.support
        inside = (low <= X) & (high >= X) if self.discrete else (low < X) & (high > X)
        if self.discrete and not expression(x).is_Integer:
            inside &= integer(X)
        return self.at(Piecewise((self.density, inside), (0, True)), x, *values)

    def cdf(self, x: Any, *values: Any) -> sp.Expr:
        low, high = self.support
        below = low > X if self.discrete else low >= X
        cases = Piecewise((0, below), (self.distribution, high > X), (1, True))
        return self.at(cases, x, *values)

    def quantile(self, p: Any, *values: Any) -> sp.Expr:
        if self.inverse is None:
            raise TypeError(f"the {self.name} distribution has no closed-form quantile")
        return self.at(self.inverse, p, *values)


X, P = sp.Dummy("x", real=True), sp.Dummy("p", real=True)


@cache
def families() -> dict[str, Family]:
    """The table, by name. Building it takes SymPy a while, so it waits for the first use."""
    mu, sigma, a, b, rate, scale, df, df2, n, p, low, high = (
        sp.Dummy(name)
        for name in ["mu", "sigma", "a", "b", "rate", "scale", "df", "df2", "n", "p", "low", "high"]
    )
    line, half_line, unit = (-oo, oo), (sp.S.Zero, oo), (sp.S.Zero, sp.S.One)
    half = sp.S.Half

    def beta_cdf(x: sp.Expr, a: sp.Expr, b: sp.Expr) -> sp.Expr:
        return sp.betainc_regularized(a, b, 0, x)

    z, standard, k = -sqrt(2) * sp.erfcinv(2 * P), (X - mu) / scale, floor(X)
    f_share = betaincinv(df / 2, df2 / 2, P)
    t_share = betaincinv(df / 2, df / 2, P)
    table = [
        Family(
            "normal",
            (mu, sigma),
            (sigma > 0,),
            line,
            exp(-((X - mu) ** 2) / (2 * sigma**2)) / (sqrt(2 * pi) * sigma),
            erfc((mu - X) / (sqrt(2) * sigma)) / 2,
            mu + sigma * z,
            defaults=(0, 1),
        ),
        Family(
            "lognormal",
            (mu, sigma),
            (sigma > 0,),
            half_line,
            exp(-((log(X) - mu) ** 2) / (2 * sigma**2)) / (sqrt(2 * pi) * sigma * X),
            erfc((mu - log(X)) / (sqrt(2) * sigma)) / 2,
            exp(mu + sigma * z),
            defaults=(0, 1),
        ),
        Family(
            "uniform",
            (low, high),
            (low < high,),
            (low, high),
            1 / (high - low),
            (X - low) / (high - low),
            low + P * (high - low),
            defaults=(0, 1),
        ),
        Family(
            "exponential",
            (rate,),
            (rate > 0,),
            half_line,
            rate * exp(-rate * X),
            1 - exp(-rate * X),
            -log(1 - P) / rate,
            defaults=(1,),
        ),
        Family(
            "gamma",
            (a, rate),
            (a > 0, rate > 0),
            half_line,
            rate**a * X ** (a - 1) * exp(-rate * X) / gamma(a),
            sp.lowergamma(a, rate * X) / gamma(a),
            gammaincinv(a, P) / rate,
            defaults=(1,),
        ),
        Family(
            "chi2",
            (df,),
            (df > 0,),
            half_line,
            X ** (df / 2 - 1) * exp(-X / 2) / (2 ** (df / 2) * gamma(df / 2)),
            sp.lowergamma(df / 2, X / 2) / gamma(df / 2),
            2 * gammaincinv(df / 2, P),
        ),
        Family(
            "beta",
            (a, b),
            (a > 0, b > 0),
            unit,
            X ** (a - 1) * (1 - X) ** (b - 1) / sp.beta(a, b),
            beta_cdf(X, a, b),
            betaincinv(a, b, P),
        ),
        Family(
            "t",
            (df,),
            (df > 0,),
            line,
            gamma((df + 1) / 2)
            / (gamma(df / 2) * sqrt(pi * df))
            * (1 + X**2 / df) ** (-(df + 1) / 2),
            beta_cdf(half + X / (2 * sqrt(df + X**2)), df / 2, df / 2),
            sqrt(df) * (t_share - half) / sqrt(t_share * (1 - t_share)),
        ),
        Family(
            "f",
            (df, df2),
            (df > 0, df2 > 0),
            half_line,
            (df / df2) ** (df / 2)
            * X ** (df / 2 - 1)
            * (1 + df * X / df2) ** (-(df + df2) / 2)
            / sp.beta(df / 2, df2 / 2),
            beta_cdf(df * X / (df * X + df2), df / 2, df2 / 2),
            df2 * f_share / (df * (1 - f_share)),
        ),
        Family(
            "cauchy",
            (mu, scale),
            (scale > 0,),
            line,
            1 / (pi * scale * (1 + standard**2)),
            half + sp.atan(standard) / pi,
            mu + scale * sp.tan(pi * (P - half)),
            defaults=(0, 1),
        ),
        Family(
            "laplace",
            (mu, scale),
            (scale > 0,),
            line,
            exp(-Abs(X - mu) / scale) / (2 * scale),
            half + sp.sign(X - mu) * (1 - exp(-Abs(X - mu) / scale)) / 2,
            mu - scale * sp.sign(P - half) * log(1 - Abs(2 * P - 1)),
            defaults=(0, 1),
        ),
        Family(
            "logistic",
            (mu, scale),
            (scale > 0,),
            line,
            exp(-standard) / (scale * (1 + exp(-standard)) ** 2),
            1 / (1 + exp(-standard)),
            mu + scale * log(P / (1 - P)),
            defaults=(0, 1),
        ),
        Family(
            "weibull",
            (a, scale),
            (a > 0, scale > 0),
            half_line,
            a / scale * (X / scale) ** (a - 1) * exp(-((X / scale) ** a)),
            1 - exp(-((X / scale) ** a)),
            scale * (-log(1 - P)) ** (1 / a),
            defaults=(1,),
        ),
        Family(
            "bernoulli", (p,), (p > 0, p < 1), unit, p**X * (1 - p) ** (1 - X), 1 - p, discrete=True
        ),
        Family(
            "binomial",
            (n, p),
            (n >= 1, p > 0, p < 1),
            (sp.S.Zero, n),
            binomial(n, X) * p**X * (1 - p) ** (n - X),
            beta_cdf(1 - p, n - k, k + 1),
            discrete=True,
        ),
        Family(
            "poisson",
            (rate,),
            (rate > 0,),
            half_line,
            rate**X * exp(-rate) / factorial(X),
            sp.uppergamma(k + 1, rate) / factorial(k),
            discrete=True,
        ),
        Family(
            "geometric",
            (p,),
            (p > 0, p < 1),
            (sp.S.One, oo),
            p * (1 - p) ** (X - 1),
            1 - (1 - p) ** k,
            discrete=True,
        ),
        Family(
            "negative_binomial",
            (a, p),
            (a > 0, p > 0, p < 1),
            half_line,
            gamma(X + a) / (gamma(a) * factorial(X)) * p**a * (1 - p) ** X,
            beta_cdf(p, a, k + 1),
            discrete=True,
        ),
    ]
    central = {family.name: family for family in table}
    return central | {family.name: family for family in _noncentral(central["chi2"], central["f"])}


def _noncentral(chi2: Family, f: Family) -> Iterator[Family]:
    (nu,), (df, df2), nc = chi2.parameters, f.parameters, sp.Dummy("nc")
    bessel = Piecewise((chi2.density, sp.Eq(nc, 0)), (noncentral_density(nu, X, nc), True))
    kummer = sp.hyper([(df + df2) / 2], [df / 2], nc * df * X / (2 * (df * X + df2)))
    for name, parameters, valid, support, density, distribution in (
        ("t", (nu,), (nu > 0,), (-oo, oo), t_density(X, nu, nc), nctdtr(nu, nc, X)),
        ("chi2", (nu,), (nu > 0, nc >= 0), chi2.support, bessel, chndtr(X, nu, nc)),
        (
            "f",
            (df, df2),
            (*f.valid, nc >= 0),
            f.support,
            f.density * exp(-nc / 2) * kummer,
            ncfdtr(df, df2, nc, X),
        ),
    ):
        inverse = Root(distribution.xreplace({X: QUANTILE}) - P, (QUANTILE, *support))
        yield Family(
            f"noncentral_{name}", (*parameters, nc), valid, support, density, distribution, inverse
        )
