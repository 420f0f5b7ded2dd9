"""Replace each sum of a simple term, and each root, by a symbol with what is known of it.

A claim that holds for all values of those symbols holds for the sums too.
"""

from collections.abc import Iterator
from itertools import count

import sympy as sp

from sharpen_sym.checking.proof.facts import follows, has_value, inside, without_cases
from sharpen_sym.checking.proof.ratio import TooHard
from sharpen_sym.checking.proof.sums.splitting import Splitter
from sharpen_sym.model import written
from sharpen_sym.model.domain import Domain
from sharpen_sym.model.functions.conditions import above, at_least, integer
from sharpen_sym.model.root import Root

_SIGNS = (sp.Gt, sp.Lt, sp.Ge, sp.Le)


def sign_of(expr: sp.Expr, domain: Domain) -> type[sp.Basic] | None:
    """The strongest relation that it certainly has to 0."""
    return next((h for h in _SIGNS if follows(written.build(h, [expr, sp.S.Zero]), domain)), None)


class Reduction:
    """Call it on expressions that share a domain. Raises `TooHard` for what it cannot reduce."""

    def __init__(self, domain: Domain) -> None:
        self.given = domain
        self.meanings: dict[sp.Symbol, sp.Expr] = {}  # in the symbols that came before
        self.sums: dict[sp.Symbol, sp.Sum] = {}  # those of them that are sums of simple terms
        self.facts: list[sp.Basic] = []
        self.signed: list[tuple[sp.Expr, sp.Expr]] = []  # whole sums of one sign, and reduced
        self.bound: set[str] = set()  # the variables of integrals, limits and derivatives
        self.letters: list[sp.Symbol] = []  # the indices as they were written
        self._known: dict[sp.Basic, sp.Symbol] = {}
        self._done: dict[tuple[sp.Basic, Domain], sp.Expr] = {}

    @property
    def domain(self) -> Domain:
        return self.given.given(*self.facts)

    def __call__(self, expr: sp.Basic) -> sp.Basic:
        return self._reduced(expr, self.given)

    def depends_on(self, expr: sp.Basic) -> frozenset[str]:
        """Its free names, with those that our symbols hide."""
        names = written.names(expr)
        hidden = (self.meanings.get(sp.Symbol(name)) for name in names)
        return names.union(*(self.depends_on(each) for each in hidden if each is not None))

    def _reduced(self, node: sp.Basic, here: Domain) -> sp.Basic:
        if not node.has(sp.Sum, sp.Product, Root):
            return node
        if isinstance(node, Root | sp.Sum | sp.Product) and not _is_series(node):
            if (node, here) not in self._done:
                way = self._root if isinstance(node, Root) else self._over_a_range
                self._done[node, here] = way(node, here)
            return self._done[node, here]
        moving = getattr(node, "variables", None) or written.bound_variables(node)
        self.bound |= (names := {str(variable) for variable in moving})
        body = self._reduced(node.args[0], inside(node, here))
        if any(self.depends_on(s) & names for s in body.free_symbols & self.meanings.keys()):
            raise TooHard
        return written.build(node.func, [body, *(self._reduced(x, here) for x in node.args[1:])])

    def _symbol(self, meaning: sp.Expr) -> sp.Symbol:
        symbol = self._known[meaning] = sp.Symbol(f"#{len(self.meanings)}")
        self.meanings[symbol] = meaning
        return symbol

    def _root(self, node: Root, here: Domain) -> sp.Symbol:
        if not here.where_defined:  # There may be no root.
            raise TooHard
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
        here = here.given(*(f for f in self.facts if not self.depends_on(f) & self.bound))
        body = without_cases(body, here)
        if not (here.where_defined or has_value(body, here)):
            raise TooHard
        body = written.evaluated(body)
        splitter = Splitter(lambda part: index.name in self.depends_on(part), here)
        if isinstance(node, sp.Product):
            return self._product(body, over, splitter)
        terms = splitter.terms(body)
        total = sp.Add(*(size * self._sum(term, over, here) for term, size in terms.items()))
        if len(terms) > 1 and self._note_sign(total, body, here):
            self.signed.append((node, total))
        return total

    def _product(self, body: sp.Expr, over: sp.Tuple, splitter: Splitter) -> sp.Expr:
        if not follows(above(body), splitter.domain):
            raise TooHard
        terms = splitter.terms(splitter.logarithm(body)).items()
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
        if not term.has(*self.meanings):  # which might hide the index
            own = {over[0]: _index(*over[1:], written.names(term) - {over[0].name})}
        if (
            meaning := written.build(sp.Sum, [term.xreplace(own), over.xreplace(own)])
        ) not in self._known:
            self.sums[symbol := self._symbol(meaning)] = meaning
            self._note_sign(symbol, term, here)
        return self._known[meaning]

    def _note_sign(self, total: sp.Expr, term: sp.Expr, here: Domain) -> bool:
        if self.depends_on(term) & self.bound:
            return False
        if head := sign_of(term, here.without(*self.bound)):
            self.facts.append(written.build(head, [total, sp.S.Zero]))
        return head is not None

    def termwise(self, gap: sp.Expr) -> Iterator[tuple[sp.Expr, Domain]]:
        """Expressions whose mean over an index is `gap`, which is linear in some of the sums."""
        gap, sums = written.evaluated(gap), [*reversed(self.sums.items())]
        for over in dict.fromkeys(meaning.limits[0] for _, meaning in sums):
            opened: dict[sp.Symbol, sp.Expr] = {}
            for symbol, meaning in sums:
                if meaning.limits[0] == over and not gap.diff(symbol).has(symbol, *opened):
                    opened[symbol] = (over[2] - over[1] + 1) * meaning.function
            yield gap.xreplace(opened), inside(written.build(sp.Sum, [gap, over]), self.domain)


def _index(low: sp.Expr, high: sp.Expr, taken: frozenset[str]) -> sp.Symbol:
    """Equal sums get equal indices, and an index always has the same range."""
    return next(sp.Symbol(name) for k in count() if (name := f"#{k} in {low}..{high}") not in taken)


def _is_series(node: sp.Expr) -> bool:
    return not isinstance(node, Root) and any(limit.has(sp.oo, -sp.oo) for limit in node.limits)


def _exponential(size: sp.Expr, total: sp.Expr) -> sp.Expr:
    """exp(size * total), as a power if the size has a logarithm for a factor."""
    logs = (factor for factor in sp.Mul.make_args(size) if isinstance(factor, sp.log))
    return next((log.args[0] ** (size / log * total) for log in logs), sp.exp(size * total))
