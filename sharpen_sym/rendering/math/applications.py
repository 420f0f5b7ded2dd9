"""Functions, definitions and expectations, for the formula printer."""

from collections.abc import Sequence

import sympy as sp
from sympy.core.function import AppliedUndef

from sharpen_sym.model.errors import InputError
from sharpen_sym.model.expressions import written
from sharpen_sym.model.expressions.definition import Definition, definition_of
from sharpen_sym.model.expressions.moments import random_variables
from sharpen_sym.model.expressions.printing import as_decimal
from sharpen_sym.model.expressions.relations import Rounded
from sharpen_sym.model.functions import row_of
from sharpen_sym.rendering.math import customs, operators, pieces
from sharpen_sym.rendering.math.lines import width
from sharpen_sym.rendering.math.names import script, upright
from sharpen_sym.rendering.math.ordering import is_decimal
from sharpen_sym.rendering.math.pieces import Grip, TexPiece, called
from sharpen_sym.rendering.math.typesetter import Typesetter

_WIDEST_EXPONENT = 7
# By the names of the classes, since sympy.stats is slow to import.
MOMENTS = {
    "Expectation": ("E", "[]"),
    "Variance": ("Var", "()"),
    "Covariance": ("Cov", "()"),
    "Probability": ("Pr", "()"),
}


def filled(printer: Typesetter, template: str, args: Sequence[sp.Basic]) -> TexPiece:
    if any(arg.is_Rational and is_decimal(arg, least=5) for arg in args):  # Then 1/2 was 0.5.
        args = [Rounded(as_decimal(arg) or "") if _is_half_or_quarter(arg) else arg for arg in args]

    def argument(position: int, small: bool) -> TexPiece:
        return (printer.in_script if small else printer.inside).last(args[position])

    return pieces.filled(template, argument)


def _is_half_or_quarter(arg: sp.Basic) -> bool:
    return bool(arg.is_Rational and arg.q in (2, 4))


def custom(printer: Typesetter, expr: sp.Basic) -> customs.Custom | None:
    """The customary way to write this call that clashes with no name of the author's."""
    found = [*customs.of_law(expr, printer.unsigned)]
    found += customs.of_function(expr) if printer.explains else ()
    return next((each for each in found if each.needs not in printer.letters), None)


def exponential(printer: Typesetter, expr: sp.exp) -> TexPiece:
    if expr.exp is sp.S.Half:
        return TexPiece(rf"\sqrt{{{printer.tex(sp.E)}}}", Grip.FACTOR)
    if not printer.small:
        exponent = printer.scripted(expr.exp)
        is_small = not pieces.is_tall(exponent) and width(exponent) <= _WIDEST_EXPONENT
        if is_small and not expr.exp.has(sp.exp):
            return TexPiece(printer.tex(sp.E) + script("^", exponent), Grip.FACTOR)
    return TexPiece(called(r"\exp", printer.but(inner=False).tex(expr.exp)), Grip.FACTOR)


def function(printer: Typesetter, expr: sp.Basic) -> TexPiece:
    row, args = row_of(type(expr)), expr.args
    if found := custom(printer, expr):
        return filled(printer, found.template, found.args)
    if isinstance(expr, sp.log) and len(args) == 2:
        return filled(printer, r"\log_#2(#1)", args)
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
        return filled(printer, row.latex, args)
    head = "\\" + row.name if row.name in ("max", "min") else upright(row.name, "operatorname")
    return TexPiece(called(head, printer.listed(args)))


def named(printer: Typesetter, expr: AppliedUndef) -> TexPiece:
    if found := custom(printer, expr):
        return filled(printer, found.template, found.args)
    if definition := definition_of(expr):
        return _use(printer, definition, expr.args)
    stem, inverse, _ = expr.name.partition("^-1")
    head = printer.name(stem.removesuffix("_")).tex + "^{-1}" * bool(inverse)
    *args, last = expr.args or [None]
    if isinstance(last, AppliedUndef) and last.name == "given":
        return TexPiece(called(head, rf"{printer.listed(args)} \mid {printer.listed(last.args)}"))
    return TexPiece(called(head, printer.listed(expr.args)))


def _use(printer: Typesetter, definition: Definition, args: Sequence[sp.Basic]) -> TexPiece:
    template = definition.latex or printer.name(definition.name).tex
    if definition.shown and not pieces.slots(template):
        template += f"({', '.join(f'#{k + 1}' for k in range(definition.shown))})"
    shown = pieces.slots(template)
    if not shown <= set(range(len(args))):
        raise InputError(f"the LaTeX of {definition.name} places an argument that it lacks")
    pairs = enumerate(zip(definition.parameters, args, strict=True))
    replaced = [pair for k, pair in pairs if k not in shown and pair[0] != pair[1]]
    return operators.at(printer, filled(printer, template, args), replaced)


def moment(printer: Typesetter, expr: sp.Expr) -> TexPiece:
    """An argument beyond those that it needs is a condition."""
    kind = next(each.__name__ for each in type(expr).__mro__ if each.__name__ in MOMENTS)
    (name, pair), count = MOMENTS[kind], 1 + (kind == "Covariance")
    groups = (expr.args[:count], [_variable_first(each) for each in expr.args[count:]])
    inside = r" \mid ".join(printer.listed(group) for group in groups if group)
    return TexPiece(called(upright(name, "operatorname"), inside, pair), Grip.FACTOR)


def _variable_first(event: sp.Basic) -> sp.Basic:
    """Z > a, and not a < Z."""
    turned = {sp.Lt: sp.Gt, sp.Le: sp.Ge, sp.Gt: sp.Lt, sp.Ge: sp.Le}.get(event.func)
    if turned and not random_variables(event.lhs):
        return written.build(turned, event.args[::-1])
    return event


def order(printer: Typesetter, expr: sp.Order) -> TexPiece:
    """Where the variable goes is said beside the formula; see `limits_of_orders`."""
    is_plain_power = expr.expr.is_Pow and not expr.expr.base.is_Add
    term = printer.but(as_written=True) if is_plain_power else printer.inside
    return TexPiece(called(r"\mathrm{O}" if "O" in printer.letters else "O", term.tex(expr.expr)))


def limits_of_orders(printer: Typesetter, expr: sp.Basic) -> list[str]:
    pairs = (pair for each in expr.atoms(sp.Order) for pair in each.args[1:])
    return sorted({rf"{printer.tex(x)} \to {printer.scripted(point)}" for x, point in pairs})
