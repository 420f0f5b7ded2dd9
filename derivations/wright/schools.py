"""The eight schools: separate, pooled and hierarchical."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sympy import Add, Expr, Integral, Limit, Mul, Rational, Sum, exp, oo, sqrt

from sharpen_sym import Derivation, evidence, rounded
from sharpen_sym.stats import normal

from .student import SOURCE

EFFECTS = [28, 8, -3, 7, -1, 1, 18, 12]
ERRORS = [15, 10, 16, 11, 9, 11, 10, 18]

d = Derivation("The eight schools", source=SOURCE)
theta, mu, y = d.symbol("theta"), d.symbol("mu"), d.symbol("y")
sigma, tau = d.symbol("sigma", "sigma > 0"), d.symbol("tau", "tau > 0")

d.text("Taken separately, school A is as likely to lie above its estimate as below.")
d.chain(Integral(normal.pdf(theta, 28, 15), (theta, 28, oo))).compute().eq(Rational(1, 2))

d.text("Pooled, the best common effect weighs each school by its precision.")
j, J = d.symbol("j"), d.symbol("J", "J integer", "J >= 1")
w, means = d.data("w", "w_j > 0"), d.data("m", latex=r"\bar{y}")
total = Sum(w[j], (j, 1, J))
pooled = d.define("y_bar", Sum(w[j] * means[j], (j, 1, J)) / total)
k = d.symbol("k")
d.chain(Sum(w[k] * (means[k] - pooled) ** 2, (k, 1, J))).le(
    Sum(w[k] * (means[k] - theta) ** 2, (k, 1, J))
)
d.chain(Sum((w[k] / total) ** 2 / w[k], (k, 1, J))).eq(1 / total, "its variance")
variance = 1 / sum(Rational(1, s**2) for s in ERRORS)
estimate = variance * sum(Rational(e, s**2) for e, s in zip(EFFECTS, ERRORS, strict=True))
for value, name, *printed in (
    (estimate, "The pooled estimate", "7.685617", "7.69"),
    (variance, "Its variance", "16.58053", "16.58"),
    (sqrt(variance), "Its standard error", "4.07"),
):
    for digits in printed:
        d.printed(value, digits, name=name, at="pooled analysis")
d.text("Exactly, the pooled estimate and its variance are")
d.erratum(
    normal.cdf(7, d.define("theta_bar", estimate), sqrt(d.define("v", variance))),
    printed=Rational(1, 2),
    corrected="0.433143",
    at="pooled analysis",
    name="$P(θ < 7)$",
    note="The probability is 1/2 at the pooled estimate, 7.69.",
)

d.text("""In the hierarchical model each effect is drawn from a normal parent with mean $μ$ and
    spread $τ$.""")
u = d.symbol("u")
mixed = Integral(normal.pdf(theta, u, tau) * normal.pdf(u), (u, -oo, oo))
d.erratum(
    mixed,
    printed=normal.pdf(theta, mu, tau),
    corrected=normal.pdf(theta, 0, sqrt(1 + tau**2)),
    at="hierarchical model",
    name="the second line, for one school and a standard normal $μ$",
    note="The integral over the hyperparameters is the marginal density, not the conditional one.",
)
d.text("Given $μ$ and $τ$, the estimate $y$ of a school, with standard error $σ$, is shrunk.")
joint = normal.pdf(y, theta, sigma) * normal.pdf(theta, mu, tau)
shrunk = d.define("theta_hat", (y, sigma, mu, tau), d.argmax(joint, theta))
spread = d.define("V", (sigma, tau), 1 / (sigma**-2 + tau**-2))
d.chain(shrunk(y, sigma, mu, tau)).eq(
    (y / sigma**2 + mu / tau**2) * spread(sigma, tau), "the shrinkage formula"
)
d.chain(joint).eq(
    normal.pdf(y, mu, sqrt(sigma**2 + tau**2))
    * normal.pdf(theta, shrunk(y, sigma, mu, tau), sqrt(spread(sigma, tau))),
    "the marginal density of $y$, times the posterior of $θ$",
)
d.chain(Limit(shrunk(y, sigma, mu, tau), tau, 0)).compute().eq(mu, "pooled")
d.chain(Limit(shrunk(y, sigma, mu, tau), tau, oo)).compute().eq(y, "separate")


def integrate_out_mu(
    page: Derivation, effects: Sequence[Any], errors: Sequence[Any], mu_precision: Expr = 0
) -> tuple[Expr, Expr, Expr]:
    """Given τ, and a prior on μ centred at 0: μ's precision and mean, and τ's likelihood."""
    weights = [1 / (s**2 + tau**2) for s in errors]
    moment = [
        Add(*(e**power * w for e, w in zip(effects, weights, strict=True))) for power in range(3)
    ]
    precision = page.define("W", moment[0] + mu_precision)
    centre = page.define("mu_hat", page.define("W_1", moment[1]) / precision)
    misfit = page.define("W_2", moment[2]) - precision * centre**2
    return precision, centre, page.define("L", sqrt(Mul(*weights) / precision) * exp(-misfit / 2))


def posterior_mean(quantity: Expr, density: Expr) -> Expr:
    return Integral(quantity * density, (tau, 0, oo)) / Integral(density, (tau, 0, oo))


def posterior_sd(mean: Expr, variance: Expr, density: Expr) -> Expr:
    """Of a quantity with this mean and variance given τ."""
    return sqrt(posterior_mean(variance + mean**2, density) - posterior_mean(mean, density) ** 2)


d.text("With flat priors on $μ$ and $τ$, $μ$ integrates out exactly and $τ$ by quadrature.")
precision, centre, likelihood = integrate_out_mu(d, EFFECTS, ERRORS)
pull = spread(15, tau) / tau**2
given_tau = {
    "$τ$": (tau, 0),
    "$μ$": (centre, 1 / precision),
    "school A": (shrunk(28, 15, centre, tau), spread(15, tau) + pull**2 / precision),
}
d.table(
    "The full posterior (reference values)",
    lambda moments, sd: (
        posterior_sd(moments[0], moments[1], likelihood)
        if sd
        else posterior_mean(moments[0], likelihood)
    ),
    rows=given_tau,
    columns={"mean": False, "sd": True},
    printed=[["6.575483", "5.650379"], ["7.932375", "5.178395"], ["11.400261", "8.341416"]],
)
d.table(
    "The other schools (reference values)",
    lambda school, _: posterior_mean(shrunk(*school, centre, tau), likelihood),
    rows={
        f"school {name}": (e, s)
        for name, e, s in zip("BCDEFGH", EFFECTS[1:], ERRORS[1:], strict=True)
    },
    columns={"mean": None},
    printed=[
        ["7.894552"],
        ["6.130747"],
        ["7.644679"],
        ["5.126424"],
        ["6.138536"],
        ["10.666983"],
        ["8.456818"],
    ],
)
below = Integral(likelihood, (tau, 0, rounded("5.238515")))
d.chain(below / Integral(likelihood, (tau, 0, oo))).approx(Rational(1, 2), "the median of $τ$")


def shrinkage(axes: Any) -> None:
    spreads = np.linspace(0, 40, 81)
    curves = np.array([evidence.partial_pooling(EFFECTS, ERRORS, tau=t).means for t in spreads])
    for name, curve in zip("ABCDEFGH", curves.T, strict=True):
        axes.plot(spreads, curve)
        axes.annotate(
            name,
            (40, curve[-1]),
            xytext=(3, 0),
            textcoords="offset points",
            va="center",
            fontsize=8,
        )
    axes.set(xlabel="spread τ between schools", ylabel="estimated effect")


d.figure("Each school's estimate moves from the pooled value to its own as $τ$ grows.", shrinkage)

tau = d.symbol("tau", "tau >= 0")
d.export(
    "shrinkage",
    shrunk(y, sigma, mu, tau),
    (y, sigma, mu, tau),
    summary="""The posterior mean of an effect estimated as y ± sigma, whose prior is normal(mu,
        tau).""",
)
