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
