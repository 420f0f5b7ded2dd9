"""Turn derivations and papers into pytest tests, in one line.

test_steps = sharpen_sym.testing.as_test("derivation.py")
"""

import inspect
import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import pytest
from rich.console import Console, RenderableType
from rich.text import Text

from sharpen_sym import api
from sharpen_sym.expr.domains import Conditions
from sharpen_sym.report import wording
from sharpen_sym.report.terminal import render_text
from sharpen_sym.report.terminal.derivation import faults
from sharpen_sym.report.terminal.document import finding_panel, left_out_line
from sharpen_sym.results.report import Calculation, Cause, Entry, Report
from sharpen_sym.results.verdict import Status
from sharpen_sym.sources import Source
from sharpen_sym.syntax.source import Place

# The name of a case, what is wrong with it, and why it is skipped if it is.
_Case = tuple[str, list[RenderableType], str]


def as_test(*what: Source, assume: Conditions = (), strict: bool = False) -> Callable[..., None]:
    """Return a test with one case for each step. Paths are relative to the calling file.

    An undecided step of a paper, or a part that was left out, is skipped, or with `strict` fails.
    """
    folder = Path(inspect.stack(0)[1].filename).parent
    sources = [folder / each if isinstance(each, str | Path) else each for each in what]
    report = api.check(*sources, assume=assume, strict=strict)
    if crashes := wording.crashed_findings(report):
        places = ", ".join(_name(finding.place) for finding in crashes)
        warnings.warn(f"{wording.bug_notice(len(crashes))}: {places}", stacklevel=2)
    cases = [
        pytest.param(
            problems,
            id=name,
            marks=[pytest.mark.skip(reason=skipped)] if skipped else [],
        )
        for name, problems, skipped in _cases(report)
    ]

    @pytest.mark.parametrize("problems", cases)
    def test(problems: list[RenderableType]) -> None:
        if problems:
            console = Console(width=100, color_system=None, highlight=False)
            pytest.fail(render_text(problems, console), pytrace=False)

    return test


def _cases(report: Report) -> Iterator[_Case]:
    for derivation in report.derivations:
        for entry in derivation.entries:
            # The cells of a table, like the two forms of an erratum, are one case.
            parts: list[Entry] = [entry]
            if isinstance(entry, Calculation):
                parts = [replace(entry, rows=[row]) for row in entry.rows]
            for part in parts:
                if part.steps:
                    found = faults(replace(derivation, entries=(part,)))
                    yield _name(part.steps[0].place), [*found], ""
    for finding in report.findings:
        verdict = finding.verdict
        skipped = verdict.status is Status.UNDECIDED and not report.strict
        reason = verdict.reason
        if finding.cause is Cause.CRASH:
            reason = f"{wording.bug_notice(1)}: {reason}"
        problems: list[RenderableType] = [] if verdict.status.holds else [finding_panel(finding)]
        yield _name(finding.place), problems, (reason or "undecided") if skipped else ""
    gaps = [
        (f"{_name(each.place)}-left-out", left_out_line(each), True) for each in report.omissions
    ]
    gaps += [(each.file.name, left_out_line(each), each.fails_strict) for each in report.left_out]
    if not report.statuses:
        gaps.append(("nothing", Text("nothing was checked"), True))
    for name, text, fails_strict in gaps:
        yield name, [text], "" if report.strict and fails_strict else text.plain


def _name(place: Place) -> str:
    return f"{Path(place.file).name}:{place.line}"
