"""One row of the table of functions."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import sympy as sp

from sharpen_sym.symbolic import written

# Marks a kernel of `runtime.portable`, which is printed in full where a language lacks it.
OWN = "own:"


class Code(NamedTuple):
    """Each entry is a function's name, or a template in which `#1` is the first argument.

    None means that the language lacks the function.
    """

    kernel: str | None  # in `runtime.kernels`; without one, NumPy runs the Python entry
    python: str | None
    c: str | None
    r: str | None
    cost: float = 20  # of the kernel, in additions
    jax: str | None = None
    stan: str | None = None


def standard(name: str, numpy: str = "", cost: float = 50, **others: str) -> Code:
    """A function that every language has."""
    numpy = f"np.{numpy or name}"
    return Code(name, numpy, name, name, cost, f"j{numpy}", name)._replace(**others)  # type: ignore[arg-type]


def portable(name: str, cost: float, **native: str) -> Code:
    """A function that is our own, but for the languages that have a sound one."""
    own = OWN + name
    return Code(name, own, own, own, cost, own, own)._replace(**native)  # type: ignore[arg-type]


def library(python: str, r: str | None = None) -> Code:
    """A function that has no kernel, and that C, JAX and Stan lack."""
    return Code(None, python, None, r, 1000)


def above(x: sp.Expr, low: sp.Expr | int = 0) -> sp.Basic:
    return sp.Gt(x, low, evaluate=False)


def at_least(x: sp.Expr, low: sp.Expr | int = 0) -> sp.Basic:
    return sp.Ge(x, low, evaluate=False)


def nonzero(x: sp.Expr) -> sp.Basic:
    return sp.Ne(x, 0, evaluate=False)


def positive(*args: sp.Expr) -> list[sp.Basic]:
    return [above(x) for x in args]


def between(x: sp.Expr, low: int, high: int) -> list[sp.Basic]:
    return [above(x, low), sp.Lt(x, high, evaluate=False)]


def within(x: sp.Expr, low: int, high: int) -> list[sp.Basic]:
    return [at_least(x, low), sp.Le(x, high, evaluate=False)]


def at_most(x: sp.Expr, high: sp.Expr | int = 0) -> sp.Basic:
    return sp.Le(x, high, evaluate=False)


def equal(x: sp.Expr, value: int) -> sp.Basic:
    return sp.Eq(x, value, evaluate=False)


def one_of(*options: list[sp.Basic]) -> list[sp.Basic]:
    """All the conditions of at least one of these lists."""
    return [written.build(sp.Or, (written.build(sp.And, option) for option in options))]


def integer(x: sp.Expr) -> sp.Basic:
    return sp.Eq(x, sp.floor(x, evaluate=False), evaluate=False)


def fractional(x: sp.Expr) -> sp.Basic:
    return sp.Ne(x, sp.floor(x, evaluate=False), evaluate=False)


def off_poles(x: sp.Expr, shift: int = 0) -> list[sp.Basic]:
    """Where Γ(x + shift) is finite."""
    return [sp.Or(above(x, -shift), fractional(x), evaluate=False)]


def power_defined(base: sp.Expr, exponent: sp.Expr) -> list[sp.Basic]:
    if exponent.is_Rational:
        if exponent.is_Integer:
            return [nonzero(base)] if exponent.p < 0 else []
        return [above(base) if exponent.p < 0 else at_least(base)]
    return [
        sp.Or(at_least(base), integer(exponent), evaluate=False),
        sp.Or(nonzero(base), at_least(exponent), evaluate=False),
    ]


@dataclass(frozen=True)
class Row:
    """All that the product knows about one function.

    In templates, `#1` stands for the first argument.
    """

    head: type[sp.Function]
    names: str  # as typed in plain text or in \operatorname, the usual one first
    enclose: Callable[..., Any]  # Arb balls to a ball; not finite where there is no real value
    latex: str | None = None  # a template; by default, the upright name and its arguments
    defined: Callable[..., list[sp.Basic]] = lambda *args: []  # conditions for a finite real value
    exact: Callable[..., Any] | None = None  # rationals to a rational, or None to use the ball
    switches: Callable[..., list[sp.Expr]] = lambda *args: []  # zero at its kinks and jumps
    code: Code | None = None  # its compiled kernel, and how each language computes it
    expansion: Callable[..., sp.Expr | None] = lambda *args: None  # for export, by other functions

    @property
    def name(self) -> str:
        return self.names.split()[0]
