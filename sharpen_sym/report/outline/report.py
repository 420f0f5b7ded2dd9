"""Turn a report into blocks: the outcome, the faults, and then each derivation and document.

The blocks suit any format. Only `room`, the width of a line in ems, depends on it.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import count
from pathlib import Path

from sharpen_sym.report import wording
from sharpen_sym.report.blocks import Block, Headline, Inline, Paragraph, Words, join_words
from sharpen_sym.report.outline import derivation as derivation_outline
from sharpen_sym.report.outline import document as document_outline
from sharpen_sym.report.outline.certificates import Certify
from sharpen_sym.report.outline.section import (
    NUMBERED_LABEL,
    EquationTag,
    TypesetSection,
    label_owners,
)
from sharpen_sym.report.text import split_formulas
from sharpen_sym.results.report import CheckedDerivation, Report
from sharpen_sym.results.verdict import Status

_LEGEND = {
    Status.PROVED: "“Proved” rests on an argument for the whole domain.",
    Status.TESTED: "“Tested” held at every point tried.",
}


def outline(
    report: Report, room: float, *, marks: bool = True, certify: Certify | None = None
) -> Iterator[Block]:
    """Yield the blocks of a report, starting with its title.

    `marks` shows the status of steps that hold. `certify` measures exports, so that they are shown.
    """
    sections = _make_sections(report.derivations, room, marks)
    is_single = len(report.derivations) + len(report.documents) == 1
    yield Headline(0, _title(report, is_single))
    if report.documents:
        yield Paragraph([f"{wording.Coverage.of(report)}."])
    if marks or report.documents or not report.passed:
        yield Paragraph([_outcome(report)], aside=True)
    yield from document_outline.bug_cards(report)
    faults = [card for section in sections for card in derivation_outline.fault_cards(section)]
    faults += document_outline.fault_cards(report, room)
    if faults:
        yield Headline(1, ["Faults"])
        yield from faults
    yield from document_outline.left_out(report)
    follows_problems = bool(faults or report.left_out)
    yield from _derivation_blocks(sections, certify, is_single, follows_problems)
    for document in report.documents:
        if not is_single:
            yield Headline(1, [Path(document.file).name])
            yield Paragraph([f"{wording.Coverage.of(Report((), (document,)))}."])
        yield from document_outline.outline(document, 1 if is_single else 2, room)


def _title(report: Report, is_single: bool) -> Words:
    if not is_single:
        return ["Checked documents" if report.documents else "Checked derivations"]
    if report.documents:
        return [f"Report on {Path(report.documents[0].file).name}"]
    return split_formulas(report.derivations[0].title)


def _derivation_blocks(
    sections: Sequence[TypesetSection],
    certify: Certify | None,
    is_single: bool,
    follows_problems: bool,
) -> Iterator[Block]:
    """Yield the derivations with their headings, grouped by the source that they come from."""
    explained: set[str] = set()
    for source in dict.fromkeys(section.derivation.source for section in sections):
        bodies = [
            (section, derivation_outline.blocks(section, explained, certify))
            for section in sections
            if section.derivation.source == source
        ]
        # One that only exports has nothing to read, unless its exports are built.
        bodies = [(section, body) for section, body in bodies if body]
        has_heading = bool(source) and len(bodies) > 1
        if has_heading:
            yield Headline(1, split_formulas(source))
            yield Paragraph(
                join_words(([section.link()] for section, _ in bodies), " · "), aside=True
            )
        for section, body in bodies:
            if not is_single:
                title = split_formulas(section.derivation.title)
                yield Headline(2 if has_heading else 1, title, section.anchor)
            elif follows_problems:
                yield Headline(1, ["The derivation"], section.anchor)
            if note := _source_note(section, sections, "" if has_heading else source):
                yield Paragraph(note, aside=True)
            yield from body


def _make_sections(
    derivations: Sequence[CheckedDerivation], room: float, marks: bool
) -> list[TypesetSection]:
    """Return a section for each derivation, with unique anchors and its equations numbered."""
    sections: list[TypesetSection] = []
    taken: set[str] = set()
    numbers = count(1)

    def unique(stem: str) -> str:
        name, suffix = stem, 0
        while name in taken:
            suffix += 1
            name = f"{stem}-{suffix}"
        taken.add(name)
        return name

    for derivation in derivations:
        anchor = unique(_slug(derivation.title) or "derivation")
        # A label means something only within its own source.
        equations = {
            label: target
            for section in _sections_used(derivation, sections)
            if section.derivation.source == derivation.source
            for label, target in section.equations.items()
        }
        for label in label_owners(derivation):
            equations[label] = (
                EquationTag(str(next(numbers)), unique(label), auto_numbered=True)
                if re.fullmatch(NUMBERED_LABEL, label)
                else EquationTag(label, unique(f"eq:{anchor}:{_slug(label)}"), auto_numbered=False)
            )
        sections.append(TypesetSection(derivation, anchor, equations, room, marks))
    return sections


def _slug(text: str) -> str:
    return "-".join(re.findall("[a-z0-9]+", text.lower()))[:40].rstrip("-")


def _sections_used(
    derivation: CheckedDerivation, sections: Sequence[TypesetSection]
) -> list[TypesetSection]:
    return [
        section
        for section in sections
        if any(section.derivation is other for other in derivation.uses)
    ]


def _outcome(report: Report) -> str:
    _, lead, rest = wording.outcome(report)
    legend = (meaning for status, meaning in _LEGEND.items() if status in report.statuses)
    return " ".join([lead + rest, *legend])


def _source_note(
    section: TypesetSection, sections: Sequence[TypesetSection], source: str
) -> list[Inline]:
    """Return the note under a heading: the source, and the derivations that this builds on."""
    sentences: list[list[Inline]] = [[*split_formulas(source.rstrip(".")), "."]] if source else []
    if section.marks and (used := _sections_used(section.derivation, sections)):
        sentences.append(["Builds on: ", *join_words(([each.link()] for each in used), "; "), "."])
    for other in section.derivation.uses:
        if not other.passed:
            sentences.append([f"It rests on “{other.title}”, which FAILED."])
    return join_words(sentences, " ")
