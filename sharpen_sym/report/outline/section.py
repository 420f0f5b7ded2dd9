"""What all the parts of one typeset derivation share: notation, conditions and references."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import sympy as sp

from sharpen_sym.report.blocks import Hyperlink, Inline, Mark
from sharpen_sym.report.math.printer import Printer
from sharpen_sym.report.outline import conditions, verdicts
from sharpen_sym.report.outline.verdicts import StepRow
from sharpen_sym.report.text import split_formulas, tag_words
from sharpen_sym.results import report
from sharpen_sym.results.report import CheckedDerivation, Entry, Step
from sharpen_sym.results.verdict import Status
from sharpen_sym.symbolic.domain import Domain

NUMBERED_LABEL = r"eq:[a-zA-Z0-9]+(?:[-_:][a-zA-Z0-9]+)*"  # a label that gets the next number
# What a reason may refer to: an equation by its label, or the variable of a computed step.
_REFERENCE = re.compile(
    rf"(?P<counted>\({NUMBERED_LABEL}\)|\b{NUMBERED_LABEL})"
    r"|(?:(?<=\beq\. )|(?<=\b[Ee]quation ))(?P<label>\(\w+(?:\.\w+)*\)|\w+(?:\.\w+)*)"
    r"|(?:(?<=^solve for )|(?<=imum over )|(?<=domain of )|(?<= is at ))(?P<name>\w+)(?=$| is at )"
)


class EquationTag(NamedTuple):
    text: str
    anchor: str
    auto_numbered: bool


def label_owners(derivation: CheckedDerivation) -> dict[str, Step | Entry]:
    """Return the first step or definition that has each label."""
    found: dict[str, Step | Entry] = {}
    for entry in derivation.entries:
        for each in (entry,) if isinstance(entry, report.Defined) else entry.steps:
            if each.label:
                found.setdefault(str(each.label), each)
    return found


def formulas(entry: Entry) -> list[sp.Basic]:
    """Return the formulas of an entry that are typeset."""
    if isinstance(entry, report.Defined):
        return [entry.definition(), entry.definition.body]
    if isinstance(entry, report.Answer):
        return [entry.subject, *entry.values.values()]
    in_words = isinstance(entry, report.Table) or (
        isinstance(entry, report.PrintedNumber) and entry.name
    )
    return [] if in_words else [step.claim.relation for step in entry.steps]


@dataclass(frozen=True)
class TypesetSection:
    """One derivation in a report. `marks` says whether steps that hold show their status."""

    derivation: CheckedDerivation
    anchor: str
    equations: Mapping[str, EquationTag]  # by label, here and in the derivations used
    room: float
    marks: bool

    @cached_property
    def entries(self) -> list[Entry]:
        """The entries to typeset. An answer replaces the steps behind it, if they all hold."""
        shown = [e for e in self.derivation.entries if not isinstance(e, report.ExportEntry)]
        hidden: list[Entry] = []
        for solved in (entry for entry in shown if isinstance(entry, report.Answer)):
            holds = all(self.derivation.status(each).holds for each in solved.grounds)
            hidden += solved.grounds if holds else [solved]
        return [entry for entry in shown if not any(entry is each for each in hidden)]

    def known(self, entry: Entry) -> Domain:
        """Return the conditions that the reader has been told by the time of this entry."""
        return self.throughout & Domain(objects=conditions.declared_objects(entry))

    @cached_property
    def formulas(self) -> list[sp.Basic]:
        return [formula for entry in self.derivation.entries for formula in formulas(entry)]

    @cached_property
    def printer(self) -> Printer:
        exprs = self.formulas + [step.claim.relation for step in self.derivation.verdicts]
        printer = Printer(self.derivation.notation, room=0.8 * self.room).with_names_from(exprs)
        nonnegative = conditions.never_negative(self.throughout & self.derivation.domain)
        return replace(printer, maybe_negative=printer.names - nonnegative, has_legend=True)

    @cached_property
    def throughout(self) -> Domain:
        """The conditions that are stated once, at the start."""
        return conditions.common_conditions(self.derivation)

    def link(self) -> Hyperlink:
        return Hyperlink(split_formulas(self.derivation.title), self.anchor)

    def mark(self, status: Status) -> list[Inline]:
        return [Mark(status)] if self.marks or not status.holds else []

    def tagged(self, row: StepRow, owner: Step | report.Defined) -> StepRow:
        """Give the row the equation number of its step or definition, if that has a label."""
        if not (label := str(owner.label or "")):
            return row
        tag = self.equations[label]
        is_first = label_owners(self.derivation)[label] is owner
        if tag.auto_numbered and not is_first:
            return row
        anchor = tag.anchor if is_first else ""
        return replace(row, tag=tag.text, anchor=anchor, auto_numbered=tag.auto_numbered)

    def words(self, text: str) -> list[Inline]:
        """Return the author's text, with its formulas typeset and its references linked."""
        words: list[Inline] = []
        for part in split_formulas(text):
            words += self._link_references(part) if isinstance(part, str) else [part]
        return words

    def _link_references(self, text: str) -> list[Inline]:
        words: list[Inline] = []
        start = 0
        for match in _REFERENCE.finditer(text):
            if tag := self.equations.get((match["counted"] or match["label"] or "").strip("()")):
                found: Inline = Hyperlink(tag_words(tag.text), tag.anchor, True)
            elif match["name"] in self.derivation.domain.names | self.printer.names:
                found = verdicts.math(sp.Symbol(match["name"]), self.printer)
            else:
                continue
            words += [text[start : match.start()], found]
            start = match.end()
        return [*words, text[start:]]
