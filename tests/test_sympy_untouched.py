"""Other code finds SymPy as it was."""

import subprocess
import sys

import pytest

pytestmark = pytest.mark.slow

SCRIPT = """
import sys
import sympy as sp
from sympy.core.evalf import evalf

def classes():
    found = (each for each in vars(sp).values() if isinstance(each, type))
    table = sys.modules[evalf.__module__].evalf_table
    members = {kind: dict(vars(kind), _count=0) for kind in found}  # Dummy counts its instances.
    return members, dict(table)

def results():
    x, t, k = sp.symbols("x t k")
    y = sp.IndexedBase("y")
    total = sp.Sum(y[k] / k**2, (k, 1, 3))
    return [
        sp.srepr(sp.Function("f")(x + t, x + t).diff(t, 2).func),
        sp.Function("f")(x + t, x + t).diff(t, 2).count_ops(),
        sp.pycode(sp.erfcinv(x), strict=False),
        sp.erfcinv(0.5).evalf(),
        total.subs(y[k], 1),
        sp.Sum(x / k**2, (k, 1, sp.oo)).evalf(subs={x: 2}),
    ]

before = results()
untouched = classes()
from sharpen_sym import Derivation, numeric, stats, verify
assert classes() == untouched
d = Derivation("In use")
d.define("first", d.data("y")[1] + stats.normal.quantile(0.1))
sp.core.cache.clear_cache()
assert results() == before, results()
"""


def test_importing_and_using_us_changes_nothing_in_sympy():
    run = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
