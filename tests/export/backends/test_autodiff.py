"""JAX and Stan, which differentiate the source."""

from dataclasses import replace

import numpy as np
import pytest

from sharpen_sym import numeric
from sharpen_sym.export import select_program
from sharpen_sym.export.backends import jax
from sharpen_sym.export.backends.functions import Routine
from sharpen_sym.export.backends.jax import JAX
from sharpen_sym.export.backends.language import Lacking, NotRun
from sharpen_sym.export.backends.stan import STAN
from sharpen_sym.export.backends.statements import statements
from sharpen_sym.export.function import source_file
from sharpen_sym.export.ir.graph import HEADS, argument, call, where

pytestmark = pytest.mark.slow

x = argument("x")
# A formula, its domain, and its first two derivatives at limits, ties and the borders of cases.
DERIVATIVES = {
    "exprel": ("(exp(x) - 1)/x", ["-9 < x < 9"], {0: (1 / 2, 1 / 3), 1e-20: (1 / 2, 1 / 3)}),
    "softplus": ("max(x, 0) + log(1 + exp(-abs(x)))", [], {0: (0.5, 0.25), 40: (1, np.exp(-40))}),
    "entropy": ("-x*log(x)", ["x >= 0"], {0: (np.inf, -np.inf), 1: (-1, -1), -1: (np.nan,) * 2}),
    "sinc": ("Piecewise((1, x = 0), (sin(x)/x, True))", ["-1 < x < 1"], {0: (0, -1 / 3)}),
}
RAISES = """
def raises(function, *args):
    try:
        function(*args)
    except NotImplementedError:
        return True
    return False
"""


@pytest.fixture(scope="module")
def functions():
    return [
        numeric(text, "x", domain, name=name) for name, (text, domain, _) in DERIVATIVES.items()
    ]


def in_jax(source, *expressions):
    driver = RAISES + "\n".join(f"put({expression})" for expression in expressions)
    return JAX.execute(source, driver, np.zeros(0))


def test_jax_gives_right_derivatives_under_jit_and_vmap(functions):
    calls, wanted = [], []
    for name, (_, _, points) in DERIVATIVES.items():
        for order, way in enumerate(("jax.grad", "jax.hessian")):
            calls.append(f"jax.jit(jax.vmap({way}({name})))(jnp.array({[*points]}, float))")
            wanted += [both[order] for both in points.values()]
    got = in_jax(source_file(functions, "jax"), *calls, "raises(jax.grad(jax.hessian(sinc)), 0.0)")
    np.testing.assert_allclose(got, [*wanted, True], rtol=1e-12)
    assert "by_x" not in functions[1].source("jax")  # JAX's own derivatives of it are right


def test_the_hessian_of_a_divergence_at_a_tie():
    f = numeric("p*log(p/q) + (1-p)*log((1-p)/(1-q))", "p, q", ["0 < p < 1", "0 < q < 1"])
    got = in_jax(source := f.source("jax"), "jax.hessian(lambda v: f(*v))(jnp.array([0.5, 0.5]))")
    np.testing.assert_allclose(got, [4, -4, -4, 4], rtol=1e-12)
    assert "Worst error of jax.hessian" in source
    certificates = f.derivative_certificates("jax")
    assert len(certificates) == 5 and all(found.passed for found in certificates.values())


def test_short_source_has_no_derivatives_where_they_would_overflow():
    source = numeric("x/y", "x, y", ["y > 0"]).source("jax")
    got = in_jax(
        source, "jax.grad(f, 1)(1.0, 2.0)", "jax.grad(f, 1)(1e200, 1e200)", "f(1e99, 1e99)"
    )
    np.testing.assert_array_equal(got, [-0.25, np.nan, 1])


def test_a_derivative_that_measures_wrong_is_left_out(monkeypatch):
    real = select_program.fitted

    def spoilt(truth, entry, language):
        return real(truth, entry, language) * (1 + 1e-6 * len(entry[1:]))

    monkeypatch.setattr(select_program, "fitted", spoilt)
    source = numeric("k*x^3", "x, k", ["1 < x < 2", "k integer", "0 < k < 9"]).source("jax")
    assert "derivative by x and x" in source
    calls = ("raises(jax.hessian(f), 1.5, 2.0)", "raises(jax.grad(f, 1), 1.5, 2.0)")
    np.testing.assert_allclose(in_jax(source, "jax.grad(f)(1.5, 2)", *calls), [13.5, True, True])


def test_a_model_has_derivatives_by_its_data_and_a_hessian(stanc):
    model = numeric("sum(log(1 + a*x_i)/a, i, 1, n)", "x, a", ["a > 0", "x_i > 0"], wrt="a")
    by_data, usual, tiny, no_third = in_jax(
        model.source("jax"),
        "jax.grad(f)(jnp.array([1.0, 3.0]), 1.0)[1]",
        "jax.hessian(f, 1)(jnp.ones(2), 1.0)",
        "jax.hessian(f, 1)(jnp.ones(2), 1e-20)",
        "raises(jax.grad(jax.hessian(f, 1), 1), jnp.ones(2), 1.0)",
    )
    assert by_data == pytest.approx(1 / 4)
    assert usual == pytest.approx(4 * np.log(2) - 2.5)
    assert np.isnan(tiny) or tiny == pytest.approx(4 / 3)
    assert no_third
    stanc(source := model.source("stan"))
    assert "real f(vector x, real a)" in source and "ss_with_slope(a - " in source


def test_stan_that_was_not_run_is_given_its_slopes(functions, stanc):
    stanc(source := source_file(functions, "stan"))
    assert source.count("+ ss_with_slope(") == len(functions)
    routine = replace(functions[0].routine, in_range=True)
    stanc(STAN.file_of_formulas([routine]))


def test_jax_refuses_32_bits(functions):
    with pytest.raises(NotRun, match="RuntimeError: this needs 64-bit floats"):
        driver = "with jax.enable_x64(False): exprel(1.0)"
        JAX.execute(JAX.file_of_formulas([functions[0].routine]), driver, np.zeros(0))


def test_without_jax_the_header_says_so(monkeypatch):
    monkeypatch.setattr(jax, "find_spec", lambda name: None)
    assert "JAX is not installed" in numeric("x + 1", "x").source("jax")


def test_stan_runs_no_step_of_a_branch_that_is_not_taken():
    root = call("sqrt", x)
    lines, _ = statements([where(x > 0, root * root, x)], {"x": "x"}, STAN)
    assert lines[0] == "real sqrt_x = x > 0.0 ? sqrt(x) : 0;"


def test_stanc_takes_every_function(stanc):
    routines = []
    for name, head in HEADS.items():
        if STAN.spelling(name):
            count = 2 if name in ("maximum", "minimum") else next(iter(head.nargs))
            routines.append(Routine(name, ("x",), call(name, *[x] * count), {}))
    stanc(STAN.file_of_formulas(routines))
    with pytest.raises(Lacking, match="Stan has no besselj"):
        statements([call("besselj", x, x)], {"x": "x"}, STAN)


def test_stan_source_fits_into_a_model(stanc, command, tmp_path):
    path = tmp_path / "f.stan"
    asked = ["log(lower) - lower*data", "--assume", "lower > 0", "--name", "waiting_lpdf"]
    result = command("export", *asked, "--to", "stan", "-o", path)
    assert "CMDSTAN does not name" in result.output
    assert 'reject("waiting_lpdf needs lower > 0' in path.read_text()
    stanc(path.read_text() + "parameters { real<lower=0> rate; } model { 2.0 ~ waiting(rate); }")
