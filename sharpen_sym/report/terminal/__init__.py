"""The report that `sharpen-sym check` prints: what was checked, then the faults, then a tally."""

from collections.abc import Iterable, Iterator
from itertools import groupby

from rich.console import Console, RenderableType
from rich.text import Text

from sharpen_sym.report import wording
from sharpen_sym.report.terminal import derivation as derivation_text
from sharpen_sym.report.terminal import document
from sharpen_sym.report.terminal.verdict import STYLES
from sharpen_sym.results.report import Report


def printed(parts: Iterable[RenderableType], console: Console) -> str:
    """As the console would show them, with no spaces at the ends of lines."""
    with console.capture() as captured:
        for part in parts:
            console.print(part, crop=False)
    return "\n".join(map(str.rstrip, captured.get().splitlines()))


def report_parts(report: Report, everything: bool = False) -> Iterator[RenderableType]:
    """With `everything`, each step, table and premise is shown, and not only what is wrong."""
    yield from document.opening(report)
    listed = derivation_text.in_detail if everything else derivation_text.in_brief
    for source, derivations in groupby(report.derivations, lambda derivation: derivation.source):
        yield from listed(source, list(derivations))
    shown = [fault for each in report.derivations for fault in derivation_text.faults(each)]
    for part in [*shown, *document.steps(report, everything)]:
        yield from (part, "")
    yield from document.gaps(report, everything)
    tone, lead, rest = wording.outcome(report)
    yield Text.assemble((lead, f"bold {STYLES[tone]}"), rest)
