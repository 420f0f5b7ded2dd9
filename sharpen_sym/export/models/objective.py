"""A model as a function of one vector, as optimisers want it."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sharpen_sym.runtime.driver import NoResult, point_text

_MOST_RESTARTS = 20
_LINE_SEARCH_FAILED = 2  # a status of BFGS
_ADVICE = "Use objective.minimize(start), which steps back from such points, or give bounds"


@dataclass(frozen=True)
class Objective:
    """Gives the value and the gradient, for `jac=True`. Negate it to maximise.

    Where they are not finite it raises `ValueError`. No number would be safe: given infinity or
    NaN, L-BFGS-B or SLSQP can stop far from the minimum and report success.
    """

    value_and_gradient: Callable[..., tuple[Any, Any]]
    model_hessian: Callable[..., Any]
    arguments: tuple[str, ...]
    fixed: Mapping[str, Any]
    wrt: tuple[str, ...]
    sign: float = 1

    def __neg__(self) -> "Objective":
        return replace(self, sign=-self.sign)

    def __call__(self, parameters: Any) -> tuple[float, Any]:
        try:
            return self._evaluate(parameters)
        except NoResult as failure:
            if set(failure.names).isdisjoint(self.wrt):  # the data are at fault
                raise
            raise NoResult(f"{failure}. {_ADVICE}", failure.names) from None

    def hessian(self, parameters: Any) -> Any:
        return self.sign * self.model_hessian(*self._arguments(parameters))

    def minimize(self, start: Any, **options: Any) -> Any:
        """SciPy's result for BFGS with these options, kept to where the model has a value.

        BFGS steps back from infinity, and reports success only where the gradient is small.
        """
        from scipy.optimize import minimize

        best, lowest = start, self._evaluate(start)[0]

        def or_infinity(parameters: Any) -> tuple[float, Any]:
            nonlocal best, lowest
            try:
                value, gradient = self._evaluate(parameters)
            except NoResult:
                return math.inf, np.full(len(self.wrt), math.nan)
            if value < lowest:
                best, lowest = np.array(parameters), value
            return value, gradient

        # A line search that meets infinity may give up, though it has seen a better point.
        for _ in range(_MOST_RESTARTS):
            before = lowest
            with np.errstate(invalid="ignore"):
                fit = minimize(or_infinity, best, jac=True, method="BFGS", options=options)
            if fit.status != _LINE_SEARCH_FAILED or lowest == before:
                break
        return fit

    def _evaluate(self, parameters: Any) -> tuple[float, Any]:
        """The value and the gradient with our sign. Raises `NoResult` unless they are finite."""
        value, gradient = self.value_and_gradient(*self._arguments(parameters))
        if not np.isfinite([value, *gradient]).all():
            point = dict(zip(self.wrt, map(float, parameters), strict=True))
            raise NoResult(
                f"the value is {value} and the gradient {gradient} at {point_text(point, ())}",
                point,
            )
        return self.sign * value, self.sign * gradient

    def _arguments(self, parameters: Any) -> list[Any]:
        wrt = self.wrt
        if np.shape(parameters) != (len(wrt),):
            raise ValueError(
                f"give one number for each of {', '.join(wrt)}, not {parameters!r:.60}"
            )
        given = {**self.fixed, **dict(zip(wrt, parameters, strict=True))}
        return [given[name] for name in self.arguments]
