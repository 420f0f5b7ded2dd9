"""Judge one claim: evaluate it first, and look for a proof second.

`preparation` puts the claim into the form that is evaluated. `EvidenceCollector` gathers evidence
on it, or `orders` does if it has an O(...). `verdicts` turns the evidence into a verdict.

All seconds here, as in `attempt(0.5)`, are *nominal*: counted work, not time (`numerics.work`). A
*landmark* is a kink, a pole, a peak, or where an inequality is tightest. A *descent* searches for
the point at which an inequality holds by the least. A *closed* claim has no variables or data.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import combinations, islice, zip_longest

import sympy as sp
from flint import ctx

from sharpen_sym.checking import verdicts
from sharpen_sym.checking.comparison import (
    Comparison,
    Outcome,
    check_roots,
    compare,
    compare_by_first_method,
    disputed,
    effort_for,
    recheck_agreement,
    seconds_per_search,
    while_affordable,
)
from sharpen_sym.checking.orders import gather_order_evidence
from sharpen_sym.checking.points import search
from sharpen_sym.checking.points.sampling import Sampler, broken_assumption, simpler_points
from sharpen_sym.checking.points.search import (
    Descent,
    check_infinite_count,
    find_crossing,
    integer_crossings,
)
from sharpen_sym.checking.points.special_points import (
    compare_exactly,
    irrational_points,
    is_closed_form,
    points_at_landmarks,
)
from sharpen_sym.checking.preparation import has_order_statistics, prepare, proportion_as_equation
from sharpen_sym.checking.proof import proving
from sharpen_sym.checking.verdicts import Evidence
from sharpen_sym.errors import InputError
from sharpen_sym.numerics.evaluate import difference, signs
from sharpen_sym.numerics.integrals import is_estimated
from sharpen_sym.numerics.values import NoValue, Point, Unsupported, to_sympy
from sharpen_sym.numerics.work import SECOND, attempt, spent
from sharpen_sym.results.claim import Claim
from sharpen_sym.results.verdict import Status, Verdict
from sharpen_sym.symbolic import written
from sharpen_sym.symbolic.domain import Domain
from sharpen_sym.symbolic.nodes import Approx, Proportional, Root, Rounded
from sharpen_sym.symbolic.printing import as_text

# Gather the evidence on one relation: comparisons at points, and a proof for all of them.
#
# `EvidenceCollector._fails` is the plan: three ordinary points, our own proof rules, the first
# point at high precision, hard points (edges and landmarks), and then the searches of `points/`.
# Each `_fails...` method records its comparisons, and returns True once one refutes the claim. The
# plan depends on the claim alone. A larger allowance can only finish it, never change it.

_HAS_REGIONS = (sp.Abs, sp.Max, sp.Min, sp.Piecewise, sp.sign, sp.Le, sp.Lt, sp.Ge, sp.Gt)
_UNCLEAR = (Outcome.TOO_CLOSE, Outcome.UNSETTLED)
_POINTS_BESIDE_A_PROOF = 6
_ROOT_WORK = 0.3 * SECOND  # on the search for second roots, at the points that agree
_MOST_EXACT_POINTS = 8
_SIMPLE_BITS = 12  # Algebra is tried only at values that are this short.


class EvidenceCollector:
    """Fills `evidence` as it goes, so what was gathered stands even if the work runs out."""

    def __init__(self, relation: sp.Basic, domain: Domain) -> None:
        self.relation, self.domain = relation, domain
        self.effort = effort_for(relation)
        self.sampler = Sampler(
            relation, domain, self.effort.edge_exponent, self.effort.search_exponent
        )
        self.evidence = Evidence(relation, domain, self.sampler.lengths)
        self.comparisons = self.evidence.comparisons
        self._names = sorted(written.names(relation))
        self._seen: set[frozenset[object]] = set()
        self._exact_points_left = _MOST_EXACT_POINTS
        self._root_work_left = _ROOT_WORK

    def run(self, claim: Claim, proof_seconds: float) -> None:
        """Follow the plan. SymPy is asked for a proof last, unless the claim asks for it first."""
        refuted = self._fails(claim, proof_seconds if claim.proof_first else 0.0)
        self.evidence.finished = True
        if claim.proof_first:
            return
        settled = refuted or self.evidence.proof or self.evidence.is_certain
        if proof_seconds and not settled and any(each.agrees for each in self.comparisons):
            self.evidence.proof = proving.sympy_proof(self.relation, self.domain, proof_seconds)

    def _fails(self, claim: Claim, proof_seconds: float) -> bool:
        first, start = self.sampler.draw("simple"), spent()
        if self._fails_at([first, *self._draws("negative", "generic")], ordinary=True):
            return True
        if self.evidence.is_certain:
            return False
        cost = (spent() - start) / len(self.comparisons)  # of one point
        with attempt(1):
            # An integral that we computed came from the same table as its proof would.
            if not (claim.is_computed and self.relation.has(sp.Integral)):
                self.evidence.proof = proving.quick_proof(self.relation, self.domain)
        agrees = any(each.agrees for each in self.comparisons)
        if self.evidence.proof and agrees and is_estimated(self.relation):
            return False  # Our own rules take nothing on trust, and each further point is costly.
        if proof_seconds and not self.evidence.proof:
            self.evidence.proof = proving.sympy_proof(self.relation, self.domain, proof_seconds)
        if self.evidence.proof:
            return self._fails_at(islice(self._hard_points(first), _POINTS_BESIDE_A_PROOF))
        if self._fails_at_high_precision():
            return True
        if self.evidence.is_closed:
            return False
        return (
            self._fails_at(
                while_affordable(islice(self._hard_points(first), self.effort.points), cost)
            )
            or self._fails_in_a_search(first, seconds_per_search(cost))
            or self._fails_at_irrationals(first)
            or self._record(find_crossing(self.sampler, self.comparisons))
            or self._fails_at_far_integers(first)
        )

    def _fails_at_far_integers(self, base: Point) -> bool:
        suspects = self._screen(integer_crossings(self.sampler, [*self.comparisons]), 0.5)
        if self._fails_among(suspects, ordinary=False):
            return True
        with attempt(0.5):
            self._record(check_infinite_count(self.sampler, base))
        return False

    def _record(self, found: Comparison | None) -> bool:
        """Add a comparison to the evidence, and return whether it refutes the claim."""
        if found is None:
            return False
        self.comparisons.append(self._validate(found))
        return self.comparisons[-1].refutes

    def _validate(self, found: Comparison) -> Comparison:
        """Let a failure refute only at a point that meets every assumption and has single roots."""
        if self.relation.has(Root) and (found.refutes or self._root_work_left > 0):
            start = spent()
            found = check_roots(self.relation, found)
            self._root_work_left -= spent() - start
        broken = broken_assumption(self.domain, found.point) if found.refutes else None
        if broken is None:
            return found
        why = f"it fails at some points, but none of them was shown to meet {as_text(broken)}"
        return disputed(found.point, why)

    def _compare(self, point: Point, precisions: Sequence[int] = ()) -> Comparison:
        return compare(
            self.relation, point, precisions or self.effort.usual, self.domain.where_defined
        )

    def _unseen(self, points: Iterable[Point]) -> Iterator[Point]:
        for point in points:
            if (key := frozenset([*point.values.items(), point.data])) not in self._seen:
                self._seen.add(key)
                yield point

    def _fails_at(self, points: Iterable[Point], ordinary: bool = False) -> bool:
        return self._fails_among(self._unseen(points), ordinary)

    def _fails_among(self, points: Iterable[Point], ordinary: bool) -> bool:
        """Compare at each point. Only at `ordinary` ones is a near tie tried at high precision."""
        for point in points:
            found = self._compare(point)
            if found.outcome in _UNCLEAR and not found.point.method.estimated:
                if ordinary:
                    found = self._compare(point, self.effort.deep)
                found = self._settle_by_algebra(found)
            # Far out, the sides of a strict inequality may well be too close to tell apart.
            if found.outcome is Outcome.TOO_CLOSE and not ordinary:
                found = replace(found, outcome=Outcome.UNSETTLED)
            if self._record(found):
                self._simplify_witness()
                return True
        return False

    def _settle_by_algebra(self, unclear: Comparison) -> Comparison:
        """Try exact algebra where the balls left a comparison open, but only a few times."""
        values = unclear.point.values
        simple = all(x.height_bits() <= _SIMPLE_BITS for x in values.values())
        if unclear.outcome in _UNCLEAR and simple and self._exact_points_left:
            self._exact_points_left -= 1
            exact = {name: to_sympy(x) for name, x in values.items()}
            found = compare_exactly(self.relation, self.domain, exact, self.effort.usual)
            if found and found.outcome not in _UNCLEAR:
                return replace(found, point=unclear.point)
        return unclear

    def _fails_at_high_precision(self) -> bool:
        """Look at the first point again: for a gap that is tiny, and for mass that was missed."""
        point = self.comparisons[0].point
        if self.effort.deep != self.effort.usual:
            found = self._compare(point, self.effort.deep)
            if found.agrees or found.outcome in (Outcome.DIFFER, Outcome.DISPUTED):
                self.comparisons[0] = found
        if self.comparisons[0].agrees and point.method.estimated:
            with attempt(0.3):
                self.comparisons[0] = recheck_agreement(self.relation, self.comparisons[0])
        self._root_work_left = _ROOT_WORK
        self.comparisons[0] = self._validate(self.comparisons[0])
        return self.comparisons[0].refutes

    def _fails_in_a_search(self, first: Point, seconds: float) -> bool:
        base = next((each.point for each in self.comparisons if each.agrees), first)
        for search_from in search.SEARCHES:
            suspects = self._screen(search_from(self.sampler, base), seconds)
            if self._fails_among(suspects, ordinary=search_from is search.ties):
                return True
        for descent, start in self._descents():
            with attempt(2 * seconds):
                descent.run(start)
            if self._fails_among(self._screen(descent.lowest_points(), seconds), ordinary=False):
                return True
        return False

    def _screen(self, points: Iterable[Point], seconds: float) -> list[Point]:
        """Compare quickly, within these nominal seconds. Return the points to compare in full."""
        suspects: list[Point] = []
        with attempt(seconds):
            for point in self._unseen(points):
                found = compare_by_first_method(
                    self.relation, point, self.effort.usual, self.domain.where_defined
                )
                if found.agrees:
                    self._record(found)
                elif found.refutes:
                    return [point, *suspects]
                elif found.outcome in _UNCLEAR and not found.point.method.estimated:
                    suspects.append(point)
        return suspects[:_MOST_EXACT_POINTS]

    def _descents(self) -> Iterator[tuple[Descent, Point]]:
        """Yield the descents to run on an inequality, each with its starting point."""
        if not self.relation.is_Relational or isinstance(self.relation, sp.Eq):
            return
        agreeing = [each for each in self.comparisons if each.agrees]
        for each in agreeing[:2]:
            if not any(isinstance(side, NoValue) for side in (each.left, each.right)):
                sign = 1 if isinstance(self.relation, sp.Gt | sp.Ge) else -1
                if isinstance(self.relation, sp.Ne):
                    sign = max(signs(difference(each.left, each.right)))
                for relative in (True, False):
                    yield Descent(self.relation, self.sampler, sign, relative), each.point

    def _simplify_witness(self) -> None:
        """Replace the last comparison by one that also refutes, at simpler numbers."""
        with attempt(0.2):
            if is_estimated(self.relation):
                return
            for name in self.sampler.names:
                found = map(
                    self._compare, simpler_points(self.sampler, name, self.comparisons[-1].point)
                )
                failing = (each for each in map(self._validate, found) if each.refutes)
                self.comparisons[-1] = next(failing, self.comparisons[-1])

    def _fails_at_irrationals(self, base: Point) -> bool:
        if not is_closed_form(self.relation):
            return False
        for values in irrational_points(self.sampler, base):
            found = compare_exactly(self.relation, self.domain, values, self.effort.usual)
            if found and found.refutes:
                return self._record(found)
        return False

    def _draws(self, *styles: str) -> Iterator[Point]:
        if self.evidence.is_closed:
            return
        for style in styles:
            with suppress(InputError):  # The first point has shown that the domain has some.
                yield self.sampler.draw(style)

    def _hard_points(self, base: Point) -> Iterator[Point]:
        """Yield points at edges and landmarks, random ones, and corners of the domain."""
        sampler, names = self.sampler, self._names
        sweeps = [sampler.edge_points(name, base) for name in names]
        if not self.evidence.proof:
            sweeps += [points_at_landmarks(sampler, name, base) for name in names]
        # The sweeps take turns, so that a plan that is cut short has tried every variable.
        yield from (point for points in zip_longest(*sweeps) for point in points if point)
        rounds = 1 if is_estimated(self.relation) else 3
        yield from self._draws(*["signed", "generic", "generic"] * rounds)
        if len(names) < 2:
            return
        corner_count = 4 * min(len(names), 4)
        for corner in self._draws(*["edge"] * corner_count):
            yield corner
            yield from islice(points_at_landmarks(sampler, sampler.rng.choice(names), corner), 4)
        if self.relation.has(*_HAS_REGIONS):
            # A small region may lie where the landmarks of two variables meet.
            for one, other in islice(combinations(names, 2), 6):
                for point in islice(points_at_landmarks(sampler, one, base), 8):
                    yield from points_at_landmarks(sampler, other, point)


# Judge one claim: evaluate it first, and look for a proof second.


def judge(claim: Claim, *, proof_seconds: float = 0, seconds: float = 60) -> Verdict:
    """Return the verdict on a claim, in this process.

    `seconds` is the work allowed, and `proof_seconds` what SymPy gets on top for a proof. Both are
    counted in nominal seconds; no clock is read.
    """
    relation = claim.relation
    if isinstance(relation, Proportional):
        return replace(_judge_proportion(claim, proof_seconds, seconds), claim=relation)
    if isinstance(relation, sp.And):
        links = [replace(claim, relation=link) for link in relation.args]
        verdict = min(_judge_each(links, proof_seconds, seconds), key=_strength)
        return replace(verdict, claim=relation, value=None) if verdict.status.holds else verdict
    if isinstance(relation, Approx) and not relation.has(Rounded):
        return verdicts.undecided("≈ needs a printed number, to fix the accuracy", relation)
    prepared, domain, remarks = prepare(claim)
    try:
        if prepared.has(sp.Order):
            verdict = verdicts.rule_on_order(
                relation, gather_order_evidence(prepared, domain, seconds)
            )
        else:
            collector = EvidenceCollector(prepared, domain)
            with attempt(seconds), ctx.workprec(128):
                collector.run(claim, proof_seconds)
            verdict = verdicts.rule(relation, collector.evidence)
    except Unsupported as failure:
        return verdicts.undecided(str(failure), relation)
    if verdict.status is Status.REFUTED and has_order_statistics(prepared):
        return verdicts.undecided("order statistics are not evaluated as sorted data", relation)
    return replace(verdict, reason=verdict.reason + remarks)


def _strength(verdict: Verdict) -> int:
    return list(Status).index(verdict.status)


def _judge_each(claims: Sequence[Claim], proof_seconds: float, seconds: float) -> list[Verdict]:
    """Judge the claims in turn, within one shared allowance of work."""
    judged, start = [], spent()
    for claim in claims:
        remaining = seconds - (spent() - start) / SECOND
        judged.append(judge(claim, proof_seconds=proof_seconds / len(claims), seconds=remaining))
    return judged


def _judge_proportion(claim: Claim, proof_seconds: float, seconds: float) -> Verdict:
    """Judge ∝. With no variables named, it is taken to be in those for which it holds."""
    relation = claim.relation
    if relation.variables:
        choices = [[variable.name for variable in relation.variables]]
    else:
        candidates = sorted(written.names(relation.rhs) or written.names(relation))
        choices = [[name] for name in candidates]
    if not choices:
        return verdicts.undecided("∝ needs a variable")
    equations = [proportion_as_equation(claim, names) for names in choices]
    labels = map(", ".join, choices)
    judged = dict(zip(labels, _judge_each(equations, proof_seconds, seconds), strict=True))
    if holding := {names: verdict for names, verdict in judged.items() if verdict.status.holds}:
        verdict = min(holding.values(), key=_strength)
        scope = ", ".join(holding) + (" only" if len(holding) < len(judged) else "")
        return replace(verdict, reason=f"as a function of {scope}: {verdict.reason}")
    verdict = max(judged.values(), key=_strength)
    if verdict.status is Status.REFUTED:
        return replace(
            verdict,
            reason="the sides' ratio changes; left and right compare the two points",
        )
    return verdict
