"""The floats of a domain: which they are, and how to draw them."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np
import sympy as sp

from sharpen_sym.errors import InputError
from sharpen_sym.export.error.floats import (
    Columns,
    Floats,
    Mask,
    Values,
    joined,
    rows,
    size_of,
    values_at,
)
from sharpen_sym.export.ir import forms
from sharpen_sym.export.ir.graph import Op, argument, call, number, walk, where
from sharpen_sym.export.ir.lowering import lower
from sharpen_sym.symbolic import written
from sharpen_sym.symbolic.domain import Domain
from sharpen_sym.symbolic.printing import as_text

SIDES = {sp.Gt: 1, sp.Ge: 1, sp.Lt: -1, sp.Le: -1}
_STRICT = (sp.Gt, sp.Lt)


class GivenRanges:
    def __init__(self, domain: Domain, spans: Mapping[str, tuple[float, float]]) -> None:
        self._symbols = {}
        for name, (low, _) in spans.items():
            facts = {"real": True, "integer": name in domain.integers, "nonnegative": low >= 0}
            self._symbols[name] = sp.Symbol(name, **{key: True for key in facts if facts[key]})
        self._known = [
            (SIDES[c.func] * gap, c.func in _STRICT)
            for c in domain.conditions
            if c.func in SIDES and (gap := self._gap(c)) is not None
        ]

    def decide(self, condition: sp.Basic) -> bool | None:
        if isinstance(condition, sp.And | sp.Or):
            decisive = isinstance(condition, sp.Or)
            parts = set(map(self.decide, condition.args))
            return decisive if decisive in parts else None if None in parts else not decisive
        if not condition.is_Relational:
            return bool(condition) if condition in (sp.true, sp.false) else None
        if (gap := self._gap(condition)) is None:
            return None
        if condition.func in SIDES:
            gap, strict = SIDES[condition.func] * gap, condition.func in _STRICT
            return self._exceeds(gap, strict) or (
                False if self._exceeds(-gap, not strict) else None
            )
        apart = self._exceeds(gap, True) or self._exceeds(-gap, True)
        return apart == (condition.func is sp.Ne) if apart or gap == 0 else None

    def _gap(self, relation: sp.Basic) -> sp.Expr | None:
        """Left less right, if SymPy is quick and sure about it."""
        gap = written.subtract(*relation.args)
        for node in written.nodes(gap):
            low_power = node.is_Pow and node.exp.is_Integer and abs(node.exp) < 9
            if node.args and not (node.is_Add or node.is_Mul or low_power or node.func is sp.floor):
                return None
        ours = {s: self._symbols.get(s.name, s) for s in gap.free_symbols}
        return written.evaluated(written.substitute(gap, ours))

    def _exceeds(self, gap: sp.Expr, strict: bool) -> bool:
        """Whether the gap is above 0, or at least 0: by its signs, or as a known gap plus more."""
        if gap.is_Mul and all(self._exceeds(factor, strict) for factor in gap.args):
            return True
        if gap.is_Pow and self._exceeds(gap.base, True):
            return True
        return any(
            (rest := gap - known).is_extended_positive
            or (rest.is_nonnegative and strict <= is_strict)
            for known, is_strict in [(sp.S.Zero, False), *self._known]
        ) or (gap.is_Add and all(self._exceeds(term, strict) for term in gap.args))


LARGEST = float(np.finfo(float).max)

# How often a draw is: everyday, close to 1 in size, within 12 decades of 1, of any size, close to
# an end, close to 1, close to another argument, an end itself, 0 or 1, a small whole number or
# half of one, a large round number, or another argument itself.
ANYWHERE = (14, 15, 17, 21, 14, 3, 4, 2, 1, 4, 2, 3)
LIKELY = (18, 42, 18, 0, 7, 2, 3, 2, 1, 5, 1, 1)
AT_ENDS = (10, 25, 0, 0, 0, 0, 0, 45, 10, 10, 0, 0)
MODERATE = (5, 95, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0)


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
    def __init__(self, names: Sequence[str], domain: Domain, gaps: Sequence[Edge] = ()) -> None:
        """`gaps` are places inside the domain at which the formula has no value as written."""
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
        taken = {edge.test for edge in self.edges}
        self.edges += [edge for edge in gaps if edge.test not in taken]

    def span(self, name: str) -> tuple[float, float]:
        """The constant bounds of an argument."""
        low, high = self._bounds(name, {}, 1)
        return float(low[0]), float(high[0])

    @property
    def symbols(self) -> dict[str, sp.Symbol]:
        positive = [name for name in self.names if self.span(name)[0] >= 0]
        return {name: sp.Symbol(name, positive=True) for name in positive}

    @cached_property
    def check(self) -> Op:
        """0 inside the domain, and elsewhere the number of a need that fails."""
        numbered = reversed(list(enumerate(self.needs.values(), 1)))
        return reduce(lambda rest, need: where(need[1], rest, need[0]), numbered, number(0))

    def bearing(self, need: Op) -> tuple[int, ...]:
        used = {op.data for op in walk(need) if op.name == "argument"}
        return tuple(i for i, name in enumerate(self.names) if name in used)

    def decides(self, condition: sp.Basic) -> bool | None:
        """Whether the domain makes the condition true or false; None if that is not plain."""
        return self._facts.decide(condition)

    @cached_property
    def _facts(self) -> GivenRanges:
        return GivenRanges(self.domain, {name: self.span(name) for name in self.names})

    def whole(self, columns: Columns) -> dict[str, Floats]:
        integers = self.domain.integers
        return {name: np.rint(x) + 0.0 if name in integers else x for name, x in columns.items()}

    def contains(self, columns: Columns) -> Mask:
        return np.asarray(values_at(columns)(self.check) == 0)

    def inside(self, columns: Columns) -> dict[str, Floats]:
        return rows(columns := self.whole(columns), self.contains(columns))

    def placed(self, columns: Columns, edge: Edge) -> dict[str, Floats]:
        """The points, moved onto the edge."""
        return self.inside({**columns, edge.name: values_at(columns)(lower(edge.place)) + 0.0})

    def on_edge(self, values: Values, regular: Mask) -> Mask:
        """At an end of the domain, or on an edge inside it and not `regular` there."""
        masks = (values(e.test) & (~regular | bool(e.side)) for e in self.edges)
        return reduce(np.logical_or, masks, np.zeros(values.size, bool))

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
        return self.inside(self.moved(columns, each, rng))

    def moved(self, columns: Columns, each: int, rng: np.random.Generator) -> dict[str, Floats]:
        """Points around the given ones, from a few ulps to a few decades away, in their order."""
        size = size_of(columns) * each
        # A step that arguments share, up or down, keeps a tie or a product as it is.
        shared = rng.normal(size=size) * rng.choice([0, 0, 0.3, 3, 20], size)
        moved = {}
        for name, column in columns.items():
            own = rng.normal(size=size) * 10 ** (0.5 - 16 * rng.random(size) ** 2)
            step = np.where(shared == 0, own, shared) * rng.choice([0, 1, 1, -1], size)
            with np.errstate(all="ignore"):
                moved[name] = np.repeat(column, each) * np.exp(step)
        return self.whole(moved)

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
        others = np.array([*drawn.values()] or [np.ones(size)])
        other = others[rng.integers(len(others), size=size), np.arange(size)]
        column, left = np.full(size, np.nan), np.arange(size)
        for _ in range(8):
            x = _candidates(
                low[left], high[left], other[left], name in self.domain.integers, rng, shares
            )
            fits = (low[left] <= x) & (x <= high[left]) & (abs(x) <= LARGEST)
            column[left[fits]], left = x[fits], left[~fits]
        return column


def space_of(names: Iterable[str], domain: Domain) -> Space:
    """For these names alone. Conditions that mention others are dropped."""
    names = sorted(names)
    return Space(names, domain.without(*domain.names.difference(names)))


def _candidates(
    low: Floats,
    high: Floats,
    other: Floats,
    whole: bool,
    rng: np.random.Generator,
    shares: Sequence[int],
) -> Floats:
    """One value of a random kind for each pair of bounds, which it may still miss."""
    size = len(low)
    share, upward = rng.random(size), rng.random(size) < 0.5
    signs = np.where(low >= 0, 1, np.where(high <= 0, -1, rng.choice([-1, 1], size)))

    def decades(least: float, most: float) -> Floats:
        return np.asarray(signs * np.exp(math.log(10) * (least + (most - least) * share)))

    start = np.where(low > 50, low, np.maximum(low, np.minimum(-50, high - 100)))
    end, close = np.where(upward, low, high), np.where(upward, 1, -1) * abs(decades(-16, 0))
    width = np.where(rng.random(size) < 0.5, high - low, np.maximum(abs(end), 1))
    kinds = [
        start + share * np.minimum(high - start, 100),
        decades(-1.3, 0.7),
        decades(0 if whole else -12, 12),
        decades(0, 15.9) if whole else decades(-323.3, 308.25),
        end + width * close,
        1 + close,
        other * (1 + close),
        end,
        upward.astype(float),
        np.rint(decades(0, 1.8)) / (1 + upward),
        np.rint(decades(0, 1)) * 10.0 ** rng.integers(1, 16, size),
        other,
    ]
    x = np.choose(rng.choice(len(kinds), size, p=np.divide(shares, sum(shares))), kinds)
    return np.asarray(np.rint(x) if whole else x)


def _edges(condition: sp.Basic) -> list[Edge]:
    """The condition as a bound on each argument in which it is linear."""
    if condition.func not in (*SIDES, sp.Eq):
        return []
    gap = sp.expand_mul(forms.from_expression(written.subtract(*condition.args)))
    found = []
    for symbol in sorted(gap.free_symbols, key=str):
        rest, term = gap.as_independent(symbol, as_Add=True)
        if (slope := term / symbol).is_number and slope.is_real and rest.is_finite is not False:
            closed = condition.func not in (sp.Lt, sp.Gt)
            sides = [1, -1] if condition.func is sp.Eq else [SIDES[condition.func]]
            found += [
                Edge(symbol.name, -rest / slope, s * int(sp.sign(slope)), closed) for s in sides
            ]
    return found
