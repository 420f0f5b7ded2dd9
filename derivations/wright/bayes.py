"""Bayesian tests: the posterior odds, the Jeffreys scale, and two simple normal hypotheses."""

from typing import Any

import numpy as np
from sympy import Product, Rational, Sum, exp, lambdify, sqrt

from sharpen_sym import Derivation, rounded
from sharpen_sym.stats import normal

from .student import SOURCE

d = Derivation("Bayesian tests", source=SOURCE)
prior = d.symbol("prior", "0 < prior < 1", latex=r"\pi_0")
f0, f1 = d.symbol("f_0", "f_0 > 0"), d.symbol("f_1", "f_1 > 0")

d.text("Bayes' rule, for a statistic $T$ with densities $f_0$ and $f_1$ under two hypotheses.")
null = d.define("P_0", f0 * prior / (f0 * prior + f1 * (1 - prior)), latex=r"P(H_0 \mid T)")
d.chain(null / (1 - null)).eq(prior / (1 - prior) * f0 / f1, "prior odds times the Bayes factor")
d.chain(null / (1 - null), where="prior = 1/2").eq(f0 / f1, "at even prior odds")

d.text("""The Jeffreys scale steps by half powers of ten. The text as extracted lacks its last row,
    "decisive", for odds above 100.""")
d.chain(sqrt(10)).approx("3.16", "substantial")
d.chain(10 ** Rational(3, 2)).approx("31.6", "very strong")

d.text("For $N$ normal observations with mean 0 or 1, the sample mean carries all the evidence.")
n, i = d.symbol("N", "N integer", "N >= 1"), d.symbol("i")
mean, x = d.symbol("X_bar"), d.data("X")
ratio = normal.pdf(mean, 0, 1 / sqrt(n)) / normal.pdf(mean, 1, 1 / sqrt(n))
closed = d.chain(ratio).compute("the posterior odds").eq(exp(-n * (2 * mean - 1) / 2)).result
odds = d.define("O", (mean, n), closed)
d.chain(Product(normal.pdf(x[i]) / normal.pdf(x[i], 1), (i, 1, n))).eq(
    odds(Sum(x[i], (i, 1, n)) / n, n)
)

d.text("The two printed odds $r$, each of ten observations, imply these sample means.")
r = d.symbol("r", "r > 0")
implied = d.define("m", r, d.solve(odds(mean, 10), r, mean))
d.chain(implied(rounded("0.02911078"))).approx("0.8536647")
d.chain(implied(rounded("1.127367"))).approx("0.4880115")


def odds_by_mean(axes: Any) -> None:
    means = np.linspace(0, 1, 100)
    for size in (1, 5, 10, 25):
        axes.semilogy(means, lambdify((mean, n), closed)(means, size), label=f"N = {size}")
    axes.set(xlabel="sample mean", ylabel="posterior odds of mean 0 against mean 1")
    axes.legend()


d.figure("The posterior odds for several sample sizes.", odds_by_mean)
