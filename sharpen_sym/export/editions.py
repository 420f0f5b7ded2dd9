"""Choose the program that a language prints, by running the candidates in that language."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import permutations
from typing import NamedTuple

import numpy as np
import sympy as sp

from sharpen_sym.export.accuracy import fresh_points
from sharpen_sym.export.accuracy.floats import Floats
from sharpen_sym.export.accuracy.truth import Probe, Reference
from sharpen_sym.export.languages import layouts, runners, xla
from sharpen_sym.export.languages.dialects import PYTHON, STAN, Language
from sharpen_sym.export.languages.layouts import Routine
from sharpen_sym.export.program.graph import Op, argument, call
from sharpen_sym.export.program.instructions import CODES
from sharpen_sym.export.program.library import LIBRARY
from sharpen_sym.export.search.autodiff import one_sided, plain_first, with_edge_slopes
from sharpen_sym.export.search.concise.shortest import may_be_short, shortest
from sharpen_sym.export.search.synthesis import Synthesis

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
        points = fresh_points.corners(self.found.space, np.random.default_rng(0))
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
                program = plain_first(program)
                program = one_sided(program, some.trial.values, keep_sign=self.formula.has(sp.sign))
                program = with_edge_slopes(program, self.formula, space)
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


def measured(drafts: Sequence[Draft], language: Language, bound: float) -> tuple[Draft, Floats]:
    """The first within the bound, or else the closest; and its values at its points."""
    # One build of Stan is slow, however little it holds; and XLA is slow on what is long.
    batches = [drafts] if language is STAN else [[draft] for draft in drafts]
    tried = []
    for batch in batches:
        for draft, got in zip(batch, _values(batch, language), strict=True):
            caution = 1 + draft.is_from_library  # no hunt has looked for its weak points
            tried.append((draft.trial.errors_of(got).max(initial=0) * caution, draft, got))
            if tried[-1][0] <= bound:
                return draft, got
    return min(tried, key=lambda attempt: attempt[0])[1:]


def unmeasured(drafts: Sequence[Draft]) -> Draft:
    """The one to print if none can be run: the search has at least run ours with NumPy."""
    return next(draft for draft in drafts if not draft.is_from_library)


def _values(drafts: Sequence[Draft], language: Language) -> list[Floats]:
    named = [replace(d.routine, name=f"{runners.ENTRY}{i}") for i, d in enumerate(drafts)]
    source = layouts.file_source([(routine, []) for routine in named], language)
    points = np.concatenate([draft.trial.points for draft in drafts])
    got = np.full((len(drafts), len(points)), np.nan)
    sent = np.full(len(points), True)
    if language is PYTHON:  # it raises where the others give NaN
        sent = ~np.isnan(drafts[0].trial.values(named[0].program))
    got[:, sent] = runners.run_each(source, language, points[sent], [r.name for r in named])
    ends = np.cumsum([len(draft.trial) for draft in drafts])
    return [np.split(row, ends)[i] for i, row in enumerate(got)]
