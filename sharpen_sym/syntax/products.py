"""Terms to one sum, and factors to one product by the precedence of the signs between them."""

from typing import NamedTuple

from sharpen_sym.syntax import tree
from sharpen_sym.syntax.binding import bound_by, mentions
from sharpen_sym.syntax.parser_state import Operand
from sharpen_sym.syntax.primaries import stem
from sharpen_sym.syntax.tree import (
    Applied,
    Big,
    Derivative,
    Fraction,
    Infix,
    Juxtaposed,
    Letter,
    Node,
    Number,
    Sup,
)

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
    return Joined(tree.Terms(*(term.node for term in terms), span=span), *span)


def signed(sign: Operand | None, term: Joined) -> Joined:
    if sign is None or sign.text == "+":
        return term
    span = sign.start, term.end
    return Joined(tree.Signed(term.node, text=sign.text, span=span), *span)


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
    while isinstance(node, tree.Applied | tree.Postfix | Sup):
        node = node.args[0]
    return slash == "÷" or isinstance(stem(node), Letter | tree.Radical)


def is_exponential(node: Node) -> bool:
    node = node.args[0] if isinstance(node, tree.Applied) else node
    return isinstance(node, Sup) and node.args[0] == Letter(text="e")


_USUAL_VARIABLES = [Letter(text=letter) for letter in "xtuzyswvrθ"]


def head(node: Node) -> Node:
    node = stem(node)
    return stem(node.args[0]) if isinstance(node, Applied | tree.Operation) else node


def is_apart(factor: Joined, after_index: bool) -> bool:
    """Whether a sum or product ends before this factor, which has none of its indices."""
    return isinstance(factor.node, Big) or (after_index and factor.sign not in ("", "/"))


def covered_by_slope(operator: Operand, factors: list[Joined]) -> int:
    """d/dx covers the product. ∇ and ∂ₓ cover one function, or the factors with their variable."""
    first = factors[0].node
    closed = isinstance(stem(first), Applied | tree.Operation | Derivative)
    if operator.paired:
        variables = [x for x in operator.extras if not isinstance(x, tree.Empty)]
        uses = [k for k, factor in enumerate(factors) if mentions(factor.node, variables)]
        scaled = isinstance(first, Number | tree.Fraction) and not uses
        return len(factors) if scaled else 1 if closed or not uses else uses[-1] + 1
    closed = closed or isinstance(first, tree.Bracket)
    for count, factor in enumerate(factors[1:], 1):
        apart = count == 1 and closed and (factor.spaced or factor.sign in ("·", "×"))
        if apart or isinstance(stem(factor.node), Derivative):
            return count
    return len(factors)


def widen_bar(terms: list[Joined]) -> None:
    """A bar that ends a term also covers the terms before it that hold its variable."""
    last = terms[-1]
    sign = last.node if isinstance(last.node, tree.Signed) else None
    bar = sign.args[0] if sign else last.node
    if not isinstance(bar, tree.Evaluated) or isinstance(bar.args[0], Derivative):
        return
    body, below, above = bar.args
    if bar.span[0] < body.span[0]:  # its own bracket says where it starts
        return
    usual = [x for x in _USUAL_VARIABLES if mentions(body, [x]) and x not in (below, above)]
    variables = bound_by(below) if isinstance(below, tree.RelationChain) else usual[:1]
    first = len(terms) - 1
    while first and mentions(terms[first - 1].node, variables):
        if any(isinstance(part, tree.Evaluated) for part in terms[first - 1].node.walk()):
            break
        first -= 1
    if first < len(terms) - 1:
        span = last.start, body.span[1]
        inner = tree.Signed(body, text=sign.text, span=span) if sign else body
        total = added([*terms[first:-1], Joined(inner, *span)])
        node = tree.Evaluated(total.node, below, above, span=(total.start, last.end))
        terms[first:] = [Joined(node, total.start, last.end)]
