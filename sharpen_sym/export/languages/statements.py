"""Print programs as statements of the four languages: kernel (for Numba), Python, C and R."""

import math
import re
import textwrap
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import count

from sharpen_sym.export.languages import reserved
from sharpen_sym.export.program.graph import Op, walk
from sharpen_sym.export.program.instructions import CODES, CONDITIONS, INFIX, code_of, traced
from sharpen_sym.model.errors import InputError
from sharpen_sym.model.functions.code import OWN

_TIGHTEST, _SIGNED = 9, 5
_LONGEST = 56  # a longer part gets a line of its own
_LINE = 84


class Lacking(InputError):
    """A language has no code for a function."""


@dataclass(frozen=True)
class Language:
    """The defaults are Python's. In a template, `#1`, `#2` and `#3` are what its comment lists."""

    column: str  # of `Code`
    title: str
    infinity: str
    nan: str
    polynomial: str  # point, coefficients, their number
    own: str  # before the name of a portable kernel
    assignment: str = "#1 = #2"  # name, value
    helper: str = "def #1(#2):\n#3"  # name, parameters, body
    parameter: str = "#1"
    result: str = "return #1"
    comment: str = "#"
    indent: str = "    "
    reserved: frozenset[str] = reserved.PYTHON


KERNEL = Language(
    "kernel",
    "The runtime",
    "fn.inf",
    "fn.nan",
    polynomial="fn.polynomial(\n    #1,\n    (\n#2,\n    ),\n)",
    own="fn.",
)
PYTHON = Language(
    "python",
    "Python",
    "np.inf",
    "np.nan",
    polynomial="np.polynomial.polynomial.polyval(#1, (\n#2,\n))",
    own="_",
)
C = Language(
    "c",
    "C",
    "INFINITY",
    "NAN",
    polynomial="ss_polynomial(#1, #3, (const double[]){\n#2\n})",
    own="ss_",
    assignment="const double #1 = #2;",
    helper="static double #1(#2)\n{\n#3\n}",
    parameter="double #1",
    result="return #1;",
    comment="//",
    reserved=reserved.C,
)
R = Language(
    "r",
    "R",
    "Inf",
    "NaN",
    polynomial=".polynomial(#1, c(\n#2\n))",
    own=".",
    assignment="#1 <- #2",
    helper="#1 <- function(#2) {\n#3\n}",
    result="#1",
    indent="  ",
    reserved=reserved.R,
)
LANGUAGES = {language.column: language for language in (PYTHON, C, R)}


def fill(template: str, *parts: str) -> str:
    return re.sub(r"#(\d)", lambda match: parts[int(match[1]) - 1], template)


def identifiers(names: Iterable[str], taken: Iterable[str]) -> dict[str, str]:
    """Distinct ASCII identifiers, as close to the names as is safe."""
    used, found = set(taken), {}
    for name in names:
        spelt = re.sub(r"[\u0391-\u03c9]", _greek, name)
        safe = re.sub(r"\W", "_", spelt, flags=re.ASCII).lstrip("_")
        if not safe[:1].isalpha() or safe.startswith(("ss_", "M_", "FP_")):
            safe = "x" + safe
        while safe in used:
            safe += "_"
        used.add(safe)
        found[name] = safe
    return found


def _greek(letter: re.Match[str]) -> str:
    word = unicodedata.name(letter[0], "x").split()[-1].replace("LAMDA", "LAMBDA")
    return word.lower() if letter[0].islower() else word.title()


def literal(value: float, language: Language) -> str:
    if math.isfinite(value):
        return repr(value).replace("e+", "e")
    return language.nan if math.isnan(value) else "-" * (value < 0) + language.infinity


def template_of(name: str, language: Language) -> str:
    template: str | None = getattr(code_of(name), language.column)
    if template is None:
        raise Lacking(f"{language.title} has no {name}")
    if language is KERNEL and template != "abs":
        return language.own + template
    return template.replace(OWN, language.own)


def statements(
    roots: Sequence[Op], names: Mapping[str, str], language: Language
) -> tuple[list[str], list[str]]:
    """Assignments, then an expression for each root. `names` renames the arguments."""
    ops = list(walk(*roots))
    uses = Counter([*roots, *(arg for op in ops for arg in op.args)])
    fresh = (name for i in count(1) if (name := f"t{i}") not in names.values())
    lines: list[str] = []
    texts: dict[Op, tuple[str, int]] = {}

    def assign(op: Op) -> None:
        name = next(fresh)
        line = fill(language.assignment, name, texts[op][0])
        lines.append(line.replace("const double", "const int") if op.name in CONDITIONS else line)
        texts[op] = name, _TIGHTEST

    for op in ops:
        if op.name == "argument":
            texts[op] = names[op.data], _TIGHTEST
            continue
        if op.name in CODES:
            for place, arg in enumerate(op.args, 1):
                if (
                    template_of(op.name, language).count(f"#{place}") > 1
                    and arg.args
                    and not texts[arg][0].isidentifier()
                ):
                    assign(arg)
        texts[op] = _expression(op, [texts[arg] for arg in op.args], language)
        for arg in sorted(op.args, key=lambda arg: -len(texts[arg][0])):
            if len(texts[op][0]) > _LINE and not texts[arg][0].isidentifier():
                assign(arg)
                texts[op] = _expression(op, [texts[arg] for arg in op.args], language)
        long = len(texts[op][0]) > _LONGEST and op not in roots
        if op.args and (uses[op] > 1 or long or op.name == "polynomial"):
            assign(op)
    return lines, [texts[root][0] for root in roots]


def _expression(op: Op, args: list[tuple[str, int]], language: Language) -> tuple[str, int]:
    """The text of one operation, and how tightly it binds."""

    def operand(index: int, binding: int) -> str:
        text, own = args[index]
        return text if own >= binding else f"({text})"

    if op.name == "number":
        return literal(op.data[0], language), _SIGNED if op.data[0] < 0 else _TIGHTEST
    if op.name == "negative":
        return "-" + operand(0, _TIGHTEST), _SIGNED
    if op.name in INFIX:
        sign, binding = INFIX[op.name]
        if op.name in ("both", "either"):
            sign *= 2 if language is C else 1
            left = operand(0, binding if op.args[0].name == op.name else _SIGNED)
            return f"{left} {sign} {operand(1, _SIGNED)}", binding
        if op.name in CONDITIONS and op.args[0].name == "number":
            return f"{operand(1, 1)} {sign.replace('<', '>')} {operand(0, 1)}", binding
        return f"{operand(0, binding)} {sign} {operand(1, binding + 1)}", binding
    if op.name == "polynomial":
        numbers = [literal(c, language) for c in op.data]
        if language is KERNEL:
            block = ",\n".join(" " * 8 + text for text in numbers)
        else:
            block = textwrap.indent(textwrap.fill(", ".join(numbers), _LINE), language.indent)
        return fill(language.polynomial, args[0][0], block, str(len(numbers))), _TIGHTEST
    template = template_of(op.name, language)
    if "#" not in template:
        return f"{template}({', '.join(text for text, _ in args)})", _TIGHTEST
    binding = 0 if op.name == "where" else _SIGNED
    return fill(template, *(operand(i, binding) for i in range(len(args)))), _TIGHTEST


def indented(lines: Iterable[str], language: Language, depth: int = 1) -> str:
    return textwrap.indent("\n".join(lines), language.indent * depth)


def helpers(roots: Sequence[Op], language: Language) -> dict[str, str]:
    """The source of each portable kernel that the programs need, after those that it needs."""
    found: dict[str, str] = {}
    for op in walk(*roots):
        if not op.args or op.name in INFIX or op.name in ("negative", "polynomial"):
            continue
        template = getattr(code_of(op.name), language.column) or ""
        for name in set(re.findall(OWN + r"(\w+)", template)) - found.keys():
            parameters, program, description = traced(name)
            lines, (value,) = statements([program], {p: p for p in parameters}, language)
            definition = fill(
                language.helper,
                language.own + name,
                ", ".join(fill(language.parameter, p) for p in parameters),
                indented([*lines, fill(language.result, value)], language),
            )
            found |= helpers([program], language)
            found[name] = f"{language.comment} {description}\n{definition}"
    return found
