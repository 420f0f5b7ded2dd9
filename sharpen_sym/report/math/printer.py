"""Expressions as the LaTeX that a careful author would write, and that `from_latex` reads back."""

import re
from collections.abc import Callable, Mapping
from decimal import Decimal
from functools import cache
from typing import Any

import sympy as sp
from sympy.core.function import AppliedUndef
from sympy.core.relational import Relational
from sympy.matrices.expressions.matexpr import MatrixElement

from sharpen_sym.errors import InputError
from sharpen_sym.report.math import applications, matrices, operators, ordering, pieces, quotients
from sharpen_sym.report.math.lines import BEFORE_SIGN, unbroken
from sharpen_sym.report.math.names import script
from sharpen_sym.report.math.pieces import Grip, TexPiece
from sharpen_sym.report.math.typesetter import NAMED, Typesetter
from sharpen_sym.symbolic import sample
from sharpen_sym.symbolic.nodes import Root, Rounded, Statement, as_typed
from sharpen_sym.symbolic.printing import as_decimal

_CONSTANTS = {sp.pi: r"\pi", sp.oo: r"\infty", sp.true: r"\text{true}", sp.false: r"\text{false}"}


def to_latex(expr: sp.Basic, notation: Mapping[str, str] | None = None) -> str:
    """Typeset an expression or a relation. `notation` gives your own LaTeX for a symbol's name."""
    expr = expr.as_immutable() if isinstance(expr, sp.MatrixBase) else expr
    if not isinstance(expr, sp.Basic):
        raise InputError(f"to_latex takes a SymPy expression, not {type(expr).__name__}")
    return unbroken(Printer(notation or {}).knowing([expr]).tex(expr))


def number(text: str) -> TexPiece:
    """A decimal with the digits that it has, such as "2.70e-3"."""
    digits, _, exponent = text.lower().partition("e")
    if not exponent:
        return TexPiece(digits, Grip.SUM if digits[0] in "+-" else Grip.ATOM)
    tex = rf"{digits} \times 10^{{{int(exponent)}}}"
    return TexPiece(tex, Grip.SUM if digits[0] in "+-" else Grip.SLASH)


class Printer(Typesetter):
    def by_rule(self, expr: sp.Basic) -> TexPiece:
        return _rule(expr.__class__)(self, expr)

    def _symbol(self, expr: sp.Symbol) -> TexPiece:
        return self.name(expr.name)

    def _element(self, expr: sp.Indexed) -> TexPiece:
        indices = list(map(self.scripted, expr.indices))
        comma = "" if all(len(i) == 1 and i.isalpha() for i in indices) else ","
        return self.name(expr.base.name, comma.join(indices))

    def _known_element(self, expr: sample.listed) -> TexPiece:
        values, *indices = expr.args
        return TexPiece(f"{self.tex(values)}_{{{self.in_script.listed(indices)}}}")

    def _constant(self, expr: sp.Basic) -> TexPiece:
        # Where a symbol has the constant's letter, the constant is upright.
        if expr is sp.E:
            return TexPiece(r"\mathrm{e}" if "e" in self.names else "e")
        if expr is sp.pi and "pi" in self.names and "pi" not in self.notation:
            return TexPiece(r"\mathrm{pi}")
        return TexPiece(_CONSTANTS[expr]) if expr in _CONSTANTS else self.by_sympy(expr)

    def _number(self, expr: sp.Number) -> TexPiece:
        if expr.is_Integer and 0 <= expr.p < 10**7:
            return TexPiece(str(expr.p))
        if expr.is_Float:
            return self._number(as_typed(expr))
        if expr.is_extended_negative:
            return TexPiece("-" + self._number(-expr).at_least(Grip.SLASH).tex, Grip.SUM)
        if not expr.is_Rational:
            return self._constant(expr)
        if expr.q > 1 and not ordering.is_decimal(expr, least=10 if self.small else 5):
            return quotients.fraction(
                self, *(self._number(sp.Integer(n)) for n in (expr.p, expr.q))
            )
        text = as_decimal(expr) or str(Decimal(expr.p))
        if not re.search(r"^0\.0{5}|0{7}$", text):
            return TexPiece(text)
        digits = text.replace(".", "").strip("0")
        power = TexPiece(f"10^{{{Decimal(text).adjusted()}}}", Grip.FACTOR)
        scaled = f"{digits[0]}.{digits[1:]}".rstrip(".")
        return power if digits == "1" else TexPiece(rf"{scaled} \times {power.tex}", Grip.SLASH)

    def _sum(self, expr: sp.Add) -> TexPiece:
        tex, terms = "", expr.args if self.as_written else ordering.terms(expr)
        if len(terms) == 1:
            return quotients.product(self, terms[0])
        for term in terms:
            negative, size = quotients.signed(self, term)
            joint = f" {BEFORE_SIGN}{'+-'[negative]} " if tex else "-" * negative
            tex += joint + size.at_least(Grip.OPEN).tex
        return TexPiece(tex, Grip.SUM)

    def _power(self, expr: sp.Pow) -> TexPiece:
        if quotients.is_reciprocal(self, expr):
            return quotients.product(self, expr)
        base = self.last(expr.base)
        if expr.exp is sp.S.Half and self.fits(base.tex):
            return TexPiece(rf"\sqrt{{{base.tex}}}", Grip.FACTOR)
        return TexPiece(
            base.at_least(Grip.ATOM).tex + script("^", self.scripted(expr.exp)), Grip.FACTOR
        )

    def _relation(self, expr: sp.Basic) -> TexPiece:
        tex = f"{self.tex(expr.lhs)} {BEFORE_SIGN}{self.sign(expr)} {self.tex(expr.rhs)}"
        return TexPiece(tex, Grip.SUM)


# The first that fits.
_RULES: list[tuple[Any, Callable[[Printer, Any], TexPiece]]] = [
    (NAMED, Printer._symbol),
    (sp.MatrixBase | sp.BlockMatrix, matrices.entries),
    (sp.Transpose, matrices.transpose),
    (sp.MatPow, matrices.power),
    (sp.Identity, matrices.identity),
    (sp.ZeroMatrix, lambda printer, expr: TexPiece("0")),
    (sp.OneMatrix, matrices.ones),
    (sp.Trace | sp.Determinant, matrices.operator),
    (tuple(matrices.SIGNS), matrices.infix),
    (MatrixElement, matrices.element),
    (sp.Order, applications.order),
    (sp.Indexed, Printer._element),
    (sample.listed, Printer._known_element),
    (sp.Number, Printer._number),
    (Rounded, lambda printer, expr: number(expr.text)),
    (sp.Atom, Printer._constant),
    (sp.Add, Printer._sum),
    (sp.Mul, quotients.product),
    (sp.Pow, Printer._power),
    (sp.exp, applications.exponential),
    (AppliedUndef, applications.named),
    (sp.Sum | sp.Product, operators.series),
    (Root, operators.root),
    (sp.Integral, operators.integral),
    (sp.Limit, operators.limit),
    (sp.Derivative, operators.derivative),
    (sp.Subs, operators.substitution),
    (sp.Piecewise, operators.cases),
    (sp.Tuple, lambda printer, expr: TexPiece(pieces.bracketed(printer.listed(expr.args)))),
    (Relational | Statement, Printer._relation),
    (sp.And, lambda p, expr: TexPiece(r" \text{ and } ".join(p.conditions(expr.args)), Grip.SUM)),
    (sp.Or, lambda p, expr: TexPiece(r" \text{ or } ".join(map(p.tex, expr.args)), Grip.SUM)),
    (sp.Not, lambda p, expr: TexPiece(rf"\text{{not }} ({p.tex(expr.args[0])})", Grip.SUM)),
    (sp.Basic, applications.function),
]


@cache
def _rule(kind: type[sp.Basic]) -> Callable[[Printer, Any], TexPiece]:
    ancestors = {each.__name__ for each in kind.__mro__}
    if ancestors & applications.MOMENTS.keys():
        return applications.moment
    if "RandomSymbol" in ancestors:
        return lambda printer, expr: printer.piece(expr.symbol)
    return next(rule for handled, rule in _RULES if issubclass(kind, handled))
