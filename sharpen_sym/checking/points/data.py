"""Indexed data at one point."""

import random
from collections.abc import Callable
from dataclasses import dataclass, field

from flint import fmpq

from sharpen_sym.precise.values import Unsettled
from sharpen_sym.precise.work import spend

Values = dict[str, fmpq]


@dataclass(eq=False)
class Data:
    """Each element is drawn when it is first used. A change that the domain forbids is not made."""

    draw: Callable[[random.Random], Values | None]  # one element of each array, named like "y[]"
    allows: Callable[[Values], bool]
    seed: int
    recast: Callable[[fmpq], fmpq] | None = None  # changes every element
    pinned: Values = field(default_factory=dict)  # sets some, named like "y_2"

    def __post_init__(self) -> None:
        self.rows: dict[tuple[int, ...], Values] = {}
        self.used: Values = {}

    def __call__(self, name: str, indices: tuple[int, ...]) -> fmpq:
        spend(8)
        subscript = "_" + ",".join(map(str, indices))
        if indices not in self.rows:
            self.rows[indices] = self._row(subscript, random.Random(f"{self.seed} {indices}"))
        self.used[name + subscript] = value = self.rows[indices][f"{name}[]"]
        return value

    def _row(self, subscript: str, rng: random.Random) -> Values:
        if (row := self.draw(rng)) is None:
            raise Unsettled("no data satisfies the assumptions")
        for name, drawn in row.items():
            if name.endswith("[]"):
                value = self.recast(drawn) if self.recast else drawn
                value = self.pinned.get(name.removesuffix("[]") + subscript, value)
                if value != drawn and self.allows(row | {name: value}):
                    row[name] = value
        return row
