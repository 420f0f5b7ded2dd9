"""One verdict on the terminal, and the pieces that the other parts are made of."""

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

from sharpen_sym.report.escaping import one_line
from sharpen_sym.report.inline_math import as_plain
from sharpen_sym.report.wording import MOST_REPAIRS, shortened, where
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
    """Users' text, in which neither markup nor escape sequences have any effect."""
    return Text(one_line(text), style)


def authors(text: str, style: str = "") -> Text:
    """Text of a derivation, which may hold `$…$` formulas."""
    return plain(as_plain(text), style)


@dataclass(frozen=True)
class Wrapped:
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
    return shortened(expr if isinstance(expr, str) else as_text(expr))


def headed(place: Place | None, word: str, style: str, what: str = "") -> Text:
    line = Text.assemble(
        plain(f"{where(place, whole=True)}: " if place else "", "bold"),
        plain(word, style),
        plain(f": {what}" if what else ""),
    )
    # Editors follow file:line only if it is whole.
    line.no_wrap, line.overflow = True, "ignore"
    return line


def labelled(rows: Iterable[tuple[str, str | Text]]) -> RenderableType:
    grid = Table.grid(Column(style="dim", min_width=9), Column(overflow="fold"), padding=(0, 1))
    for label, text in rows:
        if text:
            grid.add_row(label, text if isinstance(text, Text) else Wrapped(text))
    return Padding.indent(grid, 2)


@dataclass(frozen=True)
class Ruling:
    """What became of one step, under a heading."""

    place: Place | None
    status: Status
    what: str
    rows: Rows

    def __rich__(self) -> RenderableType:
        heading = headed(self.place, self.status, STYLES[self.status], self.what)
        return Group(heading, labelled(self.rows))


def grounds(verdict: Verdict, assumed: Sequence[str]) -> Rows:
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
) -> Ruling:
    reading = "" if verdict.claim is None else formula(verdict.claim)
    return Ruling(place, verdict.status, what, [("read as", reading), *grounds(verdict, assumed)])
