"""Partial pooling: the normal hierarchical model, by quadrature over the spread τ.

Each group has estimate ~ N(effect, error²), and the effects are N(μ, τ²). Given τ, all posteriors
have closed forms (`_Model.given`). The function `posterior`, in the second half, replaces the
posterior of τ by *nodes*, which are values of τ, with weights. `partial_pooling` then averages the
closed forms over those nodes. A *panel* is one interval of ln τ, with its own quadrature rule.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from numbers import Real
from typing import Any

import numpy as np
from numpy.polynomial import chebyshev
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
    # The weights for the mean of a quantity that is bounded, grows as τ, or grows as τ².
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
        """Call the module's `posterior` for this model, and drop the nodes of negligible weight."""

        scales = [np.ptp(self.y), self.se.max()]
        if self.prior_sd < np.inf:
            scales += [self.prior_sd, abs(self.y[0] - self.prior_mean)]
        with np.errstate(all="ignore"):
            taus, weights = posterior(
                lambda taus: np.array([self.given(t)[2] for t in taus]),
                prior,
                self.se.min(),
                max(scales),
            )
        shares = weights[0] * np.array([np.ones(taus.size), taus, taus**2])
        kept = (shares > _NEGLIGIBLE * shares.sum(1, keepdims=True)).any(0)
        kept[-1] = True  # The last node stands for the upper tail.
        return taus[kept], weights[:, kept]


# The posterior of a spread τ >= 0, as nodes and weights.
#
# The range of u = ln τ is cut into panels, which are halved until two Clenshaw-Curtis rules agree.
# The mass below and above the panels goes to one more node at each end.

Curve = Callable[[np.ndarray], np.ndarray]

_POWERS = np.arange(3)[:, None]  # of τ, whose means are wanted
_TOLERANCE = 1e-11  # of a panel, as a share of the whole
_UNSEEN = 1e-7  # of the prior's mass, in a panel. SciPy integrates some cdfs to only 1e-8
_MOST_CUTS = 2_000
_WIDEST, _NARROWEST = 8, 1e-13  # panel, in ln τ
_BELOW, _ABOVE = 25, 60  # how far the panels reach beyond the scales of data and prior, in ln τ
_MARGIN = 1e-8  # of an end of the prior's support, where its density may be infinite
_QUANTILES = np.array([1e-12, 1e-6, 0.01, 0.5, 0.99, 1 - 1e-6, 1 - 1e-12])


def _clenshaw_curtis(count: int) -> np.ndarray:
    """The weights of the Clenshaw-Curtis rule on [0, 1] with this many nodes."""
    integrals = [0 if k % 2 else 1 / (1 - k * k) for k in range(count)]
    basis = chebyshev.chebvander(chebyshev.chebpts2(count), count - 1)
    return np.linalg.solve(basis.T, integrals)


# The nodes include a panel's ends, so a peak that lies across two panels is seen in both.
_NODES = (chebyshev.chebpts2(33) + 1) / 2
_FINE, _COARSE = _clenshaw_curtis(33), _clenshaw_curtis(17)


def posterior(
    log_likelihood: Curve, prior: Any, smallest: float, largest: float
) -> tuple[np.ndarray, np.ndarray]:
    """Values of τ, and three rows of weights: for what is bounded, or grows as τ, or as τ².

    The likelihood is constant far below `smallest`, and a power of τ far above `largest`. The
    rows differ only in the last node, which stands for that tail. `prior` is None if it is flat.
    """

    def log_density(u: np.ndarray) -> np.ndarray:
        own = 0 if prior is None else prior.logpdf(np.exp(u))
        return np.asarray(u + log_likelihood(np.exp(u)) + own)

    least, most = (0, np.inf) if prior is None else np.maximum(prior.support(), 0)
    landmarks = np.empty(0) if prior is None else _landmarks(prior)
    if not least < most:
        raise ValueError("the prior of tau must have mass above 0")
    margin = min(_MARGIN, (1 - least / most) / 1e4)
    # Of `_QUANTILES`, the last three are those above the median, and the first four the rest.
    low = max(least * (1 + margin), min([smallest, *landmarks[-3:]]) * np.exp(-_BELOW), 1e-150)
    high = min(most * (1 - margin), max([largest, *landmarks[:4]]) * np.exp(_ABOVE), 1e150)
    inner = np.log(landmarks[(low < landmarks) & (landmarks < high)])
    cuts = np.unique([*np.arange(np.log(low), np.log(high), _WIDEST), *inner, np.log(high)])
    if prior is not None:
        cuts = _with_hidden_peaks(prior, cuts)
    u, logs = _integrate_panels(log_density, cuts)

    def log_mass(tau: float, start: float, stop: float) -> float:
        """A stretch in which the likelihood is constant has its mass from the prior's cdf."""
        mass = stop - start if prior is None else prior.cdf(stop) - prior.cdf(start)
        return float(np.log(max(mass, 0)) + log_likelihood(np.array([tau]))[0])

    # The last node holds the mass above `high`, where the density falls like τ^-decay.
    decay, last = np.inf, -np.inf
    if most * (1 - margin) <= high:
        last = log_mass(high, high, most)
    elif np.isfinite((far := log_density(np.log(high) - np.array([1, 0])))[1]):
        if (decay := far[0] - far[1]) < 1e-6:
            raise ValueError(
                "the posterior of tau is improper: give more groups, or a proper prior on tau >= 0"
            )
        last = far[1] - np.log(decay)
    logs = np.array([log_mass(low, least, low), *logs, last])
    if not np.isfinite(logs.max()):
        raise ValueError("the prior of tau has no finite density where the data allow tau to lie")
    weights = np.tile(np.exp(logs - np.logaddexp.reduce(logs)), (3, 1))
    # In that tail, the mean of τ^k is high^k / (1 - k/decay), or infinite unless decay > k.
    for k in (1, 2):
        weights[k, -1] = weights[k, -1] / (1 - k / decay) if decay > k + 1e-6 else np.inf
    return np.array([low, *np.exp(u), high]), weights / weights[0].sum()


def _landmarks(prior: Any) -> np.ndarray:
    """Quantiles, which show where a narrow prior lies."""
    found = np.asarray((prior.ppf if hasattr(prior, "ppf") else prior.icdf)(_QUANTILES))
    return found[(found > 0) & (found < np.inf)]


def _with_hidden_peaks(prior: Any, cuts: np.ndarray) -> np.ndarray:
    """More cuts, until the nodes of each panel find the mass that the prior's cdf gives it."""
    while len(cuts) < _MOST_CUTS:
        widths = np.diff(cuts)
        u = cuts[:-1, None] + widths[:, None] * _NODES
        found = np.exp(u + prior.logpdf(np.exp(u))) @ _FINE * widths
        hides = abs(np.diff(prior.cdf(np.exp(cuts))) - found) > _UNSEEN
        if not hides.any():
            return cuts
        if (widths[hides] < _NARROWEST).any():
            break
        cuts = np.union1d(cuts, cuts[:-1][hides] + widths[hides] / 2)
    raise ValueError("the prior of tau has a peak too narrow to integrate, or a cdf that is off")


def _integrate_panels(log_density: Curve, cuts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Nodes, and the logarithms of their masses. Panels are halved until two rules agree."""
    panels = list(pairwise(cuts))
    known: dict[tuple[float, float], np.ndarray] = {}
    while True:
        known |= {p: log_density(p[0] + (p[1] - p[0]) * _NODES) for p in panels if p not in known}
        starts, widths = np.array([(a, b - a) for a, b in panels]).T[:, :, None]
        u, logs = starts + widths * _NODES, np.array([known[p] for p in panels]) + np.log(widths)
        # The axes are the power of τ, the panel and the node. The coarse rule has every other node.
        moments = logs + _POWERS[:, None] * u
        values = np.exp(moments - moments.max((1, 2), keepdims=True))
        fine, coarse = values @ _FINE, values[..., ::2] @ _COARSE
        rough = (abs(fine - coarse) > _TOLERANCE * fine.sum(1, keepdims=True)).any(0)
        rough &= widths[:, 0] > _NARROWEST
        if not rough.any():
            return u.ravel(), (logs + np.log(_FINE)).ravel()
        halved = []
        for (a, b), is_rough in zip(panels, rough, strict=True):
            halved += [(a, (a + b) / 2), ((a + b) / 2, b)] if is_rough else [(a, b)]
        panels = halved
