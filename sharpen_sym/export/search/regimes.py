"""Join programs that are each right somewhere into one that chooses between them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np

from sharpen_sym.export.accuracy.floats import Floats, Mask, Values
from sharpen_sym.export.program.graph import Op, argument, walk, where
from sharpen_sym.export.program.instructions import CONDITIONS, cost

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
