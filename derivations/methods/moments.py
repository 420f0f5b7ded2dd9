"""Moments of the log-normal law and of the truncated normal law."""

from sympy import exp
from sympy.stats import Expectation, Normal, Variance

from sharpen_sym import Derivation
from sharpen_sym.stats import normal

d = Derivation("Moments of the log-normal and the truncated normal")
mu, sigma, k = d.symbol("mu"), d.symbol("sigma", "sigma > 0"), d.symbol("k")
a, b = d.symbol("a"), d.symbol("b", "b > a")
Z, phi, Phi = Normal("Z", 0, 1), normal.pdf, normal.cdf

d.text(
    r"""Let $Z$ be standard normal, so that $Y$ is log-normal. Completing the square in the exponent
    gives all its moments at once."""
)
Y = d.define("Y", exp(mu + sigma * Z))
moment = d.chain(Expectation(Y**k)).eq(exp(k * mu + k**2 * sigma**2 / 2), label="eq:lognormal")
M = d.define("M", k, moment)

d.text("Its mean is $M(1)$, and its variance is")
d.chain(M(2) - M(1) ** 2).eq((exp(sigma**2) - 1) * exp(2 * mu + sigma**2))

d.text(
    r"""Now observe $Z$ only if it lies between $a$ and $b$. The derivative of the density is
    $-z\phi(z)$, so the mean is an exact integral, and the second moment follows by parts."""
)
seen = (a < Z) & (b > Z)
D = d.define("D", Phi(b) - Phi(a))
d.chain(Expectation(Z, seen)).eq((phi(a) - phi(b)) / D, label="eq:truncated")
d.chain(Expectation(Z**2, seen)).eq(1 + (a * phi(a) - b * phi(b)) / D, "by parts")

d.text(
    r"""With a lower bound alone, both moments depend only on the inverse Mills ratio $\lambda$.
    For $\mu + \sigma Z$, scale the mean by $\sigma$ and add $\mu$, and scale the variance by
    $\sigma^2$."""
)
mills = d.define("lambda", a, phi(a) / Phi(-a))
d.chain(Expectation(Z, a < Z)).eq(mills(a))
d.chain(Variance(Z, a < Z)).eq(1 - mills(a) * (mills(a) - a))
