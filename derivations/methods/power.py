"""The power of the two-sample t test, and the sample size that attains a given power."""

from sympy import Integral, oo, sqrt

from sharpen_sym import Derivation
from sharpen_sym.stats import chi2, noncentral_f, noncentral_t, normal, t

d = Derivation("Power and sample size of the $t$ test")
n, nu = d.symbol("n", "n >= 2"), d.symbol("nu", "nu >= 1")
delta, lam = d.symbol("delta", "delta > 0"), d.symbol("lambda")
alpha, beta = d.symbol("alpha", "0 < alpha < 1"), d.symbol("beta", "0 < beta < 1")
c, w = d.symbol("c", "c > 0"), d.symbol("w")

d.text(
    r"""Two normal samples, each of size $n$, have means $\delta$ standard deviations apart. The
    statistic is $T = (Z + \lambda)/\sqrt{W/\nu}$, where $Z$ is standard normal, $W$ is an
    independent $\chi^2$ variable with $\nu = 2n - 2$ degrees of freedom, and
    $\lambda = \delta\sqrt{n/2}$. Averaging over $W$ gives the noncentral $t$ law:"""
)
d.chain(Integral(normal.cdf(c * sqrt(w / nu) - lam) * chi2.pdf(w, nu), (w, 0, oo))).eq(
    noncentral_t.cdf(c, nu, lam)
)

d.text(r"The test rejects when $|T| > c$, or equally when $T^2$, a noncentral $F$, exceeds $c^2$.")
R = d.define("R", (c, nu, lam), 1 - noncentral_t.cdf(c, nu, lam) + noncentral_t.cdf(-c, nu, lam))
d.chain(R(c, nu, lam)).eq(1 - noncentral_f.cdf(c**2, 1, nu, lam**2))

d.text(r"At level $\alpha$ the critical value is a quantile of the central law.")
critical = t.quantile(1 - alpha / 2, nu)
d.chain(R(critical, nu, 0)).eq(alpha, "the size of the test")
d.text("The power is the chance of rejecting at that value.")
power = d.define(
    "pi",
    (n, delta, alpha),
    R(critical, nu, lam).subs({nu: 2 * n - 2, lam: delta * sqrt(n / 2)}),
    label="eq:power",
)

d.text(
    r"""With the variance known and the far tail left out, power $1 - \beta$ would need
    $n = n_z$ in each group."""
)
z_alpha, z_beta = normal.quantile(1 - alpha / 2), normal.quantile(1 - beta)
n_z = d.define("n_z", (delta, alpha, beta), 2 * (z_alpha + z_beta) ** 2 / delta**2)
d.chain(normal.cdf(delta * sqrt(n_z(delta, alpha, beta) / 2) - z_alpha), where="beta < 1/2").eq(
    1 - beta
)

d.text(
    r"""For the $t$ test the size has no closed form. Take $\delta = 0.5$, $\alpha = 0.05$ and a
    power of $0.8$: each group needs 64 observations, one more than $n_z$ suggests."""
)
size = d.solve(power(n, "0.5", "0.05"), "0.8", n)
d.chain(size).approx("63.77")
d.chain(n_z("0.5", "0.05", "0.2")).approx("62.79")
d.chain(power(64, "0.5", "0.05")).approx("0.8015")
