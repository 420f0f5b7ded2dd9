import random

import pytest

from sharpen_sym.report import output
from sharpen_sym.report.blocks import InlineMath
from sharpen_sym.report.text import as_plain, split_formulas


def test_formulas_are_found_in_text():
    text = r"Let $\hat\sigma^2 \le χ^2_{n-1}$ in \emph{all}."
    formula = InlineMath(r"\hat\sigma^2 \le \chi ^2_{n-1}")
    assert split_formulas(text) == ["Let ", formula, r" in \emph{all}."]
    assert as_plain(text) == r"Let σ̂^2 ≤ χ^2_(n-1) in \emph{all}."


@pytest.mark.parametrize(
    "text",
    [
        *["from $5 to $10", "$ x $", r"\$x\$", "$$x$$", r"$\input{x}$", "$^^5cinput$", "$x%$"],
        *["$x}$", "$a_b_c$", r"$\frac{a}$", r"$\text{\input{x}}$", r"$\left(x$", "$a&b$", "$漢$"],
        "$" + "{" * 900 + "}" * 900 + "$",
    ],
    ids=lambda text: text[:20],
)
def test_anything_else_stays_text(text):
    assert split_formulas(text) == [text]


def test_whatever_is_taken_for_a_formula_compiles(program):
    program("pdflatex")
    tokens = r"x 2 _ ^ ' { } { } ( ) [ \frac \sqrt \hat \left \right \sum \ln \, \mid \text{a} \neq"
    tokens += r" \mathbf \ldots \cdots \quad \notin \mapsto \{ \boldsymbol \binom \overline \int"
    rng = random.Random(0)
    tries = (" ".join(rng.choices(tokens.split(), k=rng.randint(2, 6))) for _ in range(4000))
    parts = [part for tex in tries for part in split_formulas(f"${tex}$")]
    body = [f"${part.tex}$" for part in parts if isinstance(part, InlineMath)]
    assert len(body) > 300
    opening = r"\documentclass{article}\usepackage{amsmath}\begin{document}"
    assert output.compile_pdf("\n\n".join([opening, *body, r"\end{document}"]), {})[0]
