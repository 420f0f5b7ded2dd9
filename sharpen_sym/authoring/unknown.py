"""What a step gives if it could not be computed, so that the rest of the file can run."""

import sympy as sp

from sharpen_sym.model.claim import Place
from sharpen_sym.model.expressions.definition import unfold


class Unknown(sp.Symbol):  # type: ignore[misc]
    """A step that holds one is undecided."""

    __slots__ = ("place", "problem")
    place: Place
    problem: str

    def __new__(cls, place: Place, problem: str) -> "Unknown":
        unknown: Unknown = sp.Symbol.__xnew__(cls, "?")
        unknown.place, unknown.problem = place, problem
        return unknown

    def __getnewargs_ex__(self) -> tuple[tuple[Place, str], dict[str, bool]]:
        return (self.place, self.problem), {}

    def _hashable_content(self) -> tuple[str, ...]:
        return (self.name, str(self.place))


def first_unknown(*parts: sp.Basic) -> Unknown | None:
    found = (unknown for part in parts for unknown in unfold(part).atoms(Unknown))
    return min(found, key=lambda unknown: unknown.place, default=None)
