"""Estimates of a program's error from floats alone, which can screen many points."""

from functools import cached_property

import numpy as np

from sharpen_sym.export.accuracy.floats import Columns, Floats, performed, values_at
from sharpen_sym.export.accuracy.space import LARGEST
from sharpen_sym.export.accuracy.truth import SMALLEST_UNIT
from sharpen_sym.export.program.compensated import WHOLE
from sharpen_sym.export.program.graph import Op, walk
from sharpen_sym.export.program.wide import Widener

_EXACT = {"argument", "number", "negative", "abs", "where", "maximum", "minimum", "finite"}
_LEVER = 2.0**10  # errors are magnified so much, to see what each step makes of them


class Doubts:
    """Each estimate is in the units of a certificate, at each of the points."""

    def __init__(self, program: Op, columns: Columns) -> None:
        self._program, self._columns, self.values = program, columns, values_at(columns)
        self.got: Floats = self.values(program).clip(-LARGEST, LARGEST)

    def _moved(self, steps: dict[str, float]) -> Floats:
        shifted = {name: x * (1 + steps.get(name, 0)) for name, x in self._columns.items()}
        return np.asarray(values_at(shifted)(self._program).clip(-LARGEST, LARGEST))

    @cached_property
    def unit(self) -> Floats:
        changes = (self._moved({name: -(2.0**-30)}) - self.got for name in self._columns)
        slopes = sum(np.nan_to_num(abs(change)) * 2.0**-23 for change in changes)
        return np.asarray(abs(self.got) * 2.0**-53 + slopes + SMALLEST_UNIT)

    def distance(self, other: Floats) -> Floats:
        """From other values for the same points. A NaN among those says nothing."""
        with np.errstate(all="ignore"):
            gap: Floats = abs(other.clip(-LARGEST, LARGEST) - self.got)
            return np.nan_to_num(gap / self.unit)

    def noise(self) -> Floats:
        """How much the value jumps when the arguments hardly move."""
        return self.distance(self._moved(dict.fromkeys(self._columns, -(2.0**-51))))

    def range(self) -> Floats:
        """What is lost to overflow and underflow."""
        return self.distance(self.values(Widener(self.values)(self._program)))

    def rounding(self) -> Floats:
        """A running bound on the rounding errors, which also sees digits that vanish silently."""
        bounds: dict[Op, Floats] = {}
        with np.errstate(all="ignore"):
            for op in walk(self._program):
                if op.name in WHOLE or not op.args:
                    continue
                value, args = self.values(op), [self.values(arg) for arg in op.args]
                bound = (abs(value) * 2.0**-53 + 5e-324) * (op.name not in _EXACT)
                for i in (i for i, arg in enumerate(op.args) if arg in bounds):
                    moved = [*args[:i], args[i] + _LEVER * bounds[op.args[i]], *args[i + 1 :]]
                    bound += abs(performed(op, moved) - value) / _LEVER
                bounds[op] = np.where(bound < np.inf, bound, 0)
            return np.nan_to_num(bounds.get(self._program, 0) / self.unit)
