"""Evaluate an expression in ball arithmetic (Arb), raising the precision until it is enough."""

import os
import threading
from collections.abc import Mapping, Sequence
from typing import Any

import sympy as sp
from flint import arb, ctx

from sharpen_sym.numerics.arithmetic import operation
from sharpen_sym.numerics.evaluate import evaluate, holds
from sharpen_sym.numerics.values import NoValue, Point, Unsettled, ball
from sharpen_sym.symbolic import written

PRECISIONS = (128, 400, 1250, 2400, 5000)  # in bits, tried in turn
ENOUGH_BITS = 66  # of relative accuracy
# Well below the smallest float, and above the largest.
_NEGLIGIBLE, _HUGE = arb(2) ** -1130, arb(2) ** 1030


class _PrecisionLock:
    """A re-entrant lock. Arb has one precision for the whole process, so threads take turns."""

    def __init__(self) -> None:
        self._renew()
        if hasattr(os, "register_at_fork"):  # or a child waits for a thread that it does not have
            os.register_at_fork(after_in_child=self._renew)

    def _renew(self) -> None:
        self._lock = threading.RLock()

    def __enter__(self) -> None:
        self._lock.acquire()

    def __exit__(self, *failure: object) -> None:
        self._lock.release()


TURNS = _PrecisionLock()


class Exact:
    """Evaluates an expression as a list of steps, so that a repeated part is computed once."""

    def __init__(self, expr: sp.Basic) -> None:
        self.expr = expr
        # Each step: its node, its operation or None, the indices of its arguments, its symbols.
        self._steps: list[tuple[sp.Basic, Any, list[int], frozenset[str]]] = []
        self._index_of: dict[sp.Basic, int] = {}
        self._branches: dict[sp.Basic, Exact] = {}
        self._add(expr)

    def _add(self, node: sp.Basic) -> int:
        if node not in self._index_of:
            operate = operation(node.func)
            indices = [self._add(arg) for arg in node.args] if operate else []
            self._index_of[node] = len(self._steps)
            self._steps.append((node, operate, indices, written.names(node)))
        return self._index_of[node]

    def steps(self, point: Mapping[str, Any], before: Sequence[Any] = (), moved: str = "") -> Any:
        """Return the value of each step at the current precision. The last is the expression's.

        Steps that do not depend on the argument `moved` are taken from `before`, if that is
        given.
        """
        found: list[Any] = []
        at = Point(dict(point))
        for node, operate, indices, names in self._steps:
            if before and moved not in names:
                value = before[len(found)]
            elif isinstance(node, sp.Piecewise):
                value = self._case(node, at)
            else:
                value = operate(*[found[i] for i in indices]) if operate else evaluate(node, at)
                if type(value) is arb and not value.is_finite():
                    evaluate(node, at)  # raises, and says whether precision could help
                    raise Unsettled("a part could not be enclosed")
                if node.func in (sp.floor, sp.ceiling) and ctx.prec >= PRECISIONS[-1]:
                    value = _snap_to_integer(node, found[indices[0]], value)
            found.append(value)
        return found

    def _case(self, cases: sp.Piecewise, at: Point) -> Any:
        """Evaluate only the branch that applies, by steps of its own."""
        for branch, condition in cases.args:
            if (chosen := holds(condition, at)) is None:
                break
            if chosen:
                if branch not in self._branches:
                    self._branches[branch] = Exact(branch)
                return self._branches[branch].steps(at.values)[-1]
        return evaluate(cases, at)  # raises, and says why

    def settle(
        self,
        point: Mapping[str, Any],
        precisions: Sequence[int] = PRECISIONS,
        *,
        tiny: bool = False,
    ) -> tuple[list[Any], int]:
        """Return the steps' values at the first precision that is enough, and that precision.

        Raises `NoValue` if none is. Unless `tiny`, a value beyond the range of floats needs no
        digits.
        """
        for bits in precisions:
            try:
                with ctx.workprec(bits):
                    found = self.steps(point)
                    found[-1] = value = ball(found[-1])
            except Unsettled as failure:
                if type(failure) is not Unsettled:
                    raise
                continue
            beyond = value.rad() < _NEGLIGIBLE or abs(value) > _HUGE
            if value.rel_accuracy_bits() > ENOUGH_BITS or (beyond and not tiny):
                return found, bits
        raise Unsettled("no precision was enough")

    def value(self, point: Mapping[str, Any], precisions: Sequence[int] = PRECISIONS) -> arb | None:
        """Return the value to full relative accuracy, however small or large, or None."""
        try:
            return self.settle(point, precisions, tiny=True)[0][-1]
        except NoValue:
            return None


def _snap_to_integer(node: sp.Basic, argument: Any, value: Any) -> Any:
    """Return the floor or ceiling of a logarithm or root whose ball holds an integer.

    No ball shows that log(8)/log(2) is 3, but at the highest precision we take it to be.
    """
    (inner,) = node.args
    if type(argument) is arb and all(call.func is sp.log for call in inner.atoms(sp.Function)):
        whole = argument.unique_fmpz()
        return value if whole is None else arb(whole)
    return value


def to_float(value: arb) -> float:
    """Round the ball's midpoint to a float, which may be 0 or infinite."""
    value = value.mid()
    if abs(value) > _HUGE:
        return float("inf") if value > 0 else float("-inf")
    return 0.0 if abs(value) < _NEGLIGIBLE else float(value)


def split(value: arb) -> tuple[float, float]:
    """Return the nearest float, and what is left over as another float."""
    high = to_float(value)
    return high, to_float(value.mid() - high) if abs(high) < float("inf") else 0.0
