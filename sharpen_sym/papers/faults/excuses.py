"""Reasons why a step that fails as it was read may be right all the same.

`find_excuse` tries another reading of the notation, another convention, and an independence that
is not stated. Only a reading can make the step pass; the others leave it undecided.
"""

import re
from collections.abc import Iterator
from dataclasses import replace

from sharpen_sym.catalog.traits import Trait
from sharpen_sym.checking.repair.edit import Slip
from sharpen_sym.checking.worlds.setting import Setting, Supposition
from sharpen_sym.expr import calls, conventions
from sharpen_sym.expr import terms as t
from sharpen_sym.expr.terms import Stem, Sym
from sharpen_sym.papers.context import cues
from sharpen_sym.papers.faults import fix_search
from sharpen_sym.papers.steps import expansions, trials, unmatched_symbols
from sharpen_sym.papers.steps.judgement import FoundFix, Judgement, refuted_step, undecided_step
from sharpen_sym.papers.steps.step_check import StepCheck, keeps_covariance
from sharpen_sym.papers.steps.trials import Attempt, Outcome
from sharpen_sym.results.findings import Cause
from sharpen_sym.syntax import tree as s
from sharpen_sym.syntax.printer import as_written

_MOST_HUBS = 4  # variables given which the others are tried as independent
# A structure is tried only in a document that speaks of it.
_SPOKEN_OF = {
    Trait.ORTHOGONAL: "orthogonal|orthonormal|eigen|unitary|singular value|permutation",
    Trait.DIAGONAL: "diagonal|commut",
    Trait.IDEMPOTENT: "idempotent|projection",
}


def find_excuse(check: StepCheck) -> Judgement | None:
    """Try the first few failed attempts whose sides have much the same symbols."""
    near = [
        result
        for result in check.failures[:3]
        if unmatched_symbols.are_few(result) and not unmatched_symbols.cannot_cancel(result)
    ]
    for result in near[:2]:
        check.allow(0.5)
        if found := _another_reading(check, result):
            return found
    check.allow(1.5)
    for result in near:
        if result.world is None or result.outcome is not Outcome.FAILS:
            continue
        setting = result.world.setting
        if found := _another_convention(check, result, setting):
            return found
        if not result.model.scalar and (found := _independence(check, result, setting)):
            return found
    return None


def is_implausible(excuse: Judgement) -> bool:
    """Whether it makes all variables independent, though both sides are conditional."""
    is_total = excuse.attempt is not None and excuse.attempt.model.independent
    sides = [
        side.node for side in (excuse.link.left, excuse.link.right) if type(side.term) is not Sym
    ]
    is_given = all(any(type(part) is s.Given for part in side.walk()) for side in sides)
    return excuse.cause is Cause.INDEPENDENCE and is_total and is_given


def _another_reading(check: StepCheck, result: Attempt) -> Judgement | None:
    link = check.link
    for fix in fix_search.by_reading(result, link.left, link.right, check.work):
        reread = fix.term
        if reread in link.terms:  # No step restates itself.
            continue
        if expansions.orders_in(fix.side.term) and not expansions.orders_in(reread):
            continue  # The step was tried in a limit only because of its O(·).
        old, new = fix.edit.node, fix.edit.change.new
        is_sense = new.text in (calls.CALL, calls.PRODUCT)
        note = f"{as_written(old)} is " + (f"a {new.text}" if is_sense else as_written(new))
        # A sum that reaches over a term without its index is also what a lost n looks like.
        if _reach(new) > _reach(old):
            return undecided_step(link, Cause.CONVENTION, f"it holds only if {note}")
        if result.model.scalar:
            return undecided_step(link, Cause.SHAPES, f"it holds for numbers if {note}", result)
        return check.passed(replace(result, agreed=trials.FEWEST_WORLDS), note)
    return None


def _reach(node: s.Node) -> int:
    """Count the nodes that its sums and products cover."""
    return sum(1 for part in node.walk() if isinstance(part, s.Big) for _ in part.walk())


def _another_convention(check: StepCheck, result: Attempt, setting: Setting) -> Judgement | None:
    choices = result.model.choices
    for convention in conventions.CONVENTIONS:
        is_stated = convention in check.context.stated_conventions
        if is_stated or not any(map(convention.bears_on, setting.parts)):
            continue
        for option in (each for each in convention.options if each != choices[convention]):
            model = replace(result.model, choices=choices | {convention: option})
            if (again := check.again(result, model)).holds or check.as_printed(again):
                reason = f"it holds only if {convention.wording.format(option)}"
                return undecided_step(check.link, Cause.CONVENTION, reason, again)
    return None


def _independences(model: Supposition, setting: Setting) -> Iterator[tuple[Supposition, str]]:
    """Yield full independence, and then independence given one variable, each with its wording."""
    variables = {*setting.observed, *(t.as_variable(Sym(stem=one)).stem for one in setting.random)}
    if not variables:
        return
    shown = ", ".join(sorted({stem.shown() for stem in setting.random or variables}))
    if not model.independent:
        subject = shown if "," in shown else f"the variables {shown}"
        yield replace(model, independent=True), f"{subject} are independent"
    given = {
        t.as_variable(slot.variable)
        for part in setting.parts
        if isinstance(part, t.Density | t.Mean | t.Covariance)
        for slot in part.given.args
        if type(slot) is t.Slot
    }
    for hub in sorted(given, key=repr)[:_MOST_HUBS]:
        others = frozenset(variables if hub.args else variables - {hub.stem})
        words = f"the other variables are independent given {hub!r}"
        yield replace(model, hub=(hub, others), independent=False), words


def _independence(check: StepCheck, result: Attempt, setting: Setting) -> Judgement | None:
    """Try each independence. If the text denies the one that is needed, it is a fault."""
    link = check.link
    if keeps_covariance(link):
        return None
    for model, words in _independences(result.model, setting):
        if not (again := check.again(result, model)).holds:
            if again.outcome is Outcome.FAILS:
                check.failures_if_independent.append((again, words))
            continue
        is_denied = check.denies_independence and not cues.POSED(link.mention.words)
        left, right = ({each.stem for each in t.symbols(side)} for side in link.terms)
        if model.independent and is_denied and left == right:
            reason = f"it holds only if {words}, which the text denies"
            return refuted_step(link, reason, result)
        return undecided_step(link, Cause.INDEPENDENCE, f"it holds only if {words}", again)
    return None


def by_structure(check: StepCheck, result: Attempt, fix: FoundFix) -> Judgement | None:
    """Excuse a step that holds if a matrix is, say, orthogonal: distant words may say so."""
    if result.world is None:
        return None
    declared, setting = result.model.declared, result.world.setting
    free = [stem for stem in setting.shapes.squares if stem not in setting.definitions]
    for kind, words in _SPOKEN_OF.items():
        if not check.context.usage.says(words):
            continue
        # Any lost transpose would be excused so.
        is_far = not re.search(words, check.link.mention.words)
        if kind is Trait.DIAGONAL and fix.edit.change.slip is Slip.TRANSPOSE and is_far:
            continue
        for stems in _groups(free, kind):
            special = replace(declared, structures=declared.structures | dict.fromkeys(stems, kind))
            if (again := check.again(result, replace(result.model, declared=special))).holds:
                reason = f"it holds only if {', '.join(stem.shown() for stem in stems)} is {kind}"
                return undecided_step(check.link, Cause.INDEPENDENCE, reason, again)
    return None


def _groups(matrices: list[Stem], kind: Trait) -> list[list[Stem]]:
    """List the sets of matrices to give a structure to: each alone, all, and perhaps pairs."""
    groups = [[stem] for stem in matrices]
    if len(matrices) > 1:
        groups.append(matrices)
    # A matrix and its partial derivative are diagonal together.
    if kind is Trait.DIAGONAL and 2 < len(matrices) < 6:
        groups += [[a, b] for a in matrices for b in matrices if a < b]
    return groups
