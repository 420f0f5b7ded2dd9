"""Rank programs, and join those that are each right somewhere into one that chooses by region.

A program's loss is 0 at a point where it is accurate and 1 where it is not. Its rank is its total
loss plus a small price for time, and lower is better. `combine` grows a shallow decision tree with
programs as leaves. `pruned` and `folded` remove dead branches.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np

from sharpen_sym.export.error.floats import Floats, Mask, Values, run_operation
from sharpen_sym.export.error.space import Space
from sharpen_sym.export.ir.graph import CONDITIONS, Op, argument, cost, number, rebuilt, walk, where

_MAX_PROGRAMS, _MAX_FEATURES, _MAX_DEPTH = 14, 60, 3
_ROUNDING = ("product_error", "sum_error", "log_error")
ONE_POINT = 0.9  # the least loss that is worth more code
_ROUND_NUMBERS = np.array([0.0, 1.0, -1.0, 0.5, -0.5, 2.0, -2.0])


@dataclass(frozen=True, eq=False)
class Measured:
    """A program, with its error at each point and its cost."""

    program: Op
    errors: Floats  # as shares of the bound
    cost: float

    @cached_property
    def losses(self) -> Floats:
        """0 at a point with an error of up to half the bound, and rising to 1 at the bound."""
        return (2 * self.errors - 1).clip(0, 1)

    @cached_property
    def price(self) -> float:
        """The cost in wrong points: time counts for less than one, and the last digits less."""
        return float(self.cost / 5_000 + min(self.errors.max(initial=0), 1) / 50)


def rank(measured: Measured) -> float:
    return float(measured.losses.sum()) + measured.price


class _Split(NamedTuple):
    loss: float  # in all, with the best program on each side
    room: int  # how many nearby thresholds would do about as well
    threshold: float


def combine(
    ranked: Sequence[Measured], values: Values, names: Sequence[str], plain: Callable[[Op], Op]
) -> Op:
    """Return a program that chooses among the best of these, by thresholds on a few quantities.

    `plain` gives a program without its wide range and its compensation.
    """
    chosen = covering(ranked)
    losses = np.array([m.losses + m.price / values.size for m in chosen])
    features = _features([plain(m.program) for m in chosen[:3]], names)

    def tree(here: Mask, depth: int) -> Op:
        totals = losses[:, here].sum(axis=1)
        best = chosen[int(totals.argmin())].program
        if depth and totals.min() - losses[:, here].min(axis=0).sum() > ONE_POINT:
            splits = {op: _best_split(values(op)[here], losses[:, here]) for op in features}
            feature = min(splits, key=lambda op: (round(splits[op].loss), -splits[op].room))
            if splits[feature].loss < totals.min() - ONE_POINT:
                test = feature < splits[feature].threshold
                below = values(test)
                return where(test, tree(here & below, depth - 1), tree(here & ~below, depth - 1))
        return best

    return tree(np.ones(values.size, bool), _MAX_DEPTH)


def covering(ranked: Sequence[Measured]) -> list[Measured]:
    """Return the best programs, and those that do best where these are wrong."""
    losses = np.array([m.losses for m in ranked])
    extra = np.array([m.price for m in ranked])
    picks: list[int] = []
    for seed in (0, int(np.argmin(losses.mean(axis=1) + 10 * extra))):
        left = losses[seed]
        picks.append(seed)
        while left.sum() > ONE_POINT and len(picks) < _MAX_PROGRAMS:
            remaining = np.minimum(losses, left).sum(axis=1)
            order = np.argsort(remaining + extra + losses.mean(axis=1), kind="stable")
            if remaining[order[0]] > left.sum() - ONE_POINT:
                break
            picks += order[:2].tolist()
            left = np.minimum(left, losses[order[0]])
    return [ranked[i] for i in dict.fromkeys(picks)]


def _features(programs: Sequence[Op], names: Sequence[str]) -> list[Op]:
    """List the quantities on which to split, the simplest first.

    None comes of a rounding error, which may sort the samples but is 0 at any round number.
    """
    args = [argument(name) for name in names]
    inner = [op for op in walk(*programs) if op.args and op.name not in CONDITIONS | {"negative"}]
    inner = [op for op in inner if not any(part.name in _ROUNDING for part in walk(op))]
    pairs = [q for a, b in combinations(args, 2) for q in (a / b, a - b)]
    plain = list(dict.fromkeys([*args, *sorted(pairs + inner, key=cost)]))[: _MAX_FEATURES // 2]
    return [form for op in plain for form in (op, abs(op))]


def _best_split(feature: Floats, losses: Floats) -> _Split:
    """Find the threshold on one quantity that gives the least loss with two programs."""
    order = np.argsort(feature)
    x = np.nan_to_num(feature[order], nan=1e308, posinf=1e308, neginf=-1e308)
    below = losses[:, order].cumsum(axis=1)
    below, above = below[:, :-1], below[:, -1:] - below[:, :-1]
    possible = np.flatnonzero(x[:-1] < x[1:])
    if not possible.size:
        return _Split(1e9, 0, 0.0)
    best = possible[(below.min(axis=0) + above.min(axis=0))[possible].argmin()]
    totals = (below[below[:, best].argmin()] + above[above[:, best].argmin()])[possible]
    # Where both programs are right, the middle is safest.
    # So take the middle half of the thresholds that lose under 0.2 points more than the best.
    good = possible[totals < totals.min() + 0.2]
    low, high = x[good[len(good) // 4]], x[good[-1 - len(good) // 4] + 1]
    return _Split(float(totals.min()), min(len(good), 20), _roundest(low, high))


def _roundest(low: float, high: float) -> float:
    """Return a number above `low` and at most `high` that is quick to read."""
    fitting = _ROUND_NUMBERS[(low < _ROUND_NUMBERS) & (high >= _ROUND_NUMBERS)]
    if fitting.size:
        return float(fitting[0])
    mean = low / 2 + high / 2
    middle = float(np.sign(mean) * np.sqrt(abs(low)) * np.sqrt(abs(high))) or mean
    rounded = (float(f"{middle:.{digits}e}") for digits in range(17))
    return next((x for x in rounded if low < x <= high), float(high))


Span = tuple[float, float]  # the least and the greatest value of an operation

_ANY, _TRUE, _FALSE = (-math.inf, math.inf), (1.0, 1.0), (0.0, 0.0)


def pruned(program: Op, space: Space) -> Op:
    """Remove the choices that the bounds of the arguments decide, by interval arithmetic."""
    new: dict[Op, Op] = {}
    spans: dict[Op, Span] = {}
    for op in walk(program):
        args, known = [new[arg] for arg in op.args], [spans[arg] for arg in op.args]
        spans[op] = space.span(op.data) if op.name == "argument" else _span(op, known)
        kept = _equal_argument(op.name, known)
        new[op] = Op(op.name, tuple(args), op.data) if kept is None else args[kept]
    return new[program]


def folded(program: Op, changes: Mapping[Op, Op], *, exactly: bool = False) -> Op:
    """Make the changes, and work out all that is then constant. A true test is 1.

    Unless `exactly`, 0 - x becomes -x, and the like, which may change the sign of a zero.
    """
    new = dict(changes)
    for op in walk(program, known=changes):
        args = tuple(new[arg] for arg in op.args)
        known = [arg.data[0] for arg in args if arg.name == "number"]
        if op.name == "where" and args[0].name == "number":
            _, chosen, other = args
            new[op] = chosen if known[0] else other
        elif op.name in ("both", "either") and known:
            constant, other = sorted(args, key=lambda arg: arg.name != "number")
            new[op] = other if bool(known[0]) == (op.name == "both") else constant
        elif args and len(known) == len(args):
            with np.errstate(all="ignore"):
                new[op] = number(run_operation(op, [np.float64(x) for x in known]))
        else:
            new[op] = Op(op.name, args, op.data) if exactly else rebuilt(op, args)
    return new[program]


def _span(op: Op, known: list[Span]) -> Span:
    """Bound the float result. Rounding keeps order, so the bounds need no margin."""
    match op.name, known:
        case "number", []:
            return op.data[0], op.data[0]
        case "negative", [(a, b)]:
            return -b, -a
        case "abs", [(a, b)] if (a, b) != _ANY:
            return max(a, -b, 0), max(-a, b)
        case "add", [(a, b), (c, d)]:
            return a + c, b + d
        case "subtract", [(a, b), (c, d)]:
            return a - d, b - c
        case "divide", [(a, b), (c, d)] if a >= 0 and c > 0 and b < math.inf:
            return a / d, b / c
        case "at_most", [(a, b), (c, d)] if _ANY not in known and (b <= c or a > d):
            return _TRUE if b <= c else _FALSE
        case "both", [first, second] if first == second or _FALSE in known:
            return first if first == second else _FALSE
    return _ANY


def _equal_argument(name: str, known: list[Span]) -> int | None:
    """Return the index of the argument that the operation always equals, if there is one."""
    match name, known:
        case "where", [test, _, _] if test in (_TRUE, _FALSE):
            return 1 if test == _TRUE else 2
        case "both", _ if _TRUE in known:
            return 1 - known.index(_TRUE)
        case "abs", [(low, _)] if low >= 0:
            return 0
        case "minimum" | "maximum", [(a, b), (c, d)] if b <= c or d <= a:
            smaller, larger = (0, 1) if b <= c else (1, 0)
            return larger if name == "maximum" else smaller
    return None
