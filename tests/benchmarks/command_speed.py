"""Whole commands, each in a fresh process, with the peak memory of their largest process."""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

COMMAND = [sys.executable, "-m", "sharpen_sym"]
STEP = (
    "Let $a_{0} > 0$. Then\n$$ (a + {0})^2 = a^2 + {1} a + {2} $$\n$$ \\int_0^\\infty "
    "e^{{-{0} x}} dx = \\frac{{1}}{{{0}}} $$\n\n"
)
DERIVATION = """from sympy import exp, log
from sharpen_sym import Derivation
d = Derivation("Softplus")
x = d.symbol("x")
d.claim("log(1 + exp(x)) > 0")
d.export("softplus", log(1 + exp(x)))
"""


def run(args, environment):
    start = time.perf_counter()
    process = subprocess.Popen(args, stdout=subprocess.DEVNULL, env=environment)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = status
    assert status == 0, args
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def rechecks(paper, environment, edits):
    """The seconds from each save to its report, under `check --watch`."""
    args = [*COMMAND, "check", "--watch", "--all", paper]
    streams = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    with subprocess.Popen(args, env=environment, text=True, **streams) as process:
        reports = (line for line in process.stderr if "Watching" in line)
        try:
            next(reports)
            for old, new in edits:
                time.sleep(0.2)
                paper.write_text(paper.read_text().replace(old, new, 1))
                start = time.perf_counter()
                next(reports)
                yield time.perf_counter() - start
        finally:
            process.terminate()


def python(code):
    return [sys.executable, "-c", code]


def rows():
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        environment = os.environ | {"SHARPEN_SYM_CACHE": str(folder / "cache")}
        for count in (10, 100, 1000):
            steps = (STEP.format(k, 2 * k, k * k) for k in range(2, 2 + count // 2))
            (folder / f"{count}.md").write_text("".join(steps))
        (derivation := folder / "softplus.py").write_text(DERIVATION)
        first = "from sharpen_sym import evidence; import numpy; evidence.bayes_factor({})"
        large = "numpy.linspace(1e-9, 1, 10**7)"
        by_scipy = (
            "import numpy; from scipy import special; z = numpy.maximum(-special.ndtri({}/2), "
            "1); z*z*numpy.exp((1 - z*z)/2)"
        )
        by_sympy = (
            "from sympy import *; x = Symbol('x', positive=True); "
            "simplify(Integral(x*exp(-x), (x, 0, oo)).doit() - 1)"
        )
        tasks = [
            (
                "`import sharpen_sym`",
                python("import sharpen_sym"),
                "`import sympy`",
                "import sympy",
            ),
            ("`--help`", [*COMMAND, "--help"]),
            (
                "First `bayes_factor`, one value, cold cache",
                python(first.format(0.01)),
                "SciPy",
                by_scipy.format(0.01),
            ),
            (
                "The same, 10⁷ values, cold cache",
                python(first.format(large)),
                "SciPy",
                by_scipy.format(large),
            ),
            ("The same, warm cache", python(first.format(large)), "SciPy", by_scipy.format(large)),
            (
                "The same, one value, warm cache",
                python(first.format(0.01)),
                "SciPy",
                by_scipy.format(0.01),
            ),
            (
                "`verify`, one integral",
                [*COMMAND, "verify", "integral(x exp(-x), x, 0, oo) = 1"],
                "a SymPy script",
                by_sympy,
            ),
            ("`check`, the bundled derivations, cold cache", [*COMMAND, "check"]),
            ("The same, warm cache", [*COMMAND, "check"]),
            *(
                (f"`check`, a paper of {n} steps", [*COMMAND, "check", folder / f"{n}.md"])
                for n in (10, 100, 1000)
            ),
            (
                "`render`, the bundled derivations to LaTeX, warm cache",
                [*COMMAND, "render", "-o", folder / "all.tex"],
            ),
            *(
                (
                    f"`render`, {what} to HTML, {state} cache",
                    [*COMMAND, "render", *paths, "-o", folder / "out.html"],
                )
                for what, paths in (("the bundled derivations", []), ("one export", [derivation]))
                for state in ("cold", "warm")
            ),
            (
                "`export`, softplus to C",
                [*COMMAND, "export", "log(1 + exp(x))", "--to", "c", "-o", folder / "f.c"],
            ),
        ]
        for task, args, *rival in tasks:
            if task.endswith("cold cache"):
                shutil.rmtree(folder / "cache", ignore_errors=True)
            seconds, megabytes = run(args, environment)
            theirs = rival and run(python(rival[1]), environment)[0]
            yield f"{task} ({megabytes:.0f} MB)", seconds, rival and rival[0], theirs
        # Each edit plants a fault, and moves all the lines after it.
        edits = [(f"+ {k * k} $$", f"+ {k * k + 1} $$\n") for k in (3, 12, 25, 38, 50)]
        seconds = statistics.median(rechecks(folder / "100.md", environment, edits))
        yield "`check --watch`, the paper of 100 steps, after one edit", seconds, [], []
