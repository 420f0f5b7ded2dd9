"""Environments: matrices, cases, and those that only arrange rows."""

import re

from sharpen_sym.syntax import spellings as tex
from sharpen_sym.syntax.brackets import fenced
from sharpen_sym.syntax.lexemes import Form, Lexeme, Lexemes, cut, trimmed
from sharpen_sym.syntax.parser_state import TreeReader
from sharpen_sym.syntax.tree import Bracket, Cases, Empty, Grid, GridRow, Listed, Node

ARRANGEMENTS = frozenset(["aligned", "alignedat", "split", "gathered", "multlined", "multline"])
_BARS = {"vmatrix": "||", "Vmatrix": "‖‖"}
_OTHERWISE = re.compile(r"(?:otherwise|else|o\.?/?w\b|sonst|sinon)", re.IGNORECASE)
_IF = re.compile(r"(?:if|for|when|where|whenever|for all)[,:]?", re.IGNORECASE)


def read_table(table: Lexeme, reader: TreeReader) -> Node:
    name, span = table.text, (table.start, table.end)
    if name in ARRANGEMENTS:
        return reader.group(trimmed(table.parts[0]), table.end)
    rows = [row for row in cut(table.parts[0], [tex.ROW]) if trimmed(row)]
    if not rows:
        return reader.opaque(*span)
    if name == "subarray":
        items = [reader.group(trimmed(row), table.end, in_script=True) for row in rows]
        return Listed(*items, text=",", span=span) if items[1:] else items[0]
    if "cases" in name:
        return Cases(*(_case(trimmed(fenced(row)) or row, reader) for row in rows), span=span)
    if not name.endswith(("matrix", "array")):
        return reader.opaque(*span, f"cannot read the environment {name}")
    rows = [row for row in rows if not _is_ruling(row)] or rows
    grid = Grid(*(_cells(row, reader) for row in rows), span=span)
    return Bracket(grid, text=_BARS[name], span=span) if name in _BARS else grid


def _is_ruling(row: Lexemes) -> bool:
    """Bars above and below a row show that its entries are columns."""
    signs = {lexeme.sign for lexeme in row} - tex.LAYOUT - {"…"}
    return bool(signs) and signs <= {"|", tex.GIVEN, "↑", "↓"}


def spaced_row(inside: Lexemes, reader: TreeReader) -> Node | None:
    r"""The blocks of `[X \quad Z]`."""
    if not any(lexeme.sign == tex.QUAD for lexeme in inside):
        return None
    cells = [cell for cell in cut(inside, [tex.QUAD]) if cell]
    if not cells[1:] or any(
        x.is_connective or x.sign not in ("", "′", "…", tex.QUAD) for x in inside
    ):
        return None
    return GridRow(
        *(reader.content(cell, 0) for cell in cells), span=(inside[0].start, inside[-1].end)
    )


def _cells(row: Lexemes, reader: TreeReader) -> Node:
    cells = [_cell(cell, row[-1].end, reader) for cell in cut(row, [tex.CELL])]
    return GridRow(*cells, span=(row[0].start, row[-1].end))


def _cell(cell: Lexemes, at: int, reader: TreeReader) -> Node:
    return reader.content(trimmed(paired := fenced(cell)) or paired[:1], at)


def _case(row: Lexemes, reader: TreeReader) -> Node:
    """The value ends at the first `&`, or failing that at a word, a wide space or a comma."""
    ends = [k for k, x in enumerate(row) if x.sign == tex.CELL or x.is_connective]
    ends = ends or [k for k, x in enumerate(row) if x.sign in (tex.QUAD, ",", ";")] or [len(row)]
    end, span = ends[0], (row[0].start, row[-1].end)
    value, rest = reader.content(trimmed(row[:end]), span[0]), trimmed(row[end:])
    rest = trimmed(rest, [":"])
    if rest and rest[0].form in (Form.TEXT, Form.WORD) and _OTHERWISE.match(rest[0].text):
        return GridRow(value, Empty(span=(rest[0].start, rest[-1].end)), span=span)
    if rest and rest[0].form is Form.TEXT and _IF.fullmatch(rest[0].text):
        rest = trimmed(rest[1:])
    elif [x.text for x in rest[:2]] == ["i", "f"]:
        rest = trimmed(rest[2:])
    if not rest:
        return GridRow(value, reader.opaque(*span, "this case has no condition"), span=span)
    return GridRow(value, _condition(rest, reader), span=span)


def _condition(lexemes: Lexemes, reader: TreeReader) -> Node:
    """As outside brackets, one relation may have lists for sides: `k = 0, 1, 2`."""
    links = sum(lexeme.sign in tex.RELATIONS for lexeme in lexemes)
    if links == 1 and not any(lexeme.is_connective for lexeme in lexemes):
        return reader.clause(lexemes)
    return reader.content(lexemes, lexemes[0].start)
