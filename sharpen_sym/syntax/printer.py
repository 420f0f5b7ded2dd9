"""A tree in the author's notation: as one line of Unicode, or as LaTeX.

Brackets are added wherever a tree would otherwise read as another.
"""

from collections.abc import Callable
from enum import IntEnum
from itertools import groupby

from sharpen_sym.syntax import tree
from sharpen_sym.syntax.styles import LATEX, UNICODE, Spelling
from sharpen_sym.syntax.tree import Empty, Node


def as_written(node: Node) -> str:
    return _Speller(UNICODE).spell(node)


def as_latex(node: Node) -> str:
    """With none but our own commands: the text of a `Word` or an `Opaque` stays text."""
    return _Speller(LATEX).spell(node)


class _Bond(IntEnum):
    """How tightly a node holds together."""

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
    ROW = 10
    PREFIX = 11
    CALL = 12
    ATOM = 13


_BONDS: dict[type[Node], _Bond] = {
    tree.Given: _Bond.GIVEN,
    tree.RelationChain: _Bond.CHAIN,
    tree.Terms: _Bond.SUM,
    tree.Signed: _Bond.SIGNED,
    tree.Evaluated: _Bond.SLASH,
    tree.Juxtaposed: _Bond.ROW,
    tree.Operation: _Bond.PREFIX,
    tree.Big: _Bond.PREFIX,
    tree.Integral: _Bond.PREFIX,
    tree.Derivative: _Bond.PREFIX,
    tree.Applied: _Bond.CALL,
    tree.Postfix: _Bond.CALL,
}
_OPEN_ENDED = (tree.Operation, tree.Big, tree.Derivative)


class _Speller:
    def __init__(self, style: Spelling) -> None:
        self.style = style

    def spell(self, node: Node, least: int = _Bond.GIVEN) -> str:
        text = _SPELLERS[type(node)](self, node)
        return self._enclosed(text) if self._bond(node) < least else text

    def _enclosed(self, text: str) -> str:
        return self.style.bracket("()", text)

    def _bond(self, node: Node) -> int:
        if isinstance(node, tree.Listed):
            return _Bond.LIST if node.text == "," else _Bond.SEMICOLON
        if isinstance(node, tree.Infix):
            if node.text == "mod" or any(isinstance(x, tree.RelationChain) for x in node.args):
                return _Bond.LOGIC if node.text != "mod" else _Bond.CHAIN
            return _Bond.TIMES if node.text in "·×⊗⊙∘" else _Bond.SET
        if isinstance(node, tree.Fraction) and (node.text or not self.style.stacks):
            return _Bond.SLASH
        if isinstance(node, tree.Radical) and not self.style.stacks:
            return _Bond.CALL
        return _BONDS.get(type(node), _Bond.ATOM)

    def _closed(self, node: Node, least: int) -> str:
        """For a place with more to follow, which an operator at the node's end would swallow."""
        last = node
        while isinstance(last, tree.Juxtaposed | tree.Infix | tree.Signed):
            last = last.args[-1]
        swallows = isinstance(last, _OPEN_ENDED) and self._bond(node) >= least
        if isinstance(last, tree.Derivative) and last.text != "∇" and self.style.stacks:
            swallows = swallows and not _is_short(last.args[0])
        return self._enclosed(self.spell(node)) if swallows else self.spell(node, least)

    def _leaf(self, node: Node) -> str:
        return self.style.leaf(node)

    def _marked(self, node: Node) -> str:
        (inner,) = node.args
        lettered = isinstance(inner, tree.Word) and inner.text.isascii() and inner.text.isalpha()
        in_face = lettered and node.text in ("cal", "bb", "frak")
        return self.style.marked(node.text, inner.text if in_face else self.spell(inner), inner)

    def _script(self, node: Node) -> str:
        base, script = node.args
        stacked = isinstance(base, tree.Sup) and base.args[1].text != "′"
        stacked = stacked or (isinstance(base, tree.Sub) and isinstance(node, tree.Sub))
        tall = isinstance(base, tree.Fraction | tree.Radical)
        text = self.spell(base, _Bond.ATOM + 1 if stacked or tall else _Bond.CALL)
        if isinstance(node, tree.Sup) and script == tree.Sign(text="′"):
            return text + self.style.prime
        return text + self._attached("^" if isinstance(node, tree.Sup) else "_", script)

    def _attached(self, place: str, script: Node) -> str:
        return "" if isinstance(script, Empty) else self.style.script(place, self.spell(script))

    def _terms(self, node: Node) -> str:
        text = self.spell(node.args[0], _Bond.SIGNED)
        for term in node.args[1:]:
            sign, size = (term.text, term.args[0]) if isinstance(term, tree.Signed) else ("+", term)
            text += f" {self.style.sign(sign)} {self.spell(size, _Bond.SET)}"
        return text

    def _signed(self, node: Node) -> str:
        return self.style.joined([self.style.sign(node.text), self.spell(node.args[0], _Bond.SET)])

    def _juxtaposed(self, node: Node) -> str:
        *firsts, last = node.args
        parts = [*(self._closed(x, _Bond.ROW) for x in firsts), self.spell(last, _Bond.ROW)]
        text = parts[0]
        for before, factor, part in zip(node.args, node.args[1:], parts[1:], strict=False):
            if part[:1].isdigit() and not isinstance(before, tree.Letter | tree.Sign):
                text += f" {self.style.sign('·')} {part}"
            else:
                text = self.style.beside(text, part, _is_wordy(before) or _is_wordy(factor))
        return text

    def _infix(self, node: Node) -> str:
        *firsts, last = node.args
        least = self._bond(node) + 1
        parts = [self._closed(x, least) if least > _Bond.SUM else self.spell(x) for x in firsts]
        return f" {self.style.sign(node.text)} ".join([*parts, self.spell(last, least)])

    def _postfix(self, node: Node) -> str:
        (operand,) = node.args
        least = _Bond.ATOM if isinstance(operand, tree.Postfix) else _Bond.CALL
        return self.spell(operand, least) + self.style.sign(node.text)

    def _fraction(self, node: Node) -> str:
        top, bottom = node.args
        if self.style.stacks and not node.text:
            return self.style.command("frac", self.spell(top), self.spell(bottom))
        # N(N + 1) may be a product.
        is_product = isinstance(bottom, tree.Applied) and type(bottom.args[1].args[0]) is tree.Terms
        below = self.spell(bottom, _Bond.ATOM if is_product else _Bond.CALL)
        return f"{self._closed(top, _Bond.ROW)}/{below}"

    def _root(self, node: Node) -> str:
        radicand, *degree = node.args
        plain = self.style.stacks or (self._bond(radicand) == _Bond.ATOM and _is_short(radicand))
        text = self.spell(radicand) if plain else self._enclosed(self.spell(radicand))
        return self.style.root(text, "".join(map(self.spell, degree)))

    def _binomial(self, node: Node) -> str:
        return self.style.command("binom", *map(self.spell, node.args))

    def _bracket(self, node: Node) -> str:
        return self.style.bracket(node.text, self.spell(node.args[0]))

    def _listed(self, node: Node) -> str:
        return f"{node.text} ".join(self.spell(x, self._bond(node) + 1) for x in node.args)

    def _given(self, node: Node) -> str:
        sign = ":" if node.text == ":" else f" {self.style.sign(node.text)} "
        return sign.join(map(self.spell, node.args))

    def _chain(self, node: Node) -> str:
        parts = [self.spell(x, isinstance(x, tree.RelationChain) * _Bond.SUM) for x in node.args]
        return " ".join(parts).strip()

    def _applied(self, node: Node) -> str:
        name, bracket = self.spell(node.args[0], _Bond.CALL), node.args[1]
        text = self.spell(bracket, _Bond.ATOM + (not isinstance(bracket, tree.Bracket)))
        return name + self.style.space * bool(node.text) + text

    def _operation(self, node: Node) -> str:
        name, operand = node.args
        stacked = isinstance(operand, tree.Fraction) and not operand.text and self.style.stacks
        text = self.spell(operand, _Bond.SLASH if stacked else _Bond.PREFIX)
        return f"{self.spell(name)} {text}"

    def _limits(self, sign: str, below: Node, above: Node) -> str:
        return sign + self._attached("_", below) + self._attached("^", above)

    def _big(self, node: Node) -> str:
        below, above, body = node.args
        sign = self._limits(self.style.big(node.text), below, above)
        return f"{sign} {self.spell(body, _Bond.SLASH)}"

    def _integral(self, node: Node) -> str:
        below, above, variable, body = node.args
        text = f"{self._limits(self.style.sign('∫'), below, above)} {self.spell(body, _Bond.SET)}"
        if isinstance(variable, Empty):
            return text
        return text + self.style.space + self.style.joined(["d", self.spell(variable, _Bond.CALL)])

    def _derivative(self, node: Node) -> str:
        body, *variables = node.args
        style, mark = self.style, self.style.sign(node.text)
        order = style.script("^", str(len(variables))) if variables[1:] else ""
        if node.text == "∇":
            below = variables[0] if len(set(variables)) == 1 else tree.Juxtaposed(*variables)
            return f"{mark}{self._attached('_', below)}{order} {self.spell(body, _Bond.PREFIX)}"
        bottom = " ".join(self._differential(mark, x, len([*run])) for x, run in groupby(variables))
        if _is_short(body):
            return style.quotient(style.joined([mark + order, self.spell(body)]), bottom)
        return f"{style.quotient(mark + order, bottom)} {self.spell(body, _Bond.PREFIX)}"

    def _differential(self, mark: str, variable: Node, order: int) -> str:
        power = tree.Sup(variable, tree.Number(text=str(order))) if order > 1 else variable
        return self.style.joined([mark, self.spell(power, _Bond.CALL)])

    def _evaluated(self, node: Node) -> str:
        body, below, above = node.args
        return self._limits(self.style.bracket(".|", self.spell(body, _Bond.ROW)), below, above)

    def _table(self, node: Node) -> str:
        rows = [[self.spell(cell) for cell in row.args] for row in node.args]
        return self.style.cases(rows) if isinstance(node, tree.Cases) else self.style.grid(rows)

    def _row(self, node: Node) -> str:
        return ", ".join(map(self.spell, node.args))


def _is_short(node: Node) -> bool:
    while isinstance(node, tree.Applied | tree.Sub | tree.Marked):
        node = node.args[0]
    return not node.args or isinstance(node, tree.Bracket)


def _is_wordy(node: Node) -> bool:
    """Whether it needs a space to stand apart from the next factor."""
    while isinstance(node, tree.Applied | tree.Sub | tree.Sup | tree.Marked):
        node = node.args[0]
    return node.text != "·" and not isinstance(
        node, tree.Letter | tree.Number | tree.Bracket | tree.Postfix
    )


_LEAVES = Empty, tree.Opaque, tree.Computed, tree.Number, tree.Letter, tree.Word
_SPELLERS: dict[type[Node], Callable[[_Speller, Node], str]] = {
    **dict.fromkeys([*_LEAVES, tree.Sign], _Speller._leaf),
    tree.Marked: _Speller._marked,
    tree.Sub: _Speller._script,
    tree.Sup: _Speller._script,
    tree.Terms: _Speller._terms,
    tree.Signed: _Speller._signed,
    tree.Juxtaposed: _Speller._juxtaposed,
    tree.Infix: _Speller._infix,
    tree.Postfix: _Speller._postfix,
    tree.Fraction: _Speller._fraction,
    tree.Radical: _Speller._root,
    tree.Binomial: _Speller._binomial,
    tree.Bracket: _Speller._bracket,
    tree.Listed: _Speller._listed,
    tree.Given: _Speller._given,
    tree.RelationChain: _Speller._chain,
    tree.Applied: _Speller._applied,
    tree.Operation: _Speller._operation,
    tree.Big: _Speller._big,
    tree.Integral: _Speller._integral,
    tree.Derivative: _Speller._derivative,
    tree.Evaluated: _Speller._evaluated,
    tree.Cases: _Speller._table,
    tree.Grid: _Speller._table,
    tree.GridRow: _Speller._row,
}
