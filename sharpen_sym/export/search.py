"""Look for the cheapest program that is accurate at given points."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import sympy as sp

from sharpen_sym.export import forms, regimes
from sharpen_sym.export.compensated import compensate, inexact
from sharpen_sym.export.floats import Floats
from sharpen_sym.export.graph import Op, replace, walk
from sharpen_sym.export.lowering import lower
from sharpen_sym.export.operations import CODES, cost
from sharpen_sym.export.reference import Probe
from sharpen_sym.export.regimes import Measured
from sharpen_sym.export.rewriting import Rewriter
from sharpen_sym.export.wide import Widener

_PATIENCE = 8  # forms to open in the hope of a cheaper program, once one is accurate
_QUICK_STEPS = 6  # forms to open before slow proposals are tried too
_RARELY = 0.4  # the weight of code that only extreme values reach
_SOLVED = 0.9  # the loss of less than one point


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
        bits = self._bits(measured)
        idle = self.parent.idle if self.parent and self._is_like(self.parent) else 0
        return float((measured.losses * bits) @ weights + measured.cost / 1_000) * (1 + idle / 5)

    def _is_like(self, other: "_Lead") -> bool:
        return bool(self.trouble > 0.95 * other.trouble)

    @cached_property
    def trouble(self) -> float:
        return float(self.best.losses @ self._bits(self.best) + 0.1 * self.plain.losses.sum())

    def _bits(self, measured: Measured) -> Floats:
        return 10 + np.log2(measured.errors.clip(1, 2.0**50)) + self.cancelled / 3

    def open(self) -> None:
        """A form that is no better than its parent makes its kin less attractive."""
        self.opened = True
        if self.parent and self._is_like(self.parent):
            self.parent.idle += 1
            self.idle = self.parent.idle


class Search:
    """Best-first search over forms. Its effort is counted in forms, so runs repeat exactly."""

    def __init__(self, starts: Iterable[sp.Expr], probe: Probe, bound: float) -> None:
        self._probe, self._bound = probe, bound
        self._widen = Widener(probe.values)
        self._rewriter = Rewriter(probe.values, self._widen)
        self._leads: dict[sp.Expr, _Lead] = {}
        self._pool: dict[Op, Measured] = {}
        self._tracking: dict[Op, Op] = {}  # the program that each compensated one corrects
        self._narrow: dict[Op, Op] = {}  # the plain program behind each wide one
        self._unsolved = np.ones(len(probe))
        for form in starts:
            self._consider(form)
        first = next(iter(self._leads.values()))
        self._largest = 4 * forms.size(first.form) + 400
        self._cheap = 1.25 * first.plain.cost + 30

    def run(self, budget: int) -> Op:
        """Measure up to about `budget` forms."""
        best, patience, step = self._choose(), _PATIENCE, 0
        while len(self._leads) < budget and (lead := self._next(step)):
            if best.losses.sum() < _SOLVED:
                patience -= 1
                if best.cost <= self._cheap or patience < 0:
                    break
            if step == _QUICK_STEPS and best.losses.sum() > _SOLVED:
                self._rewriter.thorough = True
                for earlier in [other for other in self._leads.values() if other.opened]:
                    self._open(earlier)
            self._open(lead)
            step += 1
            if not self._unsolved.any() and (step < 8 or step % 4 == 0):
                best = min(best, self._choose(), key=lambda m: m.rank)
        # Lightened, a compensated program may overtake the best.
        careful = [m for m in self._pool.values() if m.program in self._tracking]
        finalists = [best, self._choose(), *sorted(careful, key=lambda m: m.rank)[:1]]
        least = min(m.losses.sum() for m in finalists)
        close = {m.program: m for m in finalists if m.losses.sum() < least + _SOLVED}
        return min(map(self._lightened, close.values()), key=lambda m: m.rank).program

    def promising(self, count: int) -> list[sp.Expr]:
        """The forms from which a later search should start."""
        leads = {m: lead for lead in self._leads.values() for m in (lead.plain, lead.best)}
        opened = [lead for lead in self._leads.values() if lead.opened]
        useful = [leads[m] for m in regimes.covering(list(leads))]
        ranked = sorted(opened, key=lambda lead: lead.best.rank)
        return [lead.form for lead in dict.fromkeys(useful + ranked)][:count]

    def programs(self) -> list[Op]:
        return [m.program for m in sorted(self._pool.values(), key=lambda m: m.rank)]

    def narrowed(self, program: Op) -> Op:
        """The program without its wide range."""
        return replace(program, self._narrow)

    def _measure(self, program: Op) -> Measured:
        time = cost(program)
        if (narrow := self._narrow.get(program)) is not None:
            time = cost(narrow) + time * _RARELY
        return Measured(program, self._probe.errors(program) / self._bound, time)

    def _enter(self, program: Op) -> Measured:
        if program not in self._pool:
            self._pool[program] = self._measure(program)
            self._unsolved = np.minimum(self._unsolved, self._pool[program].losses)
        return self._pool[program]

    def _consider(self, form: sp.Expr, parent: _Lead | None = None) -> None:
        plain = best = self._enter(lower(form))
        if plain.losses.any() and (wide := self._widen(plain.program)) is not plain.program:
            self._narrow[wide] = plain.program
            best = min(plain, self._enter(wide), key=lambda m: m.rank)
        sums = [self._rewriter.lost_bits(node) for node in forms.parts(form) if node.is_Add]
        self._leads[form] = _Lead(form, plain, best, sum(sums, np.zeros(len(self._probe))), parent)

    def _next(self, step: int) -> _Lead | None:
        """By turns, the best form overall, and the best where no program is right yet."""
        waiting = [lead for lead in self._leads.values() if not lead.opened]
        weights = np.full(len(self._probe), 1 / max(len(self._probe), 1))
        if step % 2 and self._unsolved.any():
            weights = 0.1 * weights + self._unsolved / self._unsolved.sum()
        in_range = step % 2 and not self._unsolved.any()
        return min(
            waiting,
            key=lambda lead: lead.distance(lead.plain if in_range else lead.best, weights),
            default=None,
        )

    def _open(self, lead: _Lead) -> None:
        lead.open()
        if lead.best.losses.any():
            for program in dict.fromkeys([lead.plain.program, lead.best.program]):
                careful = compensate(program, set(inexact(program)))
                self._tracking[careful] = program
                self._enter(careful)
        for form in self._rewriter.proposals(lead.form, lead.plain.losses > 0):
            sound = not form.has(sp.I, sp.zoo) and forms.size(form) <= self._largest
            if form not in self._leads and sound:
                self._consider(form, lead)

    def _choose(self) -> Measured:
        pool = list(self._pool.values())
        joined = self._measure(regimes.combine(pool, self._probe.values, list(self._probe.columns)))
        return min(joined, *pool, key=lambda m: m.rank)

    def _lightened(self, whole: Measured) -> Measured:
        """Stop tracking each rounding error that does not matter, the dearest first."""
        allowed = np.maximum(whole.errors * 1.5, 0.3)
        for careful in [op for op in walk(whole.program) if op in self._tracking]:
            rough, frame = self._tracking[careful], whole.program
            kept = set(tracked := inexact(rough)[::-1])
            for op in sorted(tracked, key=lambda op: op.name not in CODES):
                lighter = self._measure(replace(frame, {careful: compensate(rough, kept - {op})}))
                if (lighter.errors <= allowed).all():
                    kept.remove(op)
                    whole = lighter
        return whole
