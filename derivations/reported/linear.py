"""The Bayes factors of Zellner and Siow, from a t or an F statistic."""

from sympy import Integral, Rational, expand_func, oo, sqrt

from sharpen_sym import Derivation, stats

from ..methods import jzs

SOURCE = "The R packages BayesFactor 0.9.12 and pCalibrate 0.2-1"

d = Derivation("Bayes factors from $t$ and $F$", source=SOURCE, uses=[jzs.d])
f, t = d.symbol("f", "f >= 0", latex="F"), d.symbol("t")
df1, df2 = d.symbol("df1", "df1 >= 1", latex=r"\nu_1"), d.symbol("df2", "df2 >= 1", latex=r"\nu_2")
g, h, c = d.symbol("g", "g >= 0"), d.symbol("h", "h > 0"), d.symbol("c", "c > 0")
scale = d.symbol("scale", "1e-6 <= scale <= 1e6", latex="r")

d.text(
    r"""Zellner's prior makes the coefficients normal about 0, with $g$ times the variance of their
    estimates. That stretches $F$ by $1 + g$, so the Bayes factor for the alternative is"""
)
stretched = d.chain(
    stats.f.pdf(f / (1 + g), df1, df2) / (1 + g) / stats.f.pdf(f, df1, df2), where="f > 0"
).eq(
    (1 + df1 * f * g / (df1 * f + df2 * (1 + g))) ** (df2 / 2)
    / (1 + df2 * g / (df1 * f + df2)) ** (df1 / 2),
    "in a form whose logarithm has no needless large terms",
)
given_g = d.define("K", (f, df1, df2, g), stretched, latex=r"K(#1, #2, #3 \mid #4)")

d.text(
    r"""A Cauchy prior of scale $r$ on the effects of $n$ observations makes $g = ch$, where
    $c = nr^2$ and $h$ has the mixing density of scale 1. The factor for the null is"""
)
mixing = d.define("q", h, expand_func(jzs.mixing(h)).subs(jzs.r, 1))
B = d.define(
    "B_01",
    (f, df1, df2, c),
    1 / Integral(given_g(f, df1, df2, c * h) * mixing(h), (h, 0, oo)),
)

d.text(r"With $F = t^2$ and $\nu_1 = 1$, $K$ is what the JZS Bayes factor averages:")
n, nu = jzs.n, jzs.nu
d.chain(given_g(t**2, 1, nu, n * g), where="g > 0").eq(jzs.given_g(t, n, nu, g))

n1, n2 = d.symbol("n1", "n1 >= 1", latex="n_1"), d.symbol("n2", "n2 >= 1", latex="n_2")
d.text("The difference of two means is as precise as one mean of this many observations:")
effective = d.chain(1 / (1 / n1 + 1 / n2)).eq(n1 * n2 / (n1 + n2)).result
two_sample = B(t**2, 1, n1 + n2 - 2, effective * scale**2)
d.printed(
    1 / two_sample.subs({t: Rational("2.1"), n1: 20, n2: 22, scale: sqrt(2) / 2}),
    "1.68933",
    name="$B_{10}$ at $t = 2.1$, with groups of 20 and 22",
    at="BayesFactor",
)

d.export(
    "one_sample_bayes_factor",
    B(t**2, 1, n1 - 1, n1 * scale**2),
    (t, n1, scale),
    where="n1 >= 2",
    summary="The JZS Bayes factor for the null, from a one-sample or paired t statistic.",
)
d.export(
    "two_sample_bayes_factor",
    two_sample,
    (t, n1, n2, scale),
    where="n1 + n2 >= 3",
    summary="The JZS Bayes factor for the null, from a two-sample t statistic.",
)
d.export(
    "f_bayes_factor",
    B(f, df1, df2, (df1 + df2 + 1) * scale**2),
    (f, df1, df2, scale),
    defaults={"scale": 2**0.5 / 4},
    summary="""The Bayes factor for the null, from the F statistic of a regression with an
        intercept, df1 predictors and df1 + df2 + 1 observations.""",
)
