"""Typeset displays for Jupyter. Nothing more is imported until something is displayed."""

from collections.abc import Mapping
from typing import Any

import sympy as sp

from sharpen_sym.results.certificate import Certificate
from sharpen_sym.results.report import CheckedDerivation, Report
from sharpen_sym.results.verdict import Verdict
from sharpen_sym.symbolic.definition import Definition, FoldedCall, FoldedMatrix


def enable() -> None:
    """Attach Jupyter's display methods to the result classes, which cannot import this layer."""
    results = (Verdict, Certificate, CheckedDerivation, Report)
    for name, kinds, method in (
        ("_repr_html_", results, as_html),
        ("_repr_pretty_", (CheckedDerivation, Report), _print_outcome),
        ("_repr_latex_", (Verdict,), _verdict_as_latex),
        ("_repr_latex_", (Definition,), _definition_as_latex),
        ("_repr_latex_", (FoldedCall,), _call_as_latex),
        ("_repr_latex_", (FoldedMatrix,), _matrix_as_latex),
        ("_latex", (FoldedCall,), _sympy_latex),
    ):
        for kind in kinds:
            setattr(kind, name, method)


def as_html(result: Verdict | Certificate | CheckedDerivation | Report, titled: bool = True) -> str:
    """Return a result as an HTML fragment. Unless `titled`, a report has no title or outcome."""
    from sharpen_sym.report.html_report import ROOM, fragment
    from sharpen_sym.report.math.printer import Printer
    from sharpen_sym.report.outline import certificates, verdicts
    from sharpen_sym.report.outline.report import outline

    printer = Printer(room=0.6 * ROOM)
    if isinstance(result, Verdict):
        printer = printer.with_names_from([] if result.claim is None else [result.claim])
        return fragment([verdicts.card(result, printer, ROOM)])
    if isinstance(result, Certificate):
        measured = certificates.Measurement.of(result)
        printer = printer.with_names_from([result.formula])
        return fragment([certificates.card(result.formula, result.domain, measured, printer, ROOM)])
    title, outcome, *body = outline(_as_report(result), ROOM)
    return fragment([title, outcome, *body] if titled else body)


def _as_report(result: CheckedDerivation | Report) -> Report:
    return result if isinstance(result, Report) else Report((result,))


def _print_outcome(result: CheckedDerivation | Report, printer: Any, cycle: bool) -> None:
    """Print the one-line outcome, which a notebook saves beside the HTML."""
    from sharpen_sym.report.wording import outcome

    _, lead, rest = outcome(_as_report(result))
    printer.text(lead + rest)


def _verdict_as_latex(verdict: Verdict) -> str | None:
    """Return the claim and its status, for a notebook that is converted to PDF."""
    from sharpen_sym.report.math.lines import strip_breaks
    from sharpen_sym.report.math.printer import Printer
    from sharpen_sym.report.outline import verdicts

    if verdict.claim is None:
        return None
    row = verdicts.row(verdict.claim, verdict.status, Printer().with_names_from([verdict.claim]))
    return strip_breaks(
        rf"$\displaystyle {row.left} {row.sign} {row.right} \qquad \text{{{verdict.status}}}$"
    )


def _typeset(notation: Mapping[str, str], *sides: sp.Basic) -> str:
    from sharpen_sym.report.math.lines import strip_breaks
    from sharpen_sym.report.math.printer import Printer

    printer = Printer(notation).with_names_from(sides)
    return " := ".join(strip_breaks(printer.tex(side)) for side in sides)


def _definition_as_latex(definition: Definition) -> str:
    return rf"$\displaystyle {_typeset(definition.notation, definition(), definition.body)}$"


def _matrix_as_latex(matrix: FoldedMatrix) -> str:
    return rf"$\displaystyle {_typeset({}, matrix, matrix.body)}$"


def _call_as_latex(call: FoldedCall) -> str:
    """A named quantity is shown with what it stands for."""
    if not call.definition.shown and call == call.definition():
        return _definition_as_latex(call.definition)
    return rf"$\displaystyle {_typeset(call.definition.notation, call)}$"


def _sympy_latex(call: FoldedCall, printer: Any, exp: str | None = None) -> str:
    """Typeset the call for SymPy's own LaTeX printer, which may pass an exponent."""
    from sharpen_sym.report.math.pieces import Precedence, parse_piece

    piece = parse_piece(_typeset(call.definition.notation, call))
    return (
        f"{piece.at_least(Precedence.ATOM).tex}^{{{exp}}}"
        if exp
        else piece.at_least(Precedence.FACTOR).tex
    )
