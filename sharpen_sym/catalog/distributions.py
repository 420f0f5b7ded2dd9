"""The table of distributions. To add one, add a `Family` to `families`."""

from collections.abc import Callable, Iterator
from functools import cache
from math import comb

import sympy as sp
from sympy import Abs, Piecewise, binomial, erfc, exp, factorial, floor, gamma, log, oo, pi, sqrt
from sympy.functions.combinatorial.numbers import stirling

from sharpen_sym.catalog.family import Family, InR, P, Typeset, X
from sharpen_sym.catalog.inverses import betaincinv, gammaincinv
from sharpen_sym.catalog.noncentral import chndtr, ncfdtr, nctdtr, t_density
from sharpen_sym.catalog.scaled import noncentral_density
from sharpen_sym.symbolic.nodes import QUANTILE, Root

# The aliases of the distributions of vectors and matrices, which have only a density.
OF_ARRAYS = {
    "dirichlet": "dir dirichlet",
    "multinomial": "mult multi multinom multinomial",
    "wishart": "𝒲 wish wishart",
    "inverse wishart": "iw invw iwishart invwishart inversewishart",
}


@cache
def family_names() -> dict[str, str]:
    """The name of the family that each alias means."""
    aliases = {name: family.aliases for name, family in families().items()} | OF_ARRAYS
    return {alias: name for name, listed in aliases.items() for alias in listed.split()}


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

    z, standard, count = -sqrt(2) * sp.erfcinv(2 * P), (X - mu) / scale, floor(X)
    f_share = betaincinv(df / 2, df2 / 2, P)
    t_share = betaincinv(df / 2, df / 2, P)
    f_height = (df / df2) ** (df / 2) / sp.beta(df / 2, df2 / 2)
    t_height = gamma((df + 1) / 2) / (gamma(df / 2) * sqrt(pi * df))
    table = [
        Family(
            "normal",
            parameters=(mu, sigma),
            defaults=(0, 1),
            valid=(sigma > 0,),
            support=line,
            density=exp(-((X - mu) ** 2) / (2 * sigma**2)) / (sqrt(2 * pi) * sigma),
            distribution=erfc((mu - X) / (sqrt(2) * sigma)) / 2,
            inverse=mu + sigma * z,
            typeset=Typeset(
                r"\mathcal{N}", r"\mu \sigma^2", "normal {} with mean $#2$ and variance $#3$"
            ),
            in_r=InR("norm", "mean sd"),
            aliases="n normal norm gaussian gauss mvn mvnormal",
            moment=lambda k: _symmetric(k, mu, lambda j: sp.factorial2(j - 1) * sigma**j),
        ),
        Family(
            "lognormal",
            parameters=(mu, sigma),
            defaults=(0, 1),
            valid=(sigma > 0,),
            support=half_line,
            density=exp(-((log(X) - mu) ** 2) / (2 * sigma**2)) / (sqrt(2 * pi) * sigma * X),
            distribution=erfc((mu - log(X)) / (sqrt(2) * sigma)) / 2,
            inverse=exp(mu + sigma * z),
            typeset=Typeset(
                "LN", r"\mu \sigma^2", "log-normal {} with log mean $#2$ and log variance $#3$"
            ),
            in_r=InR("lnorm", "meanlog sdlog"),
            aliases="lognormal ln",
            moment=lambda k: exp(k * mu + (k * sigma) ** 2 / 2),
            bulk=(exp(mu), exp(mu) * sigma),
        ),
        Family(
            "uniform",
            parameters=(low, high),
            defaults=(0, 1),
            valid=(low < high,),
            support=(low, high),
            density=1 / (high - low),
            distribution=(X - low) / (high - low),
            inverse=low + P * (high - low),
            typeset=Typeset("U", "a b", "uniform {} from $#2$ to $#3$"),
            in_r=InR("unif", "min max", has_ends=True),
            aliases="u unif uniform",
            moment=lambda k: _shifted(k, low, lambda j: (high - low) ** j / (j + 1)),
        ),
        Family(
            "exponential",
            parameters=(rate,),
            defaults=(1,),
            valid=(rate > 0,),
            support=half_line,
            density=rate * exp(-rate * X),
            distribution=1 - exp(-rate * X),
            inverse=-log(1 - P) / rate,
            typeset=Typeset("Exp", r"\lambda", "exponential {} with rate $#2$"),
            in_r=InR("exp", "rate", has_ends=True),
            aliases="exp expo exponential",
            moment=lambda k: factorial(k) / rate**k,
            generating="{t} < {0}",
        ),
        Family(
            "gamma",
            parameters=(a, rate),
            defaults=(1,),
            valid=(a > 0, rate > 0),
            support=half_line,
            density=rate**a * X ** (a - 1) * exp(-rate * X) / gamma(a),
            distribution=sp.lowergamma(a, rate * X) / gamma(a),
            inverse=gammaincinv(a, P) / rate,
            typeset=Typeset("Ga", "a b", "gamma {} with shape $#2$ and rate $#3$"),
            in_r=InR("gamma", "shape rate", has_ends=True),
            aliases="gam ga gamma γ",
            moment=lambda k: _rising(a, k) / rate**k,
            power_at_zero=a,
            generating="{t} < {1}",
        ),
        Family(
            "inverse_gamma",
            parameters=(a, scale),
            defaults=(1,),
            valid=(a > 0, scale > 0),
            support=half_line,
            density=scale**a * X ** (-a - 1) * exp(-scale / X) / gamma(a),
            distribution=sp.uppergamma(a, scale / X) / gamma(a),
            inverse=scale / gammaincinv(a, 1 - P),
            typeset=Typeset("IG", "a b", "inverse gamma {} with shape $#2$ and scale $#3$"),
            aliases="ig invgamma inversegamma invgam",
            moment=lambda k: scale**k / _falling(a - 1, k),
            tail_index=a,
            bulk=(scale / a, scale / (a * sqrt(a))),
        ),
        Family(
            "chi2",
            parameters=(df,),
            valid=(df > 0,),
            support=half_line,
            density=X ** (df / 2 - 1) * exp(-X / 2) / (2 ** (df / 2) * gamma(df / 2)),
            distribution=sp.lowergamma(df / 2, X / 2) / gamma(df / 2),
            inverse=2 * gammaincinv(df / 2, P),
            typeset=Typeset(r"\chi^2", r"\nu", r"$\chi^2$ {} with $#2$ degrees of freedom"),
            in_r=InR("chisq", "df", has_ends=True),
            aliases="χ chisq chi2",
            moment=lambda k: 2**k * _rising(df / 2, k),
            power_at_zero=df / 2,
            generating="{t} < 1/2",
        ),
        Family(
            "beta",
            parameters=(a, b),
            valid=(a > 0, b > 0),
            support=unit,
            density=X ** (a - 1) * (1 - X) ** (b - 1) / sp.beta(a, b),
            distribution=beta_cdf(X, a, b),
            inverse=betaincinv(a, b, P),
            typeset=Typeset("Be", "a b", "beta {} with shapes $#2$ and $#3$"),
            in_r=InR("beta", "shape1 shape2", has_ends=True),
            aliases="bet be beta",
            moment=lambda k: _rising(a, k) / _rising(a + b, k),
            power_at_zero=a,
        ),
        Family(
            "t",
            parameters=(df,),
            valid=(df > 0,),
            support=line,
            density=t_height * (1 + X**2 / df) ** (-(df + 1) / 2),
            distribution=beta_cdf(half + X / (2 * sqrt(df + X**2)), df / 2, df / 2),
            inverse=sqrt(df) * (t_share - half) / sqrt(t_share * (1 - t_share)),
            typeset=Typeset("t", r"\nu", "$t$ {} with $#2$ degrees of freedom"),
            in_r=InR("t", "df"),
            aliases="t student st mvt",
            moment=lambda k: _symmetric(k, sp.S.Zero, lambda j: _even_t_moment(j, df)),
            tail_index=df,
            bulk=(sp.S.Zero, sp.S.One),
        ),
        Family(
            "f",
            parameters=(df, df2),
            valid=(df > 0, df2 > 0),
            support=half_line,
            density=f_height * X ** (df / 2 - 1) * (1 + df * X / df2) ** (-(df + df2) / 2),
            distribution=beta_cdf(df * X / (df * X + df2), df / 2, df2 / 2),
            inverse=df2 * f_share / (df * (1 - f_share)),
            typeset=Typeset("F", r"\nu_1 \nu_2", "$F$ {} with $#2$ and $#3$ degrees of freedom"),
            in_r=InR("f", "df1 df2", has_ends=True),
            aliases="f",
            cue=r"snedecor|\bf.(distribution|statistic|test)",
            moment=lambda k: (df2 / df) ** k * _rising(df / 2, k) / _falling(df2 / 2 - 1, k),
            tail_index=df2 / 2,
            power_at_zero=df / 2,
            bulk=(sp.S.One, sqrt(2 / df + 2 / df2)),
        ),
        Family(
            "cauchy",
            parameters=(mu, scale),
            defaults=(0, 1),
            valid=(scale > 0,),
            support=line,
            density=1 / (pi * scale * (1 + standard**2)),
            distribution=half + sp.atan(standard) / pi,
            inverse=mu + scale * sp.tan(pi * (P - half)),
            typeset=Typeset("Cauchy", "m s", "Cauchy {} with location $#2$ and scale $#3$"),
            in_r=InR("cauchy", "location scale"),
            aliases="cauchy",
            tail_index=sp.S.One,
            bulk=(mu, scale),
        ),
        Family(
            "laplace",
            parameters=(mu, scale),
            defaults=(0, 1),
            valid=(scale > 0,),
            support=line,
            density=exp(-Abs(X - mu) / scale) / (2 * scale),
            distribution=half + sp.sign(X - mu) * (1 - exp(-Abs(X - mu) / scale)) / 2,
            inverse=mu - scale * sp.sign(P - half) * log(1 - Abs(2 * P - 1)),
            typeset=Typeset("Laplace", "m s", "Laplace {} with location $#2$ and scale $#3$"),
            aliases="laplace lap",
            moment=lambda k: _symmetric(k, mu, lambda j: factorial(j) * scale**j),
            generating="|{t}| < 1/{1}",
        ),
        Family(
            "logistic",
            parameters=(mu, scale),
            defaults=(0, 1),
            valid=(scale > 0,),
            support=line,
            density=exp(-standard) / (scale * (1 + exp(-standard)) ** 2),
            distribution=1 / (1 + exp(-standard)),
            inverse=mu + scale * log(P / (1 - P)),
            typeset=Typeset("Logistic", "m s", "logistic {} with location $#2$ and scale $#3$"),
            in_r=InR("logis", "location scale"),
            aliases="logistic",
            moment=lambda k: _symmetric(k, mu, lambda j: _even_logistic_moment(j) * scale**j),
            generating="|{t}| < 1/{1}",
        ),
        Family(
            "weibull",
            parameters=(a, scale),
            defaults=(1,),
            valid=(a > 0, scale > 0),
            support=half_line,
            density=a / scale * (X / scale) ** (a - 1) * exp(-((X / scale) ** a)),
            distribution=1 - exp(-((X / scale) ** a)),
            inverse=scale * (-log(1 - P)) ** (1 / a),
            typeset=Typeset("Weibull", "k s", "Weibull {} with shape $#2$ and scale $#3$"),
            in_r=InR("weibull", "shape scale", has_ends=True),
            aliases="weibull",
            moment=lambda k: scale**k * gamma(1 + k / a),
            power_at_zero=a,
            bulk=(scale, scale / a),
        ),
        Family(
            "bernoulli",
            parameters=(p,),
            valid=(p > 0, p < 1),
            support=unit,
            discrete=True,
            density=p**X * (1 - p) ** (1 - X),
            distribution=1 - p,
            typeset=Typeset("Bern", r"\theta", "Bernoulli {} with mean $#2$"),
            aliases="bern ber bernoulli",
            moment=lambda k: p,
        ),
        Family(
            "binomial",
            parameters=(n, p),
            valid=(n >= 1, p > 0, p < 1),
            support=(sp.S.Zero, n),
            discrete=True,
            density=binomial(n, X) * p**X * (1 - p) ** (n - X),
            distribution=beta_cdf(1 - p, n - count, count + 1),
            typeset=Typeset(
                "Bin", r"n \theta", "binomial {} for $#2$ trials with probability $#3$"
            ),
            in_r=InR("binom", "size prob"),
            aliases="bin binom binomial",
            moment=lambda k: _of_count(k, lambda j: _falling(n, j) * p**j),
        ),
        Family(
            "poisson",
            parameters=(rate,),
            valid=(rate > 0,),
            support=half_line,
            discrete=True,
            density=rate**X * exp(-rate) / factorial(X),
            distribution=sp.uppergamma(count + 1, rate) / factorial(count),
            typeset=Typeset("Pois", r"\lambda", "Poisson {} with mean $#2$"),
            in_r=InR("pois", "lambda"),
            aliases="poiss pois poi po poisson",
            moment=lambda k: _of_count(k, lambda j: rate**j),
        ),
        Family(
            "geometric",
            parameters=(p,),
            valid=(p > 0, p < 1),
            support=(sp.S.One, oo),
            discrete=True,
            density=p * (1 - p) ** (X - 1),
            distribution=1 - (1 - p) ** count,
            typeset=Typeset(
                "Geom", r"\theta", "geometric {} of the trials to a success of probability $#2$"
            ),
            in_r=InR("geom", "prob", shift=1),
            aliases="geo geom geometric",
            moment=lambda k: _shifted(k, sp.S.One, lambda j: _failures(j, sp.S.One, p)),
            generating=r"{t} < -\ln(1 - {0})",
        ),
        Family(
            "negative_binomial",
            parameters=(a, p),
            valid=(a > 0, p > 0, p < 1),
            support=half_line,
            discrete=True,
            density=gamma(X + a) / (gamma(a) * factorial(X)) * p**a * (1 - p) ** X,
            distribution=beta_cdf(p, a, count + 1),
            typeset=Typeset(
                "NB",
                r"r \theta",
                "negative binomial {} of the failures before $#2$ successes of probability $#3$",
            ),
            in_r=InR("nbinom", "size prob"),
            aliases="nb negbin nbinom negativebinomial",
            cue="failures before",
            moment=lambda k: _failures(k, a, p),
            generating=r"{t} < -\ln(1 - {1})",
        ),
    ]
    central = {family.name: family for family in table}
    noncentral = _noncentral(central["t"], central["chi2"], central["f"])
    return central | {family.name: family for family in noncentral}


def _noncentral(t: Family, chi2: Family, f: Family) -> Iterator[Family]:
    """The noncentral forms of these families, which have one more parameter."""
    (df, df2), nc = f.parameters, sp.Dummy("nc")
    bessel = Piecewise((chi2.density, sp.Eq(nc, 0)), (noncentral_density(df, X, nc), True))
    kummer = sp.hyper([(df + df2) / 2], [df / 2], nc * df * X / (2 * (df * X + df2)))
    for central, symbol, valid, density, distribution in (
        (t, "t'", (), t_density(X, df, nc), nctdtr(df, nc, X)),
        (chi2, r"\chi'^2", (nc >= 0,), bessel, chndtr(X, df, nc)),
        (f, "F'", (nc >= 0,), f.density * exp(-nc / 2) * kummer, ncfdtr(df, df2, nc, X)),
    ):
        _, letters, meaning = central.typeset
        meaning = f"noncentral {meaning} and noncentrality $#{len(central.parameters) + 2}$"
        yield Family(
            f"noncentral_{central.name}",
            parameters=(*central.parameters, nc),
            valid=(*central.valid, *valid),
            support=central.support,
            density=density,
            distribution=distribution,
            inverse=Root(distribution.xreplace({X: QUANTILE}) - P, (QUANTILE, *central.support)),
            typeset=Typeset(symbol, rf"{letters} \lambda", meaning),
        )


def _rising(x: sp.Expr, count: int) -> sp.Expr:
    return sp.Mul(*(x + j for j in range(count)))


def _falling(x: sp.Expr, count: int) -> sp.Expr:
    return sp.Mul(*(x - j for j in range(count)))


def _shifted(k: int, shift: sp.Expr, moment: Callable[[int], sp.Expr]) -> sp.Expr:
    """E[(shift + Z)^k], from the moments of Z."""
    return sp.Add(*(comb(k, j) * shift ** (k - j) * moment(j) for j in range(k + 1)))


def _symmetric(k: int, centre: sp.Expr, even_moment: Callable[[int], sp.Expr]) -> sp.Expr:
    """E[X^k], from the even moments about the centre of symmetry."""
    return _shifted(k, centre, lambda j: 0 if j % 2 else even_moment(j))


def _of_count(k: int, factorial_moment: Callable[[int], sp.Expr]) -> sp.Expr:
    """E[X^k], from the means of X(X - 1)...(X - j + 1)."""
    return sp.Add(*(stirling(k, j) * factorial_moment(j) for j in range(k + 1)))


def _failures(k: int, successes: sp.Expr, p: sp.Expr) -> sp.Expr:
    """E[X^k] for the failures before so many successes."""
    return _of_count(k, lambda j: _rising(successes, j) * ((1 - p) / p) ** j)


def _even_logistic_moment(j: int) -> sp.Expr:
    return abs((2**j - 2) * sp.bernoulli(j)) * pi**j


def _even_t_moment(j: int, df: sp.Expr) -> sp.Expr:
    return sp.Mul(*(df * (i - 1) / (df - i) for i in range(2, j + 1, 2)))
