"""A program that bounds the mass that the nodes of a panel could miss, on one of its cells."""

import math

import sympy as sp

from sharpen_sym.export.models.pieces.bounds.of_forms import Cell
from sharpen_sym.export.models.pieces.bounds.ranges import STEEP, Range, at_most, larger, smaller
from sharpen_sym.export.models.plans.stages import CELL, VARIABLE
from sharpen_sym.export.program.graph import ONE, ZERO, Op, argument, call, number, where

_HUGE = number(1e290)  # what a factor that overflows counts as
_NEAR = 0.01
_HORIZON = 1e307
_FAR = 1e30  # beyond it, an overflow of the bounds is no sign of a peak


def log_of_unseen_mass(log: sp.Expr, factor: sp.Expr, *, in_logs: bool) -> Op:
    """Of exp(log) factor. The cells of an infinite panel reach to the end of the floats.

    `in_logs` says that the variable is the logarithm of a distance.
    """
    far, horizon = (math.log(x) if in_logs else x for x in (_FAR, _HORIZON))
    start, end, left, right = map(argument, CELL)
    first, last = (_place(start, end, share, horizon) for share in (left, right))
    cell = Cell(sp.Symbol(VARIABLE), first, last)
    logs, factors = cell.range_of(log), cell.range_of(factor)
    share = where(logs.width < 2 * STEEP, at_most(ONE, logs.unseen), ONE)
    height = share * factors.size
    if factors.unseen is not ZERO:
        height += at_most(factors.width, factors.unseen)
    bound = logs.high + call("log", at_most(_HUGE, height)) + call("log", abs(last - first))
    is_far = (abs(end) >= math.inf) & (abs(last) > far)
    is_out_of_reach = is_far | _overflows(logs, first, last)
    return where(bound < math.inf, bound, where(is_out_of_reach, -math.inf, math.inf))


def _overflows(logs: Range, first: Op, last: Op) -> Op:
    """Whether the integrand overflows at both ends of a cell, or at one end of a short cell.

    The cells near 0 never count, so an overflow on the whole line leaves no value.
    """
    count = sum((where(x < math.inf, ZERO, ONE) for x in (logs.first, logs.last)), ZERO)
    length, distance = abs(last - first), smaller(abs(first), abs(last))
    return ((count > 1) & (distance > _NEAR)) | ((count > 0) & (length < distance / 16))


def _place(start: Op, end: Op, share: Op, horizon: float) -> Op:
    """Towards infinity, the number of digits grows by the same factor from cell to cell."""
    near = abs(start) + 2
    digits = call("log", near)
    growth = call("log", call("log", larger(4 * near, horizon)) / digits)
    distance = near * call("expm1", digits * call("expm1", share * growth))
    far = start + where(end > 0, distance, -distance)
    return where(abs(end) < math.inf, start + share * (end - start), far)
