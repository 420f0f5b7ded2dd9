"""A summand as a combination of simple terms, whose coefficients are free of the index."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import reduce

import sympy as sp

from sharpen_sym.checking.proof.known_bounds import follows, inside
from sharpen_sym.checking.proof.ratio import TooHard
from sharpen_sym.model.expressions import written
from sharpen_sym.model.expressions.domain import Domain
from sharpen_sym.model.functions.conditions import above
from sharpen_sym.precise.work import spend

Terms = dict[sp.Expr, sp.Expr]  # each term with its coefficient
_MOST_TERMS, _HIGHEST_POWER = 200, 6


def logarithm(expr: sp.Expr, domain: Domain) -> sp.Expr:
    """The logarithm of a positive expression, with its products and powers opened."""
    base, exponent = expr.as_base_exp()
    if expr.is_Mul and all(follows(above(factor), domain) for factor in expr.args):
        return sp.Add(*(logarithm(factor, domain) for factor in expr.args))
    if exponent != 1 and follows(above(base), domain):
        return exponent * logarithm(base, domain)
    if isinstance(expr, sp.Product) and follows(above(expr.function), here := inside(expr, domain)):
        return written.build(sp.Sum, [logarithm(expr.function, here), *expr.limits])
    return sp.log(expr)


@dataclass
class Splitter:
    """Each rule is an identity wherever the summand has a value."""

    moves: Callable[[sp.Expr], bool]  # with the index
    domain: Domain

    def terms(self, expr: sp.Expr) -> Terms:
        spend(100)
        if not self.moves(expr):
            return {sp.S.One: expr}
        if expr.is_Add:
            return _collected(pair for part in expr.args for pair in self.terms(part).items())
        if expr.is_Mul:
            return reduce(_times, map(self.terms, expr.args))
        if isinstance(expr, sp.log) and (opened := logarithm(expr.args[0], self.domain)) != expr:
            return self.terms(opened)
        if isinstance(expr, sp.loggamma):
            return {sp.log(sp.gamma(*expr.args)): sp.S.One}
        base, exponent = expr.as_base_exp()
        if exponent.is_Integer and 1 < exponent <= _HIGHEST_POWER:
            return reduce(_times, [self.terms(base)] * int(exponent))
        return {expr: sp.S.One} if exponent == 1 else self._power(base, exponent)

    def _power(self, base: sp.Expr, exponent: sp.Expr) -> Terms:
        factors = sp.Mul.make_args(sp.factor_terms(base))
        if exponent.is_Integer:
            powers = [factor**exponent for factor in factors]
        elif all(map(self._is_positive, factors)):
            parts = self.terms(exponent).items()
            pairs = [factor.as_base_exp() for factor in factors]
            pairs = [(b, k) if self._is_positive(b) else (b**k, 1) for b, k in pairs]
            powers = [b ** (k * term * size) for b, k in pairs for term, size in parts]
        else:
            powers = [base**exponent]
        moving, fixed = sp.sift(powers, self.moves, binary=True)
        return {_merged(sp.Mul(*moving)): sp.Mul(*fixed)}

    def _is_positive(self, expr: sp.Expr) -> bool:
        return follows(above(expr), self.domain)


def _times(first: Terms, second: Terms) -> Terms:
    if len(first) * len(second) > _MOST_TERMS:
        raise TooHard
    return _collected((_merged(s * t), a * b) for s, a in first.items() for t, b in second.items())


def _merged(term: sp.Expr) -> sp.Expr:
    """With one power of each base."""
    exponents: Terms = defaultdict(lambda: sp.S.Zero)
    for base, exponent in (factor.as_base_exp() for factor in sp.Mul.make_args(term)):
        exponents[base] += exponent
    return sp.Mul(*(base**exponent for base, exponent in exponents.items()))


def _collected(pairs: Iterable[tuple[sp.Expr, sp.Expr]]) -> Terms:
    found: Terms = defaultdict(lambda: sp.S.Zero)
    for term, size in pairs:
        spend(100)
        found[term] += size
    return {term: size for term, size in found.items() if size != 0}
