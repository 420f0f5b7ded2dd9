"""What is said of one step, with what that rests on."""

from dataclasses import dataclass
from typing import NamedTuple

from sharpen_sym.checking import verdicts
from sharpen_sym.checking.repair.edit import Edit
from sharpen_sym.expr.terms import Term
from sharpen_sym.papers.context.mentions import Link, Side
from sharpen_sym.papers.steps.trials import Attempt
from sharpen_sym.results.report import Cause
from sharpen_sym.results.verdict import Status, Verdict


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
    verdict: Verdict  # from `checking.verdicts`
    attempt: Attempt | None = None  # the one that decided it
    cause: Cause | None = None  # if it is undecided
    notes: tuple[str, ...] = ()  # guesses, beyond the facts of the attempt
    fixes: tuple[FoundFix, ...] = ()  # best first; if it is undecided, words could explain them
    is_premise: bool = False
    remedy: str = ""  # a comment that could get it decided

    @property
    def status(self) -> Status:
        return self.verdict.status

    @property
    def reason(self) -> str:
        return self.verdict.reason


def undecided_step(
    link: Link, cause: Cause, reason: str, attempt: Attempt | None = None
) -> Judgement:
    return Judgement(link, verdicts.undecided(reason), attempt, cause)


def refuted_step(link: Link, reason: str, attempt: Attempt | None, *fixes: FoundFix) -> Judgement:
    """A step that fails in the attempt's world or, with no attempt, is ill-formed."""
    if attempt is None:
        return Judgement(link, verdicts.ill_formed(reason), fixes=fixes)
    return Judgement(link, verdicts.refuted_in_world(reason), attempt, fixes=fixes)
