"""How many digits and points a claim can afford, by what it costs to evaluate."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import takewhile

import sympy as sp

from sharpen_sym.numerics.arithmetic import QUICK, is_special
from sharpen_sym.numerics.integrals import is_estimated
from sharpen_sym.numerics.values import Point
from sharpen_sym.numerics.work import SECOND, spent
from sharpen_sym.symbolic import written
from sharpen_sym.symbolic.nodes import Approx, Root, Rounded

_SWEEP = 1.5 * SECOND


@dataclass(frozen=True)
class Effort:
    deep: tuple[int, ...]  # the precisions to try in turn at one point, in bits
    usual: tuple[int, ...]  # and at all the others
    points: int  # beyond the first three
    largest: int  # extreme magnitudes go up to this power of ten
    reach: int  # and a hunt goes up to this one


def share_of_a_hunt(cost_of_a_point: float) -> float:
    """In nominal seconds."""
    return min(max(20 * cost_of_a_point / SECOND, 0.04), 0.15)


def affordable(points: Iterable[Point], cost_of_a_point: float) -> Iterator[Point]:
    """The costlier a claim, the fewer points in its plan. One that is begun is never dropped."""
    stop = spent() + _SWEEP - 3 * cost_of_a_point
    return takewhile(lambda point: spent() < stop, points)


def effort_for(relation: sp.Basic) -> Effort:
    # A claim that spells out many digits may be wrong only in the last of them.
    numbers = [*relation.atoms(sp.Rational), *(n.centre for n in relation.atoms(Rounded))]
    spelled = max((max(abs(n.p), n.q).bit_length() for n in numbers), default=0)
    special = [call for call in relation.atoms(sp.Function) if is_special(call.func)]
    quick = all(isinstance(call, QUICK) for call in special)
    integrals = relation.atoms(sp.Integral)
    if any(each.function.has(sp.Integral) or len(each.limits) > 1 for each in integrals):
        return Effort((96, 144), (96, 144), points=1, largest=2, reach=2)
    if is_estimated(relation) or relation.has(Root):
        usual = 80 + min(spelled, 300)
        deep = usual + (
            0 if isinstance(relation, Approx) else 56 if written.names(relation) else 120
        )
        ladders = (deep, deep + 64), (usual, usual + 64)
        return Effort(*ladders, points=24, largest=2, reach=6 if quick else 3)
    bits = 192 + 2 * min(spelled, 4_000)
    ladder = (5 * bits, 20 * bits, 80 * bits) if special else (8_000 + bits, 32_000 + bits)
    largest, reach = (40, 40) if quick else (3, 3)
    return Effort(ladder, (bits, 4 * bits), points=400, largest=largest, reach=reach)
