"""Replace each sum of a simple term, and each root, by a symbol with what is known of it.

A claim that holds for all values of those symbols holds for the sums too.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import reduce
from itertools import count

import sympy as sp

from sharpen_sym.catalog.row import above, at_least, integer
from sharpen_sym.checking.proof.bounds import without_elements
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


Sign = type[sp.Basic] | None  # the relation that a value certainly has to 0


def moved_by(node: sp.Basic) -> set[str]:
    """The variables of an integral, a series, a limit or a derivative."""
    if isinstance(node, Root | sp.Sum | sp.Product) and not _is_series(node):
        return set()
    return {*map(str, getattr(node, "variables", written.bound_variables(node)))}


class Reduction:
    """Call it on expressions that share a domain. Raises `TooHard` for what it cannot reduce."""

    def __init__(self, domain: Domain) -> None:
        scalar = (c for c in domain.conditions if not c.has(sp.Sum, sp.Product))
        self.given = replace(domain, conditions=tuple(scalar))
        self.meanings: dict[sp.Symbol, sp.Expr] = {}  # in the symbols that came before
        self.sums: dict[sp.Symbol, sp.Sum] = {}  # those of them that are sums of simple terms
        self.facts: list[sp.Basic] = []
        self.bound: set[str] = set()  # the variables of integrals, limits and derivatives
        self.letters: list[sp.Symbol] = []  # the indices as they were written
        self._known: dict[sp.Basic, sp.Symbol] = {}
        self._done: dict[tuple[sp.Basic, Domain], sp.Expr] = {}

    def __call__(self, expr: sp.Basic) -> sp.Basic:
        return self._reduced(expr, self.given)

    def own(self, expr: sp.Basic) -> list[sp.Symbol]:
        """Those of our symbols that it holds, the oldest first."""
        return [symbol for symbol in self.meanings if symbol.name in written.names(expr)]

    def depends_on(self, expr: sp.Basic) -> frozenset[str]:
        """Its free names, with those that our symbols hide."""
        hidden = (self.depends_on(self.meanings[symbol]) for symbol in self.own(expr))
        return written.names(expr).union(*hidden)

    def is_of_data_alone(self, node: sp.Expr) -> bool:
        """Whether it depends on nothing but data and the lengths of sums."""
        moving = (name for name in written.names(node) if name in self.bound or name[0] == "#")
        return not (parameters_of(node) or any(moving))

    def bearing_on(self, expr: sp.Basic, facts: Iterable[sp.Basic]) -> list[sp.Basic]:
        """The facts that need none of our symbols but the ones in it, since each slows a proof."""
        absent = {symbol.name for symbol in self.meanings} - written.names(expr)
        return [fact for fact in facts if not written.names(fact) & absent]

    def _reduced(self, node: sp.Basic, here: Domain) -> sp.Basic:
        if not node.has(sp.Sum, sp.Product, Root):
            return node
        if isinstance(node, Root | sp.Sum | sp.Product) and not _is_series(node):
            here = self.given if self.is_of_data_alone(node) else here
            if (node, here) not in self._done:
                way = self._root if isinstance(node, Root) else self._over_a_range
                self._done[node, here] = way(node, here)
            return self._done[node, here]
        self.bound |= (names := moved_by(node))
        body = self._reduced(node.args[0], inside(node, here))
        if any(self.depends_on(s) & names for s in self.own(body)):
            raise TooHard
        return written.build(node.func, [body, *(self._reduced(x, here) for x in node.args[1:])])

    def _symbol(self, meaning: sp.Expr) -> sp.Symbol:
        symbol = self._known[meaning] = sp.Symbol(f"#{len(self.meanings)}")
        self.meanings[symbol] = meaning
        return symbol

    def _root(self, node: Root, here: Domain) -> sp.Symbol:
        if not here.where_defined:  # There may be no root.
            raise TooHard
        inner = (r for r in written.nodes(node.function) if isinstance(r, Root))
        free = [r for r in inner if written.names(r) <= written.names(node)]
        node = written.substitute(node, {r: self._reduced(r, here) for r in free})
        if node not in self._known:
            ((x, low, high),), symbol = node.limits, self._symbol(node)
            pairs = (
                pair for pair in [(low, symbol), (symbol, high)] if not {sp.oo, -sp.oo} & {*pair}
            )
            self.facts += [written.build(sp.Lt, [self._reduced(s, here) for s in p]) for p in pairs]
            body = self._reduced(written.substitute(node.function, {x: symbol}), here)
            self.facts.append(sp.Eq(body, 0, evaluate=False))
        return self._known[node]

    def _over_a_range(self, node: sp.Expr, here: Domain) -> sp.Expr:
        body, *inner, (variable, low, high) = node.args
        if not all(follows(c, here) for c in (integer(low), integer(high), at_least(high, low))):
            raise TooHard
        self.letters.append(variable)
        index = _index(low, high, self.depends_on(node))
        over = sp.Tuple(index, low, high)
        body = written.build(node.func, [body, *inner]) if inner else body
        body = written.substitute(body, {variable: index})
        here = inside(written.build(sp.Sum, [body, over]), here)
        body = self._reduced(body, here)
        facts = (fact for fact in self.facts if not self.depends_on(fact) & self.bound)
        here = here.given(*self.bearing_on(body, facts))
        body = without_cases(body, here)
        if not (here.where_defined or has_value(body, here)):
            raise TooHard
        body = written.evaluated(body)
        splitter = Splitter(lambda part: index.name in self.depends_on(part), here)
        if isinstance(node, sp.Product):
            return self._product(body, over, splitter)
        terms = splitter.terms(body)
        total = sp.Add(*(size * self._sum(term, over, here) for term, size in terms.items()))
        worth_a_look = len(terms) > 1 and (not body.is_Add or self.is_of_data_alone(node))
        return self._whole(node, total, self._sign(body, here) if worth_a_look else None)

    def _product(self, body: sp.Expr, over: sp.Tuple, splitter: Splitter) -> sp.Expr:
        if not follows(above(body), splitter.domain):
            raise TooHard
        terms = splitter.terms(logarithm(body, splitter.domain)).items()
        parts = (
            (part, self._sum(term, over, splitter.domain))
            for term, size in terms
            for part in sp.Add.make_args(sp.expand_mul(size) if size.has(sp.log) else size)
        )
        return sp.Mul(*(_exponential(part, total) for part, total in parts))

    def _sum(self, term: sp.Expr, over: sp.Tuple, here: Domain) -> sp.Expr:
        if term == 1:
            return over[2] - over[1] + 1
        own = {}
        if not self.own(term):  # which might hide the index
            own = {over[0]: _index(over[1], over[2], written.names(term) - {over[0].name})}
        if (
            meaning := written.build(sp.Sum, [term.xreplace(own), over.xreplace(own)])
        ) not in self._known:
            self.sums[symbol := self._symbol(meaning)] = meaning
            for level in dict.fromkeys([sp.S.Zero, *_levels(term, here)]):
                if sign := self._sign(term - level, here):
                    self.facts.append(
                        written.build(sign, [symbol, level * self._sum(sp.S.One, over, here)])
                    )
        return self._known[meaning]

    def _whole(self, node: sp.Sum, total: sp.Expr, sign: Sign) -> sp.Expr:
        """What stands for a sum that has come to this total."""
        if sign:
            # n - s > 0 is kept as n > s, which bounds s.
            rest, own = total.as_independent(*self.meanings, as_Add=True)
            sides = [rest, -own] if (-own).is_Symbol else [total, sp.S.Zero]
            self.facts.append(written.build(sign, sides))
        return total

    def _sign(self, term: sp.Expr, here: Domain) -> Sign:
        here = here.without(*self.bound)
        # To fail on a short factor is far quicker than on the whole.
        factors = sorted(sp.Mul.make_args(term), key=sp.count_ops)
        if self.depends_on(term) & self.bound or not all(sign_of(f, here) for f in factors):
            return None
        return sign_of(term, here)

    def termwise(self, gap: sp.Expr) -> Iterator[tuple[sp.Expr, Domain]]:
        """Expressions whose mean over an index is `gap`, which is linear in some of the sums."""
        gap = written.evaluated(self(gap))
        sums = [*reversed(self.sums.items())]
        for over in dict.fromkeys(meaning.limits[0] for _, meaning in sums):
            opened: dict[sp.Symbol, sp.Expr] = {}
            for symbol, meaning in sums:
                if meaning.limits[0] == over and not gap.diff(symbol).has(symbol, *opened):
                    opened[symbol] = (over[2] - over[1] + 1) * meaning.function
            term = gap.xreplace(opened)
            domain = inside(written.build(sp.Sum, [term, over]), self.given)
            yield term, domain.given(*self.bearing_on(term, self.facts))


def _index(low: sp.Expr, high: sp.Expr, taken: frozenset[str]) -> sp.Symbol:
    """Equal sums get equal indices, and an index always has the same range."""
    return next(sp.Symbol(name) for k in count() if (name := f"#{k} in {low}..{high}") not in taken)


def _levels(term: sp.Expr, domain: Domain) -> list[sp.Expr]:
    """The numbers that bound an element of data, as 0 and 1 bound a share."""
    if not isinstance(term, sp.Indexed):
        return []
    (symbol, domain) = without_elements(term, domain)
    return [x for c in domain.conditions if symbol in c.args for x in c.args if x.is_Rational]


def _is_series(node: sp.Expr) -> bool:
    return not isinstance(node, Root) and any(limit.has(sp.oo, -sp.oo) for limit in node.limits)


def _exponential(size: sp.Expr, total: sp.Expr) -> sp.Expr:
    """exp(size * total), as a power if the size has a logarithm for a factor."""
    logs = (factor for factor in sp.Mul.make_args(size) if isinstance(factor, sp.log))
    return next((log.args[0] ** (size / log * total) for log in logs), sp.exp(size * total))
