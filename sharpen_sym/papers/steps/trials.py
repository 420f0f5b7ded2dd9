"""Compare the sides of a step in the worlds of one set of facts.

A world is a small seeded model, which draws a value for each free symbol. `answer` says whether a
`Question` holds in one world. `attempt` asks that in several, and returns an `Attempt`. To add a
kind of relation, give it a `Question.sign` and a branch in `answer`.
"""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from enum import Enum, auto

from flint import arb, arb_mat

from sharpen_sym.checking.worlds import balls
from sharpen_sym.checking.worlds.balls import Quantity
from sharpen_sym.checking.worlds.draws import Style
from sharpen_sym.checking.worlds.evaluation import SIGNS
from sharpen_sym.checking.worlds.frame import Frame, TooCostly, Work, World
from sharpen_sym.checking.worlds.generate import worlds
from sharpen_sym.checking.worlds.setting import Setting, Supposition
from sharpen_sym.expr import terms as t
from sharpen_sym.expr.facts import Fact
from sharpen_sym.expr.shapes import Nonconforming
from sharpen_sym.expr.terms import Sym, Term
from sharpen_sym.numerics.values import NoValue, Undefined, Unsupported
from sharpen_sym.papers.steps import expansions
from sharpen_sym.papers.steps.second_opinion import Unconfirmed, as_they_stand, opinion

FEWEST_WORLDS = 3
# The style in which each world draws its values.
_USUAL = (Style.UNIT, Style.UNIT, Style.WIDE, Style.UNIT, *[Style.WIDE, Style.UNIT] * 4)
_MOST_UNDEFINED = 6  # worlds in which a side has no value, before the attempt is given up
_GROWTH = 4  # how many times the work of one world the next may take
_SEARCHING = (Style.WIDE, Style.SIGNED, Style.LARGE, Style.UNIT) * 5 + (Style.SMALL,) * 4
_SEARCH_WORK = 30_000
_KINKS = ("bars", "max", "min", "sgn", "floor", "ceil", "mod")
# Balls that overlap agree only if they are narrow enough to have shown a difference.
_SHARPNESS = 1e-5  # relative to the sides
_WIDEST_BESIDE_ZERO = 1e-7  # absolute, if one side is exactly 0
_WIDEST_ANYWHERE = 1e-14  # absolute


@dataclass(frozen=True)
class Question:
    """What a step claims of its two sides.

    `sign` is one of = < ≤ > ≥ ∝. Or it is "+c" for equal up to a constant, ≈ for equal in a limit,
    or "arg" for having the same optimum.
    """

    left: Term
    right: Term
    sign: str = "="
    variables: tuple[Term, ...] = ()  # those in which a ratio or a difference is constant
    instead: tuple[Term, ...] = ()  # or else these
    limits: tuple[tuple[str, str], ...] = ()  # that the text states, such as ("n", "∞")

    @property
    def expansion(self) -> expansions.Expansion:
        return expansions.Expansion(self.left, self.right, dict(self.limits))

    @property
    def sides(self) -> tuple[Term, Term]:
        return self.left, self.right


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
    def is_arithmetic(self) -> bool:
        """Whether its sides are two different numbers."""
        return self.is_closed and self.outcome is Outcome.FAILS and self.question.sign == "="


class TooWide(Undefined):
    """The balls overlap, but are too wide to show that the values are equal."""


def equal(left: Quantity, right: Quantity, transposable: bool = False) -> bool:
    """Whether two values agree. Raises `TooWide` if the balls are too wide to tell.

    With `transposable`, a row may equal a column.
    """
    if (
        transposable
        and isinstance(left, arb_mat)
        and isinstance(right, arb_mat)
        and balls.size(left) == balls.size(right)[::-1]
        and 1 in balls.size(left)
    ):
        right = right.transpose()
    gap = balls.subtract(left, right)
    if not all(each.contains(0) for each in balls.entries(gap)):
        return False
    scale = balls.magnitude(left) + balls.magnitude(right)
    is_zero = any(all(each.is_zero() for each in balls.entries(side)) for side in (left, right))
    widest = _WIDEST_BESIDE_ZERO if is_zero else _WIDEST_ANYWHERE
    if balls.radius(gap) <= _SHARPNESS * scale or balls.radius(gap) < widest:
        return True
    raise TooWide("the values are too uncertain to compare")


def elsewhere(frame: Frame, variables: Iterable[Term]) -> Frame:
    """Return a frame in which these variables have other values."""
    setting = frame.world.setting
    for variable in variables:
        symbol = frame.canonical(variable)
        value = frame.value(symbol)
        if variable.stem in (*setting.counts, *setting.indices):
            moved = [
                each + (1 if each < 2 or variable.stem in setting.counts else -1)
                for each in balls.entries(value)
            ]
        else:
            # A vector shrinks unevenly. A matrix shrinks evenly, which keeps it symmetric.
            _, columns = balls.size(balls.as_matrix(value))
            spread = 2 if columns == 1 else 0
            moved = [
                each * (arb(83 + spread * (k % 5)) / 100)
                for k, each in enumerate(balls.entries(value))
            ]
        frame = frame.where(symbol, balls.like(value, moved), "elsewhere")
    return frame


def _is_same(one: Quantity, other: Quantity) -> bool:
    return all(each.contains(0) for each in balls.entries(balls.subtract(one, other)))


def _constant_in(frame: Frame, question: Question, variables: Sequence[Term]) -> bool | None:
    """Whether the sides' ratio or difference is constant. None if neither side varies."""
    there = elsewhere(frame, variables)
    left, right = map(frame.value, question.sides)
    left_there, right_there = map(there.value, question.sides)
    if _is_same(left, left_there) and _is_same(right, right_there):
        return None
    if question.sign == "+c":
        return equal(balls.add(left, right_there), balls.add(left_there, right))
    if balls.number(left).contains(0) or balls.number(right).contains(0):
        raise Undefined("a side of ∝ is zero")
    return equal(left * balls.number(right_there), balls.number(left_there) * right)


def _same_optimum(frame: Frame, question: Question) -> bool:
    """Whether one objective is an increasing affine function of the other, its log or square."""
    left, right = question.sides
    if not (isinstance(left, t.Extremum) and isinstance(right, t.Extremum)):
        return False
    near = elsewhere(frame, question.variables)
    frames = [frame, near, elsewhere(near, question.variables)]
    plain_left, *other_lefts = _rises(frames, left)
    plain_right, *other_rights = _rises(frames, right)
    pairs = [(plain_left, each) for each in (plain_right, *other_rights)]
    pairs += [(each, plain_right) for each in other_lefts]
    return any(a * c > 0 and equal(a * d, b * c) for (a, b), (c, d) in pairs)


def _rises(frames: Sequence[Frame], extremum: t.Extremum) -> list[tuple[arb, arb]]:
    """Return how much the objective improves from the first frame to each of the other two.

    If it is positive, the same follows for its log and for its square.
    """
    values = [frame.number(extremum.body) for frame in frames]
    scales = [values]
    if min(values) > 0:
        scales += [[x.log() for x in values], [x * x for x in values]]
    sign = 1 if extremum.name.endswith("max") else -1
    return [(sign * (near - start), sign * (far - start)) for start, near, far in scales]


def _likeliest_variables(question: Question) -> list[Term]:
    """Guess the variable of ∝: the symbol that is most often raised to a power, or else used."""
    left, right = map(t.free, question.sides)
    indices = {index for each in right for index in each.args}
    shared = [
        each for each in left if isinstance(each, Sym) and each in right and each not in indices
    ]
    parts = list(question.right.walk())
    bases = [part.base for part in parts if isinstance(part, t.Power) and part.exponent.has(Sym)]

    def uses(symbol: Term) -> tuple[int, int]:
        in_bases = sum(symbol in base.walk() for base in bases)
        return in_bases, sum(symbol in part.args for part in parts)

    scores = {symbol: uses(symbol) for symbol in shared}
    return [symbol for symbol in shared if scores[symbol] == max(scores.values())]


def variable_choices(question: Question) -> list[Sequence[Term]]:
    """List the sets of variables in which a ratio or a difference may be constant."""
    if question.variables:
        return [*filter(None, (question.variables, question.instead))]
    return [[each] for each in _likeliest_variables(question)]


def answer(world: World, question: Question) -> bool:
    """Whether the question holds in this world. Raises `NoValue` if that cannot be told."""
    frame, sign = world.root, question.sign
    if sign in ("∝", "+c"):
        if not (choices := variable_choices(question)):
            raise Unsupported("its variable is unclear")
        answers = [_constant_in(frame, question, variables) for variables in choices]
        if all(each is None for each in answers):
            raise Unsupported("neither side depends on its variable")
        return any(answers)
    if sign == "arg":
        return _same_optimum(frame, question)
    if sign == "≈":
        return expansions.holds_in_a_limit(world, question.expansion)
    left, right = frame.value(question.left), frame.value(question.right)
    if sign == "=":
        parts = world.setting.parts
        transposable = any(part.name == "tuple" or isinstance(part, t.Derivative) for part in parts)
        return equal(left, right, transposable)
    gap = balls.number(balls.subtract(left, right))
    if gap.contains(0):
        equal(left, right)  # A tie counts only if the balls are narrow.
    return _sign_of(gap) in SIGNS[sign]


def _sign_of(number: arb) -> int:
    if number > 0:
        return 1
    return -1 if number < 0 else 0


def is_tied(world: World, question: Question) -> bool:
    """Whether the sides are numbers that may differ by less than the world can see."""
    gap = balls.subtract(*map(world.root.value, question.sides))
    return isinstance(gap, arb) and gap.contains(0) and not gap.is_zero()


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
