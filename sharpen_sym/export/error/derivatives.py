"""Differentiate a formula, and find the true values of its derivatives at a certificate's points.

An `Entry` names a derivative by the indices of its arguments: (0, 1) is the mixed second one.
A kink is a point at which the derivative jumps, as that of abs(x) does at 0.

`TruePoints` are points with the true value and the unit of error (about an ulp) at each. The
*trial* is those of the formula, and a *probe* those of one derivative. A row of their `truth` is
(high, low, unit), where high + low is the true value. `TrueDerivatives` builds the probes, and its
`selected` lines up computed derivatives with them.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import reduce
from itertools import combinations_with_replacement
from operator import or_

import numpy as np
import sympy as sp

from sharpen_sym.errors import InputError
from sharpen_sym.export.backends.functions import Entry
from sharpen_sym.export.error.floats import Floats, joined, rows
from sharpen_sym.export.error.space import MODERATE, Space
from sharpen_sym.export.error.truth import Reference, TruePoints, Truth
from sharpen_sym.export.ir import forms
from sharpen_sym.export.ir.graph import ONE, ZERO, Op, call
from sharpen_sym.export.ir.lowering import lower
from sharpen_sym.numerics.breakpoints import kinks
from sharpen_sym.numerics.values import NoValue
from sharpen_sym.runtime.special.elementary import SMALLEST_NORMAL
from sharpen_sym.symbolic import written

BOUND = 2**22  # units: a relative error of 1e-9
AIM = BOUND / 64  # code is chosen with this margin, for the points that were not tried
_MAX_SIZE = 2_000  # of a derivative, in nodes
_MAX_POINTS, _ROUND_POINTS = 4_000, 300
_ROUND_NUMBERS = (0.0, 0.5, 1.0, 2.0, 3.0, -0.5, -1.0, -2.0)
_STEP_FUNCTIONS = (sp.floor, sp.ceiling, sp.sign, sp.Heaviside)


class TrueDerivatives:
    """The derivatives up to `order` by the arguments that are not integers, at the points `at`.

    `formulas` and `probes` lack a derivative that has no formula, or no true value in reach. If
    the machine `flushes` subnormal numbers to 0, no unit is smaller than they are.
    """

    def __init__(
        self, formula: sp.Expr, space: Space, trial: TruePoints, order: int, flushes: bool
    ) -> None:
        self.space, self.order = space, order
        self.formulas: dict[Entry, sp.Expr] = {}
        self.probes: dict[Entry, TruePoints] = {}
        # For each point of a probe: its row in `at`, and at a kink the truth on each side.
        self._rows: dict[Entry, list[int]] = {}
        self._sides: dict[Entry, dict[int, list[Truth]]] = {}
        self.at_kink = _at_kink(formula)
        at = _subsample(trial) + Reference(formula, space).probe(_round_points(space))
        self.at = at[at.has_value]
        row_of = {tuple(point): row for row, point in enumerate(self.at.points.tolist())}
        for entry in self.entries:
            with suppress(InputError, NoValue):
                names = [space.names[i] for i in entry]
                derivative = reduce(differentiate, names, formula)
                forms.from_expression(derivative)  # refuses what has no code
                reference = Reference(derivative, space)
                probe = reference.probe(self.at.columns)
                probe = probe.without_subnormals() if flushes else probe
                if probe.has_value.any():
                    self.formulas[entry], self.probes[entry] = derivative, probe
                    self._rows[entry] = [row_of[tuple(x)] for x in probe.points.tolist()]
                    self._sides[entry] = {
                        row: list(_on_each_side(reference, probe[[row]], names))
                        for row in np.flatnonzero(probe.values(self.at_kink)).tolist()
                    }

    @property
    def entries(self) -> list[Entry]:
        names, integers = self.space.names, self.space.domain.integers
        real = [i for i, name in enumerate(names) if name not in integers]
        orders = range(1, self.order + 1)
        return [entry for k in orders for entry in combinations_with_replacement(real, k)]

    def selected(self, entry: Entry, got: Floats) -> tuple[TruePoints, Floats]:
        """Pair computed values at the points of `at` with their truth, where that is known.

        At a kink, any value between those on its two sides is right.
        """
        entry = tuple(sorted(entry))
        probe, got = self.probes[entry], got[self._rows[entry]]
        truth = probe.truth.copy()
        for row, sides in self._sides[entry].items():
            if sides:
                values, _, units = np.transpose(sides)
                nearest = np.fmin(np.fmax(got[row], values.min()), values.max())
                truth[row] = nearest, 0, max(units.max(), SMALLEST_NORMAL)
        return replace(probe, truth=truth), got


def differentiate(expr: sp.Expr, name: str) -> sp.Expr:
    """Return the derivative by one argument. Raises `InputError` if there is no code for it.

    Step functions count as constant, and a case for single points is left to the limit there.
    """
    steps: dict[sp.Basic, sp.Symbol] = {}

    def constant(step: sp.Basic) -> sp.Symbol:
        return steps.setdefault(step, sp.Symbol(f"step {len(steps)}"))

    def smooth(node: sp.Basic) -> sp.Basic:
        if isinstance(node, sp.Eq) and name in written.names(node):
            return sp.false
        if isinstance(node, sp.Ne) and name in written.names(node):
            return sp.true
        if isinstance(node, sp.Mod | sp.frac):
            top, bottom = (*node.args, sp.S.One)[:2]
            return top - bottom * constant(written.build(sp.floor, [top / bottom]))
        return constant(node) if isinstance(node, _STEP_FUNCTIONS) else node

    derivative = written.real(written.transform(expr, smooth)).diff(sp.Symbol(name, real=True))
    # The square of a sign is 1 on both sides of a kink.
    derivative = derivative.xreplace({sign**2: 1 for sign in derivative.atoms(sp.sign)})
    derivative = written.substitute(
        derivative, {x: sp.Symbol(x.name) for x in derivative.atoms(sp.Symbol)}
    )
    for step, symbol in reversed(steps.items()):
        derivative = written.substitute(derivative, {symbol: step})
    if derivative.has(sp.Derivative, sp.meijerg) or forms.size(derivative) > _MAX_SIZE:
        raise InputError(f"there is no code for the derivative by {name}")
    return derivative


def _at_kink(formula: sp.Expr) -> Op:
    """Return a test for a tie in `max`, the zero of `abs`, or the border of a case."""
    zeros = dict.fromkeys(zero for node in written.nodes(formula) for zero in kinks(node))
    tests = [call("equal", lower(forms.from_expression(zero)), ZERO) for zero in zeros]
    return reduce(or_, tests) if tests else ONE < ZERO


def _on_each_side(reference: Reference, probe: TruePoints, names: list[str]) -> Iterator[Truth]:
    """Yield the truth just beside one point, along these arguments, where the domain allows."""
    point = {name: float(column[0]) for name, column in probe.columns.items()}
    for side in (1, -1):
        # Unequal steps, or a tie would stay one.
        steps = {name: side * (1 + 2 * k) for k, name in enumerate(dict.fromkeys(names))}
        moved = {
            name: x + steps.get(name, 0) * np.spacing(abs(x)) for name, x in probe.columns.items()
        }
        if reference.space.contains(moved).all():
            with suppress(NoValue):
                yield reference.beside(point, steps)


def _subsample(trial: TruePoints) -> TruePoints:
    return trial[:: 1 + len(trial) // _MAX_POINTS]


def _round_points(space: Space) -> dict[str, Floats]:
    """Draw points at round numbers. Users start there, and there ties, zeros and edges meet."""
    rng = np.random.default_rng(3)
    drawn = space.draw(_ROUND_POINTS, rng, MODERATE)
    for name, column in drawn.items():
        moved = drawn | {name: rng.choice(_ROUND_NUMBERS, len(column))}
        drawn[name] = np.where(space.contains(moved), moved[name], column)
    ties = {name: np.array(_ROUND_NUMBERS) for name in space.names}
    both = joined(drawn, ties)
    return rows(both, space.contains(both))
