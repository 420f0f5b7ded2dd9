"""Minimum Bayes factors that are adjusted for the sample size (Held and Ott)."""

from sympy import Piecewise, exp, log

from sharpen_sym import Derivation, stats

from . import linear
from .linear import SOURCE, df1, df2, f, g, given_g, t

d = Derivation("Minimum Bayes factors for $t$ and $F$", source=SOURCE, uses=[linear.d])
df = d.symbol("df", "df >= 1", latex=r"\nu")

d.text("No prior on $g$ speaks more against the null than all its mass at the best $g$.")
log_factor = df2 / 2 * log(1 + g) - (df1 + df2) / 2 * log(1 + df2 * g / (df1 * f + df2))
d.chain(given_g(f, df1, df2, g)).eq(exp(log_factor))
beyond = d.argmax(log_factor, g, where="f > 1")
within = d.argmax(log_factor, g, where="f <= 1")
d.chain(1 / given_g(f, df1, df2, within)).eq(1)
closed = d.chain(1 / given_g(f, df1, df2, beyond), where="f > 1").eq(
    f ** (df1 / 2) / (1 + df1 * (f - 1) / (df1 + df2)) ** ((df1 + df2) / 2)
)
least = d.define(
    "B_F", (f, df1, df2), Piecewise((closed.result, f > 1), (1, True)), latex=r"\underline{B}_F"
)
d.printed(
    least(stats.f.quantile("0.999", 10, 9), 10, 9),
    "0.006452621",
    name="With 20 observations and 10 predictors, at $p = 0.001$",
    at="pCalibrate",
)
d.printed(
    least(stats.t.quantile("0.9995", 18) ** 2, 1, 18),
    "0.01856065",
    name="For two groups with 20 observations in all, at $p = 0.001$",
    at="pCalibrate",
)

d.export(
    "t_bound",
    least(t**2, 1, df),
    (t, df),
    summary="""The least Bayes factor of a t statistic, under normal priors about the null (Held and
        Ott); 1 where |t| < 1.""",
)
d.export(
    "f_bound",
    least(f, df1, df2),
    (f, df1, df2),
    summary="""The least Bayes factor of an F statistic, under Zellner's normal priors (Held and
        Ott); 1 where f < 1.""",
)
