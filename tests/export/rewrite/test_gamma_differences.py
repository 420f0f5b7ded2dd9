import mpmath as mp
import numpy as np
import pytest
import sympy as sp

from sharpen_sym.export.error.floats import values_at
from sharpen_sym.export.ir.forms import apply
from sharpen_sym.export.ir.lowering import lower
from sharpen_sym.export.rewrite.special_forms import by_recurrence

POINTS = [(1e-40, 1e-60), (0.3, 1e-12), (1, 2.5), (3, -1e-9), (3, -2), (1e9, 2), (5, 1e7)]


@pytest.mark.parametrize(
    ("name", "order", "function"),
    [("lgamma", (), mp.loggamma), ("digamma", (), mp.digamma), ("hurwitz", (2,), mp.zeta)],
)
def test_a_difference_keeps_its_digits(name, order, function):
    x, gap = sp.symbols("x gap")
    form = by_recurrence(*(apply(name, *map(sp.Integer, order), at) for at in (x + gap, x)))
    got = values_at(dict(zip(("x", "gap"), np.transpose(POINTS), strict=True)))(lower(form))
    with mp.workdps(60):
        wanted = [function(*order, mp.mpf(a) + d) - function(*order, a) for a, d in POINTS]
    np.testing.assert_allclose(got, np.array(wanted, float), rtol=1e-14)
