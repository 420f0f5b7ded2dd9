"""Typeset expressions as a careful author would, in LaTeX that `from_latex` reads back.

`Printer` walks the expression, and `_RULES` gives the function that typesets each class of node. A
rule returns a `TexPiece`, whose precedence tells its parent whether it needs brackets. To typeset a
new class, write a rule here or in `applications`, `operators` or `quotients`, and list it in
`_RULES`.
"""

import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from functools import cache
from typing import Any, Self, cast

import sympy as sp
from sympy.core.function import AppliedUndef
from sympy.core.relational import Relational
from sympy.matrices.expressions.matexpr import MatrixElement

from sharpen_sym.catalog.functions import row_of
from sharpen_sym.errors import InputError
from sharpen_sym.report.math import applications, operators, ordering, pieces, quotients
from sharpen_sym.report.math.lines import BEFORE_SIGN, strip_breaks, width
from sharpen_sym.report.math.pieces import (
    Precedence,
    TexPiece,
    expand_digits,
    name_latex,
    parse_piece,
    script,
)
from sharpen_sym.report.text import GREEK, MATH_CHARACTERS
from sharpen_sym.symbolic import sample
from sharpen_sym.symbolic.definition import definition_of
from sharpen_sym.symbolic.nodes import SIGNS, Proportional, Root, Rounded, Statement, as_typed
from sharpen_sym.symbolic.printing import as_decimal

NAMED = (sp.Symbol, sp.MatrixSymbol)
_PLAIN_OPERATOR = re.compile(r"(\\(?:ln|sin|cos|tan))\(#1\)")
_CONSTANTS = {sp.pi: r"\pi", sp.oo: r"\infty", sp.true: r"\text{true}", sp.false: r"\text{false}"}


def to_latex(expr: sp.Basic, notation: Mapping[str, str] | None = None) -> str:
    """Typeset an expression or a relation. `notation` gives your own LaTeX for a symbol's name."""
    expr = expr.as_immutable() if isinstance(expr, sp.MatrixBase) else expr
    if not isinstance(expr, sp.Basic):
        raise InputError(f"to_latex takes a SymPy expression, not {type(expr).__name__}")
    return strip_breaks(Printer(notation or {}).with_names_from([expr]).tex(expr))


def number(text: str) -> TexPiece:
    """Typeset a decimal with the digits that it has, such as "2.70e-3"."""
    digits, _, exponent = text.lower().partition("e")
    if not exponent:
        return TexPiece(digits, Precedence.SUM if digits[0] in "+-" else Precedence.ATOM)
    tex = rf"{digits} \times 10^{{{int(exponent)}}}"
    return TexPiece(tex, Precedence.SUM if digits[0] in "+-" else Precedence.SLASH)


@dataclass(frozen=True)
class Printer:
    """Typesets expressions. Its fields hold the notation, and where the current part stands."""

    notation: Mapping[str, str] = field(default_factory=dict)
    as_written: bool = False  # nothing moves, as when a document is quoted
    room: float = math.inf  # a fraction or root wider than this is set so that it can be broken
    names: frozenset[str] = frozenset()  # in use, which nothing else may look like
    letters: frozenset[str] = frozenset()  # how those and the definitions are typeset, as "phi"
    maybe_negative: frozenset[str] = frozenset()  # the names that the domain allows to be negative
    has_legend: bool = False  # a legend goes with the formulas, so a function may go by its letter
    small: bool = False  # in a script, where fractions take a slash
    inner: bool = False  # in a fraction or an argument, where short ones do
    _pieces: dict[sp.Basic, TexPiece] = field(init=False, repr=False, compare=False)
    _variants: dict[object, "Printer"] = field(init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        vars(self).update(_pieces={}, _variants={})

    def variant(self, **changes: bool) -> Self:
        """Return a printer with these fields changed. Each variant caches its own pieces."""
        if changes.items() <= vars(self).items():
            return self
        key = tuple(changes.items())
        if (found := self._variants.get(key)) is None:
            found = self._variants[key] = object.__new__(type(self))  # `replace` is slow
            vars(found).update(vars(self), **changes, _pieces={}, _variants={})
        return cast(Self, found)

    def with_names_from(self, exprs: Iterable[sp.Basic]) -> Self:
        """Return a printer whose own notation avoids the names that these expressions use."""
        nodes: set[sp.Basic] = set()
        level = set(exprs)
        while level:
            nodes |= level
            level = {arg for node in level for arg in node.args} - nodes
        names = frozenset(node.name for node in nodes if isinstance(node, NAMED))
        defined = (node.definition for node in nodes if node.is_Function and definition_of(node))
        spellings = [self.notation.get(name, name) for name in names]
        spellings += [each.latex or self.notation.get(each.name, each.name) for each in defined]
        letters = frozenset(GREEK.get(s, s).partition("(")[0].lstrip("\\") for s in spellings)
        return replace(self, names=names, letters=letters - {""})

    def tex(self, expr: sp.Basic) -> str:
        """Return the LaTeX of a whole formula, with the markers of possible line breaks."""
        return self.last_piece(expr).tex

    def piece(self, expr: sp.Basic) -> TexPiece:
        """Typeset a subexpression by the rule for its class."""
        if (found := self._pieces.get(expr)) is None:
            found = self._pieces[expr] = _rule_for(expr.__class__)(self, expr)
        return found

    def conditions(self, conditions: Iterable[sp.Basic]) -> list[str]:
        """Typeset each condition, with the bounds on one quantity joined, as in 0 < p < 1."""
        return [self._chain(chain) for chain in ordering.link_bounds(conditions)]

    def _chain(self, links: list[sp.Basic]) -> str:
        if isinstance(links[0], sp.Or):
            return pieces.bracket(self.tex(links[0]))
        return self.tex(links[0]) + "".join(f" {self.sign(x)} {self.tex(x.rhs)}" for x in links[1:])

    def script_tex(self, expr: sp.Basic) -> str:
        """Return the LaTeX of a subscript or superscript."""
        return self.in_script.tex(expr)

    def comma_list(self, args: Sequence[sp.Basic]) -> str:
        """Return the LaTeX of arguments, with commas between them."""
        return ", ".join(map(self.inside.tex, args))

    @property
    def in_script(self) -> Self:
        """The printer for a subscript or superscript, or for a formula in running text."""
        return self.variant(small=True)

    @property
    def inside(self) -> Self:
        """The printer for a part of a fraction, or for an argument."""
        return self if self.as_written else self.variant(inner=True)

    def fits(self, tex: str) -> bool:
        return self.room == math.inf or self.small or width(tex) <= self.room

    def last_piece(self, expr: sp.Basic) -> TexPiece:
        r"""Typeset a part that no factor follows. There, `\ln x` needs no brackets."""
        row = row_of(type(expr))
        plain = row and len(expr.args) == 1 and _PLAIN_OPERATOR.fullmatch(row.latex or "")
        if plain:
            (arg,) = expr.args
            is_named_call = definition_of(arg) or isinstance(arg, sp.gamma)
            if is_named_call or arg.is_Atom or arg.is_Indexed:
                argument = self.piece(arg)
                if argument.precedence is Precedence.ATOM and (
                    is_named_call or "(" not in argument.tex
                ):
                    return TexPiece(f"{plain[1]} {argument.tex}", Precedence.OPEN)
        return self.piece(expr)

    def name(self, name: str, indices: str = "") -> TexPiece:
        """Typeset a symbol's name. `indices` is LaTeX for its subscript."""
        if name.endswith("'") and name.strip("'"):
            return TexPiece(
                self.name(name[:-1], indices).at_least(Precedence.ATOM).tex + "'", Precedence.FACTOR
            )
        if name not in self.notation:
            spelled = name if expand_digits(name) in self.names else expand_digits(name)
            tex = name_latex(spelled, indices)
            return TexPiece(tex, Precedence.FACTOR if "^" in tex else Precedence.ATOM)
        own = parse_piece(self.notation[name])
        if not indices:
            return own
        tex = own.at_least(Precedence.FACTOR).tex
        base = f"{{{tex}}}" if "_" in tex else tex
        return TexPiece(base + script("_", indices), max(own.precedence, Precedence.FACTOR))

    def sign(self, relation: sp.Basic) -> str:
        """Return the LaTeX of a relation's sign."""
        tex = MATH_CHARACTERS.get(SIGNS[relation.func], SIGNS[relation.func])
        variables = relation.variables if isinstance(relation, Proportional) else ()
        return tex + (script("_", ",".join(map(self.script_tex, variables))) if variables else "")

    def by_sympy(self, expr: sp.Basic) -> TexPiece:
        """Fall back on SymPy's printer, with our names for the symbols."""
        names = {symbol: self.tex(symbol) for symbol in expr.atoms(sp.Symbol)}
        return parse_piece(sp.latex(expr, symbol_names=names))

    # The rules for symbols, numbers, sums, powers and relations.

    def _symbol(self, expr: sp.Symbol) -> TexPiece:
        return self.name(expr.name)

    def _element(self, expr: sp.Indexed) -> TexPiece:
        indices = list(map(self.script_tex, expr.indices))
        comma = "" if all(len(i) == 1 and i.isalpha() for i in indices) else ","
        return self.name(expr.base.name, comma.join(indices))

    def _known_element(self, expr: sample.listed) -> TexPiece:
        values, *indices = expr.args
        return TexPiece(f"{self.tex(values)}_{{{self.in_script.comma_list(indices)}}}")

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
            return TexPiece(
                "-" + self._number(-expr).at_least(Precedence.SLASH).tex, Precedence.SUM
            )
        if not expr.is_Rational:
            return self._constant(expr)
        if expr.q > 1 and not ordering.is_decimal(expr, least=10 if self.small else 5):
            return quotients.fraction(
                self, *(self._number(sp.Integer(n)) for n in (expr.p, expr.q))
            )
        text = as_decimal(expr) or str(Decimal(expr.p))
        # A number with many zeros is written with a power of ten.
        if not re.search(r"^0\.0{5}|0{7}$", text):
            return TexPiece(text)
        digits = text.replace(".", "").strip("0")
        power = TexPiece(f"10^{{{Decimal(text).adjusted()}}}", Precedence.FACTOR)
        scaled = f"{digits[0]}.{digits[1:]}".rstrip(".")
        return (
            power if digits == "1" else TexPiece(rf"{scaled} \times {power.tex}", Precedence.SLASH)
        )

    def _sum(self, expr: sp.Add) -> TexPiece:
        tex, terms = "", expr.args if self.as_written else ordering.terms(expr)
        if len(terms) == 1:
            return quotients.product(self, terms[0])
        for term in terms:
            negative, size = quotients.signed_term(self, term)
            sign = "-" if negative else "+"
            if tex:
                tex += f" {BEFORE_SIGN}{sign} "
            elif negative:
                tex = sign
            tex += size.at_least(Precedence.OPEN).tex
        return TexPiece(tex, Precedence.SUM)

    def _power(self, expr: sp.Pow) -> TexPiece:
        if quotients.is_reciprocal(self, expr):
            return quotients.product(self, expr)
        base = self.last_piece(expr.base)
        if expr.exp is sp.S.Half and self.fits(base.tex):
            return TexPiece(rf"\sqrt{{{base.tex}}}", Precedence.FACTOR)
        return TexPiece(
            base.at_least(Precedence.ATOM).tex + script("^", self.script_tex(expr.exp)),
            Precedence.FACTOR,
        )

    def _relation(self, expr: sp.Basic) -> TexPiece:
        tex = f"{self.tex(expr.lhs)} {BEFORE_SIGN}{self.sign(expr)} {self.tex(expr.rhs)}"
        return TexPiece(tex, Precedence.SUM)


# The first row that matches the class applies.
_RULES: list[tuple[Any, Callable[[Printer, Any], TexPiece]]] = [
    (NAMED, Printer._symbol),
    (sp.MatrixBase | sp.BlockMatrix, operators.matrix_entries),
    (sp.Transpose, operators.transpose),
    (sp.MatPow, operators.matrix_power),
    (sp.Identity, operators.identity),
    (sp.ZeroMatrix, lambda printer, expr: TexPiece("0")),
    (sp.OneMatrix, operators.ones),
    (sp.Trace | sp.Determinant, operators.trace_or_determinant),
    (tuple(operators.MATRIX_PRODUCT_SIGNS), operators.matrix_infix),
    (MatrixElement, operators.matrix_element),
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
    (AppliedUndef, applications.named_call),
    (sp.Sum | sp.Product, operators.sum_or_product),
    (Root, operators.root),
    (sp.Integral, operators.integral),
    (sp.Limit, operators.limit),
    (sp.Derivative, operators.derivative),
    (sp.Subs, operators.substitution),
    (sp.Piecewise, operators.cases),
    (sp.Tuple, lambda printer, expr: TexPiece(pieces.bracket(printer.comma_list(expr.args)))),
    (Relational | Statement, Printer._relation),
    (
        sp.And,
        lambda p, expr: TexPiece(r" \text{ and } ".join(p.conditions(expr.args)), Precedence.SUM),
    ),
    (sp.Or, lambda p, expr: TexPiece(r" \text{ or } ".join(map(p.tex, expr.args)), Precedence.SUM)),
    (sp.Not, lambda p, expr: TexPiece(rf"\text{{not }} ({p.tex(*expr.args)})", Precedence.SUM)),
    (sp.Basic, applications.function),
]


@cache
def _rule_for(kind: type[sp.Basic]) -> Callable[[Printer, Any], TexPiece]:
    """Return the rule for a class. Those of sympy.stats go by name, as it is slow to import."""
    ancestors = {each.__name__ for each in kind.__mro__}
    if ancestors & applications.MOMENTS.keys():
        return applications.moment
    if "RandomSymbol" in ancestors:
        return lambda printer, expr: printer.piece(expr.symbol)
    return next(rule for handled, rule in _RULES if issubclass(kind, handled))
