"""Points that ordinary sampling misses. Each hunt goes from cheap points to costly ones."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from itertools import combinations, permutations
from operator import add, mul

import sympy as sp
from flint import arb, ctx, fmpq

from sharpen_sym.checking.points.sampling import Sampler, Values
from sharpen_sym.numerics.evaluate import evaluate, holds_for, signs
from sharpen_sym.numerics.integrals import is_estimated
from sharpen_sym.numerics.values import NoValue, Point, ball

_COUNTS = (12, 21, 50, 101, 300, 1001, 3000, 10_001)
_VAST_COUNTS = [fmpq(10) ** k for k in (6, 12, 40)]
_LARGEST_SIMPLE, _LARGEST_SWEPT = 7, 64
_FARTHEST = 6  # in powers of ten
_ROUGH_BITS = 64
_SCALES = [fmpq(10) ** k for k in (1, -1, 3, -3, 6, -6, 40, -40)]


def _always(value: fmpq) -> Callable[[fmpq], fmpq]:
    return lambda drawn: value


def _moves(sampler: Sampler, base: Point, changes: Iterable[Values]) -> Iterator[Point]:
    return filter(None, (sampler.moved(base, change) for change in changes))


def _constants(sampler: Sampler) -> list[fmpq]:
    """The formula's own numbers and their reciprocals, but not those that any sample covers."""
    numbers = {fmpq(abs(n.p), n.q) for n in sampler.expr.atoms(sp.Rational)}
    unusual = sorted(c for c in numbers if max(c.p, c.q) > _LARGEST_SIMPLE)
    return [x for c in unusual for x in (c, 1 / c) if sampler.in_reach(x)]


def _near_constants(sampler: Sampler) -> list[fmpq]:
    return [x for c in _constants(sampler) for x in (c, c + 1, c - 1, 2 * c, -c)]


def _tied_data(sampler: Sampler, base: Point) -> Iterator[Point]:
    for value in sampler.element_values(base):
        yield from filter(None, [sampler.moved(base, {}, _always(value))])


def ties(sampler: Sampler, base: Point) -> Iterator[Point]:
    """Where variables, or all the data, are equal: most inequalities are tight there."""
    names, values = sampler.names, base.values
    if len(names) > 2:
        yield from _moves(
            sampler, base, (dict.fromkeys(names, x) for x in {*values.values(), fmpq(1)})
        )
    pairs = combinations(names, 2)
    yield from _moves(sampler, base, ({a: x, b: x} for a, b in pairs for x in [values[b]]))
    yield from _tied_data(sampler, base)


def corners(sampler: Sampler, base: Point) -> Iterator[Point]:
    """Two variables at once near the ends of their ranges, where a series or integral diverges."""
    if not is_estimated(sampler.expr):
        return
    for one, other in combinations(sampler.names, 2):
        for point in sampler.outermost(one, base):
            yield from sampler.outermost(other, point)


def constants(sampler: Sampler, base: Point) -> Iterator[Point]:
    scalars = [name for name in sampler.names if name not in sampler.lengths]
    return _moves(sampler, base, ({n: x} for x in _near_constants(sampler) for n in scalars))


def integers(sampler: Sampler, base: Point) -> Iterator[Point]:
    """Every small integer, since divisibility follows no trend."""
    names = [name for name in sampler.names if name in sampler.integers]
    values = (fmpq(sign * k) for k in range(4, _LARGEST_SWEPT + 1) for sign in (1, -1))
    return _moves(sampler, base, ({name: x} for x in values for name in names))


def counts(sampler: Sampler, base: Point) -> Iterator[Point]:
    """Ever longer sums, of varied data and of equal data."""
    names = [name for name in sampler.names if name in sampler.lengths]
    groups = [[name] for name in names] + [names] * (len(names) > 1)
    sizes = {*map(fmpq, _COUNTS), *(c + k for c in _constants(sampler) for k in (0, 2) if c.q == 1)}
    changes = (dict.fromkeys(g, size) for size in sorted(sizes, key=abs) for g in groups)
    for point in _moves(sampler, base, changes):
        yield point
        yield from list(_tied_data(sampler, point))[:1]


def outliers(sampler: Sampler, base: Point) -> Iterator[Point]:
    """Ever longer data that are all equal but for the first element."""
    lengths = [name for name in sampler.names if name in sampler.lengths]
    first = [name.replace("[]", "_1") for name in sampler.elements]
    for size in _COUNTS:
        for shared, own in permutations(sampler.element_values(base)[:2], 2):
            changes = dict.fromkeys(lengths, fmpq(size)) | dict.fromkeys(first, own)
            yield from filter(None, [sampler.moved(base, changes, _always(shared))])


def vast_counts(sampler: Sampler, base: Point) -> Iterator[Point]:
    """Sums that can only be bounded, which may be enough to refute an inequality."""
    is_bounded = isinstance(sampler.expr, sp.Lt | sp.Le | sp.Gt | sp.Ge)
    is_bounded &= not sampler.expr.has(sp.Indexed, sp.Product)
    names = [name for name in sampler.names if name in sampler.lengths and is_bounded]
    sizes = filter(sampler.in_reach, _VAST_COUNTS)
    return _moves(sampler, base, ({name: size} for size in sizes for name in names))


def closing_in(sampler: Sampler, base: Point) -> Iterator[Point]:
    """Beyond the usual extremes of a costly function, while an inequality's sides close in."""
    relation = sampler.expr
    if not isinstance(relation, sp.Lt | sp.Le | sp.Gt | sp.Ge) or is_estimated(relation):
        return
    sizes = [fmpq(10) ** k for k in range(sampler.largest - 1, _FARTHEST + 1)]
    for name in sorted(set(sampler.names) - sampler.lengths):
        for sign in (1, -1):
            points = _moves(sampler, base, ({name: sign * size} for size in sizes))
            yield from _failure_while_closing(relation, points)


def _failure_while_closing(relation: sp.Basic, points: Iterable[Point]) -> list[Point]:
    """The first point at which a rough look does not show the relation to hold."""
    before = arb.pos_inf()
    for point in points:
        with ctx.workprec(_ROUGH_BITS):
            try:
                left, right = (ball(evaluate(side, point)) for side in relation.args)
            except NoValue:
                return [point] if before.is_finite() else []
            if not holds_for(signs(left - right), relation):
                return [point]
            margin = abs(left - right) / (abs(left) + abs(right))
        if not margin < before / 2:
            break
        before = margin
    return []


def data(sampler: Sampler, base: Point) -> Iterator[Point]:
    """Data that is large, small, or gathered around a number of the formula."""
    recasts = [partial(mul, scale) for scale in _SCALES if sampler.in_reach(scale)]
    recasts += [partial(add, x) for x in _near_constants(sampler)]
    for recast in recasts if sampler.elements else ():
        yield from filter(None, [sampler.moved(base, {}, recast)])


ALL = (ties, corners, constants, data, counts, outliers, vast_counts, integers, closing_in)


_BITS, _SWEEPS, _MEMORY = 72, 100, 4
_FINEST = fmpq(1, 2**24)


@dataclass
class Descent:
    """A relative margin does not vanish by mere scaling; an absolute one can be had beside zero."""

    relation: sp.Basic
    sampler: Sampler
    sign: int  # of left minus right, where the relation holds
    relative: bool

    def run(self, start: Point) -> None:
        """Stop where the margin is negative, or falls no further."""
        self.best, self.lowest = start, arb.pos_inf()
        if not self._improves({}):
            return
        steps = {name: fmpq(max(abs(x).floor() // 2, 1)) for name, x in self._place().items()}
        trail = [self._place()] * _MEMORY
        for _ in range(_SWEEPS):
            for name in steps:
                steps[name] = self._step(name, steps[name])
            # Going on as the last sweeps went follows a valley that lies askew.
            for before in (trail[-_MEMORY], trail[-1]):
                while not self.lowest < 0 and self._improves(
                    {
                        n: 2 * x - before[n]
                        for n, x in self._place().items()
                        if x != before.get(n, x)
                    }
                ):
                    pass
            trail.append(self._place())
            if self.lowest < 0 or all(abs(step) < _FINEST for step in steps.values()):
                break

    def lowest_points(self) -> Iterator[Point]:
        """The best so far, and simple points beside it, at which the margin may be just zero."""
        yield self.best
        for largest in (10, 1000):
            rounded = {name: _rounded(x, largest) for name, x in self._place().items()}
            yield from filter(None, [self.sampler.moved(self.best, rounded)])

    def _place(self) -> Values:
        return self.best.values | (self.best.data.used if self.best.data else {})

    def _step(self, name: str, step: fmpq) -> fmpq:
        """Try a step either way, and return the next one to try."""
        for move in (step, -step) if name in self._place() and abs(step) >= _FINEST else ():
            if self._improves({name: self._place()[name] + move}):
                return 2 * move
        return step / 2 if name not in self.sampler.integers or abs(step) >= 2 else step

    def _improves(self, changes: Values) -> bool:
        if not all(map(self.sampler.in_reach, changes.values())):
            return False
        if (point := self.sampler.moved(self.best, changes)) is None:
            return False
        with ctx.workprec(_BITS):
            try:
                left, right = (ball(evaluate(side, point)) for side in self.relation.args)
            except NoValue:
                return False
            margin = self.sign * (left - right) / (abs(left) + abs(right) if self.relative else 1)
        if lower := bool(margin < self.lowest):
            self.best, self.lowest = point, margin
        return lower


def _rounded(x: fmpq, largest: int) -> fmpq:
    return fmpq(*Fraction(int(x.p), int(x.q)).limit_denominator(largest).as_integer_ratio())
