"""Answer a call of a model: by plain floats, then by careful ones, and last by balls."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from sharpen_sym.export.accuracy.floats import Floats
from sharpen_sym.export.accuracy.space import Space
from sharpen_sym.export.models.formulas import observations
from sharpen_sym.export.models.plans.stages import Plan
from sharpen_sym.export.models.running import compiling
from sharpen_sym.export.models.running.exactly import Case, Truth
from sharpen_sym.export.models.running.over_data import Known, Mend, Missing, Pipeline
from sharpen_sym.runtime.arrays import are_plain, as_real, like, paired, prepared
from sharpen_sym.runtime.driver import point_text
from sharpen_sym.runtime.methods.pointwise import Pointwise, unanswered
from sharpen_sym.runtime.methods.summation import CHUNK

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
