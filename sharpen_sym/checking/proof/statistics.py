"""Change variables from the sums of simple terms to the statistics that a claim speaks of.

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
from sharpen_sym.checking.proof.sums import Reduction, Sign, calculus_variables
from sharpen_sym.symbolic import written
from sharpen_sym.symbolic.domain import Domain


class Statistics(Reduction):
    """A reduction of one expression. The results, in plain symbols, are `expr` and `domain`.

    `named` gives the body of each of the author's statistics, by its folded name. No statistic
    hides a `moving` variable, unless it is a sum that cannot be split from it.
    """

    def __init__(
        self,
        expr: sp.Basic,
        domain: Domain,
        named: Mapping[sp.Expr, sp.Expr] = {},
        moving: Iterable[str] = (),
    ) -> None:
        super().__init__(domain)
        self._replacements: dict[sp.Expr, sp.Expr] = {}  # of old symbols and statistics
        self._named_symbols: set[sp.Symbol] = set()  # these are never replaced
        self._moving = {
            *moving,
            *(v for node in written.nodes(expr) for v in calculus_variables(node)),
        }
        for name, body in named.items():
            with suppress(TooHard):
                self._named_symbols.add(self._change_variable(name, self(body)))
        for condition in domain.conditions:
            if condition.is_Relational and condition not in self.given.conditions:
                with suppress(TooHard):
                    sides = [self._change_variable(side, self(side)) for side in condition.args]
                    self.facts.append(written.build(condition.func, sides))
        reduced = self._in_new_terms(self(expr))
        self.expr, self.domain = without_elements(reduced, self._domain_of(reduced))
        self._elements = {symbol: element for element, symbol in element_symbols(reduced).items()}

    def _reduce(self, node: sp.Basic, here: Domain) -> sp.Basic:
        known = self._replacements.get(node)
        return self._in_new_terms(super()._reduce(node, here) if known is None else known)

    def _finish_sum(self, node: sp.Sum, total: sp.Expr, sign: Sign) -> sp.Expr:
        if sign and self.is_of_data_alone(node) and len(self.new_symbols_in(total)) > 1:
            total = self._change_variable(node, total, sign)
        return super()._finish_sum(node, total, sign)

    def _change_variable(self, meaning: sp.Expr, reduced: sp.Expr, sign: Sign = None) -> sp.Expr:
        """Give a statistic a symbol, in place of an old symbol that it can be solved for.

        Returns the new symbol, or `reduced` if there is no such old one.
        """
        reduced = self._in_new_terms(reduced)
        if self.depends_on(reduced) & self._moving or reduced in self._named_symbols:
            return reduced
        domain, value = self._domain_of(reduced), written.evaluated(reduced)
        for old in reversed(
            [s for s in self.new_symbols_in(value) if s not in self._named_symbols]
        ):
            # The statistic must be linear in the old symbol: coefficient * old + rest.
            coefficient = sp.factor(value.diff(old))
            if coefficient.has(old):
                continue
            rest = sp.factor(value.xreplace({old: sp.S.Zero}))
            has_values = domain.where_defined or has_value(
                written.add(reduced, coefficient, rest), domain
            )
            if has_values and follows(nonzero(coefficient), domain):
                new = self._new_symbol(meaning)
                sign = sign or sign_of(reduced, domain)
                if sign:
                    self.facts.append(written.build(sign, [new, sp.S.Zero]))
                if sign and (
                    rest == 0 or self.new_symbols_in(rest)
                ):  # The old sign now says little.
                    self.facts = [fact for fact in self.facts if fact.args != (old, 0)]
                solved = {old: (new - rest) / coefficient}
                self._replacements = {k: x.xreplace(solved) for k, x in self._replacements.items()}
                self._replacements |= solved | {meaning: new}
                return new
        return reduced

    def _in_new_terms(self, expr: sp.Basic) -> sp.Basic:
        return written.substitute(
            expr, {s: x for s, x in self._replacements.items() if s.is_Symbol}
        )

    def _domain_of(self, expr: sp.Basic) -> Domain:
        return self.given.given(*self.relevant_facts(expr, map(self._in_new_terms, self.facts)))

    def hides(self, name: str) -> bool:
        """Whether a symbol of `expr` stands for something that changes with this variable."""
        return any(name in self.depends_on(symbol) for symbol in self.new_symbols_in(self.expr))

    def restored(self, expr: sp.Expr) -> sp.Expr:
        """Return the expression with each new symbol replaced by what it stands for."""
        changes = {
            s: self._with_readable_index(self.restored(self.meanings[s]))
            for s in self.new_symbols_in(expr)
        }
        return expr.xreplace(changes | self._elements)

    def _with_readable_index(self, node: sp.Expr) -> sp.Expr:
        """Return the sum over an index that the author might have chosen."""
        if not isinstance(node, sp.Sum):
            return node
        index, *ends = node.limits[0]
        if not index.name.startswith("#"):
            return node
        spare = (sp.Symbol(f"i_{k}") for k in count(1))
        letter = next(x for x in chain(self.index_letters, spare) if not node.has(x))
        return sp.Sum(node.function.xreplace({index: letter}), (letter, *ends))
