"""Prints a tree in the author's notation: as one line of Unicode, or as LaTeX.

A node is put in brackets if its precedence is below the `least` that its place allows, so that the
text reads back as the same tree. A new kind of node needs an entry in `_METHODS`, and one in
`_PRECEDENCES` unless it is an atom.
"""

from collections.abc import Callable
from enum import IntEnum
from itertools import groupby

from sharpen_sym.syntax import tree
from sharpen_sym.syntax.styles import LATEX, UNICODE, Style
from sharpen_sym.syntax.tree import Empty, Node


def as_written(node: Node) -> str:
    """Return the tree as one line of Unicode."""
    return _Printer(UNICODE).write(node)


def as_latex(node: Node) -> str:
    """Return the tree as LaTeX with only our own commands. A `Word` or an `Opaque` stays text."""
    return _Printer(LATEX).write(node)


class _Precedence(IntEnum):
    """How tightly a node binds, from the loosest to the tightest."""

    GIVEN = 0
    SEMICOLON = 1
    LIST = 2
    LOGIC = 3
    CHAIN = 4
    SUM = 5
    SIGNED = 6
    SET = 7
    TIMES = 8
    SLASH = 9
    JUXTAPOSED = 10
    PREFIX = 11
    CALL = 12
    ATOM = 13
    ABOVE_ALL = 14  # as `least`, it forces brackets


_PRECEDENCES: dict[type[Node], _Precedence] = {
    tree.Given: _Precedence.GIVEN,
    tree.RelationChain: _Precedence.CHAIN,
    tree.Terms: _Precedence.SUM,
    tree.Signed: _Precedence.SIGNED,
    tree.Evaluated: _Precedence.SLASH,
    tree.Juxtaposed: _Precedence.JUXTAPOSED,
    tree.Operation: _Precedence.PREFIX,
    tree.Big: _Precedence.PREFIX,
    tree.Integral: _Precedence.PREFIX,
    tree.Derivative: _Precedence.PREFIX,
    tree.Applied: _Precedence.CALL,
    tree.Postfix: _Precedence.CALL,
}
# Operators whose body has no visible end.
_OPEN_ENDED = (tree.Operation, tree.Big, tree.Derivative)


class _Printer:
    def __init__(self, style: Style) -> None:
        self.style = style

    def write(self, node: Node, least: int = _Precedence.GIVEN) -> str:
        """Print the node, in brackets if its precedence is below `least`."""
        text = _METHODS[type(node)](self, node)
        return self._parenthesize(text) if self._precedence(node) < least else text

    def _parenthesize(self, text: str) -> str:
        return self.style.bracket("()", text)

    def _precedence(self, node: Node) -> int:
        if isinstance(node, tree.Listed):
            return _Precedence.LIST if node.text == "," else _Precedence.SEMICOLON
        if isinstance(node, tree.Infix):
            if node.text == "mod":
                return _Precedence.CHAIN
            if any(isinstance(x, tree.RelationChain) for x in node.args):
                return _Precedence.LOGIC
            return _Precedence.TIMES if node.text in "·×⊗⊙∘" else _Precedence.SET
        if isinstance(node, tree.Fraction) and (node.text or not self.style.stacks):
            return _Precedence.SLASH
        if isinstance(node, tree.Radical) and not self.style.stacks:
            return _Precedence.CALL
        return _PRECEDENCES.get(type(node), _Precedence.ATOM)

    def _write_left_operand(self, node: Node, least: int) -> str:
        """Print as `write` does, but also in brackets if the node would swallow what follows it."""
        last = node
        while isinstance(last, tree.Juxtaposed | tree.Infix | tree.Signed):
            *_, last = last.args
        swallows = isinstance(last, _OPEN_ENDED) and self._precedence(node) >= least
        if isinstance(last, tree.Derivative) and last.text != "∇" and self.style.stacks:
            swallows = swallows and not _is_short(last.body)
        return self._parenthesize(self.write(node)) if swallows else self.write(node, least)

    def _leaf(self, node: Node) -> str:
        return self.style.leaf(node)

    def _marked(self, node: Node) -> str:
        (inner,) = node.args
        lettered = isinstance(inner, tree.Word) and inner.text.isascii() and inner.text.isalpha()
        apply_face = lettered and node.text in ("cal", "bb", "frak")
        return self.style.marked(node.text, inner.text if apply_face else self.write(inner), inner)

    def _script(self, node: Node) -> str:
        base, script = node.args
        stacked = isinstance(base, tree.Sup) and base.script.text != "′"
        stacked = stacked or (isinstance(base, tree.Sub) and isinstance(node, tree.Sub))
        tall = isinstance(base, tree.Fraction | tree.Radical)
        text = self.write(base, _Precedence.ABOVE_ALL if stacked or tall else _Precedence.CALL)
        if isinstance(node, tree.Sup) and script == tree.Sign(text="′"):
            return text + self.style.prime
        return text + self._optional_script("^" if isinstance(node, tree.Sup) else "_", script)

    def _optional_script(self, place: str, script: Node) -> str:
        return "" if isinstance(script, Empty) else self.style.script(place, self.write(script))

    def _terms(self, node: Node) -> str:
        first, *others = node.args
        text = self.write(first, _Precedence.SIGNED)
        for term in others:
            sign, operand = "+", term
            if isinstance(term, tree.Signed):
                sign, operand = term.text, term.operand
            text += f" {self.style.sign(sign)} {self.write(operand, _Precedence.SET)}"
        return text

    def _signed(self, node: Node) -> str:
        (operand,) = node.args
        return self.style.joined([self.style.sign(node.text), self.write(operand, _Precedence.SET)])

    def _juxtaposed(self, node: Node) -> str:
        *firsts, last = node.args
        parts = [
            *(self._write_left_operand(x, _Precedence.JUXTAPOSED) for x in firsts),
            self.write(last, _Precedence.JUXTAPOSED),
        ]
        text = parts[0]
        for before, factor, part in zip(node.args, node.args[1:], parts[1:], strict=False):
            if part[:1].isdigit() and not isinstance(before, tree.Letter | tree.Sign):
                text += f" {self.style.sign('·')} {part}"
            else:
                text = self.style.beside(text, part, _is_wordy(before) or _is_wordy(factor))
        return text

    def _infix(self, node: Node) -> str:
        *firsts, last = node.args
        least = self._precedence(node) + 1
        parts = [
            self._write_left_operand(x, least) if least > _Precedence.SUM else self.write(x)
            for x in firsts
        ]
        return f" {self.style.sign(node.text)} ".join([*parts, self.write(last, least)])

    def _postfix(self, node: Node) -> str:
        (operand,) = node.args
        least = _Precedence.ATOM if isinstance(operand, tree.Postfix) else _Precedence.CALL
        return self.write(operand, least) + self.style.sign(node.text)

    def _fraction(self, node: Node) -> str:
        top, bottom = node.args
        if self.style.stacks and not node.text:
            return self.style.command("frac", self.write(top), self.write(bottom))
        # N(N + 1) may be a product.
        is_product = isinstance(bottom, tree.Applied) and _holds_sum(bottom.bracket)
        below = self.write(bottom, _Precedence.ATOM if is_product else _Precedence.CALL)
        return f"{self._write_left_operand(top, _Precedence.JUXTAPOSED)}/{below}"

    def _root(self, node: Node) -> str:
        radicand, *degree = node.args
        plain = self.style.stacks or (
            self._precedence(radicand) == _Precedence.ATOM and _is_short(radicand)
        )
        text = self.write(radicand) if plain else self._parenthesize(self.write(radicand))
        return self.style.root(text, "".join(map(self.write, degree)))

    def _binomial(self, node: Node) -> str:
        return self.style.command("binom", *map(self.write, node.args))

    def _bracket(self, node: Node) -> str:
        (inner,) = node.args
        return self.style.bracket(node.text, self.write(inner))

    def _listed(self, node: Node) -> str:
        return f"{node.text} ".join(self.write(x, self._precedence(node) + 1) for x in node.args)

    def _given(self, node: Node) -> str:
        sign = ":" if node.text == ":" else f" {self.style.sign(node.text)} "
        return sign.join(map(self.write, node.args))

    def _chain(self, node: Node) -> str:
        parts = [
            self.write(x, _Precedence.SUM) if isinstance(x, tree.RelationChain) else self.write(x)
            for x in node.args
        ]
        return " ".join(parts).strip()

    def _applied(self, node: Node) -> str:
        name, bracket = node.args
        space = self.style.space if node.text else ""
        least = _Precedence.ATOM if isinstance(bracket, tree.Bracket) else _Precedence.ABOVE_ALL
        return self.write(name, _Precedence.CALL) + space + self.write(bracket, least)

    def _operation(self, node: Node) -> str:
        name, operand = node.args
        stacked = isinstance(operand, tree.Fraction) and not operand.text and self.style.stacks
        text = self.write(operand, _Precedence.SLASH if stacked else _Precedence.PREFIX)
        return f"{self.write(name)} {text}"

    def _limits(self, sign: str, below: Node, above: Node) -> str:
        return sign + self._optional_script("_", below) + self._optional_script("^", above)

    def _big(self, node: Node) -> str:
        below, above, body = node.args
        sign = self._limits(self.style.big(node.text), below, above)
        return f"{sign} {self.write(body, _Precedence.SLASH)}"

    def _integral(self, node: Node) -> str:
        below, above, variable, body = node.args
        sign = self._limits(self.style.sign("∫"), below, above)
        text = f"{sign} {self.write(body, _Precedence.SET)}"
        if isinstance(variable, Empty):
            return text
        return (
            text
            + self.style.space
            + self.style.joined(["d", self.write(variable, _Precedence.CALL)])
        )

    def _derivative(self, node: Node) -> str:
        body, *variables = node.args
        style, mark = self.style, self.style.sign(node.text)
        order = style.script("^", str(len(variables))) if len(variables) > 1 else ""
        if node.text == "∇":
            below = variables[0] if len(set(variables)) == 1 else tree.Juxtaposed(*variables)
            operator = mark + self._optional_script("_", below) + order
            return f"{operator} {self.write(body, _Precedence.PREFIX)}"
        bottom = " ".join(self._differential(mark, x, len([*run])) for x, run in groupby(variables))
        if _is_short(body):
            return style.quotient(style.joined([mark + order, self.write(body)]), bottom)
        return f"{style.quotient(mark + order, bottom)} {self.write(body, _Precedence.PREFIX)}"

    def _differential(self, mark: str, variable: Node, order: int) -> str:
        power = tree.Sup(variable, tree.Number(text=str(order))) if order > 1 else variable
        return self.style.joined([mark, self.write(power, _Precedence.CALL)])

    def _evaluated(self, node: Node) -> str:
        body, below, above = node.args
        return self._limits(
            self.style.bracket(".|", self.write(body, _Precedence.JUXTAPOSED)), below, above
        )

    def _table(self, node: Node) -> str:
        rows = [[self.write(cell) for cell in row.args] for row in node.args]
        return self.style.cases(rows) if isinstance(node, tree.Cases) else self.style.grid(rows)

    def _row(self, node: Node) -> str:
        return ", ".join(map(self.write, node.args))


def _holds_sum(bracket: Node) -> bool:
    inner, *_ = bracket.args
    return isinstance(inner, tree.Terms)


def _is_short(node: Node) -> bool:
    """Whether it is one name or bracket, perhaps with marks, subscripts or arguments."""
    while isinstance(node, tree.Applied | tree.Sub | tree.Marked):
        node, *_ = node.args  # the name, base or letter
    return not node.args or isinstance(node, tree.Bracket)


def _is_wordy(node: Node) -> bool:
    """Whether it needs a space to stand apart from the next factor."""
    while isinstance(node, tree.Applied | tree.Sub | tree.Sup | tree.Marked):
        node, *_ = node.args  # the name, base or letter
    return node.text != "·" and not isinstance(
        node, tree.Letter | tree.Number | tree.Bracket | tree.Postfix
    )


_LEAVES = Empty, tree.Opaque, tree.Computed, tree.Number, tree.Letter, tree.Word, tree.Name
_METHODS: dict[type[Node], Callable[[_Printer, Node], str]] = {
    **dict.fromkeys([*_LEAVES, tree.Sign], _Printer._leaf),
    tree.Marked: _Printer._marked,
    tree.Sub: _Printer._script,
    tree.Sup: _Printer._script,
    tree.Terms: _Printer._terms,
    tree.Signed: _Printer._signed,
    tree.Juxtaposed: _Printer._juxtaposed,
    tree.Infix: _Printer._infix,
    tree.Postfix: _Printer._postfix,
    tree.Fraction: _Printer._fraction,
    tree.Radical: _Printer._root,
    tree.Binomial: _Printer._binomial,
    tree.Bracket: _Printer._bracket,
    tree.Listed: _Printer._listed,
    tree.Given: _Printer._given,
    tree.RelationChain: _Printer._chain,
    tree.Applied: _Printer._applied,
    tree.Operation: _Printer._operation,
    tree.Big: _Printer._big,
    tree.Integral: _Printer._integral,
    tree.Derivative: _Printer._derivative,
    tree.Evaluated: _Printer._evaluated,
    tree.Cases: _Printer._table,
    tree.Grid: _Printer._table,
    tree.GridRow: _Printer._row,
}
