"""The report on a paper: its faults, what was assumed, what went unchecked, and what holds."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from sharpen_sym.model.report import CheckedDocument, Finding
from sharpen_sym.model.verdict import Status
from sharpen_sym.rendering import verdicts
from sharpen_sym.rendering.blocks import (
    Block,
    Card,
    Code,
    Display,
    Heading,
    Listing,
    Mark,
    Paragraph,
    Words,
)
from sharpen_sym.rendering.displays import display
from sharpen_sym.rendering.formulas import Printer

_LONGEST_SOURCE = 600


def fault_cards(documents: Sequence[CheckedDocument], room: float) -> Iterator[Card]:
    for finding in (finding for document in documents for finding in document.findings):
        if finding.verdict.status is Status.REFUTED:
            title: Words = [Code(verdicts.where(finding.place)), f", {finding.what}"]
            assumed = [[Code(text)] for text in finding.assumed]
            printer = _printer(finding, room)
            yield verdicts.card(finding.verdict, printer, room, title, _source(finding), assumed)


def outline(document: CheckedDocument, level: int, room: float) -> Iterator[Block]:
    """All but the faults, which come first in the whole report."""
    holding = [finding for finding in document.findings if finding.verdict.status.holds]
    unchecked = defaultdict(list)
    for finding in document.findings:
        if finding.verdict.status is Status.UNDECIDED:
            kind = re.sub(r"line \d+", "another line", finding.verdict.reason)
            unchecked[re.split(r"[:;]| \(|, but not at", kind)[0]].append(finding)

    def listing(findings: Sequence[Finding], known: str = "") -> Listing:
        return Listing([item for f in findings for item in _items(f, document, room, known)])

    if assuming := [finding for finding in holding if finding.assumed]:
        yield Heading(level, "What was assumed")
        yield Paragraph(["These steps hold, given what is listed with each."])
        yield listing(assuming)
    if unchecked:
        yield Heading(level, "What went unchecked")
    for reason, findings in sorted(unchecked.items(), key=lambda item: -len(item[1])):
        yield Paragraph([f"{reason[:1].upper()}{reason[1:]} ({len(findings)}):"])
        yield listing(findings, reason)
    if plain := [finding for finding in holding if not finding.assumed]:
        yield Heading(level, "What holds as written")
        yield listing(plain)


def _printer(finding: Finding, room: float) -> Printer:
    claims = [] if finding.verdict.claim is None else [finding.verdict.claim]
    return Printer(as_written=True, room=0.7 * room - verdicts.LABEL_WIDTH).knowing(claims)


def _source(finding: Finding) -> str:
    return finding.source[:_LONGEST_SOURCE] + " …" * (len(finding.source) > _LONGEST_SOURCE)


def _items(
    finding: Finding, document: CheckedDocument, room: float, known: str
) -> Iterator[tuple[str, Words | Display]]:
    """`known` is the reason that the reader has been given already."""
    verdict, label = finding.verdict, f"line {finding.place.line}"
    if finding.place.file != document.file:
        yield label, ["in ", Code(verdicts.where(finding.place))]
        label = ""
    mark = [Mark(verdict.status)] if verdict.status.holds else []
    if verdict.claim is None or finding.what.startswith("reported"):
        yield label, [Code(_source(finding)), " ", *mark]
    else:
        row = verdicts.row(verdict.claim, verdict.status, _printer(finding, room))
        yield label, display([replace(row, note=mark)], room - verdicts.LABEL_WIDTH)
    if verdict.status.holds and finding.assumed:
        yield "", ["assuming ", Code("; ".join(finding.assumed))]
    elif not verdict.status.holds and verdict.reason != known:
        yield "", [verdict.reason.removeprefix(f"{known}: ")]
