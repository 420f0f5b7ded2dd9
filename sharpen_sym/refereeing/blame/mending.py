"""Look for the one small edit that makes a failing step hold."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from sharpen_sym.precise.values import NoValue
from sharpen_sym.refereeing.blame import slips, trials
from sharpen_sym.refereeing.blame.judgement import Mend
from sharpen_sym.refereeing.blame.slips import Edit, Slip
from sharpen_sym.refereeing.blame.trials import Attempt, Outcome, Question
from sharpen_sym.refereeing.scopes.links import Side
from sharpen_sym.refereeing.symbols import facts
from sharpen_sym.refereeing.symbols import terms as t
from sharpen_sym.refereeing.symbols.terms import Stem, Sym, Term
from sharpen_sym.refereeing.worlds.frame import Work

_RESHAPING = (Slip.TRANSPOSE, Slip.ORDER, Slip.READING)
_EDIT_COST = 25
Posing = Callable[[Term], Question]


def atoms(term: Term) -> frozenset[object]:
    """What words could give a special value to."""
    found: set[object] = set()
    for part in term.walk():
        if isinstance(part, Sym | t.Blob):
            found.add(part.stem)
        elif isinstance(part, t.Covariance) or part is t.PI:
            found.add(part)
    bound = {part.variable.stem for part in term.walk() if isinstance(part, t.Binder)}
    return frozenset(found - (bound - {each.stem for each in t.free(term)}))


def ordered(term: Term) -> object:
    """A key that is the same for terms that differ only in the order of sums and products."""
    if isinstance(term, t.Plus | t.Times):
        return type(term), frozenset(Counter(map(ordered, _flat(term, type(term)))).items())
    return type(term), term.name, term.stem, tuple(map(ordered, term.args))


def _is_idle(term: Term) -> bool:
    """Whether a part cancels itself, as x - x and x/x do."""
    if isinstance(term, t.Quotient):
        return not set(_flat(term.args[0], t.Times)).isdisjoint(_flat(term.args[1], t.Times))
    terms = _flat(term, t.Plus)
    return any(t.negated(each) in terms for each in terms)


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
    return fewer + more <= 2


def mending(
    result: Attempt, side: Side, edits: Iterable[Edit], pose: Posing, work: Work
) -> Iterator[Mend]:
    """`pose` puts an edited side in the question."""
    seen, idle = {side.term}, sum(map(_is_idle, side.term.walk()))
    for edit in edits:
        if result.world is None and edit.change.slip not in _RESHAPING:
            continue
        work.spend(_EDIT_COST)
        if (term := side.meaning.term(edit.side)) in seen:
            continue
        seen.add(term)
        question = pose(term)
        # Another reading may have other shapes, and so needs worlds of its own.
        if result.world and not (
            edit.change.slip is Slip.READING and result.outcome is Outcome.NONCONFORMING
        ):
            try:
                if not trials.answer(result.world, question):
                    continue
            except (NoValue, RecursionError):
                continue
        if (
            sum(map(_is_idle, term.walk())) <= idle
            and trials.attempt(question, result.facts, result.model, work).holds
        ):
            yield Mend(edit, side)


def of_step(
    result: Attempt, left: Side, right: Side, work: Work, readings: bool = False
) -> Iterator[Mend]:
    question = result.question
    has_arrays = result.world is None or bool(result.world.setting.shapes.ranks)
    counts = result.world.setting.lengths if result.world else []
    sizes = [stem.letter for stem in counts if stem == Stem(stem.letter) and len(stem.letter) == 1]
    posings: list[tuple[Side, Side, Posing]] = [
        (right, left, lambda term: replace(question, right=term)),
        (left, right, lambda term: replace(question, left=term)),
    ]
    for side, other, pose in posings:
        material = slips.material_of(side.node, other.node, side.meaning, has_arrays, sizes)
        edits = (slips.readings if readings else slips.edits)(side.node, material)
        if all(lonely(result)) and not readings:
            edits = (edit for edit in edits if edit.change.slip is Slip.SYMBOL)
        yield from mending(result, side, edits, pose, work)
