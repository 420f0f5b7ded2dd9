"""Cut a plan's doubts down to the errors that can matter, so that its source stays readable."""

import dataclasses
from collections.abc import Iterable, Sequence

import numpy as np

from sharpen_sym.export.error import borders
from sharpen_sym.export.error.floats import Columns, Floats, Mask, Values, joined, rows, values_at
from sharpen_sym.export.error.space import LIKELY, Space, space_of
from sharpen_sym.export.error.worst_point import Doubts
from sharpen_sym.export.ir.graph import Op, argument, call, walk
from sharpen_sym.export.models.running_bound import RANGE, ROUNDING, doubt_of
from sharpen_sym.export.models.stages import Plan, Quadrature, Summation, arguments_of
from sharpen_sym.runtime.methods import EPSILON
from sharpen_sym.symbolic.domain import Domain

Source = tuple[Op, str]

_POINTS, _SAMPLED = 4_000, 300
_BACKWARD = 256  # an error within the effect of so many ulps in the arguments needs no guard
_SPARE = 4  # the guards hold to this share of the bound, and may miss the rest
_LOG_SHARE = 16  # of a log-integrand's size, which its doubt always counts
_LARGE = 1e100  # beyond it or its inverse, a sum over data refuses rather than guards


@dataclasses.dataclass(frozen=True)
class _Kept:
    sources: frozenset[Source]
    logs: frozenset[Op] = frozenset()

    def __call__(self, op: Op, kind: str) -> float:
        return _LOG_SHARE if op in self.logs and kind == ROUNDING else (op, kind) in self.sources


def lightened(plan: Plan, bound: float, domain: Domain) -> Plan:
    """A lone sum or root may err as if its arguments had. All else is guarded to the bound."""
    over_data = any(isinstance(stage, Summation) for stage in plan.stages)
    floor = _LARGE**-1.5 if over_data else plan.floor
    plan = dataclasses.replace(plan, bound=bound / _SPARE, floor=floor)
    alone = all(op.name == "argument" for op in plan.outputs) or not plan.stages
    kept: set[Source] = set()

    def screens(
        programs: Iterable[Op], excused: bool = alone, least: float = floor
    ) -> list["_Screen"]:
        programs = [op for op in programs if op.args]
        space = space_of(arguments_of(programs, with_variable=True), domain)
        columns = _points(programs, space)
        return [_Screen(op, columns, plan.limit, excused, least) for op in programs]

    stages = list(plan.stages)
    for place, stage in enumerate(stages):
        if isinstance(stage, Summation):
            limits: dict[str, Op] = {}
            for screen in screens(stage.terms.values()):
                tests = _moderate({x: v for x, v in screen.columns.items() if x != stage.length})
                kept |= screen.needed(kept, tests.values())
                limits |= screen.excluding(kept, tests, limits)
            stages[place] = dataclasses.replace(stage, needs={**stage.needs, **limits})
        elif isinstance(stage, Quadrature):
            for screen in screens([stage.log], False, 0) + screens([stage.factor], False):
                kept |= screen.needed(kept)
        else:
            for screen in screens([stage.residual]):
                kept |= screen.needed(kept)
    for screen in screens(plan.outputs):
        kept |= screen.needed(kept)
    logs = frozenset(stage.log for stage in stages if isinstance(stage, Quadrature))
    return dataclasses.replace(plan, stages=tuple(stages), counts=_Kept(frozenset(kept), logs))


def _points(programs: Sequence[Op], space: Space) -> Columns:
    """Of every magnitude, and near the zeros and peaks."""
    rng = np.random.default_rng(2)
    parts = [likely := space.draw(_POINTS, rng, LIKELY), space.draw(_POINTS, rng)]
    for program in programs:
        pairs = borders.find(program, program, space, rows(likely, slice(_POINTS // 4)), rng)
        parts.append(space.inside(borders.around(pairs, 4, rng)))
    return joined(*parts)


def _moderate(columns: Columns) -> dict[str, Op]:
    tests = {}
    for name, values in ((name, x) for name, x in columns.items() if " " not in name):
        x = argument(name)
        tests[f"|{name}| < {_LARGE:g}"] = abs(x) < _LARGE
        text, test = f"|{name}| > {1 / _LARGE:g}", abs(x) > 1 / _LARGE
        tests |= (
            {text: test}
            if values.all()
            else {f"{name} = 0 or {text}": test | call("equal", x, 0.0)}
        )
    return tests


class _Screen:
    """With a `least` size of 0, the program is a logarithm, whose absolute error counts."""

    def __init__(
        self, program: Op, columns: Columns, limit: float, excused: bool, least: float
    ) -> None:
        self.program, self.columns, self._values = program, columns, values_at(columns)
        size = abs(self._values(program))
        with np.errstate(all="ignore"):
            self._allowed = limit * (size + least) if least else limit + _LOG_SHARE * size
            if excused:
                self._allowed += _BACKWARD * Doubts(program, columns).unit / EPSILON
        self._answered = size < np.inf
        self._full = self._values(doubt_of(program, {}))

    def needed(self, kept: set[Source], tests: Iterable[Op] = ()) -> set[Source]:
        """The few errors that make up most of a large doubt, wherever the tests hold."""
        inside = self._holding(tests)
        sources = [(op, kind) for op in walk(self.program) for kind in (ROUNDING, RANGE)]
        found = set(kept)
        while len(failing := np.flatnonzero(self._missed(found) & inside)):
            failing = failing[:: 1 + len(failing) // _SAMPLED]
            values, full = values_at(rows(self.columns, failing)), self._full[failing]

            shares = {x: self._share(x, values, full) for x in sources if x not in found}
            if max(shares.values(), default=0) < 0.01:
                return set(sources)
            found.add(max(shares, key=shares.__getitem__))
        return found

    def excluding(
        self, kept: set[Source], tests: dict[str, Op], taken: dict[str, Op]
    ) -> dict[str, Op]:
        """Those of the tests that keep out the points at which the kept errors are not enough."""
        missed, found = self._missed(kept) & self._holding(taken.values()), {}
        while missed.any():
            text = max(tests, key=lambda text: (missed & ~self._values(tests[text])).sum())
            found[text] = tests[text]
            missed &= self._values(tests[text])
        return found

    def _share(self, source: Source, values: Values, full: Floats) -> float:
        own = values(doubt_of(self.program, {}, _Kept(frozenset([source]))))
        with np.errstate(all="ignore"):
            shares = np.where(own < np.inf, np.nan_to_num(own / full), 1)
        return float(shares.clip(0, 1 / _SPARE).sum())

    def _holding(self, tests: Iterable[Op]) -> Mask:
        return np.asarray(np.all([self._answered, *map(self._values, tests)], axis=0))

    def _missed(self, kept: set[Source]) -> Mask:
        counted: Floats = self._values(doubt_of(self.program, {}, _Kept(frozenset(kept))))
        with np.errstate(all="ignore"):
            return np.asarray(
                (counted < np.inf) & ~(self._full <= self._allowed + _SPARE * counted)
            )
