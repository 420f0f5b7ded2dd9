"""Hypergeometric functions as integrals."""

import mpmath as mp
import pytest
import sympy as sp

from sharpen_sym.export.building import as_integrals
from sharpen_sym.symbolic.domain import Domain

n, x = sp.symbols("n x")
DOMAIN = Domain((n >= 3, x < 1))


@pytest.mark.parametrize(
    "function",
    [
        sp.hyper([(n - 1) / 2, (n - 1) / 2], [(n + 2) / 2], x),
        sp.hyper([-n / 3, n], [n + 2], x),
        sp.hyper([n], [2 * n + 1], x),
    ],
)
def test_the_integral_has_the_same_value(function):
    integral = as_integrals(function, DOMAIN)
    assert not integral.has(sp.hyper)
    got = sp.lambdify((n, x), integral, "mpmath")(mp.mpf(5), mp.mpf(-3))
    assert float(got) == pytest.approx(float(function.subs({n: 5, x: -3})), rel=1e-12)


def test_an_integral_that_may_diverge_is_not_used():
    function = sp.hyper([n, n + 1], [4], x)
    assert as_integrals(function, DOMAIN) == function
