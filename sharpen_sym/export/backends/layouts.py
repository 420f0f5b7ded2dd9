"""Whole functions and files in each language, and the functions that the runtime compiles."""

import re
import textwrap
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from sharpen_sym.export.backends import description, differentiable, inputs, reserved
from sharpen_sym.export.backends.captions import identifiers
from sharpen_sym.export.backends.dialects import (
    JAX,
    KERNEL,
    PYTHON,
    STAN,
    C,
    Language,
    R,
    fill,
    indented,
)
from sharpen_sym.export.backends.differentiable import Entry
from sharpen_sym.export.backends.statements import (
    CodeListing,
    helpers,
    statements,
    tested_as_finite,
)
from sharpen_sym.export.ir.graph import Op

_C_POLYNOMIAL = """\
// The lowest power comes first.
static double ss_polynomial(double x, int count, const double *terms) {
    return count == 1 ? terms[0] : terms[0] + x * ss_polynomial(x, count - 1, terms + 1);
}"""
_STAN_POLYNOMIAL = """\
// The lowest power comes first.
real ss_polynomial(real x, array[] real terms) {
  real total = 0;
  for (term in reverse(terms)) total = total * x + term;
  return total;
}"""
_R_POLYNOMIAL = """\
# The lowest power comes first.
.polynomial <- function(x, terms) Reduce(function(total, term) total * x + term, rev(terms))"""
_R_WHERE = """\
# As ifelse, but a comparison with NaN is false, and the test is recycled too.
.where <- function(test, a, b) ifelse(rep_len(test %in% TRUE, length(test + a + b)), a, b)\
"""
# What a file needs if its code holds these words.
_IMPORTS = {
    PYTHON: {"": "import numpy as np", "special.": "from scipy import special"},
    JAX: {
        "": "import jax\nimport jax.numpy as jnp",
        "rounded(": "from jax.lax import optimization_barrier as rounded  # or XLA would regroup",
    },
    C: {"": "#include <math.h>", "size_t ": "#include <stddef.h>"},
}
_SUPPORT = {
    C: {"ss_polynomial(": _C_POLYNOMIAL},
    PYTHON: inputs.SUPPORT[PYTHON],
    JAX: inputs.SUPPORT[JAX] | differentiable.SUPPORT[JAX],
    STAN: {"ss_polynomial(": _STAN_POLYNOMIAL} | differentiable.SUPPORT[STAN],
    R: {".polynomial(": _R_POLYNOMIAL, ".where(": _R_WHERE} | inputs.SUPPORT[R],
}
_OPENINGS = {
    PYTHON: "Raises ValueError outside the domain.",
    C: "NaN outside the domain. Use -std=c99 or -ffp-contract=off, never -ffast-math.",
    R: "Base R, vectorised. NaN outside the domain; NA stays NA.",
    JAX: "NaN outside the domain. Needs 64-bit floats: enable x64.",
    STAN: "Rejects outside the domain.",
}
NEEDS_X64 = """\
if not jax.config.jax_enable_x64:
    raise RuntimeError('this needs 64-bit floats: jax.config.update("jax_enable_x64", True)')"""


@dataclass(frozen=True)
class Routine:
    """A program with its name, its arguments, and the conditions of its domain by their text.

    JAX and Stan take their derivatives from `derivatives`, or if that is None from the program
    itself; with `in_range`, only where the arguments are of moderate size.
    """

    name: str
    arguments: tuple[str, ...]
    program: Op
    needs: Mapping[str, Op]
    derivatives: Mapping[Entry, Op] | None = None
    in_range: bool = False

    @property
    def limits(self) -> dict[str, Op]:
        """The needs, but for those that an argument be finite."""
        return {
            text: test
            for text, test in self.needs.items()
            if not ((subject := tested_as_finite(test)) and subject.name == "argument")
        }

    @property
    def demand(self) -> str:
        return demand([*self.limits, "finite arguments"])


def demand(needs: Iterable[str]) -> str:
    """For the message of an error, inside double quotes."""
    listed = ", ".join(needs).replace(" to be an ", " ").replace(" to be ", " ")
    return " ".join(description.wrapped([f"needs {listed}"], 10_000))


class Printed(NamedTuple):
    """The text of a function, and the programs and texts that it needs beside it in its file."""

    text: str
    roots: Sequence[Op]
    support: Sequence[str] = ()


def function_names(names: Iterable[str], language: Language) -> dict[str, str]:
    names = list(names)
    taken = language.reserved | reserved.in_use(language.column)
    if language is STAN:
        taken |= {n for n in identifiers(names, ()).values() if n.endswith(reserved.STAN_ENDINGS)}
    return identifiers(names, taken)


def file_source(
    routines: Sequence[tuple[Routine, list[str]]], language: Language, *, raising: bool = True
) -> str:
    """One file. Each routine comes with the paragraphs of its header.

    Unless `raising`, Python checks nothing, and gives NaN at a point with no value.
    """
    names = function_names((routine.name for routine, _ in routines), language)
    each = [printed(r, names[r.name], [*names.values()], language, raising) for r, _ in routines]
    return file_of(each, [header for _, header in routines], language)


def file_of(functions: Sequence[Printed], headers: Sequence[list[str]], language: Language) -> str:
    return assembled(
        [(each.text, header) for each, header in zip(functions, headers, strict=True)],
        [op for each in functions for op in each.roots],
        language,
        [*dict.fromkeys(text for each in functions for text in each.support)],
    )


def printed(
    routine: Routine, name: str, others: Sequence[str], language: Language, raising: bool = True
) -> Printed:
    """`others` are the names of the file's functions, which in Stan no variable can have."""
    if routine.derivatives is not None:
        return _with_derivatives(routine, routine.derivatives, name, others, language)
    write: dict[Language, Callable[[Routine, str, CodeListing, list[str]], str]] = {
        PYTHON: partial(_python, raising=raising),
        JAX: _jax,
        C: _c,
        STAN: _stan,
        R: _r,
    }
    taken = set(others) if language is STAN else set()
    args = identifiers(routine.arguments, language.reserved | taken)
    roots = [routine.program, *routine.needs.values()]

    def text(sheltered: bool) -> str:
        listing = CodeListing(args, language, sheltered=sheltered)
        for other in taken:
            listing.fresh(other)
        return write[language](routine, name, listing, [*args.values()])

    ways = [Printed(text(True), roots)]
    if language is JAX:  # it has two ways to keep NaN out of gradients
        bare = helpers(roots, JAX, sheltered=False).values()
        ways.append(Printed(f"@_forwards\n{text(False)}", [], [differentiable.FORWARDS, *bare]))
    return min(ways, key=lambda way: len(file_of([way], [[]], language)))


def assembled(
    functions: Sequence[tuple[str, list[str]]],
    roots: Sequence[Op],
    language: Language,
    more: Sequence[str] = (),
) -> str:
    """A file of finished functions, each with its header, what `roots` need, and `more`."""
    opening = ["Generated by sharpen-sym.", _OPENINGS[language]]
    if len(functions) == 1:  # its certificate goes to the top, ahead of the helpers
        opening, functions = opening + functions[0][1], [(functions[0][0], [])]
    own = [f"{comment(header, language)}\n{text}".lstrip("\n") for text, header in functions]
    support = list(helpers(roots, language).values())
    code = "".join([text for text, _ in functions] + support + [*more])
    imports, extras = (
        [text for word, text in table.get(language, {}).items() if word in code]
        for table in (_IMPORTS, _SUPPORT)
    )
    parts = own + support + extras if language.on_vectors else extras + support + own
    parts[:0] = more
    gap = "\n\n\n" if language in (PYTHON, JAX) else "\n\n"
    body = gap.join(["\n".join(imports)] * bool(imports) + parts)
    if language is STAN:
        body = f"functions {{\n{indented([body], STAN)}\n}}"
    return f"{comment(opening, language)}\n{body}\n"


def comment(paragraphs: Iterable[str], language: Language) -> str:
    lines = description.wrapped(paragraphs, 97)
    return "\n".join(f"{language.comment} {line}".rstrip() for line in lines)


def folded(line: str, language: Language) -> str:
    """A long condition in brackets, broken after its connectives."""
    pieces = re.sub(r"(?<![&|]) ", "\0", line)
    lines = textwrap.wrap(pieces, 96, break_long_words=False, break_on_hyphens=False)
    return f"\n{language.indent * 2}".join(lines).replace("\0", " ")


def conjuncts(needs: Iterable[Op], listing: CodeListing, language: Language) -> list[str]:
    """The needs, as operands of `and`."""
    needs = list(needs)
    loose = ("either",) if language not in (PYTHON, JAX) else {need.name for need in needs}
    return [
        f"({text})" if need.name in loose and not tested_as_finite(need) else text
        for need, text in zip(needs, listing.expressions(*needs), strict=True)
    ]


def _value(program: Op, listing: CodeListing) -> str:
    (value,) = listing.expressions(program)
    return value if value.isidentifier() else listing.let("value", value)


def _python(
    routine: Routine, name: str, listing: CodeListing, args: list[str], raising: bool
) -> str:
    listed, point = ", ".join(args), listing.fresh("point")
    if args and raising:
        listing.add(f"_check_plain({listed})")
    unpacked = f"{listed}{',' * (len(args) == 1)} = " * bool(args)
    listing.add(f"{unpacked}{point} = np.array(np.broadcast_arrays({listed}), dtype=float)")
    missing = listing.let("missing", f"np.isnan({point}).any(axis=0)")
    value = _value(routine.program, listing)
    if raising:
        tests = conjuncts(routine.limits.values(), listing, PYTHON)
        tests += [f"np.isfinite({point}).all(axis=0)", f"~np.isnan({value})"]
        listing.add(folded(f"if not np.all({missing} | {' & '.join(tests)}):", PYTHON))
        listing.add(f'    raise ValueError("no value here: it {routine.demand}")')
    body = [*listing.lines, f"return np.where({missing}, np.nan, {value})[()]"]
    return f'@np.errstate(all="ignore")\ndef {name}({", ".join(args)}):\n{indented(body, PYTHON)}'


def _jax(routine: Routine, name: str, listing: CodeListing, args: list[str]) -> str:
    listed = ", ".join(args)
    listing.lines += jax_opening(args)
    result = _jax_result(routine, listing)
    if routine.in_range:
        result = f"_in_range({result}, {listed})"
    listing.add(folded(f"return {result}", JAX))
    return f"def {name}({listed}):\n{indented(listing.lines, JAX)}"


def jax_opening(args: Sequence[str]) -> list[str]:
    listed = ", ".join(args)
    if len(args) > 1:
        return [NEEDS_X64, f"{listed} = (_as_floats(given) for given in ({listed}))"]
    return [NEEDS_X64, *(f"{x} = _as_floats({x})" for x in args)]


def _jax_result(routine: Routine, listing: CodeListing) -> str:
    """A factor of NaN outside the domain makes the derivatives NaN too."""
    value = _value(routine.program, listing)
    inside = " & ".join(conjuncts(routine.needs.values(), listing, JAX)) or "True"
    return f"{value} * jnp.where({inside}, 1.0, jnp.nan)"


def _with_derivatives(
    routine: Routine,
    derivatives: Mapping[Entry, Op],
    name: str,
    others: Sequence[str],
    language: Language,
) -> Printed:
    """Nothing differentiates these programs, so their branches need no shelter."""
    taken = {*others, *language.reserved}
    spellings = identifiers(routine.arguments, taken)
    args = list(spellings.values())

    def listing() -> CodeListing:
        fresh = CodeListing(spellings, language, sheltered=False)
        fresh.taken |= taken
        return fresh

    write = _jax_with_derivatives if language is JAX else _stan_with_derivatives
    text = write(routine, derivatives, name, listing, args)
    roots = [routine.program, *routine.needs.values(), *derivatives.values()]
    if language is JAX:
        return Printed(text, [], [*helpers(roots, JAX, sheltered=False).values()])
    return Printed(text, roots)


def _jax_with_derivatives(
    routine: Routine,
    derivatives: Mapping[Entry, Op],
    name: str,
    listing: Callable[[], CodeListing],
    args: list[str],
) -> str:
    listed, outer, table = ", ".join(args), listing(), []
    outer.lines += jax_opening(args)
    for entry in [(), *derivatives]:
        inner = listing()
        if entry:
            result = f"jnp.full({args[0]}.shape, {_value(derivatives[entry], inner)}, float)"
        else:
            result = f"jnp.full({args[0]}.shape, {_jax_result(routine, inner)})"
        inner.add(folded(f"return {result}", JAX))
        own = outer.fresh("_".join(["by", *(args[i] for i in entry)]) if entry else "itself")
        outer.add(f"\ndef {own}({listed}):\n{indented(inner.lines, JAX)}")
        table.append(f"{entry}:\0{own}".replace(" ", "\0"))
    lines = textwrap.fill(", ".join(table), 88).replace("\0", " ")
    own = outer.fresh("table")
    outer.add(f"\n{own} = {{\n{indented([lines], JAX)}\n}}")
    outer.add(f"return _differentiable({own})(*jnp.broadcast_arrays({listed}))")
    return f"def {name}({listed}):\n{indented(outer.lines, JAX)}"


def _stan_with_derivatives(
    routine: Routine,
    derivatives: Mapping[Entry, Op],
    name: str,
    listing: Callable[[], CodeListing],
    args: list[str],
) -> str:
    """Stan has no custom derivatives. It gets a linear function with the right value and slopes."""
    parameters, outer, texts = ", ".join(f"real {x}" for x in args), listing(), []

    def helper(word: str, program: Op) -> str:
        """Define it, and give its name, which cannot end as a special function of Stan does."""
        inner, own = listing(), f"ss_{name}_{word}"
        inner.add(fill(STAN.result, *inner.expressions(program)))
        texts.append(fill(STAN.helper, own, parameters, indented(inner.lines, STAN)))
        return own

    _stan_check(routine, name, outer, args)
    constants = [outer.let(f"{x}0", f"ss_constant({x})") for x in args]
    at = ", ".join(constants)
    terms = [f"{helper('value', routine.program)}({at})"]
    for i, (x, constant) in enumerate(zip(args, constants, strict=True)):
        slope = STAN.nan
        if (i,) in derivatives:
            slope = f"{helper(f'slope{i + 1}', derivatives[i,])}({at})"
        terms.append(f"ss_with_slope({x} - {constant}, {slope})")
    outer.add(fill(STAN.result, "\n  + ".join(terms)))
    return "\n\n".join([*texts, fill(STAN.helper, name, parameters, indented(outer.lines, STAN))])


def _c(routine: Routine, name: str, listing: CodeListing, args: list[str]) -> str:
    if tests := conjuncts(routine.needs.values(), listing, C):
        listing.add(folded(f"if (!({' && '.join(tests)})) return NAN;", C))
    listing.add(fill(C.result, *listing.expressions(routine.program)))
    parameters = ", ".join(f"double {x}" for x in args) or "void"
    return f"double {name}({parameters}) {{\n{indented(listing.lines, C)}\n}}"


def _stan_check(routine: Routine, name: str, listing: CodeListing, args: list[str]) -> None:
    # Zero times an infinity is NaN.
    finite = [f"!is_nan({' * '.join(['0', *args])})"] * bool(args)
    if tests := [*conjuncts(routine.limits.values(), listing, STAN), *finite]:
        listing.add(folded(f"if (!({' && '.join(tests)}))", STAN))
        listing.add(f'  reject("{name} {routine.demand}, but got ", [{", ".join(args)}]);')


def _stan(routine: Routine, name: str, listing: CodeListing, args: list[str]) -> str:
    _stan_check(routine, name, listing, args)
    if routine.in_range:
        result = f"ss_in_range({_value(routine.program, listing)}, [{', '.join(args)}])"
    else:
        (result,) = listing.expressions(routine.program)
    listing.add(fill(STAN.result, result))
    parameters = ", ".join(f"real {x}" for x in args)
    return f"real {name}({parameters}) {{\n{indented(listing.lines, STAN)}\n}}"


def _r(routine: Routine, name: str, listing: CodeListing, args: list[str]) -> str:
    listed = ", ".join(args)
    if args:
        listing.add(f".check_plain({listed})")
    blank = listing.let("blank", " * ".join(["0", *args]), "keeps names, dimensions and NA")
    if len(args) > 1:
        check = f"all(lengths(list({listed})) %in% c(1, length({blank})))"
        listing.add(f'stopifnot("lengths must be equal, or 1" = {check})')
    if args:
        listing.add("; ".join(f"{x} <- as.double({x})" for x in args))
    value = _value(routine.program, listing)
    if tests := conjuncts(routine.limits.values(), listing, R):
        value = f".where({' & '.join(tests)}, {value}, NaN)"
    listing.add(folded(f"{blank} + ifelse(is.na({blank}), 0, {value})", R))
    return f"{name} <- function({listed}) suppressWarnings({{\n{indented(listing.lines, R)}\n}})"


def kernel_source(name: str, arguments: Sequence[str], program: Op) -> str:
    """A function of floats for `runtime.driver.Compiled`. It calls the kernels as `fn`."""
    names = identifiers(arguments, KERNEL.reserved)
    lines, (value,) = statements([program], names, KERNEL)
    head = signature(name, [f"{x}: float" for x in names.values()], "float")
    return f"{head}\n{indented([*lines, f'return {value}'], KERNEL)}"


def signature(name: str, parameters: Sequence[str], result: str) -> str:
    line = f"def {name}({', '.join(parameters)}) -> {result}:"
    spread = "".join(f"    {parameter},\n" for parameter in parameters)
    return line if len(line) <= 100 else f"def {name}(\n{spread}) -> {result}:"
