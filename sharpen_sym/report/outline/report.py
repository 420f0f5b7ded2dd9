"""A whole report as blocks: the outcome, the faults, and then each derivation and document."""

import re
from collections.abc import Iterator, Sequence
from itertools import count
from pathlib import Path

from sharpen_sym.report import wording
from sharpen_sym.report.blocks import Block, Headline, Inline, Paragraph, joined
from sharpen_sym.report.inline_math import with_formulas
from sharpen_sym.report.outline import derivation as derivation_outline
from sharpen_sym.report.outline import document as document_outline
from sharpen_sym.report.outline.certificates import Certify
from sharpen_sym.report.outline.section import COUNTED, EquationTag, TypesetSection, labelled
from sharpen_sym.results.report import CheckedDerivation, Report
from sharpen_sym.results.verdict import Status

_KEY = {
    Status.PROVED: "“Proved” rests on an argument for the whole domain.",
    Status.TESTED: "“Tested” held at every point tried.",
}


def outline(
    report: Report, room: float, *, marks: bool = True, certify: Certify | None = None
) -> Iterator[Block]:
    """`room` is the width of a line, in ems. The first block is the title."""
    parts = _derivations(report.derivations, room, marks)
    names = [with_formulas(d.title) for d in report.derivations]
    names += [[f"Report on {Path(document.file).name}"] for document in report.documents]
    alone = len(names) == 1
    kind = "documents" if report.documents else "derivations"
    yield Headline(0, names[0] if alone else [f"Checked {kind}"])
    if report.documents:
        yield Paragraph([f"{wording.Coverage.of(report)}."])
    if marks or report.documents or not report.passed:
        yield Paragraph([_outcome(report)], aside=True)
    yield from document_outline.bug_cards(report)
    faults = [card for part in parts for card in derivation_outline.fault_cards(part)]
    faults += document_outline.fault_cards(report, room)
    if faults:
        yield Headline(1, ["Faults"])
        yield from faults
    yield from document_outline.left_out(report)
    explained: set[str] = set()
    for source in dict.fromkeys(d.source for d in report.derivations):
        bodies = [
            (part, derivation_outline.blocks(part, explained, certify))
            for part in parts
            if part.derivation.source == source
        ]
        # One that only exports has nothing to read, unless its exports are built.
        bodies = [(part, body) for part, body in bodies if body]
        headed = bool(source and bodies[1:])
        if headed:
            yield Headline(1, with_formulas(source))
            yield Paragraph(joined(([part.link()] for part, _ in bodies), " · "), aside=True)
        for part, body in bodies:
            if not alone:
                yield Headline(1 + headed, with_formulas(part.derivation.title), part.anchor)
            elif faults or report.left_out:
                yield Headline(1, ["The derivation"], part.anchor)
            if about := _about(part, parts, "" if headed else source):
                yield Paragraph(about, aside=True)
            yield from body
    for document in report.documents:
        if not alone:
            yield Headline(1, [Path(document.file).name])
            yield Paragraph([f"{wording.Coverage.of(Report((), (document,)))}."])
        yield from document_outline.outline(document, 2 - alone, room)


def _derivations(
    derivations: Sequence[CheckedDerivation], room: float, marks: bool
) -> list[TypesetSection]:
    parts: list[TypesetSection] = []
    taken: set[str] = set()
    numbers = count(1)

    def unique(stem: str) -> str:
        taken.add(name := next(n for k in count() if (n := stem + f"-{k}" * bool(k)) not in taken))
        return name

    for derivation in derivations:
        anchor = unique(_slug(derivation.title) or "derivation")
        # A label means something only within its own source.
        equations = {
            label: target
            for part in _used(derivation, parts)
            if part.derivation.source == derivation.source
            for label, target in part.equations.items()
        }
        for label in labelled(derivation):
            equations[label] = (
                EquationTag(str(next(numbers)), unique(label), counted=True)
                if re.fullmatch(COUNTED, label)
                else EquationTag(label, unique(f"eq:{anchor}:{_slug(label)}"), counted=False)
            )
        parts.append(TypesetSection(derivation, anchor, equations, room, marks))
    return parts


def _slug(text: str) -> str:
    return "-".join(re.findall("[a-z0-9]+", text.lower()))[:40].rstrip("-")


def _used(derivation: CheckedDerivation, parts: Sequence[TypesetSection]) -> list[TypesetSection]:
    return [part for part in parts if any(part.derivation is other for other in derivation.uses)]


def _outcome(report: Report) -> str:
    _, lead, rest = wording.outcome(report)
    key = (meaning for status, meaning in _KEY.items() if status in report.statuses)
    return " ".join([lead + rest, *key])


def _about(part: TypesetSection, parts: Sequence[TypesetSection], source: str) -> list[Inline]:
    sentences: list[list[Inline]] = [[*with_formulas(source.rstrip(".")), "."]] if source else []
    if part.marks and (used := _used(part.derivation, parts)):
        sentences.append(["Builds on: ", *joined(([each.link()] for each in used), "; "), "."])
    for other in part.derivation.uses:
        if not other.passed:
            sentences.append([f"It rests on “{other.title}”, which FAILED."])
    return joined(sentences, " ")
