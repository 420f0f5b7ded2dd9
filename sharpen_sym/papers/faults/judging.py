"""Judge a step, and the links of a chain together.

`judge` takes one step through four stages: it holds (`StepCheck`), or is excused (`excuses`), or is
a fault (`faults`), or is left undecided for a reason. `judge_chain` first sets apart the links that
only define something, and then compares neighbours, since a wrong side shows in both of its links.

- The *chain* a = b = c has two *links*, at `position` 0 and 1. A link is a *step* if it claims
  something, and a *premise* if it only defines or assumes. A *fault* is a refuted step.
- A *fix* is a small edit of one side that makes a step hold.
- The `context` has what the document has said so far. Its `ledger` holds the facts, and `origins`
  maps a fact to the link that stated it.
- A `Cause` says why a step is undecided. `ECHO` means that its fault is reported elsewhere.
- A *stem* is a symbol without its indices. An `Opaque` term is one that is not evaluated.

For example, both links of 2(x + 1) = 2x + 1 = 2 + 2x fail, but the ends agree. So `_blame_middle`
reports one fault, at 2x + 1. A new reason to leave a step undecided goes in `_explain_undecided`.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from sharpen_sym.checking import verdicts
from sharpen_sym.expr import facts, likeness
from sharpen_sym.expr import terms as t
from sharpen_sym.expr.facts import Fact
from sharpen_sym.expr.terms import Sym, Term
from sharpen_sym.numerics.work import TooCostly
from sharpen_sym.papers.context import cues
from sharpen_sym.papers.context.context import Context, is_value
from sharpen_sym.papers.context.mentions import ORDERS, Link, Side
from sharpen_sym.papers.faults import excuses, faults, malformed
from sharpen_sym.papers.faults.confirmation import confirm_fault
from sharpen_sym.papers.faults.narrowing import Narrowing
from sharpen_sym.papers.steps import grounds
from sharpen_sym.papers.steps.judgement import Judgement, refuted_step, undecided_step
from sharpen_sym.papers.steps.second_opinion import Unconfirmed
from sharpen_sym.papers.steps.step_check import REVERSED, StepCheck
from sharpen_sym.papers.steps.trials import Outcome
from sharpen_sym.results.report import Cause
from sharpen_sym.results.verdict import Status
from sharpen_sym.syntax import tree as s
from sharpen_sym.syntax.printer import as_written

_MOST_NAMES = 3
_PROBABILISTIC = (t.Density, t.Mean, t.Covariance)


def judge(link: Link, context: Context) -> Judgement:
    """Judge one step. If the whole shows no fault, the part in which its sides differ is tried."""
    check = StepCheck(link, context)
    with suppress(TooCostly):
        if found := check.holding():
            return found
    found = _excuse_or_fault(check)
    if found is None or (found.fixes and found.status is Status.UNDECIDED):
        found = _fault_in_part(check) or found
    return found or _explain_undecided(check)


def _excuse_or_fault(check: StepCheck) -> Judgement | None:
    """Return an excuse or a fault for a step that does not hold, if either is found."""
    excuse = fault = None
    with suppress(TooCostly):
        excuse = excuses.find_excuse(check)
    if excuse and not excuses.is_implausible(excuse):
        return excuse
    with suppress(TooCostly):
        fault = faults.find_fault(check) if check.failures else None
    return fault if fault and (not excuse or fault.status is Status.REFUTED) else excuse


def _fault_in_part(whole: StepCheck) -> Judgement | None:
    """Look for a fault in the part where the sides differ, if the whole could not show it."""
    link = whole.link
    if link.sign not in ("=", *REVERSED) or link.is_synthetic or not whole.failures:
        return None
    narrowing = Narrowing(link)
    has_failed = whole.failures[0].outcome in (Outcome.FAILS, Outcome.PARTLY)
    part = narrowing.part
    if part is None or (has_failed and not narrowing.grafts and not whole.is_costly):
        return None
    check = StepCheck(part, whole.context)
    with suppress(TooCostly):
        if check.holding():
            return None
    if (found := _excuse_or_fault(check)) is None or found.status is not Status.REFUTED:
        return None
    fixes = tuple(filter(None, (narrowing.lifted(fix, part) for fix in found.fixes)))
    if not fixes and (found.fixes or link.sign == "="):
        return None
    left, right = as_written(narrowing.left), as_written(narrowing.right)
    reason = f"the rest is carried along, but {left} {link.sign} {right} fails: {found.reason}"
    return refuted_step(link, reason, found.attempt, *fixes)


def _judge_if_holding(link: Link, context: Context) -> Judgement | None:
    """Return the judgement of the step if it holds. No fault is sought."""
    with suppress(TooCostly):
        found = StepCheck(link, context).holding()
        return found if found and found.status.holds else None
    return None


def _unmatched(check: StepCheck, kind: type[Term]) -> list[Term]:
    """List the terms of this kind that only one side has, and that nothing defines."""
    ledger = check.context.ledger
    left, right = check.question.sides
    found = []
    for side, other in ((left, right), (right, left)):
        unfolded = (other, *(fact.right for fact in ledger.dependencies([other])))
        known = {part.stem for term in unfolded for part in term.walk()}
        for part in side.walk():
            if type(part) is not t.Call:
                known |= {each.stem for each in t.fixed_args(part)}
        own = (each for each in t.free(side) if isinstance(each, kind) and each.stem not in known)
        found += [each for each in own if not ledger.about(each)]
    return found


def _undefined_names(check: StepCheck) -> list[str]:
    """List the unmatched symbols, if they are few and are the likely reason why the step fails."""
    symbols = _unmatched(check, Sym)
    is_probabilistic = t.Plus(*check.link.terms).has(*_PROBABILISTIC)
    if is_probabilistic or any(map(t.is_supplied, symbols)):
        return []
    names = list(dict.fromkeys(map(repr, symbols)))
    return names if len(names) <= _MOST_NAMES else []


def _explain_undecided(check: StepCheck) -> Judgement:
    """Say why the step stays undecided. The first reason that applies is given."""
    link, failures = check.link, check.failures
    outcomes = {result.outcome for result in failures}
    if unread := next((part for part in link.tree.walk() if isinstance(part, s.Opaque)), None):
        return undecided_step(link, Cause.UNREAD, f"not read: {as_written(unread)}")
    if Outcome.PARTLY in outcomes:
        regional = undecided_step(link, Cause.REGION, "it holds for some values only")
        return replace(regional, remedy="sharpen: assume ...")
    if outcomes <= {Outcome.COSTLY}:
        return undecided_step(link, Cause.EFFORT, "it needs more work than a step is allowed")
    if doubts := [each.problem for each in failures if isinstance(each.problem, Unconfirmed)]:
        return undecided_step(link, Cause.EFFORT, str(doubts[-1]))
    if link.sign == "≈":
        return undecided_step(link, Cause.APPROXIMATE, "the sides differ, as ≈ allows")
    if opaque := _unmatched(check, t.Opaque):
        return undecided_step(link, Cause.UNSUPPORTED, f"{opaque[0].name} is not evaluated")
    if names := _undefined_names(check):
        reason = f"no formula ties {' or '.join(names)} to the other side"
        remedy = f"sharpen: define {names[0]} = ..." if len(names) == 1 else ""
        return replace(undecided_step(link, Cause.UNDEFINED, reason), remedy=remedy)
    if failures[0].outcome is Outcome.NONCONFORMING:
        return undecided_step(link, Cause.SHAPES, "no shapes were found under which it conforms")
    if Outcome.FAILS not in outcomes:
        problem = next(each.problem for each in failures if each.outcome is not Outcome.COSTLY)
        why = "it is defined by itself" if isinstance(problem, RecursionError) else problem
        return undecided_step(link, Cause.UNSUPPORTED, f"it has no value: {why or 'no world fits'}")
    reason = (
        "the sides differ, and no small edit mends that; it may rest on something said in words"
    )
    return undecided_step(link, Cause.WORDS, reason)


def _premise(link: Link) -> Judgement:
    """Return the judgement on a link that only states something."""
    return Judgement(link, verdicts.undecided("a premise"), is_premise=True)


def _earlier_definition(link: Link, context: Context) -> Fact | None:
    """Return what the document last said that the chain's first side is."""
    head = facts.named(link.left.term)
    names = (head.function, head) if isinstance(head, t.Call) else (head,)
    found = [fact for name in names for fact in context.ledger.about(name, distributions=False)]
    return next((fact for fact in reversed(found) if fact.left is head and not link.position), None)


def _is_new_name(name: Term, other: Term, link: Link, context: Context) -> bool:
    """Whether nothing ties the name to the other side, so that there is nothing to check."""
    ledger = context.ledger
    name = t.unsquared(name)
    symbol = name.function if isinstance(name, t.Call) else name
    if not isinstance(symbol, Sym | t.Opaque):
        return False
    known = [fact for each in {symbol, name} for fact in ledger.about(each, distributions=False)]
    if known:
        # A symbol takes one number after another.
        return name is symbol and all(map(is_value, known)) and not other.has(Sym, t.Opaque)
    if not other.has(Sym, t.Opaque):
        return True
    ties = [other, *(side for each in grounds.at_hand(link, context) for side in each.terms)]
    ties += [fact.right for fact in ledger.definitions_of(ties)]
    stems = (symbol.stem, grounds.unhatted(symbol).stem)
    return not any(part.stem in stems for term in ties for part in term.walk())


def _only_states(link: Link, context: Context) -> bool:
    """Whether the link defines, or says again what was said: no step passes by restating itself."""
    left, right = link.terms
    is_marked = link.position == 0 and any(d.verb == "define" for d in link.mention.directives)
    if is_marked or link.sign in (":=", "=:"):
        return True
    if link.sign in ORDERS:
        return False
    fact = _earlier_definition(link, context)
    origin = context.origins.get(fact) if fact else None
    if origin and origin.right.term is right:  # It repeats a definition.
        return True
    if any(equation.terms == link.terms for equation in context.equations):
        return True
    if link.position == 0 and _is_new_name(left, right, link, context):  # s = a + b, where s is new
        return True
    # a + b = s, where s is new
    is_quantity = isinstance(left, (Sym, t.Derivative, *_PROBABILISTIC))
    return left.has(Sym) and not is_quantity and _is_new_name(right, left, link, context)


def _states_a_model(judgement: Judgement, context: Context) -> bool:
    """Whether an open first link says what its left side is, and so could not have failed."""
    link = judgement.link
    head, right = facts.named(link.left.term), link.right.term
    if link.position or link.sign in ORDERS or judgement.cause in (Cause.ECHO, Cause.UNREAD):
        return False
    if judgement.cause is Cause.INDEPENDENCE:
        return isinstance(head, t.Density) and not right.has(t.Quotient)  # a factorisation
    if isinstance(head, Sym | t.Call | t.Opaque):
        is_anew = not right.has(Sym) or cues.ANOTHER_CASE(link.mention.words)
        is_known = _earlier_definition(link, context) is not None
        if isinstance(head, t.Call) and not all(type(each) is Sym for each in head.arguments):
            is_known |= bool(context.ledger.about(head.function))
        return is_anew or not is_known
    # E(X) = μ, where nothing else is known of X
    is_plain = isinstance(head, _PROBABILISTIC) and all(
        isinstance(body, Sym) for body in likeness.moment_bodies([head])
    )
    return is_plain and not right.has(*_PROBABILISTIC) and not context.ledger.dependencies([head])


def _judge_link(link: Link, context: Context) -> Judgement:
    """Judge one link on its own, as a premise or as a step."""
    if _only_states(link, context):
        return malformed.find_malformed(link, context) or _premise(link)
    judgement = judge(link, context)
    if judgement.status.holds and judgement.attempt and judgement.attempt.used:
        return malformed.unused_index(link, context) or judgement
    if judgement.status is not Status.UNDECIDED or judgement.cause is Cause.ECHO:
        return judgement
    is_premise = _states_a_model(judgement, context)
    return malformed.find_malformed(link, context) or replace(judgement, is_premise=is_premise)


def _fails(judgement: Judgement) -> bool:
    return judgement.link.sign == "=" and not (judgement.status.holds or judgement.is_premise)


def judge_chain(links: Sequence[Link], context: Context) -> list[Judgement]:
    """Return a judgement for each link, and one more if they show an earlier result to be wrong."""
    found: list[Judgement] = []
    for link in links:
        judgement = confirm_fault(_judge_link(link, context), context)
        if found:
            previous = found[-1]
            if previous.status.holds:  # That vouches for the left side.
                judgement = _prefer_fixes_on_the_right(judgement, link)
            if _fails(previous) and _fails(judgement) and previous.link.right is link.left:
                found[-1], judgement = _blame_middle(previous, judgement, context)
        found.append(judgement)
    return found + _against_earlier(found, context)


def _prefer_fixes_on_the_right(judgement: Judgement, link: Link) -> Judgement:
    own = tuple(fix for fix in judgement.fixes if fix.side is link.right)
    return replace(judgement, fixes=own) if own else judgement


def _is_detour(before: Judgement, after: Judgement, context: Context) -> bool:
    """Whether the side between two links was computed, and is about nothing that the ends lack."""
    middle, ends = before.link.right, t.Plus(before.link.left.term, after.link.right.term)
    known = (fact.right for fact in context.ledger.definitions_of([ends]))
    return (
        all(each.attempt.outcome is Outcome.FAILS for each in (before, after) if each.attempt)
        and likeness.atoms(middle.term) <= likeness.atoms(t.Plus(ends, *known))
        and likeness.is_long(s.Listed(middle.node, after.link.right.node))
    )


def _blames(judgement: Judgement, side: Side) -> bool:
    return judgement.status is Status.REFUTED and any(fix.side is side for fix in judgement.fixes)


def _blame_middle(before: Judgement, after: Judgement, context: Context) -> list[Judgement]:
    """Judge two failed links anew: the side between them is at fault if their ends agree."""
    middle = before.link.right
    fixes = [fix for each in (before, after) for fix in each.fixes if fix.side is middle]
    is_refuted = Status.REFUTED in (before.status, after.status)
    is_close = is_refuted or bool(before.fixes or after.fixes)
    # A misreading would look the same, but is unlikely in plain algebra.
    is_plain = not middle.term.has(t.Opaque, t.Call, t.Binder, t.Derivative, *_PROBABILISTIC)
    is_plain &= all(part.name != "transpose" for part in middle.term.walk())
    is_plain &= {before.cause, after.cause} <= {Cause.WORDS, Cause.UNDEFINED}
    if not (is_refuted or ((is_close or is_plain) and _is_detour(before, after, context))):
        return [before, after]
    # In a = b = c, try a = c.
    across = _judge_if_holding(replace(after.link, left=before.link.left), context)
    if across is None and all(_blames(each, middle) for each in (before, after)):
        reason = "its left side is at fault in the step before"
        return [before, undecided_step(after.link, Cause.ECHO, reason)]
    if across is None or (not is_close and across.attempt and across.attempt.used):
        return [before, after]
    if before.status is not Status.REFUTED:
        reason = "this side differs from both of its neighbours, which agree with each other"
        fault = refuted_step(before.link, reason, before.attempt, *fixes[:1])
        if (fault := confirm_fault(fault, context)).status is not Status.REFUTED:
            return [before, after]
        before = fault
    note = "compared with the last side before the one that is wrong"
    return [before, replace(across, notes=(*across.notes, note))]


def _unverified_result(first: Link, context: Context) -> Fact | None:
    """Return what a theorem or an earlier formula says of the chain's first side, if unchecked."""
    fact = context.claimed.get(facts.named(first.left.term))
    is_its_proof = fact and first.mention.scope.proves(context.origins[fact].mention.scope)
    if first.position or not is_its_proof:
        fact = _earlier_definition(first, context)
    if fact not in context.origins or fact in context.verified or fact in context.faults:
        return None
    return fact


def _derives_again(found: Sequence[Judgement], origin: Link) -> bool:
    """Whether the chain derives the earlier link `origin`, and does not agree with it."""
    first, *later = found
    scope = first.link.mention.scope
    signs = {origin.sign, *(each.link.sign for each in found)}
    if signs != {"="} or origin.mention.scope.path != scope.path:
        return False
    if all(each.status.holds for each in found):
        return False
    if any(each.status is Status.REFUTED for each in later):
        return False
    hints = [  # Signs that the chain is a derivation of `origin`. One alone is not enough.
        scope.proves(origin.mention.scope),
        bool(later) and later[-1].status.holds,
        first.status is Status.REFUTED,
    ]
    return hints.count(True) >= 2


def _against_earlier(found: list[Judgement], context: Context) -> list[Judgement]:
    """Refute a result that was stated first, if the chain derives another that is one edit away.

    The chain's first link is then no fault, and is replaced in `found`.
    """
    first, last = found[0], found[-1]
    if (fact := _unverified_result(first.link, context)) is None:
        return []
    origin = context.origins[fact]
    if not _derives_again(found, origin):
        return []
    compared = replace(origin, left=last.link.right, position=1, is_synthetic=True)
    judgement = confirm_fault(judge(compared, context), context)
    fixes = tuple(fix for fix in judgement.fixes if fix.side is origin.right)
    if judgement.status is not Status.REFUTED or not fixes:
        return []
    if first.status is Status.REFUTED:
        found[0] = _premise(first.link)
    context.faults.append(fact)  # It is reported once.
    reason = f"line {last.link.place.line} derives another result, and one small edit gives that"
    return [refuted_step(origin, reason, judgement.attempt, *fixes)]
