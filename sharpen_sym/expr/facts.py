"""What a document has said, in the forms that a world can take in."""

from dataclasses import dataclass, field
from enum import StrEnum
from functools import lru_cache

from sharpen_sym.expr import terms as t
from sharpen_sym.expr.terms import Stem, Sym, Term
from sharpen_sym.syntax.source import Place


@dataclass(frozen=True, eq=False)
class Fact:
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
    """The law of a random variable. The right side is a `Pdf`."""


@dataclass(frozen=True, eq=False)
class HasMean(Defines):
    pass


@dataclass(frozen=True, eq=False)
class HasVariance(Defines):
    pass


@dataclass(frozen=True, eq=False)
class Equals(Fact):
    """The value of one term, just as it is written."""


@dataclass(frozen=True, eq=False)
class Restricts(Fact):
    """A condition. The left side is a `Indicator`."""

    is_of_one: bool = False  # It names one element of some data, as y_n > 0 does.
    is_plain: bool = True  # It has no call and no sum.
    indices: frozenset[Term] = frozenset()  # A world must meet it for all their values.


class Structure(StrEnum):
    GENERAL = "square"  # and said not to be symmetric
    SYMMETRIC = "symmetric"
    SKEW = "skew-symmetric"
    DEFINITE = "positive definite"
    ORTHOGONAL = "orthogonal"
    IDEMPOTENT = "idempotent"
    DIAGONAL = "diagonal"


class Rank(StrEnum):
    SCALAR = "scalar"
    VECTOR = "vector"
    MATRIX = "matrix"


@dataclass
class Declared:
    """The kinds of symbols, as the text gives them or earlier formulas have shown."""

    ranks: dict[Stem, Rank] = field(default_factory=dict)
    seen_as: dict[Stem, Rank] = field(default_factory=dict)
    sizes: dict[Stem, tuple[Term, Term]] = field(default_factory=dict)
    structures: dict[Stem, Structure] = field(default_factory=dict)
    random: set[Stem] = field(default_factory=set)
    real: set[Stem] = field(default_factory=set)
    whole: set[Stem] = field(default_factory=set)

    @property
    def arrays(self) -> frozenset[str]:
        """Their letters."""
        ranks = self.ranks | self.seen_as
        return frozenset(stem.letter for stem, rank in ranks.items() if rank is not Rank.SCALAR)


def named(term: Term) -> Term:
    return term.args[0] if isinstance(term, t.Customary) else term


@lru_cache(maxsize=10_000)
def head(term: Term) -> Stem | None:
    """The stem under which a definition of this term is filed."""
    term = named(term)
    if isinstance(term, t.Density):
        sides = (
            ",".join(
                repr(t.as_variable(slot.args[0]).stem) if isinstance(slot, t.Slot) else "?"
                for slot in slots.args
            )
            for slots in term.args[1:]
        )
        return term.args[0].stem._replace(above=term.args[0].stem.above + "|".join(sides))
    if isinstance(term, t.Call):
        return term.args[0].stem
    return term.stem if isinstance(term, Sym) else None


def indices(term: Term) -> tuple[Term, ...]:
    if isinstance(term, t.Density):
        variables = (
            slot.args[0]
            for slots in term.args[1:]
            for slot in slots.args
            if isinstance(slot, t.Slot)
        )
        return (*term.args[0].args, *(index for each in variables for index in each.args))
    return term.args[0].args if isinstance(term, t.Call) else term.args


def arguments(term: Term) -> tuple[Term, ...]:
    if isinstance(term, t.Density):
        return tuple(slot.args[-1] for slots in term.args[1:] for slot in slots.args)
    return term.args[1:] if isinstance(term, t.Call) else ()
