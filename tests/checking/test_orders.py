import pytest

from sharpen_sym.checking.judge import judge
from sharpen_sym.checking.repair.of_numbers import find_repairs
from sharpen_sym.errors import FormulaError
from sharpen_sym.expr.domains import read_domain
from sharpen_sym.expr.to_sympy import from_latex, read_formula
from sharpen_sym.results.claim import Claim

pytestmark = pytest.mark.slow

STIRLING = "n! = sqrt(2 pi n) (n/e)^n (1 + {} + O(1/n^2))"
LAPLACE = "integral(exp(-n*(t^2/2 + t^4)), t, -oo, oo) = sqrt(2 pi/n) (1 - {}/n + O(1/n^2))"


def claim(text):
    formula, _, assumed = text.partition("::")
    return Claim(read_formula(formula), read_domain([*filter(None, assumed.split(";"))]))


@pytest.mark.parametrize(
    "text",
    [
        "sin(x) = x - x^3/6 + O(x^5)",
        "exp(x + O(x^2)) = 1 + x + O(x^2)",
        "sin(n) = O(1, n, oo)",
        "x^a = O(x) :: x > 0; a >= 1",
        "n/(n + 10^100) = O(1, n, oo)",
        "ln(n)^100 = O(n^0.01)",
        "sum(r^k, k, 0, n) = O(1, n, oo) :: 0.99999 < r < 1",
        STIRLING.format("1/(12n)"),
        LAPLACE.format(3),
    ],
)
def test_right_orders_hold(text):
    assert judge(claim(text)).status == "tested"


@pytest.mark.parametrize(
    "text",
    [
        "sin(x) = x - x^3/6 + O(x^6)",
        "abs(x) = x + O(x^2)",
        "ln(ln(n)) = O(1, n, oo)",
        "x^a = O(x) :: x > 0; a > 0",
        "x^0.99 = O(x) :: x > 0",
        "O(x) - O(x) = O(x^2)",
        "exp(x) = 1 + x + 10^-100 x + O(x^2)",
        "n^(10^-9) = O(ln(n))",
        "exp(n^0.001) = O(n^3)",
        "1.000001^n = O(n)",
        "sum(r^k, k, 1, n) = O(1, n, oo) :: 0 < r <= 1",
        "exp(-n*(p - 0.05)^2) = O(1/n) :: 0 < p < 1",
        "n^a = O(n) :: 0 < a < 1.001",
        "sum(k^(-2/3), k, 1, n) = O(ln(n)^4)",
        "integral(1/sqrt(x), x, 1, n) = O(ln(n)^6)",
        LAPLACE.format(2),
    ],
)
def test_wrong_orders_are_refuted(text):
    assert judge(claim(text)).status == "refuted"


@pytest.mark.parametrize(
    "text",
    [
        "1/n + ln(n)/(1000000 n) = O(1/n)",
        "(1 + (-1)^n)/n = O(1/n^2) :: n integer",
        "exp(O(ln(n), n, oo)) = O(n)",
        "x + O(x^2) = x",
        "x <= O(x)",
        "1/O(1/n) = O(n)",
    ],
)
def test_what_is_doubtful_never_passes(text):
    assert not judge(claim(text)).status.holds


def test_repairs_give_the_coefficient_and_the_order():
    coefficient, order = find_repairs(claim(STIRLING.format("1/(13n)")))
    assert coefficient.description.endswith("on the right is 1/(12*n)")
    assert order.description.endswith("is O(1/n, (n, oo))")


def test_latex_has_orders_too():
    assert judge(Claim(from_latex(r"\ln(1 + 1/n) = 1/n + \mathcal{O}(n^{-2})"))).status == "tested"
    with pytest.raises(FormulaError, match="tends where"):
        from_latex("x + y = O(xy)")
