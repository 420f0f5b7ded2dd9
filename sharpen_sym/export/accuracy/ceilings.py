"""Give up vast arguments rather than a whole formula: beyond a ceiling, the function raises."""

import numpy as np
import sympy as sp

from sharpen_sym.export.accuracy.space import Space
from sharpen_sym.export.accuracy.truth import Probe

POWERS = (300, 200, 150, 100)  # of ten


def is_beyond(missed: Probe, power: int) -> bool:
    return bool((abs(missed.points) > 10.0**power).any(axis=1).all())


def below(space: Space, missed: Probe, power: int) -> Space:
    """The space, with a ceiling on each argument that passes it at a point that was missed."""
    ceiling, conditions = sp.Pow(10, power, evaluate=False), []
    for name, column in missed.columns.items():
        if np.any(column > 10.0**power):
            conditions.append(sp.Le(sp.Symbol(name), ceiling, evaluate=False))
        if np.any(column < -(10.0**power)):
            floor = sp.Mul(-1, ceiling, evaluate=False)
            conditions.append(sp.Ge(sp.Symbol(name), floor, evaluate=False))
    if not conditions:
        return space
    gaps = [edge for edge in space.edges if not edge.side]
    return Space(space.names, space.domain.given(*conditions), gaps)
