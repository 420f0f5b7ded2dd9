"""The lexemes of a sum as a flat row of operands and operators, each with its scripts."""

from dataclasses import replace

from sharpen_sym.syntax import differentials, tree
from sharpen_sym.syntax import spellings as tex
from sharpen_sym.syntax.brackets import fenced
from sharpen_sym.syntax.differentials import Halves, starts_differential
from sharpen_sym.syntax.lexemes import Form, Lexeme, Lexemes
from sharpen_sym.syntax.parser_state import Operand, Role, TreeReader, reach_of
from sharpen_sym.syntax.primaries import primary, scripted, scripts_end, stem, subscript
from sharpen_sym.syntax.tree import Applied, Empty, Letter, Node, Word

_NOTHING = Empty()
_BIG = {"⨁": "⊕", "⨂": "⊗"}
_RANGING = {"∪": "⋃", "∩": "⋂", "⊕": "⊕", "⊗": "⊗"}
_MEASURES = frozenset("μνπλPQFGHΦΠΛWBNM")


def operands(lexemes: Lexemes, reader: TreeReader) -> list[Operand]:
    return _Gatherer(lexemes, reader).gather()


class _Gatherer:
    def __init__(self, lexemes: Lexemes, reader: TreeReader) -> None:
        self.lexemes, self.reader, self.at = lexemes, reader, 0
        self.found: list[Operand] = []
        self.integrals: list[Operand] = []  # those that wait for a differential

    def gather(self) -> list[Operand]:
        while self.at < len(self.lexemes):
            first = self.lexemes[self.at]
            self.at += 1
            operand = self._signed(first) if first.sign else self._unsigned(first)
            operand.spaced = operand.spaced or first.spaced
            self.found.append(operand)
        return self.found

    def _peek(self) -> Lexeme | None:
        return self.lexemes[self.at] if self.at < len(self.lexemes) else None

    def _made(self, role: Role, node: Node, start: int, text: str = "", *extras: Node) -> Operand:
        return Operand(role, node, start, self.lexemes[self.at - 1].end, text, extras)

    def _signed(self, first: Lexeme) -> Operand:
        sign, start = first.sign, first.start
        if sign in _RANGING and scripts_end(self.lexemes, self.at) > self.at:
            if self.found and self.found[-1].is_value:
                self.found.append(Operand(Role.TIMES, _NOTHING, start, start, sign))
            return self._ranging(Role.BIG, _RANGING[sign], start)
        if sign in (".", "*"):
            return self._made(Role.TIMES, _NOTHING, start, "·")
        if sign == "#":
            return self._named(Word(text=sign, span=(start, first.end)), first)
        if sign in tex.OPERATORS:
            return self._made(
                Role.PLUS if sign in tex.PLUSES else Role.TIMES, _NOTHING, start, sign
            )
        if sign in tex.LARGE:
            return self._ranging(Role.BIG, _BIG.get(sign, sign), start)
        if sign == "∫":
            self.integrals.append(self._ranging(Role.INTEGRAL, sign, start))
            return self.integrals[-1]
        if sign == tex.AT:
            return self._ranging(Role.BAR, sign, start)
        if sign == "√":
            return self._made(Role.FUNCTION, _NOTHING, start, sign)
        if sign == "∂" and (operand := self._slashed(first)):
            return operand
        if sign in ("∂", "∇"):
            return self._gradient(first)
        return self._value(primary(first, self.reader), start)

    def _unsigned(self, first: Lexeme) -> Operand:
        form, start = first.form, first.start
        if first.text == "d" and (operand := self._slashed(first) or self._differential(first)):
            return operand
        if form is Form.COMMAND and first.text == "frac":
            if quotient := differentials.stacked_quotient(first):
                return self._derivative(quotient, start)
            if self.integrals and (operand := self._fraction_with_differential(first)):
                return operand
        if form is Form.FENCE and (quotient := differentials.bracketed_operator(first)):
            return self._derivative(quotient, start)
        if form is Form.WORD and (operand := self._extreme(first)):
            return operand
        if form is Form.FENCE and first.text == ".|":
            body, bar = (
                self.reader.content(first.parts[0], start),
                self._ranging(Role.BAR, tex.AT, 0),
            )
            return self._value(tree.Evaluated(body, *bar.extras, span=(start, bar.end)), start)
        node = self._scripts(primary(first, self.reader), start)
        if form is not Form.NUMBER and isinstance(stem(node), Letter | Word):
            return self._named(node, first)
        return self._value(node, start)

    def _scripts(self, node: Node, start: int) -> Node:
        first, self.at = self.at, scripts_end(self.lexemes, self.at)
        if self.at == first:
            return node
        return scripted(node, start, self.lexemes[first : self.at], self.reader)

    def _value(self, node: Node, start: int) -> Operand:
        """With any scripts and factorial signs that follow."""
        node = self._scripts(node, start)
        while (sign := self._peek()) and sign.sign in ("!", "%"):
            self.at += 1
            if sign.sign == "!" and isinstance(node, tree.Postfix) and node.text == "!":
                node = tree.Postfix(*node.args, text="!!", span=(start, sign.end))
            else:
                node = tree.Postfix(node, text=sign.sign, span=(start, sign.end))
            node = self._scripts(node, start)
        return Operand(Role.VALUE, node, start, self.lexemes[self.at - 1].end)

    def _named(self, name: Node, first: Lexeme) -> Operand:
        start, following = first.start, self._peek()
        if following is None:
            return Operand(Role.VALUE, name, start, self.lexemes[-1].end)
        if following.form is Form.GROUP and len(inner := fenced(following.parts[0])) == 1:
            following = inner[0]
        if (
            following.form is Form.FENCE
            and _takes_arguments(following)
            and not (following.spaced and self._is_reached(first))
        ):
            self.at += 1
            bracket, space = primary(following, self.reader), " " * following.spaced
            span = start, self.lexemes[self.at - 1].end
            return self._value(Applied(name, bracket, text=space, span=span), start)
        if reach := reach_of(name, first):
            braced = following.form is Form.GROUP
            return self._made(Role.FUNCTION, name, start, "braced" if braced else reach)
        return self._value(name, start)

    def _is_reached(self, name: Lexeme) -> bool:
        r"""By a slash or a function, whose reach a space ends: `\ln x \, (1 - p)`."""
        if name.form is Form.WORD:
            return False
        for operand in reversed(self.found[-5:]):
            if not operand.is_value:
                return operand.text in ("/", "narrow")
        return False

    def _ranging(self, role: Role, text: str, start: int) -> Operand:
        ends: dict[str, Node] = {}
        while (script := self._peek()) and script.form is Form.SCRIPT and script.text not in ends:
            if text == "lim":  # its point may end with a sign
                ends[script.text] = subscript(script, self.reader)
            else:
                ends[script.text] = self.reader.group(script.parts[0], script.end, in_script=True)
            self.at += 1
        end = self.lexemes[self.at - 1].end
        below, above = (ends.get(side) or Empty(span=(end, end)) for side in "_^")
        return Operand(role, _NOTHING, start, end, text, (below, above))

    def _extreme(self, first: Lexeme) -> Operand | None:
        r"""`\max_x f` is a big operator, but `\max(a, b)` is a call."""
        name, following = first.text, self._peek()
        if name == "arg" and following and following.text in ("max", "min"):
            self.at += 1
            name, following = name + following.text, self._peek()
        if name not in tex.EXTREMES:
            return None
        if following and not (following.form is Form.FENCE and _takes_arguments(following)):
            return self._ranging(Role.BIG, name, first.start)
        word = Word(text=name, span=(first.start, self.lexemes[self.at - 1].end))
        return self._named(word, first)

    def _slashed(self, first: Lexeme) -> Operand | None:
        if not (quotient := differentials.slashed_quotient(self.lexemes, self.at - 1)):
            return None
        self.at += len(quotient.top) + len(quotient.bottom)
        return self._derivative(quotient, first.start)

    def _derivative(self, quotient: Halves, start: int) -> Operand:
        span, mark = (start, self.lexemes[self.at - 1].end), quotient.top[0].text
        if not (parts := differentials.derivative_parts(quotient, self.reader)):
            problem = "the orders of this derivative do not agree"
            if scripts_end(quotient.top, 1) == len(quotient.top):
                span, self.at = (start, self.lexemes[-1].end), len(self.lexemes)
            return self._value(self.reader.opaque(*span, problem), start)
        body, variables = parts
        if isinstance(body, Empty):
            return self._made(Role.SLOPE, _NOTHING, start, mark, *variables)
        return self._value(tree.Derivative(body, *variables, text=mark, span=span), start)

    def _gradient(self, first: Lexeme) -> Operand:
        """∇, ∇² or ∂ with its variables below it."""
        slope = self._ranging(Role.SLOPE, first.sign, first.start)
        below, above = slope.extras
        several = isinstance(below, tree.Juxtaposed) or (
            isinstance(below, tree.Listed) and not isinstance(above, Empty)
        )
        variables = list(below.args) if several else differentials.repeated(below, above)
        if not variables or (first.sign == "∂" and isinstance(below, Empty)):
            return self._value(self.reader.opaque(slope.start, slope.end), first.start)
        return replace(slope, extras=tuple(variables), paired=True)

    def _differential(self, first: Lexeme) -> Operand | None:
        last = [operand.role for operand in self.found[-2:]]
        dots = last[:1] == [Role.DIFFERENTIAL] and self.found[-1].node.text == "…"
        if not (self.integrals or last[-1:] == [Role.DIFFERENTIAL] or dots):
            return None
        if not starts_differential(self.lexemes, self.at - 1):
            return None
        name = self.lexemes[self.at]
        self.at += 1
        variable = self._scripts(primary(name, self.reader), name.start)
        following = self._peek()
        measure = stem(variable).text in _MEASURES or name.form is Form.WORD
        if measure and following and following.text == "()" and not following.spaced:
            self.at += 1
            bracket = primary(following, self.reader)
            variable = Applied(variable, bracket, span=(name.start, following.end))
        return self._closing(self._made(Role.DIFFERENTIAL, variable, first.start))

    def _closing(self, differential: Operand) -> Operand:
        if self.found and self.found[-1].text in ("·", "×"):
            self.found.pop()
        if self.integrals:
            self.integrals.pop().paired = differential.paired = True
        return differential

    def _fraction_with_differential(self, fraction: Lexeme) -> Operand | None:
        r"""`\frac{x\,dx}{1+x}` is a fraction and then a differential."""
        top, span = fenced(fraction.parts[0]), (fraction.start, fraction.end)
        at = next((k for k in range(len(top)) if starts_differential(top, k)), None)
        if at is None or scripts_end(top, at + 2) < len(top):
            return None
        if any(lexeme.sign in ("∫", "+") for lexeme in top) or not fraction.parts[1]:
            return None
        one = tree.Number(text="1", span=(top[0].start, top[0].start))
        above = self.reader.content(top[:at], 0) if at else one
        node = tree.Fraction(above, self.reader.group(fraction.parts[1], 0), span=span)
        self.found.append(Operand(Role.VALUE, node, *span, spaced=fraction.spaced))
        variable = self.reader.content(top[at + 1 :], 0)
        return self._closing(Operand(Role.DIFFERENTIAL, variable, *span, "inside"))


def _takes_arguments(fence: Lexeme) -> bool:
    inner = fence.parts[0]
    matrix = len(inner) == 1 and inner[0].text in ("array", "matrix", "smallmatrix", "atop")
    return (
        fence.text in ("()", "[]", "{}")
        and not matrix
        and not differentials.bracketed_operator(fence)
    )
