"""Walk through a document in order, and take each relation as a premise or as a step.

A premise (a definition, distribution or condition) is recorded in the `Context`. A step is judged
against what the context holds so far, by `faults.judging`.
"""

from collections.abc import Mapping, Sequence

from sharpen_sym.expr import facts
from sharpen_sym.expr import terms as t
from sharpen_sym.expr.resolver import Resolver
from sharpen_sym.expr.terms import Sym, Term
from sharpen_sym.papers.context import assumptions, cues, declarations, definitions
from sharpen_sym.papers.context.context import Context
from sharpen_sym.papers.context.declarations import Description
from sharpen_sym.papers.context.mentions import EQUALS, FORMULA, ORDERS, Link, Mention, Side
from sharpen_sym.papers.faults import judging
from sharpen_sym.papers.faults.posteriors import judge_posterior
from sharpen_sym.papers.steps.judgement import Judgement
from sharpen_sym.results.findings import Premise
from sharpen_sym.results.verdict import Status
from sharpen_sym.syntax import tree as s
from sharpen_sym.syntax.source import Math

_JUDGED = (*EQUALS, "≈", "∝", "<", "≤", ">", "≥")


class Walk:
    """One pass through a document. Call `visit` on each statement in turn."""

    def __init__(self, context: Context, described: Mapping[Mention, Description]) -> None:
        self.context, self.described = context, described
        self.judgements: list[Judgement] = []
        self.premises: list[Premise] = []
        self._last: list[Side] = []  # the sides of the last display's chain
        self._subject: list[Term] = []  # what the sentence last named
        self._math: Math | None = None  # the formula of the last statement

    def visit(self, mention: Mention) -> None:
        self._move_to(mention)
        links = self._read_links(mention)
        if any(each.verb == "skip" and not each.inside for each in mention.directives):
            self._note(mention, "skipped")
        elif not links:
            self._note(mention, "expression")
        elif any(map(_is_claim, links)):
            self._check([link for link in links if link.sign in _JUDGED])
        else:
            self._assume(links)
        for node in mention.statement.tree.walk():
            if isinstance(node, s.Letter | s.Sub | s.Sup):
                self.context.last_seen[node] = mention.paragraph

    def _read_links(self, mention: Mention) -> list[Link]:
        """Split a statement into links, and read the prose about its first side.

        A statement that starts with a sign continues the chain of the last display.
        """
        tree, is_display = mention.statement.tree, mention.math.display
        if self._last and self._last[-1].mention.paragraph < mention.paragraph and not is_display:
            self._last = []
        nodes, signs = (
            (tree.sides, tree.signs) if isinstance(tree, s.RelationChain) else ((tree,), ())
        )
        continues = isinstance(tree, s.RelationChain) and type(nodes[0]) is s.Empty and self._last
        whole = s.RelationChain(self._last[-1].node, *tree.args[1:]) if continues else tree
        resolver = Resolver(self.context.usage, whole, self.context.declared.arrays)
        sides = [Side(node, mention, resolver) for node in nodes]
        self._read_prose(sides[0])
        if continues:
            sides = [*self._last, *sides[1:]]
        if is_display:
            self._last = sides
        length = len(sides) - 1
        return [
            Link(sides[k], sign, sides[k + 1], sides[0], k, length)
            for k, sign in enumerate(signs, start=length - len(signs))
            if s.Empty not in (type(sides[k].node), type(sides[k + 1].node))
        ]

    def _move_to(self, mention: Mention) -> None:
        context, statement = self.context, mention.statement
        context.move_to(mention.scope, mention.paragraph)
        prose = f"{mention.earlier} {mention.after}" if mention.math is not self._math else ""
        assumptions.note_cues(f"{prose} {statement.lead} {statement.remarks}", mention, context)
        self._math = mention.math

    def _read_prose(self, first: Side) -> None:
        """Record what the sentence says that the formula is."""
        mention = first.mention
        if kind := declarations.moment_named(mention):
            for variable in self._subject:
                assumptions.add_moment(variable, kind, first, self.context)
        if mention in self.described:
            named = assumptions.add_description(
                self.described[mention], first.resolver, self.context
            )
            if not kind:
                self._subject = [] if declarations.is_moment(self.described[mention]) else named
        elif FORMULA not in mention.sentence:
            self._subject = []

    def _note(self, mention: Mention, what: str) -> None:
        """List a statement among the premises of the report. Inline, only a distribution is."""
        if mention.math.display or what == "law":
            span = mention.statement.tree.span
            self.premises.append(Premise(mention.place(span), mention.typed(span), what))

    def _assume(self, links: Sequence[Link]) -> None:
        """Record relations that claim nothing. But a posterior distribution is checked."""
        for link in links:
            if link.sign in (*ORDERS, "∈", "="):
                assumptions.add_condition(link, self.context, link.place)
            elif link.sign == "~":
                if judgement := judge_posterior(link, self.context):
                    self.judgements.append(judgement)
                    return
                assumptions.add_distribution(link, self.context)
        self._note(links[0].mention, "law" if links[0].sign == "~" else "assumption")

    def _check(self, links: Sequence[Link]) -> None:
        """Judge the links of a chain, list each as a step or a premise, and record them."""
        mention = links[0].mention
        judged = judging.judge_chain(links, self.context)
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
            is_step = not (judgement.is_premise or _is_aside(link))
            if is_step or judgement.status is not Status.UNDECIDED:
                self.judgements.append(judgement)
        definitions.record_chain(judged[: len(links)], self.context)
        sides = [links[0].left.term, *(link.right.term for link in links)]
        assumptions.note_usage(sides, self.context)


def _is_simple(term: Term) -> bool:
    return isinstance(facts.named(term), Sym | t.Const | t.Call | t.Opaque)


def _is_claim(link: Link) -> bool:
    """Whether the link can be checked. "x > 0" and "i = 1, ..., n" only give a domain."""
    mention, terms = link.mention, link.terms
    if link.sign not in _JUDGED or s.Listed in (type(link.left.node), type(link.right.node)):
        return False
    if mention.statement.remarks.strip().lower() in ("d", "p"):
        return False  # The sides are equal in distribution, or in the limit.
    if link.sign not in ORDERS:
        return True
    varying = [term.has(Sym, t.Opaque) for term in terms]
    if not any(varying):
        return not all(map(_is_simple, terms))
    is_posed = not mention.math.display and cues.POSED(mention.before)
    is_condition = is_posed or cues.SIDE_CONDITION(mention.statement.lead)
    return all(varying) and not any(map(_is_simple, terms)) and not is_condition


def _is_aside(link: Link) -> bool:
    """Whether running text only names or sets a thing, which is not worth listing as unchecked."""
    return any(map(_is_simple, link.terms)) and not link.mention.math.display
