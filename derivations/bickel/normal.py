"""Sections 2.2 and 2.5: the normal Bayes factor, sharpened, and the weight of evidence."""

from sympy import E, Max, exp, log, pi, sqrt

from sharpen_sym import Derivation, entropy
from sharpen_sym.stats import normal

from . import sharpening
from .sharpening import SOURCE, L, kappa

d = Derivation("The normal Bayes factor", source=SOURCE, uses=[sharpening.d])
p = d.symbol("p", "0 < p <= 1")
z = d.symbol("z", "z >= 0")
sigma = d.symbol("sigma", "sigma >= 1")
x = d.symbol("x")

d.text("Write $z$ for the size of the $z$ score of a two-sided $p$ value.")
z_of = d.define("z", p, d.solve(2 * normal.cdf(-z), p, z))

d.text(r"Under the alternative the score has a spread $\sigma$ of at least 1, which is estimated.")
phi = d.define("phi", x, exp(-(x**2) / 2) / sqrt(2 * pi))
likelihood = d.define("ell", sigma, phi(z / sigma) / sigma, latex=r"\ell")
beyond = d.argmax(likelihood(sigma), sigma, where="z >= 1")
within = d.argmax(likelihood(sigma), sigma, where="z < 1")
d.text("The Bayes factor for the null is taken at that estimate.")
sigma_hat = d.define("sigma_hat", Max(within, beyond))
B = d.define("B", (z, sigma), phi(z) / likelihood(sigma))
B_hat = d.define("B_hat", B(z, sigma_hat), latex=r"\widehat{B}")
(
    d.chain(B_hat, where="z >= 1")
    .eq(sigma_hat * exp(-(1 - sigma_hat**-2) * z**2 / 2), "divide the densities")
    .compute("insert the estimate")
    .eq(sqrt(E) * z * exp(-(z**2) / 2), label="6")
)
d.printed(sqrt(E), "1.65", at="eq. 6")
d.chain(B_hat, where="z < 1").compute("the estimate is on the boundary")

d.erratum(
    B_hat,
    printed=phi(z) / phi(sigma_hat * z),
    corrected=phi(z) / (phi(z / sigma_hat) / sigma_hat),
    where="z >= 1",
    at="section 2.2",
    note="In the text as extracted, the spread multiplies $z$ where it should divide it.",
)
d.erratum(
    printed=phi(z * sigma) <= phi(z * beyond),
    corrected=likelihood(sigma) <= likelihood(beyond),
    where="z >= 1",
    at="section 2.2",
    name="the maximum",
    note="The estimate does not maximise the function that is printed.",
)
d.erratum(
    B_hat,
    printed=z * exp(-(z**2 - 1) / 2),
    corrected=1,
    where="0 < z < 1",
    at="eq. 6",
    note="""The closed form needs $z ≥ 1$. Used below that, it would call $p = 0.9$ very strong
        evidence.""",
)

d.text("The wider alternative has more entropy, so sharpening favours the null.")
spread = d.chain(entropy(normal.pdf(x, 0, sigma), x)).eq(
    log(sigma) + log(2 * pi * E) / 2, "the entropy"
)
S = d.define("S", sigma, spread)
Delta = d.define("Delta_hat", S(1) - S(sigma_hat), latex=r"\widehat{\Delta}")
d.chain(Delta, where="z >= 1").compute().eq(-log(sigma_hat))
B_at = d.define(
    "B_at",
    (z, sigma, kappa),
    d.chain(L(phi(z), S(1), kappa) / L(likelihood(sigma), S(sigma), kappa)).compute("eq. 5").result,
    latex=r"B_{#3}(#1, #2)",
)
(
    d.chain(B_at(z, sigma_hat, kappa))
    .eq(exp(-kappa * Delta) * B_hat)
    .eq(sigma_hat**kappa * B_hat)
    .eq(closed := sigma_hat ** (1 + kappa) * exp((1 - sigma_hat**2) / 2), "for every $z$")
)
B_sharp = d.define("B_sharp", (z, kappa), closed, latex=r"\widehat{B}_{#2}(#1)")
d.chain(B_sharp(z, 1), where="z >= 1").compute().eq(
    sqrt(E) * z**2 * exp(-(z**2) / 2), "the source's eq. 3"
)
d.chain(B_sharp(z, kappa), where="z < 1").compute("no evidence either way")

d.text("The weight of evidence against the null is counted in bits.")
W = d.define("W", (z, kappa), -log(B_sharp(z, kappa)) / log(2), latex=r"\widehat{W}_{#2}(#1)")
d.chain(W(z, kappa), where="z >= 1").compute()

d.table(
    "Table 2: weights of evidence",
    lambda kappa, p: W(z_of(p), kappa),
    rows=(kappa, [0, 1, 2]),
    columns=(p, ["0.001", "0.005", "0.01", "0.05"]),
    printed=[
        ["5.4", "3.5", "2.7", "1.1"],
        ["3.7", "2.0", "1.3", "0.1"],
        ["1.9", "0.5", "0.0", "-0.9"],
    ],
    bound="≥",
)
