"""Join the phrases of a formula into clauses, across its rows, commas and words."""

import re
from dataclasses import dataclass, field
from itertools import takewhile

from sharpen_sym.syntax import spellings as tex
from sharpen_sym.syntax.brackets import fenced
from sharpen_sym.syntax.environments import ARRANGEMENTS
from sharpen_sym.syntax.lexemes import DEEPEST, Form, Lexeme, Lexemes, cut, sign_at

WANTING = tex.OPERATORS | tex.RELATIONS | {tex.GIVEN}
_BREAKS = tex.LAYOUT | tex.PUNCTUATION | tex.CONSEQUENCES | {":", "⋮"}


@dataclass
class Phrase:
    """Lexemes with no break among them, and the breaks that come before."""

    gap: Lexemes = field(default_factory=list)
    lexemes: Lexemes = field(default_factory=list)
    column: int = 0
    related: bool = False  # it has a relation

    @property
    def breaks(self) -> set[str]:
        return {lexeme.sign for lexeme in self.gap}


def phrases(lexemes: Lexemes) -> list[Phrase]:
    """The last phrase has no lexemes, and only ends the formula."""
    lexemes = _opened(lexemes, 0)
    found, column = [Phrase()], 0
    for position, lexeme in enumerate(lexemes):
        phrase = found[-1]
        if lexeme.sign == "→" and not phrase.lexemes and _starts_equation(lexemes, position):
            lexeme = sign_at("⇒", lexeme.start, lexeme.end)
        sign = lexeme.sign
        if sign in _BREAKS or (lexeme.form is Form.TEXT and _is_prose(lexemes, position)):
            if phrase.lexemes:
                found.append(phrase := Phrase())
            phrase.gap.append(lexeme)
            column = 0 if sign == tex.ROW else column + (sign == tex.CELL)
        else:
            phrase.lexemes.append(lexeme)
            phrase.column, phrase.related = column, phrase.related or sign in tex.RELATIONS
    return [*found, Phrase()] if found[-1].lexemes else found


def _starts_equation(lexemes: Lexemes, position: int) -> bool:
    """Whether an equation follows in the same row, so that an arrow says "hence"."""
    row = takewhile(lambda lexeme: lexeme.sign != tex.ROW, lexemes[position : position + 200])
    return any(lexeme.sign == "=" for lexeme in row)


def _opened(lexemes: Lexemes, depth: int) -> Lexemes:
    """With the rows of equations out of their environments, and asides out of their brackets."""
    found: Lexemes = []
    for position, lexeme in enumerate(lexemes):
        if lexeme.form is Form.TABLE and depth < DEEPEST and _holds_equations(lexeme, found):
            found += _opened(fenced(lexeme.parts[0]), depth + 1)
            found.append(sign_at(tex.QUAD, lexeme.end, lexeme.end))
        elif lexeme.text == "()" and depth < DEEPEST and _is_aside(lexemes, position):
            inner = lexeme.parts[0]
            label = "" if inner[1:] else inner[0].text.strip("()") + ")"
            found.append(Lexeme(Form.TEXT, "(" + label, lexeme.start, lexeme.start))
            found += [] if label else _opened(inner, depth + 1)
        else:
            found.append(lexeme)
    return found


def _holds_equations(table: Lexeme, before: Lexemes) -> bool:
    if table.text in ARRANGEMENTS:
        return True
    if "cases" not in table.text and table.text not in ("array", "matrix"):
        return False
    rows = cut(table.parts[0], [tex.ROW])
    if "cases" in table.text:
        last = next((x for x in reversed(before) if x.sign not in (tex.CELL, tex.QUAD)), None)
        alone = last is None or last.sign in _BREAKS or last.is_connective
        first, second, *_ = [*cut(rows[0], [tex.CELL]), []]
        value = takewhile(lambda lexeme: not lexeme.is_connective, first + second[:1])
        return alone and any(lexeme.sign in tex.RELATIONS for lexeme in value)
    return any(x.sign in tex.RELATIONS for row in rows for x in row)


def _is_aside(lexemes: Lexemes, position: int) -> bool:
    r"""A bracket that stands apart at the end of a row, as in `\quad (i = 1, \ldots, n)`."""
    if not position or lexemes[position].form is not Form.FENCE:
        return False
    before = [x for x in lexemes[max(position - 4, 0) : position] if x.sign not in _BREAKS]
    apart = lexemes[position - 1].sign in (tex.QUAD, tex.CELL, ",") or lexemes[position].spaced
    ends = all(x.sign in _BREAKS for x in lexemes[position + 1 : position + 2])
    if not (apart and ends and before) or before[-1].sign in WANTING:
        return False
    inner, wide = lexemes[position].parts[0], not lexemes[position].spaced
    if not wide and before[-1].form in (Form.LETTER, Form.WORD, Form.MARK, Form.TEXT):
        return False
    numbered = len(inner) == 1 and not inner[0].parts
    numbered = numbered and lexemes[position - 1].sign in (tex.QUAD, tex.CELL)
    return numbered or any(x.sign in tex.RELATIONS or x.is_connective for x in inner)


def _is_prose(lexemes: Lexemes, position: int) -> bool:
    r"""Tell `\text{by symmetry}` from the name in `\text{total cost} = 3`."""
    words = lexemes[position]
    before, apart_before = _neighbour(lexemes, range(position - 1, -1, -1))
    after, apart_after = _neighbour(lexemes, range(position + 1, len(lexemes)))
    if words.is_connective:
        return not (
            before and before.sign in WANTING and not apart_before and words.text[0] != "\\"
        )
    if before and before.sign in WANTING:
        return False
    if words.text.endswith(":"):
        return True
    if after and (after.sign in WANTING - {"-"} or after.form is Form.SCRIPT):
        return False
    ends = after is None or after.sign in _BREAKS
    if after and after.form is Form.FENCE and not apart_after and ">" not in words.note:
        return False
    if before is None or before.sign in _BREAKS:
        lone = before is None and after is None and not apart_before
        return not lone and (ends or apart_after or ">" in words.note)
    if before.form is Form.NUMBER and ends and not apart_before:
        return False  # a unit
    padded = "<" in words.note or words.spaced
    return apart_before or (padded and (" " in words.text or ">" in words.note))


def _neighbour(lexemes: Lexemes, positions: range) -> tuple[Lexeme | None, bool]:
    """The nearest lexeme in this row, and whether a wide space comes first."""
    apart = False
    for position in positions[:8]:
        if lexemes[position].sign == tex.ROW:
            break
        if lexemes[position].sign not in tex.LAYOUT:
            return lexemes[position], apart
        apart = True
    return None, apart


_CONDITION = re.compile(
    r"(?:for|if|when|where|with|since|because|by|as|using|given)\b|[(\[]", re.IGNORECASE
)
_WAITING = WANTING | tex.LARGE | {"∫"}
_JOINING = tex.RELATIONS | tex.OPERATORS
_LOOKAHEAD = 12


@dataclass(eq=False)
class Sentence:
    """The lexemes of one statement: a chain of relations, or a lone expression."""

    lead: str = ""
    lexemes: Lexemes = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    related: bool = False
    conditioned: bool = False  # it is `y | x, z` so far, and its `~` is still to come

    @property
    def is_waiting(self) -> bool:
        """Whether it ends with a sign, a sum or a function that needs more."""
        last = next((x for x in self.lexemes[:-4:-1] if x.form is not Form.SCRIPT), None)
        return last is not None and (last.sign in _WAITING or last.text in tex.FUNCTIONS)

    def extend(self, gap: Lexemes, phrase: Phrase) -> None:
        self.lexemes += gap + phrase.lexemes
        for lexeme in phrase.lexemes:
            if lexeme.sign == tex.GIVEN:
                self.conditioned = True
            elif lexeme.sign in tex.RELATIONS:
                self.related, self.conditioned = True, self.conditioned and lexeme.sign != "~"
                self.remarks += [lexeme.note] * bool(lexeme.note)


def clauses(lexemes: Lexemes, *, one_statement: bool) -> list[Sentence]:
    """`one_statement` says that a new row never starts a new statement, as in `multline`."""
    return _Joiner(phrases(lexemes), one_statement).join()


class _Joiner:
    def __init__(self, found: list[Phrase], one_statement: bool) -> None:
        self.phrases, self.one_statement = found, one_statement
        self.sentences: list[Sentence] = []
        self.current = self.main = Sentence()
        self.columns: dict[int, Sentence] = {}  # the chain that a row's relation goes on with

    def join(self) -> list[Sentence]:
        for position, phrase in enumerate(self.phrases):
            trailing, leading = _words(phrase)
            if self.sentences:
                self.main.remarks += trailing
            else:
                leading = trailing + leading
            if phrase.lexemes:
                self._place(position, phrase, leading)
            else:
                self.main.remarks += leading
        return self.sentences

    def _place(self, position: int, phrase: Phrase, words: list[str]) -> None:
        breaks, first = phrase.breaks, phrase.lexemes[0].sign
        layout = [lexeme for lexeme in phrase.gap if lexeme.sign in tex.LAYOUT]
        new_row = tex.ROW in breaks
        if not self.sentences:
            self._start(phrase, words, main=True)
        elif first in tex.RELATIONS and not (words and words[-1] in tex.CONSEQUENCES):
            if new_row or sum(lexeme.sign == tex.CELL for lexeme in layout) > 1:
                is_left_side = self.current is self.main or (self.current.lead and not new_row)
                if self.current.related or not is_left_side:
                    self.current = self.columns.get(phrase.column, self.main)
            self.current.remarks += words
            self.current.extend(layout, phrase)
            self.main = self.columns[phrase.column] = self.current
        elif words:
            self._start(phrase, words, main=self._is_main(new_row, words))
        elif self.current.is_waiting and breaks <= tex.LAYOUT:
            self.current.extend(layout, phrase)
        elif breaks - tex.LAYOUT:
            self._after_punctuation(position, phrase)
        elif self._goes_on(position, phrase):
            self.current = self.main if new_row and first in tex.OPERATORS else self.current
            self.current.extend(layout, phrase)
        else:
            self._start(phrase, [], main=new_row)

    def _is_main(self, new_row: bool, words: list[str]) -> bool:
        return (new_row or words[-1] in tex.CONSEQUENCES) and not _CONDITION.match(words[0])

    def _start(self, phrase: Phrase, words: list[str], *, main: bool) -> None:
        lead = " ".join(word for word in words if word != "(" or not words[1:])
        # "for x > 0, y > 0 and z > 0" has three conditions.
        if lead in ("", "and") and not main and _CONDITION.match(self.current.lead):
            lead = self.current.lead
        self.current = Sentence(lead)
        self.sentences.append(self.current)
        if main:
            self.main = self.columns[0] = self.columns[1] = self.current
        self.current.extend([], phrase)

    def _after_punctuation(self, position: int, phrase: Phrase) -> None:
        breaks = phrase.breaks
        marks = [lexeme for lexeme in phrase.gap if lexeme.sign not in tex.LAYOUT]
        if marks[0].sign == ":":
            if self.current.related and not phrase.related and breaks == {":"}:
                return self.current.extend(marks[:1], phrase)  # the range of `i = 1:n`
            return self._start(phrase, [":"], main=not self.current.related)
        is_tight = marks[0].end == phrase.lexemes[0].start
        if (
            marks[0].sign == "."
            and breaks == {"."}
            and (is_tight or not self._row_is_related(position))
        ):
            return self.current.extend(marks, phrase)  # some authors multiply with a full stop
        if marks[0].sign in ",;" and self._lists(position, phrase):
            return self.current.extend(marks[:1], phrase)
        if tex.ROW in breaks and phrase.lexemes[0].sign in tex.OPERATORS - {"-"}:
            self.current = self.main
            return self.current.extend([x for x in phrase.gap if x.sign in tex.LAYOUT], phrase)
        return self._start(phrase, [], main=tex.ROW in breaks)

    def _lists(self, position: int, phrase: Phrase) -> bool:
        """Whether a comma parts two items, as in `a, b > 0` and `i = 1, …, n`."""
        current, wide = self.current, not phrase.breaks.isdisjoint(tex.LAYOUT)
        run = [phrase]
        for later in self.phrases[position + 1 : position + _LOOKAHEAD]:
            if later.breaks != {","} or run[-1].related or not later.lexemes:
                break
            run.append(later)
        if current.conditioned and any(x.sign == "~" for p in run for x in p.lexemes):
            return tex.ROW not in phrase.breaks
        dots = "…" in (current.lexemes[-1].sign, phrase.lexemes[0].sign)
        if not current.related:
            return dots or not wide
        if phrase.related or self._row_is_related(position):
            return False
        if wide:
            return dots
        counts = any(item.lexemes[0].sign == "…" for item in run[:2]) and not run[-1].related
        return dots or counts or phrase.lexemes[0].form is Form.NUMBER or not run[-1].related

    def _row_is_related(self, position: int) -> bool:
        """Whether this phrase has a relation, or is followed by one in the next cell."""
        phrase, following = self.phrases[position : position + 2]
        aligned = bool(following.lexemes) and following.breaks <= {tex.CELL, tex.QUAD}
        return phrase.related or (aligned and following.lexemes[0].sign in tex.RELATIONS)

    def _is_entry(self, position: int) -> bool:
        """Whether it is a cell of a table: it, or the next cell, has no sign to join them."""

        def stands_apart(before: Phrase, phrase: Phrase) -> bool:
            is_next = phrase.breaks & {tex.CELL, tex.ROW} == {tex.CELL} and not _words(phrase)[1]
            signs = [lexeme.sign for lexeme in (*before.lexemes[-1:], *phrase.lexemes[:1])]
            if not is_next or len(signs) < 2:
                return False
            return signs[0] not in _WAITING and signs[1] not in _JOINING

        before, phrase, following = self.phrases[position - 1 : position + 2]
        if [lexeme.form for lexeme in phrase.lexemes] == [Form.NUMBER]:
            return True
        is_inner = phrase.column > 1 or phrase.lexemes[0].form is Form.NUMBER
        return stands_apart(phrase, following) or (is_inner and stands_apart(before, phrase))

    def _goes_on(self, position: int, phrase: Phrase) -> bool:
        """After nothing but layout."""
        signs, following = [lexeme.sign for lexeme in phrase.gap], self.phrases[position + 1]
        first, related = phrase.lexemes[0].sign, self._row_is_related(position)
        if first not in tex.OPERATORS - {"-"} and self._is_entry(position):
            return False
        if tex.ROW not in signs:
            if first in tex.OPERATORS and not (first == "-" and related and phrase.column > 1):
                return True
            tabular = following.breaks & {tex.CELL, tex.ROW} == {tex.CELL}
            reason = tex.CELL in signs and (phrase.column > 1 or tabular)
            return not self.current.related or not (related or reason)
        indented = signs[-1] != tex.ROW
        if first in tex.OPERATORS:
            # A row such as `-x &= y` starts a statement, and `&- x = y` goes on with one.
            return first != "-" or indented or not related or not self.main.related
        if related:
            return self.one_statement and not self.current.related
        if ":" in following.breaks and tex.ROW not in following.breaks:
            return False  # it names what follows
        if _words(following)[1] and tex.ROW not in following.breaks and not indented:
            return self.one_statement  # as in `95\% \text{ interval for } x &= ...`
        heads_chain = not indented and [x.sign in tex.RELATIONS for x in following.lexemes[:1]]
        if heads_chain == [True] and self.current.related and not self.one_statement:
            return False
        return self.one_statement or self.current.related or (indented and phrase.column > 1)


def _words(phrase: Phrase) -> tuple[list[str], list[str]]:
    """The words of a gap that end the row before, and those that start this one."""
    trailing: list[str] = []
    leading: list[str] = []
    for lexeme in phrase.gap:
        if lexeme.form is Form.TEXT or lexeme.sign in tex.CONSEQUENCES:
            leading.append(lexeme.text)
        elif lexeme.sign == tex.ROW:
            carried = [word for word in leading[-1:] if word in tex.CONSEQUENCES]
            trailing += [word for word in leading if word not in carried and word != "("]
            leading = carried
    return trailing, leading
