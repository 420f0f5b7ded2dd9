"""Trade the sums of simple terms for the statistics that a claim or an author speaks of.

With s = Σ(y - ȳ)², the sum Σy² becomes s + nȳ², in which the sign of s can be seen.
"""

from collections.abc import Iterable, Mapping
from itertools import chain

import sympy as sp

from sharpen_sym.checking.proof.elements import element_symbols, without_elements
from sharpen_sym.checking.proof.facts import follows, has_value
from sharpen_sym.checking.proof.ratio import TooHard
from sharpen_sym.checking.proof.sums.reduction import Reduction, sign_of
from sharpen_sym.model import written
from sharpen_sym.model.domain import Domain
from sharpen_sym.model.functions.conditions import nonzero


class Statistics:
    """`expr` and `domain` in plain symbols. `named` are statistics, each under its folded name.

    No statistic hides the `moving` variables, unless it is a sum that cannot be split from them.
    """

    def __init__(
        self,
        expr: sp.Basic,
        domain: Domain,
        named: Mapping[sp.Expr, sp.Expr] = {},
        moving: Iterable[str] = (),
    ) -> None:
        overall, scalar = sp.sift(domain.conditions, lambda c: c.has(sp.Sum, sp.Product), True)
        self.reduction = reduce = Reduction(
            Domain(tuple(scalar), domain.integers, domain.where_defined)
        )
        self.meanings = reduce.meanings
        self._traded: dict[sp.Symbol, sp.Expr] = {}
        offers = [*self._reducible(named.items())]
        for condition in overall:
            sides = dict(self._reducible((side, side) for side in condition.args))
            if condition.is_Relational and len(sides) == 2:
                reduce.facts.append(written.build(condition.func, sides.values()))
                offers += sides.items()
        self.untraded = reduce(expr)
        lengths = {n for m in reduce.sums.values() for n in written.names(sp.Tuple(*m.limits))}
        offers += [pair for pair in reduce.signed if written.names(pair[0]) <= lengths]
        self._tradable = list(self.meanings)
        for meaning, value in offers:
            if not reduce.depends_on(value) & {*moving, *reduce.bound}:
                self._trade(meaning, value)
        self.expr, self.domain = without_elements(self._in_new_terms(self.untraded), self._domain())
        self._elements = {s: e for e, s in element_symbols(self.untraded).items()}

    def _reducible(
        self, pairs: Iterable[tuple[sp.Expr, sp.Expr]]
    ) -> Iterable[tuple[sp.Expr, sp.Expr]]:
        for meaning, value in pairs:
            try:
                yield meaning, self.reduction(value)
            except TooHard:
                continue

    def _trade(self, meaning: sp.Expr, reduced: sp.Expr) -> None:
        """Solve the statistic for the newest of the sums, if it is linear in that."""
        domain, value = self._domain(), written.evaluated(self._in_new_terms(reduced))
        for old in filter(value.has, reversed(self._tradable)):
            slope, rest = sp.cancel(value.diff(old)), value.xreplace({old: sp.S.Zero})
            sound = domain.where_defined or has_value(sp.Add(slope, rest, evaluate=False), domain)
            if slope.has(old) or not (sound and follows(nonzero(slope), domain)):
                continue
            new = sp.Symbol(f"#{len(self.meanings)}")
            self.meanings[new] = meaning
            if head := sign_of(self._in_new_terms(reduced), domain):
                self.reduction.facts.append(written.build(head, [new, sp.S.Zero]))
            solved = {old: sp.expand_mul((new - rest) / slope)}
            self._traded = {s: x.xreplace(solved) for s, x in self._traded.items()} | solved
            self._traded[reduced] = new
            return

    def _in_new_terms(self, expr: sp.Basic) -> sp.Basic:
        return written.substitute(expr, self._traded)

    def _domain(self) -> Domain:
        domain = self.reduction.domain
        conditions = dict.fromkeys(map(self._in_new_terms, domain.conditions))
        return Domain(tuple(conditions), domain.integers, domain.where_defined)

    def hides(self, name: str) -> bool:
        """Whether a symbol of `expr` stands for something that changes with this variable."""
        own = self.expr.free_symbols & self.meanings.keys()
        return any(name in self.reduction.depends_on(symbol) for symbol in own)

    def restored(self, expr: sp.Expr) -> sp.Expr:
        """The expression with what each of our symbols stands for."""
        changes = {
            s: self._with_letters(self.restored(self.meanings[s]))
            for s in expr.free_symbols & self.meanings.keys()
        }
        return expr.xreplace(changes | self._elements)

    def _with_letters(self, node: sp.Expr) -> sp.Expr:
        """Each sum over an index that the author might have chosen."""
        if not isinstance(node, sp.Sum) or not (index := node.variables[0]).name.startswith("#"):
            return node
        spare = map(sp.Symbol, "ijklm")
        letter = next(
            x for x in chain(self.reduction.letters, spare, [sp.Dummy("i")]) if not node.has(x)
        )
        return sp.Sum(node.function.xreplace({index: letter}), (letter, *node.limits[0][1:]))
