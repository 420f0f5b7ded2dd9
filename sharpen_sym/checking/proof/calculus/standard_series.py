"""Sums of k^m z^k, alone or with the weights of the Poisson or the binomial law.

k^m is a sum of falling factorials k(k - 1)..., each of which is a derivative in z.
"""

from collections.abc import Callable
from math import factorial

import sympy as sp
from flint import fmpz

from sharpen_sym.checking.proof.calculus.monomials import ONE, ZERO, Monomial, Multiplier
from sharpen_sym.checking.proof.ratio import TooHard
from sharpen_sym.model.expressions import written
from sharpen_sym.model.expressions.domain import Domain
from sharpen_sym.model.expressions.written import add, divide, multiply, power, subtract
from sharpen_sym.model.functions.conditions import at_least, between, integer, nonzero

_HIGHEST_POWER = 12


def standard_series(body: sp.Expr, over: sp.Tuple, domain: Domain) -> sp.Expr:
    """Raises `TooHard` unless each term has a standard form, and certainly converges."""
    k, low, high = over
    terms = Multiplier(k, domain, is_positive=False)
    if low in (sp.oo, -sp.oo) or high is -sp.oo:
        raise TooHard
    if high is not sp.oo:
        terms.require(integer(low), integer(high), at_least(add(high, ONE), low))
    return add(*(multiply(term.scale, _total(term, low, high, terms)) for term in terms(body)))


def _total(term: Monomial, low: sp.Expr, high: sp.Expr, terms: Multiplier) -> sp.Expr:
    k, weights = terms.x, dict(term.powers)
    order = weights.pop(k, ZERO)
    ratios = [written.build(sp.exp, [rate]) for rate in term.rates.values()]
    for base in [b for b in weights if b.is_Pow and b.exp == k and not b.base.has(k)]:
        ratios.append(power(base.base, weights.pop(base)))
    is_power = order.is_Integer and 0 <= order.p <= _HIGHEST_POWER
    if term.logs or term.rates.keys() - {1} or not is_power:
        raise TooHard
    z, m, end = multiply(*ratios), order.p, add(high, ONE)

    def of_the_power(of_falling: Callable[[int], sp.Expr]) -> sp.Expr:
        counts = (sp.Integer(int(fmpz.stirling_s2(m, j))) for j in range(m + 1))
        return add(*(multiply(n, of_falling(j)) for j, n in enumerate(counts) if n))

    if not (weights or ratios or high is sp.oo):
        return of_the_power(
            lambda j: divide(subtract(_falling(end, j + 1), _falling(low, j + 1)), sp.S(j + 1))
        )
    if not (weights or m or high is sp.oo):
        terms.require(nonzero(subtract(ONE, z)))
        return divide(subtract(power(z, low), power(z, end)), subtract(ONE, z))
    if low not in (0, 1):
        raise TooHard
    derivative = _generating(weights, z, high, terms)
    whole = of_the_power(lambda j: multiply(power(z, sp.S(j)), derivative(j)))
    return subtract(whole, ONE) if low == 1 and not m else whole


def _generating(
    weights: dict[sp.Basic, sp.Expr], z: sp.Expr, high: sp.Expr, terms: Multiplier
) -> Callable[[int], sp.Expr]:
    """The derivatives in z of the sum from 0, whose first term is 1."""
    if high is sp.oo and not weights:
        terms.require(*between(z, -1, 1))
        return lambda j: multiply(sp.S(factorial(j)), power(subtract(ONE, z), sp.S(-j - 1)))
    if high is sp.oo and weights == {written.build(sp.factorial, [terms.x]): -1}:
        return lambda j: written.build(sp.exp, [z])
    if weights == {written.build(sp.binomial, [high, terms.x]): 1} and not high.has(sp.oo, terms.x):
        terms.require(at_least(high))
        return lambda j: multiply(_falling(high, j), power(add(ONE, z), add(high, sp.S(-j))))
    raise TooHard


def _falling(n: sp.Expr, count: int) -> sp.Expr:
    return multiply(*(add(n, sp.S(-j)) for j in range(count)))
