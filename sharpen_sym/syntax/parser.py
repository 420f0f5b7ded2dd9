r"""The top of the parser: from a formula's tokens to a syntax tree for each of its clauses.

`statements`, in the second half of the file, is the entry point. It scans the tokens into *lexemes*
(letters, numbers, signs and constructs such as fractions), and splits those into *clauses*:
`y = 2x \text{ for } x > 0` has two.

`Parser` makes the tree of one clause. It splits the lexemes at the sign that binds least, and
parses each piece in the same way. So the content of `P(A | x > 0, y)` is split at the bar, then at
the comma, and then at >. A piece with no such sign is a sum, and goes to `operands` and `terms`.
Add a separator to `_SEPARATORS`. What cannot be read becomes an `Opaque` node.
"""

import re
from bisect import bisect_left
from dataclasses import dataclass
from functools import lru_cache

from sharpen_sym.syntax import spellings as tex
from sharpen_sym.syntax.brackets import pair_brackets
from sharpen_sym.syntax.clauses import RawClause, clauses
from sharpen_sym.syntax.latex_lexer import scan_formula
from sharpen_sym.syntax.lexemes import MAX_DEPTH, MAX_TOKENS, TOO_DEEP, Form, Lexemes, Tape, sign_at
from sharpen_sym.syntax.operands import read_operands
from sharpen_sym.syntax.primaries import BaseParser, parse_primary
from sharpen_sym.syntax.source import Math
from sharpen_sym.syntax.spellings import ROW
from sharpen_sym.syntax.terms import TermParser
from sharpen_sym.syntax.tree import Empty, Given, Infix, Listed, Node, RelationChain, Sign

# The sign, and the class and text of its node, from the loosest to the tightest.
_SEPARATORS: list[tuple[str, type[Node], str]] = [
    (tex.PARALLEL, Given, "‖"),
    (tex.GIVEN, Given, "|"),
    (":", Given, ":"),
    (";", Listed, ";"),
    (",", Listed, ","),
    ("or", Infix, "∨"),
    ("and", Infix, "∧"),
]
_LOOSER_THAN_SUM = tex.RELATIONS | tex.LAYOUT | {sign for sign, _, _ in _SEPARATORS} | {"mod"}
_PLAIN = (Form.LETTER, Form.NUMBER, Form.NAME)
_LOGIC = frozenset("∩∪∧∨")
_COMPARISONS = frozenset("=≠<≤>≥∈∉")
# Comparisons with the same logical sign between each two. It matches an `_outline`.
_EVENTS = re.compile(r"=+([∩∪∧∨])=+(?:\1=+)*")
# Signs that may be a whole expression, as in `x^+` and `f(.)`.
_ALONE = tex.OPERATORS | tex.RELATIONS | {"′", "."}


class Parser(BaseParser):
    """The parser of one formula. `BaseParser` describes its public methods."""

    def group(self, lexemes: Lexemes, at: int, *, in_script: bool = False) -> Node:
        if len(lexemes) > 1:
            lexemes = pair_brackets(lexemes, in_script=in_script)
        return self.content(lexemes, at)

    def content(self, lexemes: Lexemes, at: int) -> Node:
        if not lexemes:
            return Empty(span=(at, at))
        if len(lexemes) == 1 and lexemes[0].form in _PLAIN:
            return parse_primary(lexemes[0], self)
        if self.depth > MAX_DEPTH:
            return self.opaque(lexemes[0].start, lexemes[-1].end, TOO_DEEP)
        self.depth += 1
        signs = {x.text if x.form is Form.TEXT else x.sign for x in lexemes}
        if signs.isdisjoint(_LOOSER_THAN_SUM):
            node = self._parse_sum(lexemes)
        else:
            node = self._split_at_loosest(_without_layout(lexemes), signs, at)
        self.depth -= 1
        return node

    def clause(self, lexemes: Lexemes) -> Node:
        """Outside any bracket, relations bind least: `a, b > 0` and `x | y ~ N(0, 1)`."""
        lexemes = _without_layout(lexemes)
        relations = [k for k, lexeme in enumerate(lexemes) if lexeme.sign in tex.RELATIONS]
        signs = [lexeme.sign for lexeme in lexemes]
        if "~" in signs and tex.GIVEN in signs:
            # In `x | y = 1 ~ N(0, 1)`, a relation between the two belongs to the condition.
            bar, tilde = signs.index(tex.GIVEN), signs.index("~")
            relations = [k for k in relations if not bar <= k < tilde]
        if len(lexemes) == 1 or not relations:
            return self.content(lexemes, 0)
        return self._parse_chain(lexemes, relations)

    def whole(self, lexemes: Lexemes) -> Node:
        """Parse a formula that stands alone. It may join conditions: `x > 0, y > 0 or z = 1`."""
        signs = [x.text if x.form is Form.TEXT else x.sign for x in lexemes]
        relations = [k for k, sign in enumerate(signs) if sign in tex.RELATIONS]
        between = set(signs[relations[0] : relations[-1]]) if relations else set()
        is_joined = not {"and", "or"}.isdisjoint(signs) or not between.isdisjoint(",;∩∪∧∨")
        if is_joined and tex.GIVEN not in signs:
            return self.content(lexemes, 0)
        return self.clause(lexemes)

    def _split_at_loosest(self, lexemes: Lexemes, signs: set[str], at: int) -> Node:
        if len(lexemes) < 2:
            return self._parse_sum(lexemes) if lexemes else Empty(span=(at, at))
        for separator, kind, text in _SEPARATORS:
            if separator in signs:
                return self._split_at_separator(lexemes, separator, kind, text)
        if relations := [k for k, lexeme in enumerate(lexemes) if lexeme.sign in tex.RELATIONS]:
            # X = x ∩ Y = y is two events.
            if events := _EVENTS.fullmatch(_outline(lexemes)):
                return self._split_at_separator(lexemes, events[1], Infix, events[1])
            return self._parse_chain(lexemes, relations)
        if "mod" in signs:
            return self._split_at_separator(lexemes, "mod", Infix, "mod")
        return self._parse_sum(lexemes)

    def _split_at_separator(
        self, lexemes: Lexemes, separator: str, kind: type[Node], text: str
    ) -> Node:
        span = lexemes[0].start, lexemes[-1].end
        if separator == ",":
            lexemes = _add_commas_at_dots(lexemes)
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
        return kind(*items, text=text, span=span) if len(items) > 1 else items[0]

    def _parse_chain(self, lexemes: Lexemes, relations: list[int]) -> Node:
        parts = [self.content(lexemes[: relations[0]], lexemes[0].start)]
        for position, end in zip(relations, [*relations[1:], len(lexemes)], strict=True):
            sign = lexemes[position]
            parts.append(Sign(text=sign.sign, span=(sign.start, sign.end)))
            parts.append(self.content(lexemes[position + 1 : end], sign.end))
        return RelationChain(*parts, span=(lexemes[0].start, lexemes[-1].end))

    def _parse_sum(self, lexemes: Lexemes) -> Node:
        first, span = lexemes[0], (lexemes[0].start, lexemes[-1].end)
        if len(lexemes) == 1 and first.sign in _ALONE:
            return Sign(text="·" if first.sign == "." else first.sign, span=span)
        for lexeme in lexemes:
            if lexeme.form is Form.UNMATCHED:
                unmatched = next((x for x in lexemes if x.text == TOO_DEEP), lexeme)
                return self.opaque(*span, unmatched.text, unmatched.start)
            if lexeme.form is Form.TEXT and len(lexemes) > 1 and lexeme.is_connective:
                return self.opaque(*span, "words are not read inside a formula", lexeme.start)
        found = read_operands(lexemes, self)
        if len(found) == 1 and found[0].is_value:
            return found[0].node
        return TermParser(found, self).parse()


def _outline(lexemes: Lexemes) -> str:
    """Return the logical signs and comparisons in order, with "=" for each comparison."""
    outline = ""
    for lexeme in lexemes:
        if lexeme.sign in _LOGIC:
            outline += lexeme.sign
        elif lexeme.sign in _COMPARISONS:
            outline += "="
    return outline


def _without_layout(lexemes: Lexemes) -> Lexemes:
    """Drop rows, cells and wide spaces, and a sign at a row's end that the next row repeats."""
    kept: Lexemes = []
    new_row = apart = False
    for lexeme in lexemes:
        if lexeme.sign in tex.LAYOUT:
            new_row = new_row or lexeme.sign == tex.ROW
            apart = True
            continue
        if new_row and kept:
            pair = {kept[-1].sign, lexeme.sign}
            repeated = len(pair) == 1 and pair <= tex.OPERATORS | tex.RELATIONS
            if repeated or pair <= {"·", "×", "*"}:
                kept.pop()
        lexeme.spaced = lexeme.spaced or apart
        kept.append(lexeme)
        new_row = apart = False
    return kept


def _add_commas_at_dots(lexemes: Lexemes) -> Lexemes:
    r"""Add the comma that is left out beside the dots of `1, 2, \ldots n`."""
    found: Lexemes = []
    for position, lexeme in enumerate(lexemes):
        found.append(lexeme)
        if lexeme.sign == "…" and 0 < position < len(lexemes) - 1:
            before, after = lexemes[position - 1].sign, lexemes[position + 1].sign
            if {before, after} == {",", ""}:  # A comma on one side, and no sign on the other.
                place = len(found) - 1 if after == "," else len(found)
                found.insert(place, sign_at(",", lexeme.start, lexeme.start))
    return found


# The entry point.

MAX_HEIGHT = 100  # of a tree


@dataclass(frozen=True)
class Clause:
    """One clause of a formula: a chain of relations, or a lone expression."""

    tree: Node
    lead: str = ""  # the words or the sign that bring it in, such as "for all", "where" or "⇒"
    remarks: str = ""  # words beside it or above its signs, with their `\eqref{name}`
    labels: tuple[str, ...] = ()  # from `\label` and `\tag` on its rows


def statements(math: Math) -> list[Clause]:
    """Return the clauses of a formula, in the order in which they start. This never raises."""
    texts = tuple(token.text for token in math.tokens)
    return list(_parse(texts, one_statement=math.environment == "multline"))


@lru_cache(maxsize=10_000)  # A paper repeats its short formulas hundreds of times.
def _parse(texts: tuple[str, ...], *, one_statement: bool) -> list[Clause]:
    tape = Tape(list(texts))
    grammar = Parser(tape)
    if len(tape.texts) > MAX_TOKENS:
        return [Clause(grammar.opaque(0, len(tape.texts)))]
    lexemes = pair_brackets(scan_formula(tape))
    breaks = [] if one_statement else [x.start for x in lexemes if x.sign == ROW]
    labels: dict[int, list[str]] = {}  # by row
    for position, name in sorted(tape.labels):
        labels.setdefault(bisect_left(breaks, position), []).append(name)
    raw_clauses = clauses(lexemes, one_statement=one_statement)
    trees = finish_trees([grammar.clause(raw.lexemes) for raw in raw_clauses], grammar)
    return [
        Clause(tree, each.lead, " ".join(each.remarks), _labels(each, breaks, labels))
        for tree, each in zip(trees, raw_clauses, strict=True)
    ]


def _labels(raw: RawClause, breaks: list[int], labels: dict[int, list[str]]) -> tuple[str, ...]:
    """Return the labels of the rows that the clause covers."""
    if not labels:
        return ()
    rows = {bisect_left(breaks, x.start) for x in raw.lexemes if x.sign != ROW}
    return tuple(name for row in sorted(rows) for name in labels.get(row, ()))


def finish_trees(trees: list[Node], grammar: Parser) -> list[Node]:
    """Finish newly parsed trees: limit their height, and widen their spans over dropped braces."""
    if len(grammar.tape.texts) > MAX_HEIGHT:
        trees = [_limit_height(tree, grammar) for tree in trees]
    if grammar.tape.wrappers:
        _widen_spans(trees, grammar.tape)
    return trees


def _limit_height(tree: Node, grammar: Parser) -> Node:
    """Make a tree opaque if it is too tall, so that other code may recurse on it.

    The limit on nesting is not enough, as `a/b/c/…` is tall without any bracket.
    """
    level = [tree]
    for _ in range(MAX_HEIGHT):
        level = [child for node in level for child in node.args]
        if not level:
            return tree
    if isinstance(tree, RelationChain):
        return tree.having(*(_limit_height(side, grammar) for side in tree.args))
    return grammar.opaque(*tree.span, TOO_DEEP)


def _widen_spans(trees: list[Node], tape: Tape) -> None:
    """Widen a span that crosses a dropped brace to include its partner: `{a}b`, and not `a}b`."""
    starts: dict[int, list[tuple[int, int]]] = {}
    ends: dict[int, list[tuple[int, int]]] = {}
    for outer_start, start, end, outer_end in tape.wrappers:
        starts.setdefault(start, []).append((end, outer_start))
        ends.setdefault(end, []).append((start, outer_end))
    for tree in trees:
        for node in tree.walk():
            start, end = node.span
            if start in starts or end in ends:
                # Safe to mutate: the nodes are not shared yet, and equality ignores spans.
                node.span = (
                    min([start, *(outer for stop, outer in starts.get(start, ()) if stop < end)]),
                    max([end, *(outer for first, outer in ends.get(end, ()) if first > start)]),
                )
