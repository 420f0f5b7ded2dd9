"""Judge claims with O(...): whether the error stays within a multiple of the O term.

In `f = g + O(h)` the error is f - g, the bound is |h|, and the ratio is the error over the bound.
`Remainder` computes the ratio at points ever nearer to the limit, for several values of the other
symbols. A ratio that settles supports the claim. One that grows refutes it only at a point where a
comparison confirms that the error exceeds the multiple of the bound that held before.
"""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise

import sympy as sp
from flint import arb, ctx, fmpq

from sharpen_sym.checking import verdicts
from sharpen_sym.checking.comparison import compare
from sharpen_sym.checking.points.sampling import SMALL, Sampler, broken_assumption
from sharpen_sym.numerics.evaluate import evaluate
from sharpen_sym.numerics.external import ask
from sharpen_sym.numerics.integrals import is_estimated
from sharpen_sym.numerics.values import (
    Method,
    NoValue,
    Point,
    Undefined,
    Unsettled,
    Unsupported,
    ball,
    rational,
    to_sympy,
)
from sharpen_sym.numerics.work import attempt
from sharpen_sym.symbolic import written
from sharpen_sym.symbolic.domain import Domain
from sharpen_sym.symbolic.printing import as_text

# The powers of ten at which to look. Sums and integrals can afford only the near ones.
_FAR, _NEAR = (8, 16, 32, 64), (1, 2, 3, 4)
_MOST_DIGITS = 400
_ESTIMATE_PRECISIONS, _EXACT_PRECISIONS = (96, 160), (1024, 8192)
# Further out, in powers of two, a rough ratio is enough. Long sums and integrals are only bounded.
_BEYOND_FAR, _BEYOND_NEAR = [2**k for k in range(4, 62)], [22, 44, 88]
_SETTLING = 0.6  # Each change must be this much of the last at most, which log log n is not.
_GROWTH = 1.1  # A ratio grows if it rises by more than this factor from one point to the next.
_RATIO_TOLERANCE, _LARGEST_RATIO = 1e-9, arb(10) ** 20_000
# Growth is large if it is by this power of the variable, or by this many digits in one step.
_LEAST_POWER, _LEAST_DIGITS = 0.2, 100


@dataclass(frozen=True)
class Approach:
    """The error and the ratio at points ever nearer to the limit, from one side (1 or -1)."""

    side: int
    points: list[Point]
    errors: list[arb]
    ratios: list[arb]

    @property
    def settles(self) -> bool:
        """Whether the changes of the ratio die down."""
        *_, before, last = (abs(b - a) for a, b in pairwise(self.ratios))
        return bool(last.contains(0) or last < before * _SETTLING)

    @property
    def has_a_limit(self) -> bool:
        """Whether the ratio levels off, or falls by a steady power, and so is not about to turn."""
        _, first, middle, last = map(abs, self.ratios)
        # It levels off if the last step changes it by under about 5%. It falls steadily if, on a
        # log scale, the last step falls by over 3/4 of the step before.
        levels_off = abs(last - middle) < last / 20
        return bool(last.contains(0) or levels_off or last / middle < (middle / first) ** 0.75)

    @property
    def grows(self) -> bool:
        """Whether the ratio grows over its last three points."""
        return all(abs(b) > abs(a) * _GROWTH for a, b in pairwise(self.ratios[-3:]))


class Remainder:
    """The error and the bound of an equation with O(...), and the points to evaluate them at.

    An O on the left stands for any such term, and one on the right for some.
    """

    def __init__(self, relation: sp.Basic, domain: Domain) -> None:
        limits = {pair for order in relation.atoms(sp.Order) for pair in order.args[1:]}
        if len(limits) != 1:
            raise Unsupported("O(...) needs one variable and one limit, as in O(1/n, (n, oo))")
        if not (isinstance(relation, sp.Eq) and relation.rhs.has(sp.Order)):
            raise Unsupported("O(...) is judged only in an equation whose right side has one")
        divisors = (power.base for power in relation.atoms(sp.Pow) if power.exp.is_negative)
        if any(factor.is_Order for divisor in divisors for factor in sp.Mul.make_args(divisor)):
            raise Unsupported("O(...) bounds a term only from above, so nothing is divided by it")
        ((self.variable, self.target),) = limits
        self.relation, self.domain, name = relation, domain, self.variable.name
        if name in domain.integers and self.target.is_finite:
            raise Unsupported(
                f"the integer {name} cannot approach a number: write O(..., ({name}, oo))"
            )
        left, right = relation.args
        self.centre = _without_orders(right)  # the expansion itself
        changes = (written.subtract(each, self.centre) for each in _with_one_order(right))
        self.bound = written.add(sp.S.Zero, *(written.build(sp.Abs, [each]) for each in changes))
        # The left side without its O terms, and with each of them in turn.
        self.lefts = [_without_orders(left), *_with_one_order(left)]
        whole = sp.Tuple(self.lefts[0], self.bound, self.variable, self.target)
        self.sampler = Sampler(whole, domain)
        self.is_costly = is_estimated(whole) or whole.has(sp.Sum, sp.Product)
        self._digits = max(_digits_of_constants(whole), default=0)

    def largest_digits(self, point: Point) -> int:
        """Return the digits of the longest constant or parameter.

        The limiting behaviour may not show until the variable has passed that number.
        """
        others = (x for name, x in point.values.items() if name != self.variable.name)
        return max([self._digits, *(len(str(max(abs(x.p), x.q))) for x in others)])

    def error(self, left: sp.Expr) -> sp.Expr:
        return written.subtract(left, self.centre)

    def bases(self) -> Iterator[Point]:
        """Yield points that give values to the other symbols."""
        others = [name for name in self.sampler.names if name != self.variable.name]
        first = self.sampler.draw("simple")
        yield first
        if others or first.data:
            generic_count = 1 if self.is_costly else 3
            yield from map(self.sampler.draw, ["negative"] + ["generic"] * generic_count)
        numbers = sorted(fmpq(n.p, n.q) for n in self.relation.atoms(sp.Rational))
        for name in others:
            values = self.sampler.boundary_values(name, first.values)
            if not self.is_costly:
                inside = [end + side * abs(end) / 10**4 for end in values for side in (1, -1)]
                values += [*SMALL, *inside, *map(abs, numbers)]
            yield from self.sampler.points_along(name, first, values)

    def approaches(self, left: sp.Expr, base: Point) -> Iterator[Approach]:
        """Yield an approach from each side that is in the domain and has values."""
        for side in (1, -1) if self.target.is_finite else (int(sp.sign(self.target)),):
            failure = None
            for powers in (_NEAR,) if self.is_costly else (_FAR, _NEAR):
                points = [
                    self._point_near_limit(base, side, power, offset)
                    for offset, power in enumerate(powers)
                ]
                try:
                    if all(map(self.sampler.is_in_domain, points)):
                        pairs = [self._error_and_ratio(left, at) for at in points]
                        errors, ratios = zip(*pairs, strict=True)
                        yield Approach(side, points, [*errors], [*ratios])
                except Unsupported:
                    raise
                except Undefined:
                    pass
                except NoValue as unsettled:
                    failure = unsettled
                    continue  # Try the nearer points.
                break
            else:
                raise Unsettled(str(failure))

    def extend(self, left: sp.Expr, approach: Approach) -> Approach:
        """Add points ever nearer to the limit, for as long as the ratio is known roughly."""
        points, errors, ratios = [*approach.points], [*approach.errors], [*approach.ratios]
        base, name = points[-1], self.variable.name
        with attempt(0.5), suppress(NoValue):
            for power in _BEYOND_NEAR if self.is_costly else _BEYOND_FAR:
                if power * math.log10(2) < 1.5 * self.digits_of_approach(points[-1]):
                    continue
                with ctx.workprec(48 if self.is_costly else 1024):
                    far = approach.side * arb(2) ** power
                    place = self.target_at(base) + 1 / far if self.target.is_finite else far
                    point = Point(base.values | {name: place}, base.data, Method(second=True))
                    error = ball(evaluate(self.error(left), point))
                    ratio = error / ball(evaluate(self.bound, point))
                if not (place.is_exact() and ratio.rad() < abs(ratio.mid()) / 2):
                    break
                points.append(point)
                errors.append(error)
                ratios.append(ratio)
        return Approach(approach.side, points, errors, ratios)

    def digits_of_approach(self, point: Point) -> float:
        """Return how near the point is to the limit, in powers of ten."""
        value = point.values[self.variable.name]
        if self.target.is_finite:
            value = 1 / (value - self.target_at(point))
        return float(abs(ball(value)).log_base(10))

    def _point_near_limit(self, base: Point, side: int, power: int, offset: int) -> Point:
        digits = min(self.largest_digits(base), _MOST_DIGITS)
        # With a long constant, the far points move out so that even the first lies beyond it.
        stretch = 1 + digits // 4 if power >= _FAR[0] else 1
        far = fmpq(10 ** (power * stretch))
        # Round numbers would all meet a period at the same phase.
        far = far + offset if self.variable.name in self.domain.integers else far * fmpq(8, 7)
        value = self.target_at(base) + side / far if self.target.is_finite else side * far
        return Point({**base.values, self.variable.name: value}, base.data)

    def target_at(self, point: Point) -> fmpq:
        if type(target := evaluate(self.target, point)) is not fmpq:
            raise Unsupported("O(...) is judged only at a rational or infinite limit")
        return target

    def _error_and_ratio(self, left: sp.Expr, point: Point) -> tuple[arb, arb]:
        estimated = is_estimated(left) or is_estimated(self.centre)
        for bits in _ESTIMATE_PRECISIONS if estimated else _EXACT_PRECISIONS:
            with ctx.workprec(bits):
                error, bound = (
                    ball(evaluate(each, point)) for each in (self.error(left), self.bound)
                )
                if bound.is_zero() and error.contains(0):
                    return error, arb(0)
                if bound.is_zero():
                    raise Undefined("the bound is zero")
                ratio = error / bound
                if (
                    ratio.rad() < _RATIO_TOLERANCE * (1 + abs(ratio.mid()))
                    and abs(ratio) < _LARGEST_RATIO
                ):
                    return error, ratio
        raise Unsettled("the error could not be computed precisely enough")

    def require_small_or_linear(self, point: Point) -> None:
        """Refuse an O inside a function unless it vanishes.

        In exp(O(log n)) the hidden constant changes the order.
        """
        for order in (
            each for side in self.relation.args for each in _orders_inside_functions(side)
        ):
            if not abs(ball(evaluate(order.expr, point))) < 0.1:
                raise Unsupported(f"{order} stands inside a function, and does not vanish")


def _digits_of_constants(expr: sp.Basic) -> Iterator[int]:
    for node in written.nodes(expr):
        if node.is_Rational:
            yield len(str(max(abs(node.p), node.q)))
        elif isinstance(node, sp.Pow | sp.Function) and node.is_number:
            with suppress(NoValue):
                size = abs(ball(evaluate(node, Point({}))))
                yield int(abs(size.log_base(10)).mid().floor().unique_fmpz()) if size > 0 else 0


def _without_orders(side: sp.Expr) -> sp.Expr:
    return written.substitute(side, dict.fromkeys(side.atoms(sp.Order), sp.S.Zero))


def _with_one_order(node: sp.Basic) -> Iterator[sp.Expr]:
    """Yield the node with one O(h) replaced by h and the others by 0, so that no two cancel."""
    if node.is_Order:
        yield node.expr
    elif node.has(sp.Order):
        plain = [*map(_without_orders, node.args)]
        for k, arg in enumerate(node.args):
            for filled in _with_one_order(arg):
                yield written.build(node.func, [*plain[:k], filled, *plain[k + 1 :]])


def _orders_inside_functions(node: sp.Basic) -> Iterator[sp.Order]:
    if node.is_Add or node.is_Mul:
        for arg in node.args:
            yield from _orders_inside_functions(arg)
    elif not node.is_Order:
        yield from node.atoms(sp.Order)


def gather_order_evidence(
    relation: sp.Basic, domain: Domain, seconds: float
) -> verdicts.OrderEvidence:
    """Examine a relation with O(...), within these nominal seconds of work."""
    evidence = verdicts.OrderEvidence()
    with attempt(seconds), ctx.workprec(128):
        _examine(Remainder(relation, domain), evidence)
    return evidence


def _examine(remainder: Remainder, evidence: verdicts.OrderEvidence) -> None:
    name = remainder.variable.name
    evidence.limit = f"{name} → {as_text(remainder.target).replace('oo', '∞')}"
    for base in remainder.bases():
        for left in remainder.lefts:
            try:
                for approach in remainder.approaches(left, base):
                    remainder.require_small_or_linear(approach.points[-1])
                    _examine_approach(remainder, left, approach, evidence)
                    if evidence.failure:
                        return
            except Unsupported:
                raise
            except NoValue as failure:
                evidence.doubt = evidence.doubt or str(failure)
    evidence.finished = True


def _examine_approach(
    remainder: Remainder, left: sp.Expr, approach: Approach, evidence: verdicts.OrderEvidence
) -> None:
    """Record the approach as bounded, as a counterexample, or as a reason to stay undecided."""
    extended = remainder.extend(left, approach)
    opinion = (
        "bounded" if _is_bounded(approach, extended) else _ask_sympy(remainder, left, extended)
    )
    if opinion == "bounded":
        evidence.bounded += 1
        evidence.reach = min(
            evidence.reach, round(remainder.digits_of_approach(approach.points[-1]))
        )
        return
    last = extended.points[-1]
    is_steady = remainder.digits_of_approach(last) > remainder.largest_digits(
        last
    ) and _grows_steadily(remainder, extended)
    if opinion == "unbounded" or (extended.grows and is_steady):
        _record_counterexample(remainder, left, extended, evidence)
    if not evidence.failure:
        evidence.doubt = "the error over its bound neither settles nor is confirmed to grow"


def _is_bounded(approach: Approach, extended: Approach) -> bool:
    """Whether the ratio is bounded, by the precise points and the rough ones beyond them."""
    beyond = extended.ratios[len(approach.ratios) :]
    if len(beyond) < 2:
        rises = any(abs(ratio) > 2 * abs(approach.ratios[-1]) for ratio in beyond)
        return approach.settles and approach.has_a_limit and not rises
    *_, before, last = map(abs, extended.ratios)
    return approach.settles and not last > before * _GROWTH


def _record_counterexample(
    remainder: Remainder, left: sp.Expr, extended: Approach, evidence: verdicts.OrderEvidence
) -> None:
    """Find a point of the last rise at which the error exceeds the multiple that held before it."""
    start = len(extended.ratios) - 1
    while start > 1 and abs(extended.ratios[start]) > abs(extended.ratios[start - 1]):
        start -= 1
    multiple = to_sympy(rational(abs(extended.ratios[start])))
    size = written.build(sp.Abs, [remainder.error(left)])
    within = written.build(sp.Le, [size, written.multiply(multiple, remainder.bound)])
    for point in extended.points[start + 1 :]:
        # An estimate of an integral may have missed its peak, so the error is confirmed.
        precisions = _ESTIMATE_PRECISIONS if point.method.estimated else _EXACT_PRECISIONS
        found = compare(within, point, precisions, where_defined=True)
        if found.refutes and broken_assumption(remainder.domain, found.point) is None:
            evidence.failure, evidence.ratios = found, extended.ratios[start : start + 3]
            return


def _growth(remainder: Remainder, approach: Approach) -> list[tuple[float, float]]:
    """Return for the last two steps by how many powers of ten the ratio and the variable grow."""
    sizes = [float(abs(ratio).log_base(10)) for ratio in approach.ratios[-3:]]
    near = [remainder.digits_of_approach(point) for point in approach.points[-3:]]
    return [(sizes[k + 1] - sizes[k], near[k + 1] - near[k]) for k in (0, 1)]


def _grows_steadily(remainder: Remainder, approach: Approach) -> bool:
    """Whether the ratio grows as a power does, or faster. A small power must have added up."""
    (rise_before, run_before), (rise, run) = _growth(remainder, approach)
    is_large = rise > _LEAST_POWER * run or rise > _LEAST_DIGITS
    return is_large and rise / run > 0.75 * rise_before / run_before


def excess_power(remainder: Remainder, approach: Approach) -> float | None:
    """By what power of the variable the error exceeds its bound, if the last steps agree on one."""
    rise, run = _growth(remainder, approach)[-1]
    return rise / run if _grows_steadily(remainder, approach) and math.isfinite(rise) else None


def _ask_sympy(remainder: Remainder, left: sp.Expr, approach: Approach) -> str:
    """Return "bounded" or "unbounded" by SymPy's limit of the ratio, or "" if that is no help."""
    point, x = approach.points[-1], remainder.variable
    fixed = {sp.Symbol(n): to_sympy(value) for n, value in point.values.items() if n != x.name}
    ratio = written.substitute(written.divide(remainder.error(left), remainder.bound), fixed)
    if ratio.has(sp.Indexed, sp.Integral):
        return ""
    far = sp.Dummy(positive=True)
    moving = (
        remainder.target.subs(fixed) + approach.side / far
        if remainder.target.is_finite
        else approach.side * far
    )
    found = ask(1, lambda: sp.limit(written.evaluated(ratio).doit().subs(x, moving), far, sp.oo))
    if found is None:
        return ""
    ends = found.args if isinstance(found, sp.AccumBounds) else [found]
    if all(end.is_number and end.is_finite for end in ends):
        largest = max(abs(float(end)) for end in ends)
        # SymPy's limit is trusted only if our last ratio does not exceed it, but for some slack.
        return "bounded" if approach.ratios[-1].abs_lower() < 1.01 * largest + 1e-3 else ""
    return "unbounded" if found in (sp.oo, -sp.oo) else ""
