"""Walk through a document in order: each relation is a premise or a consequence."""

from collections.abc import Mapping, Sequence

from sharpen_sym.expr import facts
from sharpen_sym.expr import terms as t
from sharpen_sym.expr.resolver import Resolver
from sharpen_sym.expr.terms import Sym, Term
from sharpen_sym.papers.context import assumptions, cues, declarations, definitions
from sharpen_sym.papers.context.context import Context
from sharpen_sym.papers.context.declarations import Description
from sharpen_sym.papers.context.links import EQUALS, ORDERS, Link, Side
from sharpen_sym.papers.context.mentions import FORMULA, Mention
from sharpen_sym.papers.faults import chains
from sharpen_sym.papers.faults.posteriors import derived_law
from sharpen_sym.papers.steps.judgement import Judgement
from sharpen_sym.results.findings import Premise
from sharpen_sym.results.verdict import Status
from sharpen_sym.syntax import tree as s
from sharpen_sym.syntax.source import Math

_JUDGED = (*EQUALS, "≈", "∝", "<", "≤", ">", "≥")


class Walk:
    def __init__(self, context: Context, described: Mapping[Mention, Description]) -> None:
        self.context, self.described = context, described
        self.judgements: list[Judgement] = []
        self.premises: list[Premise] = []
        self._last: list[Side] = []  # of the last display's chain
        self._subject: list[Term] = []  # what the sentence last named
        self._math: Math | None = None

    def see(self, mention: Mention) -> None:
        self._move_to(mention)
        tree = mention.statement.tree
        if self._last and self._last[-1].mention.paragraph < mention.paragraph:
            self._last = self._last if mention.math.display else []
        continues = (
            isinstance(tree, s.RelationChain) and type(tree.args[0]) is s.Empty and self._last
        )
        whole = s.RelationChain(self._last[-1].node, *tree.args[1:]) if continues else tree
        meaning = Resolver(self.context.usage, whole, self.context.declared.arrays)
        nodes, signs = (
            (tree.sides, tree.signs) if isinstance(tree, s.RelationChain) else ((tree,), ())
        )
        sides = [Side(node, mention, meaning) for node in nodes]
        self._read_prose(sides[0])
        sides[:1] = self._last if continues else sides[:1]
        self._last = sides if mention.math.display else self._last
        links = [
            Link(sides[k], sign, sides[k + 1], sides[0], k, len(sides) - 1)
            for k, sign in enumerate(signs, len(sides) - 1 - len(signs))
            if s.Empty not in (type(sides[k].node), type(sides[k + 1].node))
        ]
        if any(each.verb == "skip" and not each.inside for each in mention.directives):
            self._note(mention, "skipped")
        elif not links:
            self._note(mention, "expression")
        elif any(map(_is_claim, links)):
            self._check([link for link in links if link.sign in _JUDGED])
        else:
            self._assume(links)
        names = (node for node in tree.walk() if isinstance(node, s.Letter | s.Sub | s.Sup))
        self.context.met |= dict.fromkeys(names, mention.paragraph)

    def _move_to(self, mention: Mention) -> None:
        context, statement = self.context, mention.statement
        context.move_to(mention.scope, mention.paragraph)
        prose = f"{mention.earlier} {mention.after}" if mention.math is not self._math else ""
        assumptions.hear(f"{prose} {statement.lead} {statement.remarks}", mention, context)
        self._math = mention.math

    def _read_prose(self, first: Side) -> None:
        """What the sentence says that the formula is."""
        mention = first.mention
        if kind := declarations.moment_named(mention):
            for variable in self._subject:
                assumptions.has_moment(variable, kind, first, self.context)
        if mention in self.described:
            named = assumptions.describe(self.described[mention], first.meaning, self.context)
            if not kind:
                self._subject = [] if declarations.is_moment(self.described[mention]) else named
        elif FORMULA not in mention.sentence:
            self._subject = []

    def _note(self, mention: Mention, what: str) -> None:
        if mention.math.display or what == "law":
            span = mention.statement.tree.span
            self.premises.append(Premise(mention.place(span), mention.typed(span), what))

    def _assume(self, links: Sequence[Link]) -> None:
        for link in links:
            if link.sign != "~":
                if link.sign in (*ORDERS, "∈", "="):
                    assumptions.restrict(link, self.context, link.place)
            elif judgement := derived_law(link, self.context):
                self.judgements.append(judgement)
                return
            else:
                assumptions.follow(link, self.context)
        self._note(links[0].mention, "law" if links[0].sign == "~" else "assumption")

    def _check(self, links: Sequence[Link]) -> None:
        mention = links[0].mention
        judged = chains.judged(links, self.context)
        skipped = {each.place for each in mention.directives if each.verb == "skip"}
        for judgement in judged:
            link = judgement.link
            is_named = facts.head(link.left.term) is not None
            if link.place in skipped:
                self.premises.append(Premise(link.place, link.typed, "skipped"))
                continue
            if judgement.is_premise and (is_named or mention.math.display):
                what = "definition" if is_named else "assumption"
                self.premises.append(Premise(link.place, link.typed, what))
            if judgement.status is not Status.UNDECIDED or not (
                judgement.is_premise or _is_aside(link)
            ):
                self.judgements.append(judgement)
        definitions.absorb(judged[: len(links)], self.context)
        assumptions.note_usage([links[0].left.term, *(k.right.term for k in links)], self.context)


def _is_simple(term: Term) -> bool:
    return isinstance(facts.named(term), Sym | t.Const | t.Call | t.Opaque)


def _is_claim(link: Link) -> bool:
    """As "x > 0" and "i = 1, ..., n" are not: they say where the rest is meant."""
    mention, terms = link.mention, link.terms
    if link.sign not in _JUDGED or s.Listed in (type(link.left.node), type(link.right.node)):
        return False
    if mention.statement.remarks.strip().lower() in ("d", "p"):  # equal in law, or in the limit
        return False
    if link.sign not in ORDERS:
        return True
    varying = [term.has(Sym, t.Opaque) for term in terms]
    if not any(varying):
        return not all(map(_is_simple, terms))
    is_posed = not mention.math.display and cues.POSED(mention.before)
    is_condition = is_posed or cues.SIDE_CONDITION(mention.statement.lead)
    return all(varying) and not any(map(_is_simple, terms)) and not is_condition


def _is_aside(link: Link) -> bool:
    """Running text names and sets things all the time, which is not worth listing as unchecked."""
    return any(map(_is_simple, link.terms)) and not link.mention.math.display
