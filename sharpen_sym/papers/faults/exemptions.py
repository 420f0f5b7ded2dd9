"""Steps in which no edit would show a fault, so that none is sought.

Each rule in `EXEMPTIONS` is true for one such kind of step. To add one, list it there and give it
an example in tests/papers/faults. Rules that depend on the edit are in `doubts`.
"""

import re
from collections.abc import Callable, Iterator

from sharpen_sym.expr import facts, likeness
from sharpen_sym.expr import terms as t
from sharpen_sym.expr.terms import Sym
from sharpen_sym.papers.context import cues
from sharpen_sym.papers.context.context import Context
from sharpen_sym.papers.context.mentions import Link
from sharpen_sym.papers.steps import trials
from sharpen_sym.papers.steps.grounds import is_solving
from sharpen_sym.papers.steps.trials import Attempt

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
