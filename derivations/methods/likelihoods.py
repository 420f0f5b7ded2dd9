"""Maximum likelihood for the gamma and negative binomial models."""

from sympy import Sum, log, loggamma, oo

from sharpen_sym import Derivation
from sharpen_sym.stats import gamma, negative_binomial

d = Derivation("Maximum likelihood for the gamma model")
y, i, n = d.data("y", "y_i > 0"), d.symbol("i"), d.symbol("n", "n integer", "n >= 2")
a, b = d.symbol("alpha", "alpha > 0"), d.symbol("beta", "beta > 0")

d.text(
    r"""For a sample with shape $\alpha$ and rate $\beta$, the mean and the mean logarithm are
    sufficient."""
)
y_bar = d.define("y_bar", Sum(y[i], (i, 1, n)) / n)
g = d.define("g", Sum(log(y[i]), (i, 1, n)) / n)
ell = d.define("ell", (a, b), Sum(log(gamma.pdf(y[i], a, b)), (i, 1, n)))(a, b)
d.chain(ell).eq(n * (a * log(b) - loggamma(a) + (a - 1) * g - b * y_bar))

d.text("The score is")
score = d.gradient(ell, (a, b))

d.text(
    """For each shape the best rate has a closed form. The best shape has none, and exists unless
    all the observations are equal."""
)
a_hat, b_hat = d.argmax(ell, (a, b), label="eq:gamma-mle")

d.text("The Hessian is free of the data, so the information $I$ is its negative.")
information = -d.hessian(ell, (a, b))

d.text(
    r"""In large samples, an estimate $h(\hat\alpha, \hat\beta)$ has the variance
    $\operatorname{avar}(h) = \nabla h^\top I^{-1} \nabla h$. For the mean, that is"""
)
variance = d.delta_method(a / b, (a, b), information)

counts = Derivation("Maximum likelihood for the negative binomial model")
y, i = counts.data("y", "y_i integer", "y_i >= 0"), counts.symbol("i")
n, k = counts.symbol("n", "n integer", "n >= 2"), counts.symbol("k")
mu, r = counts.symbol("mu", "mu > 0"), counts.symbol("r", "r > 0")

counts.text(r"Counts with mean $\mu$ and variance $\mu + \mu^2/r$ have the mass function")
f = counts.define("f", (k, mu, r), negative_binomial.pdf(k, r, r / (r + mu)))
counts.text("With the sample's mean and variance, the log-likelihood and the two scores are")
y_bar = counts.define("y_bar", Sum(y[i], (i, 1, n)) / n)
s2 = counts.define("s2", Sum((y[i] - y_bar) ** 2, (i, 1, n)) / n, latex="s^2")
ell = counts.define("ell", (mu, r), Sum(log(f(y[i], mu, r)), (i, 1, n)))(mu, r)
counts.gradient(ell, (mu, r))

counts.text(
    r"""The estimate of $\mu$ is the sample mean. That of $r$ is the root of the second score, which
    has one if the counts vary more than Poisson counts would."""
)
mu_hat, r_hat = counts.argmax(ell, (mu, r), local=True, where=s2 > y_bar)

counts.text(
    "The information of one count is diagonal, so the estimates are uncorrelated in the limit."
)
information = counts.information(f(k, mu, r), (mu, r), (k, 0, oo), discrete=True)
counts.text(r"So the estimate of $\ln\mu$ has the large-sample variance")
counts.delta_method(log(mu), (mu, r), n * information)
