"""The floats of a domain: which they are, and how to draw them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np
import sympy as sp

from sharpen_sym.export import forms
from sharpen_sym.export.floats import (
    Columns,
    Floats,
    Mask,
    Values,
    joined,
    rows,
    size_of,
    values_at,
)
from sharpen_sym.export.graph import Op, argument, call, number, walk, where
from sharpen_sym.export.lowering import lower
from sharpen_sym.model import written
from sharpen_sym.model.domain import Domain
from sharpen_sym.model.errors import InputError
from sharpen_sym.model.printing import as_text

LARGEST = float(np.finfo(float).max)
_SIDES = {sp.Gt: 1, sp.Ge: 1, sp.Lt: -1, sp.Le: -1}

# How often a draw is: everyday, close to 1 in size, within 12 decades of 1, of any size, close to
# an end, close to 1, close to another argument, an end itself, or 0 or 1.
ANYWHERE = (17, 17, 18, 22, 16, 3, 4, 2, 1)
AT_ENDS = (10, 35, 0, 0, 0, 0, 0, 45, 10)


@dataclass(frozen=True)
class Edge:
    """Where an argument equals `place`. The domain lies above it (1), below (-1) or both (0)."""

    name: str
    place: sp.Expr  # a form, perhaps of other arguments
    side: int
    closed: bool = True

    @property
    def test(self) -> Op:
        return call("equal", argument(self.name), lower(self.place))


class Space:
    def __init__(self, names: Sequence[str], domain: Domain) -> None:
        self.names, self.domain = tuple(names), domain
        self.bounds = [edge for c in domain.conditions for edge in _edges(c)]
        self.needs = {as_text(c): lower(forms.from_expression(c)) for c in domain.conditions}
        marks = []
        for name in names:
            x, (low, high) = argument(name), self.span(name)
            if name in domain.integers:
                self.needs[f"{name} to be an integer"] = call("equal", call("floor", x), x)
            if math.inf in (-low, high):
                self.needs[f"{name} to be finite"] = abs(x) < math.inf
            marks += [Edge(name, sp.Integer(k), 0) for k in (0, 1) if low < k < high]
        # Formulas often have only a limit here.
        self.edges = [edge for edge in self.bounds if edge.closed] + marks

    def span(self, name: str) -> tuple[float, float]:
        """The constant bounds of an argument."""
        low, high = self._bounds(name, {}, 1)
        return float(low[0]), float(high[0])

    @property
    def symbols(self) -> dict[str, sp.Symbol]:
        positive = [name for name in self.names if self.span(name)[0] >= 0]
        return {name: sp.Symbol(name, positive=True) for name in positive}

    @property
    def check(self) -> Op:
        """0 inside the domain, and elsewhere the number of a need that fails."""
        numbered = reversed(list(enumerate(self.needs.values(), 1)))
        return reduce(lambda rest, need: where(need[1], rest, need[0]), numbered, number(0))

    def bearing(self, need: Op) -> tuple[int, ...]:
        used = {op.data for op in walk(need) if op.name == "argument"}
        return tuple(i for i, name in enumerate(self.names) if name in used)

    def inside(self, columns: Columns) -> dict[str, Floats]:
        whole = self.domain.integers
        columns = {name: np.rint(x) + 0.0 if name in whole else x for name, x in columns.items()}
        return rows(columns, values_at(columns)(self.check) == 0)

    def on_edge(self, values: Values) -> Mask:
        return reduce(
            np.logical_or, (values(e.test) for e in self.edges), np.zeros(values.size, bool)
        )

    def draw(
        self, count: int, rng: np.random.Generator, shares: Sequence[int] = ANYWHERE
    ) -> dict[str, Floats]:
        """Up to `count` points."""
        batches: list[dict[str, Floats]] = []
        while self.names and sum(map(size_of, batches)) < count and len(batches) < 200:
            columns: dict[str, Floats] = {}
            for name in rng.permutation(self.names).tolist():
                with np.errstate(all="ignore"):
                    columns[name] = self._column(name, columns, count // 2 + 50, rng, shares)
            batches.append(self.inside({name: columns[name] for name in self.names}))
        if not self.names:
            return {}
        found = joined(*batches)
        if shares is ANYWHERE and not size_of(found):
            raise InputError(f"no point was found with {', '.join(self.needs)}")
        return rows(found, rng.permutation(size_of(found))[:count])

    def near(self, columns: Columns, each: int, rng: np.random.Generator) -> dict[str, Floats]:
        """Points around the given ones, from a few ulps to a few decades away."""
        moved = {}
        for name, column in columns.items():
            x = np.repeat(column, each)
            step = rng.normal(size=x.size) * rng.choice([0, 1e-9, 1e-3, 0.03, 0.3, 1, 5], x.size)
            with np.errstate(all="ignore"):
                moved[name] = x * np.exp(step)
        return self.inside(moved)

    def _bounds(self, name: str, drawn: Columns, size: int) -> tuple[Floats, Floats]:
        values = Values(drawn, size)
        low, high = np.full(size, -np.inf), np.full(size, np.inf)
        for edge in self.bounds:
            if edge.name == name and written.names(edge.place) <= drawn.keys():
                place = values(lower(edge.place))
                low, high = (
                    (np.fmax(low, place), high) if edge.side > 0 else (low, np.fmin(high, place))
                )
        return low, high

    def _column(
        self, name: str, drawn: Columns, size: int, rng: np.random.Generator, shares: Sequence[int]
    ) -> Floats:
        low, high = self._bounds(name, drawn, size)
        others = [*drawn.values()] or [np.ones(size)]
        whole = name in self.domain.integers

        def decades(least: float, most: float) -> Floats:
            signs = np.where(low >= 0, 1, np.where(high <= 0, -1, rng.choice([-1, 1], size)))
            return np.asarray(signs * 10 ** rng.uniform(least, most, size))

        def close_to(centre: Floats | float) -> Floats:
            return np.asarray(centre * (1 + rng.choice([-1, 1], size) * abs(decades(-16, 0))))

        column = np.full(size, np.nan)
        for _ in range(8):
            start = np.where(low > 50, low, np.maximum(low, np.minimum(-50, high - 100)))
            upward = rng.random(size) < 0.5
            end = np.where(upward, low, high)
            width = np.where(rng.random(size) < 0.5, high - low, np.maximum(abs(end), 1))
            kinds = [
                start + rng.random(size) * np.minimum(high - start, 100),
                decades(-1.3, 0.7),
                decades(0 if whole else -12, 12),
                decades(0, 15.9) if whole else decades(-323.3, 308.25),
                end + np.where(upward, width, -width) * abs(decades(-16, 0)),
                close_to(1.0),
                close_to(others[rng.integers(len(others))]),
                end,
                rng.integers(2, size=size).astype(float),
            ]
            x = np.choose(rng.choice(len(kinds), size, p=np.divide(shares, sum(shares))), kinds)
            x = np.rint(x) if whole else x
            fits = (low <= x) & (x <= high) & (abs(x) <= LARGEST)
            column = np.where(np.isnan(column) & fits, x, column)
        return column


def _edges(condition: sp.Basic) -> list[Edge]:
    """The condition as a bound on each argument in which it is linear."""
    if condition.func not in (*_SIDES, sp.Eq):
        return []
    gap = sp.expand_mul(forms.from_expression(written.subtract(*condition.args)))
    found = []
    for symbol in sorted(gap.free_symbols, key=str):
        rest, term = gap.as_independent(symbol, as_Add=True)
        if (slope := term / symbol).is_number and slope.is_real and rest.is_finite is not False:
            closed = condition.func not in (sp.Lt, sp.Gt)
            sides = [1, -1] if condition.func is sp.Eq else [_SIDES[condition.func]]
            found += [
                Edge(symbol.name, -rest / slope, s * int(sp.sign(slope)), closed) for s in sides
            ]
    return found
