"""Make the derivatives of exported source right: by their own programs, or by autodiff.

The derivative's formula goes through the same search as any other. Where the result is still wrong,
at kinks or at extreme arguments, it is made to give NaN.
"""

import math
from collections import defaultdict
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
from sharpen_sym.export.error.floats import Values
from sharpen_sym.export.error.space import Space
from sharpen_sym.export.error.truth import Reference, TruePoints
from sharpen_sym.export.ir import forms
from sharpen_sym.export.ir.graph import CONDITIONS, ONE, ZERO, Op, call, walk, where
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

    def misses(program: Op, hunted: TruePoints) -> TruePoints:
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


def avoiding(program: Op, missed: TruePoints, space: Space) -> Op:
    """Make the program give NaN at arguments as extreme as the points', if all are extreme."""
    narrow = _excluding(missed, space)
    return program if narrow is None else _restrict(narrow, space, program)


def _restrict(narrow: Space, space: Space, program: Op) -> Op:
    """Make the program give NaN in the part of `space` that is outside `narrow`."""
    for text, need in narrow.needs.items():
        if text not in space.needs:
            program = where(need, program, math.nan)
    return program


def _excluding(missed: TruePoints, space: Space) -> Space | None:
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
    # Keep the edges inside the domain (side 0). The new space finds its own ends.
    gaps = [edge for edge in space.edges if not edge.side]
    return Space(space.names, space.domain.given(*conditions), gaps)


def _condition(limit: Limit, power: int) -> sp.Basic:
    x, size = sp.Symbol(limit.name), sp.Integer(10) ** power
    return abs(x) < size if limit.from_above else sp.Or(abs(x) > 1 / size, sp.Eq(x, 0))


# Rewrite a program so that automatic differentiation is right at its kinks.
#
# A kink is a point where a step such as abs or max switches from one case to the other. In max(x,
# 0) + log1p(exp(-abs(x))) two kinks cancel, but only if both take the same side at x = 0. So steps
# that switch at the same place are rewritten as choices that share one test.

_KINKED = {"abs", "erfcx_abs", "maximum", "minimum", "fmax", "fmin"}


def one_sided(program: Op, values: Values, *, keep_sign: bool = False) -> Op:
    """Make all kinks that lie at one place take the same side there.

    `values` are at points on both sides. Unless `keep_sign`, `sign` counts as a kink too: the sign
    of 0 is taken to be multiplied by 0.
    """
    kinked = _KINKED if keep_sign else _KINKED | {"sign"}
    tests = _shared_tests(program, values, kinked)
    new: dict[Op, Op] = {}
    for op in walk(program):
        new[op] = op
        if op.name not in CONDITIONS:
            new[op] = Op(op.name, tuple(new[arg] for arg in op.args), op.data)
        if op in tests and op.name in kinked:
            new[op] = _as_choice(new[op], *tests[op])
    return new[program]


def _compared(step: Op) -> tuple[Op, Op]:
    """Return the two values whose order decides the step's case."""
    first, second = (*step.args, ZERO)[:2]
    return first, second


def _shared_tests(program: Op, values: Values, kinked: set[str]) -> dict[Op, tuple[Op, bool]]:
    """Give one test to the steps that switch at the same place.

    With each step's test comes whether it holds where the step's first operand is the less.
    """
    # Steps switch at the same place if they split the points alike. Each is stored with the
    # operand that is the less on the side of the first point.
    places: dict[bytes, list[tuple[Op, Op]]] = defaultdict(list)
    for op in _steps_with_gradient(program):
        step, switching = op, kinked
        if op.name == "where":
            step, _, _ = op.args
            switching = {"less", "at_most"}
        if step.name in switching:
            a, b = _compared(step)
            below, above = values(a < b), values(b < a)
            if below.any() and above.any():
                low, high = (a, b) if below.argmax() < above.argmax() else (b, a)
                places[values(low < high).tobytes()].append((step, low))

    tests = {}
    for steps in places.values():
        if len(steps) > 1:
            # The test of an existing choice leads, if there is one.
            leader, leader_low = min(steps, key=lambda entry: entry[0].name not in CONDITIONS)
            first, second = _compared(leader)
            test = leader if leader.name in CONDITIONS else first < second
            for step, low in steps:
                own_first, _ = _compared(step)
                tests[step] = test, (low is own_first) == (leader_low is first)
    return tests


def _as_choice(step: Op, test: Op, first_is_less: bool) -> Op:
    """Write a kinked step as a `where`. If `first_is_less`, that is so where the test holds."""
    a, b = _compared(step)
    match step.name:
        case "sign":
            if_less, if_more = -ONE, ONE
        case "maximum" | "fmax":
            if_less, if_more = b, a
        case "minimum" | "fmin":
            if_less, if_more = a, b
        case _:
            if_less, if_more = -a, a
    chosen = where(test, if_less, if_more) if first_is_less else where(test, if_more, if_less)
    return call(step.name, chosen) if step.name == "erfcx_abs" else chosen


def _steps_with_gradient(program: Op) -> list[Op]:
    """List the steps through which a gradient passes."""
    flat = {op for op in walk(program) if op.name in CONDITIONS | {"exponent", "octaves"}}
    return list(walk(program, known=flat))
