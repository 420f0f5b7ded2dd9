"""What all the parts of one typeset derivation share: notation, conditions and references."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import sympy as sp

from sharpen_sym.report import inline_math
from sharpen_sym.report.blocks import Hyperlink, Inline, Mark
from sharpen_sym.report.math.printer import Printer
from sharpen_sym.report.outline import conditions, verdicts
from sharpen_sym.report.outline.displays import StepRow
from sharpen_sym.results import report
from sharpen_sym.results.report import CheckedDerivation, Entry, Step
from sharpen_sym.results.verdict import Status
from sharpen_sym.symbolic.domain import Domain

COUNTED = r"eq:[a-zA-Z0-9]+(?:[-_:][a-zA-Z0-9]+)*"  # a label that gets the next number
# What a reason may refer to: an equation by its label, or the variable of a computed step.
_REFERENCE = re.compile(
    rf"(?P<counted>\({COUNTED}\)|\b{COUNTED})"
    r"|(?:(?<=\beq\. )|(?<=\b[Ee]quation ))(?P<label>\(\w+(?:\.\w+)*\)|\w+(?:\.\w+)*)"
    r"|(?:(?<=^solve for )|(?<=imum over )|(?<=domain of )|(?<= is at ))(?P<name>\w+)(?=$| is at )"
)


class EquationTag(NamedTuple):
    text: str
    anchor: str
    counted: bool


def labelled(derivation: CheckedDerivation) -> dict[str, Step | Entry]:
    """What each label refers to: the first that has it."""
    found: dict[str, Step | Entry] = {}
    for entry in derivation.entries:
        for each in (entry,) if isinstance(entry, report.Defined) else entry.steps:
            if each.label:
                found.setdefault(str(each.label), each)
    return found


def formulas(entry: Entry) -> list[sp.Basic]:
    """Those of it that are typeset."""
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
    derivation: CheckedDerivation
    anchor: str
    equations: Mapping[str, EquationTag]  # by label, here and in the derivations used
    room: float
    marks: bool

    @cached_property
    def entries(self) -> list[Entry]:
        """Those to typeset. A solution stands for its grounds, if they all hold."""
        shown = [e for e in self.derivation.entries if not isinstance(e, report.ExportEntry)]
        hidden: list[Entry] = []
        for solved in (entry for entry in shown if isinstance(entry, report.Answer)):
            holds = all(self.derivation.status(each).holds for each in solved.grounds)
            hidden += solved.grounds if holds else [solved]
        return [entry for entry in shown if not any(entry is each for each in hidden)]

    def known(self, entry: Entry) -> Domain:
        """What the reader has been told by the time of this entry."""
        return self.throughout & Domain(objects=conditions.declared_objects(entry))

    @cached_property
    def formulas(self) -> list[sp.Basic]:
        return [formula for entry in self.derivation.entries for formula in formulas(entry)]

    @cached_property
    def printer(self) -> Printer:
        exprs = self.formulas + [step.claim.relation for step in self.derivation.verdicts]
        printer = Printer(self.derivation.notation, room=0.8 * self.room).knowing(exprs)
        signed = conditions.never_negative(self.throughout & self.derivation.domain)
        return replace(printer, unsigned=printer.names - signed, explains=True)

    @cached_property
    def throughout(self) -> Domain:
        return conditions.throughout(self.derivation)

    def link(self) -> Hyperlink:
        return Hyperlink(inline_math.with_formulas(self.derivation.title), self.anchor)

    def mark(self, status: Status) -> list[Inline]:
        return [Mark(status)] if self.marks or not status.holds else []

    def tagged(self, row: StepRow, owner: Step | report.Defined) -> StepRow:
        if not (label := str(owner.label or "")):
            return row
        tag, first = self.equations[label], labelled(self.derivation)[label] is owner
        if tag.counted and not first:
            return row
        return replace(row, tag=tag.text, anchor=tag.anchor * first, counted=tag.counted)

    def words(self, text: str) -> list[Inline]:
        """The author's text, with its formulas and references."""
        parts = inline_math.with_formulas(text)
        return [
            x for part in parts for x in (self._linked(part) if isinstance(part, str) else [part])
        ]

    def _linked(self, text: str) -> list[Inline]:
        words: list[Inline] = []
        start = 0
        for match in _REFERENCE.finditer(text):
            if tag := self.equations.get((match["counted"] or match["label"] or "").strip("()")):
                found: Inline = Hyperlink(inline_math.in_brackets(tag.text), tag.anchor, True)
            elif match["name"] in self.derivation.domain.names | self.printer.names:
                found = verdicts.math(sp.Symbol(match["name"]), self.printer)
            else:
                continue
            words += [text[start : match.start()], found]
            start = match.end()
        return [*words, text[start:]]
