"""Documents on the terminal: how much was checked, their steps, and what was not checked."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from rich.console import Group, RenderableType
from rich.padding import Padding
from rich.text import Text

from sharpen_sym.documents.document import Omission
from sharpen_sym.report import wording
from sharpen_sym.report.blocks import SourceEdit
from sharpen_sym.report.terminal.verdict import (
    Rows,
    VerdictPanel,
    detail_rows,
    heading_line,
    label_grid,
    plain,
)
from sharpen_sym.report.wording import MOST_REPAIRS, abbreviate, format_place, parsed_text
from sharpen_sym.results.report import Cause, CheckedDocument, Finding, LeftOut, Premise, Report
from sharpen_sym.results.verdict import Status
from sharpen_sym.syntax.source import Place

_COLUMNS = 60  # of an edited line, which then fits a terminal of 80
_MOST_PLACES = 6
_LONGEST_OMISSION = 80
_COLOURS = {"-": "red", "+": "green"}


def summary(report: Report) -> Iterator[RenderableType]:
    """Yield how much of each document was checked, and any steps on which we crashed."""
    if not report.documents:
        return
    yield Text(str(wording.Coverage.of(report)), "bold")
    if len(report.documents) > 1:
        for document in report.documents:
            coverage = wording.Coverage.of(Report((), (document,)))
            yield Text("  ") + plain(f"{document.file}: {coverage}")
    yield ""
    if crashes := wording.crashed_findings(report):
        yield Text(wording.bug_notice(len(crashes)) + ".", "bold magenta")
        for finding in crashes:
            yield from (finding_panel(finding), "")


def steps(report: Report, everything: bool) -> Iterator[RenderableType]:
    """Yield the steps that fail the report or, with `everything`, all steps and premises."""
    failing = {Status.REFUTED, Status.UNDECIDED} if report.strict else {Status.REFUTED}
    for document in report.documents:
        findings = [finding for finding in document.findings if finding.cause is not Cause.CRASH]
        if not everything:
            yield from (finding_panel(each) for each in findings if each.verdict.status in failing)
            continue
        for each in _in_source_order([*document.premises, *findings], document):
            if isinstance(each, Finding):
                yield finding_panel(each)
            else:
                heading = heading_line(each.place, each.what, "cyan")
                yield Group(heading, label_grid([("source", abbreviate(each.source))]))


def _in_source_order(
    parts: Sequence[Finding | Premise], document: CheckedDocument
) -> list[Finding | Premise]:
    files = list(dict.fromkeys([*document.files, *(each.place.file for each in parts)]))
    return sorted(parts, key=lambda each: (files.index(each.place.file), each.place.line))


def finding_panel(finding: Finding) -> VerdictPanel:
    """Return the panel for a finding, with its fixes as diffs."""
    verdict, read = finding.verdict, parsed_text(finding)
    rows: Rows = [("read as" if read else "source", abbreviate(read or finding.source))]
    if wording.is_reported_test(finding) and read:
        rows.insert(0, ("source", abbreviate(finding.source)))
    rows += detail_rows(verdict, finding.assumed)
    for position, fix in enumerate(finding.fixes[:MOST_REPAIRS]):
        rows.append(("or if" if position else "holds if", abbreviate(fix.description)))
        if fix.place and (edit := wording.diff_of(fix, _COLUMNS)):
            if fix.place.file != finding.place.file:
                rows.append(("in", format_place(fix.place, whole=True)))
            rows.append(("", _diff(edit)))
    rows.append(("try", finding.remedy and wording.remedy_comment(finding)))
    return VerdictPanel(finding.place, verdict.status, finding.what, rows)


def _diff(edit: SourceEdit) -> Text:
    digits = max(len(str(line.number)) for line in edit.lines)
    lines = []
    for line in edit.lines:
        lines.append(
            Text.assemble(
                (f"{line.number:>{digits}} ", "dim"),
                (f"{line.sign} {line.head}", _COLOURS[line.sign]),
                (line.changed, f"bold reverse {_COLOURS[line.sign]}"),
                (line.tail, _COLOURS[line.sign]),
            )
        )
        if carets := edit.carets(line):
            lines.append(Text(" " * (digits + 3) + carets, "dim"))
    return Text("\n").join(lines)


def gaps(report: Report, everything: bool) -> Iterator[RenderableType]:
    """Yield the undecided steps by their cause, and each part that was left out."""
    if groups := wording.group_undecided(report.documents):
        hint = "" if everything or report.strict else " (--all lists each step)"
        yield Text.assemble(("Not checked", "bold"), hint)
        for group in groups:
            places = _places([finding.place for finding in group.findings])
            yield Padding.indent(Text.assemble((group.title, "yellow"), ": ", plain(places)), 2)
            if advice := group.advice():
                before, code, after = advice
                sentence = Text.assemble(plain(before), plain(code, "cyan"), plain(after))
                yield Padding.indent(sentence, 4)
        yield ""
    if omitted := [*map(left_out_line, report.omissions), *map(left_out_line, report.left_out)]:
        yield Text("Left out", "bold")
        yield from (Text.assemble("  ", each, overflow="ignore", no_wrap=True) for each in omitted)
        yield ""


def left_out_line(part: Omission | LeftOut) -> Text:
    if isinstance(part, LeftOut):
        return plain(f"{part.file}: {part.reason}")
    typed = abbreviate(part.typed, _LONGEST_OMISSION)
    return plain(f"{format_place(part.place, whole=True)}: {typed}: {part.reason}")


def _places(places: Sequence[Place]) -> str:
    """List the first few places, as in "a.tex:3, 9; b.tex:1"."""
    distinct = list(dict.fromkeys(places))
    runs = (list(run) for _, run in groupby(distinct[:_MOST_PLACES], lambda place: place.file))
    named = (
        ", ".join([format_place(first, whole=True), *(str(place.line) for place in rest)])
        for first, *rest in runs
    )
    return "; ".join(named) + (", …" if len(distinct) > _MOST_PLACES else "")
