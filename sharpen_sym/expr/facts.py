"""Record what a document has said: definitions, distributions, conditions and kinds of symbols.

For example, "X ~ N(0, 1)" becomes a `Follows` whose left side is X and whose right side is the
normal density. `Declared` records which symbols are matrices, random, integers and so on.

To record a new kind of statement, add a subclass of `Fact` and create it in `papers/context/`.
"""

from dataclasses import dataclass, field
from enum import StrEnum
from functools import lru_cache
from typing import cast

from sharpen_sym.catalog.traits import Trait
from sharpen_sym.expr import terms as t
from sharpen_sym.expr.terms import Stem, Sym, Term
from sharpen_sym.syntax.source import Place


@dataclass(frozen=True, eq=False)
class Fact:
    """Relates two terms of the text. The subclass says how."""

    left: Term
    right: Term
    place: Place | None = None
    words: str = ""  # as a report lists it


@dataclass(frozen=True, eq=False)
class Defines(Fact):
    """Defines a symbol, function or density, for all values of its arguments and of `indices`."""

    indices: frozenset[Term] = frozenset()


@dataclass(frozen=True, eq=False)
class Follows(Defines):
    """Gives the distribution of a random variable."""

    @property
    def pdf(self) -> t.Pdf:
        return cast(t.Pdf, self.right)


@dataclass(frozen=True, eq=False)
class HasMean(Defines):
    """Gives the mean of a random variable."""


@dataclass(frozen=True, eq=False)
class HasVariance(Defines):
    """Gives the variance of a random variable, or the covariance matrix of a random vector."""


@dataclass(frozen=True, eq=False)
class Equals(Fact):
    """Gives the value of one term, just as it is written."""


@dataclass(frozen=True, eq=False)
class Restricts(Fact):
    """States a condition. The left side is an `Indicator`."""

    is_of_one: bool = False  # It names one element of some data, as y_n > 0 does.
    is_plain: bool = True  # It has no call and no sum.
    indices: frozenset[Term] = frozenset()  # It must hold for all their values.


class Rank(StrEnum):
    SCALAR = "scalar"
    VECTOR = "vector"
    MATRIX = "matrix"


@dataclass
class Declared:
    """Holds the kinds of symbols, as the text gives them or earlier formulas have shown."""

    ranks: dict[Stem, Rank] = field(default_factory=dict)
    seen_as: dict[Stem, Rank] = field(default_factory=dict)  # as earlier formulas used them
    sizes: dict[Stem, tuple[Term, Term]] = field(default_factory=dict)
    structures: dict[Stem, Trait] = field(default_factory=dict)
    random: set[Stem] = field(default_factory=set)
    real: set[Stem] = field(default_factory=set)
    whole: set[Stem] = field(default_factory=set)

    @property
    def arrays(self) -> frozenset[str]:
        """Return the letters of the vectors and matrices."""
        ranks = self.ranks | self.seen_as
        return frozenset(stem.letter for stem, rank in ranks.items() if rank is not Rank.SCALAR)


def named(term: Term) -> Term:
    """Return the term as the author wrote it: for x̄, the symbol and not the sum it stands for."""
    return term.notation if isinstance(term, t.Customary) else term


@lru_cache(maxsize=10_000)
def head(term: Term) -> Stem | None:
    """Return the stem under which a definition of this term is filed."""
    term = named(term)
    if isinstance(term, t.Density):  # p(x | y) and p(y | x) have different definitions.
        stem = term.distribution.stem
        variables = f"{_variable_names(term.outcome)}|{_variable_names(term.given)}"
        return stem._replace(above=stem.above + variables)
    if isinstance(term, t.Call):
        return term.function.stem
    return term.stem if isinstance(term, Sym) else None


def _variable_names(slots: Term) -> str:
    return ",".join(
        repr(t.as_variable(slot.variable).stem) if isinstance(slot, t.Slot) else "?"
        for slot in slots.args
    )


def indices(term: Term) -> tuple[Term, ...]:
    """Return the indices of a symbol, of a called function, or of a density and its variables."""
    if isinstance(term, t.Density):
        found = term.distribution.args
        for slot in (*term.outcome.args, *term.given.args):
            if isinstance(slot, t.Slot):
                found += slot.variable.args
        return found
    return term.function.args if isinstance(term, t.Call) else term.args


def arguments(term: Term) -> tuple[Term, ...]:
    """Return the values at which a function or a density is taken. Other terms have none."""
    if isinstance(term, t.Density):
        return tuple(last_arg(slot) for slot in (*term.outcome.args, *term.given.args))
    return term.arguments if isinstance(term, t.Call) else ()


def last_arg(term: Term) -> Term:
    """Return the last arg, such as the value of a `Slot` or the body of a `Mean`."""
    return term.args[-1]
