"""Choose fresh points on which to judge a program: typical ones, and those likely to fail."""

import numpy as np
from numpy.typing import NDArray

from sharpen_sym.export.floats import (
    Columns,
    Floats,
    Values,
    affordable,
    joined,
    rows,
    size_of,
    values_at,
)
from sharpen_sym.export.graph import Op, walk
from sharpen_sym.export.lowering import lower
from sharpen_sym.export.operations import CONDITIONS
from sharpen_sym.export.reference import SMALLEST_UNIT
from sharpen_sym.export.space import AT_ENDS, LARGEST, Space
from sharpen_sym.export.wide import Widener

Indices = NDArray[np.intp]

_SCREENED, _SUSPECTS, _UNUSUAL = 30_000, 40, 200
_PER_BORDER, _MOST_BORDERS, _ASIDE = 8, 12, 2.0**-40


def typical(space: Space, count: int, rng: np.random.Generator) -> dict[str, Floats]:
    """Points of every magnitude, everyday values, and ends."""
    corners = space.draw(20 + 12 * len(space.edges), rng, AT_ENDS)
    return joined(space.draw(count, rng), corners, *_on_each_edge(space, count // 3, rng))


def testing(program: Op, space: Space, count: int, rng: np.random.Generator) -> dict[str, Floats]:
    if not space.names:
        return {}
    screened = affordable(_SCREENED, program)
    many = joined(space.draw(screened, rng), *_on_each_edge(space, screened // 4, rng))
    values = values_at(many)
    hard = np.concatenate([_suspects(program, many, values), _unusual(program, values, rng)])
    borders = _borders(program, space, rows(many, slice(2_000)), rng)
    return joined(typical(space, count, rng), rows(many, hard), *borders)


def _on_each_edge(space: Space, count: int, rng: np.random.Generator) -> list[Columns]:
    """About `count` points in all, at which the other arguments are anywhere."""
    found: list[Columns] = []
    for edge in space.edges if len(space.names) > 1 else ():
        columns = space.draw(count // len(space.edges) + 1, rng)
        found.append(space.inside(columns | {edge.name: values_at(columns)(lower(edge.place))}))
    return found


def _unusual(program: Op, values: Values, rng: np.random.Generator) -> Indices:
    """A point for each way in which choices fall and sums cancel, however rare."""
    ways = np.zeros(values.size, np.int64)
    chosen = []
    for op in walk(program):
        if op.name in CONDITIONS:
            event = values(op)
        elif op.name in ("add", "subtract"):
            event = abs(values(op)) < abs(values(op.args[0])) * 1e-6
        else:
            continue
        ways ^= event * rng.integers(2**62)
        for side in (event, ~event):
            if side.mean() < 0.02:
                chosen.append(rng.permutation(np.flatnonzero(side))[:2])
    first = np.unique(ways, return_index=True)[1]
    rare = rng.permutation(np.concatenate([first[:0], *chosen]))
    return np.concatenate([rng.permutation(first)[:_UNUSUAL], rare[:_UNUSUAL]])


def _suspects(program: Op, columns: Columns, values: Values) -> Indices:
    """Floats alone can screen many points: for noise, NaN, and values that leave the range."""
    got = values(program).clip(-LARGEST, LARGEST)

    def moved(steps: dict[str, float]) -> Floats:
        shifted = {name: x * (1 + steps.get(name, 0)) for name, x in columns.items()}
        return np.asarray(values_at(shifted)(program).clip(-LARGEST, LARGEST))

    with np.errstate(all="ignore"):
        slopes = [np.nan_to_num(abs(moved({name: -(2.0**-30)}) - got)) for name in columns]
        unit = abs(got) * 2.0**-53 + sum(slopes) * 2.0**-23 + SMALLEST_UNIT
        noise = abs(moved(dict.fromkeys(columns, -(2.0**-51))) - got) / unit
        clipped = abs(values(Widener(values)(program)).clip(-LARGEST, LARGEST) - got) / unit
    doubts = (np.nan_to_num(noise), np.where(np.isnan(got), np.inf, np.nan_to_num(clipped)))
    return np.concatenate([np.argsort(-doubt, kind="stable")[:_SUSPECTS] for doubt in doubts])


def _borders(
    program: Op, space: Space, columns: Columns, rng: np.random.Generator
) -> list[Columns]:
    """Points close to both sides of the program's choices, found by bisection."""
    values, found = values_at(columns), []
    tests = dict.fromkeys(op.args[0] for op in walk(program) if op.name == "where")
    for test in [test for test in tests if test.name != "equal"][-_MOST_BORDERS:]:
        sides = [np.flatnonzero(values(test) == side) for side in (True, False)]
        if not all(side.size for side in sides):
            continue
        inner, outer = (rows(columns, rng.choice(side, _PER_BORDER)) for side in sides)
        for _ in range(64):
            middle = {name: _halfway(inner[name], outer[name]) for name in columns}
            holds = values_at(middle)(test)
            inner = {name: np.where(holds, middle[name], x) for name, x in inner.items()}
            outer = {name: np.where(holds, x, middle[name]) for name, x in outer.items()}
        # Within a few ulps of a jump, rounding alone picks the side.
        steps = _ASIDE * rng.normal(size=(len(columns), 2 * _PER_BORDER))
        both = joined(inner, outer).items()
        found.append(space.inside({n: x * (1 + s) for (n, x), s in zip(both, steps, strict=True)}))
    return [points for points in found if size_of(points)]


def _halfway(a: Floats, b: Floats) -> Floats:
    """The float with as many floats on one side as on the other."""
    first, second = (abs(x).view(np.int64) * np.sign(x).astype(np.int64) for x in (a, b))
    middle = first // 2 + second // 2
    return np.asarray(np.copysign(abs(middle).view(float), middle))
