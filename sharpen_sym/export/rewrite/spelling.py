"""Turn a form into a short program, with a choice at each step that may leave the range of floats.

In place of wide arithmetic there are small remedies: another order of the factors, a sum of
logarithms behind a test, a function that the languages have. One set of choices is a "spelling",
and shortest.py tunes them. To add a remedy, ask `Speller._takes` or `_pick` where it applies.
The functions above `Speller` find the alternative forms, and are cached.

A *form* is a SymPy expression (ir/forms.py), in which `hold` acts as brackets. A *program* is a
graph of float operations, and `lower` makes one with no remedy. *Wide* arithmetic carries values
as m 2^e. For example, the first spelling of log(x y), for positive x and y, is log(x y) where the
product is from 1e-290 to 1e290, and log(x) + log(y) elsewhere. Shorter ones drop a test or both.
"""

import math
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache, reduce
from itertools import combinations, permutations
from random import Random
from typing import TypeVar

import sympy as sp

from sharpen_sym.export.error.space import LARGEST
from sharpen_sym.export.ir import algebra
from sharpen_sym.export.ir.algebra import Sign
from sharpen_sym.export.ir.forms import apply, hold, name_of, operand
from sharpen_sym.export.ir.graph import ONE, Op, argument, call, number, replace, where
from sharpen_sym.export.ir.lowering import is_one_plus, lower, plus
from sharpen_sym.symbolic import written

Factor = tuple[sp.Expr, bool]  # a factor, and whether it divides

_MAX_ORDERS, _MAX_REPEATED = 120, 3
# The function for the logarithm of a sum, by the kinds of its terms.
_LOGARITHMS = {"exp exp": "log_sum_exp", "1 exp": "log1p_exp", "1 -exp": "log1m_exp"}
_cached = lru_cache(maxsize=2_000)
logs = _cached(algebra.logs)


def _without_hold(form: sp.Expr) -> sp.Expr:
    return _without_hold(operand(form)) if name_of(form) == "hold" else form


def _log_argument(log: sp.Expr) -> sp.Expr:
    """Return the x of log(x), or the 1 + x of log1p(x)."""
    return operand(log) + (1 if name_of(log) == "log1p" else 0)


@_cached
def _is_constant(form: sp.Expr) -> bool:
    return not written.names(form)


@_cached
def _split_constant(form: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
    """Split a sum, or else a product, into its constant part and the rest."""
    head = sp.Add if form.is_Add else sp.Mul
    parts = head.make_args(form)
    return head(*filter(_is_constant, parts)), head(*(x for x in parts if not _is_constant(x)))


def _factors(product: sp.Expr) -> Iterator[Factor]:
    """Yield the factors, with a small power as so many repeats of its base."""
    for factor in sp.Mul.make_args(product):
        base, power = factor.args if factor.is_Pow else (factor, sp.S.One)
        if power.is_Rational and power.q <= 2 and abs(power) <= _MAX_REPEATED:
            parts = [base] * int(abs(power))
            if power.q == 2:
                parts.append(sp.sqrt(base))
            yield from ((part, bool(power < 0)) for part in parts)
        else:
            yield factor, False


@_cached
def _factor_orders(product: sp.Expr) -> list[tuple[Factor, ...]]:
    """List orders of the factors, each beginning with one that multiplies if there is one."""
    usual = tuple(sorted(_factors(product), key=_divides))
    others: Iterable[tuple[Factor, ...]]
    if len(usual) < 6:
        others = permutations(usual)
    else:
        rng = Random(0)
        others = (tuple(rng.sample(usual, len(usual))) for _ in range(4 * _MAX_ORDERS))
    orders = dict.fromkeys([usual, *others])
    return [order for order in orders if _divides(order[0]) == _divides(usual[0])][:_MAX_ORDERS]


def _divides(factor: Factor) -> bool:
    _, divides = factor
    return divides


@_cached
def _sorted_by_size(product: sp.Expr) -> sp.Expr | None:
    """Write a b as min(a, b) max(a, b), so that one order suits a product that is symmetric."""
    pair = [factor for factor in sp.Mul.make_args(product) if factor.is_Symbol]
    if len(pair) != 2 or product.xreplace(dict(zip(pair, pair[::-1], strict=True))) != product:
        return None
    return product / sp.Mul(*pair) * apply("fmin", *pair) * apply("fmax", *pair)


@_cached
def _as_square(product: sp.Expr) -> sp.Expr | None:
    """Write (x - m)^2/v as the square of (x - m)/sqrt(v), which is in range for longer."""
    powers = algebra.powers_of(product)
    odd = [(base, power) for base, power in powers if not power.is_even]
    rooted = all(base.is_Symbol and base.is_positive and power.is_odd for base, power in odd)
    if not (rooted and 0 < len(odd) < len(powers)):
        return None
    return hold(sp.Mul(*(base ** (power / 2) for base, power in powers))) ** 2


@_cached
def _to_first_order(product: sp.Expr) -> tuple[sp.Expr, sp.Expr] | None:
    """For a factor log(1 + q) with a product q, return q and the whole with q for that factor."""
    for factor in product.args if product.is_Mul else ():
        if name_of(factor) in ("log", "log1p"):
            small = _without_hold(operand(factor) - (1 if name_of(factor) == "log" else 0))
            if (small.is_Mul or small.is_Pow) and not small.could_extract_minus_sign():
                return small, product / factor * small
    return None


@_cached
def _is_inverted(product: sp.Expr) -> bool:
    """Whether it is one over something, or has its only sum, 1 + q, below the line."""
    sums = [f for f in sp.Mul.make_args(product) if f.as_base_exp()[0].is_Add]
    below = len(sums) == 1 and sums[0].is_Pow and sums[0].exp == -1 and 1 in sums[0].base.args
    return below or (product.is_Pow and product.exp == -1)


@_cached
def _multiply_out(product: sp.Expr) -> sp.Expr | None:
    """Multiply out a product that has exactly one sum among its factors."""
    constant, rest = _split_constant(product)
    sums = [factor for factor in sp.Mul.make_args(rest) if factor.is_Add]
    if len(sums) != 1 or not rest.is_Mul:
        return None
    return constant * hold(sp.Add(*(rest / sums[0] * term for term in sums[0].args)))


@_cached
def _log_of_halves(form: sp.Expr) -> sp.Expr | None:
    """Write log(form) without overflow, for a sum or difference of arguments, or its size."""
    total = _without_hold(operand(form)) if name_of(form) == "abs" else form
    if not (total.is_Add and all(term.is_Symbol or (-term).is_Symbol for term in total.args)):
        return None
    half = apply("hold" if total is form else "abs", sp.Add(*(term / 2 for term in total.args)))
    return apply("log", half) + apply("log", sp.Integer(2))


@_cached
def _as_one_call(form: sp.Expr) -> sp.Expr | None:
    """Write the form by a function that some languages have, and that is short in the others."""
    if name_of(form) in ("log", "log1p"):
        terms = sp.Add.make_args(_log_argument(form))
        kinds = map(_kind, terms)
        bounded = any(name_of(part) == "abs" for part in written.nodes(form))  # as exp(-|x|) is
        if (name := _LOGARITHMS.get(" ".join(kinds))) and not bounded:
            return apply(name, *(operand(t.as_coeff_Mul()[1]) for t in terms if t != 1))
    if form.is_Pow and form.exp == sp.S.Half and form.base.is_Add and len(form.base.args) == 2:
        sides = [_square_root(term) for term in form.base.args]
        return None if None in sides else apply("hypot", *sides)
    return None


def _kind(term: sp.Expr) -> str:
    """Describe a term as the keys of `_LOGARITHMS` do."""
    if term == 1:
        return "1"
    return name_of(term) or "-" + name_of(-term)


def _square_root(square: sp.Expr) -> sp.Expr | None:
    """Return what the form is the square of, but for the sign."""
    constant, rest = _split_constant(square)
    powers = [factor.as_base_exp() for factor in sp.Mul.make_args(rest) if factor != 1]
    if not (constant.is_positive and all(power.is_even for _, power in powers)):
        return None
    return sp.sqrt(constant) * sp.Mul(*(base ** (power / 2) for base, power in powers))


@_cached
def _groupings(gap: sp.Expr) -> list[sp.Expr]:
    """List ways to write a polynomial. As b x - a (1 - x), it is accurate at both ends of x."""
    flat = sp.expand(gap)
    halves = (flat.as_independent(x, as_Add=True) for x in sorted(gap.free_symbols, key=str))
    return list(dict.fromkeys([*(sp.factor(a) + sp.factor(b) for a, b in halves), gap]))


@_cached
def _scaling_symbols(*parts: sp.Expr) -> frozenset[sp.Symbol]:
    """Return arguments that, if doubled, double every part. They include those of the first."""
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
    """Turns forms into programs under one set of choices.

    Each choice has a key, and `chosen` gives the index of the way to take. A choice that it
    lacks takes its first way, the most careful.
    """

    def __init__(self, chosen: Mapping[Hashable, int], sign: Sign) -> None:
        self.ways: dict[Hashable, int] = {}  # how many each choice that came up has
        self._chosen, self._sign = chosen, sign
        self._done: dict[sp.Expr, Op] = {}
        self._gaps: dict[sp.Expr, Op] = {}

    def __call__(self, form: sp.Expr) -> Op:
        if form not in self._done:
            self._done[form] = self._spell(form)
        return self._done[form]

    def _pick(self, key: Hashable, ways: Sequence[T]) -> T:
        """Record a choice between several ways, and return the chosen one."""
        self.ways[key] = len(ways)
        return ways[self._chosen.get(key, 0)]

    def _takes(self, *key: Hashable) -> bool:
        """Record a choice of yes or no, and return the answer. It is yes by default."""
        return self._pick(key, (True, False))

    def _spell(self, form: sp.Expr) -> Op:
        name = name_of(form)
        if not form.args or _is_constant(form) or name in ("floor", "ceil"):
            return lower(form)
        if (whole := _as_one_call(form)) is not None and self._takes(form, "one call"):
            return self(whole)
        if form.is_Add:
            return self._sum(form)
        if form.is_Mul or form.is_Pow:
            return self._guard_underflow(form, self._product(form))
        if name in ("log", "log1p"):
            return self._log(_log_argument(form))
        if name == "deviance":
            return self._deviance(*map(_without_hold, form.args))
        if name == "hold":
            return self(operand(form))
        return call(name, *map(self, form.args)) if name else lower(form)

    def _guard_underflow(self, product: sp.Expr, value: Op) -> Op:
        """Where the q of a factor log(1 + q) would underflow, use the product with q for it."""
        linear = _to_first_order(product)
        if linear is None or value.name == "negative":
            return value
        small, first_order = linear
        if self._sign(small) > 0 and self._takes(product, "first order"):
            return where(self(small) > _LOW, value, self(first_order))
        return value

    def _sum(self, form: sp.Expr) -> Op:
        constant, rest = _split_constant(form)
        terms = sorted(map(self, sp.Add.make_args(rest)), key=lambda op: op.name == "negative")
        if constant != 0:
            terms.insert(1, lower(constant))
        total = reduce(plus, terms)
        # A sum of arguments, such as a + b, may be capped at the largest float.
        if all(term.is_Symbol for term in form.args) and self._takes(form, "capped"):
            return where(total < math.inf, total, LARGEST)
        for term in terms if len(terms) > 2 else ():
            size = term.operand if term.name == "negative" else term
            # A term that overflows decides the sum, which might otherwise be inf - inf.
            if size.name in ("exp", "power") and self._takes(form, "outgrown"):
                total = where(size < math.inf, total, math.inf if size is term else -math.inf)
        return total

    def _product(self, form: sp.Expr) -> Op:
        constant, core = _split_constant(form)
        if constant.is_negative:
            return -self(-form)
        if _factor_orders(core) == [((core, False),)]:  # one factor, such as sqrt(x) or x^y
            if constant != 1:
                return lower(constant) * self(core)
            if core.exp == sp.S.Half:
                return call("sqrt", self(core.base))
            return call("power", self(core.base), self(core.exp))
        if (square := _as_square(core)) is not None and self._takes(core, "as a square"):
            core = square
        if (symmetric := _sorted_by_size(core)) is not None and self._takes(core, "by size"):
            core = symmetric
        steps = self._steps(core)
        first = constant != 1 and self._takes(form, "constant first")
        value = lower(constant) if first else ONE
        for step, divides in steps:
            value = value / step if divides else value * step
        return value if first else lower(constant) * value

    def _steps(self, product: sp.Expr) -> list[tuple[Op, bool]]:
        """Put the factors in order, perhaps paired as quotients, each with whether it divides."""
        order = self._pick((product, "order"), _factor_orders(product))
        if not self._takes(product, "in pairs"):
            return [(self(factor), divides) for factor, divides in order]
        above = [factor for factor, divides in order if not divides]
        below = [factor for factor, divides in order if divides]
        steps = [(self._quotient(*pair), False) for pair in zip(above, below, strict=False)]
        steps += [(self(factor), False) for factor in above[len(below) :]]
        steps += [(self(factor), True) for factor in below[len(above) :]]
        return steps

    def _quotient(self, top: sp.Expr, bottom: sp.Expr) -> Op:
        """Divide, term by term if a sum may overflow where its quotient does not."""
        if name_of(top) == "abs" and self._sign(bottom) > 0:
            return abs(self._quotient(operand(top), bottom))
        gap, scale = self(top), self(bottom)
        plain = gap.name in ("add", "subtract") and all(x.name == "argument" for x in gap.args)
        if plain and self._takes(top, bottom, "term by term"):
            apart = call(gap.name, *(x / scale for x in gap.args))
            return where(abs(gap) < math.inf, gap / scale, apart)
        return gap / scale

    def _log(self, x: sp.Expr) -> Op:
        """Take log(x) directly, as a sum of logarithms, or directly only where x is in range."""
        if _is_inverted(x):
            return -self._log(1 / x)
        near_one = is_one_plus(x)
        name, inner = ("log1p", _without_hold(x - 1)) if near_one else ("log", _without_hold(x))
        if (inner.is_Mul or inner.is_Pow) and not (near_one and self._sign(inner) < 0):
            apart = logs(inner, self._sign)
        else:
            apart = None if near_one else _log_of_halves(inner)
        if apart is None or apart.has(apply("log", x)):
            return call(name, self(inner))
        # "high", "low" and "both" say which ends of the range are tested before `apart` is used.
        # "direct" never uses that sum of logarithms, and "apart" always does.
        ways = ("high", "direct") if near_one else ("both", "high", "low", "direct", "apart")
        if (way := self._pick((x, "guard"), ways)) == "apart":
            return self(apart)
        spread = _multiply_out(inner) if inner.is_Mul else None
        value = self(inner if spread is None or self._takes(x, "factored") else spread)
        if way == "direct":
            return call(name, value)
        tests = {"low": value > _LOW, "high": value < _HIGH}
        tests["both"] = tests["low"] & tests["high"]
        return where(tests[way], call(name, value), self(apart))

    def _deviance(self, count: sp.Expr, gap: sp.Expr, mean: sp.Expr) -> Op:
        """Compute gap - count log(mean/count), where mean = count + gap."""
        # Two counts often have opposite gaps, which then share their steps.
        if (opposite := self._gaps.get(sp.expand(-gap))) is not None:
            excess = -opposite
        else:
            spelling = self._pick((gap, "grouping"), _groupings(gap))
            excess = lower(spelling) if spelling.is_polynomial() else self(spelling)
            self._gaps[sp.expand(gap)] = excess
        n = lower(count)
        factors = sorted(sp.Mul.make_args(mean), key=lambda f: not f.has(*count.free_symbols))
        if len(factors) <= 2 and not any(factor.is_Pow for factor in factors):
            u, v = (*map(lower, factors), ONE)[:2]
            value = call("count_deviance", n, excess, u, v)
        else:
            log_ratio = where(excess / n > -0.5, call("log1p", excess / n), self._log(mean / count))
            value = where(excess < _HIGH * n, n * (excess / n - log_ratio), excess)
        # It is proportional to its counts, so they may shrink where they would overflow.
        if not (scaled := _scaling_symbols(count, mean)):
            return value
        when_needed = (where(lower(x) < math.inf, 1.0, 0.125) for x in (sp.Add(*scaled), mean))
        shrink = self._pick((scaled, "shrink"), (*when_needed, number(0.5), ONE))
        arguments = [argument(symbol.name) for symbol in scaled]
        value = replace(value, {x: shrink * x for x in arguments})
        return value / shrink if shrink.args else 1 / shrink.data[0] * value
