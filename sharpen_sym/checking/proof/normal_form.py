"""A normal form, in which equal expressions often become the same ratio of polynomials.

Each step is an identity wherever the expression has a value. A bounded variable becomes a ratio
in a non-negative generator, as x = 1 + t for x >= 1, so that signs can be read off coefficients.
A call that no rule opens becomes one more generator.
"""

import math
from collections.abc import Callable, Iterable
from functools import reduce
from operator import add, mul

import sympy as sp
from flint import fmpq, fmpq_mpoly

from sharpen_sym.catalog.functions import ROWS
from sharpen_sym.checking.proof.bounds import Bounds
from sharpen_sym.checking.proof.ratio import GENERATORS, ONE, RING, ZERO, Ratio, TooHard, factored
from sharpen_sym.numerics.work import spend

Signs = frozenset[int]
ANY, POSITIVE, NONNEGATIVE = frozenset({-1, 0, 1}), frozenset({1}), frozenset({0, 1})
NEGATIVE = frozenset({-1})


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
    """`signs` answers for expressions, and `rewrite` opens those calls that it can."""

    def __init__(
        self,
        bounds: Bounds,
        signs: Callable[[sp.Expr], Signs],
        rewrite: Callable[[sp.Expr], sp.Expr | None],
    ) -> None:
        self.bounds, self.signs, self.rewrite = bounds, signs, rewrite
        self.generators: dict[object, int] = {}
        self.generator_signs: list[Signs] = []
        self.exponents: dict[int, Ratio] = {}  # of the generators that are exp(exponent)
        self.logged: dict[int, fmpq_mpoly] = {}  # of those that are ln|polynomial|
        self.gammas: list[Ratio] = []
        self.forms: dict[sp.Basic, Ratio] = {}

    def _index(self, key: object, signs: Signs) -> int:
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
        if expr is sp.E or isinstance(expr, sp.exp):
            return self._exp(self.merged(self(expr.args[0])) if expr.args else ONE)
        if expr.is_NumberSymbol:
            return self._generator(expr, POSITIVE)
        if (opened := self.rewrite(expr)) is not None:
            return self(opened)
        if expr.is_Pow:
            return self._power(expr)
        if isinstance(expr, sp.log):
            inner = expr.args[0]
            return self._log(
                self.merged(self(inner.args[0] if isinstance(inner, sp.Abs) else inner))
            )
        if isinstance(expr, sp.gamma):
            return self._gamma(expr.args[0])
        if (
            isinstance(expr, sp.polygamma)
            and expr.args[0] == 1
            and self.signs(expr.args[1]) == POSITIVE
        ):
            # ψ'(x) > 1/x, on which the information of a gamma or beta shape rests.
            x = self.merged(self(expr.args[1]))
            return ONE / x + self._generator(("trigamma", x.key), POSITIVE)
        if expr.func not in ROWS or isinstance(expr, sp.hyper):
            raise TooHard
        return self._opaque(expr)

    def _opaque(self, expr: sp.Expr) -> Ratio:
        key = (expr.func, *(self.merged(self(arg)).key for arg in expr.args))
        return self._generator(key, self.signs(expr))

    def _variable(self, name: str) -> Ratio:
        low, high = self.bounds.get(name, (None, None))
        if (near := low or high) is None:
            return self._generator(name, ANY)
        t = self._generator(name, NONNEGATIVE if near.closed else POSITIVE)
        if low and high:  # This never reaches `high`; the caller deals with that point.
            return (self(low.value) + self(high.value) * t) / (ONE + t)
        return self(near.value) + (t if low else -t)

    def _power(self, expr: sp.Pow) -> Ratio:
        base, exponent = self(expr.base), self.merged(self(expr.exp))
        if (constant := exponent.constant) is not None and constant.q == 1:
            return base ** int(constant.p)
        if self.signs(expr.base) == POSITIVE:
            return self._exp(exponent * self._log(self.merged(base)))
        return self._opaque(expr)

    def _log(self, ratio: Ratio) -> Ratio:
        """ln|ratio|, as a sum over its irreducible factors and primes."""
        total = ZERO
        for polynomial, sign in ((ratio.top, 1), (ratio.bottom, -1)):
            content, factors = factored(polynomial)
            if not content or content.height_bits() > 120:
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
        self.logged[index] = factor
        return Ratio(GENERATORS[index])

    def _exp(self, exponent: Ratio) -> Ratio:
        """Whole powers come out, as in exp(3/2 ln x) = x exp(1/2 ln x)."""
        outside = ONE
        for index, factor in self.logged.items():
            if not exponent.top.degrees()[index] > 0 or exponent.bottom.degrees()[index] > 0:
                continue
            power = (exponent.top.derivative(index) // exponent.bottom)[
                (0,) * len(GENERATORS)
            ].floor()
            signs = self.signs_of_polynomial(factor) - {0}
            if power and len(signs) == 1 and abs(power) < 100:
                outside *= Ratio(factor * min(signs)) ** int(power)
                exponent -= Ratio(GENERATORS[index] * power)
        if not exponent:
            return outside
        index = self._index(("exp", exponent.key), POSITIVE)
        self.exponents[index] = exponent
        return outside * Ratio(GENERATORS[index])

    def _gamma(self, argument: sp.Expr) -> Ratio:
        """Γ(x + k) = Γ(x) x (x + 1) ..., from the first argument seen that is k away."""
        x, signs = self(argument), POSITIVE if self.signs(argument) == POSITIVE else ANY
        if (constant := x.constant) is not None and constant.q <= 2 and 0 < constant < 200:
            return self(sp.gamma(sp.Rational(int(constant.p), int(constant.q))))
        for base in self.gammas:
            if (k := (x - base).constant) is not None and k.q == 1 and abs(k) < 30:
                steps = (base + Ratio.number(j) for j in range(min(0, int(k.p)), max(0, int(k.p))))
                rising = math.prod(steps, start=ONE)
                return self._generator(("gamma", base.key), ANY) * (
                    rising if k >= 0 else ONE / rising
                )
        self.gammas.append(x)
        return self._generator(("gamma", x.key), signs)

    def merged(self, ratio: Ratio) -> Ratio:
        """The same ratio, with at most one exponential in each term."""
        degrees = [
            max(ratio.top.degrees()[i], 0) + ratio.bottom.degrees()[i] for i in self.exponents
        ]
        if sum(degrees) <= 1:
            return ratio
        return self._merged(ratio.top) / self._merged(ratio.bottom)

    def _merged(self, polynomial: fmpq_mpoly) -> Ratio:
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
        if doubtful := [(i, s) for i, (s, degree) in enumerate(used) if s != POSITIVE and degree]:
            terms = [
                signs_of_product(
                    [sign, *(signs_of_power(s, int(k[i])) for i, s in doubtful if k[i])]
                )
                for sign, k in zip(terms, polynomial.monoms(), strict=True)
            ]
        return signs_of_sum(terms)

    def signs_of_ratio(self, ratio: Ratio) -> Signs:
        parts = []
        for polynomial, exponent in ((ratio.top, 1), (ratio.bottom, -1)):
            if (signs := self.signs_of_polynomial(polynomial)) == ANY:
                content, factors = factored(polynomial)
                signs = signs_of_product(
                    [POSITIVE if content > 0 else NEGATIVE]
                    + [signs_of_power(self.signs_of_polynomial(f), int(k)) for f, k in factors]
                )
            parts.append(signs_of_power(signs, exponent))
        return signs_of_product(parts)
