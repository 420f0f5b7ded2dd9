"""Small measures of terms, by which the sides of a step are compared with each other."""

from collections import Counter
from collections.abc import Iterable, Iterator

from sharpen_sym.expr import terms as t
from sharpen_sym.expr.terms import Sym, Term
from sharpen_sym.syntax import tree as s

# Two formulas with so many symbols and numbers are not one slip apart by chance.
_LONG = 6


def leaves(node: s.Node) -> int:
    """Count its letters and numbers."""
    return sum(isinstance(part, s.Letter | s.Name | s.Number) for part in node.walk())


def is_long(node: s.Node) -> bool:
    return leaves(node) >= _LONG


def atoms(term: Term) -> frozenset[object]:
    """Return the quantities that words could give a special value to.

    β₀ and β₁ are two of them, but x_i and x_j are one.
    """
    found: set[object] = set()
    for part in term.walk():
        if isinstance(part, Sym | t.Opaque):
            found.add(part if any(type(index) is t.Const for index in part.args) else part.stem)
        elif isinstance(part, t.Covariance) or part is t.PI:
            found.add(part)
    bound = {part.variable.stem for part in term.walk() if isinstance(part, t.Binder)}
    return frozenset(found - (bound - {each.stem for each in t.free(term)}))


def operators(term: Term) -> int:
    """Count its sums, integrals, means, derivatives, determinants and traces."""
    kinds = t.Binder | t.Mean | t.Derivative
    return sum(isinstance(part, kinds) or part.name in ("det", "trace") for part in term.walk())


def flat(term: Term) -> Term:
    """Return it without the brackets and dots that do not change it."""

    def joined(part: Term) -> Term:
        if not isinstance(part, t.Plus | t.Times):
            return part
        return type(part)(*_operands(part, type(part)))

    return term.rewritten(joined)


def ordered(term: Term) -> object:
    """A key that is the same for terms that differ only in the order of sums and products."""
    if isinstance(term, t.Plus | t.Times):
        return type(term), frozenset(Counter(map(ordered, _operands(term, type(term)))).items())
    return type(term), term.name, term.stem, tuple(map(ordered, term.args))


def is_idle(term: Term) -> bool:
    """Whether a part cancels, as x - x, x + 0, x/x and A ∪ A do, or a sum ignores its index."""
    if isinstance(term, t.Quotient):
        top, bottom = ({*_operands(arg, t.Times)} for arg in term.args)
        return not top.isdisjoint({t.ZERO, *bottom})
    if isinstance(term, t.Density):
        # A `Slot` starts with its variable, and an event with what it is about.
        variables = [slot.args[0] for slot in (*term.outcome.args, *term.given.args)]
        return len(set(variables)) < len(variables)
    if isinstance(term, t.Ranged | t.Integral):
        return term.variable not in term.body.walk() and term.body.has(Sym)
    if isinstance(term, t.Power):
        return t.ONE in (term.base, term.exponent)
    if isinstance(term, t.Times):
        events = [arg for arg in term.args if any(part.name == "occurs" for part in arg.walk())]
        return t.ZERO in term.args or t.ONE in term.args or len({*events}) < len(events)
    terms = set(_operands(term, t.Plus))
    adds_zero = isinstance(term, t.Plus) and t.ZERO in terms
    return adds_zero or any(t.negated(each) in terms for each in terms)


def idleness(term: Term) -> int:
    """Count the parts that cancel."""
    return sum(map(is_idle, term.walk()))


def is_vaguer_than(term: Term, other: Term) -> bool:
    """Whether it has another O(·), or more parts that are not evaluated. Those can fix anything."""

    def orders(each: Term) -> list[Term]:
        return [part for part in each.walk() if part.name == "order"]

    def count_opaque(each: Term) -> int:
        return sum(type(part) is t.Opaque for part in each.walk())

    return orders(term) != orders(other) or count_opaque(term) > count_opaque(other)


def moment_bodies(parts: Iterable[Term]) -> Iterator[Term]:
    """Yield the X of each E(X) among the parts, and the X and the Y of each Cov(X, Y)."""
    for part in parts:
        if isinstance(part, t.Mean):
            yield part.body
        elif isinstance(part, t.Covariance):
            yield part.left
            yield part.right


def is_variance(term: Term) -> bool:
    return isinstance(term, t.Covariance) and term.left is term.right


def has_covariance(term: Term) -> bool:
    """Whether it has the covariance of two different terms."""
    return any(isinstance(part, t.Covariance) and not is_variance(part) for part in term.walk())


def summands(term: Term) -> set[Term]:
    return {*_operands(term, t.Plus)} - {t.ZERO}


def _operands(term: Term, kind: type[Term]) -> list[Term]:
    """List the operands of a nested sum or product, as `kind` says."""
    if type(term) is not kind:
        return [term]
    return [part for arg in term.args for part in _operands(arg, kind)]
