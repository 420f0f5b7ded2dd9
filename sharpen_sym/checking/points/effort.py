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

_WORK_FOR_HARD_POINTS = 1.5 * SECOND


@dataclass(frozen=True)
class Effort:
    deep: tuple[int, ...]  # the precisions to try in turn at one point, in bits
    usual: tuple[int, ...]  # and at all the others
    points: int  # how many hard points may follow the first three
    edge_exponent: int  # the edge points go up to this power of ten
    search_exponent: int  # and a search goes up to this one


def seconds_per_search(cost_of_a_point: float) -> float:
    """Return the nominal seconds that one of the searches may take."""
    return min(max(20 * cost_of_a_point / SECOND, 0.04), 0.15)


def while_affordable(points: Iterable[Point], cost_of_a_point: float) -> Iterator[Point]:
    """Yield points until the work for them is spent. A point that is begun is never dropped."""
    stop = spent() + _WORK_FOR_HARD_POINTS - 3 * cost_of_a_point
    return takewhile(lambda point: spent() < stop, points)


def effort_for(relation: sp.Basic) -> Effort:
    """Choose by the costliest part: a multiple integral, an estimate or root, or neither."""
    # A claim that spells out many digits may be wrong only in the last of them.
    numbers = [*relation.atoms(sp.Rational), *(n.centre for n in relation.atoms(Rounded))]
    constant_bits = max((max(abs(n.p), n.q).bit_length() for n in numbers), default=0)
    special = [call for call in relation.atoms(sp.Function) if is_special(call.func)]
    quick = all(isinstance(call, QUICK) for call in special)
    integrals = relation.atoms(sp.Integral)
    if any(each.function.has(sp.Integral) or len(each.limits) > 1 for each in integrals):
        return Effort((96, 144), (96, 144), points=1, edge_exponent=2, search_exponent=2)
    if is_estimated(relation) or relation.has(Root):
        usual = 80 + min(constant_bits, 300)
        if isinstance(relation, Approx):
            deep = usual
        elif written.names(relation):
            deep = usual + 56
        else:
            deep = usual + 120
        return Effort(
            (deep, deep + 64),
            (usual, usual + 64),
            points=24,
            edge_exponent=2,
            search_exponent=6 if quick else 3,
        )
    bits = 192 + 2 * min(constant_bits, 4_000)
    exponent = 40 if quick else 3
    return Effort(
        deep=(5 * bits, 20 * bits, 80 * bits) if special else (8_000 + bits, 32_000 + bits),
        usual=(bits, 4 * bits),
        points=400,
        edge_exponent=exponent,
        search_exponent=exponent,
    )
