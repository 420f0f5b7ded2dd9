"""Operations of a machine instruction or a few. `jit` gives each its compiled form."""

import math
import struct
from collections.abc import Callable
from fractions import Fraction
from typing import Any

import numpy as np

NO_VALUE = 1_000_000  # in place of a need's number, for a point at which a formula has no value

# NumPy's, since those of `math` give integers or raise.
ceil: Callable[[float], float] = np.ceil
floor: Callable[[float], float] = np.floor
rint: Callable[[float], float] = np.rint
sqrt: Callable[[float], float] = np.sqrt
fmod: Callable[[float, float], float] = np.fmod
mod: Callable[[float, float], float] = np.mod


def where(condition: bool, chosen: float, other: float) -> float:
    """A choice without a branch, which would keep a loop from vectorising."""
    return chosen if condition else other


def fma(a: float, b: float, c: float) -> float:
    """a*b + c, rounded once."""
    if not math.isfinite(plain := a * b + c):
        return plain
    return float(Fraction(a) * Fraction(b) + Fraction(c))


def polynomial(x: float, coefficients: tuple[float, ...]) -> float:
    """The lowest power comes first."""
    total = 0.0
    for coefficient in reversed(coefficients):
        total = fma(total, x, coefficient)
    return total


def to_bits(x: float) -> int:
    return int(struct.unpack("q", struct.pack("d", x))[0])


def from_bits(bits: int) -> float:
    return float(struct.unpack("d", struct.pack("q", bits))[0])


def loose_sum(total: float, term: float) -> float:
    """A running sum whose terms may be taken in any order, so that its loop vectorises."""
    return total + term


def larger(top: float, value: float) -> float:
    """A running maximum of numbers, of which none is NaN."""
    return max(top, value)


def scratch(size: int) -> Any:
    """Room for a fixed number of floats, on the stack."""
    return np.zeros(size)


def each(count: int) -> range:
    """For a loop whose turns are independent, but for running sums and maxima."""
    return range(count)


def highest(values: Any, count: int) -> int:
    """The place of the largest of the first values."""
    best = 0
    for k in range(count):
        best = k if values[k] > values[best] else best
    return best
