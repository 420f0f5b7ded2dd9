"""Minimise the margin by which an inequality holds, by a pattern search on exact points."""

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction

import sympy as sp
from flint import arb, ctx, fmpq

from sharpen_sym.checking.points.data import Values
from sharpen_sym.checking.points.sampling import Sampler
from sharpen_sym.precise.evaluate import evaluate
from sharpen_sym.precise.values import NoValue, Point, ball

_BITS, _SWEEPS, _MEMORY = 72, 100, 4
_FINEST = fmpq(1, 2**24)


@dataclass
class Descent:
    """A relative margin does not vanish by mere scaling; an absolute one can be had beside zero."""

    relation: sp.Basic
    sampler: Sampler
    sign: int  # of left minus right, where the relation holds
    relative: bool

    def run(self, start: Point) -> None:
        """Stop where the margin is negative, or falls no further."""
        self.best, self.lowest = start, arb.pos_inf()
        if not self._improves({}):
            return
        steps = {name: fmpq(max(abs(x).floor() // 2, 1)) for name, x in self._place().items()}
        trail = [self._place()] * _MEMORY
        for _ in range(_SWEEPS):
            for name in steps:
                steps[name] = self._step(name, steps[name])
            # Going on as the last sweeps went follows a valley that lies askew.
            for before in (trail[-_MEMORY], trail[-1]):
                while not self.lowest < 0 and self._improves(
                    {
                        n: 2 * x - before[n]
                        for n, x in self._place().items()
                        if x != before.get(n, x)
                    }
                ):
                    pass
            trail.append(self._place())
            if self.lowest < 0 or all(abs(step) < _FINEST for step in steps.values()):
                break

    def lowest_points(self) -> Iterator[Point]:
        """The best so far, and simple points beside it, at which the margin may be just zero."""
        yield self.best
        for largest in (10, 1000):
            rounded = {name: _rounded(x, largest) for name, x in self._place().items()}
            yield from filter(None, [self.sampler.moved(self.best, rounded)])

    def _place(self) -> Values:
        return self.best.values | (self.best.data.used if self.best.data else {})

    def _step(self, name: str, step: fmpq) -> fmpq:
        """Try a step either way, and return the next one to try."""
        for move in (step, -step) if name in self._place() and abs(step) >= _FINEST else ():
            if self._improves({name: self._place()[name] + move}):
                return 2 * move
        return step / 2 if name not in self.sampler.integers or abs(step) >= 2 else step

    def _improves(self, changes: Values) -> bool:
        if not all(map(self.sampler.in_reach, changes.values())):
            return False
        if (point := self.sampler.moved(self.best, changes)) is None:
            return False
        with ctx.workprec(_BITS):
            try:
                left, right = (ball(evaluate(side, point)) for side in self.relation.args)
            except NoValue:
                return False
            margin = self.sign * (left - right) / (abs(left) + abs(right) if self.relative else 1)
        if lower := bool(margin < self.lowest):
            self.best, self.lowest = point, margin
        return lower


def _rounded(x: fmpq, largest: int) -> fmpq:
    return fmpq(*Fraction(int(x.p), int(x.q)).limit_denominator(largest).as_integer_ratio())
