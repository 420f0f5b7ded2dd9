"""Lay out steps as aligned lines, so that formulas and reasons stay within the margins."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from sharpen_sym.report.blocks import (
    Display,
    Inline,
    InlineMath,
    Line,
    Mark,
    Remark,
    Verbatim,
    Words,
)
from sharpen_sym.report.inline_math import in_brackets
from sharpen_sym.report.math.lines import (
    INDENT,
    broken,
    splits_brackets,
    text_width,
    unbroken,
    width,
)

_NOTE_SIZE = 0.86
_MOST_KEPT = 8
_RAGGED = 0.2  # of the room: left sides that differ by more would leave a hole in one display
_GAP = 1.6  # before a note or a tag
_LEAST_SHARE = 0.6  # of the room, for a right side that has to be broken


@dataclass(frozen=True)
class StepRow:
    """A step, as the printer gives it. With no left side, it carries on from the row before."""

    left: str
    sign: str
    right: str
    note: Words = ()
    tag: str = ""
    anchor: str = ""
    counted: bool = False
    opens: bool = False


def words_width(words: Words) -> float:
    return sum(map(_inline_width, words))


def _inline_width(inline: Inline) -> float:
    if isinstance(inline, InlineMath):
        return width(inline.tex)
    if isinstance(inline, Mark):
        return text_width(inline.status) + 1
    if isinstance(inline, Verbatim):
        return 0.53 * len(inline.text)
    return text_width(inline) if isinstance(inline, str) else words_width(inline.words)


def displays(chains: Sequence[Sequence[StepRow]], room: float) -> Iterator[Display]:
    """Neighbouring chains share a display, for as long as each step keeps to one line."""
    shared: list[StepRow] = []
    for chain in chains:
        lefts = [width(row.left) for row in [*shared, *chain] if row.left]
        ragged = bool(lefts) and max(lefts) - min(lefts) > _RAGGED * room
        if shared and (ragged or not _fits(list(map(_line, [*shared, *chain])), room)):
            yield display(shared, room)
            shared = []
        # A page ends between chains, or after so many steps of a long one.
        shared += (replace(row, opens=k % _MOST_KEPT == 0) for k, row in enumerate(chain))
    if shared:
        yield display(shared, room)


def display(rows: Sequence[StepRow], room: float) -> Display:
    # No row is left alone at the foot or the head of a page.
    rows = [replace(row, opens=row.opens and 1 < k < len(rows) - 1) for k, row in enumerate(rows)]
    lines = list(map(_line, rows))
    if _fits(lines, room):
        return Display(lines)
    free = room - _tags_width(lines)
    left = max(width(line.left) for line in lines)
    right = max(width(line.right) for line in lines)
    cramped = any(splits_brackets(f"{row.sign} {row.right}", free - left - INDENT) for row in rows)
    if left + right > free and left > (2 * INDENT if cramped else (1 - _LEAST_SHARE) * free):
        lines = [line for row in rows for line in _beneath(row, free)]
        left = 0
    else:
        lines = [line for row in rows for line in _beside(row, free - left)]
    parts: list[Line | Remark] = []
    bare = [replace(line, note=()) for line in lines]
    for line in lines:
        beside = _fits([*bare, line], room)
        parts += [line] if beside else _with_remarks(line, 0.85 * free)
    return Display(parts)


def _line(row: StepRow) -> Line:
    right = f"{row.sign} {unbroken(row.right)}".strip()
    return Line(unbroken(row.left), right, row.note, row.tag, row.anchor, row.counted, row.opens)


def _beside(row: StepRow, room: float) -> list[Line]:
    first, *rest = broken(f"{row.sign} {row.right}", room - INDENT)
    lines = [Line(unbroken(row.left), first, opens=row.opens)]
    lines += (Line("", rf"\qquad {tex}") for tex in rest)
    last = lines.pop()
    return [*lines, replace(_line(row), left=last.left, right=last.right, opens=last.opens)]


def _beneath(row: StepRow, room: float) -> list[Line]:
    """A wide left side has lines of its own, and the signs stand under it."""
    lead = _beside(StepRow("", "", row.left, opens=row.opens), room) if row.left else []
    under = replace(row, left="", sign=rf"\quad {row.sign}", opens=row.opens and not lead)
    return lead + _beside(under, room)


def _tags_width(lines: Sequence[Line]) -> float:
    return max(words_width(in_brackets(line.tag)) + _GAP if line.tag else 0 for line in lines)


def _fits(lines: Sequence[Line], room: float) -> bool:
    columns = (
        max(width(line.left) for line in lines),
        max(width(line.right) for line in lines),
        max(_NOTE_SIZE * words_width(line.note) + _GAP * bool(line.note) for line in lines),
    )
    return sum(columns) + _tags_width(lines) <= room


def _with_remarks(line: Line, room: float) -> Iterator[Line | Remark]:
    yield replace(line, note=())
    yield from map(Remark, _wrapped(line.note, room / _NOTE_SIZE))


def _wrapped(words: Words, room: float) -> Iterator[list[Inline]]:
    line: list[Inline] = []
    for inline in words:
        for part in re.findall(r"\S{1,20}\s*|\s+", inline) if isinstance(inline, str) else [inline]:
            if line and words_width([*line, part]) > room:
                yield line
                line = []
            if line and isinstance(part, str) and isinstance(line[-1], str):
                line[-1] += part
            else:
                line.append(part)
    if line:
        yield line
