"""Matrix expressions, for the formula printer. Their factors never change places."""

import sympy as sp
from sympy.matrices.expressions.matexpr import MatrixElement

from sharpen_sym.report.math import pieces
from sharpen_sym.report.math.lines import unbroken
from sharpen_sym.report.math.names import script
from sharpen_sym.report.math.pieces import Grip, TexPiece
from sharpen_sym.report.math.typesetter import Typesetter
from sharpen_sym.symbolic import written
from sharpen_sym.symbolic.printing import split_sign

SIGNS = {sp.HadamardProduct: r"\odot", sp.KroneckerProduct: r"\otimes"}


def signed(printer: Typesetter, term: sp.Expr) -> tuple[bool, TexPiece]:
    """A product, with its numbers in front and its sign apart."""
    factors = _factors(term)
    negative, size = split_sign(sp.Mul(*(each for each in factors if not each.is_Matrix)))
    numbers = [] if sp.Mul(*sp.Mul.make_args(size)) == 1 else [printer.piece(size)]
    return negative, pieces.product(
        numbers + [printer.piece(_as_typed(f)) for f in factors if f.is_Matrix]
    )


def _factors(expr: sp.Expr) -> list[sp.Expr]:
    is_product = isinstance(expr, sp.MatMul)
    return [f for arg in expr.args for f in _factors(arg)] if is_product else [expr]


def _as_typed(factor: sp.Expr) -> sp.Expr:
    """SymPy makes yᵀ - bᵀXᵀ of (y - Xb)ᵀ."""
    if not isinstance(factor, sp.MatAdd):
        return factor
    matrices = [f for term in factor.args for f in _factors(term) if f.is_Matrix]
    turned = [isinstance(f, sp.Transpose) for f in matrices if not isinstance(f, sp.Identity)]
    return sp.Transpose(factor.T) if turned and all(turned) else factor


def _raised(printer: Typesetter, base: sp.Expr, mark: str) -> TexPiece:
    piece = printer.piece(base)
    tex = piece.tex if piece.rank is Grip.ATOM else pieces.bracketed(piece.tex)
    return TexPiece(tex + script("^", mark), Grip.FACTOR)


def transpose(printer: Typesetter, expr: sp.Transpose) -> TexPiece:
    return _raised(printer, expr.arg, r"\top")


def power(printer: Typesetter, expr: sp.MatPow) -> TexPiece:
    return _raised(printer, expr.base, printer.scripted(expr.exp))


def identity(printer: Typesetter, expr: sp.Identity) -> TexPiece:
    letter = r"\mathrm{I}" if "I" in printer.letters else "I"
    return TexPiece(letter + script("_", printer.scripted(expr.rows)))


def ones(printer: Typesetter, expr: sp.OneMatrix) -> TexPiece:
    shape = expr.shape[:1] if expr.cols == 1 else expr.shape
    sizes = (printer.in_script.piece(n).at_least(Grip.PRODUCT).tex for n in shape)
    return TexPiece(r"\mathbf{1}" + script("_", r" \times ".join(sizes)))


def operator(printer: Typesetter, expr: sp.Trace | sp.Determinant) -> TexPiece:
    head = r"\operatorname{tr}" if isinstance(expr, sp.Trace) else r"\det"
    return TexPiece(pieces.called(head, printer.tex(expr.arg)), Grip.FACTOR)


def infix(printer: Typesetter, expr: sp.MatrixExpr) -> TexPiece:
    factors = (printer.piece(arg).at_least(Grip.FACTOR).tex for arg in expr.args)
    return TexPiece(f" {SIGNS[expr.func]} ".join(factors), Grip.SUM)


def element(printer: Typesetter, expr: MatrixElement) -> TexPiece:
    matrix = expr.parent
    if matrix.shape == (1, 1):
        return printer.piece(matrix)
    # SymPy counts from 0, and readers from 1.
    places = expr.indices[:1] if matrix.cols == 1 else expr.indices
    indices = ",".join(printer.scripted(written.evaluated(k + 1)) for k in places)
    if isinstance(matrix, sp.MatrixSymbol):
        return printer.name(matrix.name, indices)
    return TexPiece(pieces.bracketed(printer.tex(matrix), "[]") + script("_", indices))


def entries(printer: Typesetter, expr: sp.MatrixBase | sp.BlockMatrix) -> TexPiece:
    grid = expr.blocks if isinstance(expr, sp.BlockMatrix) else expr
    cell = printer.but(inner=True)
    rows = [[unbroken(cell.tex(entry)) for entry in row] for row in grid.tolist()]
    # A matrix would set its fractions small, and close above one another.
    tall = any(pieces.is_tall(tex) for row in rows for tex in row)
    lines = (" & ".join(r"\displaystyle " * tall + tex for tex in row) for row in rows)
    body = (r" \\[2ex] " if tall else r" \\ ").join(lines)
    return TexPiece(rf"\begin{{pmatrix}} {body} \end{{pmatrix}}")
