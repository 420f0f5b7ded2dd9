import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sharpen_sym.model.errors import InputError
from sharpen_sym.reading.documents import read_document


@pytest.fixture
def read(tmp_path):
    def read(text, name="paper.tex"):
        (tmp_path / name).write_bytes(text.encode())
        return read_document(tmp_path / name)

    return read


def steps(document):
    return [
        (link.place.line, *("".join(side.split()) for side in statement.sides[k : k + 2]))
        for formula in document.formulas
        for statement in formula.statements
        for k, link in enumerate(statement.links)
    ]


@pytest.mark.parametrize("name", ["align", "align*", "eqnarray", "gather", "flalign"])
def test_splits_rows_into_steps(read, name):
    rows = "a &= b \\\\\n &\\quad + c \\nonumber \\\\\n &= d && \\text{by parts} \\\\\n -e &= f."
    found = steps(read(f"\\begin{{{name}}}\n{rows}\n\\end{{{name}}}"))
    assert [(line, right[0]) for line, _, right in found] == [(2, "b"), (4, "d"), (5, "f")]
    assert found[0][2].endswith("+c")
    assert found[2][1] == "-e"


def test_a_column_of_reasons_does_not_break_the_chain(read):
    document = read(
        r"""\begin{flalign*} a &= b & \text{definition} & \\
        &= c & \text{\footnotesize for $x > 0$; solve for $y$ \textsf{[done]}} & \\
        && \text{\llap{a long reason}} & \\
        &= d \end{flalign*}"""
    )
    assert steps(document) == [(2, "x", "0"), (1, "a", "b"), (2, "b", "c"), (4, "c", "d")]


def test_a_where_on_a_row_of_its_own_has_its_own_chain(read):
    document = read(r"\begin{align} a &= b \\ \text{where } c &= d \\ &= e \end{align}")
    assert steps(document) == [(1, "a", "b"), (1, "c", "d"), (1, "d", "e")]


def test_splits_at_commas_and_words_but_not_in_lists(read):
    document = read(r"\[ a = 1, b = 2 \quad \text{for } i = 1, \ldots, n \]")
    assert steps(document) == [(1, "a", "1"), (1, "b", "2"), (1, "i", r"1,\ldots,n")]
    assert document.formulas[0].statements[2].lead == "for"


def test_expands_macros_and_shows_what_was_typed(read):
    document = read(
        r"""\newcommand{\sq}[2][2]{(#2)^{#1}} \def\be{\begin{equation}} \let\ee\relax
        \DeclareMathOperator{\tr}{logit} \renewcommand\ee{\end{equation}}
        \be \sq{a} =
        \sq[3]{\tr p} \ee"""
    )
    assert steps(document) == [(4, "(a)^{2}", r"(\operatorname{logit}p)^{3}")]
    assert document.formulas[0].statements[0].links[0].typed == r"\sq{a} = \sq[3]{\tr p}"


@pytest.mark.parametrize("macro", [r"\def\a{\a x}", r"\def\a{\a\a}", r"\def\a#1{\a{#1#1}}"])
def test_a_macro_loop_does_not_stop_the_rest(read, macro):
    document = read(macro + "\n\\a y\n\n$x = 1$")
    assert steps(document) == [(4, "x", "1")]
    assert "does not stop" in document.problems[0][2]


def test_follows_inputs_inside_the_folder_only(tmp_path):
    (tmp_path / "paper").mkdir()
    (tmp_path / "outside.tex").write_text("$o = 1$")
    (tmp_path / "paper/part.tex").write_text("\n$p = 1$\\input{main}")
    (tmp_path / "paper/main.tex").write_text(r"\input{part}\input{../outside}\include{no}$m = 1$")
    document = read_document(tmp_path / "paper/main.tex")
    assert steps(document) == [(2, "p", "1"), (1, "m", "1")]
    assert document.formulas[0].place.file.endswith("part.tex")
    assert [why.split()[-1] for *_, why in document.problems] == ["already", "folder", "file"]


@pytest.mark.parametrize(
    ("name", "hidden"),
    [
        ("a.tex", "% $a = 1$\n\\verb|$b = 1$| 5\\% \\$3 \\iffalse $c = 1$ \\fi"),
        ("a.tex", "\\begin{verbatim}$a = 1$\n\\end{verbatim}"),
        ("a.Rnw", "<<>>= d$a = e$b\n@"),
        ("a.md", "It costs $5, or = $6. `$a = 1$`\n<!-- $b = 1$ -->"),
        ("a.Rmd", "```{r}\n```"),
    ],
)
def test_skips_comments_and_code(read, name, hidden):
    assert steps(read(hidden + "\n\n$x = 1$", name)) == [(4, "x", "1")]


@pytest.mark.parametrize("math", ["$$x = 1$$", r"\(x = 1\)", "$`x = 1`$", "> $$x = 1$$"])
def test_markdown_delimiters_with_a_bom_and_crlf(read, math):
    assert steps(read(f"\ufeff---\r\nt: $a=1$\r\n---\r\n\r\n{math}\r\n", "a.md")) == [(5, "x", "1")]


def test_notebook_lines_are_lines_of_the_file(read):
    cells = [
        {"cell_type": "code", "source": ["$a = 1$"]},
        {"cell_type": "markdown", "source": ["Text\n", "$$x = 1$$\n"]},
        {"cell_type": "markdown", "source": "More\n$y = 2$"},
    ]
    text = json.dumps({"cells": cells}, indent=1)
    found = steps(read(text, "a.ipynb"))
    assert [left for _, left, _ in found] == ["x", "y"]
    assert all(f"{left} = " in text.split("\n")[line - 1] for line, left, _ in found)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [("a.tex", "$x$".encode("utf-16"), "UTF-8"), ("a.ipynb", b"[]", "not a Jupyter notebook")],
)
def test_names_the_cause_of_an_unreadable_file(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=cause):
        read_document(tmp_path / name)


PIECES = r"""$ $$ \[ \] { } = x , \\ & % # #1 \def \a \newcommand \let \input \begin{align}
\end{align} \begin \text \quad [ ] ` ``` <!-- --> \DeclarePairedDelimiter"""


@given(
    st.lists(st.sampled_from([*PIECES.split(), "\n", "\n\n", " "]), max_size=25).map("".join),
    st.sampled_from(["a.tex", "a.md"]),
)
def test_any_text_can_be_read(tmp_path_factory, text, name):
    path = tmp_path_factory.mktemp("fuzz") / name
    path.write_text(text)
    assert all(1 <= line <= text.count("\n") + 1 for line, *_ in steps(read_document(path)))
