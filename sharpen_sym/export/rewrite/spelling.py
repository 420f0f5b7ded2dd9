"""Turn a form into a program, with a choice at each step that may leave the range of floats.

In place of wide arithmetic there are small remedies: another order of the factors, a sum of
logarithms behind a test, a function that the languages have.
"""

import math
import operator
from collections.abc import Hashable, Iterator, Mapping, Sequence
from functools import lru_cache, reduce
from itertools import combinations, islice, permutations
from random import Random
from typing import TypeVar

import sympy as sp

from sharpen_sym.export.error.space import LARGEST
from sharpen_sym.export.ir import algebra
from sharpen_sym.export.ir.algebra import Sign
from sharpen_sym.export.ir.forms import apply, hold, name_of
from sharpen_sym.export.ir.graph import ONE, Op, argument, call, number, replace, where
from sharpen_sym.export.ir.lowering import lower, plus
from sharpen_sym.symbolic import written

Factor = tuple[sp.Expr, bool]  # and whether it divides

_MOST_ORDERS, _MOST_REPEATED = 120, 3
_LOGARITHMS = {"exp exp": "log_sum_exp", "1 exp": "log1p_exp", "1 -exp": "log1m_exp"}
_kept = lru_cache(maxsize=2_000)
logs = _kept(algebra.logs)


def unheld(form: sp.Expr) -> sp.Expr:
    return unheld(form.args[0]) if name_of(form) == "hold" else form


@_kept
def is_constant(form: sp.Expr) -> bool:
    return not written.names(form)


@_kept
def constant_and_rest(form: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
    """Of a sum, or else of a product."""
    head = sp.Add if form.is_Add else sp.Mul
    parts = head.make_args(form)
    return head(*filter(is_constant, parts)), head(*(x for x in parts if not is_constant(x)))


def _factors(product: sp.Expr) -> Iterator[Factor]:
    """A small power counts as so many factors."""
    for factor in sp.Mul.make_args(product):
        base, power = factor.args if factor.is_Pow else (factor, sp.S.One)
        if power.is_Rational and power.q <= 2 and abs(power) <= _MOST_REPEATED:
            parts = [base] * int(abs(power)) + [sp.sqrt(base)] * (power.q - 1)
            yield from ((part, bool(power < 0)) for part in parts)
        else:
            yield factor, False


@_kept
def orders(product: sp.Expr) -> list[tuple[Factor, ...]]:
    """Of its factors, beginning with one above the line if there is one."""
    usual, rng = tuple(sorted(_factors(product), key=lambda factor: factor[1])), Random(0)
    some = (tuple(rng.sample(usual, len(usual))) for _ in range(4 * _MOST_ORDERS))
    every = dict.fromkeys([usual, *(permutations(usual) if len(usual) < 6 else some)])
    return list(islice((order for order in every if order[0][1] == usual[0][1]), _MOST_ORDERS))


@_kept
def by_size(product: sp.Expr) -> sp.Expr | None:
    """With a b as min(a, b) max(a, b), so that one order suits a product that is symmetric."""
    pair = [factor for factor in sp.Mul.make_args(product) if factor.is_Symbol]
    if len(pair) != 2 or product.xreplace(dict(zip(pair, pair[::-1], strict=True))) != product:
        return None
    return product / sp.Mul(*pair) * apply("fmin", *pair) * apply("fmax", *pair)


@_kept
def as_square(product: sp.Expr) -> sp.Expr | None:
    """(x - m)^2/v as the square of (x - m)/sqrt(v), which is in range for longer."""
    powers = [factor.as_base_exp() for factor in sp.Mul.make_args(product)]
    odd = [(base, power) for base, power in powers if not power.is_even]
    rooted = all(base.is_Symbol and base.is_positive and power.is_odd for base, power in odd)
    if not (rooted and 0 < len(odd) < len(powers)):
        return None
    return hold(sp.Mul(*(base ** (power / 2) for base, power in powers))) ** 2


@_kept
def to_first_order(product: sp.Expr) -> tuple[sp.Expr, sp.Expr] | None:
    """For a factor log(1 + q) with a product q: that q, and the whole with q in its place."""
    for factor in product.args if product.is_Mul else ():
        if name_of(factor) in ("log", "log1p"):
            small = unheld(factor.args[0] - int(name_of(factor) == "log"))
            if (small.is_Mul or small.is_Pow) and not small.could_extract_minus_sign():
                return small, product / factor * small
    return None


@_kept
def is_inverted(product: sp.Expr) -> bool:
    """Whether it is one over something, or has its only sum, 1 + q, below the line."""
    sums = [f for f in sp.Mul.make_args(product) if f.as_base_exp()[0].is_Add]
    below = len(sums) == 1 and sums[0].is_Pow and sums[0].exp == -1 and 1 in sums[0].base.args
    return below or (product.is_Pow and product.exp == -1)


@_kept
def multiplied_out(product: sp.Expr) -> sp.Expr | None:
    """If it has one sum among its factors."""
    constant, rest = constant_and_rest(product)
    sums = [factor for factor in sp.Mul.make_args(rest) if factor.is_Add]
    if len(sums) != 1 or not rest.is_Mul:
        return None
    return constant * hold(sp.Add(*(rest / sums[0] * term for term in sums[0].args)))


@_kept
def log_of_halves(form: sp.Expr) -> sp.Expr | None:
    """log(form) without overflow, if it is a sum or difference of arguments, or the size of one."""
    total = unheld(form.args[0]) if name_of(form) == "abs" else form
    if not (total.is_Add and all(term.is_Symbol or (-term).is_Symbol for term in total.args)):
        return None
    half = apply("hold" if total is form else "abs", sp.Add(*(term / 2 for term in total.args)))
    return apply("log", half) + apply("log", sp.Integer(2))


@_kept
def as_one_call(form: sp.Expr) -> sp.Expr | None:
    """By a function that some languages have, and that is short in the others."""
    if name_of(form) in ("log", "log1p"):
        terms = sp.Add.make_args(form.args[0] + int(name_of(form) == "log1p"))
        kinds = [name_of(term) or "-" + name_of(-term) if term != 1 else "1" for term in terms]
        tame = any(name_of(part) == "abs" for part in written.nodes(form))  # as exp(-|x|) is
        if (name := _LOGARITHMS.get(" ".join(kinds))) and not tame:
            return apply(name, *(t.as_coeff_Mul()[1].args[0] for t in terms if t != 1))
    if form.is_Pow and form.exp == sp.S.Half and form.base.is_Add and len(form.base.args) == 2:
        sides = [_root(term) for term in form.base.args]
        return None if None in sides else apply("hypot", *sides)
    return None


def _root(square: sp.Expr) -> sp.Expr | None:
    """What it is the square of, but for the sign."""
    constant, rest = constant_and_rest(square)
    powers = [factor.as_base_exp() for factor in sp.Mul.make_args(rest) if factor != 1]
    if not (constant.is_positive and all(power.is_even for _, power in powers)):
        return None
    return sp.sqrt(constant) * sp.Mul(*(base ** (power / 2) for base, power in powers))


@_kept
def groupings(gap: sp.Expr) -> list[sp.Expr]:
    """Ways to write a polynomial. As b x - a (1 - x), it keeps its digits at both ends of x."""
    flat = sp.expand(gap)
    halves = (flat.as_independent(x, as_Add=True) for x in sorted(gap.free_symbols, key=str))
    return list(dict.fromkeys([*(sp.factor(a) + sp.factor(b) for a, b in halves), gap]))


@_kept
def scaling(*parts: sp.Expr) -> frozenset[sp.Symbol]:
    """Arguments to which all are proportional, those of the first among them."""
    own = parts[0].free_symbols
    others = sorted(sp.Tuple(*parts).free_symbols - own, key=str)
    for more in (chosen for size in range(3) for chosen in combinations(others, size)):
        doubled = {x: 2 * x for x in (*own, *more)}
        if all(sp.expand(part.xreplace(doubled) - 2 * part) == 0 for part in parts):
            return frozenset(doubled)
    return frozenset()


T = TypeVar("T")

_LOW, _HIGH = 1e-290, 1e290  # with room for a factor that has lost digits, or grown, on the way


class Speller:
    """Each choice has a key. One that `chosen` lacks takes its first way, the most careful."""

    def __init__(self, chosen: Mapping[Hashable, int], sign: Sign) -> None:
        self.ways: dict[Hashable, int] = {}  # how many each choice that came up has
        self._chosen, self._sign = chosen, sign
        self._done: dict[sp.Expr, Op] = {}
        self._gaps: dict[sp.Expr, Op] = {}

    def __call__(self, form: sp.Expr) -> Op:
        if form not in self._done:
            self._done[form] = self._spelt(form)
        return self._done[form]

    def _pick(self, key: Hashable, ways: Sequence[T]) -> T:
        self.ways[key] = len(ways)
        return ways[self._chosen.get(key, 0)]

    def _takes(self, *key: Hashable) -> bool:
        return self._pick(key, (True, False))

    def _spelt(self, form: sp.Expr) -> Op:
        name = name_of(form)
        if not form.args or is_constant(form) or name in ("floor", "ceil"):
            return lower(form)
        if (whole := as_one_call(form)) is not None and self._takes(form, "one call"):
            return self(whole)
        if form.is_Add:
            return self._sum(form)
        if form.is_Mul or form.is_Pow:
            value, linear = self._product(form), to_first_order(form)
            fits = linear and value.name != "negative" and self._sign(linear[0]) > 0
            if linear and fits and self._takes(form, "first order"):
                return where(self(linear[0]) > _LOW, value, self(linear[1]))
            return value
        if name in ("log", "log1p"):
            return self._log(form.args[0] + int(name == "log1p"))
        if name == "deviance":
            return self._deviance(*map(unheld, form.args))
        if name == "hold":
            return self(form.args[0])
        return call(name, *map(self, form.args)) if name else lower(form)

    def _sum(self, form: sp.Expr) -> Op:
        constant, rest = constant_and_rest(form)
        terms = sorted(map(self, sp.Add.make_args(rest)), key=lambda op: op.name == "negative")
        terms[1:1] = [lower(constant)] * (constant != 0)
        total = reduce(plus, terms)
        if all(term.is_Symbol for term in form.args) and self._takes(form, "capped"):
            return where(total < math.inf, total, LARGEST)
        for term in terms if len(terms) > 2 else ():
            size = term.args[0] if term.name == "negative" else term
            if size.name in ("exp", "power") and self._takes(form, "outgrown"):
                total = where(size < math.inf, total, math.inf if size is term else -math.inf)
        return total

    def _product(self, form: sp.Expr) -> Op:
        constant, core = constant_and_rest(form)
        if constant.is_negative:
            return -self(-form)
        if orders(core) == [((core, False),)]:
            if constant != 1:
                return lower(constant) * self(core)
            if core.exp == sp.S.Half:
                return call("sqrt", self(core.base))
            return call("power", self(core.base), self(core.exp))
        if (square := as_square(core)) is not None and self._takes(core, "as a square"):
            core = square
        if (symmetric := by_size(core)) is not None and self._takes(core, "by size"):
            core = symmetric
        order = self._pick((core, "order"), orders(core))
        above, below = ([f for f, divides in order if divides == side] for side in (False, True))
        if self._takes(core, "in pairs"):
            steps = [(self._quotient(*pair), False) for pair in zip(above, below, strict=False)]
            steps += [(self(factor), False) for factor in above[len(below) :]]
            steps += [(self(factor), True) for factor in below[len(above) :]]
        else:
            steps = [(self(factor), divides) for factor, divides in order]
        first = constant != 1 and self._takes(form, "constant first")
        value = lower(constant) if first else ONE
        for step, divides in steps:
            value = value / step if divides else value * step
        return value if first else lower(constant) * value

    def _quotient(self, top: sp.Expr, bottom: sp.Expr) -> Op:
        """A sum may overflow where its quotient does not."""
        if name_of(top) == "abs" and self._sign(bottom) > 0:
            return abs(self._quotient(top.args[0], bottom))
        gap, scale = self(top), self(bottom)
        plain = gap.name in ("add", "subtract") and all(x.name == "argument" for x in gap.args)
        if plain and self._takes(top, bottom, "term by term"):
            apart = call(gap.name, *(x / scale for x in gap.args))
            return where(abs(gap) < math.inf, gap / scale, apart)
        return gap / scale

    def _log(self, x: sp.Expr) -> Op:
        """Directly, as a sum of logarithms, or the one where it is in range and else the other."""
        if is_inverted(x):
            return -self._log(1 / x)
        near_one = x.is_Add and x.args[0] is sp.S.One
        name, inner = ("log1p", unheld(x - 1)) if near_one else ("log", unheld(x))
        if (inner.is_Mul or inner.is_Pow) and not (near_one and self._sign(inner) < 0):
            apart = logs(inner, self._sign)
        else:
            apart = None if near_one else log_of_halves(inner)
        if apart is None or apart.has(apply("log", x)):
            return call(name, self(inner))
        ways = ("high", "direct") if near_one else ("both", "high", "low", "direct", "apart")
        if (way := self._pick((x, "guard"), ways)) == "apart":
            return self(apart)
        spread = multiplied_out(inner) if inner.is_Mul else None
        value = self(inner if spread is None or self._takes(x, "factored") else spread)
        if way == "direct":
            return call(name, value)
        tests = [value > _LOW] * (way != "high") + [value < _HIGH] * (way != "low")
        return where(reduce(operator.and_, tests), call(name, value), self(apart))

    def _deviance(self, count: sp.Expr, gap: sp.Expr, mean: sp.Expr) -> Op:
        """gap - count log(mean/count), where mean = count + gap."""
        if (opposite := self._gaps.get(sp.expand(-gap))) is None:
            spelling = self._pick((gap, "grouping"), groupings(gap))
            self._gaps[sp.expand(gap)] = (
                lower(spelling) if spelling.is_polynomial() else self(spelling)
            )
        n, excess = lower(count), -opposite if opposite else self._gaps[sp.expand(gap)]
        factors = sorted(sp.Mul.make_args(mean), key=lambda f: not f.has(*count.free_symbols))
        if len(factors) <= 2 and not any(factor.is_Pow for factor in factors):
            value = call("count_deviance", n, excess, *(*map(lower, factors), ONE)[:2])
        else:
            log_ratio = where(excess / n > -0.5, call("log1p", excess / n), self._log(mean / count))
            value = where(excess < _HIGH * n, n * (excess / n - log_ratio), excess)
        # It is proportional to its counts, so they may shrink where they would overflow.
        if not (scaled := scaling(count, mean)):
            return value
        when_needed = (where(lower(x) < math.inf, 1.0, 0.125) for x in (sp.Add(*scaled), mean))
        shrink = self._pick((scaled, "shrink"), (*when_needed, number(0.5), ONE))
        value = replace(value, {(x := argument(s.name)): shrink * x for s in scaled})
        return value / shrink if shrink.args else 1 / shrink.data[0] * value
