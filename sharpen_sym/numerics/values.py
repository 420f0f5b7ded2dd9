"""Values, and the ways in which an expression can lack one."""

from dataclasses import dataclass, field
from typing import Any, TypeAlias

import sympy as sp
from flint import arb, fmpq

# An exact `fmpq` where the arithmetic allows it, else an `arb` ball.
Value: TypeAlias = Any


class NoValue(Exception):
    """No value was found. The message says why, and the subclass says whether one may exist."""


class Undefined(NoValue):
    """There is certainly no finite real value."""


class Divergent(Undefined):
    """An integral, sum or limit without a finite value. `sign` is 1 for +∞, -1 for -∞, else 0."""

    def __init__(self, message: str, sign: int = 0) -> None:
        super().__init__(message)
        self.sign = sign


class Unsettled(NoValue):
    """There may be a value, but this precision and method did not find it."""


class SeveralRoots(Unsettled):
    """An equation that was to have one root has more."""


class Unsupported(Unsettled):
    """No precision would help."""


@dataclass
class Method:
    """How integrals, infinite sums and limits are to be found, and flags that say how it went."""

    second: bool = False  # use the second method of each: a bound if there is one, else SymPy
    by_sympy: bool = False  # as the second method, use SymPy for integrals and sums too
    horizon: int = 64  # an integral is bounded to e^±horizon from each cut: e^64 is 6e27
    estimated: bool = False  # set once a value needs one of these methods
    fallible: bool = False  # set once a second method has given less than a bound
    unsure_root: bool = False  # set once a root is not shown to be the only one
    roots: dict[object, arb | NoValue] = field(default_factory=dict)  # those sought so far


@dataclass
class Point:
    """Values by name. An element of indexed data is `data(name, indices)`."""

    values: dict[str, Value]
    data: Any = None
    method: Method = field(default_factory=Method)

    def where(self, name: str, value: Value) -> "Point":
        """A copy in which `name` has this value. It shares the data and the method."""
        return Point({**self.values, name: value}, self.data, self.method)


def ball(value: Value) -> arb:
    """The value as an Arb ball."""
    if type(value) is arb:
        return value
    return arb(value) if type(value) is fmpq else value.ball()


def rational(value: Value) -> fmpq:
    """The value itself, or the centre of its ball."""
    if type(value) is fmpq:
        return value
    # FLINT aborts the process on a number that is too long to write out.
    if not (centre := ball(value).mid()).is_finite() or abs(centre.man_exp()[1]) > 10**6:
        raise Unsettled("a number is too large or too small to be held exactly")
    return centre.fmpq()


def to_sympy(value: fmpq | sp.Expr) -> sp.Expr:
    return sp.Rational(int(value.p), int(value.q)) if type(value) is fmpq else value


def whole(value: Value) -> int:
    """The value as an integer, as a bound of a sum or an index must be."""
    if type(value) is fmpq and value.q == 1:
        return int(rational(value).p)
    number = ball(value)
    if number.is_integer():
        return int(rational(value).p)
    if number.contains_integer():
        raise Unsettled("a bound or index may not be an integer")
    raise Undefined("a bound or index is not an integer")
