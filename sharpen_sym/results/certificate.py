"""What was measured of an exported function."""

from collections.abc import Mapping
from dataclasses import dataclass
from textwrap import shorten
from typing import Any

import sympy as sp

from sharpen_sym.symbolic.domain import Domain
from sharpen_sym.symbolic.printing import as_text, domain_as_text


@dataclass(frozen=True)
class Sample:
    """The errors at one point, in units of what float64 cannot avoid."""

    point: Mapping[str, Any]  # floats, and a tuple of them for data
    error: float
    naive_error: float  # of the formula evaluated as printed; NaN for a model


@dataclass(frozen=True, repr=False)
class Certificate:
    """A measurement on fresh points, not a proof."""

    formula: sp.Expr
    domain: Domain
    language: str  # whose code was run
    bound: float
    samples: tuple[Sample, ...]
    unsettled: int = 0  # points left out, because no precision gave the true value
    # Only of a model: the share of everyday points at which its floats gave no answer.
    declined: float | None = None

    @property
    def worst(self) -> Sample:
        return max(self.samples, key=lambda sample: sample.error)

    @property
    def naive_error(self) -> float:
        return max(sample.naive_error for sample in self.samples)

    @property
    def passed(self) -> bool:
        return bool(self.samples) and self.worst.error <= self.bound

    def __repr__(self) -> str:
        lines = [
            f"Certificate: {'passed' if self.passed else 'failed'}, in {self.language}",
            f"formula: {as_text(self.formula)}",
            f"domain: {', '.join(domain_as_text(self.domain)) or 'all real numbers'}",
        ]
        if self.samples:
            lines.append(
                f"worst error on {len(self.samples)} points: {self.worst.error:.2g} units, for a "
                f"bound of {self.bound:g}"
                + f"; as written, {self.naive_error:.2g}"
                * (self.declined is None)
            )
        if self.declined is not None:
            lines.append(f"floats alone gave no answer at {self.declined:.0%} of everyday points")
        return "\n  ".join(shorten(line, 200, placeholder=" …") for line in lines)
