"""Text in a derivation means what it does in `verify`, with the definitions in force."""

import pytest
from sympy import Sum

from sharpen_sym import Derivation, numeric, render


def statuses(d):
    return [str(status) for status in d.check().statuses]


@pytest.mark.slow
def test_a_mean_is_not_eulers_number(tmp_path):
    d = Derivation("Means")
    p = d.symbol("p", "0 < p < 1")
    d.define("q", 1 - p)
    d.claim("E[X^2] = E[X]^2")
    d.claim("E(X^2) >= E(X)^2 >= 0")
    d.claim("Var(X) = p*q", where="X ~ Bernoulli(p)")
    d.claim("E[X] = q", where="X ~ Bernoulli(p)")
    assert statuses(d) == ["refuted", "tested", "tested", "tested", "refuted"]
    render(d, to=tmp_path / "means.md")
    assert "E" in (tmp_path / "means.md").read_text()


def test_a_mean_is_refused_where_only_numbers_can_stand():
    with pytest.raises(ValueError, match="a mean cannot stand here"):
        numeric("E[x^2]")


def test_text_uses_the_definitions():
    d = Derivation("Definitions")
    p, x = d.symbol("p", "0 < p < 1"), d.symbol("x")
    d.define("q", 1 - p)
    d.define("f", x, x**2 + p)
    later = Derivation("Later", uses=[d])
    for claim in ("p + q = 1", "f(2) = 5 - q", "integral(q, p, 0, 1) = 1/2", "q = p"):
        later.claim(claim)
    later.claim("p < 1/2", where="q > 1/2")
    assert statuses(later) == ["proved", "proved", "proved", "refuted", "proved"]


def test_text_uses_a_statistic():
    d = Derivation("Statistics")
    y, i, n = d.data("y"), d.symbol("i"), d.symbol("n", "n integer", "n >= 1")
    d.define("y_bar", Sum(y[i], (i, 1, n)) / n)
    d.claim("sum(y_i - y_bar, i, 1, n) = 0")
    d.claim("sum(y_i, i, 1, n) > 0", where="y_bar > 0")
    assert all(status.holds for status in d.check().statuses)


def test_a_symbol_that_is_declared_later_hides_a_definition():
    d = Derivation("Again")
    d.define("q", 1 - d.symbol("p"))
    d.symbol("q")
    d.claim("p + q = 1")
    assert statuses(d) == ["refuted"]


def test_a_declared_e_is_a_factor():
    d = Derivation("Energy")
    d.symbol("E"), d.symbol("X")
    d.claim("E(X + 1) = E*X + E")
    assert statuses(d) == ["proved"]


@pytest.mark.slow
def test_what_an_assumption_names_brings_its_conditions_and_definition():
    d = Derivation("Assumptions")
    p = d.symbol("p", "0 < p < 1")
    d.define("v", p * (1 - p))
    d.symbol("mu"), d.symbol("sigma", "sigma > 0")
    d.claim("E[X] < 1", where="E[X] = p")
    d.claim("Var(X) <= 1/4", where="Var(X) = v")
    d.claim("Var((x - mu)/sigma) = Var(x)/sigma^2")
    assert statuses(d) == ["tested"] * 3


@pytest.mark.parametrize("claim", ["E[y_1] > 0", "E[y_bar] = y_bar", "E[gamma(X)] >= 0"])
def test_a_mean_of_data_or_of_a_defined_function_is_refused(claim):
    d = Derivation("Data")
    y, i, n, x = d.data("y", "y_i > 0"), d.symbol("i"), d.symbol("n"), d.symbol("x")
    d.define("y_bar", Sum(y[i], (i, 1, n)) / n)
    d.define("gamma", x, x**2)
    with pytest.raises(ValueError, match="cannot use the derivation's"):
        d.claim(claim)


def test_a_condition_calls_the_derivations_own_function():
    d = Derivation("Own")
    x = d.symbol("x")
    d.define("gamma", x, x**3)
    d.claim("x > 0", where="gamma(x) > 0")
    assert d.check().passed


def test_the_conditions_of_text_are_typeset(tmp_path):
    d = Derivation("Conditions")
    d.data("y")
    d.claim("sum(y_i^2, i, 1, n) > 0", where="y_1 > 0")
    d.claim("Var(X) = E[X^2]", where="E[X] = 0")
    render(d, to=tmp_path / "page.md")
    page = (tmp_path / "page.md").read_text()
    assert "y _ 1 > 0" in page
    assert "for E&#91;X&#93; = 0" in page
