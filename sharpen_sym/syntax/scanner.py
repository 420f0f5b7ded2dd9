"""The machinery of the lexer: the tokens of a formula, and a scanner that applies rules to them.

`Scanner` looks each token up in a table of rules, and the rule adds lexemes. An argument, such as
the top of a fraction, gets a scanner of its own. The rules are in `latex_lexer` and `words`.
"""

import re
from bisect import bisect_left
from collections.abc import Callable, Mapping
from itertools import accumulate

from sharpen_sym.syntax import spellings as tex
from sharpen_sym.syntax.lexemes import MAX_DEPTH, TOO_DEEP, Form, Lexeme, Lexemes, sign_at

# How many arguments each command takes.
_ARITY = dict.fromkeys([*tex.ACCENTS, *tex.FACES, *tex.UPRIGHT, *tex.TEXTS, r"\sqrt"], 1)
_ARITY |= dict.fromkeys(tex.OPERATOR_MAKERS, 1) | dict.fromkeys(tex.FRACTIONS, 2)
_INVISIBLE = frozenset([" ", r"\!", r"\displaystyle", r"\textstyle", r"\ensuremath", r"\protect"])
_MAX_OPTION_TOKENS = 100


class Tape:
    """The texts of a formula's tokens, and what scanners record about them.

    A position, such as `at`, `start` or `end`, is an index into `texts`.
    """

    def __init__(self, texts: list[str]) -> None:
        self.texts = texts
        self.joined = "".join(texts)
        self.offsets = [0, *accumulate(map(len, texts))]  # of each token in `joined`
        self.partners = _find_partners(texts)
        self.letters: dict[int, str] = {}  # by position
        self.labels: list[tuple[int, str]] = []  # of `\label` and `\tag`, with positions
        # Braces and font commands that were dropped from around lexemes, each as
        # (outer start, start of the lexemes, end of the lexemes, outer end).
        self.wrappers: list[tuple[int, int, int, int]] = []

    def peek(self, at: int) -> str:
        """Return the first token from `at` on that is not white space."""
        return next((text for text in self.texts[at : at + 2] if text != " "), "")

    def match(self, pattern: re.Pattern[str], at: int, end: int) -> tuple[str, int]:
        """Return the text that the pattern matches at this token, and the position after it."""
        found = pattern.match(self.joined, self.offsets[at], self.offsets[end])
        return (found[0], bisect_left(self.offsets, found.end(), at)) if found else ("", at)

    def argument(self, at: int, end: int) -> tuple[int, int, int]:
        r"""Return the start and end of the argument at `at`, and the position after it.

        With no braces it is one token, or a command with its own arguments: `x_\mathrm{max}`.
        """
        texts = self.texts
        while at < end and texts[at] in _INVISIBLE:
            at += 1
        if at < end and texts[at] == "{" and at in self.partners:
            return at + 1, self.partners[at], self.partners[at] + 1
        start, wanted = at, 1
        while wanted and at < end:
            wanted += _ARITY.get(texts[at], 0)
            if texts[at] not in _INVISIBLE:
                wanted -= 1
            at = self.partners.get(at, at) + 1
        return start, at, at

    def option(self, at: int, end: int) -> tuple[int, int, int]:
        """Do as `argument` for an optional one in square brackets. An absent one is empty."""
        start = at + 1 if self.texts[at : at + 1] == [" "] else at
        if start < end and self.texts[start] == "[":
            stop = start
            while stop < min(end, start + _MAX_OPTION_TOKENS):
                if self.texts[stop] == "]":
                    return start + 1, stop, stop + 1
                stop = self.partners.get(stop, stop) + 1
        return at, at, at


def _find_partners(texts: list[str]) -> dict[int, int]:
    r"""Map the position of each `{` and `\begin` to that of its `}` or `\end`."""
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
Rule = Callable[["Scanner", str, int], None]


class Scanner:
    """Scans the tokens from `start` up to `end`, and collects their lexemes in `found`.

    `rules[""]` is the rule for a token that has none of its own.
    """

    def __init__(self, tape: Tape, rules: Mapping[str, Rule], start: int, end: int) -> None:
        self.tape, self.texts, self.rules = tape, tape.texts, rules
        self.at, self.end, self.depth = start, end, 0
        self.upright = False  # within `\mathrm` or text
        self.spaced = False  # a space command stands before the next lexeme
        self.found: Lexemes = []
        # The position and side of a `\left` or `\big` that applies to the next lexeme.
        self.size: tuple[int, str] | None = None

    def lexemes(self) -> Lexemes:
        if self.depth > MAX_DEPTH:
            return [Lexeme(Form.ERROR, TOO_DEEP, self.at, self.end)]
        texts, rules, other = self.texts, self.rules, self.rules[""]
        while (start := self.at) < self.end:
            self.at += 1
            if (text := texts[start]) not in tex.IGNORED:
                rules.get(text, other)(self, text, start)
        return self.found

    def nested(self, start: int, end: int, upright: bool) -> "Scanner":
        inner = Scanner(self.tape, self.rules, start, end)
        inner.depth, inner.upright = self.depth + 1, upright
        return inner

    def inside(self, start: int, end: int, upright: bool | None = None) -> Lexemes:
        """Return the lexemes of an inner range of tokens."""
        return self.nested(start, end, self.upright if upright is None else upright).lexemes()

    def argument(self) -> tuple[int, int]:
        """Move past the next argument, and return its range."""
        start, end, self.at = self.tape.argument(self.at, self.end)
        return start, end

    def add(self, lexeme: Lexeme) -> None:
        if self.spaced:
            lexeme.spaced, self.spaced = True, False
        if self.size:
            lexeme.start, side = self.size
            lexeme.note = side or lexeme.note
            self.size = None
        self.found.append(lexeme)

    def emit(self, form: Form, text: str, start: int, *parts: Lexemes, note: str = "") -> None:
        """Add a lexeme that covers the tokens from `start` to the current position."""
        self.add(Lexeme(form, text, start, self.at, parts, note))

    def unwrap(self, inner: Lexemes, start: int, *, whole: bool = True) -> None:
        """Add the content of braces or a font command in their place: `2{a + b}` is `2a + b`.

        With `whole`, a single lexeme takes over the range of its wrapper.
        """
        if whole and len(inner) == 1:
            inner[0].start, inner[0].end = start, self.at
        elif inner:
            self.tape.wrappers.append((start, inner[0].start, inner[-1].end, self.at))
        for lexeme in inner:
            if lexeme.sign:
                self.add_sign(lexeme)
            else:
                self.add(lexeme)

    def add_sign(self, sign: Lexeme) -> None:
        """Add a sign, joined with those before it if they make one, as `:=` and `...` do."""
        found = self.found
        ligature = tex.LIGATURES.get((found[-1].sign, sign.sign)) if found else None
        if ligature and not self.size and found[-1].note not in tex.SIDES:
            # Dots that are typed singly keep their count, as `y_{..}` needs it.
            dots = (found[-1].note or ".") + "." if sign.sign == "." else ""
            sign = sign_at(ligature, found.pop().start, sign.end, dots)
        elif sign.sign == "·" and [before.sign for before in found[-2:]] == ["·", "·"]:
            sign = sign_at("…", found[-2].start, sign.end, "...")
            del found[-2:]
        self.add(sign)

    def sign(self, text: str, start: int) -> None:
        self.add_sign(sign_at(tex.SIGNS.get(text, text), start, self.at, tex.SIDED.get(text, "")))

    def letter(self, text: str, start: int) -> None:
        self.tape.letters[start] = letter = tex.LETTERS.get(text, text)
        note = "upright" if self.upright else ""
        self.add(Lexeme(Form.LETTER, letter, start, start + 1, (), note))
