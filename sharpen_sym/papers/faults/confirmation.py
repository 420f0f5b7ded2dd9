"""The last checks of a fault: its witness meets the conditions, and rests on no lone estimate.

A step is tried under the nearest conditions alone, and with quick estimates. Only a failure that is
about to be reported is tried again under all the conditions, and by a second method.

A *world* is one seeded draw of values for the free symbols, and the *witness* is the one in which
the step fails. An `Attempt` (always `result`) records a try in several worlds. A *stem* is a symbol
without its indices. `confirm_fault` is the entry point.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import sympy as sp

from sharpen_sym.checking.worlds.evaluation import SIGNS
from sharpen_sym.checking.worlds.frame import World
from sharpen_sym.checking.worlds.translation import Translation
from sharpen_sym.expr import facts
from sharpen_sym.expr import terms as t
from sharpen_sym.expr.facts import Defines, Fact, Restricts
from sharpen_sym.expr.terms import Stem, Term
from sharpen_sym.numerics.values import NoValue
from sharpen_sym.numerics.work import TooCostly, Work
from sharpen_sym.papers.context.context import Context
from sharpen_sym.papers.context.definitions import general_indices
from sharpen_sym.papers.steps import expansions, trials
from sharpen_sym.papers.steps.judgement import Judgement, undecided_step
from sharpen_sym.papers.steps.questions import (
    Question,
    answer,
    elsewhere,
    is_tied,
    variable_choices,
)
from sharpen_sym.papers.steps.second_opinion import Sides, as_they_stand, opinion
from sharpen_sym.papers.steps.trials import Attempt, Outcome
from sharpen_sym.results.report import Cause
from sharpen_sym.results.verdict import Status
from sharpen_sym.symbolic import written

_WORK_TO_CONFIRM = 500_000
_FAILURES = (NoValue, TooCostly, RecursionError)
_WORK_FOR_CONDITIONS = 100_000


def confirm_fault(judgement: Judgement, context: Context) -> Judgement:
    """Return a fault as undecided if it fails the last checks, and anything else as it is."""
    link, result = judgement.link, judgement.attempt
    if judgement.status is not Status.REFUTED or result is None:
        return judgement
    if (result := _within_conditions(result, context)) is None:
        reason = "it fails, but no values were found that also meet all the stated conditions"
        return undecided_step(link, Cause.REGION, reason)
    if (result := confirm_failure(result)) is None:
        reason = "the sides seem to differ, but no second method confirms that"
        return undecided_step(link, Cause.EFFORT, reason)
    return replace(judgement, attempt=result)


def _stems(*terms: Term) -> set[Stem]:
    """Return the stems of the free symbols, but for their indices."""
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
    """List the conditions that bear on its symbols, even through others, with definitions.

    For a step in x, both x < y and y < 1 bear on it, but z > 0 does not.
    """
    own = _stems(*result.question.sides, *(fact.right for fact in result.used))
    stems = set(own)
    found: dict[Fact, None] = {}
    waiting: dict[Restricts, list[Defines]] = {}  # each condition, and what defines its symbols
    for condition in context.ledger.all_conditions():
        # Further away, f(x) ≤ g(x) is a result and no condition, and a letter has another use.
        if condition.is_plain or context.is_recent(condition):
            dependencies = context.ledger.definitions_of([condition.left], unless=own)
            near = filter(context.is_recent, dependencies)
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
    """Return a failure that meets every condition in force, if one is found."""
    if result.is_closed or result.outcome not in (Outcome.FAILS, Outcome.PARTLY):
        return result
    further = [fact for fact in _bearing_on(result, context) if fact not in result.facts]
    if not further:
        return result
    try:
        again = trials.attempt(
            result.question, [*result.facts, *further], result.model, Work(_WORK_FOR_CONDITIONS)
        )
    except TooCostly:
        return None
    return again if again.outcome in (Outcome.FAILS, Outcome.PARTLY) else None


def confirm_failure(result: Attempt) -> Attempt | None:
    """Return the failed attempt with the best values of its sides, or None if it is not confirmed.

    A failure that rests on an estimate refutes nothing until a second method finds it too.
    """
    question = result.question
    if result.world is None or result.outcome is Outcome.NONCONFORMING:
        return result
    world = result.world.again(Work(_WORK_TO_CONFIRM))
    if question.sign == "≈":
        with suppress(*_FAILURES):
            if expansions.is_confirmed(world, question.expansion, holds=False):
                return result
        return None
    has_value = ties = False
    with suppress(*_FAILURES):
        answer(world, question)
        ties = question.sign in "<>" and is_tied(world, question)
        has_value = True
    is_estimated = world.estimated or world.setting.carried
    if not (is_estimated or ties or result.is_precise or result.is_arithmetic):
        return result
    if question.sign not in SIGNS:  # such as ∝, "+c" or "arg"
        return result if _fails_up_to_a_constant(world, question) else None
    found = opinion(world, question.sign, as_they_stand(*question.sides), confirm=True)
    if found.holds is False or (found.lacks_a_value and not has_value):
        return replace(result, values=found.values)
    if found.holds or found.doubt or ties:
        return None
    return result if _fails_with_care(world, question) else None


def _fails_up_to_a_constant(world: World, question: Question) -> bool:
    """Whether a second method confirms that a step with ∝, "+c" or "arg" fails."""
    if question.sign in ("∝", "+c"):
        opinions = [
            opinion(world, "=", _at_two_points(question, variables), confirm=True)
            for variables in variable_choices(question)
        ]
        if all(each.holds is False for each in opinions):
            return True
        if any(each.doubt for each in opinions):
            return False
    return _fails_with_care(world, question)


def _at_two_points(question: Question, variables: Sequence[Term]) -> Sides:
    """Write a constant ratio or difference as an equation between two points.

    f ∝ g becomes f(a) g(b) = f(b) g(a).
    """

    def sides(translation: Translation) -> tuple[sp.Expr, sp.Expr]:
        there = elsewhere(translation.world.root, variables)
        left, right = map(translation.at_root, question.sides)
        left_there, right_there = (translation.expr(side, there, {}) for side in question.sides)
        join = written.add if question.sign == "+c" else written.multiply
        return join(left, right_there), join(left_there, right)

    return sides


def _fails_with_care(world: World, question: Question) -> bool:
    """Whether it fails with no estimate. This is for what SymPy cannot express."""
    careful = world.again(Work(_WORK_TO_CONFIRM))
    careful.is_careful = True
    with suppress(*_FAILURES):
        return not answer(careful, question) and not careful.estimated
    return False
