"""Words for the strength of evidence, on two scales."""

import warnings
from bisect import bisect_right
from math import nextafter
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sharpen_sym.runtime.arrays import as_real, wrap_result

_MANY = 500  # values, from which a comparison with each step is quicker than a search


class _Scale:
    """Maps numbers to words. Each word but the first begins at its step, and NaN gives None."""

    def __init__(self, steps: list[float], words: list[str]) -> None:
        self._steps, self._words = steps, np.array([*words, None], dtype=object)
        self._sorted = np.array([*steps, np.nan])

    def __call__(self, name: str, given: Any, least: float = -np.inf) -> Any:
        if type(given) is float and given >= least:
            return self._words[bisect_right(self._steps, given)]
        values = as_real(name, given)
        if least > -np.inf and (below := values[values < least]).size:
            need = f"{name} >= {least} is needed"
            raise ValueError(f"{name} = {below[0]} is outside the domain: {need}")
        if values.size < _MANY:
            places = self._sorted.searchsorted(values, "right")
        else:
            # Start at the place for NaN. Step down for a number, and for each step above it.
            places = np.full(values.shape, len(self._sorted), np.uint8)
            places -= values == values
            for step in self._sorted[:-1]:
                places -= values < step
        return wrap_result(np.asarray(self._words.take(places), object), [given])


def _two_sided(small: str, large: str) -> _Scale:
    """Jeffreys' scale in both directions. `small` and `large` are "for" and "against"."""
    weakest, *stronger = _STRENGTHS
    words = [f"{word} {small} the null" for word in reversed(stronger)]
    words += [weakest, *(f"{word} {large} the null" for word in stronger)]
    # A step belongs to the stronger grade, on both sides.
    inverses = [nextafter(1 / step, 1) for step in reversed(_HALF_POWERS[1:])]
    return _Scale([*inverses, *_HALF_POWERS[1:]], words)


_BICKEL = _Scale(
    [nextafter(-1, 0), 1, 2, 3, 5, 7],
    ["favours the null", "negligible", "weak", "moderate", "strong", "very strong", "overwhelming"],
)
_STRENGTHS = ["barely worth mentioning", "substantial", "strong", "very strong", "decisive"]
_HALF_POWERS = [10 ** (k / 2) for k in range(5)]
_FOR_NULL, _AGAINST_NULL = _two_sided("against", "for"), _two_sided("for", "against")
_ODDS = _Scale(_HALF_POWERS, ["negative", *_STRENGTHS])


def evidence_grade(weight: ArrayLike) -> Any:
    """The grade of `weight_of_evidence`: bits against the null, and not a Bayes factor.

    Formula: "negligible" within 1 bit of 0, on either side, and "favours the null" from -1 down;
    "weak", "moderate", "strong", "very strong" and "overwhelming" from 1, 2, 3, 5 and 7 bits.
    NaN has the grade None.
    Domain: any weight.
    Source: Bickel (2018), Table 1, whose first grade is mirrored below 0.
    Error: none, for these are comparisons.
    """
    return _BICKEL("weight", weight)


def jeffreys_grade(
    odds: ArrayLike | None = None,
    *,
    for_null: ArrayLike | None = None,
    against_null: ArrayLike | None = None,
) -> Any:
    """The grade of a Bayes factor, with its direction, such as "decisive against the null".

    Every Bayes factor of this package is `for_null` (B01); `against_null` is its inverse (B10).
    `odds` says neither, and is deprecated: its grades have no direction, and are "negative"
    below 1.

    Formula: "barely worth mentioning" within a factor of 10^(1/2) of 1; then "substantial",
    "strong", "very strong" and "decisive" from 10^(k/2) or its inverse, for k = 1 to 4. NaN has the
    grade None.
    Domain: a factor >= 0.
    Source: Jeffreys' scale, as in Wright (2023), with its last row restored.
    Error: none, for these are comparisons.
    """
    given = [x for x in (odds, for_null, against_null) if x is not None]
    if len(given) != 1:
        raise TypeError("jeffreys_grade needs exactly one of for_null= and against_null=")
    if for_null is not None:
        return _FOR_NULL("for_null", for_null, 0)
    if against_null is not None:
        return _AGAINST_NULL("against_null", against_null, 0)
    warnings.warn(
        "say which way the odds point: jeffreys_grade(for_null=bayes_factor(p)), "
        "or jeffreys_grade(against_null=odds)",
        FutureWarning,
        stacklevel=2,
    )
    return _ODDS("odds", odds, 0)
