import numpy as np
import sympy as sp

from sharpen_sym.export.accuracy import ceilings
from sharpen_sym.export.accuracy.space import Space
from sharpen_sym.export.accuracy.truth import Probe
from sharpen_sym.model.expressions.domain import Domain


def test_only_the_vast_arguments_of_a_miss_get_a_ceiling():
    space = Space(["x", "y"], Domain().given(sp.Symbol("y") > 0))
    missed = Probe({"x": np.array([-1e160, -1e250]), "y": np.array([2, 1e90])}, np.zeros((2, 3)))
    assert [ceilings.is_beyond(missed, power) for power in (200, 150)] == [False, True]
    lower = ceilings.below(space, missed, 150)
    points = {"x": np.array([-1e160, -1e140, 1e300]), "y": np.full(3, 1e300)}
    assert lower.contains(points).tolist() == [False, True, True]
    assert ceilings.below(space, missed, 300) is space
