"""A model as a certified function, with its gradient and Hessian."""

import pickle
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import sympy as sp

from sharpen_sym.export.accuracy.floats import Floats
from sharpen_sym.export.accuracy.space import Space
from sharpen_sym.export.exported import Exported, by_position
from sharpen_sym.export.languages.dialects import Language, language_named
from sharpen_sym.export.languages.layouts import Printed
from sharpen_sym.export.languages.runners import NotRun
from sharpen_sym.export.models.certifying import ModelHunt
from sharpen_sym.export.models.formulas import observations
from sharpen_sym.export.models.formulas.parts import Breakdown
from sharpen_sym.export.models.objective import Objective
from sharpen_sym.export.models.planning import Planner
from sharpen_sym.export.models.plans.stages import Plan
from sharpen_sym.export.models.running.engines import DataEngine, Engine, PointEngine
from sharpen_sym.export.models.running.exactly import Case, Truth, true_terms
from sharpen_sym.export.models.sources import drivers, guards
from sharpen_sym.export.models.sources.outline import Outline
from sharpen_sym.export.program.exact import TURNS
from sharpen_sym.model.certificate import Certificate
from sharpen_sym.model.errors import InputError
from sharpen_sym.model.expressions import written
from sharpen_sym.model.expressions.domain import Domain
from sharpen_sym.runtime.driver import Need

# In units: about 1e-12, 1e-11 and 1e-9 of the value.
BOUND, INTEGRAL_BOUND, SOURCE_BOUND = 2**12, 2**16, 2**22


class Model(Exported):
    """An order is 0 for the value, 1 with the gradient, and 2 with the Hessian too."""

    def __init__(
        self,
        name: str,
        formula: sp.Expr,
        arguments: tuple[str, ...],
        domain: Domain,
        wrt: tuple[str, ...],
        bound: float | None,
        strict: bool,
    ) -> None:
        usual = INTEGRAL_BOUND if formula.has(sp.Integral) else BOUND
        super().__init__(name, formula, arguments, bound or usual, strict)
        self.wrt, self.lengths = wrt, observations.lengths_of(formula)
        self._assumed, self._source_bound = domain, bound or SOURCE_BOUND
        self._plans: list[Plan] = []
        self._certificates: dict[tuple[str, int], Certificate] = {}
        self.plan(int(bool(wrt)))
        self.domain = self._planner.domain

    def __call__(self, /, *args: Any, **named: Any) -> Any:
        out = None if "out" in self.arguments else named.pop("out", None)
        value = self._results(0, args, named)[0]
        return value if out is None else np.positive(value, out=out)

    def gradient(self, /, *args: Any, **named: Any) -> Any:
        """Its first axis follows `wrt`."""
        return np.array(self._results(1, args, named)[1:])

    def value_and_gradient(self, /, *args: Any, **named: Any) -> tuple[Any, Any]:
        found = self._results(1, args, named)
        return found[0], np.array(found[1:])

    def hessian(self, /, *args: Any, **named: Any) -> Any:
        """The first call finds and certifies its code."""
        self.insist(self.hessian_certificate)
        upper = np.array(self._results(2, args, named)[1 + (size := len(self.wrt)) :])
        places = np.zeros((size, size), int)
        places[np.triu_indices(size)] = range(len(upper))
        return upper[np.maximum(places, places.T)]

    def objective(self, /, *args: Any, **named: Any) -> Objective:
        """For `scipy.optimize.minimize`, given the arguments that are not in `wrt`."""
        self.plan(1)
        fixed = tuple(name for name in self.arguments if name not in self.wrt)
        values = by_position(f"{self.name}.objective", fixed, args, named)
        given = dict(zip(fixed, values, strict=True))
        return Objective(self.value_and_gradient, self.hessian, self.arguments, given, self.wrt)

    @property
    def certificate(self) -> Certificate:
        """Of the compiled floats, for the value and the gradient."""
        return self._certified(int(bool(self.wrt)))

    @property
    def hessian_certificate(self) -> Certificate:
        return self._certified(2)

    def certificate_in(self, language: str) -> Certificate | None:
        target, order = language_named(language), int(bool(self.wrt))
        if (key := (target.column, order)) not in self._certificates and key[0] not in self.not_run:
            run = partial(drivers.run, self._outline, target)
            try:
                hunt = replace(self._hunt(order), floor=self._outline.plan.floor)
                self._certificates[key] = hunt.of_source(key[0], self._source_bound, run)
            except NotRun as failure:
                self.not_run[target.column] = str(failure)
        return self._certificates.get(key)

    def printed(self, language: Language, name: str, taken: Sequence[str]) -> Printed:
        return self._outline.printed(language, name, taken)

    def plan(self, order: int) -> Plan:
        if order and not self.wrt:
            raise InputError(f"{self.name} has no derivatives: name their variables in wrt")
        if order >= len(self._plans):
            with TURNS:
                plans = [self._planner.plan(k, self.bound) for k in range(order + 1)]
                self._plans += plans[len(self._plans) :]
        return self._plans[order]

    @cached_property
    def space(self) -> Space:
        """Of one element of each of the data, the other arguments, and the lengths."""
        return Space(observations.scalars(self.arguments, self.lengths), self.domain)

    @property
    def needs(self) -> list[Need]:
        return [Need(text, self.space.bearing(op)) for text, op in self.space.needs.items()]

    def _results(self, order: int, args: Sequence[Any], named: dict[str, Any]) -> Sequence[Any]:
        if named or len(args) != len(self.arguments):
            args = by_position(self.name, self.arguments, args, named)
        return (self._engines.get(order) or self._engine(order))(args)

    def _engine(self, order: int) -> Engine:
        if order not in self._engines:
            truth = Truth(self._as_written, order, self.domain, self.plan(order).may_hide_peaks)
            common = (
                self.plan(order),
                self.arguments,
                self.space,
                truth,
                partial(self._trusts, order),
            )
            engine = (
                DataEngine(*common, self.lengths, self._true_terms)
                if self.lengths
                else PointEngine(*common)
            )
            self._engines[order] = engine
        return self._engines[order]

    def _trusts(self, order: int) -> bool:
        return self._certified(order, careful=True).passed

    def _certified(self, order: int, *, careful: bool = False) -> Certificate:
        if (key := ("careful" if careful else "plain", order)) not in self._certificates:
            self._certificates[key] = self._hunt(order).of_compiled(self.bound, careful=careful)
        return self._certificates[key]

    def _hunt(self, order: int) -> ModelHunt:
        return ModelHunt(self.formula, self._engine(order), self.lengths)

    def _true_terms(self, name: str, known: Case, size: int) -> Floats:
        with TURNS:
            self._planner.breakdown.outputs(len(self._plans) - 1)  # which names the parts
        return true_terms(self._planner.breakdown.parts[name].body, known, size, self.domain)

    @cached_property
    def _engines(self) -> dict[int, Engine]:
        return {}

    @cached_property
    def _planner(self) -> Planner:
        space = Space(observations.scalars(self.arguments, self.lengths), self._assumed)
        return Planner(observations.in_symbols(self.formula), self.lengths, space, self.wrt)

    @cached_property
    def _as_written(self) -> Breakdown:
        return Breakdown(observations.in_symbols(self.formula), self.wrt)

    @cached_property
    def _outline(self) -> Outline:
        plan = guards.lightened(self.plan(int(bool(self.wrt))), self._source_bound, self.domain)
        return Outline(plan, self.arguments, self.lengths, self.wrt, self.space)

    def __reduce__(self) -> tuple[Any, ...]:
        """What is compiled or cached is made again. The formula stays as it was written."""
        cached = {k for k, x in vars(Model).items() if isinstance(x, cached_property)}
        state = {key: value for key, value in vars(self).items() if key not in cached}
        return _restored, (written.dumps(state),)


def _restored(state: bytes) -> Model:
    vars(model := Model.__new__(Model)).update(pickle.loads(state))
    return model
