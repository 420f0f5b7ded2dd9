"""The Bayes factor of a correlation, under a beta prior that is stretched over (-1, 1)."""

from sympy import Integral, Rational, Sum, beta, cosh, factorial, gamma, hyper, oo, pi, sqrt

from sharpen_sym import Derivation

from .linear import SOURCE

d = Derivation("The Bayes factor of a correlation", source=SOURCE)
r, x = d.symbol("r", "-1 < r < 1"), d.symbol("x", "-1 < x < 1")
n, k = d.symbol("n", "n >= 3"), d.symbol("k", "k integer", "k >= 0")
scale = d.symbol("scale", "1e-4 <= scale <= 1e4", latex=r"\kappa")
m, a = d.symbol("m", "m >= 1"), d.symbol("a", "a > 0")
s, w, y = d.symbol("s", "0 < s < 1"), d.symbol("w", "w > 0"), d.symbol("y", "y > 0")
half = Rational(1, 2)

d.text(
    r"""Write $m = (n - 1)/2$ for $n$ pairs. By Fisher's density of $r$, the likelihood of the true
    correlation $\rho$ is $(1 - \rho^2)^m$ times an integral in $x = r\rho$. The prior is symmetric,
    so only the even part of that integral counts. Relative to the null, it is"""
)
even = Integral((cosh(w) - x) ** (-2 * m) + (cosh(w) + x) ** (-2 * m), (w, 0, oo))
d.chain(even / beta(m, half)).eq(hyper([m, m], [half], x**2))
coefficient = d.define(
    "c", (k, m), sqrt(pi) * gamma(m + k) ** 2 / (gamma(m) ** 2 * gamma(k + half) * factorial(k))
)
d.chain(hyper([m, m], [half], x**2)).eq(Sum(coefficient(k, m) * x ** (2 * k), (k, 0, oo)))

d.text(
    r"""The prior of scale $\kappa$ is proportional to $(1 - \rho^2)^{a - 1}$, with $a = 1/\kappa$.
    So $s = \rho^2$ has a beta law, and each term of the series has a closed mean:"""
)
prior = s**-half * (1 - s) ** (a - 1) / beta(half, a)
mean = d.chain(Integral(s**k * (1 - s) ** m * prior, (s, 0, 1))).eq(
    beta(k + half, m + a) / beta(half, a)
)

d.text("Their sum is the Bayes factor for the alternative. Its integral is best written in")
v = d.define("v", r, r**2 / ((1 - r) * (1 + r)))  # 1 - r**2 would lose digits near 1
against = (
    d.chain(Sum(coefficient(k, m) * mean.result * r ** (2 * k), (k, 0, oo)))
    .eq(beta(half, m + a) / beta(half, a) * hyper([m, m], [m + a + half], r**2))
    .eq(
        (1 + v(r)) ** m
        / beta(a, m)
        * Integral((1 + 1 / y) ** (half - a) / (1 + y) / (1 + y * (1 + v(r))) ** m, (y, 0, oo)),
        "Euler's integral",
    )
)
B = d.define("B_01", (r, m, a), 1 / against.result)
d.printed(
    1 / B("0.3", "24.5", 3), "2.40043", name="$B_{10}$ at $r = 0.3$ and $n = 50$", at="BayesFactor"
)

d.export(
    "correlation_bayes_factor",
    B(r, (n - 1) / 2, 1 / scale),
    (r, n, scale),
    defaults={"scale": 1 / 3},
    summary="""The Bayes factor for no correlation, from Pearson's r of n pairs. The prior is a beta
        law with both shapes 1/scale, stretched over (-1, 1).""",
)
