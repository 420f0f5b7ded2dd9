"""Roots that no grid shows: two lie close together wherever a turning point passes through zero."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NoReturn

import numpy as np
from flint import arb, ctx, fmpq

from sharpen_sym.export.accuracy.floats import size_of
from sharpen_sym.export.accuracy.space import ANYWHERE, LIKELY, Space
from sharpen_sym.model.errors import InputError
from sharpen_sym.model.expressions import written
from sharpen_sym.model.expressions.root import Root
from sharpen_sym.precise.calculus.sign_changes import sign_changes, slope_of
from sharpen_sym.precise.curves import function_of
from sharpen_sym.precise.values import NoValue, Point, ball

_POINTS, _SEARCHES, _SECONDS = 100, 24, 0.02
Case = Mapping[str, float]


def require_no_fold(root: Root, space: Space) -> None:
    """Refuses an equation that has several roots at a drawn point, or between two such points."""
    (x,) = root.variables
    slope = slope_of(root.function, x)
    searched = root if slope is None else Root(slope, *root.limits)
    names = sorted(written.names(searched))
    found: dict[tuple[float, ...], list[arb]] = {}
    first_signs: dict[int, tuple[Case, list[bool]]] = {}  # by the number of turning points
    for case in _cases(space):
        point = Point({name: fmpq(*value.as_integer_ratio()) for name, value in case.items()})
        if (key := tuple(case[name] for name in names)) not in found:
            if len(found) == _SEARCHES:
                continue
            found[key] = sign_changes(searched, point, _SECONDS if names else 5 * _SECONDS).places
            if slope is None or found[key]:
                roots = sign_changes(root, point, _SECONDS).places
                if len(roots) > 1:
                    _refuse(root, roots[1], _words(case))
        if slope is None or (signs := _are_positive(root, found[key], point)) is None:
            continue
        other, expected = first_signs.setdefault(len(signs), (case, signs))
        for place, own, theirs in zip(found[key], signs, expected, strict=True):
            if own != theirs:
                _refuse(root, place, f"arguments between {_words(other)} and {_words(case)}")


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
    """For the function at each place; None if a sign is not certain."""
    with ctx.workprec(128), suppress(NoValue):
        function = function_of(root.function, root.variables[0].name, point)
        values = [ball(function(place)) for place in places]
        if not any(value.contains(0) for value in values):
            return [bool(value > 0) for value in values]
    return None


def _words(case: Case) -> str:
    return ", ".join(f"{name} = {value:.6g}" for name, value in case.items()) or "all arguments"


def _refuse(root: Root, near: arb, where: str) -> NoReturn:
    (x,) = root.variables
    raise InputError(
        f"the equation has more than one root, one near {x} = {float(near):.4g}, at {where}; "
        f"add bounds on {x} that leave one root"
    )
