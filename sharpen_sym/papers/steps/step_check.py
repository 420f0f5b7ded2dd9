"""Try a step against what the document has said, from nothing at all to its equations."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from math import log10

from sharpen_sym.checking.worlds.frame import TooCostly, Work
from sharpen_sym.checking.worlds.setting import Supposition
from sharpen_sym.expr import facts
from sharpen_sym.expr import terms as t
from sharpen_sym.expr.facts import Fact
from sharpen_sym.expr.terms import Stem, Sym
from sharpen_sym.papers.context import cues
from sharpen_sym.papers.context.context import Context
from sharpen_sym.papers.context.links import Link
from sharpen_sym.papers.steps import grounds, trials, unmatched_symbols
from sharpen_sym.papers.steps.degrees import is_of_second_order
from sharpen_sym.papers.steps.equations import is_solving, solutions
from sharpen_sym.papers.steps.judgement import Judgement, open_because
from sharpen_sym.papers.steps.printed import Worked
from sharpen_sym.papers.steps.trials import Attempt, Question, Result
from sharpen_sym.results.findings import Cause
from sharpen_sym.results.verdict import Status

# Nearly every step that holds at all does so within this much work for its first world.
_WORK_PER_WORLD = 4000
_WORK_PER_ROOT = 2500
# Integrals and expectations take many values to compute.
_CALCULUS_ALLOWANCE = 3
_MOST_SOLUTIONS = 4
_TURNING = ("transpose", "norm", "inner")
REVERSED = {"<": ">", "≤": "≥", ">": "<", "≥": "≤"}


def question_of(link: Link) -> Question:
    left, right = link.left.term, link.right.term
    sign = link.sign if link.sign in (*REVERSED, "∝") else "="
    names = {part.name for side in (left, right) for part in side.walk() if type(part) is t.Builtin}
    if (
        sign == "="
        and type(left) is type(right) is t.Extremum
        and "arg" in left.name
        and "arg" in right.name
        and left.args[0] is right.args[0]
    ):
        return Question(left, right, "arg", left.args[:1])
    if sign == "=" and names & {"order", "rest"}:
        return Question(left, right, "≈")
    if sign == "=" and "constant" in names:
        sign = "+c"
    if sign == "=" and (areas := [p for p in t.Plus(left, right).walk() if p.name == "∫"]):
        return Question(left, right, "+c", areas[0].args[:1])
    if sign not in ("∝", "+c"):
        return Question(left, right, sign)
    head = link.first.term
    head = facts.named(head.args[0] if head.name in ("ln", "any log") else head)
    if isinstance(head, t.Pdf) and isinstance(head.args[0], Sym):
        return Question(left, right, sign, head.args[:1])
    count = len(head.args[1].args) if isinstance(head, t.Density) else 1
    arguments = [each for each in facts.arguments(head) if isinstance(each, Sym)]
    # A likelihood is proportional in what it is given.
    letters = {each.stem.letter.lower() for each in t.symbols(right)}
    is_of_first = not letters or any(
        each.stem.letter.lower() in letters for each in arguments[:count]
    )
    first, given = tuple(arguments[:count]), tuple(arguments[count:])
    is_of_data = all(each.stem.letter.isascii() for each in first)
    parameters = tuple(each for each in given if is_of_data and not each.stem.letter.isascii())
    return Question(left, right, sign, first if is_of_first else given, parameters)


def keeps_covariance(link: Link) -> bool:
    """Whoever writes a covariance down does not take it for zero."""
    parts = link.right.term.walk()
    return any(type(part) is t.Covariance and part.args[1] is not part.args[2] for part in parts)


class StepCheck:
    """One step, the work that it is allowed, and the attempts in which it did not hold."""

    def __init__(self, link: Link, context: Context) -> None:
        self.link, self.context = link, context
        limits = context.limits.get(link.mention.paragraph, ())
        self.question = replace(question_of(link), limits=limits)
        costly = (t.Integral, t.Mean, t.Covariance, t.Density)
        self.is_costly = any(side.has(*costly) for side in self.question.sides)
        self._per_world = _WORK_PER_WORLD * (_CALCULUS_ALLOWANCE if self.is_costly else 1)
        self.work = Work(0)
        self.failures: list[Attempt] = []
        # It fails even on these suppositions, which the text does not make.
        self.supposed: list[tuple[Attempt, str]] = []

    def allow(self, worlds: float) -> None:
        """For the next phase, as much work as so many worlds may take."""
        self.work.left = int(worlds * self._per_world)

    @property
    def denies_independence(self) -> bool:
        context = self.context
        is_stated = context.says(cues.INDEPENDENT) or context.says(cues.UNCORRELATED)
        return context.dependent == context.ledger.paragraph and not is_stated

    def attempt(self, question: Question, used: Sequence[Fact], model: Supposition) -> Attempt:
        """It gets a share of the work, so that one costly set of facts leaves some for others."""
        self.work.spend(1)
        most = _WORK_PER_ROOT if is_solving(used) else self._per_world
        share = Work(allowed := min(self.work.left, most))
        try:
            result = trials.attempt(question, used, model, share)
        except TooCostly:
            result = Attempt(question, used, model, Result.COSTLY)
        self.work.left -= 0 if result.holds else min(max(allowed - share.left, 0), allowed)
        if result.world:
            result.world.work = self.work
        return result

    def again(self, result: Attempt, model: Supposition) -> Attempt:
        return self.attempt(result.question, result.facts, model)

    def passed(self, result: Attempt, *notes: str) -> Judgement:
        if not result.is_closed:
            how = f"in {result.agreed} seeded worlds"
        elif result.bits is not None:
            how = f"to {int(result.bits * log10(2))} digits"
        else:
            how = "numerically" if result.is_estimated else "by ball arithmetic"
        if result.is_estimated:
            how += "; derivatives, integrals and series are estimated"
        return Judgement(self.link, Status.TESTED, f"holds {how}", result, notes=notes)

    def as_printed(self, result: Attempt) -> Judgement | None:
        """If it is about numbers alone, and holds once they are rounded."""
        if not result.is_arithmetic:
            return None
        if (note := Worked(result, self.link.sign == "≈", self.work).holding()) is None:
            return None
        status = Status.TESTED if result.is_estimated else Status.PROVED
        return Judgement(self.link, status, "holds to the printed digits", result, notes=(note,))

    def holding(self) -> Judgement | None:
        """If it holds; or if it does on a guess that is too bold to pass it."""
        self.allow(2)
        for used in self._fact_sets():
            given = grounds.with_conditions(self.question, used, self.context)
            result = self.attempt(self.question, given, self.context.model)
            has_arrays = result.world is not None and bool(result.world.setting.shapes.ranks)
            if result.outcome is Result.NONCONFORMING or (
                result.outcome is Result.UNSUPPORTED and has_arrays
            ):
                result = self._with_fewer_arrays(result)
            if found := self.as_printed(result):
                return found
            if self.link.sign == "≈" and not (result.holds or result.is_closed):
                result = self.attempt(replace(self.question, sign="≈"), given, result.model)
            if result.holds and self._is_degenerate(result):
                continue
            if result.holds:
                return self.passed(result)
            self.failures.append(result)
            if (result.is_closed or result.outcome is Result.COSTLY) and not used:
                break
            if unmatched_symbols.is_near(result) and (
                found := self._as_before(result) or self._on_a_guess(self.failures[-1])
            ):
                return found
        return None

    def _is_degenerate(self, result: Attempt) -> bool:
        """An equation may have a root such as σ = 0, at which any step holds."""
        left, right = map(t.free, self.question.sides)
        solved = [fact.left for fact in result.used if type(fact.right) is t.Solution]
        return len(left.keys() | right.keys()) > len(solved) and any(
            trials.is_constant(result, each, Work(_WORK_PER_ROOT * _MOST_SOLUTIONS))
            for each in solved
            if each in left and each in right
        )

    def _fact_sets(self) -> Iterator[list[Fact]]:
        question, context = self.question, self.context
        yield []
        if needed := grounds.needed(question, context):
            yield needed
        customary = [
            *grounds.moments(question, needed, context),
            *grounds.parts(question, needed, context),
            *grounds.members(question, context),
            *grounds.distributions(question),
            *grounds.chain_rule(question, context),
        ]
        if customary:
            given = {fact.left for fact in customary}
            yield [*(fact for fact in needed if fact.left not in given), *customary]
        if (everything := grounds.everything(question, context)) and everything != needed:
            yield everything
        yield from grounds.dimensions(self.failures[-1])
        if question.sign == "=":
            yield from islice(solutions(self.link, context, self.failures), _MOST_SOLUTIONS)

    def _with_fewer_arrays(self, result: Attempt) -> Attempt:
        """A letter may be used anew. If even the step's own arrays do not fit, all are 1 by 1.

        What is true of matrices is true of numbers, so there only a failure means something.
        """
        declared = replace(result.model.declared, ranks={}, seen_as={}, sizes={})
        own = self.again(result, replace(result.model, declared=declared))
        if own.outcome is not Result.NONCONFORMING:
            is_scalar = own.world is not None and not own.world.setting.shapes.ranks
            stated = any(s.stem in result.model.declared.sizes for s in self._symbols())
            return result if own.holds and stated and not is_scalar else own
        self.failures.append(own)
        scalar = self.again(own, replace(own.model, scalar=True))
        return own if scalar.holds else scalar

    def _symbols(self) -> Iterator[Sym]:
        return (each for side in self.question.sides for each in t.symbols(side))

    def _may_be_symmetric(self, stems: list[Stem]) -> bool:
        """Not if the step would have had to transpose them, as Var(Az) and ‖Az‖² have."""
        parts = (part for side in self.question.sides for part in side.walk())
        turning = (
            p for p in parts if type(p) is t.Covariance or p.name.partition(" ")[0] in _TURNING
        )
        is_turned = any(each.stem in stems for part in turning for each in t.symbols(part))
        return not is_turned and self.context.says(cues.SYMMETRIC)

    def _as_before(self, result: Attempt) -> Judgement | None:
        """A letter may keep the structure that an earlier section gave it, or be used anew."""
        stems = result.world.setting.shapes.ranks if result.world else {}
        if not (kept := {s: kind for s, kind in self.context.former.items() if s in stems}):
            return None
        declared = replace(
            result.model.declared, structures=result.model.declared.structures | kept
        )
        if (again := self.again(result, replace(result.model, declared=declared))).holds:
            words = " and ".join(f"{stem.shown()} is still {kind}" for stem, kind in kept.items())
            return open_because(self.link, Cause.INDEPENDENCE, f"it holds only if {words}", again)
        self.failures[-1] = again if again.outcome is Result.FAILS else result
        return None

    def _on_a_guess(self, result: Attempt) -> Judgement | None:
        """Custom makes a matrix symmetric if it is never transposed; words give independence."""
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
        notes = [f"{', '.join(stem.shown() for stem in guessed)} symmetric"] * bool(guessed)
        stated = "independent" * context.says(cues.INDEPENDENT)
        if not stated and context.says(cues.UNCORRELATED) and is_of_second_order(setting):
            stated = "uncorrelated"
        if stated and (setting.random or setting.has_densities) and not keeps_covariance(self.link):
            model = replace(model, independent=True)
            notes.append(f"the variables are {stated}, as the text says")
        if not notes:
            return None
        if (again := self.again(result, model)).holds:
            if guessed and not self._may_be_symmetric(guessed):
                reason = f"it holds only if {' and '.join(notes)}"
                return open_because(self.link, Cause.INDEPENDENCE, reason, again)
            return self.passed(again, *notes)
        # Independence makes many wrong steps right, so an edit is first sought without it.
        if again.outcome is Result.FAILS:
            self.failures[-1:] = [result, again] if model.independent else [again]
        return None
