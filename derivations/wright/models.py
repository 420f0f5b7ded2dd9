"""The generalised gamma distribution and the two models inside it."""

from sympy import Eq, Integral, Piecewise, exp, gamma, oo

from sharpen_sym import Derivation, stats

from .student import SOURCE

d = Derivation("An encompassing model", source=SOURCE)
x = d.symbol("x", "x > 0")
a = d.symbol("alpha", "alpha > 0")
b = d.symbol("beta", "beta > 0")
g = d.symbol("gamma", "gamma > 0")

d.text("The generalised gamma density holds the Weibull and the gamma ones.")
f = d.define(
    "f",
    (x, a, b, g),
    g * b**a / gamma(a) * x ** (a * g - 1) * exp(-b * x**g),
    latex=r"f(#1 \mid #2, #3, #4)",
)
d.chain(Integral(f(x, a, b, g), (x, 0, oo))).eq(1, "it is a density")
(
    d.chain(f(x, 1, b, g))
    .eq(g * b * x ** (g - 1) * exp(-b * x**g))
    .eq(stats.weibull.pdf(x, g, b ** (-1 / g)), "a Weibull density")
)
(
    d.chain(f(x, a, b, 1))
    .eq(b**a / gamma(a) * x ** (a - 1) * exp(-b * x))
    .eq(stats.gamma.pdf(x, a, b), "a gamma density")
)

d.text(
    "The prior that is meant to recover the two models has a density only where $α$ or $γ$ is 1."
)
kept = Piecewise((exp(-a), Eq(a, 1) | Eq(g, 1)), (0, True))
d.erratum(
    Integral(kept, (a, 0, oo)),
    printed=1,
    corrected=0,
    where="gamma != 1",
    at="Bayesian modelling",
    name="the prior's mass over $α$",
    note="A density on two lines has no mass. The prior needs point masses at $α = 1$ and $γ = 1$.",
)
