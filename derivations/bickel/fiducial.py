"""Appendix A: the fiducial Bayes factor and posterior."""

from sympy import Integral, Rational, exp, log, oo, sqrt

from sharpen_sym import Derivation, rounded
from sharpen_sym.stats import chi2

from . import posteriors
from .normal import B, B_at, S, phi, x, z_of
from .posteriors import posterior
from .sharpening import SOURCE, kappa, prior

d = Derivation("The fiducial Bayes factor", source=SOURCE, uses=[posteriors.d])
z = d.symbol("z", "z >= 1")
sigma = d.symbol("sigma", "sigma > 0")
q = d.symbol("q", "0 < q < 1")
y = d.symbol("y", "y > 0")
half = Rational(1, 2)

d.text(
    """The pivot $z^2/σ^2$ is the square of a standard normal variable, so it is $χ^2$ with one
    degree of freedom."""
)
F = d.define("F", y, d.integrate(phi(x), (x, -sqrt(y), sqrt(y))))
d.chain(F(y)).eq(chi2.cdf(y, 1), "the $χ^2$ distribution function")
quantile = d.define("y_q", q, d.solve(F(y), q, y), latex=r"F^{-1}(#1)")
sigma_q = d.define("sigma_q", q, d.solve(z**2 / sigma**2, quantile(q), sigma), latex=r"\sigma_{#1}")
B_q = d.define("B_q", q, B(z, sigma_q(q)), latex="B(p; #1)")
(
    d.chain(B_q(q))
    .eq(sigma_q(q) * exp(-(1 - sigma_q(q) ** -2) * z**2 / 2))
    .eq(z / sqrt(quantile(q)) * exp(-(z**2 - quantile(q)) / 2), label="12")
)
d.erratum(
    B_q(q),
    printed=phi(z) / phi(sigma_q(q) * z),
    corrected=phi(z) / (phi(z / sigma_q(q)) / sigma_q(q)),
    at="eq. 12",
    note="As in section 2.2, the spread multiplies $z$ where it should divide it.",
)
d.text("At $q = 1/2$ the source prints two coefficients.")
d.printed(d.chain(sigma_q(half) / z).compute(), "1.48", at="section A.1")
d.printed(d.chain(B_q(half) / (z * exp(-(z**2) / 2))).compute(), "1.86", at="section A.1")

d.text("""The factor depends on $q$ only through a coefficient $h$, which falls and then rises.
    So its quantiles are not its values at $q$.""")
h = d.define("h_y", y, exp(y / 2) / sqrt(y), latex="h")
d.chain(B_q(q)).eq(h(quantile(q)) * z * exp(-(z**2) / 2))
d.chain(F(d.argmin(h(y), y))).approx("0.682689", "the $q$ at which it is least")
k = d.symbol("k", "k > sqrt(e)")
lower = d.solve(y * exp(-y), k**-2, y, where="y < 1")
upper = d.solve(y * exp(-y), k**-2, y, where="y > 1")
d.chain(h(lower)).eq(h(upper)).eq(k)
G = d.define("G", k, F(upper) - F(lower))
d.text("$G$ is the distribution function of the coefficient.")
d.erratum(
    G(h(quantile(half))),
    printed=half,
    corrected="0.328148",
    at="section A.1",
    name="$P(B(p; Q) ≤ B(p; 1/2))$",
    note="The value at $q = 1/2$ is not the median.",
)
d.chain(G(rounded("2.236442"))).approx(half, "the coefficient of the true median")

d.text("""The fiducial posterior averages over $Q$, or over the root $c$ of the pivot. The source
    leaves open at which spread the alternative's entropy is taken;
    here it is the fiducial one.""")
c = d.symbol("c", "c > 0")
fiducial = d.define(
    "P_fiducial",
    (z, prior, kappa),
    Integral(2 * phi(c) * posterior(B_at(z, z / c, kappa), prior), (c, 0, oo)),
    latex=r"P^{Q}_{#3}(#1, #2)",
)
z05 = z_of("0.05")
d.chain(fiducial(z05, half, 1)).approx("0.668875")
for spread, value, name in (
    (z05, "0.610818", "estimated"),
    (z05 / sqrt(quantile(half)), "0.693494", "$q = 1/2$"),
):
    held = posterior(B(z05, z05 / c) * exp(S(spread) - S(1)), half)
    d.printed(
        Integral(2 * phi(c) * held, (c, 0, oo)),
        value,
        name=f"The same, with the entropy at the {name} spread",
        at="reference value",
    )

d.text(r"""For computing, the posterior's log odds split into a part $A$ that holds the data and a
    part in $v = \ln c$.""")
v, A = d.symbol("v"), d.symbol("A")
offset = d.define(
    "A_z", (z, prior, kappa), (1 + kappa) * log(z) - z**2 / 2 + log(prior / (1 - prior)), latex="A"
)
log_odds = d.define("eta", (v, A, kappa), A + exp(2 * v) / 2 - (1 + kappa) * v)
d.chain(B_at(z, z / exp(v), kappa) * prior / (1 - prior)).eq(
    exp(log_odds(v, offset(z, prior, kappa), kappa))
)
