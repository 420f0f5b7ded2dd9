"""Products and fractions, for the formula printer."""

from collections.abc import Sequence
from functools import lru_cache

import sympy as sp

from sharpen_sym.report.math import matrices, pieces
from sharpen_sym.report.math.lines import BEFORE_SIGN
from sharpen_sym.report.math.ordering import (
    base_and_exponent,
    factor_key,
    is_decimal,
    sorted_by_sympy,
    terms,
)
from sharpen_sym.report.math.pieces import Grip, TexPiece
from sharpen_sym.report.math.typesetter import Typesetter
from sharpen_sym.symbolic import written
from sharpen_sym.symbolic.printing import split_sign


def product(printer: Typesetter, expr: sp.Expr) -> TexPiece:
    negative, size = signed(printer, expr)
    return TexPiece("-" + size.at_least(Grip.OPEN).tex, Grip.SUM) if negative else size


def signed(printer: Typesetter, term: sp.Expr) -> tuple[bool, TexPiece]:
    if term.is_Matrix:
        return matrices.signed(printer, term)
    negative, size = split_sign(term) if term.is_Mul or term.is_Number else (False, term)
    if not (size.is_Mul or is_reciprocal(printer, size)):
        return negative, printer.last(size)
    if split_sign(size)[0]:
        return negative, product(printer, size)
    if printer.as_written:
        return negative, _written_product(printer, size)
    negative, above, below = _quotient(term)
    if not below:
        return negative, pieces.product(_factors(printer, above))
    top, bottom = (_factors(printer.inside, part) for part in (above, below))
    # A large factor stands after a small fraction, and not on top of it.
    beside: list[TexPiece] = []
    if not (printer.small or any(pieces.is_tall(piece.tex) for piece in bottom)):
        plain = all(factor.is_Number for factor in below)
        while top and pieces.is_large(top[-1], plain):
            beside.insert(0, top.pop())
    outer = printer.but(inner=False) if beside else printer
    stacked = fraction(outer, pieces.product(top), pieces.product(bottom))
    return negative, pieces.product([stacked, *beside])


def is_reciprocal(printer: Typesetter, expr: sp.Expr) -> bool:
    negative = expr.is_Pow and expr.exp.is_Rational and expr.exp.p < 0
    return bool(negative and (expr.exp is sp.S.NegativeOne or not printer.as_written))


def _written_product(printer: Typesetter, expr: sp.Expr) -> TexPiece:
    done: list[TexPiece] = []
    above: list[sp.Expr] = []
    for factor in sp.Mul.make_args(expr):
        if is_reciprocal(printer, factor):
            done.append(
                fraction(
                    printer, pieces.product(_factors(printer, above)), printer.last(factor.base)
                )
            )
            above = []
        else:
            above.append(factor)
    return pieces.product(done + _factors(printer, above))


def _factors(printer: Typesetter, factors: Sequence[sp.Expr]) -> list[TexPiece]:
    return [*map(printer.piece, factors[:-1]), *map(printer.last, factors[-1:])]


def fraction(printer: Typesetter, top: TexPiece, bottom: TexPiece) -> TexPiece:
    stacked = rf"\frac{{{top.tex}}}{{{bottom.tex}}}"
    above, below = top.at_least(Grip.PRODUCT).tex, bottom.at_least(Grip.FACTOR).tex
    flat = f"{above}/{below}"
    if printer.small or (printer.inner and pieces.is_short(flat)):
        return TexPiece(flat, Grip.SLASH)
    if printer.fits(stacked):
        return TexPiece(stacked, Grip.FACTOR)
    return TexPiece(rf"{above} {BEFORE_SIGN}\big/ {below}", Grip.SLASH)


@lru_cache(maxsize=4096)
def _quotient(term: sp.Expr) -> tuple[bool, Sequence[sp.Expr], Sequence[sp.Expr]]:
    """Whether the term has a minus sign, and its factors above and below the line."""
    above: list[sp.Expr] = []
    below: list[sp.Expr] = []
    negative, size = split_sign(term)
    factors = list(sp.Mul.make_args(size))
    natural = term.is_Mul and sorted_by_sympy(term)
    for position, factor in enumerate(factors if natural else []):
        # (ν/2 + 1/2) x is (ν + 1) x / 2.
        if factor.is_Add and len(whole := terms(factor)) == 1:
            scale, factors[position] = whole[0].args
            negative ^= bool(scale < 0)
            factors[:0] = [] if factors[0].is_Rational else [sp.S.One]
            factors[0] *= abs(scale)
            break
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
    # Where there is a line already, x^(-a) goes under it.
    for factor in list(above) if natural and below else []:
        base, exponent = base_and_exponent(factor)
        if exponent.is_Mul and (flipped := split_sign(exponent))[0]:
            above.remove(factor)
            below.append(written.power(base, written.evaluated(flipped[1])))
    has_roots = any(f.is_Pow and f.exp is sp.S.Half for f in above + below)
    if has_roots:
        _lower_root(above, below)
    above, below = ([f for f in part if f is not sp.S.One] for part in (above, below))
    if has_roots:
        _share_root(above, below)
    if natural:
        above, below = (sorted(p, key=factor_key) if p[1:] else p for p in (above, below))
    if has_roots:
        above, below = _joined_roots(above), _joined_roots(below)
    return negative, above, below


def _lower_root(above: list[sp.Expr], below: list[sp.Expr]) -> None:
    """SymPy makes √2/2 of 1/√2."""
    for root in above:
        base, exponent = base_and_exponent(root)
        divisible = exponent is sp.S.Half and base.is_Integer and base.p > 1 and below
        if divisible and below[0].is_Integer and below[0].p % base.p == 0:
            above.remove(root)
            below[:1] = [sp.Integer(below[0].p // base.p), root]
            return


def _share_root(above: list[sp.Expr], below: list[sp.Expr]) -> None:
    """It also makes √n/√2 of √(n/2)."""
    tops = [f for f in above if base_and_exponent(f)[1] is sp.S.Half and not f.base.is_Number]
    base, exponent = base_and_exponent(below[0]) if len(below) == 1 else (sp.S.One, sp.S.One)
    if len(tops) == 1 and exponent is sp.S.Half and base.is_Integer and base.p > 0:
        above[above.index(tops[0])] = written.power(written.divide(tops[0].base, base), exponent)
        below.clear()


def _joined_roots(factors: list[sp.Expr]) -> list[sp.Expr]:
    """SymPy makes √2 √π √n of √(2πn)."""
    roots = [f for f in factors if base_and_exponent(f)[1] is sp.S.Half]
    constant = [root for root in roots if _is_positive_constant(root.base)]
    joined = constant + [root for root in roots if root.base.is_Symbol or root.base.is_Pow][:1]
    if len(joined) < 2:
        return factors
    root = written.power(written.multiply(*(each.base for each in joined)), sp.S.Half)
    rest = list(factors)
    for each in joined:
        rest.remove(each)
    position = sum(f.is_Number for f in rest[:1])
    return [*rest[:position], root, *rest[position:]]


def _is_positive_constant(expr: sp.Expr) -> bool:
    return bool(expr is sp.pi or expr is sp.E or (expr.is_Rational and expr.p > 0))
