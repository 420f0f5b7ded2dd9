"""The rules that evaluate sums, integrals, derivatives, limits, roots and optima.

A part is *arbitrary* if the text gives it no formula, as with a bare p(x) or f(x). An integral of
such a part is often replaced by a sum over a few values, which obeys the same identities. A rule
that returns an estimate, and no rigorous enclosure, sets `world.estimated`.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import reduce

from flint import arb, arb_mat

from sharpen_sym.checking.worlds import balls, integrands, named_variables, unnamed_variables
from sharpen_sym.checking.worlds.balls import Quantity
from sharpen_sym.checking.worlds.evaluation import SERIES_LENGTH, arbitrary, index_frames
from sharpen_sym.checking.worlds.frame import Frame, Rules
from sharpen_sym.checking.worlds.setting import Setting
from sharpen_sym.expr import facts
from sharpen_sym.expr import terms as t
from sharpen_sym.expr.terms import Term
from sharpen_sym.numerics.quadrature import bound_by_cells
from sharpen_sym.numerics.series import sum_if_quick
from sharpen_sym.numerics.values import Undefined, Unsettled, Unsupported

_Residual = Callable[[list[arb]], arb_mat]

# Arb keeps only 30 bits beyond a ball's radius, so a much finer step would magnify its rounding.
_STEP = 2.0**-34
_OTHER_STEP = 0.7 * 2.0**-31
_DERIVATIVE_ERROR = 2.0**-55
_MOST_ITERATIONS, _MOST_ITERATIONS_FOR_ARRAYS = 14, 4
_JACOBIAN_STEP = 2.0**-100
# An integral without limits is over the widest of these on which it has a value.
NATURAL_RANGES = ((t.negated(t.INFINITY), t.INFINITY), (t.ZERO, t.INFINITY), (t.ZERO, t.ONE))


def arbitrary_parts(frame: Frame, term: t.Binder) -> list[Term]:
    """The densities, functions and sets of the variable that have no formula."""
    world, key = frame.world, ("arbitrary", term)
    if key not in world.kept:
        setting = world.setting
        parts = setting.unfolded(term.body)
        customary = {part.notation for part in parts if isinstance(part, t.Customary)}
        world.kept[key] = [
            part
            for part in parts
            if (isinstance(part, t.Density | t.Call | t.Opaque) or part.name == "∈")
            and term.variable.stem in setting.reach(part)
            and part not in customary
            and not _has_formula(setting, part)
        ]
    found: list[Term] = world.kept[key]
    return found


def _has_formula(setting: Setting, part: Term) -> bool:
    if part in setting.values or setting.definitions.get(facts.head(part)):
        return True
    if type(part) is t.Density and part.distribution is t.JOINT:
        variables = (t.as_variable(slot.operand) for slot in part.outcome.args)
        return all(setting.laws.get((facts.Follows, each.stem)) for each in variables)
    return False


def random_variable(frame: Frame, term: t.Binder) -> Term:
    """The random variable through whose values the bound variable runs."""
    for part in term.body.walk():
        if isinstance(part, t.Slot) and part.value is term.variable:
            return frame.canonical(part.variable)
    return frame.canonical(term.variable)


def _over_few_values(frame: Frame, term: t.Binder, ends: list[arb]) -> Quantity:
    """A sum that stands in for an integral of something arbitrary: both are linear."""
    variable, total = frame.canonical(term.variable), arb(0)
    values = unnamed_variables.values_of(frame, random_variable(frame, term))
    for k, value in enumerate(values):
        if ends and isinstance(value, arb) and (value < ends[0] or value > ends[1]):
            continue
        inner = frame.where(variable, value, ("few", k, id(values)))
        total = balls.add(total, inner.value(term.body))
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
            return _series_of_data(frame, term)
        if term.name != "∑" or first is t.negated(t.INFINITY):
            raise Unsupported("an infinite sum of arbitrary terms has no value")
        frame.world.estimated = True
        variable = frame.canonical(index)
        start = balls.integer(frame.value(first))
        return sum_if_quick(lambda k: frame.where(variable, arb(k), k).number(body), start)
    values = [inner.value(body) for inner in index_frames(frame, term)]
    if term.name == "∑":
        return reduce(balls.add, values, arb(0))
    if term.name == "∏":
        return reduce(balls.multiply, values, arb(1))
    return _max_or_min(term, values)


def _max_or_min(term: Term, values: list[Quantity]) -> arb:
    if not values:
        raise Undefined("a range is empty")
    return reduce(arb.max if term.name == "max" else arb.min, map(balls.number, values))


def _series_of_data(frame: Frame, term: t.Ranged) -> Quantity:
    """A series of arbitrary data, which vanish far from index 0."""
    index, body, first, _ = term.args
    is_whole_line = first is t.negated(t.INFINITY)
    start = t.whole(-2 * SERIES_LENGTH) if is_whole_line else first
    short = term.having(index, body, start, t.whole(2 * SERIES_LENGTH))
    values = [inner.value(body) for inner in index_frames(frame, short)]
    outermost = values[-2:] + values[:2] if is_whole_line else values[-2:]
    if not values or not all(balls.magnitude(each) == 0 for each in outermost):
        raise Unsupported("an infinite sum of arbitrary terms has no value")
    return reduce(balls.add, values)


def _integral(frame: Frame, term: t.Integral) -> Quantity:
    world, variable, body = frame.world, frame.canonical(term.variable), term.body
    ends = [frame.number(end) for end in term.limits]
    unknown = arbitrary_parts(frame, term)
    # `carried` has the nested integrals that both sides take over the same ranges. The step is then
    # about their integrands, so a cheap sum stands in for the quadrature.
    if ends and term in world.setting.carried:
        if world.is_careful and not unknown:
            raise Unsettled("different integrands may have the same integral")
        return _stand_in(lambda x: frame.at(variable, x).number(body), *ends)
    is_finite = bool(ends) and all(end.is_finite() for end in ends)
    has_density = any(isinstance(part, t.Density) for part in unknown)
    if has_density or (unknown and not is_finite) or frame.size(variable.stem) != (1, 1):
        return _over_few_values(frame, term, ends)
    return _integral_of_formula(frame, term, variable, ends, is_finite)


def _stand_in(f: Callable[[arb], arb], low: arb, high: arb) -> arb:
    """A weighted sum of f at two points. Like the integral it is linear in f, but is no estimate.

    The points and weights are uneven, so that a symmetry of f does not make the terms cancel.
    """
    if low.is_finite() and high.is_finite():
        origin, width = low, high - low
    elif low.is_finite() or high.is_finite():
        origin, width = (low, arb(3)) if low.is_finite() else (high, arb(-3))
    else:
        origin, width = arb(-1), arb(2)
    return abs(width) * (f(origin + width * 0.1875) + 2 * f(origin + width * 0.6875))


def _integral_of_formula(
    frame: Frame, term: t.Integral, variable: Term, ends: list[arb], is_finite: bool
) -> Quantity:
    world, body = frame.world, term.body

    def integrand(x: arb) -> arb:
        world.work.spend(3)
        return frame.at(variable, x).number(body)

    def on_cell(cell: arb) -> arb:
        world.work.spend(3)
        return frame.where(variable, cell).number(body)

    kinks = integrands.stated_kinks(frame, body, term.variable)
    pdf = named_variables.stated_pdf(frame, random_variable(frame, term))
    if not ends and pdf:
        return named_variables.over_support(frame, pdf, variable, lambda at: at.number(body), kinks)
    if term.name == "∑":
        return _over_few_values(frame, term, [])
    has_cases = any(isinstance(part, t.Indicator) for part in world.setting.unfolded(body))
    if world.is_careful and is_finite and not has_cases:
        return bound_by_cells(on_cell, *ends)
    world.estimated = True
    if ends:
        low, high = ends
        kinks += _ends_of_supports(frame, term, pdf)
        return integrands.integrate(world, integrand, low, high, kinks)
    for limits in NATURAL_RANGES:
        world.ranges[term] = limits
        try:
            low, high = map(frame.number, limits)
            return integrands.integrate(world, integrand, low, high, kinks)
        except Undefined:
            del world.ranges[term]
    return _over_few_values(frame, term, [])


def _ends_of_supports(frame: Frame, term: t.Integral, stated_pdf: t.Pdf | None) -> list[arb]:
    """The points at which a density in the integrand drops to zero."""
    parts = frame.world.setting.unfolded(term.body)
    pdfs = [part for part in parts if isinstance(part, t.Pdf) and part.value is term.variable]
    if stated_pdf and term.body.has(t.Density):
        pdfs.append(stated_pdf)
    found = []
    for pdf in pdfs:
        _, low, high = named_variables.support(frame, pdf)
        found += [low, high]
    return found


def _moved(frame: Frame, variable: Term, entry: int, step: float) -> Frame:
    """A frame in which one entry of the variable is larger by the step."""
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
    """The central difference quotient in one entry of the variable."""
    above, below = (_moved(frame, variable, entry, h).value(body) for h in (step, -step))
    derivative = balls.multiply(balls.subtract(above, below), 1 / arb(2 * step))
    # What is uncertain in the body varies smoothly, so it is not divided by the step.
    scale = balls.magnitude(above) + balls.magnitude(derivative)
    return balls.widened(derivative, scale * _DERIVATIVE_ERROR + 100 * balls.radius(above))


def _partial(frame: Frame, variable: Term, entry: int, body: Term) -> Quantity:
    derivative = _difference(frame, variable, entry, body, _STEP)
    if not frame.world.is_careful:
        frame.world.estimated = True
        return derivative
    change = balls.subtract(derivative, _difference(frame, variable, entry, body, _OTHER_STEP))
    if not all(each.contains(0) for each in balls.entries(change)):
        raise Unsettled("two estimates of a derivative differ")
    return derivative


def _derivative(frame: Frame, term: t.Derivative) -> Quantity:
    variable, body = frame.canonical(term.variable), term.body
    at = frame.value(variable)
    partials = [_partial(frame, variable, k, body) for k in range(len(balls.entries(at)))]
    if not isinstance(at, arb_mat):
        return partials[0]
    if isinstance(partials[0], arb):
        gradient = balls.like(at, partials)
        return balls.transpose(gradient) if term.name == "across" else gradient
    if 1 not in balls.size(at) or 1 not in balls.size(balls.as_matrix(partials[0])):
        raise Unsupported("the derivative of a matrix by an array is no matrix")
    jacobian = arb_mat([balls.entries(each) for each in partials])
    across = term.name == "across" or frame.world.setting.shapes.across
    return jacobian.transpose() if across else jacobian


def _substituted(frame: Frame, term: t.Substituted) -> Quantity:
    variable, target = frame.canonical(term.variable), frame.value(term.value)
    if term.name:
        return _limit(frame, term, variable, balls.number(target))
    return frame.where(variable, target).value(term.body)


def _limit(frame: Frame, term: t.Substituted, variable: Term, target: arb) -> Quantity:
    """Estimate a limit from two points, of which the second is much nearer to the target."""
    world = frame.world
    if target.is_finite():
        side = -1 if term.name == "lim-" else 1
        powers = (20, 45) if world.is_careful else (20, 30)
        points = [target + side * arb(10) ** -power for power in powers]
    else:
        has_data = any(
            isinstance(part, t.Ranged) or (isinstance(part, t.Sym) and term.variable in part.args)
            for part in term.body.walk()
        )
        if arbitrary_parts(frame, term) or has_data:
            raise Unsupported("a limit of arbitrary data has no value")
        points = [(1 if target > 0 else -1) * arb(10) ** digits for digits in (20, 30)]
    if not (world.is_careful and target.is_finite()):
        world.estimated = True
    near, nearer = (
        frame.where(variable, x, ("near", term.value, term.name, k)).value(term.body)
        for k, x in enumerate(points)
    )
    change = balls.magnitude(balls.subtract(near, nearer))
    if not change <= 1e-3 * (1 + balls.magnitude(nearer)):
        raise Undefined("a limit was not found")
    return balls.widened(nearer, change + balls.radius(nearer) + balls.magnitude(nearer) * 1e-25)


def _solution(frame: Frame, term: t.Solution) -> Quantity:
    """Solve the equation by a damped Newton's method, from the symbol's free value."""
    symbol, gap = frame.canonical(term.symbol), t.minus(term.left, term.right)
    start = arbitrary(frame, symbol, [])

    def residual(numbers: list[arb]) -> arb_mat:
        inner = frame.where(symbol, balls.like(start, numbers))
        return arb_mat([[each] for each in balls.entries(inner.value(gap))])

    point = [each.mid() for each in balls.entries(start)]
    error, inverse = residual(point), None
    if len(point) < error.nrows():
        raise Unsupported("an equation has more entries than its unknown")
    is_scalar = len(point) == 1
    for _ in range(_MOST_ITERATIONS if is_scalar else _MOST_ITERATIONS_FOR_ARRAYS):
        if inverse is None or is_scalar:  # An array keeps its first Jacobian.
            inverse = _inverse_jacobian(residual, point, error)
            if inverse is None:
                break
        size, radius = balls.magnitude(error), balls.radius(error)
        if size <= 2 * radius + balls.TINY:
            uncertainty = (radius + size) * balls.magnitude(inverse) * len(point)
            return balls.widened(balls.like(start, point), uncertainty * 4)
        better = _damped_step(residual, point, (inverse * error.mid()).entries(), size)
        if better is None:
            break
        point, error = better
    raise Undefined("an equation has no solution near the world's values")


def _inverse_jacobian(residual: _Residual, point: list[arb], error: arb_mat) -> arb_mat | None:
    """The inverse or pseudoinverse of the Jacobian, or None if the residual is flat."""
    columns = []
    for k in range(len(point)):
        moved = [x + (_JACOBIAN_STEP if i == k else 0.0) for i, x in enumerate(point)]
        change = residual(moved).mid() - error.mid()
        columns.append((change * (1 / _JACOBIAN_STEP)).entries())
    jacobian = arb_mat(columns).transpose().mid()
    if balls.magnitude(jacobian) < 1e-12:
        return None
    is_square = jacobian.nrows() == jacobian.ncols()
    return balls.as_matrix(balls.inverse(jacobian) if is_square else balls.pseudoinverse(jacobian))


def _damped_step(
    residual: _Residual, point: list[arb], steps: list[arb], to_beat: arb
) -> tuple[list[arb], arb_mat] | None:
    """The first point along the step that has a smaller residual, and that residual."""
    for damping in (1, 0.5, 0.1, 0.01):
        trial = [(x - step * damping).mid() for x, step in zip(point, steps, strict=True)]
        with suppress(Undefined):
            error = residual(trial)
            if balls.magnitude(error) < to_beat:
                return trial, error
    return None


def _extremum(frame: Frame, term: t.Extremum) -> Quantity:
    """A stationary point, if none near it is better. An arbitrary function has a few points."""
    variable = frame.canonical(term.variable)
    if arbitrary_parts(frame, term):
        if term.name.startswith("arg"):
            raise Unsupported("an arbitrary function has no known optimum")
        values = unnamed_variables.values_of(frame, variable)
        return _max_or_min(term, [frame.where(variable, x).value(term.body) for x in values])
    point = frame.value(t.Solution(term.variable, t.Derivative(term.variable, term.body), t.ZERO))
    nearby = balls.like(point, [each + 2.0**-10 for each in balls.entries(point)])
    here, there = (frame.where(variable, x).number(term.body) for x in (point, nearby))
    if not (here > there if term.name.endswith("max") else here < there):
        raise Undefined("a stationary point is not the optimum")
    return point if term.name.startswith("arg") else here


RULES: Rules = {
    t.Ranged: _ranged,
    t.Integral: _integral,
    t.Derivative: _derivative,
    t.Substituted: _substituted,
    t.Solution: _solution,
    t.Extremum: _extremum,
}
