"""Expressions as plain text, in the order written and in the syntax that users type."""

from collections.abc import Callable, Iterable
from typing import Any, ClassVar

import sympy as sp
from sympy.core.function import AppliedUndef
from sympy.printing.precedence import PRECEDENCE, precedence
from sympy.printing.str import StrPrinter

from sharpen_sym.symbolic import written
from sharpen_sym.symbolic.definition import definition_of
from sharpen_sym.symbolic.domain import Domain
from sharpen_sym.symbolic.nodes import SIGNS, Proportional


def split_sign(term: sp.Expr) -> tuple[bool, sp.Expr]:
    """Whether a term is written with a minus sign, and what follows the sign."""
    first, *rest = sp.Mul.make_args(term)
    if first.is_Mul:
        negative, first = split_sign(first)
        return negative, written.multiply(first, *rest)
    if not (first.is_Number and first.is_extended_negative):
        return False, term
    if first == -1 and rest:
        return True, written.multiply(*rest)
    return True, written.multiply(-first, *rest)


def split_fraction(product: sp.Expr) -> tuple[list[sp.Expr], list[sp.Expr]]:
    """Return the factors of the numerator, and those of the denominator."""
    factors, above, below = list(sp.Mul.make_args(product)), [], []
    while factors:
        factor = factors.pop(0)
        if factor.is_Mul and not _has_minus_sign(factor):
            factors[:0] = factor.args
        elif factor.is_Pow and factor.exp.is_Rational and factor.exp < 0:
            below.append(
                factor.base if factor.exp == -1 else written.power(factor.base, -factor.exp)
            )
        elif factor.is_Rational and factor.q > 1:
            if factor.p != 1:
                above.append(sp.Integer(factor.p))
            below.append(sp.Integer(factor.q))
        else:
            above.append(factor)
    return above, below


def _has_minus_sign(term: sp.Expr) -> bool:
    negative, _ = split_sign(term)
    return negative


class _Printer(StrPrinter):  # type: ignore[misc]
    """SymPy's printer calls `_print_X` for a node of class X. Add one to change how X prints."""

    _default_settings: ClassVar = {**StrPrinter._default_settings, "terms": None}

    def _operand(self, expr: sp.Expr, level: int) -> str:
        """Print an operand, in brackets unless it binds tighter than this precedence."""
        quotient = (expr.is_Rational and expr.q > 1) or (expr.is_Pow and expr.exp == -1)
        rank = PRECEDENCE["Mul"] if quotient or expr.is_Mul else precedence(expr)
        if expr.is_Pow and expr.exp is sp.S.Half:
            rank = PRECEDENCE["Func"]
        needs_brackets = _has_minus_sign(expr) or rank <= level
        return f"({self._print(expr)})" if needs_brackets else str(self._print(expr))

    def _print_Add(self, expr: sp.Add, order: Any = None) -> str:
        terms = list(self._settings["terms"](expr))
        match terms:
            case [first, second, *rest] if first.is_Number:
                if not _has_minus_sign(second) and _has_minus_sign(first):
                    terms = [second, *rest, first]  # x - 1 reads better than -1 + x.
        text = ""
        for negative, magnitude in map(split_sign, terms):
            if text:
                text += " - " if negative else " + "
            elif negative:
                text = "-"
            text += self._operand(magnitude, PRECEDENCE["Add"])
        return text

    def _print_Mul(self, expr: sp.Mul) -> str:
        negative, magnitude = split_sign(expr)
        above, below = split_fraction(magnitude)
        text = self._product(above) or "1"
        if len(below) > 1:
            text += f"/({self._product(below)})"
        elif below:
            text += f"/{self._product(below)}"
        return f"-{text}" if negative else text

    def _product(self, factors: list[sp.Expr]) -> str:
        return "*".join(self._operand(factor, PRECEDENCE["Mul"]) for factor in factors)

    def _print_Pow(self, expr: sp.Pow, rational: bool = False) -> str:
        if expr.exp is sp.S.Half:
            return f"sqrt({self._print(expr.base)})"
        if expr.exp == -1:
            return f"1/{self._operand(expr.base, PRECEDENCE['Mul'])}"
        return "^".join(self._operand(arg, PRECEDENCE["Pow"]) for arg in expr.args)

    def _print_MatMul(self, expr: sp.MatMul) -> str:
        return self._print_Mul(written.multiply(*expr.args))

    def _print_MatPow(self, expr: sp.MatPow) -> str:
        return "^".join(self._operand(arg, PRECEDENCE["Pow"]) for arg in expr.args)

    _print_MatAdd, _print_Inverse = _print_Add, _print_MatPow

    def _print_Expectation(self, expr: sp.Expr) -> str:
        return f"E[{self.stringify(expr.args, ' | ')}]"

    def _print_Variance(self, expr: sp.Expr) -> str:
        return f"Var({self.stringify(expr.args, ' | ')})"

    def _print_Relational(self, expr: sp.Basic) -> str:
        sign = {"≤": "<=", "≥": ">=", "≠": "!="}.get(SIGNS[expr.func], SIGNS[expr.func])
        return f"{self._print(expr.lhs)} {sign} {self._print(expr.rhs)}"

    def _print(self, expr: Any, **options: Any) -> str:
        text = str(super()._print(expr, **options))
        if isinstance(expr, Proportional) and expr.variables:
            return f"{text} in {self.stringify(expr.variables, ', ')}"
        return text

    def _print_And(self, expr: sp.And) -> str:
        return " and ".join(
            f"({self._print(a)})" if isinstance(a, sp.Or) else self._print(a) for a in expr.args
        )

    def _print_Or(self, expr: sp.Or) -> str:
        return " or ".join(map(self._print, expr.args))

    def _print_Function(self, expr: sp.Function) -> str:
        if isinstance(expr, AppliedUndef) and (definition := definition_of(expr)):
            has_defaults = (
                expr.args[definition.shown :] == definition.parameters[definition.shown :]
            )
            args = expr.args[: definition.shown] if has_defaults else expr.args
            if definition.name == "normal_cdf" and args[1:] == (0, 1):
                return f"Phi({self._print(args[0])})"
            return f"{definition.name}({self.stringify(args, ', ')})" if args else definition.name
        return str(super()._print_Function(expr))

    def _print_LatticeOp(self, expr: sp.Basic) -> str:
        return f"{expr.func.__name__}({self.stringify(expr.args, ', ')})"

    def _print_Rational(self, expr: sp.Rational) -> str:
        """A fraction, or a decimal where that is how people would write it."""
        is_decimal = expr.q % 5 == 0 and expr.q >= 10
        return (is_decimal and as_decimal(expr)) or str(super()._print_Rational(expr))


def as_decimal(number: sp.Rational) -> str | None:
    """The digits of a fraction, if they end."""
    places = next((k for k in range(1, 60) if 10**k % number.q == 0), None)
    if places is None or number.q == 1:
        return None
    digits = str(abs(number.p) * 10**places // number.q).rjust(places + 1, "0")
    sign = "-" if number.p < 0 else ""
    return f"{sign}{digits[:-places]}.{digits[-places:]}"


def as_text(
    expr: sp.Basic, terms: Callable[[sp.Expr], Iterable[sp.Expr]] = lambda total: total.args
) -> str:
    """Print an expression. `terms` gives the terms of a sum in the order to print them."""
    return str(_Printer({"order": "none", "terms": terms}).doprint(expr))


def domain_as_text(domain: Domain) -> list[str]:
    return [
        *(f"{name} integer" for name in sorted(domain.integers)),
        *map(as_text, domain.conditions),
    ]
