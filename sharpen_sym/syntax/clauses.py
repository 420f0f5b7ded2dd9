r"""Splits a formula into clauses, such as the two of `f(x) = x^2 \quad \text{for } x > 0`.

A *break* is anything that might end a clause: a new row or cell, a wide space, punctuation, an
implication, or prose. A *phrase* is a run of lexemes with no break, and its *gap* is the breaks
before it. `_split_phrases` cuts at every break. `_Joiner._place` then decides, for each phrase,
whether it continues a clause or starts one. Add a new layout there.
"""

import re
from dataclasses import dataclass, field
from itertools import takewhile

from sharpen_sym.syntax import spellings as tex
from sharpen_sym.syntax.brackets import pair_brackets
from sharpen_sym.syntax.lexemes import MAX_DEPTH, Form, Lexeme, Lexemes, sign_at, split_at

_NEEDS_OPERAND = tex.OPERATORS | tex.RELATIONS | {tex.GIVEN}
_BREAKS = tex.LAYOUT | tex.PUNCTUATION | tex.IMPLICATIONS | {":", "⋮"}
# Words that bring in a condition or a reason, and not a main clause.
_CONDITION = re.compile(
    r"(?:for|if|when|where|with|since|because|by|as|using|given)\b|[(\[]", re.IGNORECASE
)
_UNFINISHED = _NEEDS_OPERAND | tex.BIG_OPERATORS | {"∫"}
_JOINING = tex.RELATIONS | tex.OPERATORS
_ASIDE = "("  # stands in a gap as a word, where an aside in brackets began
# These limits keep the time linear.
_LOOKAHEAD_LEXEMES, _LOOKAHEAD_PHRASES = 200, 12


@dataclass
class _Phrase:
    """Lexemes with no break among them, and the breaks that come before."""

    gap: Lexemes = field(default_factory=list)
    lexemes: Lexemes = field(default_factory=list)
    column: int = 0  # how many `&` precede it in its row
    related: bool = False  # it has a relation

    @property
    def breaks(self) -> set[str]:
        return {lexeme.sign for lexeme in self.gap}

    @property
    def is_past_first_pair(self) -> bool:
        """Whether it stands after the two cells of `left &= right`, where reasons are put."""
        return self.column > 1


def _split_phrases(lexemes: Lexemes) -> list[_Phrase]:
    """Cut the lexemes at every break. The last phrase has no lexemes, and only ends the formula."""
    lexemes = _flatten(lexemes, 0)
    found, column = [_Phrase()], 0
    for position, lexeme in enumerate(lexemes):
        phrase = found[-1]
        if lexeme.sign == "→" and not phrase.lexemes and _starts_equation(lexemes, position):
            lexeme = sign_at("⇒", lexeme.start, lexeme.end)
        sign = lexeme.sign
        if sign in _BREAKS or (lexeme.form is Form.TEXT and _is_prose(lexemes, position)):
            if phrase.lexemes:
                phrase = _Phrase()
                found.append(phrase)
            phrase.gap.append(lexeme)
            if sign == tex.ROW:
                column = 0
            elif sign == tex.CELL:
                column += 1
        else:
            phrase.lexemes.append(lexeme)
            phrase.column = column
            if sign in tex.RELATIONS:
                phrase.related = True
    return [*found, _Phrase()] if found[-1].lexemes else found


def _starts_equation(lexemes: Lexemes, position: int) -> bool:
    """Whether an equation follows in the same row, so that an arrow says "hence"."""
    ahead = lexemes[position : position + _LOOKAHEAD_LEXEMES]
    row = takewhile(lambda lexeme: lexeme.sign != tex.ROW, ahead)
    return any(lexeme.sign == "=" for lexeme in row)


def _flatten(lexemes: Lexemes, depth: int) -> Lexemes:
    """Take the rows of equations out of their environments, and asides out of their brackets."""
    found: Lexemes = []
    for position, lexeme in enumerate(lexemes):
        if lexeme.form is Form.TABLE and depth < MAX_DEPTH and _holds_equations(lexeme, found):
            found += _flatten(pair_brackets(lexeme.parts[0]), depth + 1)
            found.append(sign_at(tex.QUAD, lexeme.end, lexeme.end))
        elif lexeme.text == "()" and depth < MAX_DEPTH and _is_aside(lexemes, position):
            inner = lexeme.parts[0]
            label = "" if inner[1:] else inner[0].text.strip("()") + ")"
            found.append(Lexeme(Form.TEXT, _ASIDE + label, lexeme.start, lexeme.start))
            found += [] if label else _flatten(inner, depth + 1)
        else:
            found.append(lexeme)
    return found


def _holds_equations(table: Lexeme, before: Lexemes) -> bool:
    """Whether an environment lists equations, and is not a matrix or a piecewise value."""
    if table.text in tex.ARRANGEMENTS:
        return True
    if "cases" not in table.text and table.text not in ("array", "matrix"):
        return False
    rows = split_at(table.parts[0], [tex.ROW])
    if "cases" in table.text:
        last = next((x for x in reversed(before) if x.sign not in (tex.CELL, tex.QUAD)), None)
        alone = last is None or last.sign in _BREAKS or last.is_connective
        first, second, *_ = [*split_at(rows[0], [tex.CELL]), []]
        value = takewhile(lambda lexeme: not lexeme.is_connective, first + second[:1])
        return alone and any(lexeme.sign in tex.RELATIONS for lexeme in value)
    return any(x.sign in tex.RELATIONS for row in rows for x in row)


def _is_aside(lexemes: Lexemes, position: int) -> bool:
    r"""Whether a bracket stands apart at the end of a row, as in `\quad (i = 1, \ldots, n)`."""
    if not position or lexemes[position].form is not Form.BRACKETS:
        return False
    before = [x for x in lexemes[max(position - 4, 0) : position] if x.sign not in _BREAKS]
    apart = lexemes[position - 1].sign in (tex.QUAD, tex.CELL, ",") or lexemes[position].spaced
    ends = all(x.sign in _BREAKS for x in lexemes[position + 1 : position + 2])
    if not (apart and ends and before) or before[-1].sign in _NEEDS_OPERAND:
        return False
    inner, wide = lexemes[position].parts[0], not lexemes[position].spaced
    if not wide and before[-1].form in (Form.LETTER, Form.WORD, Form.MARK, Form.TEXT):
        return False  # `f\,(x = 1)` is a call
    # A lone symbol after a wide space numbers the equation, as in `\quad (2)`.
    numbered = len(inner) == 1 and not inner[0].parts
    numbered = numbered and lexemes[position - 1].sign in (tex.QUAD, tex.CELL)
    return numbered or any(x.sign in tex.RELATIONS or x.is_connective for x in inner)


def _is_prose(lexemes: Lexemes, position: int) -> bool:
    r"""Whether text is prose, as `\text{by symmetry}` is, and not a name in a formula."""
    words = lexemes[position]
    before, apart_before = _nearest_in_row(lexemes, range(position - 1, -1, -1))
    after, apart_after = _nearest_in_row(lexemes, range(position + 1, len(lexemes)))
    is_operand = before is not None and before.sign in _NEEDS_OPERAND
    if words.is_connective:
        return not is_operand or apart_before or words.text[0] == "\\"
    if is_operand:
        return False
    if words.text.endswith(":"):
        return True
    space_after = apart_after or words.ends_with_space
    if after and _follows_name(after, spaced=space_after):
        return False
    ends = after is None or after.sign in _BREAKS
    if before is None and after is None:
        return apart_before
    if before is None or before.sign in _BREAKS:
        return ends or space_after
    return apart_before or _is_prose_after(before, words, ends=ends)


def _follows_name(after: Lexeme, *, spaced: bool) -> bool:
    r"""Whether this makes a name of the text before it, as in `\text{total cost} = 3`."""
    if after.form is Form.BRACKETS:
        return not spaced
    return after.form is Form.SCRIPT or (after.sign in _NEEDS_OPERAND and after.sign != "-")


def _is_prose_after(operand: Lexeme, words: Lexeme, *, ends: bool) -> bool:
    """Whether text that directly follows an operand is prose, and not a unit or a factor."""
    if operand.form is Form.NUMBER and ends:
        return False
    padded = words.starts_with_space or words.spaced
    return padded and (" " in words.text or words.ends_with_space)


def _nearest_in_row(lexemes: Lexemes, positions: range) -> tuple[Lexeme | None, bool]:
    """Return the nearest lexeme in this row that is not layout, and whether layout comes first."""
    apart = False
    for position in positions[:8]:
        if lexemes[position].sign == tex.ROW:
            break
        if lexemes[position].sign not in tex.LAYOUT:
            return lexemes[position], apart
        apart = True
    return None, apart


@dataclass(eq=False)
class RawClause:
    """The lexemes of one clause, not yet parsed: a chain of relations, or a lone expression."""

    lead: str = ""  # the words or the sign that bring it in
    lexemes: Lexemes = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    related: bool = False  # it has a relation
    conditioned: bool = False  # it is `y | x, z` so far, and its `~` is still to come

    @property
    def is_unfinished(self) -> bool:
        """Whether it ends with a sign, a sum or a function that needs more."""
        last = next((x for x in reversed(self.lexemes[-3:]) if x.form is not Form.SCRIPT), None)
        return last is not None and (last.sign in _UNFINISHED or last.text in tex.FUNCTIONS)

    def extend(self, gap: Lexemes, phrase: _Phrase) -> None:
        self.lexemes += gap + phrase.lexemes
        for lexeme in phrase.lexemes:
            if lexeme.sign == tex.GIVEN:
                self.conditioned = True
            elif lexeme.sign in tex.RELATIONS:
                self.related = True
                if lexeme.sign == "~":
                    self.conditioned = False
                if lexeme.note:
                    self.remarks.append(lexeme.note)


def clauses(lexemes: Lexemes, *, one_statement: bool) -> list[RawClause]:
    """Split the lexemes of a formula into clauses.

    `one_statement` says that a new row never starts a new statement, as in `multline`.
    """
    return _Joiner(_split_phrases(lexemes), one_statement).join()


class _Joiner:
    """Joins phrases into clauses, from left to right.

    `current` is the clause that took the last phrase. `main` is the last clause that is not a side
    condition, and is the one that a new row usually continues.
    """

    def __init__(self, found: list[_Phrase], one_statement: bool) -> None:
        self.phrases, self.one_statement = found, one_statement
        self.clauses: list[RawClause] = []
        self.current = self.main = RawClause()
        self.columns: dict[int, RawClause] = {}  # the chain that a row's relation goes on with

    def join(self) -> list[RawClause]:
        for position, phrase in enumerate(self.phrases):
            trailing, leading = _gap_words(phrase)
            if self.clauses:
                self.main.remarks += trailing
            else:
                leading = trailing + leading
            if phrase.lexemes:
                self._place(position, phrase, leading)
            else:
                self.main.remarks += leading
        return self.clauses

    def _place(self, position: int, phrase: _Phrase, words: list[str]) -> None:
        """Add the phrase to a clause, or start one with it. `words` are those that lead into it."""
        breaks, first = phrase.breaks, phrase.lexemes[0].sign
        layout = [lexeme for lexeme in phrase.gap if lexeme.sign in tex.LAYOUT]
        new_row = tex.ROW in breaks
        if not self.clauses:
            self._start(phrase, words, main=True)
        elif first in tex.RELATIONS and not (words and words[-1] in tex.IMPLICATIONS):
            self._continue_chain(phrase, layout, words, new_row=new_row)
        elif words:
            self._start(phrase, words, main=self._is_main(new_row, words))
        elif self.current.is_unfinished and breaks <= tex.LAYOUT:
            self.current.extend(layout, phrase)
        elif breaks - tex.LAYOUT:
            self._place_after_punctuation(position, phrase)
        elif self._continues(position, phrase):
            if new_row and first in tex.OPERATORS:
                self.current = self.main
            self.current.extend(layout, phrase)
        else:
            self._start(phrase, [], main=new_row)

    def _continue_chain(
        self, phrase: _Phrase, layout: Lexemes, words: list[str], *, new_row: bool
    ) -> None:
        r"""Add a phrase that starts with a relation to the clause that holds its left side.

        That is the current clause, as in `a &= b`. But in `a &= b, x > 0 \\ &= c`, where the
        current clause is complete or a condition, it is the one in the same column above.
        """
        if new_row or sum(lexeme.sign == tex.CELL for lexeme in layout) > 1:
            is_left_side = self.current is self.main or (self.current.lead and not new_row)
            if self.current.related or not is_left_side:
                self.current = self.columns.get(phrase.column, self.main)
        self.current.remarks += words
        self.current.extend(layout, phrase)
        self.main = self.columns[phrase.column] = self.current

    def _is_main(self, new_row: bool, words: list[str]) -> bool:
        return (new_row or words[-1] in tex.IMPLICATIONS) and not _CONDITION.match(words[0])

    def _start(self, phrase: _Phrase, words: list[str], *, main: bool) -> None:
        """Start a new clause with the phrase."""
        lead = " ".join(word for word in words if word != _ASIDE or not words[1:])
        # "for x > 0, y > 0 and z > 0" has three conditions.
        if lead in ("", "and") and not main and _CONDITION.match(self.current.lead):
            lead = self.current.lead
        self.current = RawClause(lead)
        self.clauses.append(self.current)
        if main:
            self.main = self.columns[0] = self.columns[1] = self.current
        self.current.extend([], phrase)

    def _place_after_punctuation(self, position: int, phrase: _Phrase) -> None:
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
        if marks[0].sign in ",;" and self._continues_list(position, phrase):
            return self.current.extend(marks[:1], phrase)
        if tex.ROW in breaks and phrase.lexemes[0].sign in tex.OPERATORS - {"-"}:
            self.current = self.main
            return self.current.extend([x for x in phrase.gap if x.sign in tex.LAYOUT], phrase)
        return self._start(phrase, [], main=tex.ROW in breaks)

    def _continues_list(self, position: int, phrase: _Phrase) -> bool:
        """Whether the comma before it separates items, as in `a, b > 0` and `i = 1, …, n`."""
        current, wide = self.current, not phrase.breaks.isdisjoint(tex.LAYOUT)
        run = [phrase]
        for later in self.phrases[position + 1 : position + _LOOKAHEAD_PHRASES]:
            if later.breaks != {","} or run[-1].related or not later.lexemes:
                break
            run.append(later)
        if current.conditioned and any(x.sign == "~" for item in run for x in item.lexemes):
            return tex.ROW not in phrase.breaks  # `y | x, z ~ N(0, 1)`
        dots = "…" in (current.lexemes[-1].sign, phrase.lexemes[0].sign)
        if not current.related:
            return dots or not wide  # `a, b > 0`
        if phrase.related or self._row_is_related(position):
            return False  # `a = 1, b = 2`
        if wide:
            return dots  # `i = 1, \quad …`
        # `i = 1, j, …, n` and `x = a, b` go on, but in `x = 1, a, b > 0` a new clause starts at a.
        counts = any(item.lexemes[0].sign == "…" for item in run[:2]) and not run[-1].related
        return dots or counts or phrase.lexemes[0].form is Form.NUMBER or not run[-1].related

    def _row_is_related(self, position: int) -> bool:
        """Whether this phrase has a relation, or is followed by one in the next cell."""
        phrase, following = self.phrases[position : position + 2]
        aligned = bool(following.lexemes) and following.breaks <= {tex.CELL, tex.QUAD}
        return phrase.related or (aligned and following.lexemes[0].sign in tex.RELATIONS)

    def _is_table_cell(self, position: int) -> bool:
        """Whether it is a cell of a table: it, or the next cell, has no sign to join them."""

        def stands_apart(before: _Phrase, phrase: _Phrase) -> bool:
            is_next = (
                phrase.breaks & {tex.CELL, tex.ROW} == {tex.CELL} and not _gap_words(phrase)[1]
            )
            signs = [lexeme.sign for lexeme in (*before.lexemes[-1:], *phrase.lexemes[:1])]
            if not is_next or len(signs) < 2:
                return False
            return signs[0] not in _UNFINISHED and signs[1] not in _JOINING

        before, phrase, following = self.phrases[position - 1 : position + 2]
        if [lexeme.form for lexeme in phrase.lexemes] == [Form.NUMBER]:
            return True
        is_inner = phrase.is_past_first_pair or phrase.lexemes[0].form is Form.NUMBER
        return stands_apart(phrase, following) or (is_inner and stands_apart(before, phrase))

    def _continues(self, position: int, phrase: _Phrase) -> bool:
        """Whether a phrase whose gap holds only layout continues a clause."""
        if phrase.lexemes[0].sign not in tex.OPERATORS - {"-"} and self._is_table_cell(position):
            return False
        if tex.ROW in phrase.breaks:
            return self._continues_on_new_row(position, phrase)
        return self._continues_in_row(position, phrase)

    def _continues_in_row(self, position: int, phrase: _Phrase) -> bool:
        first, related = phrase.lexemes[0].sign, self._row_is_related(position)
        if first in tex.OPERATORS and not (first == "-" and related and phrase.is_past_first_pair):
            return True  # `a &= b & + c`, but not the second pair in `a &= b & -c &= d`
        # `a = b \quad c` goes on, unless c has a relation of its own or is a reason in a cell.
        tabular = self.phrases[position + 1].breaks & {tex.CELL, tex.ROW} == {tex.CELL}
        is_reason = tex.CELL in phrase.breaks and (phrase.is_past_first_pair or tabular)
        return not self.current.related or not (related or is_reason)

    def _continues_on_new_row(self, position: int, phrase: _Phrase) -> bool:
        first, related = phrase.lexemes[0].sign, self._row_is_related(position)
        indented = phrase.gap[-1].sign != tex.ROW
        if first in tex.OPERATORS:
            # A row such as `-x &= y` starts a statement, and `&- x = y` goes on with one.
            return first != "-" or indented or not related or not self.main.related
        if related:
            return self.one_statement and not self.current.related
        following = self.phrases[position + 1]
        if tex.ROW not in following.breaks:
            if ":" in following.breaks:
                return False  # it names what follows
            _, words = _gap_words(following)
            if words and not indented:
                return self.one_statement  # as in `95\% \text{ interval for } x &= ...`
        if self.one_statement:
            return True
        if indented:
            return self.current.related or phrase.is_past_first_pair
        is_left_side = bool(following.lexemes) and following.lexemes[0].sign in tex.RELATIONS
        return self.current.related and not is_left_side


def _gap_words(phrase: _Phrase) -> tuple[list[str], list[str]]:
    """Return the words of a gap that end the row before, and those that start this one."""
    trailing: list[str] = []
    leading: list[str] = []
    for lexeme in phrase.gap:
        if lexeme.form is Form.TEXT or lexeme.sign in tex.IMPLICATIONS:
            leading.append(lexeme.text)
        elif lexeme.sign == tex.ROW:
            carried = [word for word in leading[-1:] if word in tex.IMPLICATIONS]
            trailing += [word for word in leading if word not in carried and word != _ASIDE]
            leading = carried
    return trailing, leading
