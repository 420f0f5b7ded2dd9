"""Peaks, dips and steps that lie between the nodes, at places that cannot be solved for."""

import math

import numpy as np
import pytest
import sympy as sp
from scipy.special import lambertw

from sharpen_sym import numeric
from sharpen_sym.errors import InputError
from sharpen_sym.export.backends import language_named
from sharpen_sym.export.error.floats import values_at
from sharpen_sym.export.ir.graph import argument
from sharpen_sym.export.ir.lowering import lower
from sharpen_sym.export.models import smooth
from sharpen_sym.export.models.integrand_bounds import CONCAVE, Cell, has_curvature
from sharpen_sym.export.models.parts import Breakdown
from sharpen_sym.export.models.true_values import Truth
from sharpen_sym.export.rewrite.rules import f
from sharpen_sym.expr.to_sympy import read_formula
from sharpen_sym.symbolic.domain import Domain

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("models")]
x = sp.Symbol("x")
HALF = sp.S.Half
CASES = [{"y": 2.0, "s": 1e-3}, {"y": 7.5, "s": 1e-2}, {"y": 900.0, "s": 1.0}]


@pytest.fixture(scope="module")
def hidden():
    """The second term is a density in x + exp(x), with the mass y."""
    peak = "y*(1 + exp(x))*normal_pdf(x + exp(x), y, s)"
    formula = f"integral(normal_pdf(x, 0, 1) + {peak}, x, -oo, oo)"
    return numeric(formula, "y s", ["s > 0", "y > 0"], wrt="y")


WANTED = [[1 + case["y"], 1] for case in CASES]


def test_floats_find_the_peak_and_its_slope(hidden):
    got = hidden._engine(1).in_floats(CASES, careful=False)[:, 0]
    np.testing.assert_allclose(got[:, 0], np.array(WANTED)[:, 0], rtol=1e-10)
    np.testing.assert_allclose([hidden.gradient(**case) for case in CASES], 1, rtol=1e-7)


@pytest.mark.parametrize("language", ["python", "c", "r"])
def test_source_finds_the_peak(hidden, language):
    if language_named(language).find_tool() is None:
        pytest.skip(f"{language} is not installed")
    got = hidden._outline.run(language_named(language), CASES)
    np.testing.assert_allclose(got, WANTED, rtol=1e-6)


def test_a_dip_is_found_by_floats_and_by_balls():
    dip = "(1 + exp(x))*exp(-((x + exp(x) - y)/s)^2)/100"
    model = numeric(f"integral(1 - {dip}, x, -3, 3)", "y s", ["0 < s < 1/10", "0 < y < 9"])
    case, engine = {"y": 2.0, "s": 1e-4}, model._engine(0)
    wanted = pytest.approx(6 - 1e-6 * math.sqrt(math.pi), rel=1e-11)
    assert engine.in_floats([case], careful=False)[0, 0, 0] == wanted
    assert engine.truth.fill_gaps(np.array([math.nan]), case, "")[0] == wanted


def test_the_second_of_two_peaks_is_found():
    """With w = exp(x) - x, each side of 0 adds 1/|w'| at the place where w = y."""
    model = numeric("integral(normal_pdf(y, exp(x) - x, 1/1000), x, -9, 9)", "y", ["2 < y < 6"])
    places = [-3 - lambertw(-math.exp(-3), branch).real for branch in (0, -1)]
    assert model(3) == pytest.approx(sum(1 / abs(math.expm1(t)) for t in places), rel=1e-5)


def test_balls_find_a_peak_of_any_width():
    formula = read_formula("integral(exp(-x^2) + exp(-((x - 2)/s)^2)/s, x, -oo, oo)")
    truth = Truth(Breakdown(formula, []), [()], Domain(), enclosed=True)
    ((value, _),) = truth.values({"s": 1e-70}, {0: 0.0})
    assert value == pytest.approx(2 * math.sqrt(math.pi), rel=1e-12)


FORMS = [
    *map(f.exp, [-((40 * (x + f.exp(x) - 2)) ** 2), 30 * f.log(f.abs(x)) - 30 * f.abs(x)]),
    f.log_sum(-(x**2), -((9 * f.sin(3 * x) - 4) ** 2)) + x,
    f.erfc(50 * x) - f.erfc(50 * x - 1),
    f.exp(x) / (3 + 2 * f.exp(x)) - x / 5,
    1 / (x**2 - x + sp.Rational(26, 100)) + (x - 1) ** 3 + f.abs(x) ** sp.Rational(1, 3),
    (x + HALF) ** -3 + x**10,
    f.cosh(x) * f.cos(7 * x) - f.maximum(x, x**2) + f.floor(2 * x),
    f.lgamma(f.exp(x)) - f.log_ndtr(3 * x) + f.hazard(x) * f.expit(-4 * x),
    f.gammainc(1 + x**2, f.exp(x)) + f.atan(20 * x) - f.tanh(20 * x),
    f.where(f.both(f.less(HALF, x**3), f.at_most(x**3, sp.S.One)), x, -x),
]


@pytest.mark.parametrize("form", FORMS, ids=range(len(FORMS)))
def test_a_range_holds_every_value_on_its_cell(form):
    rng = np.random.default_rng(0)
    first = rng.uniform(-3, 3, 400)
    last = first + rng.choice([-1, 1], 400) * 10 ** rng.uniform(-4, 0.5, 400)
    bounds = Cell(x, argument("first"), argument("last")).range_of(form)
    low, high = map(values_at({"first": first, "last": last}), (bounds.low, bounds.high))
    inside = values_at({"x": np.linspace(first, last, 200).ravel()})(
        lower(smooth.to_computable(form))
    )
    inside = inside.reshape(200, -1)
    rounding = 1e-12 * abs(inside)
    assert (low <= inside + rounding).all() and (inside - rounding <= high).all()


def test_a_function_without_a_bound_is_refused():
    with pytest.raises(InputError, match="no bound for kve"):
        Cell(x, argument("first"), argument("last")).range_of(f.kve(x, sp.S.One))


@pytest.mark.parametrize(
    ("form", "is_concave"),
    [
        (-((x - 1) ** 2) / 2 - f.log_sum(sp.S.Zero, 3 * x) + f.log_ndtr(-x), True),
        (2 * f.log(x) - f.exp(x) - f.abs(x - 1), True),
        (f.log_sum(-(x**2), -((x - 9) ** 2)), False),
        (-((x + f.exp(x)) ** 2), False),
        (sp.Symbol("a") * f.log(x), False),
        (-f.exp(-(x**2)), False),
        (-f.abs(x**2 - 1), False),
    ],
)
def test_only_a_concave_logarithm_goes_without_bounds(form, is_concave):
    assert has_curvature(form, x, CONCAVE, lambda weight: bool(weight.is_nonnegative)) == is_concave
