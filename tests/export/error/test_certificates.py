"""Places that random points miss. The values are from mpmath at 60 digits, or are exact."""

import io
import math
import sys
from concurrent.futures import ThreadPoolExecutor

import mpmath as mp
import numpy as np
import pytest
from flint import ctx

from sharpen_sym import numeric
from sharpen_sym.export.backends import language_named
from sharpen_sym.export.error import worst_point
from sharpen_sym.export.error.space import Space
from sharpen_sym.export.error.truth import Reference
from sharpen_sym.export.ir import forms
from sharpen_sym.export.ir.graph import argument, where
from sharpen_sym.export.ir.lowering import lower
from sharpen_sym.expr.domains import read_domain
from sharpen_sym.expr.to_sympy import read_formula
from sharpen_sym.symbolic.definition import unfold

pytestmark = pytest.mark.slow

RIGHT = {
    "near a constant": (
        "Phi(x - 500) - Phi(x - 501)",
        "",
        [509],
        lambda: mp.ncdf(-8) - mp.ncdf(-9),
    ),
    "a sum that overflows": ("2*a*b/(a + b)", "a > 0; b > 0", [1e308, 1e308], lambda: 1e308),
    "a round number": ("log(1 - exp(-(x - 100)^2))", "", [105], lambda: mp.log1p(-mp.exp(-25))),
    "a share rounded up": ("ceil(0.07*n)", "n positive integer", [100], lambda: 7),
    "a huge share": (
        "ceil(0.07*n)",
        "n positive integer",
        [2.568133049807311e307],
        lambda: 1.7976931348651177e306,
    ),
    "a whole logarithm": ("floor(log(n)/log(10))", "n positive integer", [1000], lambda: 3),
    "poles that cancel": ("rf(x, 2)", "-50 <= x <= 50", [-49], lambda: 2352),
    "a tie": ("sin(a - b)/(a - b)", "0 < a < 1; 0 < b < 1", [0.3, 0.3], lambda: 1),
    "a gap off 0 and 1": ("sin(x - 7)/(x - 7)", "2 < x < 9", [7], lambda: 1),
    "the end of a narrowed domain": ("x*log(x)", "", [0], lambda: 0),
    "a log density at its mean": (
        "ln(gamma_pdf(y, a, 1))",
        "2 <= y <= 10^16; 2 <= a <= 10^16",
        [1e15, 1e15],
        lambda: (10**15 - 1) * mp.log(10**15) - 10**15 - mp.loggamma(10**15),
    ),
}


@pytest.mark.parametrize("name", RIGHT)
def test_right_value(name):
    formula, assume, point, wanted = RIGHT[name]
    function = numeric(formula, None, assume.split("; ") if assume else [])
    with mp.workdps(60):
        assert math.isclose(function(*point), wanted(), rel_tol=1e-13)


@pytest.mark.parametrize(("formula", "point"), [("1/(x - 3)", 3), ("gamma(x)", -2)])
def test_a_point_with_no_value_raises(formula, point):
    function = numeric(formula, ["x"], ["-5 < x < 5"])
    with pytest.raises(ValueError, match=rf"no value at x = {point}.0 \(at index 1\)"):
        function([0.5, point])
    points = np.array([[point]], float)
    with pytest.raises(ValueError, match="no value"):
        language_named("python").evaluate(function.source("python"), "f", points)
    assert np.isnan(language_named("c").evaluate(function.source("c"), "f", points))


def worst_error(formula, assume, spoil=lambda program: program):
    expr = unfold(read_formula(formula))
    space = Space(sorted(s.name for s in expr.free_symbols), read_domain(assume))
    program = spoil(written := lower(forms.from_expression(expr)))
    probe = worst_point.hunted(
        program, None, written, Reference(expr, space), 16, np.random.default_rng(0)
    )
    return probe.errors(program).max()


def test_the_hunt_finds_the_ridge_of_a_log_density():
    formula = "a*log(7*y/a) - 7*y + a - 30"
    assert worst_error(formula, ["1 < a < 10^15", "1 < y < 10^15"]) > 1e6


def test_the_hunt_finds_a_threshold_that_is_slightly_wrong():
    x = argument("x")
    assert worst_error("sin(x)", ["x > 0"]) < 2
    assert worst_error("sin(x)", ["x > 0"], lambda sine: where(x < 2.3e-7, x, sine)) > 16


def test_builds_in_threads_leave_the_precision_alone():
    before = ctx.prec
    with ThreadPoolExecutor(3) as pool:
        functions = list(pool.map(numeric, [f"x + {k}" for k in range(1, 4)]))
    assert [function(1) for function in functions] == [2, 3, 4]
    assert ctx.prec == before


@pytest.mark.parametrize("terminal", [True, False])
def test_progress_shows_only_on_a_terminal(monkeypatch, terminal):
    class Stream(io.StringIO):
        def isatty(self):
            return terminal

    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys, "stderr", stream := Stream())
    numeric("x + 1", name="next")
    assert ("next: round 1" in stream.getvalue()) == terminal
