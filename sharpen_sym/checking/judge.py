"""Judge one claim: evaluate it first, and look for a proof second."""

from collections.abc import Sequence
from dataclasses import replace

import sympy as sp
from flint import ctx

from sharpen_sym.checking import verdicts as rulings
from sharpen_sym.checking.budget import attempt
from sharpen_sym.checking.orders import examined
from sharpen_sym.checking.preparation import has_order_statistics, prepare, proportion_as_equation
from sharpen_sym.checking.trial import Trial
from sharpen_sym.numerics.values import Unsupported
from sharpen_sym.numerics.work import SECOND, spent
from sharpen_sym.results.claim import Claim
from sharpen_sym.results.verdict import Status, Verdict
from sharpen_sym.symbolic import written
from sharpen_sym.symbolic.nodes import Approx, Proportional, Rounded


def judge(claim: Claim, *, proof_seconds: float = 0, seconds: float = 60) -> Verdict:
    """`seconds` is the work allowed, and `proof_seconds` what SymPy gets on top for a proof.

    Both are counted in nominal seconds; no clock is read.
    """
    relation = claim.relation
    if isinstance(relation, Proportional):
        return replace(_judge_proportion(claim, proof_seconds, seconds), claim=relation)
    if isinstance(relation, sp.And):
        links = [replace(claim, relation=link) for link in relation.args]
        verdict = min(_judge_each(links, proof_seconds, seconds), key=_strength)
        return replace(verdict, claim=relation, value=None) if verdict.status.holds else verdict
    if isinstance(relation, Approx) and not relation.has(Rounded):
        return rulings.undecided("≈ needs a printed number, to fix the accuracy", relation)
    prepared, domain, remarks = prepare(claim)
    try:
        if prepared.has(sp.Order):
            verdict = rulings.rule_on_order(relation, examined(prepared, domain, seconds))
        else:
            trial = Trial(prepared, domain)
            with attempt(seconds), ctx.workprec(128):
                trial.run(claim, proof_seconds)
            verdict = rulings.rule(relation, trial.evidence)
    except Unsupported as failure:
        return rulings.undecided(str(failure), relation)
    if verdict.status is Status.REFUTED and has_order_statistics(prepared):
        return rulings.undecided("order statistics are not evaluated as sorted data", relation)
    return replace(verdict, reason=verdict.reason + remarks)


def _strength(verdict: Verdict) -> int:
    return list(Status).index(verdict.status)


def _judge_each(claims: Sequence[Claim], proof_seconds: float, seconds: float) -> list[Verdict]:
    verdicts, start = [], spent()
    for claim in claims:
        left = seconds - (spent() - start) / SECOND
        verdicts.append(judge(claim, proof_seconds=proof_seconds / len(claims), seconds=left))
    return verdicts


def _judge_proportion(claim: Claim, proof_seconds: float, seconds: float) -> Verdict:
    """With no variables named, the claim is taken to be in those for which it holds."""
    relation = claim.relation
    named = [variable.name for variable in relation.variables]
    candidates = sorted(written.names(relation.rhs) or written.names(relation))
    if not (choices := [named] if named else [[name] for name in candidates]):
        return rulings.undecided("∝ needs a variable")
    equations = [proportion_as_equation(claim, names) for names in choices]
    verdicts = dict(
        zip(map(", ".join, choices), _judge_each(equations, proof_seconds, seconds), strict=True)
    )
    if holding := {names: verdict for names, verdict in verdicts.items() if verdict.status.holds}:
        verdict = min(holding.values(), key=_strength)
        scope = ", ".join(holding) + (" only" if len(holding) < len(verdicts) else "")
        return replace(verdict, reason=f"as a function of {scope}: {verdict.reason}")
    verdict = max(verdicts.values(), key=_strength)
    if verdict.status is Status.REFUTED:
        return replace(
            verdict,
            reason="the sides' ratio changes; left and right compare the two points",
        )
    return verdict
