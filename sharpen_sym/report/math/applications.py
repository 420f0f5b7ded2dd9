"""Functions, definitions and expectations, for the formula printer."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import sympy as sp
from sympy.core.function import AppliedUndef

from sharpen_sym.catalog.folded_distributions import LawFormula
from sharpen_sym.catalog.functions import row_of
from sharpen_sym.catalog.inverses import betaincinv, gammaincinv
from sharpen_sym.errors import InputError
from sharpen_sym.report.math import operators, pieces
from sharpen_sym.report.math.lines import width
from sharpen_sym.report.math.names import script, upright
from sharpen_sym.report.math.ordering import is_decimal
from sharpen_sym.report.math.pieces import Grip, TexPiece, called
from sharpen_sym.report.math.typesetter import Typesetter
from sharpen_sym.symbolic import written
from sharpen_sym.symbolic.definition import Definition, definition_of, unfold
from sharpen_sym.symbolic.moments import random_variables
from sharpen_sym.symbolic.nodes import Rounded
from sharpen_sym.symbolic.printing import as_decimal


class Custom(NamedTuple):
    """One way to write a call."""

    template: str  # "#1" places the first of `args`
    args: tuple[sp.Basic, ...]
    letters: str  # LaTeX that stands for each of them in the meaning, with spaces between
    meaning: str  # completes "... is the"
    needs: str = ""  # a name that the author must not have taken


# Each family's sign, letters for its parameters, and its name with what those are.
_LAWS = {
    "normal": (r"\mathcal{N}", r"\mu \sigma^2", "normal {} with mean $#2$ and variance $#3$"),
    "lognormal": ("LN", r"\mu \sigma^2", "log-normal {} with log mean $#2$ and log variance $#3$"),
    "uniform": ("U", "a b", "uniform {} from $#2$ to $#3$"),
    "exponential": ("Exp", r"\lambda", "exponential {} with rate $#2$"),
    "gamma": ("Ga", "a b", "gamma {} with shape $#2$ and rate $#3$"),
    "beta": ("Be", "a b", "beta {} with shapes $#2$ and $#3$"),
    "cauchy": ("Cauchy", "m s", "Cauchy {} with location $#2$ and scale $#3$"),
    "laplace": ("Laplace", "m s", "Laplace {} with location $#2$ and scale $#3$"),
    "logistic": ("Logistic", "m s", "logistic {} with location $#2$ and scale $#3$"),
    "weibull": ("Weibull", "k s", "Weibull {} with shape $#2$ and scale $#3$"),
    "bernoulli": ("Bern", r"\theta", "Bernoulli {} with mean $#2$"),
    "binomial": ("Bin", r"n \theta", "binomial {} for $#2$ trials with probability $#3$"),
    "poisson": ("Pois", r"\lambda", "Poisson {} with mean $#2$"),
    "geometric": ("Geom", r"\theta", "geometric {} of the trials to a success of probability $#2$"),
    "negative_binomial": (
        "NB",
        r"r \theta",
        "negative binomial {} of the failures before $#2$ successes of probability $#3$",
    ),
    "chi2": (r"\chi^2", r"\nu", r"$\chi^2$ {} with $#2$ degrees of freedom"),
    "t": ("t", r"\nu", "$t$ {} with $#2$ degrees of freedom"),
    "f": ("F", r"\nu_1 \nu_2", "$F$ {} with $#2$ and $#3$ degrees of freedom"),
}
_LAWS |= {
    f"noncentral_{name}": (
        r"\chi'^2" if name == "chi2" else sign + "'",
        letters + r" \lambda",
        f"noncentral {meaning} and noncentrality $#{len(letters.split()) + 2}$",
    )
    for name, (sign, letters, meaning) in _LAWS.items()
    if name in ("chi2", "t", "f")
}
# Authors name the functions of these by subscripts, as in f_t(x; ν) and t_{p, ν}.
_OF_TEST_STATISTICS = (r"\chi", "t", "F")
_STANDARD_NORMAL = {
    "pdf": (r"\phi(#1)", "x", "standard normal density", "phi"),
    "cdf": (r"\Phi(#1)", "x", "standard normal distribution function", "Phi"),
    "quantile": (r"\Phi^{-1}(#1)", "p", "$#1$ quantile of the standard normal law", "Phi"),
}


def of_law(call: sp.Basic, unsigned: frozenset[str]) -> Iterator[Custom]:
    """The best comes first. The symbols in `unsigned` may be negative."""
    if not isinstance(law := definition_of(call), LawFormula):
        return
    x, *values = call.args
    if law.family == "normal" and (values == [0, 1] or law.kind == "cdf"):
        score = x if values == [0, 1] else (x - values[0]) / values[1]
        template, *words = _STANDARD_NORMAL[law.kind]
        yield Custom(template, (score,), *words)
    unlisted = upright(law.family), " ".join("abcdefgh"[: len(values)]), law.family + " {}"
    sign, letters, meaning = _LAWS.get(law.family, unlisted)
    slots = [f"#{k + 2}" for k in range(len(values))]
    if letters.endswith("^2"):
        if _is_never_negative(unfold(values[-1]), unsigned):
            values[-1] **= 2
        else:  # A square would hide the sign, on which the formula depends.
            slots[-1] = r"\mathrm{sd} = " + slots[-1]
            letters, meaning = letters[:-2], meaning.replace("variance", "standard deviation")
    listed = ", ".join(slots)
    lettered = sign.startswith(_OF_TEST_STATISTICS)
    sign = sign if lettered or sign.startswith("\\") else upright(sign)
    template, what = {
        "pdf": (f"{f'f_{{{sign}}}' if lettered else sign}(#1; {listed})", law.density_word),
        "cdf": (f"F_{{{sign}}}(#1; {listed})", "distribution function"),
        "quantile": (
            f"{sign}_{{#1, {listed}}}" if lettered else f"F^{{-1}}_{{{sign}}}(#1; {listed})",
            "law",
        ),
    }[law.kind]
    first, lead = ("p", "$#1$ quantile of the ") if law.kind == "quantile" else ("x", "")
    yield Custom(template, (x, *values), f"{first} {letters}", lead + meaning.replace("{}", what))


def of_function(call: sp.Basic) -> Iterator[Custom]:
    """In place of the name that a library gives it."""
    match call, call.args:
        case sp.betainc_regularized(), (a, b, 0, x):
            words = "regularised incomplete beta function"
            yield Custom(r"\mathrm{I}_{#1}(#2, #3)", (x, a, b), "x a b", words)
        case betaincinv(), args:
            words = "$#3$ quantile of the beta law with shapes $#1$ and $#2$"
            yield Custom(r"F^{-1}_{\mathrm{Be}}(#3; #1, #2)", args, "a b p", words)
        case gammaincinv(), args:
            words = "$#2$ quantile of the gamma law with shape $#1$ and rate 1"
            yield Custom(r"F^{-1}_{\mathrm{Ga}}(#2; #1, 1)", args, "a p", words)
        case (sp.polygamma(), (0, x)) | (sp.digamma(), (x,)):
            yield Custom(r"\psi(#1)", (x,), "x", "digamma function", "psi")
        case (sp.polygamma(), (1, x)) | (sp.trigamma(), (x,)):
            yield Custom(r"\psi'(#1)", (x,), "x", "trigamma function", "psi")
        case sp.LambertW(), (x, *branch):
            args = (x, *(branch or [sp.S.Zero]))
            yield Custom(r"\mathrm{W}_{#2}(#1)", args, "x k", "$#2$th branch of Lambert's function")
        case sp.besseli() | sp.besselk(), args:
            sign, kind = ("I", "first") if isinstance(call, sp.besseli) else ("K", "second")
            words = f"modified Bessel function of the {kind} kind"
            yield Custom(rf"\mathrm{{{sign}}}_{{#1}}(#2)", args, r"\nu x", words)


def _is_never_negative(expr: sp.Expr, unsigned: frozenset[str]) -> bool:
    if expr.is_Symbol or expr.is_Indexed:
        return (expr.base if expr.is_Indexed else expr).name not in unsigned
    if expr.is_Pow:
        is_root = expr.exp.is_Rational and not expr.exp.is_Integer
        return bool(is_root or expr.exp.is_even or _is_never_negative(expr.base, unsigned))
    if expr.is_Add or expr.is_Mul or isinstance(expr, sp.Max | sp.Min):
        parts = (_is_never_negative(arg, unsigned) for arg in expr.args)
        return any(parts) if isinstance(expr, sp.Max) else all(parts)
    return isinstance(expr, sp.Abs | sp.exp) or bool(expr.is_Atom and expr.is_nonnegative)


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


def custom(printer: Typesetter, expr: sp.Basic) -> Custom | None:
    """The customary way to write this call that clashes with no name of the author's."""
    found = [*of_law(expr, printer.unsigned)]
    found += of_function(expr) if printer.explains else ()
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
