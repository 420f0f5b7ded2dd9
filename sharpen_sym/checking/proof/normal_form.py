"""A normal form, in which equal expressions often become the same ratio of polynomials.

The variables of the polynomials are called generators, and each has known signs. A bounded variable
becomes a ratio in a non-negative generator, as x = 1 + t for x >= 1, so that signs can be read off
coefficients. A call that no rule covers becomes one more generator. Each step is an identity
wherever the expression has a value. Rules for functions are in `NormalForm._function`.

For 0 < p < 1, p becomes t/(1 + t) with t > 0. Then p - p² is t/(1 + t)², whose coefficients are all
positive, so it is positive. A form is valid only for the bounds that its `NormalForm` was made
with, and ratios from two instances must not be mixed: their generators have different meanings.
"""

import math
from collections.abc import Callable, Iterable
from functools import reduce
from operator import add, mul

import sympy as sp
from flint import fmpq, fmpq_mpoly

from sharpen_sym.catalog.functions import ROWS
from sharpen_sym.checking.proof.bounds import Bounds
from sharpen_sym.checking.proof.ratio import GENERATORS, ONE, RING, ZERO, Ratio, TooHard, factorize
from sharpen_sym.numerics.work import spend

Signs = frozenset[int]  # the signs that a value may have, among -1, 0 and 1
ANY, POSITIVE, NONNEGATIVE = frozenset({-1, 0, 1}), frozenset({1}), frozenset({0, 1})
NEGATIVE = frozenset({-1})
_CONSTANT_TERM = (0,) * len(GENERATORS)  # as the exponents of a monomial
# Limits for speed. Beyond them a proof may be missed, but none is wrong.
_MOST_BITS_TO_FACTOR = 120  # of a rational whose logarithm is split over its primes
_POWER_LIMIT = 100  # on a whole power that is taken out of an exponential
_GAMMA_VALUE_LIMIT = 200  # on an integer or half-integer at which Γ is written out
_GAMMA_SHIFT_LIMIT = 30  # on the k for which Γ(x + k) is written in terms of Γ(x)


def signs_of_product(factors: Iterable[Signs]) -> Signs:
    return reduce(lambda a, b: frozenset(x * y for x in a for y in b), factors, POSITIVE)


def signs_of_sum(terms: Iterable[Signs]) -> Signs:
    terms = list(terms)
    present = frozenset().union(*terms) - {0}
    zero = frozenset({0}) if all(0 in term for term in terms) else frozenset()
    return ANY if len(present) == 2 else present | zero


def signs_of_power(base: Signs, exponent: int) -> Signs:
    return frozenset(sign ** abs(exponent) for sign in base if sign or exponent >= 0)


class NormalForm:
    """Call it on an expression to get its `Ratio`. The generators are shared among the calls.

    `signs` gives the signs of an expression, and `rewrite` gives it in simpler functions or None.
    """

    def __init__(
        self,
        bounds: Bounds,
        signs: Callable[[sp.Expr], Signs],
        rewrite: Callable[[sp.Expr], sp.Expr | None],
    ) -> None:
        self.bounds, self.signs, self.rewrite = bounds, signs, rewrite
        self.generators: dict[object, int] = {}  # the index of each, by what it stands for
        self.generator_signs: list[Signs] = []
        self.exponents: dict[int, Ratio] = {}  # of the generators that are exp(exponent)
        self.logarithms: dict[int, fmpq_mpoly] = {}  # of those that are ln|polynomial|
        self.gammas: list[Ratio] = []  # the arguments of those that are Γ(argument)
        self.forms: dict[sp.Basic, Ratio] = {}

    def _index(self, key: object, signs: Signs) -> int:
        """Return the index of the generator for this key. A new one gets these signs."""
        if key not in self.generators:
            if len(self.generators) == len(GENERATORS):
                raise TooHard
            self.generators[key] = len(self.generators)
            self.generator_signs.append(signs)
        return self.generators[key]

    def _generator(self, key: object, signs: Signs) -> Ratio:
        return Ratio(GENERATORS[self._index(key, signs)])

    def __call__(self, expr: sp.Expr) -> Ratio:
        if expr not in self.forms:
            self.forms[expr] = self._build(expr)
        return self.forms[expr]

    def _build(self, expr: sp.Expr) -> Ratio:
        if expr.is_Rational:
            return Ratio.number(fmpq(expr.p, expr.q))
        if expr.is_Symbol:
            return self._variable(expr.name)
        if expr.is_Add or expr.is_Mul:
            return reduce(add if expr.is_Add else mul, map(self, expr.args))
        if expr is sp.E:
            return self._exp(ONE)
        if isinstance(expr, sp.exp):
            return self._exp(self.merge_exponentials(self(expr.exp)))
        if expr.is_NumberSymbol:
            return self._generator(expr, POSITIVE)
        if (rewritten := self.rewrite(expr)) is not None:
            return self(rewritten)
        if expr.is_Pow:
            return self._power(expr)
        return self._function(expr)

    def _function(self, expr: sp.Expr) -> Ratio:
        if isinstance(expr, sp.log):
            (argument,) = expr.args  # `rewrite` has removed a base.
            if isinstance(argument, sp.Abs):
                (argument,) = argument.args
            return self._log(self.merge_exponentials(self(argument)))
        if isinstance(expr, sp.gamma):
            return self._gamma(*expr.args)
        if isinstance(expr, sp.polygamma):
            order, argument = expr.args
            if order == 1 and self.signs(argument) == POSITIVE:
                # ψ'(x) > 1/x, on which the information of a gamma or beta shape rests.
                x = self.merge_exponentials(self(argument))
                return ONE / x + self._generator(("trigamma", x.key), POSITIVE)
        if expr.func not in ROWS or isinstance(expr, sp.hyper):
            raise TooHard
        return self._opaque(expr)

    def _opaque(self, expr: sp.Expr) -> Ratio:
        """Return a generator for a call, the same one for calls with equal arguments."""
        key = (expr.func, *(self.merge_exponentials(self(arg)).key for arg in expr.args))
        return self._generator(key, self.signs(expr))

    def _variable(self, name: str) -> Ratio:
        low, high = self.bounds.get(name, (None, None))
        near = low or high  # the bound at which t is 0
        if near is None:
            return self._generator(name, ANY)
        t = self._generator(name, NONNEGATIVE if near.closed else POSITIVE)
        if low and high:  # This never reaches `high`; the caller deals with that point.
            return (self(low.value) + self(high.value) * t) / (ONE + t)
        return self(near.value) + (t if low else -t)

    def _power(self, expr: sp.Pow) -> Ratio:
        base, exponent = self(expr.base), self.merge_exponentials(self(expr.exp))
        if (constant := exponent.constant) is not None and constant.q == 1:
            return base ** int(constant.p)
        if self.signs(expr.base) == POSITIVE:
            return self._exp(exponent * self._log(self.merge_exponentials(base)))
        return self._opaque(expr)

    def _log(self, ratio: Ratio) -> Ratio:
        """ln|ratio|, as a sum over its irreducible factors and primes."""
        total = ZERO
        for polynomial, sign in ((ratio.top, 1), (ratio.bottom, -1)):
            content, factors = factorize(polynomial)
            if not content or content.height_bits() > _MOST_BITS_TO_FACTOR:
                raise TooHard
            factors += [(RING.constant(p), k) for p, k in abs(content.p).factor()]
            factors += [(RING.constant(p), -k) for p, k in content.q.factor()]
            for factor, count in factors:
                total += self._log_of_factor(factor) * Ratio.number(sign * int(count))
        return total

    def _log_of_factor(self, factor: fmpq_mpoly) -> Ratio:
        for index, exponent in self.exponents.items():
            if factor == GENERATORS[index]:
                return exponent
        signs = self.signs_of_polynomial(factor - 1)
        index = self._index(("log", str(factor)), signs if signs <= NONNEGATIVE else ANY)
        self.logarithms[index] = factor
        return Ratio(GENERATORS[index])

    def _exp(self, exponent: Ratio) -> Ratio:
        """Return exp(exponent). Whole powers come out, as in exp(3/2 ln x) = x exp(1/2 ln x)."""
        outside = ONE
        for index, factor in self.logarithms.items():
            if not exponent.top.degrees()[index] > 0 or exponent.bottom.degrees()[index] > 0:
                continue
            coefficient = exponent.top.derivative(index) // exponent.bottom  # of this logarithm
            power = coefficient[_CONSTANT_TERM].floor()
            signs = self.signs_of_polynomial(factor) - {0}
            if power and len(signs) == 1 and abs(power) < _POWER_LIMIT:
                outside *= Ratio(factor * min(signs)) ** int(power)
                exponent -= Ratio(GENERATORS[index] * power)
        if not exponent:
            return outside
        index = self._index(("exp", exponent.key), POSITIVE)
        self.exponents[index] = exponent
        return outside * Ratio(GENERATORS[index])

    def _gamma(self, argument: sp.Expr) -> Ratio:
        """Γ(x + k) = Γ(x) x (x + 1) ..., from the first argument seen that is k away."""
        x = self(argument)
        signs = POSITIVE if self.signs(argument) == POSITIVE else ANY
        if (
            (constant := x.constant) is not None
            and constant.q <= 2
            and 0 < constant < _GAMMA_VALUE_LIMIT
        ):
            return self(sp.gamma(sp.Rational(int(constant.p), int(constant.q))))
        for base in self.gammas:
            if (k := (x - base).constant) is not None and k.q == 1 and abs(k) < _GAMMA_SHIFT_LIMIT:
                steps = (base + Ratio.number(j) for j in range(min(0, int(k.p)), max(0, int(k.p))))
                rising = math.prod(steps, start=ONE)
                gamma_of_base = self._generator(("gamma", base.key), ANY)
                return gamma_of_base * (rising if k >= 0 else ONE / rising)
        self.gammas.append(x)
        return self._generator(("gamma", x.key), signs)

    def merge_exponentials(self, ratio: Ratio) -> Ratio:
        """Return the same ratio, with at most one exponential in each term."""
        degrees = [
            max(ratio.top.degrees()[i], 0) + ratio.bottom.degrees()[i] for i in self.exponents
        ]
        if sum(degrees) <= 1:
            return ratio
        return self._merge_in_polynomial(ratio.top) / self._merge_in_polynomial(ratio.bottom)

    def _merge_in_polynomial(self, polynomial: fmpq_mpoly) -> Ratio:
        # The terms without their exponentials, grouped by the powers of those.
        groups: dict[tuple[int, ...], dict[tuple[int, ...], fmpq]] = {}
        spend(30 * len(polynomial))
        exponents = dict(self.exponents)
        for powers, coefficient in polynomial.terms():
            rest = tuple(0 if i in exponents else k for i, k in enumerate(powers))
            groups.setdefault(tuple(int(powers[i]) for i in exponents), {})[rest] = coefficient
        total = ZERO
        for counts, terms in groups.items():
            parts = (
                e * Ratio.number(k) for e, k in zip(exponents.values(), counts, strict=True) if k
            )
            total += Ratio(RING.from_dict(terms)) * self._exp(sum(parts, ZERO))
        return total

    def signs_of_polynomial(self, polynomial: fmpq_mpoly) -> Signs:
        """The signs that its terms allow."""
        spend(25 * len(polynomial))
        terms = [POSITIVE if each > 0 else NEGATIVE for each in polynomial.coeffs()]
        used = zip(self.generator_signs, polynomial.degrees(), strict=False)
        uncertain = [
            (i, signs) for i, (signs, degree) in enumerate(used) if signs != POSITIVE and degree
        ]
        if uncertain:
            for position, powers in enumerate(polynomial.monoms()):
                factors = (
                    signs_of_power(signs, int(powers[i])) for i, signs in uncertain if powers[i]
                )
                terms[position] = signs_of_product([terms[position], *factors])
        return signs_of_sum(terms)

    def signs_of_ratio(self, ratio: Ratio) -> Signs:
        """Return the signs by its terms, or by its factors where the terms allow any sign."""
        parts = []
        for polynomial, exponent in ((ratio.top, 1), (ratio.bottom, -1)):
            if (signs := self.signs_of_polynomial(polynomial)) == ANY:
                content, factors = factorize(polynomial)
                signs = signs_of_product(
                    [POSITIVE if content > 0 else NEGATIVE]
                    + [signs_of_power(self.signs_of_polynomial(f), int(k)) for f, k in factors]
                )
            parts.append(signs_of_power(signs, exponent))
        return signs_of_product(parts)
