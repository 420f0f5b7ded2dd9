import re
import subprocess
from pathlib import Path

import numpy as np
import pytest

from sharpen_sym import numeric
from sharpen_sym.export.backends import language_named
from sharpen_sym.export.backends.python import PYTHON
from sharpen_sym.export.backends.r import R
from sharpen_sym.export.backends.stan import STAN

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("models")]
DATA = {"x_i": (1.0, 2.0, 4.0), "y_i": (0.5, 2.5, 3.0)}
CASES = {
    "regression": [{**DATA, "a": 0.3, "b": 0.7, "s": s} for s in (1.5, 1e-6, -1.0)],
    "spiked": [{"a": a, "m": 3.0} for a in (0.1, 7.5, -1.0)],
    "rate": [{"m": m} for m in (1.01, 40.0, 0.5)],
}


@pytest.mark.parametrize("language", ["python", "c", "r", "jax"])
@pytest.mark.parametrize("name", CASES)
def test_source_agrees_with_the_compiled_model(request, name, language):
    """The last case lies outside the domain."""
    if language_named(language).find_tool() is None:
        pytest.skip(f"{language} is not installed")
    model = request.getfixturevalue(name)
    *inside, outside = model._outline.run(language_named(language), CASES[name])
    call = model.value_and_gradient if model.wrt else lambda *args: [model(*args)]
    wanted = [np.hstack(call(*case.values())) for case in CASES[name][:-1]]
    np.testing.assert_allclose(inside, wanted, rtol=1e-10)
    assert np.isnan(outside).all()


@pytest.mark.parametrize("name", CASES)
def test_stan_accepts_the_source(request, name, stanc):
    stanc(request.getfixturevalue(name).source(STAN.name))


def test_a_certificate_fails_on_wrong_source(rate, monkeypatch):
    real = PYTHON.execute
    monkeypatch.setattr(PYTHON, "execute", lambda *args: real(*args) * (1 + 1e-6))
    assert not rate.certificate_in("python").passed


def test_the_recipe_for_optim(tmp_path):
    if R.find_tool() is None:
        pytest.skip("R is not installed")
    formula = "sum(y_i*(a + b*x_i) - log(1 + exp(a + b*x_i)), i, 1, n)"
    model = numeric(
        formula, "x y a b", ["y_i integer", "0 <= y_i <= 1"], wrt="a b", name="logistic"
    )
    (tmp_path / "logistic.R").write_text(source := model.source("r"), "utf-8")
    assert model.certificate_in("r").passed and "doubt <" not in source
    page = (Path(__file__).parents[3] / "docs" / "exporting-models.md").read_text("utf-8")
    (recipe,) = re.findall(r"```r\n(.*?)```", page, re.DOTALL)
    data = "x <- c(-1.3, -0.7, -0.2, 0.1, 0.6, 0.9); y <- c(0, 0, 1, 0, 1, 1)"
    check = "stopifnot(abs(fit$par - coef(glm(y ~ x, binomial))) < 1e-3)"
    script = f"{data}\nfit <- {{\n{recipe}}}\n{check}"
    subprocess.run(
        [R.find_tool(), "--vanilla", "-"], input=script, text=True, cwd=tmp_path, check=True
    )
