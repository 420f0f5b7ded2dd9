"""Find out whether a step holds, given what the document has said.

`StepCheck.holding` tries the step under ever larger sets of facts (see `grounds`), and then under
guesses such as that a matrix is symmetric. It keeps each failed `Attempt`, so that `faults` can
go on to look for a slip. All of this draws on one counted allowance of work.

A `Link` is one relation of a chain such as a = b = c. An `Attempt` (always `result`) compares its
sides in a few *worlds*: seeded draws of values for the free symbols. It does so under some *facts*
(definitions, distributions and conditions) and a *model* (what is supposed beyond them, such as
independence). A world's `setting` classifies the symbols. A *stem* is a symbol without its indices.

A new source of facts goes in `_fact_sets`, and a new guess in `_on_a_guess`.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

from sharpen_sym.checking import verdicts
from sharpen_sym.checking.worlds.named_variables import degree_of
from sharpen_sym.checking.worlds.setting import Setting, Supposition
from sharpen_sym.expr import terms as t
from sharpen_sym.expr.facts import Fact
from sharpen_sym.expr.likeness import has_covariance, moment_bodies
from sharpen_sym.expr.terms import Stem, Sym
from sharpen_sym.numerics.work import TooCostly, Work
from sharpen_sym.papers.context import cues
from sharpen_sym.papers.context.context import Context
from sharpen_sym.papers.context.mentions import Link
from sharpen_sym.papers.steps import grounds, trials
from sharpen_sym.papers.steps.grounds import is_solving, solutions
from sharpen_sym.papers.steps.judgement import Judgement, undecided_step
from sharpen_sym.papers.steps.printed import WorkedNumbers
from sharpen_sym.papers.steps.questions import Question, question_of
from sharpen_sym.papers.steps.trials import Attempt, Outcome
from sharpen_sym.results.report import Cause

# Nearly every step that holds at all does so within this much work for its first world.
_WORK_PER_WORLD = 4000
_WORK_PER_ROOT = 2500
# Integrals and expectations take many values to compute.
_CALCULUS_ALLOWANCE = 6
_MOST_SOLUTIONS = 4
_TRANSPOSING = ("transpose", "norm", "inner")
REVERSED = {"<": ">", "≤": "≥", ">": "<", "≥": "≤"}


def keeps_covariance(link: Link) -> bool:
    """Whether the right side has a covariance. Whoever writes one does not take it for zero."""
    return has_covariance(link.right.term)


def _may_have_wrong_shapes(result: Attempt) -> bool:
    if result.outcome is Outcome.UNSUPPORTED and result.world:
        return bool(result.world.setting.shapes.ranks)
    return result.outcome is Outcome.NONCONFORMING


class StepCheck:
    """One step, the work that it is allowed, and the attempts in which it did not hold."""

    def __init__(self, link: Link, context: Context) -> None:
        self.link, self.context = link, context
        limits = context.limits.get(link.mention.paragraph, ())
        self.question = replace(
            question_of(link.left.term, link.sign, link.right.term, link.first.term), limits=limits
        )
        costly = (t.Integral, t.Mean, t.Covariance, t.Density)
        self.is_costly = any(side.has(*costly) for side in self.question.sides)
        self._per_world = _WORK_PER_WORLD * (_CALCULUS_ALLOWANCE if self.is_costly else 1)
        self.work = Work(0)
        self.failures: list[Attempt] = []
        # Attempts that fail even under an unstated independence, each with its wording.
        self.failures_if_independent: list[tuple[Attempt, str]] = []

    def allow(self, worlds: float) -> None:
        """Set the work for the next phase to what so many worlds may take."""
        self.work.left = int(worlds * self._per_world)

    @property
    def denies_independence(self) -> bool:
        context = self.context
        is_stated = context.says(cues.INDEPENDENT) or context.says(cues.UNCORRELATED)
        return context.dependence_paragraph == context.ledger.paragraph and not is_stated

    def attempt(self, question: Question, used: Sequence[Fact], model: Supposition) -> Attempt:
        """Try a question under one set of facts.

        It gets a share of the work, so that one costly set leaves some for the others.
        """
        self.work.spend(1)
        most = _WORK_PER_ROOT if is_solving(used) else self._per_world
        allowed = min(self.work.left, most)
        share = Work(allowed)
        try:
            result = trials.attempt(question, used, model, share)
        except TooCostly:
            result = Attempt(question, used, model, Outcome.COSTLY)
        if not result.holds:
            self.work.left -= min(max(allowed - share.left, 0), allowed)
        if result.world:
            result.world.work = self.work
        return result

    def again(self, result: Attempt, model: Supposition) -> Attempt:
        """Repeat an attempt under other suppositions."""
        return self.attempt(result.question, result.facts, model)

    def passed(self, result: Attempt, *notes: str) -> Judgement:
        """Return the judgement on an attempt that holds."""
        return Judgement(self.link, result.verdict, result, notes=notes)

    def as_printed(self, result: Attempt) -> Judgement | None:
        """Return a pass if the sides are numbers that agree once they are rounded."""
        if not result.is_arithmetic:
            return None
        numbers = WorkedNumbers(result, self.link.sign == "≈", self.work)
        if (note := numbers.assumption_to_hold()) is None:
            return None
        verdict = verdicts.holds_as_printed(is_estimated=result.is_estimated)
        return Judgement(self.link, verdict, result, notes=(note,))

    def holding(self) -> Judgement | None:
        """Return a pass, or an undecided step if it needs too bold a guess. None if it fails."""
        self.allow(2)
        for used in self._fact_sets():
            given = grounds.with_conditions(self.question, used, self.context)
            result = self.attempt(self.question, given, self.context.model)
            if _may_have_wrong_shapes(result):
                result = self._with_fewer_arrays(result)
            if found := self.as_printed(result):
                return found
            if self.link.sign == "≈" and not (result.holds or result.is_closed):
                result = self.attempt(replace(self.question, sign="≈"), given, result.model)
            if result.holds:
                if self._is_degenerate(result):
                    continue
                return self.passed(result)
            self.failures.append(result)
            if (result.is_closed or result.outcome is Outcome.COSTLY) and not used:
                break
            if trials.are_few(result):  # Few symbols are on one side only.
                # The first may replace the last failure.
                found = self._with_former_structures(result) or self._on_a_guess(self.failures[-1])
                if found:
                    return found
        return None

    def _is_degenerate(self, result: Attempt) -> bool:
        """Whether it holds only at a root such as σ = 0, where any step would."""
        left, right = map(t.free, self.question.sides)
        solved = [fact.left for fact in result.used if type(fact.right) is t.Solution]
        return len(left.keys() | right.keys()) > len(solved) and any(
            trials.is_constant(result, each, Work(_WORK_PER_ROOT * _MOST_SOLUTIONS))
            for each in solved
            if each in left and each in right
        )

    def _fact_sets(self) -> Iterator[list[Fact]]:
        """Yield the sets of facts to try. The later ones depend on the failures so far."""
        question, context = self.question, self.context
        yield []  # The step may be an identity.
        if needed := grounds.needed(question, context):  # the facts about what only one side has
            yield needed
        if customary := grounds.customary(question, needed, context):  # such as that μ_X is E(X)
            given = {fact.left for fact in customary}
            yield [*(fact for fact in needed if fact.left not in given), *customary]
        if (everything := grounds.everything(question, context)) and everything != needed:
            yield everything
        yield from grounds.dimensions(self.failures[-1])  # a letter as the size of an array
        if question.sign == "=":  # the solutions of nearby equations
            yield from islice(solutions(self.link, context, self.failures), _MOST_SOLUTIONS)

    def _with_fewer_arrays(self, result: Attempt) -> Attempt:
        """Try again without the shapes from earlier formulas, since a letter may be used anew.

        If even the step's own arrays do not fit, all are taken as 1 by 1. What is true of matrices
        is true of numbers, so there only a failure means something.
        """
        declared = replace(result.model.declared, ranks={}, seen_as={}, sizes={})
        own = self.again(result, replace(result.model, declared=declared))
        if own.outcome is not Outcome.NONCONFORMING:
            is_scalar = own.world is not None and not own.world.setting.shapes.ranks
            stated = any(each.stem in result.model.declared.sizes for each in self._symbols())
            return result if own.holds and stated and not is_scalar else own
        self.failures.append(own)
        scalar = self.again(own, replace(own.model, scalar=True))
        return own if scalar.holds else scalar

    def _symbols(self) -> Iterator[Sym]:
        return (each for side in self.question.sides for each in t.symbols(side))

    def _may_be_symmetric(self, stems: list[Stem]) -> bool:
        """Whether the text speaks of symmetry, and the step gives no reason against it.

        Var(Az) and ‖Az‖² give one: there the author would have had to transpose A.
        """
        parts = (part for side in self.question.sides for part in side.walk())
        transposing = (
            part
            for part in parts
            if type(part) is t.Covariance or part.name.partition(" ")[0] in _TRANSPOSING
        )
        is_transposed = any(each.stem in stems for part in transposing for each in t.symbols(part))
        return not is_transposed and self.context.says(cues.SYMMETRIC)

    def _with_former_structures(self, result: Attempt) -> Judgement | None:
        """Try again with the structures that earlier sections gave, which may still be meant."""
        stems = result.world.setting.shapes.ranks if result.world else {}
        former = self.context.former_structures
        kept = {stem: kind for stem, kind in former.items() if stem in stems}
        if not kept:
            return None
        declared = result.model.declared
        declared = replace(declared, structures=declared.structures | kept)
        again = self.again(result, replace(result.model, declared=declared))
        if again.holds:
            words = " and ".join(f"{stem.shown()} is still {kind}" for stem, kind in kept.items())
            return undecided_step(self.link, Cause.INDEPENDENCE, f"it holds only if {words}", again)
        if again.outcome is Outcome.FAILS:
            self.failures[-1] = again
        return None

    def _stated_independence(self, setting: Setting) -> str:
        """Return "independent" or "uncorrelated" if the text says so and that can help; else ""."""
        if self.context.says(cues.INDEPENDENT):
            stated = "independent"
        elif self.context.says(cues.UNCORRELATED) and _is_of_second_order(setting):
            stated = "uncorrelated"
        else:
            return ""
        is_random = setting.random or setting.has_densities
        return stated if is_random and not keeps_covariance(self.link) else ""

    def _on_a_guess(self, result: Attempt) -> Judgement | None:
        """Try again with stated independence, and never-transposed matrices symmetric."""
        if result.world is None or result.model.scalar:
            return None
        setting, context = result.world.setting, self.context
        guessed = [
            stem
            for stem in setting.shapes.squares
            if stem.letter not in context.usage.transposed
            and not result.world.draws.structure(stem, is_square=True)
        ]
        model = replace(result.model, symmetric=frozenset(stem.letter for stem in guessed))
        notes = []
        if guessed:
            notes.append(f"{', '.join(stem.shown() for stem in guessed)} symmetric")
        if stated := self._stated_independence(setting):
            model = replace(model, independent=True)
            notes.append(f"the variables are {stated}, as the text says")
        if not notes:
            return None
        if (again := self.again(result, model)).holds:
            if guessed and not self._may_be_symmetric(guessed):
                reason = f"it holds only if {' and '.join(notes)}"
                return undecided_step(self.link, Cause.INDEPENDENCE, reason, again)
            return self.passed(again, *notes)
        # Independence makes many wrong steps right, so an edit is first sought without it.
        if again.outcome is Outcome.FAILS:
            if model.independent:
                self.failures.append(again)
            else:
                self.failures[-1] = again
        return None


def _is_of_second_order(setting: Setting) -> bool:
    """Whether the step needs only means and covariances, so that "uncorrelated" is enough."""
    moments = (part for part in setting.parts if isinstance(part, t.Mean | t.Covariance))
    return not setting.has_densities and all(
        not degree_of(setting, moment.given)
        and sum(degree_of(setting, body) for body in moment_bodies([moment])) <= 2
        for moment in moments
    )
