"""Sections 1 and 2.1: sharpening for any pair of densities."""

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

d.text(r"""The $p$ value has some density under each hypothesis, and the null has the prior
    probability $\pi_0$. Only four numbers matter: the densities $f_0$ and $f_1$ at the observed $p$
    value, and their entropies $S_0$ and $S_1$.""")
B = d.define("B", f0 / f1)
mixture = d.define("f", prior * f0 + (1 - prior) * f1)
null = d.define("P_0", prior * f0 / mixture, latex=r"P(H_0 \mid p)")
alternative = d.define("P_1", (1 - prior) * f1 / mixture, latex=r"P(H_1 \mid p)")
d.chain(null / alternative).eq(B * prior / (1 - prior), "the posterior odds", label="1")
d.chain(null).eq(prior * f0 / (prior * f0 + (1 - prior) * f1), "Bayes' theorem", label="2")

d.text(r"""Sharpening by a degree $\kappa$ weighs a likelihood $g$ by the simplicity of its
    distribution, whose entropy is $S$.""")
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
