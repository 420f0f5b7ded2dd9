"""Judge the links of a chain together: a wrong side shows in both of its neighbours."""

from collections.abc import Sequence
from dataclasses import replace

from sharpen_sym.expr import facts
from sharpen_sym.expr import terms as t
from sharpen_sym.expr.facts import Fact
from sharpen_sym.expr.terms import Sym, Term
from sharpen_sym.papers.context import cues
from sharpen_sym.papers.context.context import Context
from sharpen_sym.papers.context.ledger import is_value
from sharpen_sym.papers.context.links import ORDERS, Link, Side
from sharpen_sym.papers.faults import malformed
from sharpen_sym.papers.faults.judging import judge, passing
from sharpen_sym.papers.faults.witnesses import confirmed
from sharpen_sym.papers.steps import equations, likeness
from sharpen_sym.papers.steps.judgement import Judgement, open_because
from sharpen_sym.papers.steps.trials import Result
from sharpen_sym.results.findings import Cause
from sharpen_sym.results.verdict import Status
from sharpen_sym.syntax import tree as s

_CHANCE = (t.Density, t.Mean, t.Covariance)


def _premise(link: Link) -> Judgement:
    return Judgement(link, Status.UNDECIDED, "a premise", is_premise=True)


def _earlier(link: Link, context: Context) -> Fact | None:
    """What the document last said that the chain's first side is."""
    head = facts.named(link.left.term)
    names = (head.args[0], head) if isinstance(head, t.Call) else (head,)
    found = [fact for name in names for fact in context.ledger.about(name, laws=False)]
    return next((fact for fact in reversed(found) if fact.left is head and not link.position), None)


def _is_new_name(name: Term, other: Term, link: Link, context: Context) -> bool:
    """Whether nothing ties the name to the other side, so that there is nothing to check."""
    ledger = context.ledger
    name = t.unsquared(name)
    symbol = name.args[0] if isinstance(name, t.Call) else name
    if not isinstance(symbol, Sym | t.Opaque):
        return False
    if known := [fact for each in {symbol, name} for fact in ledger.about(each, laws=False)]:
        # A symbol takes one number after another.
        return name is symbol and all(map(is_value, known)) and not other.has(Sym, t.Opaque)
    if not other.has(Sym, t.Opaque):
        return True
    ties = [other, *(side for each in equations.at_hand(link, context) for side in each.terms)]
    ties += [fact.right for fact in ledger.behind(ties, laws=False)]
    stems = (symbol.stem, equations.unhatted(symbol).stem)
    return not any(part.stem in stems for term in ties for part in term.walk())


def _only_states(link: Link, context: Context) -> bool:
    """Whether the link defines, or says again what was said: no step passes by restating itself."""
    left, right = link.terms
    is_marked = link.position == 0 and any(d.verb == "define" for d in link.mention.directives)
    if is_marked or link.sign in (":=", "=:"):
        return True
    if link.sign in ORDERS:
        return False
    origin = (fact := _earlier(link, context)) and context.origins.get(fact)
    if (origin and origin.right.term is right) or any(
        e.terms == link.terms for e in context.equations
    ):
        return True
    if link.position == 0 and _is_new_name(left, right, link, context):
        return True
    is_quantity = isinstance(left, (Sym, t.Derivative, *_CHANCE))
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
        is_call = isinstance(head, t.Call) and not all(type(a) is Sym for a in head.args[1:])
        is_known = _earlier(link, context) or (is_call and context.ledger.about(head.args[0]))
        return is_anew or not is_known
    is_moment = isinstance(head, _CHANCE) and all(isinstance(a, Sym) for a in head.args[1:])
    is_plain = is_moment or isinstance(head, t.Density)
    return is_plain and not right.has(*_CHANCE) and not context.ledger.behind([head])


def _one(link: Link, context: Context) -> Judgement:
    if _only_states(link, context):
        return malformed.malformed(link, context) or _premise(link)
    judgement = judge(link, context)
    if judgement.status.holds and judgement.attempt and judgement.attempt.used:
        return malformed.idle_index(link, context) or judgement
    if judgement.status is not Status.UNDECIDED or judgement.cause is Cause.ECHO:
        return judgement
    is_premise = _states_a_model(judgement, context)
    return malformed.malformed(link, context) or replace(judgement, is_premise=is_premise)


def _fails(judgement: Judgement) -> bool:
    return judgement.link.sign == "=" and not (judgement.status.holds or judgement.is_premise)


def judged(links: Sequence[Link], context: Context) -> list[Judgement]:
    """One for each link; and one more, if the chain shows an earlier statement to be wrong."""
    found: list[Judgement] = []
    for link in links:
        found.append(confirmed(_one(link, context), context))
        if len(found) > 1 and found[-2].status.holds and found[-1].mends[1:]:
            own = [mend for mend in found[-1].mends if mend.side is link.right]
            found[-1] = replace(found[-1], mends=(*(own or found[-1].mends),))
        if len(found) > 1 and all(map(_fails, found[-2:])) and found[-2].link.right is link.left:
            found[-2:] = _between(found[-2], found[-1], context)
    return found + _against_earlier(found, context)


def _is_detour(before: Judgement, after: Judgement, context: Context) -> bool:
    """Whether the side between two links was computed, and is about nothing that the ends lack."""
    middle, ends = before.link.right, t.Plus(before.link.left.term, after.link.right.term)
    known = (fact.right for fact in context.ledger.behind([ends], laws=False))
    return (
        all(j.attempt.outcome is Result.FAILS for j in (before, after) if j.attempt)
        and likeness.atoms(middle.term) <= likeness.atoms(t.Plus(ends, *known))
        and likeness.is_long(s.Listed(middle.node, after.link.right.node))
    )


def _blames(judgement: Judgement, side: Side) -> bool:
    return judgement.status is Status.REFUTED and any(m.side is side for m in judgement.mends)


def _between(before: Judgement, after: Judgement, context: Context) -> list[Judgement]:
    """A side that differs from both neighbours is at fault, if they agree with each other."""
    middle = before.link.right
    mends = [mend for each in (before, after) for mend in each.mends if mend.side is middle]
    is_refuted = Status.REFUTED in (before.status, after.status)
    is_close = is_refuted or bool(before.mends or after.mends)
    # A misreading would look the same, but is unlikely in plain algebra.
    is_plain = not middle.term.has(t.Opaque, t.Call, t.Binder, t.Derivative, *_CHANCE)
    is_plain &= all(part.name != "transpose" for part in middle.term.walk())
    is_plain &= {before.cause, after.cause} <= {Cause.WORDS, Cause.UNDEFINED}
    if not (is_refuted or ((is_close or is_plain) and _is_detour(before, after, context))):
        return [before, after]
    across = passing(replace(after.link, left=before.link.left), context)
    if across is None and all(_blames(each, middle) for each in (before, after)):
        reason = "its left side is at fault in the step before"
        return [before, open_because(after.link, Cause.ECHO, reason)]
    if across is None or (not is_close and across.attempt and across.attempt.used):
        return [before, after]
    if before.status is not Status.REFUTED:
        reason = "this side differs from both of its neighbours, which agree with each other"
        fault = Judgement(before.link, Status.REFUTED, reason, before.attempt, mends=(*mends[:1],))
        if (fault := confirmed(fault, context)).status is not Status.REFUTED:
            return [before, after]
        before = fault
    note = "compared with the last side before the one that is wrong"
    return [before, replace(across, notes=(*across.notes, note))]


def _against_earlier(found: list[Judgement], context: Context) -> list[Judgement]:
    """A result that was stated first and is derived here, as a theorem is in its proof."""
    first, last = found[0], found[-1]
    scope, head = first.link.mention.scope, facts.named(first.link.left.term)
    stated = context.claimed.get(head)
    is_claimed = (
        stated and scope.proves(context.origins[stated].mention.scope) and not first.link.position
    )
    fact = stated if is_claimed else _earlier(first.link, context)
    origin = fact and context.origins.get(fact)
    if not fact or not origin or fact in context.verified or fact in context.faults:
        return []
    if {origin.sign, *(each.link.sign for each in found)} != {"="}:
        return []
    if all(each.status.holds for each in found) or any(
        j.status is Status.REFUTED for j in found[1:]
    ):
        return []
    is_derived = len(found) > 1 and last.status.holds
    is_refuted = first.status is Status.REFUTED
    is_proof = first.link.mention.scope.proves(origin.mention.scope)
    is_apart = origin.mention.scope.path != scope.path
    if is_proof + is_derived + is_refuted < 2 or is_apart:
        return []
    compared = replace(origin, left=last.link.right, position=1, is_made_up=True)
    judgement = confirmed(judge(compared, context), context)
    mends = tuple(mend for mend in judgement.mends if mend.side is origin.right)
    if judgement.status is not Status.REFUTED or not mends:
        return []
    found[0] = _premise(first.link) if is_refuted else first
    context.faults.append(fact)  # It is reported once.
    reason = f"line {last.link.place.line} derives another result, and one small edit gives that"
    return [replace(judgement, link=origin, mends=mends, reason=reason)]
