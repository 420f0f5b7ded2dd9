"""The domain of a claim: the conditions under which it is meant to hold."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

import sympy as sp

from sharpen_sym.symbolic import written


class ForAll(NamedTuple):
    """A condition that relates different elements of data, such as `y[i] <= y[i + 1]`."""

    indices: tuple[str, ...]
    condition: sp.Basic


@dataclass(frozen=True)
class Domain:
    """Conditions on real symbols, matched by name.

    A condition on `y_i` (a symbol of that name, or the element `y[i]`) covers every element
    of the indexed data `y`.
    """

    conditions: tuple[sp.Basic, ...] = ()
    integers: frozenset[str] = frozenset()
    where_defined: bool = False  # points where either side has no value are left out
    reals: frozenset[str] = frozenset()  # said to be real; a paper's others may be positive
    objects: tuple[str | sp.Basic, ...] = ()  # what is assumed of matrices and random variables
    between_elements: tuple[ForAll, ...] = ()  # no proof uses these, but a witness must meet them

    def __and__(self, other: "Domain") -> "Domain":
        return Domain(
            tuple(dict.fromkeys(self.conditions + other.conditions)),
            self.integers | other.integers,
            self.where_defined or other.where_defined,
            self.reals | other.reals,
            tuple(dict.fromkeys(self.objects + other.objects)),
            tuple(dict.fromkeys(self.between_elements + other.between_elements)),
        )

    def given(self, *conditions: sp.Basic) -> "Domain":
        """Return the domain with these conditions added."""
        parts = (
            part
            for condition in conditions
            for part in (condition.args if isinstance(condition, sp.And) else [condition])
        )
        return self & Domain(tuple(part for part in parts if part is not sp.true))

    def about(self, names: Iterable[str]) -> "Domain":
        """The part that bears on these symbols, directly or through other symbols."""
        reached, count = set(names), -1
        while count < len(reached):
            count = len(reached)
            for condition in self.conditions:
                if written.names(condition) & reached:
                    reached |= written.names(condition)
        kept = tuple(c for c in self.conditions if written.names(c) <= reached)
        return replace(self, conditions=kept, integers=self.integers & reached)

    def without(self, *names: str) -> "Domain":
        """The conditions that mention none of these symbols."""
        kept = tuple(c for c in self.conditions if written.names(c).isdisjoint(names))
        return replace(self, conditions=kept, integers=self.integers.difference(names))

    @property
    def names(self) -> frozenset[str]:
        return self.integers.union(*map(written.names, self.conditions))


# SymPy's assumptions, strongest first, and the relation to 0 that each means.
_SIGNS = {
    "positive": sp.Gt,
    "negative": sp.Lt,
    "nonnegative": sp.Ge,
    "nonpositive": sp.Le,
    "nonzero": sp.Ne,
}


def declared_by(expr: sp.Basic) -> Domain:
    """What the symbols' own SymPy assumptions say, as in `Symbol("n", integer=True)`."""
    symbols = {
        s.name: s for s in expr.atoms(sp.Symbol) if s.name in written.names(expr) and s.is_real
    }
    symbols |= {f"{base.name}_i": base for base in expr.atoms(sp.IndexedBase)}
    conditions = []
    for name, symbol in sorted(symbols.items()):
        holding = [head for sign, head in _SIGNS.items() if getattr(symbol, f"is_{sign}")]
        if holding:
            conditions.append(holding[0](sp.Symbol(name), 0, evaluate=False))
    integers = frozenset(name for name, symbol in symbols.items() if symbol.is_integer)
    return Domain(tuple(conditions), integers)
