"""Whole commands, each in a fresh process, with the peak memory of their largest process."""

import os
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


def run(args, environment):
    start = time.perf_counter()
    process = subprocess.Popen(args, stdout=subprocess.DEVNULL, env=environment)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = status
    assert status == 0, args
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def python(code):
    return [sys.executable, "-c", code]


def rows():
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        environment = os.environ | {"SHARPEN_SYM_CACHE": str(folder / "cache")}
        for count in (10, 100, 1000):
            steps = (STEP.format(k, 2 * k, k * k) for k in range(2, 2 + count // 2))
            (folder / f"{count}.md").write_text("".join(steps))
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
                "`verify`, one integral",
                [*COMMAND, "verify", "integral(x exp(-x), x, 0, oo) = 1"],
                "a SymPy script",
                by_sympy,
            ),
            ("`check`, the bundled derivations", [*COMMAND, "check"]),
            *(
                (f"`check`, a paper of {n} steps", [*COMMAND, "check", folder / f"{n}.md"])
                for n in (10, 100, 1000)
            ),
            (
                "`render`, the bundled derivations to LaTeX",
                [*COMMAND, "render", "-o", folder / "all.tex"],
            ),
            (
                "`export`, softplus to C",
                [*COMMAND, "export", "log(1 + exp(x))", "--to", "c", "-o", folder / "f.c"],
            ),
        ]
        for task, args, *rival in tasks:
            seconds, megabytes = run(args, environment)
            theirs = rival and run(python(rival[1]), environment)[0]
            yield f"{task} ({megabytes:.0f} MB)", seconds, rival and rival[0], theirs
