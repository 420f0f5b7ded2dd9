import json
import shutil
from pathlib import Path

import pytest
import sympy as sp

from sharpen_sym import Derivation, exported, rounded, stats
from sharpen_sym.derivation.running import bundled
from sharpen_sym.report.json_report import report_json
from sharpen_sym.results.report import Erratum, Table
from sharpen_sym.stats import normal

pytestmark = pytest.mark.slow


@pytest.fixture
def d():
    return Derivation("A test")


def statuses(d):
    return [str(verdict.status) for verdict in d.check().verdicts.values()]


def test_computed_steps_return_their_results_and_are_checked(d):
    x, k = d.symbol("x"), d.symbol("k")
    rate, n = d.symbol("rate", "rate > 0"), d.symbol("n", "n integer", "n >= 1")
    assert d.integrate(x * sp.exp(-rate * x), (x, 0, sp.oo)) == rate**-2
    assert d.differentiate(x**3, x) == 3 * x**2
    assert sp.expand(d.sum(2 * k, (k, 1, n))) == n**2 + n
    assert d.limit(sp.sin(x) / x, x, 0) == 1
    assert sp.simplify(d.entropy(normal.pdf(x), x) - sp.log(2 * sp.pi * sp.E) / 2) == 0
    assert d.argmax(n * sp.log(rate) - 3 * rate, rate) == n / 3
    assert statuses(d)[:5] == ["tested", "proved", "proved", "proved", "tested"]
    assert set(statuses(d)[5:]) == {"proved"}


def test_densities_integrate_without_their_cases(d):
    x, a, b = d.symbol("x", "0 < x < 1"), d.symbol("a", "a > 0"), d.symbol("b", "b > 0")
    assert d.integrate(x * stats.beta.pdf(x, a, b), (x, 0, 1)) == a / (a + b)
    assert d.integrate(sp.log(x) * stats.gamma.pdf(x, a, b), (x, 0, sp.oo)) == sp.digamma(
        a
    ) - sp.log(b)
    d.chain(sp.Integral(stats.exponential.pdf(x), (x, -1, sp.oo))).eq(1)
    assert d.check().passed


def test_a_wrong_result_of_sympy_is_refuted(d):
    x = d.symbol("x")
    assert d.integrate(1 / (1 + x**8), (x, 0, 1)) == 0
    assert statuses(d) == ["refuted"]


def test_solve_finds_the_lambert_branch_of_the_domain(d):
    x = d.symbol("x", "x > 0")
    assert float(d.solve(x * sp.exp(-x), "0.1", x, where="x > 1")) == pytest.approx(3.5771520640)
    d.solve(x * sp.exp(-x), "0.1", x)
    assert "several solutions" in [*d.check().verdicts.values()][-1].reason


def test_a_maximum_may_lie_on_the_boundary(d):
    x = d.symbol("x", "-2 <= x <= 3")
    assert d.argmax(x**3 - 3 * x, x) == 3


def test_a_local_maximum_does_not_pass(d):
    x = d.symbol("x")
    assert "no maximum over x" in d.argmax(x**3 - 3 * x, x).problem
    assert statuses(d) == ["undecided"]


def test_a_maximum_that_is_only_tested_is_undecided(d):
    x = d.symbol("x", "0 <= x <= 20")
    d.argmax(sp.cos(x) * sp.exp(-x), x)
    assert statuses(d) == ["undecided"]


def test_each_row_of_a_chain_knows_its_line(d):
    x = d.symbol("x", "x > 0")
    (
        d.chain((x + 1) ** 2)
        .eq(x**2 + 2 * x + 1)
        .lt(x**2 + 2 * x)  # the fault
    )  # fmt: skip
    (step,) = d.check().failed_steps
    assert "the fault" in Path(step.place.file).read_text().splitlines()[step.place.line - 1]


@pytest.mark.parametrize(
    ("printed", "corrected", "passes"),
    [("1.7", "1.6", True), ("1.6", "1.6", False), ("1.7", "1.8", False)],
)
def test_an_erratum_needs_both_halves(d, printed, corrected, passes):
    d.erratum(sp.sqrt(sp.E), printed=printed, corrected=corrected, at="here")
    assert d.check().passed is passes


def test_rounded_inputs_widen_the_interval(d):
    d.printed(10 * rounded("1.2"), "12.4")
    d.printed(10 * rounded("1.20"), "12.4")
    d.measured(0.30, 0.01, "0.309", name="a rate", method="simulation")
    d.measured(0.30, 0.01, "0.312", name="a rate", method="simulation")
    assert statuses(d) == ["tested", "refuted", "tested", "refuted"]


def test_a_failed_step_of_a_used_derivation_stops_the_export(d):
    x = d.symbol("x", "x > 0")
    d.claim("x > 1")
    user = Derivation("Another", uses=[d])
    user.export("square", x**2)
    with pytest.raises(ValueError, match="nothing is exported"):
        exported(user)


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        (lambda d: d.printed(sp.pi, 3.14), "as a string"),
        (lambda d: d.claim(sp.pi == 3), "not a relation"),
        (lambda d: d.symbol(r"\sigma"), "latex="),
        (lambda d: d.chain(d.define("f", d.symbol("x"), 1)), "call it"),
        (lambda d: d.export("f", d.symbol("x") * d.symbol("y"), [sp.Symbol("x")]), "depends on y"),
        (lambda d: d.table("T", max, rows={"a": 1}, columns={"b": 1}, printed=[]), "1 rows"),
    ],
)
def test_mistakes_are_named(d, mistake, cause):
    with pytest.raises(ValueError, match=cause):
        mistake(d)


def test_the_bundled_derivations_pass(bundled_report):
    assert [str(s.place) for each in bundled_report.derivations for s in each.failed_steps] == []
    entries = [entry for each in bundled_report.derivations for entry in each.entries]
    assert sum(isinstance(entry, Erratum) for entry in entries) == 22
    assert sum(isinstance(entry, Table) for entry in entries) == 7


def test_the_normal_bayes_factor_is_proved_throughout(bundled_report):
    core = next(
        each for each in bundled_report.derivations if each.title == "The normal Bayes factor"
    )
    assert {core.status(entry) for entry in core.entries} == {"proved"}


def test_table_2_in_json(bundled_report):
    cells = [
        c
        for c in json.loads(report_json(bundled_report))["claims"]
        if "Table 2" in c.get("table", "")
    ]
    assert (len(cells), sum(cell["only_as_rounded"] for cell in cells)) == (12, 8)
    assert (cells[4]["printed"], cells[4]["value"][:15]) == ("3.7", "3.6524534051286")
    assert all("mpmath" in cell["reason"] for cell in cells)


@pytest.mark.parametrize(
    ("old", "new"),
    [('"3.7"', '"3.8"'), ("sqrt(E) * z * exp(-(z**2) / 2)", "sqrt(E) * z * exp(+(z**2) / 2)")],
)
def test_a_changed_digit_or_sign_fails_with_its_line(tmp_path, command, old, new):
    (folder := tmp_path / "copy_of_bickel").mkdir()
    (folder / "__init__.py").touch()
    for name in ("sharpening.py", "normal.py"):
        shutil.copy(bundled()[0].parent / "bickel" / name, folder)
    text = (folder / "normal.py").read_text("utf-8")
    (folder / "normal.py").write_text(text.replace(old, new), "utf-8")
    result = command("check", folder / "normal.py")
    line = text[: text.index(old)].count("\n") + 1
    assert result.exit_code == 1
    assert f"normal.py:{line}: refuted" in result.stdout
    assert "left" in result.stdout and "holds if" in result.stdout
