"""The standard normal law between two ends. Portable kernels.

Each takes the width b - a too, which holds the digits where the ends are close.
"""

from sharpen_sym.runtime.primitives import sqrt, where
from sharpen_sym.runtime.special.coefficients import GAUSS
from sharpen_sym.runtime.special.exponentials import exp, expm1
from sharpen_sym.runtime.special.gamma_tails import DEPTH
from sharpen_sym.runtime.special.portable import (
    ROOT_HALF,
    ROOT_TWO_PI,
    erf,
    exp_rest,
    maximum,
    minimum,
)


def normal_reach(a: float, width: float) -> float:
    """How far beyond a >= -1 the density matters, at most the width."""
    depth = DEPTH + 8
    return minimum(width, where(a < 1e9, 2 * depth / (a + sqrt(a * a + 2 * depth)), depth / a))


def normal_moment(a: float, reach: float, centre: float, order: float) -> float:
    """The integral of (t - centre)^order phi(a + reach t)/phi(a) over 0 < t < 1, up to order 2."""
    total = 0 * a
    for node, weight in GAUSS:
        factor = where(order > 0, node - centre, 1.0) * where(order > 1, node - centre, 1.0)
        total = total + weight * factor * exp(-reach * node * (a + reach * node / 2))
    return total


def normal_mass(a: float, b: float, width: float) -> float:
    """(Phi(b) - Phi(a)) exp(m^2/2), where m is the point between a and b that is nearest 0."""
    near = maximum(minimum(a, b), -maximum(a, b))
    reach = normal_reach(near, abs(width))
    aside = reach * normal_moment(near, reach, 0.0, 0.0) / ROOT_TWO_PI
    across = (erf(b * ROOT_HALF) - erf(a * ROOT_HALF)) / 2
    return where(near < 0, across, where(width < 0, -aside, aside))


def normal_mean(a: float, b: float, width: float) -> float:
    """(phi(a) - phi(b))/(Phi(b) - Phi(a))."""
    near, middle = maximum(minimum(a, b), -maximum(a, b)), a / 2 + b / 2
    reach, drop = normal_reach(near, abs(width)), abs(width * middle)
    mass = normal_moment(near, reach, 0.0, 0.0)
    narrow = abs(middle) * (1 - drop * exp_rest(-drop)) / mass
    aside = where((drop < 1) & (reach >= abs(width)), narrow, -expm1(-drop) / mass / reach)
    across = -expm1(-drop) * exp(-near * near / 2)
    size = where(near < -1, across / ROOT_TWO_PI / abs(normal_mass(a, b, width)), aside)
    return where(middle < 0, -size, where(middle > 0, size, 0 * middle))


def normal_variance(a: float, b: float, width: float) -> float:
    """The variance of a standard normal variable that lies between a and b."""
    near = maximum(minimum(a, b), -maximum(a, b))
    reach = normal_reach(near, abs(width))
    mass = normal_moment(near, reach, 0.0, 0.0)
    centre = normal_moment(near, reach, 0.0, 1.0) / mass
    aside = normal_moment(near, reach, centre, 2.0) / mass * reach * reach
    ends = (a * exp(-a * a / 2) - b * exp(-b * b / 2)) / ROOT_TWO_PI / normal_mass(a, b, width)
    mean = normal_mean(a, b, width)
    return where(near < -1, 1 + ends - mean * mean, aside)
