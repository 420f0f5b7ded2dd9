"""The report on a paper: its faults, what went unchecked, what holds, and what was given."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

from sharpen_sym.errors import InputError
from sharpen_sym.report import fixes, unchecked, wording
from sharpen_sym.report.blocks import (
    Block,
    Card,
    Content,
    Display,
    Headline,
    Item,
    Line,
    Listing,
    Mark,
    Paragraph,
    Verbatim,
    Words,
)
from sharpen_sym.report.math.lines import BEFORE_SIGN, width
from sharpen_sym.report.math.mathml import mathml
from sharpen_sym.report.math.printer import Printer
from sharpen_sym.report.outline import verdicts
from sharpen_sym.report.outline.displays import StepRow, display
from sharpen_sym.report.outline.verdicts import MOST_COLUMNS, marked
from sharpen_sym.report.wording import MOST_REPAIRS, file_name, shortened, where
from sharpen_sym.results.findings import Cause, CheckedDocument, Finding
from sharpen_sym.results.report import Report
from sharpen_sym.results.verdict import Status
from sharpen_sym.syntax.printer import as_latex, as_written
from sharpen_sym.syntax.source import Place
from sharpen_sym.syntax.tree import Grid, Node, RelationChain

_BETWEEN_TERMS = re.compile(r" (?=[-+] )")
_MOST_LINES = 12


def typeset(step: Node, status: Status, room: float, note: Words = ()) -> Content:
    """One odd formula must not cost the report: what cannot be set or broken is given as text."""
    tex = as_latex(step)
    grids = (node for node in step.walk() if isinstance(node, Grid))
    columns = max((len(row.args) for grid in grids for row in grid.args), default=0)
    if tex.isascii() and columns <= MOST_COLUMNS and width(tex) <= _MOST_LINES * room:
        with suppress(InputError):
            converted = "\\" not in mathml(tex)
            if converted and _width(shown := display(_rows(step, status, note), room)) <= room:
                return shown
    return [Verbatim(shortened(as_written(step))), " ", *note]


def _rows(step: Node, status: Status, note: Words) -> list[StepRow]:
    if not isinstance(step, RelationChain):
        return [StepRow("", "", _breakable(step), note)]
    first, *sides = map(_breakable, step.sides)
    signs = (marked(as_latex(sign), status) for sign in step.args[1::2])
    return [
        StepRow(first * (k == 1), sign, side, note if k == len(sides) else ())
        for k, (sign, side) in enumerate(zip(signs, sides, strict=True), 1)
    ]


def _breakable(node: Node) -> str:
    return _BETWEEN_TERMS.sub(f" {BEFORE_SIGN}", as_latex(node))


def _width(shown: Display) -> float:
    lines = [line for line in shown.lines if isinstance(line, Line)]
    return max(width(line.left) for line in lines) + max(width(line.right) for line in lines)


_COLUMN = 0.49  # ems, in the type of an edited line
_GUTTER = 7  # columns for a line's number and sign


def bug_cards(report: Report) -> Iterator[Card]:
    if crashes := wording.crashed(report):
        items: list[Item] = [
            ("at", [Verbatim(where(each.place)), f": {each.verdict.reason}"]) for each in crashes
        ]
        yield Card("bug", [wording.bug_notice(len(crashes)) + "."], [Listing(items)])


def fault_cards(report: Report, room: float) -> Iterator[Card]:
    for finding in report.findings:
        if finding.verdict.status is Status.REFUTED:
            title: Words = [Mark(Status.REFUTED), " ", Verbatim(where(finding.place))]
            items = [item for item in _fault(finding, room - verdicts.LABEL_WIDTH) if item[1]]
            yield Card(Status.REFUTED, [*title, f", {finding.what}"], [Listing(items)])


def _fault(finding: Finding, room: float) -> Iterator[Item]:
    verdict = finding.verdict
    yield "source", [Verbatim(shortened(finding.source))]
    if finding.step is not None:
        yield "read as", typeset(finding.step, verdict.status, room)
    elif verdict.claim is not None:
        printer = Printer(as_written=True, room=0.7 * room).knowing([verdict.claim])
        yield "read as", verdicts.shown(verdict.claim, verdict.status, printer, room)
    yield "assuming", [", ".join(finding.assumed)] * bool(finding.assumed)
    if witness := verdict.witness:
        sides = f"left side {witness.left}, right side {witness.right}"
        yield ("at", [f"{witness.where}: {sides}"]) if witness.point else ("values", [sides])
    yield "because", [verdict.reason]
    for position, repair in enumerate(verdict.repairs[:MOST_REPAIRS]):
        yield "or if" if position else "holds if", [repair.description]
    for position, fix in enumerate(finding.fixes[:MOST_REPAIRS]):
        yield "or if" if position else "holds if", [fix.description]
        if fix.place and (edit := fixes.edit(fix, int(room / _COLUMN) - _GUTTER)):
            yield "in", [Verbatim(where(fix.place))] * (fix.place.file != finding.place.file)
            yield "", edit


def left_out(report: Report) -> Iterator[Block]:
    lines: list[Words] = [
        [Verbatim(where(each.place)), ": ", Verbatim(shortened(each.typed)), f": {each.reason}"]
        for each in report.omissions
    ]
    lines += [[Verbatim(file_name(each.file)), f": {each.reason}"] for each in report.left_out]
    if lines:
        yield Headline(1, ["What was left out"])
        yield from map(Paragraph, lines)


def outline(document: CheckedDocument, level: int, room: float) -> Iterator[Block]:
    """All but the faults and omissions, which come first in the whole report."""

    def listing(findings: Iterable[Finding]) -> Listing:
        inner = room - verdicts.LABEL_WIDTH
        return _listing([(each.place, list(_step(each, inner))) for each in findings], document)

    if groups := unchecked.groups([document]):
        yield Headline(level, ["What went unchecked"])
    for group in groups:
        yield Headline(level + 1, [group.title])
        if advice := group.advice():
            yield Paragraph([advice[0], Verbatim(advice[1]), advice[2]])
        yield listing(group.findings)
    holding = [finding for finding in document.findings if finding.verdict.status.holds]
    if assuming := [finding for finding in holding if finding.assumed]:
        yield Headline(level, ["What was assumed"])
        yield Paragraph(["These steps hold, given what is listed with each."])
        yield listing(assuming)
    if plain := [finding for finding in holding if not finding.assumed]:
        yield Headline(level, ["What holds as written"])
        yield listing(plain)
    if document.premises:
        yield Headline(level, ["What was taken as given"])
        yield Paragraph(["These are no steps, and were not checked."])
        yield _listing(
            [
                (p.place, [[Verbatim(shortened(p.source)), f" ({p.what})"]])
                for p in document.premises
            ],
            document,
        )


def _step(finding: Finding, room: float) -> Iterator[Content]:
    verdict = finding.verdict
    mark = [Mark(verdict.status)] * verdict.status.holds
    if finding.step is None or finding.cause is Cause.UNREAD:
        yield [Verbatim(shortened(finding.source)), " ", *mark]
    else:
        yield typeset(finding.step, verdict.status, room, mark)
    if not verdict.status.holds:
        yield [verdict.reason]
    elif finding.assumed:
        yield ["assuming " + ", ".join(finding.assumed)]


def _listing(parts: Sequence[tuple[Place, list[Content]]], document: CheckedDocument) -> Listing:
    """A file is named whenever it changes."""
    items: list[Item] = []
    file = document.file
    for place, (first, *rest) in parts:
        if place.file != file:
            items.append(("in", [Verbatim(file_name(file := place.file))]))
        items += [(f"line {place.line}", first), *(("", content) for content in rest)]
    return Listing(items)
