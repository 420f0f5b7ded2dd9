"""The compiled kernels over the whole range of floats, in ulps."""

import math

import numpy as np
import pytest
from flint import arb, ctx

from sharpen_sym.export import fit_kernels
from sharpen_sym.runtime import kernels
from sharpen_sym.runtime.driver import Compiled

pytestmark = pytest.mark.slow

BIG = 1.7e308
CASES = {
    "exp": (arb.exp, -745, 709.7, 1),
    "expm1": (arb.expm1, -1e9, 709.7, 2),
    "log": (arb.log, 0, BIG, 1),
    "log1p": (arb.log1p, -1, BIG, 1),
    "erf": (arb.erf, -1e9, 1e9, 2),
    "erfc": (arb.erfc, -1e9, 27, 5),
    "erfcinv": (arb.erfcinv, 0, 2, 5),
    "erfinv": (arb.erfinv, -1, 1, 5),
    "sin_near": (arb.sin, -1e12, 1e12, 2),
    "cos_near": (arb.cos, -1e12, 1e12, 2),
    "tan_near": (arb.tan, -1e12, 1e12, 4),
    "atan": (arb.atan, -BIG, BIG, 2),
    "sinh": (arb.sinh, -710.4, 710.4, 6),
    "cosh": (arb.cosh, -710.4, 710.4, 4),
    "tanh": (arb.tanh, -1e9, 1e9, 3),
    "asinh": (arb.asinh, -BIG, BIG, 3),
    "acosh": (arb.acosh, 1, BIG, 3),
    "atanh": (arb.atanh, -1, 1, 3),
}


def compiled(name):
    kernel = getattr(kernels, name)
    return Compiled(lambda x: kernel(x), lambda x: 0.0, ["x"], [], version=name)


@pytest.mark.parametrize("name", CASES)
def test_accuracy(name):
    reference, low, high, allowed = CASES[name]
    rng = np.random.default_rng(0)
    sizes = 10 ** np.concatenate([rng.uniform(-323, 308, 400), rng.uniform(-3, 3, 600)])
    points = np.concatenate([sizes, -sizes, np.nextafter([low, high], [high, low])])
    points = points[(points > low) & (points < high)]
    values = compiled(name)(points).tolist()
    with ctx.workprec(200):
        errors = [
            abs(float((reference(arb(x)) - got) / math.ulp(got)))
            for x, got in zip(points.tolist(), values, strict=True)
        ]
    assert np.max(errors) <= allowed
    with np.errstate(all="ignore"):
        in_python = [getattr(kernels, name)(x) for x in points[::5]]
    assert in_python == values[::5]


def test_powers_and_logarithms_at_special_values():
    values = np.array([0, 1, -1, 2, -2, 0.5, -0.5, 3, 1e300, 1e-300])
    power = Compiled(lambda x, y: kernels.power(x, y), lambda x, y: 0.0, "xy", [], version="power")
    ends = np.array([0, -1, np.inf, -np.inf, 800, -800])
    with np.errstate(all="ignore"):
        got = power.unchecked(values[:, None], values)
        np.testing.assert_allclose(got, np.ravel(values[:, None] ** values), 1e-15)
        for name in ("log", "log1p", "exp", "expm1", "sinh", "tanh"):
            np.testing.assert_allclose(
                compiled(name).unchecked(ends), getattr(np, name)(ends), 1e-15
            )


def test_the_coefficients_are_those_that_the_script_fits():
    assert fit_kernels.TARGET.read_text(encoding="utf-8") == fit_kernels.source()
