"""Run a plan that has sums over data."""

import math
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np

from sharpen_sym.export.accuracy.floats import Floats, Values, affordable
from sharpen_sym.export.models.plans.running_bound import FLOOR
from sharpen_sym.export.models.plans.stages import Plan, Summation, arguments_of
from sharpen_sym.export.models.running import compiling
from sharpen_sym.export.program.graph import Op, argument
from sharpen_sym.runtime.driver import outside
from sharpen_sym.runtime.methods import summation

Known = dict[str, Any]  # floats, and a vector for each element
Mend = Callable[[str, Known, int], Floats]  # the true terms of a sum, at some observations


class Missing(Exception):
    """An argument holds NaN, and so does the result."""


class Pipeline:
    """Each stage is compiled apart, so that threads can share a pass over the data."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self._compiled = cache(self._compile)
        sums = [argument(x) for s in plan.stages if isinstance(s, Summation) for x in s.terms]
        self.is_one_pass = len(plan.stages) == 1 and list(plan.outputs) == sums

    def loop(self, place: int) -> tuple[Any, list[str]]:
        """The compiled stage, and the names of its arguments."""
        return self._compiled(place)

    def answers(self, known: Known, mend: Mend | None = None) -> Floats:
        """Three rows: the outputs, or NaN beyond the bound; their doubts; their scales."""
        known = dict(known)
        for place, stage in enumerate(self.plan.stages):
            if isinstance(stage, Summation):
                known |= self._summed(place, stage, known, mend)
            else:
                known |= zip(stage.results, self._scalars(place, known).tolist(), strict=True)
        if all(op.name == "argument" and f"{op.data} answer" in known for op in self.plan.outputs):
            rows = (
                [known[f"{op.data} {x}"] for op in self.plan.outputs]
                for x in ("answer", "doubt", "size")
            )
            return np.array(list(rows))
        return self._scalars(len(self.plan.stages), known).reshape(3, -1)

    def _scalars(self, place: int, known: Known) -> Floats:
        function, names = self.loop(place)
        return function.table(np.array([known[name] for name in names]))[:-1]  # type: ignore[no-any-return]

    def _compile(self, place: int) -> tuple[Any, list[str]]:
        stages = self.plan.stages[place : place + 1]
        if stages and isinstance(stage := stages[0], Summation):
            scalars = self.plan.given(stage)
            return compiling.summing(self.plan, stage, scalars), [*stage.elements, *scalars]
        results = (
            [argument(x) for x in stages[0].results] if stages else compiling.answers(self.plan)
        )
        names = self.plan.given(stages[0]) if stages else arguments_of(results)
        return compiling.pointwise(self.plan, stages, results, names), names

    def _summed(self, place: int, stage: Summation, known: Known, mend: Mend | None) -> Known:
        loop, names = self.loop(place)
        size = int(known[stage.length])
        faults, *found = summation.totals(
            loop, len(stage.terms), size, [known[name] for name in names]
        )
        if faults:
            _complain(stage, known)
        results: Known = {}
        for k, (name, term) in enumerate(stage.terms.items()):
            value, doubt, total = found[3 * k : 3 * k + 3]
            sure = doubt <= self.plan.limit * (total + FLOOR) < math.inf
            if mend and not sure and not any(" " in x for x in arguments_of([term])):
                (value, doubt, total), sure = self._mended(stage, name, known, mend), True
            results |= {name: value, f"{name} doubt": doubt + abs(value), f"{name} size": total}
            results[f"{name} answer"] = value if sure else math.nan
        return results

    def _mended(self, stage: Summation, name: str, known: Known, mend: Mend) -> Sequence[float]:
        """The sum, its doubt and its size, once the doubtful terms are computed in balls."""
        term = stage.terms[name]
        terms, doubts = (
            _at_each(op, stage, known) for op in (self.plan.value(term), self.plan.doubt(term))
        )
        with np.errstate(all="ignore"):
            usual = abs(terms[doubts < 1e14 * abs(terms)]).sum() / len(terms)
            bad = ~(doubts <= self.plan.limit / 2 * np.maximum(abs(terms), usual + FLOOR))
            bad |= ~np.isfinite(terms)
            if bad.any():
                terms[bad] = mend(
                    name, known | {x: known[x][bad] for x in stage.elements}, int(bad.sum())
                )
            doubts[bad] = abs(terms[bad])
            total = abs(terms).sum()
            value = summation.exact_sum(terms) if total < math.inf else terms.sum()
            return float(value), float(doubts.sum()), float(total)


def _at_each(program: Op, stage: Summation, known: Known) -> Any:
    """The program at each observation, by NumPy."""
    size, step = int(known[stage.length]), affordable(summation.CHUNK, program)
    columns = {x: np.broadcast_to(known[x], size) for x in arguments_of([program])}
    pieces = (
        Values({x: c[k : k + step] for x, c in columns.items()}, min(step, size - k))(program)
        for k in range(0, size, step)
    )
    return np.concatenate(list(pieces))


def _complain(stage: Summation, known: Known) -> None:
    """Name the first argument that is outside the domain, and not merely missing."""
    for text, need in stage.needs.items():
        names = arguments_of([need])
        fails = ~_at_each(need, stage, known)
        for name in names:
            fails &= ~np.isnan(known[name])
        for k in np.flatnonzero(fails)[:1].tolist():
            point = {x: float(known[x][k] if x in stage.elements else known[x]) for x in names}
            index = (k,) if set(names) & set(stage.elements) else ()
            raise outside(point, index, text)
    raise Missing
