"""Measure a model on fresh cases, against its true values."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import sympy as sp

from sharpen_sym.export.accuracy.floats import Columns, Floats, rows, size_of
from sharpen_sym.export.accuracy.space import ANYWHERE, MODERATE, Space
from sharpen_sym.export.models import data
from sharpen_sym.export.models.exactly import Case
from sharpen_sym.export.models.pieces.fitting import LIKELY
from sharpen_sym.model import written
from sharpen_sym.model.certificate import Certificate, Sample
from sharpen_sym.precise import work
from sharpen_sym.precise.arithmetic import QUICK, is_special
from sharpen_sym.precise.values import NoValue, Undefined

if TYPE_CHECKING:
    from sharpen_sym.export.models.model_function import Model

_SCREENED, _MOST_JUDGED = 900, 150
_SECONDS, _SECONDS_EACH = 5, 0.25  # of counted work
_MOST_ROWS = 8  # of data, beyond the least that the domain allows


@dataclass(frozen=True)
class Trial:
    """Cases, and for each of them a row with an entry for each output."""

    cases: list[Case]
    got: Floats
    truth: Floats  # a last axis for the float and its rest; NaN if there is no value
    units: Floats
    declined: float
    unsettled: int

    def certificate(self, model: "Model", language: str, got: Floats) -> Certificate:
        with np.errstate(all="ignore"):
            errors = abs(got - self.truth[..., 0] - self.truth[..., 1]) / self.units
        errors = np.where(np.isnan(got), 0, np.nan_to_num(errors, nan=np.inf, posinf=np.inf))
        answered = ~np.isnan(got).all(axis=1)
        names = dict(zip(model.space.names, model.arguments, strict=False))
        samples = tuple(
            Sample({names[x]: case[x] for x in names}, error, math.nan)
            for case, error, kept in zip(
                self.cases, errors.max(axis=1).tolist(), answered, strict=True
            )
            if kept
        )
        return Certificate(
            model.formula,
            model.domain,
            language,
            model.bound,
            samples,
            self.unsettled,
            self.declined,
        )


def hunted(model: "Model", order: int, careful: bool) -> Trial:
    """The work is shared between everyday cases, any others, and those with the largest doubts."""
    rng = np.random.default_rng(1)
    slow = any(is_special(n.func) and n.func not in QUICK for n in written.nodes(model.formula))
    effort = 1 / 3 if slow and model.formula.has(sp.Integral) else 1
    each = int(_SCREENED * effort / 3)
    everyday = drawn_cases(model, each, rng, MODERATE)
    cases = everyday + [
        c for kind in (LIKELY, ANYWHERE) for c in drawn_cases(model, each, rng, kind)
    ]
    got, doubts, scales = model.in_floats(order, careful, cases).transpose(1, 0, 2)
    with np.errstate(all="ignore"):
        risks = np.where(np.isnan(got), -1, doubts / scales).max(axis=1)
    others = len(everyday) + rng.permutation(len(cases) - len(everyday))
    truths: dict[int, Floats | None] = {}
    for turn in (range(len(everyday)), others.tolist(), np.argsort(-risks, kind="stable").tolist()):
        stop = work.spent() + _SECONDS * effort / 3 * work.SECOND
        for k in [k for k in turn if risks[k] >= 0 and k not in truths][:_MOST_JUDGED]:
            if work.spent() < stop:
                truths[k] = _truth(
                    model, order, cases[k], np.where(np.isnan(got[k]), np.nan, scales[k])
                )
    kept = [k for k, truth in truths.items() if truth is not None]
    return Trial(
        [cases[k] for k in kept],
        got[kept],
        np.array([truths[k] for k in kept]).reshape(len(kept), got.shape[1], 2),
        scales[kept] * 2.0**-52,
        float(np.isnan(got).any(axis=1).mean()),
        len(truths) - len(kept),
    )


def _truth(model: "Model", order: int, case: Case, scales: Floats) -> Floats | None:
    """Of the outputs that have a scale. None if it is out of reach."""
    wanted = {k: scales[k] for k in np.flatnonzero(~np.isnan(scales)).tolist()}
    found = np.full((len(scales), 2), np.nan)
    try:
        found[list(wanted)] = model.true_values(order, case, _SECONDS_EACH, wanted)
    except NoValue as failure:
        return found if isinstance(failure, Undefined) else None
    return found


def drawn_cases(
    model: "Model", count: int, rng: np.random.Generator, shares: Sequence[int]
) -> list[Case]:
    """Up to `count` cases. Data are short."""
    lengths = sorted(set(model.lengths.values()))
    space = _with_short(model.space, lengths)
    points, cases = space.draw(count, rng, shares), list[Case]()
    for k in range(size_of(points)):
        case: dict[str, Any] = {name: float(column[k]) for name, column in points.items()}
        for length in lengths:
            elements = [data.element(x) for x, own in model.lengths.items() if own == length]
            case |= _observations(case, elements, int(case[length]), points, space, rng)
        cases.append(case)
    return cases


def _with_short(space: Space, lengths: Sequence[str]) -> Space:
    domain = space.domain
    for length in lengths:
        least = max(math.ceil(max(space.span(length)[0], 1)), 1)
        n = sp.Symbol(length)
        domain = domain.given(n >= least, n <= least + _MOST_ROWS)
    return Space(space.names, domain)


def _observations(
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
    suits &= rng.random(count) < rng.random() * (np.arange(count) > 0)
    return {x: tuple(np.where(suits, others[x], case[x]).tolist()) for x in elements}
