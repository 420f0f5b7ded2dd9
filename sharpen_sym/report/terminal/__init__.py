"""The report that `sharpen-sym check` prints, and its annotations for GitHub Actions."""

import secrets
from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path

from rich.console import Console, RenderableType
from rich.text import Text

from sharpen_sym.report import wording
from sharpen_sym.report.terminal import derivation as derivation_text
from sharpen_sym.report.terminal import document
from sharpen_sym.report.terminal.verdict import STYLES, VerdictPanel, label_grid
from sharpen_sym.results.report import Cause, Report
from sharpen_sym.results.verdict import Status


def render_text(parts: Iterable[RenderableType], console: Console) -> str:
    """Return the parts as the console would show them, with no spaces at the ends of lines."""
    with console.capture() as captured:
        for part in parts:
            console.print(part, crop=False)
    return "\n".join(map(str.rstrip, captured.get().splitlines()))


def report_parts(report: Report, everything: bool = False) -> Iterator[RenderableType]:
    """Yield the report's parts. It shows only what is wrong, unless `everything` is set."""
    yield from document.summary(report)
    summarise = derivation_text.full_listing if everything else derivation_text.brief_listing
    for source, derivations in groupby(report.derivations, lambda derivation: derivation.source):
        yield from summarise(source, list(derivations))
    faults = [fault for each in report.derivations for fault in derivation_text.faults(each)]
    for part in [*faults, *document.steps(report, everything)]:
        yield from (part, "")
    yield from document.gaps(report, everything)
    status, lead, rest = wording.outcome(report)
    yield Text.assemble((lead, f"bold {STYLES[status]}"), rest)


# Workflow commands, by which GitHub Actions shows a finding beside its line of the source.

_IN_MESSAGE = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_IN_PROPERTY = _IN_MESSAGE | str.maketrans({":": "%3A", ",": "%2C"})


def add_annotations(text: str, report: Report) -> str:
    """Return the report's text followed by the workflow commands.

    The text quotes the paper, so commands are switched off while it is printed.
    """
    token = secrets.token_hex(16)
    return "\n".join([f"::stop-commands::{token}", text, f"::{token}::", *_commands(report)])


def _commands(report: Report) -> Iterator[str]:
    """Yield an error for all that fails the check. Faults come first, as GitHub shows only ten."""
    for derivation in report.derivations:
        yield from (_panel_command("error", each) for each in derivation_text.faults(derivation))
    gap_level = "error" if report.strict else "warning"
    for status, level in ((Status.REFUTED, "error"), (Status.UNDECIDED, gap_level)):
        for finding in (each for each in report.findings if each.verdict.status is status):
            if level == "error" or finding.cause in (Cause.CRASH, Cause.COMMENT):
                yield _panel_command(level, document.finding_panel(finding))
    for part in report.omissions:
        message = f"{part.typed}: {part.reason}"
        yield _command(gap_level, "left out", message, part.place.file, part.place.line)
    for each in (each for each in report.left_out if each.fails_strict):
        yield _command(gap_level, "left out", each.reason, each.file)
    if set(report.statuses) <= {Status.UNDECIDED}:
        yield _command(gap_level, "nothing was checked", str(wording.Coverage.of(report)))


def _panel_command(level: str, panel: VerdictPanel) -> str:
    message = render_text([label_grid(panel.rows)], Console(width=100, color_system=None))
    title = ", ".join(filter(None, [panel.status, panel.what]))
    place = (panel.place.file, panel.place.line) if panel.place else ()
    return _command(level, title, message, *place)


def _command(level: str, title: str, message: str, file: Path | str = "", line: int = 0) -> str:
    properties = {"file": file and _in_repository(Path(file)), "line": line}
    properties["title"] = f"sharpen-sym: {title}"
    listed = ",".join(f"{k}={str(v).translate(_IN_PROPERTY)}" for k, v in properties.items() if v)
    return f"::{level} {listed}::{message.translate(_IN_MESSAGE)}"


def _in_repository(file: Path) -> str:
    """Return the path relative to the current repository, or else to the file's own."""
    file, here = file.resolve(), Path.cwd().resolve()
    folders = (here, *here.parents, *file.parents)
    roots = [*(folder for folder in folders if (folder / ".git").exists()), here]
    return next((file.relative_to(root) for root in roots if root in file.parents), file).as_posix()
