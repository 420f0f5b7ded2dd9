"""Define `Row`, an entry in the table of mathematical functions, and helpers to fill it in.

For example, `Row(sp.sin, "sin", arb.sin, code=standard("sin"))` gives the SymPy class, the typed
name, the value on balls (Arb's numbers with error bounds), and the code to export.

- `Code`, `standard`, `portable` and `library` fill in `Row.code`. A *kernel* is the numerical
  routine that computes the function.
- `above`, `integer`, `one_of` and the like build conditions for `Row.defined`. All those in a list
  must hold. The functions after `Row` are the conditions of particular special functions.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import sympy as sp

from sharpen_sym.symbolic import written
from sharpen_sym.symbolic.written import add, divide, subtract

# Marks a kernel of `runtime.portable`, which is printed in full where a language lacks it.
OWN = "own:"


class Code:
    """How a function is computed: by its compiled kernel, and in each language.

    A spelling is a function's name, or a template in which `#1` is the first argument, or None if
    the language lacks the function. The keywords are the names of languages, and `default` serves
    the rest. A language can also bring spellings of its own: see `Language.spelling`.
    """

    def __init__(
        self, kernel: str | None, cost: float, default: str | None = None, **spellings: str | None
    ) -> None:
        self.kernel = kernel  # in `runtime.kernels`; without one, NumPy runs Python's spelling
        self.cost = cost  # of the kernel, in additions
        self._default, self._spellings = default, spellings

    def spelling(self, *languages: str) -> str | None:
        """The spelling for the first of these languages that has one, or else the default."""
        for language in languages:
            if language in self._spellings:
                return self._spellings[language]
        return self._default


def standard(
    name: str, numpy: str = "", cost: float = 50, kernel: str = "", **spellings: str
) -> Code:
    """A function that every language has, under `name` unless the others say otherwise."""
    in_numpy = {"python": f"np.{numpy or name}", "jax": f"jnp.{numpy or name}"}
    return Code(kernel or name, cost, name, **(in_numpy | spellings))


def portable(name: str, cost: float, kernel: str = "", **native: str) -> Code:
    """A function that is our own, but for the languages that have a sound one."""
    return Code(kernel or name, cost, OWN + name, **native)


def library(python: str, r: str | None = None, **others: str) -> Code:
    """A function that has no kernel, and that only SciPy and the languages named have."""
    return Code(None, 1000, python=python, r=r, **others)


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


# Where the special functions with the more intricate domains have a finite real value.

_ONE = sp.S.One


def double_factorial(n: sp.Expr) -> list[sp.Basic]:
    return [integer(n), *one_of([at_least(n)], [fractional(divide(n, sp.S(2)))])]


def binomial(n: sp.Expr, k: sp.Expr) -> list[sp.Basic]:
    return one_of([integer(k)], off_poles(n, 1))


def rising(x: sp.Expr, k: sp.Expr) -> list[sp.Basic]:
    return one_of([integer(k), at_least(k)], [integer(k), at_most(x)], off_poles(add(x, k)))


def falling(x: sp.Expr, k: sp.Expr) -> list[sp.Basic]:
    return rising(add(subtract(x, k), _ONE), k)


def polygamma(order: sp.Expr, x: sp.Expr) -> list[sp.Basic]:
    return one_of([above(x)], [integer(order), at_least(order), fractional(x)])


def _hurwitz(s: sp.Expr, a: sp.Expr) -> list[sp.Basic]:
    return one_of([above(a)], [integer(s), fractional(a)], [integer(s), at_most(s)])


def zeta(s: sp.Expr, a: sp.Expr = _ONE) -> list[sp.Basic]:
    return [nonzero(subtract(s, _ONE)), *_hurwitz(s, a)]


def harmonic(n: sp.Expr, order: sp.Expr = _ONE) -> list[sp.Basic]:
    return _hurwitz(order, add(n, _ONE))


def lower_gamma(a: sp.Expr, x: sp.Expr) -> list[sp.Basic]:
    return one_of([above(a), at_least(x)], [above(a), integer(a)], [fractional(a), above(x)])


def upper_gamma(a: sp.Expr, x: sp.Expr) -> list[sp.Basic]:
    return one_of([above(x)], [above(a), at_least(x)], [above(a), integer(a)])


def regularized_beta(a: sp.Expr, b: sp.Expr, *ends: sp.Expr) -> list[sp.Basic]:
    return [*positive(a, b), *(condition for end in ends for condition in within(end, 0, 1))]


def incomplete_beta(a: sp.Expr, b: sp.Expr, *ends: sp.Expr) -> list[sp.Basic]:
    """A shape may be negative if the range stays away from its end."""
    return [
        *(condition for end in ends for condition in within(end, 0, 1)),
        *one_of(positive(a), positive(*ends)),
        *one_of(positive(b), positive(*(subtract(_ONE, end) for end in ends))),
    ]


def lambert(x: sp.Expr, branch: sp.Expr = sp.S.Zero) -> list[sp.Basic]:
    lower = [equal(branch, -1), sp.Lt(x, 0, evaluate=False)]
    return [at_least(x, -sp.exp(-1)), *(one_of([equal(branch, 0)], lower) if branch != 0 else [])]


def bessel(order: sp.Expr, x: sp.Expr) -> list[sp.Basic]:
    """Of the first kind."""
    return one_of([above(x)], [integer(order)], [at_least(x), above(order)])


def polylog(order: sp.Expr, x: sp.Expr) -> list[sp.Basic]:
    rational = [integer(order), at_most(order), above(x, 1)]
    return one_of([sp.Lt(x, 1, evaluate=False)], [at_most(x, 1), above(order, 1)], rational)


def exponential_integral(order: sp.Expr, x: sp.Expr) -> list[sp.Basic]:
    elementary = [integer(order), at_most(order), nonzero(x)]
    return one_of([above(x)], [at_least(x), above(order, 1)], elementary)
