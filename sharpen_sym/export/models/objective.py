"""A model as a function of one vector, as optimisers want it."""

import math
from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from sharpen_sym.runtime.driver import NoResult


class _Wall:
    """Stands where the model has no value, higher than its last values.

    At an infinite value L-BFGS-B stops, far from the minimum, and reports success.
    """

    def __init__(self) -> None:
        # A line search starts from one of the last values. An older one may be absurdly high.
        self._recent: deque[tuple[Any, float, Any]] = deque(maxlen=3)

    def remember(self, point: Any, value: float, gradient: Any) -> None:
        if math.isfinite(value) and np.isfinite(gradient).all():
            self._recent.append((point, value, gradient))

    def at(self, point: Any) -> tuple[float, Any]:
        """The end of a parabola, on which a line search steps back by a good part of its step."""
        if not self._recent:
            return math.inf, np.full(len(point), math.nan)
        start, value, gradient = self._recent[-1]
        step = point - start
        fall = abs(gradient @ step)
        height = math.nextafter(max(seen for _, seen, _ in self._recent) + fall, math.inf)
        return height, (2 * (height - value) + fall) * step / (step @ step)


@dataclass(frozen=True)
class Objective:
    """Gives the value and the gradient, for `jac=True`. Negate it to maximise."""

    value_and_gradient: Callable[..., tuple[Any, Any]]
    curvature: Callable[..., Any]
    arguments: tuple[str, ...]
    fixed: Mapping[str, Any]
    wrt: tuple[str, ...]
    sign: float = 1
    _wall: _Wall = field(default_factory=_Wall, init=False, repr=False, compare=False)

    def __neg__(self) -> "Objective":
        return replace(self, sign=-self.sign)

    def __call__(self, parameters: Any) -> tuple[float, Any]:
        point = np.array(parameters, float)
        try:
            value, gradient = self.value_and_gradient(*self._arguments(parameters))
        except NoResult as failure:
            if set(failure.names).isdisjoint(self.wrt):
                raise
            return self._wall.at(point)
        value, gradient = self.sign * value, self.sign * gradient
        self._wall.remember(point, value, gradient.copy())
        return value, gradient

    def hessian(self, parameters: Any) -> Any:
        return self.sign * self.curvature(*self._arguments(parameters))

    def _arguments(self, parameters: Any) -> list[Any]:
        wrt = self.wrt
        if np.shape(parameters) != (len(wrt),):
            raise ValueError(
                f"give one number for each of {', '.join(wrt)}, not {parameters!r:.60}"
            )
        given = {**self.fixed, **dict(zip(wrt, parameters, strict=True))}
        return [given[name] for name in self.arguments]
