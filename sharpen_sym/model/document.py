"""A document as it is read: words and mathematics in their order, each tied to what was typed."""

from bisect import bisect_right
from dataclasses import dataclass
from typing import NamedTuple

from sharpen_sym.model.claim import Place
from sharpen_sym.model.trees.syntax import Node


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
class Words:
    r"""Prose without markup. A paragraph ends with "\n"; a reference is `\eqref{name}`."""

    text: str


@dataclass(frozen=True)
class Math:
    r"""One formula, with macros expanded. `&`, `\\` and inner environments are kept."""

    tokens: tuple[Token, ...]
    display: bool
    environment: str = ""  # such as "align" or "multline", without the star


@dataclass(frozen=True)
class Heading:
    level: int  # 0 for a chapter, 1 for a section or `#`, and so on
    title: str


@dataclass(frozen=True)
class Begin:
    """A block of prose opens: an environment, a fenced div, a directive or an item of a list."""

    name: str  # in lower case, such as "theorem", "proof", "example", "frame", "tabular" or "item"


@dataclass(frozen=True)
class End:
    name: str


@dataclass(frozen=True)
class Directive:
    """A comment such as `% sharpen: assume n > 2`.

    It comes before the formula that it stands in, or whose line it ends.
    """

    place: Place
    verb: str
    text: str
    inside: bool  # it stands in a formula or ends its line, and so is about that line alone


Part = Words | Math | Heading | Begin | End | Directive


@dataclass(frozen=True)
class Omission:
    """A file, macro or display that could not be followed."""

    place: Place
    typed: str
    reason: str


@dataclass(frozen=True)
class Clause:
    """One clause of a formula: a chain of relations, or a lone expression."""

    tree: Node
    lead: str = ""  # the words or the sign that bring it in, such as "for all", "where" or "⇒"
    remarks: str = ""  # words beside it or above its signs, with their `\eqref{name}`
    labels: tuple[str, ...] = ()  # from `\label` and `\tag` on its rows
