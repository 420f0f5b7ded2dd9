"""A derivation reads as notes that can go into a paper."""

import re
from dataclasses import replace

import pytest
import sympy as sp
from sympy.stats import Expectation, Exponential, Normal

import sharpen_sym
from sharpen_sym import stats
from sharpen_sym.report import output
from sharpen_sym.results.verdict import Status


@pytest.fixture(scope="module")
def notes():
    d = sharpen_sym.Derivation("The $t$ test")
    x, a, b = d.symbol("x", "x > 0"), d.symbol("a", "a > 0"), d.symbol("b", "b > 0")
    d.text(r"Let $x$ be a time, \emph{not} a count; see eq:kernel.")
    d.define("ell", x, sp.log(stats.gamma.pdf(x, a, b)))
    d.chain(stats.gamma.pdf(x, a, b)).proportional(
        x ** (a - 1) * sp.exp(-b * x), x, label="eq:kernel"
    )
    d.define("m", d.chain((a + 1) ** 2 - 1).eq(a**2 + 2 * a))
    d.chain(stats.normal.pdf(x, 0, d.symbol("s")), where="s > 1").gt(0)
    d.export("hidden_name", a + b)
    return sharpen_sym.check(d)


def test_laws_stay_folded_and_are_explained(notes, rendered):
    tex = rendered(notes, "notes.tex")
    assert r"\ell(x) &:= \ln \mathrm{Ga}(x; a, b)" in tex and "cases" not in tex
    assert r"$\mathrm{Ga}(x; a, b)$ is the gamma density with shape $a$ and rate $b$" in tex
    assert r"\propto_x" in tex and "$x, a, b > 0$" in tex and "hidden" not in tex
    assert r"Let $x$ be a time, \textbackslash{}emph" in tex


def test_a_result_that_is_named_is_shown_once_and_kept_on_one_page(notes, rendered):
    shown = re.search(r"m &:= (.*?) &.*\\\\\*\n.*&= (.*?) &", rendered(notes, "notes.tex"))
    assert shown.groups() == ("(a + 1)^2 - 1", "a^2 + 2 a")


def test_an_optimum_is_stated_by_its_answer_unless_a_step_fails(rendered):
    d = sharpen_sym.Derivation("Peak")
    x, a = d.symbol("x", "x > 0"), d.symbol("a", "a > 0")
    d.argmax(a * sp.log(x) - x, x)
    report = sharpen_sym.check(d)
    assert r"The maximum of $a \ln x - x$ is attained at $x = a$." in rendered(report, "a.tex")
    verdicts = report.derivations[0].verdicts
    verdicts |= {step: replace(verdicts[step], status=Status.UNDECIDED) for step in verdicts}
    assert "attained" not in (tex := rendered(report, "a.tex")) and r"\overset{?}{\leq}" in tex


def test_a_condition_on_data_is_stated_whatever_its_index(rendered):
    d = sharpen_sym.Derivation("Weights")
    w, j = d.data("w", "w_j > 0"), d.symbol("j")
    d.chain(sp.Sum(w[j], (j, 1, 3))).gt(0)
    assert "Throughout, $w_j > 0$." in rendered(sharpen_sym.check(d), "a.tex")


def test_a_matrix_of_entries_can_be_named(rendered):
    d = sharpen_sym.Derivation("Curvature")
    a, b = d.symbol("a"), d.symbol("b")
    d.define("H", d.hessian(a**2 * b, (a, b)))
    d.differentiate(a**2, a)
    tex = rendered(sharpen_sym.check(d), "a.tex")
    assert r"H &:= \begin{pmatrix} 2 b & 2 a \\ 2 a & 0 \end{pmatrix}" in tex


def test_what_is_assumed_of_matrices_is_said_where_it_changes(rendered):
    d = sharpen_sym.Derivation("Traits")
    n = d.symbol("n")
    S = d.matrix("S", n, n, "symmetric")
    d.chain(S.T).eq(S)
    S = d.matrix("S", n, n, "idempotent")
    d.chain(S**3).eq(S)
    parts = [r"$S$ is $n \times n$", "Assume that $S$ is symmetric", r"S^{\top} &= S"]
    parts += ["assume only that $S$ is idempotent", "S^3 &= S"]
    tex = rendered(sharpen_sym.check(d), "a.tex")
    assert re.search(".*".join(map(re.escape, parts)), tex, re.DOTALL)


def test_a_fragment_takes_the_numbers_of_its_paper(notes, rendered, program):
    program("pdflatex")
    part = rendered(notes, "part.tex", fragment=True, marks=False)
    host = r"""\documentclass{article}\usepackage{amsmath,booktabs}\begin{document}
    \setcounter{equation}{40}\input{part}\typeout{last=\theequation}\end{document}"""
    log = output.compile_pdf(host, {"part.tex": part.encode()})[1]
    assert "last=41" in log and "Warning" not in log and r"see \eqref{eq:kernel}" in part
    assert "see (1)" in rendered(notes, "notes.md")


def test_a_name_with_two_laws_gets_each_in_its_place(rendered):
    d = sharpen_sym.Derivation("Two laws")
    d.define("a", Expectation(Normal("X", 0, 2)))
    d.define("b", Expectation(Exponential("X", 2)))
    _, first, second = rendered(sharpen_sym.check(d), "a.tex").split(r"From here on, $X \sim")
    assert r"\mathcal{N}" in first and "a &:=" in first
    assert "Exponential" in second and "b &:=" in second


def test_formulas_in_labels_and_in_links_to_titles_are_typeset(rendered):
    d = sharpen_sym.Derivation(r"On $\chi^2$")
    d.chain(1).eq(2, label=r"$\ast$")
    tex = rendered(report := sharpen_sym.check(d), "a.tex")
    assert r"\tag{$\ast$}" in tex and r", in On $\chi^2$" in tex
    assert "$" not in re.search('class="tag".*?</span>', rendered(report, "a.html"))[0]


def test_known_data_and_orders_read_as_people_write_them():
    x, i = sp.symbols("x i")
    y = sharpen_sym.Derivation("A test").data("y")
    assert sharpen_sym.to_latex(y[i].subs(y, (3, 5))) == "(3, 5)_{i}"
    assert sharpen_sym.to_latex(sp.O((x - 1) ** 3, (x, 1))) == "O((x - 1)^3)"
