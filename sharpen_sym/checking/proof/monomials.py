"""Multiply an integrand or a summand out, into terms whose factors a table can look up."""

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

    A base is x, a `TwoTerms`, or any other part that moves with x.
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
class Multiplier:
    """Each step is an identity where the expression has a value. Others raise `TooHard`."""

    x: sp.Symbol
    domain: Domain  # of the other symbols
    is_positive: bool  # x is, on the whole range

    def require(self, *conditions: sp.Basic) -> None:
        if not all(follows(condition, self.domain) for condition in conditions):
            raise TooHard

    def __call__(self, expr: sp.Expr) -> list[Monomial]:
        if not self._moves(expr):
            return [Monomial(expr)]
        if expr.is_Symbol:
            return [Monomial(powers={self.x: ONE})]
        if expr.is_Add:
            return [term for part in expr.args for term in self(part)]
        if expr.is_Mul:
            return reduce(_times, map(self, expr.args))
        if isinstance(expr, sp.exp):
            return [self._exp(expr.args[0])]
        if expr.is_Pow and not self._moves(expr.exp):
            is_small = expr.exp.is_Integer and 0 < expr.exp.p <= _HIGHEST_POWER
            return (
                reduce(_times, [self(expr.base)] * expr.exp.p) if is_small else [self._joined(expr)]
            )
        if expr.is_Pow and not self._moves(expr.base) and follows(above(expr.base), self.domain):
            return [self._exp(multiply(written.build(sp.log, [expr.base]), expr.exp))]
        if isinstance(expr, sp.log) and len(expr.args) == 1:
            return self._log(self._positive(self._joined(expr.args[0])))
        if isinstance(expr, sp.Abs):
            term = self._joined(expr.args[0])
            size = written.build(sp.Abs, [term.scale])
            return [Monomial(size) * self._positive(replace(term, scale=ONE))]
        return [Monomial(powers={expr: ONE})]

    def _moves(self, expr: sp.Basic) -> bool:
        return self.x.name in written.names(expr)

    def _by_degree(self, terms: list[Monomial]) -> dict[sp.Expr, sp.Expr]:
        scales = defaultdict(list)
        for term in terms:
            if term.logs or term.rates or term.powers.keys() - {self.x}:
                raise TooHard
            scales[term.powers.get(self.x, ZERO)].append(term.scale)
        return {degree: add(*each) for degree, each in scales.items()}

    def _exp(self, exponent: sp.Expr) -> Monomial:
        rates = self._by_degree(self(exponent))
        scale = written.build(sp.exp, [rates.pop(ZERO)]) if ZERO in rates else ONE
        return Monomial(scale, rates=rates)

    def _joined(self, expr: sp.Expr) -> Monomial:
        """As one term: u x^i + v x^j is u x^i (1 + v/u x^(j - i))."""
        if expr.is_Mul and self._moves(expr):
            return reduce(Monomial.__mul__, map(self._joined, expr.args))
        if expr.is_Pow and self._moves(expr.base) and not self._moves(expr.exp):
            return self._raised(self._joined(expr.base), written.evaluated(expr.exp))
        if len(terms := self(expr)) == 1:
            return terms[0]
        (i, u), *others = sorted(self._by_degree(terms).items(), key=lambda pair: pair[0] != 0)
        if len(others) > 1 or (others and i != 0 and not self.is_positive):
            raise TooHard
        self.require(*[above(u)] * len(others))
        bases = {TwoTerms(written.evaluated(written.divide(v, u)), j - i): ONE for j, v in others}
        return Monomial(u, bases | ({self.x: i} if i != 0 else {}))

    def _positive(self, term: Monomial) -> Monomial:
        """The term, if each of its factors is positive."""
        known = (self.is_positive and (b == self.x or type(b) is TwoTerms) for b in term.powers)
        if term.logs or not all(known):
            raise TooHard
        self.require(above(term.scale))
        return term

    def _raised(self, term: Monomial, exponent: sp.Expr) -> Monomial:
        if term.logs or not exponent.is_Integer:
            self._positive(term)
        powers = {base: each * exponent for base, each in term.powers.items()}
        rates = {degree: multiply(rate, exponent) for degree, rate in term.rates.items()}
        scale = ONE if term.scale is ONE else power(term.scale, exponent)
        return Monomial(scale, powers, (), rates)

    def _log(self, term: Monomial) -> list[Monomial]:
        return [
            *[Monomial(written.build(sp.log, [term.scale]))] * (term.scale is not ONE),
            *(Monomial(exponent, logs=(base,)) for base, exponent in term.powers.items()),
            *(Monomial(rate, {self.x: degree}) for degree, rate in term.rates.items()),
        ]


def _times(first: list[Monomial], second: list[Monomial]) -> list[Monomial]:
    if len(first) * len(second) > _MOST_TERMS:
        raise TooHard
    return [a * b for a, b in product(first, second)]
