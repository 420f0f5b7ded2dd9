"""Hunt for the point at which a program is worst.

Floats screen many points, at random and on borders, and climb their estimates of the error. The
true values at the likeliest then start a climb of the true error.
"""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from sharpen_sym.export.error import borders, test_points
from sharpen_sym.export.error.floats import (
    Columns,
    Floats,
    affordable,
    joined,
    performed,
    rows,
    size_of,
    values_at,
)
from sharpen_sym.export.error.space import LARGEST, Space
from sharpen_sym.export.error.truth import SMALLEST_UNIT, Probe, Reference
from sharpen_sym.export.ir.compensated import WHOLE
from sharpen_sym.export.ir.graph import Op, walk
from sharpen_sym.export.ir.wide import Widener

_EXACT = {"argument", "number", "negative", "abs", "where", "maximum", "minimum", "finite"}
_LEVER = 2.0**10  # errors are magnified so much, to see what each step makes of them


class Doubts:
    """Each estimate is in the units of a certificate, at each of the points."""

    def __init__(self, program: Op, columns: Columns) -> None:
        self._program, self._columns, self.values = program, columns, values_at(columns)
        self.got: Floats = self.values(program).clip(-LARGEST, LARGEST)

    def _moved(self, steps: dict[str, float]) -> Floats:
        shifted = {name: x * (1 + steps.get(name, 0)) for name, x in self._columns.items()}
        return np.asarray(values_at(shifted)(self._program).clip(-LARGEST, LARGEST))

    @cached_property
    def unit(self) -> Floats:
        changes = (self._moved({name: -(2.0**-30)}) - self.got for name in self._columns)
        slopes = sum(np.nan_to_num(abs(change)) * 2.0**-23 for change in changes)
        return np.asarray(abs(self.got) * 2.0**-53 + slopes + SMALLEST_UNIT)

    def distance(self, other: Floats) -> Floats:
        """From other values for the same points. A NaN among those says nothing."""
        with np.errstate(all="ignore"):
            gap: Floats = abs(other.clip(-LARGEST, LARGEST) - self.got)
            return np.nan_to_num(gap / self.unit)

    def noise(self) -> Floats:
        """How much the value jumps when the arguments hardly move."""
        return self.distance(self._moved(dict.fromkeys(self._columns, -(2.0**-51))))

    def range(self) -> Floats:
        """What is lost to overflow and underflow."""
        return self.distance(self.values(Widener(self.values)(self._program)))

    def rounding(self) -> Floats:
        """A running bound on the rounding errors, which also sees digits that vanish silently."""
        bounds: dict[Op, Floats] = {}
        with np.errstate(all="ignore"):
            for op in walk(self._program):
                if op.name in WHOLE or not op.args:
                    continue
                value, args = self.values(op), [self.values(arg) for arg in op.args]
                bound = (abs(value) * 2.0**-53 + 5e-324) * (op.name not in _EXACT)
                for i in (i for i, arg in enumerate(op.args) if arg in bounds):
                    moved = [*args[:i], args[i] + _LEVER * bounds[op.args[i]], *args[i + 1 :]]
                    bound += abs(performed(op, moved) - value) / _LEVER
                bounds[op] = np.where(bound < np.inf, bound, 0)
            return np.nan_to_num(bounds.get(self._program, 0) / self.unit)


Indices = NDArray[np.intp]

_TYPICAL, _SCREENED, _SUSPECTS = 600, 30_000, 30
_CLIMBERS, _STEPS, _CHILDREN = 12, 5, 8


def errors(probe: Probe, program: Op, shortcut: Op | None) -> Floats:
    """The worse of the two at each point. A shortcut may give NaN anywhere."""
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
) -> Probe:
    """Fresh points with their true values. `formula` is the program as it was written."""
    space = reference.space
    if not space.names:
        return reference.probe({})
    suspects = _suspects(program, shortcut, formula, space, rng)
    probe = reference.probe(joined(test_points.typical(space, _TYPICAL, rng), *suspects))
    return climbed(probe, lambda at: errors(at, program, shortcut), reference, bound, rng)


def climbed(
    probe: Probe,
    errors_at: Callable[[Probe], Floats],
    reference: Reference,
    bound: float,
    rng: np.random.Generator,
) -> Probe:
    """The points, and those on a climb of the true error from the worst of them."""
    for _ in range(_STEPS if reference.space.names else 0):
        if ((found := errors_at(probe)) > bound).sum() >= _CLIMBERS:
            break
        parents = rows(probe.columns, _highest(found, _CLIMBERS))
        probe += reference.probe(reference.space.near(parents, _CHILDREN, rng))
    return probe


def _suspects(
    program: Op, shortcut: Op | None, formula: Op, space: Space, rng: np.random.Generator
) -> list[Columns]:
    count = affordable(_SCREENED, program)
    drawn = test_points.typical(space, count, rng)
    sample = rows(drawn, rng.permutation(size_of(drawn))[: count // 5])
    pairs = borders.find(program, formula, space, sample, rng)
    nearby = space.inside(borders.around(pairs, max(1, count // 5_000), rng))
    many = joined(drawn, nearby, space.inside(joined(pairs.inner, pairs.outer)))
    doubts = Doubts(program, many)
    failing = rng.permutation(np.flatnonzero(~np.isfinite(doubts.values(program))))
    hard = [
        test_points.unusual(program, doubts.values, rng),
        failing[np.isnan(doubts.got[failing])][:_SUSPECTS],
        failing[:_SUSPECTS],
        _highest(doubts.range(), _SUSPECTS),
    ]
    if shortcut is not None:
        hard.append(_highest(doubts.distance(doubts.values(shortcut)), _SUSPECTS))
    return [
        rows(many, np.concatenate(hard)),
        rows(nearby, rng.permutation(size_of(nearby))[: 5 * _SUSPECTS]),
        _on_borders(program, pairs, space),
        _climbed(lambda at: Doubts(program, at).rounding(), many, doubts.rounding(), space, rng),
        _climbed(lambda at: Doubts(program, at).noise(), many, doubts.noise(), space, rng),
    ]


def _on_borders(program: Op, pairs: borders.Borders, space: Space) -> Columns:
    """Both sides of each border: anywhere, and where the program jumps most across it."""
    jumps = Doubts(program, pairs.inner).distance(Doubts(program, pairs.outer).got)
    chosen = []
    for mark in np.unique(pairs.marks):
        own = np.flatnonzero(pairs.marks == mark)
        chosen += [*own[:1], *own[_highest(jumps[own], 2)]]
    return space.inside(joined(*(rows(side, np.array(chosen, int)) for side in pairs[:2])))


def _climbed(
    height_at: Callable[[Columns], Floats],
    columns: Columns,
    heights: Floats,
    space: Space,
    rng: np.random.Generator,
) -> Columns:
    """Some of the highest points, and where a climb leads from them."""
    high = _highest(heights, 10 * _SUSPECTS)
    starts = np.concatenate([high[: _SUSPECTS // 2], rng.permutation(high)[:_SUSPECTS]])
    best, heights = rows(columns, starts), heights[starts]
    for _ in range(_STEPS):
        # Each climber keeps to its own hill, or one false doubt would draw them all.
        moved = space.moved(best, _CHILDREN, rng)
        found = np.where(space.contains(moved), height_at(moved), -1).reshape(-1, _CHILDREN)
        child = rows(moved, found.argmax(axis=1) + _CHILDREN * np.arange(len(found)))
        best = {n: np.where(found.max(axis=1) > heights, child[n], x) for n, x in best.items()}
        heights = np.maximum(heights, found.max(axis=1))
    return joined(rows(columns, starts), best)


def _highest(heights: Floats, count: int) -> Indices:
    return np.argsort(-heights, kind="stable")[:count]
