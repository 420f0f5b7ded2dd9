"""Workflow commands, by which GitHub Actions shows a finding beside its line of the source."""

import secrets
from collections.abc import Iterator
from pathlib import Path

from rich.console import Console

from sharpen_sym.report import wording
from sharpen_sym.report.terminal import derivation as derivation_text
from sharpen_sym.report.terminal import document, printed
from sharpen_sym.report.terminal.verdict import Ruling, labelled
from sharpen_sym.results.findings import Cause
from sharpen_sym.results.report import Report
from sharpen_sym.results.verdict import Status

_IN_MESSAGE = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_IN_PROPERTY = _IN_MESSAGE | str.maketrans({":": "%3A", ",": "%2C"})


def annotated(text: str, report: Report) -> str:
    """The text quotes the paper, so no line of it may be taken for a command."""
    token = secrets.token_hex(16)
    return "\n".join([f"::stop-commands::{token}", text, f"::{token}::", *_commands(report)])


def _commands(report: Report) -> Iterator[str]:
    """What fails the check is an error. Faults come first, as GitHub shows only ten of a kind."""
    for derivation in report.derivations:
        yield from (_about("error", each) for each in derivation_text.faults(derivation))
    gap = "error" if report.strict else "warning"
    for status, level in ((Status.REFUTED, "error"), (Status.UNDECIDED, gap)):
        for finding in (each for each in report.findings if each.verdict.status is status):
            if level == "error" or finding.cause in (Cause.CRASH, Cause.COMMENT):
                yield _about(level, document.in_full(finding))
    for part in report.omissions:
        message = f"{part.typed}: {part.reason}"
        yield _command(gap, "left out", message, part.place.file, part.place.line)
    for each in (each for each in report.left_out if each.fails_strict):
        yield _command(gap, "left out", each.reason, each.file)
    if set(report.statuses) <= {Status.UNDECIDED}:
        yield _command(gap, "nothing was checked", str(wording.Coverage.of(report)))


def _about(level: str, ruling: Ruling) -> str:
    message = printed([labelled(ruling.rows)], Console(width=100, color_system=None))
    title = ", ".join(filter(None, [ruling.status, ruling.what]))
    place = (ruling.place.file, ruling.place.line) if ruling.place else ()
    return _command(level, title, message, *place)


def _command(level: str, title: str, message: str, file: Path | str = "", line: int = 0) -> str:
    named = {"file": file and _in_repository(Path(file)), "line": line}
    named["title"] = f"sharpen-sym: {title}"
    listed = ",".join(f"{k}={str(v).translate(_IN_PROPERTY)}" for k, v in named.items() if v)
    return f"::{level} {listed}::{message.translate(_IN_MESSAGE)}"


def _in_repository(file: Path) -> str:
    """From the top of the repository in which the command runs, or else of the file's own."""
    file, here = file.resolve(), Path.cwd().resolve()
    folders = (here, *here.parents, *file.parents)
    tops = [*(folder for folder in folders if (folder / ".git").exists()), here]
    return next((file.relative_to(top) for top in tops if top in file.parents), file).as_posix()
