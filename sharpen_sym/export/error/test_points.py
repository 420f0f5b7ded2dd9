"""Choose fresh points on which to judge a program: typical ones, and rare ones."""

import numpy as np
from numpy.typing import NDArray

from sharpen_sym.export.error.floats import Columns, Floats, Values, joined
from sharpen_sym.export.error.space import AT_ENDS, Space
from sharpen_sym.export.ir.graph import Op, walk
from sharpen_sym.export.ir.instructions import CONDITIONS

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
