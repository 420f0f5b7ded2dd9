"""A model as a function of one vector, as optimisers want it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from sharpen_sym.runtime.driver import NoResult

if TYPE_CHECKING:
    from sharpen_sym.export.models.model_function import Model


@dataclass(frozen=True)
class Objective:
    """Gives the value and the gradient, for `jac=True`. Negate it to maximise."""

    model: "Model"
    fixed: Mapping[str, Any]
    sign: float = 1

    def __neg__(self) -> "Objective":
        return replace(self, sign=-self.sign)

    def __call__(self, parameters: Any) -> tuple[float, Any]:
        """Where the parameters have no value it is infinite, so that a line search steps back."""
        try:
            value, gradient = self.model.value_and_gradient(*self._arguments(parameters))
        except NoResult as failure:
            if set(failure.names).isdisjoint(self.model.wrt):
                raise
            return math.inf, np.full(len(self.model.wrt), math.nan)
        return self.sign * value, self.sign * gradient

    def hessian(self, parameters: Any) -> Any:
        return self.sign * self.model.hessian(*self._arguments(parameters))

    def _arguments(self, parameters: Any) -> list[Any]:
        wrt = self.model.wrt
        if np.shape(parameters) != (len(wrt),):
            raise ValueError(
                f"give one number for each of {', '.join(wrt)}, not {parameters!r:.60}"
            )
        given = {**self.fixed, **dict(zip(wrt, parameters, strict=True))}
        return [given[name] for name in self.model.arguments]
