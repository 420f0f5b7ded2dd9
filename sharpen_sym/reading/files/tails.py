"""Whether a test is one-sided: its sentence says, or else the nearest scope that does."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence

from sharpen_sym.reading.tex.transcript import PARAGRAPH_END, SECTION_END

_SAID = re.compile(
    r"\b(?:(?P<two>(?:two|2)[-‐‑– ](?:tail|side)|non-?directional)"
    r"|(?:one|1|single|left|right|upper|lower)[-‐‑– ](?:tail|side)d?(?:ed)?\b"
    r"|directional\s+(?:test|hypothes|predict))",
    re.IGNORECASE,
)
_GENERAL = re.compile(
    r"\b(?:all|every|throughout|unless|tests|p[- ]values|hypotheses|analyses)\b", re.IGNORECASE
)
_ENDS = (
    rf"[.?!]\s+(?=[A-Z])|[{PARAGRAPH_END}{SECTION_END}]",
    f"[{PARAGRAPH_END}{SECTION_END}]",
    SECTION_END,
)
_ONE, _TWO = ("nearer", "farther"), ("both",)
_NEARBY = 300


class Sidedness:
    def __init__(self, text: str, tests: Sequence[re.Match[str]]) -> None:
        # The ends of sentences, of paragraphs and of sections.
        self._ends = [[0, *(m.end() for m in re.finditer(e, text)), len(text)] for e in _ENDS]
        self._tests = [test.start() for test in tests]
        self._said: dict[bool, list[int]] = {True: [], False: []}  # by whether it says "two"
        self._rules: dict[bool, list[int]] = {True: [], False: []}
        self._general: set[bool] = set()
        for said in _SAID.finditer(text):
            at, two = said.start(), bool(said["two"])
            start, end = self._around(at, 0)
            general = _GENERAL.search(text, max(start, at - _NEARBY), min(end, at + _NEARBY))
            self._said[two].append(at)
            self._general |= {two} if general else set()
            # What is said beside a test is about that test alone, unless it speaks of many.
            if general or not _count(self._tests, start, end):
                self._rules[two].append(at)

    def _around(self, offset: int, scope: int) -> tuple[int, int]:
        ends = self._ends[scope]
        position = bisect_right(ends, offset)
        return ends[position - 1], ends[position]

    def tails(self, test: re.Match[str]) -> tuple[str, ...]:
        for scope in range(len(_ENDS)):
            span = self._around(test.start(), scope)
            said = self._rules if scope else self._said
            one, two = _count(said[False], *span), _count(said[True], *span)
            if one and not two and scope == 0 and _count(self._tests, *span) == 1:
                return _ONE
            if one or two:
                return (*_TWO, "nearer") if one else _TWO
        return (*_TWO, "nearer") if False in self._general else _TWO


def _count(offsets: Sequence[int], start: int, end: int) -> int:
    return bisect_left(offsets, end) - bisect_left(offsets, start)
