"""The integrals behind the gamma, beta, beta prime and normal families.

A logarithm of a base is a derivative in its exponent.
"""

from math import comb, prod

import sympy as sp

from sharpen_sym.checking.proof.calculus.derivatives import slope
from sharpen_sym.checking.proof.calculus.monomials import ONE, ZERO, Monomial, Multiplier, TwoTerms
from sharpen_sym.checking.proof.ratio import TooHard
from sharpen_sym.model.expressions import written
from sharpen_sym.model.expressions.domain import Domain
from sharpen_sym.model.expressions.written import add, divide, multiply, negate, power, subtract
from sharpen_sym.model.functions.conditions import above, equal, positive

# For x^(A - 1) (1 + q x^c)^B. No author can name a symbol so.
_A, _B = sp.symbols("A* B*")
_MOST_LOGS, _HIGHEST_MOMENT = 3, 24


def standard_integral(body: sp.Expr, over: sp.Tuple, domain: Domain) -> sp.Expr:
    """Raises `TooHard` unless each term has a standard form, and certainly converges."""
    x, low, high = over
    if low == 0:
        terms = Multiplier(x, domain, is_positive=True)
        return add(*(multiply(t.scale, _from_zero(t, high, terms)) for t in terms(body)))
    if high is not sp.oo or low is not -sp.oo:
        raise TooHard
    try:
        terms = Multiplier(x, domain, is_positive=False)
        return add(*(multiply(t.scale, _normal(t, terms)) for t in terms(body)))
    except TooHard:
        both = add(body, written.substitute(body, {x: negate(x)}))
        return standard_integral(both, sp.Tuple(x, ZERO, high), domain)


def _from_zero(term: Monomial, high: sp.Expr, terms: Multiplier) -> sp.Expr:
    x, bases = terms.x, {*term.powers, *term.logs} - {terms.x}
    if len(bases) + len(term.rates) > 1 or len(term.logs) > _MOST_LOGS:
        raise TooHard
    base = next(iter(bases), None)
    if type(base) is TwoTerms:
        q, c = base
        value, needs = _beta_prime(q, c) if high is sp.oo else _beta(q, c, high)
    elif term.rates and high is sp.oo:
        value, needs = _gamma(*next(iter(term.rates.items())))
    elif not (bases or term.rates or high is sp.oo):
        value, needs = divide(power(high, _A), _A), positive(high, _A)
    else:
        raise TooHard
    exponents = {_A: term.powers.get(x, ZERO) + 1, _B: term.powers.get(base, ZERO)}
    terms.require(*(written.substitute(need, exponents) for need in needs))
    for logged in term.logs:
        value = slope(value, _A if logged == x else _B)
    return written.substitute(value, exponents)


def _call(head: type[sp.Function], *args: sp.Expr) -> sp.Expr:
    return written.build(head, args)


def _gamma(c: sp.Expr, rate: sp.Expr) -> tuple[sp.Expr, list[sp.Basic]]:
    shape, rate = divide(_A, c), negate(rate)
    value = multiply(_call(sp.gamma, shape), power(rate, negate(shape)))
    return divide(value, _call(sp.Abs, c)), positive(shape, rate, multiply(c, c))


def _beta_prime(q: sp.Expr, c: sp.Expr) -> tuple[sp.Expr, list[sp.Basic]]:
    shapes = (first := divide(_A, c)), subtract(negate(_B), first)
    value = multiply(_call(sp.beta, *shapes), power(q, negate(first)))
    return divide(value, _call(sp.Abs, c)), positive(*shapes, q, multiply(c, c))


def _beta(q: sp.Expr, c: sp.Expr, high: sp.Expr) -> tuple[sp.Expr, list[sp.Basic]]:
    shapes = divide(_A, c), add(_B, ONE)
    value = divide(multiply(_call(sp.beta, *shapes), power(high, _A)), c)
    return value, [*positive(*shapes, c, high), equal(multiply(q, power(high, c)), -1)]


def _normal(term: Monomial, terms: Multiplier) -> sp.Expr:
    order = term.powers.get(terms.x, ZERO)
    is_moment = order.is_Integer and 0 <= order.p <= _HIGHEST_MOMENT and not term.logs
    if not is_moment or term.powers.keys() - {terms.x} or term.rates.keys() - {1} != {2}:
        raise TooHard
    linear, precision = term.rates.get(ONE, ZERO), multiply(sp.S(-2), term.rates[sp.S(2)])
    terms.require(above(precision))
    mean, m = divide(linear, precision), order.p
    moment = (
        multiply(
            sp.Integer(comb(m, j) * prod(range(1, j, 2))),
            power(mean, sp.Integer(m - j)),
            power(precision, sp.Integer(-j // 2)),
        )
        for j in range(0, m + 1, 2)
    )
    width = power(divide(2 * sp.pi, precision), sp.S.Half)
    return multiply(add(*moment), width, _call(sp.exp, multiply(sp.S.Half, linear, mean)))
