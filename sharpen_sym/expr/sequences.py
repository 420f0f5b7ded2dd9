"""Stretches of a sequence, such as `x_{1:t}` and `x_1, …, x_t`, among the variables of a density.

Each is cut where another of the statement starts or ends, so that x_{1:t} is x_{1:t-1} and x_t.
"""

from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from sharpen_sym.expr import vocabulary
from sharpen_sym.syntax import tree as s
from sharpen_sym.syntax.tree import Node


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
            return _Position(2 - (letter in vocabulary.USUALLY_INDICES), letter, 0)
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
