"""JAX and Stan, which differentiate the source."""

import numpy as np
import pytest

from sharpen_sym import numeric
from sharpen_sym.export.languages import layouts, runners
from sharpen_sym.export.languages.dialects import JAX, STAN, Lacking
from sharpen_sym.export.languages.statements import statements
from sharpen_sym.export.program.graph import argument, call, where
from sharpen_sym.export.program.instructions import HEADS
from sharpen_sym.model.functions import ROWS

x = argument("x")
# A formula, its domain, and slopes at ties, on edges, and where another branch has no value.
SLOPES = {
    "softplus": ("log(1 + exp(x))", [], {0: 0.5, 800: 1, -800: 0}),
    "exprel": ("(exp(x) - 1)/x", ["x < 9"], {0: 0.5, 1: 1}),
    "entropy": ("-x*log(x)", ["x >= 0"], {0: np.inf, 1: -1}),
    "cases": ("Piecewise((sqrt(x), x > 0), (log(1 - x), True))", [], {4: 0.25, -1: -0.5, 1: 0.5}),
}


@pytest.fixture(scope="module")
def functions():
    return [numeric(text, ["x"], domain, name=name) for name, (text, domain, _) in SLOPES.items()]


def test_jax_gives_right_slopes_under_jit_and_vmap(functions):
    routines = [(f.drafts.of(JAX)[0].routine, []) for f in functions]
    driver = [
        f"put(jax.jit(jax.vmap(jax.grad({name})))(jnp.array({[*slopes]}, float)))"
        for name, (_, _, slopes) in SLOPES.items()
    ]
    driver += ["put(jax.grad(jax.grad(softplus))(0.0))", "put(entropy([-1, jnp.inf]))"]
    got = runners.drive(layouts.file_source(routines, JAX), JAX, "\n".join(driver), np.zeros(0))
    wanted = [slope for _, _, slopes in SLOPES.values() for slope in slopes.values()]
    np.testing.assert_allclose(got, [*wanted, 0.25, np.nan, np.nan], rtol=1e-14)


def test_a_value_of_wide_range_has_a_slope_at_zero():
    f = numeric("x*y/z", "x, y, z", ["z > 0"])
    routine = f.drafts.of(JAX)[-1].routine
    source = layouts.file_source([(routine, [])], JAX)
    assert "significand" in source
    assert runners.drive(source, JAX, "put(jax.grad(f)(0.0, 3.0, 2.0))", np.zeros(0)) == 1.5


def test_jax_refuses_32_bits(functions):
    with pytest.raises(runners.NotRun, match="RuntimeError: this needs 64-bit floats"):
        driver = "with jax.enable_x64(False): softplus(1.0)"
        runners.drive(
            layouts.file_source([(functions[0].routine, [])], JAX), JAX, driver, np.zeros(0)
        )


def test_without_jax_the_header_says_so(functions, monkeypatch):
    monkeypatch.setattr(runners, "find_spec", lambda name: None)
    assert "JAX is not installed" in functions[1].source("jax")


def test_stan_runs_no_step_of_a_branch_that_is_not_taken():
    root = call("sqrt", x)
    lines, _ = statements([where(x > 0, root * root, x)], {"x": "x"}, STAN)
    assert lines[0] == "real sqrt_x = x > 0.0 ? sqrt(x) : 0;"


def test_stanc_takes_every_function(stanc):
    routines = []
    for name, head in HEADS.items():
        if ROWS[head].code.stan:
            count = 2 if name in ("maximum", "minimum") else next(iter(head.nargs))
            routines.append((layouts.Routine(name, ("x",), call(name, *[x] * count), {}), []))
    stanc(layouts.file_source(routines, STAN))
    with pytest.raises(Lacking, match="Stan has no besselj"):
        statements([call("besselj", x, x)], {"x": "x"}, STAN)


def test_stan_source_fits_into_a_model(stanc, command, tmp_path):
    path = tmp_path / "f.stan"
    asked = ["log(lower) - lower*data", "--assume", "lower > 0", "--name", "waiting_lpdf"]
    result = command("export", *asked, "--to", "stan", "-o", path)
    assert "CMDSTAN does not name" in result.output
    assert 'reject("waiting_lpdf needs lower > 0' in path.read_text()
    stanc(path.read_text() + "parameters { real<lower=0> rate; } model { 2.0 ~ waiting(rate); }")
