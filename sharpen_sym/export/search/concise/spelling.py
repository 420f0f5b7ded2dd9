"""Turn a form into a program, with a choice at each step that may leave the range of floats.

In place of wide arithmetic there are small remedies: another order of the factors, a sum of
logarithms behind a test, a function that the languages have.
"""

import math
import operator
from collections.abc import Hashable, Mapping, Sequence
from functools import reduce
from typing import TypeVar

import sympy as sp

from sharpen_sym.export.accuracy.space import LARGEST
from sharpen_sym.export.program.algebra import Sign
from sharpen_sym.export.program.forms import apply, name_of
from sharpen_sym.export.program.graph import ONE, Op, argument, call, number, replace, where
from sharpen_sym.export.program.lowering import lower, plus
from sharpen_sym.export.search.concise import anatomy
from sharpen_sym.export.search.concise.anatomy import constant_and_rest, unheld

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
        if not form.args or anatomy.is_constant(form) or name in ("floor", "ceil"):
            return lower(form)
        if (whole := anatomy.as_one_call(form)) is not None and self._takes(form, "one call"):
            return self(whole)
        if form.is_Add:
            return self._sum(form)
        if form.is_Mul or form.is_Pow:
            value, linear = self._product(form), anatomy.to_first_order(form)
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
        if anatomy.orders(core) == [((core, False),)]:
            if constant != 1:
                return lower(constant) * self(core)
            if core.exp == sp.S.Half:
                return call("sqrt", self(core.base))
            return call("power", self(core.base), self(core.exp))
        if (square := anatomy.as_square(core)) is not None and self._takes(core, "as a square"):
            core = square
        if (symmetric := anatomy.by_size(core)) is not None and self._takes(core, "by size"):
            core = symmetric
        order = self._pick((core, "order"), anatomy.orders(core))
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
        if anatomy.is_inverted(x):
            return -self._log(1 / x)
        near_one = x.is_Add and x.args[0] is sp.S.One
        name, inner = ("log1p", unheld(x - 1)) if near_one else ("log", unheld(x))
        if (inner.is_Mul or inner.is_Pow) and not (near_one and self._sign(inner) < 0):
            apart = anatomy.logs(inner, self._sign)
        else:
            apart = None if near_one else anatomy.log_of_halves(inner)
        if apart is None or apart.has(apply("log", x)):
            return call(name, self(inner))
        ways = ("high", "direct") if near_one else ("both", "high", "low", "direct", "apart")
        if (way := self._pick((x, "guard"), ways)) == "apart":
            return self(apart)
        spread = anatomy.multiplied_out(inner) if inner.is_Mul else None
        value = self(inner if spread is None or self._takes(x, "factored") else spread)
        if way == "direct":
            return call(name, value)
        tests = [value > _LOW] * (way != "high") + [value < _HIGH] * (way != "low")
        return where(reduce(operator.and_, tests), call(name, value), self(apart))

    def _deviance(self, count: sp.Expr, gap: sp.Expr, mean: sp.Expr) -> Op:
        """gap - count log(mean/count), where mean = count + gap."""
        if (opposite := self._gaps.get(sp.expand(-gap))) is None:
            spelling = self._pick((gap, "grouping"), anatomy.groupings(gap))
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
        if not (scaled := anatomy.scaling(count, mean)):
            return value
        when_needed = (where(lower(x) < math.inf, 1.0, 0.125) for x in (sp.Add(*scaled), mean))
        shrink = self._pick((scaled, "shrink"), (*when_needed, number(0.5), ONE))
        value = replace(value, {(x := argument(s.name)): shrink * x for s in scaled})
        return value / shrink if shrink.args else 1 / shrink.data[0] * value
