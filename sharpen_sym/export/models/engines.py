"""Answer a call of a model: by plain floats, then by careful ones, and last by balls."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from sharpen_sym.export.error.floats import Floats, Values, affordable
from sharpen_sym.export.error.space import Space
from sharpen_sym.export.ir.graph import Op, argument
from sharpen_sym.export.models import compiling, observations
from sharpen_sym.export.models.running_bound import FLOOR
from sharpen_sym.export.models.stages import Plan, Summation, arguments_of
from sharpen_sym.export.models.true_values import Case, Truth
from sharpen_sym.runtime.arrays import are_plain, as_real, like, paired, prepared
from sharpen_sym.runtime.driver import outside, point_text
from sharpen_sym.runtime.methods import summation
from sharpen_sym.runtime.methods.pointwise import Pointwise, unanswered
from sharpen_sym.runtime.methods.summation import CHUNK

Known = dict[str, Any]  # floats, and a vector for each element
Mend = Callable[[str, Known, int], Floats]  # the true terms of a sum, at some observations


class Missing(Exception):
    """An argument holds NaN, and so does the result."""


class Pipeline:
    """Each stage is compiled apart, so that threads can share a pass over the data."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self._compiled = cache(self._compile)
        sums = [argument(x) for s in plan.stages if isinstance(s, Summation) for x in s.terms]
        self.is_one_pass = len(plan.stages) == 1 and list(plan.outputs) == sums

    def loop(self, place: int) -> tuple[Any, list[str]]:
        """The compiled stage, and the names of its arguments."""
        return self._compiled(place)

    def answers(self, known: Known, mend: Mend | None = None) -> Floats:
        """Three rows: the outputs, or NaN beyond the bound; their doubts; their scales."""
        known = dict(known)
        for place, stage in enumerate(self.plan.stages):
            if isinstance(stage, Summation):
                known |= self._summed(place, stage, known, mend)
            else:
                known |= zip(stage.results, self._scalars(place, known).tolist(), strict=True)
        if all(op.name == "argument" and f"{op.data} answer" in known for op in self.plan.outputs):
            rows = (
                [known[f"{op.data} {x}"] for op in self.plan.outputs]
                for x in ("answer", "doubt", "size")
            )
            return np.array(list(rows))
        return self._scalars(len(self.plan.stages), known).reshape(3, -1)

    def _scalars(self, place: int, known: Known) -> Floats:
        function, names = self.loop(place)
        return function.table(np.array([known[name] for name in names]))[:-1]  # type: ignore[no-any-return]

    def _compile(self, place: int) -> tuple[Any, list[str]]:
        stages = self.plan.stages[place : place + 1]
        if stages and isinstance(stage := stages[0], Summation):
            scalars = self.plan.given(stage)
            return compiling.summing(self.plan, stage, scalars), [*stage.elements, *scalars]
        results = (
            [argument(x) for x in stages[0].results] if stages else compiling.answers(self.plan)
        )
        names = self.plan.given(stages[0]) if stages else arguments_of(results)
        return compiling.pointwise(self.plan, stages, results, names), names

    def _summed(self, place: int, stage: Summation, known: Known, mend: Mend | None) -> Known:
        loop, names = self.loop(place)
        size = int(known[stage.length])
        faults, *found = summation.totals(
            loop, len(stage.terms), size, [known[name] for name in names]
        )
        if faults:
            _complain(stage, known)
        results: Known = {}
        for k, (name, term) in enumerate(stage.terms.items()):
            value, doubt, total = found[3 * k : 3 * k + 3]
            sure = doubt <= self.plan.limit * (total + FLOOR) < math.inf
            if mend and not sure and not any(" " in x for x in arguments_of([term])):
                (value, doubt, total), sure = self._mended(stage, name, known, mend), True
            results |= {name: value, f"{name} doubt": doubt + abs(value), f"{name} size": total}
            results[f"{name} answer"] = value if sure else math.nan
        return results

    def _mended(self, stage: Summation, name: str, known: Known, mend: Mend) -> Sequence[float]:
        """The sum, its doubt and its size, once the doubtful terms are computed in balls."""
        term = stage.terms[name]
        terms, doubts = (
            _at_each(op, stage, known) for op in (self.plan.value(term), self.plan.doubt(term))
        )
        with np.errstate(all="ignore"):
            usual = abs(terms[doubts < 1e14 * abs(terms)]).sum() / len(terms)
            bad = ~(doubts <= self.plan.limit / 2 * np.maximum(abs(terms), usual + FLOOR))
            bad |= ~np.isfinite(terms)
            if bad.any():
                terms[bad] = mend(
                    name, known | {x: known[x][bad] for x in stage.elements}, int(bad.sum())
                )
            doubts[bad] = abs(terms[bad])
            total = abs(terms).sum()
            value = summation.exact_sum(terms) if total < math.inf else terms.sum()
            return float(value), float(doubts.sum()), float(total)


def _at_each(program: Op, stage: Summation, known: Known) -> Any:
    """The program at each observation, by NumPy."""
    size, step = int(known[stage.length]), affordable(summation.CHUNK, program)
    columns = {x: np.broadcast_to(known[x], size) for x in arguments_of([program])}
    pieces = (
        Values({x: c[k : k + step] for x, c in columns.items()}, min(step, size - k))(program)
        for k in range(0, size, step)
    )
    return np.concatenate(list(pieces))


def _complain(stage: Summation, known: Known) -> None:
    """Name the first argument that is outside the domain, and not merely missing."""
    for text, need in stage.needs.items():
        names = arguments_of([need])
        fails = ~_at_each(need, stage, known)
        for name in names:
            fails &= ~np.isnan(known[name])
        for k in np.flatnonzero(fails)[:1].tolist():
            point = {x: float(known[x][k] if x in stage.elements else known[x]) for x in names}
            index = (k,) if set(names) & set(stage.elements) else ()
            raise outside(point, index, text)
    raise Missing


_FEW = 200  # observations, for which balls are quicker than compiling the careful code


@dataclass
class Engine(ABC):
    """For one order of derivatives. `trusted` certifies the careful code before its first use."""

    plan: Plan
    arguments: tuple[str, ...]
    space: Space
    truth: Truth
    trusted: Callable[[], bool]

    @abstractmethod
    def __call__(self, args: Sequence[Any]) -> Sequence[Any]:
        """Each output."""

    @abstractmethod
    def in_floats(self, cases: Sequence[Case], *, careful: bool) -> Floats:
        """For each case, three rows: the outputs or NaN, their doubts, and their scales."""


@dataclass
class PointEngine(Engine):
    """Its arguments broadcast."""

    def __post_init__(self) -> None:
        self._function = cache(self._compiled)

    def __call__(self, args: Sequence[Any]) -> Sequence[Any]:
        function = self._function(False)
        points = function.points(args := paired(self.arguments, args))
        values = function.checked(points)[: len(self.plan.outputs)]
        if (gaps := unanswered(values, points)).any():
            if self.trusted():
                again = self._function(True).table(points[:, gaps])[: len(values)]
                values[:, gaps] = np.where(np.isnan(values[:, gaps]), again, values[:, gaps])
            left: Any = np.argwhere(unanswered(values, points)).tolist()
            for index in left:
                case = dict(zip(self.arguments, points[:, *index].tolist(), strict=True))
                values[:, *index] = self.truth.filled(
                    values[:, *index], case, point_text(case, tuple(index))
                )
        return [like(value, args) for value in values]

    def in_floats(self, cases: Sequence[Case], *, careful: bool) -> Floats:
        points = np.array([[case[x] for case in cases] for x in self.arguments])
        table = self._function(careful).table(points.reshape(len(points), len(cases)))[:-1]
        return table.T.reshape(len(cases), 3, -1)

    def _compiled(self, careful: bool) -> Pointwise:
        plan = self.plan.compiled(careful)
        return compiling.pointwise(
            plan, plan.stages, compiling.answers(plan), self.arguments, self.space
        )


@dataclass
class DataEngine(Engine):
    """`lengths` names the length of each of the data. The other arguments broadcast."""

    lengths: Mapping[str, str]
    mend: Mend

    def __post_init__(self) -> None:
        self._pipeline = cache(lambda careful: Pipeline(self.plan.compiled(careful)))
        self._loop = None
        if self._pipeline(False).is_one_pass:
            self._loop, names = self._pipeline(False).loop(0)
            places = {x: k for k, x in enumerate(self.space.names[: len(self.arguments)])}
            self._places = [places.get(x, -1) for x in names]  # the data come first
            self._are_data = [k >= 0 and self.arguments[k] in self.lengths for k in self._places]

    def __call__(self, args: Sequence[Any]) -> Sequence[Any]:
        if found := self._at_once(args):
            return found  # type: ignore[no-any-return]
        given = dict(zip(self.arguments, args, strict=True))
        known = self._observed(given)
        names = [name for name in self.arguments if name not in self.lengths]
        inputs, shape = prepared(names, scalars := paired(names, [given[x] for x in names]))
        values = np.empty((len(self.plan.outputs), *shape))
        inputs = [np.broadcast_to(x, shape) for x in inputs]
        for index in np.ndindex(shape):
            point = {name: float(x[index]) for name, x in zip(names, inputs, strict=True)}
            values[:, *index] = self._at(known | point, point_text(point, index) or "these data")
        return [like(value, scalars) for value in values]

    def in_floats(self, cases: Sequence[Case], *, careful: bool) -> Floats:
        known = ({x: np.array(v) if type(v) is tuple else v for x, v in c.items()} for c in cases)
        return np.array([self._pipeline(careful).answers(each) for each in known])

    def _at_once(self, args: Sequence[Any]) -> Any:
        """Serve short plain data, for which the general path would cost more than the loop."""
        if self._loop is None:
            return None
        first = args[self._places[0]]
        if type(first) is not np.ndarray or not 0 < (size := first.size) <= CHUNK:
            return None
        inputs = [args[k] if k >= 0 else size for k in self._places]
        if [type(x) is np.ndarray for x in inputs] != self._are_data or not are_plain(inputs, size):
            return None
        out = np.empty(1 + 4 * len(self.plan.outputs))
        return out[1::4].tolist() if self._loop(out, 0, size, *inputs) else None

    def _observed(self, given: Mapping[str, Any]) -> Known:
        known: Known = {}
        for length in dict.fromkeys(self.lengths.values()):
            names = [name for name, own in self.lengths.items() if own == length]
            for name, column in zip(names, paired(names, [given[x] for x in names]), strict=True):
                if (values := as_real(name, column)).ndim != 1:
                    raise ValueError(
                        f"{name} is data, so it must be a vector, not of shape {values.shape}"
                    )
                if known.setdefault(length, float(len(values))) != len(values):
                    raise ValueError(
                        f"{names[0]} has {known[length]:.0f} elements, but {name} has {len(values)}"
                    )
                known[observations.element(name)] = np.require(values, float, ["C", "A"])
        return known

    def _at(self, known: Known, place: str) -> Floats:
        try:
            got: Floats = self._pipeline(False).answers(known)[0]
        except Missing:
            return np.full(len(self.plan.outputs), np.nan)
        sizes = [known[length] for length in self.lengths.values()]
        if not all(sizes):
            got[:] = np.nan  # what was shared out among the terms is lost with them
        elif (gaps := np.isnan(got)).any():
            careful = max(sizes) > _FEW and self.trusted()
            got[gaps] = self._pipeline(careful).answers(known, self.mend)[0][gaps]
        return self.truth.filled(got, known, place) if np.isnan(got).any() else got
