"""Sections 2.4 and 5: the posterior probability of the null, and the sharpened prior."""

from sympy import exp

from sharpen_sym import Derivation

from . import normal
from .normal import z
from .sharpening import S0, S1, SOURCE, B, B_sharp, Delta, L, kappa, null, prior

d = Derivation("The posterior probability", source=SOURCE, uses=[normal.d])

d.text("The posterior probability $s$ of the null follows from its odds, for a Bayes factor $b$.")
factor = d.symbol("b", "b > 0")
share = d.symbol("s", "0 < s < 1")
posterior = d.define(
    "P", (factor, prior), d.solve(share / (1 - share), factor * prior / (1 - prior), share)
)
d.chain(null).eq(posterior(B, prior)).eq(1 / (1 + 1 / (B * prior / (1 - prior))), label="8")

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

d.text("For the normal Bayes factor, eq. 9 has a closed form.")
d.chain(posterior(normal.B_sharp(z, kappa), prior), where="z >= 1").compute()
