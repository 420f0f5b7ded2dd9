"""Partial pooling: the normal hierarchical model, by quadrature over the spread τ."""

from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sharpen_sym.evidence import generated
from sharpen_sym.runtime.arrays import align_labels, as_real, wrap_result

_NEGLIGIBLE = 1e-18  # as a node's share of a moment


@dataclass(frozen=True)
class Pooling:
    """Posterior means and standard deviations. Those that do not exist are infinite."""

    means: Any  # of each group's effect
    sds: Any
    mu: float  # the mean of the effects' parent distribution
    mu_sd: float
    tau: float  # its spread
    tau_sd: float


def partial_pooling(
    estimates: ArrayLike,
    errors: ArrayLike,
    *,
    mu: tuple[float, float] | float | None = None,
    tau: Any = None,
) -> Pooling:
    """Shrink estimates with known standard errors towards each other.

    For both `mu` and `tau`, None is a flat prior, and a number fixes the value. `mu` may also be
    the mean and sd of a normal prior, and `tau` a frozen SciPy distribution such as
    `halfcauchy(scale=25)`, of which the part below 0 is dropped.

    Formula: estimate ~ N(effect, error²) and effect ~ N(μ, τ²). μ integrates out exactly, and τ
    by adaptive quadrature in ln τ.
    Domain: finite estimates and errors > 0; at least three groups if both priors are flat.
    Source: Wright (2023), the eight schools.
    Error: under 1e-8 relative on the eight schools, against the derivation's quadrature.
    """
    estimates, errors = align_labels(("estimates", "errors"), (estimates, errors))
    y, se = _groups(estimates, errors)
    model = _Model(y, se, *_normal_prior(mu))
    if tau is None or hasattr(tau, "logpdf"):
        taus, moments = model.posterior(tau)
    elif isinstance(tau, Real) and 0 <= float(tau) < np.inf:
        taus, moments = np.array([tau], float), np.ones((3, 1))
    else:
        raise ValueError(
            f"tau = {tau!r} must be None, a number >= 0 or a frozen SciPy distribution"
        )
    weights, linear, quadratic = moments
    mus, variances, _ = np.transpose([model.given(t) for t in taus])
    # Sums are taken about the likeliest value, so that no digits cancel.
    likeliest = weights.argmax()
    origin = generated.shrinkage(y, se, mus[likeliest], taus[likeliest])
    first, second = np.zeros((2, y.size))  # the moments of the effects about that origin
    for t, weight, m, variance in zip(taus, weights, mus, variances, strict=True):
        shift = generated.shrinkage(y, se, m, t) - origin
        pull = se**2 / (se**2 + t**2)  # the weight of μ in a group's mean
        first += weight * shift
        second += weight * (shift**2 + pull * (t**2 + pull * variance))
    mu_mean, tau_mean = mus[likeliest] + weights @ (mus - mus[likeliest]), linear @ taus
    # Under a flat prior, the variance of μ grows as τ².
    within = (quadratic if model.prior_sd == np.inf else weights) @ variances
    return Pooling(
        wrap_result(origin + first, [estimates, errors]),
        wrap_result(np.sqrt(second - first**2), [estimates, errors]),
        float(mu_mean),
        float(np.sqrt(within + weights @ (mus - mu_mean) ** 2)),
        float(tau_mean),
        float(np.sqrt(quadratic @ (taus - tau_mean) ** 2)) if tau_mean < np.inf else np.inf,
    )


def _normal_prior(mu: Any) -> tuple[float, float]:
    """The mean and sd of the prior of μ. An sd of 0 fixes μ, and an infinite one is flat."""
    if mu is None:
        return 0, np.inf
    values = as_real("mu", mu).astype(float)
    if values.shape == () and np.isfinite(values):
        return float(values), 0
    if values.shape == (2,) and np.isfinite(values[0]) and values[1] > 0:
        return float(values[0]), float(values[1])
    raise ValueError(
        f"mu = {mu} must be None, a number, or a mean and a positive standard deviation"
    )


def _groups(estimates: ArrayLike, errors: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Check the estimates and their errors, and return them as vectors of one length."""
    y, se = as_real("estimates", estimates).astype(float), as_real("errors", errors).astype(float)
    if y.ndim != 1 or not y.size or se.shape not in ((), y.shape):
        raise ValueError(
            f"estimates and errors must be lists of one length, not {y.shape} and {se.shape}"
        )
    for name, values, valid in (
        ("estimates", y, np.isfinite(y)),
        ("errors", se, np.isfinite(se) & (se > 0)),
    ):
        if not valid.all():
            raise ValueError(
                f"{name} holds {values[~valid][0]}: all must be finite, and errors positive"
            )
    return y, np.broadcast_to(se, y.shape).copy()


@dataclass(frozen=True)
class _Model:
    y: np.ndarray
    se: np.ndarray
    prior_mean: float
    prior_sd: float  # 0 fixes μ, and infinity is the flat prior

    def given(self, tau: float) -> tuple[float, float, float]:
        """The mean and variance of μ given τ, and the log likelihood of τ."""
        w = 1 / (self.se**2 + tau**2)
        variance = 1 / w.sum()
        pooled = w @ self.y * variance
        log = np.log(w).sum() + np.log(variance) - w @ (self.y - pooled) ** 2
        if self.prior_sd == np.inf:
            return pooled, variance, log / 2
        total = variance + self.prior_sd**2
        log -= np.log(total) + (pooled - self.prior_mean) ** 2 / total
        share = self.prior_sd**2 / total
        return share * pooled + variance / total * self.prior_mean, share * variance, log / 2

    def posterior(self, prior: Any) -> tuple[np.ndarray, np.ndarray]:
        """As `spreads.posterior`, without the nodes that count for nothing."""
        from sharpen_sym.evidence import spreads  # its rules take time to set up

        scales = [np.ptp(self.y), self.se.max()]
        if self.prior_sd < np.inf:
            scales += [self.prior_sd, abs(self.y[0] - self.prior_mean)]
        with np.errstate(all="ignore"):
            taus, weights = spreads.posterior(
                lambda taus: np.array([self.given(t)[2] for t in taus]),
                prior,
                self.se.min(),
                max(scales),
            )
        shares = weights[0] * np.array([np.ones(taus.size), taus, taus**2])
        kept = (shares > _NEGLIGIBLE * shares.sum(1, keepdims=True)).any(0)
        kept[-1] = True
        return taus[kept], weights[:, kept]
