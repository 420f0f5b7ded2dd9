"""The last checks of a fault: its witness meets the conditions, and rests on no lone estimate."""

from dataclasses import replace

from sharpen_sym.checking.worlds.frame import TooCostly, Work
from sharpen_sym.expr import facts
from sharpen_sym.expr import terms as t
from sharpen_sym.expr.facts import Fact, Restricts
from sharpen_sym.expr.terms import Stem, Term
from sharpen_sym.papers.context.context import Context
from sharpen_sym.papers.context.definitions import general_indices
from sharpen_sym.papers.steps import confirmation, trials
from sharpen_sym.papers.steps.judgement import Judgement, open_because
from sharpen_sym.papers.steps.trials import Attempt, Result
from sharpen_sym.results.findings import Cause
from sharpen_sym.results.verdict import Status

_WORK = 100_000


def confirmed(judgement: Judgement, context: Context) -> Judgement:
    """Any other judgement than a fault is returned as it is."""
    link, result = judgement.link, judgement.attempt
    if judgement.status is not Status.REFUTED or result is None:
        return judgement
    if (result := _within_conditions(result, context)) is None:
        reason = "it fails, but no values were found that also meet all the stated conditions"
        return open_because(link, Cause.REGION, reason)
    if (result := confirmation.confirmed(result)) is None:
        reason = "the sides seem to differ, but no second method confirms that"
        return open_because(link, Cause.EFFORT, reason)
    return replace(judgement, attempt=result)


def _stems(*terms: Term) -> set[Stem]:
    """Of the free symbols, but for their indices."""
    free = [each for term in terms for each in t.free(term) if isinstance(each, t.Sym)]
    return {each.stem for each in free} - {index.stem for each in free for index in each.args}


def _for_all_elements(fact: Restricts, context: Context) -> Restricts:
    """x_i ≥ c is meant for every i. But x_i < x_j is not, nor is a condition on i itself."""
    elements = [each for each in t.free(fact.left) if each.args]
    indices = frozenset().union(*(general_indices(each, context) for each in elements))
    is_of_a_pair = len(indices) > 1 and len({each.stem for each in elements}) < len(elements)
    if not indices or is_of_a_pair or not indices.isdisjoint(fact.left.args):
        return fact
    return replace(fact, indices=indices)


def _bearing_on(result: Attempt, context: Context) -> list[Fact]:
    """The conditions that bear on its symbols, even through others, and what defines theirs."""
    own = _stems(*result.question.sides, *(fact.right for fact in result.used))
    stems, found = set(own), dict[Fact, None]()
    waiting = {}
    for condition in context.ledger.all_conditions():
        # Further away, f(x) ≤ g(x) is a result and no condition, and a letter has another use.
        if condition.is_plain or context.is_recent(condition):
            behind = context.ledger.behind([condition.left], laws=False, unless=own)
            near = filter(context.is_recent, behind)
            waiting[condition] = [fact for fact in near if type(fact) is facts.Defines]
    while True:
        count = len(waiting)
        for condition, definitions in list(waiting.items()):
            reached = _stems(condition.left, *(fact.right for fact in definitions))
            if not stems.isdisjoint(reached):
                stems |= reached
                found |= dict.fromkeys([*definitions, _for_all_elements(condition, context)])
                del waiting[condition]
        if len(waiting) == count:
            return list(found)


def _within_conditions(result: Attempt, context: Context) -> Attempt | None:
    """A failure that meets every condition in force. A step is tried under the nearest alone."""
    if result.is_closed or result.outcome not in (Result.FAILS, Result.PARTLY):
        return result
    further = [fact for fact in _bearing_on(result, context) if fact not in result.facts]
    if not further:
        return result
    try:
        again = trials.attempt(
            result.question, [*result.facts, *further], result.model, Work(_WORK)
        )
    except TooCostly:
        return None
    return again if again.outcome in (Result.FAILS, Result.PARTLY) else None
