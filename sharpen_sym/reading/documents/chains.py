"""Split a formula into chains of steps, across its rows, commas and words."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import takewhile

from sharpen_sym.reading.latex.tokens import Kind, Token, argument_at, tokenize
from sharpen_sym.reading.latex.vocabulary import BRACKETS, CLOSERS, CONNECTIVES, RELATION_SIGNS

LINKS = RELATION_SIGNS | {":=", "=:", "≡", "~", "∈", "→"}
LINKS |= {
    "\\" + name
    for name in "ll gg lesssim gtrsim asymp subset subseteq supset supseteq mapsto leftarrow gets "  # noqa: SIM905
    "notin succeq preceq succ prec xrightarrow lessapprox gtrapprox".split()
}
_OPERATORS = frozenset(["+", "-", "*", "/", r"\pm"])
_LAYOUT = frozenset(["&", "\\\\", r"\quad"])
_PUNCTUATION = frozenset([",", ";", "."])
_CONDITION = re.compile(r"(?:for|if|when|where|with|since|because|by|as|using)\b|[(\[]")
_TEXT = re.compile(r"\\(?:text[a-z]*|mbox)\b")
_REMARK = re.compile(r"[(\[]|(?:" + "|".join(CONNECTIVES) + r"|using|such|s\.t|i\.e|i\.i|ind)\b")


@dataclass
class Clause:
    """The tokens of one statement: a chain of relations, or a lone expression."""

    lead: str = ""  # the word or sign that brings it in, such as "for" or "⇒"
    sides: list[list[Token]] = field(default_factory=lambda: [[]])
    links: list[Token] = field(default_factory=list)
    starts_row: bool = False

    @property
    def expects_more(self) -> bool:
        last = self.sides[-1]
        return not last or last[-1].text in _OPERATORS


def split(text: str, *, one_statement: bool = False) -> list[Clause]:
    """`one_statement` says that a new row never starts a new statement, as in `multline`."""
    units = list(_without_reasons(_units(tokenize(text)), text))
    clauses = [Clause()]
    for position, unit in enumerate(units):
        token, clause = unit[0], clauses[-1]
        if token.text in LINKS:
            new_row = any(
                t.text == "\\\\" for t in takewhile(_is_layout, reversed(clause.sides[-1]))
            )
            if clauses[1:] and (
                not (clause.links or clause.sides[0]) or (new_row and not _is_main(clause))
            ):
                # The chain goes on after a remark, a condition or a comma.
                clause = next((c for c in reversed(clauses) if _is_main(c) and c.links), clause)
                clauses = [other for other in clauses if other is not clause] + [clause]
            clause.links.append(token)
            clause.sides.append([])
        elif _separates(clause, units, position, one_statement):
            if clause.sides[0] or clause.links:
                clauses.append(Clause(clause.lead if token.text in (",", "and") else ""))
            if token.kind is Kind.PROSE or token.text in ("⇒", ":"):
                clauses[-1].lead = clauses[-1].lead if token.text == "and" else token.text
            if token.text == "\\\\":
                clauses[-1].lead, clauses[-1].starts_row = "", True
        elif token.text not in _LAYOUT or clause.sides[-1]:
            clause.sides[-1] += unit
    for clause in clauses:
        for side in clause.sides:
            while side and side[-1].text in _LAYOUT | _PUNCTUATION:
                side.pop()
    return [clause for clause in clauses if any(clause.sides)]


def _is_layout(token: Token) -> bool:
    return token.text in _LAYOUT


def _is_main(clause: Clause) -> bool:
    """Unless it is a condition at the end of a row."""
    return clause.starts_row or not _CONDITION.match(clause.lead)


def _units(tokens: list[Token]) -> list[list[Token]]:
    """The outermost tokens, each bracket with all that it holds."""
    units: list[list[Token]] = []
    depth = 0
    for position, token in enumerate(tokens):
        after = [t.text for t in tokens[position + 1 : position + 3]]
        # An unclosed bracket does not swallow the next step.
        starts_step = token.text == "\\\\" and after == ["&", "="]
        if depth and not starts_step:
            units[-1].append(token)
        else:
            units.append([token])
            depth = 0
        if token.text not in (r"\lvert", r"\rvert", r"\left."):
            depth = max(0, depth + (token.text in BRACKETS) - (token.text in CLOSERS))
    return units


def _without_reasons(units: list[list[Token]], text: str) -> Iterator[list[Token]]:
    """Drop words that fill a cell beside a finished row, but for a condition that starts them."""
    finished, position = False, 0
    while position < len(units):
        token = units[position][0]
        command = _TEXT.match(text, token.start)
        if finished and command and units[position - 1][0].text == "&":
            end = argument_at(text, command.end(), len(text))[2]
            stop = bisect_left(units, end, key=lambda unit: unit[0].start)
            if all(unit[0].text in _LAYOUT | _PUNCTUATION for unit in units[stop : stop + 1]):
                if token.text in CONNECTIVES:
                    yield units[position]
                    inside = units[position + 1 : stop]
                    yield from takewhile(lambda unit: unit[0].kind is not Kind.PROSE, inside)
                position = max(stop, position + 1)
                continue
        if token.text not in _LAYOUT:
            finished = token.text not in LINKS | _OPERATORS
        yield units[position]
        position += 1


def _separates(clause: Clause, units: list[list[Token]], position: int, joined: bool) -> bool:
    token = units[position][0]
    if token.text in ("⇒", ":"):
        return True
    if token.kind is Kind.PROSE:
        apart = not position or units[position - 1][0].text in _LAYOUT | _PUNCTUATION
        return bool(_REMARK.match(token.text)) or (apart and not clause.expects_more)
    if token.text not in _LAYOUT | _PUNCTUATION:
        return False
    ahead = [unit[0] for unit in units[position + 1 : position + 200]]
    following = next((t for t in ahead if t.text not in _LAYOUT), None)
    if token.text in _PUNCTUATION:
        if token.text == "." and ahead and ahead[0].kind is Kind.DIGIT:
            return False
        item = _before(ahead, _PUNCTUATION | {"\\\\"})
        listing = token.text == "," and item and item[0].text != r"\quad"
        return bool(clause.links) and (not listing or any(t.text in LINKS for t in item))
    if following is None or clause.expects_more or following.text in LINKS:
        return False
    row = _before(ahead, {"\\\\"})
    related = any(t.text in LINKS for t in row)
    indented = any(t.text == "&" for t in takewhile(_is_layout, row))
    if following.text in _OPERATORS or following.text == r"\left.":
        # A row such as `-x &= y` starts a statement, and `&- x = y` goes on with one.
        return token.text == "\\\\" and following.text == "-" and related and not indented
    if token.text == "\\\\":
        return not joined and (related or (bool(row) and row[0] is following))
    starts_row = units[position - 1][0].text in ("\\\\", "&", r"\quad")
    return bool(clause.links) and not (starts_row and not related)


def _before(tokens: list[Token], stops: frozenset[str] | set[str]) -> list[Token]:
    return tokens[: next((k for k, token in enumerate(tokens) if token.text in stops), None)]
