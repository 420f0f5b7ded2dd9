"""Reasons why a step that fails as it was read may be right all the same."""

import re
from collections.abc import Iterator
from dataclasses import replace

from sharpen_sym.checking.worlds.setting import Setting, Supposition
from sharpen_sym.expr import calls, conventions
from sharpen_sym.expr import terms as t
from sharpen_sym.expr.facts import Structure
from sharpen_sym.expr.terms import Sym
from sharpen_sym.papers.context import cues
from sharpen_sym.papers.faults import fix_search
from sharpen_sym.papers.steps import expansions, trials, unmatched_symbols
from sharpen_sym.papers.steps.edit import Slip
from sharpen_sym.papers.steps.judgement import Judgement, Mend, open_because
from sharpen_sym.papers.steps.step_check import StepCheck, keeps_covariance
from sharpen_sym.papers.steps.trials import Attempt, Result
from sharpen_sym.results.findings import Cause
from sharpen_sym.results.verdict import Status
from sharpen_sym.syntax import tree as s
from sharpen_sym.syntax.printer import as_written

_MOST_HUBS = 4
# A structure is tried only in a document that speaks of it.
_SPOKEN_OF = {
    Structure.ORTHOGONAL: "orthogonal|orthonormal|eigen|unitary|singular value|permutation",
    Structure.DIAGONAL: "diagonal|commut",
    Structure.IDEMPOTENT: "idempotent|projection",
}


def excuse(hearing: StepCheck) -> Judgement | None:
    near = [
        r
        for r in hearing.failures[:3]
        if unmatched_symbols.is_near(r) and not unmatched_symbols.is_stuck(r)
    ]
    for result in near[:2]:
        hearing.allow(0.5)
        if found := _another_reading(hearing, result):
            return found
    hearing.allow(1.5)
    for result in near:
        if result.world is None or result.outcome is not Result.FAILS:
            continue
        setting = result.world.setting
        if found := _another_convention(hearing, result, setting):
            return found
        if not result.model.scalar and (found := _independence(hearing, result, setting)):
            return found
    return None


def is_idle(excuse: Judgement) -> bool:
    """Whoever conditions on both sides of a step does not take everything for independent."""
    is_total = excuse.attempt is not None and excuse.attempt.model.independent
    sides = [
        side.node for side in (excuse.link.left, excuse.link.right) if type(side.term) is not Sym
    ]
    is_given = all(any(type(part) is s.Given for part in side.walk()) for side in sides)
    return excuse.cause is Cause.INDEPENDENCE and is_total and is_given


def _another_reading(hearing: StepCheck, result: Attempt) -> Judgement | None:
    link = hearing.link
    for mend in fix_search.by_reading(result, link.left, link.right, hearing.work):
        reread = mend.side.meaning.term(mend.edit.side)
        if reread in link.terms:  # No step restates itself.
            continue
        if expansions.orders_in(mend.side.term) and not expansions.orders_in(reread):
            continue  # The step was tried in a limit only because of its O(·).
        old, new = mend.edit.node, mend.edit.change.new
        is_sense = new.text in (calls.CALL, calls.PRODUCT)
        note = f"{as_written(old)} is " + (f"a {new.text}" if is_sense else as_written(new))
        # A sum that reaches over a term without its index is also what a lost n looks like.
        if _reach(new) > _reach(old):
            return open_because(link, Cause.CONVENTION, f"it holds only if {note}")
        if result.model.scalar:
            return open_because(link, Cause.SHAPES, f"it holds for numbers if {note}", result)
        return hearing.passed(replace(result, agreed=trials.FEWEST_WORLDS), note)
    return None


def _reach(node: s.Node) -> int:
    """How much its sums and products cover."""
    return sum(1 for part in node.walk() if isinstance(part, s.Big) for _ in part.walk())


def _another_convention(hearing: StepCheck, result: Attempt, setting: Setting) -> Judgement | None:
    choices = result.model.choices
    for convention in conventions.CONVENTIONS:
        if convention in hearing.context.stated or not any(map(convention.bears_on, setting.parts)):
            continue
        for option in (each for each in convention.options if each != choices[convention]):
            model = replace(result.model, choices=choices | {convention: option})
            if (again := hearing.again(result, model)).holds or hearing.as_printed(again):
                reason = f"it holds only if {convention.wording.format(option)}"
                return open_because(hearing.link, Cause.CONVENTION, reason, again)
    return None


def _independences(model: Supposition, setting: Setting) -> Iterator[tuple[Supposition, str]]:
    variables = {*setting.observed, *(t.as_variable(Sym(stem=one)).stem for one in setting.random)}
    if not variables:
        return
    shown = ", ".join(sorted({stem.shown() for stem in setting.random or variables}))
    if not model.independent:
        yield (
            replace(model, independent=True),
            f"{'the variables ' * (',' not in shown)}{shown} are independent",
        )
    conditions = (
        part.args[2 if isinstance(part, t.Density) else 0]
        for part in setting.parts
        if isinstance(part, t.Density | t.Mean | t.Covariance)
    )
    given = {
        t.as_variable(one.args[0])
        for each in conditions
        for one in each.args
        if type(one) is t.Slot
    }
    for hub in sorted(given, key=repr)[:_MOST_HUBS]:
        others = frozenset(variables if hub.args else variables - {hub.stem})
        words = f"the other variables are independent given {hub!r}"
        yield replace(model, hub=(hub, others), independent=False), words


def _independence(hearing: StepCheck, result: Attempt, setting: Setting) -> Judgement | None:
    link = hearing.link
    if keeps_covariance(link):
        return None
    for model, words in _independences(result.model, setting):
        if not (again := hearing.again(result, model)).holds:
            hearing.supposed += [(again, words)] * (again.outcome is Result.FAILS)
            continue
        is_denied = hearing.denies_independence and not cues.POSED(link.mention.words)
        left, right = ({each.stem for each in t.symbols(side)} for side in link.terms)
        if model.independent and is_denied and left == right:
            reason = f"it holds only if {words}, which the text denies"
            return Judgement(link, Status.REFUTED, reason, result)
        return open_because(link, Cause.INDEPENDENCE, f"it holds only if {words}", again)
    return None


def structure(hearing: StepCheck, result: Attempt, mend: Mend) -> Judgement | None:
    """Such as a matrix that words call orthogonal, far from where it is used."""
    if result.world is None:
        return None
    declared, shapes = result.model.declared, result.world.setting.shapes
    free = [one for one in shapes.squares if one not in result.world.setting.definitions]
    for kind, words in _SPOKEN_OF.items():
        # Any lost transpose would be excused so.
        is_far = not re.search(words, hearing.link.mention.words)
        if kind is Structure.DIAGONAL and mend.edit.change.slip is Slip.TRANSPOSE and is_far:
            continue
        groups = [[stem] for stem in free] + [free] * (len(free) > 1)
        if kind is Structure.DIAGONAL:  # as are a matrix and its partial derivatives
            groups += [[a, b] for a in free for b in free if a < b] * (2 < len(free) < 6)
        for stems in groups if hearing.context.usage.says(words) else ():
            special = replace(declared, structures=declared.structures | dict.fromkeys(stems, kind))
            if (again := hearing.again(result, replace(result.model, declared=special))).holds:
                reason = f"it holds only if {', '.join(stem.shown() for stem in stems)} is {kind}"
                return open_because(hearing.link, Cause.INDEPENDENCE, reason, again)
    return None
