"""Look for the one small edit that makes a failing step hold."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from sharpen_sym.precise.values import NoValue
from sharpen_sym.refereeing.blame import slips, trials
from sharpen_sym.refereeing.blame.judgement import Mend
from sharpen_sym.refereeing.blame.slips import Edit, Material, Slip
from sharpen_sym.refereeing.blame.trials import Attempt, Outcome, Question
from sharpen_sym.refereeing.scopes.links import Side
from sharpen_sym.refereeing.symbols import facts
from sharpen_sym.refereeing.symbols import terms as t
from sharpen_sym.refereeing.symbols.terms import Stem, Sym, Term
from sharpen_sym.refereeing.worlds.frame import Work

_RESHAPING = (Slip.TRANSPOSE, Slip.ORDER, Slip.READING)
_STAGES = (
    (Slip.SIGN, Slip.TRANSPOSE),
    (Slip.NUMBER, Slip.POWER, Slip.ORDER, Slip.FUNCTION, Slip.EXTRA),
    (Slip.INDEX, Slip.SYMBOL),
    (Slip.MISSING,),
)
_EDIT_COST = 4
CONFIRMATION = 100_000
Posing = Callable[[Term], Question]


def atoms(term: Term) -> frozenset[object]:
    """What words could give a special value to. β₀ and β₁ are two, as x_i and x_j are not."""
    found: set[object] = set()
    for part in term.walk():
        if isinstance(part, Sym | t.Blob):
            found.add(part if any(type(index) is t.Const for index in part.args) else part.stem)
        elif isinstance(part, t.Covariance) or part is t.PI:
            found.add(part)
    bound = {part.variable.stem for part in term.walk() if isinstance(part, t.Binder)}
    return frozenset(found - (bound - {each.stem for each in t.free(term)}))


def operators(term: Term) -> int:
    """How many sums, integrals, means, derivatives and determinants it has."""
    kinds = t.Binder | t.Mean | t.Slope
    return sum(isinstance(part, kinds) or part.name in ("det", "trace") for part in term.walk())


def flat(term: Term) -> Term:
    """Without the brackets and dots that do not change it."""

    def joined(part: Term) -> Term:
        if not isinstance(part, t.Plus | t.Times):
            return part
        return type(part)(*_flat(part, type(part)))

    return term.rewritten(joined)


def ordered(term: Term) -> object:
    """A key that is the same for terms that differ only in the order of sums and products."""
    if isinstance(term, t.Plus | t.Times):
        return type(term), frozenset(Counter(map(ordered, _flat(term, type(term)))).items())
    return type(term), term.name, term.stem, tuple(map(ordered, term.args))


def _is_idle(term: Term) -> bool:
    """Whether a part cancels itself, as x - x and x/x do."""
    if isinstance(term, t.Quotient):
        return not set(_flat(term.args[0], t.Times)).isdisjoint(_flat(term.args[1], t.Times))
    if isinstance(term, t.Density):
        variables = [slot.args[0] for slots in term.args[1:] for slot in slots.args]
        return len(set(variables)) < len(variables)
    if isinstance(term, t.Raised):
        return term.args[1] is t.ONE or term.args[0] is t.ONE
    if isinstance(term, t.Times):
        return t.ZERO in term.args or t.ONE in term.args
    terms = _flat(term, t.Plus)
    return any(t.negated(each) in terms for each in terms)


def _orders(term: Term) -> list[Term]:
    """A wider O(·) would mend anything."""
    return [part for part in term.walk() if part.name == "order"]


def _flat(term: Term, kind: type[Term]) -> list[Term]:
    return (
        [part for arg in term.args for part in _flat(arg, kind)] if type(term) is kind else [term]
    )


def lonely(result: Attempt) -> tuple[set[Stem], set[Stem]]:
    """The free symbols that only the left side depends on, and those of the right."""
    if result.world is None or result.question.sign != "=":
        return set(), set()
    setting = result.world.setting
    given = {
        facts.head(f.left)
        for f in result.facts
        if type(f) is facts.Defines and type(f.right) is not t.Solved
    }
    given |= {part.variable.stem for part in setting.parts if isinstance(part, t.Binder)}
    given |= {*setting.indices, *setting.lengths, *setting.random}

    def stems(side: Term) -> set[Stem]:
        parts = (side,) if side in setting.values else ()
        found = {
            p.stem
            for p in setting.unfolded(setting.values[side].right if parts else side)
            if isinstance(p, Sym | t.Blob)
        }
        return {Stem(s.letter, s.marks, s.below, s.above) for s in found - given if s.letter != "I"}

    left, right = map(stems, result.question.sides)
    return left - right, right - left


def is_near(result: Attempt) -> bool:
    """One edit brings in few symbols, and few others cancel."""
    fewer, more = sorted(map(len, lonely(result)))
    return fewer + more <= 2 or (not fewer and more <= 2 + 2 * len(result.used))


def mending(
    result: Attempt, side: Side, edits: Iterable[Edit], pose: Posing, work: Work
) -> Iterator[Mend]:
    """`pose` puts an edited side in the question."""
    seen, idle = {side.term}, sum(map(_is_idle, side.term.walk()))
    for edit in edits:
        if result.outcome is Outcome.NONCONFORMING and edit.change.slip not in _RESHAPING:
            continue
        work.spend(_EDIT_COST * (1 + len(edit.path)))
        if (term := side.meaning.term(edit.side)) in seen:
            continue
        seen.add(term)
        if edit.change.slip is not Slip.READING and _orders(term) != _orders(side.term):
            continue
        question = pose(term)
        # Another reading may have other shapes, and so needs worlds of its own.
        if result.world and not (
            edit.change.slip is Slip.READING and result.outcome is Outcome.NONCONFORMING
        ):
            try:
                result.world.is_rough = True
                if not trials.answer(result.world, question):
                    continue
            except trials.TooWide:
                pass
            except (NoValue, RecursionError):
                continue
        if sum(map(_is_idle, term.walk())) > idle:
            continue
        # Many edits are tried, so one of them may hold in a few worlds by chance.
        wanted = trials.FEWEST_WORLDS * (1 if result.is_estimated else 2)
        if trials.attempt(question, result.facts, result.model, Work(CONFIRMATION), wanted).holds:
            yield Mend(edit, side)
        work.spend(CONFIRMATION // 100)


def _escapes(side: Term, other: Term) -> bool:
    """Whether the side has a variable that the other integrates out."""
    areas = (part for part in other.walk() if isinstance(part, t.Area) and part.args[2:])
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
            material = slips.material_of(side.node, other.node, side.meaning, has_arrays, sizes)
            if all(lonely(result)) or _escapes(side.term, other.term):
                material = replace(material, carried=frozenset())
            yield side, material, pose


def by_reading(result: Attempt, left: Side, right: Side, work: Work) -> Iterator[Mend]:
    for side, material, pose in _sides(result, left, right):
        yield from mending(result, side, slips.readings(side.node, material), pose, work)


def of_step(result: Attempt, left: Side, right: Side, work: Work) -> Iterator[Mend]:
    """Edits of signs, numbers and powers are few and telling, so they come first."""
    sides = [(*each, [*slips.edits(each[0].node, each[1])]) for each in _sides(result, left, right)]
    # If each side has a symbol of its own, only an exchange of symbols can mend the step.
    for kinds in _STAGES[-2:-1] if all(lonely(result)) else _STAGES:
        for side, _, pose, edits in sides:
            chosen = (edit for edit in edits if edit.change.slip in kinds)
            yield from mending(result, side, chosen, pose, work)
