"""The parts of a typeset report, in a form that does not depend on the output format.

A report is a sequence of `Block`s, and running text is `Words`: a sequence of `Inline`s. A new kind
of either needs a case in `html_report`, `latex_report` and `markdown_report`.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

from rich.cells import cell_len

from sharpen_sym.results.verdict import Status


@dataclass(frozen=True)
class InlineMath:
    tex: str


@dataclass(frozen=True)
class Verbatim:
    text: str


@dataclass(frozen=True)
class Mark:
    """The status of a step, shown as a small label."""

    status: Status


@dataclass(frozen=True)
class Hyperlink:
    words: "Words"
    anchor: str
    to_equation: bool = False


# A string is plain text, and each format escapes it.
Inline: TypeAlias = str | InlineMath | Verbatim | Mark | Hyperlink
Words: TypeAlias = Sequence[Inline]


def plain_text(words: Words) -> str:
    """Return the words as text, for a place that takes no markup. A formula gives its LaTeX."""
    shown = (w.tex if isinstance(w, InlineMath) else getattr(w, "text", w) for w in words)
    return "".join(map(str, shown))


def join_words(parts: Iterable[Words], separator: str) -> list[Inline]:
    """Concatenate the parts that are not empty, with the separator between them."""
    words: list[Inline] = []
    for part in filter(any, parts):
        if words:
            words.append(separator)
        words += part
    return words


@dataclass(frozen=True)
class Headline:
    level: int  # 0 for the title
    words: Words
    anchor: str = ""


@dataclass(frozen=True)
class Paragraph:
    words: Words
    aside: bool = False  # about the checking, and not a part of the argument
    runs_on: bool = False  # it joins the paragraph before it, or else the one after


@dataclass(frozen=True)
class Line:
    """One line of a display. Its two parts meet where the display is aligned."""

    left: str
    right: str
    note: Words = ()
    tag: str = ""
    anchor: str = ""
    auto_numbered: bool = False  # the tag is a running number, which LaTeX may count by itself
    may_start_page: bool = False  # a page may end before it


@dataclass(frozen=True)
class Remark:
    """A line of a display that holds only words, for want of room beside the formula."""

    note: Words


@dataclass(frozen=True)
class Display:
    """Displayed mathematics: lines that are aligned with each other."""

    lines: Sequence[Line | Remark]


@dataclass(frozen=True)
class Tabular:
    """A table. Its first column holds words, and may wrap; the others hold numbers."""

    title: Words
    header: Sequence[Words]
    rows: Sequence[Sequence[Words]]
    note: Words = ()


@dataclass(frozen=True, eq=False)
class Picture:
    caption: Words
    draw: Callable[[Any], None] | str  # on Matplotlib axes; or, only for HTML, finished SVG


class EditedLine(NamedTuple):
    """One removed or added line of a diff, split around the part that changed."""

    sign: str  # "-" or "+"
    number: int
    head: str
    changed: str
    tail: str


@dataclass(frozen=True)
class SourceEdit:
    """Lines of the author's source, before and after a fix."""

    lines: Sequence[EditedLine]

    def carets(self, line: EditedLine) -> str:
        """Return the carets that mark the line's change where there is no colour, or "".

        They point at the added text if there is any, and otherwise at the removed text.
        """
        adds = any(each.changed for each in self.lines if each.sign == "+")
        pointed = line.changed and line.sign == ("+" if adds else "-")
        return " " * cell_len(line.head) + "^" * cell_len(line.changed) if pointed else ""


Content: TypeAlias = Words | Display | SourceEdit
Item: TypeAlias = tuple[str, Content]


@dataclass(frozen=True)
class Listing:
    """Items, each with a short label beside it."""

    items: Sequence[Item]


@dataclass(frozen=True)
class Card:
    """A fault, an erratum or an export, set apart from the text."""

    kind: str  # a status, "erratum", "export" or "bug"
    title: Words
    body: Sequence["Block"]


Block: TypeAlias = Headline | Paragraph | Display | Tabular | Picture | Listing | Card


def merge_paragraphs(blocks: Iterable[Block]) -> list[Block]:
    """Merge each paragraph that `runs_on` with its neighbour."""
    merged: list[Block] = []
    for block in blocks:
        match merged[-1:], block:
            case [Paragraph(aside=False) as last], Paragraph() if last.runs_on or block.runs_on:
                still_runs_on = last.runs_on and block.runs_on
                merged[-1] = Paragraph([*last.words, " ", *block.words], runs_on=still_runs_on)
            case _:
                merged.append(block)
    return merged


def find_pictures(blocks: Iterable[Block]) -> Iterator[Picture]:
    """Yield every picture, including those inside cards."""
    for block in blocks:
        if isinstance(block, Card):
            yield from find_pictures(block.body)
        elif isinstance(block, Picture):
            yield block
