"""Integrals, series, limits, derivatives and roots with known values."""

import pytest
import sympy as sp
from flint import ctx, fmpq

from sharpen_sym.expr.to_sympy import read_formula
from sharpen_sym.numerics.breakpoints import landmarks
from sharpen_sym.numerics.evaluate import evaluate
from sharpen_sym.numerics.values import Divergent, Point, Unsettled, ball
from sharpen_sym.symbolic.nodes import Root

x = sp.Symbol("x")


def value(expr):
    with ctx.workprec(80):
        return ball(evaluate(read_formula(expr) if isinstance(expr, str) else expr, Point({})))


@pytest.mark.parametrize(
    "text",
    [
        "integral(1/sqrt(x(1 - x)), x, 0, 1) = pi",
        "integral(exp(-(x - 10^6)^2), x, -oo, oo) = sqrt(pi)",
        "integral(abs(x - 1), x, 3, 0) = -5/2",
        "sum(1/k^2, k, 1, oo) = pi^2/6",
        "sum((-1)^k/k, k, 1, oo) = -ln(2)",
        "sum(k, k, 5, 2) + product(k, k, 5, 2) = 1",
        "limit((1 + 1/x)^x, x, oo) = e",
        "limit(abs(x)/x, x, 0, -1) = -1",
    ],
)
def test_a_narrow_ball_holds_the_value(text):
    found, known = map(value, read_formula(text).args)
    assert found.overlaps(known) and found.rad() < 1e-10


@pytest.mark.parametrize(
    ("text", "sign"),
    [("integral(-1/x, x, 0, 1)", -1), ("sum(1/k, k, 1, oo)", 1), ("limit(1/x, x, 0)", 0)],
)
def test_a_divergence_has_its_sign(text, sign):
    with pytest.raises(Divergent) as failure:
        value(text)
    assert failure.value.sign == sign


@pytest.mark.parametrize("term", ["1/k", "1/(10^9 + 1 - k)"])
def test_a_vast_sum_is_bounded(term):
    found = value(f"sum({term}, k, 1, 10^9)")
    assert found.contains(value("ln(10^9) + EulerGamma")) and found.rad() < 1


def test_a_vast_sum_needs_all_its_terms():
    with pytest.raises(Unsettled):
        value("sum(sqrt(700001 - k), k, 1, 10^6)")


def test_a_root_is_enclosed_only_if_it_is_alone():
    assert value(Root(x**2 - 2, (x, 0, sp.oo))).overlaps(value("sqrt(2)"))
    with pytest.raises(Unsettled, match="several"):
        value(Root(x**2 - 2, (x, -sp.oo, sp.oo)))


def test_landmarks_are_kinks_poles_and_peaks():
    found = landmarks(read_formula("abs(x - 1) + 1/(x + 2) + exp(-(3x - 1)^2)"), "x", Point({}))
    assert found == [fmpq(-2), fmpq(1, 3), fmpq(1)]
