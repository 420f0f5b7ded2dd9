"""Search for the cheapest program that is accurate at given points.

`Search` keeps a set of candidate forms. At each step it expands the most promising one: it asks the
`Rewriter` for equal forms, and adds them. `Pool` measures the program of every form, along with its
wide and compensated versions, and chooses the result. regimes.py defines losses and rank.

- A *form* is a SymPy expression that can be rewritten. `lower` turns it into a *program*, which is
  a graph of float operations.
- A *wide* program carries values as m 2^e, to avoid overflow and underflow (ir/wide.py). The
  *narrow* one is the program from which it was made.
- A *compensated* program tracks its rounding errors and corrects for them (ir/compensated.py).
- A *plain* program is neither wide nor compensated.
- The *loss* at a point is 0 up to half the error bound, and rises to 1 at the bound.
- The *rank* is the total loss plus a small price for time. Lower is better.

Rank chooses the result. The scores of `_Candidate` only choose which form to expand next. The
weights and thresholds here are heuristics, which trade search time against the accuracy and speed
of the result. None bears on soundness, since the callers test or bound the result's error again.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import sympy as sp

from sharpen_sym.export.error.floats import Floats
from sharpen_sym.export.error.truth import TruePoints
from sharpen_sym.export.ir import forms
from sharpen_sym.export.ir.compensated import compensate, inexact
from sharpen_sym.export.ir.graph import CODES, Op, cost, replace, walk
from sharpen_sym.export.ir.lowering import lower
from sharpen_sym.export.ir.wide import Widener
from sharpen_sym.export.rewrite import regimes
from sharpen_sym.export.rewrite.regimes import ONE_POINT, Measured, rank
from sharpen_sym.export.rewrite.rewriting import Rewriter

_WIDE_COST_SHARE = 0.4  # the weight of code that only extreme values reach


class Pool:
    """The programs found so far, each measured at the points of `probe`.

    If `cautious`, a plain program is left out whenever its wide version ranks better. It then
    cannot be chosen even for a region in which it is right at all the points.
    """

    APPROXIMATES = True  # whether a form may hold a truncated series

    def __init__(self, probe: TruePoints, bound: float, *, cautious: bool) -> None:
        self.widen = Widener(probe.values)
        self.unsolved = np.ones(len(probe))  # the least loss at each point
        self.probe, self._bound, self._cautious = probe, bound, cautious
        self._measured: dict[Op, Measured] = {}
        self._narrow: dict[Op, Op] = {}  # the plain program behind each wide one
        self._uncompensated: dict[Op, Op] = {}  # the program that each compensated one corrects

    def add(self, program: Op) -> tuple[Measured, Measured]:
        """Measure the program. Returns it, and the better of it and its wide version."""
        plain = best = self._measure(program)
        if plain.losses.any() and (wide := self.widen(program)) is not program:
            self._narrow[wide] = program
            best = min(plain, self._enter(self._measure(wide)), key=rank)
        if best is plain or not self._cautious:
            self._enter(plain)
        return plain, best

    def add_compensated(self, program: Op) -> None:
        """Measure the program with all its rounding errors tracked."""
        if (compensated := compensate(program, set(inexact(program)))) is not program:
            self._uncompensated[compensated] = program
            self._enter(self._measure(compensated))

    def ranked(self) -> list[Measured]:
        return sorted(self._measured.values(), key=rank)

    def choose(self) -> Measured:
        """Return the best program, which may choose between several by region."""
        ranked = self.ranked()
        joined = regimes.combine(ranked, self.probe.values, list(self.probe.columns), self._plain)
        return min(ranked[0], self._measure(joined), key=rank)

    def finish(self, best: Measured) -> Op:
        """Return the best program, once compensation is cut to what is needed."""
        compensated = [m for m in self.ranked() if m.program in self._uncompensated]
        finalists = [best, self.choose(), *compensated[:1]]
        least = min(m.losses.sum() for m in finalists)
        close = {m.program: m for m in finalists if m.losses.sum() < least + ONE_POINT}
        return min(map(self._reduce_compensation, close.values()), key=rank).program

    def narrowed(self, program: Op) -> Op:
        """Return the program without its wide range."""
        return replace(program, self._narrow)

    def _plain(self, program: Op) -> Op:
        """Return the program without compensation or a wide range."""
        uncompensated = self._uncompensated.get(program, program)
        return self._narrow.get(uncompensated, uncompensated)

    def _measure(self, program: Op) -> Measured:
        time = cost(program)
        if (narrow := self._narrow.get(program)) is not None:
            time = cost(narrow) + time * _WIDE_COST_SHARE
        return Measured(program, self.probe.errors(program) / self._bound, time)

    def _enter(self, measured: Measured) -> Measured:
        self.unsolved = np.minimum(self.unsolved, measured.losses)
        return self._measured.setdefault(measured.program, measured)

    def _reduce_compensation(self, whole: Measured) -> Measured:
        """Stop tracking each rounding error that does not matter, those of functions first."""
        # For speed, let an error grow by half, or to 0.3 of the bound, whichever is more.
        allowed = np.maximum(whole.errors * 1.5, 0.3)
        for compensated in [op for op in walk(whole.program) if op in self._uncompensated]:
            uncompensated, frame = self._uncompensated[compensated], whole.program
            tracked = inexact(uncompensated)[::-1]
            kept = set(tracked)
            for op in sorted(tracked, key=lambda op: op.name not in CODES):
                lighter = self._measure(
                    replace(frame, {compensated: compensate(uncompensated, kept - {op})})
                )
                if (lighter.errors <= allowed).all():
                    kept.remove(op)
                    whole = lighter
        return whole


_PATIENCE = 8  # forms to expand in the hope of a cheaper program, once one is accurate
_QUICK_STEPS = 6  # forms to expand before slow proposals are tried too
_USUAL_SIZE = 250  # a larger form takes more of the budget


@dataclass(eq=False)
class _Candidate:
    """A form in the search, and how far it is from accurate."""

    form: sp.Expr
    plain: Measured
    best: Measured  # with a wide range, if that helps
    cancelled: Floats  # bits that its sums lose
    parent: "_Candidate | None"
    expanded: bool = False
    fruitless: int = 0  # how many forms near this one were expanded for nothing

    def distance(self, measured: Measured, weights: Floats) -> float:
        """Return the priority in the search. The least is expanded first.

        `weights` has a weight for each point. A cost of 1,000 counts as one bit of error. Each
        fruitless expansion nearby adds a fifth, which moves the search away from a plateau.
        """
        fruitless = self._similar_parent.fruitless if self._similar_parent else 0
        return float(self._bits(measured) @ weights + measured.cost / 1_000) * (1 + fruitless / 5)

    def mark_expanded(self) -> None:
        """If the form is no better than its parent, this also lowers its siblings' priority."""
        self.expanded = True
        if self._similar_parent:
            self._similar_parent.fruitless += 1
            self.fruitless = self._similar_parent.fruitless

    def _bits(self, measured: Measured) -> Floats:
        """Score each point: 0 if it is accurate, and more the further it is from that.

        A wrong point scores 10, plus the bits by which it misses the bound. A larger constant would
        favour fewer wrong points over smaller errors. A third of the cancelled bits is added, so
        that fixing one of two cancellations is progress even if the error stays.
        """
        wrong = 10 + np.log2(measured.errors.clip(1, 2.0**50)) + self.cancelled / 3
        return np.asarray(measured.losses * wrong)

    @cached_property
    def _badness(self) -> float:
        """The score over all points, with a small penalty for needing the wide version."""
        return float(self._bits(self.best).sum() + 0.1 * self.plain.losses.sum())

    @cached_property
    def _similar_parent(self) -> "_Candidate | None":
        """The parent, unless this form is at least 5% better than it."""
        return self.parent if self.parent and self._badness > 0.95 * self.parent._badness else None


class Search:
    """Best-first search over forms. Its effort is counted in forms, so runs repeat exactly."""

    def __init__(self, starts: Sequence[sp.Expr], pool: Pool, budget: float) -> None:
        self.pool = pool
        self._rewriter = Rewriter(pool.probe.values, pool.widen, approximate=pool.APPROXIMATES)
        self.budget, self._points = budget, len(pool.probe)
        self._candidates: dict[sp.Expr, _Candidate] = {}
        for form in starts:
            self._add(form, None)
        # Larger forms are dropped, to save search time.
        self._max_size = 4 * forms.size(starts[0]) + 1_000
        # An accurate program that costs little more than the first form's ends the search at once.
        self._cheap_enough = 1.25 * self._candidates[starts[0]].plain.cost + 30

    def run(self) -> Op:
        best, patience, step = self.pool.choose(), _PATIENCE, 0
        while self.budget > 0 and (candidate := self._next(step)):
            if best.losses.sum() < ONE_POINT:
                patience -= 1
                if best.cost <= self._cheap_enough or patience < 0:
                    break
            elif step == _QUICK_STEPS and self.pool.APPROXIMATES:
                self._rewriter.thorough = True
                for earlier in [other for other in self._candidates.values() if other.expanded]:
                    self._expand(earlier)
            self._expand(candidate)
            step += 1
            # `choose` fits a decision tree. To save time, wait until every point has an accurate
            # program, and after the first steps call it only now and then.
            if not self.pool.unsolved.any() and (step < 8 or step % 4 == 0):
                best = min(best, self.pool.choose(), key=rank)
        return self.pool.finish(best)

    def promising(self, count: int) -> list[sp.Expr]:
        """Return the forms from which a later search should start."""
        candidates = {
            m: candidate
            for candidate in self._candidates.values()
            for m in (candidate.plain, candidate.best)
        }
        useful = [candidates[m] for m in regimes.covering(sorted(candidates, key=rank))]
        expanded = [candidate for candidate in self._candidates.values() if candidate.expanded]
        expanded.sort(key=lambda candidate: rank(candidate.best))
        return [candidate.form for candidate in dict.fromkeys(useful + expanded)][:count]

    def plainest(self, count: int) -> list[sp.Expr]:
        """Return the forms that do best in plain floats, each alone or as one of several cases."""
        candidates = {candidate.plain: candidate.form for candidate in self._candidates.values()}
        ranked = sorted(candidates, key=rank)
        exact = [m for m in ranked if not forms.has_series(candidates[m])]
        best: list[Measured] = []
        for some in (exact, ranked):
            if some:
                best += regimes.covering(some) + some[:count]
        return [candidates[m] for m in dict.fromkeys(best)]

    def _add(self, form: sp.Expr, parent: _Candidate | None) -> None:
        self.budget -= max(1, forms.size(form) / _USUAL_SIZE)
        sums = [self._rewriter.lost_bits(node) for node in forms.parts(form) if node.is_Add]
        cancelled = sum(sums, np.zeros(self._points))
        self._candidates[form] = _Candidate(form, *self.pool.add(lower(form)), cancelled, parent)

    def _next(self, step: int) -> _Candidate | None:
        """Choose the form to expand.

        Even steps take the best overall. Odd steps take the best at the points where all
        programs fail, or, if there are none, the best in plain floats.
        """
        unsolved = self.pool.unsolved
        weights = np.full(self._points, 1 / max(self._points, 1))
        is_odd = step % 2 == 1
        if is_odd and unsolved.any():
            weights = 0.1 * weights + unsolved / unsolved.sum()
        plain = is_odd and not unsolved.any()
        waiting = [candidate for candidate in self._candidates.values() if not candidate.expanded]
        return min(
            waiting, key=lambda c: c.distance(c.plain if plain else c.best, weights), default=None
        )

    def _expand(self, candidate: _Candidate) -> None:
        candidate.mark_expanded()
        if candidate.best.losses.any():
            self.pool.add_compensated(candidate.plain.program)
            self.pool.add_compensated(candidate.best.program)
        for form in self._rewriter.proposals(candidate.form, candidate.plain.losses > 0):
            if self.budget <= 0:
                return
            usable = not form.has(sp.I, sp.zoo) and forms.size(form) <= self._max_size
            if usable and form not in self._candidates:
                self._add(form, candidate)
