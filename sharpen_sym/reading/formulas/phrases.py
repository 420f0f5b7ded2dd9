"""Cut a formula at everything that may end a clause: layout, punctuation and words."""

from dataclasses import dataclass, field
from itertools import takewhile

from sharpen_sym.reading.formulas.lexing import spellings as tex
from sharpen_sym.reading.formulas.lexing.fences import fenced
from sharpen_sym.reading.formulas.lexing.lexemes import DEEPEST, Form, Lexeme, Lexemes, cut, sign_at
from sharpen_sym.reading.formulas.parsing.grids import ARRANGEMENTS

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
