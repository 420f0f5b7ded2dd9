"""Judge one claim: evaluate it first, and look for a proof second.

`preparation` puts the claim into the form that is evaluated. `collector` gathers evidence on it, or
`orders` does if it has an O(...). `verdicts` turns the evidence into a verdict.
"""

from collections.abc import Sequence
from dataclasses import replace

import sympy as sp
from flint import ctx

from sharpen_sym.checking import verdicts
from sharpen_sym.checking.collector import EvidenceCollector
from sharpen_sym.checking.orders import gather_order_evidence
from sharpen_sym.checking.preparation import has_order_statistics, prepare, proportion_as_equation
from sharpen_sym.numerics.values import Unsupported
from sharpen_sym.numerics.work import SECOND, attempt, spent
from sharpen_sym.results.claim import Claim
from sharpen_sym.results.verdict import Status, Verdict
from sharpen_sym.symbolic import written
from sharpen_sym.symbolic.nodes import Approx, Proportional, Rounded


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
