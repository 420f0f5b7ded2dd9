"""One joint law for the random variables of a world, and its means and densities."""

from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from operator import mul

from flint import arb, arb_mat

from sharpen_sym.checking.worlds import balls, distributions, named_variables, unnamed_variables
from sharpen_sym.checking.worlds.balls import Nodes, Quantity
from sharpen_sym.checking.worlds.breakpoints import switches
from sharpen_sym.checking.worlds.evaluation import Needed
from sharpen_sym.checking.worlds.frame import Frame, Rules
from sharpen_sym.checking.worlds.multivariate import LOG_DENSITIES
from sharpen_sym.checking.worlds.named_variables import ANY_DEGREE
from sharpen_sym.checking.worlds.setting import Setting
from sharpen_sym.checking.worlds.tails import NoMoment, NotIntegrable
from sharpen_sym.expr import facts
from sharpen_sym.expr import terms as t
from sharpen_sym.expr.terms import Sym, Term
from sharpen_sym.numerics.values import Undefined, Unsupported

Observable = Callable[[Frame], Quantity]


def _weighted(pairs: Iterable[tuple[Quantity, arb]]) -> Quantity:
    return reduce(balls.add, (balls.multiply(weight, value) for value, weight in pairs))


def _total(frame: Frame, f: Observable, degree: int, body: Term = t.ONE) -> Quantity:
    """The mean of f over each random variable that it turns out to need.

    f is a polynomial of this degree, and has its kinks where the body has.
    """
    frame.world.work.spend(5)
    try:
        return f(frame)
    except Needed as need:
        (variable,) = need.args
    while True:
        frame.world.work.spend(10)
        try:
            pdf = (
                named_variables.stated(frame, facts.Follows, variable)
                if frame.law is t.JOINT
                else None
            )
            nodes = (
                named_variables.nodes(frame, pdf, degree) if pdf else _with_moments(frame, variable)
            )
            break
        except Needed as need:  # What it depends on is drawn first.
            (variable,) = need.args
    if nodes is not None:
        if pdf and named_variables.existing_degree(frame, pdf, degree) < degree:
            _require_polynomial_mean(frame, pdf, variable, f, degree, body)
        frames = (frame.where(variable, x, ("node", k, degree)) for k, (x, _) in enumerate(nodes))
        means = (_total(at, f, degree, body) for at in frames)
        return _weighted(zip(means, (weight for _, weight in nodes), strict=True))
    assert pdf
    weighted = _times_density(frame, pdf, f, degree, body)
    return named_variables.over_support(frame, pdf, variable, weighted, switches(frame, body, pdf))


def _times_density(
    frame: Frame, pdf: Term, f: Observable, degree: int, body: Term
) -> Callable[[Frame], arb]:
    """The integrand over one variable. The others are averaged out."""
    density = distributions.law_of(pdf, frame.world.setting.model.choices).density
    return lambda at: at.number(density) * balls.number(_total(at, f, degree, body))


def _require_polynomial_mean(
    frame: Frame, pdf: Term, variable: Term, f: Observable, degree: int, body: Term
) -> None:
    """The law lacks a moment of the polynomial's degree, which this variable may not reach."""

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


def _with_moments(frame: Frame, variable: Term) -> Nodes:
    """Shifted and scaled, so that the variable has the mean and variance that the text gives."""
    if (key := ("nodes", variable)) not in frame.notes:
        nodes = unnamed_variables.nodes(frame, variable)
        mean = named_variables.stated(frame, facts.HasMean, variable)
        variance = named_variables.stated(frame, facts.HasVariance, variable)
        if frame.law is t.JOINT and (mean or variance):
            centre, scale = _standardising(frame, variable, bool(variance))
            scale = balls.multiply(frame.value(t.Power(variance or t.ONE, t.HALF)), scale)
            middle = frame.value(mean) if mean else centre
            gaps = ((balls.subtract(value, centre), weight) for value, weight in nodes)
            nodes = [(balls.add(middle, balls.multiply(scale, gap)), w) for gap, w in gaps]
        frame.notes[key] = nodes
    found: Nodes = frame.notes[key]
    return found


def _standardising(frame: Frame, variable: Term, with_scale: bool) -> tuple[Quantity, Quantity]:
    def average(f: Callable[[Quantity], Quantity]) -> Quantity:
        def inner(at: Frame) -> Quantity:
            return _weighted(
                (f(value), weight) for value, weight in unnamed_variables.nodes(at, variable)
            )

        return _total(_opened(frame.world.root, t.JOINT), inner, ANY_DEGREE)

    def squared(value: Quantity) -> Quantity:
        gap = balls.subtract(value, centre)
        return balls.multiply(gap, balls.transpose(gap))

    if (key := ("standard", variable)) not in frame.world.kept:
        centre = average(lambda value: value)
        scale = balls.power(average(squared), arb(-0.5)) if with_scale else arb(1)
        frame.world.kept[key] = centre, scale
    found: tuple[Quantity, Quantity] = frame.world.kept[key]
    return found


def _opened(frame: Frame, law: Term, stems: frozenset[t.Stem] = frozenset()) -> Frame:
    """A frame in which no random variable has a value yet."""
    if (law, stems) not in frame.children:
        random = (
            frame.world.setting.random
            | stems
            | {unnamed_variables.HIDDEN.stem, unnamed_variables.NOISE.stem}
        )
        bound = {
            symbol: value for symbol, value in frame.bound.items() if symbol.stem not in random
        }
        frame.children[law, stems] = Frame(frame.world, frame, random, bound)
        frame.children[law, stems].law = law
    return frame.children[law, stems]


def _observed(frame: Frame, law: Term, seen: Sequence[Term]) -> tuple[Frame, Observable]:
    """A frame with the observed values, and the function that gives their likelihood."""
    slots = {
        unnamed_variables.spelt(frame.world.setting, frame.canonical(slot.args[0])): frame.value(
            slot.args[1]
        )
        for slot in seen
        if isinstance(slot, t.Slot)
    }
    inner = _opened(frame, law, frozenset(variable.stem for variable in slots))
    for variable, value in slots.items():
        inner = inner.with_value(variable, value)
    events = _events(seen)

    def likelihood(at: Frame) -> Quantity:
        factors = [at.number(each) for each in events]
        for variable, value in slots.items():
            pdf = named_variables.stated(at, facts.Follows, variable) if law is t.JOINT else None
            factors.append(
                at.number(pdf) if pdf else unnamed_variables.weigher(at, variable)(value)
            )
        return reduce(mul, factors) if factors else arb(1)

    return inner, likelihood


def _require_tied(setting: Setting, given: Term, about: Term) -> None:
    """A named law says nothing of what is given, unless that has a law or is a parameter."""
    stated = [fact for fact in setting.facts if isinstance(fact, facts.Follows)]
    with_law = {t.as_variable(fact.left).stem for fact in stated}
    tied = with_law | {
        t.as_variable(Sym(stem=s)).stem for f in stated for s in setting.reach(f.right)
    }
    is_named = any(t.as_variable(Sym(stem=stem)).stem in with_law for stem in setting.reach(about))
    slots = (slot for slot in given.args if isinstance(slot, t.Slot))
    if is_named and any(t.as_variable(slot.args[0]).stem not in tied for slot in slots):
        raise Unsupported("no law says how this depends on what is given")


def _events(seen: Sequence[Term]) -> list[Term]:
    return [each for each in seen if not isinstance(each, t.Slot)]


def _expected(frame: Frame, given: Term, body: Term) -> Quantity:
    _require_tied(frame.world.setting, given, body)
    inner, likelihood = _observed(frame, t.JOINT, given.args)
    degree = (
        ANY_DEGREE
        if _informs(frame, given)
        else named_variables.degree_of(frame.world.setting, body)
    )
    if not given.args:
        return _total(inner, lambda at: at.value(body), degree, body)
    whole = t.Times(body, *_events(given.args))
    top = _total(inner, lambda at: balls.multiply(likelihood(at), at.value(body)), degree, whole)
    return balls.multiply(top, _reciprocal(_total(inner, likelihood, ANY_DEGREE, whole)))


def _informs(frame: Frame, given: Term) -> bool:
    """Whether what is given says something of a variable with a named law."""
    setting = frame.world.setting
    return any(
        not isinstance(slot, t.Slot)
        or any(
            not setting.reach(p).isdisjoint(setting.random)
            for f in setting.about(slot.args[0])
            for p in f.right.args[1:]
        )
        for slot in given.args
    )


def _reciprocal(chance: Quantity) -> arb:
    if balls.number(chance).contains(0):
        raise Undefined("what is given has no chance")
    return 1 / balls.number(chance)


def _once(rule: Callable[[Frame, Term], Quantity]) -> Callable[[Frame, Term], Quantity]:
    """Inside another mean, what is given takes the same few values again and again."""

    def remembered(frame: Frame, term: Term) -> Quantity:
        reach, kept = frame.world.setting.reach(term), frame.world.kept
        values = {symbol: value for symbol, value in frame.bound.items() if symbol.stem in reach}
        if frame.shifts or frame.world.pending:
            return rule(frame, term)
        key = (term, frame.law, frozenset((symbol, id(value)) for symbol, value in values.items()))
        if key not in kept:
            kept[key] = rule(frame, term), values  # While the values live, so do their ids.
        found: Quantity = kept[key][0]
        return found

    return remembered


def _mean(frame: Frame, term: Term) -> Quantity:
    try:
        value = _expected(frame, *term.args)
    except NotIntegrable as divergence:
        raise NoMoment(term, divergence.sign) from None
    is_sure = term.name == "chance" and any(balls.number(value).contains(end) for end in (0, 1))
    if (
        is_sure
        and term.has(t.Indicator)
        and not (frame.world.setting.laws or frame.world.draws.table)
    ):
        raise Undefined("the few values of a variable do not tell an event from a sure one")
    return value


def _covariance(frame: Frame, term: Term) -> Quantity:
    given, left, right = term.args
    if blob := next((part for part in term.walk() if type(part) is t.Opaque and part.args), None):
        raise Unsupported(f"{blob.name} is not evaluated")  # It would count as a constant.
    try:
        both = _expected(frame, given, t.Times(left, t.builtin("transpose", right)))
    except NotIntegrable as divergence:
        raise NoMoment(term, divergence.sign if left is right else 0) from None
    one, other = (frame.value(t.Mean(given, each)) for each in (left, right))
    return balls.subtract(both, balls.multiply(one, balls.transpose(other)))


def _density(frame: Frame, term: Term) -> Quantity:
    if (value := frame.defined(term)) is not None:
        return value
    law, outcome, given = term.args
    law = frame.canonical(law)
    _require_tied(frame.world.setting, given, outcome)
    chances = []
    for seen in ((*outcome.args, *given.args), given.args):
        events = t.Times(t.ONE, *_events(seen))
        chances.append(_total(*_observed(frame, law, seen), ANY_DEGREE, events))
    top, bottom = chances
    return balls.number(top) * _reciprocal(bottom)


def _pdf(frame: Frame, term: Term) -> Quantity:
    value = frame.value(term.args[0])
    if isinstance(value, arb_mat) and term.name == "normal" and len(term.args) == 3:
        return frame.value(
            distributions.normal_density(term, frame.world.setting.model.choices, value.nrows())
        )
    if isinstance(value, arb_mat) and term.name in LOG_DENSITIES:
        return LOG_DENSITIES[term.name](value, [*map(frame.value, term.args[1:])]).exp()
    law, low, high = named_variables.support(frame, term)
    value = balls.number(value)
    is_outside = value < low or value > high or (law.discrete and not value.contains_integer())
    # Bayes' rule needs only the formula, so data need not be drawn from the support.
    if is_outside and term.args[0].name != "datum":
        return arb(0)
    return frame.value(law.density)


RULES: Rules = {
    t.Mean: _once(_mean),
    t.Covariance: _once(_covariance),
    t.Density: _once(_density),
    t.Pdf: _pdf,
}
