"""The conjugate analysis of a normal sample with unknown mean and precision."""

from sympy import Integral, Product, Sum, exp, gamma, oo, pi, sqrt

from sharpen_sym import Derivation, stats
from sharpen_sym.stats import normal

d = Derivation("The normal-gamma posterior")
y, i, n = d.data("y"), d.symbol("i"), d.symbol("n", "n integer", "n >= 1")
mu, tau = d.symbol("mu"), d.symbol("tau", "tau > 0")
m0, k0 = d.symbol("mu_0"), d.symbol("kappa_0", "kappa_0 > 0")
a0, b0 = d.symbol("alpha_0", "alpha_0 > 0"), d.symbol("beta_0", "beta_0 > 0")

d.text(
    r"""The observations $y_1, \ldots, y_n$ are independent and normal, with mean $\mu$ and
    precision $\tau$. The likelihood depends on them only through their mean and sum of squares."""
)
y_bar = d.define("y_bar", Sum(y[i], (i, 1, n)) / n)
S = d.define("S", Sum((y[i] - y_bar) ** 2, (i, 1, n)))
L = d.define("L", (mu, tau), Product(normal.pdf(y[i], mu, 1 / sqrt(tau)), (i, 1, n)))
d.chain(L(mu, tau)).eq((tau / (2 * pi)) ** (n / 2) * exp(-tau * (S + n * (y_bar - mu) ** 2) / 2))

d.text(
    r"""The conjugate prior gives $\tau$ a gamma law with shape $\alpha_0$ and rate $\beta_0$, and
    given $\tau$ it gives $\mu$ a normal law that is worth $\kappa_0$ observations."""
)
NG = d.define(
    "NG",
    (mu, tau, m0, k0, a0, b0),
    normal.pdf(mu, m0, 1 / sqrt(k0 * tau)) * stats.gamma.pdf(tau, a0, b0),
    latex=r"\operatorname{NG}(#1, #2; #3, #4, #5, #6)",
)
prior = NG(mu, tau, m0, k0, a0, b0)

d.text(r"Completing the square in $\mu$ shows that the posterior is of the same family.")
kn = d.define("kappa_n", k0 + n)
mn = d.define("mu_n", (k0 * m0 + n * y_bar) / kn)
an = d.define("alpha_n", a0 + n / 2)
bn = d.define("beta_n", b0 + S / 2 + k0 * n * (y_bar - m0) ** 2 / (2 * kn))
d.text("With these, the two quadratic terms of the exponent combine.")
d.chain(k0 * (mu - m0) ** 2 + n * (y_bar - mu) ** 2).eq(
    kn * (mu - mn) ** 2 + k0 * n * (y_bar - m0) ** 2 / kn
)
posterior = NG(mu, tau, mn, kn, an, bn)
(
    d.chain(L(mu, tau) * prior)
    .proportional(tau**an / sqrt(tau) * exp(-tau * (bn + kn * (mu - mn) ** 2 / 2)), mu, tau)
    .proportional(posterior, mu, tau, label="eq:posterior")
)

d.text(
    """The posterior integrates to 1, so the constant of proportionality is the marginal
    likelihood."""
)
d.chain(L(mu, tau) * prior / posterior).eq(
    evidence := gamma(an) / gamma(a0) * b0**a0 / bn**an * sqrt(k0 / kn) / (2 * pi) ** (n / 2),
    label="eq:evidence",
)

d.text(r"Under any law of the family, and so under the posterior, $\mu$ alone follows a $t$ law.")
scale = d.define("s", sqrt(b0 / (a0 * k0)))
d.chain(Integral(prior, (tau, 0, oo))).eq(stats.t.pdf((mu - m0) / scale, 2 * a0) / scale)
