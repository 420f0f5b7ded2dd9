"""Conventions that authors settle once for a whole document, and often do not state.

To add one, list it in `CONVENTIONS`, and look its choice up where the term is evaluated.
"""

from dataclasses import dataclass

from sharpen_sym.expr import terms as t
from sharpen_sym.expr.terms import Term


@dataclass(frozen=True, eq=False)
class Convention:
    subject: str  # the name of the function or family that it bears on
    options: dict[str, str]  # the usual one first, each with the words by which a text picks it
    wording: str  # for a report, with {} for the option

    def bears_on(self, part: Term) -> bool:
        """Whether the value of this term depends on the convention."""
        if self is LAYOUT:
            return isinstance(part, t.Derivative)
        if part.name != self.subject:
            return False
        if self is SPREAD:  # In N(μ, σ²) and N(μ, 1/τ), the form shows that it is a variance.
            match part.args:
                case (_, _, spread):
                    return not spread.has(t.Power, t.Quotient)
            return False
        if self is BASE:
            return not isinstance(part, t.Pdf)
        return isinstance(part, t.Pdf)  # The gamma function has the name of a family too.


BASE = Convention(
    "any log",
    {"e": "natural log", "2": r"base[ -]2|base[ -]two", "10": r"base[ -]10|base[ -]ten"},
    "log has base {}",
)
SPREAD = Convention(
    "normal",
    {
        "variance": r"\b(with|and) (co)?variance",
        "standard deviation": r"\b(with|and) standard dev",
        "precision": r"\b(with|and) precision",
    },
    "the second parameter of a normal law is its {}",
)
GAMMA = Convention("gamma", {"rate": r"\brate\b", "scale": r"\bscale\b"}, "a gamma law has a {}")
EXPONENTIAL = Convention(
    "exponential",
    {"rate": r"\brate\b", "mean": r"with (mean|scale)"},
    "an exponential law is given by its {}",
)
GEOMETRIC = Convention(
    "geometric",
    {"1": "trials", "0": "failures"},
    "a geometric law starts at {}",
)
LAYOUT = Convention(
    "",
    {"denominator": "denominator layout", "numerator": "numerator layout"},
    "Jacobians are in {} layout",
)
CONVENTIONS = (BASE, SPREAD, GAMMA, EXPONENTIAL, GEOMETRIC, LAYOUT)

Choices = dict[Convention, str]
USUAL: Choices = {convention: next(iter(convention.options)) for convention in CONVENTIONS}
