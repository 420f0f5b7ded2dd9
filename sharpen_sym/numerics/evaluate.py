"""Evaluate an expression, as written, at an exact point and at Arb's current precision.

`evaluate` gives one value, `holds` decides a condition, and `function_of` makes a quick function of
one variable for long loops. Each flattens the tree into a cached `Schedule`. Most nodes are
computed by `arithmetic.operation`. To add any other kind of node, register it with `evaluate_node`.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import lru_cache, singledispatch
from itertools import repeat
from operator import itemgetter
from typing import NamedTuple

import sympy as sp
from flint import arb, fmpq
from sympy.core.relational import Relational

from sharpen_sym.catalog.functions import needs
from sharpen_sym.numerics.arithmetic import (
    CONSTANTS,
    Offset,
    add,
    at_this_precision,
    multiply,
    on_balls,
    operation,
    weight,
)
from sharpen_sym.numerics.values import (
    Divergent,
    NoValue,
    Point,
    Undefined,
    Unsettled,
    Unsupported,
    Value,
    ball,
    whole,
)
from sharpen_sym.numerics.work import spend
from sharpen_sym.symbolic import written
from sharpen_sym.symbolic.nodes import Rounded, as_typed

# The signs of lhs - rhs under which each relation holds.
HOLDS_FOR = {sp.Eq: {0}, sp.Ne: {-1, 1}, sp.Lt: {-1}, sp.Le: {-1, 0}, sp.Gt: {1}, sp.Ge: {0, 1}}
_INFINITE = {sp.oo: 1, -sp.oo: -1}


class Step(NamedTuple):
    """One node of a `Schedule`."""

    node: sp.Basic
    operate: Callable[..., Value] | None  # None for a symbol, or if `evaluate_node` is needed
    places: tuple[int, ...]  # the indices of the steps that give its arguments
    pick: Callable[[list[Value]], Sequence[Value]]  # takes those from the values of all steps


class Schedule(NamedTuple):
    """An expression in the order of its evaluation. A part that recurs is one step."""

    steps: list[Step]
    overhead: int  # the work that does not depend on the precision
    weight: float  # the work that does, at 100 bits

    @staticmethod
    def of(steps: list[Step]) -> "Schedule":
        overhead = sum(4 + len(step.places) for step in steps if step.node.args)
        return Schedule(steps, overhead, sum(weight(step.node.func) for step in steps))

    def charge(self) -> None:
        spend(self.overhead + at_this_precision(self.weight))


def _schedule(expr: sp.Basic) -> Schedule:
    # The id is in the key because comparing a tree with an equal one takes long.
    return _cached_schedule(id(expr), expr)


@lru_cache(maxsize=5_000)
def _cached_schedule(identity: int, expr: sp.Basic) -> Schedule:
    steps: list[Step] = []
    known: dict[sp.Basic, int] = {}

    def place(node: sp.Basic) -> int:
        if (found := known.get(node)) is None:
            operate = operation(node.func)
            places = tuple(map(place, node.args)) if operate else ()
            if node.is_Rational:
                operate = repeat(fmpq(node.p, node.q)).__next__  # quicker than a lambda
            pick: Callable[[list[Value]], Sequence[Value]]
            if len(places) > 1:
                pick = itemgetter(*places)
            else:  # Of a single place, `itemgetter` would give the value and not a sequence.
                pick = itemgetter(slice(places[0], places[0] + 1) if places else slice(0))
            steps.append(Step(node, operate, places, pick))
            known[node] = found = len(steps) - 1
        return found

    place(expr)
    return Schedule.of(steps)


def evaluate(expr: sp.Basic, point: Point) -> Value:
    """A rational or a finite ball. Raises `Undefined` or `Unsettled` where there is neither."""
    if expr.is_Symbol:
        return point.values[expr.name]
    if expr.is_Rational:
        return fmpq(expr.p, expr.q)
    schedule = _schedule(expr)
    schedule.charge()
    values: list[Value] = []
    try:
        for node, operate, _, pick in schedule.steps:
            if operate is None:
                value = point.values[node.name] if node.is_Symbol else evaluate_node(node, point)
            else:
                value = operate(*pick(values))
                if type(value) is arb and not value.is_finite():
                    raise _why_not_finite(node, point)
            values.append(value)
    except Divergent as failure:
        if node is expr:
            raise
        if node in (sp.oo, -sp.oo) and not (expr.is_Add or expr.is_Mul):
            raise Unsupported("a function of ∞ has no value: write a limit") from None
        raise Divergent(str(failure), _sign_of_divergence(expr, point)) from None
    return value


def _why_not_finite(node: sp.Expr, point: Point) -> NoValue:
    if any(holds(condition, point) is False for condition in needs(node)):
        name = "a power or quotient" if node.is_Pow else node.func.__name__
        return Undefined(f"{name} has no finite real value")
    return Unsettled(f"{node.func.__name__} could not be enclosed")


def _sign_of_divergence(expr: sp.Expr, point: Point) -> int:
    """Whether a sum or product with divergent parts is +∞, -∞ or neither."""
    if not (expr.is_Add or expr.is_Mul):
        return 0
    infinite, finite = [], []
    for arg in expr.args:
        try:
            finite.append(evaluate(arg, point))
        except Divergent as failure:
            infinite.append(failure.sign)
    if expr.is_Add:
        return infinite[0] if len(set(infinite)) == 1 else 0
    product = multiply(*finite, *map(fmpq, infinite))
    return int(ball(product) > 0) - int(ball(product) < 0)


@singledispatch
def evaluate_node(expr: sp.Basic, point: Point) -> Value:
    """Evaluate a leaf, or a node that chooses among its arguments or binds a variable."""
    if expr in CONSTANTS:
        return CONSTANTS[expr]()
    if expr in (sp.oo, -sp.oo):
        raise Divergent("it is infinite", 1 if expr is sp.oo else -1)
    if expr in (sp.nan, sp.zoo):
        raise Undefined("it has no finite real value")
    name = "a complex number" if expr is sp.I else expr.func.__name__
    raise Unsupported(f"{name} cannot be evaluated")


@evaluate_node.register
def _float(number: sp.Float, point: Point) -> Value:
    return evaluate(as_typed(number), point)


@evaluate_node.register
def _rounded(number: Rounded, point: Point) -> Value:
    return evaluate(number.centre, point) + ball(evaluate(number.radius, point)) * arb(0, 1)


@evaluate_node.register
def _element(element: sp.Indexed, point: Point) -> Value:
    indices = tuple(whole(evaluate(index, point)) for index in element.indices)
    if point.data is None:
        raise Unsupported(f"the data {element.base} has no values")
    return point.data(element.base.name, indices)


@evaluate_node.register
def _cases(cases: sp.Piecewise, point: Point) -> Value:
    for value, condition in cases.args:
        if (chosen := holds(condition, point)) is None:
            raise Unsettled("the point lies too close to the border between two cases")
        if chosen:
            return evaluate(value, point)
    raise Undefined("none of the cases applies")


@evaluate_node.register
def _substitution(node: sp.Subs, point: Point) -> Value:
    inner = point
    for variable, value in zip(node.variables, node.point, strict=True):
        inner = inner.where(variable.name, evaluate(value, point))
    return evaluate(node.expr, inner)


def signs(value: Value) -> set[int]:
    """The signs that a value may have."""
    if type(value) is fmpq:
        return {int(value > 0) - int(value < 0)}
    if not (value := ball(value)).contains(0):
        return {1 if value > 0 else -1}
    possible = {-1: not value >= 0, 0: True, 1: not value <= 0}
    return {sign for sign, can in possible.items() if can}


def difference(left: Value, right: Value) -> Value:
    return add(left, multiply(fmpq(-1), right) if type(right) is Offset else -right)


def holds(condition: sp.Basic, point: Point) -> bool | None:
    """Whether a condition holds; None if the balls do not settle it."""
    if isinstance(condition, Relational):
        return _compare(condition, point)
    if isinstance(condition, sp.And | sp.Or):
        decisive = isinstance(condition, sp.Or)
        parts = {holds(part, point) for part in condition.args}
        if decisive in parts:
            return decisive
        return None if None in parts else not decisive
    if isinstance(condition, sp.Not):
        (negated,) = condition.args
        inner = holds(negated, point)
        return None if inner is None else not inner
    if isinstance(condition, sp.ITE):
        return holds(condition.to_nnf(), point)
    if condition in (sp.true, sp.false):
        return bool(condition)
    raise Unsupported(f"{condition.func.__name__} cannot be used as a condition")


def _compare(relation: Relational, point: Point) -> bool | None:
    left, right = relation.args
    try:
        if left in _INFINITE or right in _INFINITE:
            found = {int(sp.sign(_INFINITE.get(left, 0) - _INFINITE.get(right, 0)))}
        else:
            found = signs(difference(evaluate(left, point), evaluate(right, point)))
    except Undefined:
        return False
    except Unsupported:
        raise
    except Unsettled:
        return None
    return holds_for(found, relation)


def holds_for(found: set[int], relation: Relational) -> bool | None:
    """Whether the relation holds, if these are the signs that lhs - rhs may have."""
    wanted = HOLDS_FOR[relation.func]
    if found <= wanted:
        return True
    return None if found & wanted else False


Curve = Callable[[Value], Value]
# Where a value goes, how it is computed, and what picks its arguments.
_Instruction = tuple[int, Callable[..., Value], Callable[[list[Value]], Sequence[Value]]]


def function_of(expr: sp.Basic, name: str, point: Point) -> Curve:
    """The expression as a function of one variable, which is NaN wherever it has no value.

    The parts that do not depend on the variable are computed here, once.
    """
    if name not in written.names(expr):
        constant = evaluate(expr, point)
        return lambda x: constant
    steps = _schedule(expr).steps
    varying = {k: step for k, step in enumerate(steps) if name in written.names(step.node)}
    fixed = sorted({place for step in varying.values() for place in step.places} - varying.keys())
    start: list[Value] = [None] * (len(steps) + 1)  # The variable comes last.
    for place in fixed:
        start[place] = evaluate(steps[place].node, point)
    general, for_balls = _instructions(varying, start, name, point)
    has_offset = Offset in map(type, start)
    charge = Schedule.of([*varying.values()]).charge

    def curve(x: Value) -> Value:
        charge()
        values = start.copy()
        values[-1] = x
        for place, operate, pick in general if has_offset or type(x) is not arb else for_balls:
            values[place] = operate(*pick(values))
        return values[-2]

    return curve


def _instructions(
    varying: dict[int, Step], start: list[Value], name: str, point: Point
) -> tuple[list[_Instruction], list[_Instruction]]:
    """The steps that depend on the variable: for any value of it, and quicker ones for a ball."""
    general: list[_Instruction] = []
    for_balls: list[_Instruction] = []
    for place, (node, operate, places, pick) in varying.items():
        if node.is_Symbol:
            general.append((place, lambda x: x, _the_variable))
            for_balls.append((place, ball, _the_variable))
        elif operate is None:
            inner = _choosing_or_binding(node, name, point)
            general.append((place, inner, _the_variable))
            for_balls.append((place, _as_ball(inner), _the_variable))
        else:
            # A rational is kept where it is: it is exact at any precision.
            takes_rationals = node.is_Add or node.is_Mul or (node.is_Pow and places[0] in varying)
            fits = takes_rationals or all(k in varying or type(start[k]) is arb for k in places)
            quicker = on_balls(node) if fits else None
            general.append((place, operate, pick))
            for_balls.append((place, quicker or operate, pick))
    return general, for_balls


def _the_variable(values: list[Value]) -> list[Value]:
    return values[-1:]


def _as_ball(curve: Curve) -> Curve:
    return lambda x: ball(curve(x))


def _choosing_or_binding(node: sp.Basic, name: str, point: Point) -> Curve:
    """`function_of` for a node that chooses among its arguments or binds a variable."""
    cases = []
    with suppress(NoValue):  # A constant without a value may stand in a case that is never chosen.
        for value, condition in node.args if isinstance(node, sp.Piecewise) else ():
            cases.append((function_of(value, name, point), _condition_of(condition, name, point)))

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


def _condition_of(condition: sp.Basic, name: str, point: Point) -> Callable[[Value], bool | None]:
    """The condition as a function of one variable. It may give None more often than `holds`."""
    if isinstance(condition, sp.And):
        parts = [_condition_of(part, name, point) for part in condition.args]

        def all_hold(x: Value) -> bool | None:
            outcomes = [part(x) for part in parts]
            if False in outcomes:
                return False
            return True if all(outcomes) else None

        return all_hold
    if name not in written.names(condition) or {sp.oo, -sp.oo} & {*condition.args}:
        known = holds(condition, point.where(name, fmpq(0)))
        return lambda x: known
    if not condition.is_Relational:
        return lambda x: None
    left, right = (function_of(side, name, point) for side in condition.args)
    return lambda x: holds_for(signs(difference(left(x), right(x))), condition)
