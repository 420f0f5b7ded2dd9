"""Work that SymPy does without calls is bounded too."""

import sympy as sp

from sharpen_sym.precise.asking import ask


def test_a_polynomial_of_huge_degree_is_not_written_out():
    x = sp.Symbol("x")
    assert ask(1, sp.Poly, x**50 + 1, x).degree() == 50
    assert ask(1, sp.Poly, x**2_000_000 + 1, x) is None
