"""Measure a model's floats on random cases, against its true values, and issue a certificate.

A *case* gives a value to each argument, and a short vector to each of the data. Errors are in
*units*: an ulp of the true value plus its slack, which is the size of what cancels in it.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import sympy as sp

from sharpen_sym.errors import InputError
from sharpen_sym.export.error.floats import Columns, Floats, rows, size_of
from sharpen_sym.export.error.space import ANYWHERE, LIKELY, MODERATE, Space
from sharpen_sym.export.models import observations
from sharpen_sym.export.models.engines import Engine
from sharpen_sym.export.models.running_bound import FLOOR
from sharpen_sym.export.models.true_values import Case, Truth
from sharpen_sym.numerics import work
from sharpen_sym.numerics.arithmetic import QUICK, is_special
from sharpen_sym.numerics.values import NoValue, Undefined
from sharpen_sym.results.certificate import Certificate, Sample
from sharpen_sym.symbolic import written
from sharpen_sym.symbolic.domain import Domain

# Three kinds of case are judged: see `ModelCertifier`.
_DRAWN, _MOST_JUDGED = 300, 150  # cases of each kind
_FEWEST = 15  # cases in all, whatever they cost
_SECONDS, _SECONDS_EACH = 1.7, 0.25  # of counted work, for a kind and for a case
_SECONDS_TO_ENCLOSE = 0.9  # for a case whose integrals are bounded rigorously
_MOST_ROWS = 8  # of data, beyond the least that the domain allows
_ULP = 2.0**-52


class Cases(NamedTuple):
    """Random cases, with those of everyday size first."""

    all: list[Case]
    everyday: int  # how many of them, from the first


@dataclass(frozen=True)
class ModelCertifier:
    """A search for the worst error of a model.

    It judges three kinds of case: everyday ones, those of any magnitude, and those with the largest
    error bounds.
    """

    formula: sp.Expr
    engine: Engine
    lengths: Mapping[str, str]
    floor: float = FLOOR  # the least size against which an error is judged
    one_length: bool = False  # whether the data of all cases are equally long

    def of_compiled(self, bound: float, *, careful: bool) -> Certificate:
        """The certificate of the Numba code, in its plain or its careful version."""
        rng = np.random.default_rng(1)
        cases = self._cases(_DRAWN // 3 if self._is_slow else _DRAWN, rng)
        own = self.engine.in_floats(cases.all, careful=careful)
        got = own[:, 0]
        if np.isnan(got).all() and not careful:
            self._raise_reason(cases.all[0])
        errors = self._errors(cases, got, own, bound, math.inf, rng)
        return self._certificate("numba", bound, cases, got, errors)

    def cases_for_source(self) -> Cases:
        count = _DRAWN // 3 if self.formula.has(sp.Integral) else _DRAWN
        return self._cases(count, np.random.default_rng(1))

    def of_source(self, language: str, bound: float, cases: Cases, got: Floats) -> Certificate:
        """The certificate of exported source.

        `got` has a row of outputs for each case, with NaN for no answer.
        """
        errors = self._errors_of_source(bound, cases, got)
        return self._certificate(language, bound, cases, got, errors)

    def of_each_output(
        self, language: str, bound: float, cases: Cases, got: Floats
    ) -> list[Certificate]:
        """As `of_source`, but with a certificate for each column of `got`."""
        errors, found = self._errors_of_source(bound, cases, got), []
        for j in range(got.shape[1]):
            own = {k: row[[j]] for k, row in errors.items() if not np.isnan(got[k, j])}
            found.append(self._certificate(language, bound, cases, got[:, [j]], own))
        return found

    def _cases(self, count: int, rng: np.random.Generator) -> Cases:
        everyday = self._draw_cases(count, rng, MODERATE)
        others = self._draw_cases(count, rng, LIKELY) + self._draw_cases(count, rng, ANYWHERE)
        return Cases(everyday + others, len(everyday))

    def _errors_of_source(self, bound: float, cases: Cases, got: Floats) -> dict[int, Floats]:
        """Source has no balls to fall back on, so its unit includes the effect of its arguments."""
        own = self.engine.in_floats(cases.all, careful=False)
        return self._errors(cases, got, own, bound, bound, np.random.default_rng(1))

    def _errors(
        self,
        cases: Cases,
        got: Floats,
        own: Floats,
        bound: float,
        tolerated: float,
        rng: np.random.Generator,
    ) -> dict[int, Floats]:
        """The error of each output, for each case that is judged.

        `own` is from `Engine.in_floats`. Near an error of `tolerated`, the unit starts to include
        the effect of an ulp in each argument.
        """
        _, error_bounds, scales = own.transpose(1, 0, 2)
        with np.errstate(all="ignore"):
            risks = np.where(np.isnan(got), -1, np.nan_to_num(error_bounds / scales, nan=np.inf))
            slacks = np.nan_to_num(scales - abs(got), posinf=0).clip(0)
        errors = {}
        for k in self._cases_to_judge(risks.max(axis=1), cases.everyday, rng):
            measure = partial(self._error, cases.all[k], got[k], slacks[k], tolerated)
            errors[k] = measure(self._estimates)
            # The floats rule out a missed peak, but the estimate that they disagree with does not.
            if self.engine.truth.enclosed and (errors[k] > bound).any():
                confirmed = measure(self.engine.truth)
                errors[k] = np.where(np.isnan(confirmed), errors[k], confirmed)
        return errors

    def _certificate(
        self, language: str, bound: float, cases: Cases, got: Floats, errors: Mapping[int, Floats]
    ) -> Certificate:
        names = dict(zip(self.engine.space.names, self.engine.arguments, strict=False))
        samples = tuple(
            Sample({names[x]: cases.all[k][x] for x in names}, float(np.nanmax(row)), math.nan)
            for k, row in errors.items()
            if not np.isnan(row).all()
        )
        everyday = got[: cases.everyday] if cases.everyday else got
        declined = float(np.isnan(everyday).any(axis=1).mean())
        domain, unsettled = self.engine.space.domain, len(errors) - len(samples)
        return Certificate(self.formula, domain, language, bound, samples, unsettled, declined)

    @property
    def _estimates(self) -> Truth:
        """True values whose integrals are estimated, which is much quicker than bounding them."""
        return replace(self.engine.truth, enclosed=False)

    @property
    def _is_slow(self) -> bool:
        """Whether it integrates a function whose work is counted too low."""
        heads = {node.func for node in written.nodes(self.formula)}
        return sp.Integral in heads and any(map(is_special, heads.difference(QUICK)))

    def _cases_to_judge(
        self, risks: Floats, everyday: int, rng: np.random.Generator
    ) -> Iterator[int]:
        """Cases with an answer, of each kind for as long as its share of the work lasts."""
        others = everyday + rng.permutation(len(risks) - everyday)
        seen: set[int] = set()
        for kind in (np.arange(everyday), others, np.argsort(-risks, kind="stable")):
            stop = work.spent() + _SECONDS * work.SECOND / (3 if self._is_slow else 1)
            answered = [k for k in kind.tolist() if risks[k] >= 0 and k not in seen]
            for k in answered[:_MOST_JUDGED]:
                if work.spent() < stop or len(seen) < _FEWEST:
                    seen.add(k)
                    yield k

    def _raise_reason(self, case: Case) -> None:
        """Raise an `InputError` that says why no case had an answer, if balls can tell."""
        try:
            self._estimates.values(case, {0: 0.0}, 4 * _SECONDS_EACH)
        except NoValue as failure:
            raise InputError(f"no value was found at any point tried: {failure}") from None

    def _error(
        self, case: Case, got: Floats, slacks: Floats, tolerated: float, truth: Truth
    ) -> Floats:
        """The error of each output at one case; NaN if it has no answer or no true value."""
        errors = np.full(len(got), np.nan)
        seconds = _SECONDS_TO_ENCLOSE if truth.enclosed else _SECONDS_EACH
        given = np.flatnonzero(~np.isnan(got))
        scales = dict(zip(given.tolist(), (slacks[given] + self.floor).tolist(), strict=True))
        try:
            high, low = np.transpose(truth.values(case, scales, seconds))
        except NoValue as failure:
            if isinstance(failure, Undefined) and len(given) == 1:
                errors[given] = math.inf
            elif isinstance(failure, Undefined):  # find the outputs that are at fault
                for j in given:
                    alone = np.where(np.arange(len(got)) == j, got, np.nan)
                    errors[j] = self._error(case, alone, slacks, tolerated, truth)[j]
            return errors
        with np.errstate(all="ignore"):
            gaps = np.nan_to_num(abs(got[given] - high - low), nan=np.inf, posinf=np.inf)
            units = (abs(high).clip(max=1e308) + slacks[given] + self.floor) * _ULP
            if (gaps > tolerated / 64 * units).any():
                # Beside a pole only a short step shows the derivative, but an integral has too few
                # digits for one.
                step = 2.0**-26 if self.formula.has(sp.Integral) else 4 * _ULP
                for moved in _perturbed(case, step):
                    with suppress(NoValue):
                        other = np.transpose(truth.values(moved, scales, seconds))[0]
                        units += abs(other - high) / step * _ULP
            errors[given] = np.nan_to_num(gaps / units, nan=np.inf, posinf=np.inf)
        return errors

    def _draw_cases(
        self, count: int, rng: np.random.Generator, shares: Sequence[int]
    ) -> list[Case]:
        """Up to `count` cases. Data are short."""
        counts = sorted(set(self.lengths.values()))
        space = _with_short_data(self.engine.space, counts, self.one_length)
        points, cases = space.draw(count, rng, shares), list[Case]()
        for k in range(size_of(points)):
            case: dict[str, Any] = {name: float(column[k]) for name, column in points.items()}
            for length in counts:
                elements = observations.elements_of(self.lengths, length)
                case |= _draw_data(case, elements, int(case[length]), points, space, rng)
            cases.append(case)
        return cases


def _perturbed(case: Case, step: float) -> Iterator[Case]:
    """Copies of the case, each with one argument moved by a relative `step`.

    Of data, only every other element moves, or their effects might cancel.
    """
    for name, x in case.items():
        if type(x) is tuple:
            yield {**case, name: tuple(v * (1 - step * (k % 2)) for k, v in enumerate(x, 1))}
        else:
            yield {**case, name: x * (1 - step)}


def _with_short_data(space: Space, lengths: Sequence[str], one_length: bool) -> Space:
    """The space with each length limited to a few rows, or to one value."""
    domain = space.domain & Domain(integers=frozenset(lengths))
    for length in lengths:
        least, n = math.ceil(max(space.span(length)[0], 1)), sp.Symbol(length)
        most = least + _MOST_ROWS
        if one_length:
            least = most = math.floor(min(least + _MOST_ROWS / 2, space.span(length)[1]))
        domain = domain.given(n >= least, n <= most)
    return Space(space.names, domain)


def _draw_data(
    case: Case,
    elements: list[str],
    count: int,
    pool: Columns,
    space: Space,
    rng: np.random.Generator,
) -> dict[str, tuple[float, ...]]:
    """The case's own observation, and others of the pool that suit its parameters."""
    others = rows(pool, rng.integers(size_of(pool), size=count))
    fixed = {x: np.full(count, v[0] if isinstance(v, tuple) else v) for x, v in case.items()}
    suits = space.contains(fixed | {x: others[x] for x in elements})
    suits &= rng.random(count) < 2 * rng.random()
    suits[:1] = False  # The first row is always the case's own.
    return {x: tuple(np.where(suits, others[x], case[x]).tolist()) for x in elements}
