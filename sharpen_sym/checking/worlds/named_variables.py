"""Means over random variables that have a named distribution.

The mean of a polynomial needs only a few *nodes*: values with weights that reproduce the moments
up to its degree. `nodes` gives them where it can. Any other mean is a sum or an integral over the
whole support, by `over_support`.

For example, the nodes μ - σ and μ + σ, each of weight 1/2, give E[X²] = μ² + σ².

A *term* is a node of a formula, and a `t.Pdf` is a density term, with its value and parameters. A
*frame* gives values to symbols, and `frame.value(term)` evaluates a term there. The *setting* holds
the facts that the document states, such as X ~ N(0, 1). A *stem* is a symbol without its indices.
A distribution's *bulk* is a centre and a spread. Numbers (`arb`) carry error bounds.
"""

from collections.abc import Callable, Sequence
from itertools import product
from math import comb, prod

from flint import arb, arb_mat

from sharpen_sym.catalog.distributions import families
from sharpen_sym.checking.worlds import balls, distributions, integrands
from sharpen_sym.checking.worlds.balls import Nodes
from sharpen_sym.checking.worlds.frame import Frame
from sharpen_sym.checking.worlds.integrands import NotIntegrable, require_integrable
from sharpen_sym.checking.worlds.setting import Setting
from sharpen_sym.expr import facts
from sharpen_sym.expr import terms as t
from sharpen_sym.expr.terms import Sym, Term
from sharpen_sym.numerics.series import sum_if_quick
from sharpen_sym.numerics.values import Undefined, Unsupported

ANY_DEGREE = 99  # the degree of what is no polynomial
_HIGHEST_DEGREE = 12  # for which moments in closed form are cheaper than an integral
_LOCATION_FAMILIES = ("normal", "cauchy", "laplace", "logistic")
_MOST_TERMS = 1000
_SMALL_SHAPE = 0.2
_NEGLIGIBLE_MASS, _LOST_MASS = 1e-15, 1e-7


def stated(frame: Frame, kind: type, variable: Term) -> Term | None:
    """The distribution, mean or variance that the text gives to this variable."""
    by_variable = frame.world.setting.laws
    if not by_variable:
        return None
    for fact in by_variable.get((kind, t.as_variable(variable).stem), ()):
        is_same = ("hat" in fact.left.stem.marks) == ("hat" in variable.stem.marks)
        if is_same and (sides := frame.instance(fact, variable)):
            frame.world.used[fact] = None
            _, right = sides
            return right
    return None


def stated_pdf(frame: Frame, variable: Term) -> t.Pdf | None:
    """The density that the text gives to this variable, at the variable itself."""
    pdf = stated(frame, facts.Follows, variable)
    return pdf.having(variable, *pdf.parameters) if isinstance(pdf, t.Pdf) else None


def support(frame: Frame, pdf: Term) -> tuple[distributions.Law, arb, arb]:
    """The distribution, and the ends of its support. Its parameters must be in range."""
    distribution = distributions.law_of(pdf, frame.world.setting.model.choices)
    if any(frame.number(condition).is_zero() for condition in distribution.valid):
        raise Undefined("a parameter of a law is out of its range")
    return distribution, frame.number(distribution.low), frame.number(distribution.high)


def over_support(
    frame: Frame, pdf: t.Pdf, variable: Term, f: Callable[[Frame], arb], kinks: Sequence[arb] = ()
) -> arb:
    """The sum or the integral of f over all the values of the variable."""
    distribution, low, high = support(frame, pdf)

    def at(value: arb) -> arb:
        return f(frame.at(variable, value))

    if distribution.discrete and high.is_finite():
        counts = range(balls.integer(low), balls.integer(high) + 1)
        return sum((at(arb(k)) for k in counts), arb(0))
    frame.world.estimated = True
    require_mean(frame, pdf, variable, f)
    density = distribution.density.replaced({pdf.value: variable})
    try:
        if distribution.discrete:
            end = _end_of_mass(frame, density, variable, *map(frame.number, distribution.bulk))
            return _series(lambda k: at(arb(k)), balls.integer(low), end)
        _require_whole_mass(frame, pdf, variable, density)
        return _integral(frame, pdf, at, kinks)
    except NotIntegrable:  # An inner mean may lack a value at one point, which has no mass.
        raise Undefined("an inner mean does not exist everywhere") from None


def require_mean(frame: Frame, pdf: t.Pdf, variable: Term, f: Callable[[Frame], arb]) -> None:
    """Raises `NotIntegrable` if the sum or the integral of f over the support diverges."""
    if variable.stem in frame.world.setting.counts:
        return  # A sum of so many terms cannot be evaluated far out.
    distribution, low, high = support(frame, pdf)
    ends = [(high, -1)] if distribution.discrete else [(low, 1), (high, -1)]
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


def _series(term: Callable[[int], arb], first: int, end: int) -> arb:
    """Sum a series, with every term up to `end`: an event may skip many counts, and go on."""
    head = sum((term(k) for k in range(first, end + 1)), arb(0))
    return sum_if_quick(lambda k: head if k == end else term(k), end)


def _require_whole_mass(frame: Frame, pdf: t.Pdf, variable: Term, density: Term) -> None:
    """Raise `Undefined` if the mass spreads over more powers of ten than quadrature reaches."""
    kept = frame.world.kept
    # The quadrature follows the location, which is often drawn anew inside another mean.
    parameters = pdf.parameters[1:] if pdf.name in _LOCATION_FAMILIES else pdf.parameters
    key = ("mass", pdf.name, *(frame.number(each).mid().man_exp() for each in parameters))
    if key not in kept:
        kept[key] = _integral(frame, pdf, lambda x: frame.at(variable, x).number(density))
    if abs(kept[key] - 1) > _LOST_MASS:
        raise Undefined("an integral misses some of a law's mass")


def _integral(frame: Frame, pdf: t.Pdf, f: Callable[[arb], arb], kinks: Sequence[arb] = ()) -> arb:
    """Integrate in units of the spread, and split at the centre, so that no scale is special."""
    distribution, low, high = support(frame, pdf)
    centre, spread = map(frame.number, distribution.bulk)
    if not spread > 0:
        raise Undefined("a law is too narrow for this precision")
    unit = arb(2) ** round(float(spread.log() / arb(2).log()))
    is_apart = centre - low > 4 * spread and high - centre > 4 * spread
    splits = [*kinks, centre] if is_apart else [*kinks]
    # A small shape spreads the mass over many powers of ten, which x = u^(1/shape) undoes.
    shape = arb(1)
    if distribution.family.power_at_zero is not None:
        power = frame.number(distribution.filled(distribution.family.power_at_zero))
        if power < _SMALL_SHAPE:
            shape, splits = power.mid(), [*kinks, unit]

    def scaled(u: arb) -> arb:
        if shape == 1:
            return f(u * unit) * unit
        x = u ** (1 / shape) * unit
        return f(x) * x / (u * shape)

    def inverse(x: arb) -> arb:
        return (x / unit) ** shape if x > 0 and x.is_finite() else x / unit

    points = [inverse(each) for each in splits]
    return integrands.integrate(frame.world, scaled, inverse(low), inverse(high), points)


def degree_of(setting: Setting, term: Term) -> int:
    """The term's degree as a polynomial in the random variables."""
    if term not in setting.degrees:
        setting.degrees[term] = ANY_DEGREE  # if it is defined by itself
        setting.degrees[term] = _degree(setting, term)
    return setting.degrees[term]


def _degree(setting: Setting, term: Term) -> int:
    if not setting.is_random(term):
        return 0
    degrees = [degree_of(setting, arg) for arg in term.args]
    match term:
        case Sym():
            defined = setting.definitions.get(term.stem, ())
            return max((degree_of(setting, fact.right) for fact in defined), default=1)
        case t.Times() | t.Builtin(name="inner"):
            return sum(degrees)
        case t.Power((_, t.Const(name=exponent))) if exponent.isdecimal():
            return degrees[0] * int(exponent)
        case t.Quotient() if not degrees[1]:
            return degrees[0]
    is_linear = isinstance(term, t.Plus | t.Matrix | t.Customary)
    return max(degrees) if is_linear or term.name in ("∑", "transpose", "trace") else ANY_DEGREE


def _normal_nodes(frame: Frame, pdf: t.Pdf, degree: int) -> Nodes:
    """Nodes for a normal number or vector, which are exact up to degree 5."""
    mean = frame.value(pdf.parameters[0])
    size, _ = frame.size(pdf.value.stem)
    variance = distributions.variance_of(pdf, frame.world.setting.model.choices)
    root = frame.value(t.Power(variance, t.HALF))
    standard = []
    if degree <= 3:  # two points on each axis
        for axis, sign in product(range(size), (1, -1)):
            point = [arb(size).sqrt() * (sign if i == axis else 0) for i in range(size)]
            standard.append((point, 1 / arb(2 * size)))
    else:  # the three-point Gauss–Hermite rule in each coordinate
        frame.world.work.spend(3**size)
        for signs in product((-1, 0, 1), repeat=size):
            point = [arb(3).sqrt() * sign for sign in signs]
            standard.append((point, arb(4) ** signs.count(0) / 6**size))
    found = []
    for point, weight in standard:
        shift = balls.multiply(root, balls.plain(arb_mat(size, 1, point)))
        found.append((balls.add(mean, shift), weight))
    return found


def _matching_nodes(frame: Frame, distribution: distributions.Law, degree: int) -> Nodes:
    """Nodes that match the moments up to this degree. Above 2, a weight may be negative."""
    raw = [arb(1), *(frame.number(distribution.moment(order)) for order in range(1, degree + 1))]
    if not degree:
        centre, _ = distribution.bulk
        return [(frame.number(centre), arb(1))]
    mean = raw[1] - frame.number(distribution.shift)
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


def existing_degree(frame: Frame, pdf: t.Pdf, degree: int) -> int:
    """The highest order, up to this one, of which the distribution has a moment."""
    family = families().get(pdf.name)
    if family is None or family.tail_index is None:
        return degree
    distribution, _, _ = support(frame, pdf)
    index = frame.number(distribution.filled(family.tail_index))
    return max(order for order in range(degree + 1) if order < index)


def nodes(frame: Frame, pdf: t.Pdf, degree: int) -> Nodes | None:
    """Nodes for a polynomial of this degree, or None if only the whole support will do.

    They take for granted that its mean exists.
    """
    stem = pdf.value.stem
    for parameter in pdf.parameters:
        frame.value(parameter)  # What it depends on is drawn first.
    keeps_degree = _keeps_degree(frame.world.setting, stem)
    if keeps_degree and pdf.name == "normal" and len(pdf.parameters) == 2 and degree <= 5:
        return _normal_nodes(frame, pdf, degree)
    if frame.size(stem) != (1, 1):
        raise Unsupported("this mean of a random vector has no closed form here")
    distribution, low, high = support(frame, pdf)
    has_few_values = distribution.discrete and high - low < degree
    if not keeps_degree or degree > _HIGHEST_DEGREE or has_few_values:
        return None
    return _matching_nodes(frame, distribution, existing_degree(frame, pdf, degree))


def _keeps_degree(setting: Setting, parent: t.Stem) -> bool:
    """Whether a polynomial stays one in this variable, once those that depend on it are averaged.

    That is so if it enters their distributions only as the mean of a normal one, and linearly.
    """
    for child in (fact.pdf for fact in setting.follows):
        if not any(parent in setting.reach(each) for each in child.parameters):
            continue
        mean, spread = child.parameters[0], child.parameters[-1]
        if child.name != "normal" or degree_of(setting, mean) != 1:
            return False
        if parent in setting.reach(spread):
            return False
    return True
