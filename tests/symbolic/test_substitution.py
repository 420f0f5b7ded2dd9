"""Where SymPy's own substitution would silently give another formula."""

import pytest
import sympy as sp

from sharpen_sym import Derivation, verify
from sharpen_sym.symbolic import written

x, y, a, i, j, n = sp.symbols("x y a i j n")


def test_two_derivatives_differ_at_a_point_whose_coordinates_coincide():
    by_x, by_y = (2 * written.At(sp.Derivative(x**2 * y, v), (x, y), (a, a)) for v in (x, y))
    assert (by_x - by_y).doit() == 2 * a**2
    assert verify(sp.Eq(by_x, by_y, evaluate=False)).status == "refuted"


def test_a_subs_that_sympy_may_have_confused_is_refused():
    theirs = sp.Subs(sp.Derivative(x * y**2, x), (x, y), (a, a))
    with pytest.raises(ValueError, match="may have confused"):
        verify(sp.Eq(theirs, a**2, evaluate=False))


def test_subs_reaches_the_elements_of_a_statistic_and_of_a_sum():
    d = Derivation("Doubled")
    data = d.data("y")
    mean = d.define("y_bar", sp.Sum(data[i], (i, 1, n)) / n)
    doubled = (mean + sp.Sum((data[i] - mean) ** 2, (i, 1, n))).subs(data[i], 2 * data[i])
    assert doubled.subs({data: (1, 3), n: 2}).doit() == 4 + 8
    for missed in (data[1], data[j]):
        with pytest.raises(ValueError, match=r"runs over y\[i\]"):
            mean.subs(missed, 0)
