"""Judge one step: it holds, or is excused, or is a fault, or is left open for a reason."""

from contextlib import suppress

from sharpen_sym.model import syntax as s
from sharpen_sym.model.findings import Cause
from sharpen_sym.model.notation import as_written
from sharpen_sym.refereeing.blame import excuses, faults
from sharpen_sym.refereeing.scopes.context import Context
from sharpen_sym.refereeing.scopes.links import Link
from sharpen_sym.refereeing.symbols import terms as t
from sharpen_sym.refereeing.symbols.terms import Sym, Term
from sharpen_sym.refereeing.trying.hearing import Hearing
from sharpen_sym.refereeing.trying.judgement import Judgement, open_because
from sharpen_sym.refereeing.trying.trials import Outcome
from sharpen_sym.refereeing.worlds.frame import OutOfWork


def judge(link: Link, context: Context) -> Judgement:
    hearing = Hearing(link, context)
    with suppress(OutOfWork):
        if found := hearing.holding():
            return found
    with suppress(OutOfWork):
        hearing.work.left = hearing.allowed // 2
        if hearing.failures and (found := excuses.excuse(hearing) or faults.fault(hearing)):
            return found
    return _left_open(hearing)


def passing(link: Link, context: Context) -> Judgement | None:
    with suppress(OutOfWork):
        return Hearing(link, context).holding()
    return None


def _lonely(hearing: Hearing, kind: type[Term]) -> Term | None:
    """One that only one side has, and that nothing defines."""
    sides = hearing.question.sides
    for side, other in (sides[::-1], sides):
        stems = {part.stem for part in other.walk()}
        indices = {index for part in t.symbols(side) for index in part.args}
        for each in t.free(side):
            is_new = isinstance(each, kind) and each.stem not in stems and each not in indices
            if is_new and not hearing.context.ledger.about(each):
                return each
    return None


def _left_open(hearing: Hearing) -> Judgement:
    link, failures = hearing.link, hearing.failures
    outcomes = {result.outcome for result in failures}
    if unread := next((part for part in link.tree.walk() if isinstance(part, s.Opaque)), None):
        return open_because(link, Cause.UNREAD, f"not read: {as_written(unread)}")
    if Outcome.PARTLY in outcomes:
        return open_because(link, Cause.REGION, "it holds for some values only")
    if outcomes <= {Outcome.COSTLY}:
        return open_because(link, Cause.EFFORT, "it needs more work than a step is allowed")
    if link.sign == "≈":
        return open_because(link, Cause.APPROXIMATE, "the sides differ, as ≈ allows")
    if blob := _lonely(hearing, t.Blob):
        return open_because(link, Cause.UNSUPPORTED, f"{blob.name} is not evaluated")
    if symbol := _lonely(hearing, Sym):
        return open_because(link, Cause.UNDEFINED, f"no formula defines {symbol!r}")
    if Outcome.NONCONFORMING in outcomes:
        return open_because(link, Cause.SHAPES, "no shapes were found under which it conforms")
    if Outcome.FAILS not in outcomes:
        problem = next(
            result.problem for result in failures if result.outcome is not Outcome.COSTLY
        )
        why = "it is defined by itself" if isinstance(problem, RecursionError) else problem
        return open_because(link, Cause.UNSUPPORTED, f"it has no value: {why or 'no world fits'}")
    reason = (
        "the sides differ, and no small edit mends that; it may rest on something said in words"
    )
    return open_because(link, Cause.WORDS, reason)
