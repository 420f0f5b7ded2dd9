"""The table of languages: how each spells what all of them have."""

import math
import re
import textwrap
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from sharpen_sym.catalog.row import OWN
from sharpen_sym.errors import InputError
from sharpen_sym.export.backends import reserved
from sharpen_sym.export.ir.instructions import code_of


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
    finite: str = ""  # a number
    assignment: str = "#1 = #2"  # name, value
    flag: str = "#1 = #2"  # name, condition
    helper: str = "def #1(#2):\n#3"  # name, parameters, body
    parameter: str = "#1"
    result: str = "return #1"
    comment: str = "#"
    indent: str = "    "
    reserved: frozenset[str] = reserved.PYTHON
    on_vectors: bool = True  # if not, a choice runs only one branch, and & is &&
    differentiates: bool = False
    flushes: bool = False  # subnormal numbers to zero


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
    polynomial="np.polynomial.polynomial.polyval(#1, [\n#2])",
    own="_",
    finite="np.isfinite(#1)",
)
JAX = Language(
    "jax",
    "JAX",
    "jnp.inf",
    "jnp.nan",
    polynomial="jnp.polyval(x=#1, p=jnp.array([\n#2])[::-1])",
    own="_",
    finite="jnp.isfinite(#1)",
    reserved=reserved.JAX,
    differentiates=True,
    flushes=True,
)
C = Language(
    "c",
    "C",
    "INFINITY",
    "NAN",
    polynomial="ss_polynomial(#1, #3, (const double[]){\n#2})",
    own="ss_",
    finite="isfinite(#1)",
    assignment="double #1 = #2;",
    flag="int #1 = #2;",
    helper="static double #1(#2) {\n#3\n}",
    parameter="double #1",
    result="return #1;",
    comment="//",
    reserved=reserved.C,
    on_vectors=False,
)
STAN = replace(
    C,
    column="stan",
    title="Stan",
    infinity="positive_infinity()",
    nan="not_a_number()",
    polynomial="ss_polynomial(#1, {\n#2})",
    finite="",
    assignment="real #1 = #2;",
    helper="real #1(#2) {\n#3\n}",
    parameter="real #1",
    indent="  ",
    reserved=reserved.STAN,
    differentiates=True,
)
R = Language(
    "r",
    "R",
    "Inf",
    "NaN",
    polynomial=".polynomial(#1, c(\n#2))",
    own=".",
    finite="is.finite(#1)",
    assignment="#1 <- #2",
    flag="#1 <- #2",
    helper="#1 <- function(#2) {\n#3\n}",
    result="#1",
    indent="  ",
    reserved=reserved.R,
)
LANGUAGES = {language.column: language for language in (PYTHON, C, R, JAX, STAN)}


def language_named(name: str) -> Language:
    if name.lower() not in LANGUAGES:
        raise InputError(f"cannot export to {name!r}: the languages are {', '.join(LANGUAGES)}")
    return LANGUAGES[name.lower()]


def fill(template: str, *parts: str) -> str:
    return re.sub(r"#(\d)", lambda match: parts[int(match[1]) - 1], template)


def indented(lines: Iterable[str], language: Language, depth: int = 1) -> str:
    return textwrap.indent("\n".join(lines), language.indent * depth)


def literal(value: float, language: Language) -> str:
    if math.isfinite(value):
        text = repr(value).replace("e+", "e")
        if text.endswith("00000.0") and language is not KERNEL:
            text = np.format_float_scientific(value, trim="-", exp_digits=1).replace("e+", "e")
        return text.removesuffix(".0") if language is R else text
    return language.nan if math.isnan(value) else "-" * (value < 0) + language.infinity


def template_of(name: str, language: Language) -> str:
    template: str | None = getattr(code_of(name), language.column)
    if template is None:
        raise Lacking(f"{language.title} has no {name}")
    if language is KERNEL and template != "abs":
        return language.own + template
    return template.replace(OWN, language.own)
