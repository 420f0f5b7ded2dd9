"""Where an operator stops, among factors and terms that are already read."""

from sharpen_sym.model.trees import syntax
from sharpen_sym.model.trees.syntax import Applied, Big, Derivative, Letter, Node, Number
from sharpen_sym.reading.formulas.parsing.binding import bound_by, mentions
from sharpen_sym.reading.formulas.parsing.primaries import stem
from sharpen_sym.reading.formulas.parsing.products import (
    Joined,
    added,
)
from sharpen_sym.reading.formulas.parsing.roles import Operand

_USUAL_VARIABLES = [Letter(text=letter) for letter in "xtuzyswvrθ"]


def head(node: Node) -> Node:
    node = stem(node)
    return stem(node.args[0]) if isinstance(node, Applied | syntax.Operation) else node


def is_apart(factor: Joined, after_index: bool) -> bool:
    """Whether a sum or product ends before this factor, which has none of its indices."""
    return isinstance(factor.node, Big) or (after_index and factor.sign not in ("", "/"))


def covered_by_slope(operator: Operand, factors: list[Joined]) -> int:
    """d/dx covers the product. ∇ and ∂ₓ cover one function, or the factors with their variable."""
    first = factors[0].node
    closed = isinstance(stem(first), Applied | syntax.Operation | Derivative)
    if operator.paired:
        variables = [x for x in operator.extras if not isinstance(x, syntax.Empty)]
        uses = [k for k, factor in enumerate(factors) if mentions(factor.node, variables)]
        scaled = isinstance(first, Number | syntax.Fraction) and not uses
        return len(factors) if scaled else 1 if closed or not uses else uses[-1] + 1
    closed = closed or isinstance(first, syntax.Bracket)
    for count, factor in enumerate(factors[1:], 1):
        apart = count == 1 and closed and (factor.spaced or factor.sign in ("·", "×"))
        if apart or isinstance(stem(factor.node), Derivative):
            return count
    return len(factors)


def widen_bar(terms: list[Joined]) -> None:
    """A bar that ends a term also covers the terms before it that hold its variable."""
    last = terms[-1]
    sign = last.node if isinstance(last.node, syntax.Signed) else None
    bar = sign.args[0] if sign else last.node
    if not isinstance(bar, syntax.Evaluated) or isinstance(bar.args[0], Derivative):
        return
    body, below, above = bar.args
    if bar.span[0] < body.span[0]:  # its own bracket says where it starts
        return
    usual = [x for x in _USUAL_VARIABLES if mentions(body, [x]) and x not in (below, above)]
    variables = bound_by(below) if isinstance(below, syntax.RelationChain) else usual[:1]
    first = len(terms) - 1
    while first and mentions(terms[first - 1].node, variables):
        if any(isinstance(part, syntax.Evaluated) for part in terms[first - 1].node.walk()):
            break
        first -= 1
    if first < len(terms) - 1:
        span = last.start, body.span[1]
        inner = syntax.Signed(body, text=sign.text, span=span) if sign else body
        total = added([*terms[first:-1], Joined(inner, *span)])
        node = syntax.Evaluated(total.node, below, above, span=(total.start, last.end))
        terms[first:] = [Joined(node, total.start, last.end)]
