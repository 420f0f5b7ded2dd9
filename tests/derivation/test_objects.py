"""SymPy's matrices and random variables, in `verify` and in derivations."""

import runpy
from pathlib import Path

import numpy as np
import pytest
import sympy as sp
from sympy import stats
from sympy.stats.rv import RandomSymbol

from sharpen_sym import Derivation, verify
from sharpen_sym.errors import InputError
from sharpen_sym.papers.claims import submitted

pytestmark = pytest.mark.slow

METHODS = Path(__file__).parents[2] / "derivations" / "methods"
n, mu, x, y = sp.symbols("n mu x y")
sigma = sp.Symbol("sigma", positive=True)
A, B, v = sp.MatrixSymbol("A", n, n), sp.MatrixSymbol("B", n, n), sp.MatrixSymbol("v", n, 1)
U, V = RandomSymbol(sp.Symbol("U")), RandomSymbol(sp.Symbol("V"))


@pytest.mark.parametrize(
    ("left", "right", "assume", "holds"),
    [
        (sp.Inverse(A * B), A.inv() * B.inv(), [], False),
        (sp.Derivative(v.T * A * v, v), 2 * A * v, [], False),
        (sp.Derivative(v.T * A * v, v), 2 * A * v, [sp.Q.symmetric(A)], True),
        ((v.T * v)[0, 0], sp.Trace(v * v.T), [], True),
        (sp.Determinant(x * A), x**n * sp.Determinant(A), [], True),
        (stats.Covariance(U, V), 0, [], False),
        (stats.Covariance(U, V), 0, ["U and V independent"], True),
        (stats.Variance(stats.Normal("X", mu, sigma)), sigma, [], False),
        (stats.Variance(stats.Die("D", 6)), sp.Rational(35, 12), [], True),
        (stats.Expectation(stats.Cauchy("C", 0, 1)), 0, [], False),
        # SymPy's own variance gives the mean here.
        (stats.Variance(stats.LogLogistic("L", 2, 4)), 2 * sp.pi - sp.pi**2 / 2, [], True),
    ],
)
def test_verify(left, right, assume, holds):
    status = verify(sp.Eq(left, right, evaluate=False), assume).status
    assert status.holds if holds else status == "refuted"


def test_steps_in_a_vector_are_computed_and_checked():
    d = Derivation("A quadratic")
    S, b, c = d.matrix("S", n, n, "positive definite"), d.vector("b", n), d.vector("c", n)
    f = d.define("f", b.T * S * b - 2 * c.T * b)
    assert d.gradient(f, b) == 2 * S * b - 2 * c
    assert d.hessian(f, b) == 2 * S
    assert d.gradient(n * sp.log(sp.Determinant(S)) + sp.Trace(S.inv()), S) == n * S**-1 - S**-2
    best = d.argmin(f, b)
    assert sp.lambdify([S, c], best)(np.diag([2, 4]), np.array([2, 2])).tolist() == [1, 0.5]
    assert d.check().passed


def test_a_function_of_a_vector_may_use_a_named_matrix():
    d = Derivation("Two points")
    b = d.vector("b", n)
    image = d.define("r", A * b)
    f = d.define("f", b, image.T * image)
    d.chain(f(2 * b)).eq(4 * f(b))
    d.chain(f(2 * b)).eq(f(b))
    assert [*d.check().statuses] == ["tested", "refuted"]


def test_a_minimum_needs_a_definite_matrix():
    d = Derivation("A saddle")
    S, b = d.matrix("S", n, n, "symmetric"), d.vector("b", n)
    assert str(d.argmin(b.T * S * b - 2 * d.vector("c", n).T * b, b)) == "?"
    (verdict,) = d.check().verdicts.values()
    assert verdict.status == "undecided" and "is no minimum" in verdict.reason


def test_series_and_double_integrals_are_steps():
    d = Derivation("Calculus")
    assert d.series(sp.log(1 + x), x, 0, 3) == x - x**2 / 2 + sp.O(x**3)
    assert d.integrate(x * y, (x, 0, y), (y, 0, 1)) == sp.Rational(1, 8)
    assert d.check().passed


def test_a_declared_matrix_is_never_taken_for_a_number():
    with pytest.raises(InputError, match="plain Symbol"):
        verify(sp.Eq(x * y, sp.Mul(y, x, evaluate=False), evaluate=False), ["x, y are n by n"])
    d = Derivation("Disguises")
    d.matrix("A", n, n)
    with pytest.raises(InputError, match="A is a matrix"):
        d.claim("A*B = B*A")
    with pytest.raises(InputError, match="no parameters"):
        d.define("H", x, x * A)


def test_bad_declarations_are_named():
    d = Derivation("Faults")
    with pytest.raises(InputError, match="not a condition"):
        d.matrix("S", n, n, "hermitian")
    with pytest.raises(InputError, match="the variance of y must be n by n"):
        d.random_vector("y", n, variance=sigma**2)


@pytest.mark.parametrize(
    ("file", "right", "wrong", "repair"),
    [
        ("regression", "eq(-lam * A.inv() * beta", "eq(-lam * A * beta", "A on the right is A⁻¹"),
        ("kalman", "eq(updated * H.T * R.inv())", "eq(updated * H.T * R)", "R on the right is R⁻¹"),
        ("asymptotics", "1 / (360 * n**3)", "1 / (36 * n**3)", "on the right is -1/(360*n^3)"),
        ("moments", "(exp(sigma**2) - 1)", "(exp(sigma**2) + 1)", "on the right is -1"),
    ],
)
def test_a_planted_slip_is_refuted_with_its_repair(tmp_path, file, right, wrong, repair):
    source = (METHODS / f"{file}.py").read_text()
    assert source.count(right) == 1
    (path := tmp_path / "slip.py").write_text(source.replace(right, wrong))
    line = source[: source.index(right)].count("\n") + 1
    steps = (step for entry in runpy.run_path(str(path))["d"].entries for step in entry.steps)
    *_, step = (step for step in steps if step.place.line <= line)
    verdict = submitted(step.claim, 30, 0).verdict()
    assert verdict.status == "refuted"
    assert any(each.description.endswith(repair) for each in verdict.repairs)


def test_the_derivations_pass(bundled_report):
    titles = ("Ridge regression", "The Kalman update", "Laplace's and", "Moments of the log-normal")
    checked = [each for each in bundled_report.derivations if each.title.startswith(titles)]
    assert len(checked) == len(titles)
    assert all(each.passed for each in checked)
