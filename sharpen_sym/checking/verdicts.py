"""The only module that issues verdicts, each from the evidence that it needs.

A verdict is PROVED, TESTED (it held wherever it was evaluated), REFUTED or UNDECIDED. A *witness*
is a counterexample. A *closed* claim has no variables. A *ball* is a number with an error bound.
There is one function for each kind of evidence, and in each the first case that applies decides:

- `rule` is for a relation between numbers, which was compared at points and perhaps proved.
- `rule_on_worlds` is for one that was compared in *worlds*: small seeded models that give values
  to its symbols, matrices and random variables.
- `rule_on_order` is for an expansion with an O(...) term.
"""

import math
import traceback
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import mpmath
import sympy as sp
from flint import arb, ctx

from sharpen_sym.checking.comparison import Comparison, Outcome
from sharpen_sym.checking.proof.proving import Proof
from sharpen_sym.numerics.mpmath_values import DIGITS, mpmath_agrees
from sharpen_sym.numerics.values import Divergent, NoValue, Value, ball, to_sympy
from sharpen_sym.results.verdict import Status, Verdict, Witness
from sharpen_sym.symbolic import written
from sharpen_sym.symbolic.domain import Domain
from sharpen_sym.symbolic.nodes import Approx

FEWEST_POINTS = 3


@dataclass
class Evidence:
    """All that was found about one relation on one domain."""

    relation: sp.Basic
    domain: Domain
    counts: frozenset[str] = frozenset()  # the variables that bound a sum
    comparisons: list[Comparison] = field(default_factory=list)
    proof: Proof | None = None
    finished: bool = False  # every point of the plan was compared

    @property
    def is_closed(self) -> bool:
        """Whether there is only one point to compare."""
        return not (written.names(self.relation) or self.relation.has(sp.Indexed))

    @property
    def is_certain(self) -> bool:
        return self.is_closed and any(c.outcome is Outcome.CERTAIN for c in self.comparisons)


def undecided(reason: str, relation: sp.Basic | None = None) -> Verdict:
    return Verdict(Status.UNDECIDED, reason, claim=relation)


def crashed(failure: BaseException, relation: sp.Basic | None = None) -> Verdict:
    reason = f"INTERNAL ERROR, a bug in sharpen-sym and no fault of the claim: {failure!r}"
    crash = "".join(traceback.format_exception(failure))
    return Verdict(Status.UNDECIDED, reason, claim=relation, crash=crash)


def rule(stated: sp.Basic, evidence: Evidence) -> Verdict:
    """The verdict on the relation, which the author stated in this form."""
    comparisons, proof, closed = evidence.comparisons, evidence.proof, evidence.is_closed
    if proof is not None and not (
        type(proof) is Proof
        and (proof.relation, proof.domain) == (evidence.relation, evidence.domain)
    ):
        raise TypeError(f"{proof!r} is not a proof of this claim")
    # A point is outside if the claim is not defined there.
    inside = [each for each in comparisons if each.outcome is not Outcome.OUTSIDE]
    agreeing = [each for each in inside if each.agrees]
    others = [each for each in inside if not each.agrees]
    value, recomputed = None, None
    if closed and inside and not isinstance(left := inside[0].left, NoValue):
        value = _digits(left, DIGITS)
        if isinstance(evidence.relation, Approx):
            recomputed = mpmath_agrees(evidence.relation.lhs, ball(left))

    def verdict(status: Status, reason: str, witness: Witness | None = None) -> Verdict:
        reason += "; mpmath gives the same digits" if recomputed else ""
        if status in (Status.TESTED, Status.REFUTED) and any(
            each.point.method.unsure_root for each in comparisons
        ):
            reason += "; a search found no second root, but did not rule one out"
        return Verdict(status, reason, witness, value=value, claim=stated)

    if recomputed is False:
        return undecided(f"Arb finds {value}, but mpmath disagrees", stated)
    for each in others:
        if each.refutes:
            return verdict(Status.REFUTED, _how_refuted(each), _witness(each))
    if not evidence.finished:
        done = f"after {len(comparisons)} points; a larger timeout allows more"
        return verdict(Status.UNDECIDED, f"the work ran out {done}")
    if not inside:
        return verdict(
            Status.UNDECIDED,
            f"no point was found with a value on both sides: {comparisons[0].obstacle}",
        )
    if evidence.is_certain:
        return verdict(Status.PROVED, "by exact or ball arithmetic")
    doubts = [each for each in others if each.outcome in (Outcome.TOO_CLOSE, Outcome.DISPUTED)]
    if proof and agreeing and not doubts:
        return verdict(Status.PROVED, f"{proof.words}; the sides also agree when evaluated")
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
    reason = f"holds at {len(agreeing)} points" if not closed else "holds"
    if sizes := [
        c.point.values[n] for c in agreeing for n in evidence.counts & c.point.values.keys()
    ]:
        reason += f", with counts up to {float(max(map(abs, sizes))):g}"
    if bits := [each.bits for each in agreeing if each.bits]:  # A bit is 0.301 decimal digits.
        reason += f", to at least {int(min(bits) * 0.301)} digits"
    if others:
        reason += f"; {len(others)} more could not be evaluated"
    if outside := len(comparisons) - len(inside):
        reason += f"; {outside} more lie where the claim is not defined"
    return verdict(Status.TESTED, reason)


@dataclass(frozen=True)
class WorldEvidence:
    """What seeded matrices and joint laws have shown of a relation. They prove nothing."""

    agreed: int
    is_closed: bool  # nothing was left to draw
    is_estimated: bool
    bits: int | None = None  # to which a second method found the sides to agree
    skipped: int = 0  # worlds in which a side has no value
    largest: int = 0  # of the sizes and counts
    witness: Witness | None = None
    doubt: str = ""  # why the worlds may not be those that the claim is about
    obstacle: str = ""  # why a world had no answer


def rule_on_worlds(evidence: WorldEvidence) -> Verdict:
    """The verdict on a step of a document, or on a claim about matrices or random variables."""
    estimated = "; derivatives, integrals and series are estimated" if evidence.is_estimated else ""
    if evidence.doubt:
        return undecided(evidence.doubt)
    if witness := evidence.witness:
        if "undefined" in (witness.left, witness.right):
            reason = "wherever one side has a value, the other inverts a singular matrix"
        else:
            reason = f"the relation fails at these values{estimated or ', by ball arithmetic'}"
        return refuted_in_world(reason, witness)
    if evidence.agreed < (1 if evidence.is_closed else FEWEST_POINTS):
        why = evidence.obstacle or "the work ran out; a larger timeout allows more"
        return undecided(f"too few worlds give both sides a value: {why}")

    if not evidence.is_closed:
        reason = f"holds in {evidence.agreed} seeded worlds"
    elif evidence.bits is not None:
        reason = f"holds to {int(evidence.bits * math.log10(2))} digits"
    else:
        reason = "holds numerically" if estimated else "holds by ball arithmetic"
    if evidence.largest:
        reason += f", with sizes up to {evidence.largest}"
    if evidence.skipped:
        reason += f"; in {evidence.skipped} more, a side has no value"
    return Verdict(Status.TESTED, reason + estimated)


def refuted_in_world(reason: str, witness: Witness | None = None) -> Verdict:
    """A document's step gets its witness later, and only if it is to be reported."""
    return Verdict(Status.REFUTED, reason, witness)


def holds_as_printed(*, is_estimated: bool) -> Verdict:
    """The verdict on two numbers whose intervals of rounding overlap."""
    return Verdict(Status.TESTED if is_estimated else Status.PROVED, "holds to the printed digits")


@dataclass
class OrderEvidence:
    """How the error of an expansion compares with its O(...), on the way to the limit."""

    limit: str = ""  # such as "n → ∞"
    bounded: int = 0  # approaches along which it stays bounded
    reach: float = math.inf  # how near to the limit they all come, in powers of ten
    failure: Comparison | None = None  # a point at which it exceeds a multiple that held before
    ratios: Sequence[arb] = ()  # the error over its bound, where it fails
    doubt: str = ""
    finished: bool = False


def rule_on_order(stated: sp.Basic, evidence: OrderEvidence) -> Verdict:
    if failure := evidence.failure:
        ratios = ", ".join(_digits(abs(ratio), 2) for ratio in evidence.ratios)
        reason = (
            f"as {evidence.limit} the error over the O term keeps growing: {ratios}; "
            "left is the error, and right the multiple of the O term that bounded it before"
        )
        witness = _witness(failure)
        point = {
            name: x if len(str(x)) < 12 else sp.Float(x, 6) for name, x in witness.point.items()
        }
        return Verdict(Status.REFUTED, reason, replace(witness, point=point), claim=stated)
    if evidence.doubt or not evidence.finished:
        return undecided(evidence.doubt or "the work ran out; a larger timeout allows more", stated)
    if not evidence.bounded:
        return undecided(f"the domain has no values for both sides as {evidence.limit}", stated)
    reason = f"as {evidence.limit} the error over the O term stays bounded"
    reason += f" along {evidence.bounded} approaches" * (evidence.bounded > 1)
    return Verdict(Status.TESTED, f"{reason}, over {evidence.reach} powers of ten", claim=stated)


def ill_formed(reason: str, relation: sp.Basic | None = None) -> Verdict:
    return Verdict(Status.REFUTED, reason, claim=relation)


def _how_refuted(comparison: Comparison) -> str:
    if comparison.outcome is Outcome.CROSS:
        return "the sides are continuous and cross at a point with these digits, by ball arithmetic"
    reason = "the relation fails" + (" at an exact point" if comparison.point.values else "")
    for name, side in (("right", comparison.right), ("left", comparison.left)):
        if isinstance(side, NoValue):
            reason = f"on the {name}, {side}"
    if comparison.point.method.fallible:
        return f"{reason}; there is no enclosure, but two methods agree"
    if comparison.point.method.estimated:
        return f"{reason}, by bounds on the whole range but for its farthest tails"
    return f"{reason}, by exact or ball arithmetic"


def _witness(comparison: Comparison) -> Witness:
    point, sides = comparison.point, (comparison.left, comparison.right)
    values = dict(sorted(point.values.items())) | dict(
        sorted(point.data.used.items()) if point.data else {}
    )
    digits, most = 6, 2_000 if comparison.outcome is Outcome.DIFFER else 0
    while len({_digits(side, digits) for side in sides}) == 1 and digits < most:
        digits += 1 + digits // 8
    left, right = (_digits(side, digits + 2 * (digits > 6)) for side in sides)
    if left == right:  # as in 1 < 1
        left = right = _digits(sides[0], 6)
    place = {
        name: sp.Float(_digits(x, 12), 12) if type(x) is arb else to_sympy(x)
        for name, x in values.items()
    }
    return Witness(place, left, right)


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
