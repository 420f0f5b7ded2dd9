import pytest
from flint import acb, arb

from sharpen_sym.expr.to_sympy import read_formula
from sharpen_sym.numerics import boxes, intervals
from sharpen_sym.numerics.ranges import Unbounded, over_ranges
from sharpen_sym.numerics.values import Point


def bounded(text, using):
    return over_ranges(read_formula(text), "x", Point({}), using)


@pytest.mark.parametrize(
    ("text", "ends", "hull"),
    [
        ("x^2", (-1, 2), (0, 4)),
        ("1/x", (2.0**-200, 2.0**200), (2.0**-200, 2.0**200)),
        ("cases((5, x > 1), (x, otherwise))", (0, 2), (0, 5)),
        ("cases((5, x > 3), (x, otherwise))", (0, 2), (0, 2)),
    ],
)
def test_an_interval_is_the_range(text, ends, hull):
    assert [*map(float, bounded(text, intervals)(tuple(map(arb, ends))))] == [*hull]


def test_a_bessel_function_is_bounded_by_its_ends_only_where_it_is_monotone():
    ends = (arb(0.125), arb(4))
    rising = bounded("besseli(1, x)", intervals)(ends)
    assert [*map(float, rising)] == pytest.approx([float(x.bessel_i(1)) for x in ends])
    ends = (arb(0.75), arb(0.8))  # I(-1/2, x) is least at 0.7717
    low, _ = bounded("besseli(-1/2, x)", intervals)(ends)
    assert low <= arb(0.7717).bessel_i(-0.5)


def test_a_pole_has_no_bound():
    with pytest.raises(Unbounded):
        bounded("1/x", intervals)((arb(-1), arb(1)))


@pytest.mark.parametrize("text", ["1/x", "sqrt(x)", "ln(x)", "abs(x)"])
def test_a_box_is_bounded_only_where_the_function_is_analytic(text):
    assert bounded(text, boxes)(acb(arb(3, 1), arb(0, 1))).is_finite()
    with pytest.raises(Unbounded):
        bounded(text, boxes)(acb(arb(0, 1), arb(0, 1)))
