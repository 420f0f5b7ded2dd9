"""Make a counterexample easier to check by hand."""

from collections.abc import Iterator

from flint import fmpq

from sharpen_sym.checking.points.sampling import SIMPLE, SMALL, Sampler
from sharpen_sym.precise.values import Point


def simpler(sampler: Sampler, name: str, base: Point) -> Iterator[Point]:
    """Points whose value of this variable is easier to check by hand."""
    value = base.values[name]
    if value.height_bits() > 4 and base.data is None:
        options = [*SMALL, *SIMPLE, *_roundings(value)]
        yield from sampler.along(name, base, [x for x in options if _length(x) < _length(value)])


def _length(x: fmpq) -> int:
    return len(str(x.p).rstrip("0")) * 2 + int(x.p.bit_length() + 2 * x.q.bit_length()) // 6


def _roundings(x: fmpq) -> list[fmpq]:
    """The number to ever more digits, up and down."""
    leading = (x.p.bit_length() - x.q.bit_length()) * 3 // 10
    units = [fmpq(10) ** (leading - k) for k in (0, 1, 2, 3, 4, 5, 8)]
    return [((x / unit).floor() + up) * unit for unit in units for up in (0, 1)]
