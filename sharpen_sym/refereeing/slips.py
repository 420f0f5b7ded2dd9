"""One-edit repairs of a step, made where the author would make them."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from enum import Enum, auto

import sympy as sp

from sharpen_sym.checking.budget import attempt
from sharpen_sym.checking.edits import Edit, edits
from sharpen_sym.checking.judge import judge
from sharpen_sym.checking.repairs import find_repairs
from sharpen_sym.model import written
from sharpen_sym.model.claim import Claim
from sharpen_sym.model.errors import InputError
from sharpen_sym.model.verdict import Repair
from sharpen_sym.reading.latex.decimals import exact
from sharpen_sym.refereeing import probing
from sharpen_sym.refereeing.instances import instances
from sharpen_sym.refereeing.search import Search, Trial
from sharpen_sym.refereeing.shapes import calls, counts, is_call, is_estimate, is_name

_SECONDS = 4
_DEAREST_EDIT = 4
_MOST_EDITS = 400


class Fit(Enum):
    SLIP = auto()  # a sign, number, exponent or symbol is changed
    OMISSION = auto()  # a short term or factor is added or dropped
    LOOSE = auto()  # any equation has a repair this large
    CONDITION = auto()


def repairs_of(trial: Trial, search: Search) -> list[tuple[Repair, Fit]]:
    """Edits of the step as written; if there are none, of what it was expanded into."""
    start, expanded = trial.reading.start, trial.instance.relation
    found = []
    if start != expanded:
        with attempt(_SECONDS):
            for repair in _edited(trial):
                if holds_likewise(repair.claim, trial, search):
                    found.append((repair, _fit(repair, start)))
                if len(found) == 2:
                    break
    if not (found or trial.instance.generic):
        found = [(each, _fit(each, expanded)) for each in find_repairs(trial.claim, _SECONDS)]
    distinct = {repair.description: (repair, fit) for repair, fit in found}
    return [each for each in distinct.values() if not _has_fractional_bound(each[0].claim)]


def _has_fractional_bound(relation: sp.Basic) -> bool:
    """A sum up to 1/n has a value only at n = 1, where most slips vanish."""
    ends = (end for total in relation.atoms(sp.Sum, sp.Product) for end in total.limits[0][1:])
    return any(
        power.exp.is_negative or not power.exp.is_Integer
        for end in ends
        for power in end.atoms(sp.Pow)
    )


def _fit(repair: Repair, before: sp.Basic) -> Fit:
    if repair.conditions:
        return Fit.CONDITION
    change = abs(length(repair.claim) - length(before))
    # The text may make a symbol vanish, but never the number of terms.
    lengths = set(map(sp.Symbol, counts(before)))
    names = [
        sum(is_name(node) and node not in lengths for node in written.nodes(relation))
        for relation in (before, repair.claim)
    ]
    if change <= 1 and names[0] == names[1]:
        return Fit.SLIP
    return Fit.OMISSION if change <= min(4, length(before) // 2) else Fit.LOOSE


def length(expr: sp.Basic) -> int:
    """How many numbers and names it has, signs aside."""
    if isinstance(expr, sp.Indexed) or not expr.args:
        return int(expr != -1)
    return sum(map(length, expr.args)) + is_call(expr)


def _edited(trial: Trial) -> Iterator[Repair]:
    """The likeliest edits first, among them one function of the step for another."""
    relation, bounds = trial.reading.start, not trial.instance.generic
    names = written.names(relation) | written.names(trial.reading.relation)
    symbols = [sp.Symbol(name) for name in sorted(names)]
    heads = dict.fromkeys(call.func for call in calls(relation))
    uses = Counter(str(node) for node in written.nodes(relation) if node.is_Symbol)
    lone = {name for name, count in uses.items() if count == 1 and is_estimate(name)}
    found: list[tuple[Edit, int]] = []
    for index in (1, 0):
        usual = list(edits(relation.args[index], symbols))
        sites = {id(edit.site): edit.site for edit in usual if is_call(edit.site.node)}
        swaps = [Edit(2, site, head(*site.node.args)) for site in sites.values() for head in heads]
        found += [
            (edit, index)
            for edit in usual + swaps
            if edit.cost <= _DEAREST_EDIT and edit.new != edit.site.node
            # An estimate that occurs once is there on purpose.
            if not (edit.new.is_Symbol and str(edit.site.node) in lone)
            # An arbitrary function may well vanish outside a narrower range.
            if bounds or not isinstance(edit.site.parent, sp.Tuple)
        ]
    for edit, index in sorted(found, key=lambda each: each[0].cost - each[1])[:_MOST_EDITS]:
        sides = list(relation.args)
        sides[index] = edit.site.put(edit.new)
        yield Repair(written.build(relation.func, sides), edit.describe(("left", "right")[index]))


def holds_likewise(relation: sp.Basic, trial: Trial, search: Search) -> bool:
    """Whether this relation holds under the facts and the domain of the trial."""
    for fact in trial.reading.facts:
        relation = exact(fact.rewrite(relation))
    for instance in instances(relation, search.chain, search.context)[:1]:
        if len(instance.unknowns[0] ^ instance.unknowns[1]) > len(trial.one_sided):
            continue
        names = probing.subjects(instance.relation)
        domain = trial.domain & probing.positive([n for n in names if n not in trial.domain.names])
        with suppress(InputError):
            claim = Claim(instance.relation, domain)
            return bool(probing.probe(claim)) and judge(claim, seconds=1).status.holds
    return False
