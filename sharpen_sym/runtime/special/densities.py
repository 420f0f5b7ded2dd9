"""Portable kernels with few steps, from which short source for a log density is made."""

from math import gamma

from sharpen_sym.runtime.primitives import polynomial, sqrt, where
from sharpen_sym.runtime.special.coefficients import GOSPER
from sharpen_sym.runtime.special.exponentials import exp, expm1, log, log1p, power
from sharpen_sym.runtime.special.portable import ROOT_TWO_PI, stirling_series

small_gamma = gamma  # up to 10, where R's is accurate too


def stirling_factor(x: float) -> float:
    """x!/(x/e)^x: as defined for small x, and as sqrt(2 pi (x + 1/6 + ...)) for large."""
    series = polynomial(1 / x, GOSPER)
    return where(x < 7, small_gamma(x + 1) * exp(x) / power(x, x), ROOT_TWO_PI * sqrt(x + series))


def stirling_factor_by_series(x: float) -> float:
    """x!/(x/e)^x: 1 at 0, and about sqrt(2 pi x) beyond 1."""
    y = where(x < 1, x + 1, x)  # the series holds from 1 up
    series = stirling_series(y)
    small = where(x > 0, exp((x + 0.5) * log(y) - x * log(x) + (series - 0.08106146679532726)), 1.0)
    return where(x < 1, small, ROOT_TWO_PI * sqrt(x) * exp(series))  # one step down, or directly


def count_deviance(n: float, gap: float, u: float, v: float) -> float:
    """gap - n log(mean/n), for a count n and its mean u v = n + gap."""
    matters, near = gap < 1e290 * n, gap > -0.5 * n
    in_range = u * v > 1e-290 * (1 + n)
    far = where(in_range, log(u * v / n), log(u) - log(n) + log(v))  # the ratio may underflow
    log_ratio = where(near, log1p(gap / n), far)  # near the mode, or the far tail
    return where(matters, n * (gap / n - log_ratio), gap)  # n = 0: the limit


def log1p_exp(x: float) -> float:
    """log(1 + exp(x))."""
    return where(x > 0, x + log1p(exp(-x)), log1p(exp(x)))  # exp(x) may overflow


def log1m_exp(x: float) -> float:
    """log(1 - exp(x))."""
    return where(x > -0.7, log(-expm1(x)), log1p(-exp(x)))  # near 0, or the far tail


def log_sum_exp(a: float, b: float) -> float:
    """log(exp(a) + exp(b))."""
    return where(a > b, a + log1p(exp(b - a)), b + log1p(exp(a - b)))  # from the larger
