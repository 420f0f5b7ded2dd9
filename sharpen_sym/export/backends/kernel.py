"""The Python that Numba compiles: functions of floats, which call `runtime.kernels` as `fn`."""

from collections.abc import Sequence

from sharpen_sym.export.backends.captions import identifiers
from sharpen_sym.export.backends.python import Python
from sharpen_sym.export.backends.statements import statements
from sharpen_sym.export.ir.graph import Op
from sharpen_sym.export.ir.instructions import code_of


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
