"""The floats of a domain: test whether a point is inside, and draw points at random.

A `Space` holds the arguments' names and their domain. An `Edge` is a place where a formula often
has only a limit: an end of the domain, 0 or 1, or a singularity inside. A `Mixture` says how often
each kind of value is drawn. To add a kind, give it a field there and an entry in `_candidates`.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import NamedTuple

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

LARGEST = float(np.finfo(float).max)
_SIDES = {sp.Gt: 1, sp.Ge: 1, sp.Lt: -1, sp.Le: -1}
_STRICT = (sp.Gt, sp.Lt)


class _ConditionDecider:
    """Decides whether a domain implies a condition or its opposite, by cheap tests of sign."""

    def __init__(self, domain: Domain, spans: Mapping[str, tuple[float, float]]) -> None:
        self._symbols = {}
        for name, (low, _) in spans.items():
            facts = {"real": True, "integer": name in domain.integers, "nonnegative": low >= 0}
            self._symbols[name] = sp.Symbol(name, **{key: True for key in facts if facts[key]})
        # Each inequality of the domain as a gap that is at least 0, and whether it is above 0.
        self._known = [
            (_SIDES[c.func] * gap, c.func in _STRICT)
            for c in domain.conditions
            if c.func in _SIDES and (gap := self._gap(c)) is not None
        ]

    def decide(self, condition: sp.Basic) -> bool | None:
        if isinstance(condition, sp.And | sp.Or):
            decisive = isinstance(condition, sp.Or)
            parts = set(map(self.decide, condition.args))
            if decisive in parts:
                return decisive
            return None if None in parts else not decisive
        if not condition.is_Relational:
            return bool(condition) if condition in (sp.true, sp.false) else None
        if (gap := self._gap(condition)) is None:
            return None
        if condition.func in _SIDES:
            gap, strict = _SIDES[condition.func] * gap, condition.func in _STRICT
            if self._exceeds(gap, strict):
                return True
            return False if self._exceeds(-gap, not strict) else None
        if self._exceeds(gap, True) or self._exceeds(-gap, True):
            return condition.func is sp.Ne
        return condition.func is not sp.Ne if gap == 0 else None

    def _gap(self, relation: sp.Basic) -> sp.Expr | None:
        """Return the left side less the right, or None unless SymPy is quick and sure about it."""
        gap = written.subtract(*relation.args)
        for node in written.nodes(gap):
            low_power = node.is_Pow and node.exp.is_Integer and abs(node.exp) < 9
            if node.args and not (node.is_Add or node.is_Mul or low_power or node.func is sp.floor):
                return None
        ours = {s: self._symbols.get(s.name, s) for s in gap.free_symbols}
        return written.evaluated(written.substitute(gap, ours))

    def _exceeds(self, gap: sp.Expr, strict: bool) -> bool:
        """Whether the gap is surely above 0 (if `strict`) or at least 0.

        That follows from its signs, or because it is a known gap plus more.
        """
        if gap.is_Mul and all(self._exceeds(factor, strict) for factor in gap.args):
            return True
        if gap.is_Pow and self._exceeds(gap.base, True):
            return True
        for known, known_is_strict in [(sp.S.Zero, False), *self._known]:
            rest = gap - known
            if rest.is_extended_positive:
                return True
            if rest.is_nonnegative and (known_is_strict or not strict):
                return True
        return gap.is_Add and all(self._exceeds(term, strict) for term in gap.args)


class Mixture(NamedTuple):
    """How often each kind of value is drawn, in per cent."""

    everyday: int = 0  # uniform on a range of up to 100
    order_one: int = 0  # from 0.05 to 5 in size
    wide: int = 0  # within 12 decades of 1
    any_size: int = 0
    near_end: int = 0
    near_one: int = 0
    near_other: int = 0  # close to another argument
    end: int = 0
    zero_or_one: int = 0
    small_round: int = 0  # a small whole number, or half of one
    large_round: int = 0
    other: int = 0  # equal to another argument


ANYWHERE = Mixture(14, 15, 17, 21, 14, 3, 4, 2, 1, 4, 2, 3)
LIKELY = Mixture(18, 42, 18, 0, 7, 2, 3, 2, 1, 5, 1, 1)
AT_ENDS = Mixture(everyday=10, order_one=25, end=45, zero_or_one=10, small_round=10)
MODERATE = Mixture(everyday=5, order_one=95)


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
    """The points of a domain, as floats.

    `needs` has a test for each condition, by its text. `bounds` has the conditions that bound one
    argument. `gaps` are places inside the domain at which the formula has no value as written.
    """

    def __init__(self, names: Sequence[str], domain: Domain, gaps: Sequence[Edge] = ()) -> None:
        self.names, self.domain = tuple(names), domain
        self.bounds = [edge for c in domain.conditions for edge in _as_bounds(c)]
        self.needs = {as_text(c): lower(forms.from_expression(c)) for c in domain.conditions}
        zero_and_one = []
        for name in names:
            x, (low, high) = argument(name), self.span(name)
            if name in domain.integers:
                self.needs[f"{name} to be an integer"] = call("equal", call("floor", x), x)
            if math.inf in (-low, high):
                self.needs[f"{name} to be finite"] = abs(x) < math.inf
            zero_and_one += [Edge(name, sp.Integer(k), 0) for k in (0, 1) if low < k < high]
        # Formulas often have only a limit here.
        self.edges = [edge for edge in self.bounds if edge.closed] + zero_and_one
        taken = {edge.test for edge in self.edges}
        self.edges += [edge for edge in gaps if edge.test not in taken]

    def span(self, name: str) -> tuple[float, float]:
        """Return the constant bounds of an argument."""
        low, high = self._bounds(name, {}, 1)
        return float(low[0]), float(high[0])

    @property
    def symbols(self) -> dict[str, sp.Symbol]:
        """The arguments that are never negative, as positive symbols."""
        positive = [name for name in self.names if self.span(name)[0] >= 0]
        return {name: sp.Symbol(name, positive=True) for name in positive}

    @cached_property
    def check(self) -> Op:
        """A program that is 0 inside the domain, and elsewhere the number of a need that fails."""
        program = number(0)
        for i, need in reversed(list(enumerate(self.needs.values(), 1))):
            program = where(need, program, i)
        return program

    def bearing(self, need: Op) -> tuple[int, ...]:
        """Return the indices of the arguments that a test uses."""
        used = {op.data for op in walk(need) if op.name == "argument"}
        return tuple(i for i, name in enumerate(self.names) if name in used)

    def decides(self, condition: sp.Basic) -> bool | None:
        """Whether the domain makes the condition true or false; None if that is not plain."""
        return self._decider.decide(condition)

    @cached_property
    def _decider(self) -> _ConditionDecider:
        return _ConditionDecider(self.domain, {name: self.span(name) for name in self.names})

    def whole(self, columns: Columns) -> dict[str, Floats]:
        """Round the arguments that are integers."""
        integers = self.domain.integers
        return {name: np.rint(x) + 0.0 if name in integers else x for name, x in columns.items()}

    def contains(self, columns: Columns) -> Mask:
        return np.asarray(values_at(columns)(self.check) == 0)

    def inside(self, columns: Columns) -> dict[str, Floats]:
        """Round the arguments that are integers, and keep the points that are in the domain."""
        columns = self.whole(columns)
        return rows(columns, self.contains(columns))

    def placed(self, columns: Columns, edge: Edge) -> dict[str, Floats]:
        """Move the points onto the edge, and keep those that are in the domain."""
        return self.inside({**columns, edge.name: values_at(columns)(lower(edge.place)) + 0.0})

    def on_edge(self, values: Values, regular: Mask) -> Mask:
        """Mark the points at an end of the domain, or on an inner edge and not `regular`."""
        masks = (values(e.test) & (~regular | bool(e.side)) for e in self.edges)
        return reduce(np.logical_or, masks, np.zeros(values.size, bool))

    def draw(
        self, count: int, rng: np.random.Generator, shares: Sequence[int] = ANYWHERE
    ) -> dict[str, Floats]:
        """Draw up to `count` points. `shares` is a `Mixture`."""
        if not self.names:
            return {}
        batches: list[dict[str, Floats]] = []
        while sum(map(size_of, batches)) < count and len(batches) < 200:
            columns: dict[str, Floats] = {}
            for name in rng.permutation(self.names).tolist():
                with np.errstate(all="ignore"):
                    columns[name] = self._column(name, columns, count // 2 + 50, rng, shares)
            batches.append(self.inside({name: columns[name] for name in self.names}))
        found = joined(*batches)
        if shares is ANYWHERE and not size_of(found):
            raise InputError(f"no point was found with {', '.join(self.needs)}")
        return rows(found, rng.permutation(size_of(found))[:count])

    def near(self, columns: Columns, each: int, rng: np.random.Generator) -> dict[str, Floats]:
        """Draw points as `moved` does, and keep those that are in the domain."""
        return self.inside(self.moved(columns, each, rng))

    def moved(self, columns: Columns, each: int, rng: np.random.Generator) -> dict[str, Floats]:
        """Draw `each` points around each given one, in order, from ulps to decades away."""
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
        """Return an argument's bounds at each point, given the arguments drawn so far."""
        values = Values(drawn, size)
        low, high = np.full(size, -np.inf), np.full(size, np.inf)
        for edge in self.bounds:
            if edge.name == name and written.names(edge.place) <= drawn.keys():
                place = values(lower(edge.place))
                if edge.side > 0:
                    low = np.fmax(low, place)
                else:
                    high = np.fmin(high, place)
        return low, high

    def _column(
        self, name: str, drawn: Columns, size: int, rng: np.random.Generator, shares: Sequence[int]
    ) -> Floats:
        """Draw one argument within its bounds. It is NaN where eight tries fail."""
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
    """Return the space of these names alone. Conditions that mention others are dropped."""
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
    """Draw one value of a random kind for each pair of bounds, which it may still miss."""
    size = len(low)
    share, upward = rng.random(size), rng.random(size) < 0.5
    signs = np.where(low >= 0, 1, np.where(high <= 0, -1, rng.choice([-1, 1], size)))

    def decades(least: float, most: float) -> Floats:
        return np.asarray(signs * np.exp(math.log(10) * (least + (most - least) * share)))

    start = np.where(low > 50, low, np.maximum(low, np.minimum(-50, high - 100)))
    end, close = np.where(upward, low, high), np.where(upward, 1, -1) * abs(decades(-16, 0))
    width = np.where(rng.random(size) < 0.5, high - low, np.maximum(abs(end), 1))
    kinds = {
        "everyday": start + share * np.minimum(high - start, 100),
        "order_one": decades(-1.3, 0.7),
        "wide": decades(0 if whole else -12, 12),
        "any_size": decades(0, 15.9) if whole else decades(-323.3, 308.25),
        "near_end": end + width * close,
        "near_one": 1 + close,
        "near_other": other * (1 + close),
        "end": end,
        "zero_or_one": upward.astype(float),
        "small_round": np.rint(decades(0, 1.8)) / np.where(upward, 2, 1),
        "large_round": np.rint(decades(0, 1)) * 10.0 ** rng.integers(1, 16, size),
        "other": other,
    }
    chosen = rng.choice(len(kinds), size, p=np.divide(shares, sum(shares)))
    x = np.choose(chosen, [kinds[name] for name in Mixture._fields])
    return np.asarray(np.rint(x) if whole else x)


def _as_bounds(condition: sp.Basic) -> list[Edge]:
    """Write the condition as a bound on each argument in which it is linear."""
    if condition.func not in (*_SIDES, sp.Eq):
        return []
    gap = sp.expand_mul(forms.from_expression(written.subtract(*condition.args)))
    found = []
    for symbol in sorted(gap.free_symbols, key=str):
        rest, term = gap.as_independent(symbol, as_Add=True)
        coefficient = term / symbol
        if coefficient.is_number and coefficient.is_real and rest.is_finite is not False:
            closed = condition.func not in (sp.Lt, sp.Gt)
            sides = [1, -1] if condition.func is sp.Eq else [_SIDES[condition.func]]
            found += [
                Edge(symbol.name, -rest / coefficient, s * int(sp.sign(coefficient)), closed)
                for s in sides
            ]
    return found
