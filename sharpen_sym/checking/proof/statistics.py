"""Trade the sums of simple terms for the statistics that a claim or an author speaks of.

With s = Σ(y - ȳ)², the sum Σy² becomes s + nȳ², in which the sign of s can be seen.
"""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from itertools import chain, count

import sympy as sp

from sharpen_sym.catalog.row import nonzero
from sharpen_sym.checking.proof.bounds import element_symbols, without_elements
from sharpen_sym.checking.proof.known_bounds import follows, has_value, sign_of
from sharpen_sym.checking.proof.ratio import TooHard
from sharpen_sym.checking.proof.sums import Reduction, Sign, moved_by
from sharpen_sym.symbolic import written
from sharpen_sym.symbolic.domain import Domain


class Statistics(Reduction):
    """`expr` and `domain` in plain symbols. `named` are statistics, each under its folded name.

    No statistic hides a `moving` variable, unless it is a sum that cannot be split from it.
    """

    def __init__(
        self,
        expr: sp.Basic,
        domain: Domain,
        named: Mapping[sp.Expr, sp.Expr] = {},
        moving: Iterable[str] = (),
    ) -> None:
        super().__init__(domain)
        self._traded: dict[sp.Expr, sp.Expr] = {}
        self._kept: set[sp.Symbol] = set()
        self._moving = {*moving, *(v for node in written.nodes(expr) for v in moved_by(node))}
        for name, body in named.items():
            with suppress(TooHard):
                self._kept.add(self._trade(name, self(body)))
        for condition in domain.conditions:
            if condition.is_Relational and condition not in self.given.conditions:
                with suppress(TooHard):
                    sides = [self._trade(side, self(side)) for side in condition.args]
                    self.facts.append(written.build(condition.func, sides))
        reduced = self._in_new_terms(self(expr))
        self.expr, self.domain = without_elements(reduced, self._domain_of(reduced))
        self._elements = {symbol: element for element, symbol in element_symbols(reduced).items()}

    def _reduced(self, node: sp.Basic, here: Domain) -> sp.Basic:
        known = self._traded.get(node)
        return self._in_new_terms(super()._reduced(node, here) if known is None else known)

    def _whole(self, node: sp.Sum, total: sp.Expr, sign: Sign) -> sp.Expr:
        if sign and self.is_of_data_alone(node) and len(self.own(total)) > 1:
            total = self._trade(node, total, sign)
        return super()._whole(node, total, sign)

    def _trade(self, meaning: sp.Expr, reduced: sp.Expr, sign: Sign = None) -> sp.Expr:
        """A new symbol, if the statistic can be solved for one of the old; else `reduced`."""
        reduced = self._in_new_terms(reduced)
        if self.depends_on(reduced) & self._moving or reduced in self._kept:
            return reduced
        domain, value = self._domain_of(reduced), written.evaluated(reduced)
        for old in reversed([s for s in self.own(value) if s not in self._kept]):
            if (slope := sp.factor(value.diff(old))).has(old):
                continue
            rest = sp.factor(value.xreplace({old: sp.S.Zero}))
            sound = domain.where_defined or has_value(written.add(reduced, slope, rest), domain)
            if sound and follows(nonzero(slope), domain):
                new = self._symbol(meaning)
                if sign := sign or sign_of(reduced, domain):
                    self.facts.append(written.build(sign, [new, sp.S.Zero]))
                if sign and (rest == 0 or self.own(rest)):  # The old sign now says little.
                    self.facts = [fact for fact in self.facts if fact.args != (old, 0)]
                solved = {old: (new - rest) / slope}
                self._traded = {k: x.xreplace(solved) for k, x in self._traded.items()}
                self._traded |= solved | {meaning: new}
                return new
        return reduced

    def _in_new_terms(self, expr: sp.Basic) -> sp.Basic:
        return written.substitute(expr, {s: x for s, x in self._traded.items() if s.is_Symbol})

    def _domain_of(self, expr: sp.Basic) -> Domain:
        return self.given.given(*self.bearing_on(expr, map(self._in_new_terms, self.facts)))

    def hides(self, name: str) -> bool:
        """Whether a symbol of `expr` stands for something that changes with this variable."""
        return any(name in self.depends_on(symbol) for symbol in self.own(self.expr))

    def restored(self, expr: sp.Expr) -> sp.Expr:
        """The expression with what each of our symbols stands for."""
        changes = {s: self._with_a_letter(self.restored(self.meanings[s])) for s in self.own(expr)}
        return expr.xreplace(changes | self._elements)

    def _with_a_letter(self, node: sp.Expr) -> sp.Expr:
        """The sum over an index that the author might have chosen."""
        if not isinstance(node, sp.Sum) or not (index := node.variables[0]).name.startswith("#"):
            return node
        spare = (sp.Symbol(f"i_{k}") for k in count(1))
        letter = next(x for x in chain(self.letters, spare) if not node.has(x))
        return sp.Sum(node.function.xreplace({index: letter}), (letter, *node.limits[0][1:]))
