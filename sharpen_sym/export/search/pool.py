"""Every program that a search has measured, and the best that can be made of them."""

import numpy as np

from sharpen_sym.export.accuracy.truth import Probe
from sharpen_sym.export.program.compensated import compensate, inexact
from sharpen_sym.export.program.graph import Op, replace, walk
from sharpen_sym.export.program.instructions import CODES, cost
from sharpen_sym.export.program.wide import Widener
from sharpen_sym.export.search import regimes
from sharpen_sym.export.search.regimes import ONE_POINT, Measured, rank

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
