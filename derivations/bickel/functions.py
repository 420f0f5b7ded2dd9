"""The formulas behind `sharpen_sym.evidence`, on their closed domains."""

from sympy import Abs, Piecewise

from sharpen_sym import Derivation

from . import bounds, fiducial, hyperprior, many_tests, thresholds
from .bounds import sellke, universal
from .fiducial import A, B_q, log_odds, offset, q, v
from .hyperprior import simplicity
from .many_tests import local_fdr, s
from .normal import B_sharp, W, z_of
from .posteriors import posterior
from .sharpening import SOURCE
from .thresholds import threshold

d = Derivation(
    "Ready-made functions",
    source=SOURCE,
    uses=[bounds.d, thresholds.d, hyperprior.d, fiducial.d, many_tests.d],
)
p = d.symbol("p", "0 <= p <= 1")
alpha = d.symbol("alpha", "0 <= alpha <= 1")
prior = d.symbol("prior", "0 <= prior <= 1", latex=r"\pi_0")
kappa = d.symbol("kappa", "-1000 <= kappa <= 1000")
z, weight = d.symbol("z"), d.symbol("weight", latex="w")
usual = {"prior": 0.5, "kappa": 1, "q": 0.5}

d.export(
    "z_score", z_of(p), summary="The size of the z score of a two-sided p value (section 2.2)."
)
for suffix, given, score in (("", p, z_of(p)), ("_from_z", z, Abs(z))):
    d.export(
        f"bayes_factor{suffix}",
        B_sharp(score, kappa),
        (given, kappa),
        defaults=usual,
        summary="The sharpened normal Bayes factor for the null (eqs. 5 and 6); 1 where |z| < 1.",
    )
    d.export(
        f"weight_of_evidence{suffix}",
        W(score, kappa),
        (given, kappa),
        defaults=usual,
        summary="The sharpened weight of evidence against the null, in bits (section 2.5).",
    )
    d.export(
        f"posterior_null{suffix}",
        posterior(B_sharp(score, kappa), prior),
        (given, prior, kappa),
        defaults=usual,
        summary="The sharpened posterior probability of the null (eq. 9).",
    )
d.export(
    "p_threshold",
    threshold(weight, kappa),
    (weight, kappa),
    where="kappa > -1",
    defaults=usual,
    summary="The largest p value below which a weight of evidence is always reached (Table 1).",
)
d.export(
    "sellke_bound",
    sellke(p),
    summary="The bound -e p ln p on the Bayes factor (eq. 7); 1 from p = 1/e on.",
)
d.export(
    "universal_bound",
    universal(z_of(p)),
    summary="The least Bayes factor of any alternative (section 2.3, corrected).",
)
d.export(
    "fiducial_bayes_factor",
    Piecewise((B_q(q, z_of(p)), z_of(p) >= 1), (1, True)),
    (p, q),
    defaults=usual,
    summary="The fiducial Bayes factor B(p; q) (eq. 12); 1 where |z| < 1.",
)

# Parts of functions that also compose, sum or integrate.
d.export("unsharpened_weight", W(z_of(alpha), 0), summary="The weight of evidence at kappa = 0.")
d.export(
    "hyperprior_weight",
    simplicity(prior),
    (prior, kappa),
    summary="The factor by which eq. 10 sharpens a hyperprior.",
)
d.export(
    "local_fdr_given_mean_square",
    local_fdr(z, s, prior, kappa),
    (z, s, prior, kappa),
    where="kappa >= -1",
    summary="The local false discovery rate of one test, if all scores have the mean square s.",
)
d.export(
    "fiducial_offset",
    offset(z, prior, kappa),
    (z, prior, kappa),
    where=["z >= 1", "0 < prior < 1", "0 <= kappa <= 100"],
    summary="The part of the fiducial log odds that holds the data.",
)
d.export(
    "fiducial_log_odds",
    log_odds(v, A, kappa),
    (v, A, kappa),
    where=["v <= 100", "0 <= kappa <= 100"],
    summary="The log odds of the null, if the pivot is exp(2v).",
)
