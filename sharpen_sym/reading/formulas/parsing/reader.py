"""What each part of the grammar may ask of the whole."""

from abc import ABC, abstractmethod

from sharpen_sym.model.trees.syntax import Letter, Node, Opaque
from sharpen_sym.reading.formulas.lexing import spellings as tex
from sharpen_sym.reading.formulas.lexing.lexemes import Lexemes
from sharpen_sym.reading.formulas.lexing.tape import Tape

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
