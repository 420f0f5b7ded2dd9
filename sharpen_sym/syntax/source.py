"""What was typed, and where: files, places, tokens and formulas."""

from bisect import bisect_right
from dataclasses import dataclass
from typing import NamedTuple


@dataclass(frozen=True, order=True)
class Place:
    file: str
    line: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


@dataclass(frozen=True, eq=False)
class Source:
    """One file. Of a notebook, `typed` is the Markdown cells, with their lines in the file."""

    file: str
    typed: str
    line_starts: tuple[int, ...]
    line_numbers: tuple[int, ...]

    def place(self, offset: int) -> Place:
        return Place(self.file, self.line_numbers[bisect_right(self.line_starts, offset) - 1])


class Token(NamedTuple):
    r"""A command such as `\frac`, or one character; any run of white space is one " ".

    These are one token each, braces and all: `\begin{name}`, `\end{name}`, `\label{name}`,
    `\tag{name}`, `\eqref{name}` (for every kind of reference) and `\Sexpr{code}` (for every kind of
    inline code). A token from the body of a macro has the range of the macro's whole use.
    """

    text: str
    source: Source
    start: int
    end: int


@dataclass(frozen=True)
class Math:
    r"""One formula, with macros expanded. `&`, `\\` and inner environments are kept."""

    tokens: tuple[Token, ...]
    display: bool
    environment: str = ""  # such as "align" or "multline", without the star
