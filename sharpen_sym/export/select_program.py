"""Choose the source that a language prints, by running the candidates in that language.

JAX and Stan must get the derivatives right too. They differentiate the program itself if that is
measured to be right, if need be for moderate arguments only. If not, each derivative has a program.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import permutations
from typing import NamedTuple

import numpy as np

from sharpen_sym.export.backends import layouts, runners
from sharpen_sym.export.backends.dialects import JAX, PYTHON, STAN, Language
from sharpen_sym.export.backends.differentiable import RANGE, Entry
from sharpen_sym.export.backends.layouts import Routine
from sharpen_sym.export.backends.statements import helpers
from sharpen_sym.export.candidates import Draft, Drafts
from sharpen_sym.export.error.derivatives import AIM, BOUND, TrueDerivatives
from sharpen_sym.export.error.floats import Floats, Mask
from sharpen_sym.export.error.truth import Probe
from sharpen_sym.export.ir.exact import TURNS
from sharpen_sym.export.ir.graph import Op, walk
from sharpen_sym.export.rewrite.derivatives import avoiding, fitted
from sharpen_sym.results.certificate import Certificate, Sample

_MOST_FOR_HESSIAN = 8  # arguments that are not integers
_LONGEST_PLAIN = 2_500  # characters of helpers: XLA is too slow on the Hessian of more
_EVERYDAY = 1e3  # the size of an argument, and its inverse


class Selected(NamedTuple):
    """Derivatives are named by the arguments that they are by."""

    draft: Draft
    certificates: dict[tuple[str, ...], Certificate]
    lacking: list[tuple[str, ...]]


class Run(NamedTuple):
    draft: Draft
    values: Floats  # at the points of its trial
    derivatives: dict[Entry, Floats]  # at the points of `TrueDerivatives.at`

    @property
    def error(self) -> float:
        caution = 2 if self.draft.is_from_library else 1  # no hunt has looked for its weak points
        return float(self.draft.trial.errors_of(self.values).max(initial=0) * caution)


class Selector:
    def __init__(self, drafts: Drafts, language: Language) -> None:
        self._drafts, self._language, self._space = drafts, language, drafts.found.space
        with TURNS:
            self._candidates = drafts.of(language)
        self._differentiates = language.differentiates and bool(self._space.names)
        self._runs: list[Run] = []

    def measured(self) -> tuple[Selected, Floats]:
        """The first within the bound, or else the closest; and its values at its points."""
        runners.require(self._language)
        if self._language is STAN:  # one build is slow, however little it holds
            self._run_all([way for draft in self._candidates for way in self._ways(draft)])
        tried = []
        for draft in self._candidates:
            tried.append((self._run(next(self._ways(draft))).error, draft))
            if tried[-1][0] <= self._drafts.bound:
                break
        draft = min(tried, key=lambda attempt: attempt[0])[1]
        run = self._with_right_derivatives(draft) if self._differentiates else self._run(draft)
        certificates = {self._names(by): self._certificate(by, run) for by in run.derivatives}
        return Selected(run.draft, certificates, self._lacking(run.draft)), run.values

    def unmeasured(self) -> Selected:
        """The one to print if none can be run: the search has at least run ours with NumPy."""
        draft = next(draft for draft in self._candidates if not draft.is_from_library)
        if self._differentiates:
            draft = _changed(draft, derivatives=self._programs)
        return Selected(draft, {}, self._lacking(draft))

    @cached_property
    def _truth(self) -> TrueDerivatives:
        real = set(self._space.names) - self._space.domain.integers
        order = 2 if self._language is JAX and len(real) <= _MOST_FOR_HESSIAN else 1
        trial, flushes = self._candidates[0].trial, self._language.flushes
        with TURNS:
            return TrueDerivatives(self._drafts.formula, self._space, trial, order, flushes)

    @cached_property
    def _programs(self) -> dict[Entry, Op]:
        programs: dict[Entry, Op] = {}
        with TURNS:
            for entry in self._truth.formulas:
                # JAX reaches a second derivative only through the first ones.
                if len(entry) == 1 or all((i,) in programs for i in entry):
                    program = fitted(self._truth, entry, self._language)
                    if program is not None:
                        programs[entry] = program
        return programs

    def _ways(self, draft: Draft) -> Iterator[Draft]:
        """To print one program, the shortest first."""
        if not self._differentiates:
            yield draft
            return
        if self._may_be_plain(draft):
            if draft.trial.has_value.all():
                yield draft
            yield _changed(draft, in_range=True)
        yield _changed(draft, derivatives=self._programs)

    def _may_be_plain(self, draft: Draft) -> bool:
        """Whether every derivative that the language would give of the program can be measured."""
        truth, program = self._truth, draft.routine.program
        if len(truth.probes) < len(truth.entries):
            return False
        if self._language is STAN:
            return True
        if self._space.domain.integers or truth.order < 2:
            return False
        size = sum(map(len, helpers([program], JAX).values())) + 20 * len([*walk(program)])
        return size <= _LONGEST_PLAIN

    def _with_right_derivatives(self, draft: Draft) -> Run:
        for way in self._ways(draft):
            if way.routine.derivatives is not None:
                break
            if way.routine.in_range and not self._may_help_in_range(draft):
                continue
            run = self._run(way)
            if self._is_right(run, way.routine.in_range):
                return run
        run, programs = self._run(way), dict(self._programs)
        for entry, found in run.derivatives.items():  # the language may fail where NumPy did not
            probe, got = self._truth.selected(entry, found)
            if len(missed := probe[~np.isnan(got) & (probe.errors_of(got) > BOUND)]):
                programs[entry] = avoiding(programs[entry], missed, self._space)
        return self._without_failures(self._run(_changed(draft, derivatives=programs)), programs)

    def _without_failures(self, run: Run, programs: dict[Entry, Op]) -> Run:
        """Each derivative has a function of its own, so the others stay as they were run."""
        passed = [by for by in programs if self._certificate(by, run).passed]
        kept = [by for by in passed if all((i,) in passed for i in by)]
        draft = _changed(run.draft, derivatives={by: programs[by] for by in kept})
        return Run(draft, run.values, {by: run.derivatives[by] for by in kept})

    def _may_help_in_range(self, draft: Draft) -> bool:
        """False if a run of the program as it is has failed at moderate arguments."""
        runs = (run for run in self._runs if run.draft.routine == draft.routine)
        return all(self._is_right(run, in_range=True) for run in runs)

    def _is_right(self, run: Run, in_range: bool) -> bool:
        """Here NaN is wrong, where the derivative is finite."""
        for entry, got in run.derivatives.items():
            probe, got = self._truth.selected(entry, got)
            excused = np.isnan(got) & np.isinf(probe.truth[:, 0])
            if in_range:
                excused |= ~_is_within(probe, RANGE)
            if probe.errors_of(got)[~excused].max(initial=0) > AIM:
                return False
        return True

    def _certificate(self, entry: Entry, run: Run) -> Certificate:
        probe, got = self._truth.selected(entry, run.derivatives[entry])
        given = ~np.isnan(got)
        points = (dict(zip(probe.columns, x, strict=True)) for x in probe.points[given].tolist())
        errors = probe.errors_of(got)[given].tolist()
        samples = tuple(Sample(x, error, math.nan) for x, error in zip(points, errors, strict=True))
        everyday = _is_within(probe, _EVERYDAY) & np.isfinite(probe.truth[:, 0])
        declined = float((everyday & ~given).sum() / max(everyday.sum(), 1))
        formula, domain = self._truth.formulas[tuple(sorted(entry))], self._space.domain
        language = self._language.column
        return Certificate(formula, domain, language, BOUND, samples, probe.unsettled, declined)

    def _names(self, entry: Entry) -> tuple[str, ...]:
        return tuple(self._space.names[i] for i in entry)

    def _lacking(self, draft: Draft) -> list[tuple[str, ...]]:
        if (programs := draft.routine.derivatives) is None:
            return []
        return [self._names(entry) for entry in self._truth.entries if entry not in programs]

    def _entries(self, routine: Routine) -> list[Entry]:
        """The derivatives to run, each as the order in which it is taken."""
        if not self._differentiates:
            return []
        if (programs := routine.derivatives) is None:  # each order rounds in its own way
            orders = (order for entry in self._truth.entries for order in permutations(entry))
            return list(dict.fromkeys(orders))
        return list(programs)

    def _run(self, draft: Draft) -> Run:
        if not any(run.draft.routine == draft.routine for run in self._runs):
            self._run_all([draft])
        return next(run for run in self._runs if run.draft.routine == draft.routine)

    def _run_all(self, drafts: Sequence[Draft]) -> None:
        """In one build."""
        language = self._language
        named = [replace(d.routine, name=f"{runners.ENTRY}{i}") for i, d in enumerate(drafts)]
        source = layouts.file_source([(routine, []) for routine in named], language)
        probes = [draft.trial for draft in drafts]
        probes += [self._truth.at] if self._differentiates else []
        points = np.concatenate([probe.points for probe in probes])
        sent = np.full(len(points), True)
        if language is PYTHON:  # it raises where the others give NaN
            sent = ~np.isnan(drafts[0].trial.values(named[0].program))
        wanted = {routine.name: self._entries(routine) for routine in named}
        found = runners.run_each(source, language, points[sent], wanted)
        got = np.full((len(found), len(points)), np.nan)
        got[:, sent] = found
        ends = np.cumsum([len(probe) for probe in probes[:-1]], dtype=int)
        rows = (np.split(row, ends) for row in got)
        for i, (draft, entries) in enumerate(zip(drafts, wanted.values(), strict=True)):
            values = next(rows)[i]
            self._runs.append(Run(draft, values, {entry: next(rows)[-1] for entry in entries}))


def _changed(
    draft: Draft, derivatives: dict[Entry, Op] | None = None, in_range: bool = False
) -> Draft:
    return Draft(replace(draft.routine, derivatives=derivatives, in_range=in_range), draft.trial)


def _is_within(probe: Probe, size: float) -> Mask:
    """Whether each argument is 0, or between `size` and its inverse."""
    sizes = abs(probe.points)
    return np.asarray(((sizes == 0) | (sizes >= 1 / size) & (sizes <= size)).all(axis=1))
