"""One small change to a formula."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

from sharpen_sym.syntax.tree import Node

# From the top of a side down to a node: each parent, and the position in it.
Path = tuple[tuple[Node, int], ...]


class Slip(Enum):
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
    """`spelling` is the new source: text, and nodes for what the author typed there."""

    slip: Slip
    new: Node
    spelling: Sequence[str | Node] = ()
    old: Node | None = None  # the part whose source is replaced, if that is less than the node
    with_sign: bool = False  # the plus sign before it goes too


@dataclass(frozen=True)
class Edit:
    change: Change
    node: Node  # the one that `change.new` replaces
    path: Path

    @cached_property
    def side(self) -> Node:
        """All of the edited side."""
        node = self.change.new
        for parent, k in reversed(self.path):
            node = parent.having(*parent.args[:k], node, *parent.args[k + 1 :])
        return node
