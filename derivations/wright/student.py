"""The t statistic, its density and its p value."""

from sympy import Abs, Integral, Rational, betainc_regularized, gamma, oo, pi, sqrt

from sharpen_sym import Derivation
from sharpen_sym.stats import chi2, normal
from sharpen_sym.stats import t as student

SOURCE = "Wright (2023), Significance and modelling"

d = Derivation("The $t$ test", source=SOURCE)
mean, mu = d.symbol("x_bar"), d.symbol("mu")
s, sigma = d.symbol("s", "s > 0"), d.symbol("sigma", "sigma > 0")
n = d.symbol("n", "n integer", "n >= 2")
nu = d.symbol("nu", "nu > 0")
t, x = d.symbol("t"), d.symbol("x")
w = d.symbol("w", "w > 0")
alpha = d.symbol("alpha", "0 < alpha < 1")

d.text(
    """The statistic is a standard normal score over the root of a $χ^2$ variable $w$ per degree
    of freedom."""
)
statistic = d.define("T", (mean, s, n), (mean - mu) / (s / sqrt(n)))
d.chain(statistic(mean, s, n)).eq(statistic(mean, sigma, n) / sqrt(s**2 / sigma**2))
density = d.define(
    "p_t",
    (t, nu),
    gamma((nu + 1) / 2) / (gamma(nu / 2) * sqrt(pi * nu)) * (1 + t**2 / nu) ** (-(nu + 1) / 2),
    latex="p_t(#1; #2)",
)
d.chain(Integral(normal.pdf(t, 0, sqrt(nu / w)) * chi2.pdf(w, nu), (w, 0, oo))).eq(
    density(t, nu), "average over $w$"
)

d.text("The $p$ value is the share of statistics that are at least as extreme.")
p_value = d.define("p", (t, nu), betainc_regularized(nu / 2, Rational(1, 2), 0, nu / (nu + t**2)))
(
    d.chain(1 - Integral(density(x, nu), (x, -Abs(t), Abs(t))))
    .eq(
        1
        - (Integral(density(x, nu), (x, -oo, Abs(t))) - Integral(density(x, nu), (x, -oo, -Abs(t))))
    )
    .eq(p_value(t, nu), "an incomplete beta function")
)

d.text(
    """Under the null the $p$ value is uniform: it is below $α$ beyond a critical value, which has
    probability $α$."""
)
critical = d.define("t_alpha", (alpha, nu), student.quantile(1 - alpha / 2, nu), latex="c_{#1, #2}")
d.chain(p_value(critical(alpha, nu), nu), where="nu >= 1").eq(alpha)
d.chain(2 * Integral(density(x, nu), (x, Abs(t), oo))).eq(p_value(t, nu), "at any critical value")

df = d.symbol("df", "df > 0", latex=r"\nu")
d.export("t_p_value", p_value(t, df), (t, df), summary="The two-sided p value of Student's t.")
