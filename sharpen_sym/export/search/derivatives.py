"""Find a program for a derivative that is accurate wherever it does not give NaN."""

import math
from contextlib import suppress

import numpy as np
import sympy as sp

from sharpen_sym.export.accuracy import hunt
from sharpen_sym.export.accuracy.derivatives import AIM, TrueDerivatives
from sharpen_sym.export.accuracy.space import Space
from sharpen_sym.export.accuracy.truth import Probe, Reference
from sharpen_sym.export.languages import xla
from sharpen_sym.export.languages.dialects import JAX, Language
from sharpen_sym.export.languages.differentiable import Entry
from sharpen_sym.export.languages.statements import statements
from sharpen_sym.export.program import forms
from sharpen_sym.export.program.graph import Op, walk, where
from sharpen_sym.export.program.lowering import lower
from sharpen_sym.export.search.pruning import pruned
from sharpen_sym.export.search.synthesis import synthesise
from sharpen_sym.model.errors import InputError, Refused
from sharpen_sym.precise.values import NoValue

_BUDGETS = (150, 100, 50)  # forms for each round
_LONGEST = 400  # steps: XLA can take many minutes to compile more
_POWERS = (100, 50, 20, 10, 5, 3)  # of ten: ever narrower ranges for the sizes of the arguments


def fitted(truth: TrueDerivatives, entry: Entry, language: Language) -> Op | None:
    """On the widest range of arguments where it is accurate. None if there is no such range."""
    derivative, space = truth.formulas[entry], truth.space
    try:
        found = synthesise(derivative, [*space.names], space.domain, AIM, lambda _: None, _BUDGETS)
        statements([found.program], {x: x for x in space.names}, language)  # it may lack a function
    except (InputError, Refused, NoValue):
        return None
    if language is JAX and len([*walk(found.program)]) > _LONGEST:
        return None

    def misses(program: Op, hunted: Probe) -> Probe:
        """The points with a wrong number. A hunt knows nothing of the two sides of a kink."""
        hunted = hunted[~hunted.values(truth.at_kink)]
        if language.flushes:
            program, hunted = xla.flushed(program), hunted.without_subnormals()
        probe, got = truth.selected(entry, truth.at.values(program))
        probe, got = probe + hunted, np.concatenate([got, hunted.values(program)])
        return probe[~np.isnan(got) & (probe.errors_of(got) > AIM)]

    program = _only_in(found.space, space, found.program)
    missed = misses(program, found.trial)
    if len(missed) and missed.values(truth.at_kink).any():
        program = where(truth.at_kink, math.nan, program)
        missed = misses(program, found.trial)
    if not len(missed):
        return program
    plain = lower(forms.from_expression(derivative))
    for power in _POWERS:
        narrow = _narrowed(found.space, power)
        if not narrow.contains(missed.columns).any():
            guarded = pruned(_only_in(narrow, found.space, program), space)
            reference, rng = Reference(derivative, narrow), np.random.default_rng(0)
            with suppress(InputError):  # the domain may have no such arguments
                fresh = hunt.hunted(found.program, None, plain, reference, AIM, rng)
                if not len(misses(guarded, fresh)):
                    return guarded
    return None


def _only_in(narrow: Space, space: Space, program: Op) -> Op:
    """With NaN in the rest of `space`."""
    for text, need in narrow.needs.items():
        if text not in space.needs:
            program = where(need, program, math.nan)
    return program


def _narrowed(space: Space, power: int) -> Space:
    """Each argument is 0, or within so many powers of ten of 1 in size."""
    conditions = []
    for x in map(sp.Symbol, space.names):
        large, small = abs(x) < sp.Integer(10) ** power, abs(x) > sp.Integer(10) ** -power
        conditions.append(sp.And(large, sp.Or(small, sp.Eq(x, 0))))
    gaps = [edge for edge in space.edges if not edge.side]
    return Space(space.names, space.domain.given(*conditions), gaps)
