"""What was typed, and where: files, places, tokens and formulas."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple


@dataclass(frozen=True, order=True)
class Place:
    """A line of a file."""

    file: str
    line: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


@dataclass(frozen=True, eq=False)
class Source:
    """The text of one file.

    For a notebook, `typed` holds only the Markdown cells, and `line_numbers` gives the line of the
    file on which each of their lines stands.
    """

    file: str
    typed: str
    line_starts: tuple[int, ...]  # offsets in `typed`
    line_numbers: tuple[int, ...]

    def place(self, offset: int) -> Place:
        return Place(self.file, self.line_numbers[bisect_right(self.line_starts, offset) - 1])


def source_of(file: str, text: str, numbers: Sequence[int] = ()) -> Source:
    """Make a `Source`, whose lines count from 1 unless `numbers` is given."""
    starts = (0, *(newline.end() for newline in re.finditer("\n", text)))
    return Source(file, text, starts, tuple(numbers or range(1, len(starts) + 1)))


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
