"""Print programs as statements of any language, with names for their steps.

A program is a graph of `Op`. A step is printed inside the expression that uses it, unless it is
used twice, has a remark or makes a line too long; then it gets an assignment. Where a language
lacks a function, the portable kernel of `runtime` is traced into a program and printed as a helper.
"""

from __future__ import annotations

import inspect
import math
import re
import textwrap
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cache, partial
from itertools import count
from types import FrameType, FunctionType
from typing import TYPE_CHECKING, NamedTuple

from sharpen_sym.catalog.row import OWN
from sharpen_sym.export.backends import captions
from sharpen_sym.export.ir.branches import Shelter
from sharpen_sym.export.ir.graph import (
    CODES,
    CONDITIONS,
    INFIX,
    ONE,
    Op,
    argument,
    call,
    polynomial,
    walk,
    where,
)
from sharpen_sym.runtime import kernels

if TYPE_CHECKING:
    from sharpen_sym.export.backends.language import Language

# How tightly an expression binds. The operators of `INFIX` have 0 to 4.
_CHOICE, _COMPARISON, _EITHER, _SIGNED, _POWER, _ATOM = -1, 0, 1, 5, 6, 9

_WIDTH = 96  # of a statement
_TRIVIAL_LENGTH = 10  # characters of an expression that needs no name
_MOST_NESTED = 8  # coefficients that are written out by Horner's rule


class Expression(NamedTuple):
    text: str
    binding: int = _ATOM

    def as_operand(self, binding: int) -> str:
        """Its text, in brackets unless it binds at least so tightly."""
        return self.text if self.binding >= binding else f"({self.text})"


def fill(template: str, *parts: str) -> str:
    """Put the parts in place of `#1`, `#2` and so on."""
    return re.sub(r"#(\d)", lambda match: parts[int(match[1]) - 1], template)


def statements(
    roots: Sequence[Op], names: Mapping[str, str], language: Language
) -> tuple[list[str], list[str]]:
    """Assignments, then an expression for each root. No step takes a name among `names`."""
    listing = CodeListing(names, language)
    return listing.lines, listing.expressions(*roots)


def tested_as_finite(test: Op) -> Op | None:
    """The x of a test |x| < infinity, or None for any other test."""
    match test:
        case Op(name="less", args=(Op(name="abs", args=(x,)), Op(data=(math.inf, 0)))):
            return x
    return None


class CodeListing:
    """The statements of one body, as they are written. `names` spells the arguments.

    Unless `sheltered`, a branch that is not taken may spoil a gradient in reverse mode: see
    `ir.branches`. If the program is a traced `kernel`, its steps keep their names and remarks.
    """

    def __init__(
        self,
        names: Mapping[str, str],
        language: Language,
        taken: Iterable[str] = (),
        *,
        kernel: TracedKernel | None = None,
        sheltered: bool = True,
    ) -> None:
        self.lines: list[str] = []
        self.taken = {*names.values(), *language.reserved, *taken}
        self._names, self._language = names, language
        self._is_kernel = kernel is not None
        self._kernel_names = kernel.names if kernel else {}
        self._kernel_remarks = kernel.remarks if kernel else {}
        self._sheltered = sheltered and language.differentiates
        self._shelter = Shelter(tests_apart=language.on_vectors)
        self._expressions: dict[Op, Expression] = {}
        self._named: dict[Op, str] = {}
        self._unsheltered: dict[Op, Op] = {}  # each step as it was before it got shelter

    @classmethod
    def of(
        cls,
        arguments: Iterable[str],
        language: Language,
        taken: Collection[str] = (),
        *,
        sheltered: bool = True,
    ) -> CodeListing:
        """An empty body, in which the arguments have safe spellings that are not `taken`."""
        names = captions.identifiers(arguments, {*language.reserved, *taken})
        return cls(names, language, taken, sheltered=sheltered)

    @property
    def arguments(self) -> list[str]:
        return list(self._names.values())

    def fresh(self, wanted: str) -> str:
        """Take a name that nothing in this body has."""
        numbered = (f"{wanted}_{i}" if i > 1 else wanted for i in count(1))
        name = next(name for name in numbered if name not in self.taken)
        self.taken.add(name)
        return name

    def let(self, wanted: str, text: str, remark: str = "", *, is_flag: bool = False) -> str:
        """Add an assignment to a fresh name, and return that name."""
        language, name = self._language, self.fresh(wanted)
        template = language.integer_assignment if is_flag else language.assignment
        self.add(fill(template, name, text), remark)
        return name

    def add(self, line: str, remark: str = "") -> None:
        comment = f"{self._language.comment_mark} {remark}"
        if not remark:
            self.lines.append(line)
        elif len(f"{line}  {comment}") <= _WIDTH:
            self.lines.append(f"{line}  {comment}")
        else:
            self.lines += [comment, line]

    def expressions(self, *roots: Op) -> list[str]:
        """Add the assignments that the roots need, and return an expression for each."""
        if self._sheltered:
            roots = tuple(self._shelter(roots))
        ops = list(walk(*roots, known=self._named))
        uses = Counter(self._shown(op) for op in roots)
        uses.update(self._shown(arg) for op in ops if self._shown(op) is op for arg in op.args)
        for op in ops:
            args = tuple(self._unsheltered[arg] for arg in op.args)
            self._unsheltered[op] = args[1] if op.name == "within" else Op(op.name, args, op.data)
            if op.name == "argument":
                self._give_name(op, self._names[op.data])
            elif self._shown(op) is op:
                self._print(op)
                if self._needs_name(op, uses[op], is_root=op in roots):
                    self._assign(op)
        for root in roots:
            if root not in self._named and (remark := self._remark(root)):
                self.lines.append(f"{self._language.comment_mark} {remark}")
        return [self._printed(root).text for root in roots]

    def expression(self, program: Op) -> str:
        (text,) = self.expressions(program)
        return text

    def variable_for(self, program: Op) -> str:
        """Add the statements that compute the program, and return the name of its value."""
        text = self.expression(program)
        return text if text.isidentifier() else self.let("value", text)

    def conjuncts(self, tests: Iterable[Op]) -> list[str]:
        """An expression for each test, in brackets where it could not be an operand of &."""
        tests, texts = list(tests), []
        for test, text in zip(tests, self.expressions(*tests), strict=True):
            is_loose = self._language.tight_connectives or test.name == "either"
            texts.append(f"({text})" if is_loose and not tested_as_finite(test) else text)
        return texts

    # Which steps get names

    def _shown(self, op: Op) -> Op:
        """The step that is printed for `op`. Where steps have guards, a `within` prints nothing."""
        return captions.bare(op) if self._language.guards_steps else op

    def _printed(self, op: Op) -> Expression:
        return self._expressions[self._shown(op)]

    def _needs_name(self, op: Op, uses: int, *, is_root: bool) -> bool:
        stands_apart = "\n" in self._printed(op).text or (not is_root and bool(self._remark(op)))
        return bool(op.args) and (uses > 1 or stands_apart) and not self._is_trivial(op)

    def _is_trivial(self, op: Op) -> bool:
        """Whether it is as quick to read as a name would be."""
        if not self._language.for_readers:
            return False
        if op.name == "not":
            return True
        if op.name == "both" and all(x in self._named or x.name == "not" for x in op.args):
            return True
        is_short = len(self._printed(op).text.replace(".0", "")) <= _TRIVIAL_LENGTH
        return is_short and (op.name in INFIX or op.name == "negative")

    def _remark(self, op: Op) -> str:
        if self._unsheltered[op] in self._kernel_remarks and op.name != "within":
            return self._kernel_remarks[self._unsheltered[op]]
        if op.name != "where" or self._is_kernel or not self._language.for_readers:
            return ""
        return captions.remark_on(op, lambda step: self._printed(step).text.removesuffix(".0"))

    def _give_name(self, op: Op, name: str) -> None:
        self._named[op] = name
        self._expressions[op] = Expression(name)

    def _assign(self, op: Op) -> None:
        op = self._shown(op)
        if op in self._named or not op.args:
            return
        expression = self._printed(op)
        text = expression.text
        if self._language.guards_steps and (guard := self._shelter.guard(op)):
            form = "{} && {}" if op.name in CONDITIONS - {"either"} else "{} ? {} : 0"
            text = form.format(self._printed(guard).text, expression.as_operand(_COMPARISON))
        in_kernel = None if op.name == "within" else self._kernel_names.get(self._unsheltered[op])
        wanted = in_kernel or captions.name_for(op, self._named)
        self._give_name(op, self.let(wanted, text, self._remark(op), is_flag=op.name in CONDITIONS))

    def _print(self, op: Op) -> None:
        """Print a step, after naming operands that would be repeated or make the line too long."""
        template = self._language.template_for(op) if op.name in CODES else ""
        for position, arg in enumerate(op.args, 1):
            if template.count(f"#{position}") > 1:
                self._assign(arg)
        unnamed = []
        match op:
            case Op(name="polynomial", args=(Op(name="divide", args=(top, x)),)) if top is ONE:
                self._assign(x)  # Horner's rule then divides by it
            case Op(name="polynomial", args=(x,)):
                self._assign(x)
            case _:
                unnamed = sorted(op.args, key=lambda arg: -self._naming_priority(op, arg))
        expression = self._expression(op)
        while unnamed and len(expression.text) > self._language.expression_width:
            self._assign(unnamed.pop(0))
            expression = self._expression(op)
        self._expressions[op] = expression

    def _naming_priority(self, op: Op, operand: Op) -> float:
        """High for a long operand, and higher still for one that has a name in its kernel."""
        priority: float = len(self._printed(operand).text)
        if {op.name, operand.name} <= {"add", "subtract"}:  # part of a sum means nothing alone
            priority /= 2
        if self._unsheltered[operand] in self._kernel_names:
            priority += 100
        return priority

    # One step as an expression

    def _expression(self, op: Op) -> Expression:
        language = self._language
        if op.name == "number":
            value, _ = op.data
            return Expression(language.literal(value), _SIGNED if value < 0 else _ATOM)
        if language.is_finite and (subject := tested_as_finite(op)):
            return Expression(fill(language.is_finite, self._printed(subject).text))
        operands = [self._operand(op, position) for position in range(len(op.args))]
        if op.name == "negative":
            return _negative(op, *operands)
        if op.name in ("both", "either"):
            return _connective(op, operands, language)
        if op.name in INFIX:
            return _infix(op, *operands)
        if op.name == "polynomial":
            return _polynomial(operands[0].text, op.data, language)
        return _call(op, language.template_for(op), operands)

    def _operand(self, op: Op, position: int) -> Expression:
        operand = self._printed(op.args[position])
        if barrier := self._language.barrier(op, position):
            return Expression(f"{barrier}({operand.text})")
        return operand


def _negative(op: Op, operand: Expression) -> Expression:
    (negated,) = op.args
    if negated.name in ("multiply", "divide") and not operand.text.startswith("-"):
        return Expression(f"-{operand.text}", min(operand.binding, _SIGNED))
    return Expression(f"-{operand.as_operand(_POWER)}", _SIGNED)


def _connective(op: Op, operands: Sequence[Expression], language: Language) -> Expression:
    sign, binding = INFIX[op.name]
    takes_comparisons = op.name == "both" and not language.tight_connectives
    sides = []
    for arg, operand in zip(op.args, operands, strict=True):
        is_clear = arg.name == op.name or (takes_comparisons and operand.binding != _EITHER)
        sides.append(operand.as_operand(_COMPARISON if is_clear else _SIGNED))
    return Expression(f" {language.connective(sign)} ".join(sides), binding)


def _infix(op: Op, left: Expression, right: Expression) -> Expression:
    sign, binding = INFIX[op.name]
    if op.name in CONDITIONS and _reads_better_swapped(*op.args):
        sides = right.as_operand(binding + 1), left.as_operand(binding + 1)
        return Expression(f" {sign.replace('<', '>')} ".join(sides), binding)
    return Expression(f"{left.as_operand(binding)} {sign} {right.as_operand(binding + 1)}", binding)


def _reads_better_swapped(left: Op, right: Op) -> bool:
    """Whether a comparison has its constant on the left, as in 0 < x."""

    def has_constant(side: Op) -> bool:
        return any(op.name == "number" for op in (side, *side.args))

    return left.name == "number" or (has_constant(left) and not has_constant(right))


def _call(op: Op, template: str, operands: Sequence[Expression]) -> Expression:
    if "#" not in template:
        return Expression(f"{template}({', '.join(operand.text for operand in operands)})")
    if op.name == "where":
        test, chosen, other = operands
        parts = test.as_operand(_COMPARISON), chosen.as_operand(_COMPARISON), other.text
        return Expression(fill(template, *parts), _CHOICE)
    if not template.endswith((")", "]")):  # an operator, such as ^
        return Expression(fill(template, *(x.as_operand(_ATOM) for x in operands)), _POWER)
    texts = []
    for position, operand in enumerate(operands, 1):
        as_whole_argument = re.findall(rf"[(,] ?#{position}[,)]", template)
        is_always_whole = len(as_whole_argument) == template.count(f"#{position}")
        texts.append(operand.text if is_always_whole else operand.as_operand(_POWER))
    return Expression(fill(template, *texts))


def _polynomial(x: str, coefficients: Sequence[float], language: Language) -> Expression:
    numbers = [language.literal(c) for c in coefficients]
    if not language.for_readers:
        block = ",\n".join(language.indent([number], 2) for number in numbers)
    elif len(numbers) > _MOST_NESTED:
        block = language.indent([textwrap.fill(", ".join(numbers), language.expression_width)])
    else:
        return _horner(x, numbers, language)
    return Expression(fill(language.polynomial_call, x, block, str(len(numbers))))


def _horner(x: str, numbers: Sequence[str], language: Language) -> Expression:
    """`x` is a name, or `1.0 / name`. Until the end, a tilde is a space where no line may break."""
    *lower, nested = numbers
    for number in reversed(lower):
        if " / " in x:
            nested = f"{number}~+ ({nested})/{x.split()[-1]}"
        else:
            nested = f"{number}~+ {x}*({nested})"
    nested = re.sub(r"\(([^()~]+)\)", r"\1", nested)  # a lone number needs no brackets
    text = textwrap.fill(
        nested,
        _WIDTH,
        initial_indent=" " * 16,  # room for the name that it is assigned to
        subsequent_indent=language.indentation,
        break_on_hyphens=False,
    )
    _, binding = INFIX["add"]
    return Expression(text.strip().replace("~", " "), binding)


# Portable kernels as helpers


class TracedKernel(NamedTuple):
    """A portable kernel as a program, with the words of its Python source."""

    parameters: tuple[str, ...]
    program: Op
    description: str
    names: dict[Op, str]  # of its local variables
    remarks: dict[Op, str]  # the comments at the ends of their lines


def helpers(roots: Sequence[Op], language: Language, *, sheltered: bool = True) -> dict[str, str]:
    """The source of each portable kernel that the programs need, after those that it needs."""
    found: dict[str, str] = {}
    for op in walk(*roots):
        if not op.args or op.name in INFIX or op.name in ("negative", "polynomial"):
            continue
        called = re.findall(OWN + r"(\w+)", language.spelling(op.name) or "")
        for name in sorted(set(called) - found.keys()):
            found |= _helper(name, language, sheltered)
    return found


@cache
def _helper(name: str, language: Language, sheltered: bool) -> dict[str, str]:
    """The source of a kernel, after that of the kernels that it needs."""
    kernel = _trace(name, spell_out_abs=language.spells_out_abs)
    names = captions.identifiers(kernel.parameters, language.reserved)
    listing = CodeListing(names, language, kernel=kernel, sheltered=sheltered)
    listing.add(language.returning(listing.expression(kernel.program)))
    definition = language.helper(language.helper_prefix + name, names.values(), listing.lines)
    text = f"{language.comment_mark} {kernel.description}\n{definition}"
    return helpers([kernel.program], language, sheltered=sheltered) | {name: text}


@cache
def _trace(name: str, *, spell_out_abs: bool) -> TracedKernel:
    """Run a kernel's Python on `Op` arguments, with each function that it calls making an `Op`."""
    kernel = next(vars(module)[name] for module in kernels.PORTABLE if name in vars(module))
    frames: list[FrameType] = []  # the first is the kernel's own, which has its local variables

    def record_call(function: str, *args: Op | float) -> Op:
        frames.append(inspect.currentframe().f_back)  # type: ignore[union-attr, arg-type]
        return call(function, *args)

    scope = {
        key: partial(record_call, key) if callable(value) else value
        for key, value in kernel.__globals__.items()
        if not key.startswith("__")
    }
    scope["polynomial"] = _without_padding
    if spell_out_abs:
        scope["abs"] = lambda x: where(x < 0, -x, x)
    parameters = tuple(inspect.signature(kernel).parameters)
    program = FunctionType(kernel.__code__, scope)(*map(argument, parameters))

    variables = frames[0].f_locals if frames else {}
    steps = {word: value for word, value in variables.items() if isinstance(value, Op)}
    names = {op: word for word, op in steps.items()}
    steps["return"] = program
    commented = re.findall(r"^ +(\w+) .*  # (.*)$", inspect.getsource(kernel), re.MULTILINE)
    remarks = {steps[first_word]: remark for first_word, remark in commented}
    return TracedKernel(parameters, program, kernel.__doc__ or name, names, remarks)


def _without_padding(x: Op, coefficients: tuple[float, ...]) -> Op:
    """The polynomial without its highest coefficients that are zero."""
    degree = max(k for k, c in enumerate(coefficients) if c)
    return polynomial(x, coefficients[: degree + 1])
