"""Look for the cheapest program that is accurate at given points."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import sympy as sp

from sharpen_sym.export.error.floats import Floats
from sharpen_sym.export.error.truth import Probe
from sharpen_sym.export.ir import forms
from sharpen_sym.export.ir.compensated import compensate, inexact
from sharpen_sym.export.ir.graph import Op, replace, walk
from sharpen_sym.export.ir.instructions import CODES, cost
from sharpen_sym.export.ir.lowering import lower
from sharpen_sym.export.ir.wide import Widener
from sharpen_sym.export.rewrite import regimes
from sharpen_sym.export.rewrite.regimes import ONE_POINT, Measured, rank
from sharpen_sym.export.rewrite.rewriting import Rewriter

_RARELY = 0.4  # the weight of code that only extreme values reach


class Pool:
    """If `cautious`, a program that leaves the range of floats somewhere is trusted nowhere."""

    APPROXIMATES = True  # whether a form may hold a truncated series

    def __init__(self, probe: Probe, bound: float, *, cautious: bool) -> None:
        self.widen = Widener(probe.values)
        self.unsolved = np.ones(len(probe))  # the least loss at each point
        self.probe, self._bound, self._cautious = probe, bound, cautious
        self._measured: dict[Op, Measured] = {}
        self._narrow: dict[Op, Op] = {}  # the plain program behind each wide one
        self._rough: dict[Op, Op] = {}  # the program that each compensated one corrects

    def add(self, program: Op) -> tuple[Measured, Measured]:
        """The program, and the better of it and its version with a wide range."""
        plain = best = self._measure(program)
        if plain.losses.any() and (wide := self.widen(program)) is not program:
            self._narrow[wide] = program
            best = min(plain, self._enter(self._measure(wide)), key=rank)
        if best is plain or not self._cautious:
            self._enter(plain)
        return plain, best

    def add_compensated(self, program: Op) -> None:
        if (careful := compensate(program, set(inexact(program)))) is not program:
            self._rough[careful] = program
            self._enter(self._measure(careful))

    def ranked(self) -> list[Measured]:
        return sorted(self._measured.values(), key=rank)

    def choose(self) -> Measured:
        """The best program, which may choose between several."""
        ranked = self.ranked()
        joined = regimes.combine(ranked, self.probe.values, list(self.probe.columns), self._plain)
        return min(ranked[0], self._measure(joined), key=rank)

    def finish(self, best: Measured) -> Op:
        """The best program once compensation is cut to what is needed."""
        careful = [m for m in self.ranked() if m.program in self._rough]
        finalists = [best, self.choose(), *careful[:1]]
        least = min(m.losses.sum() for m in finalists)
        close = {m.program: m for m in finalists if m.losses.sum() < least + ONE_POINT}
        return min(map(self._lightened, close.values()), key=rank).program

    def narrowed(self, program: Op) -> Op:
        """The program without its wide range."""
        return replace(program, self._narrow)

    def _plain(self, program: Op) -> Op:
        rough = self._rough.get(program, program)
        return self._narrow.get(rough, rough)

    def _measure(self, program: Op) -> Measured:
        time = cost(program)
        if (narrow := self._narrow.get(program)) is not None:
            time = cost(narrow) + time * _RARELY
        return Measured(program, self.probe.errors(program) / self._bound, time)

    def _enter(self, measured: Measured) -> Measured:
        self.unsolved = np.minimum(self.unsolved, measured.losses)
        return self._measured.setdefault(measured.program, measured)

    def _lightened(self, whole: Measured) -> Measured:
        """Stop tracking each rounding error that does not matter, those of functions first."""
        allowed = np.maximum(whole.errors * 1.5, 0.3)
        for careful in [op for op in walk(whole.program) if op in self._rough]:
            rough, frame = self._rough[careful], whole.program
            kept = set(tracked := inexact(rough)[::-1])
            for op in sorted(tracked, key=lambda op: op.name not in CODES):
                lighter = self._measure(replace(frame, {careful: compensate(rough, kept - {op})}))
                if (lighter.errors <= allowed).all():
                    kept.remove(op)
                    whole = lighter
        return whole


_PATIENCE = 8  # forms to open in the hope of a cheaper program, once one is accurate
_QUICK_STEPS = 6  # forms to open before slow proposals are tried too
_USUAL_SIZE = 250  # a larger form takes more of the budget


@dataclass(eq=False)
class _Lead:
    """A form, and how far it is from accurate."""

    form: sp.Expr
    plain: Measured
    best: Measured  # with a wide range, if that helps
    cancelled: Floats  # bits that its sums lose
    parent: "_Lead | None"
    opened: bool = False
    idle: int = 0  # how many forms near this one were opened for nothing

    def distance(self, measured: Measured, weights: Floats) -> float:
        idle = self._like_parent.idle if self._like_parent else 0
        return float(self._bits(measured) @ weights + measured.cost / 1_000) * (1 + idle / 5)

    def open(self) -> None:
        """A form that is no better than its parent makes its kin less attractive."""
        self.opened = True
        if self._like_parent:
            self._like_parent.idle += 1
            self.idle = self._like_parent.idle

    def _bits(self, measured: Measured) -> Floats:
        """Cancellation counts too, so that mending one of two faults is a step forward."""
        wrong = 10 + np.log2(measured.errors.clip(1, 2.0**50)) + self.cancelled / 3
        return np.asarray(measured.losses * wrong)

    @cached_property
    def _trouble(self) -> float:
        return float(self._bits(self.best).sum() + 0.1 * self.plain.losses.sum())

    @cached_property
    def _like_parent(self) -> "_Lead | None":
        return self.parent if self.parent and self._trouble > 0.95 * self.parent._trouble else None


class Search:
    """Best-first search over forms. Its effort is counted in forms, so runs repeat exactly."""

    def __init__(self, starts: Sequence[sp.Expr], pool: Pool, budget: float) -> None:
        self.pool = pool
        self._rewriter = Rewriter(pool.probe.values, pool.widen, approximate=pool.APPROXIMATES)
        self.budget, self._points = budget, len(pool.probe)
        self._leads: dict[sp.Expr, _Lead] = {}
        for form in starts:
            self._consider(form, None)
        self._largest = 4 * forms.size(starts[0]) + 1_000
        self._cheap = 1.25 * self._leads[starts[0]].plain.cost + 30

    def run(self) -> Op:
        best, patience, step = self.pool.choose(), _PATIENCE, 0
        while self.budget > 0 and (lead := self._next(step)):
            if best.losses.sum() < ONE_POINT:
                patience -= 1
                if best.cost <= self._cheap or patience < 0:
                    break
            elif step == _QUICK_STEPS and self.pool.APPROXIMATES:
                self._rewriter.thorough = True
                for earlier in [other for other in self._leads.values() if other.opened]:
                    self._open(earlier)
            self._open(lead)
            step += 1
            if not self.pool.unsolved.any() and (step < 8 or step % 4 == 0):
                best = min(best, self.pool.choose(), key=rank)
        return self.pool.finish(best)

    def promising(self, count: int) -> list[sp.Expr]:
        """The forms from which a later search should start."""
        leads = {m: lead for lead in self._leads.values() for m in (lead.plain, lead.best)}
        useful = [leads[m] for m in regimes.covering(sorted(leads, key=rank))]
        opened = [lead for lead in self._leads.values() if lead.opened]
        opened.sort(key=lambda lead: rank(lead.best))
        return [lead.form for lead in dict.fromkeys(useful + opened)][:count]

    def plainest(self, count: int) -> list[sp.Expr]:
        """The forms that do best in plain floats, each alone or as one of several cases."""
        leads = {lead.plain: lead.form for lead in self._leads.values()}
        ranked = sorted(leads, key=rank)
        exact = [m for m in ranked if not forms.has_series(leads[m])]
        best = (
            m for some in (exact, ranked) if some for m in regimes.covering(some) + some[:count]
        )
        return [leads[m] for m in dict.fromkeys(best)]

    def _consider(self, form: sp.Expr, parent: _Lead | None) -> None:
        self.budget -= max(1, forms.size(form) / _USUAL_SIZE)
        sums = [self._rewriter.lost_bits(node) for node in forms.parts(form) if node.is_Add]
        cancelled = sum(sums, np.zeros(self._points))
        self._leads[form] = _Lead(form, *self.pool.add(lower(form)), cancelled, parent)

    def _next(self, step: int) -> _Lead | None:
        """By turns: the best form, and the best where all programs fail, or in plain floats."""
        unsolved = self.pool.unsolved
        weights = np.full(self._points, 1 / max(self._points, 1))
        if step % 2 and unsolved.any():
            weights = 0.1 * weights + unsolved / unsolved.sum()
        plain = step % 2 and not unsolved.any()
        return min(
            (lead for lead in self._leads.values() if not lead.opened),
            key=lambda lead: lead.distance(lead.plain if plain else lead.best, weights),
            default=None,
        )

    def _open(self, lead: _Lead) -> None:
        lead.open()
        if lead.best.losses.any():
            self.pool.add_compensated(lead.plain.program)
            self.pool.add_compensated(lead.best.program)
        for form in self._rewriter.proposals(lead.form, lead.plain.losses > 0):
            if self.budget <= 0:
                return
            usable = not form.has(sp.I, sp.zoo) and forms.size(form) <= self._largest
            if usable and form not in self._leads:
                self._consider(form, lead)
