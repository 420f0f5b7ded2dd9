"""Exported functions, and what was measured of them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Self, TypeAlias

import sympy as sp

from sharpen_sym.model.certificate import Certificate
from sharpen_sym.model.errors import InputError
from sharpen_sym.model.expressions.domain import Domain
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
from sharpen_sym.rendering.outline.error_plot import MOST, ErrorPlot
from sharpen_sym.rendering.outline.verdicts import LABEL_WIDTH, value
from sharpen_sym.rendering.wording import dollars

_CAPTION = (
    "Worst error among neighbouring test points, which are evenly spaced by rank. A unit is one "
    "ulp of the true value, plus its change when each argument moves by one ulp. This is a "
    "measurement, not a proof."
)


@dataclass(frozen=True)
class Measurement:
    """What a report shows of a certificate. It holds only numbers and text, and so can be kept."""

    passed: bool
    bound: float
    points: int
    unsettled: int
    worst: float | None = None
    naive: float | None = None  # A model has none.
    plot: ErrorPlot | None = None

    @classmethod
    def of(cls, certificate: Certificate) -> Self:
        counts = certificate.bound, len(certificate.samples), certificate.unsettled
        if not certificate.samples:
            return cls(certificate.passed, *counts)
        if certificate.declined is not None:
            return cls(certificate.passed, *counts, certificate.worst.error)
        plot = ErrorPlot.of(certificate) if certificate.worst.point else None
        errors = certificate.worst.error, certificate.naive_error
        return cls(certificate.passed, *counts, *errors, plot)


Certify: TypeAlias = Callable[[ExportEntry], Measurement]


def exports(
    offered: Sequence[ExportEntry], printer: Printer, room: float, certify: Certify
) -> Iterator[Block]:
    """Each is measured, and is called exported only if it passes."""
    for export in offered:
        summary = [Paragraph(dollars.with_formulas(export.summary))] if export.summary else []
        try:
            shown = card(export.expr, scope.of_export(export), certify(export), printer, room)
        except InputError as failure:
            shown = Card(Status.UNDECIDED, [], [Paragraph([f"Not built: {failure}"])])
        lead = "Exported as " if shown.kind == "export" else "Cannot be exported: "
        yield Card(shown.kind, [lead, Verbatim(_signature(export))], [*summary, *shown.body])


def card(
    formula: sp.Expr, domain: Domain, measured: Measurement, printer: Printer, room: float
) -> Card:
    items: list[tuple[str, Words | Display]] = [
        ("formula", display([StepRow("", "", printer.tex(formula))], room - LABEL_WIDTH)),
        ("domain", scope.words(domain, printer) or ["all real numbers"]),
    ]
    if measured.worst is not None:
        verdict = "within" if measured.passed else "which misses"
        rest = f"{measured.points} fresh points, {verdict} the bound of {measured.bound:g}"
        items.append(("worst error", [value(f"{measured.worst:.3g}"), f" units on {rest}"]))
    if (naive := measured.naive) is not None:
        as_written = [value(f"{naive:.3g}"), " units"] if naive < MOST else ["no digit is right"]
        items.append(("as written", ["at worst, ", *as_written]))
    if measured.unsettled:
        items.append(("left out", [f"{measured.unsettled} points, for want of a true value"]))
    plot = [Picture([_CAPTION], measured.plot.svg(measured.bound))] if measured.plot else []
    title = "Certificate: " + ("passed" if measured.passed else "failed")
    return Card("export" if measured.passed else Status.REFUTED, [title], [Listing(items), *plot])


def _signature(export: ExportEntry) -> str:
    defaults = {name: f"={default:g}" for name, default in export.defaults.items()}
    return f"{export.name}({', '.join(a.name + defaults.get(a.name, '') for a in export.args)})"
