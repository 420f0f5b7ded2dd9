"""Documents on the terminal: how much was checked, their steps, and what was not checked."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from rich.console import Group, RenderableType
from rich.padding import Padding
from rich.text import Text

from sharpen_sym.documents.document import Omission
from sharpen_sym.report import fixes, unchecked, wording
from sharpen_sym.report.blocks import SourceEdit
from sharpen_sym.report.terminal.verdict import Rows, Ruling, grounds, headed, labelled, plain
from sharpen_sym.report.wording import MOST_REPAIRS, reading, shortened, where
from sharpen_sym.results.findings import Cause, CheckedDocument, Finding, Premise
from sharpen_sym.results.report import LeftOut, Report
from sharpen_sym.results.verdict import Status
from sharpen_sym.syntax.source import Place

_COLUMNS = 60  # of an edited line, which then fits a terminal of 80
_MOST_PLACES = 6
_LONGEST_OMISSION = 80
_COLOURS = {"-": "red", "+": "green"}


def opening(report: Report) -> Iterator[RenderableType]:
    if not report.documents:
        return
    yield Text(str(wording.Coverage.of(report)), "bold")
    for document in report.documents if report.documents[1:] else ():
        yield Text("  ") + plain(f"{document.file}: {wording.Coverage.of(Report((), (document,)))}")
    yield ""
    if crashes := wording.crashed(report):
        yield Text(wording.bug_notice(len(crashes)) + ".", "bold magenta")
        for finding in crashes:
            yield from (in_full(finding), "")


def steps(report: Report, everything: bool) -> Iterator[RenderableType]:
    """Those that make the report fail or, with `everything`, all and the premises among them."""
    failing = {Status.REFUTED, Status.UNDECIDED} if report.strict else {Status.REFUTED}
    for document in report.documents:
        findings = [finding for finding in document.findings if finding.cause is not Cause.CRASH]
        if not everything:
            yield from (in_full(each) for each in findings if each.verdict.status in failing)
            continue
        for each in _in_order([*document.premises, *findings], document):
            if isinstance(each, Finding):
                yield in_full(each)
            else:
                heading = headed(each.place, each.what, "cyan")
                yield Group(heading, labelled([("source", shortened(each.source))]))


def _in_order(
    parts: Sequence[Finding | Premise], document: CheckedDocument
) -> list[Finding | Premise]:
    files = list(dict.fromkeys([*document.files, *(each.place.file for each in parts)]))
    return sorted(parts, key=lambda each: (files.index(each.place.file), each.place.line))


def in_full(finding: Finding) -> Ruling:
    verdict, read = finding.verdict, reading(finding)
    rows: Rows = [("read as" if read else "source", shortened(read or finding.source))]
    if wording.is_reported_test(finding) and read:
        rows.insert(0, ("source", shortened(finding.source)))
    rows += grounds(verdict, finding.assumed)
    for position, fix in enumerate(finding.fixes[:MOST_REPAIRS]):
        rows.append(("or if" if position else "holds if", shortened(fix.description)))
        if fix.place and (edit := fixes.edit(fix, _COLUMNS)):
            elsewhere = fix.place.file != finding.place.file
            rows += [("in", where(fix.place, whole=True) * elsewhere), ("", _edit(edit))]
    rows.append(("try", finding.remedy and unchecked.comment(finding)))
    return Ruling(finding.place, verdict.status, finding.what, rows)


def _edit(edit: SourceEdit) -> Text:
    digits, lines = max(len(str(line.number)) for line in edit.lines), []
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
    """The undecided steps by their cause, and each part that was left out."""
    if groups := unchecked.groups(report.documents):
        hint = " (--all lists each step)" * (not (everything or report.strict))
        yield Text.assemble(("Not checked", "bold"), hint)
        for group in groups:
            places = _places([finding.place for finding in group.findings])
            yield Padding.indent(Text.assemble((group.title, "yellow"), ": ", plain(places)), 2)
            if advice := group.advice():
                yield Padding.indent(Text.assemble(*map(plain, advice, ("", "cyan", ""))), 4)
        yield ""
    if omitted := [*map(left_out, report.omissions), *map(left_out, report.left_out)]:
        yield Text("Left out", "bold")
        yield from (Text.assemble("  ", each, overflow="ignore", no_wrap=True) for each in omitted)
        yield ""


def left_out(part: Omission | LeftOut) -> Text:
    if isinstance(part, LeftOut):
        return plain(f"{part.file}: {part.reason}")
    typed = shortened(part.typed, _LONGEST_OMISSION)
    return plain(f"{where(part.place, whole=True)}: {typed}: {part.reason}")


def _places(places: Sequence[Place]) -> str:
    distinct = list(dict.fromkeys(places))
    runs = (list(run) for _, run in groupby(distinct[:_MOST_PLACES], lambda place: place.file))
    named = (
        ", ".join([where(first, whole=True), *(str(place.line) for place in rest)])
        for first, *rest in runs
    )
    return "; ".join(named) + ", …" * bool(distinct[_MOST_PLACES:])
