import html
import json
import os
import re
import subprocess
import zipfile

import pytest
import sympy as sp
from markdown_it import MarkdownIt

import sharpen_sym
from sharpen_sym.errors import InputError
from sharpen_sym.report import notebook
from sharpen_sym.report.math.mathml import mathml
from sharpen_sym.report.math.printer import to_latex

# The report forbids scripts, so a page around it does the measuring.
PROBE = """<!DOCTYPE html><meta charset="utf-8"><pre></pre>
<iframe width="1000" srcdoc="%s" onload="
  const page = this.contentDocument, all = what => [...page.querySelectorAll(what)];
  const box = element => element.getBoundingClientRect();
  document.querySelector('pre').textContent = JSON.stringify({
    title: page.querySelector('h1').textContent,
    scripts: all('script').length,
    images: all('img').map(image => image.naturalWidth > 0),
    stacked: all('mfrac').map(f => box(f.children[0]).bottom <= box(f.children[1]).top),
    links: all('a').map(a => !!page.getElementById(a.getAttribute('href').slice(1))),
    fits: page.documentElement.scrollWidth <= 1000,
  });
  this.remove()"></iframe>"""
FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
--disable-component-update --disable-sync --dump-dom"""


@pytest.fixture
def in_word(program, tmp_path):
    def convert(markdown):
        command = [program("pandoc"), "--fail-if-warnings", "-o", "out.docx"]
        run = subprocess.run(
            command, input=markdown.encode(), cwd=tmp_path, capture_output=True, timeout=120
        )
        assert not run.returncode, run.stderr.decode()
        with zipfile.ZipFile(tmp_path / "out.docx") as archive:
            return archive.read("word/document.xml").decode()

    return convert


def text_of(page):
    return html.unescape(re.sub(r"(?s)<style>.*?</style>|<[^>]*>", "", page))


@pytest.mark.slow
def test_a_browser_draws_the_page_from_the_one_file(sound, awkward, rendered, program, tmp_path):
    page = rendered(sound, "out.html")
    assert [file.name for file in tmp_path.iterdir()] == ["out.html"]
    assert not re.search(r'(?:src|href)="(?!data:|#)|url\(|@import', page)
    (probe := tmp_path / "probe.html").write_text(PROBE % html.escape(page), "utf-8")
    command = [program("chromium"), *FLAGS.split(), f"--user-data-dir={tmp_path / 'profile'}"]
    command += ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    dom = subprocess.run([*command, probe.as_uri()], capture_output=True, timeout=120).stdout
    seen = json.loads(html.unescape(re.search("<pre>(.*)</pre>", dom.decode())[1]))
    assert (seen["title"], seen["scripts"], seen["fits"]) == (awkward, 0, True)
    assert seen["images"] == [True, True]  # the figure, and the plot of the export's error
    assert set(seen["stacked"]) == set(seen["links"]) == {True}


@pytest.mark.slow
def test_the_bundled_derivations_leave_no_latex_unconverted(bundled_report, rendered):
    formulas = re.findall("<math.*?</math>", rendered(bundled_report, "all.html", certify=None))
    assert len(formulas) > 500
    assert [formula for formula in formulas if "\\" in formula] == []


def test_a_report_on_a_paper_leads_with_its_faults(paper, rendered):
    text = text_of(page := rendered(paper, "out.html"))
    parts = ["2 faults; 3 of 8 derived steps checked", "A bug in sharpen-sym", "Faults"]
    parts += ["paper.tex:5", r"\frac{2}{\lambda}", "read as", "Σ = [1 2; 3 4]: left side 0.5"]
    parts += ["holds if", "t(28)", "What was left out", r"\input{macros}", "What went unchecked"]
    parts += ["(3)", "% sharpen: define q", "<script>", "What was assumed", "λ > 0", "q = 1 - p"]
    assert re.search(".*".join(map(re.escape, parts)), text, re.DOTALL)
    assert r"+ &amp;= \frac{2}{\lambda<ins>^2</ins>}." in page and "<script" not in page


def test_markdown_shows_a_fix_as_a_diff(paper, rendered):
    source = rendered(paper, "out.md")
    assert "```diff\n- 5 | &= \\frac{2}{\\lambda}.\n+ 5 | &= \\frac{2}{\\lambda^2}.\n" in source
    assert "<script" not in MarkdownIt("commonmark").render(source)


@pytest.mark.slow
def test_only_sound_public_exports_are_built(sound, faulty, rendered):
    asked = []

    def refuse(export):
        asked.append(export.name)
        raise InputError("no such function")

    page = rendered(sound, "sound.html", certify=refuse)
    assert "Not built: no such function" in page and "Exported" not in page
    assert "Exported as" in rendered(sound, "sound.html")
    rendered(faulty, "faulty.html", certify=refuse)
    assert asked == ["square"]


@pytest.mark.parametrize("name", ["<script>alert(1)</script>", "a&lt;b", r"\href{x}{y}", "#1_%"])
def test_a_name_stays_text_in_a_formula(name):
    formula = mathml(to_latex(sp.Symbol(name)))
    assert set(re.findall(r"<(\w+)", formula)) <= {"math", "mrow", "mi", "mo", "mn", "msub"}
    assert "href=" not in formula


@pytest.mark.parametrize("tex", [r"\biggl\{ x \biggr\rangle", r"\arg\max_x f"])
def test_commands_that_the_converter_lacks_are_respelled(tex):
    assert "\\" not in mathml(tex)


def test_markdown_keeps_text_as_text(sound, awkward, rendered, tmp_path):
    source = rendered(sound, "out.md")
    page = MarkdownIt("commonmark").enable("table").render(source)
    assert text_of(page).startswith(awkward)
    assert not re.search("<(script|em>z|ul|ol)", page)
    assert page.count("<table>") == 2
    assert 'src="out-figure-1.png"' in page and (tmp_path / "out-figure-1.png").is_file()
    assert "\n&= x^2 + 2 x + 1" in source and r"\text{by eq. }\text{(1)}" in source


@pytest.mark.slow
def test_markdown_formulas_hold_nothing_that_github_would_alter(bundled_report, rendered):
    displays = re.findall(r"(?s)\$\$\n(.*?)\n\$\$", rendered(bundled_report, "all.md"))
    assert len(displays) > 50
    assert not re.findall(
        r"\\[^a-zA-Z]|operatorname|\*|\S_|(?m:^[-+#>] )",
        "\n".join(displays).replace("\\\\\n", "\n"),
    )


@pytest.mark.parametrize("name", ["sound", "faulty", "paper"])
def test_pandoc_converts_every_formula_for_word(name, request, rendered, in_word):
    assert "<m:oMath" in in_word(rendered(request.getfixturevalue(name), "out.md"))


@pytest.mark.slow
def test_pandoc_converts_the_bundled_derivations(bundled_report, rendered, in_word):
    document = in_word(rendered(bundled_report, "out.md"))
    assert document.count("<m:oMathPara>") > 50 and "\\" not in document


@pytest.mark.parametrize(
    ("tex", "shown"),
    [(r"\boldsymbol{\beta}", "𝜷"), (r"\boldsymbol{\Sigma}", "𝚺"), (r"\mathbf{Xy}", "𝐗𝐲")],
)
def test_bold_letters_are_bold_in_a_browser(tex, shown):
    assert text_of(mathml(tex)) == shown


def test_results_display_in_a_notebook(sound, faulty):
    notebook.enable()
    verdict = sharpen_sym.verify("sqrt(x^2) = x")
    assert "<msqrt>" in verdict._repr_html_() and "holds if" in verdict._repr_html_()
    assert r"\sqrt{x^2} \overset{\times}{=} x" in verdict._repr_latex_()
    assert "Erratum" in sound.derivations[0]._repr_html_()
    assert "Faults" in faulty._repr_html_()
    assert "which FAILED" in faulty.derivations[-1]._repr_html_()
    certificate = sharpen_sym.numeric("log(1 + x)", assume="x > 0").certificate
    assert "Certificate: passed" in (page := certificate._repr_html_()) and "<img" in page
    assert len(repr(certificate)) < 300 and "worst error" in repr(certificate)


def test_chains_and_definitions_display_in_a_notebook():
    d = sharpen_sym.Derivation("Squares")
    x = d.symbol("x", latex=r"\xi")
    f, c = d.define("f", x, (x + 1) ** 2), d.define("c_hat", x / 2)
    assert f._repr_latex_() == r"$\displaystyle f(\xi) := (1 + \xi)^2$"
    assert c._repr_latex_() == r"$\displaystyle \hat{c} := \frac{\xi}{2}$"
    assert sp.latex(c**2) == r"\hat{c}^{2}"
    assert d.define("A", 2 * d.matrix("X", 2, 3))._repr_latex_() == r"$\displaystyle A := 2 X$"
    right, wrong = d.chain(f(x)).eq(x**2 + 2 * x + 1), d.chain(f(x)).eq(x**2 + 1)
    assert "proved" in text_of(right._repr_html_()) and "Squares" not in right._repr_html_()
    assert "refuted" in text_of(wrong._repr_html_()) and repr(wrong) == "f(x)\n  = 1 + x^2"


def test_a_witness_shows_its_matrices():
    verdict = sharpen_sym.verify("AB = BA", ["A is n by n", "B is n by n"], latex=True)
    assert verdict._repr_html_().count("<mtable") == 4
