"""Notation that only matrices and random variables have."""

import re
from collections.abc import Set

import sympy as sp

from sharpen_sym.catalog.traits import OF_NUMBERS
from sharpen_sym.results.object_claim import Assumption, Attribution
from sharpen_sym.symbolic.definition import unfold
from sharpen_sym.symbolic.moments import has_own_law, random_variables
from sharpen_sym.syntax import tree as s
from sharpen_sym.syntax.printer import as_written
from sharpen_sym.syntax.tree import Node

_SIGNS = {"⊤", "†", "bold", "‖‖", "⟨⟩", "⊗", "⊙", "∇", "~", "⪰", "≻", "⪯", "≺", "⊥", "⫫"}
_OPERATORS = {
    "tr",
    "trace",
    "det",
    "vec",
    "diag",
    "rank",
    "var",
    "cov",
    "corr",
    "sd",
    "pr",
    "prob",
    "kl",
}
_T = s.Letter(text="T")


def may_transpose(text: str) -> bool:
    """Whether it has a ^T, the one sign of matrices that also reads as arithmetic."""
    return bool(re.search(r"\^[-({]*T", text))


def has_objects(expr: sp.Basic) -> bool:
    """Variables with a law of their own are not among them: their moments are integrals."""
    expr = unfold(expr)
    return expr.has(sp.MatrixExpr) or not all(map(has_own_law, random_variables(expr)))


def declares(assumption: Assumption) -> bool:
    """Whether it is about more than plain numbers."""
    if isinstance(assumption, Attribution):
        return bool(assumption.size or assumption.traits - OF_NUMBERS)
    return shows_objects(assumption, set())


def has_mean(text: str) -> bool:
    return bool(re.search(r"(?<![A-Za-z_])E\[", text))


def shows_objects(tree: Node, numbers: Set[Node]) -> bool:
    """`numbers` are the letters that assumptions make numbers."""
    nodes = [*tree.walk()]
    raised = [node for node in nodes if isinstance(node, s.Sup) and node.args[1] == _T]
    is_transposed = (
        _T not in numbers
        and 0 < len(raised) == nodes.count(_T)
        and not any(
            part in numbers or type(part) is s.Number for n in raised for part in _bases(n.args[0])
        )
    )
    return is_transposed or any(map(_shows, nodes))


def _bases(node: Node) -> list[Node]:
    """Its parts, without their scripts."""
    args = node.args[:1] if isinstance(node, s.Sub | s.Sup) else node.args
    return [node, *(part for arg in args for part in _bases(arg))]


def _shows(node: Node) -> bool:
    match node:
        case s.Applied((s.Letter(text="E"), s.Bracket(text="[]"))):
            return True
        case s.Applied((head, s.Bracket((inner,)))) | s.Operation((head, inner)):
            return _is_operator(head, inner)
        case s.Sup((base, s.Sign(text="′"))):
            return any(part.text.isupper() for part in _bases(base) if type(part) is s.Letter)
        case s.Juxtaposed((s.Sup((s.Letter(), s.Sign(text="′"))), s.Letter(), *_)):
            return True
    return isinstance(node, s.Grid) or (node.text in _SIGNS and not isinstance(node, s.Word))


def _is_operator(head: Node, inner: Node) -> bool:
    name = _bases(head)[-1].text
    has_capital = any(type(part) is s.Letter and part.text.isupper() for part in inner.walk())
    is_observed = (
        isinstance(inner, s.Letter | s.Sub | s.Marked | s.Listed | s.Given | s.RelationChain)
        or inner.text in ("∩", "∪", "∖")
        or (type(inner) is s.Sup and inner.args[1].text == "c")
    )
    if name in ("P", "p", "q"):
        return is_observed
    if name == "N" and inner.text == ";":
        return True
    if name in ("E", "H", "I"):
        return (has_capital and (name == "E" or is_observed)) or head.text == "bb"
    return name.lower() in _OPERATORS or "KL" in as_written(head) or type(inner) is s.Given
