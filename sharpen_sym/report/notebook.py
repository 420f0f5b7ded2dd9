"""Typeset displays for Jupyter. Nothing more is imported until something is displayed."""

from collections.abc import Mapping
from typing import Any

import sympy as sp

from sharpen_sym.results.certificate import Certificate
from sharpen_sym.results.report import CheckedDerivation, Report
from sharpen_sym.results.verdict import Verdict
from sharpen_sym.symbolic.definition import Definition, FoldedCall, FoldedMatrix


def enable() -> None:
    """The model cannot import its displays, so they are attached to it here."""
    results = (Verdict, Certificate, CheckedDerivation, Report)
    for name, kinds, method in (
        ("_repr_html_", results, as_html),
        ("_repr_pretty_", (CheckedDerivation, Report), _as_outcome),
        ("_repr_latex_", (Verdict,), _verdict_as_latex),
        ("_repr_latex_", (Definition,), _definition_as_latex),
        ("_repr_latex_", (FoldedCall,), _call_as_latex),
        ("_repr_latex_", (FoldedMatrix,), _matrix_as_latex),
        ("_latex", (FoldedCall,), _for_sympy),
    ):
        for kind in kinds:
            setattr(kind, name, method)


def as_html(result: Verdict | Certificate | CheckedDerivation | Report, titled: bool = True) -> str:
    from sharpen_sym.report.html_report import ROOM, fragment
    from sharpen_sym.report.math.printer import Printer
    from sharpen_sym.report.outline import certificates, verdicts
    from sharpen_sym.report.outline.report import outline

    printer = Printer(room=0.6 * ROOM)
    if isinstance(result, Verdict):
        printer = printer.knowing([] if result.claim is None else [result.claim])
        return fragment([verdicts.card(result, printer, ROOM)])
    if isinstance(result, Certificate):
        measured, printer = certificates.Measurement.of(result), printer.knowing([result.formula])
        return fragment([certificates.card(result.formula, result.domain, measured, printer, ROOM)])
    title, outcome, *body = outline(_as_report(result), ROOM)
    return fragment([title, outcome, *body] if titled else body)


def _as_report(result: CheckedDerivation | Report) -> Report:
    return result if isinstance(result, Report) else Report((result,))


def _as_outcome(result: CheckedDerivation | Report, printer: Any, cycle: bool) -> None:
    """A notebook saves this text beside the display."""
    from sharpen_sym.report.wording import outcome

    printer.text("".join(outcome(_as_report(result))[1:]))


def _verdict_as_latex(verdict: Verdict) -> str | None:
    """For a notebook that is converted to PDF."""
    from sharpen_sym.report.math.lines import unbroken
    from sharpen_sym.report.math.printer import Printer
    from sharpen_sym.report.outline import verdicts

    if verdict.claim is None:
        return None
    row = verdicts.row(verdict.claim, verdict.status, Printer().knowing([verdict.claim]))
    return unbroken(
        rf"$\displaystyle {row.left} {row.sign} {row.right} \qquad \text{{{verdict.status}}}$"
    )


def _typeset(notation: Mapping[str, str], *sides: sp.Basic) -> str:
    from sharpen_sym.report.math.lines import unbroken
    from sharpen_sym.report.math.printer import Printer

    printer = Printer(notation).knowing(sides)
    return " := ".join(unbroken(printer.tex(side)) for side in sides)


def _definition_as_latex(definition: Definition) -> str:
    return rf"$\displaystyle {_typeset(definition.notation, definition(), definition.body)}$"


def _matrix_as_latex(matrix: FoldedMatrix) -> str:
    return rf"$\displaystyle {_typeset({}, matrix, matrix.body)}$"


def _call_as_latex(call: FoldedCall) -> str:
    """A named quantity is shown with what it stands for."""
    if not call.definition.shown and call == call.definition():
        return _definition_as_latex(call.definition)
    return rf"$\displaystyle {_typeset(call.definition.notation, call)}$"


def _for_sympy(call: FoldedCall, printer: Any, exp: str | None = None) -> str:
    from sharpen_sym.report.math.pieces import Grip, given

    piece = given(_typeset(call.definition.notation, call))
    return f"{piece.at_least(Grip.ATOM).tex}^{{{exp}}}" if exp else piece.at_least(Grip.FACTOR).tex
