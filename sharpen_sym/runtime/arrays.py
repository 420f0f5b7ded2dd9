"""Convert users' arguments to floats and arrays, and give the result the type that they came in.

A call goes through `align_labels`, then `to_inputs`, and last `wrap_result`. Masked arrays and the
labels of pandas and xarray are kept. Those two are never imported here: whoever passes their arrays
has done that.
"""

import sys
from collections.abc import Sequence
from itertools import combinations
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

_PLAIN = frozenset({float, int, np.ndarray})
_FLOAT = np.dtype(float)
_EXACT = 2**53  # Floats hold all integers up to this, and only some beyond.


def as_real(name: str, value: Any) -> NDArray[Any]:
    """An array of real numbers, with NaN for what is masked or missing. Most are not copied."""
    try:
        value = _with_masks(value)
        array = np.asarray(value)
        if array.dtype.kind == "O" and value is not None:
            if pandas := sys.modules.get("pandas"):
                array = np.where(pandas.isna(array), np.nan, array)
            array = array.astype(float)
    except (TypeError, ValueError, OverflowError) as failure:
        raise ValueError(f"{name} must hold real numbers: {failure}") from None
    if array.dtype.kind not in "biuf":
        raise ValueError(f"{name} must hold real numbers, not {value!r:.60}")
    if _is_masked(value):
        array = np.where(value.mask, np.nan, array)
    if (integer := _inexact_integer(value, array)) is not None:
        raise ValueError(
            f"{name} holds the integer {integer}, which a float cannot hold exactly: "
            "subtract an offset first, or convert it to float if rounding does no harm"
        )
    return array


def are_plain(args: Sequence[Any], size: int | None) -> bool:
    """Whether compiled code takes them as they are: numbers, and packed vectors of this size."""
    for arg in args:
        kind = type(arg)
        if kind is np.ndarray:
            if arg.shape != (size,) or arg.dtype != _FLOAT or not arg.flags.carray:
                return False
        elif not (isinstance(arg, float) or (kind is int and -_EXACT <= arg <= _EXACT)):
            return False
    return True


def _inexact_integer(value: Any, array: NDArray[Any]) -> int | None:
    """An integer of `value` that no float equals. `array` may have rounded it already."""
    if getattr(getattr(value, "dtype", None), "kind", "") == "f" or not array.size:
        return None
    if array.min().item() > -_EXACT and array.max().item() < _EXACT:
        return None
    is_large = np.abs(array, dtype=float) >= _EXACT
    # NumPy would take a table's integer columns through the type of its float columns.
    as_given = np.asarray(value.astype(object) if _is_pandas(value) else value, dtype=object)
    integers = (int(x) for x in as_given[is_large] if isinstance(x, Integral))
    return next((n for n in integers if float(n) != n), None)


def _with_masks(value: Any) -> Any:
    """Lists that hold masked arrays, as one masked array. NumPy would drop the masks."""
    if not isinstance(value, list | tuple) or _PLAIN.issuperset(map(type, value)):
        return value
    items = [_with_masks(item) for item in value]
    if not any(map(_is_masked, items)):
        return value
    # As objects, so that integers beside floats are not rounded.
    return np.ma.stack([np.ma.array(item, dtype=object) for item in items])


def to_inputs(names: Sequence[str], args: Sequence[Any]) -> tuple[list[Any], tuple[int, ...]]:
    """The arguments as floats and real arrays, and the shape to which they broadcast."""
    inputs, shapes = [], set()
    for name, arg in zip(names, args, strict=True):
        if type(arg) is not float:
            arg = as_real(name, arg)
            if arg.ndim:
                shapes.add(arg.shape)
            else:
                arg = float(arg)
        inputs.append(arg)
    shape = np.broadcast_shapes(*shapes) if len(shapes) > 1 else next(iter(shapes), ())
    return inputs, shape


def align_labels(names: Sequence[str], args: Sequence[Any]) -> Sequence[Any]:
    """Align labelled arguments, so that broadcasting by position pairs only equal labels.

    Raises a `ValueError` if their indexes differ.
    """
    if _PLAIN.issuperset(map(type, args)):
        return args
    args = [_with_masks(arg) for arg in args]
    named = [k for k, arg in enumerate(args) if _is_xarray(arg)]
    if len(named) > 1:
        xarray = sys.modules["xarray"]
        try:
            aligned = xarray.align(*(args[k] for k in named), join="exact", copy=False)
        except ValueError as failure:
            listed = " and ".join(names[k] for k in named)
            raise ValueError(f"{listed} have different indexes: align them first") from failure
        broadcast = dict(zip(named, xarray.broadcast(*aligned), strict=True))
        args = [broadcast.get(k, arg) for k, arg in enumerate(args)]
    for (name, x), (other_name, y) in combinations(zip(names, args, strict=True), 2):
        for labels, other_labels in zip(_labels(x)[::-1], _labels(y)[::-1], strict=False):
            if labels is not None and other_labels is not None and not labels.equals(other_labels):
                hint = "; a Series goes with the columns of a DataFrame" if x.ndim != y.ndim else ""
                raise ValueError(
                    f"{name} and {other_name} have different indexes: align them first{hint}"
                )
    return args


def wrap_result(result: Any, args: Sequence[Any], out: Any = None) -> Any:
    """The result as a scalar, or as a labelled or masked array if an argument was one.

    `args` come from `align_labels`. If `out` is given, the result is copied into it.
    """
    if out is not None:
        # This copies as any of NumPy's functions would, after the same checks.
        return np.positive(_masked_like(result, args), out=out)
    if result.ndim == 0:
        return result.item()
    if _PLAIN.issuperset(map(type, args)):
        return result
    for arg in args:
        if _is_pandas(arg) and arg.shape == result.shape:
            return type(arg)(result, *arg.axes, dtype=result.dtype, copy=False)
        if _is_xarray(arg) and arg.shape == result.shape:
            return type(arg)(result, arg.coords, arg.dims)
    return _masked_like(result, args)


def _masked_like(result: Any, args: Sequence[Any]) -> Any:
    if masks := [np.ma.getmaskarray(arg) for arg in args if _is_masked(arg)]:
        hidden = np.any([np.broadcast_to(mask, result.shape) for mask in masks], axis=0)
        return np.ma.MaskedArray(result, hidden)
    return result


def _labels(value: Any) -> list[Any]:
    """The index of each axis, or None where it has none."""
    if _is_xarray(value):
        return [value.indexes.get(dimension) for dimension in value.dims]
    return list(value.axes) if _is_pandas(value) else []


def _is_pandas(value: Any) -> bool:
    return hasattr(type(value), "iloc")


def _is_xarray(value: Any) -> bool:
    return isinstance(value, getattr(sys.modules.get("xarray"), "DataArray", ()))


def _is_masked(value: Any) -> bool:
    # `numpy.ma` is slow to import, and plain arrays are by far the most common.
    subclass = isinstance(value, np.ndarray) and type(value) is not np.ndarray
    return subclass and isinstance(value, np.ma.MaskedArray)
