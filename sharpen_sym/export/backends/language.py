"""The base class of the languages: how exported functions are printed as source, and run.

A subclass sets the attributes, most of which are templates, and writes the abstract methods. In a
template, `#1`, `#2` and `#3` stand for the parts that its comment lists. c.py is the shortest
example. Code outside a language's own file never asks which language it has, only what it can do.

A formula is printed by `formula` and a model by `model`, both from `function`, `guard` and
`returning`. Either goes into a `file`, and is called by `run`.

A *formula* works element by element; a *model* works at one point, and may sum over vectors of
data. A *program* is a graph of operations (`Op`), each a *step*. A *row* is a function's entry in
the catalogue, with its spelling in each language. A *kernel* is our own code for a function,
printed as a helper. A *certificate* is the measured error of the source. A *driver* is code that
calls the source on *cases*, each of which is one set of arguments.

For example, C has `assignment = "double #1 = #2;"`, so `assign("y", "x")` gives `double y = x;`.
"""

import math
import os
import re
import subprocess
import tempfile
import textwrap
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sharpen_sym.catalog.row import OWN
from sharpen_sym.errors import InputError
from sharpen_sym.export.backends import captions
from sharpen_sym.export.backends.captions import identifiers
from sharpen_sym.export.backends.functions import Body, Printed, Routine, Signature
from sharpen_sym.export.backends.statements import CodeListing, fill, helpers
from sharpen_sym.export.ir.graph import Op, code_of

Floats = NDArray[np.float64]
Cases = Floats | Sequence[Sequence[Any]]  # for each call, a number or a vector for each argument

# The name under which source is run, so that it cannot clash with the code that calls it.
RUN_NAME = "exported"
_TIMEOUT = 600  # seconds, against a hang: XLA can take hours to compile a long program


class Lacking(InputError):
    """A language has no code for a function."""


class NotRun(OSError):
    """The language's tool is missing, or failed."""


class Language(ABC):
    """How one language spells expressions, statements, functions and files, and runs them."""

    name: str  # in `LANGUAGES`, and in the `code` of a function's row
    title: str  # in messages

    # Functions of the catalogue. The first spelling found counts: that in `spellings`, the row's
    # for this language, the row's for the language `spelt_like`, and the row's default.
    spellings: Mapping[str, str | None] = {}
    spelt_like = ""

    # Names
    reserved: frozenset[str]  # which no variable or function can have
    helper_prefix: str  # of the names of our own helpers

    # Expressions
    infinity: str
    nan: str
    false: str
    true: str
    is_finite: str  # a number. If empty, its size is compared with infinity
    is_nan: str  # a number
    negation: str  # a condition
    choice: str  # a condition on scalars, the value if it holds, the value if not
    scalar_comparison = ""  # a comparison, where one with NaN would not be false by itself
    polynomial_call: str  # the point, the coefficients, their number
    primitives: Mapping[str, str]  # of `runtime.primitives`; in a loop of vectors if `on_vectors`
    first_index = 0  # of an array

    # Statements
    comment_mark: str
    indentation: str
    assignment: str  # a new name, a float
    integer_assignment: str  # a new name, an integer or a condition
    reassignment: str  # a name that is declared, a value
    zeros: str  # a new name, the size of its array
    table: str  # a new name, the numbers of its array, their count
    for_loop: str  # an index from 0, a count, the body
    while_loop: str  # a condition, the body, the names that the body changes
    vector_sum: str  # a vector. Only if `on_vectors`
    return_one: str  # a value
    return_several: str  # values

    # Functions. The templates take a name, the parameters and the body.
    parameter = "#1"  # a name for a float
    public_function: str
    helper_of_one: str  # result
    helper_of_several: str  # results

    # Files. A file gets each of `imports` and `support` whose key occurs in its code.
    usage: str  # a line for the top of each file
    caveats: Sequence[str] = ()  # on what the certificate of a formula covers
    imports: Mapping[str, str] = {}
    support: Mapping[str, str] = {}
    gap = "\n\n"  # between definitions

    # What the language is like
    on_vectors: bool  # Arithmetic takes whole arrays. If not, a choice runs one branch, and & is &&
    defines_first = False  # A function is defined before those that call it
    tight_connectives = False  # & and | bind more tightly than a comparison
    unpacks_results = False  # as in `a, b = f(x)`
    unsigned_lengths = False  # A vector's length must become a float before any arithmetic
    gradient_returns_value = False  # The function for a model's gradient gives the value too
    guards_steps = False  # A step of a branch that is not taken must not run, as it may fail
    flushes = False  # Subnormal numbers count as zero
    raises_for_arrays = False  # One point with no value fails a formula's call on an array
    builds_slowly = False  # One build takes long, however little it holds
    compiles_per_length = False  # Each new length of a vector is compiled again
    for_readers = True  # People read it, so it has remarks, and a short step gets no name
    expression_width = 90  # beyond which an operand gets a name

    # Automatic differentiation
    autodiff: Sequence[str] = ()  # what takes the first derivatives, and what takes the second
    spells_out_abs = False  # Its derivative of abs at 0 is not 1, as the kernels take it to be
    longest_for_hessian = math.inf  # in characters, of a program that it differentiates twice
    longest_derivative: Mapping[int, int] = {}  # in steps, of the program for each order
    without_derivative = ""  # what becomes of a formula's derivative that has no accurate code
    without_model_derivative = ""  # the same for a model

    @property
    def derivative_order(self) -> int:
        """The highest order of its automatic derivatives that is certified; 0 if it has none."""
        return len(self.autodiff)

    @property
    def differentiates(self) -> bool:
        return bool(self.autodiff)

    # Names

    def built_in_functions(self) -> frozenset[str]:
        """The language's own functions. One of ours would mask them, as with t() in R, or clash."""
        return frozenset()

    def function_names(self, names: Iterable[str]) -> dict[str, str]:
        """A safe spelling for the name of each function of a file."""
        return identifiers(names, self.reserved | self.built_in_functions())

    # Expressions

    def spelling(self, function: str) -> str | None:
        """A name or a template, in which `OWN` marks a portable kernel. None if there is none."""
        if function in self.spellings:
            return self.spellings[function]
        return code_of(function).spelling(self.name, self.spelt_like)

    def template(self, function: str) -> str:
        """The name or template by which to call a function. Raises `Lacking` if there is none."""
        if (spelling := self.spelling(function)) is None:
            raise Lacking(f"{self.title} has no {function}")
        return spelling.replace(OWN, self.helper_prefix)

    def template_for(self, op: Op) -> str:
        """The template for one step, which a language may choose by the step's operands."""
        return self.template(op.name)

    def barrier(self, op: Op, position: int) -> str | None:
        """A function to wrap this operand in, if the compiler would otherwise regroup the step."""
        return None

    def literal(self, value: float) -> str:
        if math.isnan(value):
            return self.nan
        if math.isinf(value):
            return self.infinity if value > 0 else f"-{self.infinity}"
        text = repr(value)
        if self.for_readers and text.endswith("00000.0"):
            text = np.format_float_scientific(value, trim="-", exp_digits=1)
        return text.replace("e+", "e")

    def connective(self, sign: str) -> str:
        """The language's spelling of & or |."""
        return sign if self.on_vectors else sign * 2

    def all_of(self, tests: Iterable[str]) -> str:
        return f" {self.connective('&')} ".join(tests)

    def index(self, from_zero: str) -> str:
        """Convert an index such as `k - 1`, which counts from 0, to the language's counting."""
        if not self.first_index:
            return from_zero
        # Counting from 1, "k - 1" becomes "k", "k" becomes "k + 1", and "0" becomes "1".
        match = re.fullmatch(r"(.*?)(?:(?:^| ([-+]) )(\d+))?", from_zero)
        assert match
        stem, sign, digits = match.groups("")
        shift = int(sign + (digits or "0")) + self.first_index
        if not stem or stem.isdigit():
            return str(int(stem or 0) + shift)
        return f"{stem} + {shift}" if shift else stem

    def result_at(self, results: str, position: int) -> str:
        """One of the results that `assign_results` has put under a name."""
        return f"{results}[{position + self.first_index}]"

    # Statements

    def indent(self, lines: Iterable[str], depth: int = 1) -> str:
        return textwrap.indent("\n".join(lines), self.indentation * depth)

    def comment(self, paragraphs: Iterable[str]) -> str:
        lines = captions.wrapped(paragraphs, 97)
        return "\n".join(f"{self.comment_mark} {line}".rstrip() for line in lines)

    def fold(self, line: str) -> str:
        """Break a line with a long condition in brackets after its connectives."""
        unbreakable = re.sub(r"(?<![&|]) ", "\0", line)
        lines = textwrap.wrap(unbreakable, 96, break_long_words=False, break_on_hyphens=False)
        return f"\n{self.indentation * 2}".join(lines).replace("\0", " ")

    def assign(self, name: str, value: str) -> str:
        return fill(self.assignment, name, value)

    def assign_element(self, array: str, index: str, value: str) -> str:
        return fill(self.reassignment, f"{array}[{self.index(index)}]", value)

    def assign_results(self, name: str, count: int, function: str, args: Sequence[str]) -> str:
        """Declare `name`, which holds the results of a helper that has several."""
        return self.assign(name, f"{function}({', '.join(args)})")

    def returning(self, value: str) -> str:
        return fill(self.return_one, value)

    def returning_several(self, values: Sequence[str], *, as_array: bool = False) -> list[str]:
        """With `as_array`, the caller indexes the results as an array, and not by `result_at`."""
        return [fill(self.return_several, self.comma_list(values))]

    def comma_list(self, values: Sequence[str]) -> str:
        """The values on one line, or if that is too long each on its own."""
        if len(listed := ", ".join(values)) <= 80:
            return listed
        return "\n" + self.indent([",\n".join(values)]) + "\n"

    @abstractmethod
    def guard(self, tests: Sequence[str], reason: str) -> str:
        """A statement that gives up unless all the tests hold. `reason` follows the word "it"."""

    def sum_over(
        self, signature: Signature, length: str, lines: list[str], sums: Mapping[str, str]
    ) -> list[str]:
        """Run the lines for each observation, and add up each term of `sums` under its name.

        A language that is not `on_vectors` overrides this with a loop.
        """
        totals = [self.assign(name, fill(self.vector_sum, term)) for name, term in sums.items()]
        return lines + totals

    # Functions

    def parameters(self, signature: Signature) -> list[str]:
        return [fill(self.parameter, x) for x in signature.arguments]

    def define(
        self, template: str, name: str, parameters: Iterable[str], lines: Iterable[str]
    ) -> str:
        return fill(template, name, ", ".join(parameters), self.indent(lines))

    def function(self, signature: Signature, lines: Iterable[str], name: str = "") -> str:
        """A function with the arguments of the signature, and by default with its name."""
        parameters = self.parameters(signature)
        return self.define(self.public_function, name or signature.name, parameters, lines)

    def helper(
        self, name: str, floats: Iterable[str], lines: Iterable[str], *, several: bool = False
    ) -> str:
        """A private function of floats, which has one result or several."""
        template = self.helper_of_several if several else self.helper_of_one
        return self.define(template, name, [fill(self.parameter, x) for x in floats], lines)

    # Formulas

    def formula(self, routine: Routine, name: str, others: Collection[str]) -> Printed:
        """Print a formula under `name`. `others` are the names of all functions of the file."""
        text = self.formula_text(routine, name, CodeListing.of(routine.arguments, self))
        return Printed(text, [*helpers(routine.programs, self).values()])

    def formula_text(self, routine: Routine, name: str, listing: CodeListing) -> str:
        signature = Signature(name, listing.arguments, elementwise=True)
        self.write_formula(routine, signature, listing)
        return self.function(signature, listing.lines)

    def write_formula(self, routine: Routine, signature: Signature, listing: CodeListing) -> None:
        """Add a formula's statements to the listing. A language `on_vectors` overrides this."""
        if tests := listing.conjuncts(routine.needs.values()):
            listing.add(self.guard(tests, routine.requirement))
        listing.add(self.returning(listing.expression(routine.program)))

    # Models

    def prologue(self, signature: Signature) -> list[str]:
        """The first statements of a model, which check its arguments and name their lengths."""
        return []

    @abstractmethod
    def model(self, signature: Signature, value: Body, gradient: Body | None) -> list[str]:
        """The functions for a model's value and gradient, around their statements."""

    def gradient_comment(self, signature: Signature) -> str:
        where = "" if signature.vectors else ", at one point"
        return self.comment([f"The gradient by {', '.join(signature.wrt)}{where}."])

    # The derivatives of models. Only a language with `autodiff` needs these.

    def map_over(
        self, signature: Signature, length: str, lines: list[str], name: str, term: str
    ) -> list[str]:
        """Run the lines for each observation, and keep its term in the vector `name`."""
        return [*lines, self.assign(name, term)]

    def derivatives_guard(self, signature: Signature, tests: Sequence[str], reason: str) -> str:
        """`guard`, in the function of `model_derivatives`."""
        return self.guard(tests, reason)

    def model_derivatives(self, signature: Signature, body: Body) -> str:
        """The private function that gives the signature's derivatives, all of one order."""
        raise NotImplementedError

    def derivatives_comment(self, signature: Signature) -> str:
        first = ", ".join(signature.arguments[i] for i in signature.positions(1))
        second = ", ".join(signature.arguments[i] for i in signature.positions(2))
        text = f"It has first derivatives by {first}" if first else "It has no derivatives"
        if second:
            text += f", and second derivatives by {second}"
        return self.comment([f"{text}."])

    # Files

    def file(self, functions: Sequence[Printed], headers: Sequence[list[str]] = ()) -> str:
        """A whole file. `headers` has the paragraphs of a comment for each function."""
        opening = ["Generated by sharpen-sym.", self.usage]
        texts = [function.text for function in functions]
        preamble = list(dict.fromkeys(text for each in functions for text in each.preamble))
        kernels = list(dict.fromkeys(text for each in functions for text in each.helpers))
        code = "".join(texts + kernels + preamble)
        if len(headers) == 1:  # its certificate goes to the top, ahead of the helpers
            opening += headers[0]
        elif headers:
            pairs = zip(headers, texts, strict=True)
            texts = [f"{self.comment(header)}\n{text}".lstrip("\n") for header, text in pairs]
        imports = "\n".join(line for word, line in self.imports.items() if word in code)
        support = self._support_for(code)
        definitions = support + kernels + texts if self.defines_first else texts + kernels + support
        body = self.gap.join(part for part in [imports, *preamble, *definitions] if part)
        return f"{self.comment(opening)}\n{self.file_body(body)}\n"

    def file_body(self, definitions: str) -> str:
        """The definitions, inside whatever block the language wants around them."""
        return definitions

    def file_of_formulas(self, routines: Sequence[Routine]) -> str:
        """A file of formulas, without certificates."""
        names = self.function_names(routine.name for routine in routines)
        return self.file([self.formula(r, names[r.name], names.values()) for r in routines])

    def _support_for(self, code: str) -> list[str]:
        """The support that the code calls, and the support that this calls in turn."""
        needed: list[str] = []
        while True:
            callers = "".join([code, *needed])
            found = [text for word, text in self.support.items() if word in callers]
            if found == needed:
                return needed
            needed = found

    # Running

    @abstractmethod
    def find_tool(self) -> str | None:
        """The compiler or interpreter, if this machine has one."""

    def missing_tool(self) -> str:
        return f"{self.title} is not installed."

    def require_tool(self) -> str:
        if (tool := self.find_tool()) is None:
            raise NotRun(self.missing_tool())
        return tool

    @abstractmethod
    def driver(self, signature: Signature, count: int) -> str:
        """Statements for `execute` that call a function on `count` cases, as `run` describes.

        `given` holds each argument of each case in turn. A vector is its length, then its numbers.
        """

    @abstractmethod
    def run_in(self, folder: Path, tool: str, source: str, driver: str) -> None:
        """Run the driver after the source. It reads the file `given`, and writes to `values`."""

    def execute(self, source: str, driver: str, given: Floats) -> Floats:
        """Run the statements of `driver` after `source`, and return all that they `put`.

        They find the doubles in the flat array `given`.
        """
        tool = self.require_tool()
        with tempfile.TemporaryDirectory() as temporary:
            folder = Path(temporary)
            np.asarray(given, float).tofile(folder / "given")
            (folder / "values").touch()
            self.run_in(folder, tool, source, driver)
            return np.fromfile(folder / "values")

    def run(self, source: str, signatures: Sequence[Signature], cases: Cases) -> list[Floats]:
        """Call functions of the source, which take the same arguments, in one build.

        Each gets a table with a row for each case: its value, its gradient by `wrt`, and its
        `derivatives`. Of a derivative by a vector, the row has the last element.
        """
        count = len(cases)
        driver = "\n".join(self.driver(signature, count) for signature in signatures)
        values = self.execute(source, driver, _flatten(cases, signatures[0]))
        ends = np.cumsum([count * signature.width for signature in signatures])
        return [part.reshape(count, -1) for part in np.split(values, ends[:-1])]

    def evaluate(self, source: str, name: str, points: Floats) -> Floats:
        """The value of the source's formula `name` at each row of `points`."""
        arguments = [f"x{i}" for i in range(points.shape[1])]
        (table,) = self.run(source, [Signature(name, arguments, elementwise=True)], points)
        return table[:, 0]


def _flatten(cases: Cases, signature: Signature) -> Floats:
    if not signature.vectors:
        return np.asarray(cases, float).ravel()
    numbers = []
    for case in cases:
        for name, value in zip(signature.arguments, case, strict=True):
            numbers += [len(value), *value] if signature.is_vector(name) else [value]
    return np.array(numbers, float)


def read_names(file: str) -> frozenset[str]:
    """The words of a file in this folder."""
    return frozenset(Path(__file__).with_name(file).read_text("ascii").split())


def run_command(command: list[str], folder: Path, **variables: str) -> str:
    """Run a tool with these environment variables, and return its output or raise `NotRun`."""
    name = Path(command[0]).name
    try:
        done = subprocess.run(
            command,
            cwd=folder,
            env=os.environ | variables,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=_TIMEOUT,
        )
    except subprocess.TimeoutExpired:
        raise NotRun(f"{name} was stopped after {_TIMEOUT} seconds.") from None
    except OSError as failure:
        raise NotRun(f"{name} could not start: {failure.strerror}") from None
    if done.returncode:
        cause = done.stderr
        if "Traceback" in cause:  # Python names the cause last, and compilers first
            cause = cause.strip().rpartition("\n")[2]
        cause = " ".join(cause.split())[:300]
        raise NotRun(f"{name} failed with status {done.returncode}. {cause}".strip())
    return done.stdout
