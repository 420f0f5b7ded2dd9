"""Sections 1, 2.1, 2.4 and 5: sharpening for any pair of densities."""

from sympy import Limit, exp, oo

from sharpen_sym import Derivation

SOURCE = "Bickel (2018), Sharpen statistical significance"

d = Derivation("Bayes factors, sharpened", source=SOURCE)
f0 = d.symbol("f_0", "f_0 > 0")
f1 = d.symbol("f_1", "f_1 > 0")
S0 = d.symbol("S_0")
S1 = d.symbol("S_1")
kappa = d.symbol("kappa")
prior = d.symbol("prior", "0 < prior < 1", latex=r"\pi_0")

d.text("""The p value has some density under each hypothesis. Only four numbers matter: the two
    densities at the observed p value, and their two entropies.""")
B = d.define("B", f0 / f1)
mixture = d.define("f", prior * f0 + (1 - prior) * f1)
null = d.define("P_0", prior * f0 / mixture, latex=r"P(H_0 \mid p)", label="2")
alternative = d.define("P_1", (1 - prior) * f1 / mixture, latex=r"P(H_1 \mid p)")
d.chain(null / alternative).eq(B * prior / (1 - prior), "the posterior odds", label="1")

d.text("The posterior probability s of the null follows from its odds, for a Bayes factor b.")
factor = d.symbol("b", "b > 0")
share = d.symbol("s", "0 < s < 1")
posterior = d.define(
    "P", (factor, prior), d.solve(share / (1 - share), factor * prior / (1 - prior), share)
)
d.chain(null).eq(posterior(B, prior)).eq(1 / (1 + 1 / (B * prior / (1 - prior))), label="8")

d.text("Sharpening weighs a likelihood by the simplicity of its distribution.")
g, S = d.symbol("g", "g > 0"), d.symbol("S")
L = d.define("L", (g, S, kappa), exp(-kappa * S) * g, latex=r"L_{#3}(#1, #2)", label="4")
d.text("Any density will do. For an exponential one, full sharpening squares the rate.")
y, rate = d.symbol("y", "y > 0"), d.symbol("lambda", "lambda > 0")
waiting = rate * exp(-rate * y)
d.chain(L(waiting, d.entropy(waiting, (y, 0, oo)), 1)).compute()

d.text("The sharpened Bayes factor is a ratio of sharpened likelihoods.")
Delta = d.define("Delta", S0 - S1)
B_sharp = d.define("B_sharp", kappa, L(f0, S0, kappa) / L(f1, S1, kappa), latex=r"B_{#1}")
d.chain(B_sharp(kappa)).eq(exp(-kappa * Delta) * B, label="5")
d.chain(L(g, S, 0)).eq(g, "no sharpening")
d.chain(B_sharp(kappa), where="S_0 = S_1").eq(B, "equally simple hypotheses")

d.text("At either extreme the data no longer count, and simplicity or complexity alone decides.")
d.chain(Limit(B_sharp(kappa), kappa, oo), where="S_0 > S_1").eq(0, "the alternative is simpler")
d.chain(Limit(1 / B_sharp(kappa), kappa, oo), where="S_0 < S_1").eq(0, "the null is simpler")
d.chain(Limit(B_sharp(kappa), kappa, -oo), where="S_0 < S_1").eq(0, "complexity is favoured")
d.chain(Limit(2 / (1 + 1 / kappa), kappa, oo)).eq(2, "the harmonic mean of one and infinity")

d.text("To sharpen the Bayes factor is to sharpen the prior.")
sharp_prior = d.define(
    "prior_sharp",
    L(prior, S0, kappa) / (L(prior, S0, kappa) + L(1 - prior, S1, kappa)),
    latex=r"\pi_{0,\kappa}",
)
(
    d.chain(posterior(B_sharp(kappa), prior))
    .eq(1 / (1 + 1 / (exp(-kappa * Delta) * B * prior / (1 - prior))), label="9")
    .eq(1 / (1 + 1 / (B * exp(-kappa * S0) * prior / (exp(-kappa * S1) * (1 - prior)))))
    .eq(posterior(B, sharp_prior), "section 5")
)
