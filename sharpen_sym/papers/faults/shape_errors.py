"""Arrays that do not fit what the document has shown of them, but do after one edit."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from sharpen_sym.checking.worlds.frame import TooCostly, Work
from sharpen_sym.expr import facts
from sharpen_sym.expr import terms as t
from sharpen_sym.expr.facts import Declared, Rank
from sharpen_sym.expr.ranks import stem_of
from sharpen_sym.expr.shapes import Nonconforming, Shapes
from sharpen_sym.expr.terms import Stem, Term
from sharpen_sym.papers.context.context import Context
from sharpen_sym.papers.context.links import Link
from sharpen_sym.papers.faults import fix_search, slips
from sharpen_sym.papers.steps import trials
from sharpen_sym.papers.steps.edit import Slip
from sharpen_sym.papers.steps.judgement import Judgement, Mend
from sharpen_sym.papers.steps.trials import Question, Result
from sharpen_sym.results.verdict import Status
from sharpen_sym.syntax import queries
from sharpen_sym.syntax import tree as s

_WORK_PER_VARIANCE = 10_000


def _shapes(groups: Sequence[Sequence[Term]], declared: Declared) -> Shapes | Nonconforming:
    try:
        (shapes := Shapes(groups, declared, across=False)).settle()
    except Nonconforming as conflict:
        return conflict
    return shapes


def _edited(link: Link, *kinds: Slip) -> Iterator[tuple[Mend, tuple[Term, Term]]]:
    for side, other in ((link.right, link.left), (link.left, link.right)):
        for edit in slips.of_kinds(side, *kinds):
            term = side.meaning.term(edit.side)
            is_plain = not any(type(parent) is s.Big and k < 2 for parent, k in edit.path)
            if is_plain and term.has(t.Quotient) <= side.term.has(t.Quotient):
                yield Mend(edit, side), (term, other.term)


def against_sizes(link: Link, context: Context) -> Judgement | None:
    """A product of arrays whose sizes were just stated."""
    conflict = _shapes([link.terms], context.declared)
    if not isinstance(conflict, Nonconforming) or not isinstance(conflict.args[0], t.Times):
        return None
    product, one, other = conflict.args
    now, sizes = context.ledger.paragraph, context.declared.sizes
    stems = [stem for part in product.walk() if (stem := stem_of(part)) and stem in sizes]
    is_fresh = all(now - context.sized.get(stem, now) <= 1 for stem in stems)
    stated = {size for stem in stems for size in sizes[stem]} - {t.ONE}
    if not (is_fresh and {one, other} <= stated):
        return None
    for mend, sides in _edited(link, Slip.TRANSPOSE, Slip.ORDER):
        if isinstance(_shapes([sides], context.declared), Shapes):
            reason = f"the shapes do not conform: a size of {one!r} meets one of {other!r}"
            return Judgement(link, Status.REFUTED, reason, mends=(mend,))
    return None


def against_use(link: Link, context: Context) -> Judgement | None:
    """A matrix that the document treats as oblong, and that only this formula makes square."""
    both = t.Plus(*link.terms)
    oblong = context.usage.oblong - context.squared
    matrices = {
        x.stem: Rank.MATRIX for x in t.symbols(both) if x.stem.letter in oblong and x.stem.arity < 2
    }
    if not matrices:
        return None
    declared = replace(context.declared, ranks=matrices | context.declared.ranks)
    near = context.ledger.behind([link.right.term], laws=False)
    defined = [(f.left, f.right) for f in near if type(f) is facts.Defines and context.is_recent(f)]

    def squared(sides: tuple[Term, Term]) -> list[Stem] | None:
        shapes = _shapes([sides, *defined], declared)
        return [x for x in shapes.squares if x.letter in oblong] if type(shapes) is Shapes else None

    if not (stems := squared(link.terms)) or stems[0] in context.declared.structures:
        return None
    for mend, sides in _edited(link, Slip.TRANSPOSE):
        is_its_own = queries.core(mend.edit.node).text == stems[0].letter
        # Where ⊤ transposes, a prime only names another matrix.
        turned = s.Sup(queries.core(mend.edit.node), s.Sign(text="⊤"))
        is_named = queries.is_primed(mend.edit.node) and turned in context.met
        if is_its_own and not is_named and squared(sides) == []:
            name = stems[0].letter
            reason = f"the shapes conform only if {name} is square, unlike in ({name}ᵀ…{name})⁻¹"
            return Judgement(link, Status.REFUTED, reason, mends=(mend,))
    return None


def _sandwiches(term: Term) -> Iterator[Term]:
    """The A of A S A."""
    for part in term.walk():
        factors = part.args if isinstance(part, t.Times) else ()
        yield from (
            a for a, b in zip(factors, factors[2:], strict=False) if a is b and type(a) is t.Sym
        )


def lopsided_variance(link: Link, context: Context) -> Judgement | None:
    """A variance is symmetric, and A S A is not if the document transposes A."""
    head, formula = link.first.term, link.right.term
    if not (isinstance(head, t.Covariance) and head.args[1] is head.args[2] and link.sign == "="):
        return None
    letters = {each.stem.letter for each in _sandwiches(formula)} & context.usage.transposed
    if not letters or "symmetric" in f"{link.mention.words} {link.mention.rest}":
        return None

    def pose(term: Term) -> Question:
        return Question(term, t.builtin("transpose", term))

    used = [f for f in context.ledger.behind([formula], laws=False) if type(f) is facts.Defines]
    with suppress(TooCostly):
        work = Work(_WORK_PER_VARIANCE)
        others = frozenset(each.stem.letter for each in t.symbols(formula)) - letters
        result = trials.attempt(pose(formula), used, replace(context.model, symmetric=others), work)
        if result.outcome is not Result.FAILS:
            return None
        edits = slips.of_kinds(link.right, Slip.TRANSPOSE)
        own = [edit for edit in edits if queries.core(edit.node).text in letters]
        for mend in fix_search.mending(result, link.right, reversed(own), pose, work):
            reason = "a variance is symmetric, but this one differs from its transpose"
            return Judgement(link, Status.REFUTED, reason, result, mends=(mend,))
    return None
