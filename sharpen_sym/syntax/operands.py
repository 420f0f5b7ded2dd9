r"""Reads the lexemes of a sum as a flat list of operands and operators, each with its scripts.

This settles what each item is (its `Role`): a value, a call, a function with no bracket, a big
operator, a derivative and so on. `terms` then settles how far each operator extends.

A *lexeme* is a letter, number, sign, script (`^2`, `_i`) or construct such as a fraction, and its
`form` says which. A "sum" is any stretch with no relation or comma. For example,
`\sum_i x_i^2 + \ln y` gives BIG (∑, with i below), VALUE (x_i^2), PLUS, FUNCTION (ln), VALUE (y).
New notation that starts with a sign goes in `_read_sign`, and any other in `_read_other`.
"""

from dataclasses import dataclass, replace
from enum import Enum, auto

from sharpen_sym.syntax import differentials, tree
from sharpen_sym.syntax import spellings as tex
from sharpen_sym.syntax.brackets import pair_brackets
from sharpen_sym.syntax.differentials import Quotient, starts_differential
from sharpen_sym.syntax.lexemes import Form, Lexeme, Lexemes
from sharpen_sym.syntax.primaries import (
    BaseParser,
    attach_scripts,
    parse_primary,
    parse_subscript,
    scripts_end,
    stem,
)
from sharpen_sym.syntax.tree import Applied, Empty, Letter, Marked, Node, Sub, Sup, Word

_NOTHING = Empty()
_BIG_NAMES = {"⨁": "⊕", "⨂": "⊗"}
_BIG_IF_SCRIPTED = {"∪": "⋃", "∩": "⋂", "⊕": "⊕", "⊗": "⊗"}
# Letters whose bracket belongs to the differential, as in dF(x).
_MEASURES = frozenset("μνπλPQFGHΦΠΛWBNM")
_EXPECTATIONS = (Marked(Letter(text="E"), text="bb"), Marked(Letter(text="V"), text="bb"))


class Role(Enum):
    """The kinds of `Operand`, with what each keeps in its fields."""

    VALUE = auto()  # `node` is its tree
    PLUS = auto()  # `text` is +, -, ± or ∓
    TIMES = auto()  # `text` is any other infix sign
    # A name or √ with no bracket. `text` says how far its operand extends: "wide" for the rest of
    # the product, "narrow" for a few simple factors, and "braced" or "√" for one factor.
    FUNCTION = auto()
    BIG = auto()  # ∑, ∏, lim, max and the like; `extras` are its limits, below and above
    INTEGRAL = auto()  # `extras` are its limits
    DIFFERENTIAL = auto()  # `node` is its variable; `text` is "inside" if it stood in a fraction
    DERIVATIVE = auto()  # an operator whose body is still to come; `extras` are its variables
    BAR = auto()  # "evaluated at"; `extras` are its limits
    END = auto()


@dataclass(slots=True)
class Operand:
    """An operand or an operator, which covers the tokens from `start` up to `end`."""

    role: Role
    node: Node
    start: int
    end: int
    text: str = ""
    extras: tuple[Node, ...] = ()
    spaced: bool = False  # it follows a space command
    paired: bool = False  # an integral that has a differential, or the reverse
    subscripted: bool = False  # a derivative written as ∇ or ∂ₓ, and not as a quotient

    @property
    def is_value(self) -> bool:
        return self.role is Role.VALUE


def read_operands(lexemes: Lexemes, parser: BaseParser) -> list[Operand]:
    return _OperandReader(lexemes, parser).read()


class _OperandReader:
    """Reads lexemes from left to right. A method that returns None has consumed nothing."""

    def __init__(self, lexemes: Lexemes, parser: BaseParser) -> None:
        self.lexemes, self.parser, self.at = lexemes, parser, 0
        self.found: list[Operand] = []
        self.integrals: list[Operand] = []  # those that wait for a differential

    def read(self) -> list[Operand]:
        while self.at < len(self.lexemes):
            first = self.lexemes[self.at]
            self.at += 1
            operand = self._read_sign(first) if first.sign else self._read_other(first)
            operand.spaced = operand.spaced or first.spaced
            self.found.append(operand)
        return self.found

    def _peek(self) -> Lexeme | None:
        return self.lexemes[self.at] if self.at < len(self.lexemes) else None

    def _operand(
        self, role: Role, node: Node, start: int, text: str = "", *extras: Node
    ) -> Operand:
        """Make an operand that ends with the last lexeme that was read."""
        return Operand(role, node, start, self.lexemes[self.at - 1].end, text, extras)

    def _read_sign(self, first: Lexeme) -> Operand:
        sign, start = first.sign, first.start
        # `\cup_i A_i` is a big operator, and `A \cup B` is not.
        if sign in _BIG_IF_SCRIPTED and scripts_end(self.lexemes, self.at) > self.at:
            if self.found and self.found[-1].is_value:
                self.found.append(Operand(Role.TIMES, _NOTHING, start, start, sign))
            return self._read_limits(Role.BIG, _BIG_IF_SCRIPTED[sign], start)
        if sign in (".", "*"):
            return self._operand(Role.TIMES, _NOTHING, start, "·")
        if sign == "#":  # a count, as in #(A)
            return self._read_name(Word(text=sign, span=(start, first.end)), first)
        if sign in tex.OPERATORS:
            return self._operand(
                Role.PLUS if sign in tex.PLUSES else Role.TIMES, _NOTHING, start, sign
            )
        if sign in tex.BIG_OPERATORS:
            return self._read_limits(Role.BIG, _BIG_NAMES.get(sign, sign), start)
        if sign == "∫":
            self.integrals.append(self._read_limits(Role.INTEGRAL, sign, start))
            return self.integrals[-1]
        if sign == tex.EVALUATED_AT:  # the bar of F(x)|_0^1
            return self._read_limits(Role.BAR, sign, start)
        if sign == "√":
            return self._operand(Role.FUNCTION, _NOTHING, start, sign)
        if sign == "∂" and (operand := self._read_slashed_derivative(first)):
            return operand
        if sign in ("∂", "∇"):
            return self._read_gradient(first)
        return self._read_value(parse_primary(first, self.parser), start)

    def _read_other(self, first: Lexeme) -> Operand:
        form, start = first.form, first.start
        # dy/dx, or the dx of an integral.
        if first.text == "d" and (
            operand := self._read_slashed_derivative(first) or self._read_differential(first)
        ):
            return operand
        if form is Form.COMMAND and first.text == "frac":
            if quotient := differentials.stacked_quotient(first):  # \frac{dy}{dx}
                return self._derivative(quotient, start)
            if self.integrals and (operand := self._read_fraction_with_differential(first)):
                return operand
        if form is Form.BRACKETS and (quotient := differentials.bracketed_operator(first)):
            return self._derivative(quotient, start)  # (d/dx) f
        if form is Form.WORD and (operand := self._read_extremum(first)):  # \max_x f
            return operand
        if form is Form.BRACKETS and first.text == ".|":  # \left. F \right|_0^1
            body = self.parser.content(first.parts[0], start)
            bar = self._read_limits(Role.BAR, tex.EVALUATED_AT, 0)
            return self._read_value(tree.Evaluated(body, *bar.extras, span=(start, bar.end)), start)
        node = self._read_scripts(parse_primary(first, self.parser), start)
        if form is not Form.NUMBER and isinstance(stem(node), Letter | Word):
            return self._read_name(node, first)
        return self._read_value(node, start)

    def _read_scripts(self, node: Node, start: int) -> Node:
        first = self.at
        self.at = scripts_end(self.lexemes, first)
        if self.at == first:
            return node
        return attach_scripts(node, start, self.lexemes[first : self.at], self.parser)

    def _read_value(self, node: Node, start: int) -> Operand:
        """Read any scripts, factorial signs and percent signs that follow a value."""
        node = self._read_scripts(node, start)
        while (sign := self._peek()) and sign.sign in ("!", "%"):
            self.at += 1
            if sign.sign == "!" and isinstance(node, tree.Postfix) and node.text == "!":
                node = tree.Postfix(*node.args, text="!!", span=(start, sign.end))
            else:
                node = tree.Postfix(node, text=sign.sign, span=(start, sign.end))
            node = self._read_scripts(node, start)
        return Operand(Role.VALUE, node, start, self.lexemes[self.at - 1].end)

    def _read_name(self, name: Node, first: Lexeme) -> Operand:
        """Read what a name starts: a call, a function with no bracket, or a plain value."""
        start, following = first.start, self._peek()
        if following is None:
            return Operand(Role.VALUE, name, start, self.lexemes[-1].end)
        # Braces around one lexeme are ignored: `f{(x)}` is f(x).
        if following.form is Form.GROUP and len(inner := pair_brackets(following.parts[0])) == 1:
            following = inner[0]
        if (
            following.form is Form.BRACKETS
            and _takes_arguments(following)
            and not (following.spaced and self._is_in_operand(first))
        ):
            self.at += 1
            bracket = parse_primary(following, self.parser)
            space = " " if following.spaced else ""
            span = start, self.lexemes[self.at - 1].end
            return self._read_value(Applied(name, bracket, text=space, span=span), start)
        if extent := _operand_extent(name, first):
            braced = following.form is Form.GROUP
            return self._operand(Role.FUNCTION, name, start, "braced" if braced else extent)
        return self._read_value(name, start)

    def _is_in_operand(self, name: Lexeme) -> bool:
        r"""Whether the name is under a slash or a narrow function.

        A space ends those, so `\ln x \, (1 - p)` has no call of x.
        """
        if name.form in (Form.WORD, Form.NAME):
            return False
        for operand in reversed(self.found[-5:]):
            if not operand.is_value:
                return operand.text in ("/", "narrow")
        return False

    def _read_limits(self, role: Role, text: str, start: int) -> Operand:
        """Read the scripts below and above an operator."""
        ends: dict[str, Node] = {}
        while (script := self._peek()) and script.form is Form.SCRIPT and script.text not in ends:
            if text == "lim":  # its point may end with a sign
                ends[script.text] = parse_subscript(script, self.parser)
            else:
                ends[script.text] = self.parser.group(script.parts[0], script.end, in_script=True)
            self.at += 1
        end = self.lexemes[self.at - 1].end
        below, above = (ends.get(side) or Empty(span=(end, end)) for side in "_^")
        return Operand(role, _NOTHING, start, end, text, (below, above))

    def _read_extremum(self, first: Lexeme) -> Operand | None:
        r"""Read `\max_x f` as a big operator, and `\max(a, b)` as a call."""
        name, following = first.text, self._peek()
        if name == "arg" and following and following.text in ("max", "min"):
            self.at += 1
            name, following = name + following.text, self._peek()
        if name not in tex.EXTREMES:
            return None
        if following and not (following.form is Form.BRACKETS and _takes_arguments(following)):
            return self._read_limits(Role.BIG, name, first.start)
        word = Word(text=name, span=(first.start, self.lexemes[self.at - 1].end))
        return self._read_name(word, first)

    def _read_slashed_derivative(self, first: Lexeme) -> Operand | None:
        if not (quotient := differentials.slashed_quotient(self.lexemes, self.at - 1)):
            return None
        self.at += len(quotient.top) + len(quotient.bottom)
        return self._derivative(quotient, first.start)

    def _derivative(self, quotient: Quotient, start: int) -> Operand:
        """Make a value of dy/dx, or an operator of d/dx."""
        span, mark = (start, self.lexemes[self.at - 1].end), quotient.top[0].text
        if not (parts := differentials.derivative_parts(quotient, self.parser)):
            problem = "the orders of this derivative do not agree"
            if scripts_end(quotient.top, 1) == len(quotient.top):
                # Its body follows, so the rest of the sum cannot be read either.
                span = start, self.lexemes[-1].end
                self.at = len(self.lexemes)
            return self._read_value(self.parser.opaque(*span, problem), start)
        body, variables = parts
        if isinstance(body, Empty):
            return self._operand(Role.DERIVATIVE, _NOTHING, start, mark, *variables)
        return self._read_value(tree.Derivative(body, *variables, text=mark, span=span), start)

    def _read_gradient(self, first: Lexeme) -> Operand:
        """Read ∇, ∇² or ∂ with its variables below it."""
        operator = self._read_limits(Role.DERIVATIVE, first.sign, first.start)
        below, above = operator.extras
        several = isinstance(below, tree.Juxtaposed) or (
            isinstance(below, tree.Listed) and not isinstance(above, Empty)
        )
        variables = list(below.args) if several else differentials.repeat_variable(below, above)
        if not variables or (first.sign == "∂" and isinstance(below, Empty)):
            return self._read_value(self.parser.opaque(operator.start, operator.end), first.start)
        return replace(operator, extras=tuple(variables), subscripted=True)

    def _read_differential(self, first: Lexeme) -> Operand | None:
        """Read dx, if an integral is open or another differential comes just before."""
        last = [operand.role for operand in self.found[-2:]]
        # The last two operands are a differential and dots, as in `dx_1 … dx_n`.
        dots = last[:1] == [Role.DIFFERENTIAL] and self.found[-1].node.text == "…"
        if not (self.integrals or last[-1:] == [Role.DIFFERENTIAL] or dots):
            return None
        if not starts_differential(self.lexemes, self.at - 1):
            return None
        name = self.lexemes[self.at]
        self.at += 1
        variable = self._read_scripts(parse_primary(name, self.parser), name.start)
        following = self._peek()
        measure = stem(variable).text in _MEASURES or name.form is Form.WORD
        if measure and following and following.text == "()" and not following.spaced:
            self.at += 1
            bracket = parse_primary(following, self.parser)
            variable = Applied(variable, bracket, span=(name.start, following.end))
        return self._close_integral(self._operand(Role.DIFFERENTIAL, variable, first.start))

    def _close_integral(self, differential: Operand) -> Operand:
        """Pair the differential with the innermost open integral, and drop a dot before it."""
        if self.found and self.found[-1].text in ("·", "×"):
            self.found.pop()
        if self.integrals:
            self.integrals.pop().paired = differential.paired = True
        return differential

    def _read_fraction_with_differential(self, fraction: Lexeme) -> Operand | None:
        r"""Read `\frac{x\,dx}{1+x}` as a fraction and then a differential."""
        top, span = pair_brackets(fraction.parts[0]), (fraction.start, fraction.end)
        at = next((k for k in range(len(top)) if starts_differential(top, k)), None)
        if at is None or scripts_end(top, at + 2) < len(top):
            return None
        if any(lexeme.sign in ("∫", "+") for lexeme in top) or not fraction.parts[1]:
            return None
        one = tree.Number(text="1", span=(top[0].start, top[0].start))
        above = self.parser.content(top[:at], 0) if at else one
        node = tree.Fraction(above, self.parser.group(fraction.parts[1], 0), span=span)
        self.found.append(Operand(Role.VALUE, node, *span, spaced=fraction.spaced))
        variable = self.parser.content(top[at + 1 :], 0)
        return self._close_integral(Operand(Role.DIFFERENTIAL, variable, *span, "inside"))


def _operand_extent(name: Node, first: Lexeme) -> str:
    """Return "wide" or "narrow" (see `Role.FUNCTION`), or "" if the name is not a function."""
    if first.form is Form.NAME:
        return ""
    has_range = isinstance(name, Sub) and name.base.text not in tex.FUNCTIONS
    while isinstance(name, Sub | Sup):
        name = name.base
    if isinstance(name, Letter):
        return "wide" if name.text == "E" and first.note == "upright" else ""
    if name in _EXPECTATIONS or (isinstance(name, Word) and name.text in tex.WIDE_FUNCTIONS):
        return "wide"
    if first.note != "operator" and name.text not in tex.FUNCTIONS:
        return ""
    return "wide" if has_range else "narrow"


def _takes_arguments(brackets: Lexeme) -> bool:
    """Whether these brackets could hold the arguments of a call."""
    inner = brackets.parts[0]
    matrix = len(inner) == 1 and inner[0].text in ("array", "matrix", "smallmatrix", "atop")
    return (
        brackets.text in ("()", "[]", "{}")
        and not matrix
        and not differentials.bracketed_operator(brackets)
    )
