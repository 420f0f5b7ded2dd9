"""Terms to one sum, and factors to one product by the precedence of the signs between them."""

from typing import NamedTuple

from sharpen_sym.model.trees import syntax
from sharpen_sym.model.trees.syntax import Fraction, Infix, Juxtaposed, Letter, Node, Sup
from sharpen_sym.reading.formulas.parsing.primaries import stem
from sharpen_sym.reading.formulas.parsing.roles import Operand

# From the loosest to the tightest. Slashes and juxtaposition are tighter still.
_LEVELS = (frozenset("∪∨∖⊕"), frozenset("∩∧"), frozenset("·×⊗⊙∘"))


class Joined(NamedTuple):
    """A factor, with the sign before it and the range of its tokens."""

    node: Node
    start: int
    end: int
    sign: str = ""
    spaced: bool = False


def multiplied(factors: list[Joined]) -> Joined:
    return Joined(_product(factors), factors[0].start, factors[-1].end)


def added(terms: list[Joined]) -> Joined:
    if len(terms) == 1:
        return terms[0]
    span = terms[0].start, terms[-1].end
    return Joined(syntax.Terms(*(term.node for term in terms), span=span), *span)


def signed(sign: Operand | None, term: Joined) -> Joined:
    if sign is None or sign.text == "+":
        return term
    span = sign.start, term.end
    return Joined(syntax.Signed(term.node, text=sign.text, span=span), *span)


def _product(factors: list[Joined], level: int = 0) -> Node:
    if len(factors) == 1:
        return factors[0].node
    if level == len(_LEVELS) or not any(factor.sign for factor in factors[1:]):
        return _quotient(factors)
    cuts = [k for k in range(1, len(factors)) if factors[k].sign in _LEVELS[level]]
    parts = [_product(factors[: cuts[0]] if cuts else factors, level + 1)]
    for k, (start, end) in enumerate(zip(cuts, [*cuts[1:], len(factors)], strict=False)):
        parts.append(_product(factors[start:end], level + 1))
        if k + 1 == len(cuts) or factors[end].sign != factors[start].sign:
            span = factors[0].start, factors[end - 1].end
            parts = [Infix(*parts, text=factors[start].sign, span=span)]
    return parts[0]


def _quotient(factors: list[Joined]) -> Node:
    row, position = factors[:1], 1
    while position < len(factors):
        factor, end = factors[position], position + 1
        if factor.sign:
            while end < len(factors) and _divides_too(factors[end], factor.sign):
                end += 1
            span = row[0].start, factors[end - 1].end
            parts = _side_by_side(row), _side_by_side(factors[position:end])
            row = [Joined(Fraction(*parts, text="/", span=span), *span)]
        else:
            row.append(factor)
        position = end
    return _side_by_side(row)


def _side_by_side(row: list[Joined]) -> Node:
    if len(row) == 1:
        return row[0].node
    return Juxtaposed(*(factor.node for factor in row), span=(row[0].start, row[-1].end))


def _divides_too(factor: Joined, slash: str) -> bool:
    r"""`1/2\pi` is 1/(2π), but `1/2 \, x` and `1/2 \ln x` are halves."""
    if factor.sign or factor.spaced or is_exponential(factor.node):
        return False
    node = factor.node
    while isinstance(node, syntax.Applied | syntax.Postfix | Sup):
        node = node.args[0]
    return slash == "÷" or isinstance(stem(node), Letter | syntax.Radical)


def is_exponential(node: Node) -> bool:
    node = node.args[0] if isinstance(node, syntax.Applied) else node
    return isinstance(node, Sup) and node.args[0] == Letter(text="e")
