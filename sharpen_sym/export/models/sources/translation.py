"""Print the runtime's quadrature and root finder in another language, from their Python.

It reads assignments, `while`, `for`, `return`, and the functions of `runtime.primitives`. A loop
over `each` becomes vector arithmetic in the languages that have it.
"""

import ast
import inspect
import re
import textwrap
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from sharpen_sym.export.languages.dialects import (
    JAX,
    PYTHON,
    Language,
    R,
    fill,
    indented,
    literal,
    template_of,
)
from sharpen_sym.export.languages.layouts import comment
from sharpen_sym.export.models.sources.syntax import SYNTAX

_SIGNS: dict[type, tuple[str, int]] = {
    ast.BitOr: ("|", 1),
    ast.BitAnd: ("&", 2),
    **{kind: (sign, 3) for kind, sign in {ast.Lt: "<", ast.LtE: "<=", ast.Eq: "=="}.items()},
    **{kind: (sign, 3) for kind, sign in {ast.Gt: ">", ast.GtE: ">="}.items()},
    ast.Add: ("+", 4),
    ast.Sub: ("-", 4),
    ast.Mult: ("*", 5),
    ast.Div: ("/", 5),
}
_TIGHT = 9


def translated(
    method: Callable[..., Any],
    language: Language,
    given: Sequence[str],
    names: Mapping[str, str],
    sizes: Mapping[str, int],
    constants: Mapping[str, float],
) -> list[str]:
    """The functions that `method` defines, with `given` in place of `*given`.

    `names` renames them and those that they call; `sizes` counts the results of the latter.
    """
    tree: Any = ast.parse(source := inspect.getsource(method)).body[0]
    lines = enumerate(source.splitlines(), 1)
    remarks = {k + 1: line.strip("# ") for k, line in lines if line.lstrip().startswith("#")}
    known = {**method.__globals__, **constants}
    return [
        _Function(language, given, names, sizes, known, remarks).text(node)
        for node in tree.body
        if isinstance(node, ast.FunctionDef)
    ]


class _Function:
    def __init__(
        self,
        language: Language,
        given: Sequence[str],
        names: Mapping[str, str],
        sizes: Mapping[str, int],
        known: Mapping[str, Any],
        remarks: Mapping[int, str],  # by the line that each stands above
    ) -> None:
        self._language, self._syntax = language, SYNTAX[language]
        self._given, self._names, self._sizes, self._known = given, names, sizes, known
        self._declared: dict[str, bool] = {}  # whether each is a whole number or a flag
        self._remarks = remarks
        self._lengths: dict[str, int] = {}
        self._turn = ""  # the index of a loop that runs as vectors

    def text(self, node: ast.FunctionDef) -> str:
        own = [self._name(arg.arg) for arg in node.args.args]
        self._declared = dict.fromkeys(own, False)
        used = dict.fromkeys(x.id for x in ast.walk(node) if isinstance(x, ast.Name))
        stores = [
            (x.value.id, ast.unparse(x.slice))
            for x in ast.walk(node)
            if isinstance(x, ast.Subscript)
            and isinstance(x.ctx, ast.Store)
            and isinstance(x.value, ast.Name)
        ]
        self._whole = {x for x, _ in stores} - {x for x, index in stores if index != "j"}
        tables = (x for x in used if isinstance(self._known.get(x), np.ndarray))
        lines = [*map(self._table, tables), *self._block(node.body[1:])]
        head = comment((ast.get_docstring(node) or "").split("\n\n"), self._language)
        function = self._syntax.of_several(self._names[node.name], [*own, *self._given], lines)
        return f"{head}\n{function}"

    def _table(self, name: str) -> str:
        numbers = [literal(x, self._language) for x in self._known[name].tolist()]
        block = indented(
            [textwrap.fill(", ".join(numbers), 88, break_on_hyphens=False)], self._language
        )
        return fill(self._syntax.table, self._name(name), block, str(len(numbers)))

    def _block(self, body: Sequence[ast.stmt]) -> list[str]:
        outer = dict(self._declared)
        lines = [line for node in body for line in self._statement(node)]
        self._declared = self._declared if self._turn else outer
        return lines

    def _statement(self, node: ast.stmt) -> Iterator[str]:
        syntax, language = self._syntax, self._language
        if node.lineno in self._remarks:
            yield f"{language.comment} {self._remarks[node.lineno]}"
        match node:
            case ast.Return(value=ast.Tuple(elts=results)):
                yield from syntax.returning([self._text(x) for x in results])
            case ast.Assign(targets=[ast.Tuple(elts=targets)], value=ast.Tuple(elts=values)):
                for target, value in zip(targets, values, strict=True):
                    yield self._assignment(target, self._text(value), self._is_whole(value))
            case ast.Assign(targets=[ast.Tuple(elts=targets)], value=ast.Call() as call):
                yield from self._unpacked(targets, call)
            case ast.Assign(
                targets=[ast.Name(id=name)], value=ast.Call(func=ast.Name(id=called)) as call
            ) if called in ("scratch", *self._sizes):
                size = self._sizes.get(called) or int(self._text(call.args[0]))
                self._lengths[name], self._declared[self._name(name)] = size, False
                if called == "scratch" and not (language.on_vectors and name in self._whole):
                    yield fill(syntax.scratch, self._name(name), str(size))
                elif called != "scratch":
                    yield syntax.gathered(self._name(name), size, *self._call_parts(call))
            case ast.Assign(targets=[target], value=value):
                yield self._assignment(target, self._text(value), self._is_whole(value))
            case ast.For(
                target=ast.Name(id=index), iter=ast.Call(func=ast.Name(id="each")), body=body
            ) if language.on_vectors:
                self._turn = index
                yield from self._block(body)
                self._turn = ""
            case ast.For(target=ast.Name(id=index), iter=ast.Call(args=[count]), body=body):
                self._declared[index] = True
                inside = indented(self._block(body), language)
                yield fill(syntax.counting, index, self._text(count, 4), inside)
            case ast.While(test=test, body=body):
                stored = {
                    self._name(x.id)
                    for step in body
                    for x in ast.walk(step)
                    if isinstance(x, ast.Name)
                }
                state = ", ".join(
                    name for name in self._declared if name in stored and self._is_set(name, body)
                )
                yield fill(
                    syntax.repeating, self._text(test), indented(self._block(body), language), state
                )
            case _:
                raise NotImplementedError(ast.unparse(node))

    def _is_set(self, name: str, body: Sequence[ast.stmt]) -> bool:
        assignments = (x for step in body for x in ast.walk(step) if isinstance(x, ast.Assign))
        targets = (t for x in assignments for t in getattr(x.targets[0], "elts", x.targets))
        return name in {self._name(getattr(t, "value", t).id) for t in targets}

    def _unpacked(self, targets: Sequence[ast.expr], call: ast.Call) -> Iterator[str]:
        function, args = self._call_parts(call)
        if self._language in (PYTHON, JAX):
            self._declared |= {self._text(x): False for x in targets}
            yield f"{', '.join(map(self._text, targets))} = {function}({', '.join(args)})"
            return
        found = self._name(f"{ast.unparse(call.func)}_results")
        while found in self._declared:
            found += "2"
        self._declared[found] = False
        yield self._syntax.gathered(found, len(targets), function, args)
        for k, target in enumerate(targets):
            yield self._assignment(target, self._syntax.picked(found, k), False)

    def _assignment(self, target: ast.expr, value: str, whole: bool) -> str:
        language, name = self._language, self._text(target)
        if isinstance(target, ast.Subscript) and not self._turn and language is JAX:
            array, index = self._text(target.value), self._text(target.slice)
            return f"{array} = {array}.at[{index}].set({value})"
        if name in self._declared or isinstance(target, ast.Subscript):
            return fill(self._syntax.again, name, value)
        self._declared[name] = whole
        return fill(language.flag if whole else language.assignment, name, value)

    def _is_whole(self, node: ast.expr) -> bool:
        match node:
            case ast.Constant(value=value):
                return isinstance(value, int)
            case ast.Name(id=name):
                return self._declared.get(self._name(name), False)
            case ast.BinOp(left=left, right=right) | ast.IfExp(body=left, orelse=right):
                return self._is_whole(left) and self._is_whole(right)
            case ast.UnaryOp(op=op, operand=operand):
                return isinstance(op, ast.Not) or self._is_whole(operand)
            case ast.Call(func=ast.Name(id=name)):
                return name in ("len", "highest")
        return isinstance(node, ast.Compare)

    def _name(self, name: str) -> str:
        while name in self._given or name in self._language.reserved:
            name += "2" if name.endswith("_") else "_"
        return name

    def _call_parts(self, call: ast.Call) -> tuple[str, list[str]]:
        own = [self._text(arg) for arg in call.args if not isinstance(arg, ast.Starred)]
        return self._names[ast.unparse(call.func)], [*own, *self._given]

    def _text(self, node: ast.expr, binding: int = 0) -> str:
        text, own = self._expression(node)
        return text if own >= binding else f"({text})"

    def _expression(self, node: ast.expr) -> tuple[str, int]:
        syntax, language = self._syntax, self._language
        match node:
            case ast.Constant(value=int(number) | float(number)):
                return self._constant(number), _TIGHT
            case ast.Name(id=name) if isinstance(value := self._known.get(name), int | float):
                return self._constant(value), 6 if value < 0 else _TIGHT
            case ast.Name(id=name):
                return self._name(name), _TIGHT
            case ast.Subscript(value=array, slice=ast.Name(id=index)) if index == self._turn:
                return self._expression(array)
            case ast.Subscript(value=array, slice=index):
                return f"{self._text(array)}[{syntax.place(self._text(index))}]", _TIGHT
            case ast.UnaryOp(op=ast.Not(), operand=operand):
                return fill(syntax.negation, self._text(operand, _TIGHT)), 3
            case ast.UnaryOp(operand=operand):
                return "-" + self._text(operand, _TIGHT), 6
            case ast.Compare(left=left, ops=[ast.NotEq()]):  # only ever x != x
                return fill(syntax.is_nan, self._text(left)), _TIGHT
            case ast.Compare(left=left, ops=[op], comparators=[right]):
                text = f"{self._text(left, 4)} {_SIGNS[type(op)][0]} {self._text(right, 4)}"
                # In R a comparison with NaN is neither true nor false.
                return (
                    (f"isTRUE({text})", _TIGHT) if language is R and not self._turn else (text, 3)
                )
            case ast.BinOp(
                left=ast.Name(id=name), op=ast.Sub(), right=ast.Constant(value=int(step))
            ) if name in self._known:
                return self._constant(self._known[name] - step), _TIGHT
            case ast.BinOp(left=left, op=op, right=right):
                sign, binding = _SIGNS[type(op)]
                if binding < 3:
                    sides = (
                        self._text(x, binding if type(getattr(x, "op", None)) is type(op) else 4)
                        for x in (left, right)
                    )
                    return f" {sign * (1 if language.on_vectors else 2)} ".join(sides), binding
                return (
                    f"{self._text(left, binding)} {sign} {self._text(right, binding + 1)}",
                    binding,
                )
            case (
                ast.IfExp(test=test, body=chosen, orelse=other)
                | ast.Call(func=ast.Name(id="where"), args=[test, chosen, other])
            ):
                template = template_of("where", language) if self._turn else syntax.choice
                return self._filled(template, test, chosen, other), 0
            case ast.Call(func=ast.Name(id="len"), args=[ast.Name(id=name)]):
                return str(self._lengths[name]), _TIGHT
            case ast.Call(func=ast.Name(id=name), args=args) if name in syntax.primitives:
                return self._filled(syntax.primitives[name], *args), 4
            case ast.Call(func=ast.Name(id=name)) if name in self._names:
                function, texts = self._call_parts(node)
                return f"{function}({', '.join(texts)})", _TIGHT
            case ast.Call(func=ast.Name(id=name), args=args):
                return self._filled(template_of(name, language), *args), _TIGHT
        raise NotImplementedError(ast.unparse(node))

    def _filled(self, template: str, *args: ast.expr) -> str:
        if "#" not in template:
            return f"{template}({', '.join(map(self._text, args))})"
        alone = (re.search(rf"[(,] ?#{k}[,)]", template) for k in range(1, len(args) + 1))
        return fill(
            template, *(self._text(x, int(not y)) for x, y in zip(args, alone, strict=True))
        )

    def _constant(self, value: float) -> str:
        if isinstance(value, bool):
            return self._syntax.truths[value]
        return str(value) if isinstance(value, int) else literal(value, self._language)
