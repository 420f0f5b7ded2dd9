"""The Gauss-Lobatto rule on [0, 1]. It has a node at each end, so no peak hides between panels."""

import numpy as np
from numpy.polynomial.legendre import Legendre

NODES = 32

_LAST = Legendre.basis(NODES - 1)
_ROOTS = _LAST.deriv().roots().real  # From NumPy 2.5 on, their type is complex.
_ROOTS = _ROOTS - _LAST.deriv()(_ROOTS) / _LAST.deriv(2)(_ROOTS)
_NODES = np.array([-1, *(_ROOTS - _ROOTS[::-1]) / 2, 1])

PLACES = (1 + _NODES) / 2
WEIGHTS = 1 / (NODES * (NODES - 1) * _LAST(_NODES) ** 2)
# These give the two highest coefficients of the polynomial through the nodes.
EVEN, ODD = (
    WEIGHTS * Legendre.basis(degree)(_NODES) * np.sqrt(2 * degree + 1)
    for degree in (NODES - 2, NODES - 1)
)

# Between the nodes, the integrand is bounded on cells of equal width.
CELLS = 8
LEFT = np.arange(CELLS) / CELLS
RIGHT = LEFT + 1 / CELLS
