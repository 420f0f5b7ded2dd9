"""Search for a program that is accurate at likely points, and whose error bound says so.

`Survey` samples an expression to learn its domain and signs. `Fitter` then runs the search of
`rewrite.best_first`, with a candidate scored by its running error bound as well as its error.

A *form* is a SymPy expression that can be rewritten, and a *program* is a graph of float
operations. `doubt_of` builds the program for a running error bound, in units of `EPSILON`.
"""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import sympy as sp

from sharpen_sym.export.error import borders
from sharpen_sym.export.error.floats import Columns, joined, rows, size_of
from sharpen_sym.export.error.singularities import where_defined
from sharpen_sym.export.error.space import LIKELY, Space, space_of
from sharpen_sym.export.error.truth import Reference, TruePoints
from sharpen_sym.export.ir import forms
from sharpen_sym.export.ir.graph import NEAR, Op, price, walk, where
from sharpen_sym.export.ir.lowering import lower
from sharpen_sym.export.ir.wide import Widener
from sharpen_sym.export.models import smooth
from sharpen_sym.export.models.running_bound import FLOOR, doubt_of
from sharpen_sym.export.models.stages import dependent_ops
from sharpen_sym.export.rewrite.best_first import Pool, Search
from sharpen_sym.export.rewrite.regimes import Measured, pruned
from sharpen_sym.export.rewrite.rewriting import Rewriter
from sharpen_sym.runtime.methods import EPSILON
from sharpen_sym.symbolic import written
from sharpen_sym.symbolic.domain import Domain

_DRAWN, _ON_BORDERS, _SURVEYED = 170, 70, 90  # numbers of points
# Loops have quicker forms of these, and a reader would rather see lgamma than Stirling's error.
_PRICES = {"lgamma": 100, "digamma": 100, "stirling_error": 150} | dict.fromkeys(NEAR, 30)
_LOOP_TIME = 60  # of reading the data and adding up
# A quick program may fail at 1% more of the points, if it saves 8% of the time.
_FAILURE_WEIGHT = 8
_GOOD_ENOUGH = 256  # units
# A model runs in a loop over data, so time counts for more than in other exports.
_TIME_WEIGHT = 30


class Survey:
    """Where an expression has a value, and what signs its parts have there, found by sampling.

    `plain` is the expression as a form, and `form` is the same with its logarithms expanded.
    """

    def __init__(self, expr: sp.Expr, domain: Domain) -> None:
        space = space_of(written.names(expr), domain)
        reference, probe = where_defined(expr, space, _SURVEYED, np.random.default_rng(0))
        self.space, self._values = reference.space, probe[probe.has_value].values
        self._needs = [c for c in self.space.domain.conditions if c not in space.domain.conditions]
        self._signs = Rewriter(self._values, Widener(self._values), approximate=False)
        self.plain = self.form_of(expr)
        self.form = smooth.expand_logs(self.plain, self.sign)

    def form_of(self, expr: sp.Expr) -> sp.Expr:
        return forms.from_expression(expr, self.space.symbols, decide=self.space.decides)

    def sign(self, form: sp.Expr) -> int:
        """1 if the form is negative at no sampled point, -1 if it is positive at none, else 0."""
        return self._signs.sign(smooth.to_computable(form))

    def guard(self, program: Op, checked: Domain) -> Op:
        """The program, but NaN where the expression has no value and `checked` does not say so."""
        for need in self._needs:
            if need not in checked.conditions:
                program = where(lower(forms.from_expression(need)), program, math.nan)
        return program

    def with_cases(self, elements: Collection[str]) -> sp.Expr:
        """The form with cases for data of two values, and for ends such as 0 log 0."""
        form, space = self.form, self.space
        for edge in space.edges:
            if not (edge.place.is_Rational and edge.name in elements):
                continue
            x = space.symbols.get(edge.name, sp.Symbol(edge.name))
            low, high = space.span(edge.name)
            test = forms.apply("equal", x, edge.place)
            here = forms.substitute(form, {x: edge.place})
            got = self._values(lower(smooth.to_computable(form)))[self._values(edge.test)]
            if here.has(sp.nan, sp.zoo, sp.I):
                continue
            if edge.name in space.domain.integers and high - low == 1 and float(edge.place) == low:
                cases = (here, forms.substitute(form, {x: edge.place + 1}))
                form = forms.apply(
                    "where", test, *(smooth.expand_logs(x, self.sign) for x in cases)
                )
            elif got.size and np.isnan(got).all():
                form = forms.apply("where", test, here, form)
        return form


@dataclass
class Fitter:
    """Finds the programs for several related forms, one after another.

    A program is not charged for what earlier ones computed, nor for what is not `varying`.
    """

    space: Space
    varying: Collection[str]
    budget: float  # how many forms a search may try
    quicker: dict[Op, Op] = field(default_factory=dict)  # for a program, one that fails more often
    best_form: sp.Expr | None = None  # of the last search
    _shared: set[Op] = field(default_factory=set)

    def fit(self, starts: Sequence[sp.Expr], least_unit: float = FLOOR * EPSILON) -> Op:
        """The best program for the `starts`, which are equal smooth forms.

        An error is judged against a unit of at least `least_unit`.
        """
        starts = list(dict.fromkeys(map(smooth.to_computable, starts)))
        if not (starts[0].free_symbols and starts[0].args):
            return lower(starts[0])
        probe = self._test_points(starts[0], least_unit)
        pool = _ErrorBoundPool(probe, self.varying, self._shared)
        if len(probe) <= 10:
            return lower(starts[0])
        search = Search(starts, pool, self.budget)
        found = search.run()
        self.best_form = search.plainest(1)[0]
        self._shared.update(walk(found))
        self.quicker[pruned(found, self.space)] = pruned(self._quickest(pool, found), self.space)
        return pruned(found, self.space)

    def _quickest(self, pool: "_ErrorBoundPool", thorough: Op) -> Op:
        """The best program when time counts for much more."""
        known = set(walk(*self.quicker.values()))

        def cost(measured: Measured) -> float:
            time = _time(measured.program, self.varying, known)
            return (time + _LOOP_TIME) * (1 + _FAILURE_WEIGHT * float(measured.losses.mean()))

        return min([pool.add(thorough)[0], *pool.ranked()], key=cost).program

    def _test_points(self, form: sp.Expr, least_unit: float) -> TruePoints:
        reference = Reference(forms.meaning(form), self.space)
        probe = reference.probe(likely_points(self.space, lower(form)))
        probe = probe[np.isfinite(probe.truth[:, 0])]
        return replace(probe, truth=np.maximum(probe.truth, [-math.inf, -math.inf, least_unit]))


def likely_points(space: Space, program: Op) -> Columns:
    """Random points of likely size. Some lie near peaks and zeros, as data do."""
    rng = np.random.default_rng(2018)
    drawn = space.draw(5 * _DRAWN, rng, LIKELY)
    drawn = drawn if size_of(drawn) else space.draw(5 * _DRAWN, rng)
    near = space.inside(borders.around(borders.find(program, program, space, drawn, rng), 1, rng))
    return joined(
        rows(drawn, slice(_DRAWN)), rows(near, rng.permutation(size_of(near))[:_ON_BORDERS])
    )


class _ErrorBoundPool(Pool):
    """Candidates that are identities in plain floats, for no other has a valid error bound."""

    APPROXIMATES = False

    def __init__(self, probe: TruePoints, varying: Collection[str], shared: set[Op]) -> None:
        super().__init__(probe, _GOOD_ENOUGH, cautious=False)
        self._varying, self._shared = varying, shared

    def add(self, program: Op) -> tuple[Measured, Measured]:
        measured = self._enter(self._measure(program))
        return measured, measured

    def add_compensated(self, program: Op) -> None:
        pass

    def _measure(self, program: Op) -> Measured:
        errors, unit = self.probe.errors(program), self.probe.truth[:, 2]
        with np.errstate(all="ignore"):
            bounds = self.probe.values(doubt_of(program, {})) * EPSILON / unit
        # A rule was used where it does not hold, if the program is wrong and does not know it.
        is_unsound = ((errors > _GOOD_ENOUGH) & (bounds < _GOOD_ENOUGH / 16)).any()
        errors = np.where(is_unsound | np.isnan(bounds), np.inf, np.maximum(errors, bounds))
        time = _time(program, self._varying, self._shared)
        return Measured(program, errors / _GOOD_ENOUGH, _TIME_WEIGHT * time)


def _time(program: Op, varying: Collection[str], known: set[Op]) -> float:
    """The cost of the steps that vary and are not yet `known`, plus 2 each for the error bound."""
    paid = (op for op in dependent_ops(program, varying) if op not in known)
    return sum(2 + _PRICES.get(op.name, price(op)) for op in paid)
