"""Runs that are written with dots or as stretches: `x_1 + … + x_n`, and `x_{1:t}`."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from sharpen_sym.expr import conventions
from sharpen_sym.expr import terms as t
from sharpen_sym.expr.terms import ONE, Const, Opaque, Plus, Ranged, Term, letter, minus
from sharpen_sym.syntax import tree as s
from sharpen_sym.syntax.tree import Node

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


# Stretches of a sequence, such as `x_{1:t}` and `x_1, …, x_t`, among the variables of a density.
#
# Each is cut where another of the statement starts or ends, so that x_{1:t} is x_{1:t-1} and x_t.


class _Position(NamedTuple):
    """They sort as numbers, then running indices such as t, and then ends such as T."""

    rank: int
    letter: str
    offset: int

    def moved(self, by: int) -> "_Position":
        return self._replace(offset=self.offset + by)

    @property
    def node(self) -> Node:
        number: Node = s.Number(text=str(abs(self.offset)))
        number = s.Signed(number, text="-") if self.offset < 0 else number
        letter = s.Letter(text=self.letter)
        return number if not self.letter else s.Terms(letter, number) if self.offset else letter


class _Run(NamedTuple):
    base: Node
    start: _Position
    stop: _Position  # just past its end


def _position(index: Node) -> _Position | None:
    match index:
        case s.Number() if index.text.isdecimal() and len(index.text) < 9:
            return _Position(0, "", int(index.text))
        case s.Letter(text=letter):
            return _Position(2 - (letter in conventions.USUALLY_INDICES), letter, 0)
        case s.Terms((s.Letter() as letter, shift)):
            is_back = isinstance(shift, s.Signed) and shift.text == "-"
            start, size = _position(letter), _position(shift.args[0] if is_back else shift)
            if start and size and not size.letter:
                return start.moved(-size.offset if is_back else size.offset)
    return None


def _run(node: Node) -> _Run | None:
    match node:
        case s.Sub((base, s.Given((first, last), text=":"))):
            start, end = _position(first), _position(last)
            return _Run(base, start, end.moved(1)) if start and end and start < end else None
    return None


def _without_dots(nodes: list[Node]) -> list[Node]:
    """With `x_1, x_2, …, x_n` as `x_{1:n}`."""
    for at, node in enumerate(nodes[:-1]):
        last, start = nodes[at + 1], at
        if node.text != "…" or not isinstance(last, s.Sub):
            continue
        while (
            start and type(nodes[start - 1]) is s.Sub and nodes[start - 1].args[0] == last.args[0]
        ):
            start -= 1
        run = last.having(last.args[0], s.Given(*nodes[start].args[1:], last.args[1], text=":"))
        if _run(run):
            return _without_dots([*nodes[:start], run, *nodes[at + 2 :]])
    return nodes


@lru_cache(maxsize=100)
def _runs_in(tree: Node) -> list[_Run]:
    lists = (list(node.args) for node in tree.walk() if isinstance(node, s.Listed))
    nodes = (*tree.walk(), *(item for items in lists for item in _without_dots(items)))
    return [*filter(None, map(_run, nodes))]


def pieces(nodes: list[Node], tree: Node) -> list[Node]:
    found = []
    for node in _without_dots(nodes):
        if (run := _run(node)) is None:
            found.append(node)
            continue
        ends = (end for other in _runs_in(tree) if other.base == run.base for end in other[1:])
        cuts = sorted({run.start, run.stop, *(end for end in ends if run.start < end < run.stop)})
        for start, stop in pairwise(cuts):
            last = stop.moved(-1)
            script = start.node if start == last else s.Given(start.node, last.node, text=":")
            found.append(s.Sub(run.base, script))
    return found
