import json

import pytest

from sharpen_sym.documents.document import Begin, Directive, End, Heading, Words
from sharpen_sym.documents.reading import read_document
from sharpen_sym.syntax.source import Math


@pytest.fixture
def read(tmp_path):
    def read(text, name="page.md", **others):
        for other, content in others.items():
            (tmp_path / ".".join(other.rsplit("_", 1))).write_text(content)
        (tmp_path / name).write_bytes(text.encode())
        return read_document(tmp_path / name)

    return read


def joined(math):
    return "".join(token.text for token in math.tokens).replace(" ", "")


def maths(document):
    return [part for part in document.parts if isinstance(part, Math)]


def formulas(document):
    return [joined(math) for math in maths(document)]


@pytest.mark.parametrize(
    ("text", "display"),
    [
        *((text, False) for text in ["$x+1$", "$ x+1 $", r"\(x+1\)", r"\\(x+1\\)", "$`x+1`$"]),
        ("{math}`x+1`", False),
        ("```@setup a\n```\n``x+1``", False),
        ("---\nlayout: post\n---\nLet $$x+1$$ be odd.", False),
        ("Let $$x+1$$ be odd.", True),
        ("Then $$\nx\n+ 1\n$$ is odd.", True),
        ("$$\nx\n\n+1\n$$", True),
        ("> 1. $$x\n>    + 1$$", True),
        ("(a) Then\n\n    $$x+1$$", True),
        ("<div>\n$$x+1$$\n</div>", True),
        (r"\[x+1\]", True),
        ("\\begin{align*}\nx\n+ 1\n\\end{align*}", True),
        (r"$$\begin{equation}x+1\end{equation}$$", True),
        ("```math\nx+1\n```", True),
        (":::{math}\nx+1\n:::", True),
        ("{% math %}x+1{% endmath %}", True),
        ("!!! note\n    $$x+1$$", True),
    ],
)
def test_finds_a_formula_with_exact_ranges(read, text, display):
    document = read(text)
    (math,) = maths(document)
    assert (joined(math), math.display, document.omissions) == ("x+1", display, ())
    assert all(text[t.start : t.end] == t.text for t in math.tokens if t.text != " ")


@pytest.mark.parametrize(
    "hidden",
    [
        "It costs $5, or = $6, or US$ 7 to US$ 8.",
        r"`$a$` \$b\$ \[1\]",
        "<!-- $a$\n\n$b$ -->",
        "```{r}\nd$a + d$b\n```",
        "Code:\n\n    d$a+d$b",
        "<pre>\n$a$\n</pre>",
    ],
)
def test_skips_prices_comments_and_code(read, hidden):
    assert formulas(read(hidden + "\n\n$x$")) == ["x"]


@pytest.mark.parametrize(
    ("name", "text", "label"),
    [
        ("a.Rmd", "\\begin{equation}x (\\#eq:a)\\end{equation}\nBy \\@ref(eq:a)", "eq:a"),
        ("a.qmd", "$$x$$ {#eq-a}\nBy @eq-a", "eq-a"),
        ("a.md", "$$x$$ (a)\nBy {eq}`a`", "a"),
        ("a.md", "```{math}\n:label: a\nx\n```\nBy {eq}`a`", "a"),
    ],
)
def test_labels_and_references(read, name, text, label):
    document = read(text, name)
    assert formulas(document) == [rf"x\label{{{label}}}"]
    assert document.parts[-1].text.strip() == rf"By \eqref{{{label}}}"


def test_inline_code_in_a_formula_is_one_token(read):
    (math,) = maths(read("$a = `r d$b * 2`$", "a.Rmd"))
    assert math.tokens[-1].text == r"\Sexpr{d$b * 2}"


def test_kramdown_escapes_and_percentages(read):
    assert formulas(read("---\nlayout: a\n---\n$a\\_1 \\\\\\\\ 5% + 1$")) == [r"a_1\\5\%+1"]


@pytest.mark.parametrize(
    ("name", "block"),
    [
        ("a.qmd", "::: {#exm-a}\n$x$\n:::"),
        ("a.Rmd", "::: {.example #a}\n$x$\n:::"),
        ("a.Rmd", "```{example, name='a'}\n$x$\n```"),
        ("a.md", "```{prf:example}\n:label: a\n\n$x$\n```"),
        ("a.md", "\\begin{example}\n$x$\n\\end{example}"),
    ],
)
def test_blocks_have_their_kind(read, name, block):
    first, math, _, last = read(block, name).parts
    assert (first, joined(math), last) == (Begin("example"), "x", End("example"))


def test_prose_loses_its_markup(read):
    document = read("Top\n===\n## *Sub* {#a}\n**Proof:** See [it](u) &amp; _that_.\n\n**A** b")
    assert document.parts == (
        *(Heading(1, "Top"), Heading(2, "Sub"), Heading(9, "Proof:")),
        *(Words("See it & that.\n"), Words("A b\n")),
    )


def test_comments_keep_their_place(read):
    document = read("<!-- sharpen: assume n > 2 -->\n$a$ <!-- sharpen: skip -->\n$b$")
    parts = [p for p in document.parts if not isinstance(p, Words)]
    found = [(p.verb, p.text, p.inside) if isinstance(p, Directive) else joined(p) for p in parts]
    assert found == [("assume", "n > 2", False), ("skip", "", True), "a", "b"]


DEFINITION = r"\newcommand{\f}[1]{#1+1}"


@pytest.mark.parametrize(
    ("name", "text", "others"),
    [
        ("a.md", DEFINITION, {}),
        ("a.md", f"$${DEFINITION}$$", {}),
        ("a.qmd", f"---\nheader-includes:\n- {DEFINITION}\n---", {}),
        ("a.qmd", "---\nformat:\n  pdf:\n    include-in-header: m.tex\n---", {"m_tex": DEFINITION}),
        ("a.qmd", "{{< include m.tex >}}", {"m_tex": DEFINITION}),
        ("a.qmd", "", {"_quarto_yml": "include-in-header:\n- file: m.tex", "m_tex": DEFINITION}),
        ("a.Rmd", "```{r, child='m.Rmd'}\n```", {"m_Rmd": DEFINITION}),
        ("a.md", "```{include} m.md\n```", {"m_md": DEFINITION}),
        ("a.md", "", {"_config_yml": "tex:\n  macros:\n    f: ['#1+1', 1]"}),
    ],
)
def test_macros_from_everywhere(read, name, text, others):
    document = read(text + "\n\n$\\f{x}$", name, **others)
    assert (formulas(document), document.omissions) == (["x+1"], ())


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("$$ a = 1", "never closed"),
        ("{{< include none.qmd >}}", "no such file"),
        ("{{< include a.qmd >}}", "includes itself"),
        ("---\ninclude-in-header: none.tex\n---", "no such file"),
        ("---\nheader-includes: [\n---", "not valid YAML"),
    ],
)
def test_says_what_was_left_out_and_reads_on(read, text, reason):
    document = read(text + "\n\nThen we have\n$$x$$", "a.qmd")
    assert formulas(document) == ["x"]
    assert [reason in omission.reason for omission in document.omissions] == [True]


def lines(document):
    return [t.source.place(t.start).line for m in maths(document) for t in m.tokens[:1]]


def test_a_bom_and_crlf(read):
    assert lines(read("\ufeff---\r\nt: $a$\r\n---\r\n\r\n- $x$\r\n  $y$\r\n")) == [5, 6]


def test_notebook_lines_are_lines_of_the_file(read):
    cells = [
        {"cell_type": "code", "metadata": {"source": "x"}, "source": ["$$x$$\n"]},
        {"cell_type": "markdown", "source": []},
        {"source": ["Text\n", "$$x$$\n"], "cell_type": "markdown"},
        {"cell_type": "markdown", "source": "More\n$y$"},
    ]
    text = json.dumps({"cells": cells}, indent=1)
    rows = list(enumerate(text.split("\n"), 1))
    assert lines(read(text, "a.ipynb")) == [n for n, row in rows if "$" in row][1:]
