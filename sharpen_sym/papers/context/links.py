"""One relation of a chain, between two sides."""

from dataclasses import dataclass, replace

from sharpen_sym.expr.resolver import Resolver
from sharpen_sym.expr.terms import Term
from sharpen_sym.papers.context.mentions import Mention
from sharpen_sym.syntax import tree as s
from sharpen_sym.syntax.printer import as_written
from sharpen_sym.syntax.source import Place
from sharpen_sym.syntax.tree import Node

EQUALS = ("=", ":=", "=:", "≡")
ORDERS = ("<", "≤", ">", "≥", "≠")
_LONGEST_CITED = 80


@dataclass(frozen=True, eq=False)
class Side:
    node: Node
    mention: Mention
    meaning: Resolver

    @property
    def term(self) -> Term:
        return self.meaning.term(self.node)

    @property
    def place(self) -> Place:
        return self.mention.place(self.node.span)

    def edited(self, node: Node) -> "Side":
        return replace(self, node=node)


@dataclass(frozen=True, eq=False)
class Link:
    left: Side
    sign: str
    right: Side
    first: Side  # of the whole chain
    position: int
    length: int  # of the chain, in links
    is_made_up: bool = False  # its sides are two statements of one result

    @property
    def mention(self) -> Mention:
        return self.right.mention

    @property
    def place(self) -> Place:
        return self.right.place

    @property
    def terms(self) -> tuple[Term, Term]:
        return self.left.term, self.right.term

    @property
    def cited(self) -> str:
        """As a report lists it among what a step rests on."""
        text = as_written(self.tree)
        shown = text if len(text) < _LONGEST_CITED else f"{as_written(self.left.node)} as defined"
        return f"{shown} (line {self.place.line})"

    @property
    def tree(self) -> Node:
        return s.RelationChain(self.left.node, s.Sign(text=self.sign), self.right.node)

    @property
    def typed(self) -> str:
        if self.left.mention is self.mention and self.position == 0:
            return self.mention.typed((self.left.node.span[0], self.right.node.span[1]))
        left, right = (side.mention.typed(side.node.span) for side in (self.left, self.right))
        return f"{left} {self.sign} {right}"

    @property
    def what(self) -> str:
        labels = self.mention.statement.labels
        whole = "a display" if self.mention.math.display else "a formula in the text"
        whole = f"equation ({labels[0]})" if len(labels) == 1 else whole
        return f"step {self.position + 1} of {whole}" if self.length > 1 else whole
