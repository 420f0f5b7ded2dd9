"""A name that is given to a second thing."""

import pytest
from sympy.stats import Expectation, Exponential, Normal

from sharpen_sym import Derivation
from sharpen_sym.errors import InputError


def test_one_step_cannot_hold_two_things_of_one_name():
    d = Derivation("A test")
    x = d.symbol("x")
    square, same, cube = (d.define("g", x, body) for body in (x**2, x**2, x**3))
    d.chain(square(2)).eq(4 * same(1))
    d.chain(cube(2)).eq(8)
    with pytest.raises(InputError, match="two different things are named g"):
        d.chain(cube(2)).eq(2 * square(2))
    with pytest.raises(InputError, match="two different things are named X"):
        d.define("gap", Expectation(Normal("X", 0, 1)) - Expectation(Exponential("X", 1)))
