"""One small change to a formula, and what it costs.

Costs are counted in nodes, and are limited because a long formula has both more edits and dearer
ones. `slips` generates the edits.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

from sharpen_sym.syntax.tree import Node

# From the top of a side down to a node: each parent, and the position in it.
Path = tuple[tuple[Node, int], ...]


class Slip(Enum):
    """The kind of mistake that an edit would correct."""

    READING = auto()  # no slip of the author's: the notation allows this reading too
    SIGN = auto()
    NUMBER = auto()
    POWER = auto()
    TRANSPOSE = auto()
    ORDER = auto()
    FUNCTION = auto()
    INDEX = auto()
    SYMBOL = auto()
    EXTRA = auto()
    MISSING = auto()


OF_ARITHMETIC = (Slip.SIGN, Slip.NUMBER, Slip.POWER)
OF_SYMBOLS = (Slip.SYMBOL, Slip.EXTRA, Slip.MISSING)


class Change(NamedTuple):
    """A replacement for one node."""

    slip: Slip
    new: Node
    spelling: Sequence[str | Node] = ()  # the new source: text, and nodes that keep their own
    old: Node | None = None  # the part whose source is replaced, if that is less than the node
    with_sign: bool = False  # the plus sign before it goes too


@dataclass(frozen=True)
class Edit:
    """A change, at its place in one side of a step."""

    change: Change
    node: Node  # the one that `change.new` replaces
    path: Path

    @property
    def parent(self) -> tuple[Node | None, int]:
        """The node just above the edit and the position in it; (None, 0) at the top of a side."""
        return self.path[-1] if self.path else (None, 0)

    @property
    def narrowest(self) -> tuple[Node, Node | None, Node | None]:
        """The smallest part that changes, what it becomes or None if it goes, and its parent."""
        old, new = self.change.old, self.change.new
        if not any(old is arg for arg in self.node.args) or old is None:
            return self.node, new, self.parent[0]
        if self.change.spelling == [""]:
            return old, None, self.node
        position = next(k for k, arg in enumerate(self.node.args) if arg is old)
        return old, new.args[position], self.node

    @cached_property
    def side(self) -> Node:
        """All of the edited side."""
        node = self.change.new
        for parent, k in reversed(self.path):
            node = parent.having(*parent.args[:k], node, *parent.args[k + 1 :])
        return node


MOST_NODES = 1_000_000  # for the edits of one side
_OVERHEAD = 10  # of the smallest edit
_NODES_PER_WORK = 16


def cost_to_make(edit: Edit) -> int:
    return _OVERHEAD + sum(1 for _ in edit.change.new.walk())


def cost_to_apply(edit: Edit) -> int:
    """Each node above the edit is built again, with all its arguments."""
    return cost_to_make(edit) + sum(len(parent.args) for parent, _ in edit.path)


def cost_in_work(edit: Edit) -> int:
    """The cost of applying it, in the units of `Work`."""
    return (cost_to_apply(edit) - _OVERHEAD) // _NODES_PER_WORK


def affordable(edits: Iterable[Edit], cost: Callable[[Edit], int]) -> Iterator[Edit]:
    """The first edits, until they have cost `MOST_NODES`."""
    left = MOST_NODES
    for edit in edits:
        left -= cost(edit)
        if left < 0:
            return
        yield edit
