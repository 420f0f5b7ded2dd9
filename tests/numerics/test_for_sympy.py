"""Definitions and laws under `lambdify`, `subs` and `evalf`, against SciPy."""

import numpy as np
import pytest
import sympy as sp
from scipy import special
from scipy import stats as scipys

from sharpen_sym import Derivation, stats

d = Derivation("A test")
y, i, n = d.data("y", "y_i > 0"), d.symbol("i"), d.symbol("n", "n integer", "n >= 1")
x, rate = d.symbol("x"), d.symbol("lambda", "lambda > 0")
SAMPLE = (1.5, 2.0, 4.25)
VALUES = {y: SAMPLE, n: 3, rate: 0.5}
LOG_LIKELIHOOD = scipys.gamma.logpdf(SAMPLE, 2, scale=2).sum()
density = stats.gamma.pdf(y[i], 2, rate)


@pytest.mark.parametrize(
    ("expr", "expected"),
    [
        (sp.Sum(i * y[i], (i, 1, n)), 18.25),
        (d.define("ell", sp.Sum(sp.log(density), (i, 1, n))), LOG_LIKELIHOOD),
        (sp.log(d.define("L", sp.Product(density, (i, 1, n)))), LOG_LIKELIHOOD),
        (d.define("I", sp.Integral(sp.exp(-(x**4)), (x, -2 * rate, 1))), 1.68967718951420),
        (1 / stats.gamma.cdf(2, rate), 1 / scipys.gamma.cdf(2, 0.5)),
        (stats.beta.cdf(rate, 2, 5), 0.890625),
        (stats.normal.quantile(rate / 5).doit(), special.ndtri(0.1)),
        (stats.t.quantile(rate / 5, n), scipys.t.ppf(0.1, 3)),
    ],
)
def test_there_is_the_same_value_in_every_way(expr, expected):
    modules = (None, "numpy", "math", "mpmath")
    found = [sp.lambdify([*VALUES], expr, module)(*VALUES.values()) for module in modules]
    found += [expr.subs(VALUES).evalf(), expr.subs(y, SAMPLE).evalf(subs={n: 3, rate: 0.5})]
    assert [*map(float, found)] == pytest.approx([expected] * 6, rel=1e-10)


def test_expand_func_opens_a_definition_for_sympys_calculus():
    assert sp.expand_func(d.define("f", x, x**3)(rate)).diff(rate) == 3 * rate**2


def test_a_zero_term_does_not_end_a_sum():
    mean = d.define("y_bar", sp.Sum(y[i], (i, 1, n)) / n)
    squares = sp.Sum((y[i] - mean) ** 2, (i, 1, n))
    data = {y: (1, 2, 3, 4, 5), n: 5}
    known = squares.subs(data)
    assert [*map(float, [known.evalf(), squares.evalf(subs=data), known.doit()])] == [10] * 3
    assert float(sp.Sum(d.define("g", x, (x - 2) ** 2)(i), (i, 1, 4)).evalf()) == 6
    for expr in (squares, mean):
        with pytest.raises(IndexError, match="elements 1 to 2, and not 3"):
            expr.subs({y: (1, 2), n: 3}).evalf()


def test_integer_data_does_not_overflow():
    total = sp.lambdify((y, n), sp.Sum(y[i] ** 4, (i, 1, n)))
    assert total(np.array([100, 100], dtype="int8"), 2) == 2e8
    assert total(np.array([[100], [100]], dtype="int8"), 2) == [2e8]


def test_data_has_no_element_0():
    with pytest.raises(IndexError, match="elements 1 to 3, and not 0"):
        sp.lambdify(y, y[0])(SAMPLE)


@pytest.mark.parametrize(
    ("ours", "theirs", "parameters"),
    [
        (stats.noncentral_t, scipys.nct, (5, 1.5)),
        (stats.noncentral_t, scipys.nct, (30.5, -2)),
        (stats.noncentral_chi2, scipys.ncx2, (3, 40)),
        (stats.noncentral_chi2, scipys.ncx2, (3, 0)),
        (stats.noncentral_f, scipys.ncf, (3, 8, 2.5)),
    ],
)
def test_a_noncentral_law(ours, theirs, parameters):
    for p, at in zip(shares := [0.01, 0.7], theirs.ppf(shares, *parameters).tolist(), strict=True):
        assert float(ours.cdf(at, *parameters)) == pytest.approx(p)
        assert float(ours.pdf(at, *parameters)) == pytest.approx(theirs.pdf(at, *parameters))
        assert float(ours.quantile(p, *parameters)) == pytest.approx(at)


def test_the_negative_binomial_counts_failures():
    law, counts = stats.negative_binomial, np.arange(-1, 4)
    for ours, theirs in ((law.pdf, scipys.nbinom.pmf), (law.cdf, scipys.nbinom.cdf)):
        found = [float(ours(int(k), 2.5, 0.3)) for k in counts]
        assert found == pytest.approx(theirs(counts, 2.5, 0.3))
