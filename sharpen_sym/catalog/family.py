"""One row of the table of distributions."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import sympy as sp

from sharpen_sym.catalog.row import integer
from sharpen_sym.symbolic import written
from sharpen_sym.symbolic.nodes import expression

X, P = sp.Dummy("x", real=True), sp.Dummy("p", real=True)


class Typeset(NamedTuple):
    """How a family is typeset, and explained in a legend."""

    symbol: str
    letters: str  # LaTeX for its parameters, with spaces between
    meaning: str  # "{}" stands for a word such as "density", and the parameters start at #2


class InR(NamedTuple):
    """The d, p and q functions that R has for a family."""

    stem: str  # such as "norm"
    parameters: str  # R's names for them, with spaces between
    shift: int = 0  # our variable is R's plus this
    has_ends: bool = False  # R gives the density's formula at the ends of the support, and not 0


@dataclass(frozen=True, eq=False)
class Family:
    """All that the product knows about one family of distributions.

    Its formulas are in the `parameters` and the placeholder `X`, or `P` for the quantile.
    """

    name: str
    parameters: tuple[sp.Symbol, ...]
    valid: tuple[sp.Basic, ...]  # conditions on the parameters
    support: tuple[sp.Expr, sp.Expr]
    density: sp.Expr  # inside the support; the mass function if `discrete`
    distribution: sp.Expr  # inside the support
    typeset: Typeset
    inverse: sp.Expr | None = None
    discrete: bool = False
    defaults: tuple[int, ...] = ()  # of the last parameters
    in_r: InR | None = None

    # For statements such as X ~ Gamma(a, b).
    aliases: str = ""  # in lower case, with spaces between
    cue: str = ""  # a pattern that a document's prose must hold, if its name may mean another law
    moment: Callable[[int], sp.Expr] | None = None  # E[X^k], where that exists
    tail_index: sp.Expr | None = None  # the moments of this order and above do not exist
    power_at_zero: sp.Expr | None = None  # the mass below a small x goes as x to this power
    bulk: tuple[sp.Expr, sp.Expr] | None = None  # a centre and a spread, if the moments give none
    generating: str = ""  # LaTeX for where E[exp(tX)] exists; {0} and {1} are the parameters

    as_written: bool = False  # leave the formulas unevaluated, so that Γ(10^9) costs nothing

    def completed(self, values: tuple[Any, ...]) -> tuple[Any, ...]:
        """With the defaults of the parameters that were left out."""
        missing = len(self.parameters) - len(values)
        if not 0 <= missing <= len(self.defaults):
            listed = ", ".join(parameter.name for parameter in self.parameters)
            raise TypeError(f"the {self.name} distribution has the parameters {listed}")
        return values + self.defaults[len(self.defaults) - missing :]

    def at(self, formula: sp.Basic, x: Any, *values: Any) -> sp.Basic:
        """`formula`, one of this family's, with its placeholders filled in."""
        given = [expression(value) for value in (x, x, *self.completed(values))]
        filled = dict(zip((X, P, *self.parameters), given, strict=True))
        return written.substitute(formula, filled) if self.as_written else formula.xreplace(filled)

    def pdf(self, x: Any, *values: Any, with_ends: bool = False) -> sp.Expr:
        low, high = self.support
        is_closed = self.discrete or with_ends
        inside = (low <= X) & (high >= X) if is_closed else (low < X) & (high > X)
        if self.discrete and not expression(x).is_Integer:
            inside &= integer(X)
        return self.at(sp.Piecewise((self.density, inside), (0, True)), x, *values)

    def cdf(self, x: Any, *values: Any) -> sp.Expr:
        low, high = self.support
        below = low > X if self.discrete else low >= X
        cases = sp.Piecewise((0, below), (self.distribution, high > X), (1, True))
        return self.at(cases, x, *values)

    def quantile(self, p: Any, *values: Any) -> sp.Expr:
        if self.inverse is None:
            raise TypeError(f"the {self.name} distribution has no closed-form quantile")
        return self.at(self.inverse, p, *values)
