"""What the checker says of a claim. `checking.verdicts` is the only place that issues these."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum

import sympy as sp


class Status(StrEnum):
    """Weakest first."""

    REFUTED = "refuted"
    UNDECIDED = "undecided"
    TESTED = "tested"
    PROVED = "proved"

    @property
    def holds(self) -> bool:
        return self in (Status.TESTED, Status.PROVED)


@dataclass(frozen=True)
class Witness:
    """An exact point of the domain, and what the two sides are there."""

    # An element of data is named like "y_2". In a document, names and values are text to print.
    point: Mapping[str, sp.Expr | str]
    left: str  # digits enough to tell the sides apart, or "undefined", "diverges", "oo", "-oo"
    right: str

    @property
    def where(self) -> str:
        return ", ".join(f"{name} = {value}" for name, value in self.point.items())

    def __str__(self) -> str:
        sides = f"left {self.left}, right {self.right}"
        return f"{self.where}: {sides}" if self.point else sides


@dataclass(frozen=True)
class Repair:
    """A change, itself checked, under which a refuted claim holds."""

    claim: sp.Basic  # the edited relation, or the original one if only conditions are added
    description: str  # completes "holds if ..."
    conditions: tuple[sp.Basic, ...] = ()


@dataclass(frozen=True)
class Verdict:
    status: Status
    reason: str
    witness: Witness | None = None
    repairs: Sequence[Repair] = ()  # best first; may be searched for on first use
    value: str | None = None  # the left side to 50 digits at most, if it is a plain number
    claim: sp.Basic | None = None  # the relation that was judged
    crash: str | None = None  # the traceback, if a bug of ours left the claim undecided

    def __str__(self) -> str:
        at = f" (at {self.witness})" if self.witness else ""
        return f"{self.status}: {self.reason}{at}"


def weakest(statuses: Sequence[Status]) -> Status:
    return min(statuses, key=list(Status).index, default=Status.PROVED)
