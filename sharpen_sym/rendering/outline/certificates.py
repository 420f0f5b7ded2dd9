"""Exported functions, and what was measured of them."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, TypeAlias

from sharpen_sym.model.certificate import Certificate, Sample
from sharpen_sym.model.errors import InputError
from sharpen_sym.model.report import ExportEntry
from sharpen_sym.model.verdict import Status
from sharpen_sym.rendering.blocks import (
    Block,
    Card,
    Display,
    Listing,
    Paragraph,
    Picture,
    Verbatim,
    Words,
)
from sharpen_sym.rendering.math.printer import Printer
from sharpen_sym.rendering.outline import scope
from sharpen_sym.rendering.outline.displays import StepRow, display
from sharpen_sym.rendering.outline.verdicts import LABEL_WIDTH, value
from sharpen_sym.rendering.wording import dollars

Certify: TypeAlias = Callable[[ExportEntry], Certificate]

_BINS = 100
_LEAST, _MOST = 0.01, 1e17  # errors beyond these are drawn at the edge; by then no digit is right
_CAPTION = (
    "Worst error among neighbouring test points, which are evenly spaced by rank. A unit is one "
    "ulp of the true value, plus its change when each argument moves by one ulp. This is a "
    "measurement, not a proof."
)


def exports(
    offered: Sequence[ExportEntry], printer: Printer, room: float, certify: Certify
) -> Iterator[Block]:
    """Each is built and measured, and is called exported only if it passes."""
    for export in offered:
        summary = [Paragraph(dollars.with_formulas(export.summary))] if export.summary else []
        try:
            measured = card(replace(certify(export), formula=export.expr), printer, room)
        except InputError as failure:
            measured = Card(Status.UNDECIDED, [], [Paragraph([f"Not built: {failure}"])])
        lead = "Exported as " if measured.kind == "export" else "Cannot be exported: "
        yield Card(measured.kind, [lead, Verbatim(_signature(export))], [*summary, *measured.body])


def card(certificate: Certificate, printer: Printer, room: float) -> Card:
    formula = StepRow("", "", printer.tex(certificate.formula))
    items: list[tuple[str, Words | Display]] = [
        ("formula", display([formula], room - LABEL_WIDTH)),
        ("domain", scope.words(certificate.domain, printer) or ["all real numbers"]),
    ]
    plot = []
    if certificate.samples:
        verdict = "within" if certificate.passed else "which misses"
        ours = f" units on {len(certificate.samples)} fresh points, {verdict} the bound of "
        naive = certificate.naive_error
        as_written = [value(f"{naive:.3g}"), " units"] if naive < _MOST else ["no digit is right"]
        worst = [value(f"{certificate.worst.error:.3g}"), f"{ours}{certificate.bound:g}"]
        items.append(("worst error", worst))
        if certificate.declined is None:
            items.append(("as written", ["at worst, ", *as_written]))
        if certificate.declined is None and certificate.worst.point:
            plot.append(Picture([_CAPTION], partial(_draw_errors, certificate), (6.4, 2.2)))
    if certificate.unsettled:
        items.append(("left out", [f"{certificate.unsettled} points, for want of a true value"]))
    title = "Certificate: " + ("passed" if certificate.passed else "failed")
    return Card(
        "export" if certificate.passed else Status.REFUTED, [title], [Listing(items), *plot]
    )


def _signature(export: ExportEntry) -> str:
    defaults = {name: f"={default:g}" for name, default in export.defaults.items()}
    return f"{export.name}({', '.join(a.name + defaults.get(a.name, '') for a in export.args)})"


def _drawn(error: float) -> float:
    return _MOST if math.isnan(error) else min(max(error, _LEAST), _MOST)


def _bins(samples: Sequence[Sample], name: str) -> list[Sequence[Sample]]:
    """Arguments span hundreds of decades, so the axis goes by rank."""
    ordered = sorted(samples, key=lambda sample: sample.point[name])
    size = math.ceil(len(ordered) / _BINS)
    return [ordered[start : start + size] for start in range(0, len(ordered), size)]


def _draw_errors(certificate: Certificate, axes: Any) -> None:
    def clean_bins(name: str) -> int:
        bins = _bins(certificate.samples, name)
        return sum(all(s.naive_error <= certificate.bound for s in each) for each in bins)

    # Along this argument, the naive formula's failures lie closest together.
    name = max(certificate.worst.point, key=clean_bins)
    bins = _bins(certificate.samples, name)
    naive = [max(_drawn(sample.naive_error) for sample in each) for each in bins]
    ours = [max(_drawn(sample.error) for sample in each) for each in bins]
    axes.plot(naive, drawstyle="steps-mid", color="#c2410c", label="naive: as written")
    axes.plot(ours, drawstyle="steps-mid", color="#1d4ed8", label="ours: as exported")
    axes.axhline(certificate.bound, color="grey", linestyle=":", label="bound")
    ticks = sorted({round(k * (len(bins) - 1) / 6) for k in range(7)})
    axes.set_xticks(ticks, [f"{bins[k][len(bins[k]) // 2].point[name]:.3g}" for k in ticks])
    axes.set(yscale="log", ylabel="error, in units")
    axes.set_xlabel(name, parse_math=False)
    axes.legend(ncols=3, frameon=False, loc="lower center", bbox_to_anchor=(0.5, 1))
