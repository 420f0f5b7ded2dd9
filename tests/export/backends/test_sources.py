import subprocess

import numpy as np
import pytest
import sympy as sp
from click.testing import CliRunner

from sharpen_sym import numeric
from sharpen_sym.cli import main
from sharpen_sym.errors import InputError
from sharpen_sym.export.backends import language_named
from sharpen_sym.export.backends.c import C
from sharpen_sym.export.backends.r import R
from sharpen_sym.export.building import build
from sharpen_sym.export.function import BoundMissed, source_file
from sharpen_sym.symbolic.domain import Domain

pytestmark = pytest.mark.slow

p, kappa = sp.symbols("p kappa")


@pytest.fixture(scope="module")
def posterior():
    s = sp.Max(1, sp.sqrt(2) * sp.erfcinv(p))
    factor = s ** (kappa + 1) * sp.exp((1 - s**2) / 2)
    return numeric(
        1 / (1 + 1 / factor), [p, kappa], ["0 <= p <= 1", "0 <= kappa <= 9"], name="posterior"
    )


def assert_compiles_cleanly(source):
    flags = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror", "-fsyntax-only", "-xc", "-"]
    subprocess.run([C.find_tool(), *flags], input=source, text=True, check=True)


@pytest.mark.parametrize("language", ["python", "c", "r"])
def test_source_carries_its_own_certificate_and_agrees(posterior, language):
    source = posterior.source(language)
    header = " ".join(source.replace("//", "").replace("#", "").split())
    certificate = posterior.certificate_in(language)
    assert certificate.language == language
    for part in ("Formula:", "0 <= p", f"{len(certificate.samples)} points", "not a proof"):
        assert part in header
    points = np.array(
        [
            [0, 1],
            [5e-324, 2],
            [0.005, 1],
            [1, 3],
            [np.nan, 1],
            [0.5, np.nan],
        ]
    )
    got = language_named(language).evaluate(source, "posterior", points)
    np.testing.assert_allclose(got, posterior(*points.T), rtol=1e-14, atol=1e-322)


def test_outside_the_domain(posterior):
    points = np.array([[-0.1, 1], [1.1, 1], [0.5, np.inf]])
    for language in (C, R):
        source = posterior.source(language.name)
        assert np.isnan(language.evaluate(source, "posterior", points)).all()
    with pytest.raises(ValueError, match="0 <= p"):
        language_named("python").evaluate(posterior.source("python"), "posterior", points[:2])


def test_several_functions_share_one_file(posterior):
    score = numeric(sp.erfcinv(p), [p], ["0 < p < 1"], name="score")
    source = source_file([posterior, score], "c")
    assert source.count("static double ss_erfcinv") == 1
    assert_compiles_cleanly(source)
    with pytest.raises(InputError, match="two functions are named score"):
        source_file([score, score], "r")


@pytest.mark.parametrize(("name", "safe"), [("gamma", "gamma_"), ("if", "if_")])
def test_awkward_names_stay_names(name, safe):
    names = ["lambda", "if", "exp", "np", "t1", "σ", 'a"*/\n??/\\', "lambda_"]
    args = [sp.Symbol(name) for name in names]
    expr = sp.exp(args[0]) * (1 + sp.exp(args[0])) + sum(k * a for k, a in enumerate(args))
    domain = Domain().given(*(c for a in args for c in (a >= 0, a <= 1)))
    function = build(expr, [arg.name for arg in args], domain, name=name)
    assert_compiles_cleanly(function.source("c"))
    assert f"double {safe}(double lambda," in function.source("c")
    for language in ("python", "r"):
        source = function.source(language)
        entry = name if language == "python" and name == "gamma" else safe
        assert language_named(language).evaluate(source, entry, np.eye(8)[3:4]) == [5]


def test_a_function_that_a_language_lacks():
    function = numeric(sp.besselj(1, p), [p], ["1 < p < 2"])
    with pytest.raises(InputError, match="C has no besselj"):
        function.source("c")
    with pytest.raises(InputError, match="python, c, r"):
        function.source("fortran")


def test_without_a_compiler_the_header_says_so(monkeypatch, tmp_path):
    function = numeric(p + 1, [p])
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("CC", raising=False)
    for language in ("c", "r"):
        assert function.certificate_in(language) is None
        assert "was not run" in function.source(language)
        assert "Worst error" not in function.source(language)


def test_the_certificate_comes_from_running_the_source(monkeypatch):
    function = numeric(p + 1, [p])
    real = C.execute
    monkeypatch.setattr(C, "execute", lambda text, *rest: real(text.replace("1.0", "1.1"), *rest))
    with pytest.raises(BoundMissed, match="C code"):
        function.source("c")


def test_a_compiler_that_fails_does_not_cost_the_source(monkeypatch, tmp_path):
    (broken := tmp_path / "cc").write_text("#!/bin/sh\necho no headers >&2\nexit 1\n")
    broken.chmod(0o755)
    monkeypatch.setenv("CC", str(broken))
    result = CliRunner().invoke(main, ["export", "x + 1", "--to", "c", "-o", str(tmp_path / "f.c")])
    assert "cc failed with status 1. no headers" in result.output
    for part in ("was not run", "return x + 1.0;"):
        assert part in (tmp_path / "f.c").read_text()


R_USES = """
stopifnot(
  identical(t_(c(a = 1, b = NA, c = NaN, d = -1), 2), c(a = 2, b = NA, c = NaN, d = NaN)),
  identical(t_(2, t(cbind(u = 1:2, v = 3:4))), 2 * t(cbind(u = 1:2, v = 3:4))),
  identical(t_(numeric(), 2), numeric()),
  inherits(try(t_(1:4, 1:2), silent = TRUE), "try-error"),
  inherits(try(t_(matrix(1:6, 2), matrix(1:6, 3)), silent = TRUE), "try-error")
)
"""


def test_r_source_behaves_like_r(tmp_path):
    source = numeric(p * kappa, [p, kappa], ["p > 0"], name="t").source("r")
    (script := tmp_path / "use.R").write_text(source + R_USES, encoding="utf-8")
    done = subprocess.run([R.find_tool(), "--vanilla", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
