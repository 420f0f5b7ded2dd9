"""Words for the strength of evidence, on two scales."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sharpen_sym.runtime.arrays import as_real, like

_BICKEL = [
    "favours the null",
    "negligible",
    "weak",
    "moderate",
    "strong",
    "very strong",
    "overwhelming",
]
_JEFFREYS = ["barely worth mentioning", "substantial", "strong", "very strong", "decisive"]
_HALF_POWERS = [10 ** (k / 2) for k in range(5)]


def evidence_grade(weight: ArrayLike) -> Any:
    """The grade of `weight_of_evidence`: bits against the null, and not a Bayes factor.

    Formula: "negligible" within 1 bit of 0, on either side, and "favours the null" from -1 down;
    "weak", "moderate", "strong", "very strong" and "overwhelming" from 1, 2, 3, 5 and 7 bits.
    NaN has the grade None.
    Domain: any weight.
    Source: Bickel (2018), Table 1, whose first grade is mirrored below 0.
    Error: none, for these are comparisons.
    """
    steps = [np.nextafter(-1, 0), 1, 2, 3, 5, 7]
    return _graded(weight, as_real("weight", weight), steps, _BICKEL)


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
    offered = {"odds": odds, "for_null": for_null, "against_null": against_null}
    given = [(name, factor) for name, factor in offered.items() if factor is not None]
    if len(given) != 1:
        raise TypeError("jeffreys_grade needs exactly one of for_null= and against_null=")
    ((name, factor),) = given
    values = as_real(name, factor)
    if (negative := values[values < 0]).size:
        raise ValueError(f"{name} = {negative[0]} is outside the domain: {name} >= 0 is needed")
    if name == "odds":
        warnings.warn(
            "say which way the odds point: jeffreys_grade(for_null=bayes_factor(p)), "
            "or jeffreys_grade(against_null=odds)",
            FutureWarning,
            stacklevel=2,
        )
        return _graded(factor, values, _HALF_POWERS, ["negative", *_JEFFREYS])
    small, large = ("against", "for") if name == "for_null" else ("for", "against")
    words = [f"{word} {small} the null" for word in _JEFFREYS[:0:-1]]
    words += [_JEFFREYS[0], *(f"{word} {large} the null" for word in _JEFFREYS[1:])]
    # A step belongs to the stronger grade, on both sides.
    inverses = [np.nextafter(1 / step, 1) for step in _HALF_POWERS[:0:-1]]
    return _graded(factor, values, [*inverses, *_HALF_POWERS[1:]], words)


def _graded(given: Any, values: np.ndarray, steps: list[Any], words: list[str]) -> Any:
    # NaN passes no comparison, so it is left at the first place.
    places = np.zeros(values.shape, np.uint8)
    for step in (-np.inf, *steps):
        places += values >= step
    return like(np.asarray(np.array([None, *words], dtype=object).take(places), object), [given])
