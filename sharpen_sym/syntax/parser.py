"""The loosest bonds of a formula: "given", lists and chains of relations."""

import re

from sharpen_sym.syntax import spellings as tex
from sharpen_sym.syntax.brackets import fenced
from sharpen_sym.syntax.lexemes import DEEPEST, TOO_DEEP, Form, Lexemes, sign_at
from sharpen_sym.syntax.operands import operands
from sharpen_sym.syntax.parser_state import TreeReader
from sharpen_sym.syntax.primaries import primary
from sharpen_sym.syntax.terms import Reach
from sharpen_sym.syntax.tree import Empty, Given, Infix, Listed, Node, RelationChain, Sign

# From the loosest to the tightest.
_SEPARATORS: list[tuple[str, type[Node], str]] = [
    (tex.AGAINST, Given, "‖"),
    (tex.GIVEN, Given, "|"),
    (":", Given, ":"),
    (";", Listed, ";"),
    (",", Listed, ","),
    ("or", Infix, "∨"),
    ("and", Infix, "∧"),
]
_LOOSE = tex.RELATIONS | tex.LAYOUT | {sign for sign, _, _ in _SEPARATORS} | {"mod"}
_PLAIN = (Form.LETTER, Form.NUMBER)
_LOGIC = frozenset("∩∪∧∨")
_COMPARISONS = frozenset("=≠<≤>≥∈∉")
_EVENTS = re.compile(r"=+([∩∪∧∨])=+(?:\1=+)*")
_ALONE = tex.OPERATORS | tex.RELATIONS | {"′", "."}


class Grammar(TreeReader):
    def group(self, lexemes: Lexemes, at: int, *, in_script: bool = False) -> Node:
        if len(lexemes) > 1:
            lexemes = fenced(lexemes, in_script=in_script)
        return self.content(lexemes, at)

    def content(self, lexemes: Lexemes, at: int) -> Node:
        if not lexemes:
            return Empty(span=(at, at))
        if len(lexemes) == 1 and lexemes[0].form in _PLAIN:
            return primary(lexemes[0], self)
        if self.depth > DEEPEST:
            return self.opaque(lexemes[0].start, lexemes[-1].end, TOO_DEEP)
        self.depth += 1
        signs = {x.text if x.form is Form.TEXT else x.sign for x in lexemes}
        if signs.isdisjoint(_LOOSE):
            node = self._sum(lexemes)
        else:
            node = self._separated(_without_layout(lexemes), signs, at)
        self.depth -= 1
        return node

    def clause(self, lexemes: Lexemes) -> Node:
        """Outside any bracket, relations bind least: `a, b > 0` and `x | y ~ N(0, 1)`."""
        lexemes = _without_layout(lexemes)
        links = [k for k, lexeme in enumerate(lexemes) if lexeme.sign in tex.RELATIONS]
        signs = [lexeme.sign for lexeme in lexemes]
        if "~" in signs and tex.GIVEN in signs[: (law := signs.index("~"))]:
            links = [k for k in links if k >= law or k < signs.index(tex.GIVEN)]
        if len(lexemes) == 1 or not links:
            return self.content(lexemes, 0)
        return self._chain(lexemes, links)

    def _separated(self, lexemes: Lexemes, signs: set[str], at: int) -> Node:
        if len(lexemes) < 2:
            return self._sum(lexemes) if lexemes else Empty(span=(at, at))
        for separator, kind, text in _SEPARATORS:
            if separator in signs:
                return self._joined(lexemes, separator, kind, text)
        if links := [k for k, lexeme in enumerate(lexemes) if lexeme.sign in tex.RELATIONS]:
            # X = x ∩ Y = y is two events.
            order = "".join(
                x.sign if x.sign in _LOGIC else "=" * (x.sign in _COMPARISONS) for x in lexemes
            )
            if events := _EVENTS.fullmatch(order):
                return self._joined(lexemes, events[1], Infix, events[1])
            return self._chain(lexemes, links)
        if "mod" in signs:
            return self._joined(lexemes, "mod", Infix, "mod")
        return self._sum(lexemes)

    def _joined(self, lexemes: Lexemes, separator: str, kind: type[Node], text: str) -> Node:
        span = lexemes[0].start, lexemes[-1].end
        if separator == ",":
            lexemes = _with_commas_at_dots(lexemes)
        cuts = [
            k
            for k, lexeme in enumerate(lexemes)
            if lexeme.text == separator and lexeme.form in (Form.SIGN, Form.TEXT)
        ]
        if kind is Given:
            cuts = cuts[:1]
        items = [
            self.content(lexemes[before + 1 : after], lexemes[max(before, 0)].end)
            for before, after in zip([-1, *cuts], [*cuts, len(lexemes)], strict=True)
        ]
        if kind is Listed and isinstance(items[-1], Empty):
            items.pop()
        if text != ";" and any(isinstance(item, Empty) for item in items):
            return self.opaque(*span)
        return kind(*items, text=text, span=span) if items[1:] else items[0]

    def _chain(self, lexemes: Lexemes, links: list[int]) -> Node:
        parts = [self.content(lexemes[: links[0]], lexemes[0].start)]
        for link, end in zip(links, [*links[1:], len(lexemes)], strict=True):
            sign = lexemes[link]
            parts.append(Sign(text=sign.sign, span=(sign.start, sign.end)))
            parts.append(self.content(lexemes[link + 1 : end], sign.end))
        return RelationChain(*parts, span=(lexemes[0].start, lexemes[-1].end))

    def _sum(self, lexemes: Lexemes) -> Node:
        first, span = lexemes[0], (lexemes[0].start, lexemes[-1].end)
        if len(lexemes) == 1 and first.sign in _ALONE:
            return Sign(text="·" if first.sign == "." else first.sign, span=span)
        for lexeme in lexemes:
            if lexeme.form is Form.STRAY:
                stray = next((x for x in lexemes if x.text == TOO_DEEP), lexeme)
                return self.opaque(*span, stray.text, stray.start)
            if lexeme.form is Form.TEXT and len(lexemes) > 1 and lexeme.is_connective:
                return self.opaque(*span, "words are not read inside a formula", lexeme.start)
        found = operands(lexemes, self)
        if len(found) == 1 and found[0].is_value:
            return found[0].node
        return Reach(found, self).whole()


def _without_layout(lexemes: Lexemes) -> Lexemes:
    """A sign that ends a row may be repeated on the next."""
    kept: Lexemes = []
    broken = apart = False
    for lexeme in lexemes:
        if lexeme.sign in tex.LAYOUT:
            broken, apart = broken or lexeme.sign == tex.ROW, True
            continue
        pair = {kept[-1].sign, lexeme.sign} if broken and kept else {""}
        repeated = len(pair) == 1 and pair <= tex.OPERATORS | tex.RELATIONS
        if repeated or pair <= {"·", "×", "*"}:
            kept.pop()
        lexeme.spaced = lexeme.spaced or apart
        kept.append(lexeme)
        broken = apart = False
    return kept


def _with_commas_at_dots(lexemes: Lexemes) -> Lexemes:
    r"""In `1, 2, \ldots n` a comma is left out."""
    found: Lexemes = []
    for position, lexeme in enumerate(lexemes):
        found.append(lexeme)
        if lexeme.sign == "…" and 0 < position < len(lexemes) - 1:
            before, after = lexemes[position - 1].sign, lexemes[position + 1].sign
            if {before, after} == {",", ""}:
                place = len(found) - (after == ",")
                found.insert(place, sign_at(",", lexeme.start, lexeme.start))
    return found
