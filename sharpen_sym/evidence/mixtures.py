"""Posteriors that pool over a hyperprior, or over many tests."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sharpen_sym.evidence import generated
from sharpen_sym.runtime.arrays import as_real, like, paired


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
    priors, weights = paired(("priors", "weights"), (priors, weights))
    p, kappa = paired(("p", "kappa"), (p, kappa))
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
    prior = like((sharpened * values).sum(-1) / total, [kappa])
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
