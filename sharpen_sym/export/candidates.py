"""The programs that a language may print for a formula.

From the most readable: a call of the language's own library, a short program, and the one that is
compiled. select_program.py runs them, and takes the first that is accurate.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import permutations
from typing import NamedTuple

import numpy as np
import sympy as sp

from sharpen_sym.export.backends.functions import Routine
from sharpen_sym.export.backends.jax import flushed
from sharpen_sym.export.backends.language import Language
from sharpen_sym.export.error import test_points
from sharpen_sym.export.error.truth import Probe, Reference
from sharpen_sym.export.ir.graph import Op, argument, call
from sharpen_sym.export.ir.instructions import LIBRARY
from sharpen_sym.export.rewrite.autodiff import one_sided
from sharpen_sym.export.rewrite.shortest import may_be_short, shortest
from sharpen_sym.export.rewrite.synthesis import Synthesis

# A library's function is taken to be the formula if it is so close, on such a share of the points.
_CLOSE, _OFTEN = 1e6, 0.4  # units, share


class Draft(NamedTuple):
    """One candidate."""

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
        """The shortest program that is within the bound, if the search for it finds one."""
        if not self._corners:
            return None
        return shortest(self.formula, self.found, self._corners, self.bound)

    @cached_property
    def _short_if_flushed(self) -> Synthesis | None:
        """The same, for a language that takes subnormal numbers for zero."""
        if not (self._corners and self.short):
            return None
        trial = self.short.trial.without_subnormals()
        if trial.errors(flushed(self.short.program)).max(initial=0) <= self.bound:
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
        trials = {op: trial for op in self._library_calls(trial) if language.spelling(op.name)}
        short = self._short_if_flushed if language.flushes else self.short
        for synthesis in filter(None, (short, self.found)):
            program = synthesis.program
            if language.differentiates:
                keep_sign = self.formula.has(sp.sign)
                program = one_sided(program, synthesis.trial.values, keep_sign=keep_sign)
            trials.setdefault(program, synthesis.trial)
        if language.flushes:
            trials = {op: points.without_subnormals() for op, points in trials.items()}
        return [
            Draft(Routine(self.name, space.names, op, space.needs), points)
            for op, points in trials.items()
        ]

    def _library_calls(self, trial: Probe) -> Iterator[Op]:
        """The calls of a library's function, on the arguments in any order, that match."""
        args = [argument(name) for name in trial.columns]
        for name in (name for name, count in LIBRARY if count == len(args)):
            calls = (call(name, *order) for order in permutations(args))
            yield from (op for op in calls if (trial.errors(op) < _CLOSE).mean() > _OFTEN)
