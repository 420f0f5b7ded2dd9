"""Walk through a document in order: each relation is a premise or a consequence."""

from collections.abc import Sequence
from dataclasses import replace

from sharpen_sym.model import syntax as s
from sharpen_sym.model.document import Math
from sharpen_sym.model.findings import Cause, Premise
from sharpen_sym.model.syntax import Node
from sharpen_sym.model.verdict import Status
from sharpen_sym.refereeing import premises
from sharpen_sym.refereeing.blame import chains
from sharpen_sym.refereeing.blame.grounds import Context, Equation
from sharpen_sym.refereeing.blame.judgement import Judgement
from sharpen_sym.refereeing.scopes import cues, declarations
from sharpen_sym.refereeing.scopes.links import Link, Side
from sharpen_sym.refereeing.scopes.mentions import Mention
from sharpen_sym.refereeing.symbols import facts
from sharpen_sym.refereeing.symbols import terms as t
from sharpen_sym.refereeing.symbols.meaning import Meaning
from sharpen_sym.refereeing.symbols.terms import Sym, Term

EQUALS = ("=", ":=", "=:", "≡")
_JUDGED = (*EQUALS, "≈", "∝", "<", "≤", ">", "≥")


class Walk:
    def __init__(
        self, context: Context, described: dict[Mention, declarations.Description]
    ) -> None:
        self.context, self.described = context, described
        self.judgements: list[Judgement] = []
        self.premises: list[Premise] = []
        self.last: list[Side] = []  # the sides of the last display's chain
        self.subject: list[Term] = []  # what the sentence last named
        self.math: Math | None = None

    def see(self, mention: Mention) -> None:
        context, tree = self.context, mention.statement.tree
        if mention.scope.path[:2] != context.ledger.scope.path[:2]:
            context.declared.seen_as.clear()
        context.ledger.move_to(mention.scope, mention.paragraph)
        if mention.math is not self.math:
            self.math = mention.math
            self._hear(mention, f"{mention.earlier} {mention.after}")
        self._hear(mention, f"{mention.statement.lead} {mention.statement.remarks}")
        continues = (
            isinstance(tree, s.Chain) and isinstance(tree.args[0], s.Empty) and bool(self.last)
        )
        whole = s.Chain(self.last[-1].node, *tree.args[1:]) if continues else tree
        arrays = frozenset(
            stem.letter
            for stem, rank in (context.declared.ranks | context.declared.seen_as).items()
            if rank != "scalar"
        )
        meaning = Meaning(context.usage, whole, arrays)
        if kind := declarations.moment_named(mention):
            node = tree.sides[0] if isinstance(tree, s.Chain) else tree
            for variable in self.subject:
                premises.has_moment(variable, kind, Side(node, mention, meaning), context)
        if mention in self.described:
            named = premises.describe(self.described[mention], meaning, context)
            self.subject = self.subject if kind else named
        elif "□" not in mention.sentence:
            self.subject = []
        if not isinstance(tree, s.Chain):
            if mention.math.display:
                self._premise(mention, tree, "expression")
                self.last = [Side(tree, mention, meaning)]
            return
        sides = [Side(node, mention, meaning) for node in tree.sides]
        earlier = self.last if continues else sides[:1]
        sides = [*earlier, *sides[1:]]
        start = len(earlier) - 1
        links = [
            Link(sides[k], sign, sides[k + 1], sides[0], k, len(sides) - 1)
            for k, sign in enumerate(tree.signs, start)
            if not isinstance(sides[k].node, s.Empty) and not isinstance(sides[k + 1].node, s.Empty)
        ]
        if mention.math.display:
            self.last = sides
        self._chain(links, mention)

    def _hear(self, mention: Mention, words: str) -> None:
        context = self.context
        if not words.strip():
            return
        if cues.INDEPENDENT(words) and not context.covers(context.independent):
            context.independent = mention.scope
        if cues.IDENTICAL(words) and not context.covers(context.identical):
            context.identical = mention.scope
        if cues.DEPENDENT(words) and not cues.INDEPENDENT(words):
            context.dependent = mention.paragraph

    def _premise(self, mention: Mention, node: Node, what: str) -> None:
        if mention.math.display or what in ("definition", "law"):
            self.premises.append(Premise(mention.place(node.span), mention.typed(node.span), what))

    def _chain(self, links: list[Link], mention: Mention) -> None:
        context, tree = self.context, mention.statement.tree
        if not links or any(d.verb == "skip" and not d.inside for d in mention.directives):
            return
        if all(link.sign not in _JUDGED or _is_condition(link) for link in links):
            self._state(links)
            return
        links = [link for link in links if link.sign in _JUDGED]
        judged = chains.judged(links, context)
        skipped = {d.place for d in mention.directives if d.verb == "skip"}
        for judgement in judged:
            link = judgement.link
            if judgement.is_premise:
                self._premise(
                    link.mention,
                    s.Chain(span=(link.left.node.span[0], link.right.node.span[1]))
                    if link.left.mention is link.mention
                    else link.right.node,
                    "definition" if facts.head(link.left.term) else "assumption",
                )
            is_aside = judgement.status is Status.UNDECIDED and (
                judgement.is_premise or _is_aside(link)
            )
            if not is_aside and link.place not in skipped:
                self.judgements.append(judgement)
        self._absorb([each for each in judged if each.link in links])
        premises.note_usage([links[0].left, *(link.right for link in links)], context)

    def _state(self, links: list[Link]) -> None:
        context, mention = self.context, links[0].mention
        for link in links:
            if link.sign == "~":
                if (judgement := chains.derived_law(link, context)) is not None:
                    self.judgements.append(judgement)
                    return
                premises.follow(link, context)
            elif link.sign in (*premises.ORDERS, "∈", "="):
                premises.restrict(link, context, link.place)
        self._premise(
            mention, mention.statement.tree, "law" if links[0].sign == "~" else "assumption"
        )

    def _absorb(self, judged: Sequence[Judgement]) -> None:
        """What was not shown to follow is true from here on; a fault, as it was meant."""
        context = self.context
        for k, judgement in enumerate(judged):
            link = written = judgement.link
            if (
                judgement.status.holds
                and not judgement.is_premise
                and (
                    link.position
                    or not isinstance(link.left.term, t.Customary | Sym)
                    or context.ledger.about(facts.named(link.left.term))
                    or (judgement.attempt and judgement.attempt.used)
                )
            ):
                continue
            if link.sign in premises.ORDERS or (
                judgement.status is Status.REFUTED and link.position
            ):
                continue
            if judgement.status is Status.REFUTED:
                mend = next((m for m in judgement.mends if m.side is link.right), None)
                if mend is None:
                    continue
                link = replace(link, right=link.right.edited(mend.edit.side))
            self._take(link, written, judgement)
        self._conclude(judged)
        if judged and judged[0].status.holds and judged[0].attempt and not judged[0].link.position:
            context.verified.update(
                f for f in judged[0].attempt.used if f.left is judged[0].link.left.term
            )

    def _take(self, link: Link, written: Link, judgement: Judgement) -> None:
        context = self.context
        if (
            judgement.attempt
            and judgement.attempt.model.hub
            and judgement.cause is Cause.INDEPENDENCE
        ):
            context.hub = (link.mention.scope, judgement.attempt.model.hub)
        turned = replace(link, left=link.right, right=link.left)
        is_named_last = (
            isinstance(facts.named(link.right.term), Sym | t.Invoked)
            and not isinstance(facts.named(link.left.term), Sym)
            and not context.ledger.about(facts.named(link.right.term))
        )
        is_moment = isinstance(link.left.term, t.Mean | t.Covariance) and isinstance(
            link.left.term.args[1], Sym
        )
        if link.sign == "=:" or (
            is_named_last
            and not is_moment
            and (link.position or facts.head(link.left.term) is None)
        ):
            fact = premises.define(turned, context)
        elif link.right.term is t.ZERO and isinstance(link.left.term, t.Slope | t.Ranged):
            fact = None
        else:
            fact = premises.define(link, context)
        if fact and written is not link:
            context.unmended[fact] = replace(fact, right=written.right.term)
        if (
            link.sign == "="
            and type(fact) is not facts.Defines
            and link.left.term.has(Sym) | link.right.term.has(Sym)
            and not any(
                side.term.has(t.Density, t.Mean, t.Covariance, t.Blob, t.Area)
                for side in (link.left, link.right)
            )
        ):
            context.equations.append(Equation(link, link.mention.paragraph))

    def _conclude(self, judged: Sequence[Judgement]) -> None:
        """After a link that could not be followed, the chain's last side is what its first is."""
        context, own = self.context, [j for j in judged if j.link.sign in (*EQUALS, "∝")]
        if len(own) < 2 or len(own) < len(judged) or own[0].link.position:
            return
        first, last = own[0].link, own[-1].link
        is_new = not own[0].status.holds or own[0].is_premise
        if (
            any(not each.status.holds for each in own[1:])
            and last.right.term is not t.ZERO
            and facts.head(last.right.term) is None
        ):
            sign = "∝" if any(each.link.sign == "∝" for each in own) else "="
            mend = next(
                (
                    m
                    for m in own[-1].mends
                    if m.side is last.right and own[-1].status is Status.REFUTED
                ),
                None,
            )
            right = last.right.edited(mend.edit.side) if mend else last.right
            if (fact := premises.define(replace(first, sign=sign, right=right), context)) and mend:
                context.unmended[fact] = replace(fact, right=last.right.term)
        elif is_new and own[1].status.holds:
            context.verified |= {
                fact for fact, link in list(context.origins.items())[-2:] if link is first
            }


def _is_condition(link: Link) -> bool:
    """Such as "for x > 0" or "i = 1, ..., n": it says where the rest is meant."""
    if isinstance(link.right.node, s.Listed) or isinstance(link.left.node, s.Listed):
        return True
    if link.sign not in premises.ORDERS:
        return False
    mention, terms = link.mention, (link.left.term, link.right.term)
    is_simple = any(
        isinstance(facts.named(term), Sym | t.Const | t.Invoked | t.Blob) or not term.has(Sym)
        for term in terms
    )
    is_closed = not any(term.has(Sym, t.Blob) for term in terms) and not all(
        type(term) is t.Const for term in terms
    )
    return not is_closed and (
        is_simple
        or cues.SIDE_CONDITION(mention.statement.lead)
        or (not mention.math.display and cues.POSED(mention.before))
    )


def _is_aside(link: Link) -> bool:
    """Running text names and sets things all the time, which is not worth listing as unchecked."""
    simple = any(
        isinstance(facts.named(side.term), Sym | t.Const | t.Invoked | t.Blob)
        for side in (link.left, link.right)
    )
    return simple and not link.mention.math.display
