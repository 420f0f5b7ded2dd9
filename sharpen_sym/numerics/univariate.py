"""An expression as a quick function of one variable, for quadrature and other long loops."""

from collections.abc import Callable, Sequence
from contextlib import suppress

import sympy as sp
from flint import arb, fmpq

from sharpen_sym.numerics.arithmetic import Offset, on_balls
from sharpen_sym.numerics.evaluate import (
    Schedule,
    difference,
    evaluate,
    holds,
    holds_for,
    signs,
    steps_of,
)
from sharpen_sym.numerics.values import NoValue, Point, Unsupported, Value, ball
from sharpen_sym.symbolic import written

Curve = Callable[[Value], Value]
# Where a value goes, how it is computed, and what picks its arguments.
_Instruction = tuple[int, Callable[..., Value], Callable[[list[Value]], Sequence[Value]]]


def function_of(expr: sp.Basic, name: str, point: Point) -> Curve:
    """It is NaN wherever `expr` has no value. What does not move is computed here, once."""
    if name not in written.names(expr):
        constant = evaluate(expr, point)
        return lambda x: constant
    steps = steps_of(expr).steps
    moving = {k: step for k, step in enumerate(steps) if name in written.names(step.node)}
    fixed = sorted({place for step in moving.values() for place in step.places} - moving.keys())
    start: list[Value] = [None] * (len(steps) + 1)  # The variable comes last.
    for place in fixed:
        start[place] = evaluate(steps[place].node, point)
    exact: list[_Instruction] = []
    quick: list[_Instruction] = []
    for place, (node, operate, places, pick) in moving.items():
        if operate is None:
            inner = (lambda x: x) if node.is_Symbol else _as_a_whole(node, name, point)
            exact.append((place, inner, _the_variable))
            quick.append((place, ball if node.is_Symbol else _as_ball(inner), _the_variable))
            continue
        exact.append((place, operate, pick))
        # A rational is kept where it is: it is exact at any precision.
        as_is = node.is_Add or node.is_Mul or (node.is_Pow and places[0] in moving)
        is_plain = as_is or all(k in moving or type(start[k]) is arb for k in places)
        quick.append((place, (is_plain and on_balls(node)) or operate, pick))
    has_offset = Offset in map(type, start)
    charge = Schedule.of([*moving.values()]).charge

    def curve(x: Value) -> Value:
        charge()
        values = start.copy()
        values[-1] = x
        for place, operate, pick in exact if has_offset or type(x) is not arb else quick:
            values[place] = operate(*pick(values))
        return values[-2]

    return curve


def _the_variable(values: list[Value]) -> list[Value]:
    return values[-1:]


def _as_ball(curve: Curve) -> Curve:
    return lambda x: ball(curve(x))


def _as_a_whole(node: sp.Basic, name: str, point: Point) -> Curve:
    """A node that chooses or binds its arguments."""
    cases = []
    with suppress(NoValue):  # A constant without a value may stand in a case that is never chosen.
        for value, condition in node.args if isinstance(node, sp.Piecewise) else ():
            cases.append((function_of(value, name, point), _test(condition, name, point)))

    def curve(x: Value) -> Value:
        for value, test in cases:
            if (chosen := test(x)) is None:
                break
            if chosen:
                return value(x)
        try:
            return evaluate(node, point.where(name, x))
        except Unsupported:
            raise
        except NoValue:
            return arb.nan()

    return curve


def _test(condition: sp.Basic, name: str, point: Point) -> Callable[[Value], bool | None]:
    """As `holds`, but it may leave more open."""
    if isinstance(condition, sp.And):
        parts = [_test(part, name, point) for part in condition.args]
        return lambda x: (
            False if False in (met := [part(x) for part in parts]) else all(met) or None
        )
    if name not in written.names(condition) or {sp.oo, -sp.oo} & {*condition.args}:
        known = holds(condition, point.where(name, fmpq(0)))
        return lambda x: known
    if not condition.is_Relational:
        return lambda x: None
    left, right = (function_of(side, name, point) for side in condition.args)
    return lambda x: holds_for(signs(difference(left(x), right(x))), condition)
