"""The values of sums, integrals, derivatives, limits and roots."""

from collections.abc import Hashable
from functools import reduce

from flint import arb, arb_mat

from sharpen_sym.checking.worlds import balls, estimates, named_variables, unnamed_variables
from sharpen_sym.checking.worlds.balls import Quantity
from sharpen_sym.checking.worlds.evaluation import SUPPORT, arbitrary, counted
from sharpen_sym.checking.worlds.frame import Frame, Rules
from sharpen_sym.expr import facts
from sharpen_sym.expr import terms as t
from sharpen_sym.expr.terms import Term
from sharpen_sym.numerics.values import Undefined, Unsettled, Unsupported

# Arb keeps only 30 bits beyond a ball's radius, so a much finer step would magnify its rounding.
_STEP = 2.0**-34
_OTHER_STEP = 0.7 * 2.0**-31
_SLOPE_ERROR = 2.0**-55
_MOST_ITERATIONS = 14
# An integral without limits is over the widest of these on which it has a value.
NATURAL_RANGES = ((t.negated(t.INFINITY), t.INFINITY), (t.ZERO, t.INFINITY), (t.ZERO, t.ONE))


def arbitrary_parts(frame: Frame, term: t.Binder) -> list[Term]:
    """The densities, functions and sets of the variable that have no formula."""
    setting = frame.world.setting
    if (key := ("arbitrary", term)) not in frame.world.kept:
        parts = setting.unfolded(term.body)
        customary = {part.args[0] for part in parts if isinstance(part, t.Customary)}
        frame.world.kept[key] = [
            part
            for part in parts
            if (isinstance(part, t.Density | t.Call | t.Opaque) or part.name == "∈")
            and term.variable.stem in setting.reach(part)
            and part not in customary
            and part not in setting.values
            and not setting.definitions.get(facts.head(part))
            and not (
                type(part) is t.Density
                and part.args[0] is t.JOINT
                and all(
                    setting.laws.get((facts.Follows, t.as_variable(slot.args[0]).stem))
                    for slot in part.args[1].args
                )
            )
        ]
    found: list[Term] = frame.world.kept[key]
    return found


def random_variable(frame: Frame, term: t.Binder) -> Term:
    """The one whose values the bound variable runs through."""
    slots = (p for p in term.body.walk() if isinstance(p, t.Slot) and p.args[1] is term.variable)
    variable = next((slot.args[0] for slot in slots), term.variable)
    return frame.canonical(variable)


def _over_few_values(frame: Frame, term: t.Binder, ends: list[arb]) -> Quantity:
    """A sum stands in for an integral of something arbitrary: both are linear."""
    variable, total = frame.canonical(term.variable), arb(0)
    values = unnamed_variables.values_of(frame, random_variable(frame, term))
    for k, value in enumerate(values):
        if not (ends and isinstance(value, arb) and (value < ends[0] or value > ends[1])):
            total = balls.add(
                total, frame.where(variable, value, ("few", k, id(values))).value(term.body)
            )
    if isinstance(total, arb) and total.is_zero() and ends:
        raise Undefined("none of the few values of a variable lies between the limits")
    return total


def _ranged(frame: Frame, term: t.Ranged) -> Quantity:
    index, body, first, last = term.args
    unknown = arbitrary_parts(frame, term) if term.name == "∑" else []
    is_index = any(index in arg.walk() for symbol in t.symbols(body) for arg in symbol.args)
    is_counted = is_index or first is last
    if any(isinstance(part, t.Density) for part in unknown) and not is_counted:
        return _over_few_values(frame, term, [])
    if last is t.INFINITY:
        if term.name == "∑" and (is_index or unknown):
            return _of_finite_support(frame, term)
        if term.name != "∑" or first is t.negated(t.INFINITY):
            raise Unsupported("an infinite sum of arbitrary terms has no value")
        frame.world.estimated = True
        variable = frame.canonical(index)
        start = balls.integer(frame.value(first))
        return estimates.series(lambda k, key: frame.where(variable, k, key).number(body), start)
    values = [inner.value(body) for inner in counted(frame, term)]
    if term.name == "∑":
        return reduce(balls.add, values, arb(0))
    if term.name == "∏":
        return reduce(balls.multiply, values, arb(1))
    return _extreme(term, values)


def _extreme(term: Term, values: list[Quantity]) -> arb:
    if not values:
        raise Undefined("a range is empty")
    return reduce(arb.max if term.name == "max" else arb.min, map(balls.number, values))


def _of_finite_support(frame: Frame, term: t.Ranged) -> Quantity:
    """A series of arbitrary data, which vanish far from index 0."""
    index, body, first, _ = term.args
    is_whole_line = first is t.negated(t.INFINITY)
    start = t.whole(-2 * SUPPORT) if is_whole_line else first
    short = term.having(index, body, start, t.whole(2 * SUPPORT))
    values = [inner.value(body) for inner in counted(frame, short)]
    if not values or not all(
        balls.magnitude(each) == 0 for each in values[-2:] + values[: 2 * is_whole_line]
    ):
        raise Unsupported("an infinite sum of arbitrary terms has no value")
    return reduce(balls.add, values)


def _area(frame: Frame, term: t.Integral) -> Quantity:
    variable, body = frame.canonical(term.variable), term.body
    ends = [frame.number(end) for end in term.args[2:]]
    parts = arbitrary_parts(frame, term)
    if ends and term in frame.world.setting.carried:
        if frame.world.is_careful and not parts:
            raise Unsettled("different integrands may have the same integral")
        return estimates.stand_in(lambda x, key: frame.where(variable, x, key).number(body), *ends)
    is_finite = bool(ends) and all(end.is_finite() for end in ends)
    has_density = any(isinstance(part, t.Density) for part in parts)
    if has_density or (parts and not is_finite) or frame.size(variable.stem) != (1, 1):
        return _over_few_values(frame, term, ends)

    def integrand(x: arb, key: Hashable) -> arb:
        frame.world.work.spend(3)
        return frame.where(variable, x, key).number(body)

    kinks = named_variables.kinks_in(frame, body, term.variable)
    pdf = named_variables.stated(frame, facts.Follows, random_variable(frame, term))
    if not ends and pdf:
        return named_variables.over_support(frame, pdf, variable, lambda at: at.number(body), kinks)
    if term.name == "∑":
        return _over_few_values(frame, term, [])
    has_cases = any(isinstance(part, t.Indicator) for part in frame.world.setting.unfolded(body))
    if frame.world.is_careful and is_finite and not has_cases:
        return estimates.enclosure(integrand, *ends)
    frame.world.estimated = True
    if ends:
        for each in frame.world.setting.unfolded(body):
            law = each if isinstance(each, t.Pdf) and each.args[0] is term.variable else None
            kinks += named_variables.support(frame, law)[1:] if law else ()
        kinks += named_variables.support(frame, pdf)[1:] if pdf and body.has(t.Density) else ()
        return estimates.integral(integrand, ends[0], ends[1], kinks, frame.world.is_rough)
    for low, high in NATURAL_RANGES:
        frame.world.ranges[term] = low, high
        try:
            return estimates.integral(
                integrand, frame.number(low), frame.number(high), kinks, frame.world.is_rough
            )
        except Undefined:
            del frame.world.ranges[term]
    return _over_few_values(frame, term, [])


def _moved(frame: Frame, variable: Term, entry: int, step: float) -> Frame:
    start = frame.value(variable)
    numbers = balls.entries(start)
    numbers[entry] += step
    inner = frame.where(variable, balls.like(start, numbers), ("moved", entry, step))
    if moving := frame.world.setting.moving:
        name = f"{variable!r}[{entry}]"
        inner.shifts = frame.shifts | {name: frame.shifts.get(name, arb(0)) + step}
        inner.changed |= moving
    return inner


def _difference(frame: Frame, variable: Term, entry: int, body: Term, step: float) -> Quantity:
    above, below = (_moved(frame, variable, entry, h).value(body) for h in (step, -step))
    slope = balls.multiply(balls.subtract(above, below), 1 / arb(2 * step))
    # What is uncertain in the body varies smoothly, so it is not divided by the step.
    scale = balls.magnitude(above) + balls.magnitude(slope)
    return balls.widened(slope, scale * _SLOPE_ERROR + 100 * balls.radius(above))


def _partial(frame: Frame, variable: Term, entry: int, body: Term) -> Quantity:
    slope = _difference(frame, variable, entry, body, _STEP)
    if not frame.world.is_careful:
        frame.world.estimated = True
        return slope
    change = balls.subtract(slope, _difference(frame, variable, entry, body, _OTHER_STEP))
    if not all(each.contains(0) for each in balls.entries(change)):
        raise Unsettled("two estimates of a derivative differ")
    return slope


def _slope(frame: Frame, term: Term) -> Quantity:
    variable, body = frame.canonical(term.args[0]), term.args[1]
    at = frame.value(variable)
    slopes = [_partial(frame, variable, k, body) for k in range(len(balls.entries(at)))]
    if not isinstance(at, arb_mat):
        return slopes[0]
    if isinstance(slopes[0], arb):
        gradient = balls.like(at, slopes)
        return balls.transpose(gradient) if term.name == "across" else gradient
    if 1 not in balls.size(at) or 1 not in balls.size(balls.as_matrix(slopes[0])):
        raise Unsupported("the derivative of a matrix by an array is no matrix")
    jacobian = arb_mat([balls.entries(slope) for slope in slopes])
    across = term.name == "across" or frame.world.setting.shapes.across
    return jacobian.transpose() if across else jacobian


def _at(frame: Frame, term: t.Substituted) -> Quantity:
    variable, target = frame.canonical(term.variable), frame.value(term.args[2])
    if not term.name:
        return frame.where(variable, target).value(term.body)
    target = balls.number(target)
    if target.is_finite():
        side = -1 if term.name == "lim-" else 1
        powers = (20, 45) if frame.world.is_careful else (20, 30)
        points = [target + side * arb(10) ** -power for power in powers]
    else:
        if arbitrary_parts(frame, term) or any(
            isinstance(part, t.Ranged) or (isinstance(part, t.Sym) and term.variable in part.args)
            for part in term.body.walk()
        ):
            raise Unsupported("a limit of arbitrary data has no value")
        points = [(1 if target > 0 else -1) * arb(10) ** digits for digits in (20, 30)]
    frame.world.estimated |= not (frame.world.is_careful and target.is_finite())
    near, nearer = (
        frame.where(variable, x, ("near", term.args[2], term.name, k)).value(term.body)
        for k, x in enumerate(points)
    )
    change = balls.magnitude(balls.subtract(near, nearer))
    if not change <= 1e-3 * (1 + balls.magnitude(nearer)):
        raise Undefined("a limit was not found")
    return balls.widened(nearer, change + balls.radius(nearer) + balls.magnitude(nearer) * 1e-25)


def _solved(frame: Frame, term: Term) -> Quantity:
    """By Newton's method, from the symbol's free value."""
    symbol, gap = frame.canonical(term.args[0]), t.minus(*term.args[1:])
    start = arbitrary(frame, symbol, [])

    def residual(numbers: list[arb]) -> arb_mat:
        inner = frame.where(symbol, balls.like(start, numbers))
        return arb_mat([[each] for each in balls.entries(inner.value(gap))])

    point = [each.mid() for each in balls.entries(start)]
    error, inverse = residual(point), None
    if len(point) < error.nrows():
        raise Unsupported("an equation has more entries than its unknown")
    for _ in range(_MOST_ITERATIONS if len(point) == 1 else 4):
        if inverse is None or len(point) == 1:
            moved = (
                [x + 2.0**-100 * (i == k) for i, x in enumerate(point)] for k in range(len(point))
            )
            jacobian = (
                arb_mat(
                    [((residual(each).mid() - error.mid()) * 2.0**100).entries() for each in moved]
                )
                .transpose()
                .mid()
            )
            if balls.magnitude(jacobian) < 1e-12:
                break
            is_square = jacobian.nrows() == jacobian.ncols()
            inverse = balls.as_matrix(
                balls.inverse(jacobian) if is_square else balls.pseudoinverse(jacobian)
            )
        steps = (inverse * error.mid()).entries()
        doubt = (
            (balls.radius(error) + balls.magnitude(error)) * balls.magnitude(inverse) * len(point)
        )
        if balls.magnitude(error) <= 2 * balls.radius(error) + balls.TINY:
            return balls.widened(balls.like(start, point), doubt * 4)
        for damping in (1, 0.5, 0.1, 0.01):
            trial = [(x - step * damping).mid() for x, step in zip(point, steps, strict=True)]
            try:
                if balls.magnitude(better := residual(trial)) < balls.magnitude(error):
                    break
            except Undefined:
                continue
        else:
            break
        point, error = trial, better
    raise Undefined("an equation has no solution near the world's values")


def _best(frame: Frame, term: t.Extremum) -> Quantity:
    """A stationary point, if none near it is better. An arbitrary function has a few points."""
    variable = frame.canonical(term.variable)
    if arbitrary_parts(frame, term):
        if term.name.startswith("arg"):
            raise Unsupported("an arbitrary function has no known optimum")
        values = unnamed_variables.values_of(frame, variable)
        return _extreme(term, [frame.where(variable, x).value(term.body) for x in values])
    point = frame.value(t.Solution(term.variable, t.Derivative(term.variable, term.body), t.ZERO))
    nearby = balls.like(point, [each + 2.0**-10 for each in balls.entries(point)])
    here, there = (frame.where(variable, x).number(term.body) for x in (point, nearby))
    if not (here > there if term.name.endswith("max") else here < there):
        raise Undefined("a stationary point is not the optimum")
    return point if term.name.startswith("arg") else here


RULES: Rules = {
    t.Ranged: _ranged,
    t.Integral: _area,
    t.Derivative: _slope,
    t.Substituted: _at,
    t.Solution: _solved,
    t.Extremum: _best,
}
