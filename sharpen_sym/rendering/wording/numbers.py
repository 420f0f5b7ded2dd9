"""How a recomputed number is set beside the printed one, in every kind of report."""

from decimal import Decimal

from sharpen_sym.model.report import Step
from sharpen_sym.model.verdict import Verdict


def recomputed(step: Step, verdict: Verdict, extra: int = 4) -> str:
    """The value with a few more digits than were printed, or "?" if there is none."""
    if verdict.value is None:
        return "?"
    value, printed = Decimal(verdict.value), Decimal(step.claim.relation.rhs.text)
    wanted = value.adjusted() - int(printed.as_tuple().exponent) + 1 + extra
    digits = max(1, min(max(wanted, 3), len(value.as_tuple().digits)))
    return (
        f"{value:.{digits}g}"
        if not 0 <= value.adjusted() < 9
        else f"{value:.{max(0, digits - value.adjusted() - 1)}f}"
    )


def only_as_rounded(step: Step, verdict: Verdict, bound: str | None) -> bool:
    """Whether a cell printed as "≥ x" (or "≤ x") rounds to x but lies on its other side."""
    if bound is None or verdict.value is None or not verdict.status.holds:
        return False
    value, printed = Decimal(verdict.value), Decimal(step.claim.relation.rhs.text)
    return value < printed if bound == "≥" else value > printed
