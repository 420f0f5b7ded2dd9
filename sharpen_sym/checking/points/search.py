"""Search for counterexamples at points that ordinary sampling misses.

A search takes a sampler and a base point, and yields variations of that point, the cheap ones
first. To add one, write such a function and list it in `SEARCHES`. `Descent` instead minimises the
margin of an inequality, which is by how much it holds.

The last part has checks that need no failing point: `find_crossing` and `integer_crossings` look
for where the sides of ≠ meet, and `check_infinite_count` runs finite sums to infinity.

A point gives exact values to the scalars, and to the *data*: arrays such as y, which the sampler
names "y[]". A *count*, or length, is a variable in the bounds of a sum, such as n in y_1 + ... +
y_n. `sampler.expr` is the relation that is tested.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from itertools import combinations, permutations, product
from operator import add, mul

import sympy as sp
from flint import arb, ctx, fmpq

from sharpen_sym.checking.comparison import (
    Comparison,
    Outcome,
    compare_by_first_method,
    disputed,
    effort_for,
    side_value,
)
from sharpen_sym.checking.points.sampling import Sampler, Values
from sharpen_sym.numerics.breakpoints import kinks
from sharpen_sym.numerics.evaluate import difference, evaluate, holds_for, signs
from sharpen_sym.numerics.integrals import is_estimated
from sharpen_sym.numerics.values import Divergent, NoValue, Point, ball
from sharpen_sym.symbolic import written

_COUNTS = (12, 21, 50, 101, 300, 1001, 3000, 10_001)
_HUGE_COUNTS = [fmpq(10) ** k for k in (6, 12, 40)]
_LARGEST_SIMPLE, _LARGEST_SWEPT = 7, 64
_FARTHEST_EXPONENT = 6
_ROUGH_BITS = 64
_SCALES = [fmpq(10) ** k for k in (1, -1, 3, -3, 6, -6, 40, -40)]


def _always(value: fmpq) -> Callable[[fmpq], fmpq]:
    return lambda drawn: value


def _moves(sampler: Sampler, base: Point, changes: Iterable[Values]) -> Iterator[Point]:
    """Yield the base point with each change that the domain allows."""
    return filter(None, (sampler.move(base, change) for change in changes))


def _constants(sampler: Sampler) -> list[fmpq]:
    """The formula's own numbers and their reciprocals, but not those that any sample covers."""
    numbers = {fmpq(abs(n.p), n.q) for n in sampler.expr.atoms(sp.Rational)}
    unusual = sorted(c for c in numbers if max(c.p, c.q) > _LARGEST_SIMPLE)
    return [x for c in unusual for x in (c, 1 / c) if sampler.is_in_search_range(x)]


def _near_constants(sampler: Sampler) -> list[fmpq]:
    return [x for c in _constants(sampler) for x in (c, c + 1, c - 1, 2 * c, -c)]


def _tied_data(sampler: Sampler, base: Point) -> Iterator[Point]:
    for value in sampler.element_values(base):
        yield from filter(None, [sampler.move(base, {}, _always(value))])


def ties(sampler: Sampler, base: Point) -> Iterator[Point]:
    """Make variables, or all the data, equal: most inequalities are tight there."""
    names, values = sampler.names, base.values
    if len(names) > 2:
        all_equal = (dict.fromkeys(names, x) for x in {*values.values(), fmpq(1)})
        yield from _moves(sampler, base, all_equal)
    pairs = combinations(names, 2)
    yield from _moves(sampler, base, ({a: values[b], b: values[b]} for a, b in pairs))
    yield from _tied_data(sampler, base)


def corners(sampler: Sampler, base: Point) -> Iterator[Point]:
    """Move two variables at once to their ends, where a series or integral may diverge."""
    if not is_estimated(sampler.expr):
        return
    for one, other in combinations(sampler.names, 2):
        for point in sampler.outermost_points(one, base):
            yield from sampler.outermost_points(other, point)


def constants(sampler: Sampler, base: Point) -> Iterator[Point]:
    """Set each variable to the formula's own numbers, and to values near them."""
    scalars = [name for name in sampler.names if name not in sampler.lengths]
    return _moves(sampler, base, ({n: x} for x in _near_constants(sampler) for n in scalars))


def integers(sampler: Sampler, base: Point) -> Iterator[Point]:
    """Try every small integer, since divisibility follows no trend."""
    names = [name for name in sampler.names if name in sampler.integers]
    values = (fmpq(sign * k) for k in range(4, _LARGEST_SWEPT + 1) for sign in (1, -1))
    return _moves(sampler, base, ({name: x} for x in values for name in names))


def counts(sampler: Sampler, base: Point) -> Iterator[Point]:
    """Try ever longer sums, of varied data and of equal data."""
    names = [name for name in sampler.names if name in sampler.lengths]
    groups = [[name] for name in names]
    if len(names) > 1:
        groups.append(names)
    sizes = {*map(fmpq, _COUNTS), *(c + k for c in _constants(sampler) for k in (0, 2) if c.q == 1)}
    changes = (dict.fromkeys(group, size) for size in sorted(sizes, key=abs) for group in groups)
    for point in _moves(sampler, base, changes):
        yield point
        yield from list(_tied_data(sampler, point))[:1]


def outliers(sampler: Sampler, base: Point) -> Iterator[Point]:
    """Try ever longer data that are all equal but for the first element."""
    lengths = [name for name in sampler.names if name in sampler.lengths]
    first = [name.replace("[]", "_1") for name in sampler.elements]
    for size in _COUNTS:
        for shared, own in permutations(sampler.element_values(base)[:2], 2):
            changes = dict.fromkeys(lengths, fmpq(size)) | dict.fromkeys(first, own)
            yield from filter(None, [sampler.move(base, changes, _always(shared))])


def huge_counts(sampler: Sampler, base: Point) -> Iterator[Point]:
    """Try sums so long that they can only be bounded, which may still refute an inequality."""
    is_inequality = isinstance(sampler.expr, sp.Lt | sp.Le | sp.Gt | sp.Ge)
    if not is_inequality or sampler.expr.has(sp.Indexed, sp.Product):
        return
    names = [name for name in sampler.names if name in sampler.lengths]
    sizes = filter(sampler.is_in_search_range, _HUGE_COUNTS)
    yield from _moves(sampler, base, ({name: size} for size in sizes for name in names))


def shrinking_margin(sampler: Sampler, base: Point) -> Iterator[Point]:
    """Go beyond the usual extremes of a costly function, while an inequality's margin shrinks."""
    relation = sampler.expr
    if not isinstance(relation, sp.Lt | sp.Le | sp.Gt | sp.Ge) or is_estimated(relation):
        return
    sizes = [fmpq(10) ** k for k in range(sampler.edge_exponent - 1, _FARTHEST_EXPONENT + 1)]
    for name in sorted(set(sampler.names) - sampler.lengths):
        for sign in (1, -1):
            points = _moves(sampler, base, ({name: sign * size} for size in sizes))
            yield from _failure_while_margin_shrinks(relation, points)


def _failure_while_margin_shrinks(relation: sp.Basic, points: Iterable[Point]) -> list[Point]:
    """Return the first point at which low precision does not show the relation to hold.

    The list is empty if the margin fails to halve before that.
    """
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


def transformed_data(sampler: Sampler, base: Point) -> Iterator[Point]:
    """Try data that is large, small, or gathered around a number of the formula."""
    if not sampler.elements:
        return
    transforms = [partial(mul, scale) for scale in _SCALES if sampler.is_in_search_range(scale)]
    transforms += [partial(add, x) for x in _near_constants(sampler)]
    for transform in transforms:
        yield from filter(None, [sampler.move(base, {}, transform)])


SEARCHES = (
    ties,
    corners,
    constants,
    transformed_data,
    counts,
    outliers,
    huge_counts,
    integers,
    shrinking_margin,
)


_DESCENT_BITS, _MOST_SWEEPS = 72, 100
_MEMORY = 4  # over how many sweeps the direction of travel is taken
_SMALLEST_STEP = fmpq(1, 2**24)


@dataclass
class Descent:
    """A pattern search, one coordinate at a time, for the point of the lowest margin.

    A relative margin does not vanish by mere scaling; an absolute one can be had beside zero.
    """

    relation: sp.Basic
    sampler: Sampler
    sign: int  # of left minus right, where the relation holds
    relative: bool

    def run(self, start: Point) -> None:
        """Descend until the margin is negative, or falls no further."""
        self.best, self.lowest = start, arb.pos_inf()
        if not self._try_move({}):
            return
        steps = {name: fmpq(max(abs(x).floor() // 2, 1)) for name, x in self._coordinates().items()}
        history = [self._coordinates()] * _MEMORY
        for _ in range(_MOST_SWEEPS):
            for name in steps:
                steps[name] = self._step(name, steps[name])
            # Going on as the last sweeps went follows a valley that lies askew.
            for before in (history[-_MEMORY], history[-1]):
                self._extrapolate(before)
            history.append(self._coordinates())
            if self.lowest < 0 or all(abs(step) < _SMALLEST_STEP for step in steps.values()):
                break

    def _extrapolate(self, before: Values) -> None:
        """Go on in the direction from `before` to here, for as long as the margin falls."""
        while not self.lowest < 0:
            here = self._coordinates()
            onward = {
                name: 2 * x - before[name] for name, x in here.items() if x != before.get(name, x)
            }
            if not self._try_move(onward):
                break

    def lowest_points(self) -> Iterator[Point]:
        """Yield the best point, and simple ones beside it at which the margin may be just zero."""
        yield self.best
        for largest in (10, 1000):
            rounded = {name: _rounded(x, largest) for name, x in self._coordinates().items()}
            yield from filter(None, [self.sampler.move(self.best, rounded)])

    def _coordinates(self) -> Values:
        return self.best.values | (self.best.data.used if self.best.data else {})

    def _step(self, name: str, step: fmpq) -> fmpq:
        """Try a step either way, and return the next one to try."""
        if name in self._coordinates() and abs(step) >= _SMALLEST_STEP:
            for move in (step, -step):
                if self._try_move({name: self._coordinates()[name] + move}):
                    return 2 * move
        return step / 2 if name not in self.sampler.integers or abs(step) >= 2 else step

    def _try_move(self, changes: Values) -> bool:
        """Make these changes if they lower the margin, and return whether they did."""
        if not all(map(self.sampler.is_in_search_range, changes.values())):
            return False
        if (point := self.sampler.move(self.best, changes)) is None:
            return False
        with ctx.workprec(_DESCENT_BITS):
            try:
                left, right = (ball(evaluate(side, point)) for side in self.relation.args)
            except NoValue:
                return False
            margin = self.sign * (left - right) / (abs(left) + abs(right) if self.relative else 1)
        is_lower = bool(margin < self.lowest)
        if is_lower:
            self.best, self.lowest = point, margin
        return is_lower


def _rounded(x: fmpq, largest: int) -> fmpq:
    return fmpq(*Fraction(int(x.p), int(x.q)).limit_denominator(largest).as_integer_ratio())


# Find failures that no sampled point shows: by a change of sign, or by a series' limit.

_BISECTION_STEPS, _MOST_PAIRS = 56, 12
_FARTHEST_INTEGER = 2**16
_HUGE_COUNT = fmpq(10) ** 1_000
_CONTINUOUS = (sp.Abs, sp.Max, sp.Min)


def find_crossing(sampler: Sampler, seen: Sequence[Comparison]) -> Comparison | None:
    """Refute a ≠ whose sides are continuous, and in different orders at two points seen."""
    relation = sampler.expr
    jumps = (node for node in written.nodes(relation) if not isinstance(node, _CONTINUOUS))
    if not isinstance(relation, sp.Ne) or sampler.elements or any(map(kinks, jumps)):
        return None
    valued = [c for c in seen if not any(isinstance(x, NoValue) for x in (c.left, c.right))]
    below, above = (
        [c.point for c in valued if signs(difference(c.left, c.right)) == {sign}]
        for sign in (-1, 1)
    )
    integers = sampler.integers.intersection(sampler.names)
    pairs = [
        (p, q) for p in below for q in above if all(p.values[n] == q.values[n] for n in integers)
    ]
    if pairs and is_estimated(relation):
        point, _ = pairs[0]
        return disputed(point, "the sides change their order, and may well cross")

    def distance(pair: tuple[Point, Point]) -> fmpq:
        p, q = pair
        return sum(abs(p.values[name] - q.values[name]) for name in sampler.names)

    pairs.sort(key=distance)
    return next(filter(None, (_bisect(sampler, *pair) for pair in pairs[:_MOST_PAIRS])), None)


def _bisect(sampler: Sampler, below: Point, above: Point) -> Comparison | None:
    """Narrow the two points to a tiny box in which the sides cross, if there is one."""
    gap = written.subtract(*sampler.expr.args)
    for _ in range(_BISECTION_STEPS):
        share = fmpq(10, 21)  # Not a half, which would land on the zero itself, or on a pole.
        middle = Point({n: x + (above.values[n] - x) * share for n, x in below.values.items()})
        value = side_value(gap, middle)
        if isinstance(value, NoValue) or 0 in signs(value):
            break
        if signs(value) == {-1}:
            below = middle
        else:
            above = middle
    ends = {name: (x, above.values[name]) for name, x in below.values.items()}
    box = Point({name: a if a == b else arb(a).union(arb(b)) for name, (a, b) in ends.items()})
    # Finite on the whole box, so there is no pole in it.
    left, right = (side_value(side, box) for side in sampler.expr.args)
    if isinstance(left, NoValue) or isinstance(right, NoValue) or not sampler.is_in_domain(box):
        return None
    return Comparison(Outcome.CROSS, box, left, right)


def integer_crossings(sampler: Sampler, seen: Sequence[Comparison]) -> Iterator[Point]:
    """Yield points where the sides of ≠ may be equal, by bisection along each integer."""
    if not isinstance(sampler.expr, sp.Ne) or is_estimated(sampler.expr):
        return
    gap = written.subtract(*sampler.expr.args)

    def gap_signs(start: Point, name: str, k: int) -> set[int] | None:
        value = side_value(gap, start.where(name, fmpq(k)))
        return None if isinstance(value, NoValue) else signs(value)

    names = sorted(sampler.integers.intersection(sampler.names) - sampler.lengths)
    for each, name, end in product(seen, names, (_FARTHEST_INTEGER, -_FARTHEST_INTEGER)):
        start, near, far = each.point, int(each.point.values[name].p), end
        if not sampler.is_in_domain(start.where(name, fmpq(far))):
            continue
        here = gap_signs(start, name, near)
        if here != gap_signs(start, name, far):
            while abs(far - near) > 1:
                middle = (near + far) // 2
                if gap_signs(start, name, middle) == here:
                    near = middle
                else:
                    far = middle
            if 0 in (gap_signs(start, name, far) or ()):
                yield from filter(None, [sampler.move(start, {name: fmpq(far)})])


def check_infinite_count(sampler: Sampler, base: Point) -> Comparison | None:
    """Dispute an inequality that fails when its finite sums run to infinity.

    This does not refute it, since no finite count is known at which it fails.
    """
    relation = sampler.expr
    if sampler.elements or not isinstance(relation, sp.Lt | sp.Le | sp.Gt | sp.Ge):
        return None
    for name in sorted(sampler.lengths.intersection(sampler.names)):
        series = written.transform(relation, partial(_to_infinity, sp.Symbol(name)))
        if name in written.names(series) or not sampler.is_in_domain(base.where(name, _HUGE_COUNT)):
            continue
        found = compare_by_first_method(series, base, effort_for(series).usual, where_defined=False)
        lacking = [side for side in (found.left, found.right) if isinstance(side, NoValue)]
        is_ordered = len(lacking) < 2 and all(isinstance(x, Divergent) and x.sign for x in lacking)
        if found.refutes and is_ordered:
            return disputed(
                base, f"it seems to fail as {name} → ∞, beyond the counts that were tried"
            )
    return None


def _to_infinity(count: sp.Symbol, node: sp.Basic) -> sp.Basic:
    if not isinstance(node, sp.Sum | sp.Product):
        return node
    limits = [(k, low, sp.oo if high == count else high) for k, low, high in node.limits]
    return written.build(node.func, [node.function, *limits])
