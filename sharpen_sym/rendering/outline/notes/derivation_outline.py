"""A checked derivation as blocks: its text, steps, tables, errata, figures and exports."""

import linecache
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby, pairwise

from sharpen_sym.model import report
from sharpen_sym.model.report import Entry
from sharpen_sym.model.verdict import Status
from sharpen_sym.rendering.blocks import (
    Block,
    Card,
    Inline,
    Paragraph,
    Picture,
    Verbatim,
    run_together,
)
from sharpen_sym.rendering.outline import certificates, scope, verdicts
from sharpen_sym.rendering.outline.notes import preliminaries, solutions, source_numbers, step_rows
from sharpen_sym.rendering.outline.notes.section import TypesetSection
from sharpen_sym.rendering.wording.quoting import where

_Layout = Callable[[TypesetSection, Sequence[Entry]], Iterator[Block]]


def blocks(
    section: TypesetSection, explained: set[str], certify: certificates.Certify | None
) -> list[Block]:
    """`explained` holds the notation that the reader has met, and gains this section's."""
    entries, said = section.entries, preliminaries.sentences(section, explained)
    found: list[Block] = []
    for start, end in pairwise([*sorted({0, *said}), len(entries)]):
        found += [Paragraph(said[start], runs_on=True)] if start in said else []
        for layout, run in groupby(range(start, end), lambda k: _layout(section, entries, k)):
            found += layout(section, [entries[k] for k in run])
    if certify and section.derivation.passed:
        offered = [e for e in section.derivation.entries if isinstance(e, report.ExportEntry)]
        public = [export for export in offered if not export.name.startswith("_")]
        found += certificates.exports(public, section.printer, section.room, certify)
    return run_together(found)


def _layout(section: TypesetSection, entries: Sequence[Entry], position: int) -> _Layout:
    entry, around = entries[position], entries[max(position - 1, 0) : position + 2]
    tabled = [each for each in around if source_numbers.fits_a_table(section, each)]
    if entry in tabled and (tabled[1:] or getattr(entry, "name", None)):
        return source_numbers.numbers
    if isinstance(entry, report.Answer) or (position and solutions.is_named_by(around[0], entry)):
        return solutions.blocks
    is_step = isinstance(entry, report.Calculation | report.Defined | report.PrintedNumber)
    return step_rows.blocks if is_step else _each


def _each(section: TypesetSection, entries: Sequence[Entry]) -> Iterator[Block]:
    for entry in entries:
        if isinstance(entry, report.Text):
            yield Paragraph(section.words(entry.text))
        elif isinstance(entry, report.Figure):
            yield Picture(section.words(entry.caption), entry.draw)
        elif isinstance(entry, report.Table):
            yield source_numbers.table(section, entry)
        elif isinstance(entry, report.Erratum):
            yield source_numbers.erratum(section, entry)


def fault_cards(section: TypesetSection) -> Iterator[Card]:
    derivation, printer = section.derivation, section.printer
    misprints = {e.printed for e in derivation.entries if isinstance(e, report.Erratum)}
    for step in derivation.failed_steps:
        verdict = replace(derivation.verdicts[step], claim=step.claim.relation)
        title: list[Inline] = [Verbatim(where(step.place)), ", in ", section.link()]
        if step in misprints:
            title.append(", where it is given as an erratum")
        source = linecache.getline(step.place.file, step.place.line).strip()
        assumed = scope.parts(scope.of_step(step), printer)
        shown = verdicts.card(verdict, printer, section.room, title, source, assumed)
        yield replace(shown, kind=Status.REFUTED) if verdict.status.holds else shown
