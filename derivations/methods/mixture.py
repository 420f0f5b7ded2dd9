"""The two steps of the EM algorithm for a mixture of two normal laws."""

from sympy import Sum, log

from sharpen_sym import Derivation
from sharpen_sym.stats import normal

d = Derivation("EM for a normal mixture")
y, i, n = d.data("y"), d.symbol("i"), d.symbol("n", "n integer", "n >= 2")
w = d.symbol("w", "0 < w < 1")
mu1, mu2 = d.symbol("mu_1"), d.symbol("mu_2")
s1, s2 = d.symbol("sigma_1", "sigma_1 > 0"), d.symbol("sigma_2", "sigma_2 > 0")
x, rho = d.symbol("x"), d.symbol("rho", "0 < rho < 1")

d.text(
    r"""An observation comes from the first of two normal laws with probability $w$, and else from
    the second. Its density is $f_1(x) + f_2(x)$, where"""
)
f1 = d.define("f_1", x, w * normal.pdf(x, mu1, s1))
f2 = d.define("f_2", x, (1 - w) * normal.pdf(x, mu2, s2))

d.text(
    r"""In the E step, giving a share $\rho$ of an observation to the first law bounds its log
    density from below. The bound is attained at that law's responsibility $\gamma$."""
)
F = d.define("F", (x, rho), rho * log(f1(x) / rho) + (1 - rho) * log(f2(x) / (1 - rho)))
responsibility = d.define("gamma", x, f1(x) / (f1(x) + f2(x)))
d.chain(F(x, rho)).le(log(f1(x) + f2(x)), "by Jensen's inequality").eq(F(x, responsibility(x)))

d.text(
    r"""The M step holds the responsibilities $r_i = \gamma(y_i)$ at their values under the current
    parameters. Up to a constant, the sum of the bounds has one part for the weight and one for
    each law."""
)
r, mu, sigma = d.data("r", "0 < r_i < 1"), d.symbol("mu"), d.symbol("sigma", "sigma > 0")
n1 = d.define("n_1", Sum(r[i], (i, 1, n)))
Q0 = d.define("Q_0", w, n1 * log(w) + (n - n1) * log(1 - w))
Q1 = d.define("Q_1", (mu, sigma), Sum(r[i] * log(normal.pdf(y[i], mu, sigma)), (i, 1, n)))
Q2 = d.define("Q_2", (mu, sigma), Sum((1 - r[i]) * log(normal.pdf(y[i], mu, sigma)), (i, 1, n)))
d.chain(Sum(r[i] * log(f1(y[i])) + (1 - r[i]) * log(f2(y[i])), (i, 1, n))).eq(
    Q0(w) + Q1(mu1, s1) + Q2(mu2, s2)
)

d.text("The new weight is the mean responsibility.")
new_weight = d.argmax(Q0(w), w)

d.text(
    r"""The first law takes the weighted mean and variance of the observations, unless these are
    all equal. The second law does the same, with $1 - r_i$ for $r_i$."""
)
m1 = d.define("m_1", Sum(r[i] * y[i], (i, 1, n)) / n1)
v1 = d.define("v_1", Sum(r[i] * (y[i] - m1) ** 2, (i, 1, n)) / n1)
new_mean, new_spread = d.argmax(Q1(mu, sigma), (mu, sigma), where=v1 > 0)

d.text("The bound touches the log-likelihood at the current parameters, so no update lowers that.")
