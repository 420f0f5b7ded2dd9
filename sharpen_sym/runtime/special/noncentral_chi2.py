"""The density of the noncentral chi-squared law, and its logarithm. Portable kernels."""

from math import inf, nan

from sharpen_sym.runtime.primitives import gamma, lgamma, sqrt, where
from sharpen_sym.runtime.special.bessel import LARGE, debye_factor, half_radius
from sharpen_sym.runtime.special.exponentials import LN2, exp, log, power
from sharpen_sym.runtime.special.gamma_tails import log_ratio
from sharpen_sym.runtime.special.portable import log_rest, maximum, minimum, sum_error


def noncentral_exponent(k: float, x: float, lam: float) -> float:
    """The exponent at the saddle point r, as two terms of one sign that vanish at r = 1."""
    v = k / 2 - 1
    quarter = v / 4 + half_radius(v, sqrt(x) * sqrt(lam)) / 2
    high, low = maximum(k, lam), minimum(k, lam)
    excess = ((x - high) / 4 - low / 4) + (sum_error(x, -high) / 4 + 0.5)
    d = excess / (quarter + lam / 4)
    log_r = where(x < 1, log_ratio(x, quarter) - 2 * LN2, log_ratio(x / 4, quarter))
    fall = where(abs(d) < 0.5, v * d * d * log_rest(d), v * (d - log_r))
    return -(lam * d * (d / 2) + fall)


def noncentral_series(k: float, x: float, lam: float) -> float:
    """The Poisson mixture after its first term, over the second."""
    total = 1 + 0 * x
    for j in range(42, 1, -1):
        total = 1 + total * (x / (2 * j)) * (lam / (k + (2 * j - 2)))
    return total


def noncentral_density(k: float, x: float, lam: float) -> float:
    """With k degrees of freedom and noncentrality lam."""
    n, z = minimum(k / 2, 2 * LARGE), sqrt(x) * sqrt(lam)
    rest = lam / 4 * noncentral_series(k, x, lam)
    # Each factor that could leave the range of floats comes in two halves.
    root = power(minimum(x, 9e3), where(n < 1, n, n - 1) / 2) * exp(-x / 4) * exp(-lam / 4)
    small = (k / x / 2 * root + rest * root) * root
    small = where(k / x < inf, small, k * root / sqrt(x) / 2 * (root / sqrt(x)))
    large = (1 + x * rest / n) / gamma(maximum(n, 1.0)) * root * root
    near = where(n < 1, small / gamma(1 + minimum(n, 1.0)), large) * power(2.0, -n)
    far = exp(noncentral_exponent(k, x, lam)) * debye_factor(k / 2 - 1, z, 1.0) / 2
    value = where(
        (k / 2 - 1) * (k / 2 - 1) + z * z < LARGE * LARGE, where(root > 0, near, 0.0), far
    )
    return where((k > 0) & (x > 0) & (lam >= 0), value, nan)


def log_noncentral_density(k: float, x: float, lam: float) -> float:
    """The logarithm of noncentral_density."""
    value, v, z = noncentral_density(k, x, lam), k / 2 - 1, sqrt(x) * sqrt(lam)
    mixture = log(k + z * z / 2 * noncentral_series(k, x, lam)) - lgamma(k / 2 + 1)
    near = v * log(x) - (v + 2) * LN2 - x / 2 - lam / 2 + mixture
    far = noncentral_exponent(k, x, lam) + log(debye_factor(v, z, 1.0) / 2)
    beyond = (value < 1e-290) | (value > 1e290)
    return where(beyond, where(v * v + z * z < LARGE * LARGE, near, far), log(value))
