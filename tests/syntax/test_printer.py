"""Trees in the author's notation."""

import pytest

from sharpen_sym.documents.tex import tokens_of
from sharpen_sym.syntax.parser import statements
from sharpen_sym.syntax.printer import as_latex, as_written
from sharpen_sym.syntax.source import Math
from sharpen_sym.syntax.tree import Big, Empty, Juxtaposed, Letter, Opaque, Signed, Sup, Terms, Word

a, b, c = (Letter(text=letter) for letter in "abc")


def tree_of(text):
    return statements(Math(tokens_of(text), display=True))[0].tree


WRITTEN = {
    r"\hat\gamma_1 s^2 \mathbf{Z}^\top": "γ̂₁s²𝐙ᵀ",
    r"\sum_{j=1}^m \frac{a + b}{c}": "∑_{j=1}^m (a + b)/c",
    r"\frac{a}{b c} \sqrt{a + b}": "(a/(bc)) √(a + b)",
    r"u_j v^{k+1}": "u_j v^{k+1}",
    r"\int_0^1 f(u \mid v) \, du": "∫₀¹ f(u | v) du",
    r"\frac{\partial^2 g}{\partial u^2}": "∂²g/∂u²",
    r"\mathbb{E}[U] \le \|v\|": "𝔼[U] ≤ ‖v‖",
    r"\begin{pmatrix} a & b \\ b & c \end{pmatrix}^{-1}": "[a, b; b, c]⁻¹",
}


@pytest.mark.parametrize("text", WRITTEN)
def test_is_written_as_the_author_did(text):
    tree = tree_of(text)
    assert as_written(tree) == WRITTEN[text]
    assert tree_of(as_latex(tree)) == tree


@pytest.mark.parametrize(
    ("tree", "text"),
    [
        (Juxtaposed(Terms(a, b), c), "(a + b) c"),
        (Terms(a, Signed(Terms(b, c), text="-")), "a - (b + c)"),
        (Sup(Sup(a, b), c), "(a^b)^c"),
        (Sup(Signed(a, text="-"), b), "(-a)^b"),
        (Juxtaposed(Big(Empty(), Empty(), a, text="∏"), b), "(∏ a) b"),
    ],
    ids=str,
)
def test_an_edited_tree_gets_its_brackets(tree, text):
    assert as_written(tree) == text


@pytest.mark.parametrize("kind", [Word, Opaque, Letter])
def test_the_authors_text_stays_text(kind):
    assert as_latex(kind(text=r"}\input{a}%")) == r"\text{\}∖input\{a\}\%}"
