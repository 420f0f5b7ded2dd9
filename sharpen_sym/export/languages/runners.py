"""Run exported source with its own language's tools."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sharpen_sym.export.languages.statements import PYTHON, C, Language

Floats = NDArray[np.float64]

_C_MAIN = """\
#include <stdio.h>
double {name}({types});
int main(void)
{{
    double x[{count} + 1], value;
    FILE *in = fopen("points", "rb"), *out = fopen("values", "wb");
    for (int i = 0; i < {size} && fread(x, sizeof *x, {count}, in) == {count}; i++) {{
        value = {name}({arguments});
        fwrite(&value, sizeof value, 1, out);
    }}
    return fclose(out);
}}
"""
_R_MAIN = """\
source("exported.R")
.x <- matrix(readBin("points", "double", {size} * {count}), {size}, {count}, byrow = TRUE)
writeBin(do.call({name}, lapply(seq_len({count}), function(i) .x[, i])), "values")
"""
# The name under which source is run, so that it cannot clash with the code that calls it.
ENTRY = "exported"


class NotRun(OSError):
    """The language's tool is missing, or failed."""


def tool(language: Language) -> str | None:
    """The compiler or interpreter, if this machine has one."""
    if language is PYTHON:
        return "python"
    names = [os.environ.get("CC", "cc"), "gcc", "clang"] if language is C else ["Rscript"]
    return next(filter(None, map(shutil.which, names)), None)


def run(source: str, language: Language, points: Floats, name: str = ENTRY) -> Floats:
    """The function's value at each row of `points`."""
    size, count = points.shape
    if language is PYTHON:
        scope: dict[str, Any] = {}
        exec(source, scope)
        return np.broadcast_to(scope[name](*points.T), size)
    if (program := tool(language)) is None:
        raise NotRun(f"{language.title} is not installed.")
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        points.tofile(folder / "points")
        if language is C:
            types = ", ".join(["double"] * count) or "void"
            arguments = ", ".join(f"x[{i}]" for i in range(count))
            main = _C_MAIN.format(
                name=name, size=size, count=count, types=types, arguments=arguments
            )
            files = {"exported.c": source, "main.c": main}
            commands = [
                [program, "-std=c99", "-O2", *files, "-o", "main", "-lm"],
                [str(folder / "main")],
            ]
        else:
            files = {
                "exported.R": source,
                "main.R": _R_MAIN.format(name=name, size=size, count=count),
            }
            commands = [[program, "--vanilla", "--default-packages=stats", "main.R"]]
        for file, text in files.items():
            (folder / file).write_text(text, encoding="utf-8")
        for command in commands:
            _execute(command, folder)
        return np.fromfile(folder / "values")


def _execute(command: list[str], folder: Path) -> None:
    name = Path(command[0]).name
    try:
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    except OSError as failure:
        raise NotRun(f"{name} could not start: {failure.strerror}") from None
    if done.returncode:
        said = " ".join(done.stderr.split())[:300]
        raise NotRun(f"{name} failed with status {done.returncode}. {said}".strip())
