"""A number that is known only by the equation that it solves."""

from typing import Any

import sympy as sp
from sympy.concrete.expr_with_limits import ExprWithLimits

from sharpen_sym.model.expressions import written

# No author can name a symbol so, which keeps the parameters out of its reach.
QUANTILE = sp.Symbol("x*")


class Root(ExprWithLimits):  # type: ignore[misc]
    """`Root(f, (x, low, high))` is the one x between the ends at which f changes sign."""

    __slots__ = ()

    def __new__(cls, body: sp.Expr, over: Any) -> "Root":
        root: Root = written.build(cls, [body, over])
        return root

    @property
    def is_quantile(self) -> bool:
        """A distribution function rises, so it has no second root."""
        return bool(self.variables[0] == QUANTILE)

    def doit(self, **hints: bool) -> "Root":
        return self

    def _eval_derivative(self, symbol: sp.Symbol) -> sp.Expr:
        """By the implicit function theorem."""
        (x,) = self.variables
        if symbol == x:
            return sp.S.Zero
        slope = -self.function.diff(symbol) / self.function.diff(x)
        return written.substitute(slope, {x: self})
