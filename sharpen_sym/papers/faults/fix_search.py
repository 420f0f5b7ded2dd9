"""Look for the one small edit that makes a failing step hold."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

from sharpen_sym.checking.worlds.frame import Work
from sharpen_sym.expr import facts
from sharpen_sym.expr import terms as t
from sharpen_sym.expr.terms import Stem, Term
from sharpen_sym.numerics.values import NoValue
from sharpen_sym.papers.context.links import Side
from sharpen_sym.papers.faults import costs, slips
from sharpen_sym.papers.faults.material import Material, material_of
from sharpen_sym.papers.faults.readings import readings
from sharpen_sym.papers.steps import trials
from sharpen_sym.papers.steps.edit import OF_ARITHMETIC, Edit, Slip
from sharpen_sym.papers.steps.judgement import Mend
from sharpen_sym.papers.steps.likeness import idleness, is_vaguer_than, leaves
from sharpen_sym.papers.steps.trials import Attempt, Question, Result
from sharpen_sym.papers.steps.unmatched_symbols import is_stuck, lonely, whole
from sharpen_sym.syntax import tree as s
from sharpen_sym.syntax.tree import Node

_RESHAPING = (Slip.TRANSPOSE, Slip.ORDER, Slip.READING)
_OF_FORM = (
    (Slip.SIGN, Slip.TRANSPOSE),
    (Slip.NUMBER, Slip.POWER, Slip.ORDER, Slip.FUNCTION, Slip.EXTRA),
)
_OF_SYMBOLS = ((Slip.INDEX, Slip.SYMBOL), (Slip.MISSING,))
_STAGES = (*_OF_FORM, *_OF_SYMBOLS)
_EDIT_COST = 4
_FEW_FACTS = 2
CONFIRMATION = 100_000
Posing = Callable[[Term], Question]


def mending(
    result: Attempt, side: Side, edits: Iterable[Edit], pose: Posing, work: Work
) -> Iterator[Mend]:
    """`pose` puts an edited side in the question."""
    seen = {side.term}
    for edit in edits:
        if result.outcome is Result.NONCONFORMING and edit.change.slip not in _RESHAPING:
            continue
        work.spend(_EDIT_COST * (1 + len(edit.path)) + costs.as_work(edit))
        if (term := side.meaning.term(edit.side)) in seen:
            continue
        seen.add(term)
        if _may_hold(pose(term), result, edit, work) and _holds(pose(term), result, edit, work):
            slip = edit.change.slip
            is_vaguer = slip is not Slip.READING and is_vaguer_than(term, side.term)
            if not is_vaguer and (slip is Slip.SIGN or idleness(term) <= idleness(side.term)):
                yield Mend(edit, side)


def _may_hold(question: Question, result: Attempt, edit: Edit, work: Work) -> bool:
    """Most edits are dismissed in the world at hand, where only their path is computed again."""
    # Another reading may have other shapes, and so needs worlds of its own.
    is_reshaped = edit.change.slip is Slip.READING and result.outcome is Result.NONCONFORMING
    if result.world is None or is_reshaped:
        is_cheap = len(result.facts) <= _FEW_FACTS
        return is_cheap and trials.attempt(question, result.facts, result.model, work, 1).holds
    try:
        result.world.is_rough = True
        return trials.answer(result.world, question)
    except trials.TooWide:
        return True
    except (NoValue, RecursionError):
        return False


def _holds(question: Question, result: Attempt, edit: Edit, work: Work) -> bool:
    # Many edits are tried, so one of them may hold in a few worlds by chance.
    wanted, extra = trials.FEWEST_WORLDS * (1 if result.is_estimated else 2), Work(CONFIRMATION)
    if not (again := trials.attempt(question, result.facts, result.model, extra, wanted)).holds:
        work.spend(CONFIRMATION - extra.left)
    # To write f(-x) for f(x) only cuts it loose from what was said of it.
    escaped = (fact for fact in result.used if fact not in again.used)
    is_loose = any(type(fact) is facts.Equals or type(fact.left) is t.Call for fact in escaped)
    return again.holds and not (is_loose and edit.change.slip in OF_ARITHMETIC)


def _escapes(side: Term, other: Term) -> bool:
    """Whether the side has a variable that the other integrates out."""
    areas = (part for part in other.walk() if isinstance(part, t.Integral) and part.args[2:])
    return any(a.variable in t.free(side) and a.variable not in t.free(other) for a in areas)


def _sides(result: Attempt, left: Side, right: Side) -> Iterator[tuple[Side, Material, Posing]]:
    question, world = result.question, result.world
    has_arrays = world is None or (bool(world.setting.shapes.ranks) and not result.model.scalar)
    counts = world.setting.lengths if world else []
    sizes = [stem.letter for stem in counts if stem == Stem(stem.letter[:1])]
    posings: list[tuple[Side, Side, Posing]] = [
        (right, left, lambda term: replace(question, right=term)),
        (left, right, lambda term: replace(question, left=term)),
    ]
    for side, other, pose in posings:
        # Any edit of a side that was given a value would only cut it loose from that.
        if not (world and side.term in world.setting.values):
            material = material_of(side.node, other.node, side.meaning, has_arrays, sizes)
            if all(lonely(result)) or _escapes(side.term, other.term):
                material = replace(material, carried=frozenset())
            yield side, material, pose


def by_reading(result: Attempt, left: Side, right: Side, work: Work) -> Iterator[Mend]:
    for side, material, pose in _sides(result, left, right):
        yield from mending(result, side, readings(side.node, material), pose, work)


def stages(
    result: Attempt, left: Side, right: Side, work: Work, only: Side | None = None
) -> Iterator[Iterator[Mend]]:
    """Edits of signs, numbers and powers are few and telling, so they come first."""
    strangers = set().union(*lonely(result))
    sides = {side: (material, pose) for side, material, pose in _sides(result, left, right)}
    edits: dict[Side, list[Edit]] = {}
    # If each side has a symbol of its own, or one cannot cancel, only an exchange can mend it.
    useful = _OF_SYMBOLS[:1] if all(lonely(result)) or is_stuck(result) else _STAGES

    def stage(kinds: Sequence[Slip], side: Side) -> Iterator[Mend]:
        if kinds in useful and side in sides and only in (side, None):
            material, pose = sides[side]
            if side not in edits:
                edits[side] = sorted(slips.edits(side.node, material), key=_oddness)
            chosen = (edit for edit in edits[side] if edit.change.slip in kinds)
            if strangers and kinds in _OF_SYMBOLS:
                chosen = (edit for edit in chosen if _moves(edit, side, strangers))
            yield from mending(result, side, chosen, pose, work)

    yield from (stage(kinds, side) for side in (right, left) for kinds in _STAGES[:-1])
    yield from (stage(_STAGES[-1], side) for side in (right, left))


def _oddness(edit: Edit) -> int:
    """To take a stray 2 out is a likelier fix than to put one in, and 2 E[X] than E[2X]."""
    in_a_call = any(type(parent) is s.Applied for parent, _ in edit.path)
    lengthens = leaves(edit.change.new) > leaves(edit.node)
    return lengthens * (1 + (in_a_call and edit.change.slip is Slip.NUMBER))


def _moves(edit: Edit, side: Side, strangers: set[Stem]) -> bool:
    """Whether it takes out or brings in a symbol that only one side has."""
    moved = [part for part in edit.change.spelling if isinstance(part, Node) and part != edit.node]
    moved += [edit.node] * (edit.change.slip is not Slip.MISSING)
    symbols = (each for node in moved for each in t.symbols(side.meaning.term(node)))
    return edit.change.slip is Slip.INDEX or any(whole(s.stem) in strangers for s in symbols)
