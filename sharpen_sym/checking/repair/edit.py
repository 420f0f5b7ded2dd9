"""Describe one small change to a formula, which may repair a false step such as left = right.

A *side* is the syntax tree of left or right. For example, to turn a + b into a - b is a `Change`
of the kind `Slip.SIGN`. An `Edit` is a change with its place in the side. `slips` generates the
edits, at the nodes that `places` yields, and from the `Material` that `material_of` collects:
the symbols, indices and terms of the step. A `resolver` tells what a node means.

Costs are counted in nodes, and are limited because a long formula has both more edits and dearer
ones.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

from sharpen_sym.expr.symbols import SymbolResolver
from sharpen_sym.expr.terms import Density
from sharpen_sym.syntax import queries
from sharpen_sym.syntax import tree as s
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


# What a step offers to an edit, and the places in it where an edit can be made.

_FIXED_PLACES = ((s.Integral, 2), (s.Sub, 1))  # the variable of an integral, and a subscript


@dataclass(frozen=True)
class Material:
    """The parts of a step that an edit may bring in."""

    resolver: SymbolResolver
    symbols: Sequence[Node]
    functions: Sequence[Node]  # the author's own, by name
    sizes: Sequence[Node]  # those of the symbols that count something
    indices: Sequence[Node]
    terms: Sequence[Node]  # of the other side
    has_arrays: bool
    carried: frozenset[Node]  # long parts that the other side has too, and so are no slip
    is_thorough: bool = False  # rare slips are tried too


def places(node: Node, material: Material, path: Path = ()) -> Iterator[tuple[Node, Path]]:
    """Yield each node that may be edited, with its path.

    The innermost come first, so that the smallest edit is found first.
    """
    is_closed = isinstance(node, s.Opaque) or node in material.carried
    if not is_closed and material.resolver.symbol(node) is None:
        for k, arg in enumerate(node.args):
            if (type(node), k) not in _FIXED_PLACES:
                yield from places(arg, material, (*path, (node, k)))
    yield node, path


def script_parts(script: Node) -> tuple[Node, ...]:
    """Split a subscript such as ij or i, j into its indices."""
    return script.args if isinstance(script, s.Juxtaposed | s.Listed) else (script,)


def _symbols(node: Node, resolver: SymbolResolver) -> Iterator[Node]:
    if resolver.symbol(node) is not None:
        yield node
    elif isinstance(node, s.Sup) and resolver.transposes(*node.args):
        yield from _symbols(node.base, resolver)
    elif not isinstance(node, s.Opaque):
        is_call = type(node) is s.Operation or (type(node) is s.Applied and resolver.is_call(node))
        for arg in node.args[1:] if is_call else node.args:
            yield from _symbols(arg, resolver)


def _is_density(node: Node, resolver: SymbolResolver) -> bool:
    inner = node.inner if isinstance(node, s.Bracket) else node
    if isinstance(inner, s.Given | s.Listed):
        return True
    return isinstance(node, s.Applied) and isinstance(resolver.term(node), Density)


def _indices(tree: Node, resolver: SymbolResolver) -> list[Node]:
    """List the indices in subscripts, and in superscripts such as that of x^{(i)}."""
    subscripts = (node.script for node in tree.walk() if type(node) is s.Sub)
    scripts = [part for script in subscripts for part in script_parts(script)]
    for node in tree.walk():
        if (
            type(node) is s.Sup
            and resolver.symbol(node) is not None
            and type(node.script) is s.Bracket
        ):
            scripts.append(node.script.inner)
    return [
        each
        for each in dict.fromkeys(scripts)
        if queries.letters(each) <= resolver.usage.indices and not isinstance(each, s.Word | s.Sign)
    ]


def _functions(tree: Node, resolver: SymbolResolver) -> list[Node]:
    applied = (node for node in tree.walk() if type(node) is s.Applied)
    names = dict.fromkeys(node.name for node in applied if resolver.is_call(node))
    return [name for name in names if type(queries.core(name)) is s.Letter]


def material_of(
    side: Node, other: Node, resolver: SymbolResolver, has_arrays: bool, sizes: Sequence[str] = ()
) -> Material:
    """Collect what edits of `side` may use. `sizes` are the letters that count something."""
    both = s.Listed(side, other)
    counts = [s.Letter(text=size) for size in sizes]
    symbols = dict.fromkeys((*_symbols(both, resolver), *counts))
    indices = _indices(both, resolver)
    terms = (each.operand if type(each) is s.Signed else each for each in other.args)
    unsigned = [each for each in terms if isinstance(other, s.Terms) and each not in symbols]
    long = (node for node in other.walk() if other is not side and len(queries.letters(node)) > 2)
    # A density may be the very copy that is wrong.
    carried = frozenset(node for node in long if not _is_density(node, resolver))
    functions = _functions(both, resolver)
    return Material(resolver, [*symbols], functions, counts, indices, unsigned, has_arrays, carried)
