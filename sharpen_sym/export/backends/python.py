"""Python: with NumPy and SciPy for users, and with our kernels for Numba.

`Python` prints the source that users export, `PythonSyntax` is what it shares with JAX, and
`Kernel` prints the functions that Numba compiles. The class attributes are templates, in which `#1`
is the first part; `Language` lists the parts of each. A *formula* works element by element on
arrays. A *model* works at one point, and may sum over data or have a gradient. A *driver* is a
script that calls the exported source on test cases.
"""

import keyword
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from sharpen_sym.export.backends.captions import identifiers
from sharpen_sym.export.backends.functions import Body, Routine, Signature
from sharpen_sym.export.backends.language import Cases, Floats, Language, run_command
from sharpen_sym.export.backends.statements import CodeListing, statements
from sharpen_sym.export.ir.graph import Op, code_of

_CALLED_BY_HELPERS = frozenset(
    """
    any enumerate getattr hasattr isinstance list map sorted sum tuple type TypeError
    NotImplementedError
    """.split()  # noqa: SIM905
)
_CHECK_PLAIN = """\
# Refuses what an array of floats would misread.
def _check_plain(*args):
    parts = list(args)
    for x in parts:
        if isinstance(x, (list, tuple)):
            parts += [part for part in x if type(part) is not float]
        elif np.ma.is_masked(x) or np.asarray(x).dtype.kind not in "biufO":
            raise TypeError("arguments must be real numbers, with none masked")
        elif getattr(x, "dtype", type(x)) not in (float, np.float32):
            if np.any(abs(np.asarray(x, float)) >= 2**53):
                raise ValueError("a number of 2^53 or more may lose digits: pass it as a float")
    labels = [x.axes for x in parts if hasattr(x, "iloc")]  # of pandas, and then of xarray
    labels += [[x.dims, *x.indexes.values()] for x in parts if hasattr(x, "isel") and x.ndim]
    if any([*map(list, axes)] != [*map(list, labels[0])] for axes in labels[1:]):
        raise ValueError("the arguments have different labels: align them first")"""

_MAIN = """\
import numpy
from exported import *
given = numpy.fromfile("given")
def put(values):
    with open("values", "ab") as file:
        numpy.asarray(values, float).tofile(file)
"""
# `calls` lists functions, each with the number of its results.
_CASE_BY_CASE = """\
rest = iter(given)
def take(is_vector):
    return numpy.array([next(rest) for _ in range(int(next(rest)))] if is_vector else next(rest))
for _ in range({count}):
    args = [take(is_vector) for is_vector in {vectors}]
    for function, size in calls:
        try:
            put(numpy.broadcast_to(function(*args), size))
        except ValueError as failure:
            assert str(failure).startswith("no value here"), failure
            put([numpy.nan] * size)
"""


class PythonSyntax(Language):
    """What Python and JAX share. They differ in how a function checks its domain."""

    reserved = frozenset([*keyword.kwlist, "abs", "float", "np", "special", "fn", "ValueError"])
    helper_prefix = "_"
    numpy = "np"  # the name of the module for arrays

    infinity = "np.inf"
    nan = "np.nan"
    false = "False"
    true = "True"
    is_finite = "np.isfinite(#1)"
    is_nan = "np.isnan(#1)"
    negation = "not #1"
    choice = "#2 if #1 else #3"
    polynomial_call = "np.polynomial.polynomial.polyval(#1, [\n#2])"
    primitives = {
        "loose_sum": "#1 + np.sum(#2)",
        "larger": "np.max(#2)",
        "highest": "np.argmax(#1)",
    }

    comment_mark = "#"
    indentation = "    "
    assignment = integer_assignment = reassignment = "#1 = #2"
    zeros = "#1 = np.zeros(#2)"
    table = "#1 = np.array([\n#2])"
    for_loop = "for #1 in range(#2):\n#3"
    while_loop = "while #1:\n#2"
    vector_sum = "np.sum(#1)"
    return_one = "return #1"
    return_several = "return (#1)"
    public_function = helper_of_one = helper_of_several = "def #1(#2):\n#3"
    gap = "\n\n\n"

    on_vectors = True
    tight_connectives = True
    unpacks_results = True

    main_settings = ""  # statements that run before the source is imported
    environment: Mapping[str, str] = {}  # variables for the process that runs it

    def built_in_functions(self) -> frozenset[str]:
        return _CALLED_BY_HELPERS

    def prologue(self, signature: Signature) -> list[str]:
        numpy, lines = self.numpy, []
        for length, vectors in signature.vectors.items():
            listed = ", ".join(vectors)
            if len(vectors) > 1:
                lines.append(f"{listed} = {numpy}.stack([{listed}]).astype(float)")
            else:
                lines.append(f"{listed} = {numpy}.asarray({listed}, float)")
            lines.append(f"({length},) = {vectors[0]}.shape")
        if scalars := signature.scalars:
            floats = ", ".join(f"{numpy}.float64({x}).reshape(())" for x in scalars)
            lines.append(f"{', '.join(scalars)} = {floats}")
        return lines

    def array(self, values: Sequence[str]) -> str:
        return f"{self.numpy}.array([{', '.join(values)}])"

    def case_by_case(self, signature: Signature, count: int, calls: Sequence[str]) -> str:
        """A driver that makes the calls on each case. Each is the text of (function, size)."""
        vectors = [signature.is_vector(x) for x in signature.arguments]
        loop = _CASE_BY_CASE.format(count=count, vectors=vectors)
        return f"calls = [{', '.join(calls)}]\n{loop}"

    def run_in(self, folder: Path, tool: str, source: str, driver: str) -> None:
        (folder / "exported.py").write_text(source, "utf-8")
        (folder / "main.py").write_text(self.main_settings + _MAIN + driver, "utf-8")
        run_command([tool, "main.py"], folder, PYTHONSAFEPATH="", **self.environment)


class Python(PythonSyntax):
    """Unless `checks`, a formula checks nothing, and gives NaN at a point with no value."""

    name = "python"
    title = "Python"
    public_function = '@np.errstate(all="ignore")\ndef #1(#2):\n#3'
    usage = "Raises ValueError outside the domain."
    imports = {"": "import numpy as np", "special.": "from scipy import special"}
    support = {"_check_plain(": _CHECK_PLAIN}
    raises_for_arrays = True

    def __init__(self, *, checks: bool = True) -> None:
        self._checks = checks

    def guard(self, tests: Sequence[str], reason: str) -> str:
        head = self.fold(f"if not np.all({self.all_of(tests)}):")
        return f'{head}\n    raise ValueError("no value here: it {reason}")'

    def write_formula(self, routine: Routine, signature: Signature, listing: CodeListing) -> None:
        listed, point = signature.listed, listing.fresh("point")
        broadcast = f"{point} = np.array(np.broadcast_arrays({listed}), dtype=float)"
        if not signature.arguments:
            listing.add(broadcast)
        else:
            if self._checks:
                listing.add(f"_check_plain({listed})")
            targets = listed if len(signature.arguments) > 1 else f"{listed},"
            listing.add(f"{targets} = {broadcast}")
        missing = listing.let("missing", f"np.isnan({point}).any(axis=0)")
        value = listing.variable_for(routine.program)
        if self._checks:
            tests = listing.conjuncts(routine.limits.values())
            tests += [f"np.isfinite({point}).all(axis=0)", f"~np.isnan({value})"]
            listing.add(self.guard([f"{missing} | {self.all_of(tests)}"], routine.requirement))
        listing.add(f"return np.where({missing}, np.nan, {value})[()]")

    def prologue(self, signature: Signature) -> list[str]:
        lines = super().prologue(signature)
        if signature.arguments:
            lines.append(f"if np.isnan(np.hstack([{signature.listed}])).any():\n    return np.nan")
        return lines

    def model(self, signature: Signature, value: Body, gradient: Body | None) -> list[str]:
        groups = [*signature.vectors.values(), signature.scalars]  # each pairs element by element
        checks = [f"_check_plain({', '.join(group)})" for group in groups if group]
        lines = [*value.lines, f"return float({value.values[0]})"]
        if signature.arguments and not signature.vectors:  # the checks must see the arrays whole
            at_point = f"_{signature.name}_at_point"
            inner = self.helper(at_point, signature.arguments, lines)
            lines = [
                f"@np.vectorize(otypes=[float])\n{inner}\n",
                f"return {at_point}({signature.listed})",
            ]
        texts = [self.function(signature, checks + lines)]
        if gradient:
            lines = [*checks, *gradient.lines, f"return {self.array(gradient.values)}"]
            function = self.function(signature, lines, signature.gradient_name)
            texts.append(f"{self.gradient_comment(signature)}\n{function}")
        return texts

    def find_tool(self) -> str | None:
        return sys.executable

    def driver(self, signature: Signature, count: int) -> str:
        calls = [f"({signature.name}, 1)"]
        if signature.wrt:
            calls.append(f"({signature.gradient_name}, {len(signature.wrt)})")
        return self.case_by_case(signature, count, calls)

    def run(self, source: str, signatures: Sequence[Signature], cases: Cases) -> list[Floats]:
        """Formulas run in this process, on all cases at once."""
        if not all(signature.elementwise for signature in signatures):
            return super().run(source, signatures, cases)
        scope: dict[str, Any] = {}
        exec(source, scope)
        columns = np.asarray(cases).T
        values = [scope[signature.name](*columns) for signature in signatures]
        return [np.full(len(cases), value)[:, None] for value in values]


PYTHON = Python()
UNCHECKED_PYTHON = Python(checks=False)  # for the runtime, which checks the arguments itself


# The Python that Numba compiles: functions of floats, which call `runtime.kernels` as `fn`.


class Kernel(Python):
    """Only its expressions are used. No user can export to it, so it is not in `LANGUAGES`."""

    name = "kernel"
    title = "The runtime"
    infinity = "fn.inf"
    nan = "fn.nan"
    is_finite = ""
    polynomial_call = "fn.polynomial(\n    #1,\n    (\n#2,\n    ),\n)"
    for_readers = False
    expression_width = 74

    def spelling(self, function: str) -> str | None:
        kernel = code_of(function).kernel
        return kernel if kernel in (None, "abs") else f"fn.{kernel}"


KERNEL = Kernel()


def kernel_source(name: str, arguments: Sequence[str], program: Op) -> str:
    """The source of a function of floats, for `runtime.driver.Compiled`."""
    names = identifiers(arguments, KERNEL.reserved)
    lines, (value,) = statements([program], names, KERNEL)
    head = signature(name, [f"{x}: float" for x in names.values()], "float")
    return f"{head}\n{KERNEL.indent([*lines, f'return {value}'])}"


def signature(name: str, parameters: Sequence[str], result: str) -> str:
    """The `def` line of a typed function, broken as ruff would break it."""
    line = f"def {name}({', '.join(parameters)}) -> {result}:"
    spread = "".join(f"    {parameter},\n" for parameter in parameters)
    return line if len(line) <= 100 else f"def {name}(\n{spread}) -> {result}:"
