"""Partial pooling: the normal hierarchical model, by quadrature over the spread τ."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sharpen_sym.evidence import generated
from sharpen_sym.runtime.arrays import as_real, like, paired

_NEGLIGIBLE = 36  # in log density
_NODES = 64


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
    mu: tuple[float, float] | None = None,
    tau: Any = None,
) -> Pooling:
    """Shrink estimates with known standard errors towards each other.

    `mu` is the mean and sd of a normal prior, or None for a flat one. `tau` is None for a flat
    prior, a frozen SciPy distribution such as `halfcauchy(scale=25)`, or a number that fixes it.

    Formula: estimate ~ N(effect, error²) and effect ~ N(μ, τ²). μ integrates out exactly, and τ
    by Gauss-Legendre quadrature in ln τ.
    Domain: finite estimates and errors > 0; at least three groups if both priors are flat.
    Source: Wright (2023), the eight schools.
    Error: under 1e-8 relative on the eight schools, against the derivation's quadrature.
    """
    estimates, errors = paired(("estimates", "errors"), (estimates, errors))
    y, se = _groups(estimates, errors)
    centre, spread = mu or (0, np.inf)
    if not (np.isfinite(centre) and spread > 0):
        raise ValueError(f"mu = {mu} must be a mean and a positive standard deviation")
    model = _Model(y, se, centre, spread**-2.0)
    if tau is None or hasattr(tau, "logpdf"):
        taus, weights, moments = model.posterior(tau)
    elif np.isscalar(tau) and 0 <= tau < np.inf:  # type: ignore[operator]
        taus, weights, moments = np.array([tau], float), np.ones(1), 2
    else:
        raise ValueError(
            f"tau = {tau!r} must be None, a number >= 0 or a frozen SciPy distribution"
        )
    mus, variances, _ = np.transpose([model.given(t) for t in taus])
    # Sums are taken about the likeliest value, so that no digits cancel.
    origin = generated.shrinkage(y, se, mus[weights.argmax()], taus[weights.argmax()])
    first, second = np.zeros((2, y.size))
    for t, weight, m, variance in zip(taus, weights, mus, variances, strict=True):
        shift, pull = generated.shrinkage(y, se, m, t) - origin, se**2 / (se**2 + t**2)
        first += weight * shift
        second += weight * (shift**2 + pull * (t**2 + pull * variance))
    mu_mean, tau_mean = weights @ mus, weights @ taus
    mu_sd = np.sqrt(weights @ (variances + (mus - mu_mean) ** 2))
    return Pooling(
        like(origin + first, [estimates, errors]),
        like(np.sqrt(second - first**2), [estimates, errors]),
        float(mu_mean),
        float(mu_sd) if moments >= 2 or mu else np.inf,
        float(tau_mean) if moments >= 1 else np.inf,
        float(np.sqrt(weights @ (taus - tau_mean) ** 2)) if moments >= 2 else np.inf,
    )


def _groups(estimates: ArrayLike, errors: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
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
    prior_precision: float

    def given(self, tau: float) -> tuple[float, float, float]:
        """The mean and variance of μ given τ, and the log likelihood of τ."""
        w = 1 / (self.se**2 + tau**2)
        precision = w.sum() + self.prior_precision
        mean = (w @ self.y + self.prior_precision * self.prior_mean) / precision
        misfit = w @ (self.y - mean) ** 2 + self.prior_precision * (self.prior_mean - mean) ** 2
        return mean, 1 / precision, (np.log(w).sum() - np.log(precision) - misfit) / 2

    def posterior(self, prior: Any) -> tuple[np.ndarray, np.ndarray, int]:
        """Nodes and weights for τ, and how many of its first two moments are finite."""

        def log_density(u: np.ndarray) -> np.ndarray:
            found = u + np.array([self.given(t)[2] for t in np.exp(u)])
            with np.errstate(all="ignore"):
                return found if prior is None else found + prior.logpdf(np.exp(u))  # type: ignore[no-any-return]

        scale = np.log(np.ptp(self.y) + self.se.max())
        low, high = np.log(self.se.min()) - 60, scale + 60
        if prior is not None:
            least, most = np.log(np.maximum(prior.support(), 1e-150))
            low, high = max(min(low, most - 60), least + 1e-14), min(high, most - 1e-14)
        far = log_density(np.array([high - 1, high])) if low < high else np.full(2, np.nan)
        decay = far[0] - far[1] if high == scale + 60 and np.isfinite(far[1]) else np.inf
        if not (low < high and decay > 0.3):
            raise ValueError(
                "the posterior of tau is improper: give more groups, or a proper prior on tau >= 0"
            )
        moments = int(min(2, decay - 0.3))
        # Close in on the range that holds the mass, until the grid resolves it.
        while True:
            grid = np.linspace(low, high, 25)
            logs = log_density(grid)
            large = [
                np.flatnonzero(f >= f.max() - _NEGLIGIBLE) for f in (logs, logs + moments * grid)
            ]
            low, high = grid[max(large[0][0] - 1, 0)], grid[min(large[1][-1] + 1, 24)]
            if high - low > (grid[-1] - grid[0]) / 2:
                break
        panels = np.linspace(low, high, 2 + int((high - low) / 8))
        nodes, weights = np.polynomial.legendre.leggauss(_NODES)
        u = (panels[:-1, None] + np.diff(panels)[:, None] * (nodes + 1) / 2).ravel()
        logs = log_density(u)
        mass = np.tile(weights, panels.size - 1) * np.exp(logs - logs.max())
        return np.exp(u), mass / mass.sum(), moments
