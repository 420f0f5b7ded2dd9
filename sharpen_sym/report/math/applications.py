"""Printer rules for function calls, distributions, definitions and moments.

A template is LaTeX in which `#1` places the first argument. Most functions have theirs in the
catalogue. Customary notation that a legend has to explain is here: add a distribution to
`_DISTRIBUTIONS`, and any other function to `function_notations`.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

import sympy as sp
from sympy.core.function import AppliedUndef

from sharpen_sym.catalog.distributions import families
from sharpen_sym.catalog.formulas import LawFormula
from sharpen_sym.catalog.functions import row_of
from sharpen_sym.catalog.inverses import betaincinv, gammaincinv
from sharpen_sym.errors import InputError
from sharpen_sym.report.math import operators, pieces
from sharpen_sym.report.math.lines import width
from sharpen_sym.report.math.ordering import is_decimal
from sharpen_sym.report.math.pieces import Precedence, TexPiece, call_tex, script, upright
from sharpen_sym.symbolic import written
from sharpen_sym.symbolic.definition import Definition, definition_of, unfold
from sharpen_sym.symbolic.moments import random_variables
from sharpen_sym.symbolic.nodes import Rounded
from sharpen_sym.symbolic.printing import as_decimal

if TYPE_CHECKING:
    from sharpen_sym.report.math.printer import Printer


class Notation(NamedTuple):
    """A customary way to write a call, and the words that explain it in a legend."""

    template: str  # "#1" places the first of `args`
    args: tuple[sp.Basic, ...]
    letters: str  # LaTeX that stands for each of them in the meaning, with spaces between
    meaning: str  # completes "... is the"
    needs: str = ""  # a name that the author must not have taken


# Authors name the functions of these by subscripts, as in f_t(x; ν) and t_{p, ν}.
_TEST_STATISTICS = (r"\chi", "t", "F")
_STANDARD_NORMAL = {
    "pdf": (r"\phi(#1)", "x", "standard normal density", "phi"),
    "cdf": (r"\Phi(#1)", "x", "standard normal distribution function", "Phi"),
    "quantile": (r"\Phi^{-1}(#1)", "p", "$#1$ quantile of the standard normal law", "Phi"),
}


def distribution_notations(call: sp.Basic, maybe_negative: frozenset[str]) -> Iterator[Notation]:
    """Yield the ways to write a density, distribution function or quantile, with the best first.

    The symbols in `maybe_negative` may be negative.
    """
    if not isinstance(formula := definition_of(call), LawFormula):
        return
    family = formula.family
    x, *values = call.args
    if family == "normal" and (values == [0, 1] or formula.kind == "cdf"):
        mean, sd = values
        score = x if values == [0, 1] else (x - mean) / sd
        template, *words = _STANDARD_NORMAL[formula.kind]
        yield Notation(template, (score,), *words)
    sign, letters, meaning = families()[family].typeset
    slots = [f"#{k + 2}" for k in range(len(values))]
    if letters.endswith("^2"):  # The call has a standard deviation, and the notation a variance.
        if _is_never_negative(unfold(values[-1]), maybe_negative):
            values[-1] **= 2
        else:  # A square would hide the sign, on which the formula depends.
            slots[-1] = r"\mathrm{sd} = " + slots[-1]
            letters = letters.removesuffix("^2")
            meaning = meaning.replace("variance", "standard deviation")
    template = _distribution_template(formula.kind, sign, ", ".join(slots))
    if formula.kind == "quantile":
        letters, meaning = f"p {letters}", "$#1$ quantile of the " + meaning.replace("{}", "law")
    else:
        noun = formula.density_word if formula.kind == "pdf" else "distribution function"
        letters, meaning = f"x {letters}", meaning.replace("{}", noun)
    yield Notation(template, (x, *values), letters, meaning)


def _distribution_template(kind: str, sign: str, parameters: str) -> str:
    """Return the template of the "pdf", "cdf" or "quantile" of the family with this symbol."""
    is_test_statistic = sign.startswith(_TEST_STATISTICS)
    if not (is_test_statistic or sign.startswith("\\")):
        sign = upright(sign)
    if kind == "pdf":
        head = f"f_{{{sign}}}" if is_test_statistic else sign
    elif kind == "cdf":
        head = f"F_{{{sign}}}"
    elif is_test_statistic:
        return f"{sign}_{{#1, {parameters}}}"
    else:
        head = f"F^{{-1}}_{{{sign}}}"
    return f"{head}(#1; {parameters})"


def function_notations(call: sp.Basic) -> Iterator[Notation]:
    """Yield the customary notation of a special function, if it has one."""
    match call, call.args:
        case sp.betainc_regularized(), (a, b, 0, x):
            words = "regularised incomplete beta function"
            yield Notation(r"\mathrm{I}_{#1}(#2, #3)", (x, a, b), "x a b", words)
        case betaincinv(), args:
            words = "$#3$ quantile of the beta law with shapes $#1$ and $#2$"
            yield Notation(r"F^{-1}_{\mathrm{Be}}(#3; #1, #2)", args, "a b p", words)
        case gammaincinv(), args:
            words = "$#2$ quantile of the gamma law with shape $#1$ and rate 1"
            yield Notation(r"F^{-1}_{\mathrm{Ga}}(#2; #1, 1)", args, "a p", words)
        case (sp.polygamma(), (0, x)) | (sp.digamma(), (x,)):
            yield Notation(r"\psi(#1)", (x,), "x", "digamma function", "psi")
        case (sp.polygamma(), (1, x)) | (sp.trigamma(), (x,)):
            yield Notation(r"\psi'(#1)", (x,), "x", "trigamma function", "psi")
        case sp.LambertW(), (x, *branch):
            args = (x, *(branch or [sp.S.Zero]))
            yield Notation(
                r"\mathrm{W}_{#2}(#1)", args, "x k", "$#2$th branch of Lambert's function"
            )
        case sp.besseli() | sp.besselk(), args:
            sign, kind = ("I", "first") if isinstance(call, sp.besseli) else ("K", "second")
            words = f"modified Bessel function of the {kind} kind"
            yield Notation(rf"\mathrm{{{sign}}}_{{#1}}(#2)", args, r"\nu x", words)


def _is_never_negative(expr: sp.Expr, maybe_negative: frozenset[str]) -> bool:
    if expr.is_Symbol or expr.is_Indexed:
        return (expr.base if expr.is_Indexed else expr).name not in maybe_negative
    if expr.is_Pow:
        is_root = expr.exp.is_Rational and not expr.exp.is_Integer
        return bool(is_root or expr.exp.is_even or _is_never_negative(expr.base, maybe_negative))
    if expr.is_Add or expr.is_Mul or isinstance(expr, sp.Max | sp.Min):
        parts = (_is_never_negative(arg, maybe_negative) for arg in expr.args)
        return any(parts) if isinstance(expr, sp.Max) else all(parts)
    return isinstance(expr, sp.Abs | sp.exp) or bool(expr.is_Atom and expr.is_nonnegative)


_WIDEST_EXPONENT = 7  # ems; a wider one is written as exp(...)
# The operator and brackets of each class, by its name, since sympy.stats is slow to import.
MOMENTS = {
    "Expectation": ("E", "[]"),
    "Variance": ("Var", "()"),
    "Covariance": ("Cov", "()"),
    "Probability": ("Pr", "()"),
}


def apply_template(printer: Printer, template: str, args: Sequence[sp.Basic]) -> TexPiece:
    """Typeset the arguments into the template."""
    if any(arg.is_Rational and is_decimal(arg, least=5) for arg in args):
        # Beside a decimal such as 0.2, the author will have typed 1/2 as 0.5.
        args = [Rounded(as_decimal(arg) or "") if _is_half_or_quarter(arg) else arg for arg in args]

    def argument(position: int, small: bool) -> TexPiece:
        return (printer.in_script if small else printer.inside).last_piece(args[position])

    return pieces.fill_template(template, argument)


def _is_half_or_quarter(arg: sp.Basic) -> bool:
    return bool(arg.is_Rational and arg.q in (2, 4))


def customary_notation(printer: Printer, expr: sp.Basic) -> Notation | None:
    """Return the best customary notation for the call that uses no name of the author's."""
    found = [*distribution_notations(expr, printer.maybe_negative)]
    found += function_notations(expr) if printer.has_legend else ()
    return next((each for each in found if each.needs not in printer.letters), None)


def exponential(printer: Printer, expr: sp.exp) -> TexPiece:
    if expr.exp is sp.S.Half:
        return TexPiece(rf"\sqrt{{{printer.tex(sp.E)}}}", Precedence.FACTOR)
    if not printer.small:
        exponent = printer.script_tex(expr.exp)
        is_small = not pieces.is_tall(exponent) and width(exponent) <= _WIDEST_EXPONENT
        if is_small and not expr.exp.has(sp.exp):
            return TexPiece(printer.tex(sp.E) + script("^", exponent), Precedence.FACTOR)
    return TexPiece(
        call_tex(r"\exp", printer.variant(inner=False).tex(expr.exp)), Precedence.FACTOR
    )


def function(printer: Printer, expr: sp.Basic) -> TexPiece:
    """Typeset a call of a function from SymPy or the catalogue."""
    row, args = row_of(type(expr)), expr.args
    if found := customary_notation(printer, expr):
        return apply_template(printer, found.template, found.args)
    if isinstance(expr, sp.log) and len(args) == 2:
        return apply_template(printer, r"\log_#2(#1)", args)
    if isinstance(expr, sp.Heaviside) and args[1:] == (sp.S.Half,):
        args = args[:1]
    if not row:
        return printer.by_sympy(expr)
    # Beside a symbol Γ, the gamma function goes by its name.
    if (
        row.latex
        and pieces.slots(row.latex) == set(range(len(args)))
        and row.latex[1:].partition("(")[0] not in printer.letters
    ):
        return apply_template(printer, row.latex, args)
    head = "\\" + row.name if row.name in ("max", "min") else upright(row.name, "operatorname")
    return TexPiece(call_tex(head, printer.comma_list(args)))


def named_call(printer: Printer, expr: AppliedUndef) -> TexPiece:
    """Typeset a call of a definition, or of a function that has only a name."""
    if found := customary_notation(printer, expr):
        return apply_template(printer, found.template, found.args)
    if definition := definition_of(expr):
        return _definition_call(printer, definition, expr.args)
    stem, inverse, _ = expr.name.partition("^-1")
    head = printer.name(stem.removesuffix("_")).tex + ("^{-1}" if inverse else "")
    *args, last = expr.args or [None]
    if isinstance(last, AppliedUndef) and last.name == "given":
        return TexPiece(
            call_tex(head, rf"{printer.comma_list(args)} \mid {printer.comma_list(last.args)}")
        )
    return TexPiece(call_tex(head, printer.comma_list(expr.args)))


def _definition_call(
    printer: Printer, definition: Definition, args: Sequence[sp.Basic]
) -> TexPiece:
    """Typeset a call of a definition. A replaced hidden parameter goes in a bar after it."""
    template = definition.latex or printer.name(definition.name).tex
    if definition.shown and not pieces.slots(template):
        template += f"({', '.join(f'#{k + 1}' for k in range(definition.shown))})"
    shown = pieces.slots(template)
    if not shown <= set(range(len(args))):
        raise InputError(f"the LaTeX of {definition.name} places an argument that it lacks")
    replaced = [
        (parameter, arg)
        for k, (parameter, arg) in enumerate(zip(definition.parameters, args, strict=True))
        if k not in shown and parameter != arg
    ]
    return operators.evaluation_bar(printer, apply_template(printer, template, args), replaced)


def moment(printer: Printer, expr: sp.Expr) -> TexPiece:
    """Typeset E, Var, Cov or Pr. Arguments beyond those that it needs are conditions."""
    kind = next(each.__name__ for each in type(expr).__mro__ if each.__name__ in MOMENTS)
    name, pair = MOMENTS[kind]
    count = 2 if kind == "Covariance" else 1
    groups = (expr.args[:count], [_variable_first(each) for each in expr.args[count:]])
    inside = r" \mid ".join(printer.comma_list(group) for group in groups if group)
    return TexPiece(call_tex(upright(name, "operatorname"), inside, pair), Precedence.FACTOR)


def _variable_first(event: sp.Basic) -> sp.Basic:
    """Put the random side of an inequality first: Z > a, and not a < Z."""
    flipped = {sp.Lt: sp.Gt, sp.Le: sp.Ge, sp.Gt: sp.Lt, sp.Ge: sp.Le}.get(event.func)
    if flipped and not random_variables(event.lhs):
        return written.build(flipped, event.args[::-1])
    return event


def order(printer: Printer, expr: sp.Order) -> TexPiece:
    """Typeset O(...). The limit of its variable goes beside the formula; see `limits_of_orders`."""
    is_plain_power = expr.expr.is_Pow and not expr.expr.base.is_Add
    term = printer.variant(as_written=True) if is_plain_power else printer.inside
    return TexPiece(call_tex(r"\mathrm{O}" if "O" in printer.letters else "O", term.tex(expr.expr)))


def limits_of_orders(printer: Printer, expr: sp.Basic) -> list[str]:
    """Return the limit, such as "x → 0", of each O(...) in the expression."""
    orders = expr.atoms(sp.Order)
    pairs = (pair for each in orders for pair in zip(each.variables, each.point, strict=True))
    return sorted({rf"{printer.tex(x)} \to {printer.script_tex(point)}" for x, point in pairs})
