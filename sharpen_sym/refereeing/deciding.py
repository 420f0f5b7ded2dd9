"""The verdict on one step: it holds on some reasonable reading, it is a fault, or it is open."""

from contextlib import suppress
from dataclasses import dataclass, replace

import sympy as sp

from sharpen_sym.checking.judge import judge
from sharpen_sym.checking.repairs import find_repairs
from sharpen_sym.checking.rulings import undecided
from sharpen_sym.model.claim import Claim, Place
from sharpen_sym.model.domain import Domain
from sharpen_sym.model.errors import InputError
from sharpen_sym.model.printing import domain_as_text
from sharpen_sym.model.relations import Proportional
from sharpen_sym.model.verdict import Status, Verdict
from sharpen_sym.precise.integrals import is_estimated
from sharpen_sym.refereeing import probing
from sharpen_sym.refereeing.context import Context
from sharpen_sym.refereeing.evidence import (
    DEFINITION,
    NEEDS_MORE,
    SOME_VALUES,
    UNEXPLAINED,
    Failure,
    rearranges,
)
from sharpen_sym.refereeing.search import MATRICES, Search, Trial
from sharpen_sym.refereeing.shapes import is_name
from sharpen_sym.refereeing.steps import Step

_SECONDS = 3


@dataclass(frozen=True)
class Outcome:
    verdict: Verdict
    assumed: tuple[str, ...] = ()
    rests_on: frozenset[Place] = frozenset()  # the steps whose facts it used


def decide(step: Step, context: Context) -> Outcome:
    relation, sign = step.relation, step.link.sign
    if isinstance(relation, Proportional) and not relation.variables:
        return Outcome(undecided("the text does not say which variable ∝ is about", relation))
    search = Search(step, context)
    if trial := search.run():
        if _only_defines(step, trial):
            return Outcome(undecided(DEFINITION, relation))
        return _confirm(trial)
    if sign in ("≈", "≡"):
        return Outcome(undecided(f"the sides differ, as {sign} allows", relation))
    doubts = []
    for trial in _worth_weighing(search):
        failure = Failure(trial, search)
        if doubt := failure.doubt():
            doubts.append(doubt)
        elif (verdict := judge(trial.claim, seconds=_SECONDS)).status is Status.REFUTED:
            return _outcome(replace(verdict, repairs=tuple(failure.repairs)), trial, trial.domain)
    return Outcome(undecided(_why_not(search, doubts), relation))


def _only_defines(step: Step, trial: Trial) -> bool:
    """Whether a name's value holds only by custom or by what comes later, and is not derived."""
    name, facts = step.relation.lhs, trial.reading.facts
    sources = [fact.chain for fact in facts if fact.chain]
    if step.position or not is_name(name) or not (sources or (facts and name.is_Symbol)):
        return False
    derived = (len(source.links) > 1 and source.sides[0].expr == name for source in sources)
    return not (any(source.precedes(step.chain) for source in sources) or any(derived))


def _worth_weighing(search: Search) -> list[Trial]:
    """The step as written, and the rewritings after which its sides have the most in common."""

    def distance(trial: Trial) -> tuple[int, int]:
        facts = trial.reading.facts
        return len(trial.one_sided), sum(2 if fact.chain else -1 for fact in facts)

    usual = [trial for trial in search.failures if trial.reading.usual]
    plain = [trial for trial in usual if not trial.reading.facts]
    rearranged = [trial for trial in usual if rearranges(trial, search)]
    explained = [t for t in usual if t.reading.facts and t.reading.explains]
    slow = any(is_estimated(trial.instance.relation) for trial in usual)
    return plain + rearranged[:1] + sorted(explained, key=distance)[: 1 if slow else 2]


def _why_not(search: Search, doubts: list[str]) -> str:
    step = search.step
    if search.restates and search.restates.chain:
        return f"it repeats another step: line {search.restates.chain.links[0].place.line}"
    if search.obstacle == MATRICES:
        return MATRICES
    if step.position == 0 and is_name(step.relation.lhs) and UNEXPLAINED not in doubts[:1]:
        return DEFINITION
    return doubts[0] if doubts else search.obstacle or NEEDS_MORE


def _confirm(trial: Trial) -> Outcome:
    """Judge what the probe found to hold, assuming no more than it needs."""
    relation, names = trial.instance.relation, probing.subjects(trial.instance.relation)
    domains = [trial.domain]
    if not is_estimated(relation) and probing.probe(Claim(relation, trial.firm), points=4):
        domains.insert(0, trial.firm.about(names))
    for domain in domains:
        verdict = judge(Claim(relation, domain), seconds=_SECONDS)
        if verdict.witness is None:
            return _outcome(verdict, trial, domain)
    assert verdict.witness
    repairs = () if trial.instance.generic else tuple(find_repairs(trial.claim, _SECONDS))
    values = {verdict.witness.left, verdict.witness.right}
    as_stated = set(names) <= trial.firm.names and relation == trial.reading.start
    if as_stated and not values & {"oo", "-oo", "diverges"}:
        return _outcome(replace(verdict, repairs=repairs), trial, trial.domain)
    regions = (r.conditions for r in repairs if r.conditions and not r.conditions[0].is_Equality)
    if isinstance(relation, sp.Eq) and (region := next(regions, None)):
        with suppress(InputError):
            narrower = trial.domain.given(*region)
            return _outcome(judge(Claim(relation, narrower), seconds=_SECONDS), trial, narrower)
    return Outcome(undecided(f"{SOME_VALUES}: not at {verdict.witness}", trial.reading.start))


def _outcome(verdict: Verdict, trial: Trial, domain: Domain) -> Outcome:
    reading, instance = trial.reading, trial.instance
    sources = [fact.chain for fact in reading.facts if fact.chain]
    verdict = replace(verdict, claim=reading.start)
    if instance.sampled and verdict.status is Status.PROVED:
        verdict = replace(verdict, status=Status.TESTED, reason="holds for the examples tried")
    if sources and verdict.status.holds:
        # Which facts apply is a guess, so nothing that rests on them counts as proved.
        reason = f"given the document's other equations: {verdict.reason}"
        verdict = replace(verdict, status=Status.TESTED, reason=reason)
    unusual = ["the notation is read in a less usual way"] * (not reading.usual)
    assumed = (*unusual, *map(str, reading.facts), *instance.notes, *domain_as_text(domain))
    return Outcome(verdict, assumed, frozenset(link.place for c in sources for link in c.links))
