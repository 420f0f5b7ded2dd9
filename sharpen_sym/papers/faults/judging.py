"""Judge one step: it holds, or is excused, or is a fault, or is left open for a reason."""

from contextlib import suppress
from dataclasses import replace

from sharpen_sym.checking.worlds.frame import TooCostly
from sharpen_sym.expr import terms as t
from sharpen_sym.expr.terms import Sym, Term
from sharpen_sym.papers.context.context import Context
from sharpen_sym.papers.context.links import Link
from sharpen_sym.papers.faults import excuses, faults
from sharpen_sym.papers.faults.narrowing import Narrowing
from sharpen_sym.papers.steps.judgement import Judgement, open_because
from sharpen_sym.papers.steps.second_opinion import Unconfirmed
from sharpen_sym.papers.steps.step_check import REVERSED, StepCheck
from sharpen_sym.papers.steps.trials import Result
from sharpen_sym.results.findings import Cause
from sharpen_sym.results.verdict import Status
from sharpen_sym.syntax import tree as s
from sharpen_sym.syntax.printer import as_written

_MOST_NAMES = 3


def judge(link: Link, context: Context) -> Judgement:
    hearing = StepCheck(link, context)
    with suppress(TooCostly):
        if found := hearing.holding():
            return found
    found = _blamed(hearing)
    if found is None or (found.mends and found.status is Status.UNDECIDED):
        found = _in_part(hearing) or found
    return found or _left_open(hearing)


def _blamed(hearing: StepCheck) -> Judgement | None:
    excuse = fault = None
    with suppress(TooCostly):
        excuse = excuses.excuse(hearing)
    if excuse and not excuses.is_idle(excuse):
        return excuse
    with suppress(TooCostly):
        fault = faults.fault(hearing) if hearing.failures else None
    return fault if fault and (not excuse or fault.status is Status.REFUTED) else excuse


def _in_part(whole: StepCheck) -> Judgement | None:
    """A fault in the part where the sides differ, if the whole could not show it."""
    link = whole.link
    if link.sign not in ("=", *REVERSED) or link.is_made_up or not whole.failures:
        return None
    narrowing = Narrowing(link)
    has_failed = whole.failures[0].outcome in (Result.FAILS, Result.PARTLY)
    if (part := narrowing.part) is None or (
        has_failed and not narrowing.grafts and not whole.is_costly
    ):
        return None
    hearing = StepCheck(part, whole.context)
    with suppress(TooCostly):
        if hearing.holding():
            return None
    if (found := _blamed(hearing)) is None or found.status is not Status.REFUTED:
        return None
    mends = tuple(filter(None, (narrowing.lifted(mend, part) for mend in found.mends)))
    if not mends and (found.mends or link.sign == "="):
        return None
    left, right = as_written(narrowing.left), as_written(narrowing.right)
    reason = f"the rest is carried along, but {left} {link.sign} {right} fails: {found.reason}"
    return replace(found, link=link, reason=reason, mends=mends)


def passing(link: Link, context: Context) -> Judgement | None:
    with suppress(TooCostly):
        found = StepCheck(link, context).holding()
        return found if found and found.status.holds else None
    return None


def _lonely(hearing: StepCheck, kind: type[Term]) -> list[Term]:
    """Those that only one side has, and that nothing defines."""
    ledger, sides, found = hearing.context.ledger, hearing.question.sides, []
    for side, other in (sides, sides[::-1]):
        unfolded = (other, *(fact.right for fact in ledger.behind([other])))
        stems = {part.stem for term in unfolded for part in term.walk()}
        stems |= {
            each.stem
            for part in side.walk()
            for each in t.fixed_args(part)
            if type(part) is not t.Call
        }
        own = (each for each in t.free(side) if isinstance(each, kind) and each.stem not in stems)
        found += [each for each in own if not ledger.about(each)]
    return found


def _left_open(hearing: StepCheck) -> Judgement:
    link, failures = hearing.link, hearing.failures
    outcomes = {result.outcome for result in failures}
    if unread := next((part for part in link.tree.walk() if isinstance(part, s.Opaque)), None):
        return open_because(link, Cause.UNREAD, f"not read: {as_written(unread)}")
    if Result.PARTLY in outcomes:
        regional = open_because(link, Cause.REGION, "it holds for some values only")
        return replace(regional, remedy="sharpen: assume ...")
    if outcomes <= {Result.COSTLY}:
        return open_because(link, Cause.EFFORT, "it needs more work than a step is allowed")
    if doubts := [each.problem for each in failures if isinstance(each.problem, Unconfirmed)]:
        return open_because(link, Cause.EFFORT, str(doubts[-1]))
    if link.sign == "≈":
        return open_because(link, Cause.APPROXIMATE, "the sides differ, as ≈ allows")
    if blobs := _lonely(hearing, t.Opaque):
        return open_because(link, Cause.UNSUPPORTED, f"{blobs[0].name} is not evaluated")
    lonely = _lonely(hearing, Sym)
    names = [] if any(map(t.is_supplied, lonely)) else [*dict.fromkeys(map(repr, lonely))]
    if 0 < len(names) <= _MOST_NAMES and not t.Plus(*link.terms).has(
        t.Mean, t.Covariance, t.Density
    ):
        reason = f"no formula ties {' or '.join(names)} to the other side"
        remedy = f"sharpen: define {names[0]} = ..." * (len(names) == 1)
        return replace(open_because(link, Cause.UNDEFINED, reason), remedy=remedy)
    if failures[0].outcome is Result.NONCONFORMING:
        return open_because(link, Cause.SHAPES, "no shapes were found under which it conforms")
    if Result.FAILS not in outcomes:
        problem = next(result.problem for result in failures if result.outcome is not Result.COSTLY)
        why = "it is defined by itself" if isinstance(problem, RecursionError) else problem
        return open_because(link, Cause.UNSUPPORTED, f"it has no value: {why or 'no world fits'}")
    reason = (
        "the sides differ, and no small edit mends that; it may rest on something said in words"
    )
    return open_because(link, Cause.WORDS, reason)
