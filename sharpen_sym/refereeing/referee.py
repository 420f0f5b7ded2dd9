"""Give each step of a chain its verdict."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from itertools import zip_longest

import sympy as sp

from sharpen_sym.checking.budget import attempt
from sharpen_sym.checking.judge import judge
from sharpen_sym.checking.repairs import find_repairs
from sharpen_sym.checking.rulings import undecided
from sharpen_sym.model import written
from sharpen_sym.model.claim import Claim, Place
from sharpen_sym.model.domain import Domain
from sharpen_sym.model.errors import InputError
from sharpen_sym.model.printing import domain_as_text
from sharpen_sym.model.relations import RELATIONS, Proportional
from sharpen_sym.model.report import Finding
from sharpen_sym.model.verdict import Status, Verdict
from sharpen_sym.precise.integrals import is_estimated
from sharpen_sym.reading.latex.cursor import MATRIX_ALGEBRA
from sharpen_sym.reading.latex.data import join_data
from sharpen_sym.reading.latex.decimals import exact
from sharpen_sym.refereeing import numbers, probing
from sharpen_sym.refereeing.context import Context
from sharpen_sym.refereeing.evidence import DEFINITION, NEEDS_MORE, UNEXPLAINED, Failure, rearranges
from sharpen_sym.refereeing.search import MATRICES, Reading, Search, Trial
from sharpen_sym.refereeing.shapes import is_call, is_name, split_given
from sharpen_sym.refereeing.steps import EQUALS, Chain, Side

STEP_SECONDS = 20
_JUDGE_SECONDS = 3


@dataclass(frozen=True)
class Outcome:
    verdict: Verdict
    assumed: tuple[str, ...] = ()
    rests_on: frozenset[Place] = frozenset()  # the steps whose facts it used


@dataclass(frozen=True)
class Checked:
    finding: Finding
    rests_on: frozenset[Place] = frozenset()
    derived: bool = False  # it is a part of a longer chain


def check_chain(chain: Chain, context: Context) -> Iterator[Checked]:
    if chain.is_condition:
        return
    last_good = 0  # the side that the next one is compared with
    for position, link in enumerate(chain.links):
        left, right = chain.sides[last_good], chain.sides[position + 1]
        if not _is_claim(chain, position):
            last_good = position + 1
            continue
        outcome = _within_limits(chain, context, position, left, right)
        if last_good < position and not outcome.verdict.status.holds:
            outcome = _within_limits(chain, context, position, chain.sides[position], right)
        elif last_good < position:
            note = "compared with the last side before the one that failed or could not be read"
            outcome = replace(outcome, assumed=(*outcome.assumed, note))
        skipped = right.expr is None or outcome.verdict.status is Status.REFUTED
        following = chain.links[position : position + 2]
        if not (skipped and left.expr is not None and all(each.sign == "=" for each in following)):
            last_good = position + 1
        minor = not chain.formula.display and outcome.verdict.status is Status.UNDECIDED
        if not (
            minor
            and any(s.expr is None or is_name(s.expr) or s.expr.is_Atom for s in (left, right))
        ):
            finding = Finding(
                link.place, link.typed, outcome.verdict, _what(chain, position), outcome.assumed
            )
            yield Checked(finding, outcome.rests_on, len(chain.links) > 1)


def _is_claim(chain: Chain, position: int) -> bool:
    link, formula = chain.links[position], chain.formula
    for directive in formula.directives:
        if directive.verb == "skip" and (not directive.inside or directive.place == link.place):
            return False
        if directive.verb == "define" and not directive.text:
            if directive.place == link.place if directive.inside else position == 0:
                return False
    left, right = (side.expr for side in chain.sides[position : position + 2])
    if link.sign not in (*RELATIONS, "≡") or link.remark == "!":
        return False
    named = position == 0 and left is not None and left.is_Symbol
    return not (named and (not formula.display or (right is not None and right.is_Atom)))


def _what(chain: Chain, position: int) -> str:
    label = chain.formula.label
    whole = (
        f"equation ({label})"
        if label
        else "a display"
        if chain.formula.display
        else "a formula in the text"
    )
    return f"step {position + 1} of {whole}" if len(chain.links) > 1 else whole


def _within_limits(
    chain: Chain, context: Context, position: int, left: Side, right: Side
) -> Outcome:
    if left.expr is None or right.expr is None:
        problem = right.problem or left.problem
        return Outcome(undecided(MATRICES if problem == MATRIX_ALGEBRA else f"not read: {problem}"))
    try:
        with attempt(STEP_SECONDS):
            return _check(chain, context, position, left, right)
        return Outcome(undecided(f"it took more than {STEP_SECONDS} s"))
    except InputError as failure:
        return Outcome(undecided(str(failure)))
    except Exception as failure:  # One step never stops the report.
        return Outcome(undecided(f"the checker failed: {failure!r}"))


def _relation(chain: Chain, sign: str, left: sp.Expr, right: sp.Expr) -> sp.Basic:
    sides = exact(left), exact(right)
    if sign != "∝":
        return join_data(written.build(RELATIONS["=" if sign in ("≡", "≈") else sign], sides))
    # p(θ | y) ∝ ... is a function of θ.
    head = chain.sides[0].expr
    named = split_given(head)[0] if head is not None and is_call(head) else ()
    shared = written.names(left) | written.names(right)
    variables = [x for x in named if x.is_Symbol and x.name in shared]
    return join_data(Proportional(*sides, *variables))


def _readings(chain: Chain, sign: str, left: Side, right: Side) -> Iterator[Reading]:
    pairs = [(left.expr, other) for other in right.others] + [
        (other, right.expr) for other in left.others
    ]
    pairs += [pair for pair in zip_longest(left.others, right.others) if None not in pair]
    if r"\log" in left.text + right.text and not is_estimated(sp.Tuple(left.expr, right.expr)):
        pairs += [(left.to_base(base), right.to_base(base)) for base in (2, 10)]
    yield Reading.of(_relation(chain, sign, left.expr, right.expr))
    yield from (Reading.of(_relation(chain, sign, *pair), usual=False) for pair in pairs[:12])


def _check(chain: Chain, context: Context, position: int, left: Side, right: Side) -> Outcome:
    link = chain.links[position]
    if numbers.is_printed(link.sign, left.expr, right.expr):
        return Outcome(*numbers.check_number(chain, context, link.sign, left, right))
    readings = list(_readings(chain, link.sign, left, right))
    relation = readings[0].relation
    if isinstance(relation, Proportional) and not relation.variables:
        return Outcome(undecided("the text does not say which variable ∝ is about", relation))
    search = Search(chain, context)
    if trial := search.run(readings):
        if position == 0 and _only_defines(trial, chain, relation.lhs):
            return Outcome(undecided(DEFINITION, relation))
        return _confirm(trial)
    if link.sign in ("≈", "≡"):
        return Outcome(undecided(f"the sides differ, as {link.sign} allows", relation))

    @cache
    def neighbours_agree() -> bool:
        following = chain.sides[position + 2 : position + 3]
        if (
            not following
            or following[0].expr is None
            or chain.links[position + 1].sign not in EQUALS
        ):
            return False
        pairs = [(left, following[0])] + [(right, following[0])] * (position == 0)
        return any(
            Search(chain, context).run([Reading.of(_relation(chain, "=", a.expr, b.expr))])
            for a, b in pairs
        )

    doubts = []
    for trial in _worth_weighing(search, position):
        failure = Failure(trial, search, position, relation, neighbours_agree)
        if doubt := failure.doubt():
            doubts.append(doubt)
        elif (verdict := judge(trial.claim, seconds=_JUDGE_SECONDS)).status is Status.REFUTED:
            return _outcome(replace(verdict, repairs=tuple(failure.repairs)), trial, trial.domain)
    return Outcome(undecided(_why_not(search, relation, position, doubts), relation))


def _only_defines(trial: Trial, chain: Chain, left: sp.Expr) -> bool:
    """Whether the step holds only by what comes later, and is not derived there."""
    sources = [fact.chain for fact in trial.reading.facts]
    if not (
        is_name(left) and sources and sources != [None] * len(sources) or left.is_Symbol and sources
    ):
        return False
    if any(source and source.precedes(chain) for source in sources):
        return False
    return not any(s and len(s.links) > 1 and s.sides[0].expr == left for s in sources)


def _worth_weighing(search: Search, position: int) -> list[Trial]:
    """The step as written, and the rewritings after which its sides have the most in common."""
    usual = [trial for trial in search.failures if trial.reading.usual]
    plain = [trial for trial in usual if not trial.reading.facts]
    rearranged = [trial for trial in usual if rearranges(trial, search, position)]
    rewritten = [
        t
        for t in usual
        if t.reading.facts and t.reading.needed and not any(f.solved for f in t.reading.facts)
    ]
    rewritten.sort(
        key=lambda trial: (
            len(trial.one_sided),
            sum(1 + bool(f.chain) for f in trial.reading.facts),
        )
    )
    return (
        plain
        + rearranged[:1]
        + rewritten[: 1 if any(map(is_estimated, (t.claim.relation for t in usual))) else 2]
    )


def _why_not(search: Search, relation: sp.Basic, position: int, doubts: list[str]) -> str:
    if search.restates and search.restates.chain:
        return f"it repeats another step: line {search.restates.chain.links[0].place.line}"
    if search.obstacle == MATRICES:
        return MATRICES
    if position == 0 and is_name(relation.lhs) and UNEXPLAINED not in doubts[:1]:
        return DEFINITION
    return (*doubts, search.obstacle or NEEDS_MORE)[0]


def _confirm(trial: Trial) -> Outcome:
    """Judge what the probe found to hold, assuming no more than it needs."""
    relation, names = trial.instance.relation, probing.subjects(trial.instance.relation)
    domains = [trial.domain]
    if not is_estimated(relation) and probing.probe(Claim(relation, trial.firm), points=4):
        domains.insert(0, trial.firm.about(names))
    for domain in domains:
        verdict = judge(Claim(relation, domain), seconds=_JUDGE_SECONDS)
        if verdict.status.holds:
            break
    if verdict.status is not Status.REFUTED:
        return _outcome(verdict, trial, domain)
    repairs = tuple(find_repairs(trial.claim, _JUDGE_SECONDS)) if not trial.instance.generic else ()
    finite = (
        verdict.witness and "oo" not in str(verdict.witness) and "div" not in str(verdict.witness)
    )
    if (
        finite
        and set(names) <= trial.firm.names
        and not (trial.instance.generic or trial.instance.notes or trial.reading.facts)
    ):
        return _outcome(replace(verdict, repairs=repairs), trial, domain)
    for repair in repairs:
        if (
            isinstance(relation, sp.Eq)
            and repair.conditions
            and not repair.conditions[0].is_Equality
        ):
            with suppress(InputError):
                narrower = domain.given(*repair.conditions)
                return _outcome(
                    judge(Claim(relation, narrower), seconds=_JUDGE_SECONDS), trial, narrower
                )
    reason = f"it holds for some values only: not at {verdict.witness}"
    return Outcome(undecided(reason, trial.reading.start))


def _outcome(verdict: Verdict, trial: Trial, domain: Domain) -> Outcome:
    reading, instance = trial.reading, trial.instance
    if instance.sampled and verdict.status is Status.PROVED:
        verdict = replace(verdict, status=Status.TESTED, reason="holds for the examples tried")
    if verdict.status.holds and any(fact.chain for fact in reading.facts):
        # Which facts apply is a guess, so nothing that rests on them counts as proved.
        reason = f"given the document's other equations: {verdict.reason}"
        verdict = replace(verdict, status=Status.TESTED, reason=reason)
    if instance.generic or reading.facts or instance.notes or verdict.status.holds:
        verdict = replace(verdict, claim=reading.start)
    unusual = ["the notation is read in a less usual way"] * (not reading.usual)
    assumed = (*unusual, *map(str, reading.facts), *instance.notes, *domain_as_text(domain))
    used = frozenset(
        link.place for fact in reading.facts if fact.chain for link in fact.chain.links
    )
    return Outcome(verdict, assumed, used)
