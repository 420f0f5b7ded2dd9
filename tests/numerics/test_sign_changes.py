"""A root that is not shown to be the only one proves nothing."""

import math

import pytest
import sympy as sp

from sharpen_sym import numeric, verify
from sharpen_sym.expr.to_sympy import read_formula

pytestmark = pytest.mark.slow

CLUSTER = "(x - 2)*(x - 2.001)*(x - 2.002)"


@pytest.mark.parametrize(
    "claim",
    [
        f"root({CLUSTER} = 0, x, 0, 10) < 2.0005",
        f"root({CLUSTER} = 0, x, 0, 10) > 3",
        "root(x^3 - 3.03x^2 + 3.0602x - 1.0302 = 0, x) < 2",
        "root((x - 1)*((x - 5)^2 - 10^-6) = 0, x, 0, 10) < 2",
        "root(x*(x^2 - a/200) = 0, x) < 1 + a^2",
        "root((x - a)*(x - a - 0.01)*(x - a - 0.02) = 0, x) < a + 1",
    ],
)
def test_several_roots_decide_nothing(claim):
    verdict = verify(claim)
    assert verdict.status == "undecided"
    assert "several" in verdict.reason


@pytest.mark.parametrize(
    ("claim", "status"),
    [
        ("root(cos(x) = x, x, 0, 10) < 0.74", "proved"),
        (f"root({CLUSTER} = 1, x, 0, 10) > 3", "proved"),
        ("root(cos(x) = x, x, 0, 10) > 0.74", "refuted"),
        ("root((x - 1)*(x - 10^400)*(x - 10^401) = 0, x, 0, oo) < 2", "tested"),
    ],
)
def test_a_proof_needs_bounds_on_the_whole_range(claim, status):
    assert verify(claim).status == status


def test_lambdify_gives_none_of_several_roots():
    solved = sp.lambdify(sp.Symbol("y"), read_formula(f"root({CLUSTER} = y, x, 0, 10)"))
    assert math.isnan(solved(0))
    assert solved(1) == pytest.approx(3.001, abs=1e-6)


@pytest.mark.parametrize(
    ("equation", "assume"),
    [
        (f"{CLUSTER} = y", []),
        ("(x - y)*(x - y - 0.001)*(x - y - 0.002) = 0", ["0 < y < 5"]),
        ("x + 1.001*sin(x) = y", ["0 < y < 7"]),
    ],
)
def test_numeric_refuses_an_equation_with_close_roots(equation, assume):
    with pytest.raises(ValueError, match="leave one root"):
        numeric(f"root({equation}, x, 0, 10)", ["y"], assume)


def test_numeric_takes_a_single_root_beside_a_turning_point():
    assert numeric("root(x*exp(x) = y, x)", ["y"], ["y > 0"])(math.e) == pytest.approx(1)
