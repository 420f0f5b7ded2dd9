"""Faults that a formula has on its own, whatever it is equal to."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

from sharpen_sym.checking.worlds.analysis import NATURAL_RANGES
from sharpen_sym.checking.worlds.frame import TooCostly, Work
from sharpen_sym.expr import facts
from sharpen_sym.expr import terms as t
from sharpen_sym.expr.terms import Term
from sharpen_sym.papers.context import cues
from sharpen_sym.papers.context.context import Context
from sharpen_sym.papers.context.links import Link, Side
from sharpen_sym.papers.faults import fix_search, shape_errors, slips
from sharpen_sym.papers.steps import confirmation, grounds, likeness, trials
from sharpen_sym.papers.steps.edit import Slip
from sharpen_sym.papers.steps.judgement import Judgement, Mend
from sharpen_sym.papers.steps.trials import Attempt, Question, Result
from sharpen_sym.results.verdict import Status
from sharpen_sym.syntax import queries
from sharpen_sym.syntax import tree as s

_WORK_PER_DENSITY = 60_000


def malformed(link: Link, context: Context) -> Judgement | None:
    checks = (
        idle_index,
        _loose_index,
        shape_errors.against_sizes,
        shape_errors.against_use,
        shape_errors.lopsided_variance,
        _wrong_mass,
    )
    return next(filter(None, (check(link, context) for check in checks)), None)


def _sums(term: Term, outer: frozenset[Term]) -> Iterator[tuple[t.Ranged, frozenset[Term]]]:
    """Each with the indices that its term may have instead of its own: those of sums around it.

    A sum that normalises, in a denominator or a logarithm, is never meant to be idle.
    """
    if isinstance(term, t.Ranged) and not t.is_supplied(term.variable):
        yield term, outer
    inner = outer | {term.variable} if isinstance(term, t.Binder) else outer
    for k, arg in enumerate(term.args):
        normalises = term.name in ("ln", "any log") or (isinstance(term, t.Quotient) and k == 1)
        yield from _sums(arg, frozenset() if normalises else inner)


def _stray_index(total: t.Ranged, outer: frozenset[Term], context: Context) -> Term | None:
    """The index that the term has, if it lacks that of the sum."""
    index, body, _, last = total.args
    letter = index.stem.letter[0]

    def has_index(term: Term) -> bool:
        return any(letter in p.stem.letter + p.stem.below + p.stem.above for p in term.walk())

    if any(each.args for each in t.symbols(last)) or body.has(t.Opaque) or has_index(body):
        return None
    # A sum over the classes k of p(x, z) is one over the values of z.
    if any(type(part) is t.Density and part.args[1].args[1:] for part in body.walk()):
        return None
    # Data that have the sum's index elsewhere in the document, and here that of an inner sum.
    inner = {part.variable for part in body.walk() if isinstance(part, t.Ranged)}
    inner = {each for each in inner if not t.is_supplied(each)}
    data = (x for x in t.symbols(body) if context.usage.data.get(x.stem.letter) == (letter,))
    if stray := next((x.args[0] for x in data if x.args and x.args[0] in inner), None):
        return stray
    if any(has_index(fact.right) for fact in context.ledger.behind([body], laws=False)):
        return None
    used = [each for symbol in t.free(body) for each in symbol.args if each in t.free(body)]
    used = [each for each in used if not t.is_supplied(each)]
    return next((each for each in reversed(used) if each not in outer and each is not last), None)


def idle_index(link: Link, context: Context) -> Judgement | None:
    for side in (link.left, link.right)[bool(link.position) :]:
        for total, outer in _sums(side.term, frozenset()):
            if (stray := _stray_index(total, outer, context)) is None:
                continue
            index, body, *ends = total.args
            strays = (symbol for symbol in t.symbols(body) if stray in symbol.args)
            renamed = body.replaced({each: each.replaced({stray: index}) for each in strays})
            meant = side.term.replaced({total: total.having(index, renamed, *ends)})
            edits = slips.of_kinds(side, Slip.INDEX, index=index.stem.letter)
            mends = tuple(Mend(e, side) for e in edits if side.meaning.term(e.side) is meant)
            reason = (
                f"{total.name} runs over {index!r}, but its term has {stray!r} and no {index!r}"
            )
            return Judgement(link, Status.REFUTED, reason, mends=mends[:1])
    return None


def _loose_index(link: Link, context: Context) -> Judgement | None:
    """Within a sum over i, an x_j where the document has x_i, and nothing says what j is."""
    side, usage, tree = link.right, context.usage, link.mention.statement.tree
    ends = {last.text for _, last in usage.ranges.values()}
    uses = Counter(node.text for node in tree.walk())
    now = context.ledger.paragraph
    loose = {
        j
        for j in usage.indices - ends
        if uses[j] == 1 and context.met.get(s.Letter(text=j), -2) < now - 1
    }
    for edit in slips.of_kinds(side, Slip.INDEX) if loose & queries.letters(side.node) else ():
        old, (index, *_) = edit.change.old, edit.change.spelling or [""]
        if old is None or old.text not in loose or not isinstance(index, s.Letter):
            continue
        sums = (above for above, k in edit.path if above.text in ("∑", "∏") and k == 2)
        is_summed = any(index in total.args[0].walk() for total in sums)
        is_usual = edit.change.new in context.met or edit.change.new in tree.walk()
        if is_summed and is_usual and edit.node not in context.met:
            reason = f"the sum runs over {index.text}, and nothing says what {old.text} is"
            return Judgement(link, Status.REFUTED, reason, mends=(Mend(edit, side),))
    return None


def _masses(variable: Term, density: Term) -> Iterator[Term]:
    """Its total on each support that it could be meant for."""
    parts = [part for part in density.walk() if variable in part.walk()]
    if not any(part.name in ("factorial", "binomial") for part in parts):
        yield from (t.Integral(variable, density, *ends) for ends in NATURAL_RANGES)
        if not any(isinstance(part, t.Power) and part.args[1] in parts for part in parts):
            return
    trials_counted = [p.args[0] for p in parts if p.name == "binomial" and p.args[0] not in parts]
    usual = [(t.ZERO, t.INFINITY), (t.ONE, t.INFINITY), (t.ZERO, t.ONE)]
    for ends in [(t.ZERO, count) for count in trials_counted[:1]] or usual:
        yield t.Ranged(variable, density, *ends, name="∑")


def _variable_of_density(link: Link) -> Term | None:
    """If the link gives a density of one variable by an explicit formula."""
    head, formula = facts.named(link.left.term), link.right.term
    if isinstance(head, t.Call):
        name = head.args[0].stem
        is_density = name.letter in ("f", "p") and not name.marks
    else:
        is_density = isinstance(head, t.Density) and len(head.args[1].args) == 1
    is_explicit = not formula.has(t.Density, t.Opaque, t.Binder, t.Mean, t.Pdf) and not any(
        isinstance(part, t.Call) and part.args[0] in t.free(formula) for part in formula.walk()
    )
    is_density &= cues.DENSITY(link.mention.sentence.strip() or link.mention.earlier[-200:])
    if link.position or link.sign != "=" or not (is_density and is_explicit):
        return None
    return next((each for each in facts.arguments(head)[:1] if each in t.free(formula)), None)


def _wrong_mass(link: Link, context: Context) -> Judgement | None:
    """What the text calls a density has no mass of 1, but has after one edit."""
    if (variable := _variable_of_density(link)) is None:
        return None
    work, results = Work(_WORK_PER_DENSITY), []
    with suppress(TooCostly):
        for mass in _masses(variable, link.right.term):
            question = Question(mass, t.ONE)
            stated = grounds.with_conditions(question, [], context)
            conditions = [fact for fact in stated if variable not in fact.left.walk()]
            result = trials.attempt(question, conditions, context.model, work)
            if result.holds:
                return Judgement(
                    link, Status.TESTED, "its total mass is 1", result, is_premise=True
                )
            if result.world is None or result.world.setting.shapes.ranks:
                return None
            results.append(result)
        for result in sorted(results, key=lambda each: each.outcome is not Result.FAILS)[:2]:
            if mend := _mend_of_mass(link.right, result, work):
                others = (r for r in results if r is not result and r.outcome is Result.FAILS)
                if not all(map(confirmation.confirmed, others)):
                    return None
                reason = (
                    f"as a density of {variable!r} its mass is not 1, and one small edit makes it 1"
                )
                return Judgement(link, Status.REFUTED, reason, result, mends=(mend,))
    return None


def _mend_of_mass(side: Side, result: Attempt, work: Work) -> Mend | None:
    mass = result.question.left

    def pose(density: Term) -> Question:
        return Question(mass.having(mass.args[0], density, *mass.args[2:]), t.ONE)

    kinds = (Slip.SIGN, Slip.ORDER, Slip.POWER, Slip.NUMBER, Slip.MISSING)
    # Of the factors that it may lack, the likely one is the Jacobian of a logarithm.
    edits = sorted(
        (
            edit
            for edit in slips.of_kinds(side, *kinds)
            if edit.change.slip is not Slip.MISSING
            or (
                not edit.path
                and side.meaning.term(edit.side) is t.Quotient(side.term, mass.args[0])
            )
        ),
        key=lambda edit: kinds.index(edit.change.slip),
    )
    mends = fix_search.mending(result, side, edits, pose, work)
    atoms = likeness.atoms(side.term)
    return next((m for m in mends if likeness.atoms(side.meaning.term(m.edit.side)) == atoms), None)
