"""Inputs on which `lambdify`, `ccode` and `rcode` go wrong."""

import numpy as np
import pytest
import sympy as sp

from sharpen_sym import numeric
from sharpen_sym.export.backends import language_named

pytestmark = pytest.mark.slow

x, y, p = sp.symbols("x y p")
Z = sp.sqrt(2) * sp.erfinv(1 - p)
WEIGHT = -sp.log(Z**2 * sp.exp((1 - Z**2) / 2), 2)
ALL = "python c r"
ROWS = {
    "weight": (WEIGHT, ["0 < p <= 3/10"], [1e-17], 46.1068, 1e-6, ALL),
    "erfcinv": (sp.erfcinv(p), ["0 < p < 2"], [1e-25], 7.41484204, 1e-9, ALL),
    "uppergamma": (
        1 / sp.uppergamma(sp.Rational(7, 3), x),
        ["0 < x < 99"],
        [2],
        1.67041,
        1e-6,
        "python r",
    ),
    "betainc": (
        sp.betainc_regularized(2, 5, 0, x),
        ["1/99 < x < 1"],
        [0.5],
        0.890625,
        1e-15,
        "python r",
    ),
    "log of a product": (sp.log(x * sp.exp(-(x**2))), ["x > 0"], [40], -1596.311, 1e-6, "python"),
    "large factorial": (x + sp.log(sp.factorial(25)), [], [1], 59.0036, 1e-6, "python"),
    "constant": (sp.Integer(3) + 0 * x, [], [1], 3, 0, ALL),
    "integer powers": (x**30, [], [10], 1e30, 1e-15, "python"),
    "erfc": (sp.erfc(x), [], [1], 0.157299207050285, 1e-14, "r"),
    "Max": (sp.Max(x, 0), [], [2], 2, 0, "r"),
    "large integer": (10**20 * x, [], [2], 2e20, 0, "c"),
    "Mod": (sp.Mod(x, y), ["1 <= y <= 9", "-99 <= x <= 99"], [-1, 3], 2, 0, ALL),
    "complement": (
        -sp.E * (1 - p) * sp.log(1 - p),
        ["0 < p < 1"],
        [1e-15],
        2.718282e-15,
        1e-6,
        "r",
    ),
}


@pytest.mark.parametrize("name", ROWS)
def test_row(name):
    expr, assume, point, wanted, tolerance, languages = ROWS[name]
    function = numeric(expr, sorted(expr.free_symbols, key=str) or [x], assume)
    points = np.array([point] * 3)
    results = [function(*points.T)]
    for language in languages.split():
        source = function.source(language)
        results.append(language_named(language).evaluate(source, "f", points.astype(float)))
    for got in results:
        assert (got.shape, got.dtype) == ((3,), float)
        np.testing.assert_allclose(got, wanted, rtol=tolerance)
