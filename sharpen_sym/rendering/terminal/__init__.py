"""The report that `sharpen-sym check` prints: what was checked, then the faults, then a tally."""

from collections.abc import Iterable, Iterator
from itertools import groupby

from rich.console import Console, RenderableType
from rich.text import Text

from sharpen_sym.model.report import Report
from sharpen_sym.rendering.terminal import derivation_text, document_text
from sharpen_sym.rendering.terminal.verdict_text import STYLES
from sharpen_sym.rendering.wording import summary


def printed(parts: Iterable[RenderableType], console: Console) -> str:
    """As the console would show them, with no spaces at the ends of lines."""
    with console.capture() as captured:
        for part in parts:
            console.print(part, crop=False)
    return "\n".join(map(str.rstrip, captured.get().splitlines()))


def report_parts(report: Report, everything: bool = False) -> Iterator[RenderableType]:
    """With `everything`, each step, table and premise is shown, and not only what is wrong."""
    yield from document_text.opening(report)
    listed = derivation_text.in_detail if everything else derivation_text.in_brief
    for source, derivations in groupby(report.derivations, lambda derivation: derivation.source):
        yield from listed(source, list(derivations))
    shown = [fault for each in report.derivations for fault in derivation_text.faults(each)]
    for part in [*shown, *document_text.steps(report, everything)]:
        yield from (part, "")
    yield from document_text.gaps(report, everything)
    tone, lead, rest = summary.outcome(report)
    yield Text.assemble((lead, f"bold {STYLES[tone]}"), rest)
