"""An expression of the runtime's methods, in another language."""

import ast
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from sharpen_sym.export.backends.dialects import Language, R, fill, literal, template_of
from sharpen_sym.export.models.sources.constructs import SYNTAX

Phrase = tuple[str, int]  # and how tightly it binds

_CHOICE, _CONNECTIVE, _COMPARISON, _SUM, _PRODUCT, _SIGNED, _TIGHT = range(7)
_SIGNS: dict[type, Phrase] = {
    ast.BitOr: ("|", _CONNECTIVE),
    ast.BitAnd: ("&", _CONNECTIVE),
    ast.Lt: ("<", _COMPARISON),
    ast.LtE: ("<=", _COMPARISON),
    ast.Eq: ("==", _COMPARISON),
    ast.GtE: (">=", _COMPARISON),
    ast.Gt: (">", _COMPARISON),
    ast.Add: ("+", _SUM),
    ast.Sub: ("-", _SUM),
    ast.Mult: ("*", _PRODUCT),
    ast.Div: ("/", _PRODUCT),
}


class Phrasing(NamedTuple):
    language: Language
    given: Sequence[str]  # what `*given` stands for
    names: Mapping[str, str]  # of the method's own functions, and of those that it is handed


class Phraser:
    def __init__(self, context: Phrasing, known: Mapping[str, Any]) -> None:
        """`known` has the numbers, by their source."""
        self._context, self._known = context, known
        self._language, self._syntax = context.language, SYNTAX[context.language]
        self.turn = ""  # the index of a loop that runs as vectors

    def name(self, name: str) -> str:
        while name in self._context.given or name in self._language.reserved:
            name += "2" if name.endswith("_") else "_"
        return name

    def call(self, node: ast.Call) -> tuple[str, list[str]]:
        own = [self.text(arg) for arg in node.args if not isinstance(arg, ast.Starred)]
        return self._context.names[ast.unparse(node.func)], [*own, *self._context.given]

    def text(self, node: ast.expr, binding: int = _CHOICE) -> str:
        text, own = self._phrase(node)
        return text if own >= binding else f"({text})"

    def _phrase(self, node: ast.expr) -> Phrase:
        syntax = self._syntax
        if isinstance(number := self._known.get(ast.unparse(node)), int | float):
            return self._constant(number)
        match node:
            case ast.Constant(int(number) | float(number)):
                return self._constant(number)
            case ast.Name(name):
                return self.name(name), _TIGHT
            case ast.Subscript(array, ast.Name(index)) if index == self.turn:
                return self._phrase(array)
            case ast.Subscript(array, index):
                return f"{self.text(array)}[{syntax.place(self.text(index))}]", _TIGHT
            case ast.UnaryOp(ast.Not(), operand):
                return fill(syntax.negation, self.text(operand, _TIGHT)), _COMPARISON
            case ast.UnaryOp(ast.USub(), operand):
                return "-" + self.text(operand, _TIGHT), _SIGNED
            case ast.Compare(left, [ast.NotEq()]):  # only ever x != x
                return fill(syntax.is_nan, self.text(left)), _TIGHT
            case ast.Compare(left, [op], [right]) | ast.BinOp(left, op, right):
                return self._infix(left, op, right)
            case ast.IfExp(test, a, b) | ast.Call(ast.Name("where"), [test, a, b]):
                template = template_of("where", self._language) if self.turn else syntax.choice
                return self._filled(template, test, a, b), _CHOICE
            case ast.Call(ast.Name(name), args) if name in syntax.primitives:
                return self._filled(syntax.primitives[name], *args), _SUM
            case ast.Call(ast.Name(name)) if name in self._context.names:
                function, texts = self.call(node)
                return f"{function}({', '.join(texts)})", _TIGHT
            case ast.Call(ast.Name(name), args):
                return self._filled(template_of(name, self._language), *args), _TIGHT
        raise NotImplementedError(ast.unparse(node))

    def _infix(self, left: ast.expr, op: ast.AST, right: ast.expr) -> Phrase:
        sign, binding = _SIGNS[type(op)]
        if binding == _CONNECTIVE:
            chained = isinstance(left, ast.BinOp) and type(left.op) is type(op)
            sides = self.text(left, binding if chained else _SUM), self.text(right, _SUM)
            return f" {sign * (1 if self._language.on_vectors else 2)} ".join(sides), binding
        text = f"{self.text(left, max(binding, _SUM))} {sign} {self.text(right, binding + 1)}"
        if binding == _COMPARISON and self._language is R and not self.turn:
            return f"isTRUE({text})", _TIGHT  # a comparison with NaN is neither true nor false
        return text, binding

    def _filled(self, template: str, *args: ast.expr) -> str:
        if "#" not in template:
            return f"{template}({', '.join(map(self.text, args))})"
        alone = (re.search(rf"[(,] ?#{k}[,)]", template) for k in range(1, len(args) + 1))
        bindings = (_CHOICE if found else _CONNECTIVE for found in alone)
        return fill(template, *map(self.text, args, bindings))

    def _constant(self, value: float) -> Phrase:
        if isinstance(value, bool):
            return self._syntax.truths[value], _TIGHT
        text = str(value) if isinstance(value, int) else literal(value, self._language)
        return text, _SIGNED if value < 0 else _TIGHT
