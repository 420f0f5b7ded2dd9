"""Derivations on the terminal: in brief or step by step, and their faults."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from textwrap import shorten

import sympy as sp
from rich import box
from rich.console import Console, ConsoleOptions, Group, RenderableType, RenderResult
from rich.padding import Padding
from rich.table import Column
from rich.table import Table as Grid
from rich.text import Text

from sharpen_sym.report.math import ordering
from sharpen_sym.report.terminal.verdict import (
    STYLES,
    VerdictPanel,
    author_text,
    describe,
    label_grid,
)
from sharpen_sym.report.text import as_plain, one_line
from sharpen_sym.report.wording import abbreviate, format_recomputed, only_as_rounded
from sharpen_sym.results.report import (
    Calculation,
    CheckedDerivation,
    Defined,
    Entry,
    Erratum,
    Table,
)
from sharpen_sym.results.verdict import Status
from sharpen_sym.symbolic.definition import FoldedCall
from sharpen_sym.symbolic.printing import as_text, domain_as_text

_LONGEST_FORMS = 48  # characters in both forms of an erratum, for its summary to show them


def _formula(expr: sp.Basic | str) -> str:
    return abbreviate(expr if isinstance(expr, str) else as_text(expr, ordering.terms))


def _tally(statuses: Iterable[Status]) -> Text:
    counts = Counter(statuses)
    parts = [
        Text(f"{counts[s]} {s}", "" if s.holds else STYLES[s])
        for s in reversed(Status)
        if counts[s]
    ]
    return Text(", ").join(parts or [Text("no claims")])


def _table(table: Table, derivation: CheckedDerivation) -> RenderableType:
    grid = Grid(
        "",
        box=box.SIMPLE_HEAD,
        show_edge=False,
        pad_edge=False,
        padding=(0, 1),
        collapse_padding=True,
    )
    for heading in table.columns:
        grid.add_column(author_text(_formula(heading)), justify="right", overflow="fold")
    stars = 0
    no_star = " " if table.bound else ""  # keeps the digits aligned
    for heading, cells in zip(table.rows, table.cells, strict=True):
        row = []
        for step in cells:
            verdict = derivation.verdicts[step]
            star = no_star
            if only_as_rounded(step, verdict, table.bound):
                star = "*"
                stars += 1
            style = "cyan" if verdict.status.holds else STYLES[verdict.status]
            printed = step.claim.relation.rhs.text
            row.append(
                Text.assemble(
                    (printed, "bold"), (f" {format_recomputed(step, verdict)}{star}", style)
                )
            )
        grid.add_row(author_text(_formula(heading)), *row)
    note = Text(f'* In these {stars} cells, "{table.bound}" holds only as rounded.', "dim")
    notes = [note] if stars else []
    title = Text.assemble(author_text(table.title), (" (printed, then recomputed)", "dim"))
    return Padding(Group(title, grid, *notes), (1, 0, 0, 2), expand=False)


@dataclass(frozen=True)
class _ErratumLines:
    """One line for each erratum: its place, and as much as fits of what is wrong there."""

    errata: Sequence[Erratum]

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        places = [_truncate(as_plain(each.at), options.max_width // 3) for each in self.errata]
        column = max(map(len, places)) + 2
        for place, erratum in zip(places, self.errata, strict=True):
            summary = _truncate(_erratum_summary(erratum), options.max_width - column)
            yield Text.assemble((place.ljust(column), "bold"), summary)


def _truncate(text: str, columns: int) -> str:
    return shorten(one_line(text), max(columns, 1), placeholder="…", break_on_hyphens=False)


def _erratum_summary(erratum: Erratum) -> str:
    printed, corrected = (step.claim.relation for step in erratum.steps)
    name, note = as_plain(erratum.name), as_plain(erratum.note)
    if printed.lhs == corrected.lhs:
        wrong, right = _formula(printed.rhs), _formula(corrected.rhs)
        # Outside its derivation, only a number or a short formula speaks for itself.
        folded = any(side.has(FoldedCall) for side in (printed.rhs, corrected.rhs))
        if not note or (not folded and len(right + wrong) <= _LONGEST_FORMS):
            return f"{name}: {right}, not {wrong}" if name else f"{right}, not {wrong}. {note}"
    return note or f"{_formula(corrected)}, not {_formula(printed)}"


def _title_and_tally(title: str, derivations: Sequence[CheckedDerivation]) -> tuple[Text, Text]:
    passed = all(derivation.passed for derivation in derivations)
    mark = Text("✓ ", "green") if passed else Text("✗ ", "bold red")
    return mark + author_text(title), _tally(s for each in derivations for s in each.statuses)


def brief_listing(
    source: str, derivations: Sequence[CheckedDerivation]
) -> Iterator[RenderableType]:
    """Yield the tallies, each table with a failed or starred cell, and a line for each erratum."""
    grid = Grid.grid(Column(overflow="fold"), Column(), padding=(0, 3))
    grouped = bool(source) and len(derivations) > 1
    if grouped:
        grid.add_row(*_title_and_tally(source, derivations))
    for derivation in derivations:
        if not (grouped and derivation.passed):
            title, tally = _title_and_tally(derivation.title, [derivation])
            grid.add_row(Text("  " if grouped else "") + title, tally)
    yield grid
    entries = [(d, entry) for d in derivations for entry in d.entries]
    yield from (_table(e, d) for d, e in entries if isinstance(e, Table) and _is_notable(e, d))
    if errata := [e for d, e in entries if isinstance(e, Erratum) and d.status(e).holds]:
        yield Padding(Group(Text("Errata", "dim"), _ErratumLines(errata)), (1, 0, 0, 2))
    yield ""


def _is_notable(table: Table, derivation: CheckedDerivation) -> bool:
    starred = (only_as_rounded(s, derivation.verdicts[s], table.bound) for s in table.steps)
    return any(starred) or not derivation.status(table).holds


def full_listing(source: str, derivations: Sequence[CheckedDerivation]) -> Iterator[RenderableType]:
    """Yield every definition, step, table and erratum."""
    if source:
        yield from (author_text(source, "bold"), "")
    for derivation in derivations:
        yield Text("   ").join(_title_and_tally(derivation.title, [derivation]))
        for entry in derivation.entries:
            if isinstance(entry, Table):
                yield from (_table(entry, derivation), "")
            elif rows := list(_rows(entry, derivation)):
                yield label_grid(rows)
        yield ""


def _rows(entry: Entry, derivation: CheckedDerivation) -> Iterator[tuple[str, str]]:
    if isinstance(entry, Defined):
        yield "defined", f"{_formula(entry.definition())} := {_formula(entry.definition.body)}"
    elif isinstance(entry, Erratum):
        about = ": ".join(filter(None, [entry.at, entry.name, entry.note]))
        yield "erratum", as_plain(about)
        yield "  printed", _formula(entry.printed.claim.relation)
        yield "  fails", str(derivation.verdicts[entry.printed].witness or "")
        status = derivation.verdicts[entry.corrected].status
        yield f"  {status}", _formula(entry.corrected.claim.relation)
    else:
        assumed = domain_as_text(entry.where) if isinstance(entry, Calculation) else []
        for step in entry.steps:
            name = getattr(entry, "name", "")
            claim = step.claim.relation
            details = [f"line {step.place.line}", _step_description(entry, step.label, step.reason)]
            if assumed:
                details.append(f"for {', '.join(assumed)}")
            shown = f"≈ {_formula(claim.rhs)}" if name else _formula(claim)
            yield derivation.verdicts[step].status, f"{shown} [{'; '.join(filter(None, details))}]"


def faults(derivation: CheckedDerivation) -> Iterator[VerdictPanel]:
    """Yield a panel for each step that makes the derivation fail."""
    for entry in derivation.entries:
        for step in entry.steps:
            verdict = replace(derivation.verdicts[step], claim=step.claim.relation)
            if isinstance(entry, Erratum) and step is entry.printed:
                if verdict.status is not Status.REFUTED:
                    yield describe(
                        verdict,
                        step.place,
                        f"the printed form of the erratum at {entry.at} was not refuted",
                    )
            elif not verdict.status.holds:
                yield describe(
                    verdict, step.place, _step_description(entry, step.label, step.reason)
                )


def _step_description(entry: Entry, label: str | None, reason: str) -> str:
    """Return the words that tell a reader which step is meant."""
    if isinstance(entry, Table):
        return f"a cell of {as_plain(entry.title)}"
    if isinstance(entry, Erratum):
        return f"the correction at {entry.at}"
    parts = [
        f"equation ({label})" if label else "",
        reason,
        getattr(entry, "name", ""),
        getattr(entry, "at", ""),
    ]
    return as_plain(", ".join(filter(None, parts)))
