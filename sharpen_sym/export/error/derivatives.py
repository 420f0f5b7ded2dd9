"""The derivatives of a formula, and their true values at a certificate's points."""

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
from sharpen_sym.export.error.truth import Probe, Reference, Truth
from sharpen_sym.export.ir import forms
from sharpen_sym.export.ir.graph import ONE, ZERO, Op, call
from sharpen_sym.export.ir.lowering import lower
from sharpen_sym.numerics.breakpoints import kinks
from sharpen_sym.numerics.values import NoValue
from sharpen_sym.runtime.special.exponentials import SMALLEST_NORMAL
from sharpen_sym.symbolic import written

BOUND = 2**22  # units: a relative error of 1e-9
AIM = BOUND / 64  # code is chosen with this margin, for the points that were not tried
_LARGEST = 2_000  # parts of a derivative
_MOST_POINTS, _ROUND_POINTS = 4_000, 300
_ROUND = (0.0, 0.5, 1.0, 2.0, 3.0, -0.5, -1.0, -2.0)
_STEPS = (sp.floor, sp.ceiling, sp.sign, sp.Heaviside)


class TrueDerivatives:
    """Those up to `order` by the arguments that are not integers.

    `formulas` and `probes` lack a derivative that has no formula, or no true value in reach.
    If the machine `flushes` subnormal numbers to 0, no unit is smaller than they are.
    """

    def __init__(
        self, formula: sp.Expr, space: Space, trial: Probe, order: int, flushes: bool
    ) -> None:
        self.space, self.order = space, order
        self.formulas: dict[Entry, sp.Expr] = {}
        self.probes: dict[Entry, Probe] = {}
        self._rows: dict[Entry, list[int]] = {}  # of `at`, for each point of a probe
        self._sides: dict[Entry, dict[int, list[Truth]]] = {}  # for its points at a kink
        self.at_kink = _at_kink(formula)
        at = _spread(trial) + Reference(formula, space).probe(_round_points(space))
        self.at = at[at.has_value]
        places = {tuple(point): row for row, point in enumerate(self.at.points.tolist())}
        for entry in self.entries:
            with suppress(InputError, NoValue):
                names = [space.names[i] for i in entry]
                derivative = reduce(differentiated, names, formula)
                forms.from_expression(derivative)  # refuses what has no code
                reference = Reference(derivative, space)
                probe = reference.probe(self.at.columns)
                probe = probe.without_subnormals() if flushes else probe
                if probe.has_value.any():
                    self.formulas[entry], self.probes[entry] = derivative, probe
                    self._rows[entry] = [places[tuple(x)] for x in probe.points.tolist()]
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

    def selected(self, entry: Entry, got: Floats) -> tuple[Probe, Floats]:
        """The truth by which to judge values at the points of `at`, and those that it judges.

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


def differentiated(expr: sp.Expr, name: str) -> sp.Expr:
    """Steps count as constant, and a case for single points is left to the limit there."""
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
        return constant(node) if isinstance(node, _STEPS) else node

    slope = written.real(written.transform(expr, smooth)).diff(sp.Symbol(name, real=True))
    # The square of a sign is 1 on both sides of a kink.
    slope = slope.xreplace({sign**2: 1 for sign in slope.atoms(sp.sign)})
    slope = written.substitute(slope, {x: sp.Symbol(x.name) for x in slope.atoms(sp.Symbol)})
    for step, symbol in reversed(steps.items()):
        slope = written.substitute(slope, {symbol: step})
    if slope.has(sp.Derivative, sp.meijerg) or forms.size(slope) > _LARGEST:
        raise InputError(f"there is no code for the derivative by {name}")
    return slope


def _at_kink(formula: sp.Expr) -> Op:
    """A test for a tie in `max`, the zero of `abs`, or the border of a case."""
    zeros = dict.fromkeys(zero for node in written.nodes(formula) for zero in kinks(node))
    tests = [call("equal", lower(forms.from_expression(zero)), ZERO) for zero in zeros]
    return reduce(or_, tests) if tests else ONE < ZERO


def _on_each_side(reference: Reference, probe: Probe, names: list[str]) -> Iterator[Truth]:
    """The truth just beside one point, along these arguments, as far as the domain allows."""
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


def _spread(trial: Probe) -> Probe:
    return trial[:: 1 + len(trial) // _MOST_POINTS]


def _round_points(space: Space) -> dict[str, Floats]:
    """Users start at such points, and there ties, zeros and edges meet."""
    rng = np.random.default_rng(3)
    drawn = space.draw(_ROUND_POINTS, rng, MODERATE)
    for name, column in drawn.items():
        moved = drawn | {name: rng.choice(_ROUND, len(column))}
        drawn[name] = np.where(space.contains(moved), moved[name], column)
    ties = {name: np.array(_ROUND) for name in space.names}
    return rows(both := joined(drawn, ties), space.contains(both))
