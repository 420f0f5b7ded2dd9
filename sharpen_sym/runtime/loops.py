"""Loops around a formula. They run as plain Python, or compiled as a `machine_code.Native`.

In each, `check` gives 0.0 inside the domain, and elsewhere the number of a need that fails.
"""

from collections.abc import Callable, Sequence
from math import nan
from typing import Any

from sharpen_sym.runtime.primitives import where

NO_VALUE = 1_000_000  # in place of a need's number, for a point at which a formula has no value
_BLOCK = 1024

Formula = Callable[..., Any]

_SINGLE = """
def run({args}):
    if {missing} or check({point}):
        return nan
    value = first({point})
    return value if value == value or not TWO_PASSES else formula({point})
"""
# The second pass is only for blocks in which the first left a NaN.
_ELEMENTWISE = """
def run(size, out, {args}):
    broken = 0
    for start in range(0, size, BLOCK):
        block, gaps = range(start, min(start + BLOCK, size)), 0
        for i in block:
            value = where(({missing}) | (check({point}) != 0), nan, first({point}))
            out[i] = value
            gaps += value != value
        for i in block if gaps else range(0):
            missing = {missing}
            need = check({point})
            if TWO_PASSES:
                out[i] = where(missing | (out[i] == out[i]), out[i], formula({point}))
            need = where((need == 0) & (out[i] != out[i]), NO_VALUE, need)
            broken = max(broken, int(where(missing, 0.0, need)))
    return float(broken)
"""
_POINTWISE = """
def run(results, points, size, start, stop):
    for i in range(start, stop):
        missing = {missing}
        results[WIDTH * size + i] = need = 0.0 if missing else check({point})
        if missing or need:
            for k in range(WIDTH):
                results[k * size + i] = nan
        else:
            found = formula({point})
            for k in range(WIDTH):
                results[k * size + i] = found[k]
    return 0.0
"""


def elementwise(formula: Formula, check: Formula, shortcut: Formula | None, kinds: str) -> Formula:
    """`f(size, out, *args)`, which gives the largest `check` of any point without NaN.

    A point at which the formula gives NaN counts as `NO_VALUE`. If the `kinds` have no `out`, it
    is `f(*floats)`, which gives the value, or NaN where the check fails.
    """
    point = [f"x{k}" + "[i]" * (kind == "v") for k, kind in enumerate(kinds.lstrip("w"))]
    scope = {"formula": formula, "check": check, "first": shortcut or formula}
    template = _ELEMENTWISE if "w" in kinds else _SINGLE
    return _defined(template, point, **scope, TWO_PASSES=shortcut is not None)


def pointwise(formula: Formula, check: Formula, width: int) -> Formula:
    """Both tables have `size` columns. A result has `width` rows, and then one for its `check`."""
    point = [f"points[{k} * size + i]" for k in range(formula.__code__.co_argcount)]
    return _defined(_POINTWISE, point, formula=formula, check=check, WIDTH=width)


def _defined(template: str, point: Sequence[str], **scope: Any) -> Formula:
    text = template.format(
        args=", ".join(f"x{k}" for k in range(len(point))),
        point=", ".join(point),
        missing=" | ".join(f"({x} != {x})" for x in point) or "False",
    )
    scope |= {"__name__": __name__, "where": where, "nan": nan}
    exec(text, scope := scope | {"BLOCK": _BLOCK, "NO_VALUE": float(NO_VALUE)})
    run: Formula = scope["run"]
    return run
