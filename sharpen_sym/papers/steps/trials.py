"""Compare the sides of a step in the worlds of one set of facts.

A world is a small seeded model, which draws a value for each free symbol. `attempt` puts a
`Question` to several, and returns an `Attempt`.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from enum import Enum, auto

from sharpen_sym.checking import verdicts
from sharpen_sym.checking.worlds import balls
from sharpen_sym.checking.worlds.draws import Style
from sharpen_sym.checking.worlds.evaluation import SIGNS
from sharpen_sym.checking.worlds.frame import World
from sharpen_sym.checking.worlds.generate import worlds
from sharpen_sym.checking.worlds.setting import Setting, Supposition
from sharpen_sym.expr import facts
from sharpen_sym.expr import terms as t
from sharpen_sym.expr.facts import Fact
from sharpen_sym.expr.shapes import Nonconforming
from sharpen_sym.expr.terms import Stem, Sym, Term
from sharpen_sym.numerics.values import NoValue, Unsupported
from sharpen_sym.numerics.work import TooCostly, Work
from sharpen_sym.papers.steps import expansions
from sharpen_sym.papers.steps.questions import Question, answer, equal, is_tied
from sharpen_sym.papers.steps.second_opinion import Unconfirmed, as_they_stand, opinion
from sharpen_sym.results.verdict import Verdict

FEWEST_WORLDS = 3
# The style in which each world draws its values.
_USUAL = (Style.UNIT, Style.UNIT, Style.WIDE, Style.UNIT, *[Style.WIDE, Style.UNIT] * 4)
_MOST_UNDEFINED = 6  # worlds in which a side has no value, before the attempt is given up
_GROWTH = 4  # how many times the work of one world the next may take
_SEARCHING = (Style.WIDE, Style.SIGNED, Style.LARGE, Style.UNIT) * 5 + (Style.SMALL,) * 4
_SEARCH_WORK = 30_000
_KINKS = ("bars", "max", "min", "sgn", "floor", "ceil", "mod")


class Outcome(Enum):
    HOLDS = auto()
    FAILS = auto()
    PARTLY = auto()  # it holds in some worlds only
    UNDEFINED = auto()
    NONCONFORMING = auto()
    UNSUPPORTED = auto()
    COSTLY = auto()


@dataclass
class Attempt:
    """A question, the facts and suppositions under which it was tried, and what came of it."""

    question: Question
    facts: Sequence[Fact]
    model: Supposition
    outcome: Outcome = Outcome.UNDEFINED
    world: World | None = None  # one in which it fails, or else the first
    agreed: int = 0  # the number of worlds in which it holds
    problem: Exception | None = None  # why a side had no value
    used: dict[Fact, None] = field(default_factory=dict)  # the facts that a world looked up
    needs_positive: bool = False  # it fails only if a symbol is negative
    is_estimated: bool = False
    is_closed: bool = False  # nothing was left to draw
    is_precise: bool = False  # a second opinion has decided it in some world
    bits: int | None = None  # to which that found the sides to agree
    values: tuple[str, str] | None = None  # of the sides, once a difference is confirmed

    @property
    def holds(self) -> bool:
        return self.outcome is Outcome.HOLDS

    @property
    def verdict(self) -> Verdict:
        """The verdict on an attempt that holds."""
        evidence = verdicts.WorldEvidence(self.agreed, self.is_closed, self.is_estimated, self.bits)
        return verdicts.rule_on_worlds(evidence)

    @property
    def is_arithmetic(self) -> bool:
        """Whether its sides are two different numbers."""
        return self.is_closed and self.outcome is Outcome.FAILS and self.question.sign == "="


def _checked_answer(result: Attempt, world: World) -> bool:
    """Return the world's answer, unless a second opinion is called for and knows better."""
    question = result.question
    if question.sign not in SIGNS:
        agrees = answer(world, question)
        is_new_limit = agrees and question.sign == "≈" and not result.agreed
        if is_new_limit and not expansions.is_confirmed(world, question.expansion, holds=True):
            raise Unconfirmed("the error is not shown to stay within its O(·)")
        return agrees
    problem = None
    try:
        agrees = answer(world, question)
    except Unsupported:
        raise
    except NoValue as failure:
        agrees, problem = False, failure
        is_needed = result.is_precise or result.problem is None
    else:
        is_needed = _needs_second_opinion(result, world, agrees)
    if is_needed:
        found = opinion(world, question.sign, as_they_stand(*question.sides), confirm=False)
        if found.doubt and agrees:
            raise Unconfirmed(found.doubt)
        if found.holds is not None and found.world:
            world.used |= found.world.used
            world.has_drawn |= found.world.has_drawn
            result.is_precise, result.bits = True, found.bits
            return found.holds
    if problem:
        raise problem
    return agrees


def _needs_second_opinion(result: Attempt, world: World, agrees: bool) -> bool:
    """A step that holds may get one in its first world, and a failure if nothing is free in it.

    Other failures are confirmed only if they are to be reported, in `faults.confirmation`.
    """
    question = result.question
    if agrees:
        return not result.agreed and (world.estimated or is_tied(world, question))
    is_closed_estimate = world.estimated and not world.has_drawn
    return is_closed_estimate or (question.sign in "<>" and is_tied(world, question))


def _has_kink(setting: Setting) -> bool:
    """Whether the step has an indicator, |x|, a maximum or the like, of free scalars."""
    summed = {part.variable.stem for part in setting.parts if isinstance(part, t.Ranged)}
    for part in setting.parts:
        if isinstance(part, t.Indicator) or part.name in _KINKS:
            stems = {each.stem for each in t.symbols(part)}
            if isinstance(part, t.Indicator):
                is_kink = not stems <= summed
            else:
                is_kink = stems.isdisjoint(setting.shapes.ranks) and not part.has(t.Matrix)
            if is_kink:
                return True
    return False


def attempt(
    question: Question,
    facts: Sequence[Fact],
    model: Supposition,
    work: Work,
    wanted: int = FEWEST_WORLDS,
) -> Attempt:
    """Try the question until it holds in `wanted` worlds, or fails in one."""
    result = Attempt(question, facts, model)
    try:
        work.spend(50 + 30 * len(facts))
        setting = Setting(question.sides, facts, model)
        _run(result, worlds(setting, work, _USUAL), wanted)
        if result.holds and result.world and result.world.has_drawn:
            _search(result, setting, Work(_SEARCH_WORK))
    except Nonconforming as problem:
        result.outcome, result.problem = Outcome.NONCONFORMING, problem
    except (Unsupported, RecursionError) as problem:
        is_shape_error = isinstance(problem, balls.Misfit)
        result.outcome = Outcome.NONCONFORMING if is_shape_error else Outcome.UNSUPPORTED
        result.problem = problem
    return result


def _run(result: Attempt, candidates: Iterable[World], wanted: int) -> None:
    """Try the worlds in turn, and write the outcome into `result`."""
    for count, world in enumerate(candidates):
        if count == _MOST_UNDEFINED and not result.agreed:
            return
        result.world = result.world or world
        allowed = world.work.left
        try:
            agrees = _checked_answer(result, world)
        except Unsupported:
            raise
        except NoValue as problem:
            result.problem = problem
            if not world.has_drawn:
                return
            continue
        result.used |= world.used
        result.is_estimated = world.estimated
        result.is_closed = not world.has_drawn and result.question.sign != "≈"
        if not agrees:
            result.outcome = Outcome.PARTLY if result.agreed else Outcome.FAILS
            result.world = world
            return
        if not result.agreed:
            result.world = world
        result.agreed += 1
        if result.agreed >= wanted or result.is_closed:
            result.outcome = Outcome.HOLDS
            return
        # A world in which the step holds earns the work for the next, which may be larger.
        world.work.left = max(world.work.left, _GROWTH * (allowed - world.work.left))
    if result.agreed >= FEWEST_WORLDS and wanted:
        result.outcome = Outcome.HOLDS


def _search(result: Attempt, setting: Setting, work: Work) -> None:
    """Look further afield, where a kink, a root or an inequality may make the sides part."""
    assert result.world
    is_delicate = result.question.sign in "<≤>≥" or _has_kink(setting)
    has_root = any(
        isinstance(part, t.Power)
        and not isinstance(part.exponent, t.Const)
        and part.base.has(t.Power)
        for part in setting.parts
    )
    if not (is_delicate or has_root):
        return
    styles: Sequence[Style] = _SEARCHING
    if result.is_estimated:
        styles = styles[:4]
    elif not is_delicate:
        styles = styles[:8]
    for k, style in enumerate(styles):
        more = replace(result, used={})
        _run(more, worlds(setting, work, [style], first_seed=1001 * (k + 1) + k // 4), wanted=0)
        if more.outcome is not Outcome.PARTLY:
            result.agreed = more.agreed
        elif style is Style.SIGNED and not is_delicate and not _is_stated(setting):
            result.needs_positive = True
        else:
            result.outcome, result.world = Outcome.PARTLY, more.world
            return


def _is_stated(setting: Setting) -> bool:
    """Whether the text gives the domain of every free symbol."""
    bounded = {each.stem for fact in setting.conditions for each in t.symbols(fact.left)}
    known = bounded | setting.model.declared.real | setting.model.declared.whole
    free = [each for side in setting.sides for each in t.free(side)]
    return all(isinstance(each, Sym) and each.stem in known for each in free)


def is_stated(result: Attempt) -> bool:
    """Whether the text gives the domain of every free symbol of the attempt."""
    return result.world is not None and _is_stated(result.world.setting)


def fails_throughout(result: Attempt, work: Work) -> bool:
    """Whether it fails in every usual world in which it has a value."""
    if result.world is None:
        return True
    failed = 0
    for world in worlds(result.world.setting, work, _USUAL):
        try:
            if answer(world, result.question):
                return False
        except NoValue:
            continue
        failed += 1
        if failed == FEWEST_WORLDS:
            break
    return True


def is_constant(result: Attempt, term: Term, work: Work) -> bool:
    """Whether the term is one number in all the usual worlds."""
    assert result.world
    found = worlds(result.world.setting, work, _USUAL[: 2 * FEWEST_WORLDS])
    try:
        values = [world.root.number(term) for world in found]
        return len(values) > FEWEST_WORLDS and all(equal(values[0], each) for each in values)
    except (NoValue, TooCostly, RecursionError):
        return False


def vanishes(world: World, term: Term) -> bool:
    """Whether the term may be 0 in this world."""
    with suppress(NoValue, TooCostly, RecursionError):
        return all(each.contains(0) for each in balls.entries(world.root.value(term)))
    return False


# The symbols that only one side of a step has. They show which edits could fix it at all.

# A symbol that stands once in one of these may still drop out.
_ELIMINATING = (
    t.Derivative,
    t.Covariance,
    t.Integral,
    t.Substituted,
    t.Extremum,
    t.Solution,
    t.Cases,
    t.Indicator,
)


def array_stem(stem: Stem) -> Stem:
    """Return the stem that an array shares with its entries: y_i is an entry of the bold y."""
    return stem.without("bold")._replace(arity=0)


def by_side(result: Attempt) -> tuple[set[Stem], set[Stem]]:
    """Return the free symbols that only the left side depends on, and those of the right."""
    if result.world is None or result.question.sign != "=":
        return set(), set()
    setting = result.world.setting
    given = {
        facts.head(f.left)
        for f in result.facts
        if type(f) is facts.Defines and type(f.right) is not t.Solution
    }
    given |= {part.variable.stem for part in setting.parts if isinstance(part, t.Binder)}
    given |= {*setting.indices, *setting.lengths, *setting.random}

    def stems(side: Term) -> set[Stem]:
        parts = setting.unfolded(setting.values[side].right if side in setting.values else side)
        found = {part.stem for part in parts if isinstance(part, Sym | t.Opaque)} - given
        return {array_stem(stem) for stem in found if stem.letter != "I"}

    left, right = map(stems, result.question.sides)
    return left - right, right - left


def are_few(result: Attempt) -> bool:
    """Whether so few symbols are on one side only that an edit could add them, or they may cancel.

    Two are allowed. If all are on the same side, two more are allowed for each fact that was used.
    """
    fewer, more = sorted(map(len, by_side(result)))
    return fewer + more <= 2 or (not fewer and more <= 2 + 2 * len(result.used))


def _tally(term: Term, setting: Setting, found: Counter[str], weight: int = 1) -> None:
    """Count each letter. One that may cancel, or that a fact brings in, counts twice."""
    about = setting.about(term)
    is_given = bool(about) or facts.head(term) in setting.definitions
    weight = 2 if isinstance(term, _ELIMINATING) or is_given else weight
    for fact in about:
        for part in (term, *setting.unfolded(fact.right)):
            found[part.stem.letter.lower()] += 2
    found[term.stem.letter.lower()] += weight
    for arg in [term.meaning] if isinstance(term, t.Customary) else term.args:
        _tally(arg, setting, found, weight)


def cannot_cancel(result: Attempt) -> bool:
    """Whether a letter stands once in the whole step, so that no sign or number gets rid of it."""
    if result.world is None or result.question.sign != "=":
        return False
    setting, found = result.world.setting, Counter[str]()
    for side in result.question.sides:
        _tally(side, setting, found)
    # Sizes come from arrays, the density p from distributions, and I and 1 from nowhere.
    known = {"", "i", "1", *(stem.letter.lower() for stem in (*setting.counts, *setting.indices))}
    if setting.laws or setting.random:
        known.add("p")
    return any(count == 1 for letter, count in found.items() if letter not in known)
