import re
from dataclasses import replace

import pytest

import sharpen_sym
from sharpen_sym.errors import InputError
from sharpen_sym.report import output
from sharpen_sym.results.verdict import Status
from sharpen_sym.syntax import tree

pytestmark = pytest.mark.slow

HOST = r"""\documentclass[%s]{article}\usepackage{amsmath,booktabs}
\begin{document}\input{part}\end{document}"""


@pytest.fixture
def complaints(program, tmp_path):
    program("pdflatex")

    def compile_(source):
        content, log = output.compile_pdf(
            source, {f.name: f.read_bytes() for f in tmp_path.iterdir()}
        )
        assert content.startswith(b"%PDF")
        return re.findall(r"(?:Overfull|Missing character|LaTeX Warning).*", log)

    return compile_


def test_the_bundled_derivations_fit_the_page(bundled_report, rendered, complaints):
    assert complaints(rendered(bundled_report, "all.tex")) == []


def test_the_bundled_derivations_fit_an_article(bundled_report, rendered, complaints):
    rendered(bundled_report, "part.tex", fragment=True)
    assert complaints(HOST % "11pt") == []


def test_checking_our_own_latex_refutes_only_errata(bundled_report, rendered, tmp_path):
    # What a text itself calls wrong is no finding.
    text = rendered(bundled_report, "all.tex").replace("as printed, which is wrong", "")
    (tmp_path / "all.tex").write_text(text, encoding="utf-8")
    lines = text.splitlines()
    findings = list(sharpen_sym.check(tmp_path / "all.tex").findings)
    refuted = [f.place.line for f in findings if f.verdict.status is Status.REFUTED]
    assert refuted
    for line in refuted:
        assert "Erratum" in "".join(lines[:line]).rpartition("{trivlist}")[2], lines[line - 1]
    assert sum(f.verdict.status.holds for f in findings) > 10


@pytest.mark.parametrize("name", ["sound", "faulty", "paper"])
def test_reports_compile_cleanly(name, request, rendered, complaints):
    assert complaints(rendered(request.getfixturevalue(name), "a 50% #1.tex")) == []


@pytest.mark.parametrize("name", ["sound", "paper"])
def test_a_fragment_needs_only_amsmath_and_booktabs(name, request, rendered, complaints):
    assert r"\documentclass" not in rendered(
        request.getfixturevalue(name), "part.tex", fragment=True
    )
    assert complaints(HOST % "12pt") == []


def test_odd_steps_and_letters_do_not_cost_the_report(paper, rendered, complaints):
    x = tree.Letter(text="x")
    steps = [
        tree.Opaque(text=r"\odd^漢"),
        tree.Grid(tree.GridRow(*[x] * 11)),
        tree.Grid(*[tree.GridRow(tree.Bracket(x, text="[]"), x)] * 2),
        tree.RelationChain(tree.Empty(), tree.Sign(text="≲"), x),
    ]
    (document,) = paper.documents
    holding = replace(document.findings[0], assumed=("𝛃̂ ⊗ 𝒳 ∈ ℝ",))
    findings = tuple(replace(holding, step=step) for step in steps)
    report = replace(paper, documents=(replace(document, findings=findings),))
    assert complaints(tex := rendered(report, "odd.tex")) == []
    assert all(part in tex for part in (r"\hat{\boldsymbol{\beta}}", r"\otimes", r"\mathcal{X}"))
    assert r"<code>\odd^漢</code>" in rendered(report, "odd.html")


def test_steps_have_reasons_labels_and_references(sound, rendered, tmp_path):
    tex = rendered(sound, "out.tex")
    (anchor,) = re.findall(r"\\tag\{1\}\\label\{(.*?)\}", tex)
    assert rf"by eq. \eqref{{{anchor}}}" in tex
    assert r"for $\alpha_0 < 0$" in tex and "Throughout, $x > 0$" in tex
    assert "$1.41$ & $1.414214$" in tex
    assert "out-figure-1.pdf" in tex and (tmp_path / "out-figure-1.pdf").is_file()
    assert r"\input" not in tex and "part(" not in tex


def test_marks_can_be_turned_off_but_faults_cannot(sound, faulty, rendered):
    assert "proved" in rendered(sound, "on.tex")
    assert "proved" not in rendered(sound, "off.tex", marks=False)
    tex = rendered(faulty, "faulty.tex", marks=False)
    shown = [line for line in tex.splitlines() if "x^2 + 3 x + 1" in line and "&" in line]
    assert len(shown) == 2 and all(r"\overset{\times}{=}" in line for line in shown)
    assert "Unconfirmed erratum" in tex and "which FAILED" in tex and "Exported" not in tex


def test_a_pdf_leaves_nothing_else_behind(sound, program, tmp_path):
    program("pdflatex")
    for _ in range(2):  # The second replaces the first.
        output.write(sound, tmp_path / "out.PDF", fragment=False, marks=True, certify=None)
    assert [(f.name, f.read_bytes()[:4]) for f in tmp_path.iterdir()] == [("out.PDF", b"%PDF")]


def test_shell_escape_is_off(program):
    program("pdflatex")
    source = r"\documentclass{article}\begin{document}x\typeout{shell=\the\pdfshellescape}"
    assert "shell=0" in output.compile_pdf(source + r"\end{document}", {})[1]


def test_an_authors_bad_latex_or_figure_is_named(program, tmp_path):
    program("pdflatex")
    d = sharpen_sym.Derivation("Bad")
    d.define("y", d.symbol("x", latex=r"\nosuch"))
    with pytest.raises(InputError, match=r"(?s)Undefined control sequence.*nosuch"):
        sharpen_sym.render(d, to=tmp_path / "out.pdf")
    d.figure("A plot", lambda axes: 1 / 0)
    with pytest.raises(InputError, match=r"A plot.*ZeroDivisionError"):
        sharpen_sym.render(d, to=tmp_path / "out.tex")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("name", "fragment", "cause"),
    [("a.docx", False, "end it in"), ("a.html", True, "fragment"), ("a.pdf", False, "TeX Live")],
)
def test_a_format_that_cannot_be_written_is_refused(name, fragment, cause, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(InputError, match=cause):
        output.require_format(tmp_path / name, fragment=fragment)
