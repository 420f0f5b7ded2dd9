"""One verdict on the terminal, and the text helpers that the other terminal modules share."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import sympy as sp
from rich.cells import cell_len
from rich.console import Console, ConsoleOptions, Group, RenderableType, RenderResult
from rich.measure import Measurement
from rich.padding import Padding
from rich.table import Column, Table
from rich.text import Text

from sharpen_sym.report.text import as_plain, one_line
from sharpen_sym.report.wording import MOST_REPAIRS, abbreviate, format_place
from sharpen_sym.results.verdict import Status, Verdict
from sharpen_sym.symbolic.printing import as_text
from sharpen_sym.syntax.source import Place

Rows = list[tuple[str, str | Text]]

STYLES = {
    Status.PROVED: "green",
    Status.TESTED: "green",
    Status.UNDECIDED: "yellow",
    Status.REFUTED: "bold red",
}


def plain(text: str, style: str = "") -> Text:
    """Return a user's text, in which neither markup nor escape sequences have any effect."""
    return Text(one_line(text), style)


def author_text(text: str, style: str = "") -> Text:
    """Like `plain`, for the text of a derivation, which may hold `$…$` formulas."""
    return plain(as_plain(text), style)


@dataclass(frozen=True)
class WrappedText:
    """Text whose lines end at a space or, in a long formula, before an operator."""

    text: str

    def __rich_measure__(self, console: Console, options: ConsoleOptions) -> Measurement:
        return Measurement(1, cell_len(self.text))

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        lines = [""]
        for word in re.findall(r"\S+ ?", one_line(self.text)):
            fits = cell_len(word.rstrip()) <= options.max_width
            for part in [word] if fits else re.split(r"(?=[*/])", word):
                if lines[-1] and cell_len(lines[-1] + part.rstrip()) > options.max_width:
                    lines.append("")
                lines[-1] += part
        yield Text("\n".join(line.rstrip() for line in lines))


def formula(expr: sp.Basic | str) -> str:
    return abbreviate(expr if isinstance(expr, str) else as_text(expr))


def heading_line(place: Place | None, word: str, style: str, what: str = "") -> Text:
    """Return a heading of the form "file:line: word: what"."""
    line = Text.assemble(
        plain(f"{format_place(place, whole=True)}: " if place else "", "bold"),
        plain(word, style),
        plain(f": {what}" if what else ""),
    )
    # Editors follow file:line only if it is whole.
    line.no_wrap, line.overflow = True, "ignore"
    return line


def label_grid(rows: Iterable[tuple[str, str | Text]]) -> RenderableType:
    """Return an indented grid of labels and texts. A row with no text is dropped."""
    grid = Table.grid(Column(style="dim", min_width=9), Column(overflow="fold"), padding=(0, 1))
    for label, text in rows:
        if text:
            grid.add_row(label, text if isinstance(text, Text) else WrappedText(text))
    return Padding.indent(grid, 2)


@dataclass(frozen=True)
class VerdictPanel:
    """The verdict on one step: a heading, and labelled rows under it."""

    place: Place | None
    status: Status
    what: str
    rows: Rows

    def __rich__(self) -> RenderableType:
        heading = heading_line(self.place, self.status, STYLES[self.status], self.what)
        return Group(heading, label_grid(self.rows))


def detail_rows(verdict: Verdict, assumed: Sequence[str]) -> Rows:
    """Return the rows that explain a verdict: assumptions, counterexample, reason and repairs."""
    witness = verdict.witness
    return [
        ("assuming", ", ".join(assumed)),
        ("at" if witness and witness.point else "values", str(witness or "")),
        ("value", "" if witness else verdict.value or ""),
        ("because", verdict.reason),
        *(
            ("or if" if i else "holds if", formula(repair.description))
            for i, repair in enumerate(verdict.repairs[:MOST_REPAIRS])
        ),
    ]


def describe(
    verdict: Verdict, place: Place | None = None, what: str = "", assumed: Sequence[str] = ()
) -> VerdictPanel:
    """Return the panel for a verdict, which starts with how the claim was read."""
    reading = "" if verdict.claim is None else formula(verdict.claim)
    return VerdictPanel(
        place, verdict.status, what, [("read as", reading), *detail_rows(verdict, assumed)]
    )
