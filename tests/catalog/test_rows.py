"""Each row's domain, value and bounds agree with its enclosure, whatever the arguments."""

import inspect
from contextlib import suppress

import pytest
import sympy as sp
from flint import acb, arb, ctx
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from sharpen_sym.catalog.functions import ROWS, needs
from sharpen_sym.expr.to_sympy import read_formula
from sharpen_sym.numerics import boxes, intervals
from sharpen_sym.numerics.evaluate import evaluate, holds
from sharpen_sym.numerics.mpmath_values import mpmath_agrees
from sharpen_sym.numerics.ranges import Unbounded, over_ranges
from sharpen_sym.numerics.values import NoValue, Point, Undefined, ball
from sharpen_sym.symbolic import written

pytestmark = pytest.mark.slow

numbers = st.sampled_from([sp.Rational(k, q) for q in (1, 2, 4) for k in range(-3 * q, 3 * q + 1)])
ROWS_OF_NUMBERS = [row for row in ROWS.values() if row.head is not sp.hyper]
every_row = pytest.mark.parametrize("row", ROWS_OF_NUMBERS, ids=lambda row: row.name)
few = settings(max_examples=settings().max_examples // 4)
x = sp.Symbol("x")


def arguments(row):
    if isinstance(row.head.nargs, sp.FiniteSet):
        counts = [int(count) for count in row.head.nargs]
    else:
        counts = [len(inspect.signature(row.enclose).parameters) + 1]
    if row.head is sp.KroneckerDelta:
        counts = [2]
    return st.sampled_from(counts).flatmap(lambda n: st.lists(numbers, min_size=n, max_size=n))


def value(call):
    try:
        with ctx.workprec(200):
            return ball(evaluate(call, Point({})))
    except NoValue as failure:
        return failure


@every_row
@few
@given(data=st.data())
def test_there_is_a_value_wherever_the_row_says_so(row, data):
    call = written.build(row.head, data.draw(arguments(row)))
    if all(holds(condition, Point({})) for condition in needs(call)):
        assert type(value(call)) is arb, call


@given(st.sampled_from(ROWS_OF_NUMBERS), st.data())
def test_mpmath_raises_no_false_alarm(row, data):
    call = written.build(row.head, data.draw(arguments(row)))
    assume(type(found := value(call)) is arb)
    assert mpmath_agrees(call, found) is not False, call


@pytest.mark.parametrize(
    "text",
    [
        "besselj(1/2, -1)",
        "polylog(2, 2)",
        "zeta(2, 0)",
        "rf(-1/2, 1/2)",
        "ff(-1, 1/2)",
        "(1/2)!!",
        "binomial(-1, 1/2)",
        "expint(1/2, 0)",
        "betainc(1, 0, 0, 1)",
    ],
)
def test_outside_its_domain_a_function_certainly_has_no_value(text):
    assert isinstance(value(read_formula(text)), Undefined)


@every_row
@few
@given(data=st.data())
def test_a_bound_on_a_range_holds_at_its_points(row, data):
    args = data.draw(arguments(row))
    place, width = data.draw(st.integers(0, len(args) - 1)), data.draw(st.sampled_from([1 / 64, 2]))
    call = written.build(row.head, [x if i == place else arg for i, arg in enumerate(args)])
    low = arb(float(args[place]))
    bounds = []
    with suppress(Unbounded):
        found = over_ranges(call, "x", Point({}), intervals)((low, low + width))
        bounds.append(intervals.as_ball(found))
    with suppress(Unbounded):
        box = acb(low.union(low + width), arb(0, width))
        bounds.append(over_ranges(call, "x", Point({}), boxes)(box).real)
    for share in (0, sp.Rational(1, 4), sp.Rational(1, 2), 1):
        found = value(written.substitute(call, {x: args[place] + share * sp.Rational(width)}))
        assert isinstance(found, NoValue) or all(b.overlaps(found) for b in bounds), (call, low)
