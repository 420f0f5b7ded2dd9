"""Words for the strength of evidence, on two scales."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sharpen_sym.runtime.arrays import as_real, like


def evidence_grade(weight: ArrayLike) -> Any:
    """The grade of a weight of evidence in bits, for the alternative. NaN has the grade None.

    Formula: "favours the null" below 0; then "negligible", "weak", "moderate", "strong",
    "very strong" and "overwhelming" from 0, 1, 2, 3, 5 and 7 bits.
    Domain: any weight.
    Source: Bickel (2018), Table 1.
    Error: none, for these are comparisons.
    """
    words = [
        "favours the null",
        "negligible",
        "weak",
        "moderate",
        "strong",
        "very strong",
        "overwhelming",
    ]
    return _graded(weight, as_real("weight", weight), [0, 1, 2, 3, 5, 7], words)


def jeffreys_grade(odds: ArrayLike) -> Any:
    """The grade of the odds for a hypothesis. Against the null, they are 1/bayes_factor(p).

    Formula: "negative" below 1; then "barely worth mentioning", "substantial", "strong",
    "very strong" and "decisive" from 10^(k/2), for k = 0 to 4. NaN has the grade None.
    Domain: odds >= 0.
    Source: Jeffreys' scale, as in Wright (2023), with its last row restored.
    Error: none, for these are comparisons.
    """
    values = as_real("odds", odds)
    if (negative := values[values < 0]).size:
        raise ValueError(f"odds = {negative[0]} is outside the domain: odds >= 0 is needed")
    words = [
        "negative",
        "barely worth mentioning",
        "substantial",
        "strong",
        "very strong",
        "decisive",
    ]
    return _graded(odds, values, [10 ** (k / 2) for k in range(5)], words)


def _graded(given: Any, values: np.ndarray, steps: list[Any], words: list[str]) -> Any:
    # NaN passes no comparison, so it is left at the first place.
    places = np.zeros(values.shape, np.uint8)
    for step in (-np.inf, *steps):
        places += values >= step
    return like(np.asarray(np.array([None, *words], dtype=object).take(places), object), [given])
