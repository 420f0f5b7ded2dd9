"""Typeset steps as aligned lines, and a verdict with its counterexample and its fixes."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import sympy as sp

from sharpen_sym.report.blocks import (
    Card,
    Display,
    Inline,
    InlineMath,
    Item,
    Line,
    Listing,
    Mark,
    Remark,
    Verbatim,
    Words,
    join_words,
)
from sharpen_sym.report.math.lines import (
    INDENT,
    break_lines,
    splits_brackets,
    strip_breaks,
    text_width,
    width,
)
from sharpen_sym.report.math.printer import Printer, number
from sharpen_sym.report.text import tag_words
from sharpen_sym.report.wording import MOST_REPAIRS
from sharpen_sym.results.verdict import Status, Verdict, Witness
from sharpen_sym.symbolic.nodes import is_relation

# Lay out steps as aligned lines, so that formulas and reasons stay within the margins.
#
# A `StepRow` is one step before layout, and may become several `Line`s. `room` is the width that is
# available, in ems.

_NOTE_SIZE = 0.86  # of the normal type
_TYPEWRITER_WIDTH = 0.53  # ems for a character
_STEPS_PER_PAGE_BREAK = 8  # steps of a chain that are kept on one page
_RAGGED = 0.2  # of the room: left sides that differ by more would leave a hole in one display
_GAP = 1.6  # ems before a note or a tag
_LEAST_SHARE = 0.6  # of the room, for a right side that has to be broken
_REMARK_SHARE = 0.85  # of the room, for a note on a line of its own


@dataclass(frozen=True)
class StepRow:
    """A step, as the printer gives it. With no left side, it carries on from the row before."""

    left: str
    sign: str
    right: str
    note: Words = ()
    tag: str = ""
    anchor: str = ""
    auto_numbered: bool = False
    may_start_page: bool = False


def words_width(words: Words) -> float:
    return sum(map(_inline_width, words))


def _inline_width(inline: Inline) -> float:
    if isinstance(inline, InlineMath):
        return width(inline.tex)
    if isinstance(inline, Mark):
        return text_width(inline.status) + 1
    if isinstance(inline, Verbatim):
        return _TYPEWRITER_WIDTH * len(inline.text)
    return text_width(inline) if isinstance(inline, str) else words_width(inline.words)


def displays(chains: Sequence[Sequence[StepRow]], room: float) -> Iterator[Display]:
    """Yield the displays of the chains. Neighbours share one while each step fits on a line."""
    shared: list[StepRow] = []
    for chain in chains:
        lefts = [width(row.left) for row in [*shared, *chain] if row.left]
        ragged = bool(lefts) and max(lefts) - min(lefts) > _RAGGED * room
        if shared and (ragged or not _fits(list(map(_line, [*shared, *chain])), room)):
            yield display(shared, room)
            shared = []
        # A page ends between chains, or after so many steps of a long one.
        shared += (
            replace(row, may_start_page=k % _STEPS_PER_PAGE_BREAK == 0)
            for k, row in enumerate(chain)
        )
    if shared:
        yield display(shared, room)


def display(rows: Sequence[StepRow], room: float) -> Display:
    """Lay out the rows. Long formulas are broken, and a note that does not fit goes below."""
    # No row is left alone at the foot or the head of a page.
    rows = [
        replace(row, may_start_page=row.may_start_page and 1 < k < len(rows) - 1)
        for k, row in enumerate(rows)
    ]
    lines = list(map(_line, rows))
    if _fits(lines, room):
        return Display(lines)
    free = room - _tags_width(lines)
    left = max(width(line.left) for line in lines)
    right = max(width(line.right) for line in lines)
    cramped = any(splits_brackets(f"{row.sign} {row.right}", free - left - INDENT) for row in rows)
    widest_left = 2 * INDENT if cramped else (1 - _LEAST_SHARE) * free
    if left + right > free and left > widest_left:
        lines = [line for row in rows for line in _lines_beneath(row, free)]
    else:
        lines = [line for row in rows for line in _lines_beside(row, free - left)]
    parts: list[Line | Remark] = []
    bare = [replace(line, note=()) for line in lines]
    for line in lines:
        beside = _fits([*bare, line], room)
        parts += [line] if beside else _with_remarks(line, _REMARK_SHARE * free)
    return Display(parts)


def _line(row: StepRow) -> Line:
    right = f"{row.sign} {strip_breaks(row.right)}".strip()
    return Line(
        strip_breaks(row.left),
        right,
        row.note,
        row.tag,
        row.anchor,
        row.auto_numbered,
        row.may_start_page,
    )


def _lines_beside(row: StepRow, room: float) -> list[Line]:
    """Break a row into lines, with the right side starting beside the left side."""
    first, *rest = break_lines(f"{row.sign} {row.right}", room - INDENT)
    lines = [Line(strip_breaks(row.left), first, may_start_page=row.may_start_page)]
    lines += (Line("", rf"\qquad {tex}") for tex in rest)
    last = lines.pop()
    return [
        *lines,
        replace(_line(row), left=last.left, right=last.right, may_start_page=last.may_start_page),
    ]


def _lines_beneath(row: StepRow, room: float) -> list[Line]:
    """Break a row into lines, with the right side starting under a wide left side."""
    lead = (
        _lines_beside(StepRow("", "", row.left, may_start_page=row.may_start_page), room)
        if row.left
        else []
    )
    under = replace(
        row, left="", sign=rf"\quad {row.sign}", may_start_page=row.may_start_page and not lead
    )
    return lead + _lines_beside(under, room)


def _tags_width(lines: Sequence[Line]) -> float:
    return max(words_width(tag_words(line.tag)) + _GAP if line.tag else 0 for line in lines)


def _fits(lines: Sequence[Line], room: float) -> bool:
    columns = (
        max(width(line.left) for line in lines),
        max(width(line.right) for line in lines),
        max(_NOTE_SIZE * words_width(line.note) + _GAP if line.note else 0 for line in lines),
    )
    return sum(columns) + _tags_width(lines) <= room


def _with_remarks(line: Line, room: float) -> Iterator[Line | Remark]:
    """Yield the line without its note, and then the note on lines of its own."""
    yield replace(line, note=())
    yield from map(Remark, _wrap_words(line.note, room / _NOTE_SIZE))


def _wrap_words(words: Words, room: float) -> Iterator[list[Inline]]:
    line: list[Inline] = []
    for inline in words:
        parts = re.findall(r"\S{1,20}\s*|\s+", inline) if isinstance(inline, str) else [inline]
        for part in parts:
            if line and words_width([*line, part]) > room:
                yield line
                line = []
            if line and isinstance(part, str) and isinstance(line[-1], str):
                line[-1] += part
            else:
                line.append(part)
    if line:
        yield line


# Typeset a verdict: how the claim was read, where it fails, and what would fix it.

LABEL_WIDTH = 7  # ems, which a card and the labels of a listing take from the line
_STATUS_MARKS = {Status.REFUTED: r"\times", Status.UNDECIDED: "?"}
MOST_COLUMNS = 10  # of a matrix, in amsmath
_NUMBER = re.compile(r"-?\d+(/\d+|(\.\d+)?(e[-+]?\d+)?)")
_MATRIX = re.compile(rf"\[{_NUMBER.pattern}(;? {_NUMBER.pattern})*\]")


def math(expr: sp.Basic, printer: Printer) -> InlineMath:
    return inline(printer.tex(expr))


def inline(tex: str) -> InlineMath:
    return InlineMath(strip_breaks(tex))


def row(relation: sp.Basic, status: Status, printer: Printer) -> StepRow:
    """Return the row of a relation, whose sign shows whether it holds."""
    if not is_relation(relation):
        return StepRow("", "", printer.tex(relation))
    return StepRow(
        printer.tex(relation.lhs),
        mark_sign(printer.sign(relation), status),
        printer.tex(relation.rhs),
    )


def mark_sign(sign: str, status: Status) -> str:
    """Return the sign, with a cross or a question mark over it unless the relation holds."""
    return sign if status.holds else rf"\overset{{{_STATUS_MARKS[status]}}}{{{sign}}}"


def value(text: str) -> Inline:
    """Typeset a verdict's value: digits, a matrix "[1 2; 3 4]", or a word such as "diverges"."""
    if text.lstrip("-") == "oo":
        return InlineMath(text.replace("oo", r"\infty"))
    if _NUMBER.fullmatch(text):
        return InlineMath(number(text).tex)
    rows = [row.split() for row in text[1:-1].split(";")]
    if not (_MATRIX.fullmatch(text) and all(0 < len(row) <= MOST_COLUMNS for row in rows)):
        return text
    body = r" \\ ".join(" & ".join(number(entry).tex for entry in row) for row in rows)
    return InlineMath(rf"\begin{{pmatrix}} {body} \end{{pmatrix}}")


def witness_words(witness: Witness, printer: Printer) -> Words:
    """Return a counterexample: its point, and the values of both sides there."""

    def named(name: str) -> Inline:
        data, _, index = name.rpartition("_")
        if name not in printer.notation and data in printer.notation and index.isdecimal():
            return math(sp.IndexedBase(data)[int(index)], printer)
        return math(sp.Symbol(name), printer) if name.rstrip("'").isidentifier() else name

    def equation(name: str, x: sp.Expr | str) -> Words:
        left = named(name)
        right = value(x) if isinstance(x, str) else math(x, printer.in_script)
        if isinstance(left, InlineMath) and isinstance(right, InlineMath):
            return [InlineMath(f"{left.tex} = {right.tex}")]
        return [left, " = ", right]

    at = join_words((equation(name, x) for name, x in witness.point.items()), ", ")
    sides = ["left side ", value(witness.left), ", right side ", value(witness.right)]
    return join_words([at, sides], ": ")


def relation_display(relation: sp.Basic, status: Status, printer: Printer, room: float) -> Display:
    return display([row(relation, status, printer)], room)


def card(
    verdict: Verdict,
    printer: Printer,
    room: float,
    title: Words = (),
    source: str = "",
    assumed: Sequence[Words] = (),
) -> Card:
    """Return the card that shows a verdict in full."""
    room -= LABEL_WIDTH
    items: list[Item] = [("source", [Verbatim(source)] if source else [])]
    if verdict.claim is not None:
        items.append(("read as", relation_display(verdict.claim, verdict.status, printer, room)))
    items.append(("assuming", join_words(assumed, "; ")))
    if witness := verdict.witness:
        items.append(("at" if witness.point else "values", witness_words(witness, printer)))
    elif verdict.value:
        items.append(("value", [Verbatim(verdict.value)]))
    items.append(("because", [verdict.reason]))
    for position, repair in enumerate(verdict.repairs[:MOST_REPAIRS]):
        items.append(("or if" if position else "holds if", [repair.description]))
        if not (position or repair.conditions or repair.claim == verdict.claim):
            items.append(("", relation_display(repair.claim, Status.TESTED, printer, room)))
    listing = Listing([(label, content) for label, content in items if content])
    return Card(verdict.status, join_words([[Mark(verdict.status)], title], " "), [listing])
