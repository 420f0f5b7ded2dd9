"""Reasons why a step that fails as it was read may be right all the same.

`find_excuse` tries another reading of the notation, another convention, and an independence that
is not stated. Only a reading can make the step pass; the others leave it undecided.

`by_structure` tries special matrices, such as orthogonal ones. `is_exempt`, in the second half,
picks out steps in which no edit would show a fault, such as the assignment w = w - a g.

- A *link* is one relation of a chain: a = b = c has two, at `position` 0 and 1.
- A *world* is one seeded draw of values for the free symbols. Its `setting` classifies the symbols
  as random, matrices and so on. A *stem* is a symbol without its indices.
- `result` is a failed `Attempt`. `result.used` has the facts that its worlds looked up, and
  `result.model` what was supposed beyond them. `check.again` retries it under another model.
- `context.origins` maps a fact to the link that stated it.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace

from sharpen_sym.catalog.traits import Trait
from sharpen_sym.checking.repair.edit import Slip
from sharpen_sym.checking.worlds.setting import Setting, Supposition
from sharpen_sym.expr import calls, conventions, facts, likeness
from sharpen_sym.expr import terms as t
from sharpen_sym.expr.terms import Stem, Sym
from sharpen_sym.papers.context import cues
from sharpen_sym.papers.context.context import Context
from sharpen_sym.papers.context.mentions import Link
from sharpen_sym.papers.faults import fix_search
from sharpen_sym.papers.steps import expansions, trials
from sharpen_sym.papers.steps.grounds import is_solving
from sharpen_sym.papers.steps.judgement import FoundFix, Judgement, refuted_step, undecided_step
from sharpen_sym.papers.steps.step_check import StepCheck, keeps_covariance
from sharpen_sym.papers.steps.trials import Attempt, Outcome
from sharpen_sym.results.report import Cause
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
        if trials.are_few(result) and not trials.cannot_cancel(result)
    ]
    for result in near[:2]:
        check.allow(0.5)  # the work allowed, as a multiple of what one world may take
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


# Exemptions: steps in which no edit would show a fault, so that none is sought.
#
# Each rule in `EXEMPTIONS` is true for one such kind of step. To add one, list it there and give it
# an example in tests/papers/faults. Rules that depend on the edit are in `doubts`.

_STARTS_CLAUSE = re.compile(r"\b(?:because|since|thus|hence|then|so|is given by)\b")


def _is_posed(link: Link, result: Attempt, context: Context) -> bool:
    """The equation is one to be solved, as in "Solving 2x + 1 = 3x"."""
    if link.position == 0 and link.left.term is t.ZERO and type(link.right.term) is t.Derivative:
        return True
    left, right = link.terms
    if left.has(t.Derivative, t.Integral, t.Mean, t.Covariance) and t.free(right):
        return False
    is_consequence = is_solving(result.facts) or (
        bool(result.used) and likeness.is_long(link.tree) and not facts.head(link.left.term)
    )
    clause = _STARTS_CLAUSE.split(link.mention.words)[-1]
    return link.length == 1 and cues.POSED(clause) and not is_consequence


def _leaves_its_distribution(link: Link, result: Attempt, context: Context) -> bool:
    """The words change the distribution, as in "The truncated variable has E(X) = ..."."""
    has_distribution = any(isinstance(fact, facts.Follows) for fact in result.used)
    return (
        has_distribution and link.position == 0 and cues.ANOTHER_DISTRIBUTION(link.mention.before)
    )


def _guesses_a_range(link: Link, result: Attempt, context: Context) -> bool:
    """An integral without limits of a defined function is over a support that words may give."""
    integrals = (p for p in t.Plus(*link.terms).walk() if type(p) is t.Integral and not p.name)
    return bool(result.used) and result.is_estimated and any(not p.limits for p in integrals)


def _lists_cases(link: Link, result: Attempt, context: Context) -> bool:
    """One display gives one side two values, as for the two ends of an interval."""
    origins = filter(None, map(context.origins.get, result.used))
    beside = (each for each in origins if each.mention.math is link.mention.math)
    return any(each.right.term is link.left.term for each in beside if each.first is not link.first)


def _moves_what_is_fixed(link: Link, result: Attempt, context: Context) -> bool:
    """A derivative is taken in a free variable, whatever value that was given before."""
    moved = {part.variable for part in t.Plus(*link.terms).walk() if type(part) is t.Derivative}
    origins = filter(None, map(context.origins.get, result.used))
    frozen = (fact.left for fact in result.used if type(fact) is facts.Equals)
    return any(origin.sign == "∝" and origin.left.term in moved for origin in origins) or any(
        not part.has(t.Derivative, t.Call) and not moved.isdisjoint(part.walk()) for part in frozen
    )


def _misses_a_dependence(link: Link, result: Attempt, context: Context) -> bool:
    """A variance or a derivative of 0 shows that the worlds do not know what varies."""
    world, parts = result.world, _variations(t.Plus(*link.terms))
    return world is not None and any(trials.vanishes(world, part) for part in parts)


def _variations(term: t.Term) -> Iterator[t.Term]:
    """Yield the outermost derivatives and variances."""
    if type(term) is t.Derivative or likeness.is_variance(term):
        yield term
    elif not isinstance(term, t.Mean | t.Covariance | t.Binder):
        yield from (part for arg in term.args for part in _variations(arg))


def joins_distributions(link: Link, result: Attempt, context: Context) -> bool:
    """Two distributions do not say how their variables go together, but a world must choose."""
    distributions = [fact for fact in result.used if isinstance(fact, facts.Follows)]
    variables = {t.as_variable(fact.left).stem for fact in distributions}
    pdfs = (fact.right for fact in distributions if isinstance(fact.right, t.Pdf))
    parameters = (each for pdf in pdfs for each in pdf.parameters)
    parents = {t.as_variable(x).stem for each in parameters for x in t.symbols(each)}
    has_covariance = likeness.has_covariance(t.Plus(*link.terms))
    is_open = len(variables - parents) > 1 and not context.says(cues.INDEPENDENT)
    return is_open and (has_covariance or not parents & variables)


def _updates(link: Link, result: Attempt, context: Context) -> bool:
    """w = w - a g is an assignment."""
    left, right = link.terms
    return link.position == 0 and type(left) is Sym and left in likeness.summands(right)


def _sets_in_passing(link: Link, result: Attempt, context: Context) -> bool:
    """Running text gives a letter its meaning for the case at hand, whatever it had before."""
    is_named = facts.head(link.left.term) is not None and not likeness.is_long(link.right.node)
    given = [fact for fact in result.used if fact in context.origins]
    is_far = not all(map(context.is_recent, given))
    is_far |= bool(given) and cues.ANOTHER_CASE(link.mention.words)
    return (is_named or is_far) and link.length == 1 and not link.mention.math.display


def names_again(link: Link, fact: facts.Fact) -> bool:
    """Whether the step's left side is what the fact has defined."""
    name = facts.named(t.unsquared(link.left.term))
    is_general = all(type(t.unsquared(each)) is Sym for each in facts.arguments(name))
    head = facts.head(name)
    is_same = fact.left is name or (
        is_general and head is not None and head == facts.head(fact.left)
    )
    is_definition = (
        type(fact) in (facts.Defines, facts.Equals) and type(fact.right) is not t.Solution
    )
    return is_same and is_definition and bool(fact.place) and link.position == 0


def may_differ(link: Link, fact: facts.Fact, context: Context) -> bool:
    """Whether what the fact gave may be given otherwise here, as s² is with n and with n - 1."""
    mention, origin = link.mention, context.origins.get(fact)
    is_near = origin is not None and origin.mention.scope.path == mention.scope.path
    is_concluded = likeness.is_long(link.right.node) and cues.CONCLUDED(mention.last_words)
    is_same = fact in context.verified or mention.scope.kind == "proof" or is_concluded
    is_another = cues.ANOTHER_CASE(mention.words) or mention.has_cases
    return is_another or not (is_near and is_same and mention.math.display)


def _defines_anew(link: Link, result: Attempt, context: Context) -> bool:
    """The step gives a defined name another definition."""
    fact = next((each for each in result.used if names_again(link, each)), None)
    return fact is not None and may_differ(link, fact, context)


EXEMPTIONS: tuple[Callable[[Link, Attempt, Context], bool], ...] = (
    _is_posed,
    _leaves_its_distribution,
    _guesses_a_range,
    _lists_cases,
    _moves_what_is_fixed,
    _misses_a_dependence,
    joins_distributions,
    _updates,
    _sets_in_passing,
    _defines_anew,
)


def is_exempt(link: Link, result: Attempt, context: Context) -> bool:
    return any(exemption(link, result, context) for exemption in EXEMPTIONS)
