"""How often testing again and again finds a true null significant."""

import math
import operator

import numpy as np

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
