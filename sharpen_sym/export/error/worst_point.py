"""Search for the point at which a program's error is largest.

True values are slow, so many points are first screened by estimates of the error in floats: points
at random and on borders, and then those that hill climbing reaches from the worst. The suspects get
their true values, and start a second climb, of the true error.

A *border* is where a choice or a sign changes (borders.py). A *shortcut* is a cheaper program that
is tried first, and gives NaN to decline. Estimates only choose points: true values judge them.
"""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from sharpen_sym.export.error import borders
from sharpen_sym.export.error.floats import (
    Columns,
    Floats,
    Values,
    affordable,
    joined,
    rows,
    run_operation,
    size_of,
    values_at,
)
from sharpen_sym.export.error.space import AT_ENDS, LARGEST, Space
from sharpen_sym.export.error.truth import SMALLEST_UNIT, Reference, TruePoints
from sharpen_sym.export.ir.compensated import WHOLE
from sharpen_sym.export.ir.graph import CONDITIONS, Op, walk
from sharpen_sym.export.ir.wide import Widener

# Choose fresh points on which to judge a program: typical ones, and rare ones.

_UNUSUAL = 150  # the most points of each kind that `unusual` chooses
# Powers of two: near overflow, and also where a square overflows and among the subnormal numbers.
_TOP = (1023, 1023, 1023, 1021)
_ENDS = (*_TOP, 1000, 512, -512, -1000, -1060, -1074)


def typical(space: Space, count: int, rng: np.random.Generator) -> dict[str, Floats]:
    """Draw points of every magnitude, everyday values, ends and corners."""
    ends = space.draw(20 + 12 * len(space.edges), rng, AT_ENDS)
    rare = ends, corners(space, rng, count // 6, _TOP), *on_each_edge(space, count // 3, rng)
    return joined(space.draw(count, rng), *rare)


def corners(
    space: Space, rng: np.random.Generator, count: int = 600, ends: tuple[int, ...] = _ENDS
) -> dict[str, Floats]:
    """Draw points at the ends of the range of floats, where even a sum overflows."""
    drawn = space.draw(count, rng)
    for name, column in drawn.items():
        sizes = 2.0 ** rng.choice(ends, len(column)) * rng.uniform(1, 2, len(column))
        moved = drawn | {
            name: np.where(rng.random(len(column)) < 0.6, np.copysign(sizes, column), column)
        }
        drawn[name] = np.where(space.contains(space.whole(moved)), moved[name], column)
    return space.inside(drawn)


def on_each_edge(space: Space, count: int, rng: np.random.Generator) -> list[Columns]:
    """Draw about `count` points in all on the edges, with the other arguments anywhere."""
    each = count // len(space.edges) + 1 if space.edges and len(space.names) > 1 else 1
    return [space.placed(space.draw(each, rng), edge) for edge in space.edges]


def unusual(program: Op, values: Values, rng: np.random.Generator) -> NDArray[np.intp]:
    """Return the index of a point for each way in which choices fall and sums cancel."""
    ways = np.zeros(values.size, np.int64)  # a hash of the events at each point
    chosen = []
    for op in walk(program):
        if op.name in CONDITIONS:
            event = values(op)
        elif op.name in ("add", "subtract"):
            term, _ = op.args
            event = abs(values(op)) < abs(values(term)) * 1e-6
        else:
            continue
        ways ^= np.where(event, rng.integers(2**62), 0)
        for side in (event, ~event):
            if side.mean() < 0.02:
                chosen.append(rng.permutation(np.flatnonzero(side))[:2])
    first = np.unique(ways, return_index=True)[1]
    rare = rng.permutation(np.concatenate([first[:0], *chosen]))
    return np.concatenate([rng.permutation(first)[:_UNUSUAL], rare[:_UNUSUAL]])


# Search for the point at which a program's error is largest.

Indices = NDArray[np.intp]

_TYPICAL = 600  # random points that get their true values
_SCREENED = 30_000  # random points that get estimates
_SUSPECTS = 30  # points kept for each kind of trouble
_CLIMBERS, _STEPS = 12, 5  # of a climb of the true error
_NEIGHBOURS = 8  # tried around each climber, at each step
_EXACT_STEPS = {"argument", "number", "negative", "abs", "where", "maximum", "minimum", "finite"}
_MAGNIFY = 2.0**10  # errors are magnified so much, to see what each step makes of them


class ErrorEstimates:
    """Estimates of a program's error at each point, without true values, in units of error."""

    def __init__(self, program: Op, columns: Columns) -> None:
        self._program, self._columns, self.values = program, columns, values_at(columns)
        self.got: Floats = self.values(program).clip(-LARGEST, LARGEST)

    def _value_after(self, steps: dict[str, float]) -> Floats:
        """Run the program with some arguments changed by these relative steps."""
        shifted = {name: x * (1 + steps.get(name, 0)) for name, x in self._columns.items()}
        return np.asarray(values_at(shifted)(self._program).clip(-LARGEST, LARGEST))

    @cached_property
    def unit(self) -> Floats:
        """An estimate of the unit of error, as truth.py defines it."""
        # Move each argument by 2^-30 of itself, and scale the change down to a move of 2^-53.
        changes = (self._value_after({name: -(2.0**-30)}) - self.got for name in self._columns)
        sensitivity = sum(np.nan_to_num(abs(change)) * 2.0**-23 for change in changes)
        return np.asarray(abs(self.got) * 2.0**-53 + sensitivity + SMALLEST_UNIT)

    def distance(self, other: Floats) -> Floats:
        """Return the distance from other values at the same points. A NaN among those gives 0."""
        with np.errstate(all="ignore"):
            gap: Floats = abs(other.clip(-LARGEST, LARGEST) - self.got)
            return np.nan_to_num(gap / self.unit)

    def noise(self) -> Floats:
        """Estimate the error by how much the value jumps when the arguments hardly move."""
        return self.distance(self._value_after(dict.fromkeys(self._columns, -(2.0**-51))))

    def range(self) -> Floats:
        """Estimate what is lost to overflow and underflow."""
        return self.distance(self.values(Widener(self.values)(self._program)))

    def rounding(self) -> Floats:
        """Return a running bound on rounding errors, which also sees digits vanish silently."""
        bounds: dict[Op, Floats] = {}
        with np.errstate(all="ignore"):
            for op in walk(self._program):
                if op.name in WHOLE or not op.args:
                    continue
                value, args = self.values(op), [self.values(arg) for arg in op.args]
                roundings = 0 if op.name in _EXACT_STEPS else 1
                bound = (abs(value) * 2.0**-53 + 5e-324) * roundings
                for i, arg in enumerate(op.args):
                    if arg in bounds:
                        moved = [*args[:i], args[i] + _MAGNIFY * bounds[arg], *args[i + 1 :]]
                        bound += abs(run_operation(op, moved) - value) / _MAGNIFY
                bounds[op] = np.where(bound < np.inf, bound, 0)
            return np.nan_to_num(bounds.get(self._program, 0) / self.unit)


def errors(probe: TruePoints, program: Op, shortcut: Op | None) -> Floats:
    """Return the larger of the two programs' errors at each point. A shortcut may give NaN."""
    if shortcut is None:
        return probe.errors(program)
    taken = ~np.isnan(probe.values(shortcut))
    return np.maximum(probe.errors(program), np.where(taken, probe.errors(shortcut), 0))


def hunted(
    program: Op,
    shortcut: Op | None,
    formula: Op,
    reference: Reference,
    bound: float,
    rng: np.random.Generator,
) -> TruePoints:
    """Return fresh points at which the program is likely to be worst, with their true values.

    `formula` is the program for the formula as it was written.
    """
    space = reference.space
    if not space.names:
        return reference.probe({})
    suspects = _suspects(program, shortcut, formula, space, rng)
    probe = reference.probe(joined(typical(space, _TYPICAL, rng), *suspects))
    return climbed(probe, lambda at: errors(at, program, shortcut), reference, bound, rng)


def climbed(
    probe: TruePoints,
    errors_at: Callable[[TruePoints], Floats],
    reference: Reference,
    bound: float,
    rng: np.random.Generator,
) -> TruePoints:
    """Add the points of a hill climb of the true error, which starts from the worst of them."""
    for _ in range(_STEPS if reference.space.names else 0):
        found = errors_at(probe)
        if (found > bound).sum() >= _CLIMBERS:
            break
        parents = rows(probe.columns, _highest(found, _CLIMBERS))
        probe += reference.probe(reference.space.near(parents, _NEIGHBOURS, rng))
    return probe


def _suspects(
    program: Op, shortcut: Op | None, formula: Op, space: Space, rng: np.random.Generator
) -> list[Columns]:
    """Choose the points that most deserve a true value, by each kind of estimate."""
    count = affordable(_SCREENED, program)
    drawn = typical(space, count, rng)
    sample = rows(drawn, rng.permutation(size_of(drawn))[: count // 5])
    pairs = borders.find(program, formula, space, sample, rng)
    nearby = space.inside(borders.around(pairs, max(1, count // 5_000), rng))
    many = joined(drawn, nearby, space.inside(joined(pairs.inner, pairs.outer)))
    estimates = ErrorEstimates(program, many)
    failing = rng.permutation(np.flatnonzero(~np.isfinite(estimates.values(program))))
    hard = [
        unusual(program, estimates.values, rng),
        failing[np.isnan(estimates.got[failing])][:_SUSPECTS],
        failing[:_SUSPECTS],
        _highest(estimates.range(), _SUSPECTS),
    ]
    if shortcut is not None:
        hard.append(_highest(estimates.distance(estimates.values(shortcut)), _SUSPECTS))
    return [
        rows(many, np.concatenate(hard)),
        rows(nearby, rng.permutation(size_of(nearby))[: 5 * _SUSPECTS]),
        _on_borders(program, pairs, space),
        _climb_estimate(
            lambda at: ErrorEstimates(program, at).rounding(),
            many,
            estimates.rounding(),
            space,
            rng,
        ),
        _climb_estimate(
            lambda at: ErrorEstimates(program, at).noise(), many, estimates.noise(), space, rng
        ),
    ]


def _on_borders(program: Op, pairs: borders.Borders, space: Space) -> Columns:
    """Take both sides of each border: anywhere, and where the program jumps most across it."""
    jumps = ErrorEstimates(program, pairs.inner).distance(ErrorEstimates(program, pairs.outer).got)
    chosen = []
    for indicator in np.unique(pairs.indicators):
        own = np.flatnonzero(pairs.indicators == indicator)
        chosen += [*own[:1], *own[_highest(jumps[own], 2)]]
    indices = np.array(chosen, int)
    return space.inside(joined(rows(pairs.inner, indices), rows(pairs.outer, indices)))


def _climb_estimate(
    height_at: Callable[[Columns], Floats],
    columns: Columns,
    heights: Floats,
    space: Space,
    rng: np.random.Generator,
) -> Columns:
    """Return some of the highest points, and those to which hill climbing leads from them."""
    high = _highest(heights, 10 * _SUSPECTS)
    starts = np.concatenate([high[: _SUSPECTS // 2], rng.permutation(high)[:_SUSPECTS]])
    best, heights = rows(columns, starts), heights[starts]
    for _ in range(_STEPS):
        # Each climber keeps to its own hill, or one false estimate would draw them all.
        moved = space.moved(best, _NEIGHBOURS, rng)
        found = np.where(space.contains(moved), height_at(moved), -1).reshape(-1, _NEIGHBOURS)
        highest = rows(moved, found.argmax(axis=1) + _NEIGHBOURS * np.arange(len(found)))
        best = {n: np.where(found.max(axis=1) > heights, highest[n], x) for n, x in best.items()}
        heights = np.maximum(heights, found.max(axis=1))
    return joined(rows(columns, starts), best)


def _highest(heights: Floats, count: int) -> Indices:
    return np.argsort(-heights, kind="stable")[:count]
