"""Loops around a formula. They run as plain Python, or compiled by `native.compiled`.

In each, `check` gives 0.0 inside the domain, and elsewhere the number of a need that fails.
"""

from collections.abc import Callable, Sequence
from math import nan
from typing import Any, NamedTuple

from sharpen_sym.runtime.primitives import from_bits, room, to_bits, where

NO_VALUE = 1_000_000  # in place of a need's number, for a point at which a formula has no value
_BLOCK, _PAD = 2048, 32

Formula = Callable[..., Any]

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
    """`f(size, out, *args)`, which gives the largest `check` of any point without NaN.

    A point at which the formula gives NaN counts as `NO_VALUE`. If the `kinds` have no `out`, it
    is `f(*floats)`, which gives the value, or NaN where the check fails.
    """
    names = {f"x{k}": kind == "v" for k, kind in enumerate(kinds.lstrip("w"))}
    vectors = ["out", *(x for x, is_vector in names.items() if is_vector)]
    own = _words([f"own_{x}[i]" if is_vector else x for x, is_vector in names.items()])
    words = _words([x + "[i]" * is_vector for x, is_vector in names.items()]) | {
        "args": ", ".join(names),
        "own_point": own["point"],
        "own_missing": own["missing"],
        "whole": "; ".join(f"own_{x} = {x}" for x in vectors),
        "gathering": "; ".join(f"some_{x}[j] = {x}[i]" for x in vectors[1:]),
        "gathered": "; ".join(f"own_{x} = some_{x}" for x in vectors),
    }
    order = [tier for tier in ("easy", "shortcut", "formula") if getattr(tiers, tier)]
    template, stage = (_ELEMENTWISE, _STAGE) if "w" in kinds else (_SINGLE, _SINGLE_STAGE)
    first, later = order[0], order[1:] if "w" in kinds else order
    rooms = ["places", *(f"some_{x}" for x in vectors)] if later else []
    text = template.format(
        first=first,
        rooms="; ".join(f"{x} = room(BLOCK)" for x in rooms),
        stages="".join(stage.format(tier=tier, **words) for tier in later),
        **words,
    )
    return _defined(text, **tiers._asdict())


def pointwise(formula: Formula, check: Formula, width: int) -> Formula:
    """Both tables have `size` columns. A result has `width` rows, and then one for its `check`."""
    words = _words([f"points[{k} * size + i]" for k in range(formula.__code__.co_argcount)])
    return _defined(_POINTWISE.format(**words), formula=formula, check=check, WIDTH=width)


def _words(point: Sequence[str]) -> dict[str, str]:
    missing = " | ".join(f"({x} != {x})" for x in point) or "False"
    return {"point": ", ".join(point), "missing": missing}


def _defined(text: str, **scope: Any) -> Formula:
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
