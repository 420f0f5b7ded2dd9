"""Points at which something changes: a choice, the sign of a sum, or the sign of a slope.

Data lie there far more often than random points do: at a mode, a tie or a constant of the formula.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sharpen_sym.export.error.floats import Columns, Floats, joined, rows, size_of, values_at
from sharpen_sym.export.error.space import Space
from sharpen_sym.export.ir.graph import Op, argument, replace, walk
from sharpen_sym.export.ir.instructions import CODES, CONDITIONS, cost

_PAIRS, _MOST_MARKS, _COSTLIEST = 24, 70, 5_000


class Borders(NamedTuple):
    """Pairs of neighbouring points, between which the mark of each pair changes its value."""

    inner: dict[str, Floats]
    outer: dict[str, Floats]
    marks: NDArray[np.intp]


def find(
    program: Op, formula: Op, space: Space, columns: Columns, rng: np.random.Generator
) -> Borders:
    """Each pair comes by bisection along one argument, from one of the given points."""
    choices = [op.args[0] for op in walk(program) if op.name == "where"]
    marks = [*_slopes(program, space.names), *choices[::-1][: _MOST_MARKS // 2]]
    marks += [*_marks(formula), *_marks(program)]
    marks = [m for m in dict.fromkeys(marks) if m.name != "equal" and cost(m) < _COSTLIEST]
    marks = marks[:_MOST_MARKS]
    size = size_of(columns)
    along, order = rng.integers(len(columns), size=size), rng.permutation(size)
    others = {n: np.where(along == i, x[order], x) for i, (n, x) in enumerate(columns.items())}
    here, there = values_at(columns), values_at(others)
    allowed = there(space.check) == 0
    picks = [np.flatnonzero((here(m) != there(m)) & allowed)[:_PAIRS] for m in marks]
    chosen = np.concatenate([order[:0], *picks])
    owners = np.repeat(np.arange(len(marks)), [len(pick) for pick in picks])
    inner, outer = rows(columns, chosen), rows(others, chosen)

    def own_marks(points: Columns) -> Floats:
        values, ends = values_at(points), np.cumsum([len(pick) for pick in picks])
        parts = zip(marks, picks, ends, strict=True)
        return np.concatenate([[], *(values(m)[end - len(p) : end] for m, p, end in parts)])

    wanted = own_marks(inner)
    for _ in range(64):
        middle = space.whole({name: _halfway(inner[name], outer[name]) for name in columns})
        same = own_marks(middle) == wanted
        inner = {name: np.where(same, middle[name], x) for name, x in inner.items()}
        outer = {name: np.where(same, x, middle[name]) for name, x in outer.items()}
    return Borders(inner, outer, owners)


def around(borders: Borders, each: int, rng: np.random.Generator) -> dict[str, Floats]:
    """Points across the borders, from an ulp away to several times as far as the origin."""
    size = len(borders.marks)
    parts = []
    for _ in range(each):
        step = rng.choice([-1, 1], size) * 10 ** (1 - 17 * rng.random(size) ** 1.5)
        with np.errstate(all="ignore"):
            parts.append(
                {n: x * (1 + step * (x != borders.outer[n])) for n, x in borders.inner.items()}
            )
    # Data are often round numbers, at which steps that usually round are exact.
    return joined(*parts, *(_shortened(part, rng) for part in parts[::2]))


def _shortened(columns: Columns, rng: np.random.Generator) -> dict[str, Floats]:
    bits = rng.integers(3, 16, size_of(columns))
    parts = {name: np.frexp(x) for name, x in columns.items()}
    with np.errstate(all="ignore"):
        return {n: np.ldexp(np.rint(np.ldexp(m, bits)), e - bits) for n, (m, e) in parts.items()}


def _marks(program: Op) -> Iterator[Op]:
    for op in walk(program):
        if op.name in CONDITIONS or op.name in ("floor", "ceil"):
            yield op
        elif op.name in ("add", "subtract"):
            yield op < 0
        elif op.name in CODES and CODES[op.name].cost > 10:
            yield abs(op.args[0]) < (op.args[1] if len(op.args) > 1 else 1)


def _slopes(program: Op, names: Sequence[str]) -> Iterator[Op]:
    """At a peak the unit of error is least, and large terms often cancel."""
    for x in map(argument, names):
        below, above = (replace(program, {x: x * (1 + step)}) for step in (-(2**-22), 2**-22))
        yield below < above


def _halfway(a: Floats, b: Floats) -> Floats:
    """The float with as many floats on one side as on the other."""
    first, second = (abs(x).view(np.int64) * np.sign(x).astype(np.int64) for x in (a, b))
    middle = first // 2 + second // 2 + (first & second & 1)
    return np.asarray(np.copysign(abs(middle).view(float), middle))
