"""Terms and factors: how far each sum, integral, derivative and function reaches."""

from sharpen_sym.syntax import tree
from sharpen_sym.syntax.binding import bound_by, mentions, subscript_letters
from sharpen_sym.syntax.lexemes import DEEPEST, TOO_DEEP
from sharpen_sym.syntax.parser_state import ENDS_TOO_SOON, Operand, Role, TreeReader
from sharpen_sym.syntax.primaries import stem
from sharpen_sym.syntax.products import (
    Joined,
    added,
    covered_by_slope,
    head,
    is_apart,
    is_exponential,
    multiplied,
    signed,
    widen_bar,
)
from sharpen_sym.syntax.tree import Big, Derivative, Empty, Letter, Node, Number, Sup

_STOPS = (Role.END, Role.PLUS, Role.DIFFERENTIAL)
_NO_FACTOR = (*_STOPS, Role.TIMES, Role.BAR)
_MULTIPLYING = frozenset(["∏", "⊗", "⋂", "⋃"])


class Reach:
    def __init__(self, operands: list[Operand], reader: TreeReader) -> None:
        end = operands[-1].end
        self.operands = [*operands, Operand(Role.END, Empty(), end, end)]
        self.reader, self.at, self.next = reader, 0, operands[0]

    def _take(self) -> Operand:
        taken, self.at = self.next, self.at + 1
        self.next = self.operands[self.at]
        return taken

    def whole(self) -> Node:
        total = self._sum()
        if self.next.role is Role.END:
            return total.node
        problem = "the integral needs one differential, such as dx"
        return self.reader.opaque(total.start, self.operands[-1].end, problem, self.next.start)

    def _sum(self) -> Joined:
        terms = [self._term()]
        while self.next.role is Role.PLUS:
            terms.append(self._term())
            widen_bar(terms)
        return added(terms)

    def _term(self) -> Joined:
        signs = []
        while self.next.role is Role.PLUS:
            signs.append(self._take())
        if not (factors := self._factors()):
            start = signs[0].start if signs else self.next.start
            return self._unread(start, ENDS_TOO_SOON, self.next.start)
        term = multiplied(factors)
        for sign in reversed(signs):
            term = signed(sign, term)
        return term

    def _unread(self, start: int, problem: str = "", at: int | None = None) -> Joined:
        """From `start` to the last operand that was taken."""
        end = max(start, self.operands[self.at - 1].end if self.at else start)
        return Joined(self.reader.opaque(start, end, problem, at), start, end)

    def _factors(self, *, to_bar: bool = False) -> list[Joined]:
        """Up to the end of the term. An operator may leave some outside itself."""
        found: list[Joined] = []
        while (first := self.next).role not in _STOPS:
            if first.role is Role.BAR and to_bar:
                break
            if first.role is Role.BAR:
                self._evaluate(found)
                continue
            sign = self._take().text if first.role is Role.TIMES else ""
            more = self._signed_factor() if sign else self._factor()
            if not more or (sign and not found):
                problem, at = ("", None) if more else (ENDS_TOO_SOON, self.next.start)
                found.append(self._unread(first.start, problem, at))
            elif found and not sign and _both_numbers(found[-1], more[0]):
                found.append(
                    self._unread(found.pop().start, "two numbers stand side by side", first.start)
                )
            else:
                node, start, end, _, _ = more[0]
                found += [Joined(node, start, end, sign, first.spaced), *more[1:]]
        return found

    def _signed_factor(self) -> list[Joined]:
        sign = self._take() if self.next.role is Role.PLUS else None
        found = [] if self.next.role in _NO_FACTOR else self._factor()
        return [signed(sign, found[0]), *found[1:]] if sign and found else found

    def _factor(self) -> list[Joined]:
        """One factor, and then those that had to be read to see that it does not cover them."""
        first, reader = self._take(), self.reader
        if first.role is Role.VALUE:
            return [Joined(first.node, first.start, first.end)]
        if reader.depth > DEEPEST:
            while self.next.role is not Role.END:
                self._take()
            return [self._unread(first.start, TOO_DEEP)]
        reader.depth += 1
        found = _PREFIXES[first.role](self, first)
        reader.depth -= 1
        return found or [self._unread(first.start, ENDS_TOO_SOON, self.next.start)]

    def _body(self, *, to_bar: bool = False) -> tuple[Operand | None, list[Joined]]:
        """The rest of the product, which may start with a sign."""
        sign = self._take() if self.next.role is Role.PLUS and self.next.text != "+" else None
        return sign, self._factors(to_bar=to_bar)

    def _big(self, operator: Operand) -> list[Joined]:
        sign, factors = self._body()
        if not factors:
            return []
        indices = bound_by(operator.extras[0])
        named = bool(indices)
        indices = indices or subscript_letters(factors[0].node)
        uses = [k for k, factor in enumerate(factors) if mentions(factor.node, indices)]
        count = uses[-1] + 1 if uses else 1
        while count < len(factors) and not is_apart(factors[count], bool(uses)):
            count += 1
        terms = [signed(sign, multiplied(factors[:count]))]
        if count == len(factors) and named and operator.text not in _MULTIPLYING:
            while self.next.role is Role.PLUS and self._next_term_mentions(indices):
                terms.append(self._term())
        body, span = added(terms), (operator.start, terms[-1].end)
        big = Big(*operator.extras, body.node, text=operator.text, span=span)
        return [Joined(big, *span), *factors[count:]]

    def _next_term_mentions(self, indices: list[Node]) -> bool:
        r"""In `\sum_i x_i + y_i`, the second term is meaningless outside the sum."""
        for position in range(self.at + 1, len(self.operands)):
            operand = self.operands[position]
            if operand.role in _STOPS:
                break
            if operand.role is Role.BIG:
                inner = bound_by(operand.extras[0])
                indices = [index for index in indices if inner and index not in inner]
            if mentions(operand.node, indices):
                return True
        return False

    def _integral(self, sign: Operand) -> list[Joined]:
        leading = self.next.role is Role.DIFFERENTIAL
        body = self._sum() if sign.paired and not leading else None
        variables: list[Operand] = []
        while self.next.role is Role.DIFFERENTIAL and (
            not self.next.paired if variables else sign.paired
        ):
            variables.append(self._take())
        if variables and self.next.node.text == "…":
            while self.next.role in (Role.VALUE, Role.DIFFERENTIAL):
                self._take()
            return [self._unread(sign.start, "cannot tell what the dots stand for")]
        if body is None or (variables and variables[-1].text == "inside"):
            body = self._rest_of_integrand(body, variables)
        if body is None:
            return []
        node, end = body.node, max([body.end, *(variable.end for variable in variables)])
        nothing = Empty(span=(end, end))
        *inner, outer = [variable.node for variable in variables] or [nothing]
        for variable in inner:
            node = tree.Integral(nothing, nothing, variable, node, span=(body.start, end))
        integral = tree.Integral(*sign.extras, outer, node, span=(sign.start, end))
        return [Joined(integral, sign.start, end)]

    def _rest_of_integrand(self, body: Joined | None, variables: list[Operand]) -> Joined | None:
        r"""What follows the differential, in `\int dx \, f(x)` or `\int \frac{dx}{x} f(x)`."""
        if body is None and variables and self.next.role in _NO_FACTOR:
            end = variables[-1].end
            body = Joined(Number(text="1", span=(end, end)), end, end)
        if body is None:
            sign, factors = self._body()
            return signed(sign, multiplied(factors)) if factors else None
        if self.next.role in _STOPS or isinstance(body.node, tree.Terms):
            return body
        sign_after = self._take().text if self.next.role is Role.TIMES else ""
        factors = self._factors()
        if not factors:
            return None
        return multiplied([body, factors[0]._replace(sign=sign_after), *factors[1:]])

    def _slope(self, operator: Operand) -> list[Joined]:
        sign, factors = self._body(to_bar=True)
        if not factors:
            return []
        count = covered_by_slope(operator, factors)
        body = signed(sign, multiplied(factors[:count]))
        node, span = body.node, (operator.start, body.end)
        # ∇f(x)ᵀ is the transpose of the gradient.
        turned = isinstance(node, Sup) and node.args[0] not in operator.extras
        if turned and operator.text == "∇" and node.args[1].text in ("⊤", "T", "′"):
            inner = (operator.start, node.args[0].span[1])
            slope = Derivative(node.args[0], *operator.extras, text="∇", span=inner)
            node = Sup(slope, node.args[1], span=span)
        else:
            node = Derivative(node, *operator.extras, text=operator.text, span=span)
        return [Joined(node, *span), *factors[count:]]

    def _function(self, name: Operand) -> list[Joined]:
        negated = self.next.text == "-" and name.node.text == "exp"
        if self.next.role in _NO_FACTOR and not negated:
            return [Joined(name.node, name.start, name.end)] if name.text != "√" else []
        if name.text == "wide" or negated:
            sign, factors = self._body()
            others = [k for k, x in enumerate(factors) if k and head(x.node) == stem(name.node)]
            count = others[0] if others else len(factors)
        else:
            sign, factors, count = None, self._factor(), 1
            while name.text == "narrow" and len(factors) == count and self._joins(factors[-1].node):
                slash = self._take().text if self.next.role is Role.TIMES else ""
                factors.append(self._factor()[0]._replace(sign=slash))
                count += 1
        if not factors:
            return []
        operand = signed(sign, multiplied(factors[:count]))
        span = name.start, operand.end
        if name.text == "√":
            return [Joined(tree.Radical(operand.node, span=span), *span), *factors[count:]]
        node = tree.Operation(name.node, operand.node, span=span)
        return [Joined(node, *span), *factors[count:]]

    def _joins(self, last: Node) -> bool:
        r"""`\ln 2\pi` is ln(2π), and `\ln 1/p` is ln(1/p). But `\ln x \, y` is y ln x."""
        following = self.next
        if following.text == "/" and last == Number(text="1"):
            return self.operands[self.at + 1].is_value
        if last.text == "||" and following.node.text == "||":
            return following.is_value and not following.spaced
        simple = isinstance(last, Number | Letter | tree.Marked | tree.Sub)
        plain = following.is_value and not following.spaced and not is_exponential(following.node)
        return simple and plain and isinstance(stem(following.node), Letter)

    def _evaluate(self, found: list[Joined]) -> None:
        """A bar covers the derivative before it, or else the whole product."""
        bar = self._take()
        if not found:
            return found.append(self._unread(bar.start))
        first = len(found) - 1 if isinstance(found[-1].node, Derivative) else 0
        body = multiplied(found[first:])
        node = tree.Evaluated(body.node, *bar.extras, span=(body.start, bar.end))
        found[first:] = [found[first]._replace(node=node, end=bar.end)]
        return None


_PREFIXES = {
    Role.BIG: Reach._big,
    Role.INTEGRAL: Reach._integral,
    Role.SLOPE: Reach._slope,
    Role.FUNCTION: Reach._function,
}


def _both_numbers(left: Joined, right: Joined) -> bool:
    plain = isinstance(left.node, Number) and isinstance(right.node, Number)
    return plain and right.start - left.end <= 1
