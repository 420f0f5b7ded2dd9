"""Find the points at which something changes: a choice, or the sign of a sum or of a derivative.

Data lie there far more often than random points do: at a mode, a tie or a constant of the formula.
An indicator is an operation with few values, such as a comparison. A border is where one changes.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sharpen_sym.export.error.floats import Columns, Floats, joined, rows, size_of, values_at
from sharpen_sym.export.error.space import Space
from sharpen_sym.export.ir.graph import CODES, CONDITIONS, Op, argument, cost, replace, walk

_MAX_INDICATORS = 70
_MAX_COST = 5_000  # of an indicator, in additions
_PAIRS_EACH = 24  # at most, for each indicator


class Borders(NamedTuple):
    """Pairs of neighbouring points. Between the two, an indicator changes its value."""

    inner: dict[str, Floats]
    outer: dict[str, Floats]
    indicators: NDArray[np.intp]  # for each pair, the index of its indicator


def find(
    program: Op, formula: Op, space: Space, columns: Columns, rng: np.random.Generator
) -> Borders:
    """Find borders by bisection along one argument, from some of the given points."""
    indicators = _choose_indicators(program, formula, space.names)

    # Pair each point with one that differs from it in one argument.
    size = size_of(columns)
    along, order = rng.integers(len(columns), size=size), rng.permutation(size)
    others = {n: np.where(along == i, x[order], x) for i, (n, x) in enumerate(columns.items())}

    # For each indicator, keep a few of the pairs between which it changes.
    here, there = values_at(columns), values_at(others)
    allowed = there(space.check) == 0
    picks = [np.flatnonzero((here(op) != there(op)) & allowed)[:_PAIRS_EACH] for op in indicators]
    counts = [len(pick) for pick in picks]
    chosen = np.concatenate([order[:0], *picks])
    inner, outer = rows(columns, chosen), rows(others, chosen)

    def indicator_values(points: Columns) -> Floats:
        """Return the value of each pair's own indicator."""
        values = values_at(points)
        blocks = zip(indicators, counts, np.cumsum(counts), strict=True)
        return np.concatenate([[], *(values(op)[end - count : end] for op, count, end in blocks)])

    wanted = indicator_values(inner)
    for _ in range(64):  # one step for each bit of a float
        middle = space.whole({name: _halfway(inner[name], outer[name]) for name in columns})
        same = indicator_values(middle) == wanted
        inner = {name: np.where(same, middle[name], x) for name, x in inner.items()}
        outer = {name: np.where(same, x, middle[name]) for name, x in outer.items()}
    return Borders(inner, outer, np.repeat(np.arange(len(indicators)), counts))


def around(borders: Borders, each: int, rng: np.random.Generator) -> dict[str, Floats]:
    """Draw points across the borders, from an ulp away to several times as far as the origin."""
    size = len(borders.indicators)
    parts = []
    for _ in range(each):
        step = rng.choice([-1, 1], size) * 10 ** (1 - 17 * rng.random(size) ** 1.5)
        with np.errstate(all="ignore"):
            moved = {}
            for name, x in borders.inner.items():
                crosses = x != borders.outer[name]
                moved[name] = x * (1 + np.where(crosses, step, 0))
            parts.append(moved)
    # Data are often round numbers, at which steps that usually round are exact.
    return joined(*parts, *(_round_to_few_bits(part, rng) for part in parts[::2]))


def _round_to_few_bits(columns: Columns, rng: np.random.Generator) -> dict[str, Floats]:
    bits = rng.integers(3, 16, size_of(columns))
    parts = {name: np.frexp(x) for name, x in columns.items()}
    with np.errstate(all="ignore"):
        return {n: np.ldexp(np.rint(np.ldexp(m, bits)), e - bits) for n, (m, e) in parts.items()}


def _choose_indicators(program: Op, formula: Op, names: Sequence[str]) -> list[Op]:
    choices = [op.args for op in walk(program) if op.name == "where"]
    outermost = [test for test, _, _ in reversed(choices)][: _MAX_INDICATORS // 2]
    found = [*_is_rising(program, names), *outermost, *_indicators(formula), *_indicators(program)]
    usable = [op for op in dict.fromkeys(found) if op.name != "equal" and cost(op) < _MAX_COST]
    return usable[:_MAX_INDICATORS]


def _indicators(program: Op) -> Iterator[Op]:
    for op in walk(program):
        if op.name in CONDITIONS or op.name in ("floor", "ceil"):
            yield op
        elif op.name in ("add", "subtract"):
            yield op < 0
        elif op.name in CODES and CODES[op.name].cost > 10:
            first, *others = op.args  # a special function often changes its method there
            yield abs(first) < (others[0] if others else 1)


def _is_rising(program: Op, names: Sequence[str]) -> Iterator[Op]:
    """Yield, for each argument, a test that the program rises with its size.

    The test changes at a peak, where the unit of error is least and large terms often cancel.
    """
    for x in map(argument, names):
        below, above = (replace(program, {x: x * (1 + step)}) for step in (-(2**-22), 2**-22))
        yield below < above


def _halfway(a: Floats, b: Floats) -> Floats:
    """Return the float with as many floats between it and `a` as between it and `b`."""
    first, second = (abs(x).view(np.int64) * np.sign(x).astype(np.int64) for x in (a, b))
    middle = first // 2 + second // 2 + (first & second & 1)
    return np.asarray(np.copysign(abs(middle).view(float), middle))
