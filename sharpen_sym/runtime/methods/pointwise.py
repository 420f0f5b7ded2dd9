"""Run a costly formula, such as an integral, at each point of its arrays.

A *point* is one value for each argument. `points` has a row for each argument: for the arguments
([1, 2], 5) it is [[1, 2], [5, 5]]. A *need* is a condition of the domain, such as x > 0. `check`
gives 0.0 inside the domain, and elsewhere the number, from 1, of a need that fails.
"""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sharpen_sym.runtime import driver
from sharpen_sym.runtime.arrays import align_labels, to_inputs, wrap_result
from sharpen_sym.runtime.driver import Need, outside, point_text
from sharpen_sym.runtime.threads import run_in_threads

Floats = NDArray[np.float64]
_PIECE = 128  # points that are worth a thread


class Pointwise:
    """A formula with `width` results as a function of arrays. `check` is as for `driver.Compiled`.

    One loop serves every mix of arrays and scalars, since compiling it takes longer than copying.
    """

    def __init__(
        self,
        formula: Callable[..., Any],
        check: Callable[..., Any],
        names: Sequence[str],
        needs: Sequence[Need],
        *,
        width: int,
        version: str | None = None,
    ) -> None:
        self.formula, self.check, self.names, self.needs = formula, check, names, needs
        self._width, self._version = width, version

    def __call__(self, *args: Any) -> Any:
        return self.values(None, *args)

    def values(self, out: Any, *args: Any) -> Any:
        """The first of the results. Raises if it is NaN, which means that it is not accurate."""
        args = tuple(align_labels(self.names, args))
        points = self.points(args)
        values = self.checked(points)[:1]
        if (gaps := unanswered(values, points)).any():
            index = tuple(np.argwhere(gaps)[0].tolist())
            raise ValueError(f"no accurate value was found at {self._text(points, index)}")
        return wrap_result(values[0], args, out)

    def points(self, args: Sequence[Any]) -> Floats:
        """The arguments, broadcast and stacked."""
        inputs, shape = to_inputs(self.names, args)
        points = np.empty((len(inputs), *shape))
        for k, values in enumerate(inputs):
            points[k] = values
        return points

    def checked(self, points: Floats) -> Floats:
        """The results, stacked, with NaN where an argument is NaN. Raises outside the domain."""
        table = self.table(points)
        if table[-1].any():
            index = tuple(np.argwhere(table[-1])[0].tolist())
            need = self.needs[int(table[-1][index]) - 1]
            point = {self.names[k]: float(points[k][index]) for k in need.positions}
            raise outside(point, index, need.text)
        return table[:-1]

    def table(self, points: Floats) -> Floats:
        """A row for each result, and a last one with the number of a need that fails, or 0."""
        table = np.empty((self._width + 1, *points.shape[1:]))
        size, points = table[0].size, np.require(points, float, ["C", "A", "W"])
        run_in_threads(partial(self._loop, table.ravel(), points.ravel(), size), size, _PIECE)
        return table

    def _text(self, points: Floats, index: Any) -> str:
        return point_text(dict(zip(self.names, points[:, *index].tolist(), strict=True)), index)

    @cached_property
    def _loop(self) -> Any:
        from sharpen_sym.runtime.native import compiled, version_of  # Numba is slow to import.

        version = self._version or version_of(self.formula, self.check)
        # "ttiii" is two arrays and three ints: run(results, points, size, start, stop).
        return compiled(driver.pointwise(self.formula, self.check, self._width), "ttiii", version)


def unanswered(values: Floats, points: Floats) -> NDArray[np.bool_]:
    """The points at which a result is NaN, though no argument is."""
    gaps = np.isnan(values).any(axis=0)
    return np.asarray(gaps & ~np.isnan(points).any(axis=0) if gaps.any() else gaps)
