"""The moments of the named families in closed form, and where their mass lies."""

from collections.abc import Callable
from math import comb

import sympy as sp
from sympy import exp, factorial, gamma, pi
from sympy.functions.combinatorial.numbers import stirling


def _rising(x: sp.Expr, count: int) -> sp.Expr:
    return sp.Mul(*(x + j for j in range(count)))


def _falling(x: sp.Expr, count: int) -> sp.Expr:
    return sp.Mul(*(x - j for j in range(count)))


def _shifted(k: int, shift: sp.Expr, moment: Callable[[int], sp.Expr]) -> sp.Expr:
    """E[(shift + Z)^k], from the moments of Z."""
    return sp.Add(*(comb(k, j) * shift ** (k - j) * moment(j) for j in range(k + 1)))


def _symmetric(k: int, centre: sp.Expr, even_moment: Callable[[int], sp.Expr]) -> sp.Expr:
    return _shifted(k, centre, lambda j: 0 if j % 2 else even_moment(j))


def _of_count(k: int, factorial_moment: Callable[[int], sp.Expr]) -> sp.Expr:
    return sp.Add(*(stirling(k, j) * factorial_moment(j) for j in range(k + 1)))


def _logistic(j: int) -> sp.Expr:
    return abs((2**j - 2) * sp.bernoulli(j)) * pi**j


def _student(j: int, df: sp.Expr) -> sp.Expr:
    return sp.Mul(*(df * (i - 1) / (df - i) for i in range(2, j + 1, 2)))


def _failures(k: int, p: sp.Expr) -> sp.Expr:
    """Before the first success."""
    return _of_count(k, lambda j: factorial(j) * ((1 - p) / p) ** j)


# E[X^k] where it exists, in the parameters of `distributions.families`.
RAW: dict[str, Callable[..., sp.Expr]] = {
    "normal": lambda k, mu, sd: _symmetric(k, mu, lambda j: sp.factorial2(j - 1) * sd**j),
    "lognormal": lambda k, mu, sd: exp(k * mu + (k * sd) ** 2 / 2),
    "uniform": lambda k, a, b: _shifted(k, a, lambda j: (b - a) ** j / (j + 1)),
    "exponential": lambda k, rate: factorial(k) / rate**k,
    "gamma": lambda k, a, rate: _rising(a, k) / rate**k,
    "inverse gamma": lambda k, a, scale: scale**k / _falling(a - 1, k),
    "chi2": lambda k, df: 2**k * _rising(df / 2, k),
    "beta": lambda k, a, b: _rising(a, k) / _rising(a + b, k),
    "t": lambda k, df: _symmetric(k, sp.S.Zero, lambda j: _student(j, df)),
    "laplace": lambda k, mu, scale: _symmetric(k, mu, lambda j: factorial(j) * scale**j),
    "logistic": lambda k, mu, scale: _symmetric(k, mu, lambda j: _logistic(j) * scale**j),
    "weibull": lambda k, a, scale: scale**k * gamma(1 + k / a),
    "bernoulli": lambda k, p: p,
    "binomial": lambda k, n, p: _of_count(k, lambda j: _falling(n, j) * p**j),
    "poisson": lambda k, rate: _of_count(k, lambda j: rate**j),
    "geometric": lambda k, p: _shifted(k, sp.S.One, lambda j: _failures(j, p)),
}
# The moments of this order and above do not exist. Other families have them all.
TAIL_INDEX: dict[str, Callable[..., sp.Expr]] = {
    "t": lambda df: df,
    "cauchy": lambda mu, scale: sp.S.One,
    "inverse gamma": lambda a, scale: a,
}
# The mass below a small x goes as x to this power.
POWER_AT_ZERO: dict[str, Callable[..., sp.Expr]] = {
    "gamma": lambda a, rate: a,
    "chi2": lambda df: df / 2,
    "beta": lambda a, b: a,
    "weibull": lambda a, scale: a,
}
# For families whose mean and standard deviation do not exist, or lie far out in a tail.
CENTRE: dict[str, Callable[..., sp.Expr]] = {
    "t": lambda df: sp.S.Zero,
    "cauchy": lambda mu, scale: mu,
    "inverse gamma": lambda a, scale: scale / a,
    "lognormal": lambda mu, sd: exp(mu),
    "weibull": lambda a, scale: scale,
}
SPREAD: dict[str, Callable[..., sp.Expr]] = {
    "t": lambda df: sp.S.One,
    "cauchy": lambda mu, scale: scale,
    "inverse gamma": lambda a, scale: scale / (a * sp.sqrt(a)),
    "lognormal": lambda mu, sd: exp(mu) * sd,
    "weibull": lambda a, scale: scale / a,
}
