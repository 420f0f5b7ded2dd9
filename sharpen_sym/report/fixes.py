"""Show a fix as a diff of the author's source, with the changed part of each line marked."""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import takewhile
from textwrap import dedent

from sharpen_sym.report.blocks import EditedLine, SourceEdit
from sharpen_sym.report.text import one_line
from sharpen_sym.results.findings import Fix

_TOKEN = re.compile(r"\\[a-zA-Z]+|\d+|.", re.DOTALL)


def diff_of(fix: Fix, columns: int) -> SourceEdit | None:
    """Return the diff of a fix, cut to `columns`. A fix with no place or no change has none."""
    if fix.place is None:
        return None
    old = list(map(_printable, fix.before.split("\n")))
    new = list(map(_printable, fix.after.split("\n")))
    dedented = dedent("\n".join(old + new)).split("\n")
    old, new = dedented[: len(old)], dedented[len(old) :]
    lines: list[EditedLine] = []
    matcher = SequenceMatcher(None, old, new, autojunk=False)
    for kind, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        if kind != "equal":
            removed, added = old[old_start:old_end], new[new_start:new_end]
            head, tail = _common_ends("\n".join(removed), "\n".join(added))
            lines += _split_lines("-", fix.place.line + old_start, removed, head, tail)
            lines += _split_lines("+", fix.place.line + new_start, added, head, tail)
    return SourceEdit(_shorten_lines(lines, columns)) if lines else None


def _printable(line: str) -> str:
    return "".join(map(one_line, line)).rstrip()


def _common_ends(old: str, new: str) -> tuple[int, int]:
    """Return how many characters the two share at the start and at the end, in whole tokens."""

    def common(a: Sequence[str], b: Sequence[str]) -> int:
        pairs = takewhile(lambda pair: pair[0] == pair[1], zip(a, b, strict=False))
        return sum(len(token) for token, _ in pairs)

    head = common(_TOKEN.findall(old), _TOKEN.findall(new))
    return head, common(_TOKEN.findall(old[head:])[::-1], _TOKEN.findall(new[head:])[::-1])


def _split_lines(
    sign: str, first: int, texts: list[str], head: int, tail: int
) -> Iterator[EditedLine]:
    """Split lines around the change: all but their first `head` and last `tail` characters."""
    start, end = head, len("\n".join(texts)) - tail
    for number, text in enumerate(texts, first):
        left, right = max(start, 0), max(end, 0)
        yield EditedLine(sign, number, text[:left], text[left:right], text[right:])
        start, end = start - len(text) - 1, end - len(text) - 1


def _shorten_lines(lines: Sequence[EditedLine], columns: int) -> list[EditedLine]:
    """Shorten all lines in the same way, so that their changes stay one above the other."""
    if all(len(line.head + line.changed + line.tail) <= columns for line in lines):
        return list(lines)
    middle = min(max(len(line.changed) for line in lines), columns // 2)
    free = columns - middle
    left = min(
        max(len(line.head) for line in lines),
        max(free // 2, free - max(len(line.tail) for line in lines)),
    )

    def short(text: str, most: int, before: int) -> str:
        """Shorten the text to `most` characters, with an ellipsis after the first `before`."""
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
