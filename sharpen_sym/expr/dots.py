"""Runs that are written with dots, such as `x_1 + x_2 + … + x_n`."""

from collections.abc import Sequence

from sharpen_sym.expr import terms as t
from sharpen_sym.expr.terms import ONE, Const, Opaque, Plus, Ranged, Term, letter, minus

DOTS = Opaque(name="…")


def _is_apart(one: Term, other: Term) -> bool:
    """Whether they differ as wholes, as n - 1 and n - 2 do."""
    is_shifted = _step(one, other) is not None
    return is_shifted or len(one.args) != len(other.args) or one.having(*other.args) is not other


def _differences(one: Term, other: Term) -> set[tuple[Term, Term]]:
    if one is other:
        return set()
    if _is_apart(one, other):
        return {(one, other)}
    return set().union(*map(_differences, one.args, other.args))


def _pattern(one: Term, other: Term, index: Term) -> Term:
    if one is other:
        return one
    if _is_apart(one, other):
        return index
    return one.having(*(_pattern(a, b, index) for a, b in zip(one.args, other.args, strict=True)))


def _offset(term: Term) -> tuple[tuple[Term, ...], int]:
    """Its other terms, and the whole number that is added to them."""
    terms = term.args if isinstance(term, Plus) else (term,)
    numbers = [each for each in terms if type(each) is Const and each.name.lstrip("-").isdecimal()]
    others = tuple(each for each in terms if each not in numbers)
    return others, sum(int(each.name) for each in numbers)


def _step(earlier: Term, later: Term) -> int | None:
    (others, start), (same, end) = _offset(earlier), _offset(later)
    return end - start if others == same else None


def filled(
    parts: Sequence[Term], kind: str, index: str = "κ′", usual: Term | None = None
) -> list[Term] | None:
    """The parts, with the dots and their two neighbours as one run. None if that is unclear."""
    if DOTS not in parts:
        return list(parts)
    at = parts.index(DOTS)
    if not 0 < at < len(parts) - 1 or parts.count(DOTS) > 1:
        return None
    before, after = parts[at - 1], parts[at + 1]
    if before is after and usual is not None:  # as in a row of ones, above a row of data
        return [
            *parts[: at - 1],
            usual.having(usual.args[0], before, *usual.args[2:]),
            *parts[at + 2 :],
        ]
    if len(ends := _differences(before, after)) != 1:
        return None
    ((first, last),) = ends
    variable = letter(index)
    body = _pattern(before, after, variable)
    is_number = isinstance(first, Const) and first.name.isdecimal()
    step = 1 if is_number else None
    if at > 1:
        changes = _differences(parts[at - 2], before) or {(first, first)}
        earlier, later = changes.pop()
        if not changes and later is first and _step(earlier, later) is not None:
            step = _step(earlier, later)
    if step == -1:  # as in n(n - 1) … (n - k + 1)
        body = body.replaced({variable: minus(Plus(first, ONE), variable)})
        first, last = ONE, Plus(minus(first, last), ONE)
    elif step != 1:
        return None
    start = at - 1
    while kind in "∑∏" and start and first.name.isdecimal() and first is not t.ZERO:
        earlier = t.whole(int(first.name) - 1)
        if parts[start - 1] is not body.replaced({variable: earlier}):
            break
        start, first = start - 1, earlier
    return [*parts[:start], Ranged(variable, body, first, last, name=kind), *parts[at + 2 :]]


def continued(terms: Sequence[Term]) -> list[Term]:
    """Of a sum that ends in dots: a series of data, or else an expansion with smaller terms."""
    changes = _differences(*terms[-2:]) if terms[1:] else set()
    if len(changes) == 1 and _step(*next(iter(changes))) == 1:
        index = letter("κ′")
        body = _pattern(terms[-2], terms[-1], index)
        if any(index in each.args for each in t.symbols(body)):
            return [*terms[:-1], Ranged(index, body, changes.pop()[1], t.INFINITY, name="∑")]
    return [*terms, t.builtin("rest")]
