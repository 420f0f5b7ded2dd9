"""A failure that rests on an estimate refutes nothing until a second method finds it too."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import sympy as sp

from sharpen_sym.checking.worlds.evaluation import SIGNS
from sharpen_sym.checking.worlds.frame import TooCostly, Work, World
from sharpen_sym.checking.worlds.translation import Translation
from sharpen_sym.expr.terms import Term
from sharpen_sym.numerics.values import NoValue
from sharpen_sym.papers.steps import expansions, trials
from sharpen_sym.papers.steps.second_opinion import Sides, as_they_stand, opinion
from sharpen_sym.papers.steps.trials import Attempt, Question, Result
from sharpen_sym.symbolic import written

_WORK = 500_000
_FAILURES = (NoValue, TooCostly, RecursionError)


def confirmed(result: Attempt) -> Attempt | None:
    """The failed attempt, with the best values of its sides; None if it is not confirmed."""
    question = result.question
    if result.world is None or result.outcome is Result.NONCONFORMING:
        return result
    world = result.world.again(Work(_WORK))
    if question.sign == "≈":
        with suppress(*_FAILURES):
            if expansions.is_confirmed(world, question.expansion, holds=False):
                return result
        return None
    has_value = is_tied = False
    with suppress(*_FAILURES):
        trials.answer(world, question)
        has_value, is_tied = True, question.sign in "<>" and trials.is_tied(world, question)
    is_estimated = world.estimated or world.setting.carried
    if not (is_estimated or is_tied or result.is_precise or result.is_arithmetic):
        return result
    if question.sign in SIGNS:
        found = opinion(world, question.sign, as_they_stand(*question.sides), confirm=True)
        if found.holds is False or (found.lacks_a_value and not has_value):
            return replace(result, values=found.values)
        if found.holds or found.doubt or is_tied:
            return None
    elif question.sign in ("∝", "+c"):
        choices = trials.variable_choices(question)
        opinions = [
            opinion(world, "=", _at_two_points(question, each), confirm=True) for each in choices
        ]
        if all(each.holds is False for each in opinions):
            return result
        if any(each.doubt for each in opinions):
            return None
    return result if _fails_with_care(world, question) else None


def _at_two_points(question: Question, variables: Sequence[Term]) -> Sides:
    """A constant ratio or difference, as an equation."""

    def sides(translation: Translation) -> tuple[sp.Expr, sp.Expr]:
        there = trials.elsewhere(translation.world.root, variables)
        left, right = map(translation.at_root, question.sides)
        left_there, right_there = (translation.expr(side, there, {}) for side in question.sides)
        join = written.add if question.sign == "+c" else written.multiply
        return join(left, right_there), join(left_there, right)

    return sides


def _fails_with_care(world: World, question: Question) -> bool:
    """For what has no translation, such as the derivative of a matrix."""
    careful = world.again(Work(_WORK))
    careful.is_careful = True
    with suppress(*_FAILURES):
        return not trials.answer(careful, question) and not careful.estimated
    return False
