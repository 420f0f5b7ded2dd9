"""The cards that show an exported function, its measured error, and a plot of that error."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from html import escape
from typing import Self, TypeAlias

import sympy as sp

from sharpen_sym.errors import InputError
from sharpen_sym.report.blocks import (
    Block,
    Card,
    Display,
    Listing,
    Paragraph,
    Picture,
    Verbatim,
    Words,
)
from sharpen_sym.report.math.printer import Printer
from sharpen_sym.report.outline import conditions
from sharpen_sym.report.outline.verdicts import LABEL_WIDTH, StepRow, display, value
from sharpen_sym.report.text import one_line, split_formulas
from sharpen_sym.results.certificate import Certificate, Sample
from sharpen_sym.results.report import ExportEntry
from sharpen_sym.results.verdict import Status
from sharpen_sym.symbolic.domain import Domain

# Errors beyond these are drawn at the edge. At the largest, no digit is right.
_MIN_ERROR, _MAX_ERROR = 0.01, 1e17
_BINS, _TICKS = 100, 7
_WIDTH, _HEIGHT = 620, 210
# The edges of the plotting area, in pixels.
_LEFT, _RIGHT, _TOP, _BOTTOM = 62, 580, 32, 168


@dataclass(frozen=True)
class ErrorPlot:
    """The error of the naive and the exported code along one argument, drawn as SVG."""

    argument: str
    ticks: Sequence[tuple[int, str]]  # a bin, and the argument's value there
    naive: Sequence[float]  # the logarithm to base 10 of each bin's worst error
    ours: Sequence[float]

    @classmethod
    def of(cls, certificate: Certificate) -> Self:
        def clean_bins(name: str) -> int:
            bins = _bins(certificate.samples, name)
            return sum(all(s.naive_error <= certificate.bound for s in each) for each in bins)

        # Along this argument, the naive formula's failures lie closest together.
        name = max(certificate.worst.point, key=clean_bins)
        bins = _bins(certificate.samples, name)
        middles = [each[len(each) // 2] for each in bins]
        ticks = sorted({round(k * (len(bins) - 1) / (_TICKS - 1)) for k in range(_TICKS)})
        return cls(
            name,
            [(k, f"{middles[k].point[name]:.3g}") for k in ticks],
            [max(_height(sample.naive_error) for sample in each) for each in bins],
            [max(_height(sample.error) for sample in each) for each in bins],
        )

    def svg(self, bound: float) -> str:
        return (
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{_WIDTH}" height="{_HEIGHT}" '
            f'viewBox="0 0 {_WIDTH} {_HEIGHT}" font-family="sans-serif" font-size="12" '
            f'text-anchor="middle">{"".join(self._parts(_height(bound)))}</svg>'
        )

    def _parts(self, bound: float) -> Iterator[str]:
        """Yield the SVG elements: the axes, then each curve with its entry in the legend."""
        heights = [bound, *self.naive, *self.ours]
        step = (_RIGHT - _LEFT) / len(self.ours)
        low, high = math.ceil(min(heights)) - 1, math.floor(max(heights)) + 1

        def y(height: float) -> float:
            return round(_BOTTOM - (_BOTTOM - _TOP) * (height - low) / (high - low), 1)

        def stairs(heights: Sequence[float]) -> str:
            return f"M{_LEFT} {y(heights[0])}" + "".join(f"V{y(h)}h{step:.3f}" for h in heights)

        axes = f"M{_LEFT} {_TOP}V{_BOTTOM}H{_RIGHT}"
        for power in range(low, high + 1, 1 + (high - low) // 5):
            axes += f"M{_LEFT} {y(power)}h-4"
            label = f'10<tspan dy="-5" font-size="9">{power}</tspan>'
            yield f'<text x="{_LEFT - 7}" y="{y(power) + 4}" text-anchor="end">{label}</text>'
        for position, label in self.ticks:
            x = round(_LEFT + (position + 0.5) * step)
            axes += f"M{x} {_BOTTOM}v4"
            yield _text(x, _BOTTOM + 18, label)
        yield f'<path d="{axes}" fill="none" stroke="black" stroke-width="0.8"/>'
        yield _text((_LEFT + _RIGHT) // 2, _HEIGHT - 7, self.argument)
        yield f'<g transform="rotate(-90)">{_text(-_HEIGHT // 2, 16, "error, in units")}</g>'
        lines = {
            "naive: as written": (stairs(self.naive), 'stroke="#c2410c"'),
            "ours: as exported": (stairs(self.ours), 'stroke="#1d4ed8"'),
            "bound": (f"M{_LEFT} {y(bound)}H{_RIGHT}", 'stroke="grey" stroke-dasharray="2 3"'),
        }
        for k, (label, (path, style)) in enumerate(lines.items()):
            x = 130 + 160 * k
            yield f'<path d="{path}M{x} 14h24" fill="none" stroke-width="1.6" {style}/>'
            yield f'<text x="{x + 30}" y="18" text-anchor="start">{label}</text>'


def _text(x: int, y: int, text: str) -> str:
    return f'<text x="{x}" y="{y}">{escape(one_line(text))}</text>'


def _height(error: float) -> float:
    """Return the logarithm of an error, clamped to the range of the plot."""
    return round(
        math.log10(_MAX_ERROR if math.isnan(error) else min(max(error, _MIN_ERROR), _MAX_ERROR)), 2
    )


def _bins(samples: Sequence[Sample], name: str) -> list[Sequence[Sample]]:
    """Sort the samples into bins of equal count. Arguments span hundreds of decades."""
    ordered = sorted(samples, key=lambda sample: sample.point[name])
    size = math.ceil(len(ordered) / _BINS)
    return [ordered[start : start + size] for start in range(0, len(ordered), size)]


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


def export_cards(
    offered: Sequence[ExportEntry], printer: Printer, room: float, certify: Certify
) -> Iterator[Block]:
    """Yield a card for each export. It is called exported only if its measurement passes."""
    for export in offered:
        summary = [Paragraph(split_formulas(export.summary))] if export.summary else []
        try:
            shown = card(export.expr, conditions.of_export(export), certify(export), printer, room)
        except InputError as failure:
            shown = Card(Status.UNDECIDED, [], [Paragraph([f"Not built: {failure}"])])
        lead = "Exported as " if shown.kind == "export" else "Cannot be exported: "
        yield Card(shown.kind, [lead, Verbatim(_signature(export))], [*summary, *shown.body])


def card(
    formula: sp.Expr, domain: Domain, measured: Measurement, printer: Printer, room: float
) -> Card:
    """Return the card that shows a formula, its domain and its measured errors."""
    items: list[tuple[str, Words | Display]] = [
        ("formula", display([StepRow("", "", printer.tex(formula))], room - LABEL_WIDTH)),
        ("domain", conditions.words(domain, printer) or ["all real numbers"]),
    ]
    if measured.worst is not None:
        verdict = "within" if measured.passed else "which misses"
        rest = f"{measured.points} fresh points, {verdict} the bound of {measured.bound:g}"
        items.append(("worst error", [value(f"{measured.worst:.3g}"), f" units on {rest}"]))
    if (naive := measured.naive) is not None:
        as_written = (
            [value(f"{naive:.3g}"), " units"] if naive < _MAX_ERROR else ["no digit is right"]
        )
        items.append(("as written", ["at worst, ", *as_written]))
    if measured.unsettled:
        items.append(("left out", [f"{measured.unsettled} points, for want of a true value"]))
    plot = [Picture([_CAPTION], measured.plot.svg(measured.bound))] if measured.plot else []
    title = "Certificate: " + ("passed" if measured.passed else "failed")
    return Card("export" if measured.passed else Status.REFUTED, [title], [Listing(items), *plot])


def _signature(export: ExportEntry) -> str:
    defaults = {name: f"={default:g}" for name, default in export.defaults.items()}
    return f"{export.name}({', '.join(a.name + defaults.get(a.name, '') for a in export.args)})"
