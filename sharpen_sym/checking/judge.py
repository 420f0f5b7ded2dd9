"""Judge one claim: evaluate it first, and look for a proof second."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain, combinations, islice, zip_longest

import sympy as sp
from flint import ctx

from sharpen_sym.checking import proving, rulings
from sharpen_sym.checking.budget import attempt
from sharpen_sym.checking.comparison import Comparison, Outcome, compare
from sharpen_sym.checking.preparation import prepare, proportion_as_equation
from sharpen_sym.checking.sampling import Sampler
from sharpen_sym.checking.symbolic import CALCULUS
from sharpen_sym.model import written
from sharpen_sym.model.claim import Claim
from sharpen_sym.model.domain import Domain
from sharpen_sym.model.errors import InputError
from sharpen_sym.model.relations import Approx, Proportional, Rounded
from sharpen_sym.model.verdict import Status, Verdict, weakest
from sharpen_sym.precise.integrals import is_estimated
from sharpen_sym.precise.reference import mpmath_agrees
from sharpen_sym.precise.values import Point, Unsupported

# Arb is quick at any magnitude for these; for the rest, huge arguments can take minutes.
_QUICK = ("sympy.functions.elementary", "sympy.functions.combinatorial")
_KINKED = (sp.Abs, sp.Max, sp.Min, sp.Piecewise, sp.sign, sp.Le, sp.Lt, sp.Ge, sp.Gt)
_ALSO_QUICK = (sp.gamma, sp.loggamma, sp.beta, sp.erf, sp.erfc, sp.LambertW)


def judge(claim: Claim, *, proof_seconds: float = 0, seconds: float = 60) -> Verdict:
    """`proof_seconds` is for SymPy, if the quick proof fails; `seconds` is for everything."""
    relation = claim.relation
    if isinstance(relation, Proportional):
        return _judge_proportion(claim, proof_seconds, seconds)
    if isinstance(relation, sp.And):
        links = [replace(claim, relation=link) for link in relation.args]
        share = {"proof_seconds": proof_seconds / len(links), "seconds": seconds / len(links)}
        verdicts = [judge(link, **share) for link in links]
        status = weakest([verdict.status for verdict in verdicts])
        verdict = next(verdict for verdict in verdicts if verdict.status is status)
        return replace(verdict, claim=relation, value=None) if status.holds else verdict
    if isinstance(relation, Approx) and not relation.has(Rounded):
        return rulings.undecided(
            "≈ needs a printed number, whose digits fix the accuracy", relation
        )
    prepared, domain, assumed = prepare(claim)
    trial = _Trial(prepared, domain, seconds)
    try:
        with attempt(seconds), ctx.workprec(128):
            trial.run(proof_seconds)
            trial.simplify_witness()
    except Unsupported as failure:
        return rulings.undecided(str(failure), relation)
    verdict = rulings.rule(relation, trial.comparisons, trial.argument, trial.constant)
    if isinstance(relation, Approx) and verdict.status.holds and verdict.value:
        with attempt(1):
            assumed += "; mpmath gives the same digits" * mpmath_agrees(prepared.lhs, verdict.value)
    return replace(verdict, reason=verdict.reason + assumed)


def _judge_proportion(claim: Claim, proof_seconds: float, seconds: float) -> Verdict:
    """With no variables named, the claim is taken to be in those for which it holds."""
    relation = claim.relation
    named = [variable.name for variable in relation.variables]
    choices = (
        [named]
        if named
        else [[name] for name in sorted(written.names(relation.rhs) or written.names(relation))]
    )
    share = {
        "proof_seconds": proof_seconds / max(1, len(choices)),
        "seconds": seconds / max(1, len(choices)),
    }
    verdicts = [judge(proportion_as_equation(claim, names), **share) for names in choices]
    if not verdicts:
        return rulings.undecided("∝ needs a variable", relation)
    holding = [(names, v) for names, v in zip(choices, verdicts, strict=True) if v.status.holds]
    pool = [verdict for _, verdict in holding] or verdicts
    status = (
        weakest([v.status for v in pool])
        if holding
        else max((v.status for v in pool), key=list(Status).index)
    )
    verdict = next(verdict for verdict in pool if verdict.status is status)
    listed = ", ".join(name for names, _ in holding for name in names)
    if holding:
        only = " only" if len(holding) < len(choices) else ""
        return replace(
            verdict, claim=relation, reason=f"as a function of {listed}{only}: {verdict.reason}"
        )
    if status is Status.REFUTED:
        reason = "the ratio of the sides differs between the plain and the primed point, shown as left and right"
        return replace(verdict, claim=relation, reason=reason)
    return replace(verdict, claim=relation)


class _Trial:
    """The evidence gathered on one claim. It stands even if time runs out."""

    def __init__(self, relation: sp.Basic, domain: Domain, seconds: float) -> None:
        self.relation, self.domain, self.seconds = relation, domain, seconds
        self.comparisons: list[Comparison] = []
        self.argument: str | None = None
        self.seen: set[frozenset[object]] = set()
        self.estimated = is_estimated(relation)
        self.nested = (
            sum(
                len(node.limits)
                for node in relation.atoms(sp.Integral)
                if node.function.has(sp.Integral) or len(node.limits) > 1
            )
            > 0
        )
        calls = relation.atoms(sp.Function)
        quick = all(
            type(c).__module__.startswith(_QUICK) or isinstance(c, _ALSO_QUICK) for c in calls
        )
        self.elementary = all(type(call).__module__.startswith(_QUICK[0]) for call in calls)
        self.sampler = Sampler(relation, domain, 2 if self.estimated else 40 if quick else 3)
        self.constant = not (self.sampler.names or self.sampler.elements)
        # A claim that spells out many digits may be wrong only in the last of them.
        numbers = [
            n.centre if isinstance(n, Rounded) else n for n in relation.atoms(sp.Rational, Rounded)
        ]
        self.spelled = min(
            4_000, max((max(abs(n.p), n.q).bit_length() for n in numbers), default=0)
        )

    def ladder(self, deep: bool) -> list[int]:
        """The precisions to try in turn. The first point of each claim is examined deeply."""
        if self.nested:
            return [96, 144]
        if self.estimated:
            thorough = deep and not isinstance(self.relation, Approx)
            bits = (200 if thorough and self.constant else 136 if thorough else 80) + min(
                self.spelled, 300
            )
            return [bits, bits + 64]
        bits = 192 + 2 * self.spelled
        deepest = max(5 * bits, 8_000 * self.elementary)
        return (
            [deepest, 4 * deepest, *[16 * deepest] * (not self.elementary)]
            if deep
            else [bits, 4 * bits]
        )

    def refutes(self, points: Iterator[Point], ordinary: bool = False) -> bool:
        for point in points:
            key = frozenset([*point.values.items(), point.data and point.data.seed])
            if key in self.seen:
                continue
            self.seen.add(key)
            with attempt(self.seconds if self.constant else self.seconds / 3):
                deep = not any(each.agrees for each in self.comparisons) and len(self.seen) < 4
                found = compare(self.relation, point, self.ladder(deep), self.domain.where_defined)
                # Far out, the sides of a strict inequality may be too close to tell apart.
                if (
                    found.outcome is Outcome.TOO_CLOSE
                    and not ordinary
                    and not found.point.method.estimated
                    and found.point is not point
                ):
                    found = replace(found, outcome=Outcome.UNSETTLED)
                self.comparisons.append(found)
                if found.outcome is Outcome.DIFFER:
                    return True
        return False

    def run(self, proof_seconds: float) -> None:
        first = self.sampler.draw("simple")
        if self.refutes(chain([first], self.draws("negative", "generic")), ordinary=True):
            return
        if self.constant and self.comparisons and self.comparisons[0].outcome is Outcome.CERTAIN:
            return
        with attempt(1):
            self.argument = proving.quick_proof(self.relation, self.domain)
        most = 6 if self.argument else 1 if self.nested else 24 if self.estimated else 400
        if self.refutes(islice(self.hard_points(first), most)):
            return
        if not (self.argument or self.sampler.elements or self.relation.has(*CALCULUS)):
            with attempt(1), suppress(Exception):  # SymPy may fail on these numbers in any way.
                if self.refutes_at_irrationals(first):
                    return
        if proof_seconds and not self.argument and any(each.agrees for each in self.comparisons):
            with attempt(proof_seconds):
                self.argument = proving.sympy_proof(self.relation, self.domain)

    def refutes_at_irrationals(self, base: Point) -> bool:
        for name in sorted(written.names(self.relation)):
            for values in self.sampler.irrational(name, base):
                # SymPy's arithmetic on numbers keeps sin(pi) an exact zero, and 0/0 undefined.
                exact = written.substitute(
                    self.relation, {sp.Symbol(n): x for n, x in values.items()}
                )
                exact = (
                    written.build(exact.func, map(written.evaluated, exact.args))
                    if not exact.has(Rounded)
                    else exact
                )
                found = compare(exact, Point({}), self.ladder(False), self.domain.where_defined)
                if found.outcome is Outcome.DIFFER:
                    self.comparisons.append(replace(found, point=Point(values)))
                    return True
        return False

    def simplify_witness(self) -> None:
        if self.estimated or not self.comparisons:
            return
        last = self.comparisons[-1]
        if last.outcome is not Outcome.DIFFER or any(
            isinstance(x, sp.Expr) for x in last.point.values.values()
        ):
            return
        for name in self.sampler.names:
            for point in self.sampler.simpler(name, self.comparisons[-1].point):
                found = compare(self.relation, point, self.ladder(False), self.domain.where_defined)
                if found.outcome is Outcome.DIFFER:
                    self.comparisons[-1] = found
                    break

    def draws(self, *styles: str) -> Iterator[Point]:
        for style in styles * (not self.constant):
            with suppress(InputError):  # The first point has shown that the domain has some.
                yield self.sampler.draw(style)

    def hard_points(self, base: Point) -> Iterator[Point]:
        sampler = self.sampler
        names = sorted(written.names(self.relation))
        sweeps = [sampler.edges(name, base) for name in names]
        if not self.argument:
            sweeps += [sampler.landmarks(name, base) for name in names]
        yield from (point for points in zip_longest(*sweeps) for point in points if point)
        yield from self.draws(*["signed", "generic", "generic"] * (1 if self.estimated else 3))
        if len(names) == 1:
            return
        for corner in self.draws(*["edge"] * 4 * min(len(names), 4)):
            yield corner
            yield from islice(sampler.landmarks(sampler.rng.choice(names), corner), 4)
        # A small region may lie where the landmarks of two variables meet.
        for first, second in islice(
            combinations(names, 2), 6 * bool(self.relation.atoms(*_KINKED))
        ):
            for point in islice(sampler.landmarks(first, base), 8):
                yield from sampler.landmarks(second, point)
