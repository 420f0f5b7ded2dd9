"""The only module that issues verdicts, each from the evidence that it needs."""

from collections.abc import Sequence

import mpmath
import sympy as sp
from flint import ctx

from sharpen_sym.checking.comparison import Comparison, Outcome
from sharpen_sym.model.verdict import Status, Verdict, Witness
from sharpen_sym.precise.values import Divergent, NoValue, Value, ball, to_sympy

REPORTED_DIGITS = 50
FEWEST_POINTS = 3


def undecided(reason: str, relation: sp.Basic | None = None) -> Verdict:
    return Verdict(Status.UNDECIDED, reason, claim=relation)


def rule(
    relation: sp.Basic, comparisons: Sequence[Comparison], argument: str | None, whole_domain: bool
) -> Verdict:
    """Weigh the comparisons, and the argument for the whole domain if one was found.

    `whole_domain` says that the domain has no points but those that were compared.
    """
    inside = [each for each in comparisons if each.outcome is not Outcome.OUTSIDE]
    agreeing = [each for each in inside if each.agrees]
    others = [each for each in inside if not each.agrees]
    value = None
    if whole_domain and len(inside) == 1 and not isinstance(inside[0].left, NoValue):
        value = _digits(inside[0].left, REPORTED_DIGITS)

    def verdict(status: Status, reason: str, witness: Witness | None = None) -> Verdict:
        return Verdict(status, reason, witness, value=value, claim=relation)

    for each in others:
        if each.outcome is Outcome.DIFFER:
            return verdict(Status.REFUTED, _how_refuted(each), _witness(each))
    if not comparisons:
        return verdict(Status.UNDECIDED, "no point could be evaluated in the time allowed")
    if not inside:
        return verdict(
            Status.UNDECIDED,
            f"no point was found with a value on both sides: {comparisons[0].obstacle}",
        )
    if whole_domain and all(each.outcome is Outcome.CERTAIN for each in inside):
        return verdict(Status.PROVED, "by exact or ball arithmetic")
    doubts = [each for each in others if each.outcome in (Outcome.TOO_CLOSE, Outcome.DISPUTED)]
    if argument and agreeing and not doubts:
        return verdict(Status.PROVED, f"{argument}; the sides also agree when evaluated")
    if (
        doubts
        or len(agreeing) < min(FEWEST_POINTS, len(comparisons))
        or len(others) > 2 * len(agreeing)
    ):
        obstacles = [each.obstacle for each in doubts or others]
        return verdict(
            Status.UNDECIDED,
            obstacles[0] if obstacles else "too few points have a value on both sides",
        )
    reason = f"holds at {len(agreeing)} points" if not whole_domain else "holds"
    if bits := [each.bits for each in agreeing if each.bits]:
        reason += f", to at least {int(min(bits) * 0.301)} digits"
    if others:
        reason += f"; {len(others)} more could not be evaluated"
    if outside := len(comparisons) - len(inside):
        reason += f"; {outside} more lie where the claim is not defined"
    return verdict(Status.TESTED, reason)


def _how_refuted(comparison: Comparison) -> str:
    reason = "the relation fails" + (" at an exact point" if comparison.point.values else "")
    for name, side in (("right", comparison.right), ("left", comparison.left)):
        if isinstance(side, NoValue):
            reason = f"on the {name}, {side}"
    if comparison.point.method.estimated:
        return f"{reason}; there is no enclosure, but two methods agree"
    return f"{reason}, by exact or ball arithmetic"


def _witness(comparison: Comparison) -> Witness:
    point, sides = comparison.point, (comparison.left, comparison.right)
    values = dict(sorted(point.values.items())) | dict(
        sorted(point.data.used.items()) if point.data else {}
    )
    digits = 6
    while len({_digits(side, digits) for side in sides}) == 1 and digits < 2_000:
        digits += 1 + digits // 8
    left, right = (_digits(side, digits + 2 * (digits > 6)) for side in sides)
    if left == right:  # as in 1 < 1
        left = right = _digits(sides[0], 6)
    return Witness({name: to_sympy(value) for name, value in values.items()}, left, right)


def _digits(side: Value | NoValue, most: int) -> str:
    """At most so many digits, and none that the ball leaves in doubt."""
    if isinstance(side, NoValue):
        signs = {1: "oo", -1: "-oo", 0: "diverges"}
        return signs[side.sign] if isinstance(side, Divergent) else "undefined"
    with ctx.workprec(4 * most + 20), mpmath.workdps(most + 5):
        value = ball(side)
        if value.contains(0):
            return "0" if value.rad() < 1e-15 else f"0 ± {value.rad().str(2, radius=False)}"
        sure = max(1, min(most, int(value.rel_accuracy_bits() * 0.302) + 1))
        number = mpmath.mpf(tuple(map(int, value.mid().man_exp())))
        text: str = mpmath.nstr(number, sure, min_fixed=-5, max_fixed=max(sure, 6) + 1)
    return text.removesuffix(".0").replace(".0e", "e")
