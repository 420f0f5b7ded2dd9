"""One-edit repairs of a step, made where the author would make them."""

from collections.abc import Iterator
from contextlib import suppress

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
from sharpen_sym.refereeing import probing
from sharpen_sym.refereeing.instances import instances
from sharpen_sym.refereeing.search import Search, Trial
from sharpen_sym.refereeing.shapes import calls, is_call

_SECONDS = 2.5
_DEAREST_EDIT = 4
_MOST_EDITS = 400


def repairs_of(trial: Trial, search: Search) -> list[Repair]:
    """An arbitrary function is edited by name, before an example stands in for it."""
    if not trial.instance.generic:
        return find_repairs(trial.claim, _SECONDS)
    found = []
    with attempt(_SECONDS):
        for repair in _edited(trial.reading.relation):
            if _holds(repair.claim, trial, search):
                found.append(repair)
            if len(found) == 2:
                break
    return found


def is_slip(repair: Repair, trial: Trial) -> bool:
    """A changed sign, number, exponent or symbol, rather than a part that is left out."""
    before = trial.reading.relation if trial.instance.generic else trial.instance.relation
    if repair.conditions or len(calls(before, repeats=True)) != len(
        calls(repair.claim, repeats=True)
    ):
        return False
    return abs(length(repair.claim) - length(before)) <= 1


def length(expr: sp.Basic) -> int:
    """How many numbers and names it has, signs aside."""
    if isinstance(expr, sp.Indexed) or not expr.args:
        return int(expr != -1)
    return sum(map(length, expr.args)) + is_call(expr)


def _edited(relation: sp.Basic) -> Iterator[Repair]:
    symbols = [sp.Symbol(name) for name in sorted(written.names(relation))]
    heads = {call.func: None for call in calls(relation)}
    found = []
    for index, side in ((1, "right"), (0, "left")):
        sites = {}
        for edit in edits(relation.args[index], symbols):
            sites[id(edit.site)] = edit.site
            if edit.cost <= _DEAREST_EDIT:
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
    for instance in instances(relation, search.chain, search.context)[:1]:
        if len(instance.unknowns[0] ^ instance.unknowns[1]) > len(trial.one_sided):
            continue
        names = probing.subjects(instance.relation)
        domain = trial.domain & probing.positive([n for n in names if n not in trial.domain.names])
        with suppress(InputError):
            claim = Claim(instance.relation, domain)
            return bool(probing.probe(claim)) and judge(claim, seconds=1).status.holds
    return False
