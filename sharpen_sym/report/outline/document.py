"""The report on a paper: its faults, what went unchecked, what holds, and what was given."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

from sharpen_sym.errors import InputError
from sharpen_sym.report import wording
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
from sharpen_sym.report.outline.verdicts import MOST_COLUMNS, StepRow, display, mark_sign
from sharpen_sym.report.wording import MOST_REPAIRS, abbreviate, file_name, format_place
from sharpen_sym.results.report import Cause, CheckedDocument, Finding, Report
from sharpen_sym.results.verdict import Status
from sharpen_sym.syntax.printer import as_latex, as_written
from sharpen_sym.syntax.source import Place
from sharpen_sym.syntax.tree import Grid, Node, RelationChain

_BETWEEN_TERMS = re.compile(r" (?=[-+] )")
_MOST_LINES = 12  # a longer formula is given as text
_COLUMN = 0.49  # ems, in the type of an edited line
_GUTTER = 7  # columns for a line's number and sign


def typeset(step: Node, status: Status, room: float, note: Words = ()) -> Content:
    """Return the step as a display, or as text if it cannot be typeset or broken to fit.

    One odd formula must not stop the whole report.
    """
    tex = as_latex(step)
    grids = (node for node in step.walk() if isinstance(node, Grid))
    columns = max((len(row.args) for grid in grids for row in grid.args), default=0)
    if tex.isascii() and columns <= MOST_COLUMNS and width(tex) <= _MOST_LINES * room:
        with suppress(InputError):
            converted = "\\" not in mathml(tex)
            if converted and _width(shown := display(_rows(step, status, note), room)) <= room:
                return shown
    return [Verbatim(abbreviate(as_written(step))), " ", *note]


def _rows(step: Node, status: Status, note: Words) -> list[StepRow]:
    if not isinstance(step, RelationChain):
        return [StepRow("", "", _breakable(step), note)]
    first, *sides = map(_breakable, step.sides)
    signs = [mark_sign(as_latex(sign), status) for sign in step.args[1::2]]  # between the sides
    return [
        StepRow(first if k == 1 else "", sign, side, note if k == len(sides) else ())
        for k, (sign, side) in enumerate(zip(signs, sides, strict=True), 1)
    ]


def _breakable(node: Node) -> str:
    """Return the node's LaTeX, with a possible line break before each + and -."""
    return _BETWEEN_TERMS.sub(f" {BEFORE_SIGN}", as_latex(node))


def _width(shown: Display) -> float:
    lines = [line for line in shown.lines if isinstance(line, Line)]
    return max(width(line.left) for line in lines) + max(width(line.right) for line in lines)


def bug_cards(report: Report) -> Iterator[Card]:
    """Yield one card that lists the steps on which we crashed, if there are any."""
    if crashes := wording.crashed_findings(report):
        items: list[Item] = [
            ("at", [Verbatim(format_place(each.place)), f": {each.verdict.reason}"])
            for each in crashes
        ]
        yield Card("bug", [wording.bug_notice(len(crashes)) + "."], [Listing(items)])


def fault_cards(report: Report, room: float) -> Iterator[Card]:
    for finding in report.findings:
        if finding.verdict.status is Status.REFUTED:
            title: Words = [Mark(Status.REFUTED), " ", Verbatim(format_place(finding.place))]
            items = list(_fault_items(finding, room - verdicts.LABEL_WIDTH))
            yield Card(Status.REFUTED, [*title, f", {finding.what}"], [Listing(items)])


def _fault_items(finding: Finding, room: float) -> Iterator[Item]:
    verdict = finding.verdict
    yield "source", [Verbatim(abbreviate(finding.source))]
    if finding.step is not None:
        yield "read as", typeset(finding.step, verdict.status, room)
    elif verdict.claim is not None:
        printer = Printer(as_written=True, room=0.7 * room).with_names_from([verdict.claim])
        yield "read as", verdicts.relation_display(verdict.claim, verdict.status, printer, room)
    if finding.assumed:
        yield "assuming", [", ".join(finding.assumed)]
    if witness := verdict.witness:
        sides = f"left side {witness.left}, right side {witness.right}"
        yield ("at", [f"{witness.where}: {sides}"]) if witness.point else ("values", [sides])
    yield "because", [verdict.reason]
    for position, repair in enumerate(verdict.repairs[:MOST_REPAIRS]):
        yield "or if" if position else "holds if", [repair.description]
    for position, fix in enumerate(finding.fixes[:MOST_REPAIRS]):
        yield "or if" if position else "holds if", [fix.description]
        if fix.place and (edit := wording.diff_of(fix, int(room / _COLUMN) - _GUTTER)):
            if fix.place.file != finding.place.file:
                yield "in", [Verbatim(format_place(fix.place))]
            yield "", edit


def left_out(report: Report) -> Iterator[Block]:
    lines: list[Words] = [
        [
            Verbatim(format_place(each.place)),
            ": ",
            Verbatim(abbreviate(each.typed)),
            f": {each.reason}",
        ]
        for each in report.omissions
    ]
    lines += [[Verbatim(file_name(each.file)), f": {each.reason}"] for each in report.left_out]
    if lines:
        yield Headline(1, ["What was left out"])
        yield from map(Paragraph, lines)


def outline(document: CheckedDocument, level: int, room: float) -> Iterator[Block]:
    """Yield a document's sections, except faults and omissions, which open the whole report."""

    def listing(findings: Iterable[Finding]) -> Listing:
        inner = room - verdicts.LABEL_WIDTH
        return _listing(
            [(each.place, list(_step_contents(each, inner))) for each in findings], document
        )

    if groups := wording.group_undecided([document]):
        yield Headline(level, ["What went unchecked"])
    for group in groups:
        yield Headline(level + 1, [group.title])
        if advice := group.advice():
            before, code, after = advice
            yield Paragraph([before, Verbatim(code), after])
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
                (p.place, [[Verbatim(abbreviate(p.source)), f" ({p.what})"]])
                for p in document.premises
            ],
            document,
        )


def _step_contents(finding: Finding, room: float) -> Iterator[Content]:
    verdict = finding.verdict
    mark = [Mark(verdict.status)] if verdict.status.holds else []
    if finding.step is None or finding.cause is Cause.UNREAD:
        yield [Verbatim(abbreviate(finding.source)), " ", *mark]
    else:
        yield typeset(finding.step, verdict.status, room, mark)
    if not verdict.status.holds:
        yield [verdict.reason]
    elif finding.assumed:
        yield ["assuming " + ", ".join(finding.assumed)]


def _listing(parts: Sequence[tuple[Place, list[Content]]], document: CheckedDocument) -> Listing:
    """List contents by their line numbers, and name the file whenever it changes."""
    items: list[Item] = []
    file = document.file
    for place, (first, *rest) in parts:
        if place.file != file:
            file = place.file
            items.append(("in", [Verbatim(file_name(file))]))
        items += [(f"line {place.line}", first), *(("", content) for content in rest)]
    return Listing(items)
