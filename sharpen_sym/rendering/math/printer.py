"""Expressions as the LaTeX that a careful author would write, and that `from_latex` reads back."""

import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from functools import cache, cached_property
from typing import Any

import sympy as sp
from sympy.core.function import AppliedUndef
from sympy.core.relational import Relational
from sympy.matrices.expressions.matexpr import MatrixElement

from sharpen_sym.model.errors import InputError
from sharpen_sym.model.expressions import sample, written
from sharpen_sym.model.expressions.definition import definition_of
from sharpen_sym.model.expressions.printing import as_decimal
from sharpen_sym.model.expressions.relations import (
    SIGNS,
    Proportional,
    Rounded,
    Statement,
    as_typed,
)
from sharpen_sym.model.expressions.root import Root
from sharpen_sym.model.functions import ROWS
from sharpen_sym.rendering.escaping import GREEK, MATH_CHARACTERS
from sharpen_sym.rendering.math import (
    applications,
    matrices,
    operators,
    ordering,
    pieces,
    quotients,
)
from sharpen_sym.rendering.math.lines import BEFORE_SIGN, unbroken, width
from sharpen_sym.rendering.math.names import name_latex, numbered, script
from sharpen_sym.rendering.math.pieces import Grip, TexPiece, given

_CONSTANTS = {sp.pi: r"\pi", sp.oo: r"\infty", sp.true: r"\text{true}", sp.false: r"\text{false}"}
_NAMED = (sp.Symbol, sp.MatrixSymbol)
_PLAIN_OPERATOR = re.compile(r"(\\(?:ln|sin|cos|tan))\(#1\)")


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


@dataclass(frozen=True)
class Printer:
    notation: Mapping[str, str] = field(default_factory=dict)
    as_written: bool = False  # nothing moves, as when a document is quoted
    room: float = math.inf  # a fraction or root wider than this is set so that it can be broken
    names: frozenset[str] = frozenset()  # in use, which nothing else may look like
    letters: frozenset[str] = frozenset()  # how those and the definitions are typeset, as "phi"
    unsigned: frozenset[str] = frozenset()  # the names that the domain allows to be negative
    explains: bool = False  # a legend goes with the formulas, so a function may go by its letter
    small: bool = False  # in a script, where fractions take a slash
    inner: bool = False  # in a fraction or an argument, where short ones do

    def knowing(self, exprs: Iterable[sp.Basic]) -> "Printer":
        nodes = {node for expr in exprs for node in written.nodes(expr)}
        names = frozenset(node.name for node in nodes if isinstance(node, _NAMED))
        defined = filter(None, map(definition_of, nodes))
        spellings = [self.notation.get(name, name) for name in names]
        spellings += [each.latex or self.notation.get(each.name, each.name) for each in defined]
        letters = frozenset(GREEK.get(s, s).partition("(")[0].lstrip("\\") for s in spellings)
        return replace(self, names=names, letters=letters - {""})

    def tex(self, expr: sp.Basic) -> str:
        """With the marks that `lines` breaks at."""
        return self.last(expr).tex

    def piece(self, expr: sp.Basic) -> TexPiece:
        if (found := self._known.get(expr)) is None:
            found = self._known[expr] = _rule(expr.__class__)(self, expr)
        return found

    @cached_property
    def _known(self) -> dict[sp.Basic, TexPiece]:
        return {}

    def conditions(self, conditions: Iterable[sp.Basic]) -> list[str]:
        return [self._chain(chain) for chain in ordering.linked(conditions)]

    def _chain(self, links: list[sp.Basic]) -> str:
        if isinstance(links[0], sp.Or):
            return pieces.bracketed(self.tex(links[0]))
        return self.tex(links[0]) + "".join(f" {self.sign(x)} {self.tex(x.rhs)}" for x in links[1:])

    def scripted(self, expr: sp.Basic) -> str:
        return self.in_script.tex(expr)

    def listed(self, args: Sequence[sp.Basic]) -> str:
        return ", ".join(map(self.inside.tex, args))

    @cached_property
    def in_script(self) -> "Printer":
        return self if self.small else replace(self, small=True)

    @cached_property
    def inside(self) -> "Printer":
        return self if self.inner or self.as_written else replace(self, inner=True)

    def fits(self, tex: str) -> bool:
        return self.room == math.inf or self.small or width(tex) <= self.room

    def last(self, expr: sp.Basic) -> TexPiece:
        r"""With nothing after it, `\ln x` needs no brackets."""
        row = ROWS.get(expr.func)
        plain = row and len(expr.args) == 1 and _PLAIN_OPERATOR.fullmatch(row.latex or "")
        if plain:
            argument = self.piece(expr.args[0])
            defined = definition_of(expr.args[0]) or isinstance(expr.args[0], sp.gamma)
            is_named = defined or expr.args[0].is_Atom or expr.args[0].is_Indexed
            if is_named and argument.rank is Grip.ATOM and (defined or "(" not in argument.tex):
                return TexPiece(f"{plain[1]} {argument.tex}", Grip.OPEN)
        return self.piece(expr)

    def name(self, name: str, indices: str = "") -> TexPiece:
        if name.endswith("'") and name.strip("'"):
            return TexPiece(
                self.name(name[:-1], indices).at_least(Grip.ATOM).tex + "'", Grip.FACTOR
            )
        if name not in self.notation:
            spelled = name if numbered(name) in self.names else numbered(name)
            tex = name_latex(spelled, indices)
            return TexPiece(tex, Grip.FACTOR if "^" in tex else Grip.ATOM)
        own = given(self.notation[name])
        if not indices:
            return own
        tex = own.at_least(Grip.FACTOR).tex
        base = f"{{{tex}}}" if "_" in tex else tex
        return TexPiece(base + script("_", indices), max(own.rank, Grip.FACTOR))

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

    def sign(self, relation: sp.Basic) -> str:
        tex = MATH_CHARACTERS.get(SIGNS[relation.func], SIGNS[relation.func])
        variables = relation.variables if isinstance(relation, Proportional) else ()
        return tex + (script("_", ",".join(map(self.scripted, variables))) if variables else "")

    def _relation(self, expr: sp.Basic) -> TexPiece:
        tex = f"{self.tex(expr.lhs)} {BEFORE_SIGN}{self.sign(expr)} {self.tex(expr.rhs)}"
        return TexPiece(tex, Grip.SUM)

    def by_sympy(self, expr: sp.Basic) -> TexPiece:
        names = {symbol: self.tex(symbol) for symbol in expr.atoms(sp.Symbol)}
        return given(sp.latex(expr, symbol_names=names))


# The first that fits.
_RULES: list[tuple[Any, Callable[[Printer, Any], TexPiece]]] = [
    (_NAMED, Printer._symbol),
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
