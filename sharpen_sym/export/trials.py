"""Choose fresh points on which to judge a program: typical ones, and those likely to fail."""

import numpy as np

from sharpen_sym.export.floats import Columns, Floats, affordable, joined, rows, size_of, values_at
from sharpen_sym.export.graph import Op, walk
from sharpen_sym.export.reference import SMALLEST_UNIT
from sharpen_sym.export.space import AT_ENDS, LARGEST, Space
from sharpen_sym.export.wide import Widener

_SCREENED, _SUSPECTS = 20_000, 40
_PER_BORDER, _MOST_BORDERS, _ASIDE = 8, 12, 2.0**-40


def typical(space: Space, count: int, rng: np.random.Generator) -> dict[str, Floats]:
    """Points of every magnitude, everyday values, and ends."""
    return joined(space.draw(count, rng), space.draw(20 + 12 * len(space.edges), rng, AT_ENDS))


def testing(program: Op, space: Space, count: int, rng: np.random.Generator) -> dict[str, Floats]:
    if not space.names:
        return {}
    many = space.draw(affordable(2 * _SCREENED, program) // 2, rng)
    hard = _suspects(program, many), *_borders(program, space, rows(many, slice(2_000)), rng)
    return joined(typical(space, count, rng), *hard)


def _suspects(program: Op, columns: Columns) -> dict[str, Floats]:
    """Floats alone can screen many points: for noise, NaN, and values that leave the range."""
    values = values_at(columns)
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
    return rows(
        columns, np.concatenate([np.argsort(-d, kind="stable")[:_SUSPECTS] for d in doubts])
    )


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
