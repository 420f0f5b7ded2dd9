"""Find a program for a derivative that is accurate wherever it does not give NaN.

The derivative's formula goes through the same search as any other. Where the result is still wrong,
at kinks or at extreme arguments, it is made to give NaN.
"""

import math
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import sympy as sp

from sharpen_sym.errors import InputError, Refused
from sharpen_sym.export.backends.functions import Entry
from sharpen_sym.export.backends.jax import flushed
from sharpen_sym.export.backends.language import Lacking, Language
from sharpen_sym.export.backends.statements import statements
from sharpen_sym.export.error import worst_point
from sharpen_sym.export.error.derivatives import AIM, BOUND, TrueDerivatives
from sharpen_sym.export.error.space import Space
from sharpen_sym.export.error.truth import Probe, Reference
from sharpen_sym.export.ir import forms
from sharpen_sym.export.ir.graph import Op, walk, where
from sharpen_sym.export.ir.lowering import lower
from sharpen_sym.export.rewrite.synthesis import Synthesis, synthesise
from sharpen_sym.numerics.values import NoValue

_BUDGETS = (150, 100, 50)  # forms for each round
_POWERS = (100, 50, 20, 10, 7, 5, 4, 3, 2)  # of ten: ever closer limits to an argument's size
_MAX_TRIES = 5
_TOLERANCE = BOUND / 4  # at the worst point found


class Limit(NamedTuple):
    """An upper or lower limit to the size of an argument."""

    name: str
    from_above: bool


def fitted(truth: TrueDerivatives, entry: Entry, language: Language) -> Op | None:
    """Return a program for one derivative, on the widest range where it is accurate, or None."""
    derivative, space = truth.formulas[entry], truth.space
    try:
        found = synthesise(derivative, [*space.names], space.domain, AIM, lambda _: None, _BUDGETS)
    except (InputError, Refused, NoValue):
        return None
    plain = lower(forms.from_expression(derivative, space.symbols, decide=space.decides))
    for program in (found.program, plain):
        if _is_printable(program, len(entry), space, language):
            guarded = _nan_where_wrong(
                replace(found, program=program), plain, truth, entry, language
            )
            if guarded is not None:
                return guarded
    return None


def _is_printable(program: Op, order: int, space: Space, language: Language) -> bool:
    try:
        statements([program], {name: name for name in space.names}, language)
    except Lacking:
        return False
    return len([*walk(program)]) <= language.longest_derivative.get(order, math.inf)


def _nan_where_wrong(
    found: Synthesis, plain: Op, truth: TrueDerivatives, entry: Entry, language: Language
) -> Op | None:
    """Add NaN at kinks or extreme arguments if it fails there. None if that is not enough."""
    derivative, space = truth.formulas[entry], truth.space

    def misses(program: Op, hunted: Probe) -> Probe:
        """Return the points with a wrong number. `hunted` has no truth for a kink's two sides."""
        hunted = hunted[~hunted.values(truth.at_kink)]
        if language.flushes:
            program, hunted = flushed(program), hunted.without_subnormals()
        probe, got = truth.selected(entry, truth.at.values(program))
        probe, got = probe + hunted, np.concatenate([got, hunted.values(program)])
        return probe[~np.isnan(got) & (probe.errors_of(got) > _TOLERANCE)]

    program = _restrict(found.space, space, found.program)
    missed = misses(program, found.trial)
    if missed.values(truth.at_kink).any():
        program = where(truth.at_kink, math.nan, program)
        missed = misses(program, found.trial)
    if not len(missed):
        return program
    rng = np.random.default_rng(0)
    for _ in range(_MAX_TRIES):
        if (narrow := _excluding(missed, space)) is None:
            break
        guarded = _restrict(narrow, space, program)
        with suppress(InputError):  # the domain may have no such arguments
            fresh = worst_point.hunted(
                found.program, None, plain, Reference(derivative, narrow), AIM, rng
            )
            more = misses(guarded, fresh)
            if not len(more):
                return guarded
            missed += more
    return None


def avoiding(program: Op, missed: Probe, space: Space) -> Op:
    """Make the program give NaN at arguments as extreme as the points', if all are extreme."""
    narrow = _excluding(missed, space)
    return program if narrow is None else _restrict(narrow, space, program)


def _restrict(narrow: Space, space: Space, program: Op) -> Op:
    """Make the program give NaN in the part of `space` that is outside `narrow`."""
    for text, need in narrow.needs.items():
        if text not in space.needs:
            program = where(need, program, math.nan)
    return program


def _excluding(missed: Probe, space: Space) -> Space | None:
    """Narrow the space by as few and as wide limits as keep the points out. None if none do."""

    def keeps_out(powers: dict[Limit, int]) -> bool:
        inside = np.full(len(missed), True)
        for limit, power in powers.items():
            inside &= missed.values(lower(forms.from_expression(_condition(limit, power))))
        return not inside.any()

    # Tiny arguments are the more common, so their limits are the first to go.
    powers = {Limit(name, above): _POWERS[-1] for above in (False, True) for name in space.names}
    if not keeps_out(powers):
        return None
    for limit in list(powers):
        others = {key: power for key, power in powers.items() if key != limit}
        if keeps_out(others):
            powers = others
    for limit in powers:
        powers[limit] = next(power for power in _POWERS if keeps_out(powers | {limit: power}))
    conditions = [_condition(limit, power) for limit, power in powers.items()]
    gaps = [edge for edge in space.edges if not edge.side]
    return Space(space.names, space.domain.given(*conditions), gaps)


def _condition(limit: Limit, power: int) -> sp.Basic:
    x, size = sp.Symbol(limit.name), sp.Integer(10) ** power
    return abs(x) < size if limit.from_above else sp.Or(abs(x) > 1 / size, sp.Eq(x, 0))
