"""The search for one small edit under which a claim holds.

Each kind of claim has a subclass of `EditableSide`, which tests it with that side edited.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import TypeVar

from sharpen_sym.checking.repair import slips
from sharpen_sym.checking.repair.edit import Edit, Material, Slip, cost_in_work
from sharpen_sym.errors import Unreadable
from sharpen_sym.expr.likeness import idleness, is_vaguer_than, leaves
from sharpen_sym.expr.terms import Term
from sharpen_sym.syntax import tree as s
from sharpen_sym.syntax.tree import Node

# The kinds of edit that each stage of the search tries.
SIGNS = (Slip.SIGN, Slip.TRANSPOSE)
FORMS = (Slip.NUMBER, Slip.POWER, Slip.ORDER, Slip.FUNCTION, Slip.EXTRA)
EXCHANGES = (Slip.INDEX, Slip.SYMBOL)
ADDITIONS = (Slip.MISSING,)
_EDIT_COST = 4


class EditableSide(ABC):
    """One side of a claim that fails."""

    def __init__(self, node: Node, material: Material) -> None:
        self.node, self.material = node, material

    @abstractmethod
    def holds(self, edit: Edit, term: Term) -> bool:
        """Whether the claim holds with this term, which the edit gives, in place of the side."""

    @abstractmethod
    def spend(self, work: int) -> None:
        """Count some work, and raise if too much has been done."""

    def term(self, node: Node) -> Term:
        return self.material.resolver.term(node)

    @cached_property
    def _edits(self) -> list[Edit]:
        return sorted(slips.edits(self.node, self.material), key=_oddness)

    def edits(self, kinds: Sequence[Slip]) -> Iterator[Edit]:
        """Yield the edits of these kinds, the likeliest first. A subclass may leave some out."""
        return (edit for edit in self._edits if edit.change.slip in kinds)

    def fixes(self, kinds: Sequence[Slip]) -> Iterator[Edit]:
        yield from self.fixes_among(self.edits(kinds))

    def fixes_among(self, edits: Iterable[Edit]) -> Iterator[Edit]:
        """Yield those of the edits under which the claim holds, and not for saying less."""
        before = self.term(self.node)
        seen = {before}
        for edit in edits:
            self.spend(_EDIT_COST * (1 + len(edit.path)) + cost_in_work(edit))
            try:
                term = self.term(edit.side)
                is_fix = term not in seen and self.holds(edit, term)
            except Unreadable:
                continue
            seen.add(term)
            if is_fix and not _says_less(term, before, edit.change.slip):
                yield edit


_Side = TypeVar("_Side", bound=EditableSide)


def stages(right: _Side, left: _Side) -> list[tuple[_Side, Sequence[Slip]]]:
    """List the stages of a search, each as a side and the kinds of edit to try on it.

    The right side is the newer line, so the slip is more likely there. Edits of signs, numbers and
    powers are few and telling, so they come first.
    """
    found = [(side, kinds) for side in (right, left) for kinds in (SIGNS, FORMS, EXCHANGES)]
    return [*found, (right, ADDITIONS), (left, ADDITIONS)]


def _oddness(edit: Edit) -> int:
    """Rank an edit. To take a stray 2 out is likelier than to put one in, and 2 E[X] than E[2X]."""
    parent, _ = edit.parent
    if edit.change.slip is Slip.SIGN and isinstance(parent, s.Fraction):
        return 0 if isinstance(edit.node, s.Signed) else 1  # A sign stands before the fraction.
    in_a_call = any(type(parent) is s.Applied for parent, _ in edit.path)
    lengthens = leaves(edit.change.new) > leaves(edit.node)
    if not lengthens:
        return 0
    return 2 if in_a_call and edit.change.slip is Slip.NUMBER else 1


def _says_less(term: Term, before: Term, slip: Slip) -> bool:
    """Whether the edit only makes a part cancel, or hides it in what is not evaluated."""
    is_vaguer = slip is not Slip.READING and is_vaguer_than(term, before)
    return is_vaguer or (slip is not Slip.SIGN and idleness(term) > idleness(before))
