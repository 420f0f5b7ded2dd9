"""What each part of the grammar may ask of the whole."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from enum import Enum, auto

from sharpen_sym.syntax import spellings as tex
from sharpen_sym.syntax.lexemes import Lexeme, Lexemes
from sharpen_sym.syntax.scanner import Tape
from sharpen_sym.syntax.tree import Letter, Marked, Node, Opaque, Sub, Sup, Word

ENDS_TOO_SOON = "the formula ends too soon"
_UNPRINTED = (tex.SPACES | tex.IGNORED | {tex.QUAD}) - {" "}


class TreeReader(ABC):
    def __init__(self, tape: Tape) -> None:
        self.tape = tape
        self.depth = 0
        self.problems: dict[Node, tuple[int, str]] = {}  # of each `Opaque`: where, and what

    @abstractmethod
    def group(self, lexemes: Lexemes, at: int, *, in_script: bool = False) -> Node:
        """The tree of what a TeX group holds. If that is nothing, it is `Empty` at `at`."""

    @abstractmethod
    def content(self, lexemes: Lexemes, at: int) -> Node:
        """Likewise for lexemes whose brackets are already paired."""

    @abstractmethod
    def clause(self, lexemes: Lexemes) -> Node:
        """Likewise for lexemes that stand in no bracket, where a list may be a side."""

    def opaque(self, start: int, end: int, problem: str = "", at: int | None = None) -> Node:
        tape, text = self.tape, ""
        texts = [piece for piece in tape.texts[start:end] if piece not in _UNPRINTED]
        for piece, following in zip(texts, [*texts[1:], ""], strict=False):
            if piece != " " or (text[-1:].isalpha() and following[:1].isalpha()):
                text += piece + " " * (piece[0] == "\\" and following.isalpha())
        letters = [
            Letter(text=tape.letters[k], span=(k, k + 1))
            for k in range(start, end)
            if k in tape.letters
        ]
        node = Opaque(*letters, text=text, span=(start, end))
        problem = problem or f"cannot read {text[:30]} here"
        self.problems.setdefault(node, (start if at is None else at, problem))
        return node


_EXPECTATIONS = (Marked(Letter(text="E"), text="bb"), Marked(Letter(text="V"), text="bb"))


class Role(Enum):
    VALUE = auto()
    PLUS = auto()
    TIMES = auto()
    FUNCTION = auto()  # `text` is "wide" if it takes the rest of the product
    BIG = auto()
    INTEGRAL = auto()
    DIFFERENTIAL = auto()  # `node` is its variable
    SLOPE = auto()  # a derivative that waits for its body; `extras` are its variables
    BAR = auto()
    END = auto()


@dataclass(slots=True)
class Operand:
    role: Role
    node: Node
    start: int
    end: int
    text: str = ""
    extras: tuple[Node, ...] = ()  # of a big operator, an integral or a bar: below and above
    spaced: bool = False
    paired: bool = False  # an integral that has a differential, or the reverse

    @property
    def is_value(self) -> bool:
        return self.role is Role.VALUE


def reach_of(name: Node, first: Lexeme) -> str:
    """How far the name reaches as an operator; "" if it is none."""
    ranges = isinstance(name, Sub) and name.args[0].text not in tex.FUNCTIONS
    while isinstance(name, Sub | Sup):
        name = name.args[0]
    if isinstance(name, Letter):
        return "wide" if name.text == "E" and first.note == "upright" else ""
    if name in _EXPECTATIONS or (isinstance(name, Word) and name.text in tex.WIDE):
        return "wide"
    operator = first.note == "operator" or name.text in tex.FUNCTIONS
    return ("wide" if ranges else "narrow") if operator else ""
