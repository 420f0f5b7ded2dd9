"""What is said of one step, with what that rests on."""

from dataclasses import dataclass
from typing import NamedTuple

from sharpen_sym.model.findings import Cause
from sharpen_sym.model.verdict import Status
from sharpen_sym.refereeing.scopes.links import Link, Side
from sharpen_sym.refereeing.trying.edit import Emendation
from sharpen_sym.refereeing.trying.trials import Attempt


class Mend(NamedTuple):
    """An edit under which the step holds in every world."""

    edit: Emendation
    side: Side


@dataclass(frozen=True)
class Judgement:
    link: Link
    status: Status
    reason: str
    attempt: Attempt | None = None
    cause: Cause | None = None
    notes: tuple[str, ...] = ()  # guesses, beyond the facts of the attempt
    mends: tuple[Mend, ...] = ()  # of an undecided step: those that words could explain as well
    is_premise: bool = False
    remedy: str = ""


def open_because(
    link: Link, cause: Cause, reason: str, attempt: Attempt | None = None
) -> Judgement:
    return Judgement(link, Status.UNDECIDED, reason, attempt, cause)
