"""A model's `Plan`: the sums, integrals and roots that it computes, in order, as programs.

A stage's result is an argument of later programs, with a name such as `total 1`. With it come its
error bound, `total 1 doubt`, and `total 1 size`, which is the size of all its terms had none
cancelled.

A *program* is a graph of float operations (`Op`), and its *doubt* is its error bound in units of
2^-53 (running_bound.py). An integral also has a result such as `area 2 level`: its other results
are to be multiplied by exp(level). A *careful* plan corrects its own rounding (ir/compensated.py).
"""

import dataclasses
import math
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from sharpen_sym.export.ir.compensated import compensate, inexact
from sharpen_sym.export.ir.graph import (
    CONDITIONS,
    NEAR,
    ZERO,
    Op,
    argument,
    call,
    number,
    polynomial,
    replace,
    walk,
    where,
)
from sharpen_sym.export.models.running_bound import (
    FLOOR,
    RANGE,
    ROUNDING,
    Weight,
    doubt_of,
    full_weight,
    size,
)
from sharpen_sym.runtime.methods import EPSILON
from sharpen_sym.runtime.special import elementary

_HALF_LOG_TWO_PI = number(0.9189385332046728, -3.8782941580672414e-17)


def _near(name: str) -> Callable[[Op], Op]:
    return lambda x: call(NEAR[name], where(abs(x) < elementary.NEAR, x, math.nan))


# Each is NaN where it does not hold. The kernels that they replace call the C library.
_INLINED: dict[str, Callable[[Op], Op]] = {
    "lgamma": lambda x: (
        (x - 0.5) * call("log", x) - x + _HALF_LOG_TWO_PI + call("stirling_error", x)
    ),
    "digamma": lambda x: call("log", x) - call("digamma_gap", x),
    **{name: _near(name) for name in NEAR},
}
# Far out these are series, whose first term is plain arithmetic and so can be compensated.
_FAR = 40
_SERIES: dict[str, Callable[[Op, Op], Op]] = {
    "digamma_gap": lambda x, t: (
        0.5 / x + t * polynomial(t, (1 / 12, -1 / 120, 1 / 252, -1 / 240, 1 / 132))
    ),
    "stirling_error": lambda x, t: (
        (1 - t * polynomial(t, (1 / 30, -1 / 105, 1 / 140, -1 / 99))) / (12 * x)
    ),
}
# What is left of each operation's rounding error, once it is compensated.
_REMAINING = dict.fromkeys(["number", "add", "subtract", "multiply", "divide", "sqrt"], 2.0**-30)
_REMAINING |= dict.fromkeys(["log", "log1p", "exp", "expm1", "power"], 2.0**-11)
_EXACT = {"argument", "negative", "abs", "where", "maximum", "minimum", *CONDITIONS}


def inline_kernels(program: Op) -> Op:
    """Replace the kernels that call the C library by steps that can be vectorised."""
    new: dict[Op, Op] = {}
    for op in walk(program):
        args = tuple(new[arg] for arg in op.args)
        new[op] = _INLINED[op.name](*args) if op.name in _INLINED else Op(op.name, args, op.data)
    return new[program]


def with_far_series(program: Op) -> Op:
    """Use the asymptotic series of `_SERIES` for large arguments."""
    new: dict[Op, Op] = {}
    for op in walk(program):
        args = tuple(new[arg] for arg in op.args)
        new[op] = Op(op.name, args, op.data)
        if op.name in _SERIES:
            (x,) = args
            new[op] = where(x > _FAR, _SERIES[op.name](x, 1 / x / x), new[op])
    return new[program]


def with_compensation(program: Op) -> Op:
    """The program with its rounding errors carried along.

    A function that cannot be compensated is given corrected arguments.
    """
    calls: dict[Op, Op] = {}
    new: dict[Op, Op] = {}

    def corrected(op: Op) -> Op:
        return replace(compensate(op, set(inexact(op))), calls)

    for op in walk(program):
        args = tuple(new[arg] for arg in op.args)
        new[op] = Op(op.name, args, op.data)
        if op.name not in _REMAINING.keys() | _EXACT:
            new[op] = argument(f"call {len(calls)}")
            calls[new[op]] = Op(op.name, tuple(map(corrected, args)), op.data)
    return corrected(new[program])


def compensated_weight(op: Op, kind: str) -> float:
    """The weight of an error in the error bound of a program `with_compensation`."""
    return 1 if kind == RANGE else _REMAINING.get(op.name, 1)


VARIABLE = "u "  # of an integral or a root. No user's name has a space
# The ends of a panel of quadrature, and the shares of it at which one of its cells starts and ends.
CELL = ("start ", "end ", "left ", "right ")
NOTHING_UNSEEN = number(-math.inf)
ONE_RESULT = ("place", "unseen")  # the pieces that give a number, and not a tuple


@dataclass(frozen=True)
class Summation:
    """Sums over the same data, in one pass."""

    length: str
    elements: tuple[str, ...]
    terms: Mapping[str, Op]
    quick_terms: Mapping[str, Op]  # which are beyond the bound more often
    needs: Mapping[str, Op]  # conditions on the elements and the scalars, by their text
    orders: Mapping[str, tuple[str, ...]]  # by what the term of each sum is differentiated
    predictors: tuple[Op, ...]  # inner sums such as a + b x_i: see `summands.Summand`

    @property
    def results(self) -> list[str]:
        return [x for name in self.terms for x in (name, f"{name} doubt", f"{name} size")]

    def with_programs(self, change: Callable[[Op], Op]) -> "Summation":
        return dataclasses.replace(
            self, terms={name: change(op) for name, op in self.terms.items()}
        )


@dataclass(frozen=True)
class Quadrature:
    """The integral of exp(log) factor over the line. It is exp(level) times the result."""

    name: str
    log: Op
    factor: Op
    cuts: tuple[Op, ...]  # where to cut the line, in rising order
    unseen: Op  # the logarithm of the mass that nodes could miss on a cell

    @property
    def results(self) -> list[str]:
        return [self.name, *(f"{self.name} {word}" for word in ("doubt", "size", "level"))]

    def with_programs(self, change: Callable[[Op], Op]) -> "Quadrature":
        log, factor, unseen, *cuts = map(change, (self.log, self.factor, self.unseen, *self.cuts))
        return Quadrature(self.name, log, factor, tuple(cuts), unseen)


@dataclass(frozen=True)
class Solution:
    """A root, which is the zero of the residual. `place` maps the line onto its interval."""

    name: str
    residual: Op
    place: Op

    @property
    def results(self) -> list[str]:
        return [self.name, f"{self.name} doubt", f"{self.name} size"]

    def with_programs(self, change: Callable[[Op], Op]) -> "Solution":
        return Solution(self.name, change(self.residual), change(self.place))


Stage = Summation | Quadrature | Solution


@dataclass(frozen=True)
class Plan:
    """The stages of a model, and the programs that give its outputs from their results."""

    stages: tuple[Stage, ...]
    outputs: tuple[Op, ...]
    bound: float  # in ulps of an output's scale
    counts: Weight = full_weight  # how much each source of error counts in an error bound
    floor: float = FLOOR  # the least scale

    def with_programs(self, change: Callable[[Op], Op]) -> "Plan":
        stages = tuple(stage.with_programs(change) for stage in self.stages)
        return dataclasses.replace(self, stages=stages, outputs=tuple(map(change, self.outputs)))

    def compiled(self, careful: bool) -> "Plan":
        """The plan as the compiled loops run it. The careful one keeps about three digits more."""
        if careful:
            plan = self.with_programs(lambda op: with_far_series(inline_kernels(op)))
            return dataclasses.replace(plan, counts=compensated_weight)
        quick = (
            dataclasses.replace(s, terms=s.quick_terms) if isinstance(s, Summation) else s
            for s in self.stages
        )
        return dataclasses.replace(self, stages=tuple(quick)).with_programs(inline_kernels)

    def value(self, program: Op) -> Op:
        """The program as it is run: compensated, if this is a careful plan."""
        return with_compensation(program) if self.counts is compensated_weight else program

    @property
    def limit(self) -> float:
        """The largest error bound that is accepted, for a scale of 1. An ulp counts as 2 units."""
        return 2.0 * self.bound

    @property
    def aim(self) -> float:
        """The share of an integral that its quadrature may miss."""
        return self.limit * EPSILON / 16

    @property
    def may_hide_peaks(self) -> bool:
        """Whether an integrand was not shown to have only one peak."""
        integrals = (stage for stage in self.stages if isinstance(stage, Quadrature))
        return any(stage.unseen is not NOTHING_UNSEEN for stage in integrals)

    def doubt(self, program: Op, uncertain: Mapping[Op, Op] = {}) -> Op:
        """The program for the error bound. `uncertain` gives those of further arguments."""
        doubt = doubt_of(program, {**self._error_bounds, **uncertain}, self.counts)
        return doubt + size(program) if self.counts is compensated_weight else doubt

    def accepts(self, output: Op) -> Op:
        """The test that the output is within the bound."""
        return self.doubt(output) <= self.limit * self.scale(output)

    def pieces(self, stage: Quadrature | Solution) -> dict[str, tuple[list[str], list[Op]]]:
        """The functions that the stage's method calls: what each takes first, and its results."""
        u = argument(VARIABLE)
        if isinstance(stage, Solution):
            residual = [self.value(stage.residual), self.doubt(stage.residual)]
            return {"residual": ([VARIABLE], residual), "place": ([VARIABLE], [stage.place])}
        rounded = {u: abs(u)} if self.counts(u, ROUNDING) else {}
        integrand = [
            x for op in (stage.log, stage.factor) for x in (self.value(op), self.doubt(op, rounded))
        ]
        return {
            "integrand": ([VARIABLE], integrand),
            "cuts": ([], list(stage.cuts)),
            "unseen": (list(CELL), [stage.unseen]),
        }

    def given(self, stage: Stage) -> list[str]:
        """The scalars that the stage needs."""
        if not isinstance(stage, Summation):
            return arguments_of(op for _, roots in self.pieces(stage).values() for op in roots)
        terms = stage.terms.values()
        names = arguments_of([*terms, *map(self.doubt, terms), *stage.needs.values()])
        return [name for name in names if name not in stage.elements]

    def scale(self, output: Op) -> Op:
        """The size against which an error is judged: its own, and what cancels in its parts."""
        sizes = {argument(x): argument(f"{x} size") for x in self._parts}
        if output in sizes:
            return sizes[output] + self.floor
        slacks = {part: whole - abs(part) for part, whole in sizes.items()}
        return size(output) + doubt_of(output, slacks, lambda op, kind: 0) + self.floor

    def accumulated(self, stage: Summation) -> dict[str, Op]:
        """For each result of the stage, the program of the terms that it adds up."""
        programs = []
        for term in stage.terms.values():
            value, error_bound = self.value(term), self.doubt(term)
            if self._combines_parts:
                error_bound += size(term)
            programs += [value, error_bound, size(term)]
        return dict(zip(stage.results, programs, strict=True))

    @property
    def _combines_parts(self) -> bool:
        return len(self.stages) > 1 or any(op.args for op in self.outputs)

    @cached_property
    def _parts(self) -> list[str]:
        results = [name for stage in self.stages for name in stage.results]
        return [name for name in results if f"{name} size" in results]

    @cached_property
    def _error_bounds(self) -> dict[Op, Op]:
        """The argument that holds each part's error bound. A lone sum has none if none counts."""
        exact: set[str] = set()
        for stage in self.stages:
            if isinstance(stage, Summation) and not self._combines_parts:
                terms = stage.terms.items()
                exact.update(name for name, op in terms if doubt_of(op, {}, self.counts) is ZERO)
        return {argument(x): argument(f"{x} doubt") for x in self._parts if x not in exact}


def arguments_of(programs: Iterable[Op], *, with_variable: bool = False) -> list[str]:
    """The sorted names of the programs' arguments, by default without a stage's own variables."""
    names = {op.data for op in walk(*programs) if op.name == "argument"}
    return sorted(names if with_variable else names - {VARIABLE, *CELL})


def dependent_ops(program: Op, varying: Collection[str]) -> list[Op]:
    """The operations that depend on any of these arguments."""
    found: dict[Op, None] = {}
    for op in walk(program):
        is_varying = op.name == "argument" and op.data in varying
        if is_varying or any(x in found for x in op.args):
            found[op] = None
    return list(found)


def hoisted(
    programs: Sequence[Op], varying: Collection[str], worth: Callable[[Op], bool] = bool
) -> tuple[dict[str, Op], list[Op]]:
    """Take out of the programs what does not depend on the `varying` arguments.

    Gives those parts by new names, and the programs with those names as arguments.
    """
    inside = dict.fromkeys(op for program in programs for op in dependent_ops(program, varying))
    fed = dict.fromkeys([*(arg for op in inside for arg in op.args), *programs])
    constant = [op for op in fed if op.args and op not in inside and worth(op)]
    fixed = {f"fixed {k}": op for k, op in enumerate(constant)}
    changes = {op: argument(name) for name, op in fixed.items()}
    return fixed, [replace(program, changes) for program in programs]
