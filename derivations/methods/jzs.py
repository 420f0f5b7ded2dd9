"""The default Bayes factor of the one-sample t test."""

from sympy import Integral, Rational, exp, oo, pi, sqrt

from sharpen_sym import Derivation, stats
from sharpen_sym.stats import cauchy, chi2, normal

d = Derivation("The JZS Bayes factor")
t, delta, w = d.symbol("t"), d.symbol("delta"), d.symbol("w")
n = d.symbol("n", "n integer", "n >= 2")
nu, r, g = d.symbol("nu", "nu > 0"), d.symbol("r", "r > 0"), d.symbol("g", "g > 0")
z, s = d.symbol("z"), d.symbol("s", "s > 0")

d.text(
    r"""Under the alternative, the standardised effect $\delta$ has a Cauchy prior of scale $r$.
    That is a normal prior whose variance $g$ has an inverse gamma law."""
)
mixing = d.define("p", g, r / sqrt(2 * pi) * g ** Rational(-3, 2) * exp(-(r**2) / (2 * g)))
d.chain(Integral(normal.pdf(delta, 0, sqrt(g)) * mixing(g), (g, 0, oo))).eq(cauchy.pdf(delta, 0, r))

d.text(
    r"""The score $z = \sqrt{n}\,\bar{y}/\sigma$ of $n$ observations is normal about
    $\sqrt{n}\,\delta$. Given $g$, it is normal about 0 with variance $1 + ng$:"""
)
d.chain(
    Integral(normal.pdf(z, sqrt(n) * delta) * normal.pdf(delta, 0, sqrt(g)), (delta, -oo, oo))
).eq(normal.pdf(z, 0, sqrt(1 + n * g)))

d.text(
    r"""The statistic is $t = z/\sqrt{w/\nu}$, where $w$ is $\chi^2$ with $\nu = n - 1$ degrees of
    freedom. If $z$ has standard deviation $s$, the density of $t$ is"""
)
averaged = d.chain(Integral(normal.pdf(t, 0, s * sqrt(nu / w)) * chi2.pdf(w, nu), (w, 0, oo)))
f = d.define("f", (t, s), averaged.eq(stats.t.pdf(t / s, nu) / s), latex=r"f(#1 \mid #2)")

d.text(r"The null has $s = 1$. So given $g$, the Bayes factor for the alternative is")
ratio = d.chain(f(t, sqrt(1 + n * g)) / f(t, 1)).eq(
    ((nu + t**2) / (nu + t**2 / (1 + n * g))) ** ((nu + 1) / 2) / sqrt(1 + n * g)
)
given_g = d.define("B", (t, n, nu, g), ratio, latex=r"B(#1, #2, #3 \mid #4)")

d.text(r"and the JZS Bayes factor is its mean over $g$:")
B = d.define(
    "B_10", (t, n, r), Integral(given_g(t, n, n - 1, g) * mixing(g), (g, 0, oo)), label="eq:jzs"
)

d.text(r"For Student's sleep data, $t = 4.0621$ and $n = 10$. The default scale is $1/\sqrt{2}$.")
d.chain(B("4.0621", 10, sqrt(2) / 2)).approx("17.26")
