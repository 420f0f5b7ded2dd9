"""The posterior of a spread τ >= 0, as nodes and weights, for `pooling`.

The range of u = ln τ is cut into panels, which are halved until two Clenshaw-Curtis rules agree.
The mass below and above the panels goes to one more node at each end.
"""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.polynomial import chebyshev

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
