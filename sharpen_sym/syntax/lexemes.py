"""Lexemes, the smallest parts of a formula that have a meaning, and the scanner for them.

A token is one character or command. A lexeme is a whole number, word or sign, or a construct such
as a fraction, whose `parts` are lists of further lexemes.
"""

import re
from bisect import bisect_left
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from enum import Enum, auto
from itertools import accumulate

from sharpen_sym.syntax import spellings as tex
from sharpen_sym.syntax.spellings import CONNECTIVES, LAYOUT, PUNCTUATION

MAX_TOKENS = 100_000
MAX_DEPTH = 60
TOO_DEEP = f"a formula may be nested {MAX_DEPTH} deep, and this one is deeper"


class Form(Enum):
    """The kinds of lexeme, with what each keeps in the fields of `Lexeme`."""

    LETTER = auto()  # `note` is "upright" if it is in upright type
    WORD = auto()  # `note` is "operator" if it takes an operand
    TEXT = auto()  # a word from text mode; `note` has "<" and ">" for a space before and after it
    NAME = auto()  # a whole name in plain text, which no custom gives another role
    NUMBER = auto()
    COMPUTED = auto()  # inline code, such as `\Sexpr{...}`
    SIGN = auto()  # `note` is its side (see `spellings.SIZES`), or the words above it
    SYMBOL = auto()  # a sign that is an operand
    SCRIPT = auto()  # `text` is ^ or _; `note` is "closed" if `{}` follows it
    MARK = auto()  # `text` is an accent or a type face
    COMMAND = auto()  # `text` is frac, binom, atop or sqrt
    GROUP = auto()  # braces that affect the meaning
    BRACKETS = auto()  # `text` is the pair, such as "()"
    TABLE = auto()  # `text` is its environment
    ERROR = auto()  # `text` is what is wrong with it
    UNMATCHED = auto()  # an error that makes its whole sum unreadable, such as a lone bracket


@dataclass(slots=True)
class Lexeme:
    """One lexeme, which covers the tokens from `start` up to `end`."""

    form: Form
    text: str
    start: int
    end: int
    parts: tuple[list["Lexeme"], ...] = ()
    note: str = ""
    spaced: bool = False  # it follows a space command
    sign: str = ""  # the text of a SIGN, and empty for every other form

    @property
    def starts_with_space(self) -> bool:
        r"""Whether it is text with a space before it, as in `\text{ if}`."""
        return self.form is Form.TEXT and "<" in self.note

    @property
    def ends_with_space(self) -> bool:
        return self.form is Form.TEXT and ">" in self.note

    @property
    def is_connective(self) -> bool:
        """Whether it is words such as "for all" or "(by symmetry)"."""
        if self.form is not Form.TEXT:
            return False
        first = self.text.partition(" ")[0].rstrip(".,:;")
        return self.text.startswith(("(", "[", r"\eqref")) or (
            not first.isupper() and first.lower() in CONNECTIVES
        )


Lexemes = list[Lexeme]


def sign_at(text: str, start: int, end: int, note: str = "") -> Lexeme:
    """Make a lexeme of the form SIGN."""
    return Lexeme(Form.SIGN, text, start, end, (), note, False, text)


def split_at(lexemes: Lexemes, signs: Collection[str]) -> list[Lexemes]:
    """Split the lexemes at these signs, as `str.split` does."""
    runs: list[Lexemes] = [[]]
    for lexeme in lexemes:
        if lexeme.sign in signs:
            runs.append([])
        else:
            runs[-1].append(lexeme)
    return runs


def strip_signs(lexemes: Lexemes, signs: Collection[str] = LAYOUT | PUNCTUATION) -> Lexemes:
    """Remove these signs from both ends, as `str.strip` does."""
    start, end = 0, len(lexemes)
    while start < end and lexemes[start].sign in signs:
        start += 1
    while start < end and lexemes[end - 1].sign in signs:
        end -= 1
    return lexemes[start:end]


# The machinery of the lexer: the tokens of a formula, and a scanner that applies rules to them.
#
# `Scanner` looks each token up in a table of rules, and the rule adds lexemes. An argument, such as
# the top of a fraction, gets a scanner of its own. The rules are in `latex_lexer` and `words`.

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
