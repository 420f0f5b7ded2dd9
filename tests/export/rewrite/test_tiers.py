import numpy as np
import pytest
import sympy as sp

from sharpen_sym.export.error.floats import values_at
from sharpen_sym.export.error.space import Space
from sharpen_sym.export.ir import forms
from sharpen_sym.export.ir.graph import cost
from sharpen_sym.export.ir.lowering import lower
from sharpen_sym.export.rewrite.fast_paths import cheaper_tiers
from sharpen_sym.symbolic.domain import Domain

x, y = sp.symbols("x y")
SPACE = Space(["x", "y"], Domain((x >= 0, x <= 1, y >= 0, y <= 2)))


def parts(expr):
    program = lower(forms.from_expression(expr))
    return program, cheaper_tiers(program, None, SPACE).get("easy")


@pytest.mark.parametrize(
    "expr",
    [
        sp.log(sp.Max(1, 3 * sp.erfcinv(x))) * y,
        sp.Piecewise((y, sp.erfinv(x) < 0.5), (sp.gamma(x + y), True)),
        sp.Piecewise((sp.gamma(x + y), x < y), (1, True)),
        sp.gamma(1 + sp.Min(x, 0.5)),
    ],
)
def test_it_is_cheap_and_gives_the_program_or_nothing(expr):
    program, easy = parts(expr)
    values = values_at(SPACE.draw(5_000, np.random.default_rng(1)))
    served = ~np.isnan(values(easy))
    assert cost(easy) < 10
    assert 0.05 < served.mean() < 1
    assert (values(easy) == values(program))[served].all()


@pytest.mark.parametrize(
    "expr",
    [
        sp.Max(x, 0.5),
        sp.Piecewise((1, x > 1 - 1e-9), (sp.gamma(x + y), True)),
        # At evenly spaced points, this sine seems to rise throughout.
        sp.erf(sp.Max(0.5, sp.sin((2_000 * sp.pi + 1) * x))),
    ],
    ids=["cheap already", "rare", "not monotone"],
)
def test_there_is_none(expr):
    assert parts(expr)[1] is None


def test_a_rare_and_costly_branch_is_left_to_the_whole_program():
    program, _ = parts(sp.Piecewise((sp.gamma(x), y < 0.01), (sp.gamma(x + y), True)))
    shortcut = cheaper_tiers(program, None, SPACE)["shortcut"]
    values = values_at({"x": np.array([0.5, 0.5]), "y": np.array([0.001, 1.5])})
    np.testing.assert_array_equal(values(shortcut), [np.nan, 1])
    assert cost(shortcut) < 0.6 * cost(program)
