"""What a source prints: its numbers, its tables and its errata."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import sympy as sp

from sharpen_sym.report import inline_math
from sharpen_sym.report.blocks import (
    Block,
    Card,
    Inline,
    InlineMath,
    Mark,
    Paragraph,
    Tabular,
    Words,
    joined,
)
from sharpen_sym.report.math.lines import width
from sharpen_sym.report.outline import conditions as scope
from sharpen_sym.report.outline import verdicts
from sharpen_sym.report.outline.displays import display
from sharpen_sym.report.outline.section import TypesetSection
from sharpen_sym.report.wording import only_as_rounded, recomputed
from sharpen_sym.results import report
from sharpen_sym.results.report import Entry, Step
from sharpen_sym.symbolic.nodes import Rounded

_WIDEST_IN_TABLE = 0.4  # of the line


def fits_a_table(section: TypesetSection, number: Entry) -> bool:
    if not isinstance(number, report.PrintedNumber):
        return False
    formula = section.printer.tex(number.step.claim.relation.lhs)
    return bool(number.name) or width(formula) <= _WIDEST_IN_TABLE * section.room


def _number(section: TypesetSection, step: Step) -> tuple[Inline, Inline]:
    """As printed, and as recomputed."""
    found = recomputed(step, section.derivation.verdicts[step])
    return verdicts.math(step.claim.relation.rhs, section.printer), verdicts.value(found)


def numbers(section: TypesetSection, entries: Sequence[Entry]) -> Iterator[Block]:
    numbers = [entry for entry in entries if isinstance(entry, report.PrintedNumber)]
    rows: list[list[Words]] = []
    for entry in numbers:
        formula = verdicts.math(entry.step.claim.relation.lhs, section.printer)
        subject = section.words(entry.name) if entry.name else [formula]
        printed, found = _number(section, entry.step)
        mark = section.mark(section.derivation.status(entry))
        rows.append(
            [
                [*subject, *section.words(f" ({entry.at})" * bool(entry.at))],
                [printed],
                [found],
                mark,
            ]
        )
    if len(rows) == 1:
        named, *pair, marked = rows[0]
        yield Paragraph(
            [*named, ": printed as ", *pair[0], ", recomputed as ", *pair[1], ". ", *marked]
        )
        return
    columns = 4 if any(row[3] for row in rows) else 3
    header: list[Words] = [["Quantity"], ["Printed"], ["Recomputed"], []]
    yield Tabular([], header[:columns], [row[:columns] for row in rows])


def table(section: TypesetSection, table: report.Table) -> Tabular:
    def heading(given: sp.Basic | str) -> Words:
        if isinstance(given, sp.Basic):
            return [verdicts.math(given, section.printer.in_script)]
        return section.words(str(given))

    found = section.derivation.verdicts
    starred = {step for step in table.steps if only_as_rounded(step, found[step], table.bound)}

    def cell(step: Step) -> Words:
        printed, value = _number(section, step)
        star = r"^{*}" if step in starred else r"\phantom{^{*}}" * bool(starred)
        failed: Words = [] if found[step].status.holds else [Mark(found[step].status), " "]
        return [*failed, printed, " (", value, ")", InlineMath("{}" + star) if star else ""]

    note: list[Inline] = ["As printed, and in brackets as recomputed."]
    if table.bound:
        note.append(f" The source prints each as a bound, “{table.bound}”")
        note.append("; a star shows where that holds only as rounded." if starred else ".")
    return Tabular(
        section.words(table.title),
        [[], *map(heading, table.columns)],
        [[heading(r), *map(cell, row)] for r, row in zip(table.rows, table.cells, strict=True)],
        joined([note, section.mark(section.derivation.status(table))], " "),
    )


def erratum(section: TypesetSection, erratum: report.Erratum) -> Card:
    status, found = section.derivation.status(erratum), section.derivation.verdicts
    rows = []
    for step, role in zip(erratum.steps, ("as printed", "corrected"), strict=True):
        row = verdicts.row(step.claim.relation, found[step].status, section.printer)
        is_number = isinstance(step.claim.relation.rhs, Rounded)
        if erratum.name and is_number and width(row.left) > _WIDEST_IN_TABLE * section.room:
            row = replace(row, left=r"\text{its value}")
        note = joined([[role], section.mark(found[step].status)], " ")
        if step is erratum.printed and status.holds:
            note = [f"{role}, which is wrong"]
        rows.append(replace(row, note=note))
    body: list[Block] = [Paragraph(section.words(erratum.note))] if erratum.note else []
    body += [display(rows, section.room - 2), *_counterexample(section, erratum.printed)]
    conditions = scope.beyond(scope.of_step(erratum.printed), section.throughout)
    heading = f"{'Erratum' if status.holds else 'Unconfirmed erratum'} ({erratum.at})"
    subject = joined([inline_math.with_formulas(heading), section.words(erratum.name)], ": ")
    title = joined([subject, scope.words(conditions, section.printer, "for ")], ", ")
    return Card("erratum" if status.holds else status, title, body)


def _counterexample(section: TypesetSection, step: Step) -> Iterator[Paragraph]:
    verdict = section.derivation.verdicts[step]
    if verdict.value and isinstance(step.claim.relation.rhs, Rounded):
        found = verdicts.value(recomputed(step, verdict, extra=6))
        yield Paragraph(["Recomputed, it is ", found, "."], aside=True)
    elif witness := verdict.witness:
        lead = "The printed form fails" + (" at " if witness.point else ": ")
        yield Paragraph([lead, *verdicts.witness_words(witness, section.printer), "."], aside=True)
