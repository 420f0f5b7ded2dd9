"""A formula's tokens, with what is noted about them while they are scanned."""

import re
from bisect import bisect_left
from itertools import accumulate

from sharpen_sym.reading.formulas.lexing import spellings as tex

_ARITY = dict.fromkeys([*tex.ACCENTS, *tex.FACES, *tex.UPRIGHT, *tex.TEXTS, r"\sqrt"], 1)
_ARITY |= dict.fromkeys(tex.OPERATOR_MAKERS, 1) | dict.fromkeys(tex.PAIRED, 2)
_UNSEEN = frozenset([" ", r"\!", r"\displaystyle", r"\textstyle", r"\ensuremath", r"\protect"])


class Tape:
    def __init__(self, texts: list[str]) -> None:
        self.texts = texts
        self.joined = "".join(texts)
        self.offsets = [0, *accumulate(map(len, texts))]
        self.partners = _partners(texts)
        self.letters: dict[int, str] = {}
        self.labels: list[tuple[int, str]] = []
        # What was dropped around some lexemes: its start, their start, their end and its end.
        self.wrappers: list[tuple[int, int, int, int]] = []

    def next(self, at: int) -> str:
        """The first token from here on that is no white space."""
        return next((text for text in self.texts[at : at + 2] if text != " "), "")

    def match(self, pattern: re.Pattern[str], at: int, end: int) -> tuple[str, int]:
        """What the pattern matches from this token on, and the token after that."""
        found = pattern.match(self.joined, self.offsets[at], self.offsets[end])
        return (found[0], bisect_left(self.offsets, found.end(), at)) if found else ("", at)

    def argument(self, at: int, end: int) -> tuple[int, int, int]:
        r"""Where an argument starts and stops, and where the formula goes on.

        With no braces it is one token, or a command with its own arguments: `x_\mathrm{max}`.
        """
        texts = self.texts
        while at < end and texts[at] in _UNSEEN:
            at += 1
        if at < end and texts[at] == "{" and at in self.partners:
            return at + 1, self.partners[at], self.partners[at] + 1
        start, wanted = at, 1
        while wanted and at < end:
            wanted += _ARITY.get(texts[at], 0) - (texts[at] not in _UNSEEN)
            at = self.partners.get(at, at) + 1
        return start, at, at

    def option(self, at: int, end: int) -> tuple[int, int, int]:
        """Likewise for an argument in square brackets, which may be absent."""
        start = at + (self.texts[at : at + 1] == [" "])
        if start < end and self.texts[start] == "[":
            stop = start
            while stop < min(end, start + 100):
                if self.texts[stop] == "]":
                    return start + 1, stop, stop + 1
                stop = self.partners.get(stop, stop) + 1
        return at, at, at


def _partners(texts: list[str]) -> dict[int, int]:
    """Where each group and each environment ends."""
    partners: dict[int, int] = {}
    opened: list[int] = []
    for position, text in enumerate(texts):
        if text == "{" or (text[-1] == "}" and text.startswith(r"\begin{")):
            opened.append(position)
        elif text[-1] == "}" and opened:
            wanted = "{" if text == "}" else text.replace(r"\end{", r"\begin{")
            if texts[opened[-1]] == wanted:
                partners[opened.pop()] = position
    return partners
