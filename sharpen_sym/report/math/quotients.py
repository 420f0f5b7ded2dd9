"""Printer rules for products and fractions.

SymPy stores a quotient as a product of powers. These rules choose what goes above and below the
line, and undo SymPy's rewriting of square roots.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING

import sympy as sp

from sharpen_sym.report.math import operators, pieces
from sharpen_sym.report.math.lines import BEFORE_SIGN
from sharpen_sym.report.math.ordering import (
    base_and_exponent,
    factor_key,
    is_decimal,
    sorted_by_sympy,
    terms,
)
from sharpen_sym.report.math.pieces import Precedence, TexPiece
from sharpen_sym.symbolic import written
from sharpen_sym.symbolic.printing import split_sign

if TYPE_CHECKING:
    from sharpen_sym.report.math.printer import Printer


def product(printer: Printer, expr: sp.Expr) -> TexPiece:
    negative, size = signed_term(printer, expr)
    return TexPiece("-" + size.at_least(Precedence.OPEN).tex, Precedence.SUM) if negative else size


def signed_term(printer: Printer, term: sp.Expr) -> tuple[bool, TexPiece]:
    """Return whether a term has a minus sign, and the term typeset without it."""
    if term.is_Matrix:
        return operators.signed_matrix_product(printer, term)
    negative, size = split_sign(term) if term.is_Mul or term.is_Number else (False, term)
    if not (size.is_Mul or is_reciprocal(printer, size)):
        return negative, printer.last_piece(size)
    if split_sign(size)[0]:
        return negative, product(printer, size)
    if printer.as_written:
        return negative, _written_product(printer, size)
    negative, above, below = _split_quotient(term)
    if not below:
        return negative, pieces.product(_factors(printer, above))
    top, bottom = (_factors(printer.inside, part) for part in (above, below))
    # A large factor stands after a small fraction, and not on top of it.
    beside: list[TexPiece] = []
    if not (printer.small or any(pieces.is_tall(piece.tex) for piece in bottom)):
        plain = all(factor.is_Number for factor in below)
        while top and pieces.is_large(top[-1], plain):
            beside.insert(0, top.pop())
    outer = printer.variant(inner=False) if beside else printer
    stacked = fraction(outer, pieces.product(top), pieces.product(bottom))
    return negative, pieces.product([stacked, *beside])


def is_reciprocal(printer: Printer, expr: sp.Expr) -> bool:
    """Whether the expression is a power that is typeset below a fraction's line."""
    negative = expr.is_Pow and expr.exp.is_Rational and expr.exp.p < 0
    return bool(negative and (expr.exp is sp.S.NegativeOne or not printer.as_written))


def _written_product(printer: Printer, expr: sp.Expr) -> TexPiece:
    """Typeset a product in the author's order. A reciprocal divides the factors before it."""
    done: list[TexPiece] = []
    above: list[sp.Expr] = []
    for factor in sp.Mul.make_args(expr):
        if is_reciprocal(printer, factor):
            numerator = pieces.product(_factors(printer, above))
            done.append(fraction(printer, numerator, printer.last_piece(factor.base)))
            above = []
        else:
            above.append(factor)
    return pieces.product(done + _factors(printer, above))


def _factors(printer: Printer, factors: Sequence[sp.Expr]) -> list[TexPiece]:
    return [*map(printer.piece, factors[:-1]), *map(printer.last_piece, factors[-1:])]


def fraction(printer: Printer, top: TexPiece, bottom: TexPiece) -> TexPiece:
    """Stack a fraction, or use a slash if it is in a script, short and nested, or too wide."""
    stacked = rf"\frac{{{top.tex}}}{{{bottom.tex}}}"
    above, below = top.at_least(Precedence.PRODUCT).tex, bottom.at_least(Precedence.FACTOR).tex
    flat = f"{above}/{below}"
    if printer.small or (printer.inner and pieces.is_short(flat)):
        return TexPiece(flat, Precedence.SLASH)
    if printer.fits(stacked):
        return TexPiece(stacked, Precedence.FACTOR)
    return TexPiece(rf"{above} {BEFORE_SIGN}\big/ {below}", Precedence.SLASH)


@lru_cache(maxsize=4096)
def _split_quotient(term: sp.Expr) -> tuple[bool, Sequence[sp.Expr], Sequence[sp.Expr]]:
    """Return whether the term has a minus sign, and its factors above and below the line."""
    negative, size = split_sign(term)
    factors = list(sp.Mul.make_args(size))
    may_reorder = term.is_Mul and sorted_by_sympy(term)
    if may_reorder:
        negative ^= _pull_out_denominator(factors)
    above, below = _split_at_line(factors)
    if may_reorder and below:
        _lower_negative_powers(above, below)
    has_roots = any(f.is_Pow and f.exp is sp.S.Half for f in above + below)
    if has_roots:
        _lower_root(above, below)
    above = [factor for factor in above if factor is not sp.S.One]
    below = [factor for factor in below if factor is not sp.S.One]
    if has_roots:
        _share_root(above, below)
    for part in (above, below):
        if may_reorder and len(part) > 1:
            part.sort(key=factor_key)
    if has_roots:
        above, below = _join_roots(above), _join_roots(below)
    return negative, above, below


def _pull_out_denominator(factors: list[sp.Expr]) -> bool:
    """Rewrite (ν/2 + 1/2) x as (ν + 1) x / 2, in place. Return whether a minus came out too."""
    for position, factor in enumerate(factors):
        if factor.is_Add and len(whole := terms(factor)) == 1:
            (scaled,) = whole
            scale, factors[position] = scaled.args
            if not factors[0].is_Rational:
                factors.insert(0, sp.S.One)
            factors[0] *= abs(scale)
            return bool(scale < 0)
    return False


def _split_at_line(factors: Sequence[sp.Expr]) -> tuple[list[sp.Expr], list[sp.Expr]]:
    """Return the factors of the numerator and of the denominator, which may include ones."""
    above: list[sp.Expr] = []
    below: list[sp.Expr] = []
    for factor in factors:
        base, exponent = base_and_exponent(factor)
        if factor.is_Rational and factor.p > 0 and not is_decimal(factor, least=20):
            above.append(factor if factor.q == 1 else sp.Integer(factor.p))
            below.append(sp.S.One if factor.q == 1 else sp.Integer(factor.q))
        elif exponent.is_Rational and exponent.p < 0:
            below.append(base if exponent is sp.S.NegativeOne else written.power(base, -exponent))
        elif type(factor) is sp.exp and factor.exp is sp.S.NegativeOne:
            below.append(sp.E)
        else:
            above.append(factor)
    return above, below


def _lower_negative_powers(above: list[sp.Expr], below: list[sp.Expr]) -> None:
    """Move each x^(-a) below the line, in place."""
    for factor in list(above):
        base, exponent = base_and_exponent(factor)
        if exponent.is_Mul:
            negative, size = split_sign(exponent)
            if negative:
                above.remove(factor)
                below.append(written.power(base, written.evaluated(size)))


def _lower_root(above: list[sp.Expr], below: list[sp.Expr]) -> None:
    """Rewrite √2/2 as 1/√2, in place."""
    for root in above:
        base, exponent = base_and_exponent(root)
        divisible = exponent is sp.S.Half and base.is_Integer and base.p > 1 and below
        if divisible and below[0].is_Integer and below[0].p % base.p == 0:
            above.remove(root)
            below[:1] = [sp.Integer(below[0].p // base.p), root]
            return


def _share_root(above: list[sp.Expr], below: list[sp.Expr]) -> None:
    """Rewrite √n/√2 as √(n/2), in place."""
    tops = [f for f in above if base_and_exponent(f)[1] is sp.S.Half and not f.base.is_Number]
    base, exponent = base_and_exponent(below[0]) if len(below) == 1 else (sp.S.One, sp.S.One)
    if len(tops) == 1 and exponent is sp.S.Half and base.is_Integer and base.p > 0:
        above[above.index(tops[0])] = written.power(written.divide(tops[0].base, base), exponent)
        below.clear()


def _join_roots(factors: list[sp.Expr]) -> list[sp.Expr]:
    """Rewrite √2 √π √n as √(2πn)."""
    roots = [f for f in factors if base_and_exponent(f)[1] is sp.S.Half]
    constant = [root for root in roots if _is_positive_constant(root.base)]
    joined = constant + [root for root in roots if root.base.is_Symbol or root.base.is_Pow][:1]
    if len(joined) < 2:
        return factors
    root = written.power(written.multiply(*(each.base for each in joined)), sp.S.Half)
    rest = list(factors)
    for each in joined:
        rest.remove(each)
    position = 1 if rest and rest[0].is_Number else 0
    return [*rest[:position], root, *rest[position:]]


def _is_positive_constant(expr: sp.Expr) -> bool:
    return bool(expr is sp.pi or expr is sp.E or (expr.is_Rational and expr.p > 0))
