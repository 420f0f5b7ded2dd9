"""Prepare a root for the solver, and refuse an equation with no root or with several.

A `Root` node is the x between two ends at which a function, the *residual*, is zero. `with_ends`
narrows those ends by the assumptions. `inside` gives the domain between them, for an integral too.

`solution` finds float code for the residual, and maps the whole line onto the interval for the
solver. It then looks for a second root at sample values of the other arguments: first on a grid in
floats, and then in *balls*, which are Arb's rigorous intervals.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NoReturn

import numpy as np
import sympy as sp
from flint import arb, ctx, fmpq

from sharpen_sym.errors import InputError
from sharpen_sym.export.error.floats import size_of, values_at
from sharpen_sym.export.error.space import ANYWHERE, LIKELY, Space, space_of
from sharpen_sym.export.ir import forms
from sharpen_sym.export.ir.graph import argument, replace
from sharpen_sym.export.ir.lowering import lower
from sharpen_sym.export.models import smooth
from sharpen_sym.export.models.fitting import Fitter, Survey
from sharpen_sym.export.models.running_bound import doubt_of
from sharpen_sym.export.models.stages import VARIABLE, Solution
from sharpen_sym.export.rewrite.rules import f
from sharpen_sym.numerics.evaluate import function_of
from sharpen_sym.numerics.sign_changes import derivative_of, sign_changes
from sharpen_sym.numerics.values import NoValue, Point, ball
from sharpen_sym.runtime.methods import EPSILON
from sharpen_sym.symbolic import written
from sharpen_sym.symbolic.domain import Domain
from sharpen_sym.symbolic.nodes import Root
from sharpen_sym.symbolic.printing import as_text

# The interval over which the variable of a root or an integral runs.


def with_ends(expr: sp.Expr, domain: Domain) -> sp.Expr:
    """Narrow the interval of each root to what the assumptions say of its variable."""

    def bounded(node: sp.Basic) -> sp.Basic:
        if not isinstance(node, Root):
            return node
        ((x, low, high),) = node.limits
        if x.name in domain.integers:
            raise InputError(f"a root is a real number, so {x} cannot be an integer")
        ends = {1: [low], -1: [high]}
        for condition in (c for c in domain.conditions if x.name in written.names(c)):
            side, end = _as_bound(condition, x)
            ends[side].append(end)
        low, high = (_extreme(sp.Max, ends[1], -sp.oo), _extreme(sp.Min, ends[-1], sp.oo))
        return Root(node.function, (x, low, high))

    return written.transform(expr, bounded)


def _as_bound(condition: sp.Basic, x: sp.Symbol) -> tuple[int, sp.Expr]:
    """Read a condition as a lower (1) or an upper (-1) bound on x, and give that bound too."""
    if isinstance(condition, sp.Gt | sp.Ge | sp.Lt | sp.Le):
        for side, own, end in (
            (1, condition.gts, condition.lts),
            (-1, condition.lts, condition.gts),
        ):
            if str(own) == x.name and x.name not in written.names(end):
                return side, end
    raise InputError(f"write {as_text(condition)} as a bound on the root, such as {x} < 1")


def _extreme(head: type[sp.Basic], ends: list[sp.Expr], infinite: sp.Expr) -> sp.Expr:
    finite = [end for end in dict.fromkeys(ends) if end is not infinite] or [infinite]
    return finite[0] if len(finite) == 1 else written.build(head, finite)


def inside(x: sp.Symbol, low: sp.Expr, high: sp.Expr, space: Space) -> Domain:
    """The domain, with x between its ends if it is plain which is the lower."""
    bounds = []
    if low is not -sp.oo:
        bounds.append(sp.Gt(x, low, evaluate=False))
    if high is not sp.oo:
        bounds.append(sp.Lt(x, high, evaluate=False))
    if len(bounds) == 2 and not space.decides(sp.Le(low, high, evaluate=False)):
        bounds = []
    return space.domain.without(x.name).given(*bounds)


# The solver's input, and the tests for a single root.

_POINTS, _SEARCHES = 100, 24  # the points drawn of each kind, and the most that are searched
_SECONDS = 0.02  # of counted work, for a search
_SCANNED = 150  # the points at which floats scan for roots
_PLACES = np.sinh(np.linspace(-4.5, 4.5, 301))  # of that scan, on the whole line
Case = Mapping[str, float]


def solution(name: str, node: Root, domain: Domain, budget: float) -> tuple[Solution, Domain]:
    """The stage that finds the root, and the domain on which the equation has a meaning."""
    ((x, low, high),) = node.limits
    if x.name not in written.names(node.function):
        raise InputError(f"the equation of the root does not mention {x}")
    outer = space_of(written.names(node), domain)
    survey = Survey(node.function, inside(x, low, high, outer))
    residual = Fitter(survey.space, {x.name}, budget).fit([survey.form, survey.plain])
    residual = survey.guard(residual, domain)
    place = lower(smooth.to_computable(_map_onto(*map(forms.from_expression, (low, high)))))
    stage = Solution(name, replace(residual, {argument(x.name): argument(VARIABLE)}), place)
    domain &= survey.space.domain.without(x.name)
    space = space_of(written.names(node), domain)
    _require_one_by_scan(stage, x.name, space)
    _require_one_by_balls(node, space)
    return stage, domain


def _map_onto(low: sp.Expr, high: sp.Expr) -> sp.Expr:
    """A form that maps the whole line onto the interval."""
    u = sp.Symbol(VARIABLE)
    if low is -sp.oo:
        return f.sinh(u) if high is sp.oo else high - f.exp(u)
    return low + f.exp(u) if high is sp.oo else low * f.expit(-u) + high * f.expit(u)


def _require_one_by_scan(stage: Solution, name: str, space: Space) -> None:
    """Scan likely points in floats. There must be some root, and nowhere two."""
    drawn = space.draw(_SCANNED, np.random.default_rng(0), LIKELY)
    grid = {arg: np.repeat(column, len(_PLACES)) for arg, column in drawn.items()}
    places = values_at(grid | {VARIABLE: np.tile(_PLACES, size_of(drawn))})(stage.place)
    values = values_at(grid | {VARIABLE: places})
    got, error_bound = values(stage.residual), values(doubt_of(stage.residual, {}))
    # A row for each drawn point. A value that is near its rounding error has the sign 0.
    signs = np.where(abs(got) > 16 * EPSILON * error_bound, np.sign(got), 0).reshape(
        -1, len(_PLACES)
    )
    crossings = []
    for row, sign in zip(places.reshape(signs.shape), signs, strict=True):
        signed = np.flatnonzero(sign)
        differs_from_last = np.diff(sign[signed]) != 0
        crossings.append(row[signed[1:][differs_from_last]])
    for k, found in enumerate(crossings):
        if len(found) > 1:
            point = "".join(f", at {arg} = {column[k]:.6g}" for arg, column in drawn.items())
            raise InputError(
                f"the equation changes sign both near {name} = {found[0]:.3g} and near "
                f"{found[1]:.3g}{point}; add bounds on {name} that leave one root"
            )
    if not any(map(len, crossings)):
        raise InputError(f"no {name} was found at which the equation changes sign")


def _require_one_by_balls(root: Root, space: Space) -> None:
    """Refuse an equation that has several roots at a drawn point, or between two such points.

    Two roots appear or vanish where the function's value at a turning point changes its sign.
    """
    (x,) = root.variables
    derivative = derivative_of(root.function, x)
    searched = root if derivative is None else Root(derivative, *root.limits)
    names = sorted(written.names(searched))
    found: dict[tuple[float, ...], list[arb]] = {}
    first_signs: dict[int, tuple[Case, list[bool]]] = {}  # by the number of turning points
    for case in _cases(space):
        point = Point({name: fmpq(*value.as_integer_ratio()) for name, value in case.items()})
        if (key := tuple(case[name] for name in names)) not in found:
            if len(found) == _SEARCHES:
                continue
            found[key] = sign_changes(searched, point, _SECONDS if names else 5 * _SECONDS).places
            if derivative is None or found[key]:
                roots = sign_changes(root, point, _SECONDS).places
                if len(roots) > 1:
                    _refuse(root, roots[1], _describe(case))
        if derivative is None or (signs := _are_positive(root, found[key], point)) is None:
            continue
        other, expected = first_signs.setdefault(len(signs), (case, signs))
        for place, own, theirs in zip(found[key], signs, expected, strict=True):
            if own != theirs:
                _refuse(root, place, f"arguments between {_describe(other)} and {_describe(case)}")


def _cases(space: Space) -> Iterator[Case]:
    """Likely points and points of any size, in turn."""
    if not space.names:
        yield {}
        return
    rng = np.random.default_rng(0)
    batches = [space.draw(_POINTS, rng, shares) for shares in (LIKELY, ANYWHERE)]
    for k in range(min(map(size_of, batches))):
        for batch in batches:
            yield {name: float(column[k]) for name, column in batch.items()}


def _are_positive(root: Root, places: Sequence[arb], point: Point) -> list[bool] | None:
    """Whether the function is positive at each place; None if a sign is not certain."""
    with ctx.workprec(128), suppress(NoValue):
        function = function_of(root.function, root.variables[0].name, point)
        values = [ball(function(place)) for place in places]
        if not any(value.contains(0) for value in values):
            return [bool(value > 0) for value in values]
    return None


def _describe(case: Case) -> str:
    return ", ".join(f"{name} = {value:.6g}" for name, value in case.items()) or "all arguments"


def _refuse(root: Root, near: arb, where: str) -> NoReturn:
    (x,) = root.variables
    raise InputError(
        f"the equation has more than one root, one near {x} = {float(near):.4g}, at {where}; "
        f"add bounds on {x} that leave one root"
    )
