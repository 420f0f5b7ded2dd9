"""The fiducial posterior probability of the null.

It is an integral that depends on p and the prior through one number, the *offset*. So for each
kappa its logarithm is tabulated once, as polynomials on pieces of that line.

The log odds of the null are offset + exp(2v)/2 - (1 + kappa) v, where the *pivot* exp(2v) is χ²
with one degree of freedom. The posterior is the mean over v of the probability with those odds.
The *bend* is the offset at which the least of those log odds is 0. `_table` integrates at the
Chebyshev nodes of each piece and fits a polynomial to them; `_interpolate` evaluates it.
"""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sharpen_sym.evidence import generated
from sharpen_sym.runtime.arrays import align_labels, as_real, wrap_result

_DEGREE = 17  # of each polynomial
# Pieces double in width away from the offset at which the curve bends: -2048, ..., 0, ..., 128.
_ENDS = np.array([*-(2.0 ** np.arange(11, -1, -1)), 0, *2.0 ** np.arange(8)])
_BLOCK = 8192  # offsets that are evaluated at a time


def fiducial_posterior_null(
    p: ArrayLike, prior: ArrayLike = 0.5, kappa: ArrayLike = 1, *, out: Any = None
) -> Any:
    """The posterior probability of the null, averaged over the fiducial spread.

    Formula: the mean over Q ~ U(0, 1) of the posterior whose Bayes factor is σ_Q^kappa B(p; Q).
    Where |z| < 1 there is no evidence, and it is the prior.
    Domain: 0 <= p <= 1, 0 <= prior <= 1, 0 <= kappa <= 100. Each new kappa takes some 50 ms.
    Source: Bickel (2018), appendix A.2, with the entropy taken at σ_Q.
    Error: under 1e-11 relative, against 30-digit quadrature for p from 1e-300 to 0.3.
    """
    p, prior, kappa = align_labels(("p", "prior", "kappa"), (p, prior, kappa))
    z = generated.z_score(as_real("p", p))
    priors, kappas = as_real("prior", prior), as_real("kappa", kappa)
    # No finite z of a p value is above 39; at 1e4 the posterior has reached its limit.
    certain = (priors == 0) | (priors == 1)
    offsets = np.asarray(
        generated.fiducial_offset(np.clip(z, 1, 1e4), np.where(certain, 0.5, priors), kappas)
    )
    result = np.full(offsets.shape, np.nan)
    for value in np.unique(kappas[~np.isnan(kappas)]):
        chosen = np.broadcast_to(kappas == value, offsets.shape) if kappas.ndim else ...
        some = offsets[chosen]
        result[chosen] = _interpolate(some.ravel(), float(value)).reshape(some.shape)
    result = np.where((np.less(z, 1) | certain) & ~np.isnan(offsets), priors, result)
    return wrap_result(result, (p, prior, kappa), out)


def _interpolate(offsets: np.ndarray, kappa: float) -> np.ndarray:
    """The posterior at each offset, from the table."""
    bend, table = _table(kappa)
    result = np.empty(offsets.size)
    for start in range(0, offsets.size, _BLOCK):
        x = offsets[start : start + _BLOCK] - bend
        inside = np.clip(x, _ENDS[0], _ENDS[-1])
        piece = np.clip(np.searchsorted(_ENDS, inside) - 1, 0, _ENDS.size - 2)
        t = 2 * (inside - _ENDS[piece]) / np.diff(_ENDS)[piece] - 1
        # Horner's rule in t, which runs from -1 to 1 on a piece. Row k has the coefficients of t^k.
        log = table[-1].take(piece)
        for row in table[-2::-1]:
            log *= t
            log += row.take(piece)
        # Below the table only the lower tail of the pivot counts, and the curve is a line.
        log += np.minimum(x - inside, 0) / (1 + kappa)
        result[start : start + _BLOCK] = np.where(x >= _ENDS[-1], 1, np.exp(np.minimum(log, 0)))
    return result


@lru_cache(maxsize=64)
def _table(kappa: float) -> tuple[float, np.ndarray]:
    """The bend, and for each piece a polynomial for the logarithm of the posterior."""
    from numpy.polynomial import chebyshev
    from scipy.integrate import tanhsinh
    from scipy.optimize.elementwise import find_root
    from scipy.special import log_expit

    def log_odds(v: np.ndarray, offset: Any) -> Any:
        return generated.fiducial_log_odds(v, offset, kappa)

    def log_integrand(v: np.ndarray, offset: np.ndarray) -> Any:
        # The root of the pivot, exp(v), is half-normal.
        return log_expit(log_odds(v, offset)) + v - np.exp(2 * v) / 2 + np.log(2 / np.pi) / 2

    lowest, highest = np.log(1 + kappa) / 2, 5.0  # the log odds are least at the first
    bend = -log_odds(lowest, 0.0)
    nodes = chebyshev.chebpts1(_DEGREE + 1)
    offsets = bend + _ENDS[:-1] + np.diff(_ENDS) * (nodes[:, None] + 1) / 2
    start = np.minimum(offsets / (1 + kappa), 0) - 45
    # The integrand turns sharply where the odds cross 1, so the range is cut there.
    falls, rises = (
        np.nan_to_num(find_root(log_odds, bracket, args=(offsets,)).x, nan=lowest)
        for bracket in ((start, lowest), (lowest, highest))
    )
    cuts = np.sort(
        np.broadcast_arrays(start, falls, np.maximum(falls, -8), lowest, rises, highest), axis=0
    )
    # With log=True the tolerance is a logarithm too: exp(-33) is 5e-15.
    parts = tanhsinh(
        log_integrand, cuts[:-1], cuts[1:], args=(offsets,), log=True, rtol=-33, minlevel=6
    )
    logs = np.logaddexp.reduce(parts.integral.real, axis=0)
    series = chebyshev.chebfit(nodes, logs, _DEGREE)
    powers = []
    for column in series.T:
        coefficients = chebyshev.cheb2poly(column)
        powers.append(np.pad(coefficients, (0, _DEGREE + 1 - coefficients.size)))
    return bend, np.array(powers).T.copy()
