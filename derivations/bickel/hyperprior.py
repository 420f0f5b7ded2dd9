"""Section 4: sharpening the hyperprior of the null's probability, and Figure 2."""

from typing import Any

import numpy as np
from sympy import Integral, Rational, Sum, exp, log

from sharpen_sym import Derivation, Proportional, evidence

from . import posteriors
from .posteriors import posterior
from .sharpening import SOURCE, kappa, prior

d = Derivation("Sharpened hyperpriors", source=SOURCE, uses=[posteriors.d])
a = d.symbol("a", "a integer")
B = d.symbol("B", "B > 0")
half = Rational(1, 2)

d.text("The indicator $a$ of the alternative has a Bernoulli distribution.")
S = d.define("S_a", prior, d.entropy((1 - prior) ** a * prior ** (1 - a), (a, 0, 1), discrete=True))
d.chain(S(prior)).eq(-log(prior**prior * (1 - prior) ** (1 - prior)))
simplicity = d.define(
    "h", prior, d.chain(exp(-kappa * S(prior))).compute().result, latex=r"h_\kappa"
)
d.chain(simplicity(prior)).eq((prior**prior * (1 - prior) ** (1 - prior)) ** kappa)
certain = d.limit(simplicity(prior), prior, 1, "-")

d.text("A continuous hyperprior, here Beta(2, 1), is weighted by $h$ and normalised again.")
r = d.symbol("r", "0 < r < 1")
Pi = d.define("Pi", prior, 2 * prior)
Pi_sharp = d.define(
    "Pi_sharp",
    prior,
    simplicity(prior) * Pi(prior) / Integral(simplicity(r) * Pi(r), (r, 0, 1)),
    latex=r"\Pi_\kappa",
    label="10",
)
bare = prior**prior * (1 - prior) ** (1 - prior)
d.erratum(
    printed=Proportional(Pi_sharp(prior), bare, prior),
    corrected=Proportional(Pi_sharp(prior), bare**kappa * Pi(prior), prior),
    at="section 4",
    note="The last proportionality drops the exponent $κ$ and the hyperprior itself.",
)

d.text("""Equation 11 averages the posterior over the hyperposterior. That is the plain posterior
    at the hyperprior's mean, for masses $w_j$ on values $π_j$ and for a density alike.""")
j, n = d.symbol("j"), d.symbol("n", "n integer", "n >= 1")
w, values = d.data("w", "w_j > 0"), d.data("r", "0 < r_j < 1", latex=r"\pi")
fit = w[j] * (values[j] * B + 1 - values[j])
d.chain(Sum(fit * posterior(B, values[j]), (j, 1, n)) / Sum(fit, (j, 1, n))).eq(
    posterior(B, Sum(w[j] * values[j], (j, 1, n)) / Sum(w[j], (j, 1, n))), label="11"
)
r = d.symbol("r", "0 < r < 1")
weight = simplicity(r) * Pi(r)
fit = weight * (r * B + 1 - r)
d.chain(Integral(fit * posterior(B, r), (r, 0, 1)) / Integral(fit, (r, 0, 1))).eq(
    posterior(B, Integral(r * weight, (r, 0, 1)) / Integral(weight, (r, 0, 1)))
)

d.text("The example puts equal unsharpened mass on 1/2 and on 1.")
mass = d.define(
    "Pi_half", simplicity(half) / (simplicity(half) + certain), latex=r"\Pi_\kappa(1/2)"
)
d.erratum(
    mass,
    printed=half,
    corrected=1 / (1 + 2**kappa),
    at="section 4, example",
    note="The equal masses are those of the hyperprior before it is sharpened.",
)
d.text("The posterior is then the plain one, at the mean $m$ of the sharpened hyperprior.")
mean = d.define("m", mass * half + (1 - mass))
d.chain(posterior(B, mean), where="kappa = 0").eq(3 * B / (1 + 3 * B), "unsharpened")
d.chain(posterior(B, mean), where="kappa = 1").eq(5 * B / (1 + 5 * B), "sharpened")


def figure_2(axes: Any) -> None:
    p = np.geomspace(1e-4, 0.3, 200)
    for function, style, name in (
        (evidence.posterior_null, "C0-", "prior 1/2"),
        (evidence.hyperprior_posterior_null, "C1--", "hyperprior on 1/2 and 1"),
    ):
        axes.semilogx(p, function(p, kappa=1), style, linewidth=2.5, label=f"{name}, sharpened")
        axes.semilogx(p, function(p, kappa=0), style, linewidth=1, label=name)
    axes.set(xlabel="two-sided p value", ylabel="posterior probability of the null")
    axes.legend()


d.figure("Figure 2 of the source, redrawn.", figure_2)
