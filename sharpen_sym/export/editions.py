"""Choose the program that a language prints, by running the candidates in that language."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import sympy as sp

from sharpen_sym.export.accuracy.floats import Floats
from sharpen_sym.export.accuracy.space import Space
from sharpen_sym.export.accuracy.truth import Probe
from sharpen_sym.export.languages import layouts, runners
from sharpen_sym.export.languages.dialects import PYTHON, Language
from sharpen_sym.export.languages.layouts import Routine
from sharpen_sym.export.program.graph import Op
from sharpen_sym.export.search.autodiff import one_sided, with_edge_slopes


@dataclass
class Drafts:
    """The programs for one formula. `program` is the one that is compiled."""

    formula: sp.Expr
    space: Space
    program: Op
    trial: Probe

    def of(self, language: Language) -> list[Op]:
        """The candidates, the most readable first."""
        programs = [self.program]
        if language.differentiates:
            programs = [self._differentiable(program) for program in programs]
        return programs

    def _differentiable(self, program: Op) -> Op:
        sided = one_sided(program, self.trial.values, keep_sign=self.formula.has(sp.sign))
        return with_edge_slopes(sided, self.formula, self.space)


def measured(
    routines: Sequence[Routine], language: Language, trial: Probe, bound: float
) -> tuple[Routine, Probe, Floats]:
    """The first routine within the bound, or else the closest; its points, and its values there."""
    trial = trial.without_subnormals() if language.flushes else trial
    named = [replace(r, name=f"{runners.ENTRY}{i}") for i, r in enumerate(routines)]
    source = layouts.file_source([(routine, []) for routine in named], language)
    if language is PYTHON:  # it raises where the others give NaN
        results = np.full((len(named), len(trial)), np.nan)
        for routine, got in zip(named, results, strict=True):
            sent = ~np.isnan(trial.values(routine.program))
            got[sent] = runners.run(source, language, trial.points[sent], routine.name)
    else:
        results = runners.run_each(source, language, trial.points, [r.name for r in named])
    best = int(np.argmin([trial.errors_of(got).max(initial=bound) for got in results]))
    return routines[best], trial, results[best]
