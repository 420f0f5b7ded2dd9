"""Answer a call of a model: by plain floats, then by careful ones, and last by balls.

Each way is tried only for the outputs that the one before could not get within the bound. Careful
floats carry their rounding errors along (`Plan.compiled`). `DataEngine` serves a formula with sums
over data, and `PointEngine` any other.

*Balls* are Arb's intervals, which are slow but rigorous. A *gap* is an output that is still NaN.
`Known` holds a sum under keys such as "total 1", "total 1 doubt" (its error bound, in units of
2^-53) and "total 1 size": see stages.py. "total 1 answer" is the sum, or NaN beyond the bound.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from sharpen_sym.export.error.floats import Floats, Values, affordable
from sharpen_sym.export.error.space import Space
from sharpen_sym.export.ir.graph import Op, argument
from sharpen_sym.export.models import compiling, observations
from sharpen_sym.export.models.running_bound import FLOOR
from sharpen_sym.export.models.stages import Plan, Summation, arguments_of
from sharpen_sym.export.models.true_values import Case, Truth
from sharpen_sym.runtime.arrays import align_labels, are_plain, as_real, to_inputs, wrap_result
from sharpen_sym.runtime.driver import outside, point_text
from sharpen_sym.runtime.methods import summation
from sharpen_sym.runtime.methods.pointwise import Pointwise, unanswered
from sharpen_sym.runtime.methods.summation import CHUNK

Known = dict[str, Any]  # floats, and a vector for each element
TrueTerms = Callable[[str, Known, int], Floats]  # the true terms of a sum, at some observations
_FEW = 200  # observations, for which balls are quicker than compiling the careful code


class MissingArgument(Exception):
    """An argument holds NaN, and so does the result."""


class Pipeline:
    """Runs the stages of a plan in order, for a model with data.

    Each stage is compiled apart, so that threads can share a pass over the data.
    """

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self._compiled = cache(self._compile)
        sums = [argument(x) for s in plan.stages if isinstance(s, Summation) for x in s.terms]
        self.is_one_pass = len(plan.stages) == 1 and list(plan.outputs) == sums

    def loop(self, place: int) -> tuple[Any, list[str]]:
        """The compiled stage, and the names of its arguments. After the last come the outputs."""
        return self._compiled(place)

    def answers(self, known: Known, true_terms: TrueTerms | None = None) -> Floats:
        """Three rows: the outputs, or NaN beyond the bound; their error bounds; their scales."""
        known = dict(known)
        for place, stage in enumerate(self.plan.stages):
            if isinstance(stage, Summation):
                known |= self._run_sums(place, stage, known, true_terms)
            else:
                known |= zip(
                    stage.results, self._run_scalar_stage(place, known).tolist(), strict=True
                )
        # If every output is a plain sum, nothing is left to compute.
        if all(op.name == "argument" and f"{op.data} answer" in known for op in self.plan.outputs):
            rows = (
                [known[f"{op.data} {x}"] for op in self.plan.outputs]
                for x in ("answer", "doubt", "size")
            )
            return np.array(list(rows))
        return self._run_scalar_stage(len(self.plan.stages), known).reshape(3, -1)

    def _run_scalar_stage(self, place: int, known: Known) -> Floats:
        function, names = self.loop(place)
        return function.table(np.array([known[name] for name in names]))[:-1]  # type: ignore[no-any-return]

    def _compile(self, place: int) -> tuple[Any, list[str]]:
        if place == len(self.plan.stages):
            results = compiling.answers(self.plan)
            names = arguments_of(results)
            return compiling.pointwise(self.plan, (), results, names), names
        stage = self.plan.stages[place]
        names = self.plan.given(stage)
        if isinstance(stage, Summation):
            return compiling.summing(self.plan, stage, names), [*stage.elements, *names]
        results = [argument(x) for x in stage.results]
        return compiling.pointwise(self.plan, (stage,), results, names), names

    def _run_sums(
        self, place: int, stage: Summation, known: Known, true_terms: TrueTerms | None
    ) -> Known:
        """Make one pass over the data, and give the stage's results by name."""
        loop, names = self.loop(place)
        size = int(known[stage.length])
        faults, *found = summation.totals(
            loop, len(stage.terms), size, [known[name] for name in names]
        )
        if faults:
            _raise_outside_domain(stage, known)
        results: Known = {}
        for k, (name, term) in enumerate(stage.terms.items()):
            value, error_bound, total = found[3 * k : 3 * k + 3]
            sure = error_bound <= self.plan.limit * (total + FLOOR) < math.inf
            # A name with a space is the result of another stage, whose true value is not known.
            if true_terms and not sure and not any(" " in x for x in arguments_of([term])):
                value, error_bound, total = self._sum_with_true_terms(
                    stage, name, known, true_terms
                )
                sure = True
            results |= {
                name: value,
                f"{name} doubt": error_bound + abs(value),
                f"{name} size": total,
            }
            results[f"{name} answer"] = value if sure else math.nan
        return results

    def _sum_with_true_terms(
        self, stage: Summation, name: str, known: Known, true_terms: TrueTerms
    ) -> Sequence[float]:
        """The sum, its error bound and its size, with the inaccurate terms computed in balls."""
        term = stage.terms[name]
        terms, error_bounds = (
            _at_each(op, stage, known) for op in (self.plan.value(term), self.plan.doubt(term))
        )
        with np.errstate(all="ignore"):
            # The mean size of a term, where those with under two sure digits count as 0.
            usual = abs(terms[error_bounds < 1e14 * abs(terms)]).sum() / len(terms)
            bad = ~(error_bounds <= self.plan.limit / 2 * np.maximum(abs(terms), usual + FLOOR))
            bad |= ~np.isfinite(terms)
            if bad.any():
                bad_rows = {x: known[x][bad] for x in stage.elements}
                terms[bad] = true_terms(name, known | bad_rows, int(bad.sum()))
            error_bounds[bad] = abs(terms[bad])
            total = abs(terms).sum()
            value = summation.exact_sum(terms) if total < math.inf else terms.sum()
            return float(value), float(error_bounds.sum()), float(total)


def _at_each(program: Op, stage: Summation, known: Known) -> Any:
    """The program at each observation, by NumPy."""
    size, step = int(known[stage.length]), affordable(summation.CHUNK, program)
    columns = {x: np.broadcast_to(known[x], size) for x in arguments_of([program])}
    pieces = (
        Values({x: c[k : k + step] for x, c in columns.items()}, min(step, size - k))(program)
        for k in range(0, size, step)
    )
    return np.concatenate(list(pieces))


def _raise_outside_domain(stage: Summation, known: Known) -> None:
    """Raise for the first observation outside the domain, or else `MissingArgument`."""
    for text, need in stage.needs.items():
        names = arguments_of([need])
        fails = ~_at_each(need, stage, known)
        for name in names:
            fails &= ~np.isnan(known[name])
        if fails.any():
            k = int(np.flatnonzero(fails)[0])
            point = {x: float(known[x][k] if x in stage.elements else known[x]) for x in names}
            index = (k,) if set(names) & set(stage.elements) else ()
            raise outside(point, index, text)
    raise MissingArgument


@dataclass
class Engine(ABC):
    """Computes a model's outputs, up to one order of derivatives.

    `trusted()` says whether the careful code may be used, and certifies it on the first call.
    """

    plan: Plan
    arguments: tuple[str, ...]
    space: Space
    truth: Truth
    trusted: Callable[[], bool]

    @abstractmethod
    def __call__(self, args: Sequence[Any]) -> Sequence[Any]:
        """The value of each output at these arguments."""

    @abstractmethod
    def in_floats(self, cases: Sequence[Case], *, careful: bool) -> Floats:
        """For each case, three rows: the outputs or NaN, their error bounds, and their scales."""


@dataclass
class PointEngine(Engine):
    """The engine of a model without data. Its arguments broadcast."""

    def __post_init__(self) -> None:
        self._function = cache(self._compiled)

    def __call__(self, args: Sequence[Any]) -> Sequence[Any]:
        function = self._function(False)
        args = align_labels(self.arguments, args)
        points = function.points(args)
        values = function.checked(points)[: len(self.plan.outputs)]
        if (gaps := unanswered(values, points)).any():
            if self.trusted():
                again = self._function(True).table(points[:, gaps])[: len(values)]
                values[:, gaps] = np.where(np.isnan(values[:, gaps]), again, values[:, gaps])
            left: Any = np.argwhere(unanswered(values, points)).tolist()
            for index in left:
                case = dict(zip(self.arguments, points[:, *index].tolist(), strict=True))
                values[:, *index] = self.truth.fill_gaps(
                    values[:, *index], case, point_text(case, tuple(index))
                )
        return [wrap_result(value, args) for value in values]

    def in_floats(self, cases: Sequence[Case], *, careful: bool) -> Floats:
        points = np.array([[case[x] for case in cases] for x in self.arguments])
        table = self._function(careful).table(points.reshape(len(points), len(cases)))[:-1]
        return table.T.reshape(len(cases), 3, -1)

    def _compiled(self, careful: bool) -> Pointwise:
        plan = self.plan.compiled(careful)
        return compiling.pointwise(
            plan, plan.stages, compiling.answers(plan), self.arguments, self.space
        )


@dataclass
class DataEngine(Engine):
    """The engine of a model with data.

    `lengths` names the length of each of the data, and the other arguments broadcast.
    """

    lengths: Mapping[str, str]
    true_terms: TrueTerms

    def __post_init__(self) -> None:
        self._pipeline = cache(lambda careful: Pipeline(self.plan.compiled(careful)))
        self._loop = None
        if self._pipeline(False).is_one_pass:
            self._loop, names = self._pipeline(False).loop(0)
            places = {x: k for k, x in enumerate(self.space.names[: len(self.arguments)])}
            # Which argument the loop takes at each place, with -1 for the length. Data come first.
            self._places = [places.get(x, -1) for x in names]
            self._are_data = [k >= 0 and self.arguments[k] in self.lengths for k in self._places]

    def __call__(self, args: Sequence[Any]) -> Sequence[Any]:
        if found := self._fast_path(args):
            return found  # type: ignore[no-any-return]
        given = dict(zip(self.arguments, args, strict=True))
        known = self._read_data(given)
        names = [name for name in self.arguments if name not in self.lengths]
        scalars = align_labels(names, [given[x] for x in names])
        inputs, shape = to_inputs(names, scalars)
        values = np.empty((len(self.plan.outputs), *shape))
        inputs = [np.broadcast_to(x, shape) for x in inputs]
        for index in np.ndindex(shape):
            point = {name: float(x[index]) for name, x in zip(names, inputs, strict=True)}
            values[:, *index] = self._at(known | point, point_text(point, index) or "these data")
        return [wrap_result(value, scalars) for value in values]

    def in_floats(self, cases: Sequence[Case], *, careful: bool) -> Floats:
        known = ({x: np.array(v) if type(v) is tuple else v for x, v in c.items()} for c in cases)
        return np.array([self._pipeline(careful).answers(each) for each in known])

    def _fast_path(self, args: Sequence[Any]) -> Any:
        """Serve short plain data, for which the general path would cost more than the loop."""
        if self._loop is None:
            return None
        first = args[self._places[0]]
        if type(first) is not np.ndarray or not 0 < (size := first.size) <= CHUNK:
            return None
        inputs = [args[k] if k >= 0 else size for k in self._places]
        if [type(x) is np.ndarray for x in inputs] != self._are_data or not are_plain(inputs, size):
            return None
        out = np.empty(1 + 4 * len(self.plan.outputs))
        return out[1::4].tolist() if self._loop(out, 0, size, *inputs) else None

    def _read_data(self, given: Mapping[str, Any]) -> Known:
        """Check the data, and give them and their lengths by name."""
        known: Known = {}
        for length in dict.fromkeys(self.lengths.values()):
            names = [name for name, own in self.lengths.items() if own == length]
            for name, column in zip(
                names, align_labels(names, [given[x] for x in names]), strict=True
            ):
                if (values := as_real(name, column)).ndim != 1:
                    raise ValueError(
                        f"{name} is data, so it must be a vector, not of shape {values.shape}"
                    )
                if known.setdefault(length, float(len(values))) != len(values):
                    raise ValueError(
                        f"{names[0]} has {known[length]:.0f} elements, but {name} has {len(values)}"
                    )
                known[observations.element(name)] = np.require(values, float, ["C", "A"])
        return known

    def _at(self, known: Known, place: str) -> Floats:
        """The outputs at one value of the scalars. `place` describes that in an error message."""
        try:
            got: Floats = self._pipeline(False).answers(known)[0]
        except MissingArgument:
            return np.full(len(self.plan.outputs), np.nan)
        sizes = [known[length] for length in self.lengths.values()]
        if not all(sizes):
            got[:] = np.nan  # what was shared out among the terms is lost with them
        elif (gaps := np.isnan(got)).any():
            careful = max(sizes) > _FEW and self.trusted()
            got[gaps] = self._pipeline(careful).answers(known, self.true_terms)[0][gaps]
        return self.truth.fill_gaps(got, known, place) if np.isnan(got).any() else got
