"""Indexed data at one point."""

import random
from collections.abc import Callable
from dataclasses import dataclass, field

from flint import fmpq

from sharpen_sym.precise.values import Unsettled
from sharpen_sym.precise.work import spend

Values = dict[str, fmpq]
INDEX = "[]"  # the name of an element's own index, which a condition such as x_i >= i needs


@dataclass(eq=False)
class Data:
    """Each element is drawn when it is first used. A change that the domain forbids is not made."""

    # Adds to the values an element of each array that they lack, named like "y[]".
    draw: Callable[[Values, random.Random], Values | None]
    allows: Callable[[Values], bool]
    seed: int
    given: dict[tuple[int, ...], Values]  # by their indices, elements that are not to be drawn
    recast: Callable[[fmpq], fmpq] | None = None  # changes every element
    pinned: Values = field(default_factory=dict)  # sets some, named like "y_2"

    def __post_init__(self) -> None:
        self.rows: dict[tuple[int, ...], Values] = {}
        self.used: Values = {}

    def __call__(self, name: str, indices: tuple[int, ...]) -> fmpq:
        spend(8)
        subscript = "_" + ",".join(map(str, indices))
        if indices not in self.rows:
            self.rows[indices] = self._row(indices, subscript)
        self.used[name + subscript] = value = self.rows[indices][f"{name}[]"]
        return value

    def _row(self, indices: tuple[int, ...], subscript: str) -> Values:
        known = self.given.get(indices, {}) | {INDEX: fmpq(indices[0])}
        if (row := self.draw(known, random.Random(f"{self.seed} {indices}"))) is None:
            raise Unsettled("no data satisfies the assumptions")
        for name, drawn in row.items():
            if name.endswith("[]") and name not in known:
                value = self.recast(drawn) if self.recast else drawn
                value = self.pinned.get(name.removesuffix("[]") + subscript, value)
                if value != drawn and self.allows(row | {name: value}):
                    row[name] = value
        return row
