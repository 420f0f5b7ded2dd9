"""Decide whether a step that fails is a fault.

Failing is not enough, since the step may rest on something that only words say. `find_fault` needs
one of these grounds: the sides are different numbers; the step is claimed for all of a stated
domain; the opposite inequality always holds; the symbols cancel; or one small edit fixes it.
Each ground is one function that returns a `Judgement`, or None if it does not apply.

An `Attempt`, called `result` here, is the step tried under one set of facts. It is *closed* if
nothing was left to draw. `check.allow(k)` resets the work for the next phase to what k worlds may
take. A larger k lets more searches finish, and slows each step that fails.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice

from sharpen_sym.checking.repair.edit import OF_ARITHMETIC
from sharpen_sym.expr import conventions, facts, likeness
from sharpen_sym.expr import terms as t
from sharpen_sym.expr.shapes import Shapes
from sharpen_sym.expr.terms import Sym, Term
from sharpen_sym.numerics.work import TooCostly, Work
from sharpen_sym.papers.context import cues
from sharpen_sym.papers.context.context import is_value
from sharpen_sym.papers.context.mentions import Link, Mention, Side
from sharpen_sym.papers.faults import doubts, excuses, fix_search
from sharpen_sym.papers.steps import printed, trials
from sharpen_sym.papers.steps.grounds import is_solving
from sharpen_sym.papers.steps.judgement import FoundFix, Judgement, refuted_step, undecided_step
from sharpen_sym.papers.steps.step_check import REVERSED, StepCheck
from sharpen_sym.papers.steps.trials import Attempt, Outcome
from sharpen_sym.results.report import Cause
from sharpen_sym.syntax import tree as s

_MOST_SUSPECTS = 3
_WORK_FOR_EDITS = 16_000
# What these come to may be an accident of the worlds.
_MODELLED = (t.Derivative, t.Substituted, t.Covariance, t.Indicator, t.Solution, t.Extremum)


def find_fault(check: StepCheck) -> Judgement | None:
    """Return a refutation, or an undecided step with fixes that words could explain as well."""
    check.allow(2)
    if _is_called_inexact(check.link.mention) or any(map(_is_complex, check.question.sides)):
        return None
    for result in check.failures:
        if result.is_closed and result.outcome is Outcome.FAILS:
            found = _arithmetic(check, result)
        else:
            found = _in_stated_domain(check, result)
        if found:
            return found
    if check.link.sign in REVERSED:
        return _reversed_inequality(check)
    return _never_true(check) or _by_an_edit(check) or _even_if_independent(check)


def _is_called_inexact(mention: Mention) -> bool:
    """Whether the nearby words, or a question just before, say that it need not be true."""
    question = mention.earlier.rpartition(".")[2] if "?" in mention.earlier[-30:] else ""
    return cues.INEXACT(f"{question} {mention.words} {mention.after[:40]}")


def _carried_on(check: StepCheck, result: Attempt) -> facts.Fact | None:
    """Return an earlier fault from which the step follows, if there is one."""
    if result.world is None:
        return None
    parts = result.world.setting.parts
    heads = set(map(facts.head, parts)) - {None}
    earlier = reversed(check.context.faults)
    related = (f for f in earlier if f.left in parts or facts.head(f.left) in heads)
    for fault in islice(related, _MOST_SUSPECTS):
        dependencies = check.context.ledger.definitions_of([fault.right])
        for given in dict.fromkeys([(*result.facts, fault), (*dependencies, *result.facts, fault)]):
            check.allow(2)
            again = check.attempt(result.question, [*dict.fromkeys(given)], result.model)
            if fault in again.used and (again.holds or check.as_printed(again)):
                return fault
    return None


def _refuted(check: StepCheck, result: Attempt, reason: str, *fixes: FoundFix) -> Judgement:
    """Return a refutation, unless the step only carries on an earlier fault."""
    if fault := _carried_on(check, result):
        reason = f"it carries on the fault at {fault.words}"
        return undecided_step(check.link, Cause.ECHO, reason, result)
    return refuted_step(check.link, reason, result, *fixes)


def _find_fixes(check: StepCheck, result: Attempt, only: Side | None = None) -> Iterator[FoundFix]:
    """Yield the fixes of a failed attempt, until the work runs out."""
    with suppress(TooCostly):
        for fixes in fix_search.stages(result, check.link.left, check.link.right, check.work, only):
            yield from fixes


def _is_complex(side: Term) -> bool:
    """Whether it names a part of a complex number, or i or j may be the imaginary unit."""
    if any(symbol.stem.letter in conventions.COMPLEX_PARTS for symbol in t.symbols(side)):
        return True
    indices = {index for symbol in t.symbols(side) for index in symbol.args}
    factors = (factor for part in side.walk() if type(part) is t.Times for factor in part.args)
    return any(
        factor.stem.letter in "ijı" and factor in t.free(side) and factor not in indices
        for factor in factors
        if isinstance(factor, Sym) and not factor.args
    )


def _in_stated_domain(check: StepCheck, result: Attempt) -> Judgement | None:
    """Refute a step that is claimed for all values of a domain, and fails inside it."""
    link, mention = check.link, check.link.mention
    if result.outcome not in (Outcome.FAILS, Outcome.PARTLY) or not trials.is_stated(result):
        return None
    # An equation that fails everywhere is more likely one to be solved.
    is_identity = result.outcome is Outcome.PARTLY or link.sign in REVERSED
    if any(fact.place is None and isinstance(fact, facts.Restricts) for fact in result.facts):
        is_claimed = is_identity or not facts.head(link.left.term)
    else:
        typed = "".join(token.text for token in mention.math.tokens).replace("\\forall", " ∀")
        is_claimed = is_identity and cues.UNIVERSAL(f"{mention.words} {mention.after} {typed}")
        is_real = all(
            each.stem in result.model.declared.real for each in t.free(t.Plus(*link.terms))
        )
        is_claimed |= is_real and result.outcome is Outcome.PARTLY and link.sign == "="
        is_claimed &= not (result.used or cues.POSED(mention.words) or facts.head(link.left.term))
    if not is_claimed:
        return None
    reason = "it fails inside the domain that is stated"
    return _refuted(check, result, reason, *islice(_find_fixes(check, result), 1))


def _is_at_hand(fact: facts.Fact, check: StepCheck, result: Attempt) -> bool:
    """Whether the author surely meant the fact here: a number nearby, or a function in scope."""
    ledger = check.context.ledger
    left, right = check.question.sides
    if isinstance(fact, facts.Follows) and fact.place is None:
        return True
    entry = ledger.entries.get(fact)
    if entry is None or (is_value(fact) and facts.named(fact.left) is facts.named(left)):
        return False
    distance = ledger.paragraph - entry.paragraph
    if is_value(fact):
        is_in_reach = distance <= 0
    else:
        is_called = isinstance(left, t.Call) and not t.free(right)
        if is_called and facts.head(fact.left) != facts.head(left):
            # It is notation inside the function that is called.
            return bool(result.world and result.world.setting.leaves(fact.right))
        is_in_reach = is_called or bool(facts.arguments(fact.left)) or distance <= 2
    return fact.place is None or (entry.scope == ledger.scope and is_in_reach)


def _arithmetic(check: StepCheck, result: Attempt) -> Judgement | None:
    """Refute a step whose sides are two different numbers."""
    link = check.link
    if result.question.sign not in ("=", *REVERSED):
        return None
    if _may_be_two_formulas(link) or _may_set_a_new_value(check, result):
        return None
    is_loose = link.sign == "≈" or cues.ANOTHER_DISTRIBUTION(link.mention.before)
    if is_loose and any(isinstance(fact, facts.Follows) for fact in result.used):
        return undecided_step(link, Cause.WORDS, "it may come from another law than the stated one")
    if _has_unsure_premises(check, result):
        return None
    check.allow(4)
    if result.is_arithmetic:
        numbers = printed.WorkedNumbers(result, link.sign == "≈", check.work)
        if excuse := numbers.excuse():
            return undecided_step(link, Cause.APPROXIMATE, excuse, result)
    is_printed = printed.has_decimals(result)
    fixes = () if is_printed else tuple(islice(_find_fixes(check, result), 2))
    has_dots = any(part.text == "…" for part in link.tree.walk())  # Their pattern is a guess.
    if not fixes and (has_dots or (_is_rough_estimate(link, result) and not is_printed)):
        return None
    return _refuted(check, result, "the two sides are different numbers", *fixes)


def _may_be_two_formulas(link: Link) -> bool:
    """Whether a number follows a factor with no sign between, which nobody means as a product."""
    products = (part for part in link.tree.walk() if isinstance(part, s.Juxtaposed))
    return any(isinstance(factor, s.Number) for part in products for factor in part.args[1:])


def _may_set_a_new_value(check: StepCheck, result: Attempt) -> bool:
    """A symbol, or what has had a number already, may get another in another case."""
    left = check.link.left.term
    had_a_number = bool(result.used) and left in check.context.computed
    return check.link.position == 0 and (isinstance(left, Sym) or had_a_number)


def _has_unsure_premises(check: StepCheck, result: Attempt) -> bool:
    """Whether the numbers rest on facts that the author may not have meant here."""
    link = check.link
    if excuses.joins_distributions(link, result, check.context):
        return True
    if not all(_is_at_hand(fact, check, result) for fact in result.used):
        return True
    return (bool(result.used) or link.sign in REVERSED) and cues.POSED(link.mention.words)


def _is_rough_estimate(link: Link, result: Attempt) -> bool:
    """Whether a sum, integral or derivative was estimated, and not enclosed by a second method."""
    both = t.Plus(*link.terms)
    has_no_limits = any(type(part) is t.Integral and not part.limits for part in both.walk())
    is_enclosed = result.is_precise and not result.used and not has_no_limits
    return result.is_estimated and both.has(t.Binder, t.Derivative) and not is_enclosed


def _never_true(check: StepCheck) -> Judgement | None:
    """Refute a step whose symbols cancel and leave two numbers, which no words could make equal."""
    link, context = check.link, check.context
    if link.sign != "=" or link.length == 1 or not link.right.term.name.isdecimal():
        return None
    for result in check.failures[:2]:
        if result.outcome is not Outcome.FAILS or result.is_closed or result.world is None:
            continue
        if any(isinstance(part, _MODELLED) for part in result.world.setting.parts):
            continue
        if printed.has_decimals(result) or not all(map(context.is_recent, result.used)):
            continue
        if excuses.is_exempt(link, result, context):
            continue
        if trials.is_constant(result, link.left.term, Work(fix_search.WORK_TO_CONFIRM)):
            fixes = _find_fixes(check, result, link.right)
            reason = "the symbols cancel, and leave two different numbers"
            return _refuted(check, result, reason, *islice(fixes, 1))
    return None


def _reversed_inequality(check: StepCheck) -> Judgement | None:
    """Refute an inequality between means or sums whose opposite is always true."""
    link, bare = check.link, check.failures[0]
    left, right = check.question.sides
    is_derived = link.mention.math.display and (
        link.length > 1 or not cues.POSED(link.mention.words)
    )
    if bare.outcome is not Outcome.FAILS or not is_derived:
        return None
    has_operator = t.Plus(left, right).has(t.Binder, t.Mean)
    if likeness.atoms(left) != likeness.atoms(right) or not has_operator:
        return None
    flipped = replace(check.question, sign=REVERSED[link.sign])
    if not check.attempt(flipped, bare.facts, bare.model).holds:
        return None
    return _refuted(check, bare, f"the opposite inequality, {flipped.sign}, holds in every world")


def _may_have_a_fix(result: Attempt) -> bool:
    if result.question.sign in ("∝", "+c") and not result.question.variables:
        return False
    if result.outcome is Outcome.FAILS:
        return not result.is_closed and trials.are_few(result)
    shows_arrays = Shapes([result.question.sides], facts.Declared(), across=False).evident
    has_no_value = result.outcome is Outcome.UNDEFINED
    has_no_value |= result.outcome is Outcome.NONCONFORMING and shows_arrays and not result.facts
    return has_no_value and not is_solving(result.facts) and trials.are_few(result)


def _suspects(check: StepCheck) -> list[Attempt]:
    """List the failed attempts in which to look for a fix, the likeliest first."""
    distinct: dict[object, Attempt] = {}
    for result in check.failures:
        if not _may_have_a_fix(result):
            continue
        if not excuses.is_exempt(check.link, result, check.context):
            # Facts that were never used make no other case. The first attempt of each case is
            # kept, in the place of the last.
            key = (*result.used, result.outcome, result.model.independent)
            distinct[key] = distinct.pop(key, result)

    def unlikeliness(result: Attempt) -> tuple[bool, int]:
        return trials.cannot_cancel(result), sum(map(len, trials.by_side(result)))

    return sorted(distinct.values(), key=unlikeliness)[:_MOST_SUSPECTS]


def _by_an_edit(check: StepCheck) -> Judgement | None:
    """Refute a step that one small edit fixes. If every fix is doubtful, it stays undecided."""
    link, doubtful = check.link, None
    left, right = map(likeness.atoms, check.question.sides)
    if check.failures[0].outcome is Outcome.COSTLY and left == right:
        return None  # It may be an identity, which only facts that contradict each other break.
    for result, fix in _candidates(check, _suspects(check)):
        case = doubts.Case(link, result, fix, check.context)
        is_copy = doubts.is_substitution(case) and not link.is_synthetic
        if not (is_copy or doubts.is_doubtful(case)):
            return _refuted_by_fix(check, result, fix)
        doubtful = doubtful or undecided_step(link, Cause.WORDS, "", result)
        doubtful = replace(doubtful, fixes=(*doubtful.fixes, fix))
        # Among densities the copy is an accident of Bayes' rule.
        if is_copy and not link.right.term.has(t.Density):
            break
    return doubtful


def _refuted_by_fix(check: StepCheck, result: Attempt, fix: FoundFix) -> Judgement | None:
    """Make the last checks of a step for which a fix was found."""
    check.allow(8)  # That is rare, and worth a closer look.
    if _differs_in_one_argument(check, result):
        return None
    if not trials.fails_throughout(result, Work(fix_search.WORK_TO_CONFIRM)):
        return None
    if excuse := excuses.by_structure(check, result, fix):
        return excuse
    fixes = [fix, *_fix_on_the_left(check, result, fix)]
    fixes.sort(key=lambda each: _unmatched_sums(check.link, each))
    reason = "the sides differ, and one small edit makes them agree in every world"
    return _refuted(check, result, reason, *fixes)


def _unmatched_sums(link: Link, fix: FoundFix) -> int:
    """Count the sums that only one side has after the edit. The likelier fix leaves fewer."""
    other = link.left if fix.side is link.right else link.right
    one, another = ({*node.walk()} for node in (fix.edit.side, other.node))
    return sum(isinstance(part, s.Terms) for part in one ^ another)


def _even_if_independent(check: StepCheck) -> Judgement | None:
    """Words may give an independence, but then E(XY) is still not 2 E(X) E(Y)."""
    link, context = check.link, check.context
    for result, words in check.failures_if_independent[:1]:
        if not _may_have_a_fix(result) or excuses.is_exempt(link, result, context):
            continue
        check.allow(1)
        for fix in _find_fixes(check, result):
            if fix.edit.change.slip not in OF_ARITHMETIC:
                continue
            case = doubts.Case(link, result, fix, context)
            if not (doubts.is_substitution(case) or doubts.is_doubtful(case)):
                reason = f"it fails even if {words}; one small edit then makes it hold"
                return _refuted(check, result, reason, fix)
    return None


def _fix_on_the_left(check: StepCheck, result: Attempt, found: FoundFix) -> list[FoundFix]:
    """Look for a fix of the left side too, since the same slip may have been made there."""
    link = check.link
    if found.side is link.left or not likeness.is_long(link.left.node):
        return []
    check.allow(2)
    fixes = _find_fixes(check, result, link.left)
    cases = (doubts.Case(link, result, fix, check.context) for fix in fixes)
    return [case.fix for case in islice(cases, 1) if not doubts.is_doubtful(case)]


def _candidates(check: StepCheck, suspects: list[Attempt]) -> Iterator[tuple[Attempt, FoundFix]]:
    """Yield the fixes by cheap edits under every set of facts, and then by costly ones."""
    link, work = check.link, check.work
    # Sides with the same symbols are the likeliest to be a slip apart.
    is_likely = any(not any(trials.by_side(result)) for result in suspects)
    work.left = _WORK_FOR_EDITS if is_likely else _WORK_FOR_EDITS // 2
    with suppress(TooCostly):
        searches = [fix_search.stages(result, link.left, link.right, work) for result in suspects]
        for position, stage in enumerate(zip(*searches, strict=True)):
            if position == 0 and check.is_costly:
                work.left += _WORK_FOR_EDITS
            for result, fixes in zip(suspects, stage, strict=True):
                yield from ((result, fix) for fix in fixes)


def _differs_in_one_argument(check: StepCheck, result: Attempt) -> bool:
    """Whether the sides differ only in one argument of a call, as in f(a) = f(b)."""
    left, right = map(likeness.flat, check.question.sides)
    while left.having(*right.args) is right and len(left.args) == len(right.args):
        differing = [(a, b) for a, b in zip(left.args, right.args, strict=True) if a is not b]
        if len(differing) != 1:
            return False
        if isinstance(left, t.Call):
            # Of a function that nothing defines, it states a symmetry.
            return not result.used or len({*map(likeness.atoms, differing[0])}) > 1
        left, right = differing[0]
    return False
