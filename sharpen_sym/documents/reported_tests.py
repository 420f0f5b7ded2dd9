"""What is read of a reported test. Numbers are kept as they are printed."""

import re
from dataclasses import dataclass

from sharpen_sym.syntax.source import Place

DEGREES = r"\d{1,12}(?:\.\d{1,12})?"
NUMBER = r"(?:[-−–]\s?)?(?:\d{1,30}(?:\.\d{1,30})?|\.\d{1,30})(?:[eE][-−+]?\d{1,3})?"


def plain_number(number: str) -> str:
    return re.sub(r"[\s,]", "", re.sub("[−–]", "-", number))


@dataclass(frozen=True)
class ConfidenceInterval:
    """What `t.test` prints below its p value."""

    place: Place
    typed: str
    level: str  # in percent
    ends: tuple[str, str]
    means: tuple[str, ...]
    null: str


@dataclass(frozen=True)
class ReportedTest:
    place: Place
    typed: str
    kind: str  # t, F, chi2, Q, z or r
    degrees: tuple[str, ...]
    statistic_sign: str
    statistic: str
    sign: str
    p: str
    # The readings that the text allows, the likeliest first: "both", "upper", "lower", and for a
    # one-sided test of unknown direction, "nearer" and "farther".
    tails: tuple[str, ...]
    adjusted: bool = False  # the text nearby speaks of a correction
    interval: ConfidenceInterval | None = None
    # A comma may part thousands or two numbers, so that χ²(1,234) has a second reading.
    other_degrees: tuple[tuple[str, ...], ...] = ()
