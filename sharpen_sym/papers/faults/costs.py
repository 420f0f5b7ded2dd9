"""What edits cost, in nodes. A long formula has both more edits and dearer ones."""

from collections.abc import Callable, Iterable, Iterator

from sharpen_sym.papers.steps.edit import Edit

MOST_NODES = 1_000_000  # for the edits of one side
_OVERHEAD = 10  # of the smallest edit
_NODES_PER_WORK = 16


def to_make(edit: Edit) -> int:
    return _OVERHEAD + sum(1 for _ in edit.change.new.walk())


def to_apply(edit: Edit) -> int:
    """Each node above the edit is built again, with all its arguments."""
    return to_make(edit) + sum(len(parent.args) for parent, _ in edit.path)


def as_work(edit: Edit) -> int:
    """The cost of applying it, in the units of `Work`."""
    return (to_apply(edit) - _OVERHEAD) // _NODES_PER_WORK


def affordable(edits: Iterable[Edit], cost: Callable[[Edit], int]) -> Iterator[Edit]:
    """The first edits, until they have cost `MOST_NODES`."""
    left = MOST_NODES
    for edit in edits:
        left -= cost(edit)
        if left < 0:
            return
        yield edit
