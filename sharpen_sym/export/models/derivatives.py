"""Choose the derivatives that a model has in a language with autodiff, and find their plans."""

from collections.abc import Sequence
from itertools import combinations_with_replacement

from sharpen_sym.errors import InputError
from sharpen_sym.export.backends.language import Language
from sharpen_sym.export.ir.graph import walk
from sharpen_sym.export.ir.instructions import CODES
from sharpen_sym.export.models import guards, observations
from sharpen_sym.export.models.parts import Breakdown, By
from sharpen_sym.export.models.planning import Planner
from sharpen_sym.export.models.source import Derivatives, Outline
from sharpen_sym.export.models.stages import Plan, Summation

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
