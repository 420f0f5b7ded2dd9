"""A model as a certified function, with its gradient and Hessian.

A model is a formula with sums over data, integrals, roots or derivatives. For each order it has a
plan (planning.py), an engine that runs it (engines.py) and a certificate (certifying.py), each made
at its first use. Its source is printed from an outline (source.py).

The *order* is 0 for the value, 1 with the gradient, and 2 with the Hessian too. A *plan* lists the
float computations, a *certificate* records their measured errors, and an *outline* has all that is
printed. `wrt` names the variables of the gradient. A `By` names one derivative: ("a", "b") is that
by a and b, and () is the value. `lengths` maps each data vector to the name of its length.

`Model` is what users call. `DerivativePlans` chooses the derivatives for JAX and Stan source.
"""

import pickle
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import combinations_with_replacement
from typing import Any

import numpy as np
import sympy as sp

from sharpen_sym.errors import InputError
from sharpen_sym.export.backends import captions, language_named
from sharpen_sym.export.backends.functions import Printed
from sharpen_sym.export.backends.language import Language, NotRun
from sharpen_sym.export.error.floats import Floats
from sharpen_sym.export.error.space import Space
from sharpen_sym.export.function import Exported, by_position
from sharpen_sym.export.ir.exact import TURNS
from sharpen_sym.export.ir.graph import CODES, walk
from sharpen_sym.export.models import guards, observations
from sharpen_sym.export.models.certifying import ModelCertifier
from sharpen_sym.export.models.engines import DataEngine, Engine, PointEngine
from sharpen_sym.export.models.objective import Objective
from sharpen_sym.export.models.parts import Breakdown, By
from sharpen_sym.export.models.planning import Planner
from sharpen_sym.export.models.source import Derivatives, Outline
from sharpen_sym.export.models.stages import Plan, Summation
from sharpen_sym.export.models.true_values import Case, Truth, true_terms
from sharpen_sym.results.certificate import Certificate
from sharpen_sym.runtime.driver import Need
from sharpen_sym.symbolic import written
from sharpen_sym.symbolic.domain import Domain

_MOST_IN_HESSIAN = 12  # variables


class DerivativePlans:
    """First derivatives by every real argument, and second ones by the scalars among them.

    Each order has a plan of its own, so that its guards cost no lower order an answer.
    """

    def __init__(
        self,
        planner: Planner,
        as_written: Breakdown,
        outline: Outline,
        language: Language,
        bound: float,
    ) -> None:
        self._planner, self._as_written, self._language = planner, as_written, language
        self._bound, domain = outline.plan.bound, outline.space.domain
        numbers = [x for x in outline.arguments if x not in outline.lengths]
        elements = [observations.element(x) for x in outline.arguments if x in outline.lengths]
        self._first: list[By] = [(x,) for x in numbers + elements if x not in domain.integers]
        self._hessian_variables: list[str] = []
        self.plan([()])  # the derivatives start from the best form of the value
        first, second = self._possible(self._first), []
        if language.derivative_order >= 2:
            variables = [x for x in numbers if (x,) in first]
            if len(variables) > _MOST_IN_HESSIAN:
                variables = list(outline.wrt) if len(outline.wrt) <= _MOST_IN_HESSIAN else []
            self._hessian_variables = variables
            second = _complete_hessian(variables, self._possible(_pairs(variables)))
        orders = []
        for wanted in filter(None, (first, second)):
            plan = guards.prune(self.plan(wanted), bound, domain)
            orders.append(Derivatives(plan, dict(zip(wanted, plan.outputs, strict=True))))
        self.orders = tuple(orders)

    def plan(self, wanted: Sequence[By]) -> Plan:
        return self._planner.plan(wanted, self._bound)

    def lacking(self, given: Sequence[By]) -> list[By]:
        """Those that were sought in vain, but for second ones that lack a first."""
        twice = [x for x in self._hessian_variables if (x,) in given]
        return [by for by in self._first + _pairs(twice) if by not in given]

    def _possible(self, wanted: list[By]) -> list[By]:
        """Those that have code. All are tried together first, to share the work of one search."""
        if not wanted or self._has_code(wanted):
            return wanted
        return [by for by in wanted if self._has_code([by])]

    def _has_code(self, wanted: Sequence[By]) -> bool:
        """Whether they have code in the language, and what their certificate needs."""
        try:
            for part in self._as_written.needed(self._as_written.outputs(wanted)).values():
                _ = part.body  # raises if it cannot be differentiated as written
            plan = self.plan(wanted)
        except InputError:
            return False
        programs = list(plan.outputs)
        for stage in plan.stages:
            if isinstance(stage, Summation):
                programs += stage.terms.values()
            else:
                programs += [op for _, results in plan.pieces(stage).values() for op in results]
        functions = (op.name for op in walk(*programs) if op.name in CODES)
        return all(CODES[name].kernel and self._language.spelling(name) for name in functions)


def _pairs(names: Sequence[str]) -> list[By]:
    return list(combinations_with_replacement(names, 2))


def _complete_hessian(names: Sequence[str], possible: Sequence[By]) -> list[By]:
    """The upper triangle for those names that have a whole Hessian, the earlier ones first."""
    kept: list[str] = []
    for name in names:
        if all((other, name) in possible for other in [*kept, name]):
            kept.append(name)
    return _pairs(kept)


# The default bounds on the error, in ulps: about 1e-12, 1e-11 and 1e-9 of the value.
BOUND, INTEGRAL_BOUND, SOURCE_BOUND = 2**12, 2**16, 2**22


class Model(Exported):
    """Made by `building.build`.

    An order is 0 for the value, 1 with the gradient, and 2 with the Hessian too.
    """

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
        # For each language: under () that of f and f_gradient, and one for each derivative.
        self._measured: dict[str, dict[By, Certificate]] = {}
        self._usual_order = 1 if wrt else 0
        self.plan(self._usual_order)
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
        self.require_bound(self.hessian_certificate)
        size = len(self.wrt)
        upper = np.array(self._results(2, args, named)[1 + size :])  # after value and gradient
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
        return self._certificate_of(self._usual_order)

    @property
    def hessian_certificate(self) -> Certificate:
        return self._certificate_of(2)

    def certificate_in(self, language: str) -> Certificate | None:
        target = language_named(language)
        if target.name not in self._measured and target.name not in self.not_run:
            try:
                self._measured[target.name] = self._measure(target)
            except NotRun as failure:
                self.not_run[target.name] = str(failure)
        return self._measured.get(target.name, {}).get(())

    def derivative_certificates(self, language: str) -> dict[tuple[str, ...], Certificate]:
        """What running its JAX or Stan source gave, for each derivative that the source has.

        A key names the arguments that the derivative is by. NaN is no error, and no sample.
        """
        if self.certificate_in(language) is None:
            return {}
        target = language_named(language)
        found = self._measured[target.name]
        return {self._as_arguments(by): found[by] for by in self._certified_outline(target).given}

    def header(self, language: str) -> list[str]:
        lines, target = super().header(language), language_named(language)
        if target.differentiates:
            lacking = self._derivative_plans(target).lacking(self._certified_outline(target).given)
            lines += captions.derivatives(
                self.derivative_certificates(language),
                [*map(self._as_arguments, lacking)],
                target.autodiff,
                target.without_model_derivative,
            )
        return lines

    def printed(self, language: Language, name: str, taken: Sequence[str]) -> Printed:
        return self._certified_outline(language).printed(language, name, taken)

    def plan(self, order: int) -> Plan:
        """The programs for this order. The first call searches for them."""
        if order and not self.wrt:
            raise InputError(f"{self.name} has no derivatives: name their variables in wrt")
        if order >= len(self._plans):
            with TURNS:
                up_to = self._planner.breakdown.up_to
                plans = [self._planner.plan(up_to(k), self.bound) for k in range(order + 1)]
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
            plan, wanted = self.plan(order), self._as_written.up_to(order)
            self._engines[order] = self._new_engine(plan, wanted, partial(self._trusts, order))
        return self._engines[order]

    def _new_engine(self, plan: Plan, wanted: Sequence[By], trusted: Callable[[], bool]) -> Engine:
        truth = Truth(self._as_written, wanted, self.domain, plan.may_hide_peaks)
        common = (plan, self.arguments, self.space, truth, trusted)
        if self.lengths:
            return DataEngine(*common, self.lengths, self._true_terms)
        return PointEngine(*common)

    def _trusts(self, order: int) -> bool:
        """Whether the careful version of the compiled code is within the bound."""
        return self._certificate_of(order, careful=True).passed

    def _certificate_of(self, order: int, *, careful: bool = False) -> Certificate:
        key = ("careful" if careful else "plain", order)
        if key not in self._certificates:
            self._certificates[key] = self._hunt(order).of_compiled(self.bound, careful=careful)
        return self._certificates[key]

    def _hunt(self, order: int) -> ModelCertifier:
        return ModelCertifier(self.formula, self._engine(order), self.lengths)

    def _measure(self, language: Language) -> dict[By, Certificate]:
        """Run the source once, for its functions and the derivatives that its language takes."""
        outline, bound = self._outline_in(language), self._source_bound
        hunt = replace(
            self._hunt(self._usual_order),
            floor=outline.plan.floor,
            one_length=language.compiles_per_length,
        )
        cases = hunt.cases_for_source()
        own, by_autodiff = np.hsplit(outline.run(language, cases.all), [1 + len(self.wrt)])
        found: dict[By, Certificate] = {(): hunt.of_source(language.name, bound, cases, own)}
        if outline.given:
            plan = self._derivative_plans(language).plan(outline.given)
            hunt = replace(hunt, engine=self._new_engine(plan, outline.given, lambda: False))
            each = hunt.of_each_output(language.name, bound, cases, by_autodiff)
            found |= zip(outline.given, each, strict=True)
        return found

    def _outline_in(self, language: Language) -> Outline:
        """With all derivatives that have code, if the language differentiates."""
        if not language.differentiates:
            return self._outline
        return replace(self._outline, derivatives=self._derivative_plans(language).orders)

    def _certified_outline(self, language: Language) -> Outline:
        """Without the derivatives that were measured, and not found within the bound."""
        measured = self._measured.get(language.name, {})
        missed = [by for by, certificate in measured.items() if by and not certificate.passed]
        return self._outline_in(language).without(missed)

    def _derivative_plans(self, language: Language) -> DerivativePlans:
        if language not in self._derivatives:
            planner = self._new_planner()  # what it finds must not change the model's own plans
            with TURNS:
                self._derivatives[language] = DerivativePlans(
                    planner, self._as_written, self._outline, language, self._source_bound
                )
        return self._derivatives[language]

    def _as_arguments(self, by: Iterable[str]) -> tuple[str, ...]:
        """The names, with that of the data in place of an element's."""
        return tuple(self.arguments[self.space.names.index(x)] for x in by)

    def _true_terms(self, name: str, known: Case, size: int) -> Floats:
        with TURNS:
            breakdown = self._planner.breakdown
            breakdown.outputs(breakdown.up_to(len(self._plans) - 1))  # which names the parts
        return true_terms(breakdown.parts[name].body, known, size, self.domain)

    @cached_property
    def _engines(self) -> dict[int, Engine]:
        return {}

    @cached_property
    def _derivatives(self) -> dict[Language, DerivativePlans]:
        return {}

    @cached_property
    def _planner(self) -> Planner:
        return self._new_planner()

    def _new_planner(self) -> Planner:
        space = Space(observations.scalars(self.arguments, self.lengths), self._assumed)
        return Planner(observations.in_symbols(self.formula), self.lengths, space, self.wrt)

    @cached_property
    def _as_written(self) -> Breakdown:
        return Breakdown(observations.in_symbols(self.formula), self.wrt)

    @cached_property
    def _outline(self) -> Outline:
        plan = guards.prune(self.plan(self._usual_order), self._source_bound, self.domain)
        return Outline(plan, self.arguments, self.lengths, self.wrt, self.space)

    def __reduce__(self) -> tuple[Any, ...]:
        """What is compiled or cached is made again. The formula stays as it was written."""
        cached = {k for k, x in vars(Model).items() if isinstance(x, cached_property)}
        state = {key: value for key, value in vars(self).items() if key not in cached}
        return _restored, (written.dumps(state),)


def _restored(state: bytes) -> Model:
    model = Model.__new__(Model)
    vars(model).update(pickle.loads(state))
    return model
