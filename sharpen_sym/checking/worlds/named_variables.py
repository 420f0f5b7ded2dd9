"""Random variables with a named law, and the cheapest rule that gives a mean over one."""

from collections.abc import Callable, Hashable, Sequence
from itertools import product
from math import comb, prod

from flint import arb, arb_mat

from sharpen_sym.checking.worlds import balls, distributions, estimates, moments
from sharpen_sym.checking.worlds.balls import Nodes
from sharpen_sym.checking.worlds.frame import Frame
from sharpen_sym.checking.worlds.setting import Setting
from sharpen_sym.checking.worlds.tails import NotIntegrable, require_integrable
from sharpen_sym.expr import facts
from sharpen_sym.expr import terms as t
from sharpen_sym.expr.terms import Sym, Term
from sharpen_sym.numerics.values import Undefined, Unsupported

ANY_DEGREE = 99
_HIGHEST_DEGREE = 12  # for which moments in closed form are cheaper than an integral
_LOCATED = ("normal", "cauchy", "laplace", "logistic")
_MOST_TERMS = 1000
_SMALL_SHAPE = 0.2
_NEGLIGIBLE_MASS, _LOST_MASS = 1e-15, 1e-7


def stated(frame: Frame, kind: type, variable: Term) -> Term | None:
    """The law, mean or variance that the text gives to this variable."""
    given = frame.world.setting.laws
    for fact in given.get((kind, t.as_variable(variable).stem), ()) if given else ():
        is_same = ("hat" in fact.left.stem.marks) == ("hat" in variable.stem.marks)
        if is_same and (sides := frame.instance(fact, variable)):
            frame.world.used[fact] = None
            right = sides[1]
            return right.having(variable, *right.args[1:]) if kind is facts.Follows else right
    return None


def support(frame: Frame, pdf: Term) -> tuple[distributions.Law, arb, arb]:
    law = distributions.law_of(pdf, frame.world.setting.model.choices)
    if any(frame.number(condition).is_zero() for condition in law.valid):
        raise Undefined("a parameter of a law is out of its range")
    return law, frame.number(law.low), frame.number(law.high)


def over_support(
    frame: Frame, pdf: Term, variable: Term, f: Callable[[Frame], arb], kinks: Sequence[arb] = ()
) -> arb:
    """The sum or the integral of f."""
    law, low, high = support(frame, pdf)

    def at(value: arb, key: Hashable) -> arb:
        return f(frame.where(variable, value, key))

    if law.discrete and high.is_finite():
        counts = range(balls.integer(low), balls.integer(high) + 1)
        return sum((at(arb(k), k) for k in counts), arb(0))
    frame.world.estimated = True
    require_mean(frame, pdf, variable, f)
    density = law.density.replaced({pdf.args[0]: variable})
    try:
        if law.discrete:
            end = _end_of_mass(frame, density, variable, *map(frame.number, law.bulk))
            return _series(at, balls.integer(low), end)
        _require_whole_mass(frame, pdf, variable, density)
        return _integral(frame, pdf, at, kinks)
    except NotIntegrable:  # An inner mean may lack a value at one point, which has no mass.
        raise Undefined("an inner mean does not exist everywhere") from None


def require_mean(frame: Frame, pdf: Term, variable: Term, f: Callable[[Frame], arb]) -> None:
    """Raises `NotIntegrable` if the sum or the integral of f over the support diverges."""
    if variable.stem in frame.world.setting.counts:
        return  # A sum of so many terms cannot be evaluated far out.
    law, low, high = support(frame, pdf)
    ends = [(high, -1)] if law.discrete else [(low, 1), (high, -1)]
    if low < 0 < high:  # as for the mean of 1/X
        ends += [(arb(0), 1), (arb(0), -1)]
    require_integrable(lambda x: f(frame.where(variable, x)), ends)


def _end_of_mass(frame: Frame, density: Term, variable: Term, centre: arb, spread: arb) -> int:
    """A count beyond which the mass is negligible."""
    step = spread + 1
    while centre + step < _MOST_TERMS:
        count = int(float(centre + step))
        if frame.where(variable, arb(count), count).number(density) < _NEGLIGIBLE_MASS:
            return count
        step *= 1.25
    raise Undefined("a series does not converge quickly")


def _series(term: estimates.Integrand, first: int, end: int) -> arb:
    """No term before `end` is left out: an event may skip many counts, and then go on."""
    head = sum((term(arb(k), k) for k in range(first, end + 1)), arb(0))
    return estimates.series(lambda k, key: head if k == end else term(k, key), end)


def _require_whole_mass(frame: Frame, pdf: Term, variable: Term, density: Term) -> None:
    """A law can spread over more powers of ten than the quadrature reaches."""
    kept = frame.world.kept
    # The quadrature follows the location, which is often drawn anew inside another mean.
    parameters = pdf.args[2:] if pdf.name in _LOCATED else pdf.args[1:]
    key = ("mass", pdf.name, *(frame.number(each).mid().man_exp() for each in parameters))
    if key not in kept:
        kept[key] = _integral(
            frame, pdf, lambda x, at: frame.where(variable, x, at).number(density)
        )
    if abs(kept[key] - 1) > _LOST_MASS:
        raise Undefined("an integral misses some of a law's mass")


def _integral(frame: Frame, pdf: Term, f: estimates.Integrand, kinks: Sequence[arb] = ()) -> arb:
    """In units of the law's spread, and split at its centre, so that no scale is special."""
    law, low, high = support(frame, pdf)
    centre, spread = map(frame.number, law.bulk)
    if not spread > 0:
        raise Undefined("a law is too narrow for this precision")
    unit = arb(2) ** round(float(spread.log() / arb(2).log()))
    is_apart = centre - low > 4 * spread and high - centre > 4 * spread
    splits = [*kinks, centre] if is_apart else [*kinks]
    # A small shape spreads the mass over many powers of ten, which x = u^(1/shape) undoes.
    shape = arb(1)
    if law.family in moments.POWER_AT_ZERO:
        power = frame.number(law.looked_up(moments.POWER_AT_ZERO))
        if power < _SMALL_SHAPE:
            shape, splits = power.mid(), [*kinks, unit]
    name = (unit.mid().man_exp(), shape.man_exp())

    def scaled(u: arb, key: Hashable) -> arb:
        if shape == 1:
            return f(u * unit, (key, name)) * unit
        x = u ** (1 / shape) * unit
        return f(x, (key, name)) * x / (u * shape)

    def inverse(x: arb) -> arb:
        return (x / unit) ** shape if x > 0 and x.is_finite() else x / unit

    points = [inverse(each) for each in splits]
    return estimates.integral(scaled, inverse(low), inverse(high), points, frame.world.is_rough)


def kinks_in(frame: Frame, body: Term, variable: Term) -> list[arb]:
    """Where a condition on the variable switches, or it meets what it is compared with."""
    setting, found = frame.world.setting, list[Term]()
    for part in setting.unfolded(body):
        if (isinstance(part, t.Indicator) and part.name != "∈") or part.name in ("max", "min"):
            found += part.args if variable in part.args else ()
            if t.builtin("bars", variable) in part.args:
                found += [*part.args, *map(t.negated, part.args)]
        elif part.name == "bars" and variable in part.walk():
            found += [t.ZERO, *t.symbols(part)]
    varying = setting.random | {variable.stem}
    values = (frame.value(each) for each in found if setting.reach(each).isdisjoint(varying))
    return [value for value in values if isinstance(value, arb)]


def degree_of(setting: Setting, term: Term) -> int:
    """As a polynomial in the random variables."""
    if term not in setting.degrees:
        setting.degrees[term] = ANY_DEGREE  # if it is defined by itself
        setting.degrees[term] = _degree(setting, term)
    return setting.degrees[term]


def _degree(setting: Setting, term: Term) -> int:
    if setting.reach(term).isdisjoint(setting.random):
        return 0
    degrees = [degree_of(setting, arg) for arg in term.args]
    match term:
        case Sym():
            defined = setting.definitions.get(term.stem, ())
            return max((degree_of(setting, fact.right) for fact in defined), default=1)
        case t.Times():
            return sum(degrees)
        case t.Power((_, t.Const(name=exponent))) if exponent.isdecimal():
            return degrees[0] * int(exponent)
        case t.Quotient() if not degrees[1]:
            return degrees[0]
    is_linear = isinstance(term, t.Plus | t.Matrix | t.Customary)
    return max(degrees) if is_linear or term.name in ("∑", "transpose", "trace") else ANY_DEGREE


def _normal_nodes(frame: Frame, pdf: Term, degree: int) -> Nodes:
    """Exact up to degree 5."""
    mean, size = frame.value(pdf.args[1]), frame.size(pdf.args[0].stem)[0]
    variance = distributions.variance_of(pdf, frame.world.setting.model.choices)
    root = frame.value(t.Power(variance, t.HALF))
    if degree <= 3:
        axes = ([sign * (i == k) for i in range(size)] for k in range(size) for sign in (1, -1))
        points = [([arb(size).sqrt() * x for x in axis], 1 / arb(2 * size)) for axis in axes]
    else:
        frame.world.work.spend(3**size)
        corners = product((-1, 0, 1), repeat=size)
        points = [([arb(3).sqrt() * x for x in z], arb(4) ** z.count(0) / 6**size) for z in corners]
    shifts = ((balls.multiply(root, balls.plain(arb_mat(size, 1, z))), w) for z, w in points)
    return [(balls.add(mean, shift), weight) for shift, weight in shifts]


def _matching_nodes(frame: Frame, law: distributions.Law, degree: int) -> Nodes:
    """With the law's moments up to this degree. Above degree 2, a weight may be negative."""
    raw = [arb(1), *(frame.number(law.moment(order)) for order in range(1, degree + 1))]
    if not degree:
        return [(frame.number(law.bulk[0]), arb(1))]
    mean = raw[1] - frame.number(law.shift)
    if degree == 1:
        return [(mean, arb(1))]
    spread = balls.number(balls.power(raw[2] - raw[1] * raw[1], arb(0.5)))
    if degree == 2:
        return [(mean + sign * spread, arb(0.5)) for sign in (1, -1)]
    if not spread > 0:
        raise Undefined("a law is too narrow for this precision")

    def standardised(order: int) -> arb:
        terms = (comb(order, j) * raw[j] * prod([-raw[1]] * (order - j)) for j in range(order + 1))
        return sum(terms, arb(0)) / spread**order

    frame.world.work.spend(degree**2)
    orders = range(degree + 1)
    points = [k - degree // 2 for k in orders]
    powers = arb_mat([[point**order for point in points] for order in orders])
    weights = powers.solve(arb_mat([[standardised(order)] for order in orders])).entries()
    return [(mean + point * spread, weight) for point, weight in zip(points, weights, strict=True)]


def existing_degree(frame: Frame, pdf: Term, degree: int) -> int:
    """The highest order, up to this one, of which the law has a moment."""
    if pdf.name not in moments.TAIL_INDEX:
        return degree
    index = frame.number(support(frame, pdf)[0].looked_up(moments.TAIL_INDEX))
    return max(order for order in range(degree + 1) if order < index)


def nodes(frame: Frame, pdf: Term, degree: int) -> Nodes | None:
    """For a polynomial of this degree. None, if only the whole support will do.

    They take for granted that its mean exists.
    """
    setting, stem = frame.world.setting, pdf.args[0].stem
    for parameter in pdf.args[1:]:
        frame.value(parameter)  # What it depends on is drawn first.
    pdfs = [fact.right for fact in setting.facts if isinstance(fact, facts.Follows)]
    children = [each for each in pdfs if any(stem in setting.reach(p) for p in each.args[1:])]
    # Only as the mean of a normal law does a parent keep a polynomial one.
    keeps_degree = all(
        child.name == "normal"
        and degree_of(setting, child.args[1]) == 1
        and stem not in setting.reach(child.args[-1])
        for child in children
    )
    if keeps_degree and pdf.name == "normal" and len(pdf.args) == 3 and degree <= 5:
        return _normal_nodes(frame, pdf, degree)
    if frame.size(stem) != (1, 1):
        raise Unsupported("this mean of a random vector has no closed form here")
    law, low, high = support(frame, pdf)
    has_few_values = law.discrete and high - low < degree
    if not keeps_degree or degree > _HIGHEST_DEGREE or has_few_values:
        return None
    return _matching_nodes(frame, law, existing_degree(frame, pdf, degree))
