r"""Nests a flat list of operands into terms and factors, by recursive descent.

The input comes from `operands`: `\sum_i x_i + c` arrives as four items with the roles BIG, VALUE,
PLUS and VALUE, and leaves as the tree of (∑_i x_i) + c. `TermParser`, in the second half of the
file, does this. The first half has its helpers: `multiply` nests factors by the precedence of the
signs between them (`_LEVELS`), and others decide how many factors an operator covers.

Authors do not mark where the body of a sum, integral, derivative or function ends. So the method
for each (see `_OPERATOR_PARSERS`) mostly reads the rest of the product, and then decides how many
factors the operator covers. It returns the operator's node followed by the factors left over, or
an empty list if the body is missing.

A *bar* is the "evaluated at" of `F(x)|_0^1`. A *wide* function, such as tr, takes the rest of the
product. A *narrow* one, such as ln, takes a few simple factors. A node's `stem` is the node without
its accents and scripts.
"""

from typing import NamedTuple

from sharpen_sym.syntax import tree
from sharpen_sym.syntax.lexemes import MAX_DEPTH, TOO_DEEP
from sharpen_sym.syntax.operands import Operand, Role
from sharpen_sym.syntax.primaries import ENDS_TOO_SOON, BaseParser, stem
from sharpen_sym.syntax.queries import bound_by, mentions, subscript_letters
from sharpen_sym.syntax.tree import (
    Applied,
    Big,
    Derivative,
    Empty,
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
            # `∇_x f(x) g(x)` covers f(x), and `∇_x a x b` covers a x.
            return 1 if closed else uses[-1] + 1
        # No factor has the variable. `∇ 2 f` covers 2 f, and `∇ f g` covers f.
        return len(factors) if isinstance(first, Number | tree.Fraction) else 1
    closed = closed or isinstance(first, tree.Bracket)
    for count, factor in enumerate(factors[1:], 1):
        # `d/dx f(x) · g(x)` covers only f(x).
        apart = count == 1 and closed and (factor.spaced or factor.sign in ("·", "×"))
        if apart or isinstance(stem(factor.node), Derivative):
            return count
    return len(factors)


def widen_evaluation(terms: list[Factor]) -> None:
    """If a bar ends the last term, extend it over the terms before it that hold its variable.

    `c + x^2 + x|_0^1` becomes c + (x^2 + x)|_0^1.
    """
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


# The parser.

_STOPS = (Role.END, Role.PLUS, Role.DIFFERENTIAL)
_NO_FACTOR = (*_STOPS, Role.TIMES, Role.BAR)
_MULTIPLYING = frozenset(["∏", "⊗", "⋂", "⋃"])


class TermParser:
    """Parses the operands of one sum. `next` is the first that is not yet taken."""

    def __init__(self, operands: list[Operand], parser: BaseParser) -> None:
        end = operands[-1].end
        self.operands = [*operands, Operand(Role.END, Empty(), end, end)]
        self.parser, self.at, self.next = parser, 0, operands[0]

    def _take(self) -> Operand:
        taken = self.next
        self.at += 1
        self.next = self.operands[self.at]
        return taken

    def parse(self) -> Node:
        total = self._sum()
        if self.next.role is Role.END:
            return total.node
        problem = "the integral needs one differential, such as dx"
        return self.parser.opaque(total.start, self.operands[-1].end, problem, self.next.start)

    def _sum(self) -> Factor:
        terms = [self._term()]
        while self.next.role is Role.PLUS:
            terms.append(self._term())
            widen_evaluation(terms)
        return add_terms(terms)

    def _term(self) -> Factor:
        signs = []
        while self.next.role is Role.PLUS:
            signs.append(self._take())
        if not (factors := self._factors()):
            start = signs[0].start if signs else self.next.start
            return self._opaque(start, ENDS_TOO_SOON, self.next.start)
        term = multiply(factors)
        for sign in reversed(signs):
            term = apply_sign(sign, term)
        return term

    def _opaque(self, start: int, problem: str = "", at: int | None = None) -> Factor:
        """Give up on the tokens from `start` to the end of the last operand that was taken."""
        end = max(start, self.operands[self.at - 1].end if self.at else start)
        return Factor(self.parser.opaque(start, end, problem, at), start, end)

    def _factors(self, *, to_bar: bool = False) -> list[Factor]:
        """Read the factors up to the end of the term, or with `to_bar` up to an evaluation bar."""
        found: list[Factor] = []
        while (first := self.next).role not in _STOPS:
            if first.role is Role.BAR and to_bar:
                break
            if first.role is Role.BAR:
                self._apply_bar(found)
                continue
            sign = self._take().text if first.role is Role.TIMES else ""
            more = self._signed_factor() if sign else self._factor()
            if not more:
                found.append(self._opaque(first.start, ENDS_TOO_SOON, self.next.start))
            elif sign and not found:
                found.append(self._opaque(first.start))
            elif found and not sign and _both_numbers(found[-1], more[0]):
                found.append(
                    self._opaque(found.pop().start, "two numbers stand side by side", first.start)
                )
            else:
                node, start, end, _, _ = more[0]
                found += [Factor(node, start, end, sign, first.spaced), *more[1:]]
        return found

    def _signed_factor(self) -> list[Factor]:
        sign = self._take() if self.next.role is Role.PLUS else None
        found = [] if self.next.role in _NO_FACTOR else self._factor()
        return [apply_sign(sign, found[0]), *found[1:]] if sign and found else found

    def _factor(self) -> list[Factor]:
        """Read one factor. An operator also returns the factors that it read but does not cover."""
        first, parser = self._take(), self.parser
        if first.role is Role.VALUE:
            return [Factor(first.node, first.start, first.end)]
        if parser.depth > MAX_DEPTH:
            while self.next.role is not Role.END:
                self._take()
            return [self._opaque(first.start, TOO_DEEP)]
        parser.depth += 1
        found = _OPERATOR_PARSERS[first.role](self, first)
        parser.depth -= 1
        return found or [self._opaque(first.start, ENDS_TOO_SOON, self.next.start)]

    def _body(self, *, to_bar: bool = False) -> tuple[Operand | None, list[Factor]]:
        """Read the rest of the product, and the sign that it may start with."""
        sign = self._take() if self.next.role is Role.PLUS and self.next.text != "+" else None
        return sign, self._factors(to_bar=to_bar)

    def _big_operator(self, operator: Operand) -> list[Factor]:
        """Read the body of ∑, ∏, lim or the like, at least as far as its index is used.

        `∑_i x_i y` covers x_i y. `∑_i x_i · y` and `∑_i x_i ∑_j y_j` cover only x_i.
        """
        sign, factors = self._body()
        if not factors:
            return []
        below, above = operator.extras
        indices = bound_by(below)
        named = bool(indices)
        indices = indices or subscript_letters(factors[0].node)
        uses = [k for k, factor in enumerate(factors) if mentions(factor.node, indices)]
        count = uses[-1] + 1 if uses else 1
        while count < len(factors) and not ends_big_operator(factors[count], bool(uses)):
            count += 1
        terms = [apply_sign(sign, multiply(factors[:count]))]
        if count == len(factors) and named and operator.text not in _MULTIPLYING:
            while self.next.role is Role.PLUS and self._next_term_mentions(indices):
                terms.append(self._term())
        body, span = add_terms(terms), (operator.start, terms[-1].end)
        big = Big(below, above, body.node, text=operator.text, span=span)
        return [Factor(big, *span), *factors[count:]]

    def _next_term_mentions(self, indices: list[Node]) -> bool:
        r"""Whether the next term uses an index, and so belongs to the sum: `\sum_i x_i + y_i`."""
        for position in range(self.at + 1, len(self.operands)):
            operand = self.operands[position]
            if operand.role in _STOPS:
                break
            if operand.role is Role.BIG:
                below, _ = operand.extras
                inner = bound_by(below)
                indices = [index for index in indices if inner and index not in inner]
            if mentions(operand.node, indices):
                return True
        return False

    def _integral(self, sign: Operand) -> list[Factor]:
        leading = self.next.role is Role.DIFFERENTIAL  # ∫ dx f(x)
        # An integral sign and a differential are `paired` if `operands` has matched the two.
        body = self._sum() if sign.paired and not leading else None
        variables: list[Operand] = []
        # Take its own differential, and any further ones that have no integral sign of their own.
        while self.next.role is Role.DIFFERENTIAL and (
            not self.next.paired if variables else sign.paired
        ):
            variables.append(self._take())
        if variables and self.next.node.text == "…":  # dx_1 … dx_n
            while self.next.role in (Role.VALUE, Role.DIFFERENTIAL):
                self._take()
            return [self._opaque(sign.start, "cannot tell what the dots stand for")]
        if body is None or (variables and variables[-1].text == "inside"):
            body = self._rest_of_integrand(body, variables)
        if body is None:
            return []
        node, end = body.node, max([body.end, *(variable.end for variable in variables)])
        nothing = Empty(span=(end, end))
        *inner, outer = [variable.node for variable in variables] or [nothing]
        for variable in inner:  # ∫ f dx dy has two integrals and one sign.
            node = tree.Integral(nothing, nothing, variable, node, span=(body.start, end))
        integral = tree.Integral(*sign.extras, outer, node, span=(sign.start, end))
        return [Factor(integral, sign.start, end)]

    def _rest_of_integrand(self, body: Factor | None, variables: list[Operand]) -> Factor | None:
        r"""Add what follows the differential, in `\int dx \, f(x)` or `\int \frac{dx}{x} f(x)`."""
        if body is None and variables and self.next.role in _NO_FACTOR:
            end = variables[-1].end
            body = Factor(Number(text="1", span=(end, end)), end, end)
        if body is None:
            sign, factors = self._body()
            return apply_sign(sign, multiply(factors)) if factors else None
        if self.next.role in _STOPS or isinstance(body.node, tree.Terms):
            return body
        sign_after = self._take().text if self.next.role is Role.TIMES else ""
        factors = self._factors()
        if not factors:
            return None
        return multiply([body, factors[0]._replace(sign=sign_after), *factors[1:]])

    def _derivative(self, operator: Operand) -> list[Factor]:
        sign, factors = self._body(to_bar=True)
        if not factors:
            return []
        count = count_differentiated(operator, factors)
        body = apply_sign(sign, multiply(factors[:count]))
        node, span = body.node, (operator.start, body.end)
        # ∇f(x)ᵀ is the transpose of the gradient.
        if (
            operator.text == "∇"
            and isinstance(node, Sup)
            and node.base not in operator.extras
            and node.script.text in ("⊤", "T", "′")
        ):
            inner = (operator.start, node.base.span[1])
            gradient = Derivative(node.base, *operator.extras, text="∇", span=inner)
            node = Sup(gradient, node.script, span=span)
        else:
            node = Derivative(node, *operator.extras, text=operator.text, span=span)
        return [Factor(node, *span), *factors[count:]]

    def _function(self, name: Operand) -> list[Factor]:
        negated = self.next.text == "-" and name.node.text == "exp"  # exp -x/2
        if self.next.role in _NO_FACTOR and not negated:
            return [Factor(name.node, name.start, name.end)] if name.text != "√" else []
        if name.text == "wide" or negated:
            sign, factors = self._body()
            # The operand ends where the same function is applied again.
            others = [
                k for k, x in enumerate(factors) if k and function_name(x.node) == stem(name.node)
            ]
            count = others[0] if others else len(factors)
        else:
            sign, factors, count = None, self._factor(), 1
            is_narrow = name.text == "narrow"
            while is_narrow and len(factors) == count and self._extends_operand(factors[-1].node):
                slash = self._take().text if self.next.role is Role.TIMES else ""
                factors.append(self._factor()[0]._replace(sign=slash))
                count += 1
        if not factors:
            return []
        operand = apply_sign(sign, multiply(factors[:count]))
        span = name.start, operand.end
        if name.text == "√":
            return [Factor(tree.Radical(operand.node, span=span), *span), *factors[count:]]
        node = tree.Operation(name.node, operand.node, span=span)
        return [Factor(node, *span), *factors[count:]]

    def _extends_operand(self, last: Node) -> bool:
        r"""Whether the next factor is part of a narrow function's operand, which ends with `last`.

        `\ln 2\pi` is ln(2π), and `\ln 1/p` is ln(1/p). But `\ln x \, y` is y ln x.
        """
        following = self.next
        if following.text == "/" and last == Number(text="1"):
            return self.operands[self.at + 1].is_value
        if last.text == "||" and following.node.text == "||":
            return following.is_value and not following.spaced
        simple = isinstance(last, Number | Letter | tree.Marked | tree.Sub)
        plain = following.is_value and not following.spaced and not is_exponential(following.node)
        return simple and plain and isinstance(stem(following.node), Letter)

    def _apply_bar(self, found: list[Factor]) -> None:
        """Apply an evaluation bar to the derivative before it, or else to the whole product."""
        bar = self._take()
        if not found:
            found.append(self._opaque(bar.start))
            return
        first = len(found) - 1 if isinstance(found[-1].node, Derivative) else 0
        body = multiply(found[first:])
        node = tree.Evaluated(body.node, *bar.extras, span=(body.start, bar.end))
        found[first:] = [found[first]._replace(node=node, end=bar.end)]


_OPERATOR_PARSERS = {
    Role.BIG: TermParser._big_operator,
    Role.INTEGRAL: TermParser._integral,
    Role.DERIVATIVE: TermParser._derivative,
    Role.FUNCTION: TermParser._function,
}


def _both_numbers(left: Factor, right: Factor) -> bool:
    plain = isinstance(left.node, Number) and isinstance(right.node, Number)
    return plain and right.start - left.end <= 1
