"""The smallest operations that numeric code is built from: one machine instruction or a few.

The bodies here run in plain Python. Under Numba, `jit` replaces each with a compiled form, so a new
one needs an entry there too. Both forms give the same bits, but for the order of a `loose_sum`.
"""

import ctypes
import os
import struct
from collections.abc import Callable, Sequence
from functools import cache, reduce
from operator import mul
from typing import Any

import numpy as np

C_LIBRARY = ctypes.CDLL("ucrtbase" if os.name == "nt" else None)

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
    return _by_c("fma", a, b, c)


# C's, since Python and Numba each have their own.
def gamma(x: float) -> float:
    return _by_c("tgamma", x)


def lgamma(x: float) -> float:
    return _by_c("lgamma", x)


def hypot(x: float, y: float) -> float:
    return _by_c("hypot", x, y)


def _by_c(name: str, *args: float) -> float:
    return float(_c_function(name, len(args))(*args))


@cache
def _c_function(name: str, arity: int) -> Any:
    return ctypes.PYFUNCTYPE(*[ctypes.c_double] * (1 + arity))((name, C_LIBRARY))


def polynomial(x: float, coefficients: tuple[float, ...]) -> float:
    """The lowest power comes first."""
    return float(in_chains(x, coefficients, fma, mul))


def in_chains(
    x: Any, terms: Sequence[Any], fused: Callable[..., Any], times: Callable[..., Any]
) -> Any:
    """A polynomial, by the given operations."""

    def horner(at: Any, terms: Sequence[Any]) -> Any:
        return reduce(lambda total, term: fused(total, at, term), reversed(terms))

    if len(terms) < 10:
        return horner(x, terms)
    # Four short chains run side by side. The first terms, which decide the rounding, come last.
    # With coefficients c, chain i is c[2+i] + c[6+i] x⁴ + c[10+i] x⁸ + ..., and multiplies x^(2+i).
    fourth = times(square := times(x, x), square)
    return horner(x, [*terms[:2], *(horner(fourth, terms[2 + i :: 4]) for i in range(4))])


def to_bits(x: float) -> int:
    return int(struct.unpack("q", struct.pack("d", x))[0])


def from_bits(bits: int) -> float:
    return float(struct.unpack("d", struct.pack("Q", bits % 2**64))[0])


def loose_sum(total: float, term: float) -> float:
    """A running sum whose terms may be taken in any order, so that its loop vectorises."""
    return total + term


def larger(top: float, value: float) -> float:
    """A running maximum of numbers, of which none is NaN."""
    return max(top, value)


def scratch(size: int) -> Any:
    """Room for a fixed number of floats, on the stack."""
    return np.zeros(size)


def room(size: int) -> Any:
    """The same as a bare pointer, which is how compiled code gets an array."""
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
