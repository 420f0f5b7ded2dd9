import pytest
import sympy as sp

from sharpen_sym import numeric

pytestmark = pytest.mark.slow


@pytest.mark.filterwarnings("ignore:divide by zero")  # NumPy computes every case
@pytest.mark.parametrize(
    ("formula", "values"),
    [
        ("log(1 + x)", {1e-20: 1e-20}),
        ("log(1 - exp(-x))", {1e-20: -46.0517018598809, 50: -1.92874984796392e-22}),
    ],
)
def test_the_stable_form_keeps_its_digits_in_lambdify(formula, values):
    f = sp.lambdify(sp.Symbol("x"), numeric(formula, "x", "x > 0").expr)
    assert [*map(f, values)] == pytest.approx([*values.values()], rel=1e-13, abs=0)


def test_there_is_none_if_only_compiled_code_is_accurate():
    assert numeric("x*y/z", "x y z").expr is None  # x*y may overflow, and so may x/z
