"""Look for a reasonable reading of a step, and facts from its document, under which it holds."""

import heapq
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import count

import sympy as sp

from sharpen_sym.checking.budget import attempt
from sharpen_sym.model import written
from sharpen_sym.model.claim import Claim
from sharpen_sym.model.domain import Domain
from sharpen_sym.model.errors import InputError
from sharpen_sym.model.relations import Rounded
from sharpen_sym.precise.integrals import is_estimated
from sharpen_sym.reading.latex.decimals import exact
from sharpen_sym.refereeing import cues, facts, probing
from sharpen_sym.refereeing.context import Context
from sharpen_sym.refereeing.facts import Fact
from sharpen_sym.refereeing.instances import Instance, instances
from sharpen_sym.refereeing.shapes import calls, counts, is_name, size, unknowns
from sharpen_sym.refereeing.steps import Chain, Step

MATRICES = "matrix algebra is not checked"

_MOST_READINGS = 40
_MOST_EFFORT = 24  # in the units of `_cost`
_MOST_FACTS = 5
_PER_NAME = 3
_LARGEST = 1_500
_PROBE_SECONDS = 2


@dataclass(frozen=True)
class Reading:
    start: sp.Basic  # before any fact was used
    relation: sp.Basic
    usual: bool = True  # False if an ambiguity of the notation was settled the other way
    facts: tuple[Fact, ...] = ()
    explains: bool = True  # each fact is a definition of a name that only one side had


@dataclass(frozen=True)
class Trial:
    reading: Reading
    instance: Instance
    firm: Domain  # what is said of this very step
    domain: Domain  # that, what is said elsewhere, and what was added to give the step its chance

    @property
    def claim(self) -> Claim:
        return Claim(self.instance.relation, self.domain)

    @property
    def one_sided(self) -> frozenset[str]:
        left, right = self.instance.unknowns
        return left ^ right


@dataclass
class Search:
    step: Step
    context: Context
    failures: list[Trial] = field(default_factory=list)  # each the likeliest of its reading
    restates: Fact | None = None
    obstacle: str = ""
    effort: float = 0

    @property
    def chain(self) -> Chain:
        return self.step.chain

    def run(self) -> Trial | None:
        """The first trial that holds. Readings whose sides share the most come first."""
        order, usual = count(), Reading(self.step.relation, self.step.relation)
        others = (Reading(each, each, usual=False) for each in self.step.other_readings())
        starts = dict.fromkeys([usual, _by_custom(usual), *others])
        waiting = [((-1, 0), next(order), start) for start in starts]
        seen = {start.relation for *_, start in waiting}
        for _ in range(_MOST_READINGS):
            if not waiting or self.effort > _MOST_EFFORT:
                break
            *_, reading = heapq.heappop(waiting)
            if found := self._try(reading):
                return found
            for new in self._rewritten(reading) if len(reading.facts) < _MOST_FACTS else ():
                if new.relation not in seen:
                    seen.add(new.relation)
                    heapq.heappush(waiting, (_promise(new), next(order), new))
        return None

    def _rewritten(self, reading: Reading) -> Iterator[Reading]:
        relation, used = reading.relation, Counter[object]()
        stated = sorted(self.context.facts_on(relation, self.chain), key=lambda fact: fact.solved)
        spent = {fact.chain for fact in reading.facts if fact.chain}
        exhausted = {fact.chain for fact in reading.facts if fact.solved}
        results = set()
        for fact in [*stated, *facts.customary(relation)]:
            if fact.chain and (used[facts.key(fact.name)] >= _PER_NAME + 2 * bool(fact.name.args)):
                continue
            circular = any(fact.value.has(old.name) for old in reading.facts)
            if circular or fact.chain in (spent if fact.solved else exhausted):
                continue
            if self._is_beside_the_point(fact, relation):
                continue
            new = fact.rewrite(relation)
            new = exact(new) if fact.value.has(Rounded) else new
            if new == relation or new in results or size(new) > _LARGEST:
                continue
            if new.lhs == new.rhs and not reading.facts and fact.name in relation.args:
                self.restates = fact  # Saying a thing twice does not check it.
                continue
            results.add(new)
            used[facts.key(fact.name)] += 1
            changed = [fact.rewrite(side) != side for side in relation.args[:2]]
            one_sided = is_name(fact.name) and not (all(changed) or fact.solved)
            explains = reading.explains and (
                one_sided or not fact.chain or "_bar" in str(fact.name)
            )
            yield replace(reading, relation=new, facts=(*reading.facts, fact), explains=explains)

    def _is_beside_the_point(self, fact: Fact, relation: sp.Basic) -> bool:
        """Whether using it could only hide a slip: it is about a name that both sides have."""
        if fact.chain is None or not all(side.has(fact.name) for side in relation.args[:2]):
            return False
        if fact.solved:
            return str(fact.name) in counts(relation)
        distance = fact.chain.number - self.chain.number
        return (distance > 1 and fact.value.is_Symbol) or not (
            unknowns(fact.value) or -3 <= distance <= 1
        )

    def _try(self, reading: Reading) -> Trial | None:
        failed = []
        for instance in instances(reading.relation, self.chain, self.context):
            if problem := self._obstacle(instance):
                self.obstacle = self.obstacle or problem * (not reading.facts)
                continue
            left, right = instance.unknowns
            named = any(is_name(side) for side in instance.relation.args[:2])
            # An equation that is rearranged may keep different unknowns on its two sides.
            rearranged = len(reading.facts) == 1 and reading.facts[0].solved and left & right
            hopeless = left - right and right - left and not rearranged
            if hopeless and (named or reading.facts or not reading.usual):
                continue
            self.effort += _cost(instance.relation)
            self.effort += _MOST_EFFORT / 2  # given back unless the probe runs out of time
            with attempt(_PROBE_SECONDS):
                trial, holds = self._probe(reading, instance)
                self.effort -= _MOST_EFFORT / 2
                if holds:
                    return trial
                if holds is False:
                    failed += [trial] * (not instance.far_fetched)
                else:
                    self.obstacle = self.obstacle or "no point was found with a value on both sides"
        self.failures += sorted(failed, key=lambda trial: len(trial.one_sided))[:1]
        return None

    def _obstacle(self, instance: Instance) -> str:
        if _needs_matrices(instance.relation, self.chain, self.context):
            return MATRICES
        if instance.sampled and instance.relation.has(sp.Limit):
            return "a limit of an arbitrary function is not checked"
        for derivative in instance.relation.atoms(sp.Derivative):
            missing = {str(x) for x, _ in derivative.variable_count} - written.names(
                derivative.expr
            )
            if (
                missing
                and written.names(derivative.expr)
                and derivative not in instance.relation.args[1:]
            ):
                return f"a derivative hides what depends on its variable: {min(missing)}"
        return ""

    def _probe(self, reading: Reading, instance: Instance) -> tuple[Trial, bool | None]:
        names = probing.subjects(instance.relation)
        firm = self.context.firm_domain(self.chain) & Domain(where_defined=True)
        # "For x > d" compares two symbols, and leaves open where either of them lies.
        placed = Domain(tuple(c for c in firm.conditions if len(written.names(c)) == 1))
        unplaced = [name for name in names if name not in placed.names | firm.integers]
        stated = self.context.stated_domain(set(unplaced), self.chain)
        valid, defined = instance.domain, probing.where_defined(instance.relation)
        positive = probing.positive(unplaced)
        trial = Trial(reading, instance, firm, firm)
        holds, known = None, stated & valid & defined
        small = valid & probing.small(instance.relation, firm)
        for domain in (known & positive, valid & defined & positive, small, valid & defined):
            candidate = Trial(reading, instance, firm, (firm & domain).about(names))
            with suppress(InputError):
                trial, holds = candidate, probing.probe(candidate.claim)
                if holds is not None or reading.facts:
                    break
        # By custom 1/(-1)! is 0.
        if holds is None and not (reading.facts or instance.relation.has(sp.factorial)):
            for side in instance.relation.args[:2]:
                domain = (firm & stated & probing.where_defined(side) & positive).about(names)
                broken = replace(trial, domain=replace(domain, where_defined=False))
                if probing.has_one_side_only(broken.claim):
                    return broken, False
        return trial, holds


def _by_custom(reading: Reading) -> Reading:
    """The reading with all that goes without saying filled in."""
    for fact in facts.customary(reading.relation):
        if (
            fact not in reading.facts
            and (new := fact.rewrite(reading.relation)) != reading.relation
        ):
            return _by_custom(replace(reading, relation=new, facts=(*reading.facts, fact)))
    return reading


def _needs_matrices(relation: sp.Basic, chain: Chain, context: Context) -> bool:
    """Whether numbers would not do: a matrix is multiplied by another, or has a determinant."""

    def holds_matrix(expr: sp.Basic) -> bool:
        names = written.names(expr)
        capitals = {name for name in names if name[0].isupper() and "[" not in name}
        spoken_of = bool(capitals) and bool(cues.MATRICES.search(chain.formula.sentence))
        return (
            spoken_of or any(map(context.is_matrix, names)) or any("_prime" in n for n in capitals)
        )

    def is_determinant(node: sp.Basic) -> bool:
        capitals = isinstance(node, sp.Abs) and any(n[0].isupper() for n in written.names(node))
        return capitals and bool(context.matrices or written.names(node) & {"Sigma", "Lambda"})

    return any(
        (node.is_Mul and sum(map(holds_matrix, node.args)) > 1) or is_determinant(node)
        for node in written.nodes(relation)
    )


def _cost(expr: sp.Basic) -> float:
    """Roughly what a probe takes, where plain algebra takes 1."""
    inner = max(map(_cost, expr.args), default=1.0)
    if isinstance(expr, sp.Sum | sp.Product | sp.Integral):
        return inner * (4 if is_estimated(expr) else 2)
    return inner


def _promise(reading: Reading) -> tuple[int, int]:
    """Lower for a reading that is likelier to hold."""
    left, right = (
        unknowns(side) | set(map(str, calls(side))) for side in reading.relation.args[:2]
    )
    cost = sum(1 + fact.solved for fact in reading.facts) + 2 * (not reading.usual)
    return len(left ^ right) + cost, cost
