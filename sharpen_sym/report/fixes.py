"""A fix as an edit of the author's own lines: those removed, those added, and what differs."""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import takewhile
from textwrap import dedent

from sharpen_sym.report.blocks import EditedLine, SourceEdit
from sharpen_sym.report.escaping import one_line
from sharpen_sym.results.findings import Fix

_TOKEN = re.compile(r"\\[a-zA-Z]+|\d+|.", re.DOTALL)


def edit(fix: Fix, columns: int) -> SourceEdit | None:
    """No line is longer than `columns`. A fix that has no place has no edit."""
    if fix.place is None:
        return None
    old, new = ([_printable(line) for line in text.split("\n")] for text in (fix.before, fix.after))
    plain = dedent("\n".join(old + new)).split("\n")
    old, new = plain[: len(old)], plain[len(old) :]
    lines: list[EditedLine] = []
    for kind, i, j, k, m in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        if kind != "equal":
            head, tail = _shared("\n".join(old[i:j]), "\n".join(new[k:m]))
            lines += _lines("-", fix.place.line + i, old[i:j], head, tail)
            lines += _lines("+", fix.place.line + k, new[k:m], head, tail)
    return SourceEdit(_cut(lines, columns)) if lines else None


def _printable(line: str) -> str:
    return "".join(map(one_line, line)).rstrip()


def _shared(old: str, new: str) -> tuple[int, int]:
    """How many characters the two share at the start and at the end, in whole tokens."""

    def common(a: Sequence[str], b: Sequence[str]) -> int:
        pairs = takewhile(lambda pair: pair[0] == pair[1], zip(a, b, strict=False))
        return sum(len(token) for token, _ in pairs)

    head = common(_TOKEN.findall(old), _TOKEN.findall(new))
    return head, common(_TOKEN.findall(old[head:])[::-1], _TOKEN.findall(new[head:])[::-1])


def _lines(sign: str, first: int, texts: list[str], head: int, tail: int) -> Iterator[EditedLine]:
    start, end = head, len("\n".join(texts)) - tail
    for number, text in enumerate(texts, first):
        a, b = max(start, 0), max(end, 0)
        yield EditedLine(sign, number, text[:a], text[a:b], text[b:])
        start, end = start - len(text) - 1, end - len(text) - 1


def _cut(lines: Sequence[EditedLine], columns: int) -> list[EditedLine]:
    """All lines are cut alike, so that the changes stay one above the other."""
    if all(len(line.head + line.changed + line.tail) <= columns for line in lines):
        return list(lines)
    middle = min(max(len(line.changed) for line in lines), columns // 2)
    free = columns - middle
    left = min(
        max(len(line.head) for line in lines),
        max(free // 2, free - max(len(line.tail) for line in lines)),
    )

    def short(text: str, most: int, before: int) -> str:
        """With an ellipsis after its first `before` characters, if it is too long."""
        after = len(text) - (most - before - 1)
        return text if len(text) <= most else f"{text[:before]}…{text[after:]}"

    return [
        line._replace(
            head=short(line.head, left, 0),
            changed=short(line.changed, middle, middle // 2),
            tail=short(line.tail, free - left, free - left - 1),
        )
        for line in lines
    ]
