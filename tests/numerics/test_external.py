"""What becomes of a question that SymPy fails on, or never finishes."""

import pytest
import sympy as sp

from sharpen_sym.numerics.external import ask
from sharpen_sym.symbolic.sample import inputs_of
from sharpen_sym.symbolic.written import negate


def test_a_polynomial_of_huge_degree_is_not_written_out():
    x = sp.Symbol("x")
    assert ask(1, sp.Poly, x**50 + 1, x).degree() == 50
    assert ask(1, sp.Poly, x**2_000_000 + 1, x) is None


def test_a_failure_of_sympy_is_no_answer_but_a_bug_that_it_calls_back_is_raised():
    x = sp.Symbol("x")
    assert ask(1, sp.Poly, sp.sin(x) + x, x) is None
    with pytest.raises(AttributeError):  # `inputs_of` gives a list, which `negate` cannot take.
        ask(1, (x + 1).replace, inputs_of, lambda node: negate(inputs_of(node)))
