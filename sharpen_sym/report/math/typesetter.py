"""What every rule of the formula printer works with: the notation, and where the part stands."""

import math
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self, cast

import sympy as sp

from sharpen_sym.catalog.functions import row_of
from sharpen_sym.report.escaping import GREEK, MATH_CHARACTERS
from sharpen_sym.report.math import ordering, pieces
from sharpen_sym.report.math.lines import width
from sharpen_sym.report.math.names import name_latex, numbered, script
from sharpen_sym.report.math.pieces import Grip, TexPiece, given
from sharpen_sym.symbolic.definition import definition_of
from sharpen_sym.symbolic.nodes import SIGNS, Proportional

NAMED = (sp.Symbol, sp.MatrixSymbol)
_PLAIN_OPERATOR = re.compile(r"(\\(?:ln|sin|cos|tan))\(#1\)")


@dataclass(frozen=True)
class Typesetter(ABC):
    notation: Mapping[str, str] = field(default_factory=dict)
    as_written: bool = False  # nothing moves, as when a document is quoted
    room: float = math.inf  # a fraction or root wider than this is set so that it can be broken
    names: frozenset[str] = frozenset()  # in use, which nothing else may look like
    letters: frozenset[str] = frozenset()  # how those and the definitions are typeset, as "phi"
    unsigned: frozenset[str] = frozenset()  # the names that the domain allows to be negative
    explains: bool = False  # a legend goes with the formulas, so a function may go by its letter
    small: bool = False  # in a script, where fractions take a slash
    inner: bool = False  # in a fraction or an argument, where short ones do
    _known: dict[sp.Basic, TexPiece] = field(init=False, repr=False, compare=False)
    _variants: dict[object, "Typesetter"] = field(init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        vars(self).update(_known={}, _variants={})

    @abstractmethod
    def by_rule(self, expr: sp.Basic) -> TexPiece: ...

    def but(self, **changes: bool) -> Self:
        """For a part that stands elsewhere. Each variant keeps the pieces that it has made."""
        if changes.items() <= vars(self).items():
            return self
        if (found := self._variants.get(key := tuple(changes.items()))) is None:
            found = self._variants[key] = object.__new__(type(self))  # `replace` is slow
            vars(found).update(vars(self), **changes, _known={}, _variants={})
        return cast(Self, found)

    def knowing(self, exprs: Iterable[sp.Basic]) -> Self:
        nodes, level = set[sp.Basic](), set(exprs)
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
        """With the marks that `lines` breaks at."""
        return self.last(expr).tex

    def piece(self, expr: sp.Basic) -> TexPiece:
        if (found := self._known.get(expr)) is None:
            found = self._known[expr] = self.by_rule(expr)
        return found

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

    @property
    def in_script(self) -> Self:
        return self.but(small=True)

    @property
    def inside(self) -> Self:
        return self if self.as_written else self.but(inner=True)

    def fits(self, tex: str) -> bool:
        return self.room == math.inf or self.small or width(tex) <= self.room

    def last(self, expr: sp.Basic) -> TexPiece:
        r"""With nothing after it, `\ln x` needs no brackets."""
        row = row_of(type(expr))
        plain = row and len(expr.args) == 1 and _PLAIN_OPERATOR.fullmatch(row.latex or "")
        if plain:
            defined = definition_of(expr.args[0]) or isinstance(expr.args[0], sp.gamma)
            is_named = defined or expr.args[0].is_Atom or expr.args[0].is_Indexed
            argument = self.piece(expr.args[0]) if is_named else None
            if argument and argument.rank is Grip.ATOM and (defined or "(" not in argument.tex):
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

    def sign(self, relation: sp.Basic) -> str:
        tex = MATH_CHARACTERS.get(SIGNS[relation.func], SIGNS[relation.func])
        variables = relation.variables if isinstance(relation, Proportional) else ()
        return tex + (script("_", ",".join(map(self.scripted, variables))) if variables else "")

    def by_sympy(self, expr: sp.Basic) -> TexPiece:
        names = {symbol: self.tex(symbol) for symbol in expr.atoms(sp.Symbol)}
        return given(sp.latex(expr, symbol_names=names))
