"""Measures that take a few steps around a generated function, or a short recursion.

They average over a hyperprior or over many tests, choose between one sample and two, or chain two
functions.
"""

import math
import operator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sharpen_sym.evidence import generated, generated_integrals
from sharpen_sym.runtime.arrays import align_labels, as_real, wrap_result


def hyperprior_posterior_null(
    p: ArrayLike,
    priors: ArrayLike = (0.5, 1),
    weights: ArrayLike | None = None,
    kappa: ArrayLike = 1,
    *,
    out: Any = None,
) -> Any:
    """The posterior probability of the null, when its prior has a sharpened hyperprior.

    Formula: the unsharpened posterior at the prior Σ w h π / Σ w h, where the hyperprior puts
    the weights w (by default equal) on the priors π, and h = (π^π (1 - π)^(1 - π))^kappa.
    Domain: 0 <= p <= 1, priors in [0, 1], weights >= 0 and not all 0, |kappa| <= 1000.
    Source: Bickel (2018), eqs. 10 and 11.
    Error: under 1e-12 relative, against 40-digit values for p from 1e-300 to 1.
    """
    priors, weights = align_labels(("priors", "weights"), (priors, weights))
    p, kappa = align_labels(("p", "kappa"), (p, kappa))
    values = as_real("priors", priors).ravel()
    masses = np.ones(values.size) if weights is None else as_real("weights", weights).ravel()
    if not values.size or masses.size != values.size:
        raise ValueError(
            f"there are {values.size} priors and {masses.size} weights; each prior needs one"
        )
    if not (masses.min() >= 0 and 0 < masses.sum() < np.inf):
        raise ValueError(
            f"weights = {weights!r} is outside the domain: they must be >= 0, and not all 0"
        )
    sharpened = masses * generated.hyperprior_weight(values, as_real("kappa", kappa)[..., None])
    if (((total := sharpened.sum(-1)) == 0) | (total == np.inf)).any():
        raise ValueError(f"kappa = {kappa!r} is too large in size for these priors")
    prior = wrap_result((sharpened * values).sum(-1) / total, [kappa])
    return generated.posterior_null(p, prior, 0.0, out=out)


def local_fdr(
    p: ArrayLike, prior: ArrayLike = 0.5, kappa: ArrayLike = 1, *, out: Any = None
) -> Any:
    """The local false discovery rate of each of many tests. NaN counts as no test.

    Formula: the posterior of the null with B = σ^(1 + kappa) exp(-(1 - 1/σ²) z²/2), where σ is the
    root mean square of all the z scores, and at least 1. As σ is fitted to nulls too, it
    understates the spread of real effects.
    Domain: 0 < p <= 1, 0 <= prior <= 1, -1 <= kappa <= 1000.
    Source: Bickel (2018), appendix B.
    Error: under 1e-12 relative, against 40-digit values for p from 1e-100 to 1.
    """
    return local_fdr_from_z(generated.z_score(p), prior, kappa, out=out)


def local_fdr_from_z(
    z: ArrayLike, prior: ArrayLike = 0.5, kappa: ArrayLike = 1, *, out: Any = None
) -> Any:
    """`local_fdr` from z scores, for tests whose p values are too small for float64."""
    scores = as_real("z", z).astype(float, copy=False).ravel()
    if np.isnan(total := np.einsum("i,i", scores, scores)):
        scores = scores[~np.isnan(scores)]
        total = np.einsum("i,i", scores, scores)
    if np.isinf(total):
        # It would make σ infinite, and every other test look null.
        raise ValueError("p = 0 is outside the domain: give finite z scores to local_fdr_from_z")
    return generated.local_fdr_given_mean_square(
        z, total / max(scores.size, 1), prior, kappa, out=out
    )


def t_bayes_factor(
    t: ArrayLike,
    n1: ArrayLike,
    n2: ArrayLike | None = None,
    scale: ArrayLike = 2**0.5 / 2,
    *,
    out: Any = None,
) -> Any:
    """The JZS Bayes factor for the null: of n1 values or pairs, or of two groups of equal variance.

    Formula: 1/E[((ν + t²)/(ν + t²/(1 + n g)))^((ν + 1)/2)/√(1 + n g)], where scale²/g is χ² with
    one degree of freedom. So the standardised effect has a Cauchy prior of that scale. One sample
    has n = n1 and ν = n1 - 1; two have n = n1 n2/(n1 + n2) and ν = n1 + n2 - 2.
    Domain: n1 >= 1, n2 >= 1, ν >= 1, 1e-6 <= scale <= 1e6.
    Source: the R package BayesFactor 0.9.12, ttest.tstat.
    Error: under 1e-12 relative, against 35-digit quadrature for |t| to 1e4, sizes to 1e9 and scales
    from 1e-3 to 1e3.
    """
    if n2 is None:
        return generated_integrals.one_sample_bayes_factor(t, n1, scale, out=out)
    return generated_integrals.two_sample_bayes_factor(t, n1, n2, scale, out=out)


def equivalent_alpha(alpha: ArrayLike, kappa: ArrayLike = 1, *, out: Any = None) -> Any:
    """The p value whose sharpened weight of evidence is that of alpha unsharpened.

    Formula: p_threshold(weight_of_evidence(alpha, 0), kappa).
    Domain: 0 <= alpha <= 1, -1 < kappa <= 1000.
    Source: Bickel (2018), section 3.
    Error: under 1e-12 relative, against 40-digit values for alpha from 1e-100 to 0.3.
    """
    # The weight of alpha = 0 is infinite, and any huge weight has the threshold 0.
    weight = np.minimum(generated.unsharpened_weight(alpha), 1e300)
    return generated.p_threshold(weight, kappa, out=out)


# How often testing again and again finds a true null significant.

MOST_LOOKS = 5_000


def optional_stopping_rate(first: int, last: int, step: int = 1, alpha: float = 0.05) -> float:
    """The chance that some two-sided z test at n = first, first + step, ..., last has p < alpha.

    Formula: the density f of the running sum among the runs still going obeys
    f_next(y) = ∫ f(x) φ(y - x) dx over |x| < z √n, in units of √step. Each look adds the mass
    that leaves that range. The integrals are by Gauss-Legendre quadrature.
    Domain: whole numbers 1 <= first <= last and step >= 1, 5,000 looks at most, 0 < alpha < 1.
    Source: Wright (2023), additional observations, with a known variance.
    Error: under 1e-10 against quadrature of two looks and three rates of about 100 looks.
    """
    from scipy.special import ndtr, ndtri, roots_legendre

    first, last, step = map(operator.index, (first, last, step))
    if not (1 <= first <= last and step >= 1):
        raise ValueError(
            f"1 <= first <= last and step >= 1 are needed, not {first}, {last} and {step}"
        )
    if not 0 < alpha < 1:
        raise ValueError(f"alpha = {alpha} is outside the domain: 0 < alpha < 1 is needed")
    if last / step > MOST_LOOKS:
        raise ValueError(f"last/step = {last / step:g} is above the limit of {MOST_LOOKS}")
    limits = -ndtri(alpha / 2) * np.sqrt(np.arange(first, last + 1, step) / step)
    # The density is even, so the positive half of a symmetric rule is enough.
    count = 12 + math.ceil(2.2 * limits[-1])
    nodes, weights = (array[count:] for array in roots_legendre(2 * count))
    spread = math.sqrt(first / step)
    x = limits[0] * nodes
    mass = limits[0] * weights * _phi(x / spread) / spread
    stopped = alpha
    for limit in limits[1:]:
        stopped += 2 * mass @ (ndtr(x - limit) + ndtr(-x - limit))
        y = limit * nodes[:, None]
        x, mass = y[:, 0], limit * weights * ((_phi(y - x) + _phi(y + x)) @ mass)
    return float(stopped)


def _phi(x: np.ndarray) -> np.ndarray:
    density: np.ndarray = np.exp(-0.5 * x * x) / math.sqrt(2 * math.pi)
    return density
