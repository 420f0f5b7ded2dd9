"""Replace standard integrals, series and limits by their values, by rules of our own.

A logarithm of a base is a derivative in its exponent.

k^m is a sum of falling factorials k(k - 1)..., each of which is a derivative in z.
"""

from collections.abc import Callable
from contextlib import suppress
from math import comb, factorial, prod

import sympy as sp
from flint import fmpz

from sharpen_sym.catalog.functions import ROWS
from sharpen_sym.catalog.row import above, at_least, between, equal, integer, nonzero, positive
from sharpen_sym.checking.proof.derivatives import slope
from sharpen_sym.checking.proof.known_bounds import follows, has_value, inside
from sharpen_sym.checking.proof.monomials import ONE, ZERO, Monomial, Multiplier, TwoTerms
from sharpen_sym.checking.proof.ratio import TooHard
from sharpen_sym.symbolic import written
from sharpen_sym.symbolic.domain import Domain
from sharpen_sym.symbolic.written import add, divide, multiply, negate, power, subtract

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


_OVER_A_RANGE = {sp.Integral: standard_integral, sp.Sum: standard_series}
_HIGHEST_ORDER = 4


def worked_out(expr: sp.Basic, domain: Domain) -> sp.Basic:
    """The same value, wherever the result has one. What no rule covers is left."""
    if not expr.has(*_OVER_A_RANGE, sp.Limit):
        return expr
    if expr.is_Add or expr.is_Mul or expr.is_Pow or expr.is_Relational or expr.func in ROWS:
        return written.build(expr.func, [worked_out(arg, domain) for arg in expr.args])
    with suppress(TooHard):
        if isinstance(expr, sp.Limit):
            return _limit(expr, domain)
        if expr.func in _OVER_A_RANGE and len(expr.args[-1]) == 3:
            return _over_a_range(expr, domain)
    return expr


def _over_a_range(node: sp.Expr, domain: Domain) -> sp.Expr:
    body, *inner, outer = node.args
    body = written.build(node.func, [body, *inner]) if inner else body
    within = inside(written.build(node.func, [body, outer]), domain)
    body = worked_out(body, within)
    value = _OVER_A_RANGE[node.func](body, outer, domain)
    ends = (end for end in outer[1:] if end not in (sp.oo, -sp.oo))
    if not (has_value(body, within) and all(has_value(end, domain) for end in ends)):
        raise TooHard
    return value


def _limit(node: sp.Limit, domain: Domain) -> sp.Expr:
    """By l'Hôpital's rule, for a ratio of functions that are smooth around a finite target."""
    body, x, target, _ = node.args

    def there(expr: sp.Expr) -> sp.Expr:
        if not has_value(value := written.substitute(expr, {x: target}), domain):
            raise TooHard
        return written.evaluated(value)

    if body.has(*_OVER_A_RANGE, sp.Limit, sp.Indexed) or not has_value(target, domain):
        raise TooHard
    # Such a power may have values on one side only.
    roots = (p for p in body.atoms(sp.Pow) if x.name in written.names(p) and not p.exp.is_Integer)
    if not all(follows(above(there(root.base)), domain) for root in roots):
        raise TooHard
    factors = _factors(body)
    below = [f for f in factors if f.is_Pow and f.exp.is_Integer and f.exp.p < 0]
    top = written.multiply(*(f for f in factors if f not in below))
    bottom = written.multiply(*(written.power(f.base, -f.exp) for f in below))
    for order in range(_HIGHEST_ORDER + 1):
        values = there(top), there(bottom)
        if follows(nonzero(values[1]), domain):
            if not order:  # What has a slope is continuous.
                there(slope(body, x))
            return written.divide(*values)
        if not all(follows(equal(value, 0), domain) for value in values):
            break
        top, bottom = slope(top, x), slope(bottom, x)
    raise TooHard


def _factors(expr: sp.Expr) -> list[sp.Expr]:
    return [factor for arg in expr.args for factor in _factors(arg)] if expr.is_Mul else [expr]
