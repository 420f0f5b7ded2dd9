"""The two kinds of model: one of numbers, which broadcasts, and one over data."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from sharpen_sym.export.accuracy.floats import Floats
from sharpen_sym.export.models import compiling, data
from sharpen_sym.export.models.exactly import Case, true_terms
from sharpen_sym.export.models.model_function import Model
from sharpen_sym.export.models.over_data import Known, Missing, Pipeline
from sharpen_sym.runtime.arrays import as_real, like, paired, prepared
from sharpen_sym.runtime.driver import point_text
from sharpen_sym.runtime.methods.pointwise import Pointwise, unanswered
from sharpen_sym.runtime.methods.summation import CHUNK

_FEW = 200  # observations, for which balls are quicker than compiling the careful code
_FLOAT = np.dtype(float)
_PACKED = (_FLOAT.itemsize,)


class PointModel(Model):
    def in_floats(self, order: int, careful: bool, cases: Sequence[Case]) -> Floats:
        points = np.array([[case[x] for case in cases] for x in self.arguments])
        table = self._function(order, careful).table(points.reshape(-1, len(cases)))[:-1]
        return table.T.reshape(len(cases), 3, -1)

    def _computed(self, order: int, args: Sequence[Any]) -> Sequence[Any]:
        function = self._function(order, False)
        points = function.points(args := paired(self.arguments, args))
        values = function.checked(points)[: len(self._plans[order].outputs)]
        if (gaps := unanswered(values, points)).any() and self._certified(order, True).passed:
            again = self._function(order, True).table(points[:, gaps])[: len(values)]
            values[:, gaps] = np.where(np.isnan(values[:, gaps]), again, values[:, gaps])
            gaps = unanswered(values, points)
        for index in map(tuple, np.argwhere(gaps).tolist() if gaps.any() else ()):
            place = (slice(None), *index)
            case = dict(zip(self.arguments, points[place].tolist(), strict=True))
            values[place] = self._rescued(order, case, values[place], function.text(points, index))
        return [like(value, args) for value in values]

    def _function(self, order: int, careful: bool) -> Pointwise:
        if (order, careful) not in self._functions:
            plan = self.plan(order).compiled(careful)
            results = compiling.answers(plan)
            self._functions[order, careful] = compiling.pointwise(
                plan, plan.stages, results, self.arguments, self.space
            )
        return self._functions[order, careful]

    @cached_property
    def _functions(self) -> dict[tuple[int, bool], Pointwise]:
        return {}


class DataModel(Model):
    def in_floats(self, order: int, careful: bool, cases: Sequence[Case]) -> Floats:
        known = (
            {x: np.array(v) if isinstance(v, tuple) else v for x, v in c.items()} for c in cases
        )
        return np.array([self._pipeline(order, careful).answers(each) for each in known])

    def _computed(self, order: int, args: Sequence[Any]) -> Sequence[Any]:
        if (quick := self._quick.get(order)) and (found := self._at_once(args, *quick)):
            return found
        args = paired(self.arguments, args)
        given = dict(zip(self.arguments, args, strict=True))
        known = self._observed(given)
        scalars = [name for name in self.arguments if name not in self.lengths]
        inputs, shape = prepared(scalars, [given[name] for name in scalars])
        values = np.empty((len(self.plan(order).outputs), *shape))
        for index in np.ndindex(shape):
            point = {
                x: float(np.broadcast_to(v, shape)[index])
                for x, v in zip(scalars, inputs, strict=True)
            }
            values[:, *index] = self._at(order, known | point, point_text(point, index))
        return [like(value, [given[name] for name in scalars]) for value in values]

    def _at_once(
        self, args: Sequence[Any], loop: Any, vectors: list[int], scalars: list[int]
    ) -> Any:
        """Serve short plain data, for which the general path would cost more than the loop."""
        size, inputs = -1, []
        for k in vectors:
            x = args[k]
            if type(x) is not np.ndarray or x.strides != _PACKED or x.dtype is not _FLOAT:
                return None
            if size != len(x) and (size >= 0 or not 0 < (size := len(x)) <= CHUNK):
                return None
            inputs.append(x)
        for k in scalars:
            if not isinstance(x := args[k] if k >= 0 else float(size), float):
                return None
            inputs.append(x)
        found = loop(0, size, *inputs)
        return found[2::4] if found[1] and not found[0] else None

    def _observed(self, given: dict[str, Any]) -> Known:
        known: Known = {}
        for name, length in self.lengths.items():
            if (values := as_real(name, given[name])).ndim != 1:
                raise ValueError(
                    f"{name} is data, so it must be a vector, not of shape {values.shape}"
                )
            if known.setdefault(length, float(len(values))) != len(values):
                first = next(x for x, own in self.lengths.items() if own == length)
                raise ValueError(
                    f"{first} has {known[length]:.0f} elements, but {name} has {len(values)}"
                )
            known[data.element(name)] = np.require(values, float, ["C", "A"])
        return known

    def _at(self, order: int, known: Known, place: str) -> Floats:
        try:
            got = self._pipeline(order, False).answers(known)[0]
        except Missing:
            return np.full(len(self.plan(order).outputs), np.nan)
        if (gaps := np.isnan(got)).any():
            many = max(known[length] for length in self.lengths.values()) > _FEW
            careful = many and self._certified(order, True).passed
            got[gaps] = self._pipeline(order, careful).answers(known, self._true_terms)[0][gaps]
        if not all(known[length] for length in self.lengths.values()):
            got[:] = np.nan  # what was shared out among the terms is lost with them
        return (
            self._rescued(order, known, got, place or "these data") if np.isnan(got).any() else got
        )

    def _true_terms(self, name: str, known: Known, elements: Sequence[str]) -> Floats:
        breakdown = self._planner.breakdown
        breakdown.outputs(len(self._plans) - 1)
        return true_terms(breakdown.parts[name].body, known, elements, self.domain)

    def _pipeline(self, order: int, careful: bool) -> Pipeline:
        if (order, careful) not in self._pipelines:
            self._pipelines[order, careful] = pipeline = Pipeline(
                self.plan(order).compiled(careful)
            )
            if pipeline.is_one_pass and not careful:
                loop, names = pipeline.loop(0)
                places = {x: k for k, x in enumerate(self.space.names[: len(self.arguments)])}
                count = len(self.lengths)
                rest = [places.get(x, -1) for x in names[count:]]
                self._quick[order] = loop, [places[x] for x in names[:count]], rest
        return self._pipelines[order, careful]

    @cached_property
    def _pipelines(self) -> dict[tuple[int, bool], Pipeline]:
        return {}

    @cached_property
    def _quick(self) -> dict[int, tuple[Any, list[int], list[int]]]:
        return {}
