"""Faults that a formula has on its own, whatever it is equal to."""

from collections.abc import Iterator
from dataclasses import replace

from sharpen_sym.model import syntax as s
from sharpen_sym.model.verdict import Status
from sharpen_sym.refereeing.blame import grounds, mending, slips, trials
from sharpen_sym.refereeing.blame.grounds import Context
from sharpen_sym.refereeing.blame.judgement import Judgement, Mend
from sharpen_sym.refereeing.blame.slips import Slip
from sharpen_sym.refereeing.blame.trials import Outcome, Question
from sharpen_sym.refereeing.scopes import cues
from sharpen_sym.refereeing.scopes.links import Link, Side
from sharpen_sym.refereeing.symbols import facts
from sharpen_sym.refereeing.symbols import terms as t
from sharpen_sym.refereeing.symbols.shapes import Nonconforming, Shapes, stem_of
from sharpen_sym.refereeing.symbols.terms import Sym, Term
from sharpen_sym.refereeing.worlds.analysis import NATURAL_RANGES
from sharpen_sym.refereeing.worlds.frame import OutOfWork, Work

_WORK_PER_DENSITY = 40_000


def malformed(link: Link, context: Context) -> Judgement | None:
    return idle_index(link, context) or nonconforming(link, context) or wrong_mass(link, context)


def _sums(
    term: Term, bound: frozenset[Term] = frozenset()
) -> Iterator[tuple[t.Ranged, frozenset[Term]]]:
    """Each with the indices that its term may have instead of its own: those of the sums around it.

    A sum that normalises, in a denominator or a logarithm, is never meant to be idle.
    """
    if isinstance(term, t.Ranged):
        yield term, bound
    inner = bound | {term.variable} if isinstance(term, t.Binder) else bound
    for k, arg in enumerate(term.args):
        normalises = term.name in ("ln", "any log") or (isinstance(term, t.Quotient) and k == 1)
        yield from _sums(arg, frozenset() if normalises else inner)


def idle_index(link: Link, context: Context) -> Judgement | None:
    """A sum over j of a term that has no j, but has another index that the sum does not bind."""
    for side in (link.left, link.right)[bool(link.position) :]:
        for total, bound in _sums(side.term):
            index, body, _, last = total.args
            letters = {each.stem.letter for each in t.symbols(body)}
            if (
                total.name == "…"
                or index.stem.letter[0] in letters
                or body.has(t.Blob)
                or last.args
            ):
                continue
            if any(
                index.stem.letter in each.stem.below + each.stem.above + each.stem.letter
                for each in t.symbols(body)
            ):
                continue
            used = [
                i
                for each in t.free(body)
                for i in each.args
                if isinstance(i, Sym) and i not in bound and i in t.free(body) and i is not last
            ]
            hidden = any(
                index in fact.right.walk() and index in t.free(fact.right)
                for fact in context.ledger.behind([body])
            )
            if used and not hidden:
                reason = f"the {'sum' if total.name == '∑' else 'product'} is over {index!r}, but its term has {used[-1]!r} and no {index!r}"
                material = slips.material_of(side.node, side.node, side.meaning, False)
                wanted = side.term.replaced(
                    {total: total.having(index, body.replaced({used[-1]: index}), *total.args[2:])}
                )
                material = replace(
                    material, indices=[*material.indices, s.Letter(text=index.stem.letter)]
                )
                edits = (e for e in slips.edits(side.node, material) if e.change.slip is Slip.INDEX)
                mends = [
                    Mend(edit, side) for edit in edits if side.meaning.term(edit.side) is wanted
                ]
                return Judgement(link, Status.REFUTED, reason, mends=tuple(mends[:1]))
    return None


def _conflict(left: Term, right: Term, context: Context) -> Nonconforming | None:
    try:
        Shapes([[left, right]], context.declared, False).settle()
    except Nonconforming as conflict:
        return conflict
    return None


def nonconforming(link: Link, context: Context) -> Judgement | None:
    """A product of arrays whose stated sizes do not fit, though they would after one edit."""
    conflict = _conflict(link.left.term, link.right.term, context)
    if conflict is None or not isinstance(conflict.args[0], t.Times):
        return None
    at, one, other = conflict.args
    sizes = context.declared.sizes
    stated = {size for part in at.walk() for size in sizes.get(stem_of(part), ())}  # type: ignore[arg-type]
    if (
        context.ledger.paragraph
        - min(context.sized.get(stem_of(part), context.ledger.paragraph) for part in at.walk())
        > 1
    ):
        return None
    if not {one, other} <= stated or t.ONE in (one, other):
        return None
    for side in (link.right, link.left):
        material = slips.material_of(side.node, side.node, side.meaning, True)
        for edit in slips.edits(side.node, material):
            if edit.change.slip in (Slip.TRANSPOSE, Slip.ORDER) and not isinstance(
                edit.node, s.Fraction
            ):
                sides = (
                    side.meaning.term(edit.side),
                    (link.left if side is link.right else link.right).term,
                )
                if _conflict(*sides, context) is None:
                    reason = f"the shapes do not conform: {one!r} columns or rows meet {other!r}"
                    return Judgement(link, Status.REFUTED, reason, mends=(Mend(edit, side),))
    return None


def _masses(variable: Term, density: Term) -> Iterator[Term]:
    counts = any(
        part.name in ("factorial", "binomial") and variable in part.walk()
        for part in density.walk()
    )
    if not counts:
        yield from (t.Area(variable, density, *ends) for ends in NATURAL_RANGES)
    tops = [
        part.args[0]
        for part in density.walk()
        if part.name == "binomial" and variable not in part.args[0].walk()
    ]
    exponents = any(
        isinstance(part, t.Raised) and variable in part.args[1].walk() for part in density.walk()
    )
    if counts or exponents:
        for first, last in (
            ((t.ZERO, t.INFINITY), (t.ONE, t.INFINITY), (t.ZERO, t.ONE))
            if not tops
            else ((t.ZERO, tops[0]),)
        ):
            yield t.Ranged(variable, density, first, last, name="∑")


def wrong_mass(link: Link, context: Context) -> Judgement | None:
    """What the text calls a density has no mass of 1, but has after one edit."""
    head = facts.named(link.left.term)
    is_named = (
        isinstance(head, t.Invoked)
        and head.args[0].stem.letter in "fp"
        and not head.args[0].stem.marks
    )
    if (
        link.position
        or link.sign != "="
        or not (is_named or (type(head) is t.Density and len(head.args[1].args) == 1))
    ):
        return None
    variable, side = facts.arguments(head)[0], link.right
    if (
        not isinstance(variable, Sym)
        or variable not in t.free(side.term)
        or side.term.has(t.Density, t.Blob, t.Area, t.Mean, t.Pdf, t.Ranged)
    ):
        return None
    if not (cues.DENSITY(link.mention.sentence) or type(head) is t.Density) or any(
        type(p) is t.Invoked for p in t.free(side.term)
    ):
        return None
    if any(isinstance(p, t.Invoked) and p.args[0] in t.free(side.term) for p in side.term.walk()):
        return None
    work = Work(_WORK_PER_DENSITY)
    try:
        return _mass(link, variable, side, context, work)
    except OutOfWork:
        return None


def _mass(link: Link, variable: Term, side: Side, context: Context, work: Work) -> Judgement | None:
    results = []
    for mass in _masses(variable, side.term):
        question = Question(mass, t.ONE)
        used = [
            f
            for f in grounds.with_conditions(question, [], context)
            if variable not in f.left.walk()
        ]
        result = trials.attempt(question, used, context.model, work)
        if result.holds:
            return Judgement(link, Status.TESTED, "its total mass is 1", result, is_premise=True)
        if result.outcome is Outcome.NONCONFORMING or (
            result.world and result.world.setting.shapes.ranks
        ):
            return None
        results.append(result)
    results.sort(key=lambda result: result.outcome is not Outcome.FAILS)
    material = slips.material_of(side.node, side.node, side.meaning, False)
    for result in results[:2]:
        mass = result.question.left
        edits = (
            e
            for e in slips.edits(side.node, material)
            if e.change.slip in (Slip.SIGN, Slip.NUMBER, Slip.POWER, Slip.ORDER)
        )

        def pose(term: Term, mass: Term = mass) -> Question:
            return Question(mass.having(variable, term, *mass.args[2:]), t.ONE)

        for mend in mending.mending(result, side, edits, pose, work):
            if mending.atoms(side.meaning.term(mend.edit.side)) == mending.atoms(side.term):
                reason = f"as a density of {variable!r} its total mass is not 1, and one small edit makes it 1"
                return Judgement(link, Status.REFUTED, reason, result, mends=(mend,))
    return None
