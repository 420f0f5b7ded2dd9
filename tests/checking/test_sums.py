"""Proofs about data. They are asked for directly, so that no evaluation hides a wrong one."""

import pytest
import sympy as sp

from sharpen_sym.checking.preparation import prepare
from sharpen_sym.checking.proof.derivatives import DERIVATIVES, expand_derivatives
from sharpen_sym.checking.proof.proving import quick_proof, sympy_proof
from sharpen_sym.expr.domains import read_domain
from sharpen_sym.expr.to_sympy import read_formula
from sharpen_sym.results.claim import Claim
from sharpen_sym.symbolic import written

MEAN = "sum(y_j, j, 1, n)/n"


def is_proved(text, assume):
    claim = Claim(read_formula(text), read_domain(filter(None, assume.split(";"))))
    relation, domain, _ = prepare(claim)
    return bool(quick_proof(relation, domain) or sympy_proof(relation, domain, 0.5))


@pytest.mark.parametrize(
    ("text", "assume"),
    [
        ("sum(a y_i + b, i, 1, n) = a sum(y_j, j, 1, n) + n b", ""),
        (f"sum((y_i - m)^2, i, 1, n) >= sum((y_i - {MEAN})^2, i, 1, n)", ""),
        ("log(product(a exp(-a y_i), i, 1, n)) = n log(a) - a sum(y_i, i, 1, n)", "a > 0"),
        ("sum(y_i/(r + y_i), i, 1, n) = n - r sum(1/(r + y_i), i, 1, n)", "r > 0; y_i >= 0"),
        ("sum(y_i (1 - y_i), i, 1, n) >= 0", "0 <= y_i <= 1"),
        (f"{MEAN} < 1", "y_i < 1"),
        (f"sum(sum(y_i y_k, k, 1, n), i, 1, n) = n^2 ({MEAN})^2", ""),
        ("diff(sum(log(1 + exp(b x_i)), i, 1, n), b) = sum(x_i/(1 + exp(-b x_i)), i, 1, n)", ""),
        ("diff(product(a^y_i, i, 1, n), a) = a^(sum(y_i, i, 1, n) - 1) sum(y_i, i, 1, n)", "a > 0"),
        (f"integral(exp(-t {MEAN}), t, 0, oo) = n/sum(y_i, i, 1, n)", "y_i > 0"),
        ("a trigamma(a) > 1", "a > 0"),
    ],
)
def test_what_holds_is_proved(text, assume):
    assert is_proved(text, assume)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("text", "assume"),
    [
        ("sum(y_i/y_i, i, 1, n) = n", ""),
        ("sum(log(x_i y_i), i, 1, n) = sum(log(x_i) + log(y_i), i, 1, n)", "x_i y_i > 0"),
        ("sum(log(y_i^2), i, 1, n) = 2 sum(log(y_i), i, 1, n)", "y_i != 0"),
        ("sum((y_i^2)^a, i, 1, n) = sum(y_i^(2 a), i, 1, n)", "y_i != 0"),
        ("sum(y_i, i, 1, n) > 0", "y_i > 0; n integer; n >= 0"),
        ("sum(1 + 0 y_i, i, 1, n) = n", "n integer"),
        ("sum(y_i, i, 1, n) = sum(y_i, i, 1, m)", ""),
        ("sum(y_i, i, 1, n) = sum(y[i + 1], i, 1, n)", ""),
        ("sum(y_i, i, 1, n) = n y[i]", ""),
        ("sum(y_i^2, i, 1, n) > 0", ""),
        ("sum(y_i, i, 1, n)^2 = n sum(y_i^2, i, 1, n)", ""),
        ("sum(x_i y_i, i, 1, n) n = sum(x_i, i, 1, n) sum(y_i, i, 1, n)", ""),
        ("sum(y_i - 1, i, 1, n) != 0", "y_i != 1"),
        ("sum(y_i (1 - y_i), i, 1, n) > 0", "0 < y_i <= 1"),
        (f"sum((y_i - {MEAN})^2, i, 1, n) > 0", "n integer; n >= 2"),
        ("sum(sum(y_k, k, 1, i), i, 1, n) = n sum(y_k, k, 1, n)", ""),
        ("integral(sum(exp(t y_i), i, 1, n), t, 0, 1) = sum(exp(t y_i), i, 1, n)", ""),
        ("diff(sum(abs(y_i - m), i, 1, n), m) = 0", ""),
        ("diff(log(x), x) = 1/x", "x != 0"),
        ("diff(sqrt(x^2), x) = 1", ""),
    ],
)
def test_what_fails_somewhere_is_not(text, assume):
    assert not is_proved(text, assume)


@pytest.mark.parametrize("head", [*DERIVATIVES, sp.log, lambda u: sp.beta(u, u**2), lambda u: u**u])
def test_each_derivative_agrees_with_a_difference_quotient(head):
    x, at, step = sp.Symbol("x"), sp.Float("0.3", 40), sp.Float("1e-12", 40)
    f = head(2 * x)
    derivative = written.evaluated(expand_derivatives(sp.Derivative(f, x))).subs(x, at)
    quotient = (f.subs(x, at + step).evalf(40) - f.subs(x, at - step).evalf(40)) / (2 * step)
    assert float(derivative) == pytest.approx(float(quotient), rel=1e-12)


def test_an_argument_is_not_captured_by_a_sums_index():
    (i, m), y = sp.symbols("i m"), sp.IndexedBase("y")
    filled = written.substitute(sp.Sum(y[i] - m, (i, 1, 2)), {m: y[i]})
    assert written.evaluated(filled).doit() == y[1] + y[2] - 2 * y[i]
