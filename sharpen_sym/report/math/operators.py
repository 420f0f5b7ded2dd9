"""Printer rules for sums, integrals, limits, derivatives, cases and matrices."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

import sympy as sp
from sympy.matrices.expressions.matexpr import MatrixElement

from sharpen_sym.report.math import pieces
from sharpen_sym.report.math.lines import BEFORE_SIGN, strip_breaks
from sharpen_sym.report.math.pieces import Precedence, TexPiece, script
from sharpen_sym.symbolic import written
from sharpen_sym.symbolic.definition import definition_of
from sharpen_sym.symbolic.nodes import Root
from sharpen_sym.symbolic.printing import split_sign

if TYPE_CHECKING:
    from sharpen_sym.report.math.printer import Printer

_SIDES = {"+": "^{+}", "-": "^{-}", "+-": ""}


def evaluation_bar(
    printer: Printer, body: TexPiece, values: Iterable[tuple[sp.Basic, sp.Basic]]
) -> TexPiece:
    """Add an evaluation bar that sets variables to values, unless there are none."""
    where = r",\,".join(
        f"{printer.script_tex(x)} = {printer.script_tex(value)}" for x, value in values
    )
    tex = rf"\left. {body.at_least(Precedence.SLASH).tex} \right|_{{{where}}}"
    return TexPiece(tex, Precedence.OPEN) if where else body


def substitution(printer: Printer, expr: sp.Subs) -> TexPiece:
    """Typeset a substitution. If a value holds one of the variables, each gets its own bar."""
    body = printer.piece(expr.expr)
    if not written.names(expr.point) & {x.name for x in expr.variables}:
        return evaluation_bar(printer, body, zip(expr.variables, expr.point, strict=True))
    for pair in zip(expr.variables, expr.point, strict=True):
        body = evaluation_bar(printer, body, [pair])
    return body


def _prefix_operator(
    printer: Printer, operator: str, body: sp.Expr, enclosed: bool = False
) -> TexPiece:
    """Put an operator such as ∑ before its body, with brackets where its reach is unclear."""
    piece = printer.last_piece(body)
    fits = printer.fits(piece.tex)
    # A reader takes a dot, a line's end or a second operator to end the reach of the first.
    dotted = r"\cdot" in pieces.outside_brackets(piece.tex)
    ended = enclosed or dotted or not fits or body.has(sp.Sum, sp.Product)
    tex = piece.at_least(Precedence.ATOM if ended and body.is_Mul else Precedence.OPEN).tex
    return TexPiece(f"{operator} {strip_breaks(tex) if fits else tex}", Precedence.OPEN)


def sum_or_product(printer: Printer, expr: sp.Sum | sp.Product) -> TexPiece:
    operator = r"\sum" if isinstance(expr, sp.Sum) else r"\prod"
    signs = (
        f"{operator}_{{{printer.script_tex(k)}={printer.script_tex(low)}}}^{{{printer.script_tex(high)}}}"
        for k, low, high in reversed(expr.limits)
    )
    return _prefix_operator(printer, " ".join(signs), expr.function)


def integral(printer: Printer, expr: sp.Integral) -> TexPiece:
    body = printer.last_piece(expr.function).at_least(Precedence.OPEN).tex
    for x, *ends in expr.limits:
        marks = "^" if len(ends) == 1 else "_^"  # A lone end is the upper one.
        scripts = zip(marks, map(printer.script_tex, ends), strict=False)
        limits = "".join(script(mark, tex) for mark, tex in scripts)
        body = (
            rf"\int{limits} {body} \,\mathrm{{d}}{printer.piece(x).at_least(Precedence.FACTOR).tex}"
        )
    return TexPiece(body, Precedence.OPEN)


def limit(printer: Printer, expr: sp.Limit) -> TexPiece:
    body, x, point, side = expr.args
    mark = "" if point.is_infinite else _SIDES[str(side)]
    target = printer.in_script.piece(point).at_least(Precedence.ATOM if mark else Precedence.SUM)
    return _prefix_operator(
        printer, rf"\lim_{{{printer.script_tex(x)} \to {target.tex}{mark}}}", body
    )


def derivative(printer: Printer, expr: sp.Derivative) -> TexPiece:
    d = r"\partial" if len(written.names(expr)) > 1 or expr.has(sp.MatrixSymbol) else r"\mathrm{d}"

    def power(order: sp.Expr) -> str:
        return "" if order == 1 else script("^", printer.script_tex(order))

    below = r"\,".join(
        f"{d} {printer.piece(x).at_least(Precedence.ATOM).tex}{power(n)}"
        for x, n in expr.variable_count
    )
    above = d + power(expr.derivative_count)
    is_named = (
        expr.expr.is_Symbol or isinstance(expr.expr, sp.MatrixSymbol) or definition_of(expr.expr)
    )
    if (
        is_named
        and (body := printer.piece(expr.expr)).precedence is Precedence.ATOM
        and "(" not in body.tex
    ):
        return TexPiece(rf"\frac{{{above} {body.tex}}}{{{below}}}", Precedence.FACTOR)
    operator = rf"\frac{{{above}}}{{{below}}}"
    return _prefix_operator(printer, operator, expr.expr, enclosed=True)


def root(printer: Printer, expr: Root) -> TexPiece:
    """Typeset a root as "the x > 0 with f(x) = g(x)"."""
    ((x, low, high),) = expr.limits
    variable = printer.tex(x)
    if high is not sp.oo:
        lower = "" if low is -sp.oo else f"{printer.script_tex(low)} < "
        variable = f"{lower}{variable} < {printer.script_tex(high)}"
    elif low is not -sp.oo:
        variable += f" > {printer.script_tex(low)}"
    left, right = expr.function, sp.S.Zero
    if left.is_Add and len(left.args) == 2:
        first, second = left.args
        negative, size = split_sign(second)
        if negative:
            left, right = first, size
    equation = printer.tex(written.build(sp.Eq, [left, right]))
    return TexPiece(
        rf"\text{{the }} {variable} \text{{ with }} {BEFORE_SIGN}{equation}", Precedence.SUM
    )


def cases(printer: Printer, expr: sp.Piecewise) -> TexPiece:
    rows = (
        f"{printer.tex(value)} & "
        + (r"\text{otherwise}" if when is sp.true else rf"\text{{if }} {printer.tex(when)}")
        for value, when in expr.args
    )
    return TexPiece(r"\begin{cases} " + r" \\ ".join(rows) + r" \end{cases}", Precedence.OPEN)


MATRIX_PRODUCT_SIGNS = {sp.HadamardProduct: r"\odot", sp.KroneckerProduct: r"\otimes"}


def signed_matrix_product(printer: Printer, term: sp.Expr) -> tuple[bool, TexPiece]:
    """Return whether a matrix product is negative, and the rest of it with its scalars first.

    The matrices never change places.
    """
    factors = _matrix_factors(term)
    negative, size = split_sign(sp.Mul(*(each for each in factors if not each.is_Matrix)))
    numbers = [] if sp.Mul(*sp.Mul.make_args(size)) == 1 else [printer.piece(size)]
    return negative, pieces.product(
        numbers + [printer.piece(_factor_out_transpose(f)) for f in factors if f.is_Matrix]
    )


def _matrix_factors(expr: sp.Expr) -> list[sp.Expr]:
    is_product = isinstance(expr, sp.MatMul)
    return [f for arg in expr.args for f in _matrix_factors(arg)] if is_product else [expr]


def _factor_out_transpose(factor: sp.Expr) -> sp.Expr:
    """Undo the expansion by which SymPy makes yᵀ - bᵀXᵀ of (y - Xb)ᵀ."""
    if not isinstance(factor, sp.MatAdd):
        return factor
    matrices = [f for term in factor.args for f in _matrix_factors(term) if f.is_Matrix]
    transposed = [isinstance(f, sp.Transpose) for f in matrices if not isinstance(f, sp.Identity)]
    return sp.Transpose(factor.T) if transposed and all(transposed) else factor


def _with_superscript(printer: Printer, base: sp.Expr, mark: str) -> TexPiece:
    piece = printer.piece(base)
    tex = piece.tex if piece.precedence is Precedence.ATOM else pieces.bracket(piece.tex)
    return TexPiece(tex + script("^", mark), Precedence.FACTOR)


def transpose(printer: Printer, expr: sp.Transpose) -> TexPiece:
    return _with_superscript(printer, expr.arg, r"\top")


def matrix_power(printer: Printer, expr: sp.MatPow) -> TexPiece:
    return _with_superscript(printer, expr.base, printer.script_tex(expr.exp))


def identity(printer: Printer, expr: sp.Identity) -> TexPiece:
    letter = r"\mathrm{I}" if "I" in printer.letters else "I"
    return TexPiece(letter + script("_", printer.script_tex(expr.rows)))


def ones(printer: Printer, expr: sp.OneMatrix) -> TexPiece:
    shape = expr.shape[:1] if expr.cols == 1 else expr.shape
    sizes = (printer.in_script.piece(n).at_least(Precedence.PRODUCT).tex for n in shape)
    return TexPiece(r"\mathbf{1}" + script("_", r" \times ".join(sizes)))


def trace_or_determinant(printer: Printer, expr: sp.Trace | sp.Determinant) -> TexPiece:
    head = r"\operatorname{tr}" if isinstance(expr, sp.Trace) else r"\det"
    return TexPiece(pieces.call_tex(head, printer.tex(expr.arg)), Precedence.FACTOR)


def matrix_infix(printer: Printer, expr: sp.MatrixExpr) -> TexPiece:
    factors = (printer.piece(arg).at_least(Precedence.FACTOR).tex for arg in expr.args)
    return TexPiece(f" {MATRIX_PRODUCT_SIGNS[expr.func]} ".join(factors), Precedence.SUM)


def matrix_element(printer: Printer, expr: MatrixElement) -> TexPiece:
    matrix = expr.parent
    if matrix.shape == (1, 1):
        return printer.piece(matrix)
    # SymPy counts from 0, and readers from 1.
    places = expr.indices[:1] if matrix.cols == 1 else expr.indices
    indices = ",".join(printer.script_tex(written.evaluated(k + 1)) for k in places)
    if isinstance(matrix, sp.MatrixSymbol):
        return printer.name(matrix.name, indices)
    return TexPiece(pieces.bracket(printer.tex(matrix), "[]") + script("_", indices))


def matrix_entries(printer: Printer, expr: sp.MatrixBase | sp.BlockMatrix) -> TexPiece:
    grid = expr.blocks if isinstance(expr, sp.BlockMatrix) else expr
    cell = printer.variant(inner=True)
    rows = [[strip_breaks(cell.tex(entry)) for entry in row] for row in grid.tolist()]
    # A matrix would set its fractions small, and close above one another.
    tall = any(pieces.is_tall(tex) for row in rows for tex in row)
    style = r"\displaystyle " if tall else ""
    lines = (" & ".join(style + tex for tex in row) for row in rows)
    body = (r" \\[2ex] " if tall else r" \\ ").join(lines)
    return TexPiece(rf"\begin{{pmatrix}} {body} \end{{pmatrix}}")
