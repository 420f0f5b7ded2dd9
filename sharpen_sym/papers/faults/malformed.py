"""Faults that a formula has on its own, whatever it is equal to. A definition can have them.

These are stray indices, arrays that do not conform, a variance that is not symmetric, and a density
whose mass is not 1. To add one, write a function of the link and the context that returns a
`Judgement` or None, and list it in `find_malformed`.

A *link* is one relation of a chain: a = b = c has two, at `position` 0 and 1. Each side has a
`node`, which is its syntax (`s`), and a `term`, which is its meaning (`t`). A sum is an `s.Big` in
the one and a `t.Ranged` in the other. A *stem* is a symbol without its indices, and a *supplied*
index is one that the author did not write, such as that of the sum for ȳ. A `Slip` is a kind of
small edit. `context.usage` says how the whole document uses each letter.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from sharpen_sym.checking.repair import slips
from sharpen_sym.checking.repair.edit import Edit, Slip
from sharpen_sym.checking.worlds.analysis import NATURAL_RANGES
from sharpen_sym.expr import facts, likeness
from sharpen_sym.expr import terms as t
from sharpen_sym.expr.facts import Declared, Rank
from sharpen_sym.expr.ranks import stem_of
from sharpen_sym.expr.shapes import Nonconforming, Shapes
from sharpen_sym.expr.terms import Stem, Term
from sharpen_sym.numerics.work import TooCostly, Work
from sharpen_sym.papers.context import cues
from sharpen_sym.papers.context.context import Context
from sharpen_sym.papers.context.mentions import Link, Side
from sharpen_sym.papers.faults import confirmation, fix_search
from sharpen_sym.papers.steps import grounds, trials
from sharpen_sym.papers.steps.judgement import FoundFix, Judgement, refuted_step
from sharpen_sym.papers.steps.questions import Question
from sharpen_sym.papers.steps.trials import Attempt, Outcome
from sharpen_sym.syntax import queries
from sharpen_sym.syntax import tree as s

_WORK_PER_VARIANCE = 10_000
_WORK_PER_DENSITY = 60_000
_BODY = 2  # its position in a `Big`, after the limits


def find_malformed(link: Link, context: Context) -> Judgement | None:
    """Return the first judgement that one of the checks has on the link."""
    checks = (
        unused_index,
        _loose_index,
        _against_stated_sizes,
        _against_usual_shape,
        _asymmetric_variance,
        _wrong_mass,
    )
    return next(filter(None, (check(link, context) for check in checks)), None)


def _sums(term: Term, outer: frozenset[Term]) -> Iterator[tuple[t.Ranged, frozenset[Term]]]:
    """Yield each sum, with the indices that its term may have instead of its own.

    Those are the indices of the sums around it. But a sum that normalises, in a denominator or a
    logarithm, is always meant to use its own.
    """
    if isinstance(term, t.Ranged) and not t.is_supplied(term.variable):
        yield term, outer
    inner = outer | {term.variable} if isinstance(term, t.Binder) else outer
    for k, arg in enumerate(term.args):
        normalises = term.name in ("ln", "any log") or (isinstance(term, t.Quotient) and k == 1)
        yield from _sums(arg, frozenset() if normalises else inner)


def _has_index(term: Term, letter: str) -> bool:
    stems = (part.stem for part in term.walk())
    return any(letter in stem.letter + stem.below + stem.above for stem in stems)


def _lacks_its_index(total: t.Ranged, letter: str) -> bool:
    """Whether the sum's term surely does not depend on its index, which has this letter."""
    body = total.body
    if any(each.args for each in t.symbols(total.last)):
        return False
    if body.has(t.Opaque) or _has_index(body, letter):
        return False
    # A sum over the classes k of p(x, z) is one over the values of z.
    return not any(type(part) is t.Density and len(part.outcome.args) > 1 for part in body.walk())


def _index_of_inner_sum(body: Term, letter: str, context: Context) -> Term | None:
    """Find data that the document indexes by `letter`, and that have an inner sum's index here."""
    inner = {part.variable for part in body.walk() if isinstance(part, t.Ranged)}
    for symbol in t.symbols(body):
        if symbol.args and context.usage.data.get(symbol.stem.letter) == (letter,):
            index, *_ = symbol.args
            if index in inner and not t.is_supplied(index):
                return index
    return None


def _stray_index(total: t.Ranged, outer: frozenset[Term], context: Context) -> Term | None:
    """Return the index that the sum's term has in place of the sum's own, if there is one."""
    body, letter = total.body, total.variable.stem.letter[0]
    if not _lacks_its_index(total, letter):
        return None
    if stray := _index_of_inner_sum(body, letter, context):
        return stray
    if any(_has_index(fact.right, letter) for fact in context.ledger.definitions_of([body])):
        return None
    free = t.free(body)
    indices = [index for symbol in free for index in symbol.args if index in free]
    for index in reversed(indices):
        if not (t.is_supplied(index) or index in outer or index is total.last):
            return index
    return None


def unused_index(link: Link, context: Context) -> Judgement | None:
    """Refute a sum over i whose term has j and no i."""
    # A later link's left side was checked as the right side of the link before.
    for side in [link.right] if link.position else [link.left, link.right]:
        for total, outer in _sums(side.term, frozenset()):
            if (stray := _stray_index(total, outer, context)) is None:
                continue
            index, fixes = total.variable, _index_fixes(side, total, stray)
            reason = (
                f"{total.name} runs over {index!r}, but its term has {stray!r} and no {index!r}"
            )
            return refuted_step(link, reason, None, *fixes[:1])
    return None


def _index_fixes(side: Side, total: t.Ranged, stray: Term) -> tuple[FoundFix, ...]:
    """Return the single edits that put the sum's own index for the stray one throughout."""
    index, body, *ends = total.args
    strays = (symbol for symbol in t.symbols(body) if stray in symbol.args)
    renamed = body.replaced({each: each.replaced({stray: index}) for each in strays})
    meant = side.term.replaced({total: total.having(index, renamed, *ends)})
    edits = slips.of_kinds(side.node, side.resolver, Slip.INDEX, index=index.stem.letter)
    fixes = (FoundFix(edit, side) for edit in edits)
    return tuple(fix for fix in fixes if fix.term is meant)


def _unexplained_indices(tree: s.Node, context: Context) -> set[str]:
    """Return the index letters that stand once in the formula, and nowhere just before it."""
    ends = {last.text for _, last in context.usage.ranges.values()}
    uses = Counter(node.text for node in tree.walk())

    def is_recent(letter: str) -> bool:
        paragraph = context.last_seen.get(s.Letter(text=letter))
        return paragraph is not None and context.ledger.paragraph - paragraph <= 1

    return {
        each for each in context.usage.indices - ends if uses[each] == 1 and not is_recent(each)
    }


def _loose_index(link: Link, context: Context) -> Judgement | None:
    """Refute an x_j in a sum over i, if the document has x_i and nothing says what j is."""
    side, tree = link.right, link.mention.statement.tree
    loose = _unexplained_indices(tree, context)
    if loose.isdisjoint(queries.letters(side.node)):
        return None
    for edit in slips.of_kinds(side.node, side.resolver, Slip.INDEX):
        # the index as written, and the one that the edit puts for it
        old, index = edit.change.old, next(iter(edit.change.spelling), None)
        if old is None or old.text not in loose or not isinstance(index, s.Letter):
            continue
        around = (above for above, k in edit.path if isinstance(above, s.Big) and k == _BODY)
        is_summed = any(big.text in ("∑", "∏") and index in big.below.walk() for big in around)
        is_usual = edit.change.new in context.last_seen or edit.change.new in tree.walk()
        if is_summed and is_usual and edit.node not in context.last_seen:
            reason = f"the sum runs over {index.text}, and nothing says what {old.text} is"
            return refuted_step(link, reason, None, FoundFix(edit, side))
    return None


def _masses(variable: Term, density: Term) -> Iterator[Term]:
    """Yield the density's total over each support that it could be meant for.

    A formula with a factorial or a binomial in the variable is only summed. Any other is
    integrated, and is summed too if the variable is in an exponent.
    """
    parts = [part for part in density.walk() if variable in part.walk()]
    if not any(part.name in ("factorial", "binomial") for part in parts):
        yield from (t.Integral(variable, density, *ends) for ends in NATURAL_RANGES)
        if not any(isinstance(part, t.Power) and part.exponent in parts for part in parts):
            return
    tops = (part.operand for part in parts if part.name == "binomial")
    supports: list[tuple[Term, Term]] = [(t.ZERO, t.INFINITY), (t.ONE, t.INFINITY), (t.ZERO, t.ONE)]
    if count := next((top for top in tops if top not in parts), None):  # the n of "n choose x"
        supports = [(t.ZERO, count)]
    for ends in supports:
        yield t.Ranged(variable, density, *ends, name="∑")


def _variable_of_density(link: Link) -> Term | None:
    """Return x if the link gives a density f(x) by an explicit formula."""
    head, formula = facts.named(link.left.term), link.right.term
    if isinstance(head, t.Call):
        name = head.function.stem
        is_density = name.letter in ("f", "p") and not name.marks
    else:
        is_density = isinstance(head, t.Density) and len(head.outcome.args) == 1
    is_explicit = not formula.has(t.Density, t.Opaque, t.Binder, t.Mean, t.Pdf) and not any(
        isinstance(part, t.Call) and part.function in t.free(formula) for part in formula.walk()
    )
    is_density &= cues.DENSITY(link.mention.sentence.strip() or link.mention.earlier[-200:])
    if link.position or link.sign != "=" or not (is_density and is_explicit):
        return None
    return next((each for each in facts.arguments(head)[:1] if each in t.free(formula)), None)


def _wrong_mass(link: Link, context: Context) -> Judgement | None:
    """Pass a density whose mass is 1, and refute one that needs one small edit for that."""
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
                verdict = replace(result.verdict, reason="its total mass is 1")
                return Judgement(link, verdict, result, is_premise=True)
            if result.world is None or result.world.setting.shapes.ranks:
                return None
            results.append(result)
        # Seek a fix on two supports at most, starting with those where the mass has a value.
        for result in sorted(results, key=lambda each: each.outcome is not Outcome.FAILS)[:2]:
            if fix := _fix_for_mass(link.right, result, work):
                others = (r for r in results if r is not result and r.outcome is Outcome.FAILS)
                if not all(map(confirmation.confirm_failure, others)):
                    return None
                reason = (
                    f"as a density of {variable!r} its mass is not 1, and one small edit makes it 1"
                )
                return refuted_step(link, reason, result, fix)
    return None


def _fix_for_mass(side: Side, result: Attempt, work: Work) -> FoundFix | None:
    """Find an edit of the density that makes its mass 1, and keeps its symbols."""
    mass = result.question.left
    assert isinstance(mass, t.Binder)

    def make_question(density: Term) -> Question:
        return Question(mass.having(mass.variable, density, *mass.limits), t.ONE)

    def is_likely(edit: Edit) -> bool:
        if edit.change.slip is not Slip.MISSING:
            return True
        # Of the factors that it may lack, the likely one is the Jacobian of a logarithm.
        with_jacobian = t.Quotient(side.term, mass.variable)
        return not edit.path and side.resolver.term(edit.side) is with_jacobian

    kinds = (Slip.SIGN, Slip.ORDER, Slip.POWER, Slip.NUMBER, Slip.MISSING)
    edits = [edit for edit in slips.of_kinds(side.node, side.resolver, *kinds) if is_likely(edit)]
    edits.sort(key=lambda edit: kinds.index(edit.change.slip))
    for fix in fix_search.fixes_among(result, side, edits, make_question, work):
        if likeness.atoms(fix.term) == likeness.atoms(side.term):
            return fix
    return None


def _shapes(groups: Sequence[Sequence[Term]], declared: Declared) -> Shapes | Nonconforming:
    """Return the shapes of the terms, or the conflict if they cannot conform."""
    try:
        shapes = Shapes(groups, declared, across=False)
        shapes.settle()
    except Nonconforming as conflict:
        return conflict
    return shapes


def _edited(link: Link, *kinds: Slip) -> Iterator[tuple[FoundFix, tuple[Term, Term]]]:
    """Yield each edit of these kinds, with the edited side and the other one."""
    for side, other in ((link.right, link.left), (link.left, link.right)):
        for edit in slips.of_kinds(side.node, side.resolver, *kinds):
            term = side.resolver.term(edit.side)
            in_limits = any(type(parent) is s.Big and k < _BODY for parent, k in edit.path)
            adds_division = term.has(t.Quotient) and not side.term.has(t.Quotient)
            if not (in_limits or adds_division):
                yield FoundFix(edit, side), (term, other.term)


def _against_stated_sizes(link: Link, context: Context) -> Judgement | None:
    """Refute a product that does not fit the sizes that were just stated."""
    conflict = _shapes([link.terms], context.declared)
    if not isinstance(conflict, Nonconforming):
        return None
    product, *clashing = conflict.args
    if not isinstance(product, t.Times):
        return None
    one, other = clashing
    now, sizes = context.ledger.paragraph, context.declared.sizes
    stems = [stem for part in product.walk() if (stem := stem_of(part)) and stem in sizes]
    is_fresh = all(now - context.size_paragraphs.get(stem, now) <= 1 for stem in stems)
    stated = {size for stem in stems for size in sizes[stem]} - {t.ONE}
    if not (is_fresh and {one, other} <= stated):
        return None
    for fix, sides in _edited(link, Slip.TRANSPOSE, Slip.ORDER):
        if isinstance(_shapes([sides], context.declared), Shapes):
            reason = f"the shapes do not conform: a size of {one!r} meets one of {other!r}"
            return refuted_step(link, reason, None, fix)
    return None


def _against_usual_shape(link: Link, context: Context) -> Judgement | None:
    """Refute a formula that alone makes square a matrix which the document treats as oblong."""
    both = t.Plus(*link.terms)
    oblong = context.usage.oblong - context.square_letters
    matrices = {
        x.stem: Rank.MATRIX for x in t.symbols(both) if x.stem.letter in oblong and x.stem.arity < 2
    }
    if not matrices:
        return None
    declared = replace(context.declared, ranks=matrices | context.declared.ranks)
    near = context.ledger.definitions_of([link.right.term])
    defined = [(f.left, f.right) for f in near if type(f) is facts.Defines and context.is_recent(f)]

    def made_square(sides: tuple[Term, Term]) -> list[Stem] | None:
        shapes = _shapes([sides, *defined], declared)
        return [x for x in shapes.squares if x.letter in oblong] if type(shapes) is Shapes else None

    if not (stems := made_square(link.terms)) or stems[0] in context.declared.structures:
        return None
    for fix, sides in _edited(link, Slip.TRANSPOSE):
        is_its_own = queries.core(fix.edit.node).text == stems[0].letter
        # Where ⊤ transposes, a prime only names another matrix.
        transposed = s.Sup(queries.core(fix.edit.node), s.Sign(text="⊤"))
        is_named = queries.is_primed(fix.edit.node) and transposed in context.last_seen
        if is_its_own and not is_named and made_square(sides) == []:
            name = stems[0].letter
            reason = f"the shapes conform only if {name} is square, unlike in ({name}ᵀ…{name})⁻¹"
            return refuted_step(link, reason, None, fix)
    return None


def _sandwiches(term: Term) -> Iterator[Term]:
    """Yield the A of each product A S A."""
    for part in term.walk():
        factors = part.args if isinstance(part, t.Times) else ()
        yield from (
            a for a, b in zip(factors, factors[2:], strict=False) if a is b and type(a) is t.Sym
        )


def _asymmetric_variance(link: Link, context: Context) -> Judgement | None:
    """Refute a variance A S A, which is not symmetric if the document transposes A."""
    head, formula = link.first.term, link.right.term
    if not (likeness.is_variance(head) and link.sign == "="):
        return None
    letters = {each.stem.letter for each in _sandwiches(formula)} & context.usage.transposed
    if not letters or "symmetric" in f"{link.mention.words} {link.mention.rest}":
        return None

    def make_question(term: Term) -> Question:
        return Question(term, t.builtin("transpose", term))

    used = [
        fact for fact in context.ledger.definitions_of([formula]) if type(fact) is facts.Defines
    ]
    with suppress(TooCostly):
        work = Work(_WORK_PER_VARIANCE)
        others = frozenset(each.stem.letter for each in t.symbols(formula)) - letters
        model = replace(context.model, symmetric=others)
        result = trials.attempt(make_question(formula), used, model, work)
        if result.outcome is not Outcome.FAILS:
            return None
        edits = slips.of_kinds(link.right.node, link.right.resolver, Slip.TRANSPOSE)
        own = [edit for edit in edits if queries.core(edit.node).text in letters]
        for fix in fix_search.fixes_among(result, link.right, reversed(own), make_question, work):
            reason = "a variance is symmetric, but this one differs from its transpose"
            return refuted_step(link, reason, result, fix)
    return None
