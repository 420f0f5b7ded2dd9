"""Which of a formula's decimals are exact, and which are rounded."""

import sympy as sp

from sharpen_sym.model.expressions import written
from sharpen_sym.model.expressions.relations import Approx, Rounded


def exact(expr: sp.Basic, *, below_digits: float = float("inf")) -> sp.Basic:
    """Take decimals at their word, if they have fewer significant digits than this."""
    short = [
        n for n in expr.atoms(Rounded) if len(n.text.strip("-0.").replace(".", "")) < below_digits
    ]
    return written.substitute(expr, {number: number.centre for number in short})


def printed(side: sp.Expr) -> sp.Expr | None:
    """The side as a rounded number, if it is only that: `1.65`, `-3`, `2 × 10^5` or `36%`."""
    factors = list(sp.Mul.make_args(side))
    digits = [
        position
        for position, factor in enumerate(factors)
        if not (factor == sp.Rational(1, 100) or (factor.is_Pow and factor.base == 10))
        and (factor != -1 or len(factors) == 1)
    ]
    if len(digits) != 1 or side.free_symbols:
        return None
    number = factors[digits[0]]
    if number.is_Mul:
        return (
            None
            if (inner := printed(number)) is None
            else written.substitute(side, {number: inner})
        )
    if not (number.is_Integer or isinstance(number, Rounded)):
        return None
    factors[digits[0]] = Rounded(str(number))
    return written.multiply(*factors)


def approximately(left: sp.Expr, right: sp.Expr) -> sp.Basic:
    """A printed result is rounded, and so is an input with three digits or more."""
    sides = [exact(side, below_digits=3) for side in (left, right)]
    for position, side in ((1, right), (0, left)):
        if (number := printed(side)) is not None and (position or side.has(Rounded)):
            sides[position] = number
    if not any(side.has(Rounded) for side in sides) and (number := printed(left)) is not None:
        sides[0] = number
    return Approx(*sides)
