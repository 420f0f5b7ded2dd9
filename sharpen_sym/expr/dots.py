"""Read sequences that are written with dots or with a range of indices.

`filled` and `continued` work on terms. For example, `x_1 + … + x_n` becomes
`Ranged(κ′, x_κ′, 1, n, name="∑")`. Add a new pattern of dots to `filled`, or to `continued` if
the dots come last.

`pieces` works on syntax trees. It splits `x_{1:t}` into `x_{1:t-1}` and `x_t`, if the statement
also has `x_{1:t-1}`. Add a new form of index to `_position`.
"""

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
    """Return the pairs of parts in which the two terms differ."""
    if one is other:
        return set()
    if _is_apart(one, other):
        return {(one, other)}
    return set().union(*map(_differences, one.args, other.args))


def _pattern(one: Term, other: Term, index: Term) -> Term:
    """Return what the two terms share, with `index` wherever they differ."""
    if one is other:
        return one
    if _is_apart(one, other):
        return index
    return one.having(*(_pattern(a, b, index) for a, b in zip(one.args, other.args, strict=True)))


def _offset(term: Term) -> tuple[tuple[Term, ...], int]:
    """Split a sum into its other terms and the whole number that is added to them."""
    terms = term.args if isinstance(term, Plus) else (term,)
    numbers = [each for each in terms if type(each) is Const and each.name.lstrip("-").isdecimal()]
    others = tuple(each for each in terms if each not in numbers)
    return others, sum(int(each.name) for each in numbers)


def _step(earlier: Term, later: Term) -> int | None:
    """Return `later - earlier` if they differ only by a whole number, and else None."""
    (others, start), (same, end) = _offset(earlier), _offset(later)
    return end - start if others == same else None


def filled(
    parts: Sequence[Term], kind: str, index: str = "κ′", usual: Term | None = None
) -> list[Term] | None:
    """Replace the dots and their neighbours with one `Ranged`. Return None if that is unclear.

    In x_1 + x_2 + … + x_n, the neighbours x_2 and x_n differ in one pair, (2, n). That gives the
    ends and the body x_κ′. The x_1 shows that the step is 1, and then joins the range.
    `kind` is ∑, ∏, or … in a matrix, where `usual` is the range that another row shows.
    """
    if DOTS not in parts:
        return list(parts)
    at = parts.index(DOTS)
    if not 0 < at < len(parts) - 1 or parts.count(DOTS) > 1:
        return None
    before, after = parts[at - 1], parts[at + 1]
    if before is after and usual is not None:  # as in a row of ones, above a row of data
        variable, _, *limits = usual.args
        return [*parts[: at - 1], usual.having(variable, before, *limits), *parts[at + 2 :]]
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
    """Read a sum that ends in dots as a series of data, or else as having a small remainder."""
    changes = _differences(*terms[-2:]) if terms[1:] else set()
    if len(changes) == 1 and _step(*next(iter(changes))) == 1:
        index = letter("κ′")
        body = _pattern(terms[-2], terms[-1], index)
        if any(index in each.args for each in t.symbols(body)):
            return [*terms[:-1], Ranged(index, body, changes.pop()[1], t.INFINITY, name="∑")]
    return [*terms, t.builtin("rest")]


# The helpers of `pieces`. A *run* is a range such as `x_{1:t}` or `x_1, …, x_t`.


class _Position(NamedTuple):
    """Holds an index. Numbers sort first, then running indices such as t, then ends such as T."""

    rank: int  # 0 for a number, 1 for a running index, 2 for an end
    letter: str
    offset: int

    def moved(self, by: int) -> "_Position":
        return self._replace(offset=self.offset + by)

    @property
    def node(self) -> Node:
        number: Node = s.Number(text=str(abs(self.offset)))
        number = s.Signed(number, text="-") if self.offset < 0 else number
        letter = s.Letter(text=self.letter)
        if not self.letter:
            return number
        return s.Terms(letter, number) if self.offset else letter


class _Run(NamedTuple):
    base: Node
    start: _Position
    stop: _Position  # just past its end


def _position(index: Node) -> _Position | None:
    match index:
        case s.Number() if index.text.isdecimal() and len(index.text) < 9:
            return _Position(0, "", int(index.text))
        case s.Letter(text=letter):
            rank = 1 if letter in conventions.USUALLY_INDICES else 2
            return _Position(rank, letter, 0)
        case s.Terms((s.Letter() as letter, shift)):
            direction = 1
            if isinstance(shift, s.Signed) and shift.text == "-":
                direction, shift = -1, shift.operand
            start, size = _position(letter), _position(shift)
            if start and size and not size.letter:
                return start.moved(direction * size.offset)
    return None


def _run(node: Node) -> _Run | None:
    match node:
        case s.Sub((base, s.Given((first, last), text=":"))):
            start, end = _position(first), _position(last)
            return _Run(base, start, end.moved(1)) if start and end and start < end else None
    return None


def _without_dots(nodes: list[Node]) -> list[Node]:
    """Rewrite `x_1, x_2, …, x_n` as `x_{1:n}`."""
    for at, node in enumerate(nodes[:-1]):
        last, start = nodes[at + 1], at
        if node.text != "…" or not isinstance(last, s.Sub):
            continue
        while start and type(before := nodes[start - 1]) is s.Sub and before.base == last.base:
            start -= 1
        run = last.having(last.base, s.Given(*nodes[start].args[1:], last.script, text=":"))
        if _run(run):
            return _without_dots([*nodes[:start], run, *nodes[at + 2 :]])
    return nodes


@lru_cache(maxsize=100)
def _runs_in(tree: Node) -> list[_Run]:
    lists = (list(node.args) for node in tree.walk() if isinstance(node, s.Listed))
    nodes = (*tree.walk(), *(item for items in lists for item in _without_dots(items)))
    return [*filter(None, map(_run, nodes))]


def pieces(nodes: list[Node], tree: Node) -> list[Node]:
    """Split each range among the nodes where another range in the statement starts or ends."""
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
