"""The smallest parts of a formula that mean something."""

from collections.abc import Collection
from dataclasses import dataclass
from enum import Enum, auto

from sharpen_sym.syntax.spellings import CONNECTIVES, LAYOUT, PUNCTUATION

MOST_TOKENS = 100_000
DEEPEST = 40
TOO_DEEP = f"the formula nests more than {DEEPEST} deep"


class Form(Enum):
    LETTER = auto()
    WORD = auto()  # `note` is "operator" if it takes an operand
    TEXT = auto()  # a word from text mode; `note` has "<" and ">" for a space before and after it
    NUMBER = auto()
    UNKNOWN = auto()
    SIGN = auto()  # `note` is its size, or the words above it
    SYMBOL = auto()  # a sign that is an operand
    SCRIPT = auto()  # `text` is ^ or _
    MARK = auto()
    COMMAND = auto()  # frac, binom or sqrt
    GROUP = auto()
    FENCE = auto()  # `text` is its pair of brackets
    TABLE = auto()  # `text` is its environment
    JUNK = auto()  # `text` is what is wrong with it
    STRAY = auto()  # junk that leaves all of its sum in doubt, as a lone bracket does


@dataclass(slots=True)
class Lexeme:
    """`start` and `end` are positions among the tokens. Only a SIGN has a `sign`: its text."""

    form: Form
    text: str
    start: int
    end: int
    parts: tuple[list["Lexeme"], ...] = ()
    note: str = ""
    spaced: bool = False  # it follows a space command
    sign: str = ""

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
    return Lexeme(Form.SIGN, text, start, end, (), note, False, text)


def cut(lexemes: Lexemes, signs: Collection[str]) -> list[Lexemes]:
    """The runs between these signs."""
    runs: list[Lexemes] = [[]]
    for lexeme in lexemes:
        if lexeme.sign in signs:
            runs.append([])
        else:
            runs[-1].append(lexeme)
    return runs


def trimmed(lexemes: Lexemes, signs: Collection[str] = LAYOUT | PUNCTUATION) -> Lexemes:
    """Without these signs at either end."""
    start, end = 0, len(lexemes)
    while start < end and lexemes[start].sign in signs:
        start += 1
    while start < end and lexemes[end - 1].sign in signs:
        end -= 1
    return lexemes[start:end]
