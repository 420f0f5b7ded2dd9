"""Choose the source that a language prints, by running the candidates in that language.

`Drafts` lists the candidates, the most readable first: a call of the language's own library, a
short program, and the one that is compiled. `Selector` takes the first that is accurate.

A language with autodiff must get the derivatives right too, so a draft has up to three *variants*,
of which the first that is measured to be right is taken:

1. the draft as it is, which the language differentiates;
2. `_moderate_only`: the same, but the derivatives are given for moderate arguments only;
3. `_with_programs`: the language is given a program for each derivative.

A *trial* is points with the formula's true values, and a *probe* the same for a derivative. An
`Entry` names a derivative by the positions of its arguments. Errors are in *units* in the last
place. A value may be out by `Drafts.bound` and a derivative by `BOUND`. Autodiff is trusted only
within the stricter `AIM`, as a margin for the points that were not tried.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import permutations
from typing import NamedTuple

import numpy as np
import sympy as sp

from sharpen_sym.export.backends.functions import MODERATE_SIZE, Entry, Routine, Signature
from sharpen_sym.export.backends.jax import flushed
from sharpen_sym.export.backends.language import RUN_NAME, Language
from sharpen_sym.export.backends.statements import helpers
from sharpen_sym.export.error import worst_point
from sharpen_sym.export.error.derivatives import AIM, BOUND, TrueDerivatives
from sharpen_sym.export.error.floats import Floats, Mask
from sharpen_sym.export.error.truth import Reference, TruePoints
from sharpen_sym.export.ir.exact import TURNS
from sharpen_sym.export.ir.graph import LIBRARY, Op, argument, call, walk
from sharpen_sym.export.rewrite.derivatives import avoiding, fitted, one_sided
from sharpen_sym.export.rewrite.shortest import may_be_short, shortest
from sharpen_sym.export.rewrite.synthesis import Synthesis
from sharpen_sym.results.certificate import Certificate, Sample

# A library's function is taken to be the formula if it is so close, on such a share of the points.
_CLOSE, _OFTEN = 1e6, 0.4  # units, share


class Draft(NamedTuple):
    """One candidate."""

    routine: Routine
    trial: TruePoints  # the points on which to judge it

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
    def _corners(self) -> TruePoints | None:
        """True values at the ends of the range of floats, where short programs tend to fail."""
        if not may_be_short(self.formula):
            return None
        points = worst_point.corners(self.found.space, np.random.default_rng(0))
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

    def _library_calls(self, trial: TruePoints) -> Iterator[Op]:
        """The calls of a library's function, on the arguments in any order, that match."""
        args = [argument(name) for name in trial.columns]
        for name in (name for name, count in LIBRARY if count == len(args)):
            calls = (call(name, *order) for order in permutations(args))
            yield from (op for op in calls if (trial.errors(op) < _CLOSE).mean() > _OFTEN)


_MOST_FOR_HESSIAN = 8  # arguments that are not integers
_STEP_LENGTH = 20  # about the characters that one step takes in source
_EVERYDAY = 1e3  # the size of an argument, and its inverse


class Selected(NamedTuple):
    """The chosen draft and its derivatives, each named by the arguments that it is taken by."""

    draft: Draft
    certificates: dict[tuple[str, ...], Certificate]
    lacking: list[tuple[str, ...]]


class Run(NamedTuple):
    """What running a draft gave."""

    draft: Draft
    values: Floats  # at the points of its trial
    derivatives: dict[Entry, Floats]  # at the points of `TrueDerivatives.at`

    @property
    def error(self) -> float:
        # The trial holds the worst points of our programs, but not those of a library's function.
        caution = 2 if self.draft.is_from_library else 1
        return float(self.draft.trial.errors_of(self.values).max(initial=0) * caution)


class Selector:
    """Chooses among a formula's drafts for one language, and runs each at most once."""

    def __init__(self, drafts: Drafts, language: Language) -> None:
        self._drafts, self._language, self._space = drafts, language, drafts.found.space
        with TURNS:
            self._candidates = drafts.of(language)
        self._differentiates = language.differentiates and bool(self._space.names)
        self._runs: list[Run] = []

    def measured(self) -> tuple[Selected, Floats]:
        """The first within the bound, or else the closest; and its values at its points."""
        self._language.require_tool()
        if self._language.builds_slowly:
            self._run_all([each for draft in self._candidates for each in self._variants(draft)])
        tried = []
        for draft in self._candidates:
            error = self._run(next(self._variants(draft))).error
            tried.append((error, draft))
            if error <= self._drafts.bound:
                break
        _, draft = min(tried, key=lambda attempt: attempt[0])
        run = self._with_right_derivatives(draft) if self._differentiates else self._run(draft)
        certificates = {self._names(by): self._certificate(by, run) for by in run.derivatives}
        return Selected(run.draft, certificates, self._lacking(run.draft)), run.values

    def unmeasured(self) -> Selected:
        """The one to print if none can be run: the search has at least run ours with NumPy."""
        draft = next(draft for draft in self._candidates if not draft.is_from_library)
        if self._differentiates:
            draft = _with_programs(draft, self._programs)
        return Selected(draft, {}, self._lacking(draft))

    @cached_property
    def _truth(self) -> TrueDerivatives:
        real = set(self._space.names) - self._space.domain.integers
        order = self._language.derivative_order if len(real) <= _MOST_FOR_HESSIAN else 1
        trial, flushes = self._candidates[0].trial, self._language.flushes
        with TURNS:
            return TrueDerivatives(self._drafts.formula, self._space, trial, order, flushes)

    @cached_property
    def _programs(self) -> dict[Entry, Op]:
        """A program for each derivative for which an accurate one is found."""
        programs: dict[Entry, Op] = {}
        with TURNS:
            for entry in self._truth.formulas:
                # Autodiff reaches a second derivative only through the first ones.
                if len(entry) == 1 or all((i,) in programs for i in entry):
                    program = fitted(self._truth, entry, self._language)
                    if program is not None:
                        programs[entry] = program
        return programs

    def _variants(self, draft: Draft) -> Iterator[Draft]:
        """The ways to print one program, the shortest first."""
        if not self._differentiates:
            yield draft
            return
        if self._may_use_autodiff(draft):
            if draft.trial.has_value.all():
                yield draft
            yield _moderate_only(draft)
        yield _with_programs(draft, self._programs)

    def _may_use_autodiff(self, draft: Draft) -> bool:
        """Whether every derivative that the language would give of the program can be measured."""
        truth, program = self._truth, draft.routine.program
        if len(truth.probes) < len(truth.entries):
            return False  # Some derivative has no true values.
        if self._language.derivative_order == 1:
            return True
        if self._space.domain.integers or truth.order < 2:
            return False  # It would give second derivatives that have no true values.
        # A long program takes the language too long to differentiate twice.
        length = sum(map(len, helpers([program], self._language).values()))
        length += _STEP_LENGTH * len([*walk(program)])
        return length <= self._language.longest_for_hessian

    def _with_right_derivatives(self, draft: Draft) -> Run:
        """The run of the first variant whose derivatives are right."""
        for variant in self._variants(draft):
            if variant.routine.derivatives is not None:
                break
            if variant.routine.in_range and not self._may_help_in_range(draft):
                continue
            run = self._run(variant)
            if self._is_right(run, variant.routine.in_range):
                return run
        programs = dict(self._programs)
        run = self._run(_with_programs(draft, self._programs))
        for entry, found in run.derivatives.items():  # the language may fail where NumPy did not
            probe, got = self._truth.selected(entry, found)
            missed = probe[~np.isnan(got) & (probe.errors_of(got) > BOUND)]
            if len(missed):
                programs[entry] = avoiding(programs[entry], missed, self._space)
        return self._without_failures(self._run(_with_programs(draft, programs)), programs)

    def _without_failures(self, run: Run, programs: dict[Entry, Op]) -> Run:
        """Drop the derivatives that miss. Each has its own function, so the rest stay as run."""
        passed = [by for by in programs if self._certificate(by, run).passed]
        kept = [by for by in passed if all((i,) in passed for i in by)]
        draft = _with_programs(run.draft, {by: programs[by] for by in kept})
        return Run(draft, run.values, {by: run.derivatives[by] for by in kept})

    def _may_help_in_range(self, draft: Draft) -> bool:
        """False if a run of the program as it is has failed at moderate arguments."""
        runs = (run for run in self._runs if run.draft.routine == draft.routine)
        return all(self._is_right(run, in_range=True) for run in runs)

    def _is_right(self, run: Run, in_range: bool) -> bool:
        """Whether all derivatives are accurate. NaN is wrong where the true one is finite."""
        for entry, got in run.derivatives.items():
            probe, got = self._truth.selected(entry, got)
            excused = np.isnan(got) & np.isinf(probe.truth[:, 0])
            if in_range:
                excused |= ~_is_within(probe, MODERATE_SIZE)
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
        language = self._language.name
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
        if (programs := routine.derivatives) is None:  # each order rounds in its own variant
            orders = (order for entry in self._truth.entries for order in permutations(entry))
            return list(dict.fromkeys(orders))
        return list(programs)

    def _run(self, draft: Draft) -> Run:
        if not any(run.draft.routine == draft.routine for run in self._runs):
            self._run_all([draft])
        return next(run for run in self._runs if run.draft.routine == draft.routine)

    def _run_all(self, drafts: Sequence[Draft]) -> None:
        """Run the drafts in one build. Each is called at the points of all, and keeps its own."""
        language = self._language
        routines = [replace(d.routine, name=f"{RUN_NAME}{i}") for i, d in enumerate(drafts)]
        source = language.file_of_formulas(routines)
        probes = [draft.trial for draft in drafts]
        if self._differentiates:
            probes.append(self._truth.at)
        points = np.concatenate([probe.points for probe in probes])
        sent = np.full(len(points), True)
        if language.raises_for_arrays:
            sent = ~np.isnan(drafts[0].trial.values(routines[0].program))
        signatures = [
            Signature(r.name, r.arguments, derivatives=self._entries(r), elementwise=True)
            for r in routines
        ]
        tables = language.run(source, signatures, points[sent])
        ends = np.cumsum([len(probe) for probe in probes[:-1]], dtype=int)
        for i, (draft, signature, table) in enumerate(zip(drafts, signatures, tables, strict=True)):
            # A column for each point. The first row is the value, and the others are derivatives.
            results = np.full((signature.width, len(points)), np.nan)
            results[:, sent] = table.T
            by_probe = np.hsplit(results, ends)
            values, *_ = by_probe[i]
            _, *slopes = by_probe[-1]  # at `_truth.at`, if there are any
            derivatives = dict(zip(signature.derivatives, slopes, strict=True))
            self._runs.append(Run(draft, values, derivatives))


def _moderate_only(draft: Draft) -> Draft:
    return Draft(replace(draft.routine, in_range=True), draft.trial)


def _with_programs(draft: Draft, derivatives: dict[Entry, Op]) -> Draft:
    return Draft(replace(draft.routine, derivatives=derivatives), draft.trial)


def _is_within(probe: TruePoints, size: float) -> Mask:
    """Whether each argument is 0, or between `size` and its inverse."""
    sizes = abs(probe.points)
    return np.asarray(((sizes == 0) | (sizes >= 1 / size) & (sizes <= size)).all(axis=1))
