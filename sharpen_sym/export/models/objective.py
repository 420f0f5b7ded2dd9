"""A model as a function of one vector, as optimisers want it."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sharpen_sym.runtime.driver import NoResult


@dataclass(frozen=True)
class Objective:
    """Gives the value and the gradient, for `jac=True`. Negate it to maximise."""

    value_and_gradient: Callable[..., tuple[Any, Any]]
    curvature: Callable[..., Any]
    arguments: tuple[str, ...]
    fixed: Mapping[str, Any]
    wrt: tuple[str, ...]
    sign: float = 1

    def __neg__(self) -> "Objective":
        return replace(self, sign=-self.sign)

    def __call__(self, parameters: Any) -> tuple[float, Any]:
        """Where the parameters have no value it is infinite, so that a line search steps back."""
        try:
            value, gradient = self.value_and_gradient(*self._arguments(parameters))
        except NoResult as failure:
            if set(failure.names).isdisjoint(self.wrt):
                raise
            return math.inf, np.full(len(self.wrt), math.nan)
        return self.sign * value, self.sign * gradient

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
