"""Run exported source with its own language's tools."""

import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sharpen_sym.export.backends.dialects import JAX, PYTHON, STAN, C, Language, R
from sharpen_sym.export.backends.differentiable import Entry

Floats = NDArray[np.float64]

# For each language, what comes before a driver. It holds the source, reads the doubles into
# `given`, and defines `put`, which hands back doubles.
_PYTHON_START = """\
import numpy
from exported import *
given = numpy.fromfile("given")
def put(values):
    with open("values", "ab") as file:
        numpy.asarray(values, float).tofile(file)
"""
_C_START = """\
#include <stdio.h>
#include "exported.{suffix}"
static double given[{size} + 1];
static FILE *ss_values;
static void put(double value) {{ fwrite(&value, sizeof value, 1, ss_values); }}
static void ss_drive(void) {{
{driver}
}}
int main(void) {{
    if (fread(given, sizeof *given, {size}, fopen("given", "rb")) != {size}) return 1;
    ss_values = fopen("values", "wb");
    ss_drive();
    return fclose(ss_values);
}}
"""
_R_START = """\
source("exported.R")
given <- readBin("given", "double", file.size("given") / 8)
.values <- file("values", "wb")
put <- function(values) { writeBin(as.double(values), .values); flush(.values) }
"""
# Drivers that put a function's value at each of `size` points of `count` arguments.
_AT_POINTS = {
    C: "for (double *x = given, i = 0; i < {size}; i++, x += {count}) put({name}({arguments}));",
    STAN: "for (double *x = given, i = 0; i < {size}; i++, x += {count})\n"
    "    try {{ put({name}({arguments})); }} catch (const std::domain_error&) {{ put(NAN); }}",
    R: "put(do.call({name}, lapply(seq_len({count}), function(i) matrix(given, {count})[i, ])))",
    JAX: "put(jax.jit({name})(*given.reshape({size}, {count}).T))",
}
# The same for derivatives. jax.hessian is jacfwd of the gradient.
_JAX_DERIVATIVES = """\
def derivatives(*x):
    found = []
    for entry in {entries}:
        function = jax.grad({name}, entry[0])
        found.append((jax.jacfwd(function, entry[1]) if entry[1:] else function)(*x))
    return found
put(jax.jit(jax.vmap(derivatives))(*given.reshape({size}, {count}).T))"""
_STAN_DERIVATIVE = """\
for (double *at = given, i = 0; i < {size}; i++, at += {count}) {{
    std::vector<stan::math::var> x(at, at + {count});
    try {{
        exported_model_namespace::{name}({arguments}, nullptr).grad();
        put(x[{place}].adj());
    }} catch (const std::domain_error&) {{ put(NAN); }}
    stan::math::recover_memory();
}}"""
# The name under which source is run, so that it cannot clash with the code that calls it.
ENTRY = "exported"
_LONGEST = 600  # seconds, against a hang: XLA can take hours to compile a long program


class NotRun(OSError):
    """The language's tool is missing, or failed."""


def tool(language: Language) -> str | None:
    """The compiler or interpreter, if this machine has one."""
    if language in (PYTHON, JAX):
        return sys.executable if language is PYTHON or find_spec("jax") else None
    if language is STAN:
        folder = os.environ.get("CMDSTAN")
        return shutil.which("stanc", path=Path(folder, "bin").absolute()) if folder else None
    names = [os.environ.get("CC", "cc"), "gcc", "clang"] if language is C else ["Rscript"]
    return next(filter(None, map(shutil.which, names)), None)


def require(language: Language) -> str:
    """`tool`, or else `NotRun`."""
    if (program := tool(language)) is not None:
        return program
    if language is STAN:
        raise NotRun("CMDSTAN does not name a folder of CmdStan.")
    raise NotRun(f"{language.title} is not installed.")


def run(source: str, language: Language, points: Floats, name: str = ENTRY) -> Floats:
    """The function's value at each row of `points`."""
    return np.asarray(run_each(source, language, points, {name: []})[0])


def run_each(
    source: str, language: Language, points: Floats, wanted: Mapping[str, Sequence[Entry]]
) -> Floats:
    """From one build, for each function: a row of values, and a row for each derivative wanted."""
    size, count = points.shape
    if language is PYTHON:
        scope: dict[str, Any] = {}
        exec(source, scope)
        return np.array([np.broadcast_to(scope[name](*points.T), size) for name in wanted])
    arguments, calls = ", ".join(f"x[{i}]" for i in range(count)), []
    for name, entries in wanted.items():
        words = {"name": name, "size": size, "count": count, "arguments": arguments}
        calls.append(_AT_POINTS[language].format(**words))
        if language is STAN:
            calls += [_STAN_DERIVATIVE.format(place=place, **words) for (place,) in entries]
        elif entries:
            calls.append(_JAX_DERIVATIVES.format(entries=entries, **words))
    return drive(source, language, "\n".join(calls), points).reshape(-1, size)


def drive(source: str, language: Language, driver: str, given: Floats) -> Floats:
    """Run the statements of `driver` after `source`, and return all that they `put`.

    They find the doubles in the flat array `given`. For Stan they are C++.
    """
    program = require(language)
    with tempfile.TemporaryDirectory() as temporary:
        folder, built = Path(temporary), str(Path(temporary, "main"))
        np.asarray(given, float).tofile(folder / "given")
        (folder / "values").touch()

        def write(**files: str) -> None:
            for name, text in files.items():
                (folder / name.replace("_", ".")).write_text(text, encoding="utf-8")

        if language is R:
            write(exported_R=source, main_R=_R_START + driver)
            _execute([program, "--vanilla", "--default-packages=stats", "main.R"], folder)
        elif language in (PYTHON, JAX):
            setting = 'import jax\njax.config.update("jax_enable_x64", True)\n' * (language is JAX)
            write(exported_py=source, main_py=setting + _PYTHON_START + driver)
            _execute([program, "main.py"], folder, JAX_PLATFORMS="cpu", PYTHONSAFEPATH="")
        elif language is C:
            main = _C_START.format(suffix="c", size=given.size, driver=driver)
            write(exported_c=source, main_c=main)
            _execute([program, "-std=c99", "-O2", "main.c", "-o", built, "-lm"], folder)
        else:
            main = _C_START.format(suffix="hpp", size=given.size, driver=driver)
            write(exported_stan=source, main_cpp=main)
            _execute([program, "--standalone-functions", "exported.stan"], folder)
            _compile_stan(Path(program).parent.parent, folder / "main.cpp", built)
        if language in (C, STAN):
            _execute([built], folder)
        return np.fromfile(folder / "values")


def _compile_stan(cmdstan: Path, main: Path, built: str) -> None:
    """With CmdStan's own compiler and flags, but not optimised, which would take minutes."""
    asked = [f"print-{name}" for name in ("CXX", "CXXFLAGS", "CPPFLAGS", "LDFLAGS", "LDLIBS")]
    said = _execute(["make", "-s", *asked, "print-LDFLAGS_TBB", "print-LDLIBS_TBB"], cmdstan)
    lines = [line.partition(" =") for line in said.splitlines()]
    compiler, *flags = (shlex.split(value) for _, found, value in lines if found)
    options = [word for words in flags for word in words]
    # Conda's TBB needs Conda's C++ library, which it finds when it runs.
    options += ["-Wl,--allow-shlib-undefined"] * (sys.platform == "linux")
    _execute([*compiler, str(main), *options, "-O0", "-w", "-o", built], cmdstan)


def _execute(command: list[str], folder: Path, **variables: str) -> str:
    name = Path(command[0]).name
    try:
        done = subprocess.run(
            command,
            cwd=folder,
            env=os.environ | variables,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=_LONGEST,
        )
    except subprocess.TimeoutExpired:
        raise NotRun(f"{name} was stopped after {_LONGEST} seconds.") from None
    except OSError as failure:
        raise NotRun(f"{name} could not start: {failure.strerror}") from None
    if done.returncode:
        # Python names the cause last, and compilers first.
        said = (
            done.stderr.strip().rpartition("\n")[2] if "Traceback" in done.stderr else done.stderr
        )
        raise NotRun(
            f"{name} failed with status {done.returncode}. {' '.join(said.split())[:300]}".strip()
        )
    return done.stdout
