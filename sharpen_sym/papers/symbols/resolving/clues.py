"""What the rest of a statement, and of its document, shows about notation that is ambiguous."""

from collections.abc import Sequence
from functools import cached_property

from sharpen_sym.papers.symbols import vocabulary
from sharpen_sym.papers.symbols.resolving import chance, table
from sharpen_sym.papers.symbols.resolving.naming import Naming
from sharpen_sym.syntax import tree as s
from sharpen_sym.syntax.tree import Node


class Clues(Naming):
    def _is_any_constant(self, letter: Node) -> bool:
        """As the C of `log p(x) = … + C` is: it only ever ends a side."""
        sides = self.tree.sides if isinstance(self.tree, s.RelationChain) else ()
        ends = sum(type(side) is s.Terms and side.args[-1] == letter for side in sides)
        nodes = list(self.tree.walk())
        is_log = bool(sides) and any(node.text in ("log", "ln") for node in sides[0].walk())
        is_log &= not any(node.text == "E" for node in nodes)  # A mean may leave no variable.
        return is_log and ends == nodes.count(letter) and self.usage.says("constant")

    def _is_dot_product(self, factors: Sequence[Node]) -> bool:
        """As βx is, in a document that transposes neither vector."""
        letters = [table.core(factor).text for factor in factors]
        are_vectors = all(map(table.is_bold, factors)) and all(map(self.symbol, factors))
        is_pair = are_vectors and len(factors) == 2 and all(map(str.islower, letters))
        return is_pair and self.usage.transposed.isdisjoint(letters)

    def _counts_choices(self, column: Node) -> bool:
        """Whether a column of two is a binomial coefficient: it is a factor among numbers."""
        nodes = list(self.tree.walk())
        is_factor = any(type(n) in (s.Juxtaposed, s.Infix) and column in n.args for n in nodes)
        is_alone = all(n == column for n in nodes if type(n) is s.Grid)
        has_arrays = self._shows_arrays()
        return is_factor and is_alone and not has_arrays and self.usage.says("binomial|choose")

    @cached_property
    def _has_determinants(self) -> bool:
        """Whether ‖Σ‖ stands as in a normal density: in a logarithm, or to the power ±1/2."""
        for node in self.tree.walk():
            match node:
                case s.Operation((s.Word(text="log" | "ln"), s.Bracket(text="‖‖"))):
                    return True
                case s.Sup((s.Bracket(text="‖‖"), above)) if s.Fraction in map(type, above.walk()):
                    return True
        return False

    def _may_invert(self) -> bool:
        """Or else (a - b)⁺ is a positive part."""
        return self._shows_arrays() or self.usage.says(vocabulary.PSEUDOINVERSE)

    def _indicates(self, base: Node, below: Node) -> bool:
        """As 1_{x > 0} does, and 1_A where the statement shows A to be an event."""
        if table.core(base).text not in vocabulary.INDICATORS:
            return False
        return is_event(below) or not table.letters(below).isdisjoint(chance.events_in(self.tree))

    def _is_unit(self, number: Node, word: Node) -> bool:
        """As in 1.25 bits."""
        is_result = isinstance(self.tree, s.RelationChain) and self.tree.sides[-1].args == (
            number,
            word,
        )
        return is_result and "." in number.text and sum(n == word for n in self.tree.walk()) == 1

    def _is_constant(self, letter: str) -> bool:
        """π or e. Even an author with a π of their own keeps the 2π of a density."""
        if letter == "e":
            return letter not in self.usage.own and not self._has_own_e()
        nodes = list(self.tree.walk())
        pi, rows = s.Letter(text="π"), (n.args for n in nodes if type(n) is s.Juxtaposed)
        doubled = sum(row[:2] == (s.Number(text="2"), pi) for row in rows)
        alone = nodes.count(pi) - sum(type(n) is s.Sub and n.args[0] == pi for n in nodes)
        has_exp = any(node.text in ("exp", "log", "ln", "e") for node in nodes)
        return letter not in self.usage.own or (has_exp and doubled == alone)

    def _has_kronecker(self) -> bool:
        return self.usage.says("kronecker") or s.Derivative in map(type, self.tree.walk())

    def _has_own_e(self) -> bool:
        """Whether e is transposed or set equal to something here, as a residual is."""
        e = s.Letter(text="e")
        return any(
            (isinstance(node, s.Sup) and node.args[0] == e and node.args[1].text in ("T", "⊤", "′"))
            or (
                isinstance(node, s.Juxtaposed)
                and node.args[-1] == e
                and node.args[0].text != "2"
                and "π" not in table.letters(node)
            )
            or (isinstance(node, s.Listed | s.Given) and e in node.args)
            for node in self.tree.walk()
        )

    def _shows_arrays(self) -> bool:
        return any(node.text in ("bold", "⊤", "T") for node in self.tree.walk())


def is_event(node: Node) -> bool:
    """Whether it is made of relations, as what an indicator indicates is."""
    inner = node.args[0] if isinstance(node, s.Bracket) else node
    return all(isinstance(item, s.RelationChain) for item in table.items(inner) or [inner])
