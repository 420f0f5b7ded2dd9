"""The kernels for tails and scaled functions over the whole range of floats, and their uses."""

import mpmath as mp
import numpy as np
import pytest
from flint import arb, ctx

from sharpen_sym import numeric
from sharpen_sym.catalog.enclosures import gamma_tail, lower_beta, scaled_i, scaled_k
from sharpen_sym.export.backends.c import C
from sharpen_sym.export.error.space import Space
from sharpen_sym.export.error.truth import Reference
from sharpen_sym.export.ir import forms
from sharpen_sym.export.ir.lowering import lower
from sharpen_sym.expr.domains import read_domain
from sharpen_sym.expr.to_sympy import read_formula

pytestmark = pytest.mark.slow

KERNELS = {
    "log_gammainc(a, x)": "a, x > 0",
    "log_gammaincc(a, x)": "a, x > 0",
    "gammainccinv(a, q)": "a > 0; 0 < q < 1",
    "log_beta_tail(a, b, x, 1 - x)": "a, b > 0; 0 < x < 1",
    "ive(v, x)": "v > -1; x > 0",
    "kve(v, x)": "x > 0",
    "polygamma(3, x)": "x > 0",
    "normal_mean(a, b, b - a)": "a < b",
    "normal_variance(a, b, b - a)": "a < b",
    "noncentral_density(k, x, lam)": "k, x, lam > 0",
}


@pytest.mark.parametrize("call", KERNELS)
def test_kernel(call):
    expr = read_formula(call)
    space = Space(sorted(s.name for s in expr.free_symbols), read_domain(KERNELS[call].split("; ")))
    probe = Reference(expr, space).probe(space.draw(150, np.random.default_rng(0)))
    assert len(probe) > 130
    assert probe.errors(lower(forms.from_expression(expr))).max() <= 16


# Each is ours where it takes another way than Arb, and Arb's own.
ENCLOSURES = {
    "series": (lambda: gamma_tail(arb(100), arb(290), 1), lambda: arb(290).gamma_upper(100, 1)),
    "Temme": (lambda: gamma_tail(arb(2049), arb(900), -1), lambda: arb(900).gamma_lower(2049, 1)),
    "mean": (lambda: gamma_tail(arb(2049), arb(2049), 1), lambda: arb(2049).gamma_upper(2049, 1)),
    "Debye, I": (lambda: scaled_i(arb(257), arb(200)), lambda: arb(200).bessel_i(257, True)),
    "Debye, K": (lambda: scaled_k(arb(257), arb(200)), lambda: arb(200).bessel_k(257, True)),
    "Gauss": (lambda: lower_beta(arb(2**40), arb(2**40), arb(0.5)), lambda: arb(0.5)),
}


@pytest.mark.parametrize("name", ENCLOSURES)
def test_enclosure(name):
    ours, arbs = ENCLOSURES[name]
    with ctx.workprec(160):
        found = ours()
    with ctx.workprec(3000):
        assert found.rel_accuracy_bits() > 70
        assert found.contains(arbs())


def test_a_far_tail_in_c():
    function = numeric(
        "log(uppergamma(k + 1, m)/gamma(k + 1))", None, ["k integer", "0 <= k <= 99", "m > 0"]
    )
    wanted = float(mp.log(mp.gammainc(4, 2000, regularized=True)))
    got = C.evaluate(function.source("c"), "f", np.array([[3.0, 2000.0]]))
    np.testing.assert_allclose([function(3, 2000), *got], wanted, rtol=1e-14)


def test_the_mean_of_a_truncated_normal_law():
    function = numeric("(normal_pdf(a) - normal_pdf(b))/(Phi(b) - Phi(a))", None, ["a < b"])
    with mp.workdps(60):
        wanted = float((mp.npdf(60) - mp.npdf(61)) / (mp.ncdf(-60) - mp.ncdf(-61)))
    np.testing.assert_allclose(function([60, -61], [61, -60]), [wanted, -wanted], rtol=1e-14)
