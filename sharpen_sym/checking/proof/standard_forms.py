"""Replace standard integrals, series and limits by their values, by rules of our own.

`apply_standard_forms` is the entry. A body is expanded into monomials, and each is looked up:
gamma, beta and Gaussian integrals; power, geometric, exponential and binomial sums. Each rule
requires its conditions of convergence to follow from the domain. Add an integral in
`_integral_from_zero`, and a series in `_generating_function`.

For example, in ∫ (2 + x) exp(-ax) dx from 0 to ∞, `Expander` gives the monomials 2 exp(-ax) and
x exp(-ax). Both are gamma integrals, so the value is 2 Γ(1)/a + Γ(2)/a², if the *domain* (the
assumptions on the symbols) implies a > 0. `TooHard` means that no rule applies. `add`, `multiply`
and the like build SymPy expressions without simplifying them.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import reduce
from itertools import product
from math import comb, factorial, prod

import sympy as sp
from flint import fmpz

from sharpen_sym.catalog.functions import ROWS
from sharpen_sym.catalog.row import above, at_least, between, equal, integer, nonzero, positive
from sharpen_sym.checking.proof.derivatives import derivative
from sharpen_sym.checking.proof.known_bounds import follows, has_value, inside
from sharpen_sym.checking.proof.ratio import TooHard
from sharpen_sym.numerics.work import spend
from sharpen_sym.symbolic import written
from sharpen_sym.symbolic.domain import Domain
from sharpen_sym.symbolic.written import add, divide, multiply, negate, power, subtract

# Multiply an integrand or a summand out, into terms that can be looked up.

ZERO, ONE = sp.S.Zero, sp.S.One
_MOST_TERMS, _HIGHEST_EXPANDED = 64, 12


class TwoTerms(sp.Tuple):  # type: ignore[misc]
    """`TwoTerms(q, c)` is the base 1 + q x^c. A rule that takes it must see that it is positive."""


@dataclass(frozen=True)
class Monomial:
    """scale · Π base^power · Π ln(base) · exp(Σ rate x^degree)

    A base is x, a `TwoTerms`, or any other part that depends on x. `powers` is by base, and
    `rates` by degree.
    """

    scale: sp.Expr = ONE
    powers: Mapping[sp.Basic, sp.Expr] = field(default_factory=dict)
    logs: tuple[sp.Basic, ...] = ()
    rates: Mapping[sp.Expr, sp.Expr] = field(default_factory=dict)

    def __mul__(self, other: "Monomial") -> "Monomial":
        spend(30)
        powers, rates = dict(self.powers), dict(self.rates)
        for base, exponent in other.powers.items():
            powers[base] = powers.get(base, ZERO) + exponent
        for degree, rate in other.rates.items():
            rates[degree] = add(rates[degree], rate) if degree in rates else rate
        scales = [each for each in (self.scale, other.scale) if each is not ONE]
        return Monomial(multiply(*scales), powers, self.logs + other.logs, rates)


@dataclass(frozen=True)
class Expander:
    """Call it on an expression to get the monomials in x whose sum it is.

    Each step is an identity where the expression has a value. If that is not sure, it raises
    `TooHard`.
    """

    x: sp.Symbol
    domain: Domain  # of the other symbols
    is_positive: bool  # whether x > 0 on the whole range

    def require(self, *conditions: sp.Basic) -> None:
        """Raise `TooHard` unless the conditions certainly hold on the domain."""
        if not all(follows(condition, self.domain) for condition in conditions):
            raise TooHard

    def __call__(self, expr: sp.Expr) -> list[Monomial]:
        if not self._depends_on_x(expr):
            return [Monomial(expr)]
        if expr.is_Symbol:
            return [Monomial(powers={self.x: ONE})]
        if expr.is_Add:
            return [term for part in expr.args for term in self(part)]
        if expr.is_Mul:
            return reduce(_times, map(self, expr.args))
        if isinstance(expr, sp.exp):
            return [self._exp(expr.exp)]
        if expr.is_Pow and not self._depends_on_x(expr.exp):
            if expr.exp.is_Integer and 0 < expr.exp.p <= _HIGHEST_EXPANDED:
                return reduce(_times, [self(expr.base)] * expr.exp.p)
            return [self._as_one_term(expr)]
        if (
            expr.is_Pow
            and not self._depends_on_x(expr.base)
            and follows(above(expr.base), self.domain)
        ):
            return [self._exp(multiply(written.build(sp.log, [expr.base]), expr.exp))]
        if isinstance(expr, sp.log) and len(expr.args) == 1:
            return self._log(self._require_positive(self._as_one_term(*expr.args)))
        if isinstance(expr, sp.Abs):
            term = self._as_one_term(*expr.args)
            size = written.build(sp.Abs, [term.scale])
            return [Monomial(size) * self._require_positive(replace(term, scale=ONE))]
        return [Monomial(powers={expr: ONE})]

    def _depends_on_x(self, expr: sp.Basic) -> bool:
        return self.x.name in written.names(expr)

    def _coefficients_by_degree(self, terms: list[Monomial]) -> dict[sp.Expr, sp.Expr]:
        """Collect terms that are plain powers of x, and raise `TooHard` for any other."""
        scales = defaultdict(list)
        for term in terms:
            if term.logs or term.rates or term.powers.keys() - {self.x}:
                raise TooHard
            scales[term.powers.get(self.x, ZERO)].append(term.scale)
        return {degree: add(*each) for degree, each in scales.items()}

    def _exp(self, exponent: sp.Expr) -> Monomial:
        rates = self._coefficients_by_degree(self(exponent))
        scale = written.build(sp.exp, [rates.pop(ZERO)]) if ZERO in rates else ONE
        return Monomial(scale, rates=rates)

    def _as_one_term(self, expr: sp.Expr) -> Monomial:
        """Write it as one monomial: u x^i + v x^j is u x^i (1 + v/u x^(j - i))."""
        if expr.is_Mul and self._depends_on_x(expr):
            return reduce(Monomial.__mul__, map(self._as_one_term, expr.args))
        if expr.is_Pow and self._depends_on_x(expr.base) and not self._depends_on_x(expr.exp):
            return self._power(self._as_one_term(expr.base), written.evaluated(expr.exp))
        terms = self(expr)
        if len(terms) == 1:
            return terms[0]
        coefficients = self._coefficients_by_degree(terms)
        # A constant term, if there is one, comes first.
        (i, u), *others = sorted(coefficients.items(), key=lambda pair: pair[0] != 0)
        if len(others) > 1 or (others and i != 0 and not self.is_positive):
            raise TooHard
        powers = {}
        if others:
            ((j, v),) = others
            self.require(above(u))
            powers[TwoTerms(written.evaluated(written.divide(v, u)), j - i)] = ONE
        if i != 0:
            powers[self.x] = i
        return Monomial(u, powers)

    def _require_positive(self, term: Monomial) -> Monomial:
        """Return the term if each of its factors is positive, and else raise `TooHard`."""
        known = (self.is_positive and (b == self.x or type(b) is TwoTerms) for b in term.powers)
        if term.logs or not all(known):
            raise TooHard
        self.require(above(term.scale))
        return term

    def _power(self, term: Monomial, exponent: sp.Expr) -> Monomial:
        if term.logs or not exponent.is_Integer:
            self._require_positive(term)
        powers = {base: each * exponent for base, each in term.powers.items()}
        rates = {degree: multiply(rate, exponent) for degree, rate in term.rates.items()}
        scale = ONE if term.scale is ONE else power(term.scale, exponent)
        return Monomial(scale, powers, (), rates)

    def _log(self, term: Monomial) -> list[Monomial]:
        terms = [] if term.scale is ONE else [Monomial(written.build(sp.log, [term.scale]))]
        terms += [Monomial(exponent, logs=(base,)) for base, exponent in term.powers.items()]
        terms += [Monomial(rate, {self.x: degree}) for degree, rate in term.rates.items()]
        return terms


def _times(first: list[Monomial], second: list[Monomial]) -> list[Monomial]:
    if len(first) * len(second) > _MOST_TERMS:
        raise TooHard
    return [a * b for a, b in product(first, second)]


# The rules: first integrals, then series, then limits.

# The exponents in the integrand x^(A - 1) (1 + q x^c)^B. No author's symbol can have these names.
_A, _B = sp.symbols("A* B*")
_MOST_LOGS, _HIGHEST_MOMENT = 3, 24
_HIGHEST_POWER = 12  # of the index in a series
_HIGHEST_ORDER = 4  # of the derivatives in l'Hôpital's rule


def standard_integral(body: sp.Expr, over: sp.Tuple, domain: Domain) -> sp.Expr:
    """Return the integral from 0, or over the whole line.

    Raises `TooHard` unless each term has a standard form, and certainly converges.
    """
    x, low, high = over
    if low == 0:
        expander = Expander(x, domain, is_positive=True)
        return add(
            *(multiply(t.scale, _integral_from_zero(t, high, expander)) for t in expander(body))
        )
    if high is not sp.oo or low is not -sp.oo:
        raise TooHard
    try:
        expander = Expander(x, domain, is_positive=False)
        return add(*(multiply(t.scale, _gaussian_integral(t, expander)) for t in expander(body)))
    except TooHard:
        # Fold the negative half-line onto the positive one.
        both = add(body, written.substitute(body, {x: negate(x)}))
        return standard_integral(both, sp.Tuple(x, ZERO, high), domain)


def _integral_from_zero(term: Monomial, high: sp.Expr, expander: Expander) -> sp.Expr:
    """Integrate a monomial without its scale, from 0 to `high`."""
    x, bases = expander.x, {*term.powers, *term.logs} - {expander.x}
    if len(bases) + len(term.rates) > 1 or len(term.logs) > _MOST_LOGS:
        raise TooHard
    base = next(iter(bases), None)
    if type(base) is TwoTerms:  # such as x/(1 + x)^3, or x (1 - x)^b up to 1
        q, c = base
        value, needs = _beta_prime_integral(q, c) if high is sp.oo else _beta_integral(q, c, high)
    elif term.rates and high is sp.oo:  # such as x exp(-ax)
        value, needs = _gamma_integral(*next(iter(term.rates.items())))
    elif not (bases or term.rates or high is sp.oo):  # a power of x, up to a finite end
        value, needs = divide(power(high, _A), _A), positive(high, _A)
    else:
        raise TooHard
    exponents = {_A: term.powers.get(x, ZERO) + 1, _B: term.powers.get(base, ZERO)}
    expander.require(*(written.substitute(need, exponents) for need in needs))
    for logged in term.logs:  # A factor ln(base) is a derivative in the exponent of that base.
        value = derivative(value, _A if logged == x else _B)
    return written.substitute(value, exponents)


def _call(head: type[sp.Function], *args: sp.Expr) -> sp.Expr:
    return written.build(head, args)


def _gamma_integral(c: sp.Expr, rate: sp.Expr) -> tuple[sp.Expr, list[sp.Basic]]:
    """Return ∫ x^(A - 1) exp(rate x^c) from 0 to ∞, and the conditions for it."""
    shape, rate = divide(_A, c), negate(rate)
    value = multiply(_call(sp.gamma, shape), power(rate, negate(shape)))
    return divide(value, _call(sp.Abs, c)), positive(shape, rate, multiply(c, c))


def _beta_prime_integral(q: sp.Expr, c: sp.Expr) -> tuple[sp.Expr, list[sp.Basic]]:
    """Return ∫ x^(A - 1) (1 + q x^c)^B from 0 to ∞, and the conditions for it."""
    first = divide(_A, c)
    shapes = first, subtract(negate(_B), first)
    value = multiply(_call(sp.beta, *shapes), power(q, negate(first)))
    return divide(value, _call(sp.Abs, c)), positive(*shapes, q, multiply(c, c))


def _beta_integral(q: sp.Expr, c: sp.Expr, high: sp.Expr) -> tuple[sp.Expr, list[sp.Basic]]:
    """Return ∫ x^(A - 1) (1 + q x^c)^B from 0 to the zero of its base, and the conditions."""
    shapes = divide(_A, c), add(_B, ONE)
    value = divide(multiply(_call(sp.beta, *shapes), power(high, _A)), c)
    return value, [*positive(*shapes, c, high), equal(multiply(q, power(high, c)), -1)]


def _gaussian_integral(term: Monomial, expander: Expander) -> sp.Expr:
    """Return ∫ x^m exp(linear x - precision x²/2) over the line, by a normal's moments."""
    order = term.powers.get(expander.x, ZERO)
    is_moment = order.is_Integer and 0 <= order.p <= _HIGHEST_MOMENT and not term.logs
    is_quadratic = term.rates.keys() - {1} == {2}
    if not is_moment or term.powers.keys() - {expander.x} or not is_quadratic:
        raise TooHard
    linear, precision = term.rates.get(ONE, ZERO), multiply(sp.S(-2), term.rates[sp.S(2)])
    expander.require(above(precision))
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


def standard_series(body: sp.Expr, over: sp.Tuple, domain: Domain) -> sp.Expr:
    """Return the value of a finite or infinite sum.

    Raises `TooHard` unless each term has a standard form, and certainly converges.
    """
    k, low, high = over
    expander = Expander(k, domain, is_positive=False)
    if low in (sp.oo, -sp.oo) or high is -sp.oo:
        raise TooHard
    if high is not sp.oo:
        expander.require(integer(low), integer(high), at_least(add(high, ONE), low))
    return add(
        *(
            multiply(term.scale, _sum_of_monomial(term, low, high, expander))
            for term in expander(body)
        )
    )


def _sum_of_monomial(term: Monomial, low: sp.Expr, high: sp.Expr, expander: Expander) -> sp.Expr:
    """Return the sum of k^m z^k w(k), where the weight w is 1, 1/k! or a binomial coefficient."""
    m, ratios, weights = _split_summand(term, expander.x)
    z, end = multiply(*ratios), add(high, ONE)
    is_finite = high is not sp.oo

    def telescoped(j: int) -> sp.Expr:
        change = subtract(_falling_factorial(end, j + 1), _falling_factorial(low, j + 1))
        return divide(change, sp.S(j + 1))

    if is_finite and not weights and not ratios:  # a sum of powers
        return _from_falling_factorials(m, telescoped)
    if is_finite and not weights and m == 0:  # a geometric sum
        expander.require(nonzero(subtract(ONE, z)))
        return divide(subtract(power(z, low), power(z, end)), subtract(ONE, z))
    if low not in (0, 1):
        raise TooHard
    # A factor k(k - 1)...(k - j + 1) makes the sum z^j times its j-th derivative in z.
    derivative_in_z = _generating_function(weights, z, high, expander)
    from_zero = _from_falling_factorials(
        m, lambda j: multiply(power(z, sp.S(j)), derivative_in_z(j))
    )
    return subtract(from_zero, ONE) if low == 1 and m == 0 else from_zero


def _split_summand(
    term: Monomial, k: sp.Symbol
) -> tuple[int, list[sp.Expr], dict[sp.Basic, sp.Expr]]:
    """Read the term as k^m z^k w(k). Return m, the factors of z, and w as powers by base."""
    weights = dict(term.powers)
    order = weights.pop(k, ZERO)
    ratios = [written.build(sp.exp, [rate]) for rate in term.rates.values()]
    for base in [b for b in weights if b.is_Pow and b.exp == k and not b.base.has(k)]:
        ratios.append(power(base.base, weights.pop(base)))
    is_power = order.is_Integer and 0 <= order.p <= _HIGHEST_POWER
    if term.logs or term.rates.keys() - {1} or not is_power:
        raise TooHard
    return order.p, ratios, weights


def _from_falling_factorials(m: int, sum_with_falling: Callable[[int], sp.Expr]) -> sp.Expr:
    """Return the sum with the factor k^m, from those with the falling factorials of k.

    k^m = Σ S(m, j) k(k - 1)...(k - j + 1), where S is the Stirling number of the second kind.
    """
    counts = (sp.Integer(int(fmpz.stirling_s2(m, j))) for j in range(m + 1))
    return add(*(multiply(n, sum_with_falling(j)) for j, n in enumerate(counts) if n))


def _generating_function(
    weights: dict[sp.Basic, sp.Expr], z: sp.Expr, high: sp.Expr, expander: Expander
) -> Callable[[int], sp.Expr]:
    """Return the map from j to the j-th derivative in z of Σ z^k w(k), from k = 0.

    The term at k = 0 must be 1, since the caller subtracts that for a sum from 1.
    """
    if high is sp.oo and not weights:  # Σ z^k = 1/(1 - z)
        expander.require(*between(z, -1, 1))
        return lambda j: multiply(sp.S(factorial(j)), power(subtract(ONE, z), sp.S(-j - 1)))
    if high is sp.oo and weights == {written.build(sp.factorial, [expander.x]): -1}:
        return lambda j: written.build(sp.exp, [z])  # Σ z^k/k! = exp(z)
    # Σ binomial(n, k) z^k = (1 + z)^n
    if weights == {written.build(sp.binomial, [high, expander.x]): 1} and not high.has(
        sp.oo, expander.x
    ):
        expander.require(at_least(high))
        return lambda j: multiply(
            _falling_factorial(high, j), power(add(ONE, z), add(high, sp.S(-j)))
        )
    raise TooHard


def _falling_factorial(n: sp.Expr, count: int) -> sp.Expr:
    return multiply(*(add(n, sp.S(-j)) for j in range(count)))


_OVER_A_RANGE = {sp.Integral: standard_integral, sp.Sum: standard_series}


def apply_standard_forms(expr: sp.Basic, domain: Domain) -> sp.Basic:
    """Replace each integral, sum and limit that a rule covers, and leave the others.

    The result has the same value wherever it has one.
    """
    if not expr.has(*_OVER_A_RANGE, sp.Limit):
        return expr
    if expr.is_Add or expr.is_Mul or expr.is_Pow or expr.is_Relational or expr.func in ROWS:
        return written.build(expr.func, [apply_standard_forms(arg, domain) for arg in expr.args])
    with suppress(TooHard):
        if isinstance(expr, sp.Limit):
            return _limit(expr, domain)
        if expr.func in _OVER_A_RANGE and len(expr.limits[-1]) == 3:
            return _integral_or_sum(expr, domain)
    return expr


def _integral_or_sum(node: sp.Expr, domain: Domain) -> sp.Expr:
    """Evaluate the inner ranges first, and then the outermost one."""
    body, *inner, outer = node.args
    body = written.build(node.func, [body, *inner]) if inner else body
    within = inside(written.build(node.func, [body, outer]), domain)
    body = apply_standard_forms(body, within)
    value = _OVER_A_RANGE[node.func](body, outer, domain)
    ends = (end for end in outer[1:] if end not in (sp.oo, -sp.oo))
    if not (has_value(body, within) and all(has_value(end, domain) for end in ends)):
        raise TooHard
    return value


def _limit(node: sp.Limit, domain: Domain) -> sp.Expr:
    """Apply l'Hôpital's rule, to a ratio of functions that are smooth around a finite target."""
    body, x, target, _ = node.args

    def at_target(expr: sp.Expr) -> sp.Expr:
        value = written.substitute(expr, {x: target})
        if not has_value(value, domain):
            raise TooHard
        return written.evaluated(value)

    if body.has(*_OVER_A_RANGE, sp.Limit, sp.Indexed) or not has_value(target, domain):
        raise TooHard
    # Such a power may have values on one side only.
    roots = (p for p in body.atoms(sp.Pow) if x.name in written.names(p) and not p.exp.is_Integer)
    if not all(follows(above(at_target(root.base)), domain) for root in roots):
        raise TooHard
    top, bottom = _as_fraction(body)
    for order in range(_HIGHEST_ORDER + 1):
        top_value, bottom_value = at_target(top), at_target(bottom)
        if follows(nonzero(bottom_value), domain):
            if order == 0:  # Require a derivative, for then the body is continuous.
                at_target(derivative(body, x))
            return divide(top_value, bottom_value)
        if not all(follows(equal(value, 0), domain) for value in (top_value, bottom_value)):
            break
        top, bottom = derivative(top, x), derivative(bottom, x)
    raise TooHard


def _as_fraction(expr: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
    factors = _factors(expr)
    below = [f for f in factors if f.is_Pow and f.exp.is_Integer and f.exp.p < 0]
    top = multiply(*(f for f in factors if f not in below))
    return top, multiply(*(power(f.base, -f.exp) for f in below))


def _factors(expr: sp.Expr) -> list[sp.Expr]:
    return [factor for arg in expr.args for factor in _factors(arg)] if expr.is_Mul else [expr]
