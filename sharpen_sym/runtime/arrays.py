"""Take arguments as users hold them, and give the result back in kind."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray


def as_real(name: str, value: Any) -> NDArray[Any]:
    """An array of real numbers, with NaN for what is masked. Most arrays are not copied."""
    try:
        array = np.asarray(value)
        if array.dtype.kind == "O" and value is not None:
            array = array.astype(float)
    except (TypeError, ValueError, OverflowError) as failure:
        raise ValueError(f"{name} must hold real numbers: {failure}") from None
    if array.dtype.kind not in "biuf":
        raise ValueError(f"{name} must hold real numbers, not {value!r:.60}")
    return np.where(value.mask, np.nan, array) if _is_masked(value) else array


def _is_masked(value: Any) -> bool:
    # `numpy.ma` is slow to import, and plain arrays are by far the most common.
    subclass = isinstance(value, np.ndarray) and type(value) is not np.ndarray
    return subclass and isinstance(value, np.ma.MaskedArray)


def like(result: NDArray[np.float64], args: Sequence[Any]) -> Any:
    """A float, a masked array, or a pandas Series or DataFrame, if the arguments were."""
    if result.ndim == 0:
        return float(result)
    labelled = [arg for arg in args if hasattr(arg, "iloc") and arg.shape == result.shape]
    if labelled:
        first = labelled[0]
        if not all(a.equals(b) for x in labelled for a, b in zip(x.axes, first.axes, strict=True)):
            raise ValueError("the arguments have different indexes: align them first")
        return type(first)(result, *first.axes, copy=False)
    if masks := [np.ma.getmaskarray(arg) for arg in args if _is_masked(arg)]:
        hidden = np.any([np.broadcast_to(mask, result.shape) for mask in masks], axis=0)
        return np.ma.MaskedArray(result, hidden)
    return result
