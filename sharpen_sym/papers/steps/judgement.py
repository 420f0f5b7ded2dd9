"""What is said of one step, with what that rests on."""

from dataclasses import dataclass
from typing import NamedTuple

from sharpen_sym.expr.terms import Term
from sharpen_sym.papers.context.mentions import Link, Side
from sharpen_sym.papers.steps.edit import Edit
from sharpen_sym.papers.steps.trials import Attempt
from sharpen_sym.results.findings import Cause
from sharpen_sym.results.verdict import Status


class FoundFix(NamedTuple):
    """An edit under which the step holds in every world."""

    edit: Edit
    side: Side

    @property
    def term(self) -> Term:
        """The side with the edit applied."""
        return self.side.resolver.term(self.edit.side)


@dataclass(frozen=True)
class Judgement:
    link: Link
    status: Status
    reason: str
    attempt: Attempt | None = None  # the one that decided it
    cause: Cause | None = None  # if it is undecided
    notes: tuple[str, ...] = ()  # guesses, beyond the facts of the attempt
    fixes: tuple[
        FoundFix, ...
    ] = ()  # best first; an undecided step has those that words could explain
    is_premise: bool = False
    remedy: str = ""  # a comment that could get it decided


def undecided_step(
    link: Link, cause: Cause, reason: str, attempt: Attempt | None = None
) -> Judgement:
    return Judgement(link, Status.UNDECIDED, reason, attempt, cause)
