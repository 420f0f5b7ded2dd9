"""How a formula splits into statements, and that no formula is refused."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sharpen_sym.documents.tex import tokens_of
from sharpen_sym.syntax.parser import MAX_HEIGHT, statements
from sharpen_sym.syntax.printer import as_latex, as_written
from sharpen_sym.syntax.source import Math, Token, source_of
from sharpen_sym.syntax.tree import Opaque


def split(text, environment=""):
    return statements(Math(tokens_of(text), True, environment))


def said(statement):
    lead, remarks = statement.lead, statement.remarks
    return f"[{lead}] " * bool(lead) + as_written(statement.tree) + f" // {remarks}" * bool(remarks)


SPLITS = {
    r"a &= b \\ &= c.": ["a = b = c"],
    r"a &= b \\ c &= d": ["a = b", "c = d"],
    r"a &= b \\ &\quad + c \\ -d &= e": ["a = b + c", "-d = e"],
    r"a &= b + \\ &+ c = \\ &= d": ["a = b + c = d"],
    r"a &= \left( b \right. \\ &\left. - c \right) d": ["a = (b - c)d"],
    r"a &= (b \\ &= c": ["a = (b = c"],
    r"a &= b & c &= d \\ &= e & &= f": ["a = b = e", "c = d = f"],
    r"a &= b && \text{by \eqref{one}} \\ &= c && \text{expand}": [
        r"a = b = c // by \eqref{one} expand"
    ],
    r"a &= b, \quad u > 0 \\ &= c": ["a = b = c", "u > 0"],
    r"a = \sum_j && [b_j]": ["a = ∑_j [b_j]"],
    r"a = 1, b = 2": ["a = 1", "b = 2"],
    r"c = 0, a, b > 0": ["c = 0", "a, b > 0"],
    r"u_j = 0 \quad (j = 1, \ldots m)": ["u_j = 0", "[(] j = 1, …, m"],
    r"u = 0 \qquad (4)": ["u = 0 // (4)"],
    r"a = b \text{ for } u > 0, v > 0": ["a = b", "[for] u > 0", "[for] v > 0"],
    r"a = b \ \forall u": ["a = b", "[for all] u"],
    r"2a = b \implies a = b/2": ["2a = b", "[⇒] a = b/2"],
    r"H_0 &: a = 0 \\ H_1 &: a > 0": ["H₀", "[:] a = 0", "H₁", "[:] a > 0"],
    r"u | v = 1, w \sim N(0, 1)": ["u | v = 1, w ~ N(0, 1)"],
    r"a \overset{def}{=} b \stackrel{iid}{\sim} F": ["a := b ~ F // iid"],
    r"a \to_p b": ["a → b // p"],
    r"\text{net gain} = 3 \text{ dollars}": ["net gain = 3 dollars"],
    r"\left\{ \begin{array}{rl} a &= 1 \\ b &= 2 \end{array} \right.": ["a = 1", "b = 2"],
    r"\begin{array}{lcl} a &=& b \\ &=& c \end{array}": ["a = b = c"],
    r"\begin{array}{lll} U = 1 & 5 & 6 \end{array}": ["U = 1", "5", "6"],
    "= a": ["= a"],
    "": [],
}


@pytest.mark.parametrize("text", SPLITS)
def test_splits(text):
    assert [said(statement) for statement in split(text)] == SPLITS[text]


def test_labels_belong_to_their_rows():
    found = split(r"a &= b \label{one} \\ &= c \tag{2} \\ d &= e \\ \label{last} f &= g")
    assert [statement.labels for statement in found] == [("one", "2"), (), ("last",)]
    found = split(r"\label{all} \begin{split} a &= b \\ c &= d \end{split}")
    assert [statement.labels for statement in found] == [("all",), ("all",)]


def test_multline_is_one_statement():
    assert [said(each) for each in split(r"a b \\ c = d", "multline")] == ["abc = d"]


SOURCE = source_of("formula", "")
PIECES = r"""x y i d e E T 1 0 . , ; : + - = < ^ _ ' ! | / { { } } ( ) [ ] & \\ $ \{ \} \| \mid \sim
\frac \sqrt \sum \prod \int \lim \max \arg \log \exp \hat \mathbf \bf \rm \mathrm \text \mbox \left
\right \big \infty \dots \partial \nabla \quad \, \cdot \cup \over \choose \atop \overset \underset
\underbrace \substack \pmod \xrightarrow \forall \Rightarrow \not \top \mine \operatorname \label{a}
\eqref{a} \Sexpr{a} \begin{cases} \end{cases} \begin{array} \end{array} \begin{split} \end{split}
² √ ½ ŷ 𝐱""".split()  # noqa: SIM905
RUNS = [
    *([piece] for piece in [*PIECES, " "]),
    [r"\text", "{", " ", "i", "f", " ", "}"],
    [r"\frac", "{", "d", "}", "{", "d", "x", "}"],
    ["d", "x"],
    ["_", "{", "i", "=", "1", "}"],
]


def from_texts(texts):
    return statements(Math(tuple(Token(text, SOURCE, 0, 0) for text in texts), display=True))


@pytest.mark.slow
@settings(max_examples=400, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(RUNS), max_size=14))
def test_nothing_is_refused(runs):
    texts = [text for run in runs for text in run]
    for statement in from_texts(texts):
        as_written(statement.tree), as_latex(statement.tree)
        assert all(0 <= x.span[0] <= x.span[1] <= len(texts) for x in statement.tree.walk())


def height(node):
    return 1 + max(map(height, node.args), default=0)


@pytest.mark.parametrize(
    ("before", "after"),
    [("(", ")"), ("{", "}"), (r"\log", ""), (r"\sum", ""), (r"\hat", ""), ("x /", ""), ("", "!")],
)
def test_what_nests_too_deep_is_opaque(before, after):
    (statement,) = from_texts(["y", "=", *before.split() * 2000, "x", *after.split() * 2000])
    assert height(statement.tree) <= MAX_HEIGHT + 1
    assert any(isinstance(node, Opaque) for node in statement.tree.walk())
