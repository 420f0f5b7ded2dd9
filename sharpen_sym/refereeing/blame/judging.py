"""Judge one step: does it hold, is it excused, is it a fault, or is it left open?"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice

from sharpen_sym.model import syntax as s
from sharpen_sym.model.findings import Cause
from sharpen_sym.model.notation import as_written
from sharpen_sym.model.verdict import Status
from sharpen_sym.refereeing.blame import grounds, mending, printed, slips, trials
from sharpen_sym.refereeing.blame.grounds import Context
from sharpen_sym.refereeing.blame.judgement import Judgement, Mend, open_because
from sharpen_sym.refereeing.blame.slips import Slip
from sharpen_sym.refereeing.blame.trials import Attempt, Outcome, Question
from sharpen_sym.refereeing.scopes import cues
from sharpen_sym.refereeing.scopes.ledger import is_value
from sharpen_sym.refereeing.scopes.links import Link
from sharpen_sym.refereeing.symbols import conventions, facts
from sharpen_sym.refereeing.symbols import terms as t
from sharpen_sym.refereeing.symbols.facts import Fact
from sharpen_sym.refereeing.symbols.setting import Model
from sharpen_sym.refereeing.symbols.terms import Sym, Term
from sharpen_sym.refereeing.worlds.frame import OutOfWork, Work

WORK_PER_STEP = 60_000
_REVERSED = {"<": ">", "≤": "≥", ">": "<", "≥": "≤"}
_NEEDS_WORDS = (
    "the sides differ, and no one small edit mends that; it may rest on something said in words"
)
_WEAK = (Slip.SYMBOL, Slip.EXTRA, Slip.MISSING)


def question_of(link: Link) -> Question:
    left, right = link.left.term, link.right.term
    sign = link.sign if link.sign in (*_REVERSED, "∝", "≈") else "="
    names = {part.name for side in (left, right) for part in side.walk() if type(part) is t.Builtin}
    if sign == "=" and "constant" in names:
        sign = "+c"
    if sign == "=" and "order" in names:
        sign = "≈"
    if sign not in ("∝", "+c"):
        return Question(left, right, sign)
    head = link.first.term
    while head.name in ("ln", "any log"):
        head = head.args[0]
    head = facts.named(head)
    if isinstance(head, t.Density):
        given = [slot.args[-1] for slot in head.args[1].args]
    else:
        given = list(facts.arguments(head))[:1]
    return Question(left, right, sign, tuple(each for each in given if isinstance(each, Sym)))


class Judge:
    def __init__(self, link: Link, context: Context) -> None:
        self.link, self.context = link, context
        self.question = question_of(link)
        self.work = Work(WORK_PER_STEP)
        self.failures: list[Attempt] = []

    def judgement(self) -> Judgement:
        try:
            return self._holding() or self._excused() or self._blamed() or self._left_open()
        except OutOfWork:
            if any(result.outcome is Outcome.FAILS for result in self.failures):
                return self._left_open()
            return open_because(
                self.link, Cause.EFFORT, "it needs more work than a step is allowed"
            )

    def passing(self) -> Judgement | None:
        """Only if it holds."""
        try:
            return self._holding()
        except OutOfWork:
            return None

    def _attempt(
        self, used: Sequence[Fact], model: Model | None = None, question: Question | None = None
    ) -> Attempt:
        question = question or self.question
        given = grounds.with_conditions(question, used, self.context)
        return self._within_share(question, given, model or self.context.model)

    def _again(self, result: Attempt, model: Model) -> Attempt:
        return self._within_share(result.question, result.facts, model)

    def _within_share(self, question: Question, used: Sequence[Fact], model: Model) -> Attempt:
        """One costly set of facts leaves work for the others."""
        is_solving = any(isinstance(fact.right, t.Solved) for fact in used)
        share = Work(
            allowed := min(self.work.left // 2, WORK_PER_STEP // (15 if is_solving else 3))
        )
        try:
            result = trials.attempt(question, used, model, share)
        except OutOfWork:
            result = Attempt(question, used, model, Outcome.COSTLY)
        self.work.spend(allowed - share.left)
        if result.world:
            result.world.work = self.work
        return result

    def _fact_sets(self) -> Iterator[list[Fact]]:
        yield []
        if needed := grounds.needed(self.question, self.context):
            yield needed
        if (everything := grounds.everything(self.question, self.context)) and everything != needed:
            yield everything
        for result in self.failures[-1:]:
            yield from grounds.dimensions(result, self.context)
        if self.question.sign == "=":
            yield from grounds.solutions(self.question, self.link, self.context, self.failures)

    def _passed(self, result: Attempt, *notes: str) -> Judgement:
        if result.is_closed:
            return Judgement(
                self.link, Status.TESTED, "holds, by ball arithmetic", result, notes=notes
            )
        reason = f"holds in {result.agreed} seeded worlds"
        return Judgement(self.link, Status.TESTED, reason, result, notes=notes)

    def _holding(self) -> Judgement | None:
        exact = replace(self.question, sign="=") if self.link.sign == "≈" else self.question
        for used in self._fact_sets():
            result = self._attempt(used, question=exact)
            if result.outcome is Outcome.NONCONFORMING:
                result = self._as_scalars(result)
            if result.is_closed and result.outcome is Outcome.FAILS and exact.sign == "=":
                worked = printed.Worked(result, self.link.sign == "≈", self.work)
                if (note := worked.holding()) is not None:
                    reason = "holds to the printed digits"
                    return Judgement(
                        self.link,
                        Status.TESTED if result.is_estimated else Status.PROVED,
                        reason,
                        result,
                        notes=(note,) * bool(note),
                    )
            elif self.link.sign == "≈" and not result.holds:
                result = self._attempt(used)
            if result.holds:
                return self._passed(result)
            self.failures.append(result)
            if result.is_closed and not used:
                break
            if found := self._on_a_guess(result):
                return found
        return None

    def _as_scalars(self, result: Attempt) -> Attempt:
        """What is true of matrices is true of numbers, so only a failure means something."""
        self.failures.append(result)
        scalar = self._again(result, replace(result.model, scalar=True))
        return result if scalar.holds else scalar

    def _on_a_guess(self, result: Attempt) -> Judgement | None:
        """Custom makes a matrix symmetric if it is never transposed; words give independence."""
        if result.world is None or result.model.scalar:
            return None
        setting, context = result.world.setting, self.context
        square = [
            stem
            for stem, (rows, columns) in setting.shapes.sizes.items()
            if rows is columns and stem.letter != "I"
        ]
        guessed = [
            s
            for s in square
            if s.letter not in context.usage.transposed
            and not result.world.draws.structure(s, True)
        ]
        model, notes = result.model, []
        if guessed:
            model = replace(model, symmetric=frozenset(stem.letter for stem in guessed))
            notes.append(f"{', '.join(stem.shown() for stem in guessed)} symmetric")
        if (
            context.covers(context.independent)
            and not self._is_dependent
            and (setting.random or setting.has_densities)
        ):
            again = self._again(result, replace(model, independent=True))
            if again.holds:
                return self._passed(
                    again, *notes, "the variables are independent, as the text says"
                )
            self.failures[-1] = again
        elif guessed:
            if (again := self._again(result, model)).holds:
                return self._passed(again, *notes)
            self.failures[-1] = again
        return None

    @property
    def _is_dependent(self) -> bool:
        return self.context.dependent == self.context.ledger.paragraph

    def _excused(self) -> Judgement | None:
        link = self.link
        for result in filter(mending.is_near, self.failures[:2]):
            for mend in mending.of_step(result, link.left, link.right, self.work, readings=True):
                note = f"{as_written(mend.edit.node)} is read as {as_written(mend.edit.change.new)}"
                if mend.edit.change.new.text in ("call", "product"):
                    note = f"{as_written(mend.edit.node)} is a {mend.edit.change.new.text}"
                return replace(
                    self._passed(replace(result, agreed=trials.FEWEST_WORLDS), note), link=link
                )
        for result in self.failures[:3]:
            if result.outcome is Outcome.FAILS and (
                found := self._by_convention(result) or self._by_independence(result)
            ):
                return found
        return None

    def _by_convention(self, result: Attempt) -> Judgement | None:
        assert result.world
        for convention in conventions.CONVENTIONS:
            if convention in self.context.stated or not any(
                map(convention.bears_on, result.world.setting.parts)
            ):
                continue
            for option in convention.options:
                if option != result.model.choices[convention]:
                    again = self._again(
                        result,
                        replace(result.model, choices=result.model.choices | {convention: option}),
                    )
                    if again.holds or (
                        again.is_closed
                        and again.outcome is Outcome.FAILS
                        and again.question.sign == "="
                        and printed.Worked(again, self.link.sign == "≈", self.work).holding()
                        is not None
                    ):
                        reason = f"it holds only if {convention.wording.format(option)}"
                        return open_because(self.link, Cause.CONVENTION, reason, again)
        return None

    def _by_independence(self, result: Attempt) -> Judgement | None:
        assert result.world
        setting = result.world.setting
        variables = {t.as_variable(p.args[0]).stem for p in setting.parts if isinstance(p, t.Slot)}
        variables |= {t.as_variable(Sym(stem=stem)).stem for stem in setting.random}
        if not variables or result.model.scalar:
            return None
        given = {
            t.as_variable(slot.args[0])
            for p in setting.parts
            if isinstance(p, t.Density | t.Mean)
            for slot in p.args[2 if type(p) is t.Density else 0].args
            if type(slot) is t.Slot
        }
        shown = ", ".join(sorted({stem.shown() for stem in setting.random or variables}))
        models = [(replace(result.model, independent=True), f"{shown} are independent")]
        for hub in sorted(given, key=repr)[:4]:
            others = frozenset(variables - {hub.stem} if not hub.args else variables)
            models.append(
                (
                    replace(result.model, hub=(hub, others)),
                    f"the others are independent given {hub!r}",
                )
            )
        for model, words in models:
            if (again := self._again(result, model)).holds:
                if (
                    self._is_dependent
                    and model.independent
                    and not cues.POSED(self.link.mention.words)
                ):
                    return self._fault(result, f"it holds only if {words}, which the text denies")
                return open_because(
                    self.link, Cause.INDEPENDENCE, f"it holds only if {words}", again
                )
        return None

    def _blamed(self) -> Judgement | None:
        link, bare = self.link, self.failures[0]
        if cues.INEXACT(link.mention.words) or _is_complex(link):
            return None
        for result in self.failures:
            if (
                result.outcome in (Outcome.FAILS, Outcome.PARTLY)
                and trials.is_stated(result)
                and not result.is_closed
                and self._is_universal(result)
            ):
                mends = tuple(islice(self._mends(result), 3))
                return self._fault(result, "it fails inside the domain that the text gives", mends)
            if (
                result.is_closed
                and result.outcome is Outcome.FAILS
                and (found := self._arithmetic(result))
            ):
                return found
        if link.sign in _REVERSED:
            return self._reversed(bare)
        weak: Judgement | None = None
        for result in self._worth_mending():
            mends = self._best_mends(result)
            if mends and trials.fails_throughout(result, Work(WORK_PER_STEP)):
                if not self._could_be_meant(mends[0]) and not self._may_differ(result, mends[0]):
                    sure = tuple(mend for mend in mends if not self._could_be_meant(mend))
                    return self._fault(
                        result,
                        "the sides differ, and one small edit makes them agree in every world",
                        sure,
                    )
                weak = weak or replace(
                    open_because(link, Cause.WORDS, _NEEDS_WORDS, result), mends=tuple(mends)
                )
        return weak

    def _best_mends(self, result: Attempt) -> list[Mend]:
        """Up to the first that words could not explain, which is put first."""
        found: list[Mend] = []
        with suppress(OutOfWork):
            for mend in self._mends(result):
                if not self._could_be_meant(mend):
                    return [mend, *found]
                found.append(mend)
        return found

    def _is_universal(self, result: Attempt) -> bool:
        if any(fact.place is None and isinstance(fact, facts.Restricts) for fact in result.facts):
            return (
                result.outcome is Outcome.PARTLY
                or self.link.sign in _REVERSED
                or not facts.head(self.question.left)
            )
        words = f"{self.link.mention.words} {self.link.mention.after}"
        return (
            (cues.UNIVERSAL(words) or self._has_universal_clause())
            and not result.used
            and not facts.head(self.question.left)
            and not cues.POSED(self.link.mention.words)
            and (result.outcome is Outcome.PARTLY or self.link.sign in _REVERSED)
        )

    def _has_universal_clause(self) -> bool:
        typed = "".join(token.text for token in self.link.mention.math.tokens)
        return "\\forall" in typed or cues.UNIVERSAL(typed)

    def _fault(self, result: Attempt, reason: str, mends: tuple[Mend, ...] = ()) -> Judgement:
        unmended = self.context.unmended
        if mended := [fact for fact in result.used if fact in unmended]:
            written = [unmended.get(fact, fact) for fact in result.facts]
            if trials.attempt(result.question, written, result.model, self.work).holds:
                line = mended[0].place.line if mended[0].place else 0
                return open_because(
                    self.link, Cause.ECHO, f"it repeats the fault on line {line}", result
                )
        return Judgement(self.link, Status.REFUTED, reason, result, mends=mends[:3])

    def _arithmetic(self, result: Attempt) -> Judgement | None:
        link, ledger = self.link, self.context.ledger
        if result.question.sign in ("∝", "+c") or (
            link.position == 0 and isinstance(self.question.left, Sym)
        ):
            return None
        for fact in result.used:
            entry = ledger.entries.get(fact)
            is_near = (
                entry
                and entry.scope == ledger.scope
                and (not is_value(fact) or entry.paragraph == ledger.paragraph)
            )
            if not is_near or (
                facts.named(fact.left) is facts.named(self.question.left) and is_value(fact)
            ):
                return None
        if result.used and cues.POSED(link.mention.words):
            return None
        if result.question.sign == "=" and (
            excuse := printed.Worked(result, link.sign == "≈", self.work).excuse()
        ):
            return open_because(link, Cause.APPROXIMATE, excuse, result)
        mends = tuple(islice(self._mends(result), 2)) if not printed.has_decimals(result) else ()
        if result.is_estimated and not mends and not printed.has_decimals(result):
            return None
        return self._fault(result, "the two sides are different numbers", mends)

    def _reversed(self, bare: Attempt) -> Judgement | None:
        """An inequality whose opposite is always true."""
        if (
            bare.outcome is not Outcome.FAILS
            or self.link.length == 1
            and not self.link.mention.math.display
            or cues.POSED(self.link.mention.words)
        ):
            return None
        if mending.atoms(self.question.left) != mending.atoms(self.question.right) or not any(
            side.has(t.Area, t.Mean, t.Ranged) for side in self.question.sides
        ):
            return None
        flipped = replace(self.question, sign=_REVERSED[self.link.sign])
        if not trials.attempt(flipped, bare.facts, bare.model, self.work).holds:
            return None
        return self._fault(bare, f"the opposite inequality, {flipped.sign}, holds in every world")

    def _worth_mending(self) -> Iterator[Attempt]:
        for result in self.failures:
            is_numbers = result.is_closed and result.outcome is Outcome.FAILS
            is_vague = result.question.sign in ("∝", "+c") and not result.question.variables
            is_unsolved = result.outcome is not Outcome.FAILS and any(
                type(f.right) is t.Solved for f in result.facts
            )
            is_spent = result.outcome in (Outcome.UNSUPPORTED, Outcome.PARTLY, Outcome.COSTLY)
            if not (is_numbers or is_vague or is_unsolved or is_spent) and mending.is_near(result):
                yield result

    def _mends(self, result: Attempt) -> Iterator[Mend]:
        link = self.link
        for mend in mending.of_step(result, link.left, link.right, self.work):
            other = link.left if mend.side is link.right else link.right
            edited = mend.side.meaning.term(mend.edit.side)
            # `a + b = a - b` is an equation to solve, and no identity with a slip.
            is_copy = (
                mending.ordered(edited) == mending.ordered(other.term)
                and type(other.node) is not s.Applied
            )
            if not is_copy or (link.length > 2 or sum(1 for _ in other.node.walk()) > 20):
                yield mend

    def _could_be_meant(self, mend: Mend) -> bool:
        """Whether the step could be right, given a value or an equality that only words state."""
        slip, link = mend.edit.change.slip, self.link
        before, after = mend.side.term, mend.side.meaning.term(mend.edit.side)
        other = (link.left if mend.side is link.right else link.right).term
        if slip in (Slip.POWER, Slip.MISSING, Slip.EXTRA) and cues.BINARY(link.mention.sentence):
            return True
        if (
            not other.has(Sym, t.Blob)
            and slip is not Slip.SIGN
            and before.has(Sym)
            and t.free(before)
        ):
            return True
        if slip not in (*_WEAK, Slip.INDEX):
            return False
        lost = mending.atoms(before) - mending.atoms(after)
        escaped = {
            p.variable.stem for p in other.walk() if isinstance(p, t.Area) and p.args[2:]
        } - {each.stem for each in t.free(other)}
        if lost and lost <= escaped and slip is Slip.SYMBOL:
            return False
        if slip is Slip.INDEX:
            return isinstance(mend.edit.change.old, s.Number)
        # No text sets the length of a sum or the size of a matrix to 0 or 1.
        lengths = {
            stem
            for result in self.failures
            if result.world
            for stem in result.world.setting.lengths
        }
        return bool(
            (mending.atoms(before) ^ mending.atoms(after))
            - (lengths if slip is not Slip.SYMBOL else set())
        )

    def _may_differ(self, result: Attempt, mend: Mend) -> bool:
        """Whether the author may be posing an equation, or defining a name anew."""
        link, words = self.link, self.link.mention.words
        if (
            link.length == 1
            and cues.POSED(words)
            and not any(type(f.right) is t.Solved for f in result.used)
        ):
            return True
        if link.position:
            return False
        edited = mend.side.meaning.term(mend.edit.side)
        for fact in result.used:
            if isinstance(fact.right, t.Solved):
                sides = {edited, link.left.term if mend.side is link.right else link.right.term}
                if sides == set(fact.right.args[1:]):
                    return True
            elif (
                fact in self.context.origins
                and facts.head(fact.left) == facts.head(self.question.left)
                and (facts.head(fact.left) or fact.left is self.question.left)
            ):
                return (
                    cues.ANOTHER_CASE(words)
                    or mend.side is link.left
                    or mend.edit.change.slip in (*_WEAK, Slip.INDEX)
                )
        return False

    def _left_open(self) -> Judgement:
        link = self.link
        result = next(
            (r for r in self.failures[::-1] if r.outcome is Outcome.FAILS), self.failures[0]
        )
        if link.left.is_unread or link.right.is_unread:
            part = next(p for p in link.tree.walk() if isinstance(p, s.Opaque))
            return open_because(link, Cause.UNREAD, f"not read: {as_written(part)}", result)
        if any(each.outcome is Outcome.PARTLY for each in self.failures):
            return open_because(link, Cause.REGION, "it holds for some values only", result)
        if result.outcome is Outcome.NONCONFORMING or result.model.scalar:
            return open_because(
                link, Cause.SHAPES, "no shapes were found under which it conforms", result
            )
        if result.outcome is Outcome.COSTLY:
            return open_because(link, Cause.EFFORT, "it needs more work than a step is allowed")
        if result.outcome is not Outcome.FAILS:
            return open_because(
                link, Cause.UNSUPPORTED, f"it has no value here: {result.problem}", result
            )
        if link.sign == "≈":
            return open_because(link, Cause.APPROXIMATE, "the sides differ, as ≈ allows", result)
        if (blob := _lonely(self.question, self.context, t.Blob)) is not None:
            return open_because(link, Cause.UNSUPPORTED, f"{blob.name} is not evaluated", result)
        if (symbol := _lonely(self.question, self.context, Sym)) is not None:
            return open_because(link, Cause.UNDEFINED, f"no formula defines {symbol!r}", result)
        return open_because(link, Cause.WORDS, _NEEDS_WORDS, result)


def _lonely(question: Question, context: Context, kind: type[Term]) -> Term | None:
    """One that only one side has, and that nothing defines."""
    for side, other in (question.sides[::-1], question.sides):
        stems = {part.stem for part in other.walk()}
        indices = {index for part in t.symbols(side) for index in part.args}
        for each in t.free(side):
            if (
                isinstance(each, kind)
                and each.stem not in stems
                and each not in indices
                and not context.ledger.about(each)
            ):
                return each
    return None


def _is_complex(link: Link) -> bool:
    """Whether i or j may be the imaginary unit, which no world has."""
    for side in (link.left.term, link.right.term):
        free = t.free(side)
        for part in side.walk():
            for factor in part.args if isinstance(part, t.Times) else ():
                if (
                    factor in free
                    and factor.stem.letter in ("i", "j", "ı")
                    and not factor.args
                    and not any(factor in each.args for each in t.symbols(side))
                ):
                    return True
    return False
