"""Compensated arithmetic: carry each step's rounding error beside its value.

This helps where later steps would magnify the error. `_ROUNDING` gives the error that a step makes
itself, and `_DERIVATIVES` how a function passes on the error of its argument. To track another
function, add it to either table.

For example, (1 + x) - 1 is 0 in floats at x = 1e-20. Here the sum is the pair (1, 1e-20), so the
result is 1e-20. A *program* is a graph of float operations (`Op`), and this file builds programs
without running them. `inexact` lists the steps that round, and `compensate` corrects for them.

`sum_error` and `product_error` give what rounding takes from a + b and a b. `log_error(x, y)` is
log(x) - y, and `finite` turns an infinity or NaN into 0. `octave_rest(x)` is x - k log(2) for the
whole k = `octaves(x)`. `lambert_gap(u)` is the v >= 0 with v - log1p(v) = u.
"""

import math
from collections.abc import Callable, Container
from functools import cache

from sharpen_sym.export.ir.graph import CONDITIONS, ZERO, Op, call, number, walk, where
from sharpen_sym.runtime.special.elementary import LN2_HIGH, LN2_LOW

Pair = tuple[Op, Op]  # a value and its error

# Operations that always give whole numbers, and those that do so from whole numbers.
WHOLE = {"exponent", "octaves", "rint", "floor", "ceil", "sign", *CONDITIONS}
_KEEP_WHOLE = {"add", "subtract", "negative", "maximum", "minimum", "where", "finite"}

# From the argument x and the value y. They only scale corrections, so a few digits will do.
_DERIVATIVES: dict[str, Callable[[Op, Op], Op]] = {
    "exp": lambda x, y: y,
    "octave_rest": lambda x, y: where(abs(x) < 1e8, 1.0, 0.0),
    "expm1": lambda x, y: y + 1,
    "log": lambda x, y: 1 / x,
    "log1p": lambda x, y: 1 / (1 + x),
    "sqrt": lambda x, y: 0.5 / y,
    "abs": lambda x, y: call("sign", x),
    "sin": lambda x, y: call("cos", x),
    "cos": lambda x, y: -call("sin", x),
    "tan": lambda x, y: 1 + y * y,
    "sinh": lambda x, y: call("cosh", x),
    "cosh": lambda x, y: call("sinh", x),
    "erfc": lambda x, y: -2 / math.sqrt(math.pi) * call("exp", -(x * x)),
    "erfcx": lambda x, y: where(x < 0, 2 * x * y - 2 / math.sqrt(math.pi), 0.0),
    "lgamma": lambda x, y: call("digamma", x),
    "gamma": lambda x, y: y * call("digamma", x),
    "lambert_gap": lambda x, y: 1 + 1 / y,
}


def _log1p_error(x: Op, rough: Op) -> Op:
    return call("log_error", 1 + x, rough) + call("sum_error", 1.0, x) / (1 + x)


def _gap_residual(u: Op, v: Op) -> Op:
    """Return u - (v - log1p(v)), which is 0 if v is exactly lambert_gap(u)."""
    log = call("log1p", v)
    return (u - (v - log)) - call("sum_error", v, -log) + _ROUNDING["log1p"](v, log)


def _log_product(y: Op, x: Op) -> Pair:
    """Return y log|x| and its rounding error."""
    log = call("log", abs(x))
    return y * log, call("product_error", y, log) + y * call("log_error", abs(x), log)


def _octave_error(x: Op, k: Op, rest: Op) -> Op:
    return where(abs(x) < 1e6, (x - k * LN2_HIGH - rest) - k * LN2_LOW, 0.0)


def _quantile_error(p: Op, y: Op) -> Op:
    """Take one step of Newton's method on log erfc(y) = log p."""
    log, ratio = call("log", p), call("erfcx_abs", y)
    lost = call("product_error", y, y) + call("log_error", p, log)
    return (call("log", ratio) - (y * y + log) - lost) * ratio * (math.sqrt(math.pi) / 2)


def _power_error(x: Op, y: Op, value: Op) -> Op:
    high, low = _log_product(y, x)
    return value * (low - call("log_error", abs(value), high))


# What rounding takes from each operation, given its arguments and then its value.
_ROUNDING: dict[str, Callable[..., Op]] = {
    "add": lambda a, b, y: call("sum_error", a, b),
    "subtract": lambda a, b, y: call("sum_error", a, -b),
    "multiply": lambda a, b, y: call("product_error", a, b),
    "divide": lambda a, b, y: ((a - y * b) - call("product_error", y, b)) / b,
    "sqrt": lambda a, y: ((a - y * y) - call("product_error", y, y)) / (2 * y),
    "log": lambda a, y: call("log_error", a, y),
    "log1p": lambda a, y: where(abs(a) < 1e-9, (a - y) - a * a * 0.5, _log1p_error(a, y)),
    "exp": lambda a, y: -y * call("log_error", y, a),
    "expm1": lambda a, y: where(
        abs(a) < 1e-9, (a - y) + a * a * 0.5, -(1 + y) * _log1p_error(y, a)
    ),
    "octave_rest": lambda a, y: _octave_error(a, call("octaves", a), y),
    "erfcinv": lambda p, y: where(y > 1, _quantile_error(p, y), 0.0),
    "power": _power_error,
    "lambert_gap": lambda u, v: (1 + 1 / v) * _gap_residual(u, v),
}


def inexact(program: Op) -> list[Op]:
    """List the operations whose rounding can be tracked. Sums of whole numbers have none."""
    whole: set[Op] = set()
    found = []
    for op in walk(program):
        if op.name == "number" and op.data[1]:
            found.append(op)
        elif (
            op.name in WHOLE
            or (op.name == "number" and op.data[0].is_integer())
            or (op.name in _KEEP_WHOLE and whole.issuperset(op.args))
        ):
            whole.add(op)
        elif op.name in _ROUNDING:
            found.append(op)
    return found


def compensate(program: Op, tracked: Container[Op]) -> Op:
    """Return the program, corrected for the rounding of the `tracked` operations."""
    value, error = with_error(program, tracked)
    return value if error is ZERO else value + call("finite", error)


def with_error(program: Op, tracked: Container[Op]) -> Pair:
    """Return programs for the value, and for its error from the `tracked` operations."""

    @cache
    def pair(op: Op) -> Pair:
        if op.name == "number":
            return op, number(op.data[1]) if op in tracked else ZERO
        if op.name in CONDITIONS or not op.args:
            return op, ZERO
        pairs = [pair(arg) for arg in op.args]
        value = Op(op.name, tuple(high for high, _ in pairs), op.data)
        error = _propagated_error(value, [low for _, low in pairs])
        inherits_error = error is not ZERO
        if op in tracked and op.name in _ROUNDING:
            error = _ROUNDING[op.name](*value.args, value) + error
        if inherits_error and op.name in ("add", "subtract", "log"):
            # After a cancellation, the error may be as large as the value.
            error = call("finite", error)
            return value + error, call("finite", error - ((value + error) - value))
        return value, error

    return pair(program)


def _propagated_error(value: Op, errors: list[Op]) -> Op:
    """Return the error that an operation inherits from its arguments, to first order."""
    name, args = value.name, value.args
    if all(error is ZERO for error in errors):
        return ZERO
    if name in ("add", "subtract", "negative"):
        return call(name, *errors)
    if name == "where":
        test, _, _ = args
        return where(test, *errors[1:])
    if name in ("maximum", "minimum"):
        a, b = args
        return where(a < b, *(errors[::-1] if name == "maximum" else errors))
    if name in ("scale", "mantissa"):
        power = args[1] if name == "scale" else -call("exponent", *args)
        return ZERO if errors[0] is ZERO else call("scale", errors[0], power)
    if name in ("multiply", "divide", "power"):
        (x, y), (x_error, y_error) = args, errors
        if name == "multiply":
            return _times(x_error, y) + _times(y_error, x)
        if name == "divide":
            return (x_error - _times(y_error, value)) / y
        return value * (_times(x_error, y / x) + _times(y_error, call("log", abs(x))))
    return errors[0] * _DERIVATIVES[name](args[0], value) if name in _DERIVATIVES else ZERO


def _times(error: Op, derivative: Op) -> Op:
    return ZERO if error is ZERO else error * derivative
