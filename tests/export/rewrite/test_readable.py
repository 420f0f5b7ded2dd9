"""Short source. The slow search for the compiled program is left out: it stays as written."""

import re

import numpy as np
import pytest
import sympy as sp
from scipy import special

from sharpen_sym.export.backends.jax import JAX
from sharpen_sym.export.error.space import Space
from sharpen_sym.export.error.truth import Reference
from sharpen_sym.export.function import NumericFunction
from sharpen_sym.export.ir import forms
from sharpen_sym.export.ir.lowering import lower
from sharpen_sym.export.rewrite.synthesis import Synthesis
from sharpen_sym.symbolic.domain import Domain

pytestmark = pytest.mark.slow

x, a, b = sp.symbols("x a b")


def unsearched(expr, *conditions, integers=()):
    names = [str(symbol) for symbol in (x, a, b) if expr.has(symbol)]
    space = Space(names, Domain(integers=frozenset(integers)).given(*conditions))
    trial = Reference(expr, space).probe(space.draw(300, np.random.default_rng(0)))
    found = Synthesis(lower(forms.from_expression(expr)), None, space, trial)
    return NumericFunction("density", expr, found, 16, strict=True)


def code_of(source):
    return [line for line in source.splitlines() if re.match(r"\s*(#include|[^\s#/])", line)]


@pytest.fixture(scope="module")
def gamma():
    density = a * sp.log(b) - sp.loggamma(a) + (a - 1) * sp.log(x) - b * x
    return unsearched(density, x > 0, a > 0, b > 0)


def test_the_normal_density_needs_no_wide_range(stanc):
    normal = unsearched(-sp.log(b) - sp.log(2 * sp.pi) / 2 - (x - a) ** 2 / (2 * b**2), b > 0)
    for language, most in (("c", 6), ("r", 13), ("python", 26)):
        source = normal.source(language)
        assert len(code_of(source)) <= most
        assert re.search(r"\bz (=|<-) .*may overflow|may overflow\n *z ", source)
    stanc(normal.source("stan"))


def test_the_gamma_density_is_short_and_explains_itself(gamma, stanc):
    source = gamma.source("c")
    assert len(code_of(source)) <= 20
    assert "near the mode" in source and not re.search(r"\bt\d", source)
    assert "dgamma" not in gamma.source("r")  # it misses the bound on so wide a domain
    stanc(gamma.source("stan"))


def test_jax_certifies_and_differentiates_through_helpers(gamma):
    points = np.array([[2.0, 1.0, 0.5], [1e-3, 40.0, 3.0], [50.0, 0.1, 1e-3], [1e-99, 2.0, 1e-250]])
    driver = "put(jax.jit(jax.vmap(jax.grad(density, (0, 1, 2))))(*given.reshape(-1, 3).T))"
    got = JAX.execute(gamma.source("jax"), driver, points)
    at, shape, rate = points.T
    by_shape = np.log(rate) + np.log(at) - special.digamma(shape)
    wanted = [(shape - 1) / at - rate, by_shape, shape / rate - at]
    np.testing.assert_allclose(got, np.ravel(wanted), rtol=1e-12, atol=1e-15)


def test_a_function_of_the_language_is_taken_where_it_measures_well():
    poisson = x * sp.log(a) - a - sp.loggamma(x + 1)
    function = unsearched(poisson, x >= 0, x <= 15, a >= 1, a <= 15, integers="x")
    assert "dpois(x, a, log = TRUE)" in function.source("r")
