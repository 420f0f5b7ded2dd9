"""Turn a formula of floats into a function of arrays.

A loop is compiled for each mix of scalars and vectors among the arguments. Such a mix is written as
a string of *kinds*, which `native.compiled` explains: "wvf" is an output, a vector and a float.

The first half of the file writes those loops from templates of Python source. They run as plain
Python, or compiled by `native.compiled`. The second half is `Compiled`, which picks a loop for each
call, runs it, and raises an error for a point outside the domain.

- A *point* is one value for each argument.
- A *need* is a condition of the domain, such as x > 0. The function `check` gives 0.0 inside the
  domain, and elsewhere the number, from 1, of a need that fails.
- The *tiers* are up to three versions of the formula (`Tiers`), tried from the cheapest up.
- A *gap* is a point whose result is still NaN. `x != x` is the test for NaN.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from math import nan
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sharpen_sym.runtime.arrays import align_labels, are_plain, to_inputs, wrap_result
from sharpen_sym.runtime.primitives import from_bits, room, to_bits, where
from sharpen_sym.runtime.threads import PIECE, run_in_threads

NO_VALUE = 1_000_000  # in place of a need's number, for a point at which a formula has no value
_BLOCK, _PAD = 2048, 32

Formula = Callable[..., Any]

# For floats alone. A stage tries one tier, if there is no value yet.
_SINGLE = """
def run({args}):
    if {missing} or check({point}):
        return nan
    value = nan
    {stages}
    return value
"""
_SINGLE_STAGE = """
    value = value if value == value else {tier}({point})
"""
# For vectors, block by block: the first tier, then the stages, then a check of the gaps left.
_ELEMENTWISE = """
def run(size, out, {args}):
    broken = 0
    {rooms}
    for start in range(0, size, BLOCK):
        block, gaps = range(start, min(start + BLOCK, size)), 0
        for i in block:
            out[i] = value = where(({missing}) | (check({point}) != 0), nan, {first}({point}))
            gaps += value != value
        {stages}
        for i in block if gaps else range(0):
            need = check({point})
            need = where((need == 0) & (out[i] != out[i]), NO_VALUE, need)
            broken = max(broken, int(where({missing}, 0.0, need)))
    return float(broken)
"""
# Each further tier fills the gaps. Unless they are most of the block, it gets only their points,
# gathered and padded to whole vectors. `places` holds their indices, as the bits of floats, and
# `some_x0` holds the gathered values of `x0`. The tier reads `own_x0`, which is one of the two.
_STAGE = """
        count, part = 0, block if gaps else range(0)
        {whole}
        if 0 < gaps < 3 * len(block) // 4 - PAD:
            for i in block:
                places[count] = from_bits(i)
                count += out[i] != out[i]
            part = range(-(-count // PAD) * PAD)
            for j in part:
                i = to_bits(places[min(j, count - 1)])
                some_out[j] = nan
                {gathering}
            {gathered}
        gaps = 0
        for i in part:
            value = where(({own_missing}) | (check({own_point}) != 0), nan, {tier}({own_point}))
            own_out[i] = value = where(own_out[i] == own_out[i], own_out[i], value)
            gaps += value != value
        for j in range(count):
            out[to_bits(places[j])] = own_out[j]
"""
_POINTWISE = """
def run(results, points, size, start, stop):
    for i in range(start, stop):
        missing = {missing}
        results[WIDTH * size + i] = need = 0.0 if missing else check({point})
        if missing or need:
            for k in range(WIDTH):
                results[k * size + i] = nan
        else:
            found = formula({point})
            for k in range(WIDTH):
                results[k * size + i] = found[k]
    return 0.0
"""


class Tiers(NamedTuple):
    """Functions of the same floats. The last two give NaN where a costlier one must take over."""

    formula: Formula
    check: Formula
    shortcut: Formula | None = None
    easy: Formula | None = None  # nearly free


def elementwise(tiers: Tiers, kinds: str) -> Formula:
    """Build `run(size, out, *args)`, which gives the largest `check` of any point without NaN.

    A point at which the formula gives NaN counts as `NO_VALUE`. If the `kinds` have no `out`, it is
    `run(*floats)`, which gives the value, or NaN where the check fails.
    """
    # For the kinds "wvf", `args` is "x0, x1" and `point` is "x0[i], x1".
    names = {f"x{k}": kind == "v" for k, kind in enumerate(kinds.lstrip("w"))}
    vectors = ["out", *(x for x, is_vector in names.items() if is_vector)]
    own = _point_fields([f"own_{x}[i]" if is_vector else x for x, is_vector in names.items()])
    fields = _point_fields([f"{x}[i]" if is_vector else x for x, is_vector in names.items()]) | {
        "args": ", ".join(names),
        "own_point": own["point"],
        "own_missing": own["missing"],
        "whole": "; ".join(f"own_{x} = {x}" for x in vectors),
        "gathering": "; ".join(f"some_{x}[j] = {x}[i]" for x in vectors[1:]),
        "gathered": "; ".join(f"own_{x} = some_{x}" for x in vectors),
    }
    order = [tier for tier in ("easy", "shortcut", "formula") if getattr(tiers, tier)]
    if "w" in kinds:
        template, stage, later = _ELEMENTWISE, _STAGE, order[1:]
    else:
        template, stage, later = _SINGLE, _SINGLE_STAGE, order
    rooms = ["places", *(f"some_{x}" for x in vectors)] if later else []
    text = template.format(
        first=order[0],
        rooms="; ".join(f"{x} = room(BLOCK)" for x in rooms),
        stages="".join(stage.format(tier=tier, **fields) for tier in later),
        **fields,
    )
    return _define(text, **tiers._asdict())


def pointwise(formula: Formula, check: Formula, width: int) -> Formula:
    """Build `run(results, points, size, start, stop)`, for a formula with `width` results.

    Both tables have `size` columns. `results` has `width` rows, and then one for the `check`.
    """
    fields = _point_fields([f"points[{k} * size + i]" for k in range(formula.__code__.co_argcount)])
    return _define(_POINTWISE.format(**fields), formula=formula, check=check, WIDTH=width)


def _point_fields(point: Sequence[str]) -> dict[str, str]:
    """The template's fields for a point: its arguments, and the test that one is NaN."""
    missing = " | ".join(f"({x} != {x})" for x in point) or "False"
    return {"point": ", ".join(point), "missing": missing}


def _define(text: str, **scope: Any) -> Formula:
    """Run the source, and return the function `run` that it defines."""
    scope |= {
        "__name__": __name__,
        "nan": nan,
        "NO_VALUE": float(NO_VALUE),
        "BLOCK": _BLOCK,
        "PAD": _PAD,
    }
    scope |= {f.__name__: f for f in (from_bits, room, to_bits, where)}
    exec(text, scope)
    run: Formula = scope["run"]
    return run


# Calling the loops.

_FLOAT = np.dtype(float)
# Python gives this many values in less time than Numba takes even to load.
_MOST_IN_PYTHON = 2_000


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
    """The error for a point that fails this need of the domain."""
    return NoResult(f"{point_text(point, index)} is outside the domain, which needs {need}", point)


class Compiled:
    """`formula` as one fused loop, compiled after its first few values and kept on disk.

    All functions take the same floats. `check` returns 0.0 inside the domain, and elsewhere the
    number, from 1, of a need that fails. A `shortcut` is tried first, and gives NaN where the
    formula must take over. Before it comes `easy`, which is nearly free where it gives a value.
    Without a `version`, the cache follows the source files in the formula's folder. `piece` values
    are worth a thread, and the loop takes `vectors` at a time.
    """

    def __init__(
        self,
        formula: Callable[..., Any],
        check: Callable[..., Any],
        names: Sequence[str],
        needs: Sequence[Need],
        *,
        shortcut: Callable[..., Any] | None = None,
        easy: Callable[..., Any] | None = None,
        version: str | None = None,
        piece: int = PIECE,
        vectors: int = 4,
    ) -> None:
        self._tiers = Tiers(formula, check, shortcut, easy)
        self.names, self.needs, self._version = names, needs, version
        self._piece, self._vectors = piece, vectors
        self._loops: dict[str, Any] = {}  # by their kinds of arguments
        self._by_types: dict[tuple[type, ...], Any] = {}  # the same, by the types last given
        self._by_python = 0  # values so far

    def __call__(self, *args: Any) -> Any:
        return self.values(None, *args)

    def values(self, out: Any, *args: Any) -> Any:
        """The formula at the arguments. `out` is None, or as for NumPy's functions."""
        types = tuple(map(type, args))
        loop = self._by_types.get(types) if out is None else None
        if loop and (found := self._fast_path(loop, args)) is not None:
            return found
        given = align_labels(self.names, args)
        inputs, shape = to_inputs(self.names, given)
        if direct := _can_hold(out, shape):
            # The loop reads a point again after it has written there.
            inputs = [np.copy(x) if np.may_share_memory(x, out) else x for x in inputs]
        result = out if direct else np.empty(shape)
        loop = self._choose_loop(_kinds(inputs), result.size)
        if self._fill(loop, result, inputs):
            raise self._domain_error(loop, inputs, shape)
        self._remember(types)
        return out if direct else wrap_result(result, given, out)

    def _fast_path(self, loop: Any, args: Sequence[Any]) -> Any:
        """Serve floats and short plain vectors, for which the general path would cost more."""
        for arg in args:
            if type(arg) is np.ndarray:
                if arg.size >= 2 * self._piece or not are_plain(args, arg.size):
                    return None
                result = np.empty(arg.size)
                return None if loop(result, *args) else result
        if not are_plain(args, None):
            return None
        value = loop(*args)
        return value if value == value else None  # The general path explains a NaN.

    def _remember(self, types: tuple[type, ...]) -> None:
        """Note the loop for these types of arguments, for `_fast_path`."""
        kinds = "".join("v" if kind is np.ndarray else "f" for kind in types)
        self._by_types[types] = self._loops.get(f"w{kinds}" if "v" in kinds else kinds)

    def unchecked(self, *args: Any) -> NDArray[np.float64]:
        """The values of the compiled loop as a vector, with NaN where the formula has none."""
        inputs, shape = to_inputs(self.names, args)
        out = np.empty(shape)
        self._fill(self._loop(_kinds(inputs)), out, inputs)
        return out.ravel()

    def _choose_loop(self, kinds: str, size: int) -> Any:
        """The loop for this call.

        Python gives the first few values, with the same bits, so that nothing is compiled for them.
        """
        if kinds not in self._loops and self._by_python + size <= _MOST_IN_PYTHON:
            self._by_python += size
            return self._in_python
        return self._loop(kinds) if "v" in kinds else self._at_one_point

    def _in_python(self, out: NDArray[np.float64], *args: Any) -> Any:
        """Run the loop as plain Python."""
        given = [np.float64(x) if type(x) is float else x for x in args]  # these divide by 0
        try:
            with np.errstate(all="ignore"):
                return elementwise(self._tiers, _kinds(args))(len(out), out, *given)
        except (ArithmeticError, ValueError):  # where machine code gives an infinity or NaN
            return self._loop(_kinds(args))(out, *args)

    def _at_one_point(self, out: NDArray[np.float64], *args: float) -> Any:
        """Run the scalar code. Only for a NaN is the loop run, to find the need that fails."""
        out[0] = self._loop("f" * len(args))(*args)
        return out[0] != out[0] and self._loop(_kinds(args))(out, *args)

    def _loop(self, kinds: str) -> Any:
        """The compiled loop for these kinds of arguments."""
        if kinds not in self._loops:
            from sharpen_sym.runtime import native  # Numba is slow to import.

            version = self._version or native.version_of(*filter(None, self._tiers))
            loop = elementwise(self._tiers, kinds)
            self._loops[kinds] = native.compiled(loop, kinds, version, self._vectors)
        return self._loops[kinds]

    def _fill(self, loop: Any, out: NDArray[np.float64], inputs: list[Any]) -> int:
        """Compute every value, and return the number of a need that fails, or 0."""
        if all(type(x) is float or _is_packed(x, out.shape) for x in (out, *inputs)):
            flat: list[Any] = [x if type(x) is float else x.ravel() for x in (out, *inputs)]

            def task(start: int, stop: int) -> int:
                return int(loop(*[x if type(x) is float else x[start:stop] for x in flat]))
        else:

            def task(start: int, stop: int) -> int:
                return _buffered(loop, out, inputs, start, stop)

        return max(run_in_threads(task, out.size, self._piece))

    def _domain_error(self, loop: Any, inputs: list[Any], shape: tuple[int, ...]) -> NoResult:
        """The error for the first point outside the domain, which bisection finds."""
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

    def _choose_loop(self, kinds: str, size: int) -> Any:
        return self._loop(kinds)

    def _loop(self, kinds: str) -> Any:
        def loop(out: NDArray[np.float64], *args: Any) -> int:
            out[:] = self._tiers.formula(*args)
            needs = self._tiers.check(*args)
            missing = sum(np.isnan(x) for x in args) > 0
            needs = np.where((needs == 0) & np.isnan(out), NO_VALUE, needs)
            return int(np.where(missing, 0, needs).max(initial=0))

        return loop


def _kinds(inputs: Iterable[Any]) -> str:
    return "w" + "".join(["f" if type(x) is float else "v" for x in inputs])


def _is_packed(array: NDArray[Any], shape: tuple[int, ...]) -> bool:
    flags = array.flags
    return array.shape == shape and array.dtype == _FLOAT and flags.c_contiguous and flags.aligned


def _can_hold(out: Any, shape: tuple[int, ...]) -> bool:
    """Whether the loop can write straight to it."""
    return type(out) is np.ndarray and _is_packed(out, shape) and out.flags.writeable


def _buffered(loop: Any, out: NDArray[np.float64], inputs: list[Any], start: int, stop: int) -> int:
    """Run the loop on a range of values of any layout and type, through small buffers."""
    arrays = [x for x in inputs if type(x) is not float]
    flags: Any = ["external_loop", "buffered", "ranged", "delay_bufalloc", "zerosize_ok"]
    access: Any = [["writeonly", "contig"]] + [["readonly", "contig", "aligned"]] * len(arrays)
    kinds = [_FLOAT] * len(access)
    failed_need = 0
    with np.nditer([out, *arrays], flags, access, kinds, "C", "same_kind") as pieces:
        pieces.iterrange = (start, stop)  # type: ignore[misc]  # the stubs call it read-only
        for piece in pieces:
            parts = iter(piece if arrays else [piece])
            target = next(parts)
            found = loop(target, *(x if type(x) is float else next(parts) for x in inputs))
            failed_need = max(failed_need, int(found))
    return failed_need
