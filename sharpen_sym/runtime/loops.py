"""Build the loops around a formula, from templates of Python source.

They run as plain Python, or compiled by `native.compiled`. `check` gives 0.0 inside the domain, and
elsewhere the number of a need that fails. The *tiers* of a formula are tried from the cheapest up.
A *gap* is a point that is still NaN, and `x != x` is the test for NaN.
"""

from collections.abc import Callable, Sequence
from math import nan
from typing import Any, NamedTuple

from sharpen_sym.runtime.primitives import from_bits, room, to_bits, where

NO_VALUE = 1_000_000  # in place of a need's number, for a point at which a formula has no value
_BLOCK, _PAD = 2048, 32

Formula = Callable[..., Any]

# For floats alone. A stage tries one tier, if there is no value yet.
_SINGLE = """
def run({args}):
    if {missing} or check({point}):
        return nan
    value = nan
    {stages}
    return value
"""
_SINGLE_STAGE = """
    value = value if value == value else {tier}({point})
"""
# For vectors, block by block: the first tier, then the stages, then a check of the gaps left.
_ELEMENTWISE = """
def run(size, out, {args}):
    broken = 0
    {rooms}
    for start in range(0, size, BLOCK):
        block, gaps = range(start, min(start + BLOCK, size)), 0
        for i in block:
            out[i] = value = where(({missing}) | (check({point}) != 0), nan, {first}({point}))
            gaps += value != value
        {stages}
        for i in block if gaps else range(0):
            need = check({point})
            need = where((need == 0) & (out[i] != out[i]), NO_VALUE, need)
            broken = max(broken, int(where({missing}, 0.0, need)))
    return float(broken)
"""
# Each further tier fills the gaps. Unless they are most of the block, it gets only their points,
# gathered and padded to whole vectors.
_STAGE = """
        count, part = 0, block if gaps else range(0)
        {whole}
        if 0 < gaps < 3 * len(block) // 4 - PAD:
            for i in block:
                places[count] = from_bits(i)
                count += out[i] != out[i]
            part = range(-(-count // PAD) * PAD)
            for j in part:
                i = to_bits(places[min(j, count - 1)])
                some_out[j] = nan
                {gathering}
            {gathered}
        gaps = 0
        for i in part:
            value = where(({own_missing}) | (check({own_point}) != 0), nan, {tier}({own_point}))
            own_out[i] = value = where(own_out[i] == own_out[i], own_out[i], value)
            gaps += value != value
        for j in range(count):
            out[to_bits(places[j])] = own_out[j]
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


class Tiers(NamedTuple):
    """Functions of the same floats. The last two give NaN where a costlier one must take over."""

    formula: Formula
    check: Formula
    shortcut: Formula | None = None
    easy: Formula | None = None  # nearly free


def elementwise(tiers: Tiers, kinds: str) -> Formula:
    """Build `run(size, out, *args)`, which gives the largest `check` of any point without NaN.

    A point at which the formula gives NaN counts as `NO_VALUE`. If the `kinds` have no `out`, it is
    `run(*floats)`, which gives the value, or NaN where the check fails.
    """
    names = {f"x{k}": kind == "v" for k, kind in enumerate(kinds.lstrip("w"))}
    vectors = ["out", *(x for x, is_vector in names.items() if is_vector)]
    own = _point_fields([f"own_{x}[i]" if is_vector else x for x, is_vector in names.items()])
    fields = _point_fields([f"{x}[i]" if is_vector else x for x, is_vector in names.items()]) | {
        "args": ", ".join(names),
        "own_point": own["point"],
        "own_missing": own["missing"],
        "whole": "; ".join(f"own_{x} = {x}" for x in vectors),
        "gathering": "; ".join(f"some_{x}[j] = {x}[i]" for x in vectors[1:]),
        "gathered": "; ".join(f"own_{x} = some_{x}" for x in vectors),
    }
    order = [tier for tier in ("easy", "shortcut", "formula") if getattr(tiers, tier)]
    if "w" in kinds:
        template, stage, later = _ELEMENTWISE, _STAGE, order[1:]
    else:
        template, stage, later = _SINGLE, _SINGLE_STAGE, order
    rooms = ["places", *(f"some_{x}" for x in vectors)] if later else []
    text = template.format(
        first=order[0],
        rooms="; ".join(f"{x} = room(BLOCK)" for x in rooms),
        stages="".join(stage.format(tier=tier, **fields) for tier in later),
        **fields,
    )
    return _define(text, **tiers._asdict())


def pointwise(formula: Formula, check: Formula, width: int) -> Formula:
    """Build `run(results, points, size, start, stop)`, for a formula with `width` results.

    Both tables have `size` columns. `results` has `width` rows, and then one for the `check`.
    """
    fields = _point_fields([f"points[{k} * size + i]" for k in range(formula.__code__.co_argcount)])
    return _define(_POINTWISE.format(**fields), formula=formula, check=check, WIDTH=width)


def _point_fields(point: Sequence[str]) -> dict[str, str]:
    """The template's fields for a point: its arguments, and the test that one is NaN."""
    missing = " | ".join(f"({x} != {x})" for x in point) or "False"
    return {"point": ", ".join(point), "missing": missing}


def _define(text: str, **scope: Any) -> Formula:
    """Run the source, and return the function `run` that it defines."""
    scope |= {
        "__name__": __name__,
        "nan": nan,
        "NO_VALUE": float(NO_VALUE),
        "BLOCK": _BLOCK,
        "PAD": _PAD,
    }
    scope |= {f.__name__: f for f in (from_bits, room, to_bits, where)}
    exec(text, scope)
    run: Formula = scope["run"]
    return run
