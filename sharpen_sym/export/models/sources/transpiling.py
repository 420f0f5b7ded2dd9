"""Print the runtime's quadrature and root finder in another language, from their Python.

It reads assignments, `while`, `for` and `return`. A loop over `each` becomes vector arithmetic in
the languages that have it.
"""

import ast
import inspect
import textwrap
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from sharpen_sym.export.backends.dialects import JAX, PYTHON, fill, indented, literal
from sharpen_sym.export.backends.layouts import comment
from sharpen_sym.export.models.sources.constructs import SYNTAX
from sharpen_sym.export.models.sources.phrasing import Phraser, Phrasing


def translated(
    method: Callable[..., Any], context: Phrasing, constants: Mapping[str, float]
) -> list[str]:
    """The functions that `method` defines.

    `constants` has its parameters that are numbers, and under "cuts" how many those are.
    """
    tree: Any = ast.parse(source := inspect.getsource(method)).body[0]
    lines = enumerate(source.splitlines(), 1)
    remarks = {k + 1: line.strip("# ") for k, line in lines if line.lstrip().startswith("#")}
    known = {**method.__globals__, **constants}
    functions = (node for node in tree.body if isinstance(node, ast.FunctionDef))
    return [_Translator(context, known, remarks).function(node) for node in functions]


class _Translator:
    def __init__(
        self, context: Phrasing, known: dict[str, Any], remarks: Mapping[int, str]
    ) -> None:
        """`remarks` are the comments, by the line that each stands above."""
        self._context, self._known, self._remarks = context, known, remarks
        self._language, self._syntax = context.language, SYNTAX[context.language]
        self._phraser = Phraser(context, known)
        self._text, self._name = self._phraser.text, self._phraser.name
        self._declared: dict[str, bool] = {}  # whether each is a whole number or a flag

    def function(self, node: ast.FunctionDef) -> str:
        own = [self._name(arg.arg) for arg in node.args.args]
        self._declared = dict.fromkeys(own, False)
        used = dict.fromkeys(x.id for x in ast.walk(node) if isinstance(x, ast.Name))
        tables = [self._table(x) for x in used if isinstance(self._known.get(x), np.ndarray)]
        name, parameters = self._context.names[node.name], [*own, *self._context.given]
        text = self._syntax.of_several(name, parameters, tables + self._block(node.body[1:]))
        summary = (ast.get_docstring(node) or "").split("\n\n")
        return f"{comment(summary, self._language)}\n{text}"

    def _table(self, name: str) -> str:
        numbers = [literal(x, self._language) for x in self._known[name].tolist()]
        block = textwrap.fill(", ".join(numbers), 88, break_on_hyphens=False)
        lines = indented([block], self._language)
        return fill(self._syntax.table, self._name(name), lines, str(len(numbers)))

    def _block(self, body: Sequence[ast.stmt]) -> list[str]:
        return [line for node in body for line in self._statement(node)]

    def _inner(self, body: Sequence[ast.stmt]) -> str:
        """A block whose new names end with it."""
        outer = dict(self._declared)
        lines = self._block(body)
        self._declared = outer
        return indented(lines, self._language)

    def _statement(self, node: ast.stmt) -> Iterator[str]:
        if node.lineno in self._remarks:
            yield f"{self._language.comment} {self._remarks[node.lineno]}"
        match node:
            case ast.Return(ast.Tuple(results)):
                yield from self._syntax.returning([*map(self._text, results)])
            case ast.Assign([ast.Tuple(targets)], ast.Tuple(values)):
                for target, value in zip(targets, values, strict=True):
                    yield self._assignment(target, self._text(value), self._is_whole(value))
            case ast.Assign([ast.Tuple(targets)], ast.Call() as call):
                yield from self._unpacked(targets, call)
            case ast.Assign([ast.Name(name)], ast.Call(ast.Name("scratch"), [size])):
                self._declared[self._name(name)] = False
                yield fill(self._syntax.scratch, self._name(name), self._text(size))
            case ast.Assign([ast.Name(name)], ast.Call(ast.Name("cuts")) as call):
                self._known[f"len({name})"] = count = self._known["cuts"]
                yield self._syntax.gathered(self._name(name), count, *self._phraser.call(call))
            case ast.Assign([target], value):
                yield self._assignment(target, self._text(value), self._is_whole(value))
            case ast.For(ast.Name(index), ast.Call(ast.Name(kind), [turns]), body):
                yield from self._loop(index, turns, body, as_vectors=kind == "each")
            case ast.While(test, body):
                state = ", ".join(x for x in self._declared if x in map(self._name, _changed(body)))
                yield fill(self._syntax.repeating, self._text(test), self._inner(body), state)
            case _:
                raise NotImplementedError(ast.unparse(node))

    def _loop(
        self, index: str, count: ast.expr, body: Sequence[ast.stmt], *, as_vectors: bool
    ) -> list[str]:
        if not (as_vectors and self._language.on_vectors):
            return [
                fill(self._syntax.counting, self._name(index), self._text(count), self._inner(body))
            ]
        self._phraser.turn = index
        lines = self._block(body)
        self._phraser.turn = ""
        return lines

    def _unpacked(self, targets: Sequence[ast.expr], call: ast.Call) -> Iterator[str]:
        function, args = self._phraser.call(call)
        if self._language in (PYTHON, JAX):
            self._declared |= {self._text(x): False for x in targets}
            yield f"{', '.join(map(self._text, targets))} = {function}({', '.join(args)})"
            return
        found = self._name(f"{ast.unparse(call.func)}_results")
        while found in self._declared:
            found += "2"
        self._declared[found] = False
        yield self._syntax.gathered(found, len(targets), function, args)
        for place, target in enumerate(targets):
            if ast.unparse(target) != "_":
                yield self._assignment(target, self._syntax.picked(found, place), False)

    def _assignment(self, target: ast.expr, value: str, whole: bool) -> str:
        language, name = self._language, self._text(target)
        if isinstance(target, ast.Subscript) and not self._phraser.turn and language is JAX:
            array, index = self._text(target.value), self._text(target.slice)
            return f"{array} = {array}.at[{index}].set({value})"
        if name in self._declared or isinstance(target, ast.Subscript):
            return fill(self._syntax.again, name, value)
        self._declared[name] = whole
        return fill(language.flag if whole else language.assignment, name, value)

    def _is_whole(self, node: ast.expr) -> bool:
        match node:
            case ast.Constant(value):
                return isinstance(value, int)
            case ast.Name(name):
                return self._declared.get(self._name(name), False)
            case ast.BinOp(left, _, right) | ast.IfExp(_, left, right):
                return self._is_whole(left) and self._is_whole(right)
            case ast.UnaryOp(op, operand):
                return isinstance(op, ast.Not) or self._is_whole(operand)
            case ast.Call(ast.Name(name)):
                return name in ("len", "highest")
        return isinstance(node, ast.Compare)


def _changed(body: Sequence[ast.stmt]) -> Iterator[str]:
    """The variables and arrays to which the statements assign."""
    for node in (node for statement in body for node in ast.walk(statement)):
        match node:
            case ast.Name(name, ast.Store()) | ast.Subscript(ast.Name(name), _, ast.Store()):
                yield name
