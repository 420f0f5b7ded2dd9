"""A whole report as blocks: the outcome, the faults, and then each derivation and document."""

from collections.abc import Iterator, Sequence
from itertools import count
from pathlib import Path

from sharpen_sym.model.report import CheckedDerivation, Report
from sharpen_sym.model.verdict import Status
from sharpen_sym.rendering.blocks import Block, Headline, Inline, Paragraph, joined
from sharpen_sym.rendering.outline import document_outline
from sharpen_sym.rendering.outline.certificates import Certify
from sharpen_sym.rendering.outline.derivation_outline import Outline, labelled, slug
from sharpen_sym.rendering.wording import summary

_KEY = {
    Status.PROVED: "“Proved” rests on an argument for the whole domain.",
    Status.TESTED: "“Tested” held at every point tried.",
}


def outline(
    report: Report, room: float, *, marks: bool = True, certify: Certify | None = None
) -> Iterator[Block]:
    """`room` is the width of a line, in ems. The first block is the title."""
    parts = _derivations(report.derivations, room, marks, certify)
    names = [d.title for d in report.derivations]
    names += [f"Report on {Path(document.file).name}" for document in report.documents]
    alone = len(names) == 1
    kind = "documents" if report.documents else "derivations"
    yield Headline(0, names[0] if alone else f"Checked {kind}")
    if report.documents:
        yield Paragraph([f"{summary.Coverage.of(report)}."])
    if marks or report.documents or not report.passed:
        yield Paragraph([_outcome(report)], aside=True)
    yield from document_outline.bug_cards(report)
    faults = [card for part in parts for card in part.fault_cards()]
    faults += document_outline.fault_cards(report, room)
    if faults:
        yield Headline(1, "Faults")
        yield from faults
    yield from document_outline.left_out(report)
    sources = list(dict.fromkeys(d.source for d in report.derivations))
    for source in sources:
        own = [part for part in parts if part.derivation.source == source]
        headed = bool(source and own[1:])
        if headed:
            yield Headline(1, source)
            yield Paragraph([*joined(([part.link()] for part in own), " · ")], aside=True)
        for part in own:
            if not alone:
                yield Headline(1 + headed, part.derivation.title, part.anchor)
            elif faults or report.left_out:
                yield Headline(1, "The derivation", part.anchor)
            if about := _about(part, parts, "" if headed else source):
                yield Paragraph(about, aside=True)
            yield from part.blocks()
    for document in report.documents:
        if not alone:
            yield Headline(1, Path(document.file).name)
            yield Paragraph([f"{summary.Coverage.of(Report((), (document,)))}."])
        yield from document_outline.outline(document, 2 - alone, room)


def _derivations(
    derivations: Sequence[CheckedDerivation], room: float, marks: bool, certify: Certify | None
) -> list[Outline]:
    parts: list[Outline] = []
    taken: set[str] = set()

    def unique(stem: str) -> str:
        taken.add(name := next(n for k in count() if (n := stem + f"-{k}" * bool(k)) not in taken))
        return name

    for derivation in derivations:
        anchor = unique(slug(derivation.title) or "derivation")
        # A label means something only within its own source.
        equations = {
            label: target
            for part in _used(derivation, parts)
            if part.derivation.source == derivation.source
            for label, target in part.equations.items()
        }
        equations |= {label: unique(f"eq:{anchor}:{slug(label)}") for label in labelled(derivation)}
        parts.append(Outline(derivation, anchor, equations, room, marks, certify))
    return parts


def _used(derivation: CheckedDerivation, parts: Sequence[Outline]) -> list[Outline]:
    return [part for part in parts if any(part.derivation is other for other in derivation.uses)]


def _outcome(report: Report) -> str:
    _, lead, rest = summary.outcome(report)
    key = (meaning for status, meaning in _KEY.items() if status in report.statuses)
    return " ".join([lead + rest, *key])


def _about(part: Outline, parts: Sequence[Outline], source: str) -> list[Inline]:
    sentences: list[list[Inline]] = [[source.rstrip("."), "."]] if source else []
    if used := _used(part.derivation, parts):
        sentences.append(["Builds on: ", *joined(([each.link()] for each in used), "; "), "."])
    for other in part.derivation.uses:
        if not other.passed:
            sentences.append([f"It rests on “{other.title}”, which FAILED."])
    return joined(sentences, " ")
