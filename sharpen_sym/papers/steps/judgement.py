"""What is said of one step, with what that rests on."""

from dataclasses import dataclass
from typing import NamedTuple

from sharpen_sym.papers.context.links import Link, Side
from sharpen_sym.papers.steps.edit import Edit
from sharpen_sym.papers.steps.trials import Attempt
from sharpen_sym.results.findings import Cause
from sharpen_sym.results.verdict import Status


class Mend(NamedTuple):
    """An edit under which the step holds in every world."""

    edit: Edit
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
