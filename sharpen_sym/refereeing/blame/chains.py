"""Judge the links of a chain together: a wrong side shows in both of its neighbours."""

from collections.abc import Sequence
from dataclasses import replace

from sharpen_sym.model.findings import Cause
from sharpen_sym.model.verdict import Status
from sharpen_sym.refereeing.blame import malformed, mending
from sharpen_sym.refereeing.blame.grounds import Context
from sharpen_sym.refereeing.blame.judgement import Judgement
from sharpen_sym.refereeing.blame.judging import judge, passing
from sharpen_sym.refereeing.blame.slips import Slip
from sharpen_sym.refereeing.scopes import cues
from sharpen_sym.refereeing.scopes.ledger import is_value
from sharpen_sym.refereeing.scopes.links import Link
from sharpen_sym.refereeing.symbols import chance, facts
from sharpen_sym.refereeing.symbols import terms as t
from sharpen_sym.refereeing.symbols.facts import Fact
from sharpen_sym.refereeing.symbols.terms import Sym


def _premise(link: Link) -> Judgement:
    return Judgement(link, Status.UNDECIDED, "a premise", is_premise=True)


def earlier(link: Link, context: Context) -> Fact | None:
    """What the document last said that the left side is."""
    head = facts.named(link.left.term)
    found = context.ledger.about(head.args[0] if isinstance(head, t.Invoked) else head, laws=False)
    found += context.ledger.about(head, laws=False) * isinstance(head, t.Invoked)
    return next((fact for fact in reversed(found) if fact.left is head), None)


def _only_names(link: Link, context: Context) -> bool:
    """Whether the link brings in a new name, so that there is nothing to check."""
    ledger = context.ledger
    if link.sign in (":=", "=:") or (
        link.position == 0 and any(d.verb == "define" for d in link.mention.directives)
    ):
        return True
    if link.sign in "<≤>≥":
        return False
    for side, other in ((link.left, link.right), (link.right, link.left))[bool(link.position) :]:
        name = (
            side.term.args[0]
            if isinstance(side.term, t.Raised) and side.term.args[1] is t.TWO
            else side.term
        )
        symbol = name.args[0] if isinstance(name, t.Invoked) else name
        if not isinstance(symbol, Sym | t.Blob) or (
            side is link.right
            and isinstance(other.term, Sym | t.Mean | t.Covariance | t.Slope | t.Density)
        ):
            continue
        known = ledger.about(symbol, laws=False) + ledger.about(name, laws=False)
        if (
            side is link.left
            and not other.term.has(Sym, t.Blob)
            and (name is symbol or not known)
            and all(map(is_value, known))
        ):
            return True
        reached = [other.term, *(fact.right for fact in ledger.behind([other.term], laws=False))]
        reached += [
            side.term for e in context.equations[-3:] for side in (e.link.left, e.link.right)
        ]
        reached += [fact.right for fact in ledger.behind(reached[1:], laws=False)] * (
            "hat" in symbol.stem.marks
        )
        stems = {
            symbol.stem,
            symbol.stem.without("hat")._replace(above=symbol.stem.above.strip("*")),
        }
        if not known and not any(part.stem in stems for term in reached for part in term.walk()):
            return True
    return False


def _states_a_model(judgement: Judgement, context: Context) -> bool:
    """Whether an open first link says what its left side is, and so could not have failed."""
    link, head = judgement.link, facts.named(judgement.link.left.term)
    if link.position or link.sign in "<≤>≥" or judgement.cause in (Cause.ECHO, Cause.UNREAD):
        return False
    if judgement.cause is Cause.INDEPENDENCE:
        return isinstance(head, t.Density)
    if isinstance(head, Sym | t.Invoked | t.Blob):
        return (
            earlier(link, context) is None
            or not link.right.term.has(Sym)
            or cues.ANOTHER_CASE(link.mention.words)
        )
    is_plain = isinstance(head, t.Density) or (
        isinstance(head, t.Mean | t.Covariance)
        and all(isinstance(each, Sym) for each in head.args[1:])
    )
    return (
        is_plain
        and not link.right.term.has(t.Density, t.Mean, t.Covariance)
        and not context.ledger.behind([head])
    )


def _one(link: Link, context: Context) -> Judgement:
    before = earlier(link, context) if link.position == 0 else None
    origin = before and context.origins.get(before)
    if (
        _only_names(link, context)
        or (origin and origin.right.term is link.right.term)
        or any(e.link.tree == link.tree for e in context.equations[-3:])
    ):
        return malformed.malformed(link, context) or _premise(link)
    judgement = judge(link, context)
    if judgement.status is not Status.UNDECIDED:
        return judgement
    if judgement.cause is not Cause.ECHO and (found := malformed.malformed(link, context)):
        return found
    return replace(judgement, is_premise=_states_a_model(judgement, context))


def judged(links: Sequence[Link], context: Context) -> list[Judgement]:
    found: list[Judgement] = []
    for link in links:
        judgement = _one(link, context)
        previous = found[-1] if found else None
        if (
            previous
            and not (
                previous.status.holds
                or previous.is_premise
                or judgement.status.holds
                or judgement.is_premise
            )
            and link.sign == previous.link.sign == "="
            and previous.link.right is link.left
        ):
            across = passing(replace(link, left=previous.link.left), context)
            if across is not None:
                found[-1], judgement = _between(previous, judgement, across)
        found.append(judgement)
    return found + _against_earlier(found, context)


def _between(before: Judgement, after: Judgement, across: Judgement) -> tuple[Judgement, Judgement]:
    """A side differs from both neighbours, which agree with each other."""
    middle, ends = before.link.right, (before.link.left.term, after.link.right.term)
    mends = [mend for each in (before, after) for mend in each.mends if mend.side is middle]
    is_sure = Status.REFUTED in (before.status, after.status)
    if not is_sure and not (
        any(m.edit.change.slip in (Slip.SYMBOL, Slip.EXTRA, Slip.MISSING) for m in mends)
        and all(each.cause is Cause.WORDS for each in (before, after))
        and mending.atoms(middle.term) <= mending.atoms(ends[0]) | mending.atoms(ends[1])
    ):
        return before, after
    source = before if before.status is Status.REFUTED or before.mends else after
    reason = "this side differs from both of its neighbours, which agree with each other"
    fault = replace(
        before,
        status=Status.REFUTED,
        cause=None,
        reason=reason,
        attempt=source.attempt if source is before else before.attempt,
        mends=tuple(mends[:1]) or source.mends,
    )
    note = "compared with the last side before the one that is wrong"
    return fault, replace(across, link=after.link, notes=(*across.notes, note))


def _against_earlier(found: list[Judgement], context: Context) -> list[Judgement]:
    """A result that was stated first and is derived here, as a theorem is in its proof."""
    first, last = found[0], found[-1]
    fact = earlier(first.link, context) if first.link.position == 0 else None
    origin = fact and context.origins.get(fact)
    if (
        not origin
        or any(each.link.sign != "=" for each in found)
        or origin.sign != "="
        or fact in context.verified
        or fact in context.unmended
    ):
        return []
    is_proof = (
        origin.mention.scope.kind == "result"
        and first.link.mention.scope.kind == "proof"
        and origin.mention.scope.path == first.link.mention.scope.path
    )
    is_derived = len(found) > 1 and last.status.holds
    if all(each.status.holds for each in found) or not (
        is_proof or (is_derived and first.status is Status.REFUTED)
    ):
        return []
    if any(each.status is Status.REFUTED for each in found[1:]) or (
        not is_derived and len(found) == 1 and first.status is not Status.REFUTED
    ):
        return []
    link = replace(origin, left=last.link.right, position=1, length=3, is_made_up=True)
    judgement = judge(link, context)
    mends = tuple(mend for mend in judgement.mends if mend.side is origin.right)
    if judgement.status is not Status.REFUTED or not mends:
        return []
    line = last.link.place.line
    if first.status is Status.REFUTED:
        found[0] = _premise(first.link)
    return [
        replace(
            judgement,
            link=origin,
            mends=mends,
            reason=f"it differs from what line {line} derives, and one small edit makes the two agree",
        )
    ]


def derived_law(link: Link, context: Context) -> Judgement | None:
    """A posterior such as `θ | y ~ Beta(a + y, b + n - y)`, where both have laws already."""
    left, given = chance.split_given(link.left.node)
    naming = link.left.meaning
    variable = naming.symbol(left[0]) if len(left) == 1 else None
    pdf = variable and chance.law(link.right.node, link.right.meaning, variable)
    if variable is None or pdf is None or not given:
        return None
    density = t.Density(t.JOINT, chance.slots(left, naming), chance.slots(given, naming))
    laws = [f for f in context.ledger.behind([density]) if isinstance(f, facts.Follows)]
    own = [f for f in laws if f.left.stem == variable.stem]
    if not own or not any(variable in t.free(fact.right) for fact in laws if fact not in own):
        return None
    naming.fix(link.left.node, density)
    link.right.meaning.as_density_of(variable)
    return judge(replace(link, sign="∝"), context)
