"""How many digits and points a claim can afford, by what it costs to evaluate."""

from dataclasses import dataclass

import sympy as sp

from sharpen_sym.model import written
from sharpen_sym.model.relations import Approx, Rounded
from sharpen_sym.precise.integrals import is_estimated

# Arb is quick at any magnitude for these; for the rest, huge arguments can take minutes.
_QUICK = (sp.gamma, sp.loggamma, sp.beta, sp.factorial, sp.binomial, sp.erf, sp.erfc, sp.LambertW)


@dataclass(frozen=True)
class Effort:
    deep: tuple[int, ...]  # the precisions to try in turn at one point, in bits
    usual: tuple[int, ...]  # and at all the others
    points: int  # beyond the first three
    largest: int  # extreme magnitudes go up to this power of ten


def effort_for(relation: sp.Basic) -> Effort:
    # A claim that spells out many digits may be wrong only in the last of them.
    numbers = [*relation.atoms(sp.Rational), *(n.centre for n in relation.atoms(Rounded))]
    spelled = max((max(abs(n.p), n.q).bit_length() for n in numbers), default=0)
    integrals = relation.atoms(sp.Integral)
    if any(each.function.has(sp.Integral) or len(each.limits) > 1 for each in integrals):
        return Effort((96, 144), (96, 144), points=1, largest=2)
    if is_estimated(relation):
        usual = 80 + min(spelled, 300)
        deep = usual + (
            0 if isinstance(relation, Approx) else 56 if written.names(relation) else 120
        )
        return Effort((deep, deep + 64), (usual, usual + 64), points=24, largest=2)
    bits = 192 + 2 * min(spelled, 4_000)
    calls = relation.atoms(sp.Function)
    special = [call for call in calls if ".elementary." not in type(call).__module__]
    ladder = (5 * bits, 20 * bits, 80 * bits) if special else (8_000 + bits, 32_000 + bits)
    largest = 40 if all(isinstance(call, _QUICK) for call in special) else 3
    return Effort(ladder, (bits, 4 * bits), points=400, largest=largest)
