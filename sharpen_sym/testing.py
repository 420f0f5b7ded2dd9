"""Turn derivations and papers into pytest tests, in one line.

test_steps = sharpen_sym.testing.as_test("derivation.py")
"""

import inspect
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import pytest
from rich.console import Console, RenderableType

from sharpen_sym import api
from sharpen_sym.authoring.inputs import Conditions
from sharpen_sym.model.claim import Place
from sharpen_sym.model.report import Chain, Entry, Report
from sharpen_sym.model.verdict import Status
from sharpen_sym.rendering.terminal import describe, faults
from sharpen_sym.sources import Source

# Where a step is, what is wrong with it, and why it is skipped if it is.
_Case = tuple[Place, list[RenderableType], str]


def as_test(*what: Source, assume: Conditions = (), strict: bool = False) -> Callable[..., None]:
    """A test with one case for each step. Paths are relative to the calling file.

    An undecided step of a paper is skipped, or with `strict` fails.
    """
    folder = Path(inspect.stack(0)[1].filename).parent
    sources = [folder / each if isinstance(each, str | Path) else each for each in what]
    cases = [
        pytest.param(
            problems,
            id=f"{Path(place.file).name}:{place.line}",
            marks=[pytest.mark.skip(reason=skipped)] if skipped else [],
        )
        for place, problems, skipped in _cases(api.check(*sources, assume=assume, strict=strict))
    ]

    @pytest.mark.parametrize("problems", cases)
    def test(problems: list[RenderableType]) -> None:
        if problems:
            console = Console(width=100, color_system=None, highlight=False)
            with console.capture() as captured:
                console.print(*problems, crop=False)
            pytest.fail("\n".join(map(str.rstrip, captured.get().splitlines())), pytrace=False)

    return test


def _cases(report: Report) -> Iterator[_Case]:
    for derivation in report.derivations:
        for entry in derivation.entries:
            # The cells of a table, like the two forms of an erratum, are one case.
            parts: list[Entry] = [entry]
            if isinstance(entry, Chain):
                parts = [replace(entry, rows=[row]) for row in entry.rows]
            for part in parts:
                if part.steps:
                    yield (
                        part.steps[0].place,
                        list(faults(replace(derivation, entries=(part,)))),
                        "",
                    )
    for finding in report.findings:
        verdict = finding.verdict
        skipped = verdict.status is Status.UNDECIDED and not report.strict
        problem = describe(verdict, finding.place, finding.what, finding.assumed)
        yield finding.place, [problem] * (not verdict.status.holds), verdict.reason * skipped
