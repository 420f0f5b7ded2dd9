"""A checked derivation as blocks: its text, steps, tables, errata, figures and exports."""

import linecache
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby

import sympy as sp

from sharpen_sym.model import report
from sharpen_sym.model.domain import Domain
from sharpen_sym.model.relations import Rounded
from sharpen_sym.model.report import CheckedDerivation, Entry, Step
from sharpen_sym.model.verdict import Status
from sharpen_sym.rendering.blocks import (
    Block,
    Card,
    Hyperlink,
    Inline,
    InlineMath,
    Mark,
    Paragraph,
    Picture,
    Tabular,
    Verbatim,
    Words,
    joined,
)
from sharpen_sym.rendering.math.lines import width
from sharpen_sym.rendering.math.printer import Printer
from sharpen_sym.rendering.outline import certificates, scope, verdicts
from sharpen_sym.rendering.outline.displays import StepRow, display, displays
from sharpen_sym.rendering.wording.numbers import only_as_rounded, recomputed
from sharpen_sym.rendering.wording.quoting import where

# What a reason may refer to: an equation by its label, or the variable of a computed step.
_REFERENCE = re.compile(
    r"(?:(?<=\beq\. )|(?<=\b[Ee]quation ))(?P<label>\(\w+(?:\.\w+)*\)|\w+(?:\.\w+)*)"
    r"|(?:(?<=^solve for )|(?<=imum over )|(?<=domain of )|(?<= is at ))(?P<name>\w+)(?=$| is at )"
)
_WIDEST_IN_TABLE = 0.4  # of the line


def labelled(derivation: CheckedDerivation) -> dict[str, Step | Entry]:
    """What each label refers to: the first that has it."""
    found: dict[str, Step | Entry] = {}
    for entry in derivation.entries:
        for each in (entry,) if isinstance(entry, report.Defined) else entry.steps:
            if each.label:
                found.setdefault(str(each.label), each)
    return found


def slug(text: str) -> str:
    return "-".join(re.findall("[a-z0-9]+", text.lower()))[:40].rstrip("-")


@dataclass(frozen=True)
class Outline:
    derivation: CheckedDerivation
    anchor: str
    equations: Mapping[str, str]  # the anchor of each label, here and in the derivations used
    room: float
    marks: bool
    certify: certificates.Certify | None

    @cached_property
    def printer(self) -> Printer:
        entries = self.derivation.entries
        exprs = [step.claim.relation for step in self.derivation.verdicts]
        exprs += [entry.definition.body for entry in entries if isinstance(entry, report.Defined)]
        return Printer(self.derivation.notation, room=0.65 * self.room).knowing(exprs)

    @cached_property
    def throughout(self) -> Domain:
        return scope.throughout(self.derivation)

    def blocks(self) -> Iterator[Block]:
        if stated := scope.words(self.throughout, self.printer, "Throughout, "):
            yield Paragraph([*stated, "."])
        exports = [entry for entry in self.derivation.entries if isinstance(entry, report.Export)]
        rest = (entry for entry in self.derivation.entries if not isinstance(entry, report.Export))
        for layout, run in groupby(rest, self._layout):
            yield from layout(list(run))
        if self.derivation.passed:
            shown = [export for export in exports if not export.name.startswith("_")]
            yield from certificates.exports(shown, self.printer, self.room, self.certify)

    def fault_cards(self) -> Iterator[Card]:
        misprints = {e.printed for e in self.derivation.entries if isinstance(e, report.Erratum)}
        for step in self.derivation.failed_steps:
            verdict = replace(self.derivation.verdicts[step], claim=step.claim.relation)
            title: list[Inline] = [Verbatim(where(step.place)), ", in ", self.link()]
            if step in misprints:
                title.append(", where it is given as an erratum")
            source = linecache.getline(step.place.file, step.place.line).strip()
            assumed = scope.parts(scope.of_step(step), self.printer)
            shown = verdicts.card(verdict, self.printer, self.room, title, source, assumed)
            yield replace(shown, kind=Status.REFUTED) if verdict.status.holds else shown

    def link(self) -> Hyperlink:
        return Hyperlink(self.derivation.title, self.anchor)

    def _layout(self, entry: Entry) -> Callable[[Sequence[Entry]], Iterator[Block]]:
        if isinstance(entry, report.Number):
            wide = width(self.printer.tex(entry.step.claim.relation.lhs)) / self.room
            return self._numbers if entry.name or wide <= _WIDEST_IN_TABLE else self._steps
        return self._steps if isinstance(entry, report.Chain | report.Defined) else self._each

    def _each(self, entries: Sequence[Entry]) -> Iterator[Block]:
        for entry in entries:
            if isinstance(entry, report.Text):
                yield Paragraph(self._prose(entry.text))
            elif isinstance(entry, report.Figure):
                yield Picture(entry.caption, entry.draw)
            elif isinstance(entry, report.Table):
                yield self._table(entry)
            elif isinstance(entry, report.Erratum):
                yield self._erratum(entry)

    def _prose(self, text: str) -> list[Inline]:
        words: list[Inline] = []
        start = 0
        for match in _REFERENCE.finditer(text):
            label = (match["label"] or "").strip("()")
            if label in self.equations:
                found: Inline = Hyperlink(f"({label})", self.equations[label], to_equation=True)
            elif match["name"] in self.derivation.domain.names | self.printer.names:
                found = verdicts.math(sp.Symbol(match["name"]), self.printer)
            else:
                continue
            words += [text[start : match.start()], found]
            start = match.end()
        return [*words, text[start:]]

    def _mark(self, status: Status) -> list[Inline]:
        return [Mark(status)] if self.marks or not status.holds else []

    def _tagged(self, row: StepRow, owner: Step | report.Defined) -> StepRow:
        label = str(owner.label or "")
        first = labelled(self.derivation).get(label) is owner
        return replace(row, tag=label, anchor=self.equations[label] if first else "")

    def _steps(self, entries: Sequence[Entry]) -> Iterator[Block]:
        return displays([list(self._rows(entry)) for entry in entries], self.room)

    def _rows(self, entry: Entry) -> Iterator[StepRow]:
        if isinstance(entry, report.Defined):
            sides = self.printer.tex(entry.definition()), self.printer.tex(entry.definition.body)
            yield self._tagged(StepRow(sides[0], ":=", sides[1]), entry)
        known = self.throughout
        for position, step in enumerate(entry.steps):
            verdict = self.derivation.verdicts[step]
            conditions = scope.beyond(scope.of_step(step), known)
            known &= conditions
            said = [scope.words(conditions, self.printer, "for "), self._prose(step.reason)]
            if isinstance(entry, report.Number):
                said += [[entry.at], ["recomputed as ", verdicts.value(recomputed(step, verdict))]]
            row = verdicts.row(step.claim.relation, verdict.status, self.printer)
            note = joined([joined(said, "; "), self._mark(verdict.status)], " ")
            yield self._tagged(replace(row, left="" if position else row.left, note=note), step)

    def _number(self, step: Step) -> tuple[Inline, Inline]:
        """As printed, and as recomputed."""
        found = recomputed(step, self.derivation.verdicts[step])
        return verdicts.math(step.claim.relation.rhs, self.printer), verdicts.value(found)

    def _numbers(self, entries: Sequence[Entry]) -> Iterator[Block]:
        numbers = [entry for entry in entries if isinstance(entry, report.Number)]
        if len(numbers) == 1 and not numbers[0].name:
            yield from self._steps(numbers)
            return
        rows: list[list[Words]] = []
        for entry in numbers:
            subject = entry.name or verdicts.math(entry.step.claim.relation.lhs, self.printer)
            printed, found = self._number(entry.step)
            mark = self._mark(self.derivation.status(entry))
            rows.append([[subject, f" ({entry.at})" * bool(entry.at)], [printed], [found], mark])
        if len(rows) == 1:
            named, *pair, marked = rows[0]
            yield Paragraph(
                [*named, ": printed as ", *pair[0], ", recomputed as ", *pair[1], ". ", *marked]
            )
            return
        columns = 4 if any(row[3] for row in rows) else 3
        header: list[Words] = [["Quantity"], ["Printed"], ["Recomputed"], []]
        yield Tabular("", header[:columns], [row[:columns] for row in rows])

    def _table(self, table: report.Table) -> Tabular:
        def heading(given: sp.Basic | str) -> Words:
            is_formula = isinstance(given, sp.Basic)
            return [verdicts.math(given, self.printer.in_script) if is_formula else str(given)]

        found = self.derivation.verdicts
        starred = {step for step in table.steps if only_as_rounded(step, found[step], table.bound)}

        def cell(step: Step) -> Words:
            printed, value = self._number(step)
            star = r"^{*}" if step in starred else r"\phantom{^{*}}" * bool(starred)
            failed: Words = [] if found[step].status.holds else [Mark(found[step].status), " "]
            return [*failed, printed, " (", value, ")", InlineMath("{}" + star) if star else ""]

        note: list[Inline] = ["As printed, and in brackets as recomputed."]
        if table.bound:
            note.append(f" The source prints each as a bound, “{table.bound}”")
            note.append("; a star shows where that holds only as rounded." if starred else ".")
        return Tabular(
            table.title,
            [[], *map(heading, table.columns)],
            [[heading(r), *map(cell, row)] for r, row in zip(table.rows, table.cells, strict=True)],
            joined([note, self._mark(self.derivation.status(table))], " "),
        )

    def _erratum(self, erratum: report.Erratum) -> Card:
        status, found = self.derivation.status(erratum), self.derivation.verdicts
        rows = []
        for step, role in zip(erratum.steps, ("as printed", "corrected"), strict=True):
            row = verdicts.row(step.claim.relation, found[step].status, self.printer)
            is_number = isinstance(step.claim.relation.rhs, Rounded)
            if erratum.name and is_number and width(row.left) > _WIDEST_IN_TABLE * self.room:
                row = replace(row, left=r"\text{its value}")
            note = joined([[role], self._mark(found[step].status)], " ")
            if step is erratum.printed and status.holds:
                note = [f"{role}, which is wrong"]
            rows.append(replace(row, note=note))
        body: list[Block] = [Paragraph(self._prose(erratum.note))] if erratum.note else []
        body += [display(rows, self.room - 2), *self._counterexample(erratum.printed)]
        conditions = scope.beyond(scope.of_step(erratum.printed), self.throughout)
        heading = f"{'Erratum' if status.holds else 'Unconfirmed erratum'} ({erratum.at})"
        subject = joined([[heading], [erratum.name]], ": ")
        title = joined([subject, scope.words(conditions, self.printer, "for ")], ", ")
        return Card("erratum" if status.holds else status, title, body)

    def _counterexample(self, step: Step) -> Iterator[Paragraph]:
        verdict = self.derivation.verdicts[step]
        if verdict.value and isinstance(step.claim.relation.rhs, Rounded):
            found = verdicts.value(recomputed(step, verdict, extra=6))
            yield Paragraph(["Recomputed, it is ", found, "."], aside=True)
        elif witness := verdict.witness:
            lead = "The printed form fails" + (" at " if witness.point else ": ")
            yield Paragraph([lead, *verdicts.witness_words(witness, self.printer), "."], aside=True)
