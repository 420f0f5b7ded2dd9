import numpy as np
import pytest

from sharpen_sym.export.error.space import LIKELY, space_of
from sharpen_sym.export.error.truth import Reference
from sharpen_sym.export.ir import forms
from sharpen_sym.export.ir.lowering import lower
from sharpen_sym.export.models import smooth, stages
from sharpen_sym.export.models.fitting import Survey
from sharpen_sym.export.models.parts import partial_derivative
from sharpen_sym.export.models.running_bound import doubt_of, size
from sharpen_sym.expr.domains import read_domain
from sharpen_sym.expr.to_sympy import read_formula
from sharpen_sym.runtime.methods import EPSILON
from sharpen_sym.symbolic.definition import unfold

pytestmark = pytest.mark.slow

POSITIVE = read_domain("x, y > 0")


def probed(expr):
    space = space_of("xy", POSITIVE)
    probe = Reference(expr, space).probe(space.draw(150, np.random.default_rng(0), LIKELY))
    return probe[np.isfinite(probe.truth[:, 0])]


@pytest.mark.parametrize("careful", [False, True])
@pytest.mark.parametrize(
    "formula",
    [
        "(log(x + y) - log(x))^2/y",
        "exp(x/y) - 1 - x/y",
        "loggamma(x + y) - loggamma(x) - y*digamma(x)",
        "sqrt(x + y) - sqrt(x) + x^y/10^9",
        "erfc(x - y) - erfc(x) + cos(x) - 1",
        "gammainc(x, y) - 1/2",
    ],
)
def test_the_doubt_bounds_the_error(formula, careful):
    probe = probed(expr := read_formula(formula))
    program = stages.inline_kernels(lower(forms.from_expression(expr)))
    doubt = doubt_of(program, {})
    if careful:
        program = stages.with_far_series(program)
        doubt = doubt_of(program, {}, stages.compensated_weight) + size(program)
        program = stages.with_compensation(program)
    high, low, _ = probe.truth.T
    errors, bounds = abs(probe.values(program) - high - low), probe.values(doubt) * EPSILON
    vouched = bounds < 1e-6 * abs(high)
    assert vouched.mean() > 0.3
    assert (errors <= 2 * bounds)[vouched].all()


@pytest.mark.parametrize(
    "formula",
    [
        "log(exp(x)/(exp(x) + y))",
        "log(1 - Phi(x*y)) + stirling_error(x)",
        "log(besseli(0, x*y)) + expm1(-x)*max(x, y)",
    ],
)
def test_smooth_derivatives_agree_with_sympys(formula):
    expr = unfold(read_formula(formula))
    form = Survey(expr, POSITIVE).form
    for name in "xy":
        form, expr = smooth.derivative(form, name), partial_derivative(expr, name)
        probe = probed(expr)
        probe = probe[np.max([*probe.columns.values()], axis=0) < 3]
        got = probe.values(lower(smooth.to_computable(form)))
        np.testing.assert_allclose(got, probe.truth[:, 0], rtol=1e-6, atol=1e-6)
