"""The programs that a language may print for a formula."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import permutations
from typing import NamedTuple

import numpy as np
import sympy as sp

from sharpen_sym.export.backends import xla
from sharpen_sym.export.backends.dialects import Language
from sharpen_sym.export.backends.layouts import Routine
from sharpen_sym.export.error import test_points
from sharpen_sym.export.error.truth import Probe, Reference
from sharpen_sym.export.ir.graph import Op, argument, call
from sharpen_sym.export.ir.instructions import CODES, LIBRARY
from sharpen_sym.export.rewrite.autodiff import one_sided
from sharpen_sym.export.rewrite.shortest import may_be_short, shortest
from sharpen_sym.export.rewrite.synthesis import Synthesis

_CLOSE, _OFTEN = 1e6, 0.4  # units, and a share of the points: then a library's function is ours


class Draft(NamedTuple):
    routine: Routine
    trial: Probe  # the points on which to judge it

    @property
    def is_from_library(self) -> bool:
        return any(self.routine.program.name == name for name, _ in LIBRARY)


@dataclass
class Drafts:
    """The programs for one formula, of which `found` is the one that is compiled."""

    name: str
    formula: sp.Expr
    found: Synthesis
    bound: float

    @cached_property
    def short(self) -> Synthesis | None:
        return (
            shortest(self.formula, self.found, self._corners, self.bound) if self._corners else None
        )

    @cached_property
    def _short_if_flushed(self) -> Synthesis | None:
        if not (self._corners and self.short):
            return None
        trial = self.short.trial.without_subnormals()
        if trial.errors(xla.flushed(self.short.program)).max(initial=0) <= self.bound:
            return self.short
        return shortest(self.formula, self.found, self._corners, self.bound, flushes=True)

    @cached_property
    def _corners(self) -> Probe | None:
        if not may_be_short(self.formula):
            return None
        points = test_points.corners(self.found.space, np.random.default_rng(0))
        return Reference(self.formula, self.found.space).probe(points)

    def of(self, language: Language) -> list[Draft]:
        """The candidates, the most readable first."""
        space, trial = self.found.space, (self.short or self.found).trial
        trials = {
            op: trial
            for op in self._in_libraries(trial)
            if getattr(CODES[op.name], language.column)
        }
        short = self._short_if_flushed if language.flushes else self.short
        for some in filter(None, (short, self.found)):
            program = some.program
            if language.differentiates:
                program = one_sided(program, some.trial.values, keep_sign=self.formula.has(sp.sign))
            trials.setdefault(program, some.trial)
        return [
            Draft(
                Routine(self.name, space.names, op, space.needs),
                at.without_subnormals() if language.flushes else at,
            )
            for op, at in trials.items()
        ]

    def _in_libraries(self, trial: Probe) -> Iterator[Op]:
        args = [argument(name) for name in trial.columns]
        for name in (name for name, count in LIBRARY if count == len(args)):
            calls = (call(name, *order) for order in permutations(args))
            yield from (op for op in calls if (trial.errors(op) < _CLOSE).mean() > _OFTEN)
