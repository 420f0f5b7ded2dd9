"""How alike two terms are: in what they are about, and in how they are written."""

from collections import Counter

from sharpen_sym.expr import terms as t
from sharpen_sym.expr.terms import Sym, Term
from sharpen_sym.syntax import tree as s

# Two formulas with so many symbols and numbers are not one slip apart by chance.
_LONG = 6


def leaves(node: s.Node) -> int:
    return sum(isinstance(part, s.Letter | s.Number) for part in node.walk())


def is_long(node: s.Node) -> bool:
    return leaves(node) >= _LONG


def atoms(term: Term) -> frozenset[object]:
    """What words could give a special value to. β₀ and β₁ are two, as x_i and x_j are not."""
    found: set[object] = set()
    for part in term.walk():
        if isinstance(part, Sym | t.Opaque):
            found.add(part if any(type(index) is t.Const for index in part.args) else part.stem)
        elif isinstance(part, t.Covariance) or part is t.PI:
            found.add(part)
    bound = {part.variable.stem for part in term.walk() if isinstance(part, t.Binder)}
    return frozenset(found - (bound - {each.stem for each in t.free(term)}))


def operators(term: Term) -> int:
    """How many sums, integrals, means, derivatives and determinants it has."""
    kinds = t.Binder | t.Mean | t.Derivative
    return sum(isinstance(part, kinds) or part.name in ("det", "trace") for part in term.walk())


def flat(term: Term) -> Term:
    """Without the brackets and dots that do not change it."""

    def joined(part: Term) -> Term:
        if not isinstance(part, t.Plus | t.Times):
            return part
        return type(part)(*_flat(part, type(part)))

    return term.rewritten(joined)


def ordered(term: Term) -> object:
    """A key that is the same for terms that differ only in the order of sums and products."""
    if isinstance(term, t.Plus | t.Times):
        return type(term), frozenset(Counter(map(ordered, _flat(term, type(term)))).items())
    return type(term), term.name, term.stem, tuple(map(ordered, term.args))


def is_idle(term: Term) -> bool:
    """Whether a part cancels, as x - x, x/x and A ∪ A do, or a sum ignores its index."""
    if isinstance(term, t.Quotient):
        top, bottom = ({*_flat(arg, t.Times)} for arg in term.args)
        return not top.isdisjoint({t.ZERO, *bottom})
    if isinstance(term, t.Density):
        variables = [slot.args[0] for slots in term.args[1:] for slot in slots.args]
        return len(set(variables)) < len(variables)
    if isinstance(term, t.Ranged | t.Integral):
        return term.variable not in term.body.walk() and term.body.has(Sym)
    if isinstance(term, t.Power):
        return term.args[1] is t.ONE or term.args[0] is t.ONE
    if isinstance(term, t.Times):
        events = [arg for arg in term.args if any(part.name == "occurs" for part in arg.walk())]
        return t.ZERO in term.args or t.ONE in term.args or len({*events}) < len(events)
    terms = set(_flat(term, t.Plus))
    return any(t.negated(each) in terms for each in terms)


def idleness(term: Term) -> int:
    return sum(map(is_idle, term.walk()))


def is_vaguer_than(term: Term, other: Term) -> bool:
    """Another O(·), or one more part that is not evaluated, could mend anything."""
    orders = [[part for part in each.walk() if part.name == "order"] for each in (term, other)]
    blobs = [sum(type(part) is t.Opaque for part in each.walk()) for each in (term, other)]
    return orders[0] != orders[1] or blobs[0] > blobs[1]


def summands(term: Term) -> set[Term]:
    return {*_flat(term, t.Plus)} - {t.ZERO}


def _flat(term: Term, kind: type[Term]) -> list[Term]:
    return (
        [part for arg in term.args for part in _flat(arg, kind)] if type(term) is kind else [term]
    )
