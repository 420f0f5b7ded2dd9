"""One-edit repairs of a step, made where the author would make them."""

from collections.abc import Iterator
from contextlib import suppress
from enum import Enum, auto

import sympy as sp

from sharpen_sym.checking.budget import attempt
from sharpen_sym.checking.edits import edits
from sharpen_sym.checking.judge import judge
from sharpen_sym.checking.repairs import find_repairs
from sharpen_sym.model import written
from sharpen_sym.model.claim import Claim
from sharpen_sym.model.errors import InputError
from sharpen_sym.model.printing import as_text
from sharpen_sym.model.verdict import Repair
from sharpen_sym.reading.latex.decimals import exact
from sharpen_sym.refereeing import probing
from sharpen_sym.refereeing.instances import instances
from sharpen_sym.refereeing.search import Search, Trial
from sharpen_sym.refereeing.shapes import calls, is_call, is_name

_SECONDS = 2.5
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
            for repair in _edited(start, bounds=not trial.instance.generic):
                if _holds(repair.claim, trial, search):
                    found.append((repair, _fit(repair, start)))
                if len(found) == 2:
                    break
    if not (found or trial.instance.generic):
        found = [(each, _fit(each, expanded)) for each in find_repairs(trial.claim, _SECONDS)]
    return found


def _fit(repair: Repair, before: sp.Basic) -> Fit:
    if repair.conditions:
        return Fit.CONDITION
    change = abs(length(repair.claim) - length(before))
    names = [sum(map(is_name, written.nodes(relation))) for relation in (before, repair.claim)]
    if change <= 1 and names[0] == names[1]:
        return Fit.SLIP
    return Fit.OMISSION if change <= min(4, length(before) // 2) else Fit.LOOSE


def length(expr: sp.Basic) -> int:
    """How many numbers and names it has, signs aside."""
    if isinstance(expr, sp.Indexed) or not expr.args:
        return int(expr != -1)
    return sum(map(length, expr.args)) + is_call(expr)


def _edited(relation: sp.Basic, *, bounds: bool) -> Iterator[Repair]:
    symbols = [sp.Symbol(name) for name in sorted(written.names(relation))]
    heads = {call.func: None for call in calls(relation)}
    found = []
    for index, side in ((1, "right"), (0, "left")):
        sites = {}
        for edit in edits(relation.args[index], symbols):
            sites[id(edit.site)] = edit.site
            # An arbitrary function may well vanish outside a narrower range.
            if edit.cost <= _DEAREST_EDIT and (
                bounds or not isinstance(edit.site.parent, sp.Tuple)
            ):
                found.append((edit.cost, index, edit.site, edit.new, edit.describe))
        for site in (site for site in sites.values() if is_call(site.node)):
            for new in (head(*site.node.args) for head in heads if head != site.node.func):
                words = f"{as_text(site.node)} on the {side} is {as_text(new)}"
                found.append((2, index, site, new, lambda _, words=words: words))
    found.sort(key=lambda each: each[0] - each[1])
    for _, index, site, new, describe in found[:_MOST_EDITS]:
        sides = list(relation.args)
        sides[index] = site.put(new)
        yield Repair(written.build(relation.func, sides), describe(("left", "right")[index]))


def _holds(relation: sp.Basic, trial: Trial, search: Search) -> bool:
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
