"""A joint law that is given outcome by outcome, in place of the one that a world would make up."""

from collections.abc import Callable
from dataclasses import dataclass

from flint import arb

from sharpen_sym.papers.symbols.terms import Term
from sharpen_sym.papers.worlds import balls
from sharpen_sym.papers.worlds.balls import Quantity


class NoColumn(Exception):
    """The table lacks the variable that is its only arg."""


def coincide(one: Quantity, other: Quantity) -> bool:
    return all(map(arb.overlaps, balls.entries(one), balls.entries(other)))


@dataclass
class JointTable:
    columns: dict[Term, list[Quantity]]
    masses: Callable[[Term | None], list[arb]]  # of the rows, under a law such as p or q

    def column(self, variable: Term) -> list[Quantity]:
        if variable not in self.columns:
            raise NoColumn(variable)
        return self.columns[variable]

    def values(self, variable: Term) -> list[Quantity]:
        found: list[Quantity] = []
        for value in self.column(variable):
            if not any(coincide(value, seen) for seen in found):
                found.append(value)
        return found
