"""The rules that evaluate means, covariances and densities, under one joint distribution.

Random variables are drawn lazily. `_average` evaluates a function in a frame where none has a
value. If that raises `NotDrawn`, it averages over the values of the variable that was missing, and
tries again in each. To condition on something is to weight by its likelihood, and to normalise.

A *slot* is a variable with an observed value, as in X = x. Any other condition is an *event*.
A *chance* is a probability: P(A) is the `Mean` of A's indicator, with the name "chance".
*Nodes* are the values of one variable, each with its weight. `frame` defines frames and stems.

Two caches are used here. `frame.notes` holds a variable's nodes, which depend on what that frame
has drawn. `world.kept` holds what all frames share: the results of `_cached` and
`_standardisation`.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from operator import mul
from typing import Any

from flint import arb, arb_mat

from sharpen_sym.checking.worlds import balls, distributions, named_variables, unnamed_variables
from sharpen_sym.checking.worlds.balls import Nodes, Quantity
from sharpen_sym.checking.worlds.evaluation import NotDrawn
from sharpen_sym.checking.worlds.frame import Frame, Rules
from sharpen_sym.checking.worlds.integrands import NoMoment, NotIntegrable, search_kinks
from sharpen_sym.checking.worlds.named_variables import ANY_DEGREE
from sharpen_sym.checking.worlds.operations import LOG_DENSITIES
from sharpen_sym.checking.worlds.setting import Setting
from sharpen_sym.expr import facts
from sharpen_sym.expr import terms as t
from sharpen_sym.expr.terms import Sym, Term
from sharpen_sym.numerics.values import Undefined, Unsupported

Observable = Callable[[Frame], Quantity]  # a function of the random variables


def _weighted_sum(pairs: Iterable[tuple[Quantity, arb]]) -> Quantity:
    return reduce(balls.add, (balls.multiply(weight, value) for value, weight in pairs))


def _average(frame: Frame, f: Observable, degree: int, body: Term = t.ONE) -> Quantity:
    """The mean of f over each random variable that it turns out to need.

    f is a polynomial of this degree, and has its kinks where the body has.
    """
    frame.world.work.spend(5)
    try:
        return f(frame)
    except NotDrawn as need:
        (variable,) = need.args
    while True:
        frame.world.work.spend(10)
        try:
            pdf = _named_pdf(frame, frame.distribution, variable)
            if pdf:
                nodes = named_variables.nodes(frame, pdf, degree)
            else:
                nodes = _unnamed_nodes(frame, variable)
            break
        except NotDrawn as need:  # What it depends on is drawn first.
            (variable,) = need.args
    if nodes is not None:
        if pdf and named_variables.existing_degree(frame, pdf, degree) < degree:
            _require_polynomial_mean(frame, pdf, variable, f, degree, body)
        frames = (frame.where(variable, x, ("node", k, degree)) for k, (x, _) in enumerate(nodes))
        means = (_average(at, f, degree, body) for at in frames)
        return _weighted_sum(zip(means, (weight for _, weight in nodes), strict=True))
    assert pdf
    weighted = _times_density(frame, pdf, f, degree, body)
    kinks = search_kinks(frame, body, variable, *named_variables.support(frame, pdf))
    return named_variables.over_support(frame, pdf, variable, weighted, kinks)


def _named_pdf(frame: Frame, distribution: Term | None, variable: Term) -> t.Pdf | None:
    """The variable's stated density. It holds under p, and not under another such as q."""
    return named_variables.stated_pdf(frame, variable) if distribution is t.JOINT else None


def _times_density(
    frame: Frame, pdf: t.Pdf, f: Observable, degree: int, body: Term
) -> Callable[[Frame], arb]:
    """The integrand over one variable. The others are averaged out."""
    density = distributions.law_of(pdf, frame.world.setting.model.choices).density
    return lambda at: at.number(density) * balls.number(_average(at, f, degree, body))


def _require_polynomial_mean(
    frame: Frame, pdf: t.Pdf, variable: Term, f: Observable, degree: int, body: Term
) -> None:
    """Raise `NotIntegrable` if f has no mean.

    The distribution lacks a moment of the polynomial's degree, but this variable may have a lower.
    """

    def size(at: Frame) -> arb:
        return sum(map(abs, balls.entries(f(at))), arb(0))

    try:
        named_variables.require_mean(
            frame, pdf, variable, _times_density(frame, pdf, size, degree, body)
        )
    except NotIntegrable:
        # Only f itself can tell whether its mean is +∞ or -∞.
        named_variables.require_mean(
            frame, pdf, variable, _times_density(frame, pdf, f, degree, body)
        )
        raise NotIntegrable(0) from None


def _unnamed_nodes(frame: Frame, variable: Term) -> Nodes:
    """Its nodes, shifted and scaled to have the mean and variance that the text gives."""
    key = "nodes", variable
    if key not in frame.notes:
        nodes = unnamed_variables.nodes(frame, variable)
        mean = named_variables.stated(frame, facts.HasMean, variable)
        variance = named_variables.stated(frame, facts.HasVariance, variable)
        if frame.distribution is t.JOINT and (mean or variance):
            centre, scale = _standardisation(frame, variable, bool(variance))
            scale = balls.multiply(frame.value(t.Power(variance or t.ONE, t.HALF)), scale)
            middle = frame.value(mean) if mean else centre
            gaps = ((balls.subtract(value, centre), weight) for value, weight in nodes)
            nodes = [(balls.add(middle, balls.multiply(scale, gap)), w) for gap, w in gaps]
        frame.notes[key] = nodes
    found: Nodes = frame.notes[key]
    return found


def _standardisation(frame: Frame, variable: Term, with_scale: bool) -> tuple[Quantity, Quantity]:
    """The mean of the values as they were drawn, and the inverse root of their variance."""

    def average(f: Callable[[Quantity], Quantity]) -> Quantity:
        def inner(at: Frame) -> Quantity:
            nodes = unnamed_variables.nodes(at, variable)
            return _weighted_sum((f(value), weight) for value, weight in nodes)

        return _average(_undrawn_frame(frame.world.root, t.JOINT), inner, ANY_DEGREE)

    def squared(value: Quantity) -> Quantity:
        gap = balls.subtract(value, centre)
        return balls.multiply(gap, balls.transpose(gap))

    key = "standard", variable
    if key not in frame.world.kept:
        centre = average(lambda value: value)
        scale = balls.power(average(squared), arb(-0.5)) if with_scale else arb(1)
        frame.world.kept[key] = centre, scale
    found: tuple[Quantity, Quantity] = frame.world.kept[key]
    return found


def _undrawn_frame(
    frame: Frame, distribution: Term, stems: frozenset[t.Stem] = frozenset()
) -> Frame:
    """A frame in which no random variable, and none of these stems, has a value yet."""
    key = distribution, stems
    if key not in frame.children:
        internal = {unnamed_variables.HIDDEN.stem, unnamed_variables.NOISE.stem}
        random = frame.world.setting.random | stems | internal
        bound = {each: value for each, value in frame.bound.items() if each.stem not in random}
        child = frame.children[key] = Frame(frame.world, frame, random, bound)
        child.distribution = distribution
    return frame.children[key]


def _observed(frame: Frame, distribution: Term, seen: Sequence[Term]) -> tuple[Frame, Observable]:
    """A frame with the observed values, and the function that gives their likelihood."""
    setting, values = frame.world.setting, {}
    for slot in seen:
        if isinstance(slot, t.Slot):
            variable = unnamed_variables.random_symbol(setting, frame.canonical(slot.variable))
            values[variable] = frame.value(slot.value)
    inner = _undrawn_frame(frame, distribution, frozenset(variable.stem for variable in values))
    for variable, value in values.items():
        inner = inner.with_value(variable, value)
    events = _events(seen)

    def likelihood(at: Frame) -> Quantity:
        factors = [at.number(each) for each in events]
        for variable, value in values.items():
            if pdf := _named_pdf(at, distribution, variable):
                factors.append(at.number(pdf))
            else:
                factors.append(unnamed_variables.mass_function(at, variable)(value))
        return reduce(mul, factors) if factors else arb(1)

    return inner, likelihood


def _require_known_dependence(setting: Setting, given: Term, about: Term) -> None:
    """Raise `Unsupported` if a named distribution is conditioned on a variable that it ignores.

    What is given must have a distribution of its own, or be a parameter of one.
    """

    def variables_in(term: Term) -> set[t.Stem]:
        return {t.as_variable(Sym(stem=stem)).stem for stem in setting.reach(term)}

    named = {t.as_variable(fact.left).stem for fact in setting.follows}
    known = named.union(*(variables_in(fact.right) for fact in setting.follows))
    if named.isdisjoint(variables_in(about)):
        return
    for slot in given.args:
        if isinstance(slot, t.Slot) and t.as_variable(slot.variable).stem not in known:
            raise Unsupported("no law says how this depends on what is given")


def _events(seen: Sequence[Term]) -> list[Term]:
    return [each for each in seen if not isinstance(each, t.Slot)]


def _conditional_mean(frame: Frame, given: Term, body: Term) -> Quantity:
    setting = frame.world.setting
    _require_known_dependence(setting, given, body)
    inner, likelihood = _observed(frame, t.JOINT, given.args)
    if _is_informative(setting, given):
        degree = ANY_DEGREE
    else:
        degree = named_variables.degree_of(setting, body)
    if not given.args:
        return _average(inner, lambda at: at.value(body), degree, body)
    whole = t.Times(body, *_events(given.args))
    top = _average(inner, lambda at: balls.multiply(likelihood(at), at.value(body)), degree, whole)
    return balls.multiply(top, _reciprocal(_average(inner, likelihood, ANY_DEGREE, whole)))


def _is_informative(setting: Setting, given: Term) -> bool:
    """Whether an event is given, or a variable whose distribution has a random parameter.

    Then the likelihood need not be a polynomial, and the body's degree cannot choose the nodes.
    A variable's definition is tested in the same way: on each of its arguments but the first.
    """
    for slot in given.args:
        if not isinstance(slot, t.Slot):
            return True
        for fact in setting.about(slot.variable):
            parameters = fact.right.args[1:]
            if any(map(setting.is_random, parameters)):
                return True
    return False


def _reciprocal(chance: Quantity) -> arb:
    if balls.number(chance).contains(0):
        raise Undefined("what is given has no chance")
    return 1 / balls.number(chance)


def _cached(rule: Callable[[Frame, Any], Quantity]) -> Callable[[Frame, Term], Quantity]:
    """Cache a rule: inside another mean, what is given takes the same few values many times.

    The key is the term, the distribution, and the bound values that the term may depend on. An
    entry is valid in any frame of the world, provided that nothing else affects the value.
    """

    def cached_rule(frame: Frame, term: Term) -> Quantity:
        reach, kept = frame.world.setting.reach(term), frame.world.kept
        values = {symbol: value for symbol, value in frame.bound.items() if symbol.stem in reach}
        # For soundness: the key shows neither of these. Inside a derivative, `shifts` changes
        # symbols without binding them. A term in `pending` ignores its stated value.
        if frame.shifts or frame.world.pending:
            return rule(frame, term)
        identities = frozenset((symbol, id(value)) for symbol, value in values.items())
        key = term, frame.distribution, identities
        if key not in kept:
            kept[key] = rule(frame, term), values  # While the values live, so do their ids.
        found: Quantity = kept[key][0]
        return found

    return cached_rule


def _mean(frame: Frame, term: Term) -> Quantity:
    try:
        value = _conditional_mean(frame, *term.args)
    except NotIntegrable as divergence:
        raise NoMoment(term, divergence.sign) from None
    # A variable with no stated distribution takes only a few values, so a chance of 0 or 1 may be
    # an accident. The guard keeps that from deciding a step. It is off if a distribution or moment
    # is stated (`laws`), or if there is a `draws.table`: the explicit joint distribution, with a
    # row for each outcome, that `papers.claims` builds for a claim outside a document.
    is_sure = term.name == "chance" and any(balls.number(value).contains(end) for end in (0, 1))
    has_few_values = not (frame.world.setting.laws or frame.world.draws.table)
    if is_sure and has_few_values and term.has(t.Indicator):
        raise Undefined("the few values of a variable do not tell an event from a sure one")
    return value


def _covariance(frame: Frame, term: Term) -> Quantity:
    given, left, right = term.args
    for part in term.walk():
        if type(part) is t.Opaque and part.args:  # It would count as a constant.
            raise Unsupported(f"{part.name} is not evaluated")
    try:
        both = _conditional_mean(frame, given, t.Times(left, t.builtin("transpose", right)))
    except NotIntegrable as divergence:
        raise NoMoment(term, divergence.sign if left is right else 0) from None
    one, other = (frame.value(t.Mean(given, each)) for each in (left, right))
    return balls.subtract(both, balls.multiply(one, balls.transpose(other)))


def _density(frame: Frame, term: Term) -> Quantity:
    if (value := frame.defined(term)) is not None:
        return value
    name, outcome, given = term.args
    distribution = frame.canonical(name)
    _require_known_dependence(frame.world.setting, given, outcome)
    chances = []
    for seen in ((*outcome.args, *given.args), given.args):
        events = t.Times(t.ONE, *_events(seen))
        chances.append(_average(*_observed(frame, distribution, seen), ANY_DEGREE, events))
    top, bottom = chances
    return balls.number(top) * _reciprocal(bottom)


def _pdf(frame: Frame, term: t.Pdf) -> Quantity:
    value = frame.value(term.value)
    if isinstance(value, arb_mat):
        if term.name == "normal" and len(term.parameters) == 2:
            choices = frame.world.setting.model.choices
            return frame.value(distributions.normal_density(term, choices, value.nrows()))
        if term.name in LOG_DENSITIES:
            return LOG_DENSITIES[term.name](value, [*map(frame.value, term.parameters)]).exp()
    distribution, low, high = named_variables.support(frame, term)
    x = balls.number(value)
    is_outside = x < low or x > high or (distribution.discrete and not x.contains_integer())
    # Bayes' rule needs only the formula, so data need not be drawn from the support.
    if is_outside and term.value.name != "datum":
        return arb(0)
    return frame.value(distribution.density)


RULES: Rules = {
    t.Mean: _cached(_mean),
    t.Covariance: _cached(_covariance),
    t.Density: _cached(_density),
    t.Pdf: _pdf,
}
