"""Print programs as statements of a language, with names for their steps."""

import inspect
import math
import re
import textwrap
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cache, partial, reduce
from itertools import count
from types import FrameType, FunctionType
from typing import NamedTuple

from sharpen_sym.catalog.row import OWN
from sharpen_sym.export.backends import captions, xla
from sharpen_sym.export.backends.dialects import (
    JAX,
    KERNEL,
    STAN,
    Language,
    fill,
    indented,
    literal,
    template_of,
)
from sharpen_sym.export.ir.branches import Shelter
from sharpen_sym.export.ir.graph import ONE, Op, argument, call, polynomial, walk, where
from sharpen_sym.export.ir.instructions import CODES, CONDITIONS, INFIX, code_of
from sharpen_sym.runtime import kernels


class Traced(NamedTuple):
    parameters: tuple[str, ...]
    program: Op
    description: str
    names: dict[Op, str]  # of its local variables
    remarks: dict[Op, str]  # the comments at the ends of their lines


def _unpadded(x: Op, coefficients: tuple[float, ...]) -> Op:
    count = max(k + 1 for k, c in enumerate(coefficients) if c)
    return polynomial(x, coefficients[:count])


@cache
def traced(name: str, *, sided: bool) -> Traced:
    """If `sided`, abs is spelt out, so that its slope at 0 is 1, as the kernels take it to be."""
    kernel = next(vars(module)[name] for module in kernels.PORTABLE if name in vars(module))
    frames: list[FrameType] = []

    def called(function: str, *args: Op | float) -> Op:
        frames.append(inspect.currentframe().f_back)  # type: ignore[union-attr, arg-type]
        return call(function, *args)

    scope = {
        key: partial(called, key) if callable(value) else value
        for key, value in kernel.__globals__.items()
        if not key.startswith("__")
    }
    scope |= {"abs": lambda x: where(x < 0, -x, x)} if sided else {}
    parameters = tuple(inspect.signature(kernel).parameters)
    on_symbols = FunctionType(kernel.__code__, scope | {"polynomial": _unpadded})
    program = on_symbols(*map(argument, parameters))
    steps = {k: v for k, v in (frames[0].f_locals if frames else {}).items() if isinstance(v, Op)}
    commented = re.findall(r"^ +(\w+) .*  # (.*)$", inspect.getsource(kernel), re.MULTILINE)
    remarks = {(steps | {"return": program})[word]: text for word, text in commented}
    names = {op: word for word, op in steps.items()}
    return Traced(parameters, program, kernel.__doc__ or name, names, remarks)


Text = tuple[str, int]  # an expression, and how tightly it binds

_TIGHTEST, _RAISED, _SIGNED, _CHOICE = 9, 6, 5, -1
_WIDTH = 96  # of a statement
_LINE = 90  # of an expression
_TRIVIAL = 10  # characters
_MOST_NESTED = 8  # coefficients that are written out by Horner's rule


class CodeListing:
    """The statements of one body. `names` renames the arguments.

    Unless `sheltered`, a branch that is not taken may spoil a gradient in reverse mode.
    """

    def __init__(
        self,
        names: Mapping[str, str],
        language: Language,
        author: Traced | None = None,
        *,
        sheltered: bool = True,
    ) -> None:
        self._sheltered = sheltered and language.differentiates
        self.lines: list[str] = []
        self._names, self._language = names, language
        self._hints, self._remarks = (author.names, author.remarks) if author else ({}, {})
        self._by_hand = author is not None
        self.taken = {*names.values(), *language.reserved}
        self._texts: dict[Op, Text] = {}
        self._named: dict[Op, str] = {}
        self._plain: dict[Op, Op] = {}  # each step as it was before it got shelter
        self._shelter = Shelter(tests_apart=language.on_vectors)

    def fresh(self, wanted: str) -> str:
        """A name that nothing in this body has."""
        numbered = (f"{wanted}_{i}" if i > 1 else wanted for i in count(1))
        self.taken.add(name := next(name for name in numbered if name not in self.taken))
        return name

    def let(self, wanted: str, text: str, remark: str = "", *, flag: bool = False) -> str:
        """Add an assignment, and give its name."""
        language, name = self._language, self.fresh(wanted)
        self.add(fill(language.flag if flag else language.assignment, name, text), remark)
        return name

    def add(self, line: str, remark: str = "") -> None:
        note = f"{self._language.comment} {remark}"
        if remark and len(line) + len(note) + 2 > _WIDTH:
            self.lines.append(note)
        elif remark:
            line += f"  {note}"
        self.lines.append(line)

    def expressions(self, *roots: Op) -> list[str]:
        """Add the assignments that the roots need, and give an expression for each."""
        language = self._language
        if self._sheltered:
            roots = tuple(self._shelter(roots))
        ops = list(walk(*roots, known=self._named))
        uses = Counter(self._shown(op) for op in roots)
        uses.update(self._shown(arg) for op in ops if self._shown(op) is op for arg in op.args)
        for op in ops:
            args = tuple(self._plain[arg] for arg in op.args)
            self._plain[op] = args[1] if op.name == "within" else Op(op.name, args, op.data)
            if op.name == "argument":
                self._named[op] = self._names[op.data]
                self._texts[op] = self._named[op], _TIGHTEST
            elif self._shown(op) is op:
                self._print(op)
                apart = "\n" in self._texts[op][0] or (op not in roots and self._remark(op))
                if op.args and (uses[op] > 1 or apart) and not self._is_trivial(op):
                    self._assign(op)
        self.lines += [
            f"{language.comment} {self._remark(op)}"
            for op in roots
            if op not in self._named and self._remark(op)
        ]
        return [self._text(root)[0] for root in roots]

    def _shown(self, op: Op) -> Op:
        return captions.bare(op) if self._language is STAN else op

    def _text(self, op: Op) -> Text:
        return self._texts[self._shown(op)]

    def _is_trivial(self, op: Op) -> bool:
        """Whether it is as quick to read as a name would be."""
        arithmetic = op.name in INFIX or op.name in ("negative", "not")
        flags = op.name == "both" and all(x in self._named or x.name == "not" for x in op.args)
        simple = flags or op.name == "not" or len(self._texts[op][0].replace(".0", "")) <= _TRIVIAL
        return self._language is not KERNEL and arithmetic and simple

    def _remark(self, op: Op) -> str:
        if self._plain[op] in self._remarks and op.name != "within":
            return self._remarks[self._plain[op]]
        if op.name != "where" or self._language is KERNEL or self._by_hand:
            return ""
        return captions.remark_on(op, lambda step: self._text(step)[0].removesuffix(".0"))

    def _assign(self, op: Op) -> None:
        if (op := self._shown(op)) in self._named or not op.args:
            return
        text, binding = self._texts[op]
        if self._language is STAN and (guard := self._shelter.guard(op)):
            way = "{} && {}" if op.name in CONDITIONS - {"either"} else "{} ? {} : 0"
            text = way.format(self._text(guard)[0], f"({text})" if binding < 0 else text)
        hint = self._hints.get(self._plain[op]) if op.name != "within" else None
        wanted = hint or captions.name_for(op, self._named)
        self._named[op] = self.let(wanted, text, self._remark(op), flag=op.name in CONDITIONS)
        self._texts[op] = self._named[op], _TIGHTEST

    def _template(self, op: Op) -> str:
        mended = self._language is JAX and op.name == "log1p"
        if mended and not xla.is_never_negative(op.args[0]):
            return xla.LOG1P
        return template_of(op.name, self._language)

    def _print(self, op: Op) -> None:
        """Give names to operands that would be repeated, or would make the line too long."""
        template = self._template(op) if op.name in CODES else ""
        for place, arg in enumerate(op.args, 1):
            if template.count(f"#{place}") > 1:
                self._assign(arg)
        if op.name == "polynomial":
            (x,) = op.args
            self._assign(x.args[1] if x.name == "divide" and x.args[0] is ONE else x)
        longest = sorted(op.args, key=lambda arg: -self._claim_to_a_name(op, arg))
        most = _LINE - 16 * (self._language is KERNEL)
        longest *= op.name != "polynomial"
        while len((text := self._expression(op))[0]) > most and longest:
            self._assign(longest.pop(0))
        self._texts[op] = text

    def _claim_to_a_name(self, op: Op, arg: Op) -> float:
        """A long operand has one, but not the first part of a sum, which means nothing alone."""
        part = all(step.name in ("add", "subtract") for step in (op, arg))
        return len(self._text(arg)[0]) / (2 if part else 1) + 100 * (
            self._plain[arg] in self._hints
        )

    def _expression(self, op: Op) -> Text:
        language, args = self._language, [self._text(arg) for arg in op.args]
        if language is JAX:
            args = [
                (f"rounded({text[0]})", _TIGHTEST) if xla.merges(op, place) else text
                for place, text in enumerate(args)
            ]

        def operand(index: int, binding: int) -> str:
            text, own = args[index]
            return text if own >= binding else f"({text})"

        if op.name == "number":
            return literal(op.data[0], language), _SIGNED if op.data[0] < 0 else _TIGHTEST
        if op.name == "negative":
            product = op.args[0].name in ("multiply", "divide") and args[0][0][0] != "-"
            binding = min(args[0][1], _SIGNED) if product else _SIGNED
            return "-" + (args[0][0] if product else operand(0, _RAISED)), binding
        if language.finite and (subject := tested_as_finite(op)):
            return fill(language.finite, self._text(subject)[0]), _TIGHTEST
        if op.name in INFIX:
            sign, binding = INFIX[op.name]
            if op.name in ("both", "either"):
                # Python's & binds more tightly than a comparison.
                loose = op.name == "both" and language.assignment != "#1 = #2"
                sides = (
                    operand(i, 0 if arg.name == op.name or (loose and args[i][1] != 1) else _SIGNED)
                    if args[i][1] != _CHOICE
                    else operand(i, 0)
                    for i, arg in enumerate(op.args)
                )
                return f" {sign * (1 if language.on_vectors else 2)} ".join(sides), binding
            constant = [any(x.name == "number" for x in (arg, *arg.args)) for arg in op.args]
            if op.name in CONDITIONS and (op.args[0].name == "number" or constant == [True, False]):
                return f"{operand(1, 1)} {sign.replace('<', '>')} {operand(0, 1)}", binding
            return f"{operand(0, binding)} {sign} {operand(1, binding + 1)}", binding
        if op.name == "polynomial":
            return _polynomial(args[0][0], op.data, language)
        template = self._template(op)
        if "#" not in template:
            return f"{template}({', '.join(text for text, _ in args)})", _TIGHTEST
        if op.name == "where":
            return fill(template, operand(0, 0), operand(1, 0), args[2][0]), _CHOICE
        if not template.endswith((")", "]")):  # an operator, such as ^
            return fill(template, *(operand(i, _TIGHTEST) for i in range(len(args)))), _RAISED
        alone = [len(re.findall(rf"[(,] ?#{i + 1}[,)]", template)) for i in range(len(args))]
        bindings = (
            _CHOICE if n == template.count(f"#{i + 1}") else _RAISED for i, n in enumerate(alone)
        )
        return fill(template, *map(operand, count(), bindings)), _TIGHTEST


def tested_as_finite(test: Op) -> Op | None:
    """The x of a test |x| < infinity."""
    match test.name, test.args:
        case "less", (size, limit) if size.name == "abs" and limit.data == (math.inf, 0):
            return size.args[0]
    return None


def _polynomial(x: str, coefficients: Sequence[float], language: Language) -> Text:
    numbers = [literal(c, language) for c in coefficients]
    if language is KERNEL:
        block = ",\n".join(" " * 8 + text for text in numbers)
    elif len(numbers) > _MOST_NESTED:
        block = textwrap.indent(textwrap.fill(", ".join(numbers), _LINE), language.indent)
    else:
        # A line may break at a space, but not at a tilde.
        step = "{}~+ ({})/" + x.split()[-1] if " / " in x else "{}~+ " + x + "*({})"
        nested = reduce(lambda rest, c: step.format(c, rest), numbers[::-1])
        nested = re.sub(r"\(([^()~]+)\)", r"\1", nested)
        margins = {"initial_indent": " " * 16, "subsequent_indent": language.indent}
        text = textwrap.fill(nested, _WIDTH, break_on_hyphens=False, **margins).strip()  # type: ignore[arg-type]
        return text.replace("~", " "), INFIX["add"][1]
    return fill(language.polynomial, x, block, str(len(numbers))), _TIGHTEST


def statements(
    roots: Sequence[Op], names: Mapping[str, str], language: Language
) -> tuple[list[str], list[str]]:
    """Assignments, then an expression for each root. No step takes a name among `names`."""
    listing = CodeListing(names, language)
    return listing.lines, listing.expressions(*roots)


@cache
def _helper(name: str, language: Language, sheltered: bool) -> dict[str, str]:
    kernel = traced(name, sided=language is STAN)
    names = captions.identifiers(kernel.parameters, language.reserved)
    listing = CodeListing(names, language, kernel, sheltered=sheltered)
    (value,) = listing.expressions(kernel.program)
    definition = fill(
        language.helper,
        language.own + name,
        ", ".join(fill(language.parameter, p) for p in names.values()),
        indented([*listing.lines, fill(language.result, value)], language),
    )
    text = f"{language.comment} {kernel.description}\n{definition}"
    return helpers([kernel.program], language, sheltered=sheltered) | {name: text}


def helpers(roots: Sequence[Op], language: Language, *, sheltered: bool = True) -> dict[str, str]:
    """The source of each portable kernel that the programs need, after those that it needs."""
    found: dict[str, str] = {}
    for op in walk(*roots):
        if not op.args or op.name in INFIX or op.name in ("negative", "polynomial"):
            continue
        template = getattr(code_of(op.name), language.column) or ""
        for name in sorted(set(re.findall(OWN + r"(\w+)", template)) - found.keys()):
            found |= _helper(name, language, sheltered)
    return found
