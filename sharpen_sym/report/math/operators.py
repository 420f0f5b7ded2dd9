"""Sums, integrals, limits, derivatives, evaluation bars and cases, for the formula printer."""

from collections.abc import Iterable

import sympy as sp

from sharpen_sym.report.math import pieces
from sharpen_sym.report.math.lines import BEFORE_SIGN, unbroken
from sharpen_sym.report.math.names import script
from sharpen_sym.report.math.pieces import Grip, TexPiece
from sharpen_sym.report.math.typesetter import Typesetter
from sharpen_sym.symbolic import written
from sharpen_sym.symbolic.definition import definition_of
from sharpen_sym.symbolic.nodes import Root
from sharpen_sym.symbolic.printing import split_sign

_SIDES = {"+": "^{+}", "-": "^{-}", "+-": ""}


def at(
    printer: Typesetter, body: TexPiece, values: Iterable[tuple[sp.Basic, sp.Basic]]
) -> TexPiece:
    where = r",\,".join(f"{printer.scripted(x)} = {printer.scripted(value)}" for x, value in values)
    tex = rf"\left. {body.at_least(Grip.SLASH).tex} \right|_{{{where}}}"
    return TexPiece(tex, Grip.OPEN) if where else body


def substitution(printer: Typesetter, expr: sp.Subs) -> TexPiece:
    body = printer.piece(expr.expr)
    if not written.names(expr.point) & {x.name for x in expr.variables}:
        return at(printer, body, zip(expr.variables, expr.point, strict=True))
    for pair in zip(expr.variables, expr.point, strict=True):
        body = at(printer, body, [pair])
    return body


def _operated(
    printer: Typesetter, operator: str, body: sp.Expr, enclosed: bool = False
) -> TexPiece:
    piece = printer.last(body)
    fits = printer.fits(piece.tex)
    # A reader takes a dot, a line's end or a second operator to end the reach of the first.
    dotted = r"\cdot" in pieces.outermost(piece.tex)
    ended = enclosed or dotted or not fits or body.has(sp.Sum, sp.Product)
    tex = piece.at_least(Grip.ATOM if ended and body.is_Mul else Grip.OPEN).tex
    return TexPiece(f"{operator} {unbroken(tex) if fits else tex}", Grip.OPEN)


def series(printer: Typesetter, expr: sp.Sum | sp.Product) -> TexPiece:
    operator = r"\sum" if isinstance(expr, sp.Sum) else r"\prod"
    signs = (
        f"{operator}_{{{printer.scripted(k)}={printer.scripted(low)}}}^{{{printer.scripted(high)}}}"
        for k, low, high in reversed(expr.limits)
    )
    return _operated(printer, " ".join(signs), expr.function)


def integral(printer: Typesetter, expr: sp.Integral) -> TexPiece:
    body = printer.last(expr.function).at_least(Grip.OPEN).tex
    for x, *ends in expr.limits:
        scripts = zip("_^"[2 - len(ends) :], map(printer.scripted, ends), strict=False)
        limits = "".join(script(mark, tex) for mark, tex in scripts)
        body = rf"\int{limits} {body} \,\mathrm{{d}}{printer.piece(x).at_least(Grip.FACTOR).tex}"
    return TexPiece(body, Grip.OPEN)


def limit(printer: Typesetter, expr: sp.Limit) -> TexPiece:
    body, x, point, side = expr.args
    mark = "" if point.is_infinite else _SIDES[str(side)]
    target = printer.in_script.piece(point).at_least(Grip.ATOM if mark else Grip.SUM)
    return _operated(printer, rf"\lim_{{{printer.scripted(x)} \to {target.tex}{mark}}}", body)


def derivative(printer: Typesetter, expr: sp.Derivative) -> TexPiece:
    d = r"\partial" if len(written.names(expr)) > 1 or expr.has(sp.MatrixSymbol) else r"\mathrm{d}"

    def power(order: sp.Expr) -> str:
        return "" if order == 1 else script("^", printer.scripted(order))

    below = r"\,".join(
        f"{d} {printer.piece(x).at_least(Grip.ATOM).tex}{power(n)}" for x, n in expr.variable_count
    )
    above = d + power(expr.derivative_count)
    is_named = (
        expr.expr.is_Symbol or isinstance(expr.expr, sp.MatrixSymbol) or definition_of(expr.expr)
    )
    if is_named and (body := printer.piece(expr.expr)).rank is Grip.ATOM and "(" not in body.tex:
        return TexPiece(rf"\frac{{{above} {body.tex}}}{{{below}}}", Grip.FACTOR)
    operator = rf"\frac{{{above}}}{{{below}}}"
    return _operated(printer, operator, expr.expr, enclosed=True)


def root(printer: Typesetter, expr: Root) -> TexPiece:
    ((x, low, high),) = expr.limits
    named = printer.tex(x)
    if high is not sp.oo:
        named = (
            f"{printer.scripted(low)} < " * (low is not -sp.oo)
            + f"{named} < {printer.scripted(high)}"
        )
    elif low is not -sp.oo:
        named += f" > {printer.scripted(low)}"
    left, right = expr.function, sp.S.Zero
    if left.is_Add and len(left.args) == 2 and (last := split_sign(left.args[1]))[0]:
        left, right = left.args[0], last[1]
    equation = printer.tex(written.build(sp.Eq, [left, right]))
    return TexPiece(rf"\text{{the }} {named} \text{{ with }} {BEFORE_SIGN}{equation}", Grip.SUM)


def cases(printer: Typesetter, expr: sp.Piecewise) -> TexPiece:
    rows = (
        f"{printer.tex(value)} & "
        + (r"\text{otherwise}" if when is sp.true else rf"\text{{if }} {printer.tex(when)}")
        for value, when in expr.args
    )
    return TexPiece(r"\begin{cases} " + r" \\ ".join(rows) + r" \end{cases}", Grip.OPEN)
