import pytest
from flint import arb, fmpq

from sharpen_sym.expr.to_sympy import read_formula
from sharpen_sym.numerics import work
from sharpen_sym.numerics.arithmetic import Offset
from sharpen_sym.numerics.evaluate import evaluate, function_of, holds
from sharpen_sym.numerics.values import Divergent, NoValue, Point, Undefined, ball
from sharpen_sym.symbolic.definition import unfold

THIRD = Point({"x": fmpq(1, 3)})


def test_rationals_stay_exact():
    assert evaluate(read_formula("(x + 1)^2/x + (9 x^2)^(1/2)"), THIRD) == fmpq(19, 3)


@pytest.mark.parametrize("text", ["0/(3x - 1)", "0 ln(-x)", "(-x)^(1/3)", "gamma(-3x)"])
def test_a_part_without_a_value_is_never_cancelled(text):
    with pytest.raises(Undefined):
        evaluate(read_formula(text), THIRD)


def test_a_divergence_keeps_its_sign():
    with pytest.raises(Divergent) as failure:
        evaluate(read_formula("1 + (x - 1) oo"), THIRD)
    assert failure.value.sign == -1


def test_a_condition_is_open_if_the_balls_overlap():
    texts = ["x < 1/2", "x > 1/2", "exp(ln(x)) >= x"]
    assert [holds(read_formula(text), THIRD) for text in texts] == [True, False, None]


def test_work_is_the_same_each_time_and_has_a_limit():
    expr, spent = read_formula("sum(exp(x/k), k, 1, 50)"), [work.spent()]
    for _ in range(2):
        evaluate(expr, THIRD)
        spent.append(work.spent())
    assert spent[2] - spent[1] == spent[1] - spent[0] > 0
    with pytest.raises(work.OutOfWork), work.allowance(1e-4):
        evaluate(expr, THIRD)


@pytest.mark.parametrize(
    "text",
    [
        "x^t + t^x + t^-2 + sqrt(t) + (t + x)^2 (t + x)",
        "gamma_pdf(t, x) + max(t, x, 1/2) + besselk(x, t^2)",
        "cases((ln(-x), t > 1), (1/t, sqrt(t) < 1), (x, otherwise))",
        "sum(t^k, k, 0, 3) hyper([x], [2], t)",
    ],
)
def test_a_curve_has_the_values_of_its_expression(text):
    curve = function_of(expr := unfold(read_formula(text)), "t", THIRD)
    for t in (fmpq(-1, 2), fmpq(0), fmpq(1, 4), fmpq(2)):
        found = [ball(curve(each)) for each in (t, arb(t), Offset(t, arb(0)))]
        try:
            value = ball(evaluate(expr, THIRD.where("t", t)))
        except NoValue:
            assert not any(each.is_finite() for each in found)
        else:
            assert all(each.overlaps(value) and each.rad() < 1e-9 for each in found)
