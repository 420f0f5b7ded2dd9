"""Join programs that are each right somewhere into one that chooses between them."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np

from sharpen_sym.export.error.floats import Floats, Mask, Values, run_operation
from sharpen_sym.export.error.space import Space
from sharpen_sym.export.ir.graph import Op, argument, number, rebuilt, walk, where
from sharpen_sym.export.ir.instructions import CONDITIONS, cost

_MOST_PROGRAMS, _MOST_FEATURES, _DEPTH = 14, 60, 3
_ROUNDING = ("product_error", "sum_error", "log_error")
ONE_POINT = 0.9  # the least loss that is worth more code
_ROUND = np.array([0.0, 1.0, -1.0, 0.5, -0.5, 2.0, -2.0])


@dataclass(frozen=True, eq=False)
class Measured:
    program: Op
    errors: Floats  # as shares of the bound
    cost: float

    @cached_property
    def losses(self) -> Floats:
        """0 at a point that is safely right, and 1 at one that is wrong."""
        return (2 * self.errors - 1).clip(0, 1)

    @cached_property
    def price(self) -> float:
        """In wrong points: time counts for less than one, and the last digits for less still."""
        return float(self.cost / 5_000 + min(self.errors.max(initial=0), 1) / 50)


def rank(measured: Measured) -> float:
    return float(measured.losses.sum()) + measured.price


def combine(
    ranked: Sequence[Measured], values: Values, names: Sequence[str], plain: Callable[[Op], Op]
) -> Op:
    """`plain` gives a program without its wide range and its tracking of errors."""
    chosen = covering(ranked)
    losses = np.array([m.losses + m.price / values.size for m in chosen])
    features = _features([plain(m.program) for m in chosen[:3]], names)

    def decide(here: Mask, depth: int) -> Op:
        totals = losses[:, here].sum(axis=1)
        best = chosen[int(totals.argmin())].program
        if depth and totals.min() - losses[:, here].min(axis=0).sum() > ONE_POINT:
            splits = [(_split(values(f)[here], losses[:, here]), f) for f in features]
            (total, _, threshold), feature = min(splits, key=lambda s: (round(s[0][0]), s[0][1]))
            if total < totals.min() - ONE_POINT:
                below = values(test := feature < threshold)
                return where(
                    test, decide(here & below, depth - 1), decide(here & ~below, depth - 1)
                )
        return best

    return decide(np.ones(values.size, bool), _DEPTH)


def covering(ranked: Sequence[Measured]) -> list[Measured]:
    """The best programs, and those that best mend what these get wrong."""
    losses = np.array([m.losses for m in ranked])
    extra = np.array([m.price for m in ranked])
    picks: list[int] = []
    for seed in (0, int(np.argmin(losses.mean(axis=1) + 10 * extra))):
        left = losses[seed]
        picks.append(seed)
        while left.sum() > ONE_POINT and len(picks) < _MOST_PROGRAMS:
            remaining = np.minimum(losses, left).sum(axis=1)
            order = np.argsort(remaining + extra + losses.mean(axis=1), kind="stable")
            if remaining[order[0]] > left.sum() - ONE_POINT:
                break
            picks += order[:2].tolist()
            left = np.minimum(left, losses[order[0]])
    return [ranked[i] for i in dict.fromkeys(picks)]


def _features(programs: Sequence[Op], names: Sequence[str]) -> list[Op]:
    """Quantities on which to decide, the simplest first.

    None comes of a rounding error, which may sort the samples but is 0 at any round number.
    """
    args = [argument(name) for name in names]
    inner = [op for op in walk(*programs) if op.args and op.name not in CONDITIONS | {"negative"}]
    inner = [op for op in inner if not any(part.name in _ROUNDING for part in walk(op))]
    pairs = [q for a, b in combinations(args, 2) for q in (a / b, a - b)]
    plain = list(dict.fromkeys([*args, *sorted(pairs + inner, key=cost)]))[: _MOST_FEATURES // 2]
    return [form for op in plain for form in (op, abs(op))]


def _split(feature: Floats, losses: Floats) -> tuple[float, int, float]:
    """The least loss with two programs, minus the room for the threshold, and the threshold."""
    order = np.argsort(feature)
    x = np.nan_to_num(feature[order], nan=1e308, posinf=1e308, neginf=-1e308)
    below = losses[:, order].cumsum(axis=1)
    below, above = below[:, :-1], below[:, -1:] - below[:, :-1]
    possible = np.flatnonzero(x[:-1] < x[1:])
    if not possible.size:
        return 1e9, 0, 0.0
    best = possible[(below.min(axis=0) + above.min(axis=0))[possible].argmin()]
    totals = (below[below[:, best].argmin()] + above[above[:, best].argmin()])[possible]
    # Where both programs are right, the middle is safest.
    good = possible[totals < totals.min() + 0.2]
    low, high = x[good[len(good) // 4]], x[good[-1 - len(good) // 4] + 1]
    return float(totals.min()), -min(len(good), 20), _roundest(low, high)


def _roundest(low: float, high: float) -> float:
    """A number above `low` and at most `high` that is quick to read."""
    if (fitting := _ROUND[(low < _ROUND) & (high >= _ROUND)]).size:
        return float(fitting[0])
    mean = low / 2 + high / 2
    middle = float(np.sign(mean) * np.sqrt(abs(low)) * np.sqrt(abs(high))) or mean
    rounded = (float(f"{middle:.{digits}e}") for digits in range(17))
    return next((x for x in rounded if low < x <= high), float(high))


Span = tuple[float, float]

_ANY, _TRUE, _FALSE = (-math.inf, math.inf), (1.0, 1.0), (0.0, 0.0)


def pruned(program: Op, space: Space) -> Op:
    new: dict[Op, Op] = {}
    spans: dict[Op, Span] = {}
    for op in walk(program):
        args, known = [new[arg] for arg in op.args], [spans[arg] for arg in op.args]
        spans[op] = space.span(op.data) if op.name == "argument" else _span(op, known)
        kept = _decided(op.name, known)
        new[op] = Op(op.name, tuple(args), op.data) if kept is None else args[kept]
    return new[program]


def folded(program: Op, changes: Mapping[Op, Op], *, exactly: bool = False) -> Op:
    """With the changes made, and all worked out that is then constant. A true test is 1.

    Unless `exactly`, 0 - x becomes -x, and the like, which may change the sign of a zero.
    """
    new = dict(changes)
    for op in walk(program, known=changes):
        args = tuple(new[arg] for arg in op.args)
        known = [arg.data[0] for arg in args if arg.name == "number"]
        if op.name == "where" and args[0].name == "number":
            new[op] = args[1 if known[0] else 2]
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
    """Bounds on the float result. Rounding keeps order, so they need no margin."""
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


def _decided(name: str, known: list[Span]) -> int | None:
    """Which argument the operation always equals."""
    match name, known:
        case "where", [test, _, _] if test in (_TRUE, _FALSE):
            return 1 if test == _TRUE else 2
        case "both", _ if _TRUE in known:
            return 1 - known.index(_TRUE)
        case "abs", [(low, _)] if low >= 0:
            return 0
        case "minimum" | "maximum", [(a, b), (c, d)] if b <= c or d <= a:
            return int((b <= c) == (name == "maximum"))
    return None
