"""Look for the one small edit, or the other reading, that makes a failing step hold.

`checking.repair` has the edits and their order, and `_readings` the other readings. Each is tried
first in the world where the step failed, which is cheap, and then in new worlds.

A *world* is one seeded draw of values for the free symbols, and `result` is the failed `Attempt`.
A *reading* is another way to parse the same text, such as (a/b)c for a/bc. A `Slip` is the kind of
an edit, and `Material` has the symbols and terms that an edit may bring in.

The entry points are `stages` for edits and `by_reading` for readings. To add a reading, give it a
case in `_other_senses`.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain

from sharpen_sym.checking.repair import search
from sharpen_sym.checking.repair.edit import (
    OF_ARITHMETIC,
    Change,
    Edit,
    Material,
    Slip,
    material_of,
    places,
)
from sharpen_sym.checking.repair.search import ADDITIONS, EXCHANGES, EditableSide
from sharpen_sym.expr import calls, facts
from sharpen_sym.expr import terms as t
from sharpen_sym.expr.terms import Stem, Term
from sharpen_sym.numerics.values import NoValue
from sharpen_sym.numerics.work import Work
from sharpen_sym.papers.context.mentions import Side
from sharpen_sym.papers.steps import trials
from sharpen_sym.papers.steps.judgement import FoundFix
from sharpen_sym.papers.steps.questions import Question, TooWide, answer
from sharpen_sym.papers.steps.trials import Attempt, Outcome
from sharpen_sym.syntax import queries
from sharpen_sym.syntax import tree as s
from sharpen_sym.syntax.tree import Node

_RESHAPING = (Slip.TRANSPOSE, Slip.ORDER, Slip.READING)  # can make arrays conform
_FEW_FACTS = 2
WORK_TO_CONFIRM = 100_000
# Makes the question that an edited side is part of.
QuestionMaker = Callable[[Term], Question]


class StepSide(EditableSide):
    """One side of a failed attempt. `make_question` gives the question with another term for it."""

    def __init__(
        self,
        result: Attempt,
        side: Side,
        material: Material,
        make_question: QuestionMaker,
        work: Work,
    ) -> None:
        super().__init__(side.node, material)
        self.result, self.side, self.make_question, self.work = result, side, make_question, work

    def spend(self, work: int) -> None:
        self.work.spend(work)

    def holds(self, edit: Edit, term: Term) -> bool:
        question, result, work = self.make_question(term), self.result, self.work
        return _may_hold(question, result, edit, work) and _holds(question, result, edit, work)

    def edits(self, kinds: Sequence[Slip]) -> Iterator[Edit]:
        by_side = trials.by_side(self.result)
        # If each side has a symbol of its own, or one cannot cancel, only an exchange can fix it.
        if kinds != EXCHANGES and (all(by_side) or trials.cannot_cancel(self.result)):
            return
        unmatched = set().union(*by_side) if kinds in (EXCHANGES, ADDITIONS) else set()
        for edit in super().edits(kinds):
            if not unmatched or _touches_unmatched(edit, self.side, unmatched):
                yield edit

    def found_among(self, edits: Iterable[Edit]) -> Iterator[FoundFix]:
        """Yield those of the edits under which the attempt holds."""
        if self.result.outcome is Outcome.NONCONFORMING:
            edits = (edit for edit in edits if edit.change.slip in _RESHAPING)
        return (FoundFix(edit, self.side) for edit in self.fixes_among(edits))


def fixes_among(
    result: Attempt, side: Side, edits: Iterable[Edit], make_question: QuestionMaker, work: Work
) -> Iterator[FoundFix]:
    """Yield those of the edits under which an attempt at some other question holds."""
    material = material_of(side.node, side.node, side.resolver, has_arrays=False)
    return StepSide(result, side, material, make_question, work).found_among(edits)


def _may_hold(question: Question, result: Attempt, edit: Edit, work: Work) -> bool:
    """Most edits are dismissed in the world at hand, where only their path is computed again."""
    # Another reading may have other shapes, and so needs worlds of its own.
    is_reshaped = edit.change.slip is Slip.READING and result.outcome is Outcome.NONCONFORMING
    if result.world is None or is_reshaped:
        is_cheap = len(result.facts) <= _FEW_FACTS
        return is_cheap and trials.attempt(question, result.facts, result.model, work, 1).holds
    try:
        result.world.is_rough = True
        return answer(result.world, question)
    except TooWide:
        return True
    except (NoValue, RecursionError):
        return False


def _holds(question: Question, result: Attempt, edit: Edit, work: Work) -> bool:
    """Whether the edited step holds in new worlds. Only a failure is charged to `work`."""
    # Many edits are tried, so one of them may hold in a few worlds by chance.
    wanted = trials.FEWEST_WORLDS * (1 if result.is_estimated else 2)
    extra = Work(WORK_TO_CONFIRM)
    again = trials.attempt(question, result.facts, result.model, extra, wanted)
    if not again.holds:
        work.spend(WORK_TO_CONFIRM - extra.left)
    # To write f(-x) for f(x) only cuts it loose from what was said of it.
    escaped = (fact for fact in result.used if fact not in again.used)
    is_loose = any(type(fact) is facts.Equals or type(fact.left) is t.Call for fact in escaped)
    return again.holds and not (is_loose and edit.change.slip in OF_ARITHMETIC)


def _escapes(side: Term, other: Term) -> bool:
    """Whether the side has a variable that the other integrates out."""
    integrals = (part for part in other.walk() if isinstance(part, t.Integral) and part.limits)
    variables = (integral.variable for integral in integrals)
    return any(each in t.free(side) and each not in t.free(other) for each in variables)


def _sides(result: Attempt, left: Side, right: Side, work: Work) -> list[StepSide]:
    """Return the right side, and then the left."""
    question, world = result.question, result.world
    has_arrays = world is None or (bool(world.setting.shapes.ranks) and not result.model.scalar)
    counts = world.setting.lengths if world else []
    sizes = [stem.letter for stem in counts if stem == Stem(stem.letter[:1])]

    def editable(side: Side, other: Side, make_question: QuestionMaker) -> StepSide:
        material = material_of(side.node, other.node, side.resolver, has_arrays, sizes)
        if all(trials.by_side(result)) or _escapes(side.term, other.term):
            material = replace(material, carried=frozenset())
        return StepSide(result, side, material, make_question, work)

    return [
        editable(right, left, lambda term: replace(question, right=term)),
        editable(left, right, lambda term: replace(question, left=term)),
    ]


def _is_given(side: Side, result: Attempt) -> bool:
    """Any edit of a side that was given a value would only cut it loose from that."""
    return result.world is not None and side.term in result.world.setting.values


def by_reading(result: Attempt, left: Side, right: Side, work: Work) -> Iterator[FoundFix]:
    """Yield the other readings under which the attempt holds."""
    for each in _sides(result, left, right, work):
        if not _is_given(each.side, result):
            yield from each.found_among(_readings(each.node, each.material))


def stages(
    result: Attempt, left: Side, right: Side, work: Work, only: Side | None = None
) -> Iterator[Iterator[FoundFix]]:
    """Yield the stages of the search, each as a lazy sequence of fixes.

    Every search has the same stages, though some may be empty, so that several can be run in step.
    """
    for each, kinds in search.stages(*_sides(result, left, right, work)):
        is_editable = only in (each.side, None) and not _is_given(each.side, result)
        yield each.found_among(each.edits(kinds) if is_editable else ())


def _touches_unmatched(edit: Edit, side: Side, unmatched: set[Stem]) -> bool:
    """Whether it takes out or brings in a symbol that only one side has."""
    moved = [part for part in edit.change.spelling if isinstance(part, Node) and part != edit.node]
    if edit.change.slip is not Slip.MISSING:
        moved.append(edit.node)
    symbols = (each for node in moved for each in t.symbols(side.resolver.term(node)))
    stems = (trials.array_stem(each.stem) for each in symbols)
    return edit.change.slip is Slip.INDEX or not unmatched.isdisjoint(stems)


def _other_senses(node: Node, material: Material) -> Iterator[Change]:
    """Yield the other sense of f(x), of a semicolon, of a/bc, of E(x)² and of 1½."""
    match node:
        case s.Applied((_, s.Bracket((s.Listed() | s.Given() | s.RelationChain(),)))):
            pass  # It can only be a call.
        case s.Applied((head, s.Bracket((inner,)))):  # f(x): a call, or f times x
            if isinstance(queries.core(head), s.Letter) or type(inner) is s.Terms:
                other = calls.PRODUCT if material.resolver.is_call(node) else calls.CALL
                yield Change(Slip.READING, s.Applied(*node.args, text=other))
        case s.Listed(text=";"):  # "given", or only "and"
            yield Change(Slip.READING, s.Listed(*queries.items(node), text=","))
        case s.Fraction((top, s.Juxtaposed((first, *rest))), text="/"):  # a/bc as (a/b)c
            yield Change(Slip.READING, s.Juxtaposed(node.having(top, first), *rest))
        case s.Fraction((top, s.Applied((head, bracket))), text="/"):  # a/b(c) as (a/b)(c)
            yield Change(Slip.READING, s.Juxtaposed(node.having(top, head), bracket))
        case s.Sup((s.Applied((head, bracket)), above)) if bracket.text == "()" and (
            isinstance(head, s.Word) or queries.core(head).text == "E"
        ):
            inner = s.Bracket(s.Sup(bracket, above), text="()")  # E(x)² as E(x²)
            yield Change(Slip.READING, s.Applied(head, inner))
        case s.Juxtaposed((s.Number() as whole, s.Fraction((s.Number(), s.Number())) as proper)):
            yield Change(Slip.READING, s.Terms(whole, proper))  # 1½ as 1 + ½


def _shorter_reaches(node: Node) -> Iterator[Change]:
    """Let a sum, a logarithm or a derivative cover fewer of the terms or factors after it."""
    if not isinstance(node, s.Big | s.Operation | s.Derivative):
        return
    at = 0 if isinstance(node, s.Derivative) else len(node.args) - 1  # the position of its body
    body = node.args[at]
    if not isinstance(body, s.Terms | s.Juxtaposed | s.Infix):
        return
    for k in range(1, len(body.args)):  # ∑ (a + b) becomes (∑ a) + b
        kept, outside = body.args[:k], body.args[k:]
        inside = body.having(*kept) if k > 1 else kept[0]
        shrunk = node.having(*node.args[:at], inside, *node.args[at + 1 :])
        yield Change(Slip.READING, body.having(shrunk, *outside))


def _longer_reaches(node: Node) -> Iterator[Change]:
    """Let an operator among these terms or factors cover more of those after it."""
    if isinstance(node, s.Terms | s.Juxtaposed | s.Infix):
        for k, part in enumerate(node.args[:-1]):
            for end in range(k + 2, len(node.args) + 1):
                if (wider := _extended(part, node, node.args[k + 1 : end])) is None:
                    break  # The part ends in no operator.
                args = (*node.args[:k], wider, *node.args[end:])
                yield Change(Slip.READING, node.having(*args) if len(args) > 1 else wider)


def _extended(part: Node, whole: Node, more: Sequence[Node]) -> Node | None:
    """Return the part, with the operator at its right end reaching over `more` of the whole."""
    match part:
        case s.Big((below, above, body)):
            return part.having(below, above, whole.having(body, *more))
        case s.Derivative((body, *variables)):
            return part.having(whole.having(body, *more), *variables)
        case s.Operation((head, body)) | s.Applied((s.Word() as head, body)) if (
            type(whole) is not s.Terms
        ):
            return s.Operation(head, whole.having(body, *more))
        case s.Fraction((top, bottom), text="/") if type(whole) is not s.Terms:
            return part.having(top, whole.having(bottom, *more))
        case s.Signed((*first, last)) | s.Juxtaposed((*first, last)) | s.Infix((*first, last)):
            wider = _extended(last, whole, more)
            return wider and part.having(*first, wider)
    return None


def _readings(side: Node, material: Material) -> Iterator[Edit]:
    """Yield the other ways to read a side, where its notation leaves that open."""
    for node, path in places(side, material):
        reaches = chain(_shorter_reaches(node), _longer_reaches(node))
        for change in chain(_other_senses(node, material), reaches):
            yield Edit(change, node, path)
