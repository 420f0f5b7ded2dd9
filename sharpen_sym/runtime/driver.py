"""Turn a formula of floats into a function of arrays."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sharpen_sym.runtime.arrays import like, paired, prepared
from sharpen_sym.runtime.primitives import NO_VALUE
from sharpen_sym.runtime.threads import PIECE, spread

_SCALARS = frozenset({float, int, np.float64})
_FLOAT = np.dtype(float)
_PACKED = (_FLOAT.itemsize,)


class Need(NamedTuple):
    """A condition of the domain."""

    text: str
    positions: tuple[int, ...]  # of the arguments that it bears on


class NoResult(ValueError):
    """The function has no value at these values of the arguments in `names`."""

    def __init__(self, message: str, names: Iterable[str] = ()) -> None:
        super().__init__(message)
        self.names = tuple(names)


def point_text(point: Mapping[str, float], index: tuple[int, ...]) -> str:
    values = ", ".join(f"{name} = {x!r}" for name, x in point.items())
    return values + (f" (at index {', '.join(map(str, index))})" if index else "")


def outside(point: Mapping[str, float], index: tuple[int, ...], need: str) -> NoResult:
    return NoResult(f"{point_text(point, index)} is outside the domain, which needs {need}", point)


class Compiled:
    """`formula` as one fused loop, compiled at its first call and kept on disk.

    All functions take the same floats. `check` returns 0.0 inside the domain, and elsewhere the
    number, from 1, of a need that fails. A `shortcut` is tried first, and gives NaN where the
    formula must take over. Without a `version`, the cache follows the source files in the
    formula's folder. `piece` values are worth a thread, and the loop takes `vectors` at a time.
    """

    def __init__(
        self,
        formula: Callable[..., Any],
        check: Callable[..., Any],
        names: Sequence[str],
        needs: Sequence[Need],
        *,
        shortcut: Callable[..., Any] | None = None,
        version: str | None = None,
        piece: int = PIECE,
        vectors: int = 4,
    ) -> None:
        self.formula, self.check, self.names, self.needs = formula, check, names, needs
        self.shortcut, self._version = shortcut, version
        self._piece, self._vectors = piece, vectors
        self._loops: dict[tuple[bool, ...] | None, Any] = {}

    def __call__(self, *args: Any) -> Any:
        if _SCALARS.issuperset(map(type, args)):
            try:
                value = (self._loops.get(None) or self._loop(None))(*map(float, args))
            except OverflowError:
                value = np.nan
            if value == value:
                return value
        elif (short := self._short(args)) is not None:
            return short
        args = tuple(paired(self.names, args))
        inputs, shape = prepared(self.names, args)
        out = np.empty(shape)
        if self._fill(out, inputs):
            raise self._complaint(inputs, shape)
        return like(out, args)

    def unchecked(self, *args: Any) -> NDArray[np.float64]:
        """The values as a vector, with NaN where the formula has none."""
        inputs, shape = prepared(self.names, args)
        self._fill(out := np.empty(shape), inputs)
        return out.ravel()

    def _short(self, args: tuple[Any, ...]) -> NDArray[np.float64] | None:
        """Serve short plain vectors, for which the general path would cost as much as the loop."""
        size, inputs, arrays = -1, [], []
        for arg in args:
            if is_array := type(arg) is np.ndarray:
                if arg.strides != _PACKED or arg.dtype is not _FLOAT or size not in (-1, len(arg)):
                    return None
                size = len(arg)
            elif type(arg) is not float:
                if type(arg) not in _SCALARS or abs(arg) > 1e300:
                    return None
                arg = float(arg)
            inputs.append(arg)
            arrays.append(is_array)
        if size >= 2 * self._piece or (loop := self._loops.get(tuple(arrays))) is None:
            return None
        out = np.empty(size)
        return None if loop(out, *inputs) else out

    def _compile(self, arrays: tuple[bool, ...] | None) -> Any:
        from sharpen_sym.runtime import jit

        functions = self.formula, self.check, self.shortcut
        version = self._version or jit.version_of(*filter(None, functions))
        return jit.elementwise(*functions, arrays, version, self._vectors)

    def _loop(self, arrays: tuple[bool, ...] | None) -> Any:
        if arrays not in self._loops:
            self._loops[arrays] = self._compile(arrays)
        return self._loops[arrays]

    def _fill(self, out: NDArray[np.float64], inputs: list[Any]) -> int:
        """Compute every value, and return the number of a need that fails, or 0."""
        arrays = [x for x in inputs if type(x) is not float]
        loop = self._loop(tuple([type(x) is not float for x in inputs]))
        if out.ndim == 1 and all(
            x.dtype is _FLOAT and x.size == out.size and x.flags.c_contiguous for x in arrays
        ):

            def task(start: int, stop: int) -> int:
                parts = [x if type(x) is float else x[start:stop] for x in inputs]
                return int(loop(out[start:stop], *parts))
        else:

            def task(start: int, stop: int) -> int:
                return _buffered(loop, out, inputs, start, stop)

        return max(spread(task, out.size, self._piece))

    def _complaint(self, inputs: list[Any], shape: tuple[int, ...]) -> NoResult:
        """Name the first point outside the domain, which bisection finds."""
        loop = self._loop(tuple(type(x) is not float for x in inputs))
        out = np.empty(shape)
        start, stop = 0, out.size
        while stop - start > 1:
            middle = (start + stop) // 2
            failed = _buffered(loop, out, inputs, start, middle)
            start, stop = (start, middle) if failed else (middle, stop)
        number = _buffered(loop, out, inputs, start, stop)
        need = None if number == NO_VALUE else self.needs[number - 1]
        index = tuple(map(int, np.unravel_index(start, shape)))
        point = {
            self.names[i]: float(np.broadcast_to(inputs[i], shape)[index])
            for i in (need.positions if need else range(len(inputs)))
        }
        if need is None:
            return NoResult(f"the formula has no value at {point_text(point, index)}", point)
        return outside(point, index, need.text)


class Interpreted(Compiled):
    """The same for two functions of NumPy arrays, where a formula needs what only SciPy has."""

    def _compile(self, arrays: tuple[bool, ...] | None) -> Any:
        def loop(out: NDArray[np.float64], *args: Any) -> int:
            out[:] = self.formula(*args)
            needs, missing = self.check(*args), sum(np.isnan(x) for x in args) > 0
            needs = np.where((needs == 0) & np.isnan(out), NO_VALUE, needs)
            return int(np.where(missing, 0, needs).max(initial=0))

        def single(*args: float) -> float:
            return np.nan if self.check(*args) else float(self.formula(*args))

        return single if arrays is None else loop


def _buffered(loop: Any, out: NDArray[np.float64], inputs: list[Any], start: int, stop: int) -> int:
    """Run the loop on a range of values of any layout and type, through small buffers."""
    arrays = [x for x in inputs if type(x) is not float]
    flags: Any = ["external_loop", "buffered", "ranged", "delay_bufalloc", "zerosize_ok"]
    access: Any = [["writeonly", "contig"]] + [["readonly", "contig", "aligned"]] * len(arrays)
    kinds = [_FLOAT] * len(access)
    broken = 0
    with np.nditer([out, *arrays], flags, access, kinds, "C", "same_kind") as pieces:
        pieces.iterrange = (start, stop)  # type: ignore[misc]  # the stubs call it read-only
        for piece in pieces:
            parts = iter(piece if arrays else [piece])
            target = next(parts)
            broken = max(
                broken, loop(target, *(x if type(x) is float else next(parts) for x in inputs))
            )
    return broken
