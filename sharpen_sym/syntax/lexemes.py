"""Lexemes: the smallest parts of a formula that have a meaning.

A token is one character or command. A lexeme is a whole number, word or sign, or a construct such
as a fraction, whose `parts` are lists of further lexemes.
"""

from collections.abc import Collection
from dataclasses import dataclass
from enum import Enum, auto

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


def trimmed(lexemes: Lexemes, signs: Collection[str] = LAYOUT | PUNCTUATION) -> Lexemes:
    """Remove these signs from both ends, as `str.strip` does."""
    start, end = 0, len(lexemes)
    while start < end and lexemes[start].sign in signs:
        start += 1
    while start < end and lexemes[end - 1].sign in signs:
        end -= 1
    return lexemes[start:end]
