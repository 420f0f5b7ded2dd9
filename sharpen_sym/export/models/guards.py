"""Keep only the terms of a plan's error bound that can matter, so that its source stays readable.

The running bound of a program, its doubt, has a term for the rounding and for the range of each
step. On sampled points, terms are kept one by one until they account for the full bound wherever
that is too large. A sum over data refuses extreme arguments instead of keeping terms for them.

A *plan* computes a model in stages: sums over data, integrals and roots (stages.py). Each has
*programs*, which are graphs of float operations. A *guard* is the test in the exported source that
the doubt is small enough. A step's RANGE term covers underflow and overflow. A *miss* is a point at
which the full bound is too large and the kept terms do not show it.

Start at `prune`. For each program, `_Sampled.needed` finds the misses, keeps the term with the
largest share of the full bound there, and repeats until no miss is left.
"""

import dataclasses
from collections.abc import Iterable, Sequence

import numpy as np

from sharpen_sym.export.error import borders
from sharpen_sym.export.error.floats import Columns, Floats, Mask, Values, joined, rows, values_at
from sharpen_sym.export.error.space import LIKELY, Space, space_of
from sharpen_sym.export.error.worst_point import ErrorEstimates
from sharpen_sym.export.ir.graph import Op, argument, call, walk
from sharpen_sym.export.models.running_bound import RANGE, ROUNDING, doubt_of
from sharpen_sym.export.models.stages import Plan, Quadrature, Summation, arguments_of
from sharpen_sym.runtime.methods import EPSILON
from sharpen_sym.symbolic.domain import Domain

ErrorTerm = tuple[Op, str]  # a step, and ROUNDING or RANGE

_POINTS = 4_000  # of each kind
_MOST_COMPARED = 300  # points at which the terms are compared
_LEAST_SHARE = 0.01  # if no term explains so much of the misses, all are kept
_BACKWARD = 256  # an error within the effect of so many ulps in the arguments needs no guard
_SPARE = 4  # the guards hold to this share of the bound, and may miss the rest
_LOG_SHARE = 16  # of a log-integrand's size, which its doubt always counts
_LARGE = 1e100  # beyond it or its inverse, a sum over data refuses rather than guards


@dataclasses.dataclass(frozen=True)
class _Weights:
    """The weight of each error in the bound: 1 for those in `sources`, and 0 for the rest."""

    sources: frozenset[ErrorTerm]
    logs: frozenset[Op] = frozenset()

    def __call__(self, op: Op, kind: str) -> float:
        if op in self.logs and kind == ROUNDING:
            return _LOG_SHARE
        return 1 if (op, kind) in self.sources else 0


def prune(plan: Plan, bound: float, domain: Domain) -> Plan:
    """The plan, with only the error terms that it needs to keep to `bound`.

    A lone sum or root may err as if its arguments had. All else is guarded to the bound.
    """
    over_data = any(isinstance(stage, Summation) for stage in plan.stages)
    floor = _LARGE**-1.5 if over_data else plan.floor
    plan = dataclasses.replace(plan, bound=bound / _SPARE, floor=floor)
    is_lone = all(op.name == "argument" for op in plan.outputs) or not plan.stages
    kept: set[ErrorTerm] = set()

    def sample(
        programs: Iterable[Op], backward: bool = is_lone, least: float = floor
    ) -> list["_Sampled"]:
        programs = [op for op in programs if op.args]
        space = space_of(arguments_of(programs, with_variable=True), domain)
        columns = _points(programs, space)
        return [_Sampled(op, columns, plan.limit, backward, least) for op in programs]

    stages = list(plan.stages)
    for place, stage in enumerate(stages):
        if isinstance(stage, Summation):
            limits: dict[str, Op] = {}
            for sampled in sample(stage.terms.values()):
                tests = _size_limits(sampled.columns, stage.length)
                kept |= sampled.needed(kept, tests.values())
                limits |= sampled.excluding(kept, tests, limits)
            stages[place] = dataclasses.replace(stage, needs={**stage.needs, **limits})
        elif isinstance(stage, Quadrature):
            log = sample([stage.log], backward=False, least=0)
            for sampled in log + sample([stage.factor], backward=False):
                kept |= sampled.needed(kept)
        else:
            for sampled in sample([stage.residual]):
                kept |= sampled.needed(kept)
    for sampled in sample(plan.outputs):
        kept |= sampled.needed(kept)
    logs = frozenset(stage.log for stage in stages if isinstance(stage, Quadrature))
    return dataclasses.replace(plan, stages=tuple(stages), counts=_Weights(frozenset(kept), logs))


def _points(programs: Sequence[Op], space: Space) -> Columns:
    """Points of every magnitude, and near the programs' zeros and peaks."""
    rng = np.random.default_rng(2)
    likely = space.draw(_POINTS, rng, LIKELY)
    parts = [likely, space.draw(_POINTS, rng)]
    for program in programs:
        pairs = borders.find(program, program, space, rows(likely, slice(_POINTS // 4)), rng)
        parts.append(space.inside(borders.around(pairs, 4, rng)))
    return joined(*parts)


def _size_limits(columns: Columns, length: str) -> dict[str, Op]:
    """Tests that each of the user's arguments is neither huge nor tiny, by their text."""
    tests = {}
    for name, values in columns.items():
        if name == length or " " in name:  # only the result of a stage has a space in its name
            continue
        x = argument(name)
        tests[f"|{name}| < {_LARGE:g}"] = abs(x) < _LARGE
        text, not_tiny = f"|{name}| > {1 / _LARGE:g}", abs(x) > 1 / _LARGE
        if values.all():
            tests[text] = not_tiny
        else:
            tests[f"{name} = 0 or {text}"] = not_tiny | call("equal", x, 0.0)
    return tests


class _Sampled:
    """A program at sampled points, with its full error bound and the error that is allowed.

    With `backward`, it may also err as if its arguments had. With a `least` size of 0, the program
    is a logarithm, whose absolute error counts.
    """

    def __init__(
        self, program: Op, columns: Columns, limit: float, backward: bool, least: float
    ) -> None:
        self.program, self.columns, self._values = program, columns, values_at(columns)
        size = abs(self._values(program))
        with np.errstate(all="ignore"):
            self._allowed = limit * (size + least) if least else limit + _LOG_SHARE * size
            if backward:
                self._allowed += _BACKWARD * ErrorEstimates(program, columns).unit / EPSILON
        self._answered = size < np.inf
        self._full = self._values(doubt_of(program, {}))

    def needed(self, kept: set[ErrorTerm], tests: Iterable[Op] = ()) -> set[ErrorTerm]:
        """The few errors that make up most of a large doubt, wherever the tests hold."""
        inside = self._holding(tests)
        sources = [(op, kind) for op in walk(self.program) for kind in (ROUNDING, RANGE)]
        found = set(kept)
        while len(failing := np.flatnonzero(self._missed(found) & inside)):
            failing = failing[:: 1 + len(failing) // _MOST_COMPARED]
            values, full = values_at(rows(self.columns, failing)), self._full[failing]

            shares = {x: self._share(x, values, full) for x in sources if x not in found}
            if max(shares.values(), default=0) < _LEAST_SHARE:
                return set(sources)
            found.add(max(shares, key=shares.__getitem__))
        return found

    def excluding(
        self, kept: set[ErrorTerm], tests: dict[str, Op], taken: dict[str, Op]
    ) -> dict[str, Op]:
        """Those of the tests that keep out the points at which the kept errors are not enough."""
        missed, found = self._missed(kept) & self._holding(taken.values()), {}
        while missed.any():
            text = max(tests, key=lambda text: (missed & ~self._values(tests[text])).sum())
            found[text] = tests[text]
            missed &= self._values(tests[text])
        return found

    def _share(self, source: ErrorTerm, values: Values, full: Floats) -> float:
        """How much of the full bound one term makes up, summed over the points."""
        own = values(doubt_of(self.program, {}, _Weights(frozenset([source]))))
        with np.errstate(all="ignore"):
            shares = np.where(own < np.inf, np.nan_to_num(own / full), 1)
        return float(shares.clip(0, 1 / _SPARE).sum())

    def _holding(self, tests: Iterable[Op]) -> Mask:
        return np.asarray(np.all([self._answered, *map(self._values, tests)], axis=0))

    def _missed(self, kept: set[ErrorTerm]) -> Mask:
        """Where the full bound is too large, and the kept terms do not show it."""
        counted: Floats = self._values(doubt_of(self.program, {}, _Weights(frozenset(kept))))
        with np.errstate(all="ignore"):
            return np.asarray(
                (counted < np.inf) & ~(self._full <= self._allowed + _SPARE * counted)
            )
