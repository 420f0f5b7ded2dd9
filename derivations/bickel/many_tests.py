"""Appendix B: the local false discovery rate of m tests."""

from sympy import Max, Sum, exp, log, pi, sqrt

from sharpen_sym import Derivation

from . import posteriors
from .normal import B, B_at, B_sharp, phi, sigma, z
from .posteriors import posterior
from .sharpening import SOURCE, kappa, prior

d = Derivation("Many tests", source=SOURCE, uses=[posteriors.d])
m = d.symbol("m", "m integer", "m >= 1")
i = d.symbol("i")
scores = d.data("t", latex="z")
s = d.symbol("s", "s >= 0")

d.text("""The $m$ scores enter the likelihood of their common spread only through their mean
    square $s$.""")
mean_square = d.define("s_hat", Sum(scores[i] ** 2, (i, 1, m)) / m)
log_likelihood = d.define(
    "ell_m", (sigma, s), -m * (log(sqrt(2 * pi) * sigma) + s / (2 * sigma**2)), latex=r"\ell_m"
)
d.chain(Sum(log(phi(scores[i] / sigma) / sigma), (i, 1, m))).eq(log_likelihood(sigma, mean_square))
wide = d.argmax(log_likelihood(sigma, s), sigma, where="s >= 1")
narrow = d.argmax(log_likelihood(sigma, s), sigma, where="s < 1")
d.text(r"This estimate is compared with one that rests on the variance $\hat{v}$ of the scores.")
spread = d.define("sigma_m", s, Max(narrow, wide), latex=r"\hat{\sigma}")

variance = d.define("v_hat", mean_square - (Sum(scores[i], (i, 1, m)) / m) ** 2)
fit = d.define("fit", sigma, log_likelihood(sigma, mean_square), latex=r"\ell")
d.erratum(
    printed=fit(sigma) <= fit(spread(variance)),
    corrected=fit(sigma) <= fit(spread(mean_square)),
    at="appendix B",
    name="the maximum",
    note="""The estimate is the root mean square about 0, and at least 1, not the standard
        deviation. In the factor that follows, both spreads are this one, and $z$ is the score of
        test $i$.""",
)
d.chain(B(z, spread(s))).eq(
    spread(s) * exp(-(1 - spread(s) ** -2) * z**2 / 2), "the factor of one test"
)
local_fdr = d.define(
    "lfdr",
    (z, s, prior, kappa),
    posterior(B_at(z, spread(s), kappa), prior),
    latex=r"\operatorname{lfdr}",
)
d.chain(local_fdr(z, z**2, prior, kappa), where="z >= 1").eq(
    posterior(B_sharp(z, kappa), prior), "one test gives eq. 6"
)
d.text("""A limit of the method: the spread is fitted to all $m$ scores, nulls included. It
    describes the mixture, and so understates the spread under the alternative.""")
