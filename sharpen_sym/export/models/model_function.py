"""A model as a certified function, with its gradient and Hessian."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import sympy as sp

from sharpen_sym.export.accuracy.floats import Floats
from sharpen_sym.export.accuracy.space import Space
from sharpen_sym.export.exported import Exported, by_position
from sharpen_sym.export.models import certifying, data
from sharpen_sym.export.models.exactly import Case, true_values
from sharpen_sym.export.models.objective import Objective
from sharpen_sym.export.models.parts import Breakdown
from sharpen_sym.export.models.planning import Planner
from sharpen_sym.export.models.stages import Plan
from sharpen_sym.export.program.exact import TURNS
from sharpen_sym.model.certificate import Certificate
from sharpen_sym.model.domain import Domain
from sharpen_sym.model.errors import InputError
from sharpen_sym.precise.values import NoValue, Undefined
from sharpen_sym.runtime.driver import Need, NoResult

_RESCUE_SECONDS = 20  # of counted work, for an integral or a root at one point


class Model(Exported):
    """An order is 0 for the value, 1 with the gradient, and 2 with the Hessian too."""

    def __init__(
        self,
        name: str,
        formula: sp.Expr,
        arguments: tuple[str, ...],
        domain: Domain,
        wrt: tuple[str, ...],
        bound: float,
        strict: bool,
    ) -> None:
        super().__init__(name, formula, arguments, bound, strict)
        self.wrt, self.lengths = wrt, data.lengths_of(formula)
        self._assumed = self.domain = domain
        self._plans: list[Plan] = []
        self._certificates: dict[tuple[str, int], Certificate] = {}
        self.plan(0)
        self.domain = self._planner.domain

    def __call__(self, /, *args: Any, **named: Any) -> Any:
        return self._results(0, args, named)[0]

    def gradient(self, /, *args: Any, **named: Any) -> Any:
        """The first axis follows `wrt`."""
        return np.array(self._results(1, args, named)[1:])

    def value_and_gradient(self, /, *args: Any, **named: Any) -> tuple[Any, Any]:
        found = self._results(1, args, named)
        return found[0], np.array(found[1:])

    def hessian(self, /, *args: Any, **named: Any) -> Any:
        """The first call finds and certifies its code."""
        upper = np.array(self._results(2, args, named)[1 + (size := len(self.wrt)) :])
        places = np.zeros((size, size), int)
        places[np.triu_indices(size)] = range(len(upper))
        return upper[np.maximum(places, places.T)]

    def objective(self, /, *args: Any, **named: Any) -> Objective:
        """For `scipy.optimize.minimize`, given the arguments that are not in `wrt`."""
        self._require_slopes(1)
        fixed = tuple(name for name in self.arguments if name not in self.wrt)
        values = by_position(f"{self.name}.objective", fixed, args, named)
        return Objective(self, dict(zip(fixed, values, strict=True)))

    @property
    def certificate(self) -> Certificate:
        """Of the compiled code for the value and the gradient."""
        return self._certified(int(bool(self.wrt)))

    @property
    def hessian_certificate(self) -> Certificate:
        return self._certified(2)

    def plan(self, order: int) -> Plan:
        self._require_slopes(order)
        with TURNS:
            while len(self._plans) <= order:
                # A copy that was unpickled plans the lower orders again, for the higher ones.
                *_, last = (self._planner.plan(k, self.bound) for k in range(len(self._plans) + 1))
                self._plans.append(last)
        return self._plans[order]

    @cached_property
    def space(self) -> Space:
        return self._space_of(self.domain)

    @property
    def needs(self) -> list[Need]:
        return [Need(text, self.space.bearing(op)) for text, op in self.space.needs.items()]

    def _space_of(self, domain: Domain) -> Space:
        """Of one element of each of the data, the other arguments, and the lengths."""
        names = [data.element(x) if x in self.lengths else x for x in self.arguments]
        return Space([*names, *dict.fromkeys(self.lengths.values())], domain)

    def true_values(
        self, order: int, case: Case, seconds: float, scales: Mapping[int, float]
    ) -> list[tuple[float, float]]:
        """Of the outputs whose places `scales` lists."""
        outputs = self._as_written.outputs(order)
        chosen = [outputs[k] for k in scales]
        return true_values(self._as_written, chosen, case, seconds, list(scales.values()))

    @abstractmethod
    def in_floats(self, order: int, careful: bool, cases: Sequence[Case]) -> Floats:
        """For each case, three rows: the outputs or NaN, their doubts, and their scales."""

    @abstractmethod
    def _computed(self, order: int, args: Sequence[Any]) -> Sequence[Any]: ...

    def _results(self, order: int, args: Sequence[Any], named: dict[str, Any]) -> Sequence[Any]:
        if named or len(args) != len(self.arguments):
            args = by_position(self.name, self.arguments, args, named)
        if order == 2:
            self.insist(self.hessian_certificate)
        return self._computed(order, args)

    def _rescued(self, order: int, case: Case, got: Floats, place: str) -> Floats:
        """The outputs, with true values in place of NaN."""
        gaps = np.flatnonzero(np.isnan(got))
        seconds = np.inf if self.lengths else _RESCUE_SECONDS
        try:
            found = self.true_values(order, case, seconds, dict.fromkeys(gaps.tolist(), 0.0))
        except NoValue as failure:
            what = "its derivative" if gaps[0] else "the formula"
            lack = "has no value" if isinstance(failure, Undefined) else "could not be computed"
            raise NoResult(f"{what} {lack} at {place}: {failure}", self.arguments) from None
        got = got.copy()
        got[gaps] = [high for high, _ in found]
        return got

    def _certified(self, order: int, careful: bool = False) -> Certificate:
        if (key := ("careful" if careful else "numba", order)) not in self._certificates:
            trial = certifying.hunted(self, order, careful)
            self._certificates[key] = trial.certificate(self, "numba", trial.got)
        return self._certificates[key]

    def _require_slopes(self, order: int) -> None:
        if order and not self.wrt:
            raise InputError(f"{self.name} has no derivatives: name their variables in wrt")

    @cached_property
    def _planner(self) -> Planner:
        return Planner(
            data.in_symbols(self.formula), self.lengths, self._space_of(self._assumed), self.wrt
        )

    @cached_property
    def _as_written(self) -> Breakdown:
        return Breakdown(data.in_symbols(self.formula), self.wrt)

    def __getstate__(self) -> Mapping[str, Any]:
        rebuilt = {
            k for k in vars(self) if isinstance(getattr(type(self), k, None), cached_property)
        }
        return {key: value for key, value in vars(self).items() if key not in rebuilt}
