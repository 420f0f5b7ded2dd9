"""The tree of one expression, and the tokens that each node spans."""

import pytest

from sharpen_sym.documents.tex import tokens_of
from sharpen_sym.syntax import tree
from sharpen_sym.syntax.parser import statements
from sharpen_sym.syntax.source import Math


def tree_of(text):
    (statement,) = statements(Math(tokens_of(text), display=True))
    return statement.tree


def sketch(node):
    if isinstance(node, tree.Opaque):
        return f"«{node.text}»"
    if not node.args:
        return f'"{node.text}"' if isinstance(node, tree.Word) else node.text or "_"
    kind = type(node).__name__
    name = node.text if kind in ("Marked", "Bracket", "Signed", "Big") else kind + node.text
    return f"{name}<{' '.join(map(sketch, node.args))}>"


TREES = {
    # Names
    r"\epsilon \varepsilon \phi \varphi": "Juxtaposed<ϵ ε ϕ φ>",
    r"\mathbf{u_k} \hat{\gamma_2}": "Juxtaposed<Sub<bold<u> k> Sub<hat<γ> 2>>",
    r"\mathbf{Z'Z}": "Juxtaposed<Sup<bold<Z> ′> bold<Z>>",
    r"\boldsymbol{\hat{w}} - \hat{{\bf w}}": "Terms<hat<bold<w>> -<hat<bold<w>>>>",
    r"\overline{u^2}": "bar<Sup<u 2>>",
    r"\mathcal{GP}": 'cal<"GP">',
    r"A^\mathsf{T} B^\intercal C^T": "Juxtaposed<Sup<A ⊤> Sup<B ⊤> Sup<C T>>",
    r"Z'^{-1} Z^{-\top}": "Juxtaposed<Sup<Sup<Z ′> -<1>> Sup<Z -<⊤>>>",
    r"s^2_j": "Sup<Sub<s j> 2>",
    r"w^{*\top}": "Sup<Sup<w *> ⊤>",
    r"m_{j.} + m_{+k}": "Terms<Sub<m Juxtaposed<j ·>> Sub<m Juxtaposed<+ k>>>",
    r"m_{2 \cdot j + 1}": "Sub<m Terms<Infix·<2 j> 1>>",
    r"{}_1F_1(a)": 'Applied<"1F1" ()<a>>',
    "income_j + npq": 'Terms<Sub<"income" j> Juxtaposed<n p q>>',
    "SSE + UDV": 'Terms<"SSE" Juxtaposed<U D V>>',
    r"\mathbf{LL}^T": "Juxtaposed<bold<L> Sup<bold<L> T>>",
    r"\mathrm{Half\text{-}Cauchy}_{_1}": 'Sub<"Half-Cauchy" 1>',
    "nlog(p)": 'Juxtaposed<n Applied<"log" ()<p>>>',
    r"\text{net gain} + \mine + \mine{u}": r'Terms<"net gain" "mine" «\mine{u}»>',
    r"\mbox{$\mbox{$u$}$}": "u",
    "ŷ² + ½": "Terms<Sup<hat<y> 2> Fraction<1 2>>",
    # Numbers
    r"12,500 + 3{,}000 + U(10,200)": "Terms<12500 3000 Applied<U ()<Listed,<10 200>>>>",
    r"2\frac13": "Juxtaposed<2 Fraction<1 3>>",
    r"u^23": "Juxtaposed<Sup<u 2> 3>",
    r"\mathbf{1} + \mathbf{2.5}": "Terms<bold<1> 2.5>",
    # Calls and operators
    "q(1-q)^2": "Sup<Applied<q ()<Terms<1 -<q>>>> 2>",
    r"\log f(u) g(u)": 'Juxtaposed<Operation<"log" Applied<f ()<u>>> Applied<g ()<u>>>',
    r"\ln u \, (a)": 'Juxtaposed<Operation<"ln" u> ()<a>>',
    r"\log 1/q": 'Operation<"log" Fraction/<1 q>>',
    r"\exp{-u/2}": 'Operation<"exp" -<Fraction/<u 2>>>',
    r"\log|V|": 'Operation<"log" ||<V>>',
    r"\mathbb{E}_q U V": "Operation<Sub<bb<E> q> Juxtaposed<U V>>",
    r"\mathrm{E} U \mathrm{E} V": "Juxtaposed<Operation<E U> Operation<E V>>",
    r"A \cup B \cap C": "Infix∪<A Infix∩<B C>>",
    r"a \times b/2c": "Infix×<a Fraction/<b Juxtaposed<2 c>>>",
    # Reach
    r"\sum_j u_j + v_j + c": "Terms<∑<j _ Terms<Sub<u j> Sub<v j>>> c>",
    r"\sum u_j / \sum v_j": "Fraction/<∑<_ _ Sub<u j>> ∑<_ _ Sub<v j>>>",
    r"\sum_{\substack{j \\ j > k}} u": "∑<Listed,<j RelationChain<j > k>> _ u>",
    r"\arg\min_u u - u^*": "Terms<argmin<u _ u> -<Sup<u *>>>",
    r"\max(a, b)": 'Applied<"max" ()<Listed,<a b>>>',
    r"\iint_D f \, du \, dv": "Integral<D _ v Integral<_ _ u f>>",
    r"\int u + 1 \, dF(u) \, c": "Juxtaposed<Integral<_ _ Applied<F ()<u>> Terms<u 1>> c>",
    r"\int \frac{du}{u}": "Integral<_ _ u Fraction<1 u>>",
    r"\frac{\partial^2 g}{\partial u \partial v^T}": "Derivative∂<g u Sup<v T>>",
    r"\frac{\partial g}{\partial s^2}": "Derivative∂<g Sup<s 2>>",
    r"\partial^2 g / \partial s^2": "Derivative∂<g s s>",
    r"\frac{d}{d + 1}": "Fraction<d Terms<d 1>>",
    r"\nabla g(u)^\top v": "Juxtaposed<Sup<Derivative∇<Applied<g ()<u>> _> ⊤> v>",
    r"u^2 + u \big|_0^1": "Evaluated<Terms<Sup<u 2> u> 0 1>",
    r"\int g \, \mathrm{d}(u + 1)": "Integral<_ _ ()<Terms<u 1>> g>",
    r"\int_0^1 u \, du - u |_{u=1}": (
        "Terms<Integral<0 1 u u> -<Evaluated<u RelationChain<u = 1> _>>>"
    ),
    r"\nabla g^T S \nabla h": "Juxtaposed<Sup<Derivative∇<g _> T> S Derivative∇<h _>>",
    r"\ln |U| |V|": 'Operation<"ln" Juxtaposed<||<U> ||<V>>>',
    # Bars
    r"|a||b| + ||c||": "Terms<Juxtaposed<||<a> ||<b>> ‖‖<c>>",
    r"||a| - |b||": "||<Terms<||<a> -<||<b>>>>",
    r"E[|U| | V]": "Applied<E []<Given|<||<U> V>>>",
    r"D(q || r)": "Applied<D ()<Given‖<q r>>>",
    r"f(u \lvert v; a)": "Applied<f ()<Given|<u Listed;<v a>>>>",
    r"P(U = 1 \cap V = 2)": "Applied<P ()<Infix∩<RelationChain<U = 1> RelationChain<V = 2>>>>",
    # Tables
    r"\left[\begin{array}{cc} a & \cdots \\ & b \end{array}\right]": (
        "Grid<GridRow<a …> GridRow<_ b>>"
    ),
    r"\begin{vmatrix} a \end{vmatrix}": "||<Grid<GridRow<a>>>",
    r"[U \quad V]": "Grid<GridRow<U V>>",
    r"\left\{\begin{array}{ll} 1, & \text{if } u > 0 \\ 0 & \text{else} \end{array}\right..": (
        "Cases<GridRow<1 RelationChain<u > 0>> GridRow<0 _>>"
    ),
    # What is not understood costs as little as it can.
    r"a + b \mine{c} d": r"Terms<a Juxtaposed<b «\mine{c}» d>>",
    r"a = \frac{(b + c}{2} + d": "RelationChain<a = Terms<Fraction<«(b+c» 2> d>>",
    "a + b +": "Terms<a b «+»>",
}


@pytest.mark.parametrize("text", TREES)
def test_reads(text):
    assert sketch(tree_of(text)) == TREES[text]


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        (r"\frac{a + b}{2}", ["a + b", "a", "b", "2"]),
        (r"u - 2 v^{k}", ["u", "- 2 v^{k}", "2 v^{k}", "2", "v^{k}", "v", "k"]),
        (r"\left( a \right) \le 1", [r"\left( a \right)", "a", r"\le", "1"]),
        (r"{\bf u}^2 + 1", [r"{\bf u}^2", r"\bf u", "u", "2", "1"]),
        (r"\underbrace{a}_{b} c", ["a", "c"]),
        (r"\mathrm{Var}(u)", [r"\mathrm{Var}", "(u)", "u"]),
    ],
)
def test_spans_are_what_was_typed(text, parts):
    tokens = tokens_of(text)
    spans = [node.span for node in tree_of(text).walk()]
    assert [text[tokens[a].start : tokens[b - 1].end].strip() for a, b in spans] == [text, *parts]
