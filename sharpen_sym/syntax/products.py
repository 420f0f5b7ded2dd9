"""Builds products and sums from factors, and decides which factors an operator covers.

`multiply` nests factors by the precedence of the signs between them (`_LEVELS`). The functions at
the end are the heuristics that `terms` uses to find where a sum, a derivative or a bar ends.
"""

from typing import NamedTuple

from sharpen_sym.syntax import tree
from sharpen_sym.syntax.binding import bound_by, mentions
from sharpen_sym.syntax.operands import Operand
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
# The likeliest variables of a bar that names none, in order.
_USUAL_VARIABLES = [Letter(text=letter) for letter in "xtuzyswvrθ"]


class Factor(NamedTuple):
    """A factor or a term, with the range of its tokens and the infix sign before it."""

    node: Node
    start: int
    end: int
    sign: str = ""
    spaced: bool = False


def multiply(factors: list[Factor]) -> Factor:
    return Factor(_parse_level(factors), factors[0].start, factors[-1].end)


def add_terms(terms: list[Factor]) -> Factor:
    if len(terms) == 1:
        return terms[0]
    span = terms[0].start, terms[-1].end
    return Factor(tree.Terms(*(term.node for term in terms), span=span), *span)


def apply_sign(sign: Operand | None, term: Factor) -> Factor:
    if sign is None or sign.text == "+":
        return term
    span = sign.start, term.end
    return Factor(tree.Signed(term.node, text=sign.text, span=span), *span)


def _parse_level(factors: list[Factor], level: int = 0) -> Node:
    """Split the factors at the signs of one level. A run of the same sign makes one `Infix`."""
    if len(factors) == 1:
        return factors[0].node
    if level == len(_LEVELS) or not any(factor.sign for factor in factors[1:]):
        return _parse_slashes(factors)
    cuts = [k for k in range(1, len(factors)) if factors[k].sign in _LEVELS[level]]
    parts = [_parse_level(factors[: cuts[0]] if cuts else factors, level + 1)]
    for k, (start, end) in enumerate(zip(cuts, [*cuts[1:], len(factors)], strict=False)):
        parts.append(_parse_level(factors[start:end], level + 1))
        if k + 1 == len(cuts) or factors[end].sign != factors[start].sign:
            span = factors[0].start, factors[end - 1].end
            parts = [Infix(*parts, text=factors[start].sign, span=span)]
    return parts[0]


def _parse_slashes(factors: list[Factor]) -> Node:
    """Build a product whose only signs are slashes. All that precedes a slash is its numerator."""
    row, position = factors[:1], 1
    while position < len(factors):
        factor, end = factors[position], position + 1
        if factor.sign:
            while end < len(factors) and _extends_denominator(factors[end], factor.sign):
                end += 1
            span = row[0].start, factors[end - 1].end
            parts = _juxtapose(row), _juxtapose(factors[position:end])
            row = [Factor(Fraction(*parts, text="/", span=span), *span)]
        else:
            row.append(factor)
        position = end
    return _juxtapose(row)


def _juxtapose(row: list[Factor]) -> Node:
    if len(row) == 1:
        return row[0].node
    return Juxtaposed(*(factor.node for factor in row), span=(row[0].start, row[-1].end))


def _extends_denominator(factor: Factor, slash: str) -> bool:
    r"""Whether a factor is still under the slash: `1/2\pi` is 1/(2π), but `1/2 \ln x` is a half.

    A space ends the denominator too, as in `1/2 \, x`.
    """
    if factor.sign or factor.spaced or is_exponential(factor.node):
        return False
    node = factor.node
    while isinstance(node, tree.Applied | tree.Postfix | Sup):
        node, *_ = node.args  # the name, operand or base
    return slash == "÷" or isinstance(stem(node), Letter | tree.Radical)


def is_exponential(node: Node) -> bool:
    """Whether it is a power of e, perhaps with a bracket after it."""
    node = node.name if isinstance(node, tree.Applied) else node
    return isinstance(node, Sup) and node.base == Letter(text="e")


def function_name(node: Node) -> Node:
    """Return the bare name of a call or an operation, or the `stem` of any other node."""
    node = stem(node)
    return stem(node.name) if isinstance(node, Applied | tree.Operation) else node


def ends_big_operator(factor: Factor, after_index: bool) -> bool:
    """Whether a sum or product ends before this factor, which has none of its indices."""
    return isinstance(factor.node, Big) or (after_index and factor.sign not in ("", "/"))


def count_differentiated(operator: Operand, factors: list[Factor]) -> int:
    """Return how many of the factors a derivative covers.

    d/dx covers the product. ∇ and ∂ₓ cover one function, or the factors with their variable.
    """
    first = factors[0].node
    closed = isinstance(stem(first), Applied | tree.Operation | Derivative)
    if operator.subscripted:
        variables = [x for x in operator.extras if not isinstance(x, tree.Empty)]
        uses = [k for k, factor in enumerate(factors) if mentions(factor.node, variables)]
        if uses:
            return 1 if closed else uses[-1] + 1
        return len(factors) if isinstance(first, Number | tree.Fraction) else 1
    closed = closed or isinstance(first, tree.Bracket)
    for count, factor in enumerate(factors[1:], 1):
        apart = count == 1 and closed and (factor.spaced or factor.sign in ("·", "×"))
        if apart or isinstance(stem(factor.node), Derivative):
            return count
    return len(factors)


def widen_evaluation(terms: list[Factor]) -> None:
    """If a bar ends the last term, extend it over the terms before it that hold its variable."""
    last = terms[-1]
    sign = last.node if isinstance(last.node, tree.Signed) else None
    bar = sign.operand if sign else last.node
    if not isinstance(bar, tree.Evaluated) or isinstance(bar.body, Derivative):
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
        total = add_terms([*terms[first:-1], Factor(inner, *span)])
        node = tree.Evaluated(total.node, below, above, span=(total.start, last.end))
        terms[first:] = [Factor(node, total.start, last.end)]
