"""Arithmetic on complex boxes, for `ranges.over_ranges`.

A result shows that the function is analytic on the whole box; otherwise `Unbounded` is raised. To
add a function, add it to `_MEROMORPHIC` or, if it has a branch cut, to `_CONTINUATIONS`.
"""

import math
from collections.abc import Callable
from functools import reduce

import sympy as sp
from flint import acb, arb

from sharpen_sym.catalog.functions import BY_NAME
from sharpen_sym.numerics import evaluate
from sharpen_sym.numerics.arithmetic import cost
from sharpen_sym.numerics.ranges import Unbounded
from sharpen_sym.numerics.work import spend


def _right_of_zero(z: acb) -> acb:
    """Return the box, or raise if it may meet a branch cut that runs left from zero."""
    if not z.real > 0:
        raise Unbounded("the box may meet a branch cut")
    return z


def _log(z: acb, base: acb | None = None) -> acb:
    return z.log(analytic=True) if base is None else _log(z) / _log(base)


def _if_right_of_zero(tested: acb, z: acb) -> acb:
    """Return `z`, or raise if `tested` may meet a branch cut that runs left from zero."""
    return _right_of_zero(tested) * 0 + z


def _power(base: acb, exponent: acb) -> acb:
    return base.pow(exponent, analytic=not (exponent.is_exact() and exponent.contains_integer()))


def _beta(a: acb, b: acb, low: acb, high: acb, regularized: int = 0) -> acb:
    start, stop = (
        x if x.is_exact() else _right_of_zero(1 - _right_of_zero(1 - _right_of_zero(x)))
        for x in (low, high)
    )
    return stop.beta_lower(a, b, regularized) - start.beta_lower(a, b, regularized)


# These have poles at worst, where Arb gives no bound.
_MEROMORPHIC = (
    "exp expm1 sin cos tan cot sec csc sinc sinh cosh tanh coth sech csch "
    "erf erfc erfi gamma digamma"
)
_CONTINUATIONS: dict[type[sp.Basic], Callable[..., acb]] = {
    **{BY_NAME[name].head: getattr(acb, name) for name in _MEROMORPHIC.split()},
    sp.Add: lambda *terms: sum(terms[1:], terms[0]),
    sp.Mul: lambda *factors: math.prod(factors[1:], start=factors[0]),
    sp.Pow: _power,
    sp.log: _log,
    BY_NAME["log1p"].head: lambda z: _log(1 + z),
    sp.atan: lambda z: _if_right_of_zero(1 + z * z, z).atan(),
    sp.asinh: lambda z: _if_right_of_zero(1 + z * z, z).asinh(),
    sp.asin: lambda z: _if_right_of_zero(1 - z * z, z).asin(),
    sp.acos: lambda z: _if_right_of_zero(1 - z * z, z).acos(),
    sp.atanh: lambda z: (_log(1 + z) - _log(1 - z)) / 2,
    sp.Abs: lambda z: z.real_abs(analytic=True),
    sp.sign: lambda z: z.real_sgn(analytic=True),
    sp.floor: lambda z: z.real_floor(analytic=True),
    sp.ceiling: lambda z: z.real_ceil(analytic=True),
    sp.Max: lambda *args: reduce(lambda a, b: a.real_max(b, analytic=True), args),
    sp.Min: lambda *args: reduce(lambda a, b: a.real_min(b, analytic=True), args),
    sp.loggamma: lambda z: _right_of_zero(z).lgamma(),
    sp.factorial: lambda z: (z + 1).gamma(),
    sp.binomial: lambda n, k, rest: (n + 1).gamma() * (k + 1).rgamma() * (rest + 1).rgamma(),
    sp.beta: lambda *ab: ab[0].gamma() * ab[-1].gamma() * (ab[0] + ab[-1]).rgamma(),
    sp.polygamma: lambda order, z: _right_of_zero(z).polygamma(order),
    sp.lowergamma: lambda a, z: _right_of_zero(z).gamma_lower(a),
    sp.uppergamma: lambda a, z: _right_of_zero(z).gamma_upper(a),
    sp.betainc: _beta,
    sp.betainc_regularized: lambda *args: _beta(*args, 1),  # type: ignore[call-arg]
    sp.besselj: lambda order, z: _right_of_zero(z).bessel_j(order),
    sp.besseli: lambda order, z: _right_of_zero(z).bessel_i(order),
    sp.besselk: lambda order, z: _right_of_zero(z).bessel_k(order),
}


def constant(value: arb) -> acb:
    return acb(value)


def signs(z: acb) -> set[int]:
    return evaluate.signs(z.real)


def either(first: acb, second: acb) -> acb:
    raise Unbounded("the box may hold a border between two cases")


def apply(head: type[sp.Basic], *args: acb) -> acb:
    spend(len(args) + 2 * cost(head))
    if head not in _CONTINUATIONS or not (value := _CONTINUATIONS[head](*args)).is_finite():
        raise Unbounded(f"{head.__name__} may not be analytic on the box")
    return value
