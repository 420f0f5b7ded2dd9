"""A failing step is a fault if it is closed, is stated for all values, or one edit mends it."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice

from sharpen_sym.checking.worlds.frame import TooCostly, Work
from sharpen_sym.expr import facts, vocabulary
from sharpen_sym.expr import terms as t
from sharpen_sym.expr.shapes import Shapes
from sharpen_sym.expr.terms import Sym, Term
from sharpen_sym.papers.context import cues
from sharpen_sym.papers.context.ledger import is_value
from sharpen_sym.papers.context.links import Link, Side
from sharpen_sym.papers.faults import doubts, excuses, exemptions, fix_search
from sharpen_sym.papers.steps import likeness, printed, trials, unmatched_symbols
from sharpen_sym.papers.steps.edit import OF_ARITHMETIC
from sharpen_sym.papers.steps.equations import is_solving
from sharpen_sym.papers.steps.judgement import Judgement, Mend, open_because
from sharpen_sym.papers.steps.step_check import REVERSED, StepCheck
from sharpen_sym.papers.steps.trials import Attempt, Result
from sharpen_sym.results.findings import Cause
from sharpen_sym.results.verdict import Status
from sharpen_sym.syntax import tree as s

_MOST_SUSPECTS = 3
_WORK_FOR_EDITS = 16_000


def fault(hearing: StepCheck) -> Judgement | None:
    """Or an undecided step, with the edits that words could explain as well."""
    link, mention = hearing.link, hearing.link.mention
    hearing.allow(2)
    asked = mention.earlier.rpartition(".")[2] if "?" in mention.earlier[-30:] else ""
    if cues.INEXACT(f"{asked} {mention.words} {mention.after[:40]}") or any(
        map(_is_complex, hearing.question.sides)
    ):
        return None
    for result in hearing.failures:
        is_numbers = result.is_closed and result.outcome is Result.FAILS
        if found := (_arithmetic if is_numbers else _in_stated_domain)(hearing, result):
            return found
    if link.sign in REVERSED:
        return _reversed(hearing)
    return _never_true(hearing) or _by_an_edit(hearing) or _even_if_independent(hearing)


def _carried_on(hearing: StepCheck, result: Attempt) -> facts.Fact | None:
    """An earlier fault from which the step follows."""
    if result.world is None:
        return None
    parts = result.world.setting.parts
    heads = set(map(facts.head, parts)) - {None}
    earlier = reversed(hearing.context.faults)
    related = (f for f in earlier if f.left in parts or facts.head(f.left) in heads)
    for fault in islice(related, _MOST_SUSPECTS):
        behind = hearing.context.ledger.behind([fault.right], laws=False)
        for given in dict.fromkeys([(*result.facts, fault), (*behind, *result.facts, fault)]):
            hearing.allow(2)
            again = hearing.attempt(result.question, [*dict.fromkeys(given)], result.model)
            if fault in again.used and (again.holds or hearing.as_printed(again)):
                return fault
    return None


def _refuted(hearing: StepCheck, result: Attempt, reason: str, *mends: Mend) -> Judgement:
    """Unless it only carries on a fault that was made before."""
    if fault := _carried_on(hearing, result):
        reason = f"it carries on the fault at {fault.words}"
        return open_because(hearing.link, Cause.ECHO, reason, result)
    return Judgement(hearing.link, Status.REFUTED, reason, result, mends=mends)


def _mends(hearing: StepCheck, result: Attempt, only: Side | None = None) -> Iterator[Mend]:
    with suppress(TooCostly):
        for mends in fix_search.stages(
            result, hearing.link.left, hearing.link.right, hearing.work, only
        ):
            yield from mends


def _is_complex(side: Term) -> bool:
    """Whether it names a part of a complex number, or i or j may be the imaginary unit."""
    if any(symbol.stem.letter in vocabulary.COMPLEX_PARTS for symbol in t.symbols(side)):
        return True
    indices = {index for symbol in t.symbols(side) for index in symbol.args}
    factors = (factor for part in side.walk() if type(part) is t.Times for factor in part.args)
    return any(
        factor.stem.letter in "ijı" and factor in t.free(side) and factor not in indices
        for factor in factors
        if isinstance(factor, Sym) and not factor.args
    )


def _in_stated_domain(hearing: StepCheck, result: Attempt) -> Judgement | None:
    link, mention = hearing.link, hearing.link.mention
    if result.outcome not in (Result.FAILS, Result.PARTLY) or not trials.is_stated(result):
        return None
    # An equation that fails everywhere is more likely one to be solved.
    is_identity = result.outcome is Result.PARTLY or link.sign in REVERSED
    if any(fact.place is None and isinstance(fact, facts.Restricts) for fact in result.facts):
        is_claimed = is_identity or not facts.head(link.left.term)
    else:
        typed = "".join(token.text for token in mention.math.tokens).replace("\\forall", " ∀")
        is_claimed = is_identity and cues.UNIVERSAL(f"{mention.words} {mention.after} {typed}")
        is_real = all(
            each.stem in result.model.declared.real for each in t.free(t.Plus(*link.terms))
        )
        is_claimed |= is_real and result.outcome is Result.PARTLY and link.sign == "="
        is_claimed &= not (result.used or cues.POSED(mention.words) or facts.head(link.left.term))
    if not is_claimed:
        return None
    reason = "it fails inside the domain that is stated"
    return _refuted(hearing, result, reason, *islice(_mends(hearing, result), 1))


def _is_at_hand(fact: facts.Fact, hearing: StepCheck, result: Attempt) -> bool:
    """A number is put in only near where it is given; a function, anywhere in its scope."""
    ledger = hearing.context.ledger
    if isinstance(fact, facts.Follows) and fact.place is None:
        return True
    entry = ledger.entries.get(fact)
    if entry is None or (
        is_value(fact) and facts.named(fact.left) is facts.named(hearing.question.left)
    ):
        return False
    is_called = isinstance(hearing.question.left, t.Call) and not t.free(hearing.question.right)
    if (
        is_called
        and not is_value(fact)
        and facts.head(fact.left) != facts.head(hearing.question.left)
    ):
        # Notation inside the function that is called.
        return bool(result.world and result.world.setting.leaves(fact.right))
    is_general = (facts.arguments(fact.left) or is_called) and not is_value(fact)
    is_near = ledger.paragraph - entry.paragraph <= (0 if is_value(fact) else 2)
    return fact.place is None or (entry.scope == ledger.scope and bool(is_general or is_near))


def _arithmetic(hearing: StepCheck, result: Attempt) -> Judgement | None:
    link = hearing.link
    if result.question.sign not in ("=", *REVERSED):
        return None
    # Nobody multiplies by a number with no sign before it: two formulas were read as one.
    products = (part for part in link.tree.walk() if isinstance(part, s.Juxtaposed))
    if any(isinstance(factor, s.Number) for part in products for factor in part.args[1:]):
        return None
    # A symbol, or what has had a number already, may get another in another case.
    left = link.left.term
    if link.position == 0 and (
        isinstance(left, Sym) or (result.used and left in hearing.context.computed)
    ):
        return None
    is_loose = link.sign == "≈" or cues.ANOTHER_LAW(link.mention.before)
    if is_loose and any(isinstance(fact, facts.Follows) for fact in result.used):
        return open_because(link, Cause.WORDS, "it may come from another law than the stated one")
    if exemptions.joins_laws(link, result, hearing.context):
        return None
    if not all(_is_at_hand(fact, hearing, result) for fact in result.used):
        return None
    if (result.used or link.sign in REVERSED) and cues.POSED(link.mention.words):
        return None
    hearing.allow(4)
    if result.is_arithmetic and (
        why := printed.Worked(result, link.sign == "≈", hearing.work).excuse()
    ):
        return open_because(link, Cause.APPROXIMATE, why, result)
    is_printed = printed.has_decimals(result)
    mends = () if is_printed else tuple(islice(_mends(hearing, result), 2))
    both = t.Plus(*link.terms)
    has_no_limits = any(type(part) is t.Integral and not part.args[2:] for part in both.walk())
    is_enclosed = result.is_precise and not result.used and not has_no_limits
    is_unsure = result.is_estimated and both.has(t.Binder, t.Derivative) and not is_enclosed
    has_dots = any(part.text == "…" for part in link.tree.walk())  # Their pattern is a guess.
    if not mends and (has_dots or (is_unsure and not is_printed)):
        return None
    return _refuted(hearing, result, "the two sides are different numbers", *mends)


def _never_true(hearing: StepCheck) -> Judgement | None:
    """The symbols cancel and leave two different numbers, which no words could make equal."""
    link = hearing.link
    if link.sign != "=" or link.length == 1 or not link.right.term.name.isdecimal():
        return None
    for result in hearing.failures[:2]:
        if result.outcome is not Result.FAILS or result.is_closed or result.world is None:
            continue
        # What these come to may be an accident of the worlds.
        is_modelled = any(
            isinstance(
                part,
                t.Derivative | t.Substituted | t.Covariance | t.Indicator | t.Solution | t.Extremum,
            )
            for part in result.world.setting.parts
        )
        if (
            is_modelled
            or printed.has_decimals(result)
            or not all(map(hearing.context.is_recent, result.used))
        ):
            continue
        if not exemptions.is_exempt(link, result, hearing.context) and trials.is_constant(
            result, link.left.term, Work(fix_search.CONFIRMATION)
        ):
            mends = _mends(hearing, result, link.right)
            reason = "the symbols cancel, and leave two different numbers"
            return _refuted(hearing, result, reason, *islice(mends, 1))
    return None


def _reversed(hearing: StepCheck) -> Judgement | None:
    """An inequality between means or sums, whose opposite is always true."""
    link, bare = hearing.link, hearing.failures[0]
    left, right = hearing.question.sides
    is_derived = link.mention.math.display and (
        link.length > 1 or not cues.POSED(link.mention.words)
    )
    if bare.outcome is not Result.FAILS or not is_derived:
        return None
    if likeness.atoms(left) != likeness.atoms(right) or not t.Plus(left, right).has(
        t.Binder, t.Mean
    ):
        return None
    flipped = replace(hearing.question, sign=REVERSED[link.sign])
    if not hearing.attempt(flipped, bare.facts, bare.model).holds:
        return None
    return _refuted(hearing, bare, f"the opposite inequality, {flipped.sign}, holds in every world")


def _is_worth_mending(result: Attempt) -> bool:
    if result.question.sign in ("∝", "+c") and not result.question.variables:
        return False
    if result.outcome is Result.FAILS:
        return not result.is_closed and unmatched_symbols.is_near(result)
    shows_arrays = Shapes([result.question.sides], facts.Declared(), across=False).evident
    has_no_value = result.outcome is Result.UNDEFINED
    has_no_value |= result.outcome is Result.NONCONFORMING and shows_arrays and not result.facts
    return has_no_value and not is_solving(result.facts) and unmatched_symbols.is_near(result)


def _by_an_edit(hearing: StepCheck) -> Judgement | None:
    link, doubtful = hearing.link, None
    left, right = map(likeness.atoms, hearing.question.sides)
    if hearing.failures[0].outcome is Result.COSTLY and left == right:
        return None  # It may be an identity, which only facts that contradict each other break.
    suspects = [
        result
        for result in hearing.failures
        if _is_worth_mending(result) and not exemptions.is_exempt(link, result, hearing.context)
    ]
    # Facts that were never used make no other case.
    suspects = [*{(*r.used, r.outcome, r.model.independent): r for r in suspects[::-1]}.values()][
        ::-1
    ]
    suspects.sort(
        key=lambda r: (unmatched_symbols.is_stuck(r), sum(map(len, unmatched_symbols.lonely(r))))
    )
    for result, mend in _candidates(hearing, suspects[:_MOST_SUSPECTS]):
        case = doubts.Case(link, result, mend, hearing.context)
        is_copy = doubts.is_substitution(case) and not link.is_made_up
        if is_copy or doubts.is_doubtful(case):
            doubtful = doubtful or open_because(link, Cause.WORDS, "", result)
            doubtful = replace(doubtful, mends=(*doubtful.mends, mend))
            # Among densities the copy is an accident of Bayes' rule.
            if is_copy and not link.right.term.has(t.Density):
                return doubtful
            continue
        hearing.allow(8)  # A suspect is rare, and worth a closer look.
        if _is_substitution(hearing, result) or not trials.fails_throughout(
            result, Work(fix_search.CONFIRMATION)
        ):
            return None
        reason = "the sides differ, and one small edit makes them agree in every world"
        if excuse := excuses.structure(hearing, result, mend):
            return excuse
        mends = sorted([mend, *_on_the_left(hearing, result, mend)], key=lambda m: _gap(link, m))
        return _refuted(hearing, result, reason, *mends)
    return doubtful


def _gap(link: Link, mend: Mend) -> int:
    """How many sums only one side has after the edit. The likelier fix leaves fewer."""
    other = link.left if mend.side is link.right else link.right
    one, another = ({*node.walk()} for node in (mend.edit.side, other.node))
    return sum(isinstance(part, s.Terms) for part in one ^ another)


def _even_if_independent(hearing: StepCheck) -> Judgement | None:
    """Words may give an independence, but then E(XY) is still not 2 E(X) E(Y)."""
    link, context = hearing.link, hearing.context
    for result, words in hearing.supposed[:1]:
        if not _is_worth_mending(result) or exemptions.is_exempt(link, result, context):
            continue
        hearing.allow(1)
        for mend in _mends(hearing, result):
            if mend.edit.change.slip not in OF_ARITHMETIC:
                continue
            case = doubts.Case(link, result, mend, context)
            if not (doubts.is_substitution(case) or doubts.is_doubtful(case)):
                reason = f"it fails even if {words}; one small edit then makes it hold"
                return _refuted(hearing, result, reason, mend)
    return None


def _on_the_left(hearing: StepCheck, result: Attempt, found: Mend) -> list[Mend]:
    """The same slip may have been made on the left, if no earlier step vouches for that."""
    link = hearing.link
    if found.side is link.left or not likeness.is_long(link.left.node):
        return []
    hearing.allow(2)
    mends = _mends(hearing, result, link.left)
    cases = (doubts.Case(link, result, mend, hearing.context) for mend in mends)
    return [case.mend for case in islice(cases, 1) if not doubts.is_doubtful(case)]


def _candidates(hearing: StepCheck, suspects: list[Attempt]) -> Iterator[tuple[Attempt, Mend]]:
    """The cheap edits under every set of facts, before the costly ones under any."""
    link, work = hearing.link, hearing.work
    # Sides with the same symbols are the likeliest to be a slip apart.
    is_likely = any(not any(unmatched_symbols.lonely(result)) for result in suspects)
    work.left = _WORK_FOR_EDITS // (1 if is_likely else 2)
    with suppress(TooCostly):
        searches = [fix_search.stages(result, link.left, link.right, work) for result in suspects]
        for position, stage in enumerate(zip(*searches, strict=True)):
            work.left += _WORK_FOR_EDITS * (position == 0 and hearing.is_costly)
            for result, mends in zip(suspects, stage, strict=True):
                yield from ((result, mend) for mend in mends)


def _is_substitution(hearing: StepCheck, result: Attempt) -> bool:
    """Whether the sides are alike but for one short part."""
    left, right = map(likeness.flat, hearing.question.sides)
    while left.having(*right.args) is right and len(left.args) == len(right.args):
        differing = [
            pair for pair in zip(left.args, right.args, strict=True) if pair[0] is not pair[1]
        ]
        if len(differing) != 1:
            return False
        if isinstance(left, t.Call):
            # Of a function that nothing defines, it states a symmetry.
            return not result.used or len({*map(likeness.atoms, differing[0])}) > 1
        left, right = differing[0]
    return False
