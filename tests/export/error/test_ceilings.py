"""The limits that the domain gets where a program fails only at huge arguments."""

import numpy as np
import sympy as sp

from sharpen_sym.export.error.space import Space
from sharpen_sym.export.error.truth import TruePoints
from sharpen_sym.export.rewrite import synthesis
from sharpen_sym.symbolic.domain import Domain


def test_only_the_vast_arguments_of_a_miss_get_a_ceiling():
    space = Space(["x", "y"], Domain().given(sp.Symbol("y") > 0))
    missed = TruePoints(
        {"x": np.array([-1e160, -1e250]), "y": np.array([2, 1e90])}, np.zeros((2, 3))
    )
    assert [synthesis.is_beyond(missed, power) for power in (200, 150)] == [False, True]
    lower = synthesis.with_ceiling(space, missed, 150)
    points = {"x": np.array([-1e160, -1e140, 1e300]), "y": np.full(3, 1e300)}
    assert lower.contains(points).tolist() == [False, True, True]
    assert synthesis.with_ceiling(space, missed, 300) is space
