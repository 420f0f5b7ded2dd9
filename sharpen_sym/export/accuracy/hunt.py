"""Hunt for the point at which a program is worst.

Floats screen many points, at random and on borders, and climb their estimates of the error. The
true values at the likeliest then start a climb of the true error.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from sharpen_sym.export.accuracy import borders, fresh_points
from sharpen_sym.export.accuracy.floats import Columns, Floats, affordable, joined, rows, size_of
from sharpen_sym.export.accuracy.screening import Doubts
from sharpen_sym.export.accuracy.space import Space
from sharpen_sym.export.accuracy.truth import Probe, Reference
from sharpen_sym.export.program.graph import Op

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
    probe = reference.probe(joined(fresh_points.typical(space, _TYPICAL, rng), *suspects))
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
    drawn = fresh_points.typical(space, count, rng)
    sample = rows(drawn, rng.permutation(size_of(drawn))[: count // 5])
    pairs = borders.find(program, formula, space, sample, rng)
    nearby = space.inside(borders.around(pairs, max(1, count // 5_000), rng))
    many = joined(drawn, nearby, space.inside(joined(pairs.inner, pairs.outer)))
    doubts = Doubts(program, many)
    failing = rng.permutation(np.flatnonzero(~np.isfinite(doubts.values(program))))
    hard = [
        fresh_points.unusual(program, doubts.values, rng),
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
