"""Values to more bits than a float has, at whatever precision that takes."""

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

PRECISIONS = (128, 400, 1250, 2400, 5000)
ENOUGH_BITS = 66
_NEGLIGIBLE, _HUGE = arb(2) ** -1130, arb(2) ** 1030


class _Turns:
    """Arb has one precision for the whole process, so its users take turns."""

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


TURNS = _Turns()


class Exact:
    """An expression as steps, so that a repeated part is computed once."""

    def __init__(self, expr: sp.Basic) -> None:
        self.expr = expr
        self._steps: list[tuple[sp.Basic, Any, list[int], frozenset[str]]] = []
        self._places: dict[sp.Basic, int] = {}
        self._branches: dict[sp.Basic, Exact] = {}
        self._add(expr)

    def _add(self, node: sp.Basic) -> int:
        if node not in self._places:
            operate = operation(node.func)
            places = [self._add(arg) for arg in node.args] if operate else []
            self._places[node] = len(self._steps)
            self._steps.append((node, operate, places, written.names(node)))
        return self._places[node]

    def steps(self, point: Mapping[str, Any], before: Sequence[Any] = (), moved: str = "") -> Any:
        """The value of each step. Those that do not depend on `moved` are taken from `before`."""
        found: list[Any] = []
        at = Point(dict(point))
        for node, operate, places, names in self._steps:
            if before and moved not in names:
                value = before[len(found)]
            elif isinstance(node, sp.Piecewise):
                value = self._case(node, at)
            else:
                value = operate(*[found[i] for i in places]) if operate else evaluate(node, at)
                if type(value) is arb and not value.is_finite():
                    evaluate(node, at)  # raises, and says whether precision could help
                    raise Unsettled("a part could not be enclosed")
                if node.func in (sp.floor, sp.ceiling) and ctx.prec >= PRECISIONS[-1]:
                    value = _whole_logarithm(node, found[places[0]], value)
            found.append(value)
        return found

    def _case(self, cases: sp.Piecewise, at: Point) -> Any:
        """Only the branch that applies is computed, by steps of its own."""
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
        """The steps, at the first precision that is enough. Raises `NoValue` if none is.

        Unless `tiny`, a value beyond the range of floats needs no digits.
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
        """The value to full relative accuracy, however small or large."""
        try:
            return self.settle(point, precisions, tiny=True)[0][-1]
        except NoValue:
            return None


def _whole_logarithm(node: sp.Basic, argument: Any, value: Any) -> Any:
    """No ball shows that log(8)/log(2) is 3, but a logarithm or root this close to it is."""
    if type(argument) is arb and all(
        call.func is sp.log for call in node.args[0].atoms(sp.Function)
    ):
        whole = argument.unique_fmpz()
        return value if whole is None else arb(whole)
    return value


def to_float(value: arb) -> float:
    value = value.mid()
    if abs(value) > _HUGE:
        return float("inf") if value > 0 else float("-inf")
    return 0.0 if abs(value) < _NEGLIGIBLE else float(value)


def split(value: arb) -> tuple[float, float]:
    """The nearest float, and the rest."""
    high = to_float(value)
    return high, to_float(value.mid() - high) if abs(high) < float("inf") else 0.0
