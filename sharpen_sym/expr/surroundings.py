"""What is known while a tree is lowered: how it was typed, and what is bound."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NoReturn

import sympy as sp

from sharpen_sym.errors import FormulaError
from sharpen_sym.syntax import spellings as tex
from sharpen_sym.syntax.source import Token
from sharpen_sym.syntax.tree import Node

MATRIX_ALGEBRA = "matrix algebra is not read"
UPRIGHT = tex.UPRIGHT | tex.OPERATOR_MAKERS | tex.TEXTS | set(tex.SWITCHES)


class Surroundings(ABC):
    def __init__(self, text: str, tokens: Sequence[Token], tree: Node) -> None:
        self.text, self.tokens, self.tree = text, tokens, tree
        self.indices: list[str] = []  # of the sums and products being read
        self.bound: list[str] = []  # those, and the variables of limits

    @abstractmethod
    def value(self, node: Node) -> sp.Expr: ...

    @abstractmethod
    def statement(self, node: Node) -> sp.Basic:
        """An expression, a relation, or a chain of relations."""

    @contextmanager
    def binding(self, name: str, *, is_index: bool) -> Iterator[None]:
        before = self.indices, self.bound
        self.indices, self.bound = self.indices + [name] * is_index, [*self.bound, name]
        yield
        self.indices, self.bound = before

    def typed(self, node: Node) -> list[str]:
        return [token.text for token in self.tokens[slice(*node.span)]]

    def is_upright(self, node: Node) -> bool:
        return not UPRIGHT.isdisjoint(self.typed(node))

    def fail(self, problem: str, where: Node | int) -> NoReturn:
        """`where` is a node, or a position among the tokens."""
        at = where if isinstance(where, int) else where.span[0]
        offset = self.tokens[at].start if at < len(self.tokens) else len(self.text)
        raise FormulaError(problem, self.text, offset)

    def unexpected(self, node: Node, at: int | None = None) -> NoReturn:
        at = node.span[0] if at is None else at
        while at < len(self.tokens) and self.tokens[at].text == " ":
            at += 1
        if at >= len(self.tokens):
            self.fail("the formula ends too soon", at)
        self.fail(f"cannot read {self.tokens[at].text[:30]} here", at)
