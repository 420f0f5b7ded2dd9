"""A pass over a range of tokens, which gathers lexemes by a table of rules."""

import re
from bisect import bisect_left
from collections.abc import Callable, Mapping
from itertools import accumulate

from sharpen_sym.syntax import spellings as tex
from sharpen_sym.syntax.lexemes import DEEPEST, TOO_DEEP, Form, Lexeme, Lexemes, sign_at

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


# A rule takes its first token and that token's position, and moves `at` past the rest.
Rule = Callable[["Scan", str, int], None]


class Scan:
    """`rules` has the rule for any other token under the empty string."""

    def __init__(self, tape: Tape, rules: Mapping[str, Rule], start: int, end: int) -> None:
        self.tape, self.texts, self.rules = tape, tape.texts, rules
        self.at, self.end, self.depth = start, end, 0
        self.upright = self.spaced = False
        self.found: Lexemes = []
        self.size: tuple[int, str] | None = None

    def lexemes(self) -> Lexemes:
        if self.depth > DEEPEST:
            return [Lexeme(Form.JUNK, TOO_DEEP, self.at, self.end)]
        texts, rules, other = self.texts, self.rules, self.rules[""]
        while (start := self.at) < self.end:
            self.at += 1
            if (text := texts[start]) not in tex.IGNORED:
                rules.get(text, other)(self, text, start)
        return self.found

    def nested(self, start: int, end: int, upright: bool) -> "Scan":
        inner = Scan(self.tape, self.rules, start, end)
        inner.depth, inner.upright = self.depth + 1, upright
        return inner

    def inside(self, start: int, end: int, upright: bool | None = None) -> Lexemes:
        return self.nested(start, end, self.upright if upright is None else upright).lexemes()

    def argument(self) -> tuple[int, int]:
        start, end, self.at = self.tape.argument(self.at, self.end)
        return start, end

    def add(self, lexeme: Lexeme) -> None:
        if self.spaced:
            lexeme.spaced, self.spaced = True, False
        if self.size:
            (lexeme.start, size), self.size = self.size, None
            lexeme.note = size or lexeme.note
        self.found.append(lexeme)

    def emit(self, form: Form, text: str, start: int, *parts: Lexemes, note: str = "") -> None:
        self.add(Lexeme(form, text, start, self.at, parts, note))

    def unwrap(self, inner: Lexemes, start: int, *, whole: bool = True) -> None:
        """What prints as its content is its content: `2{a + b}` is `2a + b`."""
        if whole and len(inner) == 1:
            inner[0].start, inner[0].end = start, self.at
        elif inner:
            self.tape.wrappers.append((start, inner[0].start, inner[-1].end, self.at))
        for lexeme in inner:
            (self.add_sign if lexeme.sign else self.add)(lexeme)

    def add_sign(self, sign: Lexeme) -> None:
        found = self.found
        both = tex.LIGATURES.get((found[-1].sign, sign.sign)) if found else None
        if both and not self.size and found[-1].note not in tex.SIDES:
            # Dots that are typed singly keep their count, as `y_{..}` needs it.
            dots = (found[-1].note or ".") + "." if sign.sign == "." else ""
            sign = sign_at(both, found.pop().start, sign.end, dots)
        elif sign.sign == "·" and [before.sign for before in found[-2:]] == ["·", "·"]:
            sign = sign_at("…", found[-2].start, sign.end, "...")
            del found[-2:]
        self.add(sign)

    def sign(self, text: str, start: int) -> None:
        self.add_sign(sign_at(tex.SIGNS.get(text, text), start, self.at, tex.SIDED.get(text, "")))

    def letter(self, text: str, start: int) -> None:
        self.tape.letters[start] = letter = tex.LETTERS.get(text, text)
        self.add(Lexeme(Form.LETTER, letter, start, start + 1, (), "upright" * self.upright))
