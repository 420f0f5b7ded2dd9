"""A condition speaks of every element of the data, of one of them, or of another symbol."""

import pytest
from flint import fmpq

from sharpen_sym import verify
from sharpen_sym.checking.points.sampling import broken_assumption
from sharpen_sym.expr.domains import read_domain
from sharpen_sym.numerics.values import Point

TOTAL = "sum(y_i, i, 1, n)"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("claim", "assume", "status"),
    [
        (f"{TOTAL} > 0", "y_i > 0", "proved"),
        (f"{TOTAL} > 0", "y_j > 0", "proved"),
        (f"{TOTAL} > 0", "y[k] > 0", "proved"),
        ("sum(y_g, g, 1, G) > 0", "y_g > 0", "proved"),
        (f"{TOTAL} > 0", "y_n > 0", "refuted"),
        (f"{TOTAL} > 0", "y[n] > 0", "refuted"),
        (f"{TOTAL} > 0", "y_1 > 0", "refuted"),
        (f"{TOTAL} = n", "y_c = 1", "refuted"),
        (f"{TOTAL} = floor({TOTAL})", "y_n integer", "refuted"),
        (f"y_n*{TOTAL}^2 >= 0", "y_n > 0", "proved"),
        (f"{TOTAL} >= n*y_n", "y_i >= y_n", "proved"),
        (f"{TOTAL} > n*y_n", "y_i >= y_n", "refuted"),
        (f"{TOTAL} <= n*y_n", "y_1 <= y_i <= y_n", "proved"),
        (f"{TOTAL} <= n*(y_1 + y_n)/2", "y_1 <= y_i <= y_n", "refuted"),
        (f"{TOTAL} >= n*y_m", "y_i >= y_m", "proved"),
        (f"{TOTAL} >= n*(n + 1)/2", "y_j >= j", "tested"),
        (f"{TOTAL} >= n^2", "y_i >= i", "refuted"),
        (f"y_j <= {TOTAL}", "y_i > 0", "tested"),
        (f"sum(y_i, i, 0, n) = y_0 + {TOTAL}", "n >= 1", "tested"),
        ("sum(sum(x_ij, j, 1, m), i, 1, n) > 0", "x_ij > 0", "proved"),
        ("sum(y[t] - y[t - 1], t, 1, T) = y_T - y_0", "T >= 1", "tested"),
        ("sum(b_0 + b_1*y_i, i, 1, n) > 0", "b_j > 0 and y_i > 0", "proved"),
        ("x_1*x_2 > 0", "x_i > 0", "proved"),
        (f"{TOTAL} <= n*y_n", "y[i] <= y[i + 1]", "undecided"),
        (f"{TOTAL} >= n*y_n", "y[i] <= y[i + 1]", "refuted"),
    ],
)
def test_a_condition_reaches_the_elements_that_it_names(claim, assume, status):
    assert verify(claim, assume).status == status


def test_the_witness_meets_a_condition_on_its_last_element():
    point = verify(f"{TOTAL} >= n*y_n", "y_i <= y_n").witness.point
    values = [point[f"y_{k}"] for k in range(1, point["n"] + 1)]
    assert min(values) < max(values) == values[-1]


@pytest.mark.parametrize("claim", [r"y_{(1)} \le y_{(n)}", r"\sum_{i=1}^n y_{(i)} \ge n y_{(1)}"])
def test_order_statistics_are_not_refuted_by_unsorted_data(claim):
    assert verify(claim, latex=True).status == "undecided"


def test_a_point_outside_the_domain_is_no_witness():
    domain = read_domain(["x > 0", "x < c"])
    assert broken_assumption(domain, Point({"x": fmpq(1), "c": fmpq(2)})) is None
    assert str(broken_assumption(domain, Point({"x": fmpq(3), "c": fmpq(2)}))) == "x < c"
