"""The equation of a root, as an accurate residual."""

import numpy as np
import sympy as sp

from sharpen_sym.export.accuracy.floats import size_of, values_at
from sharpen_sym.export.accuracy.space import LIKELY, Space, space_of
from sharpen_sym.export.models.formulas import interval_maps
from sharpen_sym.export.models.pieces import smooth
from sharpen_sym.export.models.pieces.fitting import Fitter, Survey
from sharpen_sym.export.models.pieces.turning_points import require_no_fold
from sharpen_sym.export.models.plans.running_bound import doubt_of
from sharpen_sym.export.models.plans.stages import VARIABLE, Solution
from sharpen_sym.export.program import forms
from sharpen_sym.export.program.graph import argument, replace
from sharpen_sym.export.program.lowering import lower
from sharpen_sym.export.search.rewrites.rules import f
from sharpen_sym.model.errors import InputError
from sharpen_sym.model.expressions import written
from sharpen_sym.model.expressions.domain import Domain
from sharpen_sym.model.expressions.root import Root
from sharpen_sym.runtime.methods import EPSILON

_SCANNED, _PLACES = 150, np.sinh(np.linspace(-4.5, 4.5, 301))


def solution(name: str, node: Root, domain: Domain, budget: float) -> tuple[Solution, Domain]:
    """The stage, and the domain on which the equation has a meaning."""
    ((x, low, high),) = node.limits
    if x.name not in written.names(node.function):
        raise InputError(f"the equation of the root does not mention {x}")
    outer = space_of(written.names(node), domain)
    survey = Survey(node.function, interval_maps.inside(x, low, high, outer))
    residual = Fitter(survey.space, {x.name}, budget).fitted([survey.form, survey.plain])
    residual = survey.guarded(residual, domain)
    place = lower(smooth.spelt(_place(*map(forms.from_expression, (low, high)))))
    stage = Solution(name, replace(residual, {argument(x.name): argument(VARIABLE)}), place)
    domain &= survey.space.domain.without(x.name)
    space = space_of(written.names(node), domain)
    _require_one(stage, x.name, space)
    require_no_fold(node, space)
    return stage, domain


def _place(low: sp.Expr, high: sp.Expr) -> sp.Expr:
    u = sp.Symbol(VARIABLE)
    if low is -sp.oo:
        return f.sinh(u) if high is sp.oo else high - f.exp(u)
    return low + f.exp(u) if high is sp.oo else low * f.expit(-u) + high * f.expit(u)


def _require_one(stage: Solution, name: str, space: Space) -> None:
    """A scan of likely points must find some root, and nowhere two."""
    drawn = space.draw(_SCANNED, np.random.default_rng(0), LIKELY)
    grid = {arg: np.repeat(column, len(_PLACES)) for arg, column in drawn.items()}
    places = values_at(grid | {VARIABLE: np.tile(_PLACES, size_of(drawn))})(stage.place)
    values = values_at(grid | {VARIABLE: places})
    got, doubt = values(stage.residual), values(doubt_of(stage.residual, {}))
    signs = np.where(abs(got) > 16 * EPSILON * doubt, np.sign(got), 0).reshape(-1, len(_PLACES))
    crossings = [
        row[np.flatnonzero(sign)[1:][np.diff(sign[sign != 0]) != 0]]
        for row, sign in zip(places.reshape(signs.shape), signs, strict=True)
    ]
    for k, found in enumerate(crossings):
        if len(found) > 1:
            point = "".join(f", at {arg} = {column[k]:.6g}" for arg, column in drawn.items())
            raise InputError(
                f"the equation changes sign both near {name} = {found[0]:.3g} and near "
                f"{found[1]:.3g}{point}; add bounds on {name} that leave one root"
            )
    if not any(map(len, crossings)):
        raise InputError(f"no {name} was found at which the equation changes sign")
