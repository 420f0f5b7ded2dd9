"""Check a counterexample (a witness) against the assumptions, and simplify its numbers."""

from collections.abc import Iterator
from itertools import product

import sympy as sp
from flint import fmpq

from sharpen_sym.checking.points.sampling import SIMPLE, SMALL, Sampler
from sharpen_sym.checking.preparation import single_elements
from sharpen_sym.numerics.evaluate import evaluate, holds
from sharpen_sym.numerics.values import Point, whole
from sharpen_sym.symbolic import written
from sharpen_sym.symbolic.domain import Domain, ForAll


def broken_assumption(domain: Domain, point: Point) -> sp.Basic | None:
    """Return a condition that fails at the point, or at an element of its data that was used."""
    if any(isinstance(value, sp.Basic) for value in point.values.values()):
        return None  # `compare_exactly` has checked them by algebra.
    rows = dict(point.data.rows) if point.data else {}
    for condition in domain.conditions:
        places = [point]
        if not written.names(condition) <= point.values.keys():
            places = [_at_row(point, indices, row) for indices, row in rows.items()]
        if any(holds(condition, place) is False for place in places):
            return condition
    for each in domain.between_elements if rows else ():
        if not _holds_for_all(each, point, set(rows)):
            return each.condition
    return None


def _at_row(point: Point, indices: tuple[int, ...], row: dict[str, fmpq]) -> Point:
    """Return the point with `y_i` and `i` set to the elements and index of one row of data."""
    elements = {name.replace("[]", "_i"): x for name, x in row.items() if name.endswith("[]")}
    return Point(point.values | elements | {"i": fmpq(indices[0])}, point.data)


def _holds_for_all(stated: ForAll, point: Point, used: set[tuple[int, ...]]) -> bool:
    """Whether a condition between elements holds for every choice among those that were used."""
    if not written.names(stated.condition) <= {*point.values, *stated.indices}:
        return False
    elements = single_elements(stated.condition)
    positions = sorted({fmpq(k) for indices in used for k in indices})
    for chosen in product(positions, repeat=len(stated.indices)):
        at = Point(point.values | dict(zip(stated.indices, chosen, strict=True)), point.data)
        touched = {(e.base, tuple(whole(evaluate(k, at)) for k in e.indices)) for e in elements}
        # As in y_i != y_j, it speaks of different elements.
        applies = len(touched) == len(elements) and all(indices in used for _, indices in touched)
        if applies and not holds(stated.condition, at):
            return False
    return True


def simpler_points(sampler: Sampler, name: str, base: Point) -> Iterator[Point]:
    """Yield points whose value of this variable is easier to check by hand."""
    value = base.values[name]
    if value.height_bits() > 4 and base.data is None:
        options = [*SMALL, *SIMPLE, *_roundings(value)]
        yield from sampler.points_along(
            name, base, [x for x in options if _complexity(x) < _complexity(value)]
        )


def _complexity(x: fmpq) -> int:
    return len(str(x.p).rstrip("0")) * 2 + int(x.p.bit_length() + 2 * x.q.bit_length()) // 6


def _roundings(x: fmpq) -> list[fmpq]:
    """Return the number rounded down and up, to ever more digits."""
    leading = (x.p.bit_length() - x.q.bit_length()) * 3 // 10
    units = [fmpq(10) ** (leading - k) for k in (0, 1, 2, 3, 4, 5, 8)]
    return [((x / unit).floor() + up) * unit for unit in units for up in (0, 1)]
