"""Multiply an integrand or a summand out, into terms that `standard_forms` can look up."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import reduce
from itertools import product

import sympy as sp

from sharpen_sym.catalog.row import above
from sharpen_sym.checking.proof.known_bounds import follows
from sharpen_sym.checking.proof.ratio import TooHard
from sharpen_sym.numerics.work import spend
from sharpen_sym.symbolic import written
from sharpen_sym.symbolic.domain import Domain
from sharpen_sym.symbolic.written import add, multiply, power

ZERO, ONE = sp.S.Zero, sp.S.One
_MOST_TERMS, _HIGHEST_POWER = 64, 12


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
            if expr.exp.is_Integer and 0 < expr.exp.p <= _HIGHEST_POWER:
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
