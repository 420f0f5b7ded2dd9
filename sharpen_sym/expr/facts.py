"""What a document has said: definitions, distributions, conditions and kinds of symbols."""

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
    """Two terms that the text relates. The subclass says how."""

    left: Term
    right: Term
    place: Place | None = None
    words: str = ""  # as a report lists it


@dataclass(frozen=True, eq=False)
class Defines(Fact):
    """A symbol, function or density, for all values of its arguments and of `indices`."""

    indices: frozenset[Term] = frozenset()


@dataclass(frozen=True, eq=False)
class Follows(Defines):
    """The distribution of a random variable."""

    @property
    def pdf(self) -> t.Pdf:
        return cast(t.Pdf, self.right)


@dataclass(frozen=True, eq=False)
class HasMean(Defines):
    """The mean of a random variable."""


@dataclass(frozen=True, eq=False)
class HasVariance(Defines):
    """The variance of a random variable, or the covariance matrix of a random vector."""


@dataclass(frozen=True, eq=False)
class Equals(Fact):
    """The value of one term, just as it is written."""


@dataclass(frozen=True, eq=False)
class Restricts(Fact):
    """A condition. The left side is an `Indicator`."""

    is_of_one: bool = False  # It names one element of some data, as y_n > 0 does.
    is_plain: bool = True  # It has no call and no sum.
    indices: frozenset[Term] = frozenset()  # A world must meet it for all their values.


class Rank(StrEnum):
    SCALAR = "scalar"
    VECTOR = "vector"
    MATRIX = "matrix"


@dataclass
class Declared:
    """The kinds of symbols, as the text gives them or earlier formulas have shown."""

    ranks: dict[Stem, Rank] = field(default_factory=dict)
    seen_as: dict[Stem, Rank] = field(default_factory=dict)  # as earlier formulas used them
    sizes: dict[Stem, tuple[Term, Term]] = field(default_factory=dict)
    structures: dict[Stem, Trait] = field(default_factory=dict)
    random: set[Stem] = field(default_factory=set)
    real: set[Stem] = field(default_factory=set)
    whole: set[Stem] = field(default_factory=set)

    @property
    def arrays(self) -> frozenset[str]:
        """The letters of the vectors and matrices."""
        ranks = self.ranks | self.seen_as
        return frozenset(stem.letter for stem, rank in ranks.items() if rank is not Rank.SCALAR)


def named(term: Term) -> Term:
    """The term as the author wrote it: for x̄, the symbol and not the sum that it stands for."""
    return term.notation if isinstance(term, t.Customary) else term


@lru_cache(maxsize=10_000)
def head(term: Term) -> Stem | None:
    """The stem under which a definition of this term is filed."""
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
    """The indices of a symbol, of a called function, or of a density and its variables."""
    if isinstance(term, t.Density):
        found = term.distribution.args
        for slot in (*term.outcome.args, *term.given.args):
            if isinstance(slot, t.Slot):
                found += slot.variable.args
        return found
    return term.function.args if isinstance(term, t.Call) else term.args


def arguments(term: Term) -> tuple[Term, ...]:
    """The values at which a function or a density is taken. Other terms have none."""
    if isinstance(term, t.Density):
        return tuple(last_arg(slot) for slot in (*term.outcome.args, *term.given.args))
    return term.arguments if isinstance(term, t.Call) else ()


def last_arg(term: Term) -> Term:
    """Such as the value of a `Slot`, the body of a `Mean`, or the last factor of a product."""
    return term.args[-1]
