"""What a typeset report is made of, whichever format it is written in."""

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
    status: Status


@dataclass(frozen=True)
class Hyperlink:
    words: "Words"
    anchor: str
    to_equation: bool = False


# A string is plain text, and each format escapes it.
Inline: TypeAlias = str | InlineMath | Verbatim | Mark | Hyperlink
Words: TypeAlias = Sequence[Inline]


def spelled(words: Words) -> str:
    """For a place that takes only text. A formula is given by its LaTeX."""
    shown = (w.tex if isinstance(w, InlineMath) else getattr(w, "text", w) for w in words)
    return "".join(map(str, shown))


def joined(parts: Iterable[Words], separator: str) -> list[Inline]:
    """The parts that are not empty, with the separator between them."""
    return [inline for part in parts if any(part) for inline in (separator, *part)][1:]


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
    counted: bool = False  # the tag is a running number, which LaTeX may count by itself
    opens: bool = False  # a page may end before it


@dataclass(frozen=True)
class Remark:
    """A line of a display that holds only words, for want of room beside the formula."""

    note: Words


@dataclass(frozen=True)
class Display:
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
        """What points at the change where there is no colour: in the new text, if there is any."""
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


def run_together(blocks: Iterable[Block]) -> list[Block]:
    found: list[Block] = []
    for block in blocks:
        match found[-1:], block:
            case [Paragraph(aside=False) as last], Paragraph() if last.runs_on or block.runs_on:
                alone = last.runs_on and block.runs_on
                found[-1] = Paragraph([*last.words, " ", *block.words], runs_on=alone)
            case _:
                found.append(block)
    return found


def pictures(blocks: Iterable[Block]) -> Iterator[Picture]:
    for block in blocks:
        if isinstance(block, Card):
            yield from pictures(block.body)
        elif isinstance(block, Picture):
            yield block
