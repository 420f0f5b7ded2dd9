"""Typeset displays for Jupyter. Nothing more is imported until something is displayed."""

from sharpen_sym.model.certificate import Certificate
from sharpen_sym.model.report import CheckedDerivation, Report
from sharpen_sym.model.verdict import Verdict


def enable() -> None:
    for kind in (Verdict, Certificate, CheckedDerivation, Report):
        kind._repr_html_ = as_html  # type: ignore[union-attr]
    Verdict._repr_latex_ = _as_latex  # type: ignore[attr-defined]


def as_html(result: Verdict | Certificate | CheckedDerivation | Report) -> str:
    from sharpen_sym.rendering.formats import html_report
    from sharpen_sym.rendering.math.printer import Printer
    from sharpen_sym.rendering.outline import certificates, verdicts
    from sharpen_sym.rendering.outline.report_outline import outline

    printer = Printer(room=0.6 * html_report.ROOM)
    if isinstance(result, Verdict):
        printer = printer.knowing([] if result.claim is None else [result.claim])
        return html_report.fragment([verdicts.card(result, printer, html_report.ROOM)])
    if isinstance(result, Certificate):
        return html_report.fragment(
            [certificates.card(result, printer.knowing([result.formula]), html_report.ROOM)]
        )
    return html_report.fragment(
        outline(result if isinstance(result, Report) else Report((result,)), html_report.ROOM)
    )


def _as_latex(verdict: Verdict) -> str | None:
    """For a notebook that is converted to PDF."""
    from sharpen_sym.rendering.math.lines import unbroken
    from sharpen_sym.rendering.math.printer import Printer
    from sharpen_sym.rendering.outline import verdicts

    if verdict.claim is None:
        return None
    row = verdicts.row(verdict.claim, verdict.status, Printer().knowing([verdict.claim]))
    return unbroken(
        rf"$\displaystyle {row.left} {row.sign} {row.right} \qquad \text{{{verdict.status}}}$"
    )
