"""Replace finite sums, products and roots by new symbols, with what is known of each.

`Splitter` splits a summand into simple terms, whose coefficients are free of the index. `Reduction`
then gives the sum of each simple term a symbol, named #0, #1 and so on, and records facts such as
its sign. A product is the exponential of a sum. A claim that holds for all values of the new
symbols that meet the facts holds for the sums too.

Take S = Σ (y_i - 1)², for i from 1 to n. Its terms, with their coefficients, are
{1: 1, y_i: -2, y_i²: 1}. `Reduction` returns n - 2·#0 + #1, and records:

    meanings        #0: Σ y_i,  #1: Σ y_i²
    facts           #1 >= 0,  n - 2·#0 + #1 >= 0

`Statistics` goes on to give S a symbol of its own, and solves for #1. It returns #2, with:

    meanings        #0 and #1 as before,  #2: S
    facts           #2 >= 0
    _replacements   #1: #2 - n + 2·#0,  S: #2
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import reduce
from itertools import chain, count

import sympy as sp

from sharpen_sym.catalog.row import above, at_least, integer, nonzero
from sharpen_sym.checking.proof.bounds import element_symbols, without_elements
from sharpen_sym.checking.proof.known_bounds import (
    follows,
    has_value,
    inside,
    sign_of,
    without_cases,
)
from sharpen_sym.checking.proof.ratio import TooHard
from sharpen_sym.numerics.work import spend
from sharpen_sym.symbolic import written
from sharpen_sym.symbolic.domain import Domain
from sharpen_sym.symbolic.nodes import Root
from sharpen_sym.symbolic.sample import parameters_of

Terms = dict[sp.Expr, sp.Expr]  # each term with its coefficient
# Limits on multiplying out. Higher ones split more summands, and take longer.
_MOST_TERMS, _HIGHEST_POWER = 200, 6


def logarithm(expr: sp.Expr, domain: Domain) -> sp.Expr:
    """Return the logarithm of a positive expression, expanded over its products and powers."""
    base, exponent = expr.as_base_exp()
    if expr.is_Mul and all(follows(above(factor), domain) for factor in expr.args):
        return sp.Add(*(logarithm(factor, domain) for factor in expr.args))
    if exponent != 1 and follows(above(base), domain):
        return exponent * logarithm(base, domain)
    if isinstance(expr, sp.Product):
        here = inside(expr, domain)
        if follows(above(expr.function), here):
            return written.build(sp.Sum, [logarithm(expr.function, here), *expr.limits])
    return sp.log(expr)


@dataclass
class Splitter:
    """Splits a summand into terms. Each rule is an identity wherever it has a value."""

    depends_on_index: Callable[[sp.Expr], bool]
    domain: Domain

    def terms(self, expr: sp.Expr) -> Terms:
        """Return the terms that depend on the index, or 1, each with its coefficient."""
        spend(100)
        if not self.depends_on_index(expr):
            return {sp.S.One: expr}
        if expr.is_Add:
            return _collect(pair for part in expr.args for pair in self.terms(part).items())
        if expr.is_Mul:
            return reduce(_times, map(self.terms, expr.args))
        if isinstance(expr, sp.log):
            (argument,) = expr.args
            expanded = logarithm(argument, self.domain)
            if expanded != expr:
                return self.terms(expanded)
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
            powers = [
                b ** (k * term * coefficient) for b, k in pairs for term, coefficient in parts
            ]
        else:
            powers = [base**exponent]
        moving, fixed = sp.sift(powers, self.depends_on_index, binary=True)
        return {_merge_powers(sp.Mul(*moving)): sp.Mul(*fixed)}

    def _is_positive(self, expr: sp.Expr) -> bool:
        return follows(above(expr), self.domain)


def _times(first: Terms, second: Terms) -> Terms:
    if len(first) * len(second) > _MOST_TERMS:
        raise TooHard
    return _collect(
        (_merge_powers(s * t), a * b) for s, a in first.items() for t, b in second.items()
    )


def _merge_powers(term: sp.Expr) -> sp.Expr:
    """Return the product with one power of each base."""
    exponents: Terms = defaultdict(lambda: sp.S.Zero)
    for base, exponent in (factor.as_base_exp() for factor in sp.Mul.make_args(term)):
        exponents[base] += exponent
    return sp.Mul(*(base**exponent for base, exponent in exponents.items()))


def _collect(pairs: Iterable[tuple[sp.Expr, sp.Expr]]) -> Terms:
    found: Terms = defaultdict(lambda: sp.S.Zero)
    for term, coefficient in pairs:
        spend(100)
        found[term] += coefficient
    return {term: coefficient for term, coefficient in found.items() if coefficient != 0}


Sign = type[sp.Basic] | None  # the relation that a value certainly has to 0


def calculus_variables(node: sp.Basic) -> set[str]:
    """Return the variables of an integral, an infinite series, a limit or a derivative."""
    if isinstance(node, Root | sp.Sum | sp.Product) and not _is_series(node):
        return set()
    return {*map(str, getattr(node, "variables", written.bound_variables(node)))}


class Reduction:
    """Call it on expressions that share a domain, to get them in the new symbols.

    Raises `TooHard` for what it cannot reduce. In the methods, `here` is the domain at a node, with
    the ranges of the indices around it.
    """

    def __init__(self, domain: Domain) -> None:
        # Conditions on sums are left out. `Statistics` brings them back, as facts.
        scalar = (c for c in domain.conditions if not c.has(sp.Sum, sp.Product))
        self.given = replace(domain, conditions=tuple(scalar))
        # What each new symbol stands for, in terms of the symbols that came before it.
        self.meanings: dict[sp.Symbol, sp.Expr] = {}
        self.sums: dict[sp.Symbol, sp.Sum] = {}  # those of them that are sums of simple terms
        self.facts: list[sp.Basic] = []  # conditions that the new symbols are known to meet
        self.bound: set[str] = set()  # the variables of integrals, limits and derivatives
        self.index_letters: list[sp.Symbol] = []  # the indices as they were written
        self._symbols: dict[sp.Basic, sp.Symbol] = {}  # the inverse of `meanings`
        # Each reduced sum, product or root. The domain is in the key, as it decides the split.
        self._results: dict[tuple[sp.Basic, Domain], sp.Expr] = {}

    def __call__(self, expr: sp.Basic) -> sp.Basic:
        return self._reduce(expr, self.given)

    def new_symbols_in(self, expr: sp.Basic) -> list[sp.Symbol]:
        """Return the new symbols that it holds, the oldest first."""
        return [symbol for symbol in self.meanings if symbol.name in written.names(expr)]

    def depends_on(self, expr: sp.Basic) -> frozenset[str]:
        """Return its free names, with those that the new symbols hide."""
        hidden = (self.depends_on(self.meanings[symbol]) for symbol in self.new_symbols_in(expr))
        return written.names(expr).union(*hidden)

    def is_of_data_alone(self, node: sp.Expr) -> bool:
        """Whether it depends on nothing but data and the lengths of sums."""
        # A name that starts with "#" is a new symbol, or the index of an enclosing sum.
        moving = (name for name in written.names(node) if name in self.bound or name[0] == "#")
        return not (parameters_of(node) or any(moving))

    def relevant_facts(self, expr: sp.Basic, facts: Iterable[sp.Basic]) -> list[sp.Basic]:
        """Return the facts whose new symbols all occur in it. Any other would slow a proof."""
        absent = {symbol.name for symbol in self.meanings} - written.names(expr)
        return [fact for fact in facts if not written.names(fact) & absent]

    def _reduce(self, node: sp.Basic, here: Domain) -> sp.Basic:
        if not node.has(sp.Sum, sp.Product, Root):
            return node
        if isinstance(node, Root | sp.Sum | sp.Product) and not _is_series(node):
            # For speed: a node of data alone uses no variable that is bound around it. Without
            # their ranges, all its uses share one entry of `_results`.
            here = self.given if self.is_of_data_alone(node) else here
            if (node, here) not in self._results:
                reduce_node = (
                    self._reduce_root if isinstance(node, Root) else self._reduce_sum_or_product
                )
                self._results[node, here] = reduce_node(node, here)
            return self._results[node, here]
        names = calculus_variables(node)
        self.bound |= names
        body, *rest = node.args
        body = self._reduce(body, inside(node, here))
        # A symbol would hide that it depends on the variable of an integral, limit or derivative.
        if any(self.depends_on(s) & names for s in self.new_symbols_in(body)):
            raise TooHard
        return written.build(node.func, [body, *(self._reduce(x, here) for x in rest)])

    def _new_symbol(self, meaning: sp.Expr) -> sp.Symbol:
        symbol = self._symbols[meaning] = sp.Symbol(f"#{len(self.meanings)}")
        self.meanings[symbol] = meaning
        return symbol

    def _reduce_root(self, node: Root, here: Domain) -> sp.Symbol:
        """Return a symbol that is known to lie between the ends, and to solve the equation."""
        if not here.where_defined:  # There may be no root.
            raise TooHard
        inner = (r for r in written.nodes(node.function) if isinstance(r, Root))
        free = [r for r in inner if written.names(r) <= written.names(node)]
        node = written.substitute(node, {r: self._reduce(r, here) for r in free})
        if node not in self._symbols:
            ((x, low, high),) = node.limits
            symbol = self._new_symbol(node)
            pairs = [(low, symbol), (symbol, high)]
            finite = [pair for pair in pairs if not {sp.oo, -sp.oo} & {*pair}]
            self.facts += [
                written.build(sp.Lt, [self._reduce(smaller, here), self._reduce(larger, here)])
                for smaller, larger in finite
            ]
            body = self._reduce(written.substitute(node.function, {x: symbol}), here)
            self.facts.append(sp.Eq(body, 0, evaluate=False))
        return self._symbols[node]

    def _reduce_sum_or_product(self, node: sp.Expr, here: Domain) -> sp.Expr:
        body, *inner, (variable, low, high) = node.args
        # For soundness: there must be high - low + 1 terms. A strict sign needs at least one.
        if not all(follows(c, here) for c in (integer(low), integer(high), at_least(high, low))):
            raise TooHard
        self.index_letters.append(variable)
        index = _index_symbol(low, high, self.depends_on(node))
        over = sp.Tuple(index, low, high)
        body = written.build(node.func, [body, *inner]) if inner else body
        body = written.substitute(body, {variable: index})
        here = inside(written.build(sp.Sum, [body, over]), here)
        body = self._reduce(body, here)
        # For soundness: a fact that depends on the variable of an integral, limit or derivative may
        # hold only inside that node. The second filter, `relevant_facts`, is for speed.
        facts = (fact for fact in self.facts if not self.depends_on(fact) & self.bound)
        here = here.given(*self.relevant_facts(body, facts))
        body = without_cases(body, here)
        # For soundness: evaluating and splitting may cancel a part that has no value.
        if not (here.where_defined or has_value(body, here)):
            raise TooHard
        body = written.evaluated(body)
        splitter = Splitter(lambda part: index.name in self.depends_on(part), here)
        if isinstance(node, sp.Product):
            return self._reduce_product(body, over, splitter)
        terms = splitter.terms(body)
        total = sp.Add(
            *(
                coefficient * self._sum_symbol(term, over, here)
                for term, coefficient in terms.items()
            )
        )
        # The summand may have a sign that its terms lack, as a square has. To skip the check only
        # loses a fact, so this guard is for speed. `_sum_symbol` records the sign of a lone term. A
        # summand that is itself an addition is checked only if the sum is of data alone.
        check_sign = len(terms) > 1 and (not body.is_Add or self.is_of_data_alone(node))
        return self._finish_sum(node, total, self._sign(body, here) if check_sign else None)

    def _reduce_product(self, body: sp.Expr, over: sp.Tuple, splitter: Splitter) -> sp.Expr:
        if not follows(above(body), splitter.domain):
            raise TooHard
        terms = splitter.terms(logarithm(body, splitter.domain)).items()
        parts = (
            (part, self._sum_symbol(term, over, splitter.domain))
            for term, coefficient in terms
            for part in sp.Add.make_args(
                sp.expand_mul(coefficient) if coefficient.has(sp.log) else coefficient
            )
        )
        return sp.Mul(*(_exponential(part, total) for part, total in parts))

    def _sum_symbol(self, term: sp.Expr, over: sp.Tuple, here: Domain) -> sp.Expr:
        """Return the symbol for the sum of a simple term. A new one inherits the term's bounds."""
        index, low, high = over
        if term == 1:
            return high - low + 1
        renaming = {}
        if not self.new_symbols_in(term):  # which might hide the index
            renaming = {index: _index_symbol(low, high, written.names(term) - {index.name})}
        meaning = written.build(sp.Sum, [term.xreplace(renaming), over.xreplace(renaming)])
        if meaning not in self._symbols:
            symbol = self._new_symbol(meaning)
            self.sums[symbol] = meaning
            for level in dict.fromkeys([sp.S.Zero, *_numeric_bounds(term, here)]):
                if sign := self._sign(term - level, here):
                    length = self._sum_symbol(sp.S.One, over, here)
                    self.facts.append(written.build(sign, [symbol, level * length]))
        return self._symbols[meaning]

    def _finish_sum(self, node: sp.Sum, total: sp.Expr, sign: Sign) -> sp.Expr:
        """Record the sign of a sum that has come to this total, and return what stands for it."""
        if sign:
            # n - s > 0 is kept as n > s, which bounds s.
            rest, dependent = total.as_independent(*self.meanings, as_Add=True)
            sides = [rest, -dependent] if (-dependent).is_Symbol else [total, sp.S.Zero]
            self.facts.append(written.build(sign, sides))
        return total

    def _sign(self, term: sp.Expr, here: Domain) -> Sign:
        # For soundness: the sign becomes a fact for the whole claim, so it must not rest on the
        # variable of an integral, limit or derivative.
        here = here.without(*self.bound)
        # To fail on a short factor is far quicker than on the whole.
        factors = sorted(sp.Mul.make_args(term), key=sp.count_ops)
        if self.depends_on(term) & self.bound or not all(sign_of(f, here) for f in factors):
            return None
        return sign_of(term, here)

    def termwise(self, gap: sp.Expr) -> Iterator[tuple[sp.Expr, Domain]]:
        """Yield expressions whose mean over an index is `gap`, each with its domain.

        A sum in which the gap is linear is replaced by its length times its summand.
        """
        gap = written.evaluated(self(gap))
        sums = [*reversed(self.sums.items())]
        for over in dict.fromkeys(meaning.limits[0] for _, meaning in sums):
            _, low, high = over
            summands: dict[sp.Symbol, sp.Expr] = {}
            for symbol, meaning in sums:
                if meaning.limits[0] == over and not gap.diff(symbol).has(symbol, *summands):
                    summands[symbol] = (high - low + 1) * meaning.function
            term = gap.xreplace(summands)
            domain = inside(written.build(sp.Sum, [term, over]), self.given)
            yield term, domain.given(*self.relevant_facts(term, self.facts))


def _index_symbol(low: sp.Expr, high: sp.Expr, taken: frozenset[str]) -> sp.Symbol:
    """Name an index so that equal sums get equal indices, and each name has one range."""
    names = (f"#{k} in {low}..{high}" for k in count())
    return sp.Symbol(next(name for name in names if name not in taken))


def _numeric_bounds(term: sp.Expr, domain: Domain) -> list[sp.Expr]:
    """Return the numbers that bound an element of data, as 0 and 1 bound a proportion."""
    if not isinstance(term, sp.Indexed):
        return []
    symbol, domain = without_elements(term, domain)
    return [x for c in domain.conditions if symbol in c.args for x in c.args if x.is_Rational]


def _is_series(node: sp.Expr) -> bool:
    return not isinstance(node, Root) and any(limit.has(sp.oo, -sp.oo) for limit in node.limits)


def _exponential(coefficient: sp.Expr, total: sp.Expr) -> sp.Expr:
    """Return exp(coefficient * total), as a power if the coefficient has a factor ln(base)."""
    for factor in sp.Mul.make_args(coefficient):
        if isinstance(factor, sp.log):
            (base,) = factor.args
            return base ** (coefficient / factor * total)
    return sp.exp(coefficient * total)


# Change variables from the sums of simple terms to the statistics that a claim speaks of.
#
# With s = Σ(y - ȳ)², the sum Σy² becomes s + nȳ², in which the sign of s can be seen.


class Statistics(Reduction):
    """A reduction of one expression. The results, in plain symbols, are `expr` and `domain`.

    `named` gives the body of each of the author's statistics, by its *folded name*: the one node
    that shows a definition's name, such as ȳ, in place of its body (see `symbolic.definition`).

    A *moving variable* is one that the caller will solve for (`moving`), or the variable of a
    derivative, integral, limit or series in `expr`. A new symbol would look constant in it. So no
    statistic that depends on one gets a symbol, unless it is a sum that cannot be split from it.
    """

    def __init__(
        self,
        expr: sp.Basic,
        domain: Domain,
        named: Mapping[sp.Expr, sp.Expr] = {},
        moving: Iterable[str] = (),
    ) -> None:
        super().__init__(domain)
        # Each old symbol that was solved for, and each statistic, in the symbols that remain.
        self._replacements: dict[sp.Expr, sp.Expr] = {}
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
