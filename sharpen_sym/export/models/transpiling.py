"""Print the runtime's quadrature and root finder in any language, from their Python source.

It reads only the Python that those methods use: assignments, `while`, `for`, `return`, and
arithmetic. A loop over `each` becomes vector arithmetic in the languages that have it. For a new
construct, add a case to `_Expressions._translate` or to `_Statements._statement`.

A *method* is `quadrature.integrator` or `bracketing.solver`, and each function defined inside it is
printed. Their source uses a few special names. `*given` is the model's scalar arguments, and
`each(n)` is a range whose turns are independent. `scratch(n)` is a new array of n floats, and
`cuts(*given)` gives the places at which an integral is split.

A `Language` has a template for each construct, in which `fill` replaces `#1`, `#2` and so on. So
`a if x < 0 else b` becomes `if (isTRUE(x < 0)) a else b` in R.
"""

import ast
import inspect
import re
import textwrap
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from sharpen_sym.export.backends.language import Language
from sharpen_sym.export.backends.statements import Expression, fill

# How tightly an expression binds.
_CHOICE, _CONNECTIVE, _COMPARISON, _SUM, _PRODUCT, _SIGNED, _ATOM = range(7)
_OPERATORS: dict[type, tuple[str, int]] = {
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


class Context(NamedTuple):
    """Where a method is printed."""

    language: Language
    given: Sequence[str]  # what `*given` stands for
    names: Mapping[str, str]  # of the method's own functions, and of those that it is handed


def translate(
    method: Callable[..., Any], context: Context, constants: Mapping[str, float]
) -> list[str]:
    """The source of each function that `method` defines.

    `constants` has its parameters that are numbers, and under "cuts" how many cuts there are.
    """
    source = inspect.getsource(method)
    definition: Any = ast.parse(source).body[0]
    lines = enumerate(source.splitlines(), 1)
    comments = {k + 1: line.strip("# ") for k, line in lines if line.lstrip().startswith("#")}
    known = {**method.__globals__, **constants}
    functions = (node for node in definition.body if isinstance(node, ast.FunctionDef))
    return [_Statements(context, known, comments).function(node) for node in functions]


class _Expressions:
    """Translates expressions. `known` has the values of constants, by their source text."""

    def __init__(self, context: Context, known: Mapping[str, Any]) -> None:
        self._context, self._known, self._language = context, known, context.language
        self.vector_index = ""  # inside a loop that runs as vector arithmetic, its index

    def name(self, name: str) -> str:
        """A safe spelling of one of the method's variables."""
        while name in self._context.given or name in self._language.reserved:
            name += "2" if name.endswith("_") else "_"
        return name

    def call(self, node: ast.Call) -> tuple[str, list[str]]:
        """The name and the arguments for a call of one of the context's functions."""
        args = [self.text(arg) for arg in node.args if not isinstance(arg, ast.Starred)]
        return self._context.names[ast.unparse(node.func)], [*args, *self._context.given]

    def text(self, node: ast.expr, binding: int = _CHOICE) -> str:
        return self._translate(node).as_operand(binding)

    def _translate(self, node: ast.expr) -> Expression:
        language = self._language
        if isinstance(number := self._known.get(ast.unparse(node)), int | float):
            return self._constant(number)
        match node:
            case ast.Constant(int(number) | float(number)):
                return self._constant(number)
            case ast.Name(name):
                return Expression(self.name(name), _ATOM)
            case ast.Subscript(array, ast.Name(index)) if index == self.vector_index:
                return self._translate(array)
            case ast.Subscript(array, index):
                return Expression(f"{self.text(array)}[{language.index(self.text(index))}]", _ATOM)
            case ast.UnaryOp(ast.Not(), operand):
                return Expression(fill(language.negation, self.text(operand, _ATOM)), _COMPARISON)
            case ast.UnaryOp(ast.USub(), operand):
                return Expression("-" + self.text(operand, _ATOM), _SIGNED)
            case ast.Compare(left, [ast.NotEq()]):  # only ever x != x
                return Expression(fill(language.is_nan, self.text(left)), _ATOM)
            case ast.Compare(left, [op], [right]) | ast.BinOp(left, op, right):
                return self._infix(left, op, right)
            case ast.IfExp(test, a, b) | ast.Call(ast.Name("where"), [test, a, b]):
                template = language.template("where") if self.vector_index else language.choice
                return Expression(self._fill(template, test, a, b), _CHOICE)
            case ast.Call(ast.Name(name), args) if name in language.primitives:
                return Expression(self._fill(language.primitives[name], *args), _SUM)
            case ast.Call(ast.Name(name)) if name in self._context.names:
                function, texts = self.call(node)
                return Expression(f"{function}({', '.join(texts)})", _ATOM)
            case ast.Call(ast.Name(name), args):
                return Expression(self._fill(language.template(name), *args), _ATOM)
        raise NotImplementedError(ast.unparse(node))

    def _infix(self, left: ast.expr, op: ast.AST, right: ast.expr) -> Expression:
        language = self._language
        sign, binding = _OPERATORS[type(op)]
        if binding == _CONNECTIVE:
            is_chain = isinstance(left, ast.BinOp) and type(left.op) is type(op)
            sides = self.text(left, binding if is_chain else _SUM), self.text(right, _SUM)
            return Expression(f" {language.connective(sign)} ".join(sides), binding)
        text = f"{self.text(left, max(binding, _SUM))} {sign} {self.text(right, binding + 1)}"
        if binding == _COMPARISON and language.scalar_comparison and not self.vector_index:
            return Expression(fill(language.scalar_comparison, text), _ATOM)
        return Expression(text, binding)

    def _fill(self, template: str, *args: ast.expr) -> str:
        if "#" not in template:
            return f"{template}({', '.join(map(self.text, args))})"
        texts = []
        for position, arg in enumerate(args, 1):
            is_whole_argument = re.search(rf"[(,] ?#{position}[,)]", template)
            texts.append(self.text(arg, _CHOICE if is_whole_argument else _CONNECTIVE))
        return fill(template, *texts)

    def _constant(self, value: float) -> Expression:
        if isinstance(value, bool):
            return Expression(self._language.true if value else self._language.false, _ATOM)
        text = str(value) if isinstance(value, int) else self._language.literal(value)
        return Expression(text, _SIGNED if value < 0 else _ATOM)


class _Statements:
    """Translates one function. `comments` has each comment, by the line that it stands above."""

    def __init__(
        self, context: Context, known: dict[str, Any], comments: Mapping[int, str]
    ) -> None:
        self._context, self._known, self._comments = context, known, comments
        self._language = context.language
        self._expressions = _Expressions(context, known)
        self._text, self._name = self._expressions.text, self._expressions.name
        self._declared: dict[str, bool] = {}  # for each variable, whether it is an integer or flag

    def function(self, node: ast.FunctionDef) -> str:
        parameters = [self._name(arg.arg) for arg in node.args.args]
        self._declared = dict.fromkeys(parameters, False)
        used = dict.fromkeys(x.id for x in ast.walk(node) if isinstance(x, ast.Name))
        lines = [self._table(x) for x in used if isinstance(self._known.get(x), np.ndarray)]
        _docstring, *body = node.body
        lines += self._block(body)
        name = self._context.names[node.name]
        text = self._language.helper(name, [*parameters, *self._context.given], lines, several=True)
        paragraphs = (ast.get_docstring(node) or "").split("\n\n")
        return f"{self._language.comment(paragraphs)}\n{text}"

    def _table(self, name: str) -> str:
        language = self._language
        numbers = [language.literal(x) for x in self._known[name].tolist()]
        rows = textwrap.fill(", ".join(numbers), 88, break_on_hyphens=False)
        return fill(language.table, self._name(name), language.indent([rows]), str(len(numbers)))

    def _block(self, body: Sequence[ast.stmt]) -> list[str]:
        return [line for node in body for line in self._statement(node)]

    def _inner_block(self, body: Sequence[ast.stmt]) -> str:
        """An indented block, whose new names end with it."""
        outer = dict(self._declared)
        lines = self._block(body)
        self._declared = outer
        return self._language.indent(lines)

    def _statement(self, node: ast.stmt) -> Iterator[str]:
        language = self._language
        if node.lineno in self._comments:
            yield f"{language.comment_mark} {self._comments[node.lineno]}"
        match node:
            case ast.Return(ast.Tuple(results)):
                yield from language.returning_several([*map(self._text, results)])
            case ast.Assign([ast.Tuple(targets)], ast.Tuple(values)):
                for target, value in zip(targets, values, strict=True):
                    yield self._assignment(target, self._text(value), self._is_integer(value))
            case ast.Assign([ast.Tuple(targets)], ast.Call() as call):
                yield from self._unpacking(targets, call)
            case ast.Assign([ast.Name(name)], ast.Call(ast.Name("scratch"), [size])):
                self._declared[self._name(name)] = False
                yield fill(language.zeros, self._name(name), self._text(size))
            case ast.Assign([ast.Name(name)], ast.Call(ast.Name("cuts")) as call):
                self._known[f"len({name})"] = count = self._known["cuts"]
                function, args = self._expressions.call(call)
                yield language.assign_results(self._name(name), count, function, args)
            case ast.Assign([target], value):
                yield self._assignment(target, self._text(value), self._is_integer(value))
            case ast.For(ast.Name(index), ast.Call(ast.Name("each")), body) if language.on_vectors:
                yield from self._vector_block(index, body)
            case ast.For(ast.Name(index), ast.Call(ast.Name(), [count]), body):
                head = self._name(index), self._text(count)
                yield fill(language.for_loop, *head, self._inner_block(body))
            case ast.While(test, body):
                changed = set(map(self._name, _assigned_names(body)))
                state = ", ".join(x for x in self._declared if x in changed)
                yield fill(language.while_loop, self._text(test), self._inner_block(body), state)
            case _:
                raise NotImplementedError(ast.unparse(node))

    def _vector_block(self, index: str, body: Sequence[ast.stmt]) -> list[str]:
        """The body of a loop, with each array in place of its element at `index`."""
        self._expressions.vector_index = index
        lines = self._block(body)
        self._expressions.vector_index = ""
        return lines

    def _unpacking(self, targets: Sequence[ast.expr], call: ast.Call) -> Iterator[str]:
        language = self._language
        function, args = self._expressions.call(call)
        if language.unpacks_results:
            names = [self._text(target) for target in targets]
            self._declared |= dict.fromkeys(names, False)
            yield language.assign(", ".join(names), f"{function}({', '.join(args)})")
            return
        results = self._name(f"{ast.unparse(call.func)}_results")
        while results in self._declared:
            results += "2"
        self._declared[results] = False
        yield language.assign_results(results, len(targets), function, args)
        for position, target in enumerate(targets):
            if ast.unparse(target) != "_":
                yield self._assignment(target, language.result_at(results, position), False)

    def _assignment(self, target: ast.expr, value: str, is_integer: bool) -> str:
        language, name = self._language, self._text(target)
        if isinstance(target, ast.Subscript) and not self._expressions.vector_index:
            array, index = self._text(target.value), self._text(target.slice)
            return language.assign_element(array, index, value)
        if name in self._declared or isinstance(target, ast.Subscript):
            return fill(language.reassignment, name, value)
        self._declared[name] = is_integer
        return fill(language.integer_assignment if is_integer else language.assignment, name, value)

    def _is_integer(self, node: ast.expr) -> bool:
        """Whether the expression is an integer or a condition."""
        match node:
            case ast.Constant(value):
                return isinstance(value, int)
            case ast.Name(name):
                return self._declared.get(self._name(name), False)
            case ast.BinOp(left, _, right) | ast.IfExp(_, left, right):
                return self._is_integer(left) and self._is_integer(right)
            case ast.UnaryOp(op, operand):
                return isinstance(op, ast.Not) or self._is_integer(operand)
            case ast.Call(ast.Name(name)):
                return name in ("len", "highest")
        return isinstance(node, ast.Compare)


def _assigned_names(body: Sequence[ast.stmt]) -> Iterator[str]:
    """The variables and arrays to which the statements assign."""
    for statement in body:
        for node in ast.walk(statement):
            match node:
                case ast.Name(name, ast.Store()) | ast.Subscript(ast.Name(name), _, ast.Store()):
                    yield name
